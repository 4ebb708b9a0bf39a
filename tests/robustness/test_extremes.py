"""An extreme file is migrated or named as a blocker, and costs its neighbours nothing."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from migrator import migrate
from tests.robustness.extremes import CASES, EXTENSION, MEGABYTE, in_cuda
from tests.support.migration import migrated, write_files

MEMORY = 2000 * MEGABYTE
# These are within the limits, so giving up on them is a fault.
MIGRATED = ("bomb", "cycle", "limits allow", "comma", "cmake: nested", "elseifs", "shell")


@pytest.fixture(scope="module")
def capped():
    """Another process, so that a stack overflow or a lack of memory fails a test and no more."""
    context, cap = multiprocessing.get_context("spawn"), (resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with ProcessPoolExecutor(1, context, resource.setrlimit, cap) as pool:
        yield pool


def test_long_is_not_deep(tmp_path):
    body = 'if (n) n++; else if (x.dim()) puts("((((");  // {{\n' * 300
    table = "int table[] = {" + "-1, " * 3000 + "};\n" + "#if A\n#elif B\n#endif\n" * 300
    outcome = migrated(tmp_path, in_cuda(body, table), ignore=["hazard"])
    assert outcome.blockers == []
    assert "THC" not in outcome.text


def test_a_generated_table_in_python_blocks_nothing(tmp_path):
    files = EXTENSION | {"table.py": "x = 1\n" * (MEGABYTE // 4)}
    outcome = migrated(tmp_path, files, ignore=["hazard"])
    assert outcome.blockers == []
    assert [Path(item.path).name for item in outcome.result.left_alone] == ["table.py"]


@pytest.mark.xdist_group("extremes")
@pytest.mark.parametrize("case", CASES)
def test_is_migrated_or_named(case, capped, tmp_path):
    files = {n: c if isinstance(c, bytes) else c.encode() for n, c in CASES[case]().items()}
    write_files(tmp_path, EXTENSION | files)
    name = next(iter(files))
    result = capped.submit(migrate, tmp_path).result()
    (tmp_path / name).unlink()

    assert result.errors == ()
    after = {change.location.name: change.after for change in result.changes}
    assert b"THC" not in after["neighbour.cu"]
    assert any(f.rule == "default-stream" and "neighbour" in f.path for f in result.findings)
    blockers = [f for f in result.remaining if f.severity == "blocker"]
    if not any(f.rule in ("unreadable-file", "python-syntax") and name in f.path for f in blockers):
        legacy = (b"THC", b"c++14", b"D 14", b"Run(Function)")
        assert not any(text in after[name] for text in legacy)
    else:
        assert not any(word in case for word in MIGRATED)


def test_a_macro_bomb_is_kept_from_libclang(tmp_path):
    write_files(tmp_path, EXTENSION | CASES["macro bomb in an initialiser"]())
    [failure] = [f for f in migrate(tmp_path).findings if f.rule == "analysis-failed"]
    assert "`M0` expands to more than" in failure.message
