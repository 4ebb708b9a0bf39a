import pytest

from tests.support.examples import CASES
from tests.support.migration import migrated


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_example(case, line_end, tmp_path):
    source = case.before.replace("\n", line_end).encode()
    outcome = migrated(tmp_path, {case.file_name: source}, **case.options)

    assert outcome.text == case.after.replace("\n", line_end)
    remaining = {finding.rule for finding in outcome.result.remaining}
    if case.example.reported:
        assert case.rule.name in remaining
        assert all(finding.help for finding in outcome.result.remaining)
    else:
        assert outcome.blockers == []
        assert case.rule.name not in remaining
        assert (case.rule.name in outcome.rules) == (case.example.after is not None)
