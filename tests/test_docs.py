import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator.catalogue.entries import load_catalogue
from migrator.cli import main
from migrator.reports.reference import reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_rule_reference_is_current():
    is_current = (ROOT / "docs/rules.md").read_text() == reference(load_catalogue().rules)
    assert is_current, "run `make docs`"


def test_every_option_is_documented():
    usage = (ROOT / "docs/usage.md").read_text()
    options = [p.opts for p in main.params if p.opts[0].startswith("-") and p.name != "version"]
    assert [flags for flags in options if not any(f"`{flag}" in usage for flag in flags)] == []


ERRORS = re.findall(
    r"^\| `+ ?(.+?) ?`+ \|.*rules\.md#([\w-]+)", (ROOT / "docs/errors.md").read_text(), re.M
)


@pytest.mark.parametrize(("message", "rule"), ERRORS)
def test_explain_agrees_with_the_page_of_errors(message, rule):
    assert f"Rule: {rule} (" in CliRunner().invoke(main, ["--explain", message]).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
