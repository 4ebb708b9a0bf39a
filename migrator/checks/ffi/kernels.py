"""Which `.cu` file each prebuilt object came from, and the removal of the steps that made it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrator.checks.builds.gpus.commands import working_targets
from migrator.checks.builds.gpus.targets import Architecture
from migrator.checks.ffi.steps import UNKNOWN, Makefile, Step, steps_of
from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Edit, Span
from migrator.program.extensions import is_shared
from migrator.program.project import Project
from migrator.sources.ignores import repository_root
from migrator.sources.source import Source
from migrator.syntax.scripts import Language, Script, language_of

_KEPT_FLAG = re.compile(
    r"-[DU].+|-O\d|--?(use_fast_math|expt-[\w-]+|extended-lambda)"
    r"|--?(fmad|ftz|prec-div|prec-sqrt|maxrregcount|default-stream)=.+"
)
_TAKES_VALUE = re.compile(r"-[DUIo]|--?(fmad|ftz|prec-div|prec-sqrt|maxrregcount|default-stream)")
_ANNOUNCES = re.compile(r"(?i)nvcc|compiling.*(kernel|cuda)")


@dataclass(frozen=True)
class Kernel:
    source: Path
    flags: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    targets: tuple[Architecture, ...] = ()
    """The architectures that still work. Without any, PyTorch chooses."""


class Kernels:
    def __init__(self, project: Project, root: Path) -> None:
        self._root = root
        self._project = project
        self._sources = [p for p in project.units if p.suffix == ".cu" and p.is_relative_to(root)]
        self.scripts = _scripts_around(project, root)

    def behind(self, built: Path) -> Kernel | None:
        for script in self.scripts:
            for step in steps_of(script, built.name):
                if kernel := self._compiled_by(step, built):
                    return kernel
        if any(_makes(step, built) for s in self.scripts for step in steps_of(s, built.name)):
            return None
        stem = built.name.partition(".")[0]
        namesakes = [path for path in self._sources if path.stem == stem]
        beside = [path for path in namesakes if path.parent == built.parent] or namesakes
        return Kernel(beside[0]) if len(beside) == 1 else None

    def removals(self, script: Script, built: Sequence[Path], kept: Sequence[Path]) -> list[Edit]:
        """Takes out what makes or removes one of `built`, and what would remove one of `kept`."""
        doomed: list[Span] = []
        for path in built:
            steps = steps_of(script, path.name)
            for index, step in enumerate(steps):
                if self._compiled_by(step, path) and step.stands_alone:
                    earlier = (s for s in reversed(steps[:index]) if s.program != "rm")
                    doomed += [step.span, *_announcement(next(earlier, None))]
        for step in steps_of(script):
            if step.program == "rm" and step.stands_alone:
                named = [step.path(word) for word in step.words[1:] if not word.startswith("-")]
                is_harmful = any(path.is_relative_to(gone) for path in kept for gone in named)
                if is_harmful or (named and set(named) <= set(built)):
                    doomed.append(step.span)
        if doomed and script.language is Language.MAKE:
            doomed += _prerequisites(script, built)
        elif doomed:
            doomed += _round_trips(steps_of(script), doomed)
        edits = [Edit(script.path, *span, _filler(script, span, doomed)) for span in doomed]
        return edits + list(_copies_for_moves(script, kept))

    def _compiled_by(self, step: Step, built: Path) -> Kernel | None:
        words = _joined(step.words)
        sources = [word for word in words if word.endswith(".cu")]
        if step.program != "nvcc" or len(sources) != 1:
            return None
        outputs = [word[2:] for word in words if word.startswith("-o")]
        output = outputs[0] if outputs else f"{Path(sources[0]).stem}.o"
        if Path(output).name != built.name:
            return None
        source = step.path(sources[0])
        if UNKNOWN not in str(source) and os.path.lexists(source):
            if step.path(output) != built and not source.is_relative_to(self._root):
                return None
        else:
            # The script may be meant for another place, such as a container.
            namesakes = [path for path in self._sources if path.name == source.name]
            if len(namesakes) != 1:
                return None
            source = namesakes[0]
        known = [word for word in words if UNKNOWN not in word]
        folders = (step.path(word[2:]) for word in known if word.startswith("-I"))
        top = repository_root(self._root) or self._root
        return Kernel(
            source,
            tuple(filter(_KEPT_FLAG.fullmatch, known)),
            tuple(f for f in folders if f.is_relative_to(top) and f.is_dir()),
            working_targets(self._project, words),
        )


def _makes(step: Step, built: Path) -> bool:
    outputs = (word[2:] for word in _joined(step.words) if word.startswith("-o"))
    return any(step.path(output) == built for output in outputs)


def _joined(words: Sequence[str]) -> list[str]:
    """With each flag and its value as one word."""
    joined: list[str] = []
    for word in words:
        if joined and _TAKES_VALUE.fullmatch(joined[-1]):
            joined[-1] += word if len(joined[-1]) == 2 else f"={word}"
        else:
            joined.append(word)
    return joined


def _announcement(step: Step | None) -> list[Span]:
    if step and step.program == "echo" and step.stands_alone:
        return [step.span] if _ANNOUNCES.search(" ".join(step.words)) else []
    return []


def _copies_for_moves(script: Script, kept: Sequence[Path]) -> Iterator[Edit]:
    """A package that was moved away after each build is now a source, and has to stay."""
    for step in steps_of(script):
        is_move = step.program == "mv" and len(step.words) == 3 and step.stands_alone
        if is_move and any(path.is_relative_to(step.path(step.words[1])) for path in kept):
            start = script.text.find("mv ", *step.span)
            if start >= 0 and not script.text[step.span.start : start].strip(" \t@-"):
                yield Edit(script.path, start, start + len("mv"), "cp -r")


def _round_trips(steps: Sequence[Step], doomed: list[Span]) -> list[Span]:
    """Each `cd` into a folder and straight back, with only doomed steps between."""
    left = [(index, step) for index, step in enumerate(steps) if step.span not in doomed]
    trips = []
    for (first, there), (second, back), (_, after) in zip(left, left[1:], left[2:], strict=False):
        are_moves = all(step.program == "cd" and step.stands_alone for step in (there, back))
        is_remembered = any(step.words == ("cd", "-") for step in steps[second + 1 :])
        if are_moves and second > first + 1 and after.folder == there.folder and not is_remembered:
            trips += [there.span, back.span]
    return trips


def _filler(script: Script, span: Span, doomed: list[Span]) -> str:
    """A shell block cannot be empty."""
    if script.language is Language.MAKE:
        return ""
    text = script.text
    for start, end in doomed:
        text = text[:start] + " " * (end - start) + text[end:]
    text = re.sub(r"(?m)^\s*#.*", lambda comment: " " * len(comment[0]), text)
    before, after = text[: span.start].split()[-1:], text[span.end :].split()[:1]
    is_emptied = before in (["then"], ["else"], ["do"], ["{"]) and after in (
        [word] for word in ("fi", "else", "elif", "done", "}")
    )
    is_last = not any(other.start == span.end for other in doomed)
    line = script.slice(span)
    return f"{line[: len(line) - len(line.lstrip())]}:\n" if is_emptied and is_last else ""


def _prerequisites(script: Script, built: Sequence[Path]) -> Iterator[Span]:
    makefile = Makefile(script)
    names = {path.name for path in built}
    for _, span, _ in makefile.rules:
        colon = script.text.index(":", span.start)
        for word in re.compile(r"[ \t]*(\S+)").finditer(script.text, colon + 1, span.end):
            needed = {name.rpartition("/")[2] for name in makefile.expanded(word[1]).split()}
            if needed and needed <= names:
                yield Span(*word.span())


def _scripts_around(project: Project, root: Path) -> list[Script]:
    """Those of the extension, and then those above it, which the run may not have read."""
    found = [script for path, script in project.scripts.items() if path.is_relative_to(root)]
    top = repository_root(root)
    for folder in root.parents:
        if not folder.is_relative_to(top) if top else is_shared(folder):
            break
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                if language_of(path) in (Language.SHELL, Language.MAKE):
                    with suppress(UnreadableSource):
                        found.append(project.scripts.get(path) or Script(Source.read(path)))
    return [script for script in found if script.language in (Language.SHELL, Language.MAKE)]
