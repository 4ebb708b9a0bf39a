"""Which prototypes of the listed headers get a binding."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from migrator.checks.ffi.bindings import Binder, Bound
from migrator.core.fixes import Edit, Match, Span
from migrator.core.memo import remembered
from migrator.core.paths import shown
from migrator.program.cxx import variables
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.extensions import Extension
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Arguments
from migrator.syntax.cxx.functions import (
    Declarator,
    Function,
    Prototype,
    prototypes_in,
    says_extern_c,
)
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script, python_code

_PASTES_NAMES = re.compile(r"##|\bTH_CONCAT_\d|\bTHC?Tensor_\(")
_CALL = re.compile(r"(\w+) ?\(([^()]*)\)")
_STRING_OR_CALL = re.compile(r"""["'](\w+)["']|(?<![\w.])(?<!def )(\w+)(?=\()""")
_SPELLINGS = {"int64_t": "long", "long int": "long", "int32_t": "int", "unsigned": "unsigned int"}
_PLAIN_NUMBERS = frozenset({"int", "long", "float", "double"})


class Exports:
    def __init__(
        self, project: Project, compiled: Sequence[Unit], binder: Binder, *, links_libraries: bool
    ) -> None:
        self.memo = project.memo
        self.edits: list[Edit] = []
        self.unbound: list[Match] = []
        self._project, self._binder, self._links_libraries = project, binder, links_libraries
        self._units = list(dict.fromkeys(u for root in compiled for u in project.closure(root)))
        self._definitions: dict[str, list[Function]] = defaultdict(list)
        """Several where macros that join a name are defined in several ways."""
        for found in (found for unit in self._units for found in prototypes_in(unit)):
            if isinstance(found, Function):
                for word in PastedNames.around(project, found.unit).words_of(found):
                    self._definitions[word].append(found)

    def of(self, header: Unit) -> list[Bound]:
        declared = {
            p.name.word: p
            for p in prototypes_in(header)
            if p.head and not p.has_specifier("static") and not p.is_in_block
        }
        return [bound for prototype in declared.values() if (bound := self._bound(prototype))]

    def _bound(self, prototype: Prototype) -> Bound | None:
        definitions = self._definitions.get(prototype.name.word, [])
        if kind := self._binder.unbindable(prototype):
            self._leave_out(prototype, f"Python has no value for its `{kind}`")
            return None
        if len(definitions) == 1 and (edit := self._fitted(prototype, definitions[0])):
            self.edits += [] if edit in self.edits else [edit]
        elif definitions and all(self._differ(prototype, found) for found in definitions):
            unit, offset = definitions[-1].unit, definitions[-1].name.offset
            place = f"{shown(unit.path)}:{unit.source.position(offset)[0]}"
            self._leave_out(prototype, f"{place} defines it with other parameters")
            return None
        if definitions:
            tested = (self._tested_for_null(found, 3) for found in definitions)
            return Bound(prototype, frozenset().union(*tested))
        if any(_may_define(unit, prototype) for unit in self._units):
            return Bound(prototype, frozenset())
        if self._links_libraries:
            if not says_extern_c(prototype.unit, prototype.name.offset):
                # No source defines it, so a C library must.
                start, text = prototype.start, prototype.unit.text
                end = start + len("extern ") * text.startswith("extern ", start)
                self.edits.append(Edit(prototype.unit.path, start, end, 'extern "C" '))
            return Bound(prototype, frozenset())
        self._leave_out(prototype, "no source of the build defines it")
        return None

    def _leave_out(self, prototype: Prototype, reason: str) -> None:
        path, name = prototype.unit.path, prototype.name.word
        message = f"`{name}` gets no binding: {reason}"
        use = re.compile(rf"(?m)^[^#\n]*\.{name}\b")
        for script in (s for s in self._project.scripts.values() if f".{name}" in s.text):
            is_near = self._project.extension(script) == self._project.extension(prototype.unit)
            if is_near and script.path.suffix == ".py" and use.search(script.text):
                help = f"{shown(script.path)} uses it. Mend or remove it, and run again."
                raise Obstacle(path, prototype.name.span, message, help)
        self.unbound.append(Match(path, prototype.name.span, message, kept=True))
        for script, word in self._words_in_python(self._project.extension(prototype.unit)):
            is_part = word[1] and 2 * len(word[1]) >= len(name) and word[1] in name
            if not (is_part or (word[2] == name and f"def {name}(" not in script.text)):
                continue
            span = Span(*word.span())
            if all((known.path, known.span) != (script.path, span) for known in self.unbound):
                said = f"this may call `{name}`, which gets no binding: {reason}"
                self.unbound.append(Match(script.path, span, said, rule="ffi-unbound-call"))

    @remembered
    def _words_in_python(self, extension: Extension) -> list[tuple[Script, re.Match[str]]]:
        """The bare names that it calls, and its strings if it may put a name together."""
        scripts = [
            script
            for script in self._project.scripts.values()
            if script.path.suffix == ".py" and self._project.extension(script) == extension
        ]
        looks_up = any("getattr(" in script.text for script in scripts)
        return [
            (script, word)
            for script in scripts
            for word in _STRING_OR_CALL.finditer(script.text)
            if (looks_up if word[1] else python_code(script.text).startswith(word[2], word.start()))
        ]

    def _differ(self, prototype: Prototype, definition: Prototype) -> bool:
        """C linked the two by name alone, and the function then read the wrong values."""
        declared, defined = (
            [self._number(p) for p in function.declarators] for function in (prototype, definition)
        )
        return len(declared) != len(defined) or any(
            a and b and a != b for a, b in zip(declared, defined, strict=True)
        )

    def _fitted(self, prototype: Prototype, definition: Function) -> Edit | None:
        """Last parameters that only one of the two has did no harm in C, if nothing read them."""
        unit, defined = definition.unit, definition.parameters.items
        count, own = len(prototype.declarators), len(definition.declarators)
        shared = min(count, own)
        # C++ links by type, so one that differs would make the whole module fail to load.
        if (
            count == own
            or not shared
            or prototype.signature[:shared] != definition.signature[:shared]
        ):
            return None
        if not all(map(self._has_plain_parameters, (prototype, definition))):
            return None
        surplus = filter(None, (variables.parameter(definition, i) for i in range(shared, own)))
        if any(each.uses or variables.captures(self._project, each) for each in surplus):
            return None
        if any(not found or len(found.items) != count for found in self._other_lists(definition)):
            return None
        # The source need not include the header, and so may not know its aliases.
        if any(self._binder.resolved(p) != p.type for p in prototype.declarators[shared:]):
            return None
        added = "".join(f", {kind}" for kind in prototype.written_types[shared:])
        return Edit(unit.path, defined[shared - 1].end, defined[-1].end, added)

    def _has_plain_parameters(self, function: Prototype) -> bool:
        """No `...`, `#if` or macro makes their number another than it seems."""
        unit, span = function.unit, function.parameters.span
        macros = (self._project.macros(unit, p.type) for p in function.declarators if not p.name)
        return not re.search(r"\.\.\.|#", unit.code[slice(*span)]) and not any(macros)

    def _other_lists(self, definition: Function) -> Iterator[Arguments | None]:
        """Of the function's declarations and calls. None where its address is taken."""
        pasted, unit = PastedNames.around(self._project, definition.unit), definition.unit
        opening = definition.parameters.opening
        mention = pasted.with_parameter(unit, opening + 1)
        plain = self._project.uses(self._project.neighbours(unit), definition.name.word)
        named = [(m.name, m.arguments) for m in pasted.namesakes(mention)] if mention else []
        for name, listed in named or [(name, name.arguments) for name in plain]:
            if not listed or (name.unit, listed.opening) != (unit, opening):
                yield listed

    def _number(self, variable: Declarator) -> str:
        name = self._binder.resolved(variable)
        name = _SPELLINGS.get(name, name)
        return name if name in _PLAIN_NUMBERS and not variable.stars else ""

    @remembered
    def _tested_for_null(self, function: Function, depth: int) -> set[int]:
        body = function.unit.spelling(function.body)
        body += "".join(self._expansions(function.unit, body))
        tested = {
            index
            for index, parameter in enumerate(function.declarators)
            if parameter.stars and parameter.name and _tests(body, parameter.name)
        }
        names = [parameter.name for parameter in function.declarators]
        for callee, arguments in _CALL.findall(body) if depth else ():
            passed = [argument.strip() for argument in arguments.split(",")]
            for definition in self._definitions.get(callee, ()):
                inner = self._tested_for_null(definition, depth - 1)
                tested |= {
                    names.index(a) for i, a in enumerate(passed) if i in inner and a in names
                }
        return tested

    def _expansions(self, unit: Unit, body: str) -> Iterator[str]:
        """What the project's macros in it stand for, to one level."""
        for word, arguments in dict.fromkeys(_CALL.findall(body)):
            for other, macro in self._project.macros(unit, word):
                text = other.spelling(macro.body)
                for name, given in zip(macro.parameters or (), arguments.split(","), strict=False):
                    text = given.strip().join(
                        re.split(rf"\(\s*{name}\s*\)(?= ?\?)|\b{name}\b", text)
                    )
                yield f"; {text}"


def _tests(body: str, name: str) -> bool:
    null, logical = r"(?:NULL|nullptr|0)\b", r"&&|\|\||\band\b|\bor\b"
    return bool(
        re.search(
            rf"(?:\bif ?\(|{logical}|!|\bnot\b) ?{name} ?(?:\)|{logical})"
            rf"|(?<![\w.>*]){name} ?(?:\?|[=!]= ?{null})"
            rf"|\b{null} ?[=!]= ?{name}\b(?! ?->)",
            body,
        )
    )


def _may_define(unit: Unit, prototype: Prototype) -> bool:
    """By a macro, or in a way that the scan does not follow."""
    declared = sum(found.name.word == prototype.name.word for found in prototypes_in(unit))
    return (
        bool(_PASTES_NAMES.search(unit.code))
        or len(unit.occurrences(prototype.name.word)) > declared
    )
