"""Takes away an import once the calls that it served are ported."""

import ast
import re
from collections.abc import Collection

from migrator.core.fixes import Edit, Span
from migrator.program.project import Project
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import remove_statements
from migrator.syntax.python.tree import Tree, bound_name, literal

Import = ast.Import | ast.ImportFrom


def head_of(node: ast.expr) -> ast.expr:
    """The `a` of `a.b.c`."""
    return head_of(node.value) if isinstance(node, ast.Attribute) else node


def import_behind(tree: Tree, head: ast.expr) -> Import | None:
    bindings = tree.bindings(head.id, head) if isinstance(head, ast.Name) else []
    statement = tree.parent(bindings[0]) if len(bindings) == 1 else None
    return statement if isinstance(statement, ast.Import | ast.ImportFrom) else None


def without_unused(
    project: Project, tree: Tree, statement: Import, gone: Collection[ast.expr]
) -> list[Edit]:
    """`gone` are the names that the fixes take out of the file."""
    unused = [alias for alias in statement.names if _loses_all(project, tree, alias, gone)]
    if len(unused) == len(statement.names):
        return remove_statements(tree, [statement])
    edits = []
    last = [alias for alias in statement.names if alias not in unused][-1]
    for alias in unused:
        span, place = tree.span(alias), statement.names.index(alias)
        if re.fullmatch(r"\s*\w+( as \w+)?,\s*", tree.script.slice(tree.lines(alias))):
            span = tree.lines(alias)
        elif place < statement.names.index(last):
            span = Span(span.start, tree.span(statement.names[place + 1]).start)
        else:
            span = Span(tree.span(statement.names[place - 1]).end, span.end)
        if "#" not in tree.script.slice(span):
            edits.append(tree.replace(span, ""))
    return edits


def _loses_all(project: Project, tree: Tree, alias: ast.alias, gone: Collection[ast.expr]) -> bool:
    word = bound_name(alias)
    uses = [
        use
        for use in tree.mentions(word)
        if (isinstance(use, ast.Name) and alias in tree.bindings(word, use))
        or (literal(use) and "__all__" in tree.code)
    ]
    is_library = "." not in tree.imported(alias)
    if is_library or not uses or any(use not in gone for use in uses):
        return False
    return tree.scope(alias) is not tree.root or not _may_be_imported(project, tree, word)


def _may_be_imported(project: Project, tree: Tree, word: str) -> bool:
    path = tree.script.path
    module = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
    takes = re.compile(rf"[ .]{module}(\.{word}\b| +import +(\*|(\([^)]*|.*)\b{word}\b))")
    others = (s for s in Repository.around(project, tree.script).scripts if s.path != path)
    return any(word in script.text and takes.search(script.text) for script in others)
