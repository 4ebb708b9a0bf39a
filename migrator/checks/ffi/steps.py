"""Takes the nvcc steps out of a shell script or Makefile, so that the rest still runs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile, groupby, pairwise, takewhile
from pathlib import Path

from migrator.core.fixes import Edit, Span
from migrator.program.builds.native.evaluation import UNKNOWN, Command, Word
from migrator.program.builds.native.nvcc import is_nvcc, products
from migrator.syntax.native.statements import statements
from migrator.syntax.quoting import uncommented
from migrator.syntax.scripts import Language, Script

_ANNOUNCES = re.compile(r"(?i)nvcc|compiling.*(kernel|cuda)")
_ONLY_NAMES = (":", "rm", "echo", "mv", "[", "[[", "test")
_LINE_END = re.compile(r"[ \t;]*(?:#.*)?(?:\n|\Z)")


def removals(
    script: Script,
    every: Sequence[Command],
    steps: set[Command],
    built: Sequence[Path],
    kept: Sequence[Path],
) -> list[Edit]:
    """`steps` are those of `every` command that make only what is `built`."""
    used = {
        command.path(word.text)
        for command in every
        if command not in steps and command.program not in _ONLY_NAMES
        for word in command.words[1:]
    }
    commands = [command for command in every if command.script is script]
    doomed = _at_every_run(commands, lambda c: c in steps and used.isdisjoint(_outputs(c)))
    staying = {path for command in commands if command not in doomed for path in _outputs(command)}
    gone = {path for command in every if command in steps for path in _outputs(command)}
    gone = gone.union(built) - staying - used
    sources = [*kept, *(path / "__init__.py" for path in kept)]

    def goes(command: Command, word: Word) -> bool:
        path = command.path(word.text)
        is_harmful = command.program == "rm" and any(_removes(path, other) for other in sources)
        return word.text[:1] != "-" and (path in gone or is_harmful)

    def is_idle(command: Command) -> bool:
        names = [word for word in command.words[1:] if word.text[:1] != "-"]
        named = {"rm": names, "mv": names[:-1]}.get(command.program)
        return bool(named and all(goes(command, word) for word in named))

    doomed |= _at_every_run(commands, is_idle)
    doomed |= _at_every_run(commands, set(_announcements(commands, doomed)).__contains__)
    if script.language is Language.SHELL:
        doomed |= _at_every_run(commands, set(_round_trips(commands, doomed)).__contains__)
    rules = [span for command in doomed for span in _rule_of(command, gone)]
    spans = {command.span for command in doomed}
    edits = list(_deletions(script, sorted(spans), rules))
    taken = [Span(edit.start, edit.end) for edit in edits]
    for span, runs in _by_span(commands).items():
        wanted = {tuple(_amendments(command, goes, gone, kept)) for command in runs}
        if len(wanted) == 1 and not any(other.contains(span.start) for other in taken):
            edits += wanted.pop()
    return list(dict.fromkeys(edits))


def _outputs(command: Command) -> list[Path]:
    return [command.path(output) for _, output in products(command)]


def _removes(pattern: Path, path: Path) -> bool:
    parts = pattern.parts
    return len(parts) <= len(path.parts) and all(map(fnmatchcase, path.parts, parts))


def _by_span(commands: Sequence[Command]) -> dict[Span, list[Command]]:
    """A line in a loop, a function or a pattern rule is several commands."""
    runs = defaultdict(list)
    for command in commands:
        runs[command.span].append(command)
    return runs


def _at_every_run(commands: Sequence[Command], test: Callable[[Command], bool]) -> set[Command]:
    return {c for runs in _by_span(commands).values() if all(map(test, runs)) for c in runs}


def _announcements(commands: Sequence[Command], doomed: set[Command]) -> Iterator[Command]:
    others = [command for command in commands if command.program != "rm"]
    for echo, step in pairwise(others):
        if step in doomed and is_nvcc(step) and echo.program == "echo":
            text = echo.script.slice(echo.span)
            yield from [echo] if _ANNOUNCES.search(text) and ">" not in text else []


def _round_trips(commands: Sequence[Command], doomed: set[Command]) -> Iterator[Command]:
    """Each `cd` into a folder and straight back, with only doomed steps between."""
    left = [(index, command) for index, command in enumerate(commands) if command not in doomed]
    for (first, there), (second, back), (_, after) in zip(left, left[1:], left[2:], strict=False):
        are_moves = all(c.program == "cd" and _line_of(c.script, c.span) for c in (there, back))
        is_remembered = any(c.words[-1].text == "-" for c in commands[second + 1 :])
        if are_moves and second > first + 1 and after.folder == there.folder and not is_remembered:
            yield from (there, back)


def _rule_of(step: Command, gone: Collection[Path]) -> list[Span]:
    """The lines of the make rule that is there for this step."""
    if not (step.target and is_nvcc(step) and step.path(step.target.text) in gone):
        return []
    lines, head = statements(step.script), step.target.span
    is_default = next((line.span for line in lines if line.keyword == "rule"), head) == head
    later = list(dropwhile(lambda line: line.span != head, lines))[1:]
    body = takewhile(lambda line: line.keyword != "rule" and not line.variable, later)
    # Without the first rule, `make` would run the second, which may be `clean`.
    stays = is_default and "%" not in step.script.slice(head)
    return [head] * (not stays) + [line.span for line in body if line.keyword == "recipe"]


def _line_of(script: Script, span: Span) -> Span | None:
    """The whole lines, if they hold nothing else."""
    text = script.text
    start, rest = text.rfind("\n", 0, span.start) + 1, _LINE_END.match(text, span.end)
    is_continued = text[max(0, start - 200) : start].rstrip().endswith(("\\", "&&", "|"))
    is_first = not (text[start : span.start].strip(" \t@+-") or is_continued)
    return Span(start, rest.end()) if rest and is_first else None


def _deletions(script: Script, spans: list[Span], rules: list[Span]) -> Iterator[Edit]:
    text, lines = script.text, set()
    for span in (*dict.fromkeys(rules), *spans):
        if span not in rules and any(rule.covers(span) for rule in rules):
            continue
        if line := _line_of(script, span):
            lines.add(line)
        else:
            # In a chain, a test or a pipe, a command that succeeds takes its place.
            filler = "" if span in rules else "true"
            yield Edit(script.path, *span, filler)
    code = uncommented(script)
    for start, end in lines:
        code = code[:start] + " " * (end - start) + code[end:]
    for start, end in sorted(lines):
        # A shell block cannot be empty.
        is_emptied = (
            script.language is Language.SHELL
            and re.search(r"(?:\b(?:then|else|do)|[{(])\Z", code[:start].rstrip()[-5:])
            and re.match(r"\s*(?:(?:fi|else|elif|done)\b|[})])", code[end:])
            and not any(other.start == end for other in lines)
        )
        indentation = re.findall(r"[ \t]*", text[start:end])[0]
        yield Edit(script.path, start, end, f"{indentation}:\n" if is_emptied else "")


def _amendments(
    command: Command,
    goes: Callable[[Command, Word], bool],
    gone: Collection[Path],
    kept: Sequence[Path],
) -> Iterator[Edit]:
    """For a command that stays."""
    script, (program, *given) = command.script, command.words
    paths = [command.path(word.text) for word in given]
    is_plain = script.slice(program.span) == program.text
    if command.program == "mv" and len(paths) == 2 and is_plain:
        # A package that was moved away after each build is now a source, and has to stay.
        if any(path.is_relative_to(paths[0]) for path in kept):
            yield Edit(script.path, *program.span, "cp -r")
    if command.program not in ("rm", ":"):
        return
    is_forced = any(re.match(r"-\w*f|--force", word.text) for word in given)
    may_find_none = any(_removes(p, path) for p in paths if "*" in p.name for path in gone)
    if command.program == "rm" and may_find_none and not is_forced:
        yield Edit(script.path, *program.span, f"{script.slice(program.span)} -f")
    for span, grouped in groupby(given, lambda word: word.span):
        words = list(grouped)
        left = [word.text for word in words if not goes(command, word)]
        if len(left) < len(words) and not UNKNOWN.search("".join(left)):
            start = len(script.text[: span.start].rstrip(" \t")) if not left else span.start
            yield Edit(script.path, start, span.end, " ".join(left))
