"""The functions that the files of an extension declare and define, as a linker would see them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.core.fixes import Span
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import calls_in, functions_in
from migrator.syntax.cxx.lexical import closing_bracket, enclosing_bracket, skip_space
from migrator.syntax.cxx.unit import Unit

_EXTERN_C = re.compile(r'extern\s*"C"')
_LAST_WORD = re.compile(r"(?<=[\w*&])\s*\b(?!(?:int|long|short|char|float|double)\b)\w+\s*\Z")
_NO_PART_OF_TYPE = re.compile(r"\b(__restrict(__)?|restrict)\b|\bconst\b(?![^*&]*[*&])")


@dataclass(frozen=True)
class Symbol:
    """A prototype or a definition."""

    name: Name
    parameters: Arguments
    is_definition: bool
    is_in_block: bool = False

    @property
    def unit(self) -> Unit:
        return self.name.unit

    @property
    def start(self) -> int:
        code = self.name.code
        return skip_space(code, max(code.rfind(c, 0, self.name.offset) for c in ";{}") + 1)

    @property
    def head(self) -> Span:
        return Span(self.start, self.name.offset)

    @property
    def specifiers(self) -> list[str]:
        return re.findall(r"\w+", self.name.code[self.start : self.name.offset])

    @property
    def signature(self) -> tuple[str, ...]:
        """The parameters' types as written, which C++ makes part of the symbol."""
        texts = (self.unit.spelling(item) for item in self.parameters.items)
        types = (_LAST_WORD.sub("", _NO_PART_OF_TYPE.sub("", text).strip()) for text in texts)
        return tuple(text.replace(" ", "") for text in types if text != "void")


def symbols_in(unit: Unit) -> list[Symbol]:
    return unit.remember("symbols", lambda: list(_symbols(unit)))


def symbols_around(project: Project, unit: Unit) -> dict[str, list[Symbol]]:
    """By name, those of the extension that other translation units can reach."""

    def collect() -> dict[str, list[Symbol]]:
        found = defaultdict(list)
        for other in project.neighbours(unit):
            if any(map(is_compiled, project.roots(other))):
                for symbol in symbols_in(other):
                    if {"static", "__global__", "__device__", "template"}.isdisjoint(
                        symbol.specifiers
                    ):
                        found[symbol.name.word].append(symbol)
        return dict(found)

    return project.remember(("symbols", project.extension(unit)), collect)


def says_extern_c(unit: Unit, offset: int) -> bool:
    """Whether `offset` is in an `extern "C"` declaration or block."""
    for found in _EXTERN_C.finditer(unit.text, 0, offset):
        if unit.code.startswith("extern", found.start()):
            code = unit.view(found.start())
            after = skip_space(code, found.end())
            if code.startswith("{", after):
                if offset < (closing_bracket(code, after) or len(code)):
                    return True
            elif not re.search(r"[;{]", code[after:offset]):
                return True
    return False


def has_c_linkage(project: Project, symbol: Symbol) -> bool:
    """In at least one translation unit, which may include it inside an `extern "C"` block."""
    places = [(symbol.unit, symbol.name.offset)]
    for unit, _ in places:
        above = ((other, include.span.start) for other, include in project.includers(unit))
        places += [place for place in above if place not in places]
    return any(says_extern_c(unit, offset) for unit, offset in places)


def _symbols(unit: Unit) -> Iterator[Symbol]:
    functions = functions_in(unit)
    defined = {function.name.offset for function in functions}
    outermost = (function for function in functions if is_global(unit, function.body.start))
    yield from (Symbol(f.name, f.parameters, is_definition=True) for f in outermost)
    for name in calls_in(unit, Span(0, len(unit.code))):
        if name.offset in defined or name.arguments is None or name.after != ";":
            continue
        if unit.macro_at(name.offset) or unit.is_disabled(name.offset) or name.scopes:
            continue
        in_block = any(function.body.contains(name.offset) for function in functions)
        symbol = Symbol(name, name.arguments, is_definition=False, is_in_block=in_block)
        head = name.code[symbol.start : name.offset]
        if not re.fullmatch(r'[\w\s*:"]+', head) or "typedef" in symbol.specifiers:
            continue
        if in_block:
            if "extern" in symbol.specifiers and declaration_at(name):
                yield symbol
        elif is_global(unit, name.offset):
            yield symbol


def is_global(unit: Unit, offset: int) -> bool:
    """In no bracket, or only in that of `extern "C"`."""
    code = unit.view(offset)
    opening = enclosing_bracket(code, offset)
    return opening is None or code[:opening].rstrip().endswith('"')
