"""The variables of functions and macros, and where a value goes, read without a parser."""

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.program.cxx.bindings import callees
from migrator.program.cxx.control_flow import body_at
from migrator.program.cxx.linking import Linked
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, Name, assignee, names
from migrator.syntax.cxx.functions import Function, calls_in
from migrator.syntax.cxx.lexical import BOUNDARY, WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_STARTS_STATEMENT = ("", ";", "{", "}", BOUNDARY, "else")


@lazy_dataclass(frozen=True)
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
        reach = Span(self.start or self.scope.start, self.scope.end)
        offsets = unit.occurrences_in(reach, self.word)
        found = (Name(unit, self.word, o) for o in offsets if unit.macro_at(o) == macro)
        return [n for n in found if n.is_unqualified and not n.is_pasted and unit.is_live(n.offset)]


@remembered
def live_calls(unit: Unit, words: frozenset[str]) -> list[Name]:
    found = names(unit, *sorted(words & unit.words))
    return [name for name in found if name.arguments and unit.is_live(name.offset)]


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
    return _calls_by_argument(unit, body).get(span) if body else None


def parameters_behind(project: Project, binary: Linked, call: Name, index: int) -> list[Variable]:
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
    is_all = token_after(unit.view(span.start), span.end)[0] in (";", ",", BOUNDARY)
    target = assignee(unit, span) if is_all else None
    if target is None or not target.is_unqualified or target.template_arguments:
        return None
    return target if is_declared(target) or target.before != "*" else None


def unpacked_into(unit: Unit, span: Span) -> list[Variable]:
    """`a` and `b` in `std::tie(a, b) = span;` and `auto [a, b] = span;`."""
    code, body = unit.view(span.start), body_at(unit, span.start)
    token, sign = token_before(code, span.start)
    if token != "=" or body is None or token_after(code, span.end)[0] != ";":
        return []
    bracket, closing = token_before(code, sign.start)
    items = Arguments.around(code, closing.start, {")": "(", "]": "["}.get(bracket, ""))
    if items is None or token_before(code, items.opening)[0] not in ("tie", "auto", "&", "&&"):
        return []
    words = (unit.spelling(item) for item in items.items)
    return [Variable(unit, w, Span(span.end, body.end)) for w in words if WORD.fullmatch(w)]


def holder_of(unit: Unit, span: Span) -> Name | None:
    """`a` in `a = span;`, `a.b = span;`, `a->b = span;` and `a[i] = span;`."""
    code = unit.view(span.start)
    token, sign = token_before(code, span.start)
    if token != "=":
        return None
    return Name.starting_at(unit, lexical.postfix_start(code, sign.start), span.start)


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


def loop_variable(unit: Unit, span: Span) -> Variable | None:
    """`t` in `for (auto& t : span)`."""
    code = unit.view(span.start)
    token, colon = token_before(code, span.start)
    opening = lexical.enclosing_bracket(code, span.start) if token == ":" else None
    if not opening or token_before(code, opening)[0] != "for":
        return None
    word, found = token_before(code, colon.start)
    rest = Span(span.end, lexical.block_end(code, found.start))
    return Variable(unit, word, rest, code[opening + 1 : found.start])


@remembered
def _calls_by_argument(unit: Unit, body: Span) -> dict[Span, tuple[Name, int]]:
    calls = ((call, call.arguments) for call in calls_in(unit, body) if call.arguments)
    return {item: (call, i) for call, given in calls for i, item in enumerate(given.items)}
