"""Small `torch.utils.ffi` extensions in plain C, which need no PyTorch header to compile."""

import subprocess
from textwrap import dedent

from migrator import Severity, migrate
from tests.support.migration import write_files

BUILD = """\
from torch.utils.ffi import create_extension

ffi = create_extension("_ext.lib", headers=["lib.h"], sources={sources!r}, relative_to=__file__)

if __name__ == "__main__":
    ffi.build()
"""


def extension(files):
    files = {"lib.c": files} if isinstance(files, str) else dict(files)
    files = {name: dedent(text).lstrip("\n") for name, text in files.items()}
    files["lib.c"] += "int version(void) { return 1; }\n"
    sources = [name for name in files if name.endswith((".c", ".cpp")) and "/" not in name]
    return {"lib.h": "int version(void);\n", "build.py": BUILD.format(sources=sources), **files}


def blockers(folder, files, **options):
    write_files(folder, extension(files))
    result = migrate(folder, **options)
    assert result.errors == (), result.errors
    return [finding for finding in result.remaining if finding.severity is Severity.BLOCKER]


def ported(folder, files):
    """The text of lib.cpp."""
    left = blockers(folder, files, apply=True)
    assert left == [], left
    assert migrate(folder).changes == ()
    return (folder / "lib.cpp").read_text()


def printed(folder, compiler, sources):
    """Link the sources, one of which has `main`, and run them."""
    command = [*compiler.split(), "-O2", "-I.", *sources, "-lm", "-o", "program"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    run = subprocess.run([folder / "program"], capture_output=True, text=True, check=True)
    return run.stdout
