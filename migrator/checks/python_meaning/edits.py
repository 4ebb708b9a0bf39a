"""Edits around an operand or an operator, which leave the operands' own text alone."""

import ast
import re

from migrator.core.fixes import Edit, Span
from migrator.syntax.python.tree import Tree

_PRIMARY = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


def with_method(tree: Tree, node: ast.expr, method: str, argument: str = "") -> list[Edit]:
    """`x.method()`, or `(a < b).method()`."""
    start, end = span = tree.outer_span(node)
    if isinstance(node, _PRIMARY) or span != tree.span(node):
        return [tree.insert(end, f".{method}({argument})")]
    return [tree.insert(start, "("), tree.insert(end, f").{method}({argument})")]


def wrapped(tree: Tree, node: ast.expr, opening: str, closing: str) -> list[Edit]:
    """Without the parentheses that it had for an operator's sake."""
    outer, inner = tree.outer_span(node), _bare(tree, node)
    return [
        tree.replace(Span(outer.start, inner.start), opening),
        tree.replace(Span(inner.end, outer.end), closing),
    ]


def sign_between(tree: Tree, left: ast.expr, right: ast.expr) -> Span:
    start, end = tree.outer_span(left).end, tree.outer_span(right).start
    found = re.compile(r"[^\s\\]+").search(tree.code, start, end)
    return Span(*found.span()) if found else Span(start, end)


def as_call(
    tree: Tree, whole: ast.expr | ast.stmt, operands: tuple[ast.expr, ...], *parts: str
) -> list[Edit]:
    """`a / b` with the three parts before, between and after its operands."""
    (left, right), (opening, between, closing) = operands, parts
    first, second = _bare(tree, left), _bare(tree, right)
    outer = tree.outer_span(whole)
    if "\n" not in tree.script.slice(outer):
        return [
            tree.replace(Span(outer.start, first.start), opening),
            tree.replace(Span(first.end, second.start), between),
            tree.replace(Span(second.end, outer.end), closing),
        ]
    # Line breaks and comments stay where they are.
    first, second = tree.outer_span(left), tree.outer_span(right)
    sign = sign_between(tree, left, right)
    before = tree.script.text[first.end : sign.start]
    after = tree.script.text[sign.end : second.start]
    gap = before + after.lstrip(" ") if "\n" in before else after or " "
    return [
        tree.insert(first.start, opening),
        tree.replace(Span(first.end, second.start), between.rstrip() + gap),
        tree.insert(second.end, closing),
    ]


def _bare(tree: Tree, node: ast.expr) -> Span:
    outer = tree.outer_span(node)
    is_needed = "\n" in tree.script.slice(outer) or isinstance(node, ast.NamedExpr)
    return outer if is_needed else tree.span(node)
