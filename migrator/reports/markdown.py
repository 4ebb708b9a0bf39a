"""The report for a PR comment or a step summary. It always fits, and says what it cut."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from migrator.core.findings import FileChange, Finding
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.diagnostic import marked_line
from migrator.reports.full import GROUPS, fate, file_diff
from migrator.reports.gfm import Markup
from migrator.reports.review import APPLY, TOOL, advice, headline, verification_lines
from migrator.reports.style import Style

# GitHub counts characters. No way of counting them gives more than the UTF-8 bytes counted here.
MAX_SIZE = 65_536
_ROOM_FOR_TITLES_AND_CUTS = 4_000
_MAX_TEXT = 1_000
_MAX_PLACES = 10
_MAX_UNFOLDED = 5
_MAX_NAMED = 5
_MAX_NAME = 200


@dataclass
class _Item:
    """Shown whole or not at all, so that a cut never leaves a fence or a tag open."""

    text: str
    path: str = ""
    weight: int = 1
    """How many findings, files or lines it stands for."""
    is_shown: bool = False


@dataclass
class _Section:
    title: str
    noun: str
    items: list[_Item] = field(default_factory=list)
    is_counted: bool = True


def render(result: Result, view: View) -> str:
    markup = Markup(Style(encoding=view.style.encoding))
    head = f"## {TOOL}\n\n**{_prose(headline(result), markup)}**"
    foot = _next_steps(result)
    sections = [section for section in _sections(result, markup) if section.items]
    _choose(sections, MAX_SIZE - _ROOM_FOR_TITLES_AND_CUTS - _size(head) - _size(foot))
    blocks = [head, _cuts(sections, markup)]
    for section in sections:
        if shown := [item.text for item in section.items if item.is_shown]:
            total = sum(item.weight for item in section.items)
            count = f" ({total})" if section.is_counted else ""
            blocks += [f"### {section.title}{count}", *shown]
    return "\n\n".join(filter(None, [*blocks, foot])) + "\n"


def _sections(result: Result, markup: Markup) -> Iterator[_Section]:
    errors = [_Item(f"- Error: {_prose(error, markup)}") for error in result.errors]
    yield _Section("Internal errors", "error", errors)
    yield _Section("Verification", "line", list(_verification(result, markup)), is_counted=False)
    for title, severities in GROUPS.items():
        findings = [finding for finding in result.remaining if finding.severity in severities]
        yield _Section(title, "finding", list(_findings(findings, result, markup)))
    fixes: dict[str, list[Finding]] = defaultdict(list)
    for finding in result.findings:
        if finding.planned:
            fixes[finding.path].append(finding)
    diffs = [_change(change, fixes, markup) for change in result.files_changed]
    yield _Section("Changed" if result.applied else "Would change", "file", diffs)
    yield _Section("Left alone on purpose", "place", list(_left_alone(result, markup)))


def _choose(sections: Sequence[_Section], room: int) -> None:
    """An equal share each, so that no section starves the others; the rest goes in order."""
    for share in (room // max(len(sections), 1), room):
        for section in sections:
            left = min(share, room)
            for item in section.items:
                if not item.is_shown and (size := _size(item.text)) <= left:
                    item.is_shown = True
                    left, room = left - size, room - size


def _size(block: str) -> int:
    return len(block.encode()) + len("\n\n")


def _cuts(sections: Sequence[_Section], markup: Markup) -> str:
    lines = []
    for section in sections:
        if cut := [item for item in section.items if not item.is_shown]:
            line = f"> - {section.title}: {counted(sum(i.weight for i in cut), section.noun)}"
            names = (markup.code(item.path) for item in cut[:_MAX_NAMED] if item.path)
            if named := [name for name in names if _size(name) <= _MAX_NAME]:
                line += f" ({', '.join(named)}{', ...' if len(named) < len(cut) else ''})"
            lines.append(line)
    if not lines:
        return ""
    lead = f"> Cut to fit in {MAX_SIZE:,} characters. Run `{TOOL}` to see what is not shown:"
    return "\n".join([lead, *lines])


def _verification(result: Result, markup: Markup) -> Iterator[_Item]:
    if lines := verification_lines(result):
        heading, *rows, caveat = lines
        yield _Item(f"{_prose(heading, markup)}. {caveat}")
        yield from (_Item(f"- {markup.code(_clipped(row))}") for row in rows)


def _findings(findings: Sequence[Finding], result: Result, markup: Markup) -> Iterator[_Item]:
    counts = Counter(finding.rule for finding in findings)
    folded: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        rule = result.rules.get(finding.rule)
        if rule and rule.common and counts[rule.name] > _MAX_UNFOLDED:
            folded[rule.name].append(finding)
        else:
            yield _Item(_finding(finding, markup))
    for name, found in folded.items():
        rule = result.rules[name]
        files = Counter(finding.path for finding in found)
        places = _places([f"{path} ({count})" for path, count in files.items()], markup)
        title = f"**{rule.severity}** {markup.code(name)}: {_prose(rule.summary, markup)}"
        text = f"{title}\n\nIn {places}.\n\n{_help([rule.help], markup)}"
        yield _Item(text, weight=len(found))


def _finding(finding: Finding, markup: Markup) -> str:
    place = markup.code(f"{finding.path}:{finding.line}")
    label = f"**{finding.severity}** {markup.code(finding.rule)} at {place}"
    blocks = [f"{label}: {_prose(finding.message, markup)}"]
    if finding.source_line.strip():
        blocks.append(markup.fenced(["".join(marked_line(finding)).strip()], "text"))
    steps = (
        f"{number}. {markup.code(f'{step.path}:{step.line}')}: {_prose(step.message, markup)}"
        for number, step in enumerate(finding.related, 1)
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(steps), _help(advice(finding), markup)]))


def _help(lines: Iterable[str], markup: Markup) -> str:
    text = "<br>".join(_prose(line.strip(), markup) for line in lines)
    return text and f"Help: {text}"


def _change(change: FileChange, fixes: dict[str, list[Finding]], markup: Markup) -> _Item:
    origin = change.moved_from
    found = fixes[change.path] + (fixes[origin.path] if origin else [])
    facts = [f"was {markup.html_code(origin.path)}" if origin else fate(change)]
    facts.append(counted(len(found), "fix", "fixes") if found else "")
    if any(finding.fix == "unsafe" for finding in found):
        facts.append("unsafe: changes behaviour")
    about = ", ".join(filter(None, facts)) or "to match the fixes in other files"
    counts = Counter(finding.rule for finding in found)
    blocks = [
        f"<details><summary>{markup.html_code(change.path)} ({about})</summary>",
        ", ".join(f"{markup.code(rule)} ({count})" for rule, count in counts.items()),
        markup.fenced(file_diff(change, markup.style), "diff"),
        "</details>",
    ]
    return _Item("\n\n".join(filter(None, blocks)), change.path)


def _left_alone(result: Result, markup: Markup) -> Iterator[_Item]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for entry in result.left_alone:
        by_reason[entry.reason].append(f"{entry.path}:{entry.line}" if entry.line else entry.path)
    for reason, places in by_reason.items():
        yield _Item(f"- {_places(places, markup)}: {_prose(reason, markup)}", weight=len(places))


def _places(places: Sequence[str], markup: Markup) -> str:
    more = len(places) - _MAX_PLACES
    return ", ".join(map(markup.code, places[:_MAX_PLACES])) + f" and {more} more" * (more > 0)


def _next_steps(result: Result) -> str:
    sentences = []
    if result.changes and not result.applied:
        sentences.append(f"To write the changes, run {APPLY} with the same paths and rules.")
    sentences += result.advice
    if (result.findings or result.changes) and not result.verification:
        sentences.append("Nothing was built or run: only your own tests can confirm the port.")
    return " ".join(sentences)


def _prose(text: str, markup: Markup) -> str:
    return markup.prose(_clipped(text))


def _clipped(text: str) -> str:
    more = len(text) - _MAX_TEXT
    return f"{text[:_MAX_TEXT]} ({counted(more, 'character')} cut)" if more > 0 else text
