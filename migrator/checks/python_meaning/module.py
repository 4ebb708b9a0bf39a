"""A Python file that may predate a change in meaning, and the two things that can be said of it."""

import ast
from collections.abc import Iterable, Iterator

from migrator.core.fixes import Edit, Fix, Match
from migrator.core.target import Release, dotted
from migrator.program.age.variables import predates_scalars
from migrator.program.age.verdict import WrittenFor
from migrator.program.dtypes import TENSORS_ARE_VARIABLES, Dtype
from migrator.program.project import Project
from migrator.program.python.liveness import may_run
from migrator.program.python.values.demands import cast_to, destinations, must_be_whole
from migrator.program.python.values.model import value_of
from migrator.program.python.values.operations import Operation, operation_on, operations_named
from migrator.program.python.values.value import Value
from migrator.rule.python_editing import import_module
from migrator.syntax.python.tree import Tree

Findings = Iterator[Match | None]

_KEEP_FLOATS = ("div", "floor_divide", "remainder", "fmod", "add", "sub", "mul")
_MAX_STEPS = 6


class Module:
    def __init__(self, project: Project, tree: Tree, written: WrittenFor) -> None:
        self.project, self.tree, self.written = project, tree, written

    def operations(self, *words: str) -> list[Operation]:
        return operations_named(self.tree, words)

    def is_before(self, release: Release) -> bool | None:
        """For 0.4, the file's own idioms count too."""
        if release == TENSORS_ARE_VARIABLES:
            return predates_scalars(self.project, self.tree.script)
        return self.written.is_before(release)

    def was_written(self, word: str) -> bool:
        """What this run wrote in place of a removed function has its meaning already."""
        original = self.project.original(self.tree.script.path)
        return original is not None and word in original.text

    def value(self, node: ast.expr) -> Value:
        return value_of(self.project, self.tree, node)

    def ends(self, operation: Operation) -> list[ast.AST]:
        return list(destinations(self.tree, operation.node))

    def is_index(self, operation: Operation, depth: int = _MAX_STEPS) -> bool:
        """Not if its variable is converted on some way there: the other ways keep the floats."""
        ends = self.ends(operation)
        if any(map(self._is_replaced_by_cast, ends)):
            return False
        further = filter(None, (operation_on(self.tree, end) for end in ends if depth))
        return any(must_be_whole(self.tree, end) for end in ends) or any(
            use.word in _KEEP_FLOATS and not use.is_in_place and self.is_index(use, depth - 1)
            for use in further
        )

    def _is_replaced_by_cast(self, node: ast.AST) -> bool:
        tree, use = self.tree, operation_on(self.tree, node)
        if not (isinstance(node, ast.Name) and use and use.call):
            return False
        return cast_to(tree, node) is Dtype.INTEGRAL and tree.assigned_name(use.call) == node.id

    def with_torch(self, node: ast.expr | ast.stmt) -> list[Edit]:
        is_bound = any(isinstance(b, ast.alias) for b in self.tree.bindings("torch", node))
        return [] if is_bound else import_module(self.tree, "torch", node)

    def restored(
        self, node: ast.expr | ast.stmt, rule: str, message: str, edits: Iterable[Edit]
    ) -> Match | None:
        if may_run(self.project, self.tree, node) is False:
            return None
        changes = () if self.tree.is_in_f_string(node) else tuple(edits)
        fix = Fix(changes) if changes else None
        return Match(self.tree.script.path, self.tree.span(node), message, fix, rule=rule)

    def doubted(
        self, node: ast.expr | ast.stmt, message: str, release: Release, cure: str
    ) -> Match:
        advice = f"To keep the old result, {cure}."
        if self.is_before(release) is None:
            advice = (
                f"The code may be older or newer than {dotted(release)} ({self.written.evidence}); "
                f"`--from-torch` settles that. {advice}"
            )
        path, span = self.tree.script.path, self.tree.span(node)
        return Match(path, span, message, None, advice, rule="python-changed-meaning")
