"""Puts a truth value in an expression's place, and drops the code that then cannot run."""

import ast
import re

from migrator.core.fixes import Edit, Span
from migrator.rule.python_editing import only_asks, remove_statements, rendered
from migrator.syntax.python.tree import Located, Tree, find

_JUMPS = (ast.Return, ast.Continue, ast.Break)
_OUTLASTS_BRANCH = (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)


def folded(tree: Tree, node: ast.expr, value: bool) -> list[Edit]:
    """No `if True:` and no dead branch is left, where the layout allows that."""
    match parent := tree.parent(node):
        case ast.UnaryOp(ast.Not()):
            return folded(tree, parent, not value)
        case ast.BoolOp():
            return _in_operation(tree, parent, node, value)
        case ast.IfExp(test, body, orelse) if test is node:
            return [tree.replace(parent, _outer_text(tree, body if value else orelse))]
        case ast.If() if edits := _in_branch(tree, parent, value):
            return edits
        case ast.Assert(test) if test is node and value:
            return remove_statements(tree, [parent])
    return [tree.replace(node, str(value))]


def _in_operation(tree: Tree, whole: ast.BoolOp, node: ast.expr, value: bool) -> list[Edit]:
    at, spans = whole.values.index(node), [tree.outer_span(each) for each in whole.values]
    is_test = _is_tested(tree, whole)
    if value == isinstance(whole.op, ast.Or):
        if at == 0 or (is_test and all(map(only_asks, whole.values[:at]))):
            return folded(tree, whole, value)
        return [tree.replace(Span(spans[at].start, spans[-1].end), str(value))]
    if at + 1 < len(spans):
        return [tree.replace(Span(spans[at].start, spans[at + 1].start), "")]
    if is_test:
        return [tree.replace(Span(spans[at - 1].end, spans[at].end), "")]
    return [tree.replace(node, str(value))]


def _is_tested(tree: Tree, node: ast.expr) -> bool:
    """Whether only its truth counts."""
    parent = tree.parent(node)
    if isinstance(parent, ast.BoolOp):
        return _is_tested(tree, parent)
    return getattr(parent, "test", None) is node or isinstance(getattr(parent, "op", None), ast.Not)


def _outer_text(tree: Tree, node: ast.expr) -> str:
    return tree.script.slice(tree.outer_span(node))


def _in_branch(tree: Tree, branch: ast.If, value: bool) -> list[Edit]:
    kept, dead = (branch.body, branch.orelse) if value else (branch.orelse, branch.body)
    siblings = tree.block(branch)
    cut_off = (
        siblings[siblings.index(branch) + 1 :] if kept and isinstance(kept[-1], _JUMPS) else []
    )
    outer = (n for n in find(ast.AST, *dead, *cut_off) if tree.scope(n) is tree.scope(branch))
    if any(isinstance(node, _OUTLASTS_BRANCH) for node in outer):
        return []
    start, end = tree.span(branch).start, _end_with_comments(tree, branch, branch)
    if cut_off:
        end = tree.lines(cut_off[-1]).end
    lines = Span(tree.lines(branch).start, end)
    if not kept:
        is_alone = tree.block(branch) == [branch] and tree.parent(branch) is not tree.root
        needs_pass = is_alone and not _is_elif(tree, branch)
        if (
            needs_pass
            and isinstance(above := tree.parent(branch), ast.If)
            and branch in above.orelse
        ):
            keyword_at = tree.code.index("else", tree.span(above.body[-1]).end)
            return [tree.replace(Span(tree.code.rfind("\n", 0, keyword_at) + 1, end), "")]
        return [tree.replace(branch, "pass") if needs_pass else tree.replace(lines, "")]
    if _is_elif(tree, kept[0]):
        keyword = "elif" if _is_elif(tree, branch) else "if"
        return [tree.replace(Span(start, tree.span(kept[0]).start + len("elif")), keyword)]
    after = tree.outer_span(branch.test).end if value else tree.span(branch.body[-1]).end
    colon, last = tree.code.index(":", after), _end_with_comments(tree, kept[-1], branch)
    rest = [tree.replace(Span(last, end), "")] if last < end else []
    if _is_elif(tree, branch):
        return [tree.replace(Span(start, colon), "else"), *rest]
    if tree.indent(kept[0]) is None:
        return [tree.replace(Span(start, tree.span(kept[0]).start), ""), *rest]
    block = Span(tree.code.index("\n", colon) + 1, last)
    text = rendered(tree, block, _dedents(tree, block, kept, tree.indent(branch) or ""))
    return [tree.replace(lines, text)]


def _end_with_comments(tree: Tree, last: ast.stmt, branch: ast.If) -> int:
    """The comments below a statement belong to it while they are deeper than the `if`."""
    comments = re.compile(rf"(?:{tree.indent(branch)}[ \t]+#.*\n)*")
    found = comments.match(tree.script.text, end := tree.lines(last).end)
    return found.end() if found else end


def _is_elif(tree: Tree, statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and tree.text(statement).startswith("elif")


def _dedents(tree: Tree, block: Span, statements: list[ast.stmt], indent: str) -> list[Edit]:
    """The lines of a string keep their margin, unless it is a docstring."""
    strings: list[Located] = [*find(ast.Constant, *statements), *find(ast.JoinedStr, *statements)]
    fixed = [tree.span(s) for s in strings if not isinstance(tree.parent(s), ast.Expr)]
    margins = re.compile(f"(?m)^{tree.indent(statements[0])}").finditer(tree.script.text, *block)
    return [
        tree.replace(Span(*margin.span()), indent)
        for margin in margins
        if not any(span.start < margin.start() < span.end for span in fixed)
    ]
