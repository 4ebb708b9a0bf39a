"""What a run must still see and refuse once its own edits have changed the picture."""

from migrator import migrate
from tests.support.migration import migrated, write_files

LEGACY = "#include <THC/THC.h>\nvoid f() { THCudaCheck(cudaDeviceSynchronize()); }\n"


def test_names_are_reported_after_their_only_header_has_gone(tmp_path):
    outcome = migrated(tmp_path, "#include <THC/THC.h>\nvoid f() { THCRandom_seed(0); }\n")
    assert "THC.h" not in outcome.text
    assert [finding.rule for finding in outcome.blockers] == ["cuda-generator"]
    assert [finding.rule for finding in migrate(tmp_path).findings] == ["cuda-generator"]


def test_a_read_only_folder_does_not_stop_its_neighbours(tmp_path):
    write_files(tmp_path, {"locked/a.cpp": LEGACY, "open/b.cpp": LEGACY})
    (tmp_path / "locked").chmod(0o555)
    result = migrate(tmp_path, apply=True)
    assert [change.location.name for change in result.changes] == ["b.cpp"]
    assert all("locked is read-only" in finding.help for finding in result.remaining)


def test_a_folder_below_an_ignored_one_is_migrated_when_named(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "/vendor/\n", "vendor/ext/a.cpp": LEGACY}
    write_files(tmp_path, files)
    assert migrate(tmp_path).changes == ()
    assert len(migrate(tmp_path / "vendor/ext").changes) == 1


def test_an_ignored_source_is_migrated_if_the_build_lists_it(tmp_path):
    script = "from torch.utils.cpp_extension import load\nload('m', ['src/a.cpp'])\n"
    files = {".gitignore": "*.cpp\n", "setup.py": script, "src/a.cpp": LEGACY, "src/b.cpp": LEGACY}
    write_files(tmp_path, files)
    assert [change.location.name for change in migrate(tmp_path).changes] == ["a.cpp"]
