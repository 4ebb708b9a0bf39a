"""`tensor.type()`, rewritten according to what is done with it."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx import aten
from migrator.program.cxx.scopes import surroundings
from migrator.program.project import Project
from migrator.rule.editing import copied, has_side_effects, operand, replace, splice
from migrator.rule.site import File, Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name, enclosing_call, names, with_parentheses
from migrator.syntax.cxx.functions import Function, function_at
from migrator.syntax.cxx.parsing import span_of

_QUERIES = {
    **{word: f"{word}()" for word in ("is_cuda", "is_sparse", "is_sparse_csr", "layout")},
    "scalarType": "scalar_type()",
    "device_type": "device().type()",
    "typeMeta": "dtype()",
    "backend": "options().backend()",
    "toString": "toString()",
    "elementSizeInBytes": "element_size()",
}
_SURVIVING_MEMBERS = {
    *(_QUERIES.keys() - {"elementSizeInBytes"}),
    *("options", "toScalarType", "toBackend", "cpu", "cuda", "hip", "copy", "is_undefined"),
}
_PRINTF = lazy_regex(r"\w*printf|THError|THArgCheck|THAssertMsg")
_MESSAGE_MACROS = lazy_regex(r"(AT|TORCH)_(CHECK|ASSERTM?|ERROR|WARN|INTERNAL_ASSERT)")
_SETS_DEVICE = lazy_regex(r"\b(cudaSetDevice|set_device|set_index|AutoGPU|\w*(CUDA|Device)Guard)\b")
_QUERY_OF_SCALAR_TYPE = lazy_regex(r"scalar_type\s*\(\s*\)\s*\.")
_BLOCKER = "aten-type"


def tensor_type(site: Site) -> Match | None:
    name = site.name
    if name.receiver is None or name.arguments is None or name.arguments.items:
        return None
    receiver = as_name(site.unit, name.receiver)
    if receiver is not None and receiver.word == "device" and receiver.arguments is not None:
        return None
    member = name.next_member
    is_telling = member is not None and member.word in _QUERIES and not site.has_namesake
    found = site.types.of_receiver(name, ask_clang=not is_telling)
    if (
        found is None
        and not is_telling
        and (site.has_namesake or not _in_options_role(site, name.whole))
    ):
        return site.kept("`.type()` on an object that may not be a tensor")
    if found not in (None, ctype.TENSOR):
        return None
    return _with_member(site, member) if member is not None else _as_value(site)


def _with_member(site: Site, member: Name) -> Match:
    name, unit = site.name, site.unit
    items = member.arguments.items if member.arguments else None
    both = Span(name.offset, member.whole.end)
    rule = "tensor-type" if member.word in _SURVIVING_MEMBERS else _BLOCKER
    message = f"`.type().{member.word}()` is {'gone' if rule == _BLOCKER else 'deprecated'}"
    if member.word == "toString" and _is_printf_value(site, member.whole):
        # It returned a C string once. A std::string would compile here, and print garbage.
        return site.fixed(splice(unit, both, ["toString().c_str()"]), message, _BLOCKER)
    if member.word in _QUERIES and items == []:
        return site.fixed(splice(unit, both, [_QUERIES[member.word]]), message, rule)
    if member.word == "options" and items == []:
        return site.fixed(splice(unit, both, [_options(site)]), message, rule)
    if member.word == "toScalarType" and items and _in_options_role(site, member.whole):
        edits = splice(unit, both, [f"{_options(site)}.dtype(", items[0], ")"])
        return site.fixed(edits, message, rule)
    return site.reported(message, rule=rule)


def _is_printf_value(site: Site, span: Span) -> bool:
    around = enclosing_call(site.unit, span)
    if around is None:
        return False
    return around[0].scopes == ("migrate_thc",) or bool(_PRINTF.fullmatch(around[0].word))


def _as_value(site: Site) -> Match:
    name, unit = site.name, site.unit
    span = with_parentheses(unit, name.whole)
    call = Span(name.offset, name.whole.end)
    around = enclosing_call(unit, span)
    message = "`.type()` is deprecated"
    if around is not None and around[0].word == "toType" and around[0].access:
        from migrator.checks.tensors.strided_like import conversion_edits

        edits = [*conversion_edits(site, around[0]), replace(unit, call, _options(site))]
        return site.fixed(edits, "`toType` no longer takes a tensor's type", _BLOCKER)
    if _in_options_role(site, span):
        return site.fixed([replace(unit, call, _options(site))], message, "tensor-type")
    is_message = around is not None and _MESSAGE_MACROS.fullmatch(around[0].word)
    if is_message or (name.before == "<<" and name.after in ("<<", ";")):
        return site.fixed([replace(unit, name.span, "toString")], message, "tensor-type")
    return _compared(site, span) or site.reported(message, rule="tensor-type")


def _in_options_role(site: Site, span: Span) -> bool:
    around = enclosing_call(site.unit, span)
    if around is None:
        return False
    callee, index = around
    if callee.access:
        is_tensor = site.types.of_receiver(callee) in (None, ctype.TENSOR)
        return is_tensor and (callee.word.startswith("new_") or (callee.word, index) == ("to", 0))
    is_torch = site.types.is_in_torch_namespace(callee)
    if callee.word == "TensorOptions":
        return is_torch
    if not callee.scopes and site.project.own_definitions(site.unit, callee.word):
        return False
    return is_torch and callee.word in aten.FACTORIES and index > 0


def _options(site: Site) -> str:
    """type() named no GPU, so the current one was meant. That matters where the code picks one."""
    name, unit = site.name, site.unit
    tensor = copied(unit, name.receiver) if name.receiver else ""
    is_its_own = re.compile(rf"(?<![\w.]){re.escape(tensor)}(?!\w)").search
    if all(map(is_its_own, _last_picks(site.project, name, set()))):
        return "options()"
    if name.receiver and has_side_effects(unit, name.receiver):
        raise Unfixable("Keep the tensor in a variable, then run again.")
    link = "->" if name.through_pointer else "."
    return f"options().device({tensor}{link}device().type())"


def _last_picks(project: Project, place: Name, seen: set[Function]) -> Iterator[str]:
    """The statements that last chose a GPU on the ways to `place`, in its callers too."""
    unit, function = place.unit, function_at(place.unit, place.offset)
    if function is None or function in seen:
        return
    head = unit.code[function.body.start : place.offset]
    if picks := list(_SETS_DEVICE.finditer(head)):
        yield head[picks[-1].start() :].partition(";")[0]
        return
    seen.add(function)
    for use in project.uses(project.neighbours(unit), function.name.word):
        yield from _last_picks(project, use, seen)


def _compared(site: Site, span: Span) -> Match | None:
    unit = site.unit
    sides = _sides(site, span)
    if sides is None:
        return None
    left, symbol, right = sides
    other = site.type_of(right if left == span else left)
    if other == ctype.SCALAR_TYPE:
        message = "`.type()` can no longer be compared with a ScalarType"
        return site.fixed([replace(unit, site.name.span, "scalar_type")], message, _BLOCKER)
    if other not in (None, ctype.TYPE_PROPERTIES):
        return None
    first, second = (_as_options(site, side) for side in (left, right))
    if first is None or second is None:
        return None
    whole = Span(left.start, right.end)
    text = f"{'!' * (symbol == '!=')}{first}.type_equal({second})"
    edit: Edit = replace(unit, whole, text)
    return site.fixed([edit], "`.type()` is deprecated", "tensor-type")


def _sides(site: Site, span: Span) -> tuple[Span, str, Span] | None:
    """The operands of the `==` or `!=` that has `span` as one of them."""
    for node in surroundings(site.unit, site.name.offset):
        if node.type == "binary_expression" and node.children[1].type in ("==", "!="):
            left, right = span_of(node.children[0]), span_of(node.children[2])
            return (left, node.children[1].type, right) if span in (left, right) else None
    return None


def _as_options(site: Site, span: Span) -> str | None:
    unit = site.unit
    call = as_name(unit, span)
    if call is not None and call.word == "type" and call.arguments and call.receiver:
        if site.types.of_receiver(call) in (None, ctype.TENSOR):
            return copied(unit, Span(span.start, call.offset)) + "options()"
    return (
        f"{operand(unit, span)}.options()" if site.type_of(span) == ctype.TYPE_PROPERTIES else None
    )


def scalar_type_query(file: File) -> Iterator[Match]:
    """What is left when every `.type()` has been replaced by `.scalar_type()` as text."""
    unit = file.unit
    if not unit.findall(_QUERY_OF_SCALAR_TYPE, "scalar_type") or not file.project.uses_torch(unit):
        return
    for name in names(unit, "scalar_type"):
        site = file.at(name)
        member = name.next_member if name.receiver and name.arguments else None
        if member is None or member.word not in _QUERIES or member.arguments is None:
            continue
        found = site.types.of_receiver(name)
        if found == ctype.TENSOR or (found is None and not site.has_namesake):
            both = Span(name.offset, member.whole.end)
            yield site.fixed(splice(unit, both, [_QUERIES[member.word]]))
