"""Operators that are looked up by name, with `torch._C._jit_get_operation`."""

import ast
import re
from collections.abc import Iterator

from migrator.catalogue.target import target
from migrator.checks.python.calls.binding import assigned_value
from migrator.checks.python.calls.spelling import define_helper, localized
from migrator.checks.python.calls.table import entries_for
from migrator.core.fixes import Edit, Fix, Match, Unfixable
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.liveness import may_run
from migrator.program.python.losses.loss import loss_of
from migrator.rule.python_imports import orphans, remove_imports
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name, literal

_LOOKUP = "torch._C._jit_get_operation"
_RETURNS_TUPLE = "torch 1.12"
_QUALIFIED = re.compile(r"(\w+)::(\w+)")


def port_lookups(file: ScriptFile) -> Iterator[Match]:
    tree, project = Tree.of(file.script), file.project
    if tree is None:
        return
    for call in _lookups(project, tree):
        if may_run(project, tree, call) is not False and (match := _port(file, tree, call)):
            yield match


def looked_up_in_tuple(project: Project, tree: Tree, node: ast.expr) -> str:
    """The operator of `op, _ = lookup(name)` or `op = lookup(name)[0]`, for a use of `op`."""
    if not isinstance(node, ast.Name) or "_jit_get_operation" not in tree.script.words:
        return ""
    bindings = tree.bindings(node.id, node)
    above = tree.ancestors(bindings[0]) if len(bindings) == 1 else ()
    statement = next((each for each in above if isinstance(each, ast.stmt)), None)
    for call in find(ast.Call, statement) if statement else ():
        if _is_lookup(project, tree, call) and _first_of(tree, call, node.id):
            name = _attribute(call.args[0])
            # One that went is ported where it is looked up.
            return "" if loss_of(name) else name
    return ""


def _lookups(project: Project, tree: Tree) -> list[ast.Call]:
    return [call for call in find(ast.Call, tree.root) if _is_lookup(project, tree, call)]


def _is_lookup(project: Project, tree: Tree, call: ast.Call) -> bool:
    return len(call.args) == 1 and library_name(project, tree, call.func) == _LOOKUP


def _port(file: ScriptFile, tree: Tree, call: ast.Call) -> Match | None:
    names = [_attribute(each) for each in _alternatives(_chosen(tree, call))]
    lost = [loss for name in names if (loss := loss_of(name))]
    message = lost[0].message if lost else file.rule.message
    if lost and literal(call.args[0]) and not entries_for(names[0]):
        return None  # It has no successor, and the general rule says so.
    if _expects_tuple(tree, call):
        if not lost:
            return None
    elif not target().has_reached(_RETURNS_TUPLE) and not any(map(entries_for, names)):
        return None
    path, span = tree.script.path, tree.span(call)
    try:
        edits = _by_attribute(file.project, tree, call) if all(names) else _by_index(tree, call)
    except Unfixable as reason:
        return Match(path, span, message, help=str(reason))
    edits += remove_imports(tree, orphans(file.project, tree, edits))
    return Match(path, span, message, Fix(tuple(edits)))


def _by_attribute(project: Project, tree: Tree, call: ast.Call) -> list[Edit]:
    """`torch.ops.aten.f`, which every release has, and which the templates then see."""
    edits: list[Edit] = []
    given, value, whole = call.args[0], _chosen(tree, call), _first_of(tree, call) or call
    if (whole is call and _expects_tuple(tree, call)) or tree.is_in_f_string(call):
        raise Unfixable("Use the operator in torch.ops, and run again.")

    def attributes(node: ast.expr) -> str:
        if isinstance(node, ast.IfExp):
            test = tree.script.slice(tree.outer_span(node.test))
            return f"{attributes(node.body)} if {test} else {attributes(node.orelse)}"
        name = _attribute(node)
        stand_in = next((e.new.name for e in entries_for(name) if e.old.parameters is None), "")
        if stand_in and not loss_of(name) and not _are_calls_evident(tree, whole, value):
            first = min(_lookups(project, tree), key=tree.span)
            edits.extend(define_helper(project, tree, stand_in, first))
            return stand_in
        return localized(project, tree, name, call, edits)

    text = attributes(value)
    if isinstance(whole, ast.Assign):
        return [
            *edits,
            tree.replace(whole, f"{last_name(find(ast.Name, whole.targets[0])[0])} = {text}"),
        ]
    if value is not given:
        statement = tree.parent(value)
        uses = [n for n in tree.mentions(last_name(given)) if isinstance(n, ast.Name)]
        own = [n for n in uses if tree.bindings(n.id, n) == tree.bindings(last_name(given), given)]
        is_local = tree.scope(value) is tree.scope(call) is not tree.root
        if isinstance(statement, ast.Assign) and is_local and len(own) == 2:
            word = last_name(given) if tree.bindings("op", call) else "op"
            return [*edits, tree.replace(statement, f"{word} = {text}"), tree.replace(whole, word)]
        if isinstance(value, ast.IfExp):
            # The condition may have changed since the name was chosen.
            return _by_index(tree, call)
    if isinstance(value, ast.IfExp) and not tree.assigned_name(whole):
        text = f"({text})"
    return [*edits, tree.replace(whole, text)]


def _are_calls_evident(tree: Tree, operator: ast.AST, name: ast.expr) -> bool:
    """Whether the templates will see each call of it, and can add what that lacks."""
    if isinstance(name, ast.IfExp):
        return False
    word = tree.assigned_name(operator)
    if not word or len(bindings := tree.bindings(word, operator)) != 1:
        return tree.call_of(operator) is not None
    uses = (n for n in tree.mentions(word) if isinstance(n, ast.Name) and n not in bindings)
    return all(tree.call_of(use) for use in uses if tree.bindings(word, use) == bindings)


def _by_index(tree: Tree, call: ast.Call) -> list[Edit]:
    if _expects_tuple(tree, call) or not target().has_reached(_RETURNS_TUPLE):
        raise Unfixable("Use the operator in torch.ops, and run again.")
    named = (_attribute(text) for text in find(ast.Constant, tree.root))
    if any(entries_for(name) or loss_of(name) for name in named):
        raise Unfixable("It may name an operator that changed. Write the name in the call itself.")
    return [tree.replace(call, f"{tree.text(call)}[0]")]


def _chosen(tree: Tree, lookup: ast.Call) -> ast.expr:
    return assigned_value(tree, lookup.args[0]) or lookup.args[0]


def _alternatives(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.IfExp):
        return [*_alternatives(node.body), *_alternatives(node.orelse)]
    return [node]


def _attribute(name: ast.expr) -> str:
    parts = _QUALIFIED.fullmatch(literal(name) or "")
    return f"torch.ops.{parts[1]}.{parts[2]}" if parts else ""


def _first_of(tree: Tree, call: ast.Call, variable: str = "") -> ast.expr | ast.Assign | None:
    """`call[0]`, or `op, _ = call`."""
    match parent := tree.parent(call):
        case ast.Subscript(_, ast.Constant(0)) if variable in ("", tree.assigned_name(parent)):
            return parent
        case ast.Assign([ast.Tuple([ast.Name(first), ast.Name("_")])]) if variable in ("", first):
            return parent
    return None


def _expects_tuple(tree: Tree, node: ast.expr) -> bool:
    """Whether the result, or the variable that holds it, is ever taken apart or tested."""
    uses: list[ast.expr] = [node]
    match tree.parent(node):
        case ast.Assign([ast.Name(word) | ast.Attribute(attr=word) as target]):
            bindings = tree.bindings(word, target)
            uses += [use for use in tree.mentions(word) if tree.bindings(word, use) == bindings]
    for use in uses:
        match tree.parent(use):
            case ast.Subscript() | ast.Starred() | ast.Assign([ast.Tuple() | ast.List()]):
                return True
            case ast.Call(ast.Name("isinstance" | "callable" | "type")):
                return True
            case ast.Expr():
                return True  # It only asks whether the operator exists.
    return False
