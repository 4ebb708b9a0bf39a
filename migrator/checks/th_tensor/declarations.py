"""`THFloatTensor *x` becomes `at::Tensor x`: the handle is shared, as the pointer was."""

import re

from migrator.checks.th_tensor.names import Family
from migrator.checks.th_tensor.port import TensorPort
from migrator.checks.th_tensor.values import THValues
from migrator.core.fixes import Span, Unfixable
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, is_null_pointer
from migrator.syntax.cxx.declarations import forward_declaration
from migrator.syntax.cxx.lexical import BOUNDARY, token_after, token_before
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_STAR = re.compile(r"\s*(?:const\s*)?\*(?:\s*(?:__restrict(?:__)?|restrict)\b)?[ \t]*")
_DECLARED = re.compile(r"(?:[\s*&>]|const\b)*(?:\w+::)*([A-Za-z_]\w*)")
_OWNS_NOTHING = "Memory from malloc cannot hold an at::Tensor. Use std::vector<at::Tensor>."


def port_type(port: TensorPort, values: THValues, name: Name) -> list[Name]:
    """Also returns the names that are declared with the type."""
    unit, code = name.unit, name.code
    start = name.qualified_span.start
    while (before := token_before(code, start))[0] in ("const", "struct"):
        start = before[1].start
    if forward := forward_declaration(name):
        port.delete_statement(unit, forward)
        return []
    star = _STAR.match(code, name.span.end)
    if star is None or name.is_pasted:
        raise Unfixable(f"Only a pointer to `{name.word}` can become an at::Tensor. Spell it so.")
    following, closing = token_after(code, star.end())
    outer = token_before(code, before[1].start)[0]
    if before[0] == "(" and outer == "sizeof":
        raise Unfixable(_OWNS_NOTHING)
    if before[0] == "<" and outer.endswith("_cast"):
        _drop_named_cast(port, values, Name(unit, outer, token_before(code, before[1].start)[1][0]))
        return []
    is_cast = before[0] == "(" and not lexical.follows_operand(code, before[1].start)
    if is_cast and following == ")":
        _drop_cast(port, values, unit, Span(before[1].start, closing.end))
        return []
    if is_cast and following == "*":
        raise Unfixable(_OWNS_NOTHING)
    is_spaced = following in ("*", "&") and code[name.span.end] == " "
    space = " " if is_spaced or following not in (",", ")", ">", "*", "&", "[") else ""
    end = lexical.skip_space_back(code, star.end())
    if unit.text[end : star.end()].strip() or code[star.end()] in ("\n", BOUNDARY):
        port.replace(unit, Span(start, end), "at::Tensor")  # a comment or a line end follows
    else:
        port.replace(unit, Span(start, star.end()), "at::Tensor" + space)
    starts = [star.end(), *_further_declarators(port, unit, star.end())]
    found = (_DECLARED.match(code, offset) for offset in starts)
    return [Name(unit, match[1], match.start(1)) for match in found if match]


def _further_declarators(port: TensorPort, unit: Unit, position: int) -> list[int]:
    code, starts = unit.view(position - 1), []
    while True:
        token, span = token_after(code, position)
        position = span.end
        if token in ("(", "[") or (token == "{" and token_before(code, span.start)[0] != ")"):
            position = (lexical.closing_bracket(code, span.start) or span.start) + 1
        elif token == "," and (star := _STAR.match(code, position)):
            first = code.index("*", position)
            end = lexical.skip_space_back(code, star.end())
            if unit.text[first - 1].isspace() and not unit.text[end : star.end()].strip():
                end = star.end()
            port.replace(unit, Span(first, end), "")
            starts.append(position := star.end())
        elif token in (",", ";", ")", "{", "}", "", BOUNDARY):
            return starts


def _drop_cast(port: TensorPort, values: THValues, unit: Unit, cast: Span) -> None:
    first = token_after(unit.view(cast.start), cast.end)[1]
    if is_null_pointer(unit, first):
        port.replace(unit, Span(cast.start, first.end), "at::Tensor()")
        return
    node = unit.node_around(Span(cast.start, first.end))
    value = node.child_by_field_name("value") if node and node.type == "cast_expression" else None
    _require_tensor(values, unit, span_of(value) if value else None)
    port.replace(unit, Span(cast.start, first.start), "")


def _drop_named_cast(port: TensorPort, values: THValues, cast: Name) -> None:
    value = _require_tensor(values, cast.unit, next(iter(cast.argument_spans), None))
    port.replace(cast.unit, cast.whole, "(", value, ")")


def _require_tensor(values: THValues, unit: Unit, value: Span | None) -> Span:
    if value is None or not isinstance(values.of(unit, value), Family):
        raise Unfixable(
            "This makes a tensor out of another kind of pointer. Pass the at::Tensor itself."
        )
    return value
