"""C++ in the strings of `load_inline`."""

import os
import subprocess
import sys

import pytest

from migrator import migrate
from tests.support.migration import TORCH, migrated, write_files

HEAD = "import os, string, textwrap\nfrom torch.utils.cpp_extension import load_inline\n"
OLD = 'int rank(at::Tensor x) { AT_CHECK(x.dim(), "flat"); return x.dim(); }'
NEW = OLD.replace("AT_CHECK", "TORCH_CHECK")


def script(sources, before=""):
    return f"{HEAD}{before}\nops = load_inline('ops', {sources}, functions=['rank'])\n"


@pytest.mark.parametrize(
    "text",
    [
        script(repr(OLD)),
        script("cpp_sources=['// first', CODE]", f"CODE = r'''\n// \\d é\n{OLD}\n'''"),
        script("A + B", f"A = '// a\\n'\nB = ('// b\\n'  # why\n     {OLD!r})"),
        script(f"textwrap.dedent('''\\\n    // a\n    {OLD}\n''')"),
        script("f'''// {N}\n" + OLD.replace("{", "{{").replace("}", "}}") + "'''", "N = 3"),
        script("[CODE % t for t in ('int', 'long')]", f"CODE = {OLD.replace('int', '%s')!r}"),
        script("CODE % 'int'", f"CODE = {OLD.replace('int', '%s')!r}"),
    ],
)
def test_only_the_legacy_code_changes(tmp_path, text):
    outcome = migrated(tmp_path, {"ops.py": text})
    assert outcome.text == text.replace("AT_CHECK", "TORCH_CHECK")
    assert not outcome.result.remaining


def test_each_of_two_alternatives_gains_its_own_include(tmp_path):
    code = "'''\n#include <THC/THC.h>\nvoid f() { THCudaCheck(%s()); }\n'''"
    both = f"{code % 'cudaDeviceReset'} if os.getenv('A') else {code % 'cudaDeviceSynchronize'}"
    outcome = migrated(tmp_path, {"ops.py": script(f"'', cuda_sources={both}")})
    assert outcome.text.count("#include <c10/cuda/CUDAException.h>") == 2
    assert not outcome.blockers


def test_a_string_reaches_it_through_a_helper_in_another_module(tmp_path):
    helper = (
        f"{HEAD}def build(code):\n    return load_inline('ops', ['#include <TH/TH.h>', code])\n"
    )
    files = {"ops.py": f"from jit import build\nops = build({OLD!r})\n", "jit.py": helper}
    write_files(tmp_path, files)
    found = {(f.path.rpartition("/")[2], f.line) for f in migrate(tmp_path).findings}
    assert found == {("ops.py", 2), ("jit.py", 4)}


def test_a_finding_is_on_its_line_in_the_other_module(tmp_path):
    code = (
        f"# one\nCODE = '''\n// \\\\n\n{OLD}\nvoid f() {{\n  THFloatTensor_potrf(a, b, c);\n}}'''\n"
    )
    write_files(
        tmp_path, {"code_text.py": code, "ops.py": script("CODE", "from code_text import CODE")}
    )
    for options, lines in [({}, [4, 6]), ({"apply": True}, [4, 6]), ({}, [6])]:
        findings = migrate(tmp_path, **options).findings
        assert [(f.path.rpartition("/")[2], f.line) for f in findings] == [
            ("code_text.py", line) for line in lines
        ]


@pytest.mark.parametrize(
    "sources",
    [
        "os.environ['PREFIX'] + CODE",
        "string.Template(CODE).substitute(a=1)",
        "[CODE, os.getlogin()]",
    ],
)
def test_a_string_that_is_partly_unknown_is_only_reported(tmp_path, sources):
    outcome = migrated(tmp_path, {"ops.py": script(sources, f"CODE = '''\n{OLD}'''")})
    assert [(finding.line, finding.column) for finding in outcome.blockers] == [(4, 26)]
    assert outcome.result.changes == ()


def held_by_class(owner):
    text = f"{HEAD}class Ops:\n    CODE = {OLD!r}\n    def build(self):\n"
    return {"ops.py": f"{text}        load_inline('ops', {owner}.CODE)\n"}


def test_a_string_that_an_unknown_instance_holds_is_reported(tmp_path):
    outcome = migrated(tmp_path, held_by_class("self"))
    assert [finding.line for finding in outcome.blockers] == [4]


def test_a_string_that_a_class_holds_is_ported(tmp_path):
    outcome = migrated(tmp_path, held_by_class("Ops"))
    assert (outcome.blockers, f"CODE = {NEW!r}" in outcome.text) == ([], True)


def test_a_fix_that_needs_the_generated_header_is_not_made(tmp_path):
    code = "void* get(int n) { return THCudaMalloc(state, n); }\nvoid f(cublasHandle_t h) {\n"
    code += "  THCudaBlas_Sgemm(state, 'n', 'n', 1, 1, 1, 1.f, a, 1, b, 1, 0.f, c, 1);\n}"
    outcome = migrated(tmp_path, {"ops.py": script(f'"", cuda_sources="""{code}"""')})
    assert "migrate_thc" not in outcome.text
    assert [finding.line for finding in outcome.blockers] == [7]
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["ops.py"]


@pytest.mark.parametrize(
    ("sources", "files"),
    [
        (repr(NEW), {}),
        (repr(f"// THCState\n#if 0\n#include <THC/THC.h>\n#endif\n{NEW}"), {}),
        (repr(["#define AT_CHECK TORCH_CHECK", OLD]), {}),
        (repr(f'#include "old.h"\n{OLD}'), {"old.h": "#define AT_CHECK TORCH_CHECK\n"}),
        (repr("float first(at::Tensor x) { return *x.data<float>(); }"), {}),
    ],
)
def test_a_string_that_builds_is_left_as_it_is(tmp_path, sources, files):
    outcome = migrated(tmp_path, {"ops.py": script(sources, f"UNUSED = {OLD!r}"), **files})
    assert not outcome.blockers
    assert outcome.result.changes == ()


def test_text_from_a_source_file_is_ported_there(tmp_path):
    files = {"ops.cpp": TORCH + OLD, "ops.py": script("open('ops.cpp').read()")}
    outcome = migrated(tmp_path, files)
    assert outcome.text == TORCH + NEW
    assert not outcome.blockers


@pytest.mark.build
def test_the_ported_string_builds_and_runs(tmp_path):
    text = script(f"'''\n#include <TH/TH.h>\n{OLD}'''")
    migrated(tmp_path, {"ops.py": text + "import torch\nprint(ops.rank(torch.ones(2, 3)))\n"})
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    env = os.environ | {"TORCH_EXTENSIONS_DIR": str(tmp_path / "built"), "PATH": path}
    assert subprocess.check_output([sys.executable, tmp_path / "ops.py"], env=env).split() == [b"2"]
