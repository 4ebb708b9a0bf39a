"""A small `torch.utils.ffi` extension, to be varied by a test."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from migrator import Severity, migrate
from tests.support.migration import write_files

OLD_WRAPPER = """
from torch.utils.ffi import _wrap_function
from ._lib import lib as _lib, ffi as _ffi

__all__ = []
def _import_symbols(locals):
    for symbol in dir(_lib):
        locals[symbol] = _wrap_function(getattr(_lib, symbol), _ffi)

_import_symbols(locals())
"""
KERNEL = '__global__ void fill() {}\nextern "C" void launch() { fill<<<1, 1>>>(); }\n'
NVCC = "nvcc -c -o src/k.o src/k.cu"
RULE = f"\nall: src/k.o\nsrc/k.o: src/k.cu\n\t{NVCC} $(F)\n"


def script(arguments="", above="", name="_ext.lib"):
    lists = "headers = ['src/lib.h']\nsources = ['src/lib.c']\n"
    return (
        f"import os\nfrom torch.utils.ffi import create_extension\n\n{lists}{dedent(above)}\n"
        f"ffi = create_extension('{name}', headers, sources, relative_to=__file__, {arguments})\n\n"
        "if __name__ == '__main__':\n    ffi.build()\n"
    )


def extension(changed=()):
    return {
        "build.py": script(),
        "src/lib.h": "int rank(THFloatTensor *x);\n",
        "src/lib.c": "#include <TH/TH.h>\n"
        "int rank(THFloatTensor *x) { return THFloatTensor_nElement(x); }\n",
        **dict(changed),
    }


def with_kernel(files):
    arguments = "with_cuda=True, extra_objects=['src/k.o']"
    return extension({"build.py": script(arguments), "src/k.cu": "// N M\n" + KERNEL, **files})


def old_build(folder, name):
    """Runs it with an nvcc and a python that only log their arguments."""
    tools, log = folder.parent / "bin", folder.parent / "log"
    logger = f'#!/bin/sh\nprintf "%s\\n" "${{0##*/}}" "$@" >> {log}\n'
    write_files(tools, {"nvcc": logger, "python": logger})
    for tool in tools.iterdir():
        tool.chmod(0o755)
    log.write_text("")
    command = ["make", "-s"] if name == "Makefile" else ["bash", "-e", name]
    environment = {"PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return log.read_text().splitlines()


def contents(folder):
    paths = (p for p in Path(folder).rglob("*") if p.is_file() and ".git" not in p.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def blockers(result):
    return [finding for finding in result.remaining if finding.severity is Severity.BLOCKER]


def ported(folder, files, **options):
    """The result and all files, after a port that leaves no blocker and nothing to change."""
    options.setdefault("ignore", ["hazard"])
    write_files(folder, files)
    result = migrate(folder, apply=True, **options)
    again = migrate(folder, **options)
    assert (result.errors, blockers(result)) == ((), [])
    assert (again.changes, blockers(again)) == ((), [])
    assert any(finding.rule == "torch-ffi" and finding.applied for finding in result.findings)
    return result, contents(folder)


def refused(folder, files, **options):
    """The blockers of a run that changes nothing."""
    write_files(folder, files)
    before = contents(folder)
    result = migrate(folder, apply=True, ignore=["hazard"], **options)
    assert result.errors == ()
    assert contents(folder) == before
    return blockers(result)


def modules_built(folder, name="build.py", *, cuda=False):
    """Runs a ported script against stand-ins, which are as strict as setuptools is."""
    built = []

    def builder(kind):
        return lambda name, sources, **more: dict(kind=kind, name=name, sources=sources, **more)

    def setup(**given):
        for module in given.get("ext_modules", ()):
            for key in ("sources", "depends", "include_dirs"):
                assert type(module.get(key, [])) is list
                assert all(type(path) is str for path in module.get(key, []))
            files = {
                key: [Path(p).resolve() for p in module[key]] for key in ("sources", "depends")
            }
            assert all(path.is_file() for paths in files.values() for path in paths)
            names = {k: [p.relative_to(folder).as_posix() for p in v] for k, v in files.items()}
            built.append(given | module | names | {"folder": Path.cwd()})

    api = SimpleNamespace(
        BuildExtension="build", CppExtension=builder("cpp"), CUDAExtension=builder("cuda")
    )
    modules = {
        "torch": SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: cuda)),
        "torch.utils.cpp_extension": api,
        "setuptools": SimpleNamespace(setup=setup),
    }
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        patch.dict(sys.modules, modules),
        patch.object(sys, "path", [str(folder), *sys.path]),
    ):
        monkeypatch.chdir(folder)
        runpy.run_path(str(folder / name), run_name="__main__")
    return built
