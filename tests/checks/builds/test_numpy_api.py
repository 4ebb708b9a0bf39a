"""NumPy 1's C API."""

import subprocess
import sysconfig

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

SETUP = """
from setuptools import Extension, setup
from torch.utils.cpp_extension import CppExtension

setup(ext_modules=[CppExtension("ops", ["ops.cpp"]), Extension("arrays", ["{}"])])
"""
HEADERS = "#include <Python.h>\n#include <numpy/arrayobject.h>\n"
IMPORT = "int start(void) { return _import_array(); }\n"
MODULE = (
    HEADERS
    + """
#define AT(a, i) (*(double*)PyArray_GETPTR1(a, i))

static PyObject* describe(PyObject* self, PyObject* given) {
  PyObject* array = PyArray_FROM_OTF(given, PyArray_DOUBLE, NPY_IN_ARRAY);
  PyArrayObject* typed = (PyArrayObject*)array;
  PyArray_Descr* dtype = PyArray_DESCR(array);
  int last = PyArray_DIM(array, 0) - 1;
  return Py_BuildValue(
      "diiiiiii", AT(array, last), (int)PyArray_SIZE(array), PyArray_SAMESHAPE(typed, array),
      dtype->elsize, dtype->alignment, typed->descr->elsize, PyArray_DESCR(array)->elsize,
      dtype->names == NULL && dtype->f->getitem != NULL && PyDescr_ISFLOAT(dtype));
}

static PyMethodDef methods[] = {{"describe", describe, METH_O, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "arrays", NULL, -1, methods};
PyMODINIT_FUNC PyInit_arrays(void) {
  import_array();
  return PyModule_Create(&definition);
}
"""
)


def port(folder, code, name="arrays.cpp"):
    files = {name: code, "ops.cpp": TORCH, "setup.py": SETUP.format(name)}
    return migrated(folder, files, select=["numpy-c-name"])


@pytest.mark.build
@pytest.mark.parametrize("name", ["arrays.cpp", "arrays.c"])
def test_the_port_computes_the_same(name, tmp_path):
    toolchain.require_compiler()
    assert port(tmp_path, MODULE, name).blockers == []
    numpy = toolchain.run_python(tmp_path, "import numpy; print(numpy.get_include())").strip()
    flags = ["-shared", "-fPIC", "-Werror", f"-I{numpy}", f"-I{sysconfig.get_path('include')}"]
    subprocess.run(["gcc", *flags, name, "-o", "arrays.so"], cwd=tmp_path, check=True)
    printed = toolchain.run_python(tmp_path, "import arrays; print(*arrays.describe([1, 2, 7]))")
    assert printed.split() == ["7.0", "3", "1", "8", "8", "8", "8", "1"]


@pytest.mark.parametrize(
    ("parameter", "given", "cast"),
    [
        ("pybind11::object x", "x.ptr()", "(PyArrayObject*)x.ptr()"),
        ("PyObject* x", "PyTuple_GetItem(x, 0)", "(PyArrayObject*)PyTuple_GetItem(x, 0)"),
        ("PyObject** x", "x[0] ? x[0] : x[1]", "(PyArrayObject*)(x[0] ? x[0] : x[1])"),
        ("void* x", "x", "(PyArrayObject*)x"),
        ("const PyArrayObject* x", "x", "x"),
        ("PyObject* x", "reinterpret_cast<PyArrayObject*>(x)", None),
        ("Holder x", "x.get()", None),
    ],
)
def test_only_what_is_no_array_is_cast(parameter, given, cast, tmp_path):
    def code(argument):
        return f"{HEADERS}int rank({parameter}) {{ return PyArray_NDIM({argument}); }}\n"

    assert port(tmp_path, code(given)).text == code(cast or given)


def test_an_unknown_type_is_cast_in_old_code(tmp_path):
    code = HEADERS + "bool is_int(Holder x) { return PyArray_TYPE(x.get()) == PyArray_INT; }\n"
    assert "PyArray_TYPE((PyArrayObject*)x.get()) == NPY_INT" in port(tmp_path, code).text


@pytest.mark.parametrize(
    "code",
    [
        "int size(PyArray_Descr* d) { return d->elsize; }\n",
        "int size(PyArrayObject* a) { return PyArray_ITEMSIZE(a); }\n",
        IMPORT + "void resize(PyArray_Descr* d) { d->elsize = 4; }\n",
        "double part(npy_cdouble z) { return z.real; }\n",
    ],
)
def test_reported(code, tmp_path):
    outcome = port(tmp_path, HEADERS + code)
    assert (outcome.text, len(outcome.blockers)) == (HEADERS + code, 1)


@pytest.mark.parametrize(
    "code",
    [
        "struct Row { int elsize, flags; };\nint size(Row* r) { return r->elsize + r->flags; }\n",
        "int flags(PyArrayObject* a) { return a->flags + PyArray_DESCR(a)->type_num; }\n",
        "#if NPY_ABI_VERSION < 0x02000000\nint f(PyArray_Descr* d) { return d->elsize; }\n#endif\n",
    ],
)
def test_left_alone(code, tmp_path):
    outcome = port(tmp_path, HEADERS + IMPORT + code)
    assert (outcome.text, outcome.blockers) == (HEADERS + IMPORT + code, [])
