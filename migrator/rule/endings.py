"""Whether a function's body can reach its closing brace, and adding a statement there."""

import re
from typing import TYPE_CHECKING

from migrator.core.fixes import Edit, Span
from migrator.core.regex import lazy_regex
from migrator.rule.editing import indentation, insert
from migrator.syntax.cxx.lexical import skip_space_back, token_before
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_LEAVES = lazy_regex(r"(THError|AT_ERROR|exit|abort)\s*\(|TORCH_CHECK\s*\(\s*false\b")
_ENDS_IN_RETURN = lazy_regex(r"[;{}]\s*(return)\b[^;]*;[\s;]*\}\Z")


def always_leaves(unit: Unit, body: Span) -> bool:
    conditions = unit.conditions_at(body.start)
    if last := _ENDS_IN_RETURN.search(unit.view(body.start), *body):
        return unit.conditions_at(last.start(1)) == conditions
    is_plain = not any(body.contains(branch.start) for branch in unit.directives.branches)
    return is_plain and leaves(unit, unit.node_at(body))


def leaves(unit: Unit, node: "Node | None") -> bool:
    """False where in doubt: a `return` too many does no harm."""
    if node is None:
        return False
    if node.type in ("compound_statement", "else_clause", "labeled_statement"):
        return bool(node.named_children) and leaves(unit, node.named_children[-1])
    if node.type == "if_statement":
        sides = map(node.child_by_field_name, ("consequence", "alternative"))
        return all(leaves(unit, side) for side in sides)
    is_jump = node.type in ("return_statement", "goto_statement", "throw_statement")
    return is_jump or bool(_LEAVES.match(unit.text_of(node)))


def at_end(unit: Unit, body: Span, statement: str) -> Edit:
    brace = body.end - 1
    line = unit.text.rfind("\n", 0, brace) + 1
    # A macro call with no semicolon may be a whole statement, or may want one.
    lead = "" if token_before(unit.view(brace), brace)[0] in (";", "{", "}") else "; "
    if unit.text[line:brace].strip():
        return insert(unit, skip_space_back(unit.text, brace), f" {lead}{statement}")
    first = re.compile(r"\S").search(unit.view(brace), body.start + 1, brace)
    indent = indentation(unit, first.start()) if first else "  "
    return insert(unit, line, f"{indent}{lead}{statement}\n")
