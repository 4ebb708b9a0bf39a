"""Extensions that need no header of PyTorch, and so compile in a moment."""

import os
import subprocess
import venv
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace


def module(name, body=""):
    """`body` starts on line 2."""
    return (
        f"#include <Python.h>\n{body}\n"
        f'static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", nullptr, -1}};\n'
        f"PyMODINIT_FUNC PyInit_{name}() {{ return PyModule_Create(&definition); }}\n"
    )


def setup_script(extensions, *, before="", command="BuildExtension", more="", name="sample"):
    return (
        "import os, torch\n"
        "from setuptools import setup\n"
        "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension\n"
        f"{before}\n"
        f"setup(name='{name}', packages=[], cmdclass={{'build_ext': {command}}}, {more}\n"
        "    ext_modules=[\n" + "".join(f"        {line},\n" for line in extensions) + "])\n"
    )


def plain_script(name, extensions, before=""):
    """It imports PyTorch only in name, which saves seconds."""
    return (
        "import os, sys\nfrom setuptools import Extension, setup\n"
        f"if 'NEVER' in os.environ:\n    from torch.utils.cpp_extension import CppExtension\n"
        f"else:\n    CppExtension = Extension\n{before}\n"
        f"setup(name='{name}', packages=[], ext_modules={extensions})\n"
    )


def snapshot(folder):
    paths = [Path(at, name) for at, folders, files in os.walk(folder) for name in folders + files]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def environment_in(folder, *, with_pip=True):
    """A new environment that sees the PyTorch of this one."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    shared = Path(find_spec("torch").origin).parents[1]
    if with_pip:
        others = {shared, Path(find_spec("pip").origin).parents[1]}
        (packages / "shared.pth").write_text("".join(f"{path}\n" for path in others))
    else:
        (folder / "shared").mkdir()
        for path in shared.iterdir():
            if path.name.partition("-")[0] != "pip":
                (folder / "shared" / path.name).symlink_to(path)
        (packages / "shared.pth").write_text(f"{folder / 'shared'}\n")
    return SimpleNamespace(python=str(folder / "bin/python"), packages=packages)


def python_says(environment, code, cwd="/", **variables):
    command = [environment.python, "-B", "-c", code]
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()
