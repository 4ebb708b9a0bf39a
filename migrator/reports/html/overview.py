"""The top of the page: the verdict, each extension's numbers, the builds and the next steps."""

from collections import Counter
from collections.abc import Iterator, Sequence

from migrator.core.findings import ExtensionFiles, Finding
from migrator.core.grouping import group_by
from migrator.engine.result import Result
from migrator.reports import View, verification, versions
from migrator.reports.html.markup import PLAIN, Markup, place, prose, tag
from migrator.reports.next_steps import next_steps
from migrator.reports.verdict import tally, verdict_of

_COLUMNS = ("Files checked", "Files changed", "Fixes", "Blockers left", "Hazards left", "Others")


def headline(result: Result) -> Markup:
    verdict = verdict_of(result)
    return tag(
        f"div.verdict.{verdict.tone}",
        tag("h1", verdict.summary),
        tag("p", verdict.extent) if verdict.extent else "",
        tag("p.dim", prose(verdict.hint)) if verdict.hint else "",
        (tag("p", tag("b", "error: "), error) for error in result.errors),
    )


def extensions(result: Result) -> Markup:
    owners = {path: extension for extension in result.extensions for path in extension.paths}
    changed = Counter(owners.get(change.path) for change in result.files_changed)
    created = Counter(owners.get(c.path) for c in result.changes if c.before is None)
    found = group_by(result.findings, lambda finding: owners.get(finding.path))
    rows = [
        _row(each, len(each.paths) - created[each] if each else 0, changed[each], found[each])
        for each in dict.fromkeys([*result.extensions, *found])
    ]
    titles = tag("tr", (tag("th", title, scope="col") for title in ("Extension", *_COLUMNS)))
    return tag("div.card", tag("table", tag("thead", titles), tag("tbody", rows)))


def stages(result: Result) -> Iterator[Markup]:
    done = result.verification
    missing = [path for build in done.builds for path in build.cuda_missing] if done else []
    missing += done.cuda_not_built if done else ()
    for stage in verification.stages(result, PLAIN):
        rows = [tag("li", row) for row in stage.rows]
        if stage.name == "verification":
            rows += (tag("li", "Not compiled: ", place(path)) for path in missing)
        heading = tag(f"p.outcome.{'good' if stage.passed else 'blocker'}", stage.heading)
        yield tag("div.card.note", heading, tag("ul", rows))


def target_and_ages(result: Result) -> Markup:
    ages = (
        (
            tag("p", tag("code", age.folder), " ", versions.written_for_words(age)),
            tag(
                "ul",
                (tag("li", place(c.path, c.line), " ", prose(c.message)) for c in age.evidence),
            ),
        )
        for age in result.written_for
    )
    return tag("div.card.note", tag("p", versions.target_sentence(result)), ages)


def advice(result: Result, view: View) -> Iterator[Markup]:
    for sentence, *commands in next_steps(result, view):
        yield tag("li", prose(sentence), (tag("pre", command) for command in commands))


def _row(
    extension: ExtensionFiles | None, checked: int, changed: int, findings: Sequence[Finding]
) -> Markup:
    numbers = (checked, changed, sum(finding.planned for finding in findings), *tally(findings))
    tones = ("plain", "plain", "good", "blocker", "hazard", "plain")
    cells = (
        tag(f"td.{tone if number else 'dim'}", number, data_title=title)
        for title, number, tone in zip(_COLUMNS, numbers, tones, strict=True)
    )
    return tag("tr", tag("th", _name(extension), scope="row"), cells)


def _name(extension: ExtensionFiles | None) -> list[str]:
    if extension is None:
        return ["Other files"]
    script = extension.script.rpartition("/")[2] if extension.script else "no build script"
    return [tag("code", f"{extension.folder}/"), " ", tag("small.dim", script)]
