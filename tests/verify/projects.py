"""Extensions that need no header of PyTorch, and so compile in a moment."""

import os
from pathlib import Path


def module(name, body=""):
    """`body` starts on line 2."""
    return (
        f"#include <Python.h>\n{body}\n"
        f'static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", nullptr, -1}};\n'
        f"PyMODINIT_FUNC PyInit_{name}() {{ return PyModule_Create(&definition); }}\n"
    )


def setup_script(extensions, *, before="", command="BuildExtension", more=""):
    return (
        "import os, torch\n"
        "from setuptools import setup\n"
        "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension\n"
        f"{before}\n"
        f"setup(name='sample', packages=[], cmdclass={{'build_ext': {command}}}, {more}\n"
        "    ext_modules=[\n" + "".join(f"        {line},\n" for line in extensions) + "])\n"
    )


def snapshot(folder):
    paths = [Path(at, name) for at, folders, files in os.walk(folder) for name in folders + files]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}
