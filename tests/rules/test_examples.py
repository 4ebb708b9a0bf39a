import pytest

from migrator.reports.fixing import fix_kinds
from tests.support.examples import CASES
from tests.support.migration import migrated


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_example(case, line_end, tmp_path):
    files = {name: text.replace("\n", line_end).encode() for name, text in case.files.items()}
    outcome = migrated(tmp_path, files, **case.options)

    assert outcome.text == case.after.replace("\n", line_end)
    for finding in outcome.result.findings:
        assert finding.fix in {None, *fix_kinds(outcome.result.rules[finding.rule])}
    remaining = {finding.rule for finding in outcome.result.remaining}
    if case.example.reported:
        assert case.rule.name in remaining
        assert all(finding.help for finding in outcome.result.remaining)
    else:
        assert outcome.blockers == []
        assert case.rule.name not in remaining
        assert (case.rule.name in outcome.rules) == (case.example.after is not None)
