import pytest

from migrator import Severity
from migrator.core.findings import Related
from migrator.reports import View, render
from migrator.reports.style import Style
from tests.reports.consumers import AWKWARD, commands, everywhere, file_operations, verified
from tests.reports.results import finding, fixed, result


@pytest.fixture(autouse=True)
def in_a_repository(tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")


def annotations(outcome):
    return commands(render("github", outcome, View(Style(colour=True))))


def test_a_clean_run_prints_nothing():
    assert annotations(result()) == []


def test_what_was_fixed_is_not_annotated():
    [verdict] = annotations(result(fixed(applied=True), applied=True))
    assert "file" not in verdict.properties


@pytest.mark.parametrize(("text", "seen"), AWKWARD.items(), ids=range(len(AWKWARD)))
def test_sources_and_names_stay_text(text, seen):
    found = annotations(everywhere(text))
    assert [c.level for c in found] == ["notice", "error", "error", "notice", "error", "error"]
    assert found[4].properties["file"] == f"src/{text if chr(10) in text else seen}.cpp"
    assert found[4].message.startswith(f"src/{seen}.cpp:12:3: before {seen} after\n")


def test_a_finding_has_its_place_chain_and_help():
    _, found = annotations(result(finding(related=(Related("b.h", 7, "declared here"),))))
    place = {"file": "src/a.cpp", "line": "12", "endLine": "12", "col": "3", "endColumn": "9"}
    assert found.properties == {"title": "migrate-thc: blocker[some-rule]", **place}
    assert found.message.split("\n")[1:] == ["b.h:7: declared here", "Call something else."]


def test_a_range_of_lines_has_no_columns():
    _, found = annotations(result(finding(end_line=14)))
    assert set(found.properties) == {"title", "file", "line", "endLine"}


def test_what_needs_a_person_comes_first():
    hazard, old = finding(severity=Severity.HAZARD, line=2), fixed(severity=Severity.DEPRECATED)
    _, *found = annotations(result(old, fixed(line=1), hazard, finding(line=3)))
    order = [(command.level, command.properties["line"]) for command in found]
    assert order == [("error", "3"), ("warning", "2"), ("error", "1"), ("notice", "12")]


@pytest.mark.parametrize(
    ("folder", "path", "expected"),
    [
        ("repo/ext", "a.cpp", "ext/a.cpp"),
        ("repo/ext", "../b/a.cpp", "b/a.cpp"),
        ("elsewhere", "../repo/ext/a.cpp", "ext/a.cpp"),
        ("repo", "submodule/a.cpp", "submodule/a.cpp"),
        ("plain", "src/a.cpp", "src/a.cpp"),
    ],
)
def test_paths_start_at_the_repository(tmp_path, monkeypatch, folder, path, expected):
    (tmp_path / "repo/submodule/.git").mkdir(parents=True)
    (tmp_path / folder).mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path / folder)
    assert annotations(result(finding(path=path)))[1].properties["file"] == expected


def test_new_renamed_and_deleted_files_are_pinned_to_files_that_exist():
    _, *found = annotations(file_operations())
    assert [(command.properties.get("file"), command.message) for command in found] == [
        ("src/old.c", "`migrate-thc --apply` would rename src/old.c to src/old.cpp"),
        (None, "`migrate-thc --apply` would create src/new.h"),
        ("make.sh", "`migrate-thc --apply` would delete make.sh"),
    ]
    _, *found = annotations(file_operations(applied=True))
    assert [c.properties.get("file") for c in found] == ["src/old.cpp", "src/new.h", None]


@pytest.mark.parametrize(("imported", "level"), [(True, "notice"), (False, "error")])
def test_verification(imported, level):
    _, found = annotations(verified(imported=imported))
    assert found.level == level
    assert "setup.py: ops._C: compiled" in found.message
