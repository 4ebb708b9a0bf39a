"""What is done with the pointer that a tensor gives."""

from enum import Flag, auto
from functools import reduce
from operator import or_

from migrator.checks.tensors.flow import Flow
from migrator.core.fixes import Span
from migrator.core.memo import remembered_in_cycles
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.program.cxx.bindings import entry_points
from migrator.program.cxx.variables import Variable
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, with_parentheses
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import BOUNDARY, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_TO_CONST = lazy_regex(r"\bconst\b[^*&]*\*[^*]*\Z")
_C_CAST = lazy_regex(r"\([\w\s:]+\*[\w\s]*\)\s*\Z")
_DROPS_CONST = lazy_regex(r"const_cast\b|\((?![^()]*\bconst\b)[\w\s:]+\*[\w\s]*\)")
_BINDS_REFERENCE = lazy_regex(r"&\s*\w+\s*=\s*\Z")
_COPIES = lazy_regex(r"memcpy|memmove|cudaMemcpy(Async)?")
_FILLS = lazy_regex(r"mem(cpy|move|set)|cudaMem(cpy|set)\w*|(gpu)?[aA]tomic[A-Z]\w+")
_INTEGER = r"(?:std::)?(?:u?int(?:64|ptr)_t|s?size_t|(?:unsigned )?long(?: long)?)"
_C_CAST_TO_INTEGER = lazy_regex(rf"\(\s*{_INTEGER}\s*\)\s*\Z")
_CAST_TO_INTEGER = lazy_regex(rf"\(\s*{_INTEGER}\s*\)|\w+_cast\s*<\s*{_INTEGER}\s*>")
_COMPUTES = lazy_regex(r"cublas(?!Set|Lt)[A-Z]\w+|cblas_\w+|b?gemm|gemv")
_CAST_TO_CONST = lazy_regex(r"(\w+_cast ?<|\() ?const\b[\w :]+\*")
_TAKES_VALUES = lazy_regex(
    r"_*f?(min|max|abs|exp|log|log1p|log2|sqrt|rsqrt|pow|floor|ceil|round|sin|cos|tanh?|atan2?)f?"
    r"|static_cast|int|long|float|double|\w+_t|T|printf|__half2float|isnan|isinf|isfinite"
    r"|(gpu)?[aA]tomic[A-Z]\w+|push_back|assert|make_[a-z]+\d"
)


class Effect(Flag):
    NONE = 0
    SPANS = auto()
    """More than the first element may be touched, so the layout matters."""
    WRITES = auto()
    """Or may: all that cannot be proved to be a read is taken for a write."""
    STORES = auto()
    """A write was seen."""
    KEEPS = auto()
    """The address is put where it outlives the call."""
    CASTS = auto()
    """A cast may drop `const`."""
    UNKNOWN = SPANS | WRITES


def access(flow: Flow, method: Name) -> Effect:
    """For a call such as `x.data_ptr<T>()`."""
    return _expression(flow, method.unit, method.whole)


def _expression(flow: Flow, unit: Unit, span: Span) -> Effect:
    code = unit.view(span.start)
    found = Effect.NONE
    while (wider := _widened(unit, span)) != span:
        found |= Effect.SPANS if token_after(code, span.end)[0] in ("+", "-") else Effect.NONE
        span = wider
        found |= Effect.CASTS if _DROPS_CONST.match(code, span.start) else Effect.NONE
        if _CAST_TO_INTEGER.match(code, span.start):
            is_alignment = token_after(code, with_parentheses(unit, span).end)[0] in ("%", "&")
            return found if is_alignment else Effect.UNKNOWN | Effect.KEEPS
    (before, left), (after, right) = token_before(code, span.start), token_after(code, span.end)
    if after == "[" and (closing := lexical.closing_bracket(code, right.start)):
        if code[right.end : closing].strip() != "0":
            found |= Effect.SPANS
        return found | _element(flow, unit, Span(span.start, closing + 1))
    if before == "*":
        if after in ("++", "--"):
            return Effect.SPANS | _element(flow, unit, Span(left.start, right.end))
        return found | _element(flow, unit, Span(left.start, span.end))
    if after in ("==", "!=", "?", "&&", "||", "%") or before in ("==", "!=", "!"):
        return found
    if (before, after) == ("(", ")") and token_before(code, left.start)[0] == "if":
        return found
    return found | _destination(flow, unit, span)


def _destination(flow: Flow, unit: Unit, span: Span) -> Effect:
    if target := variables.assigned_to(unit, span):
        return _assigned(flow, target, span)
    if holder := variables.holder_of(unit, span):
        is_local = variables.is_on_stack(flow.project, holder)
        return Effect.UNKNOWN if is_local else Effect.UNKNOWN | Effect.KEEPS
    if (found := variables.call_taking(unit, span)) is None:
        return Effect.UNKNOWN
    call, index = found
    if variables.makes_heap_object(call) or _is_returned_blob(flow, call):
        return Effect.UNKNOWN | Effect.KEEPS
    if behind := _parameters(flow, call, index):
        if call.scopes == ("migrate_thc",) and _TO_CONST.search(behind[0].declared):
            return Effect.SPANS
        return reduce(or_, (_variable(flow, variable, variable.declared) for variable in behind))
    if _FILLS.fullmatch(call.word) and index == 0:
        return Effect.UNKNOWN | Effect.STORES
    if (_COPIES.fullmatch(call.word) and index == 1) or call.word == "__ldg":
        return Effect.SPANS
    if _COMPUTES.fullmatch(call.word):
        is_const = _CAST_TO_CONST.match(unit.spelling(span))
        return Effect.SPANS if is_const else Effect.UNKNOWN
    return Effect.UNKNOWN


def _is_returned_blob(flow: Flow, call: Name) -> bool:
    """A tensor over the same memory that is given to Python."""
    if call.word != "from_blob":
        return False
    owner = function_at(call.unit, call.offset)
    return owner in entry_points(flow.project, flow.binary) and any(
        use.is_returned for use in flow.of_result(call)
    )


def _assigned(flow: Flow, target: Name, span: Span) -> Effect:
    unit, code = target.unit, target.code
    if not variables.is_declared(target):
        if token_after(code, span.start)[0] == target.word:
            return Effect.SPANS
        if not variables.is_on_stack(flow.project, target):
            return Effect.UNKNOWN | Effect.KEEPS
        later = variables.rest_of(target, span.end)
        return Effect.UNKNOWN | (_variable(flow, later, "") if later else Effect.NONE)
    start = max(code.rfind(bound, 0, target.offset) for bound in (*";{}(", BOUNDARY))
    declared = unit.spelling(Span(start + 1, target.offset))
    variable = variables.rest_of(target, span.end)
    if "static" in declared.split():
        return Effect.UNKNOWN | Effect.KEEPS
    if variable is None or unit.macro_at(target.offset):
        return Effect.UNKNOWN
    return _variable(flow, variable, declared)


@remembered_in_cycles(Effect.NONE)
def _variable(flow: Flow, variable: Variable, declared: str) -> Effect:
    uses = variable.uses
    found = reduce(or_, (_occurrence(flow, name) for name in uses), Effect.NONE)
    if variables.captures(flow.project, variable):
        found |= Effect.UNKNOWN
    function = function_at(variable.unit, variable.scope.start)
    if uses and uses[0].offset < variable.scope.start:
        return Effect.UNKNOWN  # in a constructor's initialisers
    # What a constructor keeps lives only as long as its object.
    if function is not None and (function.runs_on_device or not function.head):
        found &= ~Effect.KEEPS
    if _TO_CONST.search(declared) and not found & Effect.CASTS:
        found &= ~(Effect.WRITES | Effect.STORES)
    return found


def _occurrence(flow: Flow, name: Name) -> Effect:
    before = token_before(name.code, name.offset)[0]
    after = token_after(name.code, name.span.end)[0]
    if before != "*" and (after in ("+=", "-=", "=") or _is_stepped(name, before, after)):
        return Effect.SPANS
    return _expression(flow, name.unit, name.span)


def _element(flow: Flow, unit: Unit, span: Span) -> Effect:
    code = unit.view(span.start)
    span = with_parentheses(unit, variables.with_conditional(unit, with_parentheses(unit, span)))
    (before, left), (after, _) = token_before(code, span.start), token_after(code, span.end)
    if before == "&":
        return Effect.SPANS | _expression(flow, unit, Span(left.start, span.end))
    if lexical.is_modified(code, span):
        return Effect.WRITES | Effect.STORES
    if after in (".", "["):
        return Effect.WRITES
    if _BINDS_REFERENCE.search(code, max(0, span.start - 100), span.start):
        return Effect.WRITES
    if before == BOUNDARY and after == BOUNDARY:
        return Effect.WRITES
    if before == "return" and (function := function_at(unit, span.start)):
        return Effect.WRITES if "&" in function.head else Effect.NONE
    if (found := variables.call_taking(unit, span)) is None:
        return Effect.NONE
    call, index = found
    behind = _parameters(flow, call, index)
    if _TAKES_VALUES.fullmatch(call.word) or (behind and all(map(_is_by_value, behind))):
        return Effect.NONE
    return Effect.WRITES


def _parameters(flow: Flow, call: Name, index: int) -> list[Variable]:
    return variables.parameters_behind(flow.project, flow.binary, call, index)


def _widened(unit: Unit, span: Span) -> Span:
    """The next larger expression that still points into the same memory."""
    code = unit.view(span.start)
    near = max(0, span.start - 80), span.start
    if cast := _C_CAST.search(code, *near) or _C_CAST_TO_INTEGER.search(code, *near):
        if token_after(code, span.end)[0] != "[":
            return Span(cast.start(), span.end)
        return span
    if (grouped := with_parentheses(unit, span)) != span:
        return grouped
    found = variables.call_taking(unit, span)
    if found is not None and found[0].word.endswith("_cast"):
        return found[0].whole
    before = token_before(code, span.start)[0]
    if token_after(code, span.end)[0] in ("+", "-") and before in ("=", "(", ",", "?", ":"):
        offset = lexical.up_to(code, span.end, (*";,)]}:?<>", "==", "!=", BOUNDARY))
        return Span(span.start, offset.end)
    return variables.with_conditional(unit, span)


def _is_stepped(name: Name, before: str, after: str) -> bool:
    """`p++` or `++p` as a statement of its own."""
    code = name.code
    if after in ("++", "--"):
        return variables.is_discarded(
            name.unit, Span(name.offset, token_after(code, name.span.end)[1].end)
        )
    start = token_before(code, name.offset)[1].start
    return before in ("++", "--") and variables.is_discarded(name.unit, Span(start, name.span.end))


def _is_by_value(variable: Variable) -> bool:
    return "&" not in variable.declared or "const" in variable.declared
