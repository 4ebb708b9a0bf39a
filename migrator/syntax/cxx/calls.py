"""A name in the code, with its qualifier, receiver and argument list."""

from collections.abc import Iterator
from typing import NamedTuple

from migrator.core.fixes import Note, Span
from migrator.core.memo import cached_property
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.lexical import WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_WHOLE_NAME = lazy_regex(r"\b[A-Za-z_]\w*")
_NULL = lazy_regex(r"NULL|nullptr|0L?|\(\s*(void|TH\w+)\s*\*\s*\)\s*(NULL|0)")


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

    @classmethod
    def after(cls, code: str, offset: int, *brackets: str) -> "Arguments | None":
        """The list that the next token opens, if that is one of `brackets`."""
        token, span = token_after(code, offset)
        return cls.at(code, span.start) if token in brackets else None

    @classmethod
    def around(cls, code: str, offset: int, bracket: str) -> "Arguments | None":
        """The innermost list around `offset`, if `bracket` opens it."""
        opening = lexical.enclosing_bracket(code, offset)
        return cls.at(code, opening) if opening and code[opening] == bracket else None

    @property
    def span(self) -> Span:
        return Span(self.opening, self.closing + 1)

    @property
    def inside(self) -> Span:
        return Span(self.opening + 1, self.closing)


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
            name.span = tuple.__new__(Span, (offset, offset + len(word)))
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

    @classmethod
    def starting_at(cls, unit: Unit, start: int, near: int) -> "Name | None":
        word, span = token_after(unit.view(near), start)
        return cls(unit, word, span.start) if WORD.fullmatch(word) else None

    def note(self, message: str) -> Note:
        return Note(self.unit.path, self.offset, message)

    @cached_property
    def code(self) -> str:
        return self.unit.view(self.offset)

    @cached_property
    def previous_token(self) -> tuple[str, Span]:
        return token_before(self.code, self.offset)

    @cached_property
    def next_token(self) -> tuple[str, Span]:
        return token_after(self.code, self.span.end)

    @cached_property
    def _qualified(self) -> tuple[tuple[str, ...], int]:
        scopes: list[str] = []
        start, link = self.offset, self.previous_token
        while link[0] == "::":
            start = link[1].start
            scope = Name.ending_at(self.unit, start, self.offset)
            if scope is None or scope.word in lexical.KEYWORDS_BEFORE_OPERAND:
                break
            if self.code[start - 1].isspace() and self.unit.bare_macro_before(start):
                break
            scopes.insert(0, scope.word)
            start, link = scope.offset, token_before(self.code, scope.offset)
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
        token, span = self.previous_token
        if token == "template":
            token, span = token_before(self.code, span.start)
        return span if token in (".", "->") else None

    @property
    def is_unqualified(self) -> bool:
        """Neither a member, nor written with a namespace or class."""
        return self.access is None and not self.scopes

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
        token, span = self.next_token
        return Arguments.at(self.code, span.start) if token == "<" else None

    @property
    def head_end(self) -> int:
        return self.template_arguments.closing + 1 if self.template_arguments else self.span.end

    @cached_property
    def arguments(self) -> Arguments | None:
        token, span = self.next_token
        if token == "<":
            token, span = token_after(self.code, self.head_end)
        if token in ("<<<", "<<") and (launch := lexical.launch_configuration(self.code, span)):
            token, span = token_after(self.code, launch.end)
        return Arguments.at(self.code, span.start) if token == "(" else None

    @property
    def argument_spans(self) -> list[Span]:
        """Empty also where the name is not called."""
        return self.arguments.items if self.arguments else []

    @property
    def template_spans(self) -> list[Span]:
        return self.template_arguments.items if self.template_arguments else []

    @cached_property
    def whole(self) -> Span:
        """From the receiver or qualifier to the end of the argument list."""
        start = self.receiver.start if self.access and self.receiver else self._qualified[1]
        end = self.arguments.closing + 1 if self.arguments else self.span.end
        return tuple.__new__(Span, (start, end))

    @property
    def before(self) -> str:
        start = self.whole.start
        return (self.previous_token if start == self.offset else token_before(self.code, start))[0]

    @property
    def after(self) -> str:
        listed = self.arguments
        return (token_after(self.code, listed.closing + 1) if listed else self.next_token)[0]

    @property
    def next_name(self) -> "Name | None":
        """`x` in `T x` and `T<U> x`."""
        return Name.starting_at(self.unit, self.head_end, self.offset)

    @cached_property
    def next_member(self) -> "Name | None":
        """`b` in `a().b`."""
        return self.member_after(self.whole.end)

    def member_after(self, end: int) -> "Name | None":
        """For an expression that holds this name, and ends at `end`."""
        link, span = token_after(self.code, end)
        found = Name.starting_at(self.unit, span.end, self.offset) if link in (".", "->") else None
        return found.next_name if found and found.word == "template" else found

    @property
    def is_pasted(self) -> bool:
        """Part of a longer name, or a string, once the macro is expanded."""
        after = self.code.startswith("##", lexical.skip_space(self.code, self.span.end))
        return after or self.previous_token[0] == "#"

    @property
    def is_macro_parameter(self) -> bool:
        macro = self.unit.macro_at(self.offset)
        return macro is not None and self.word in (macro.parameters or ())


def names(unit: Unit, *words: str) -> list[Name]:
    return [Name(unit, word, offset) for word in words for offset in unit.occurrences(word)]


def names_in(unit: Unit, span: Span) -> Iterator[Name]:
    for match in _WHOLE_NAME.finditer(unit.view(span.start), *span):
        yield Name(unit, match[0], match.start())


def as_name(unit: Unit, span: Span) -> Name | None:
    """The last name of `span`, if `span` is a name, a member access or a call of one."""
    code = unit.view(span.start)
    end: int | None = span.end
    if code[span.end - 1] == ")":
        end = lexical.enclosing_bracket(code, span.end - 1)
    name = Name.ending_at(unit, end, span.start) if end else None
    return name if name is not None and name.whole == span else None


def as_grouped_name(unit: Unit, span: Span) -> Name | None:
    """As `as_name`, for one that may stand in parentheses."""
    return as_name(unit, without_parentheses(unit, span)) if span.start < span.end else None


def assignee(unit: Unit, span: Span) -> Name | None:
    """`a` in `a = span`, and `b` in `a.b = span`."""
    token, sign = token_before(unit.view(span.start), span.start)
    return Name.ending_at(unit, sign.start, span.start) if token == "=" else None


def callee_around(unit: Unit, offset: int) -> Name | None:
    """The name before the innermost open bracket, if that is a parenthesis."""
    code = unit.view(offset)
    opening = lexical.enclosing_bracket(code, offset)
    return Name.ending_at(unit, opening, offset) if opening and code[opening] == "(" else None


def is_null_pointer(unit: Unit, span: Span) -> bool:
    return bool(_NULL.fullmatch(unit.spelling(without_parentheses(unit, span))))


def enclosing_call(unit: Unit, span: Span) -> tuple[Name, int] | None:
    """The call that has exactly `span` as an argument, and that argument's index."""
    code = unit.view(span.start)
    if token_before(code, span.start)[0] not in ("(", ","):
        return None
    if token_after(code, span.end)[0] not in (")", ","):
        return None
    callee = callee_around(unit, span.start)
    if not callee or callee.word in lexical.CONTROL_KEYWORDS or span not in callee.argument_spans:
        return None
    return callee, callee.argument_spans.index(span)


def with_parentheses(unit: Unit, span: Span) -> Span:
    """`span` and the grouping parentheses around it."""
    code = unit.view(span.start)
    while True:
        left, opening = token_before(code, span.start)
        right, closing = token_after(code, span.end)
        if (left, right) != ("(", ")") or lexical.follows_operand(code, opening.start):
            return span
        span = Span(opening.start, closing.end)


def without_parentheses(unit: Unit, span: Span) -> Span:
    code = unit.view(span.start)
    while code[span.start] == "(" and lexical.closing_bracket(code, span.start) == span.end - 1:
        span = lexical.trimmed(code, span.start + 1, span.end - 1)
    return span
