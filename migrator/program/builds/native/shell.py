"""Follows a shell script, or a line of a recipe, to the commands that it would run."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

from migrator.core.fixes import Span
from migrator.program.builds.native.evaluation import (
    BREAK,
    UNKNOWN,
    Cause,
    Command,
    Evaluation,
    Word,
)
from migrator.program.builds.native.shell_words import ANY, Expander, negated, passes
from migrator.syntax.native import shell
from migrator.syntax.native.nodes import Block, Body, Statement, assigns
from migrator.syntax.native.statements import nested
from migrator.syntax.scripts import Language, Script

# Kept with the variables, so that the branches of a condition merge them too.
_OUTPUT, _EXITED, _STACK = "output>", "exited>", "stack>"
_WRAPPERS = ("sudo", "time", "env", "exec", "nice", "ccache")
# These change how later words are read, or what nvcc gets.
_NOT_FOLLOWED = re.compile(
    r"(?:export )?(?:IFS=\S*\Z|NVCC_\w+PEND_FLAGS\+?=)|alias nvcc|declare -\w*i"
    r"|.*\$\(\([^)]*(?:\+\+|--|\b[-+*]?=(?!=))"
)
_SUCCEEDS = (":", "true", "mkdir", "rm", "cp", "mv", "nvcc", "set")
_SETS_NAMED = ("read", "getopts", "let", "mapfile", "readarray", "printf")
_ASSIGNMENT = re.compile(r"(\w+)(\[.*?\])?(\+)?=(.*)", re.DOTALL)
_IS_UNSET = re.compile(r'\s*\[+ -z "?\$\{?(\w+)\}?"? \]+[\s;]*')
_REDIRECTION = re.compile(r"(?:\d*|&)[<>]+&?(?!\()")


class Shell:
    def __init__(
        self,
        evaluation: Evaluation,
        script: Script,
        variables: dict[str, str],
        origins: Sequence[Span] = (),
        target: Word | None = None,
    ) -> None:
        """`origins` tells, for each character of a recipe, what in the Makefile gave it."""
        self._evaluation, self._script, self._variables = evaluation, script, variables
        self._origins, self._target = origins, target
        self._expand = Expander(evaluation, variables, self.output).expanded
        self._text = ""
        self._items: dict[tuple[str, str], Span] = {}

    def run(self, text: str) -> bool | None:
        self._text = text
        return self._run(nested(shell.read(text), Language.SHELL))

    def output(self, text: str) -> str:
        place = self._evaluation.place
        variables = self._variables | {_OUTPUT: ""}
        Shell(self._evaluation, place.script, variables, [place.span] * len(text)).run(text)
        self._evaluation.place = place
        return variables[_OUTPUT]

    def _run(self, body: Body) -> bool | None:
        """Whether it succeeds."""
        status: bool | None = True
        for node in takewhile(lambda _: _EXITED not in self._variables, body):
            head = node.arms[0][0] if isinstance(node, Block) else node
            runs = {"&&": status, "||": negated(status)}.get(head.joint, True)
            if head.joint == shell.FUNCTION:
                self._define(self._enter(head), node)
            elif runs is None:
                status = None
                self._fork(self._enter(head), list, partial(self._execute, node))
            elif runs:
                status = self._execute(node)
        return status

    def _execute(self, node: Statement | Block) -> bool | None:
        if isinstance(node, Statement):
            self._enter(node)
            return self._statement(node)
        head, body = node.arms[0]
        place = self._enter(head)
        if head.keyword == "{":
            return self._run(body)
        if head.keyword == "(":
            before = dict(self._variables)
            self._run(body)
            self._restore(before | {n: v for n, v in self._variables.items() if n == _OUTPUT})
        elif head.keyword == "if":
            self._choose(node.arms)
        elif head.keyword == "case":
            self._fork(place, *(partial(self._run, body) for _, body in node.arms))
        else:
            self._loop(head, body, place)
        return None

    def _define(self, place: Cause, body: Statement | Block) -> None:
        """Calls are not followed, so a function must not depend on its caller or change it."""
        before = dict(self._variables)
        self._restore({})
        self._forget(["PWD", ANY])
        start = dict(self._variables)
        self._fork(place, list, partial(self._execute, body))
        changes = any(name.isidentifier() for name, _ in self._variables.items() - start.items())
        if changes or re.search(r"\bnvcc[\s()]*\Z", self._text[: body.span.start]):
            self._evaluation.gap = place
        self._restore(before)

    def _choose(self, arms: list[tuple[Statement, Body]]) -> None:
        for index, (arm, body) in enumerate(arms):
            place = self._enter(arm)
            holds = self._run(nested(shell.read(self._text, arm.value), Language.SHELL))
            # As `${NAME:=...}` does, this gives a default.
            if (test := _IS_UNSET.fullmatch(self._text, *arm.value)) and assigns(body, test[1]):
                holds = holds if self._variables.keys() & {test[1], ANY} else True
            if holds is None:
                others = partial(self._choose, arms[index + 1 :])
                self._fork(place, others, partial(self._run, body))
            elif holds:
                self._run(body)
            if holds is not False:
                return

    def _loop(self, head: Statement, body: Body, place: Cause) -> None:
        variables, items = self._variables, []
        tokens = shell.tokens(self._text, head.value)
        listed = [span for token, span in tokens if token not in ";\n"]
        for word, span in self._words(listed) if head.variable else ():
            found = self._evaluation.files(variables["PWD"], word) if "*" in word else [word]
            items += [Word(text, span) for text in found or [self._evaluation.unknown(word)]]
        if not (head.variable and listed):
            self._forget(re.findall(r"\w+", self._text[slice(*head.value)]))
            self._fork(place, list, lambda: self._run(body))
        for item in items:
            variables[head.variable] = item.text
            # To the only command of a loop, an item is a word of its own.
            if len(body) == 1 and isinstance(body[0], Statement):
                self._items = {(f"${head.variable}", item.text): item.span}
            self._run(body)
        self._items = {}

    def _fork(self, condition: Cause, *branches: Callable[[], object]) -> None:
        """Runs each from the same state. What they leave differently is unknown afterwards."""
        before, ends = dict(self._variables), []
        self._evaluation.doubts += 1
        for branch in branches:
            self._restore(before)
            branch()
            if _EXITED not in self._variables:
                ends.append(dict(self._variables))
        self._evaluation.doubts -= 1
        if ends:
            names = dict.fromkeys(name for end in ends for name in end)
            either = self._evaluation.either
            self._restore({n: either([end.get(n, "") for end in ends], condition) for n in names})

    def _statement(self, statement: Statement) -> bool | None:
        spans = list(statement.words)
        texts = [self._text[start:end] for start, end in spans]
        if _NOT_FOLLOWED.match(" ".join(texts)):
            self._evaluation.gap = self._evaluation.place
        declares = texts[:1] and texts[0] in shell.DECLARES
        assignments = [_ASSIGNMENT.fullmatch(text) for text in texts]
        if declares or all(assignments):
            if statement.appends:
                self._variables.setdefault(statement.variable, "")
            for assignment in filter(None, assignments):
                self._assign(*assignment.groups())
            return True
        is_negated = texts[0] == "!"
        wrappers = ("!", *_WRAPPERS, "command" * ("-v" not in texts))
        while texts and (texts[0] in wrappers or _ASSIGNMENT.match(texts[0])):
            del texts[0], spans[0]
        words = self._words(spans)
        span = Span(statement.words[is_negated].start, statement.span.end) if words else None
        status = self._command(span, words) if span else None
        return negated(status) if is_negated else status

    def _command(self, span: Span, words: list[Word]) -> bool | None:
        evaluation, variables = self._evaluation, self._variables
        name, *given = (word.text for word in words)
        folder, text = variables["PWD"], self._text[slice(*span)]
        if name == "make" and "-C" in given[:-1]:
            at = given.index("-C") + 1
            folder, words = os.path.join(folder, given[at]), words[:at] + words[at + 2 :]  # noqa: PTH118
        command = Command(
            evaluation,
            self._script,
            self._located(span),
            words,
            folder,
            is_certain=not evaluation.doubts,
            target=self._target,
            is_captured=_OUTPUT in variables,
        )
        evaluation.commands.append(command)
        last = given[-1] if given else evaluation.unknown(text)
        if name in ("source", ".") and given and (other := evaluation.include(folder, given[0])):
            outer, variables["BASH_SOURCE"] = variables.get("BASH_SOURCE", ""), str(other.path)
            Shell(evaluation, other, variables).run(other.text)
            variables["BASH_SOURCE"] = outer
        elif name in ("source", ".", "eval"):
            self._forget([ANY, *(n for n in variables if n.isidentifier() and n != "PWD")])
        elif name in ("cd", "pushd", "popd"):
            *stack, top = variables.get(_STACK, last).split(BREAK)
            goal = top if name == "popd" else variables.get("OLDPWD", last) if last == "-" else last
            if name != "cd":
                variables[_STACK] = BREAK.join([*stack, top, folder] if name == "pushd" else stack)
            variables.update(OLDPWD=folder, PWD=str(command.path(goal)))
        elif name == "exit":
            variables[_EXITED] = name
        elif name in ("return", "break", "continue"):
            evaluation.gap = evaluation.place
        elif name == "unset":
            variables.update(dict.fromkeys(given, ""))
        elif name in ("[", "[[", "test"):
            return passes(given if name == "test" else given[:-1], text.removeprefix("test "))
        else:
            if name in _SETS_NAMED or name.startswith("(("):
                self._forget(re.findall(r"\w+", text) if name != "printf" else given[1:2])
            if _OUTPUT in variables:
                variables[_OUTPUT] += _printed(command, last) or evaluation.unknown(text)
            return False if name == "false" else command.program in (*_SUCCEEDS, "echo") or None
        return True

    def _assign(self, name: str, index: str | None, adds: str | None, text: str) -> None:
        old = self._variables.get(name, "")
        if text.startswith("("):
            items = [t for t, _ in shell.tokens(text, Span(1, len(text) - 1)) if t != "\n"]
            value = BREAK.join(filter(None, [old if adds else "", *map(self._expand, items)]))
        else:
            value = (old if adds else "") + self._expand(text, splits=False).replace(BREAK, " ")
        self._variables[name] = self._evaluation.unknown(name) if index else value

    def _words(self, spans: Sequence[Span]) -> list[Word]:
        words: list[Word] = []
        is_file = False
        for span in spans:
            text = self._text[slice(*span)]
            splits = not words or words[0].text != "[["
            redirection = splits and _REDIRECTION.match(text)
            if not (redirection or is_file):
                fields = self._expand(text, splits=splits).split(BREAK)
                keeps_empty = not splits or (text[0] in "\"'" and "@" not in text)
                item = self._items.get((re.sub(r'["{}]', "", text), fields[0]))
                words += [Word(f, item or self._located(span)) for f in fields if f or keeps_empty]
            is_file = bool(redirection and redirection.end() == len(text))
        return words

    def _enter(self, statement: Statement) -> Cause:
        self._evaluation.step()
        self._evaluation.place = Cause(self._script, self._located(statement.span))
        return self._evaluation.place

    def _located(self, span: Span) -> Span:
        origins = self._origins
        return Span(origins[span.start].start, origins[span.end - 1].end) if origins else span

    def _forget(self, names: Sequence[str]) -> None:
        self._variables.update({name: self._evaluation.unknown(name) for name in names})

    def _restore(self, variables: dict[str, str]) -> None:
        self._variables.clear()
        self._variables.update(variables)


def _printed(command: Command, last: str) -> str | None:
    """What the commands print with which a script finds its folder and its compiler."""
    match [word.text for word in command.words]:
        case ["pwd", *_]:
            return command.folder
        case ["which", _] | ["command", "-v", _]:
            return last
        case ["realpath", _] | ["readlink", "-f", _]:
            return str(command.path(last))
        case ["dirname", _] | ["dirname", "--", _] if not UNKNOWN.search(last):
            return os.path.dirname(last.rstrip("/")) or "."  # noqa: PTH120
        case ["basename", path, *suffix] if not UNKNOWN.search(path) and path[:1] != "-":
            return path.rstrip("/").rpartition("/")[2].removesuffix("".join(suffix))
    return None
