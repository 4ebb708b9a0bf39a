"""An extension whose setup.py leaves the whole build to CMake."""

import pytest

from tests.support.migration import TORCH, migrated

OLD = "#include <THC/THC.h>\nvoid f() { THCudaTensor_unheardOf(); }\n"
HALF = "__global__ void twice(__half* x) { x[0] = x[0] + x[0]; }\n"
TOP = "cmake_minimum_required(VERSION 3.10)\nproject(ops)\nadd_subdirectory(binding)\n"
BINDING = "find_package(Framework)\nadd_library(ops SHARED ops.cc)\n"
FILES = {
    "setup.py": "import subprocess\nsubprocess.check_call(['cmake', '.'])\n",
    "CMakeLists.txt": TOP,
    "cmake/FindFramework.cmake": 'execute_process(COMMAND python -c "import torch")\n',
    "binding/CMakeLists.txt": BINDING,
    "binding/ops.cc": TORCH,
}
UNLISTED = {"binding/spare.cc": '#include "spare.h"\n', "binding/spare.h": OLD}


def run(folder, files):
    return migrated(folder, FILES | files)


@pytest.mark.parametrize(
    "beside",
    [
        {},
        {"CMakeLists.txt": TOP + "file(GLOB more ${here}/other/*.cc)\nadd_subdirectory(absent)\n"},
        {"unused/CMakeLists.txt": "project(unused)\nfile(GLOB all *.cc)\n"},
        {"ops.egg-info/SOURCES.txt": "binding/spare.cc\nbinding/spare.h\n"},
        {
            "CMakeLists.txt": TOP + "add_library(other ${PROJECT_SOURCE_DIR}/other/spare.cc)\n",
            "other/spare.cc": '#include "spare.h"\n',
            "other/spare.h": "int other();\n",
        },
    ],
)
def test_a_source_that_cmake_does_not_list_blocks_nothing(tmp_path, beside):
    outcome = run(tmp_path, UNLISTED | beside)
    assert not outcome.blockers
    assert "no build compiles" in str(outcome.result.left_alone)


@pytest.mark.parametrize(
    "line",
    [
        "target_sources(ops PRIVATE spare.cc)",
        "target_sources(ops PRIVATE spare)",
        "target_sources(ops PRIVATE ${PROJECT_SOURCE_DIR}/binding/spare.cc)",
        "target_sources(ops PRIVATE $<$<BOOL:${ALL}>:spare.cc>)",
        "target_sources(ops PRIVATE ${name}.cc)",
        "target_sources(ops PRIVATE spa${rest})",
        'file(GLOB more "*.c*")',
        "file(GLOB more ${pattern})",
        "file(GLOB_RECURSE more ../*.cc)",
        "file(STRINGS list.txt MORE_SOURCES)",
        "execute_process(COMMAND ls OUTPUT_VARIABLE SRCS)",
        "aux_source_directory(. more)",
        "add_subdirectory(${more})",
        "include(${more})",
        "include(sources.txt)",
        'string(REPLACE ".cu" ".cc" more ${kernels})',
        "list(TRANSFORM more PREPEND spa)",
    ],
)
def test_a_command_that_may_reach_it_keeps_the_blocker(tmp_path, line):
    assert run(tmp_path, UNLISTED | {"binding/CMakeLists.txt": f"{BINDING}{line}\n"}).blockers


@pytest.mark.parametrize(
    "beside",
    [
        {"binding/ops.cc": TORCH + '#include "spare.h"\n'},
        {"binding/All": '#include "spare.h"\n'},
        {"binding/Makefile": "all: $(wildcard *.cc)\n"},
        {"jit.py": "from torch.utils.cpp_extension import load\nload('all', found)\n"},
        {"app/CMakeLists.txt": "find_package(Torch)\nfile(GLOB all ../binding/*.cc)\n"},
    ],
)
def test_another_file_that_may_reach_it_keeps_the_blocker(tmp_path, beside):
    assert run(tmp_path, UNLISTED | beside).blockers


def test_a_source_that_is_never_built_adds_nothing_to_a_shared_header(tmp_path):
    shared = '#include "../shared.h"\n'
    files = {"shared.h": "int32_t count();\n", "binding/spare.cc": OLD + shared}
    outcome = run(tmp_path, files | {"binding/ops.cc": "#include <cstdlib>\n" + shared + TORCH})
    assert outcome.files["shared.h"] == files["shared.h"]


@pytest.mark.parametrize("flags", ["", "add_definitions(-D__CUDA_NO_HALF_OPERATORS__)\n"])
def test_half_has_its_operators_unless_cmake_takes_them(tmp_path, flags):
    lists = f"{flags}{BINDING}target_sources(ops PRIVATE twice.cu)\n"
    outcome = run(tmp_path, {"binding/CMakeLists.txt": lists, "binding/twice.cu": TORCH + HALF})
    assert ("half-arithmetic" in outcome.rules) == bool(flags)


@pytest.mark.parametrize(("own", "above"), [("set(CMAKE_CXX_STANDARD 14)\n", "14"), ("", "20")])
def test_the_standard_is_raised_where_the_binding_takes_it_from(tmp_path, own, above):
    standard = "set(CMAKE_CXX_STANDARD 14)\n"
    files = {
        "CMakeLists.txt": standard + TOP,
        "binding/CMakeLists.txt": own + BINDING,
        "binding/stale/__init__.py": "from torch.utils.ffi import _wrap_function\n",
    }
    after = run(tmp_path, files).files
    assert after["CMakeLists.txt"] == standard.replace("14", above) + TOP
    assert after["binding/CMakeLists.txt"] == own.replace("14", "20") + BINDING


def test_a_linked_library_gets_the_standard_of_inline_variables(tmp_path):
    top = "set(CMAKE_CXX_STANDARD 14)\nadd_subdirectory(net)\n" + TOP
    files = {
        "CMakeLists.txt": top,
        "net/CMakeLists.txt": "add_library(net net.cc)\n",
        "binding/CMakeLists.txt": f"set(CMAKE_CXX_STANDARD 20)\n{BINDING}link_libraries(net)\n",
    }
    assert run(tmp_path, files).files["CMakeLists.txt"] == top.replace("14", "17")


def test_every_file_of_the_build_is_made_fit_for_cmake_4(tmp_path):
    old = "cmake_minimum_required(VERSION 2.8)\n"
    files = {
        "CMakeLists.txt": old + "add_subdirectory(library)\nadd_subdirectory(binding)\n",
        "library/CMakeLists.txt": old,
        "unused/CMakeLists.txt": old,
    }
    after = run(tmp_path, files).files
    assert ["2.8...3.5" in after[name] for name in files] == [True, True, False]


@pytest.mark.parametrize("asks", [True, False])
def test_an_abi_that_pytorch_chooses_is_no_pin(tmp_path, asks):
    question = "print(torch.compiled_with_cxx11_abi())" if asks else "print(0)"
    module = (
        f'execute_process(COMMAND python -c "import torch; {question}" OUTPUT_VARIABLE NEW)\n'
        'if(NEW)\n  set(F "${F} -D_GLIBCXX_USE_CXX11_ABI=1")\n'
        'else()\n  set(F "${F} -D_GLIBCXX_USE_CXX11_ABI=0")\nendif()\n'
    )
    assert ("pinned-abi" not in run(tmp_path, {"cmake/FindFramework.cmake": module}).rules) == asks


@pytest.mark.parametrize("first", ["PRIVATE", "libneeds_gloo.a"])
def test_gloo_does_not_go_before_what_leads_the_list(tmp_path, first):
    lists = f"{BINDING}set(LIBS {first} ${{TORCH_LIBRARIES}})\nlist(APPEND LIBS gloo)\n"
    files = {
        "CMakeLists.txt": TOP + "add_subdirectory(gloo)\n",
        "gloo/CMakeLists.txt": "add_library(gloo context.cc)\n",
        "binding/CMakeLists.txt": lists,
    }
    outcome = run(tmp_path, files)
    assert outcome.files["binding/CMakeLists.txt"] == lists
    assert [finding.rule for finding in outcome.blockers] == ["gloo-link-order"]


def test_a_target_of_the_project_that_is_called_caffe2_stays(tmp_path):
    lists = f"{BINDING}add_library(caffe2 glue.cc)\nset(LIBS caffe2 torch)\n"
    outcome = run(tmp_path, {"binding/CMakeLists.txt": lists})
    assert outcome.files["binding/CMakeLists.txt"] == lists
