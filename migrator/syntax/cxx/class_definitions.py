"""The classes that a file defines, found by brackets alone."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.lexical import closing_bracket, token_before
from migrator.syntax.cxx.unit import Unit

_CLASS = lazy_regex(
    r"\b(?:struct|class|union)\s+(?:[A-Z0-9]+_[A-Z0-9_]+\s+(?!final)|(?:alignas|__align__)\([^)]*\)\s*)?"
    r"(\w+)\s*(?:final\s*)?(?::(?!:)([^;{}()]*))?\{"
)
_NAMESPACE = lazy_regex(r"\bnamespace\b\s*([\w:]*)\s*\{")


@lazy_dataclass(frozen=True, eq=False)
class ClassDefinition:
    """Specialisations of templates do not count."""

    name: Name
    bases: str
    body: Span

    @property
    def unit(self) -> Unit:
        return self.name.unit

    @cached_property
    def methods(self) -> list[Function]:
        """Those that are defined inside it."""
        return [f for f in functions_in(self.unit) if self.body.contains(f.name.offset)]

    @cached_property
    def outline(self) -> str:
        """Its body on one line, with `;` for the body of each method."""
        pieces, position = [], self.body.start + 1
        for method in self.methods:
            pieces.append(self.name.code[position : method.parameters.closing + 1])
            position = method.body.end
        return " ".join(";".join([*pieces, self.name.code[position : self.body.end - 1]]).split())

    @cached_property
    def fields(self) -> list[str]:
        """The declarations of its data members."""
        statements = re.sub(r"\b(?:public|private|protected) ?:", "", self.outline).split(";")
        other = re.compile(r"^[^=<]*\(|\b(?:static|using|typedef|friend|operator|template)\b|\)$")
        return [text.strip() for text in statements if text.strip() and not other.search(text)]

    @property
    def is_template(self) -> bool:
        head = self.name.code[max(0, self.name.offset - 200) : self.name.offset]
        return bool(re.search(r">\s*(?:struct|class|union)\b[^;{}<>]*\Z", head))

    @property
    def is_at_namespace_scope(self) -> bool:
        offset = self.name.offset
        is_nested = any(other.body.contains(offset) for other in classes_in(self.unit))
        return not is_nested and function_at(self.unit, offset) is None


def namespaces_at(unit: Unit, offset: int) -> tuple[str, ...]:
    """Outermost first. An unnamed one is the empty string."""
    blocks = _blocks(unit, _NAMESPACE)
    return tuple(n for match, body in blocks if body.contains(offset) for n in match[1].split("::"))


@remembered
def classes_in(unit: Unit) -> Iterator[ClassDefinition]:
    for match, body in _blocks(unit, _CLASS):
        if token_before(unit.code, match.start())[0] != "enum":
            yield ClassDefinition(Name(unit, match[1], match.start(1)), match[2] or "", body)


@remembered
def _blocks(unit: Unit, opener: re.Pattern[str]) -> Iterator[tuple[re.Match[str], Span]]:
    for match in opener.finditer(unit.code):
        brace = match.end() - 1
        if not unit.is_code(brace) or unit.macro_at(brace):
            continue
        if unit.is_disabled(brace) or unit.is_for_old_torch(brace):
            continue
        if closing := closing_bracket(unit.view(brace), brace):
            yield match, Span(brace, closing + 1)
