"""Follows a Makefile to the commands of its recipes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from os.path import normpath
from pathlib import Path

from migrator.core.fixes import Span
from migrator.program.builds.native.evaluation import UNKNOWN, Cause, Command, Evaluation, Word
from migrator.program.builds.native.make_functions import FUNCTIONS, stem_of, substituted
from migrator.program.builds.native.shell import Shell
from migrator.program.builds.toolkit import toolkit_test
from migrator.syntax.native import make
from migrator.syntax.native.nodes import Block, Body, Statement, assigns
from migrator.syntax.native.statements import nested
from migrator.syntax.scripts import Language, Script

Value = Callable[[], str]
"""make expands most variables only when they are used."""
_BUILT_IN = {"$": "$", "CC": "cc", "CXX": "g++", "MAKE": "make", "RM": "rm -f"}
_CONTINUATION = re.compile(r"[ \t]*\\\n\s*")


@dataclass
class _Rule:
    place: Cause
    targets: list[str]
    needs: list[Word]
    pattern: str = ""
    """That of a static pattern rule."""
    recipe: list[tuple[Cause, Cause | None]] = field(default_factory=list)
    """Each line, and the undecided condition that it is under."""


class Make:
    def __init__(self, evaluation: Evaluation, given: dict[str, str], forced: set[str]) -> None:
        """A caller may set the `given` variables, and the `forced` ones on the command line."""
        self._evaluation, self._forced, path = evaluation, forced, evaluation.script.path
        self._folder = str(path.parent)
        known = _BUILT_IN | dict.fromkeys(("CURDIR", "PWD"), self._folder)
        self._values: dict[str, Value] = {n: text.__str__ for n, text in (known | given).items()}
        self._simple: set[str] = set()
        self._overridden: set[str] = set()
        self._rules: list[_Rule] = []

    def run(self, script: Script) -> None:
        self._read(script, nested(make.read(script.text), Language.MAKE), None)
        for rule in self._rules:
            script, span, *_ = rule.place
            words = [Word(":", span), *rule.needs]
            line = Command(self._evaluation, script, span, words, self._folder, False)
            self._evaluation.commands.append(line)
            for target, stem in dict(self._instances(rule)).items():
                self._follow(rule, target, stem)

    def _read(self, script: Script, body: Body, doubt: Cause | None) -> None:
        for node in body:
            head = node.arms[0][0] if isinstance(node, Block) else node
            place = self._evaluation.place = Cause(script, head.span)
            text = self._evaluation.step(script.slice(head.span))
            if isinstance(node, Block) and head.keyword == "define":
                name = re.findall(r"\w+|$", script.slice(head.value))[0]
                self._values[name] = self._evaluation.unknown(name).__str__
            elif isinstance(node, Block):
                self._choose(script, node.arms, doubt)
            elif head.keyword == "recipe" and self._rules:
                self._rules[-1].recipe.append((place, doubt))
            elif head.keyword == "rule":
                self._rules.append(self._rule(head, place))
            elif head.keyword in make.INCLUDES:
                self._include(head, place, doubt)
            elif head.variable and (found := make.ASSIGNMENT.match(make.masked(text))):
                name = self._expand(text[slice(*found.span("name"))])
                # A target hands its own variables on to what it needs, which is not followed.
                if found["targets"]:
                    self._forced.add(name)
                    self._values[name] = self._evaluation.unknown(name).__str__
                words = text[: found.start("name")].split()
                if "override" in words or name not in self._overridden:
                    value = text[found.end() :].lstrip()
                    self._assign(name, found["operator"], value, place, doubt)
                self._overridden.update([name] * ("override" in words))
            elif re.search(r"\$\(eval|\A\s*undefine ", text):
                self._evaluation.gap = place

    def _choose(
        self, script: Script, arms: list[tuple[Statement, Body]], doubt: Cause | None
    ) -> None:
        for arm, body in arms:
            place = self._evaluation.place = Cause(script, arm.span)
            test = script.slice(arm.value).strip()
            holds = self._holds(test, body) if test else True
            doubt = place if holds is None else doubt
            if holds is not False:
                self._read(script, body, doubt)
            if holds:
                return

    def _holds(self, test: str, body: Body) -> bool | None:
        keyword, rest = re.findall(r"(?s)(\w*)\s*(.*)", test)[0]
        if keyword.endswith("def"):
            name = self._expand(rest)
            if keyword == "ifndef" and assigns(body, name) and name not in self._values:
                return True
            sides, is_inverted = [self._variable(name), ""], keyword == "ifdef"
        else:
            quoted = re.fullmatch(r"""["'](.*)["']\s+["'](.*)["']""", rest)
            parts = quoted.groups() if quoted else _arguments(rest[1:-1], 1)
            sides = [self._expand(part.strip()) for part in parts]
            is_inverted = keyword == "ifneq"
        if len(sides) != 2 or UNKNOWN.search("".join(sides)):
            return toolkit_test(test)
        return bool((sides[0] == sides[1]) != is_inverted)

    def _include(self, line: Statement, place: Cause, doubt: Cause | None) -> None:
        for name in self._expand(place.script.slice(line.value)).split():
            if other := self._evaluation.include(self._folder, name):
                self._read(other, nested(make.read(other.text), Language.MAKE), doubt)
            elif line.keyword == "include" or self._evaluation.files(self._folder, name) != []:
                self._evaluation.gap = place

    def _assign(
        self, name: str, operator: str, text: str, place: Cause, doubt: Cause | None
    ) -> None:
        old = self._values.get(name, str)
        if name in self._forced or (operator == "?" and name in self._values):
            return
        text = _CONTINUATION.sub(" ", text).replace("\\#", "#")
        new: Value = partial(self._expand, f"$(shell {text})" if operator == "!" else text, place)
        if operator[:1] in (":", "!") or (operator == "+" and name in self._simple):
            self._values.setdefault(name, old)
            self._simple.add(name)
            new = new().__str__
        elif operator != "+":
            self._simple.discard(name)
        whole: Value = (lambda: f"{old()} {new()}".lstrip()) if operator == "+" else new
        either = self._evaluation.either
        self._values[name] = (lambda: either([old(), whole()], doubt)) if doubt else whole

    def _rule(self, line: Statement, place: Cause) -> _Rule:
        parts: list[list[Word]] = [[]]
        for span in line.words:
            if (text := place.script.slice(span)).startswith(":"):
                parts.append([])
            else:
                parts[-1] += [Word(word, span) for word in self._expand(text).split()]
        if suffixes := re.fullmatch(r"(\.cu?)(\.o)\s*:\s*", place.script.slice(line.span)):
            return _Rule(place, [f"%{suffixes[2]}"], [Word(f"%{suffixes[1]}", line.words[0])])
        pattern = "".join(word.text for part in parts[1:-1] for word in part)
        return _Rule(place, [word.text for word in parts[0]], parts[-1], pattern)

    def _instances(self, rule: _Rule) -> Iterator[tuple[str, str]]:
        """Each target with its stem. A pattern stands for what is needed, or else can be made."""
        for target in rule.targets if rule.recipe else ():
            if "%" not in target:
                yield target, stem_of(rule.pattern, target) or target.rpartition(".")[0]
                continue
            needed = [w.text for r in self._rules for w in r.needs if "%" not in w.text]
            explicit = {name for other in self._rules if other.recipe for name in other.targets}
            stems = [stem_of(target, name) for name in needed]
            for source in [word.text for word in rule.needs[:1] if not any(stems)]:
                found = self._evaluation.files(self._folder, source.replace("%", "*"))
                stems = [stem_of(source, name) for name in found or ()]
            for stem in list(filter(None, stems)) or [self._evaluation.unknown(place=rule.place)]:
                if (made := target.replace("%", stem)) not in explicit:
                    yield made, stem

    def _follow(self, rule: _Rule, target: str, stem: str) -> None:
        evaluation = self._evaluation
        others = [w for r in self._rules if r is not rule and target in r.targets for w in r.needs]
        needs = [w.text.replace("%", stem) for w in (*rule.needs, *others) if w.text != "|"]
        automatic = {"@": target, "*": stem, "<": "".join(needs[:1])}
        automatic |= dict.fromkeys("^?+", " ".join(needs))
        for name, value in automatic.items():
            self._values[name] = value.__str__
            self._values[f"{name}D"] = (value.rpartition("/")[0] or ".").__str__
            self._values[f"{name}F"] = value.rpartition("/")[2].__str__
        for place, doubt in rule.recipe:
            evaluation.place, text, origins = place, "", []
            for piece, (start, end) in self._pieces(place.script.slice(place.span)):
                text += piece
                origins += [Span(place.span.start + start, place.span.start + end)] * len(piece)
            text = re.sub(r"(?m)(?<!\\\n)^[ \t;@+-]*", lambda mark: " " * len(mark[0]), text)
            evaluation.doubts = bool(doubt)
            made = Word(target, rule.place.span)
            # What the Makefile sets may be exported, and then overrides a default of the shell.
            variables = {n: evaluation.unknown(n) for n in re.findall(r"\$\{(\w+):?[-=]", text)}
            variables["PWD"] = self._folder
            Shell(evaluation, place.script, variables, origins, made).run(text)

    def _pieces(self, text: str) -> Iterator[tuple[str, Span]]:
        """What each reference, and each character between them, expands to."""
        offset = 0
        for start, end in [*make.references(text), Span(len(text), len(text))]:
            yield from ((text[at], Span(at, at + 1)) for at in range(offset, start))
            if (offset := end) > start:
                inner = text[start + 2 : end - 1] if end - start > 2 else text[start + 1]
                yield self._evaluation.step(self._reference(inner)), Span(start, end)

    def _expand(self, text: str, place: Cause | None = None) -> str:
        outer = self._evaluation.place
        self._evaluation.place = place or outer
        value = "".join(piece for piece, _ in self._pieces(text))
        self._evaluation.place = outer
        return value

    def _variable(self, name: str) -> str:
        return self._values[name]() if name in self._values else self._evaluation.unknown(name)

    def _reference(self, text: str) -> str:
        name, rest = re.findall(r"(?s)(?:([a-z-]+)\s+)?(.*)", text)[0]
        if not name:
            variable, *change = re.split("[:=]", self._expand(text))
            value = self._variable(variable)
            return substituted(change[0], change[1], value) if len(change) == 2 else value
        if name == "shell":
            shell = Shell(self._evaluation, self._evaluation.place.script, {"PWD": self._folder})
            return shell.output(self._expand(rest))
        if name == "foreach" and len(parts := _arguments(rest, 2)) == 3:
            before, results = dict(self._values), []
            for item in self._expand(parts[1]).split():
                self._values[parts[0].strip()] = item.__str__
                results.append(self._expand(parts[2]))
            self._values = before
            return " ".join(results)
        given = [self._expand(part) for part in _arguments(rest, 2)]
        is_known = name.startswith("add") or not UNKNOWN.search("".join(given))
        if name == "wildcard" and is_known:
            found = [self._evaluation.files(self._folder, word) for word in given[0].split()]
            if None not in found:
                return " ".join(path for paths in found for path in paths or ())
        if is_known and name == "subst" and len(given) == 3 and given[0]:
            return given[2].replace(given[0], given[1])
        if is_known and name in ("abspath", "realpath"):
            return " ".join(normpath(Path(self._folder, word)) for word in given[0].split())
        if is_known and (function := FUNCTIONS.get((name, len(given)))):
            return " ".join(function(*given[:-1], word) for word in given[-1].split())
        return self._evaluation.unknown(text)


def _arguments(text: str, commas: int) -> list[str]:
    found, start = [], 0
    for part in make.masked(text).split(",", commas):
        found.append(text[start : start + len(part)])
        start += len(part) + 1
    return found
