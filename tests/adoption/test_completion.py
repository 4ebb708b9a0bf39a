import pytest
from click.testing import CliRunner

from migrator import cli


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("--explain haz", []),
        ("--explain init-ord", ["plain,init-order"]),
        ("--select blocker,haz", ["plain,blocker,hazard"]),
        ("--ignore unused-sup", ["plain,unused-suppression"]),
        ("--apply sr", ["file,sr"]),
    ],
)
def test_bash_is_offered(line, offered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "migrate-thc.toml").write_text("broken settings are no reason to fail")
    words = {"COMP_WORDS": f"migrate-thc {line}", "COMP_CWORD": "2"}
    done = CliRunner().invoke(cli.main, env={"_MIGRATE_THC_COMPLETE": "bash_complete", **words})
    assert (done.exit_code, done.stdout.split()) == (0, offered)
