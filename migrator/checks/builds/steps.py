"""The commands that a script runs: a shell's, a Makefile's, or those that Python hands out."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrator.core.fixes import Span
from migrator.program.builds.native.commands import evaluated
from migrator.program.builds.native.evaluation import Evaluation, TooLong, Word
from migrator.program.builds.native.shell import Shell
from migrator.program.project import Project
from migrator.syntax.python.strings import stretches
from migrator.syntax.python.tree import Tree, argument, find, literal
from migrator.syntax.scripts import Language, Script

RUNS_COMMAND = re.compile(r"os\.(system|popen)|subprocess\.(run|call|check_\w+|Popen|get\w*output)")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%s")


@dataclass(frozen=True)
class Step:
    script: Script
    words: Sequence[Word]
    folder: str
    quote: str = ""
    """For a Python list of words, the quote of its strings."""

    @property
    def separator(self) -> str:
        return ", " if self.quote else " "

    def source(self, word: Word) -> str:
        return self.script.slice(word.span)

    def spelled(self, text: str) -> str:
        return f"{self.quote}{text}{self.quote}"

    def is_plain(self, word: Word) -> bool:
        """Whether it is written out, and does not come from a variable."""
        return re.sub(r"""["']""", "", self.source(word)) == word.text


def steps(project: Project, script: Script) -> Iterator[Step]:
    if script.language is not Language.PYTHON:
        commands = evaluated(project, script).commands
        yield from (Step(script, c.words, c.folder) for c in commands if c.script is script)
    elif tree := Tree.of(script):
        for call in find(ast.Call, tree.root):
            if call.args and RUNS_COMMAND.fullmatch(tree.full_name(call.func)):
                with suppress(TooLong, RecursionError):
                    yield from _handed_out(Evaluation(project.files, script), tree, call)


def _handed_out(evaluation: Evaluation, tree: Tree, call: ast.Call) -> Iterator[Step]:
    script, given, folder = (
        tree.script,
        _command_in(tree, call.args[0]),
        str(tree.script.path.parent),
    )
    if cwd := argument(call, "cwd"):
        folder = os.path.normpath(Path(folder, literal(cwd) or evaluation.unknown()))
    elif "chdir(" in tree.code:
        folder = evaluation.unknown()
    if isinstance(given, ast.List | ast.Tuple):
        words = [
            Word(literal(item) or evaluation.unknown(), tree.span(item)) for item in given.elts
        ]
        quotes = (tree.text(item)[-1] for item in given.elts if literal(item))
        yield Step(script, words, folder, next(quotes, '"'))
    elif isinstance(given, ast.JoinedStr) or literal(given):
        spans = stretches(script.text, tree.span(given))
        start, end = spans[0].start, spans[-1].end
        text = script.text[start:end]
        # Then the shell gets other characters than the file has.
        if "\\" in text or script.text[start - 1] in text:
            return
        origins = [Span(at, at + 1) for at in range(start, end)]
        text = _PLACEHOLDER.sub(lambda found: evaluation.unknown().ljust(len(found[0]), "_"), text)
        Shell(evaluation, script, {"PWD": folder}, origins).run(text)
        yield from (
            Step(script, c.words, c.folder) for c in evaluation.commands if c.script is script
        )


def _command_in(tree: Tree, node: ast.expr, depth: int = 3) -> ast.expr:
    """The string or list that a command is made from."""
    match node:
        case ast.Name(name) if depth and len(bindings := tree.bindings(name, node)) == 1:
            if isinstance(assignment := tree.parent(bindings[0]), ast.Assign):
                return _command_in(tree, assignment.value, depth - 1)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return template
        case ast.Call(ast.Attribute(text, "split"), []) if literal(text):
            return text
        case ast.Call(function, [text]) if tree.full_name(function) == "shlex.split":
            return _command_in(tree, text, depth)
    return node
