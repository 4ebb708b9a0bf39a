"""The conditions under which a Python script uses an architecture."""

import ast
import re

from migrator.checks.builds.gpus.plan import Branches
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import origins, values_of
from migrator.syntax.python.tree import Tree, find, literal

_ASKS_GPU = re.compile(r"get_device_(capability|properties|name)|nvidia-smi|compute_capability")
_SETTING = re.compile(r"(?i)nvcc|cxx|cuda|flags|args")


def branches(tree: Tree, node: ast.AST) -> Branches:
    found: set[tuple[ast.AST, int]] = set()
    for above in tree.ancestors(node):
        if isinstance(above, ast.If | ast.IfExp):
            found.add((above, int(not _is_body(above, node))))
        elif (row := _table_row(above, node)) is not None:
            found.add((above, row))
        elif isinstance(above, ast.ExceptHandler | ast.match_case):
            found.add((above, 0))
        node = above
    return frozenset(found)


def is_unreachable(build: BuildModel, tree: Tree, node: ast.AST) -> bool:
    """Whether only another version, or an old GPU at hand, leads here."""
    if build.runs(node) is False:
        return True
    for above in tree.ancestors(node) if _ASKS_GPU.search(tree.script.text) else ():
        if _table_row(above, node) is not None:
            return True
        if isinstance(above, ast.If | ast.IfExp) and node is not above.test:
            picks_one = re.search(
                r"==|<| in " if _is_body(above, node) else ">", tree.text(above.test)
            )
            if picks_one and _comes_from_gpu(build, above.test):
                return True
        node = above
    return False


def asks_for_gpu(build: BuildModel, tree: Tree, node: ast.expr) -> bool:
    """Whether the value, or a condition around it, comes from the GPU at hand."""
    tests = [above.test for above in tree.ancestors(node) if isinstance(above, ast.If | ast.IfExp)]
    return bool(_ASKS_GPU.search(tree.script.text)) and _comes_from_gpu(build, node, *tests)


def _is_body(choice: ast.If | ast.IfExp, child: ast.AST) -> bool:
    return child in choice.body if isinstance(choice, ast.If) else child is choice.body


def _table_row(parent: ast.AST, child: ast.AST) -> int | None:
    """The number of a dictionary's entry, unless its key names a setting of the build."""
    rows = zip(parent.keys, parent.values, strict=True) if isinstance(parent, ast.Dict) else ()
    for index, (key, value) in enumerate(rows):
        if key and child in (key, value) and not _SETTING.search(literal(key) or ""):
            return index
    return None


def _comes_from_gpu(build: BuildModel, *nodes: ast.expr) -> bool:
    behind = origins(
        *(value for part in find(ast.expr, *nodes) for value in values_of(build, part))
    )
    return any(_ASKS_GPU.search(tree.text(node)) for node, tree in behind.items())
