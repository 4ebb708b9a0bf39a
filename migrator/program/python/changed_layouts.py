"""Tensors in Python that old PyTorch made contiguous, and that keep their operand's order now."""

import ast
from collections.abc import Iterable

from migrator.catalogue.layouts import TRANSPOSED, is_strided, layout_change
from migrator.program.age.verdict import WrittenFor
from migrator.program.python.repository import Repository
from migrator.program.python.tensor_layouts import Layout, LayoutReader
from migrator.program.python.values import options
from migrator.program.python.values.operations import operation_at
from migrator.program.python.values.value import TENSOR
from migrator.syntax.python.tree import Tree


class ChangedLayouts(LayoutReader):
    def __init__(self, repository: Repository, written: WrittenFor) -> None:
        super().__init__(repository)
        self._written = written

    def was_contiguous(self, tree: Tree, node: ast.expr) -> bool:
        """And need no longer be, since the code transposed what it is computed from."""
        return self.expression(tree, node) is Layout.LIKE_CHOSEN

    def _expression(self, tree: Tree, node: ast.expr) -> Layout:
        operation = operation_at(tree, node)
        if operation is None or operation.is_in_place or operation.given("memory_format"):
            return super()._expression(tree, node)
        is_cast = operation.word == "type" or options.named(operation.word, TENSOR)
        word, operands = "to" if is_cast else operation.word, operation.operands[:2]
        is_reduction = word in ("max", "min") and (
            not operands[1:] or isinstance(operands[1], ast.Constant)
        )
        if is_reduction or word in ("reshape", "flatten", "nonzero"):
            return Layout.UNKNOWN
        if word in ("cpu", "cuda") or not is_strided(word, TRANSPOSED):
            return super()._expression(tree, node)
        found = self._if_chosen(tree, operands[:1] if word in ("to", "type_as") else operands)
        change = layout_change(word, TRANSPOSED)
        is_changed = change and self._written.is_before(change.last) is not False
        return min(found, Layout.LIKE_CHOSEN) if is_changed else found

    def _if_chosen(self, tree: Tree, nodes: Iterable[ast.expr | None]) -> Layout:
        found = self._any_of(tree, nodes)
        return found if found >= Layout.LIKE_CHOSEN else Layout.UNKNOWN
