"""Where an object goes once it is made: through variables, attributes, lists and calls."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.python.function_class import is_static, positional
from migrator.program.python.origins import stores_to
from migrator.program.python.references import Reference, definitions, references
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name

_ONLY_CALLS_IT = ("gradcheck", "gradgradcheck", "checkpoint")


@dataclass(frozen=True)
class InstanceUse(Reference):
    is_called: bool = False


def uses_of(repository: Repository, made: Reference) -> list[InstanceUse]:
    """The expressions at which the object's way ends, or is lost."""
    uses = []
    reached = [(made, 0)]
    seen = {made.node}
    for here, depth in reached:
        onward = _onward(repository, here, depth)
        if onward is None:
            uses.append(InstanceUse(here.tree, here.node, not depth and _is_called(here)))
        for there, its_depth in onward or ():
            if there.node not in seen:
                seen.add(there.node)
                reached.append((there, its_depth))
    return uses


def _is_called(use: Reference) -> bool:
    match use.parent:
        case ast.Call(callee, arguments):
            is_first = arguments[:1] == [use.node]
            name = last_name(callee)
            # A project's own function of that name may well ask for `apply`.
            is_torchs = use.tree.full_name(callee).startswith("torch.") or (
                isinstance(callee, ast.Name) and not use.tree.bindings(name, callee)
            )
            return callee is use.node or (is_first and name in _ONLY_CALLS_IT and is_torchs)
    return False


def _onward(
    repository: Repository, here: Reference, depth: int
) -> list[tuple[Reference, int]] | None:
    """`depth` counts the lists and dicts that the object is in."""
    tree, node = here.tree, here.node

    def reads(*holders: ast.expr, depth: int) -> list[tuple[Reference, int]] | None:
        if not all(isinstance(holder, ast.Name | ast.Attribute) for holder in holders):
            return None
        return [(read, depth) for holder in holders for read in _reads(repository, tree, holder)]

    parent = tree.parent(node)
    match parent:
        case ast.IfExp(test) if test is not node:
            return [(Reference(tree, parent), depth)]
        case ast.BoolOp():
            return [(Reference(tree, parent), depth)]
        case ast.List() | ast.Tuple() | ast.Dict() | ast.ListComp() | ast.DictComp():
            return [(Reference(tree, parent), depth + 1)]
        case ast.Subscript(value, index) if depth and value is node:
            return [(Reference(tree, parent), depth - (not isinstance(index, ast.Slice)))]
        case ast.For(target) | ast.comprehension(target) if depth:
            return reads(target, depth=depth - 1)
        case ast.Assign(targets):
            return reads(*targets, depth=depth)
        case ast.AnnAssign(target):
            return reads(target, depth=depth)
        case ast.Return() if isinstance(function := tree.scope(node), ast.FunctionDef):
            named = references(repository, function).certain
            return [(Reference(use.tree, use.call), depth) for use in named if use.call] or None
        case ast.Call() | ast.keyword():
            return [(read, depth) for read in _parameter_reads(repository, here)] or None
    return None


def _parameter_reads(repository: Repository, argument: Reference) -> Iterator[Reference]:
    """In the repository's own functions and constructors."""
    tree, node = argument.tree, argument.node
    keyword = tree.parent(node)
    call = tree.parent(keyword) if isinstance(keyword, ast.keyword) else keyword
    if not isinstance(call, ast.Call) or call.func is node:
        return
    for home, callee in definitions(repository, tree, call.func):
        is_class = isinstance(callee, ast.ClassDef)
        for function in callee.body if isinstance(callee, ast.ClassDef) else [callee]:
            if not isinstance(function, ast.FunctionDef) or is_static(function):
                continue
            if is_class and function.name != "__init__":
                continue
            parameters = positional(function)[is_class:]
            if isinstance(keyword, ast.keyword):
                named = [
                    p for p in (*parameters, *function.args.kwonlyargs) if p.arg == keyword.arg
                ]
            elif any(isinstance(given, ast.Starred) for given in call.args):
                named = []
            else:
                named = parameters[call.args.index(node) :][:1]
            for parameter in named:
                for name in home.mentions(parameter.arg):
                    if _is_read(name, ast.Name) and parameter in home.bindings(parameter.arg, name):
                        yield Reference(home, name)


def _is_read(node: ast.expr, kind: type[ast.Name | ast.Attribute]) -> bool:
    return isinstance(node, kind) and isinstance(node.ctx, ast.Load)


def _reads(repository: Repository, home: Tree, holder: ast.expr) -> Iterator[Reference]:
    """Errs on the side of too many: an attribute is known by its name alone."""
    word, scope = last_name(holder), home.scope(holder)
    is_variable = isinstance(holder, ast.Name) and not isinstance(scope, ast.ClassDef)
    is_global = any(word in statement.names for statement in find(ast.Global, scope))
    owner = home.class_around(holder)
    for node in home.mentions(word):
        if (
            _is_read(node, ast.Name) and (is_global or holder in home.bindings(word, node))
            if is_variable
            else _is_read(node, ast.Attribute) and not _is_anothers(home, node, owner)
        ):
            yield Reference(home, node)
    if is_variable and scope is not home.root:
        return
    path = home.script.path
    known_as = owner.name if owner else path.parent.name if path.stem == "__init__" else path.stem
    member = re.compile(rf"\.{word}\.\w")
    for script in repository.scripts:
        is_related = known_as in script.text and word in script.text
        if script is home.script or not (is_related or member.search(script.text)):
            continue
        tree = Tree.of(script)
        for node in tree.mentions(word) if tree else ():
            if tree and _is_same_holder(tree, node, is_variable, is_related):
                if is_variable or not _is_anothers(tree, node, owner):
                    yield Reference(tree, node)


def _is_same_holder(tree: Tree, node: ast.expr, is_variable: bool, is_related: bool) -> bool:
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        return False
    if is_variable:
        return is_related and bool(tree.full_name(node))
    if not isinstance(node, ast.Attribute) or tree.full_name(node):
        return False
    # In a file that never names the owner, `self.f` is another class's.
    return is_related or last_name(node.value) != "self"


def _is_anothers(tree: Tree, node: ast.expr, owner: ast.ClassDef | None) -> bool:
    """`self.f` in a different class, which gives it a value of its own."""
    match node:
        case ast.Attribute(instance) if last_name(instance) == "self":
            return tree.class_around(node) is not owner and bool(stores_to(tree, node))
    return False
