"""A Python literal that names architectures, and what its surroundings allow."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from migrator.checks.builds.flag_lists import assigned_name, has_fixed_length, holder_of, keyed_by
from migrator.checks.builds.gpus.plan import Entry
from migrator.checks.builds.gpus.spelling import LIST_NAME, OPTIONS
from migrator.core.grouping import group_by
from migrator.syntax.python.tree import Display, Tree, find, last_name, literal

_TORCH_LIST = "TORCH_CUDA_ARCH_LIST"


class Expression(NamedTuple):
    tree: Tree
    node: ast.expr

    @property
    def text(self) -> str:
        return self.tree.text(self.node)


@dataclass(eq=False)
class Literal:
    tree: Tree
    node: ast.expr
    entries: list[Entry]
    option: ast.expr | None = None
    """The item before it, if that is its `-gencode` or `-arch`."""
    users: list[Expression] = field(default_factory=list)
    """For numbers, the flags and lists that are made from them."""

    @property
    def is_all_entries(self) -> bool:
        within, text = self.tree.inside(self.node), self.tree.script.text
        starts = [within.start, *(entry.span.end for entry in self.entries)]
        ends = [*(entry.span.start for entry in self.entries), within.end]
        return not any(text[a:b].strip(" \t\n;,") for a, b in zip(starts, ends, strict=True))

    @property
    def row(self) -> ast.expr:
        """What goes with it: a tuple around it, if that stands for one architecture in a list."""
        row = holder_of(self.tree, self.node)
        if not isinstance(row, Display) or not isinstance(holder_of(self.tree, row), Display):
            return self.node
        is_one = (
            isinstance(row, ast.Tuple) if self.users else len(row.elts) == 1 + bool(self.option)
        )
        return row if is_one else self.node

    @property
    def override(self) -> ast.stmt | None:
        """The statement that always sets TORCH_CUDA_ARCH_LIST to it, and is not relied on."""
        statement, *above = self.tree.ancestors(self.node)
        if not isinstance(statement, ast.Assign) or keyed_by(self.tree, self.node) != _TORCH_LIST:
            return None
        is_set = "environ" in self.tree.text(statement.targets[0])
        is_alone = self.tree.script.text.count(_TORCH_LIST) == 1
        is_optional = any(isinstance(node, ast.If) for node in above)
        return statement if is_set and is_alone and not is_optional else None


def by_list(literals: list[Literal]) -> dict[ast.AST, list[Literal]]:
    return group_by(literals, lambda each: holder_of(each.tree, each.row) or each.node)


def whole_string(tree: Tree, part: ast.expr) -> ast.expr:
    """The expression that puts a string together from this part and others."""
    match above := tree.parent(part):
        case (
            ast.Constant()
            | ast.JoinedStr()
            | ast.BinOp(op=ast.Add() | ast.Mod())
            | ast.Attribute(attr="format")
        ):
            return whole_string(tree, above)
        case ast.Call(ast.Attribute()) if above.func is part:
            return whole_string(tree, above)
    return part


def option_of(node: ast.AST | None) -> str:
    text = literal(node) or ""
    return next((name for name, option in OPTIONS.items() if re.fullmatch(option, text)), "")


def list_values(tree: Tree) -> Iterator[tuple[ast.expr, str]]:
    """What the script gives to TORCH_CUDA_ARCH_LIST and its kin, each with that name."""
    for value in find(ast.expr, tree.root):
        key = keyed_by(tree, value)
        match tree.parent(value):
            case ast.AugAssign(ast.Subscript(slice=index), _, added) if added is value:
                key = literal(index)
            case ast.Call(function, [first, second]) if second is value:
                key = literal(first) if last_name(function) in ("setdefault", "putenv") else None
        if key and (name := LIST_NAME.search(key)) and name.end() == len(key):
            yield value, name[0]


def can_lose_items(tree: Tree, display: Display) -> bool:
    """Not what is unpacked, paired with another list or indexed."""
    match tree.parent(display):
        case ast.Starred():
            return isinstance(tree.parent(tree.parent(display) or display), Display)
        case ast.Call(function):
            return last_name(function) != "zip" and not has_fixed_length(tree, display)
        case ast.keyword():
            return True
        case ast.List() | ast.Tuple() | ast.Return() | ast.Dict():
            return isinstance(display, ast.List)
    return not has_fixed_length(tree, display) and not is_used_as(
        tree, display, r"{0}\[(?!-1\]|0\]|[\"'])|zip\(.*{0}\b|{0}\.remove\("
    )


def is_used_as(tree: Tree, value: ast.expr, pattern: str) -> bool:
    """`{0}` stands for the variable that gets the value."""
    name = assigned_name(tree, value)
    return bool(name and re.search(pattern.format(rf"\b{name}"), tree.script.text))
