"""The bodies of functions and macros, and the variables in them, read without a parser."""

import re
from dataclasses import dataclass
from itertools import pairwise

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.cxx.bindings import callees
from migrator.program.cxx.linking import Binary
from migrator.program.cxx.scopes import lookup, surroundings
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_name, names, without_parentheses
from migrator.syntax.cxx.functions import Function, calls_in, function_at
from migrator.syntax.cxx.lexical import BOUNDARY, WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_LEAVES = re.compile(r"\breturn\b")
_STATEMENT_BOUND = (";", "{", "}", BOUNDARY)
_STARTS_STATEMENT = ("", ";", "{", "}", BOUNDARY, "else")


@dataclass(frozen=True)
class Variable:
    """A name, from `scope.start` to the end of the function, block or macro that holds it."""

    unit: Unit
    word: str
    scope: Span
    declared: str = ""
    """For a function's parameter, all that stands before its name."""
    start: int | None = None
    """Where a parameter can first be named, as in a constructor's initialisers."""

    @property
    def uses(self) -> list[Name]:
        unit = self.unit
        macro = unit.macro_at(self.scope.start)
        offsets = unit.occurrences_in(
            Span(self.start or self.scope.start, self.scope.end), self.word
        )
        found = (Name(unit, self.word, o) for o in offsets if unit.macro_at(o) == macro)
        return [
            name
            for name in found
            if name.access is None
            and not name.scopes
            and not name.is_pasted
            and unit.is_live(name.offset)
        ]


def live_calls(unit: Unit, words: frozenset[str]) -> list[Name]:
    found = (name for word in sorted(words & unit.words) for name in names(unit, word))
    return [name for name in found if name.arguments and unit.is_live(name.offset)]


def body_at(unit: Unit, offset: int) -> Span | None:
    owner = unit.macro_at(offset) or function_at(unit, offset)
    return owner.body if owner else None


def rest_of(name: Name, start: int) -> Variable | None:
    """The variable `name` from `start` on."""
    body = body_at(name.unit, name.offset)
    if body is None:
        return None
    end = lexical.block_end(name.code, name.offset) if is_declared(name) else body.end
    return Variable(name.unit, name.word, Span(start, min(end, body.end)))


def parameter(function: Function, index: int) -> Variable | None:
    name = function.parameter_names[index] if index < len(function.parameter_names) else None
    if name is None:
        return None
    declared = name.unit.spelling(Span(function.parameters.items[index].start, name.offset))
    return Variable(name.unit, name.word, function.body, declared, function.parameters.closing)


def call_taking(unit: Unit, span: Span) -> tuple[Name, int] | None:
    """The call or kernel launch that has exactly `span` as an argument, and the index of that."""
    body = body_at(unit, span.start)
    if body is None:
        return None

    return _calls_by_argument(unit, body).get(span)


def parameters_behind(project: Project, binary: Binary, call: Name, index: int) -> list[Variable]:
    """What an argument is called in the project's own functions and macros of that name."""
    macros = project.macros(call.unit, call.word) if call.access is None else []
    found: list[Variable | None] = [
        Variable(unit, macro.parameters[index], macro.body, "&")
        for unit, macro in macros
        if macro.parameters and index < len(macro.parameters)
        if WORD.fullmatch(macro.parameters[index])
    ]
    found = found or [parameter(function, index) for function in callees(project, binary, call)]
    return [variable for variable in found if variable is not None]


def captures(project: Project, variable: Variable) -> list[tuple[Name, Variable]]:
    """The macros in the variable's scope that name it without being given it."""
    unit, word = variable.unit, variable.word
    found = []
    for other in project.visible(unit):
        for macro in other.directives.macros if word in other.words else ():
            if word not in (macro.parameters or ()) and other.occurrences_in(macro.body, word):
                uses = Variable(unit, macro.name, variable.scope).uses
                found += [(use, Variable(other, word, macro.body, "&")) for use in uses]
    return found


def is_declared(name: Name) -> bool:
    """Whether a type stands before the name."""
    token, span = token_before(name.code, name.offset)
    if token_after(name.code, name.span.end)[0] not in ("=", ";"):
        return False
    while token in ("*", "&", "&&", "const", "__restrict__", "__restrict"):
        token, span = token_before(name.code, span.start)
    if token == ">":
        return lexical.opening_angle(name.code, span.start) is not None
    before = token_before(name.code, lexical.postfix_start(name.code, span.end))[0]
    if before == "return" or before.endswith(tuple("=+-*/&|^~")):
        return False  # a product, as in `return a * b;`
    return bool(WORD.fullmatch(token)) and token not in lexical.KEYWORDS_BEFORE_OPERAND


def assigned_to(unit: Unit, span: Span) -> Name | None:
    """`a` in `a = span;`."""
    code = unit.view(span.start)
    token, sign = token_before(code, span.start)
    if token != "=" or token_after(code, span.end)[0] not in (";", ",", BOUNDARY):
        return None
    word, found = token_before(code, sign.start)
    target = Name(unit, word, found.start)
    if not WORD.fullmatch(word) or target.access is not None or target.scopes:
        return None
    return target if is_declared(target) or target.before != "*" else None


def holder_of(unit: Unit, span: Span) -> Name | None:
    """`a` in `a = span;`, `a.b = span;`, `a->b = span;` and `a[i] = span;`."""
    code = unit.view(span.start)
    token, sign = token_before(code, span.start)
    if token != "=":
        return None
    word, found = token_after(code, lexical.postfix_start(code, sign.start))
    return Name(unit, word, found.start) if WORD.fullmatch(word) else None


def is_on_stack(project: Project, holder: Name) -> bool:
    """Whether what is assigned to `holder`, or to a part of it, is gone when the call ends."""
    if is_declared(holder) or holder.unit.macro_at(holder.offset):
        return True
    if token_after(holder.code, holder.span.end)[0] == "->":
        return False
    found = lookup(project, holder)
    return bool(found) and all(
        d.scope is not None and not d.is_member and not d.has_specifier("static") for d in found
    )


def makes_heap_object(call: Name) -> bool:
    return call.before == "new" or call.word in ("make_shared", "make_unique", "make_intrusive")


def is_discarded(unit: Unit, span: Span) -> bool:
    code = unit.view(span.start)
    before, after = token_before(code, span.start)[0], token_after(code, span.end)[0]
    return after == ";" and before in (*_STARTS_STATEMENT, ")")


def with_conditional(unit: Unit, span: Span) -> Span:
    """All of `test ? a : b`, if `span` is `a` or `b`."""
    code = unit.view(span.start)
    before, after = token_before(code, span.start)[0], token_after(code, span.end)[0]
    if (before, after) != ("?", ":") and (before != ":" or after not in (",", ";", ")")):
        return span
    start = span.start
    while (found := token_before(code, start))[0] not in (*_STARTS_STATEMENT, *"(,=[", "return"):
        is_group = found[0] in (")", "]")
        start = (is_group and lexical.enclosing_bracket(code, found[1].start)) or found[1].start
    end = lexical.up_to(code, span.end, (";", ",", ")", "]", "}", BOUNDARY)).end
    whole = lexical.trimmed(code, start, max(end, span.end))
    return whole if "?" in code[whole.start : span.start] else span


def arithmetic_group(unit: Unit, span: Span) -> Span | None:
    """`(span * 2)`, brackets included."""
    code = unit.view(span.start)
    if {token_before(code, span.start)[0], token_after(code, span.end)[0]}.isdisjoint("+-*/"):
        return None
    opening = lexical.enclosing_bracket(code, span.start)
    if not opening or code[opening] != "(" or lexical.follows_operand(code, opening):
        return None
    closing = lexical.closing_bracket(code, opening)
    return Span(opening, closing + 1) if closing else None


def loop_variable(unit: Unit, span: Span) -> Variable | None:
    """`t` in `for (auto& t : span)`."""
    code = unit.view(span.start)
    token, colon = token_before(code, span.start)
    opening = lexical.enclosing_bracket(code, span.start) if token == ":" else None
    if not opening or token_before(code, opening)[0] != "for":
        return None
    word, found = token_before(code, colon.start)
    rest = Span(span.end, lexical.block_end(unit.view(found.start), found.start))
    return Variable(unit, word, rest, code[opening + 1 : found.start])


def branches_around(name: Name) -> list[tuple[str, bool]]:
    """The test of each `if` that decides whether `name` is reached, and whether it is in `else`."""
    return [
        (name.unit.text_of(test), inner.type == "else_clause")
        for inner, outer in pairwise(surroundings(name.unit, name.offset))
        if outer.type == "if_statement"
        and (test := outer.child_by_field_name("condition")) != inner
    ]


def is_in_return(unit: Unit, offset: int) -> bool:
    code = unit.view(offset)
    return bool(_LEAVES.search(code, code.rfind(";", 0, offset) + 1, offset))


def plain_name(unit: Unit, span: Span) -> Name | None:
    return as_name(unit, without_parentheses(unit, span))


def statement_end(name: Name) -> int:
    return lexical.up_to(name.code, name.offset, (";", "}", BOUNDARY)).end


def precedes(first: Name, second: Name) -> bool:
    """Whether some run of the function reaches `second` after `first`."""
    if second.offset <= first.offset:
        return False
    if first.unit.directives.are_exclusive(first.offset, second.offset):
        return False
    return not any(span.contains(second.offset) for span in _skipped_after(first.unit, first))


@remembered
def _skipped_after(unit: Unit, name: Name) -> list[Span]:
    code = name.code
    body = body_at(name.unit, name.offset) or name.span
    start = max(code.rfind(bound, body.start, name.offset) for bound in _STATEMENT_BOUND)
    end = statement_end(name)
    if _LEAVES.search(code, max(start, body.start), name.offset):
        return [Span(end, body.end)]
    skipped = [lexical.else_branches(code, end + 1)]
    for opening in (at for at in lexical.braces_around(code, name.offset) if at > body.start):
        closing = lexical.closing_bracket(code, opening) or body.end
        last = max(code.rfind(";", opening, closing), opening)
        tail = max(code.rfind(bound, opening, max(last, opening + 1)) for bound in ";{}")
        is_lambda = token_after(code, closing + 1)[0] in (")", ",")
        if token_after(code, tail + 1)[0] == "return" and not is_lambda:
            return [*skipped, Span(closing, body.end)]
        skipped.append(lexical.else_branches(code, closing + 1))
    return skipped


@remembered
def _calls_by_argument(unit: Unit, body: Span) -> dict[Span, tuple[Name, int]]:
    calls = ((call, call.arguments) for call in calls_in(unit, body) if call.arguments)
    return {item: (call, i) for call, given in calls for i, item in enumerate(given.items)}
