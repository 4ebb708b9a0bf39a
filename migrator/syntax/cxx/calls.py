"""A name in the code, with its qualifier, receiver and argument list."""

from typing import NamedTuple

from migrator.core.fixes import Note, Span
from migrator.core.memo import cached_property
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.lexical import WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit


class Arguments(NamedTuple):
    """A bracketed, comma-separated list."""

    opening: int
    closing: int
    items: list[Span]

    @classmethod
    def at(cls, code: str, opening: int, *, types: bool = False) -> "Arguments | None":
        is_angle = code[opening] == "<"
        find = lexical.closing_angle if is_angle else lexical.closing_bracket
        closing = find(code, opening)
        if closing is None:
            return None
        items = lexical.split_arguments(code, opening, closing, types=types or is_angle)
        return cls(opening, closing, items)

    @property
    def span(self) -> Span:
        return Span(self.opening, self.closing + 1)


class Name:
    """Equal names are one object, so that what one rule works out serves all the others."""

    unit: Unit
    word: str
    offset: int
    span: Span

    def __new__(cls, unit: Unit, word: str, offset: int) -> "Name":
        name = unit.names.get((word, offset))
        if name is None:
            name = object.__new__(cls)
            name.unit, name.word, name.offset = unit, word, offset
            name.span = Span(offset, offset + len(word))
            # Last, so that a RecursionError leaves no half-made name behind.
            unit.names[word, offset] = name
        return name

    def __repr__(self) -> str:
        return f"Name({self.word!r} at {self.unit.path}:{self.offset})"

    @classmethod
    def ending_at(cls, unit: Unit, end: int, near: int) -> "Name | None":
        """The name before `end`, skipping its template arguments. `near` picks the view."""
        code = unit.view(near)
        word, span = token_before(code, end)
        if word == ">" and (angle := lexical.opening_angle(code, span.start)):
            word, span = token_before(code, angle)
        return cls(unit, word, span.start) if WORD.fullmatch(word) else None

    @cached_property
    def code(self) -> str:
        return self.unit.view(self.offset)

    @cached_property
    def _qualified(self) -> tuple[tuple[str, ...], int]:
        scopes: list[str] = []
        start = self.offset
        while (link := token_before(self.code, start))[0] == "::":
            start = link[1].start
            scope = Name.ending_at(self.unit, start, self.offset)
            if scope is None or scope.word in lexical.KEYWORDS_BEFORE_OPERAND:
                break
            if self.code[start - 1].isspace() and self.unit.bare_macro_before(start):
                break
            scopes.insert(0, scope.word)
            start = scope.offset
        return tuple(scopes), start

    @property
    def scopes(self) -> tuple[str, ...]:
        return self._qualified[0]

    @property
    def qualified_span(self) -> Span:
        return Span(self._qualified[1], self.span.end)

    @cached_property
    def access(self) -> Span | None:
        """The `.` or `->` before a member's name."""
        token, span = token_before(self.code, self.offset)
        if token == "template":
            token, span = token_before(self.code, span.start)
        return span if token in (".", "->") else None

    @cached_property
    def receiver(self) -> Span | None:
        if self.access is None:
            return None
        start = lexical.postfix_start(self.code, self.access.start)
        span = lexical.trimmed(self.code, start, self.access.start)
        return span if span.start < span.end else None

    @property
    def through_pointer(self) -> bool:
        return self.access is not None and self.code[self.access.start] == "-"

    @cached_property
    def template_arguments(self) -> Arguments | None:
        token, span = token_after(self.code, self.span.end)
        return Arguments.at(self.code, span.start) if token == "<" else None

    @property
    def head_end(self) -> int:
        return self.template_arguments.closing + 1 if self.template_arguments else self.span.end

    @cached_property
    def arguments(self) -> Arguments | None:
        token, span = token_after(self.code, self.head_end)
        if token in ("<<<", "<<") and (launch := lexical.launch_configuration(self.code, span)):
            token, span = token_after(self.code, launch.end)
        return Arguments.at(self.code, span.start) if token == "(" else None

    @cached_property
    def whole(self) -> Span:
        """From the receiver or qualifier to the end of the argument list."""
        start = self.receiver.start if self.receiver else self.qualified_span.start
        return Span(start, self.arguments.closing + 1 if self.arguments else self.span.end)

    @property
    def before(self) -> str:
        return token_before(self.code, self.whole.start)[0]

    @property
    def after(self) -> str:
        return token_after(self.code, self.whole.end)[0]

    @cached_property
    def next_member(self) -> "Name | None":
        """`b` in `a().b`."""
        link, span = token_after(self.code, self.whole.end)
        if link not in (".", "->"):
            return None
        word, span = token_after(self.code, span.end)
        if word == "template":
            word, span = token_after(self.code, span.end)
        return Name(self.unit, word, span.start) if WORD.fullmatch(word) else None

    @property
    def is_pasted(self) -> bool:
        """Part of a longer name, or a string, once the macro is expanded."""
        after = self.code.startswith("##", lexical.skip_space(self.code, self.span.end))
        return after or token_before(self.code, self.offset)[0] == "#"

    @property
    def is_macro_parameter(self) -> bool:
        macro = self.unit.macro_at(self.offset)
        return macro is not None and self.word in (macro.parameters or ())


def names(unit: Unit, word: str) -> list[Name]:
    return [Name(unit, word, offset) for offset in unit.occurrences(word)]


def as_name(unit: Unit, span: Span) -> Name | None:
    """The last name of `span`, if `span` is a name, a member access or a call of one."""
    code = unit.view(span.start)
    end: int | None = span.end
    if code[span.end - 1] == ")":
        end = lexical.enclosing_bracket(code, span.end - 1)
    name = Name.ending_at(unit, end, span.start) if end else None
    return name if name is not None and name.whole == span else None


def enclosing_call(unit: Unit, span: Span) -> tuple[Name, int] | None:
    """The call that has exactly `span` as an argument, and that argument's index."""
    code = unit.view(span.start)
    if token_before(code, span.start)[0] not in ("(", ","):
        return None
    if token_after(code, span.end)[0] not in (")", ","):
        return None
    opening = lexical.enclosing_bracket(code, span.start)
    callee = Name.ending_at(unit, opening, span.start) if opening else None
    if callee is None or callee.word in lexical.CONTROL_KEYWORDS:
        return None
    if callee.arguments is None or span not in callee.arguments.items:
        return None
    return callee, callee.arguments.items.index(span)


def with_parentheses(unit: Unit, span: Span) -> Span:
    """`span` and the grouping parentheses around it."""
    code = unit.view(span.start)
    while True:
        (left, opening), (right, closing) = (
            token_before(code, span.start),
            token_after(code, span.end),
        )
        if (left, right) != ("(", ")") or lexical.follows_operand(code, opening.start):
            return span
        span = Span(opening.start, closing.end)


def without_parentheses(unit: Unit, span: Span) -> Span:
    code = unit.view(span.start)
    while code[span.start] == "(" and lexical.closing_bracket(code, span.start) == span.end - 1:
        span = lexical.trimmed(code, span.start + 1, span.end - 1)
    return span


def note(name: Name, message: str) -> Note:
    return Note(name.unit.path, name.offset, message)
