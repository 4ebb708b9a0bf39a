import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import MigrateError, cli, migrate
from migrator.config import Settings, load_settings
from tests.support.migration import CUDA, write_files

LEGACY = f"{CUDA}static int f() {{ THCudaCheck(cudaFree(0)); return THGetNumCores(); }}\n"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(".", {"repo/src/a.cpp": LEGACY})


def configure(text):
    write_files("repo", {"migrate-thc.toml": text})


def rules(**options):
    return {finding.rule for finding in migrate("repo/src", **options).findings}


def invoke(*arguments, **options):
    return CliRunner().invoke(cli.main, arguments, catch_exceptions=False, **options)


def test_what_is_not_ours_is_not_read():
    write_files(".", {"migrate-thc.toml": "[", "repo/.git/HEAD": "", "repo/pyproject.toml": "["})
    assert load_settings([Path("repo/src")]) == Settings()


@pytest.mark.parametrize(
    "key", ["apply", "fix", "undo", "verify", "python", "output-file", "write-baseline"]
)
def test_settings_cannot_write_or_run(key):
    configure(f"{key} = true")
    done = invoke("repo")
    assert (done.exit_code, Path("repo/src/a.cpp").read_text()) == (2, LEGACY)
    assert f"repo/migrate-thc.toml: '{key}' is not allowed" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_pyproject_is_found_upwards_with_a_bom_and_crlf(encoding):
    text = '[tool.migrate-thc]\r\nignore = ["th-name"]\r\n'.encode(encoding)
    write_files("repo", {"pyproject.toml": text, "src/pyproject.toml": "[tool.other]"})
    assert (rules(), rules(isolated=True)) == ({"thc-check"}, {"thc-check", "th-name"})


def test_flags_win():
    configure('select = ["thc-check"]\nignore = ["th-name"]')
    assert rules(select=["th-name"]) == {"th-name"}
    assert rules(extend_select=["blocker"]) == {"th-name", "thc-check"}
    assert rules(ignore=["blocker"]) == set()


def test_the_command_takes_its_threshold_and_format_from_them():
    write_files("repo", {"src/a.cpp": "int a;  // migrate-thc: ignore[th-name]\n"})
    configure('fail-on = "deprecated"\noutput-format = "json"')
    done = invoke("repo")
    assert (done.exit_code, done.stdout[0]) == (1, "{")
    done = invoke("repo", "--fail-on", "blocker", "--output-format", "concise")
    assert (done.exit_code, done.stdout.splitlines()[1][:5]) == (0, "repo/")


def test_paths_are_relative_to_the_file():
    own = "[[rule]]\nname='own'\nseverity='hazard'\nsummary='s'\nwhy='w'\n"
    write_files("repo", {"lint/t.toml": own + "removed=[{pattern='cudaFree', help='h'}]"})
    migrate("repo", write_baseline="repo/known.json")
    write_files("repo", {"src/vendor/b.cpp": LEGACY})
    configure('exclude=["/src/vendor"]\nforce-exclude=true\nbaseline="known.json"\nrules="lint"')
    assert rules() == {"own"}
    assert migrate("repo/src/vendor/b.cpp").findings == ()
    assert migrate("repo/src/vendor/b.cpp", force_exclude=False).findings


def test_two_files_are_an_error_until_one_is_chosen():
    write_files(".", {"repo/migrate-thc.toml": "", "other/migrate-thc.toml": 'select=["th-name"]'})
    with pytest.raises(MigrateError, match="different settings"):
        migrate(["repo", "other"])
    assert rules(config="other/migrate-thc.toml") == {"th-name"}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (b"[tool.migrate-thc]\nfail_on = 'hazard'", "Did you mean 'fail-on'?"),
        (b"[tool.migrate-thc]\nfail-on = 'hazzard'", "Did you mean 'hazard'?"),
        (b"[tool.migrate-thc]\nignore = ['thc-chek']", "Did you mean 'thc-check'?"),
        (b"[tool.migrate-thc]\nignore = 3", "'ignore' must be a list of strings"),
        (b"[tool.migrate-thc]\nbaseline = ''", "empty"),
        (b"[tool.migrate_thc]", "Did you mean 'tool.migrate-thc'?"),
        (b"[tool.migrate-thc]\nignore = [", "not valid TOML"),
        (b"[tool.migrate-thc]\n# \xff", "line 2 is not UTF-8"),
    ],
)
def test_broken_settings(text, error):
    write_files("repo", {"pyproject.toml": text})
    with pytest.raises(MigrateError, match=rf"^repo/pyproject\.toml: .*{re.escape(error)}"):
        migrate("repo")
