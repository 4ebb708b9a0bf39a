"""Nothing that happens to the cache's folder may fail a build or change its result."""

import os

import pytest

from migrator.core.errors import MigrateError
from tests.support.cache import shell

PROGRAM = "int main() { return 7; }\n"
BUILD = "c++ -c a.cpp -o a.o && c++ a.o && ./a.out"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:50] + b"!?" + data[52:]],
    ids=["emptied", "cut short", "changed"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(bench, damage):
    bench.write({"a.cpp": PROGRAM})
    bench.run(BUILD)
    for file in list(bench.objects.iterdir()):
        bench.compiled()
        file.write_bytes(damage(file.read_bytes()))
        assert [bench.run(BUILD).returncode for _ in range(2)] == [7, 7]
        assert bench.compiled() == ["a.cpp"]


@pytest.mark.parametrize("cause", ["unwritable", "turned off"])
def test_without_the_folder_each_build_compiles(bench, cause):
    bench.write({"a.cpp": PROGRAM})
    if cause == "unwritable":
        (bench.folder / "cache").write_text("a file, which stops root too")
    place, environment = bench.start(MIGRATE_THC_CACHE_MB="0" if cause == "turned off" else "")
    for folder in (place, bench.project):
        done = shell(BUILD, folder, environment)
        assert (done.returncode, done.stderr) == (7, "")
    assert bench.compiled() == ["a.cpp", "a.cpp"]
    assert not bench.objects.exists()


def test_runs_side_by_side_share_the_folder(bench):
    bench.write({"a.cpp": PROGRAM})
    race = "for n in 1 2 3 4; do c++ -c a.cpp -o $n.o & done; wait; c++ 3.o && ./a.out"
    assert bench.run(race).returncode == 7
    bench.compiled()
    assert bench.run(BUILD).returncode == 7
    assert bench.compiled() == []


def test_what_was_used_longest_ago_goes_first(bench):
    bench.write({"a.cpp": PROGRAM, "b.cpp": "int b;\n"})
    bench.run(BUILD)
    for file in bench.objects.iterdir():
        os.utime(file, (1, 1))
    for age, name in enumerate(["left by a kill.part", "newer"], 2):
        (bench.objects / name).write_bytes(bytes(600_000))
        os.utime(bench.objects / name, (age, age))
    bench.compiled()
    bench.run(f"{BUILD}; c++ -c b.cpp -o b.o; {BUILD}", MIGRATE_THC_CACHE_MB="1")
    assert bench.compiled() == ["b.cpp"]
    assert sum(file.stat().st_size for file in bench.objects.iterdir()) <= 1 << 20
    assert (bench.objects / "newer").exists()


def test_a_bound_that_is_no_number_is_refused(bench):
    with pytest.raises(MigrateError, match="MIGRATE_THC_CACHE_MB must be a whole number"):
        bench.start(in_copy=False, MIGRATE_THC_CACHE_MB="2G")
