from migrator import Severity
from migrator.reports import View, render
from tests.reports.results import finding, fixed, result


def test_one_line_a_finding():
    outcome = result(
        fixed(),
        fixed(applied=True),
        finding(severity=Severity.HAZARD, fix="unsafe"),
        finding(path="a\nb.cu", message="two\nlines"),
    )
    verdict, *lines = render("concise", outcome, View()).splitlines()
    assert "leaves 1 blocker and 1 hazard. The code was only read" in verdict
    assert lines == [
        "src/a.cpp:12:3: blocker[some-rule] `THGone` was removed [fixable]",
        "src/a.cpp:12:3: blocker[some-rule] `THGone` was removed [fixed]",
        "src/a.cpp:12:3: hazard[some-rule] `THGone` was removed [fixable with --unsafe-fixes]",
        r"a\nb.cu:12:3: blocker[some-rule] two\nlines",
    ]


def test_no_findings_no_lines():
    assert render("concise", result(), View()) == ""
