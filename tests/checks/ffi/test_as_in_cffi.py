"""A ported extension, built and called, does what it did under cffi and the TH of 0.4.0."""

from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.ffi import ported, script

# One worker runs them all, so that the extension is built once.
pytestmark = [pytest.mark.build, pytest.mark.xdist_group("as-in-cffi")]

SOURCE = (Path(__file__).parents[2] / "fixtures/ffi_calls.c").read_text()
OPENMP = "extra_compile_args=['-fopenmp'], extra_link_args=['-fopenmp']"
CHECKS = {
    "another thread runs during the call": """
        import faulthandler, os, threading
        faulthandler.dump_traceback_later(60, exit=True)
        (asked, ask), (answered, answer) = os.pipe(), os.pipe()
        threading.Thread(target=lambda: os.write(answer, os.read(asked, 1).upper())).start()
        assert lib.exchange(ask, answered, b"q") == b"Q"
    """,
    "memory is written in place": """
        ffi = cffi.FFI()
        text, count, numbers = ffi.new("char[]", b"abc"), ffi.new("int*"), [7]
        assert ffi.string(lib.shout(text, count)) == ffi.string(text) == b"Abc" and count[0] == 3
        word = bytes(bytearray(b"word"))
        lib.shout(word, numbers)
        assert (word.decode(), numbers) == ("Word", [7])
    """,
    "NULL": """
        assert [lib.rank(t) for t in (None, cffi.FFI().NULL, torch.ones(2, 2))] == [-1, -1, 2]
        with pytest.raises(TypeError, match="must be a tensor or None"):
            lib.rank(3)
    """,
    "a handle": """
        ffi = cffi.FFI()
        slot = ffi.new("void*[1]")
        handle = lib.open_counter(slot, 5)
        assert handle == slot[0] != ffi.NULL
        assert [lib.count_up(given) for given in (handle, slot[0], ffi.NULL)] == [6, 7, -1]
        with pytest.raises(TypeError):
            lib.open_counter(ffi.new("int*"), 5)
    """,
    "the array of sizes, under another name for the type": """
        assert lib.area(torch.ones(3, 5)) == 15 and lib.area(None) == 0
    """,
    "gemm as a function pointer": """
        a, product = torch.arange(4.0).view(2, 2), torch.zeros(2, 2)
        lib.square(a, product)
        assert product.tolist() == (a @ a).tolist()
    """,
    "a comparison is a byte tensor": """
        mask = torch.tensor([1, 5, 7]) > 2
        assert lib.refill(mask, 3, 1) == 2
        assert (mask.dtype, mask.tolist()) == (torch.bool, [True] * 3)
        assert lib.refill(mask, 5, 0) == 3
        assert (mask.dtype, mask.tolist()) == (torch.bool, [False] * 5)
        lib.refill(mask, 2, 9)
        assert (mask.dtype, mask.tolist()) == (torch.uint8, [9, 9])
    """,
    "a scalar is a vector": """
        scalar = torch.tensor(2.5)
        assert lib.last(scalar) == 2.5 and scalar.shape == ()
        lib.reshape(scalar, 0, 2, 3)
        assert scalar.shape == (2, 3)
    """,
    "a shape ends at a size that is not positive": """
        shapes = {(3, 2): (3, 2), (3, 0): (3,), (3, -1): (3,), (0, 2): (0,), (-1, 2): (0,)}
        for how in range(8):
            for sizes, expected in shapes.items():
                x = torch.ones(1)
                lib.reshape(x, how, *sizes)
                assert x.shape == expected, (how, sizes, x.shape)
    """,
    "a pointer into a view with gaps": """
        assert lib.third(torch.arange(9.0)[::3]) == 6
    """,
    "dimensions": """
        shapes = [(2, 3, 4), (2, 3), (0, 3), (0,)]
        assert [lib.channels(torch.ones(shape)) for shape in shapes] == [4, 1, -1, -1]
        assert [lib.alike(torch.ones(0, 3), torch.ones(shape)) for shape in shapes] == [0, 0, 1, 1]
    """,
    "overlapping views": """
        x = torch.arange(4.0)
        lib.copy(x[:-1], x[1:])
        assert x.tolist() == [1, 2, 3, 3]
        lib.accumulate(x[1:], x[:-1])
        assert x.tolist() == [1, 3, 6, 9]
        with pytest.raises(RuntimeError, match="same number of elements"):
            lib.copy(x[:2], x[1:])
    """,
    "an expanded tensor is written to": """
        row, matrix = torch.zeros(3), torch.arange(6.0).view(2, 3)
        lib.accumulate(row.expand(2, 3), matrix)
        assert row.tolist() == [3, 5, 7]
        lib.copy(row.expand(2, 3), matrix)
        assert row.tolist() == [3, 4, 5]
    """,
    "single elements": """
        x = torch.arange(12.0).view(3, 4)
        assert lib.swap(x.t()[1:], 2, 1, -1) == 7 and x[1].tolist() == [4, 5, 6, -1]
        for i, j in ((3, 0), (0, 4), (-1, 0)):
            with pytest.raises(RuntimeError, match="out of range"):
                lib.swap(x, i, j, 0)
        with pytest.raises(RuntimeError, match="must have 2 dimension"):
            lib.swap(x[0], 0, 0, 0)
    """,
    "no thread sees autograd": """
        for how in range(11):
            a, b = (torch.nn.Parameter(torch.zeros(1)) for _ in "ab")
            lib.in_parallel(a, b, how)
            assert (a.item(), b.item(), a._version, b._version) == (1, 1, 0, 0), how
    """,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    toolchain.require_compiler()
    folder = tmp_path_factory.mktemp("as_in_cffi")
    exported = (line for line in SOURCE.splitlines() if line.endswith(" {") and line[0].isalpha())
    header = "".join(f"{line[:-2]};\n" for line in exported if not line.startswith("static"))
    files = {"build.py": script(OPENMP), "src/lib.h": header, "src/lib.c": SOURCE}
    ported(folder, files, ignore=[])
    toolchain.run_python(folder, "import runpy; runpy.run_path('build.py', run_name='__main__')")
    return folder


@pytest.mark.parametrize("check", CHECKS)
def test_call(built, check):
    imports = "        import cffi, pytest, torch\n        from _ext import lib"
    toolchain.run_python(built, imports + CHECKS[check])
