"""The commands of a shell script or Makefile, as far as they can be told from its text."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrator.core.fixes import Span
from migrator.syntax.scripts import Language, Script

UNKNOWN = "\0"
_LINE = re.compile(r"(?:\\\n|.)+\n?")
_SHELL_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_MAKE_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*([:?+]?)=\s*(.*)")
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$\((\w+)\)|\$(\w+)")
_FOREACH = re.compile(r"\$\(foreach (\w+),([^,]*),((?:[^()]|\([^()]*\))*)\)")
_COMMAND_OUTPUT = re.compile(r"\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`")
_COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|[^;&|]|(?<=>)&)+""")


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...]
    folder: Path
    span: Span
    """What goes if the step does: its lines, or its whole make rule."""
    stands_alone: bool = True

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]

    def path(self, word: str) -> Path:
        return Path(os.path.normpath(self.folder / word))


def steps_of(script: Script, target: str = "") -> list[Step]:
    """A make rule with a pattern is filled in for the file named `target`."""
    if script.language is Language.MAKE:
        return list(Makefile(script).steps(target))
    return list(_shell_steps(script))


def _lines(script: Script) -> Iterator[tuple[str, Span]]:
    for line in _LINE.finditer(script.text):
        text = re.sub(r"(^|\s)#.*", "", line[0].replace("\\\n", " ")).rstrip()
        if text:
            yield text, Span(*line.span())


def _words(command: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command))
    except ValueError:
        return tuple(command.split())


def _substituted(text: str, variables: dict[str, str]) -> str:
    def value(use: re.Match[str]) -> str:
        name = use[1] or use[2] or use[3]
        return variables.get(name, "nvcc" if name == "NVCC" else UNKNOWN)

    text = re.sub(r"\$\(which (\w+)\)|`which (\w+)`", r"\1\2", text)
    return _COMMAND_OUTPUT.sub(UNKNOWN, _VARIABLE.sub(value, text))


def _shell_steps(script: Script) -> Iterator[Step]:
    folder = previous = script.path.parent
    variables: dict[str, str] = {}
    for text, span in _lines(script):
        here = dict.fromkeys(("pwd", "PWD"), str(folder))
        commands = _COMMAND.findall(_substituted(text, variables | here))
        for words in filter(None, map(_words, commands)):
            step = Step(words, folder, span, len(commands) == 1)
            assignment = _SHELL_ASSIGNMENT.fullmatch(words[-1])
            if assignment and words[:-1] in ((), ("export",)):
                variables[assignment[1]] = assignment[2]
            elif words[0] in ("cd", "pushd", "popd"):
                goes_back = words[1:] in ((), ("-",))
                folder, previous = previous if goes_back else step.path(words[1]), folder
            yield step


class Makefile:
    def __init__(self, script: Script) -> None:
        self._folder = script.path.parent
        self._variables = {"CURDIR": str(self._folder), "RM": "rm -f"}
        self.rules: list[tuple[str, Span, list[tuple[str, Span]]]] = []
        """Each rule's first line, where that stands, and its recipe."""
        depth = 0
        for text, span in _lines(script):
            keyword = text.split()[0]
            if text.startswith("\t") and self.rules:
                self.rules[-1][2].append((text.lstrip("\t @-"), span))
            elif keyword in ("ifeq", "ifneq", "ifdef", "ifndef", "endif"):
                depth += -1 if keyword == "endif" else 1
            elif assignment := _MAKE_ASSIGNMENT.fullmatch(text.strip()):
                name, kind, value = assignment.groups()
                if kind == "+" and not depth:
                    self._variables[name] = f"{self._variables.get(name, '')} {value}"
                elif not depth:
                    self._variables[name] = value
            elif ":" in text:
                self.rules.append((text, span, []))

    def expanded(self, text: str) -> str:
        for _ in range(8):
            text = _VARIABLE.sub(lambda v: self._variables.get(v[1] or v[2], v[0]), text)[:20000]
        return _substituted(_FOREACH.sub(_unrolled, text), {})

    def steps(self, target: str) -> Iterator[Step]:
        for head, span, recipe in self.rules:
            made, _, needs = (part.strip() for part in self.expanded(head).partition(":"))
            before, percent, after = made.rpartition("/")[2].partition("%")
            if percent and target.startswith(before) and target.endswith(after):
                stem = target.removeprefix(before).removesuffix(after)
                made, needs = made.replace("%", stem), needs.replace("%", stem)
            automatic = {"$@": made, "$^": needs, "$?": needs, "$<": needs.partition(" ")[0]}
            for text, line in recipe:
                command = text
                for name, value in automatic.items():
                    command = command.replace(name, value)
                commands = _COMMAND.findall(self.expanded(command))
                for words in filter(None, map(_words, commands)):
                    is_its_purpose = words[0].endswith("nvcc") and made in words
                    whole = Span(span.start, recipe[-1][1].end) if is_its_purpose else line
                    yield Step(words, self._folder, whole, len(commands) == 1)


def _unrolled(loop: re.Match[str]) -> str:
    name, words, body = loop.groups()
    return " ".join(_substituted(body, {name: word}) for word in words.split())
