"""A `goto` or `case` may pass an initialisation in C, and may not in C++."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.checks.c_language.sites import mended, nodes
from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.rule.editing import delete_line, insert, insert_statement, replace
from migrator.rule.site import File
from migrator.syntax.cxx.declarations import Declaration, all_declared_by
from migrator.syntax.cxx.parsing import ancestors, span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_MESSAGE = "a jump passes this initialisation"
_BY_HAND = "Declare this before the jump, or put it in a block of its own."


def jumps(file: File) -> Iterator[Match]:
    unit = file.unit
    if unit.words.isdisjoint(("goto", "case")):
        return
    for node in nodes(unit, "declaration"):
        variables = all_declared_by(unit, node)
        if not any(map(_is_initialised, variables)) or variables[0].has_specifier("static"):
            continue
        try:
            if edits := _for_case(unit, node, variables) or _for_goto(unit, node, variables):
                yield mended(unit, span_of(node), _MESSAGE, edits)
        except Unfixable as reason:
            yield Match(unit.path, span_of(node), _MESSAGE, help=str(reason))


def _is_tensor(variable: Declaration) -> bool:
    """Or a pointer that is about to become one."""
    written = variable.unit.text_of(variable.type_node) + variable.decorations
    return bool(re.fullmatch(r"at::Tensor|TH\w*Tensor\*", written))


def _is_initialised(variable: Declaration) -> bool:
    return variable.value is not None or _is_tensor(variable)


def _for_case(unit: Unit, node: "Node", variables: list[Declaration]) -> list[Edit]:
    case = node.parent
    if case is None or case.type != "case_statement" or case.parent is None:
        return []
    later = Span(case.end_byte, case.parent.end_byte)
    if case.next_named_sibling is None:
        return []
    siblings = [child for child in case.named_children if child.type == "declaration"]
    words = [variable.name.word for s in siblings for variable in all_declared_by(unit, s)]
    if any(unit.occurrences_in(later, word) for word in words):
        return _split(unit, node, variables)
    colon = next(child for child in case.children if child.type == ":")
    return [insert(unit, colon.end_byte, " {"), insert(unit, case.end_byte, " }")]


def _for_goto(unit: Unit, node: "Node", variables: list[Declaration]) -> list[Edit]:
    block = next((a for a in ancestors(node) if a.type != "labeled_statement"), None)
    function = next((a for a in ancestors(node) if a.type == "function_definition"), None)
    if block is None or function is None or block.type != "compound_statement":
        return []
    scope = Span(node.end_byte, block.end_byte)
    labels = {
        unit.text_of(label.children[0])
        for label in nodes(unit, "labeled_statement")
        if scope.contains(label.start_byte)
    }
    passing = [
        jump.start_byte
        for jump in nodes(unit, "goto_statement")
        if span_of(function).contains(jump.start_byte)
        and not scope.contains(jump.start_byte)
        and unit.text_of(jump.child_by_field_name("label")) in labels
    ]
    if not passing:
        return []
    if not _is_tensor(variables[0]):
        return _split(unit, node, variables)
    # A tensor has a constructor, so even its bare declaration must precede the jump.
    first = next((s for s in block.named_children if span_of(s).contains(min(passing))), None)
    between = Span(first.start_byte, node.start_byte) if first else None
    words = [variable.name.word for variable in variables]
    if between is None or not all(span_of(block).contains(jump) for jump in passing):
        raise Unfixable(_BY_HAND)
    if any(unit.occurrences_in(between, word) for word in words):
        raise Unfixable(_BY_HAND)
    assignments = _assignments(unit, variables)
    rest = replace(unit, span_of(node), assignments) if assignments else None
    listed = ", ".join(variable.decorations + variable.name.word for variable in variables)
    bare = f"{unit.text_of(variables[0].type_node)} {listed};"
    hoisted = insert_statement(unit, between.start, bare)
    return [hoisted, rest or delete_line(unit, span_of(node))]


def _split(unit: Unit, node: "Node", variables: list[Declaration]) -> list[Edit]:
    """`T x = v;` becomes `T x; x = v;`, which a jump may pass."""
    if any(map(_is_tensor, variables)):
        raise Unfixable(_BY_HAND)
    edits = [insert(unit, node.end_byte, f" {_assignments(unit, variables)}")]
    for variable in variables:
        if variable.value is None:
            continue
        if variable.value.type == "initializer_list" or variable.name.after == "[":
            raise Unfixable(_BY_HAND)
        own = unit.code[variable.declarator.start_byte : variable.name.offset].rpartition("*")
        if "const" in own[2].split() or (not own[1] and variable.has_specifier("const")):
            raise Unfixable(_BY_HAND)
        end = variable.declarator.children[0].end_byte
        edits.append(replace(unit, Span(end, variable.declarator.end_byte), ""))
    return edits


def _assignments(unit: Unit, variables: list[Declaration]) -> str:
    values = ((variable.name.word, variable.value) for variable in variables)
    return " ".join(f"{word} = {unit.slice(span_of(value))};" for word, value in values if value)
