"""Takes the nvcc steps out of a shell script or Makefile, so that the rest still runs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from pathlib import Path

from migrator.checks.ffi.kept import MAY_DELETE, Sources, covers
from migrator.core.fixes import Edit, Span
from migrator.core.grouping import group_by
from migrator.program.builds.native.evaluation import UNKNOWN, Command, Word
from migrator.program.builds.native.nvcc import is_nvcc, products
from migrator.program.ffi.obstacle import Obstacle
from migrator.syntax.native.statements import statements
from migrator.syntax.quoting import blanked, uncommented
from migrator.syntax.scripts import Language, Script

_ANNOUNCES = re.compile(r"(?i)nvcc|compiling.*(kernel|cuda)")
_LOOKS = ("[", "[[", "test", "ls")
ONLY_NAMES = (":", "make", "rm", "echo", *_LOOKS)
_LISTS = ("rm", "make", ":")
_LINE_END = re.compile(r"[ \t;]*(?:#.*)?(?:\n|\Z)")


def removals(
    script: Script,
    every: Sequence[Command],
    steps: set[Command],
    built: Sequence[Path],
    kept: Sources,
) -> list[Edit]:
    """`steps` are those of `every` command that make only what is `built`."""
    deliveries = {command for command in every if _delivers(command, built)}
    spent = steps | deliveries
    users = (c for c in every if c not in spent and c.program not in ONLY_NAMES)
    used = {command.path(word.text) for command in users for word in command.words[1:]}
    # What only computes a word of a step, as `$(which nvcc)` does, goes with it.
    lines = {(step.script, step.span) for step in steps}
    own = (command for command in every if command.script is script)
    commands = [c for c in own if c in steps or not c.is_captured or (script, c.span) not in lines]
    doomed = _at_every_run(commands, lambda c: c in steps and used.isdisjoint(_outputs(c)))
    staying = {path for command in commands if command not in doomed for path in _outputs(command)}
    gone = {path for command in every if command in steps for path in _outputs(command)}
    gone = gone.union(built) - staying - used
    first_step = min((c.span.start for c in commands if c in steps), default=0)
    sources = {c.path(made): c.path(source) for c in steps for source, made in products(c)}

    def goes(command: Command, word: Word) -> bool:
        path = command.path(word.text)
        is_harmful = command.program == "rm" and kept.lie_in(path)
        return word.text[:1] != "-" and (path in gone or is_harmful)

    def is_idle(command: Command) -> bool:
        names = _operands(command)
        if command in deliveries:
            made = (path for other in every for path in _outputs(other))
            return set() < {p for p in made if covers(command.path(names[0].text), p)} <= gone
        return command.program in ("rm", "make") and {goes(command, w) for w in names} == {True}

    def respelled(command: Command, words: list[Word]) -> list[str]:
        """What one word of the script, which expands to these, should now expand to."""
        # Before the step, a test asks whether there is work to do. After it, whether that is done.
        if command.program in _LOOKS and command.span.start >= first_step:
            paths = ((word.text, command.path(word.text)) for word in words)
            return [str(sources.get(p, t)) if p in gone else t for t, p in paths]
        return [w.text for w in words if command.program not in _LISTS or not goes(command, w)]

    doomed |= _at_every_run(commands, is_idle)
    doomed |= _at_every_run(commands, set(_announcements(commands, doomed)).__contains__)
    if script.language is Language.SHELL:
        doomed |= _at_every_run(commands, set(_round_trips(commands, doomed)).__contains__)
    rules = [span for command in doomed for span in _rule_of(command, gone)]
    spans = {command.span for command in doomed}
    edits = list(_deletions(script, sorted(spans), rules))
    taken = [Span(edit.start, edit.end) for edit in edits]
    left = [c for c in commands if not any(other.contains(c.span.start) for other in taken)]
    edits += _respellings(left, respelled)
    are_renewed = any(c.program in ("rm", "mkdir") and _names_package(c, kept) for c in commands)
    for command in left:
        if command.program in _LOOKS[:-1] and _names_package(command, kept) and not are_renewed:
            message = "this asks whether the package is built, and its folder is now always there"
            raise Obstacle(script.path, command.span, message, "Remove the test, and run again.")
        edits += _amendments(command, gone, kept)
        for word in (word for word in command.words[1:] if kept.may_go_with(command, word)):
            if not any(edit.start <= word.span.start < edit.end for edit in edits):
                raise Obstacle(script.path, command.span, *MAY_DELETE)
    return list(dict.fromkeys(edits))


def _operands(command: Command) -> list[Word]:
    return [word for word in command.words[1:] if word.text[:1] != "-"]


def _names_package(command: Command, kept: Sources) -> bool:
    return any(kept.is_package(command.path(word.text)) for word in _operands(command))


def _delivers(command: Command, built: Sequence[Path]) -> bool:
    """Whether it only puts an object where the extension took it from."""
    paths = [command.path(word.text) for word in _operands(command)]
    is_move = command.program in ("mv", "cp") and len(paths) == 2
    return is_move and any(paths[1] in (path, path.parent) for path in built)


def _outputs(command: Command) -> list[Path]:
    return [command.path(output) for _, output in products(command)]


def _at_every_run(commands: Sequence[Command], test: Callable[[Command], bool]) -> set[Command]:
    """A line in a loop, a function or a pattern rule is several commands."""
    lines = group_by(commands, lambda command: command.span).values()
    return {command for runs in lines if all(map(test, runs)) for command in runs}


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
    if not (step.target and products(step) and step.path(step.target.text) in gone):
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
    code = blanked(uncommented(script), lines)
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


def _amendments(command: Command, gone: Collection[Path], kept: Sources) -> Iterator[Edit]:
    """For a command that stays, now that the objects are never there and the package always is."""
    script, (program, *given), target = command.script, command.words, command.target
    paths, spelled = [command.path(word.text) for word in given], script.slice(program.span)
    options = "".join(word.text for word in given if word.text[:1] == "-")
    if spelled == "mv" and len(paths) == 2 and kept.lie_in(paths[0]):
        yield Edit(script.path, *program.span, "cp -r")
    if spelled == "mkdir" and "p" not in options and _names_package(command, kept):
        yield Edit(script.path, *program.span, "mkdir -p")
    may_find_none = any(covers(p, path) for p in paths if "*" in p.name for path in gone)
    if command.program == "rm" and may_find_none and "f" not in options:
        yield Edit(script.path, *program.span, f"{spelled} -f")
    if target and kept.is_package(script.path.parent / target.text):
        names = script.slice(target.span).partition(":")[0].strip()
        yield Edit(script.path, target.span.start, target.span.start, f".PHONY: {names}\n")


def _respellings(
    commands: Sequence[Command], respelled: Callable[[Command, list[Word]], list[str]]
) -> Iterator[Edit]:
    """Of the words that every run wants changed in the same way."""
    wanted: dict[Span, set[Edit | None]] = defaultdict(set)
    for command in commands:
        script = command.script
        for span, words in group_by(command.words[1:], lambda word: word.span).items():
            new = respelled(command, words)
            text = " ".join(word.removeprefix(f"{command.folder}/") for word in new)
            start = span.start if new else len(script.text[: span.start].rstrip(" \t"))
            stays = new == [word.text for word in words] or UNKNOWN.search(text)
            wanted[span].add(None if stays else Edit(script.path, start, span.end, text))
    return filter(None, (edits.pop() for edits in wanted.values() if len(edits) == 1))
