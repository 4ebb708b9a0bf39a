"""What users of 0.1.0 have stored. That release wrote the JSON files, and read the rest.

The fixture must never be written again by a later release.
"""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import cli, migrate

STORED = Path(__file__).parents[1] / "fixtures" / "stored"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "project"))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_settings_comments_and_the_baseline_accept_what_they_did():
    result = migrate()
    assert {finding.path for finding in result.findings} == {"src/new.cpp"}
    entries = json.loads(Path("known.json").read_text())["findings"]
    comments = 5
    assert result.accepted == sum(entry["count"] for entry in entries) + comments


def test_an_apply_follows_the_rule_file_and_writes_nothing_else():
    migrate(apply=True)
    ported = b"#include <acme/span.h>\n\nvoid clear(acme::Span out) { acme::fill_n(out.data(), acme::colour, 8); }\n"  # noqa: E501
    assert contents(".") == contents(STORED) | {Path("src/new.cpp"): ported}


def test_json_only_gains_fields():
    done = CliRunner().invoke(cli.main, [])
    before, now = json.loads(Path("report.json").read_text()), json.loads(done.stdout)
    assert done.exit_code == 1
    assert (now["schema"], now["changed_files"]) == (before["schema"], before["changed_files"])
    assert [
        finding | earlier
        for finding, earlier in zip(now["findings"], before["findings"], strict=True)
    ] == now["findings"]
    assert before["findings"][0].keys() <= now["findings"][0].keys()
    assert before["left_alone"][0].keys() <= now["left_alone"][0].keys()


def test_every_name_of_a_rule_or_family_still_selects():
    result = migrate("vendor", config="every-name.toml")
    assert [finding.rule for finding in result.findings] == ["thc-header"]


def test_a_wider_rule_stands_for_its_parts_and_their_own_names_decide_first():
    def found(**options):
        return {f.rule for f in migrate("src/baselined.cpp", isolated=True, **options).findings}

    assert found(select=["th-name"]) == {"th-constant"}
    assert found(select=["th-name"], ignore=["th-constant"]) == set()
    assert found() - found(ignore=["aten-removed-name"]) == {"real-fft"}
