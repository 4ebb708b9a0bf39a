"""The report for a PR comment or a step summary. It always fits, and says what it cut."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from migrator.core.findings import FileChange, Finding
from migrator.core.grouping import group_by
from migrator.core.wording import counted, first_few
from migrator.engine.result import Result
from migrator.reports import View, verification, versions
from migrator.reports.diagnostic import marked_line
from migrator.reports.folding import HOW_TO_UNFOLD, folded
from migrator.reports.gfm import Escaper
from migrator.reports.next_steps import build_commands
from migrator.reports.review import APPLY, TOOL, advice
from migrator.reports.sections import FOLLOWS_OTHERS, changes_title, fate, file_diff, groups
from migrator.reports.style import Style, code_spans
from migrator.reports.verdict import is_idle, verdict_of

# GitHub counts characters. No way of counting them gives more than the UTF-8 bytes counted here.
MAX_SIZE = 65_536
_ROOM_FOR_TITLES_AND_CUTS = 4_000
_MAX_TEXT = 1_000
_MAX_PLACES = 10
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
    gfm = Escaper(Style(encoding=view.style.encoding))
    summary, *rest = (_prose(sentence, gfm) for sentence in verdict_of(result).sentences)
    head = "\n\n".join(filter(None, [f"## {TOOL}", f"**{summary}**", " ".join(rest)]))
    foot = _next_steps(result, gfm)
    sections = [section for section in _sections(result, gfm) if section.items]
    _choose(sections, MAX_SIZE - _ROOM_FOR_TITLES_AND_CUTS - _size(head) - _size(foot))
    blocks = [head, _cuts(sections, gfm)]
    for section in sections:
        if shown := [item.text for item in section.items if item.is_shown]:
            total = sum(item.weight for item in section.items)
            count = f" ({total})" if section.is_counted else ""
            blocks += [f"### {section.title}{count}", *shown]
    return "\n\n".join(filter(None, [*blocks, foot])) + "\n"


def _sections(result: Result, gfm: Escaper) -> Iterator[_Section]:
    errors = [_Item(f"- Error: {_prose(error, gfm)}") for error in result.errors]
    yield _Section("Internal errors", "error", errors)
    for stage in verification.stages(result, gfm.style):
        rows = (_Item(f"- {_prose(row, gfm)}") for row in stage.rows)
        items = [_Item(f"- **{_prose(stage.heading, gfm)}**"), *rows]
        yield _Section(stage.name.capitalize(), "line", items, is_counted=False)
    for title, _, findings in groups(result):
        yield _Section(title, "finding", list(_findings(findings, result, gfm)))
    fixes = group_by((f for f in result.findings if f.planned), lambda finding: finding.path)
    diffs = [_change(change, fixes, gfm) for change in result.files_changed]
    yield _Section(changes_title(result), "file", diffs)
    if commands := build_commands(result):
        script = _Item(gfm.fenced(commands, "sh"), weight=len(commands))
        yield _Section("Build against your PyTorch", "line", [script], is_counted=False)
    yield _Section("Versions", "line", list(_versions(result, gfm)), is_counted=False)
    yield _Section("Left alone on purpose", "place", list(_left_alone(result, gfm)))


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


def _cuts(sections: Sequence[_Section], gfm: Escaper) -> str:
    lines = []
    for section in sections:
        if cut := [item for item in section.items if not item.is_shown]:
            line = f"> - {section.title}: {counted(sum(i.weight for i in cut), section.noun)}"
            names = (gfm.code(item.path) for item in cut[:_MAX_NAMED] if item.path)
            if named := [name for name in names if _size(name) <= _MAX_NAME]:
                line += f" ({', '.join(named)}{', ...' if len(named) < len(cut) else ''})"
            lines.append(line)
    if not lines:
        return ""
    lead = f"> Cut to fit in {MAX_SIZE:,} characters. Run `{TOOL}` to see what is not shown:"
    return "\n".join([lead, *lines])


def _versions(result: Result, gfm: Escaper) -> Iterator[_Item]:
    if result.target_torch and not is_idle(result):
        yield _Item(versions.target_sentence(result))
    for age in result.written_for:
        clues = (
            f"{gfm.code(f'{c.path}:{c.line}')}: {_prose(c.message, gfm)}" for c in age.evidence
        )
        title = f"- {gfm.code(age.folder)} {versions.written_for_words(age)}"
        yield _Item("\n  - ".join([title, *clues]))


def _findings(findings: Sequence[Finding], result: Result, gfm: Escaper) -> Iterator[_Item]:
    single, folds = folded(findings, result)
    yield from (_Item(_finding(finding, gfm)) for finding in single)
    for fold in folds:
        rule = fold.rule
        files = Counter(finding.path for finding in fold.findings)
        places = _places([f"{path} ({count})" for path, count in files.items()], gfm)
        title = f"**{rule.severity}** {gfm.code(rule.name)}: {_prose(rule.summary, gfm)}"
        lines = [*fold.help.splitlines(), HOW_TO_UNFOLD]
        text = f"{title} ({fold.extent}: {places})<br>{_help(lines, gfm)}"
        yield _Item(text, weight=len(fold.findings))


def _finding(finding: Finding, gfm: Escaper) -> str:
    place = gfm.code(f"{finding.path}:{finding.line}")
    label = f"**{finding.severity}** {gfm.code(finding.rule)} at {place}"
    blocks = [f"{label}: {_prose(finding.message, gfm)}"]
    if finding.source_line.strip():
        blocks.append(gfm.fenced(["".join(marked_line(finding)).strip()], "text"))
    steps = (
        f"{number}. {gfm.code(f'{step.path}:{step.line}')}: {_prose(step.message, gfm)}"
        for number, step in enumerate(finding.related, 1)
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(steps), _help(advice(finding), gfm)]))


def _help(lines: Iterable[str], gfm: Escaper) -> str:
    text = "<br>".join(_prose(line.strip(), gfm) for line in lines)
    return text and f"Help: {text}"


def _change(change: FileChange, fixes: dict[str, list[Finding]], gfm: Escaper) -> _Item:
    origin = change.moved_from
    found = fixes[change.path] + (fixes[origin.path] if origin else [])
    facts = [f"was {gfm.html_code(origin.path)}" if origin else fate(change)]
    facts.append(counted(len(found), "fix", "fixes") if found else "")
    if any(finding.fix == "unsafe" for finding in found):
        facts.append("unsafe: changes behaviour")
    about = ", ".join(filter(None, facts)) or FOLLOWS_OTHERS
    counts = Counter(finding.rule for finding in found)
    blocks = [
        f"<details><summary>{gfm.html_code(change.path)} ({about})</summary>",
        ", ".join(f"{gfm.code(rule)} ({count})" for rule, count in counts.items()),
        gfm.fenced(file_diff(change, gfm.style), "diff"),
        "</details>",
    ]
    return _Item("\n\n".join(filter(None, blocks)), change.path)


def _left_alone(result: Result, gfm: Escaper) -> Iterator[_Item]:
    for reason, entries in group_by(result.left_alone, lambda entry: entry.reason).items():
        places = [f"{entry.path}:{entry.line}" if entry.line else entry.path for entry in entries]
        yield _Item(f"- {_places(places, gfm)}: {_prose(reason, gfm)}", weight=len(places))


def _places(places: Sequence[str], gfm: Escaper) -> str:
    return first_few([gfm.code(place) for place in places], _MAX_PLACES)


def _next_steps(result: Result, gfm: Escaper) -> str:
    sentences = []
    if result.changes and not result.applied:
        sentences.append(f"To write the changes, run {APPLY} with the same paths and rules.")
    sentences += (_prose(line, gfm) for line in result.advice)
    return " ".join(sentences)


def _prose(text: str, gfm: Escaper) -> str:
    return gfm.prose(_clipped(text))


def _clipped(text: str) -> str:
    if len(text) <= _MAX_TEXT:
        return text
    kept = ""
    for is_code, piece in code_spans(text):
        if (room := _MAX_TEXT - len(kept)) > 0:
            kept += f"`{piece[:room].rstrip()}`" if is_code else piece[:room]
    return f"{kept} ({counted(len(text) - _MAX_TEXT, 'character')} cut)"
