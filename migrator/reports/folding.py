"""Which findings the formats for people sum up, so that the rare ones stay in sight."""

from collections.abc import Sequence
from typing import NamedTuple

from migrator.catalogue.entries import Rule
from migrator.core.findings import Finding, Severity
from migrator.core.grouping import group_by
from migrator.core.wording import counted
from migrator.engine.result import Result

HOW_TO_UNFOLD = "`--output-format concise` lists each of these with its line."
_MAX_COMMON = 2
_MAX_ALIKE = 5


class Fold(NamedTuple):
    rule: Rule
    findings: list[Finding]

    @property
    def extent(self) -> str:
        files = len({finding.path for finding in self.findings})
        return f"{counted(len(self.findings), 'place')} in {counted(files, 'file')}"

    @property
    def help(self) -> str:
        first, *others = {finding.help for finding in self.findings}
        return self.rule.help if others else first


def folded(findings: Sequence[Finding], result: Result) -> tuple[list[Finding], list[Fold]]:
    """The findings to show one by one, and the rest by rule."""
    folds = {
        name: Fold(result.rules[name], found)
        for name, found in group_by(findings, lambda finding: finding.rule).items()
        if name in result.rules and _folds(result.rules[name], found)
    }
    return [finding for finding in findings if finding.rule not in folds], list(folds.values())


def _folds(rule: Rule, found: Sequence[Finding]) -> bool:
    if rule.common:
        return len(found) > _MAX_COMMON
    # A chain, or advice of its own, is the substance of a finding.
    is_alike = len({finding.help for finding in found}) == 1 and not any(f.related for f in found)
    return rule.severity is Severity.HAZARD and is_alike and len(found) > _MAX_ALIKE
