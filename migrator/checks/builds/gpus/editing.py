"""Carries out a plan in text that holds several flags or items: a command, a value or a string."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from migrator.checks.builds.gpus.plan import Entry, Revision
from migrator.checks.builds.gpus.spelling import item_with_ptx, ptx_flag, with_ptx
from migrator.core.fixes import Edit, Span
from migrator.syntax.scripts import Script

_BETWEEN = re.compile(r"""["']?(?:[\s;,]|\\\n)+["']?""")
_GAP = re.compile(r"(?:[ \t;]|\\\n)*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\\|#.*)?\n")


def runs(script: Script, entries: Sequence[Entry]) -> list[list[Entry]]:
    """The entries, in the order of the text, with those that only a separator parts together."""
    found: list[list[Entry]] = []
    for entry in entries:
        if found and _BETWEEN.fullmatch(script.text, found[-1][-1].span.end, entry.span.start):
            found[-1].append(entry)
        else:
            found.append([entry])
    return found


def keep_one(entries: Sequence[Entry]) -> None:
    """For entries whose place must not be left empty."""
    if entries and all(entry.raised for entry in entries):
        entries[-1].can_go = False


def edits_in(
    script: Script, within: Span, entries: Sequence[Entry], plan: Revision
) -> Iterator[Edit]:
    for run in runs(script, entries):
        for index, entry in enumerate(run):
            if entry in plan.raised:
                yield Edit(script.path, *entry.span, entry.raised)
            elif entry in plan.gaining_ptx and entry.list_name:
                yield Edit(script.path, *entry.span, item_with_ptx(script.slice(entry.span), entry))
            elif entry in plan.gaining_ptx and entry.option:
                yield flag_with_ptx(script, run, index)
        goes = [entry in plan.dropped for entry in run]
        for is_dropped, places in groupby(range(len(run)), goes.__getitem__):
            if is_dropped:
                yield Edit(script.path, *_cut(script.text, within, run, list(places)), "")


def flag_with_ptx(script: Script, run: list[Entry], index: int) -> Edit:
    """A second flag if it is evident how to part the two, and else one more code in this one."""
    span = run[index].span
    flag, text = script.slice(span), script.text
    if len(run) > 1:
        left, right = run[max(index, 1) - 1], run[max(index, 1)]
        return Edit(
            script.path, *span, flag + text[left.span.end : right.span.start] + ptx_flag(flag)
        )
    is_word = text[span.start - 1].isspace()
    return Edit(script.path, *span, f"{flag} {ptx_flag(flag)}" if is_word else with_ptx(flag))


def _cut(text: str, within: Span, run: list[Entry], places: list[int]) -> Span:
    first, last = places[0], places[-1]
    start, end = run[first].span.start, run[last].span.end
    if last + 1 < len(run):
        return Span(start, run[last + 1].span.start)
    if first:
        return Span(run[first - 1].span.end, end)
    quote = text[start - 1 : start]
    is_word = start > within.start + 1 and text[start - 2].isspace()
    if is_word and quote in "\"'" and text.startswith(quote, end, within.end):
        start, end = start - 1, end + 1
    line = text.rfind("\n", 0, start) + 1
    rest = _REST_OF_LINE.match(text, end, within.end)
    if rest and line > within.start and not text[line:start].strip():
        return Span(line, rest.end())
    before = re.sub(r"(?:[ \t;]|\\\n)+\Z", "", text[max(within.start, start - 200) : start])
    is_last = before.endswith("=") and text.startswith("\n", end)
    if is_last or (before and before[-1] not in "\"'(=\n"):
        return Span(max(within.start, start - 200) + len(before), end)
    gap = _GAP.match(text, end, within.end)
    return Span(start, gap.end() if gap else end)
