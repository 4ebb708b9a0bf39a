"""A ported extension, built and called, does what it did under cffi and the TH of 0.4.0."""

from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.ffi import ported, script

# One worker runs them all, so that the extension is built once.
pytestmark = [pytest.mark.build, pytest.mark.xdist_group("as-in-cffi")]

SOURCE = (Path(__file__).parents[1] / "fixtures/ffi_calls.c").read_text()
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
