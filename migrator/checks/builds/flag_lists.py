"""How a Python script keeps its flags: in lists, `append` calls and strings that it splits."""

import ast
import re
from collections import defaultdict

from migrator.core.fixes import Edit, Span
from migrator.program.project import Project
from migrator.rule.python_editing import only_asks, remove_items, remove_statements
from migrator.syntax.python.tree import Display, Tree, last_name, literal

_NOT_FLAGS = re.compile(
    r"\b(print|warn\w*|info|debug|error|exit|\w*(Error|Exception)|replace|remove|std\w+\.write)$"
)
_PROSE = ("help", "description", "long_description")
_BY_POSITION = r"""(\[["']\w+["']\])?(\[\s*[-\d:]|\.(remove|index|pop)\((?!["']\w))"""
_PICKED_FROM = "The script picks from this list later. Remove the flag, and adjust that code."
_AS_VALUE = r"""(-Xcompiler|--compiler-options)["']\s*(\]\s*\+\s*|,\s*["'][ ,]["']\.join\()"""
_OPTION_NEEDS_IT = "`-Xcompiler` takes its value from this list. Remove the option with the flag."


def holder_of(tree: Tree, item: ast.expr) -> Display | ast.stmt | None:
    """The list that has the item, or the first statement of the block that appends it."""
    if isinstance(parent := tree.parent(item), Display):
        return parent
    statement = None if isinstance(item, Display) else adding_statement(tree, item)
    return tree.block(statement)[0] if isinstance(statement, ast.Expr) else None


def row_of(tree: Tree, item: ast.expr) -> list[ast.expr]:
    """The item with its neighbours: those of its list, or what its block appends to that list."""
    holder, call = holder_of(tree, item), tree.parent(item)
    if isinstance(holder, Display):
        return holder.elts
    if holder is None or not isinstance(call, ast.Call):
        return [item]
    calls = (statement.value for statement in tree.block(holder) if isinstance(statement, ast.Expr))
    alike = (
        c for c in calls if isinstance(c, ast.Call) and tree.text(c.func) == tree.text(call.func)
    )
    return [given for each in alike for given in each.args]


def neighbour(tree: Tree, item: ast.expr, step: int) -> ast.expr | None:
    """The item before (-1) or after (1) this one."""
    items = row_of(tree, item)
    index = items.index(item) + step
    return items[index] if 0 <= index < len(items) else None


def adding_statement(tree: Tree, value: ast.expr) -> ast.stmt | None:
    """The statement that does nothing but add `value` to a list."""
    match list(tree.ancestors(value))[:2]:
        case [ast.AugAssign(op=ast.Add()) as statement, _]:
            return statement
        case [ast.Call(ast.Attribute(attr=method), [given]), ast.Expr() as statement] if (
            given is value
        ):
            is_adder = method == ("extend" if isinstance(value, ast.List) else "append")
            is_adder |= method == "extend" and isinstance(value, ast.Tuple)
            return statement if is_adder else None
    return None


def is_split(tree: Tree, string: ast.expr) -> bool:
    match list(tree.ancestors(string))[:2]:
        case [ast.Attribute(attr="split"), ast.Call(args=[])] | [
            ast.Call(ast.Attribute(attr="split") | ast.Name("split"), [_]),
            _,
        ]:
            return True
    return False


def has_fixed_length(tree: Tree, display: Display) -> bool:
    """The parts of one word, a row of a table, and what is unpacked or indexed on the spot."""
    match tree.parent(display):
        case ast.BinOp(op=ast.Mod()) | ast.Subscript() | ast.Assign([ast.Tuple() | ast.List(), *_]):
            return True
        case ast.Call(ast.Attribute(ast.Constant("" | "="), "join")):
            return True
        case ast.List() | ast.Tuple():
            return isinstance(display, ast.Tuple)
    return False


def keyed_by(tree: Tree, value: ast.AST) -> str | None:
    """The key or the keyword that gets the value."""
    match tree.parent(value):
        case ast.Dict(keys, values) if isinstance(value, ast.expr) and value in values:
            return literal(keys[values.index(value)])
        case ast.Assign([ast.Subscript(slice=key)], assigned) if assigned is value:
            return literal(key)
        case ast.keyword(name):
            return name
    return None


def _assignment(tree: Tree, node: ast.expr) -> ast.Assign | None:
    return next((above for above in tree.ancestors(node) if isinstance(above, ast.Assign)), None)


def assigned_name(tree: Tree, node: ast.expr) -> str:
    """The variable that gets the value of which `node` is part."""
    statement = _assignment(tree, node)
    return last_name(statement.targets[0]) if statement else ""


def later_use(tree: Tree, item: ast.expr) -> str:
    """Why `flags[1:]` or the like would mean something else without the item, if it would."""
    statement, name = _assignment(tree, item), assigned_name(tree, item)
    if statement is None or not name:
        return ""
    if re.search(rf"{name}(?<!\w{name}){_BY_POSITION}", tree.script.text):
        return _PICKED_FROM
    items = statement.value.elts if isinstance(statement.value, Display) else []
    option = re.search(rf"{_AS_VALUE}{name}\b", tree.script.text)
    is_needed = option and items[:1] == [item] and (len(items) == 1 or "+" in option[2])
    return _OPTION_NEEDS_IT if is_needed else ""


def may_be_argument(tree: Tree, string: ast.expr) -> bool:
    """Whether a program may get it, as it does not get a message or a comment."""
    return not any(
        isinstance(above, ast.Compare | ast.Raise | ast.Assert)
        or (isinstance(above, ast.Expr) and not isinstance(above.value, ast.Call))
        or (isinstance(above, ast.keyword) and above.arg in _PROSE)
        or (isinstance(above, ast.Call) and _NOT_FLAGS.search(ast.unparse(above.func)))
        for above in tree.ancestors(string)
    )


def has_build_command(project: Project, tree: Tree) -> bool:
    """Whether `BuildExtension` is used here, or one import away."""
    own = tree.script
    return "BuildExtension" in own.text or any(
        "BuildExtension" in other.text
        and (_imports(own.text, other.path.stem) or _imports(other.text, own.path.stem))
        for other in project.python_around(own.path)
    )


def _imports(text: str, name: str) -> bool:
    pattern = rf"(?m)^\s*(from|import)\s+[\w.]*\b{re.escape(name)}\b"
    return bool(re.search(pattern, text))


def with_removals(tree: Tree, edits: list[Edit], doomed: list[ast.expr | ast.stmt]) -> list[Edit]:
    statements = [node for node in doomed if isinstance(node, ast.stmt)]
    lists: dict[Display, set[ast.expr]] = defaultdict(set)
    for item in dict.fromkeys(node for node in doomed if isinstance(node, ast.expr)):
        if isinstance(holder := holder_of(tree, item), Display):
            lists[holder].add(item)
        elif statement := adding_statement(tree, item):
            statements.append(statement)
    for display in sorted(lists, key=lambda display: len(tree.text(display))):
        is_emptied = len(lists[display]) == len(display.elts)
        empty = _left_idle(tree, display, lists) if is_emptied else display
        statement = empty if isinstance(empty, ast.For) else adding_statement(tree, empty)
        inner = [edit for edit in edits if tree.span(empty).covers(Span(edit.start, edit.end))]
        edits = [edit for edit in edits if edit not in inner]
        if is_emptied and statement:
            statements.append(statement)
        elif empty is display:
            edits.append(remove_items(tree, display, lists[display], inner))
        else:
            edits.append(_without_operand(tree, empty))
    return [*dict.fromkeys(edits), *remove_statements(tree, statements)]


def _left_idle(
    tree: Tree, emptied: Display, doomed: dict[Display, set[ast.expr]]
) -> ast.expr | ast.For:
    """The loop or choice with nothing left to do, unless it holds other flags or a comment."""
    match list(tree.ancestors(emptied))[:2]:
        case [ast.IfExp(test, ast.List() as yes, ast.List() as no) as choice, _]:
            is_idle = all(len(doomed.get(side, ())) == len(side.elts) for side in (yes, no))
            return (
                choice if is_idle and only_asks(test) and "#" not in tree.text(choice) else emptied
            )
        case [ast.For(orelse=[]) as loop, _] | [ast.comprehension(), ast.ListComp() as loop]:
            text = tree.text(loop).replace(tree.text(emptied), "", 1)
            return (
                emptied if re.search(r"#|(?:sm|compute)_\d|\bfor\b(?s:.*)\bfor\b", text) else loop
            )
    return emptied


def _without_operand(tree: Tree, empty: ast.expr | ast.For) -> Edit:
    """`flags + []` is `flags`, where that is not a variable which the sum copies."""
    match tree.parent(empty):
        case ast.BinOp(ast.List() as left, ast.Add(), right) if right is empty:
            span = Span(tree.outer_span(left).end, tree.outer_span(right).end)
            if "#" not in tree.script.slice(span):
                return tree.replace(span, "")
    return tree.replace(empty, "[]")
