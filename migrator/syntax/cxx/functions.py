"""The functions that a file declares or defines, and the calls that they make."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.lexical import (
    CONTROL_KEYWORDS,
    closing_bracket,
    enclosing_bracket,
    skip_space,
    token_after,
    token_before,
)
from migrator.syntax.cxx.unit import Unit

_OPENS_BODY = lazy_regex(r"\{")
_QUALIFIERS = lazy_regex(
    r"(\s|(noexcept|throw)\s*\([^;{}]*?\)+|(const|noexcept|override|final|mutable)\b|->[^;{}()]*)*"
)
_INITIALISER_LIST = lazy_regex(r"\s*:(?!:)")
_CALLED = lazy_regex(r"\b([A-Za-z_]\w*)\s*[(<]")
_ACCESS_LABEL = lazy_regex(r"\b(?:public|private|protected)\s*:")
_DEFINED = lazy_regex(r"\b(operator)\b\s*(?:\(\s*\)|[^(;{}]+)\s*\(|\b([A-Za-z_]\w*)\s*[(<]")
_PASTED = lazy_regex(r"\(\s*(\w+)\s*\)\s*\(")
_PARAMETER_NAME = lazy_regex(
    r"(?:\b(?!const\b)\w+\b|[*&>.])(?:\s*const\b)?\s*(?:\([*&]\s*)?"
    r"(?!(?:const|int|long|short|char|float|double|unsigned)\b)"
    r"([A-Za-z_]\w*)\s*\)?\s*(?:\[[^=]*\]\s*)?\Z"
)
_OPENS_SCOPE = lazy_regex(
    r"\b(namespace|class|struct)\b\s*(?:[A-Z_]+\s+(?=\w))?([\w:]*\w)?\s*(?:<[^;{}]*?>\s*)?"
    r"(?:final\s*)?(?::[^;{}()]*)?\{"
)
_ENDS_HEAD = lazy_regex(r"[;{]")
_EXTERN_C = lazy_regex(r'extern\s*"C"')
_NO_PART_OF_TYPE = lazy_regex(r"\b(__restrict(__)?|restrict)\b|\bconst\b(?![^*&]*[*&])")
_NOISE = frozenset({"const", "volatile", "restrict", "__restrict", "__restrict__", "extern"})
_BODY_START = attrgetter("body.start")
_NOT_FUNCTIONS = CONTROL_KEYWORDS | {"catch", "return", "sizeof", "decltype", "__launch_bounds__"}


class Declarator(NamedTuple):
    """A parameter or a result, as C writes it."""

    type: str
    """Without qualifiers and stars."""
    stars: int
    name: str = ""

    @classmethod
    def of(cls, written: str, name: str = "") -> "Declarator":
        if "(" in written or "..." in written:
            return cls(" ".join(written.split()), 0)
        words = (w for w in re.findall(r"\w+", written.partition("[")[0]) if w not in _NOISE)
        return cls(" ".join(words), written.count("*") + written.count("["), name)


@dataclass(frozen=True, eq=False)
class Prototype:
    """A declaration, or the head of a definition. Every operator has the name `operator`."""

    name: Name
    parameters: Arguments

    @property
    def unit(self) -> Unit:
        return self.name.unit

    @property
    def is_definition(self) -> bool:
        return isinstance(self, Function)

    @cached_property
    def start(self) -> int:
        code, end = self.name.code, self.name.qualified_span.start
        first = max(0, end - 1000)
        return skip_space(code, max(first, *(code.rfind(c, first, end) + 1 for c in ";{}")))

    @cached_property
    def head(self) -> str:
        """All that stands before the name: template parameters, specifiers and the result."""
        text = self.name.code[self.start : self.name.qualified_span.start]
        return " ".join(_ACCESS_LABEL.split(text)[-1].split())

    @cached_property
    def _specifiers(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.head))

    def has_specifier(self, *words: str) -> bool:
        return not self._specifiers.isdisjoint(words)

    @property
    def has_pasted_name(self) -> bool:
        """Whether a macro makes its real name from `name`, as in `int nn_(add)(...)`."""
        return self.head.endswith("_(")

    @property
    def is_kernel(self) -> bool:
        return self.has_specifier("__global__")

    @cached_property
    def runs_on_device(self) -> bool:
        return self.has_specifier("__global__", "__device__")

    @cached_property
    def parameter_names(self) -> list[Name | None]:
        code = self.name.code
        found = (
            _PARAMETER_NAME.search(code, start, start + len(code[start:end].partition("=")[0]))
            for start, end in self.parameters.items
        )
        return [match and Name(self.unit, match[1], match.start(1)) for match in found]

    @cached_property
    def written_types(self) -> list[str]:
        """All that stands before each parameter's name. An array is given as the pointer it is."""
        found = []
        for item, name in zip(self.parameters.items, self.parameter_names, strict=True):
            whole = self.unit.spelling(item).partition("=")[0]
            text = self.unit.spelling(Span(item.start, name.offset)) if name else whole
            found.append(text + "*" * whole.rstrip().endswith("]"))
        return found

    @cached_property
    def _typed(self) -> list[tuple[str, str]]:
        """Each parameter's text without its name, and the name."""
        code, found = self.name.code, []
        for (start, end), name in zip(self.parameters.items, self.parameter_names, strict=True):
            left, right = name.span if name else (end, end)
            found.append((code[start:left] + code[right:end], code[left:right]))
        return [(text, name) for text, name in found if text != "void"]

    @property
    def declarators(self) -> list[Declarator]:
        return [Declarator.of(text, name) for text, name in self._typed]

    @property
    def result(self) -> Declarator:
        return Declarator.of(self.head)

    @property
    def signature(self) -> tuple[str, ...]:
        """The parameters' types as written, which C++ makes part of the symbol."""
        return tuple("".join(_NO_PART_OF_TYPE.sub("", text).split()) for text, _ in self._typed)

    @property
    def is_in_block(self) -> bool:
        return function_at(self.unit, self.name.offset) is not None

    @cached_property
    def _around(self) -> list[tuple[str, str]]:
        scopes = _scopes(self.unit)
        return [(kind, name) for kind, name, span in scopes if span.contains(self.name.offset)]

    @cached_property
    def scopes(self) -> tuple[str, ...]:
        """Its namespaces and classes, outermost first."""
        around = (part for _, name in self._around for part in name.split("::") if part)
        return (*around, *self.name.scopes)

    @cached_property
    def may_be_member(self) -> bool:
        return bool(self.name.scopes) or any(kind != "namespace" for kind, _ in self._around)

    @cached_property
    def is_internal(self) -> bool:
        """Whether only its own translation unit can call it."""
        is_static = self.has_specifier("static") and not self.may_be_member
        return is_static or ("namespace", "") in self._around

    def accepts(self, count: int) -> bool:
        return self._counts is None or count in self._counts

    @cached_property
    def _counts(self) -> range | None:
        written = [text for text, _ in self._typed]
        if any("..." in text for text in written):
            return None
        return range(sum("=" not in text for text in written), len(written) + 1)


@dataclass(frozen=True, eq=False)
class Function(Prototype):
    """A definition. A macro with a block, such as `PYBIND11_MODULE(x, m) { }`, counts as one."""

    body: Span

    @cached_property
    def calls(self) -> list[Name]:
        """Calls of functions, methods and macros, and launches, in the order of the text."""
        return list(calls_in(self.unit, self.body))

    def uses(self, word: str) -> list[Name]:
        """Where the body names `word`, other than as a member."""
        found = (Name(self.unit, word, at) for at in self.unit.occurrences_in(self.body, word))
        return [name for name in found if name.is_unqualified]


def function_at(unit: Unit, offset: int) -> Function | None:
    functions = functions_in(unit)
    index = bisect_right(functions, offset, key=_BODY_START) - 1
    return functions[index] if index >= 0 and offset < functions[index].body.end else None


def calls_in(unit: Unit, span: Span, is_wanted: Callable[[str], bool] = bool) -> Iterator[Name]:
    for match in _CALLED.finditer(unit.code, *span):
        if match[1] not in _NOT_FUNCTIONS and is_wanted(match[1]) and unit.is_code(match.start()):
            name = Name(unit, match[1], match.start())
            if name.arguments is not None and not unit.is_for_old_torch(name.offset):
                yield name


@remembered
def functions_in(unit: Unit) -> Iterator[Function]:
    """Found by brackets alone, since macros and CUDA's specifiers often mislead the parser."""
    position = 0
    while match := _DEFINED.search(unit.code, position):
        position = match.end()
        start, word = match.start(), match[1] or match[2]
        if word in _NOT_FUNCTIONS or not unit.is_code(start) or unit.macro_at(start):
            continue
        name = Name(unit, word, start)
        opening = position - 1 if match[1] else name.arguments and name.arguments.opening
        if not opening or name.access or unit.is_for_old_torch(start):
            continue
        if word.endswith("_") and (pasted := _PASTED.match(unit.code, opening)):
            name, opening = Name(unit, pasted[1], pasted.start(1)), pasted.end() - 1
        function = _function_from(name, opening)
        if function is not None and not unit.is_disabled(start):
            yield function
            position = function.body.end


@remembered
def prototypes_in(unit: Unit) -> list[Prototype]:
    """What C could link to: the file's global functions, declared or defined, in their order."""
    found: list[Prototype] = [f for f in functions_in(unit) if is_global(unit, f.body.start)]
    # In a body, only what says `extern` counts.
    skipped = (f.body for f in functions_in(unit) if unit.code.find("extern", *f.body) < 0)
    bounds = [0, *chain.from_iterable(skipped), len(unit.code)]
    spans = map(Span, bounds[::2], bounds[1::2])
    for name in (name for span in spans for name in calls_in(unit, span)):
        if name.arguments is None or name.after not in (";", ",") or name.scopes:
            continue
        if unit.macro_at(name.offset) or unit.is_disabled(name.offset):
            continue
        declared = Prototype(name, name.arguments)
        if not re.fullmatch(r'[\w *:"]+', declared.head) or declared.has_specifier("typedef"):
            continue
        if declared.is_in_block:
            found += [declared] if declared.has_specifier("extern") and declaration_at(name) else []
        elif is_global(unit, name.offset):
            found.append(declared)
    return sorted(found, key=lambda prototype: prototype.name.offset)


def is_global(unit: Unit, offset: int) -> bool:
    """In no bracket, or only in that of `extern "C"`."""
    code = unit.view(offset)
    opening = enclosing_bracket(code, offset)
    return opening is None or code[:opening].rstrip().endswith('"')


def says_extern_c(unit: Unit, offset: int) -> bool:
    """Whether `offset` is in an `extern "C"` declaration or block."""
    return any(start <= offset < end for start, end in _extern_c_spans(unit))


@remembered
def _extern_c_spans(unit: Unit) -> Iterator[Span]:
    for found in _EXTERN_C.finditer(unit.text):
        if unit.code.startswith("extern", found.start()):
            code = unit.view(found.start())
            after = skip_space(code, found.end())
            if code.startswith("{", after):
                yield Span(found.end(), closing_bracket(code, after) or len(code))
            else:
                end = _ENDS_HEAD.search(code, after)
                yield Span(found.end(), end.end() if end else len(code) + 1)


def _function_from(name: Name, opening: int) -> Function | None:
    """The function or lambda whose parameter list opens at `opening`, if it has a body."""
    parameters = Arguments.at(name.code, opening, types=True) if name.code[opening] == "(" else None
    body = parameters and _body_after(name.code, parameters.closing + 1)
    return Function(name, parameters, body) if parameters and body else None


def lambda_at(name: Name, start: int) -> Function | None:
    """The lambda that begins at `start`, which goes by `name`. It is always one object."""
    return _lambda_at(name.unit, name, start)


@remembered
def _lambda_at(unit: Unit, name: Name, start: int) -> Function | None:
    code = name.code
    captures = closing_bracket(code, start) if code.startswith("[", start) else None
    return _function_from(name, skip_space(code, captures + 1)) if captures else None


@remembered
def _scopes(unit: Unit) -> Iterator[tuple[str, str, Span]]:
    for match in _OPENS_SCOPE.finditer(unit.code):
        brace = match.end() - 1
        if closing := closing_bracket(unit.view(brace), brace):
            yield match[1], match[2] or "", Span(brace, closing)


def _body_after(code: str, offset: int) -> Span | None:
    qualifiers = _QUALIFIERS.match(code, offset)
    offset = qualifiers.end() if qualifiers else offset
    if _INITIALISER_LIST.match(code, offset):
        while (brace := _OPENS_BODY.search(code, offset)) and ";" not in code[
            offset : brace.start()
        ]:
            offset = brace.start()
            if token_before(code, offset)[0] in (")", "}"):
                break
            offset = (closing_bracket(code, offset) or offset) + 1
    token, span = token_after(code, offset)
    closing = closing_bracket(code, span.start) if token == "{" else None
    return Span(span.start, closing + 1) if closing else None
