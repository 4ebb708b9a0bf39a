"""What a function template's parameters stand for, followed from call to call in the text.

libclang cannot say: it drops every call that has an argument of an unknown type.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Arguments, Name, as_name
from migrator.syntax.cxx.declarations import TYPES, VALUES, Declaration, Kind
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

Spelling = str | None
"""A type or a constant as it would be written at namespace scope; None if it is not known."""
Choice = Callable[[Name], Spelling]
"""Which of the types of an `AT_DISPATCH` macro is followed."""

_MAX_DEPTH = 6
_MAX_INSTANCES = 64
_TEMPLATE = lazy_regex(r"\btemplate\s*<")
_QUALIFIER = lazy_regex(
    r"\b(?:const|volatile|__restrict__|__restrict|__grid_constant__)\b|&|\.\.\."
)
_LITERALS = {r"-?\d+": "int", r"-?[\d.]+f": "float", r"-?\d*\.\d*": "double", "true|false": "bool"}
_BUILT_IN = frozenset({"bool", "char", "double", "float", "int", "long", "unsigned", "void"})
_WIDEST = {"COMPLEX": "c10::complex<double>", "FLOATING|ALL": "double", "INTEGRAL": "int64_t"}


@lazy_dataclass(frozen=True)
class Instantiation:
    function: Function
    arguments: Mapping[str, Spelling]
    """By template parameter."""
    parameters: Mapping[int, list[Spelling]]
    """The types of each function parameter, without `const` or `&`. A pack has several."""
    calls: tuple[Name, ...]
    """The call that makes it, then the calls that lead there."""


def template_parameters(function: Function) -> list[str]:
    opening = _TEMPLATE.search(function.head)
    listed = opening and Arguments.at(function.head, opening.end() - 1)
    written = [function.head[start:end] for start, end in listed.items] if listed else []
    return [(WORD.findall(text.partition("=")[0]) or [""])[-1] for text in written]


def _widest(dispatch: Name) -> Spelling:
    return next((t for pattern, t in _WIDEST.items() if re.search(pattern, dispatch.word)), None)


def instances(
    project: Project, root: Unit, function: Function, choose: Choice = _widest
) -> list[Instantiation]:
    """One for each way in which the translation unit calls `function`."""
    return _Instantiator.of(project, root, choose).called(function, 0)


def uninstantiated(project: Project, function: Function) -> Instantiation:
    """What the definition alone says."""
    return _Instantiator(project, function.unit, _widest).bind(function, None, None)


class _Instantiator:
    def __init__(self, project: Project, root: Unit, choose: Choice) -> None:
        self._project, self._choose = project, choose
        self._files = project.closure(root)
        self._found: dict[Function, list[Instantiation]] = {}

    @staticmethod
    @remembered
    def of(project: Project, root: Unit, choose: Choice) -> "_Instantiator":
        return _Instantiator(project, root, choose)

    def called(self, function: Function, depth: int) -> list[Instantiation]:
        if function not in self._found:
            self._found[function] = []  # recursion ends here
            self._found[function] = list(islice(self._search(function, depth), _MAX_INSTANCES))
        return self._found[function]

    def _search(self, function: Function, depth: int) -> Iterator[Instantiation]:
        word = function.name.word
        namesakes = [f for u in self._files for f in functions_in(u) if f.name.word == word]
        for call in self._project.uses(self._files, word):
            caller = function_at(call.unit, call.offset)
            if caller is None or call.arguments is None or call.unit.is_disabled(call.offset):
                continue
            count = len(call.arguments.items)
            fitting = [f for f in namesakes if f.accepts(count) and "template <>" not in f.head]
            if fitting != [function] or call.unit.macro_at(call.offset):
                continue
            is_generic = template_parameters(caller) and depth < _MAX_DEPTH
            outer = self.called(caller, depth + 1) if is_generic else []
            for context in outer or [self.bind(caller, None, None)]:
                yield self.bind(function, call, context)

    def bind(
        self, function: Function, call: Name | None, context: Instantiation | None
    ) -> Instantiation:
        arguments: dict[str, Spelling] = dict.fromkeys(template_parameters(function))
        given: list[Spelling] = []
        deducible: set[str] = set()
        if call and context:
            for word, span in zip(list(arguments), call.template_spans, strict=False):
                arguments[word] = self._spelled(call.unit, span, context)
            given = [t for s in call.argument_spans for t in self._types(call.unit, s, context)]
            deducible = set(list(arguments)[len(call.template_spans) :])
        parameters: dict[int, list[Spelling]] = {}
        calls = (call, *context.calls) if call and context else ()
        instance = Instantiation(function, arguments, parameters, calls)
        for index, item in enumerate(function.parameters.items):
            written = function.written_types[index]
            pattern, passed = _plain(written), given[index] if index < len(given) else None
            if "..." in written:
                parameters[index] = given[index:] if call else [None]
            elif (
                deducible.intersection(WORD.findall(pattern)) and "::" not in pattern.split(">")[-1]
            ):
                parameters[index] = [passed]
                word = pattern.rstrip("* ")
                if word in deducible and passed and passed.endswith("*" * pattern.count("*")):
                    arguments[word] = passed[: len(passed) - pattern.count("*")].strip()
            else:
                parameters[index] = [
                    self._substituted(pattern, function.unit, item.start, instance)
                ]
        return instance

    def _types(self, unit: Unit, span: Span, context: Instantiation) -> list[Spelling]:
        text = unit.spelling(span)
        for index, parameter in enumerate(context.function.parameter_names):
            if parameter and text.rstrip(". ") == parameter.word:
                found = lookup(self._project, Name(unit, parameter.word, span.start))
                if all(declaration.kind is Kind.PARAMETER for declaration in found):
                    return context.parameters[index]
        return [self._type(unit, span, context)]

    def _type(self, unit: Unit, span: Span, context: Instantiation) -> Spelling:
        text = unit.spelling(span)
        for pattern, literal in _LITERALS.items():
            if re.fullmatch(pattern, text):
                return literal
        name = as_name(unit, span) if text else None
        if name is None:
            return None
        if name.access:
            if name.template_spans and name.word.endswith(("data", "data_ptr")):
                element = self._spelled(unit, name.template_spans[0], context)
                return element and f"{element}*"
            return None
        if name.arguments is not None:
            is_class = any(lookup(self._project, name, (Kind.CLASS,)))
            return (
                self._spelled(unit, Span(span.start, name.head_end), context) if is_class else None
            )
        found = lookup(self._project, name)
        return self._declared(found[0], context) if len(found) == 1 else None

    def _declared(self, declaration: Declaration, context: Instantiation) -> Spelling:
        unit, node, value = declaration.unit, declaration.type_node, declaration.value
        if node is None:
            return None
        if node.type == "placeholder_type_specifier":
            is_earlier = value and declaration.name.word not in WORD.findall(unit.text_of(value))
            return self._type(unit, span_of(value), context) if value and is_earlier else None
        base = self._spelled(unit, span_of(node), context)
        is_array = declaration.name.after == "["
        if is_array and declaration.kind is Kind.ALIAS:
            return None
        return base and base + "*" * (declaration.decorations.count("*") + is_array)

    def _spelled(self, unit: Unit, span: Span, context: Instantiation) -> Spelling:
        return self._substituted(_plain(unit.spelling(span)), unit, span.start, context)

    def _substituted(self, text: str, unit: Unit, offset: int, context: Instantiation) -> Spelling:
        pieces = re.split(r"(?<![\w:.])([A-Za-z_]\w*)", text)
        for index in range(1, len(pieces), 2):
            meaning = self._meaning(Name(unit, pieces[index], offset), context)
            if meaning is None:
                return None
            pieces[index] = meaning
        return "".join(pieces)

    def _meaning(self, name: Name, context: Instantiation) -> Spelling:
        word = name.word
        if word in context.arguments:
            known = context.arguments[word]
            is_sum = known and re.search(r"[-+/%?|]|\* ?\w", known)
            return f"({known})" if is_sum else known
        if word in _BUILT_IN:
            return word
        if len(self._project.macros(name.unit, word)) > 1:
            return None
        local = [d for d in lookup(self._project, name, (*TYPES, *VALUES)) if d.scope is not None]
        if not local:
            dispatch = _dispatch_around(name, context.function) if word == "scalar_t" else None
            return (dispatch and self._choose(dispatch)) or word
        declaration, value = local[0], local[0].value
        if len(local) > 1 or declaration.span.contains(name.offset) or declaration.is_member:
            return None
        if declaration.kind is Kind.ALIAS:
            return self._declared(declaration, context)
        if declaration.kind is Kind.VARIABLE and declaration.has_specifier("const", "constexpr"):
            constant = value and self._spelled(name.unit, span_of(value), context)
            return constant if not constant or constant.isdigit() else f"({constant})"
        return None


def _plain(written: str) -> str:
    text = written if re.search(r"[\w)] ?&&? ?[\d(]", written) else _QUALIFIER.sub(" ", written)
    return re.sub(r" ?(\*|::) ?", r"\1", " ".join(text.split()))


def _dispatch_around(name: Name, function: Function) -> Name | None:
    around = [
        c for c in function.calls if "AT_DISPATCH" in c.word and c.whole.contains(name.offset)
    ]
    return around[-1] if around else None
