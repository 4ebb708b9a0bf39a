"""Every rewritten form meets a real compiler and real PyTorch, many to one translation unit."""

import re
from pathlib import Path

import pytest

from migrator.program.cxx.headers import BRINGS, CUDA_LANGUAGE
from migrator.rule import helpers
from migrator.rule.helpers import HEADER_NAME, PREAMBLE, missing_text
from tests.support import toolchain
from tests.support.examples import CASES
from tests.support.migration import migrated

pytestmark = pytest.mark.build

INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
HELPERS = [path.stem for path in Path(helpers.__file__).parent.glob("*.h")]
FIXED = [case for case in CASES if case.example.after is not None and not case.example.file]


def combined(folder, cases):
    """Migrate each case by itself, and give it a namespace in one file."""
    includes, bodies, used = {}, [], []
    for number, case in enumerate(cases):
        text = migrated(folder / case.id, case.files, **case.options).text
        includes |= dict.fromkeys(
            line if HEADER_NAME in line else line.replace('"', f'"{case.id}/', 1)
            for line in INCLUDE.findall(text)
        )
        for header in (folder / case.id).rglob(HEADER_NAME):
            used += [name for name in HELPERS if not missing_text(header.read_text(), [name])]
        macros = re.findall(r"^#define (\w+)", text, re.MULTILINE)
        bodies += [f'namespace example_{number} {{\n#line 1 "{case.id}"', INCLUDE.sub("\n", text)]
        bodies += ["}", *(f"#undef {macro}" for macro in macros)]
    # Examples may share a helper, which one translation unit can define only once.
    (folder / HEADER_NAME).write_text(PREAMBLE + missing_text("", used))
    return "".join(includes) + "\n".join(bodies) + "\n"


@pytest.mark.parametrize("suffix", [".cpp", ".cu"])
def test_rewritten_forms_compile(suffix, tmp_path):
    toolchain.require_nvcc()
    source = tmp_path / f"examples{suffix}"
    source.write_text(combined(tmp_path, [c for c in FIXED if c.example.suffix == suffix]))
    result = toolchain.compile_source(source)
    assert result.returncode == 0, result.stderr
    # The exception keeps a type object that the user's code names.
    warned = set(re.findall(r"^([\w-]+)[:(]\d+.*deprecated", result.stderr, re.MULTILINE))
    assert warned <= {"type-class-1"}, result.stderr


@pytest.mark.parametrize("header", [h for h in BRINGS if h != CUDA_LANGUAGE])
def test_headers_bring_what_we_rely_on(header, tmp_path):
    """An include is left out only because another one is known to bring it."""
    toolchain.require_nvcc()
    source = tmp_path / ("probe.cu" if header.endswith(".cuh") else "probe.cpp")
    source.write_text(f"#include <{header}>\n")
    brought = toolchain.included_files(source)
    for other in BRINGS[header]:
        spellings = (f"/{other}", f"/{other[1:]}.h") if other.isalpha() else (f"/{other}",)
        assert any(path.endswith(spellings) for path in brought), other
