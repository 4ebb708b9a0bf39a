"""Where a value in Python may come from: earlier statements, members and called functions."""

import ast
from collections.abc import Iterator, Sequence

from migrator.core.grouping import group_by
from migrator.core.memo import remembered
from migrator.program.python.lasting import lasting
from migrator.program.python.references import definitions
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, bound_name, find, last_name


@lasting
def functions_named(
    repository: Repository, tree: Tree, node: ast.expr
) -> list[tuple[Tree, ast.FunctionDef | ast.Lambda]]:
    found: list[tuple[Tree, ast.AST | None]] = [*definitions(repository, tree, node), (tree, node)]
    match node:
        case ast.Attribute(owner, name):
            classes = [*definitions(repository, tree, owner)]
            if last_name(owner) in ("self", "cls") and (around := tree.class_around(node)):
                classes = [(tree, around)]
            found += [(t, i) for t, c in classes for i in c.body if getattr(i, "name", "") == name]
        case ast.Name(name):
            found += [
                (tree, getattr(tree.parent(b), "value", None)) for b in tree.bindings(name, node)
            ]
    return [(home, f) for home, f in found if isinstance(f, ast.FunctionDef | ast.Lambda)]


def results_of(function: ast.FunctionDef | ast.Lambda) -> list[ast.expr | None]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    return [statement.value for statement in find(ast.Return, function)]


def saved_tensors(tree: Tree, node: ast.expr) -> list[list[ast.expr]]:
    """The arguments of each `save_for_backward` in the class."""
    calls = find(ast.Call, tree.class_around(node) or node)
    return [call.args for call in calls if last_name(call.func) == "save_for_backward"]


def stores_to(tree: Tree, member: ast.Attribute) -> list[ast.Attribute]:
    """Where the class assigns to it."""
    return _stores_by_class(tree, member.attr).get(tree.class_around(member), [])


@remembered
def _stores_by_class(tree: Tree, name: str) -> dict[ast.ClassDef | None, list[ast.Attribute]]:
    mentions = (node for node in tree.mentions(name) if isinstance(node, ast.Attribute))
    stores = (node for node in mentions if isinstance(node.ctx, ast.Store))
    return group_by(filter(tree.class_around, stores), tree.class_around)


def registered_buffers(tree: Tree, member: ast.Attribute) -> list[ast.expr]:
    """What the class gives to `register_buffer` under that name."""
    if not tree.mentions("register_buffer"):
        return []
    owner = tree.class_around(member)
    words = (word for word in tree.mentions(member.attr) if tree.class_around(word) is owner)
    calls = (call for call in map(tree.parent, words) if isinstance(call, ast.Call))
    registering = (call for call in calls if last_name(call.func) == "register_buffer")
    return [given for call in registering for given in call.args[1:2]]


def statements_back_from(tree: Tree, node: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """What may run before the node in its function, nearest first, and whether it must have."""
    scope = tree.scope(node)
    for parent in tree.ancestors(node):
        for block in (getattr(parent, name, None) for name in ("body", "orelse", "finalbody")):
            if isinstance(block, list) and node in block:
                yield from ((earlier, True) for earlier in reversed(block[: block.index(node)]))
        if parent is scope:
            return
        if not isinstance(parent, ast.If | ast.With) and hasattr(parent, "body"):
            yield parent, False
        elif isinstance(parent, ast.ListComp | ast.GeneratorExp):
            yield from ((loop, False) for loop in parent.generators)
        node = parent


def always_assigns(statement: ast.AST, name: str) -> bool:
    match statement:
        case ast.Assign(targets):
            return name in map(bound_name, find(ast.Name, *targets))
        case ast.If(body=body, orelse=orelse):
            return all(any(always_assigns(s, name) for s in block) for block in (body, orelse))
    return False


def reaching(tree: Tree, use: ast.Name) -> list[ast.AST]:
    """The bindings whose value the name may have here. Those of a loop's later rounds come last."""
    bindings = tree.bindings(use.id, use)
    return bindings if len(bindings) < 2 else _reaching(tree, use)


@remembered
def _reaching(tree: Tree, use: ast.Name) -> list[ast.AST]:
    around = list(tree.ancestors(use))
    inside, in_loops = _places(tree, tree.bindings(use.id, use)[0], use.id)
    for binding, loop in in_loops:
        if tree.parent(loop) in around and loop.iter not in (use, *around):
            return [binding]
    every = inside.get(tree.root, [])
    if not every or tree.scope(every[0]) is not tree.scope(use):
        return every
    found: list[ast.AST] = []
    later: list[ast.AST] = []
    for statement, is_before in statements_back_from(tree, use):
        if is_before:
            last, is_sure = _last_in([statement], inside)
            found += last
            if is_sure:
                break
        elif isinstance(statement, ast.For) and statement.iter in (use, *around):
            continue
        elif isinstance(statement, ast.For) and (own := _targets(statement.target, every)):
            found += own
            break
        else:
            later += inside.get(statement, [])
    else:
        found += [binding for binding in every if isinstance(binding, ast.arg)]
    # What a `with` or a condition around the use binds is in no earlier statement.
    for statement in around:
        heads = [*getattr(statement, "items", ()), getattr(statement, "test", statement)]
        found += [b for head in heads if head is not statement for b in inside.get(head, ())]
    return list(dict.fromkeys([*found, *later]))


@remembered
def _places(
    tree: Tree, first: ast.AST, name: str
) -> tuple[dict[ast.AST, list[ast.AST]], list[tuple[ast.AST, ast.comprehension]]]:
    """Of a variable's bindings, those inside each node, and apart, those of comprehensions."""
    inside: dict[ast.AST, list[ast.AST]] = {}
    in_loops = []
    for binding in tree.bindings(name, first):
        above = list(tree.ancestors(binding))
        if loop := next((a for a in above[:3] if isinstance(a, ast.comprehension)), None):
            in_loops.append((binding, loop))
        else:
            for node in above:
                inside.setdefault(node, []).append(binding)
    return inside, in_loops


def _targets(target: ast.expr, bindings: list[ast.AST]) -> list[ast.AST]:
    return [name for name in find(ast.Name, target) if name in bindings]


def _last_in(
    block: Sequence[ast.AST], inside: dict[ast.AST, list[ast.AST]]
) -> tuple[list[ast.AST], bool]:
    """The bindings that hold after the block, and whether one of them must."""
    if block and isinstance(block[-1], ast.Return | ast.Raise):
        return [], True
    found: list[ast.AST] = []
    for statement in (statement for statement in reversed(block) if statement in inside):
        if isinstance(statement, ast.If):
            sides = [_last_in(side, inside) for side in (statement.body, statement.orelse)]
            last, is_sure = sides[0][0] + sides[1][0], sides[0][1] and sides[1][1]
            last += inside.get(statement.test, [])
        elif isinstance(statement, ast.With):
            last, is_sure = _last_in(statement.body, inside)
            last += [b for item in statement.items for b in inside.get(item, ())]
        else:
            last = inside[statement]
            is_sure = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign)
        found += last
        if is_sure:
            return found, True
    return found, False
