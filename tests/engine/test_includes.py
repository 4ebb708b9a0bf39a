from textwrap import dedent

import pytest

from tests.support.migration import migrated

USE = "inline void f() { THCudaCheck(g()); }\n"
NEW = "#include <c10/cuda/CUDAException.h>\n"
PORTED = "inline void f() { C10_CUDA_CHECK(g()); }\n"

# `+` marks the added lines, and `@` the code that needs the header.
PLACES = {
    "after the last PyTorch header": """
        #include <ATen/ATen.h>
        +NEW
        #include <vector>
        @""",
    "after any header": """
        #include <vector>  /* a comment
           that goes on */
        +NEW
        @""",
    "below the licence and above a doc comment": """
        // Licence

        +NEW
        // Checks.
        @""",
    "below pragma once": """
        #pragma once
        +NEW
        @""",
    "inside the include guard": """
        #ifndef A_H
        #define A_H
        +NEW
        @
        #endif""",
    "not below the use": """
        #include <vector>
        +NEW
        @
        #include <ATen/ATen.h>""",
    "not in a branch that the use is outside of": """
        #include <vector>
        +NEW
        #ifdef DEBUG
        #include <ATen/ATen.h>
        #endif
        @""",
    "not in a branch that only newer PyTorch takes": """
        #include <vector>
        +NEW
        #if TORCH_VERSION_MAJOR >= 2
        #include <ATen/ATen.h>
        #endif
        @""",
    "not inside extern C": """
        #include <vector>
        +NEW
        extern "C" {
        #include <blas.h>
        }
        @""",
    "in the branch of the use": """
        #include <ATen/ATen.h>
        #ifdef WITH_CUDA
        #include <cuda.h>
        +NEW
        @
        #endif""",
    "hidden from a build without CUDA": """
        #include <ATen/ATen.h>
        +#ifdef WITH_CUDA
        +NEW
        +#endif
        #ifdef WITH_CUDA
        @
        #endif""",
    "after the switch is set": """
        #include <ATen/ATen.h>
        #ifndef CPU_ONLY
        #define USE_GPU
        #endif
        +#ifdef USE_GPU
        +NEW
        +#endif
        int x;
        #ifdef USE_GPU
        @
        #endif""",
    "not in what only looks like an include guard": """
        #include <ATen/ATen.h>
        +NEW
        #ifndef _USE_MATH_DEFINES
        #define _USE_MATH_DEFINES
        #include <ATen/Dispatch.h>
        #endif
        @""",
    "for nvcc, whatever the architecture": """
        #include <ATen/ATen.h>
        +#ifdef __CUDACC__
        +NEW
        +#endif
        #if __CUDA_ARCH__ >= 600
        @
        #endif""",
    "for the host pass of nvcc too": """
        #include <ATen/ATen.h>
        +NEW
        #ifndef __CUDA_ARCH__
        @
        #endif""",
    "not under a macro that a later header sets": """
        #include <ATen/ATen.h>
        +NEW
        #include <cuda.h>
        #if CUDA_VERSION >= 9000
        @
        #endif""",
    "nowhere if another header brings it": """
        #include <ATen/cuda/CUDAContext.h>
        @""",
}


@pytest.mark.parametrize("place", PLACES)
def test_placement(tmp_path, place):
    lines = (dedent(PLACES[place]).lstrip() + "\n").splitlines(keepends=True)
    before = "".join(line for line in lines if not line.startswith("+")).replace("@\n", USE)
    after = "".join(line.removeprefix("+") for line in lines)
    assert migrated(tmp_path, before).text == after.replace("NEW\n", NEW).replace("@\n", PORTED)


def test_a_switch_from_the_projects_own_header_comes_first(tmp_path):
    head = '#include <ATen/ATen.h>\n#include "config.h"\n'
    files = {"a.cpp": f"{head}#if USE_GPU\n{USE}#endif\n", "config.h": "#define USE_GPU 1\n"}
    assert migrated(tmp_path, files).text.startswith(f"{head}#if USE_GPU\n{NEW}")


def test_a_header_serves_the_files_that_include_it(tmp_path):
    files = {"a.cpp": '#include "a.h"\n' + USE.replace("f()", "h()"), "a.h": USE}
    outcome = migrated(tmp_path, files)
    assert outcome.files["a.h"] == NEW + PORTED
    assert NEW not in outcome.text


def test_a_fragment_inside_a_namespace_gets_its_header_from_outside(tmp_path):
    body = 'namespace ops {\n#include "body.inl"\n}\n'
    outcome = migrated(tmp_path, {"a.cpp": "#include <vector>\n" + body, "body.inl": USE})
    assert outcome.files == {"a.cpp": "#include <vector>\n" + NEW + body, "body.inl": PORTED}


def test_a_new_include_never_lands_in_a_comment(tmp_path):
    text = migrated(tmp_path, "/* Licence\n */ #include <THC/THC.h>\n" + USE).text
    assert text == NEW + "/* Licence\n */\n" + PORTED


def test_a_header_added_at_the_end_of_a_branch_serves_only_that_branch(tmp_path):
    head = "#ifdef DEBUG\n#include <ATen/ATen.h>\n#endif\n"
    source = f"#include <vector>\n{head}#ifdef DEBUG\n{USE}#endif\n{USE.replace('f()', 'h()')}"
    assert migrated(tmp_path, source).text.startswith("#include <vector>\n" + NEW)


def test_a_macro_that_cpu_code_sees_gets_its_cuda_header_where_it_is_used(tmp_path):
    files = {
        "a.cu": '#include <THC/THC.h>\n#include "util.h"\nvoid f() { SYNC(); }\n',
        "cpu.cpp": '#include <ATen/ATen.h>\n#include "util.h"\n',
        "util.h": "#define CHECKED(x) THCudaCheck(x)\n#define SYNC() CHECKED(sync())\n",
    }
    outcome = migrated(tmp_path, files)
    assert [name for name, text in outcome.files.items() if NEW in text] == ["a.cu"]


def test_a_new_include_is_indented_as_the_one_that_it_replaces(tmp_path):
    before = (
        '#ifdef GPU\n  #include "THC.h"\nvoid f() { THCudaCheck(cudaGetLastError()); }\n#endif\n'
    )
    assert migrated(tmp_path, before).text.startswith(f"#ifdef GPU\n  {NEW}")
