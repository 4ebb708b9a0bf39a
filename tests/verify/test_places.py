import pytest

from migrator import FileChange
from migrator.verify.places import Places

BEFORE = b"#include <THC.h>\r\nint a;\r\nextern THCState* state;\r\nAT_CHECK(oops);\r\nint z;\r\n"
AFTER = (
    b"#include <a>\r\n#include <b>\r\n#include <c>\r\nint a;\r\nTORCH_CHECK(oops);\r\nint z;\r\n"
)


@pytest.fixture
def renamed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gone = FileChange("a.c", tmp_path / "a.c", BEFORE, None)
    return [FileChange("a.cpp", tmp_path / "a.cpp", None, AFTER, gone), gone]


def test_after_apply_the_place_is_the_compilers(renamed):
    place = Places(renamed, applied=True).on_disk(renamed[0].location, 5, 13)
    assert place == ("a.cpp", 5, 13, 17, "TORCH_CHECK(oops);")


@pytest.mark.parametrize(
    ("built", "on_disk"), [((3, 0), (1, 1)), ((4, 5), (2, 5)), ((5, 13), (4, 10)), ((6, 5), (5, 5))]
)
def test_in_a_dry_run_it_is_in_the_old_file(renamed, built, on_disk):
    place = Places(renamed, applied=False).on_disk(renamed[0].location, *built)
    assert place[:3] == ("a.c", *on_disk)
