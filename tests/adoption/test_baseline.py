import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import MigrateError, cli, migrate
from tests.support.migration import CUDA, write_files

STUCK = "  n += THGetNumCores();\n"
FIXABLE = "  THCudaCheck(cudaFree(0));\n"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")


def source(*lines):
    write_files(".", {"src/a.cpp": f"{CUDA}void f(int n) {{\n{''.join(lines)}}}\n"})


def test_it_survives_moved_lines_a_moved_checkout_and_another_working_folder(tmp_path, monkeypatch):
    source(STUCK, FIXABLE)
    write_files(".", {"src/broken.cpp": "/* never closed"})
    done = CliRunner().invoke(cli.main, ["--write-baseline", "known.json"])
    assert (done.exit_code, done.stderr) == (0, "note: wrote 3 findings to known.json\n")
    assert "accept 3 findings" in done.stdout
    source("\n\n", FIXABLE, "\t" + STUCK)
    monkeypatch.chdir((tmp_path / "repo").rename(tmp_path / "moved") / "src")
    result = migrate(baseline="../known.json")
    assert (result.findings, result.changes, result.accepted) == ((), (), 3)


def test_one_more_of_the_same_is_new():
    source(STUCK, STUCK, FIXABLE)
    migrate(write_baseline="known.json")
    source(STUCK, STUCK, STUCK, FIXABLE, FIXABLE)
    result = migrate(baseline="known.json")
    assert [(f.line, f.planned) for f in result.findings] == [(6, False), (8, True)]
    assert result.changes[0].after.count(b"THCudaCheck") == 1


@pytest.mark.parametrize("sample", ["segment_pool", "row_affine"])
def test_a_fresh_baseline_accepts_a_whole_extension(copy_sample, sample):
    folder = copy_sample(sample)
    migrate(folder, write_baseline="known.json")
    result = migrate(folder, baseline="known.json")
    assert (result.findings, result.changes, result.errors) == ((), (), ())
    assert result.accepted


def entry(**fields):
    return json.dumps(
        {"version": 1, "findings": [{"path": "a", "rule": "th-name", "count": 1} | fields]}
    )


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            '{"version": 2, "entries": {}}',
            "has version 2, and this migrate-thc reads up to version 1",
        ),
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a baseline"),
        ('{"version": 1, "finding": []}', "Did you mean 'findings'?"),
        (entry(rule="th-nme"), "Did you mean 'th-name'?"),
        (entry(count="1"), "'count' must be a whole number"),
        (entry(count=0), "'count' must be 1 or more"),
    ],
)
def test_a_broken_one(text, error):
    Path("known.json").write_text(text)
    with pytest.raises(MigrateError, match=rf"^known\.json: .*{re.escape(error)}"):
        migrate(baseline="known.json")


def test_writing_replaces_only_a_baseline():
    source(STUCK)
    with pytest.raises(MigrateError, match="not a baseline"):
        migrate(write_baseline="src/a.cpp")
    with pytest.raises(MigrateError, match="cannot be combined with --apply"):
        migrate(write_baseline="known.json", apply=True)
    migrate(write_baseline="known.json")
    source()
    migrate(baseline="known.json", write_baseline="known.json")
    assert json.loads(Path("known.json").read_text())["findings"] == []
