"""`volatile=True` becomes `torch.no_grad()`, around what is computed from that Variable."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from migrator.checks.variables.sites import Module, spelling
from migrator.checks.variables.volatile_flow import (
    ALWAYS,
    Flow,
    Volatile,
    flags_in,
    negated,
    takes_gradient,
)
from migrator.core.fixes import Edit, Fix, Match, Span, Unfixable
from migrator.core.grouping import group_by
from migrator.program.project import Project
from migrator.program.python.callers import calls_of
from migrator.program.python.origins import functions_named
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import remove_items, remove_statements
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, argument, find, last_name

_MOST_CALLS = 3
_WITHOUT_GRAPH = re.compile(r"\b(no_grad|set_grad_enabled|inference_mode)\b")
_Calls = dict[ast.AST, Volatile]


def mend(file: ScriptFile) -> Iterator[Match]:
    module = Module.of(file)
    if module is None:
        return
    tree, path = module.tree, file.script.path
    flags = [flag for flag in flags_in(tree) if module.may_run(flag)]
    for scope, own in group_by(flags, tree.scope).items():
        fix, advice = None, ""
        try:
            edits = [*_without_graph(file.project, tree, scope, {}), *_without_flags(tree, own)]
            fix = Fix(tuple(dict.fromkeys(edits)))
        except Unfixable as obstacle:
            advice = f"{obstacle} {file.rule.help}"
        yield from (Match(path, tree.span(flag), file.rule.message, fix, advice) for flag in own)
    for node in tree.mentions("volatile"):
        if _is_question(module, node) and module.may_run(node):
            yield module.fixed(node, "`volatile` is now always false", _by_grad_mode(module, node))


def _without_flags(tree: Tree, flags: list[ast.keyword | ast.Assign]) -> Iterator[Edit]:
    yield from remove_statements(tree, [flag for flag in flags if isinstance(flag, ast.Assign)])
    for flag in flags:
        if isinstance(call := tree.parent(flag), ast.Call):
            yield remove_items(tree, call, [flag])


def _without_graph(
    project: Project, tree: Tree, scope: ast.AST, calls: _Calls, depth: int = 0
) -> Iterator[Edit]:
    if isinstance(scope, ast.Lambda) or depth > _MOST_CALLS:
        raise Unfixable("It is used later, by code that is not evident.")
    flow = Flow(tree, scope, calls)
    for call, found in flow.passed:
        if found.condition == ALWAYS and _differentiates(project, tree, call):
            raise Unfixable("A gradient is taken of what may be computed from it.")
    kept = {name for name, found in flow.names.items() if found and found.is_input}
    if not flow.computing and any(_is_read_elsewhere(tree, scope, name) for name in kept):
        raise Unfixable("It is kept for other functions.")
    if not calls or any(found.is_input for found in calls.values()):
        yield from _blocks(project, tree, scope, flow)
    if flow.returned and isinstance(scope, ast.FunctionDef):
        yield from _in_callers(project, tree, scope, flow, depth)


def _in_callers(
    project: Project, tree: Tree, function: ast.FunctionDef, flow: Flow, depth: int
) -> Iterator[Edit]:
    statement, result = max(flow.returned, key=lambda returned: returned[1].is_input)
    callers = list(calls_of(Repository.around(project, tree.script), tree, function))
    if not result.is_input and (result.condition != ALWAYS or depth == _MOST_CALLS):
        return
    if result.is_input:
        is_uniform = all(
            tree.scope(r) is not function or r in dict(flow.returned)
            for r in find(ast.Return, function)
        )
        is_mixed = isinstance(statement.value, ast.Tuple | ast.Dict) and flow.computing
        if not callers or not is_uniform or is_mixed:
            raise Unfixable("It is returned, and what the callers do with it is not evident.")
    places: dict[tuple[Tree, ast.AST], _Calls] = {}
    for caller in callers:
        if found := _for_call(function, caller.call, result):
            place = caller.tree, caller.tree.scope(caller.call)
            places.setdefault(place, {})[caller.call] = found
    for (home, scope), calls in places.items():
        yield from _without_graph(project, home, scope, calls, depth + 1)


def _for_call(function: ast.FunctionDef, call: ast.Call, result: Volatile) -> Volatile | None:
    """With the caller's argument in place of the parameter that decides."""
    if result.condition == ALWAYS:
        return result
    names = [parameter.arg for parameter in function.args.args]
    is_negated = result.condition.startswith("not ")
    name = result.condition.removeprefix("not ")
    if name not in names or any(keyword.arg is None for keyword in call.keywords):
        raise Unfixable("It is returned, and the callers cannot tell whether it is volatile.")
    defaults = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    given = argument(call, name, names.index(name) - (names[0] == "self")) or defaults.get(name)
    if isinstance(given, ast.Constant):
        return Volatile() if bool(given.value) != is_negated else None
    if given is None or find(ast.Call, given):
        raise Unfixable("It is returned, and the callers cannot tell whether it is volatile.")
    return Volatile(negated(ast.unparse(given)) if is_negated else ast.unparse(given))


def _differentiates(project: Project, tree: Tree, call: ast.Call, depth: int = 0) -> bool:
    """That raised in 0.3. The code is then for a later release, or the flow was misread."""
    if takes_gradient(call) or depth == _MOST_CALLS:
        return takes_gradient(call)
    called = functions_named(Repository.around(project, tree.script), tree, call.func)
    return any(
        _differentiates(project, home, inner, depth + 1)
        for home, function in called
        for inner in find(ast.Call, function)
    )


def _is_read_elsewhere(tree: Tree, scope: ast.AST, name: str) -> bool:
    if "." in name:
        return True
    return any(
        tree.scope(use) is not scope and scope in map(tree.scope, tree.bindings(name, use))
        for use in tree.mentions(name)
    )


def _blocks(project: Project, tree: Tree, scope: ast.AST, flow: Flow) -> Iterator[Edit]:
    """One `with` for each run of statements."""
    needed: dict[ast.stmt, str] = {}
    for statement, condition in flow.computing.items():
        if not any(_is_without_graph(tree, n) for n in (statement, *tree.ancestors(statement))):
            _require_unchanged(tree, scope, statement, condition)
            _require_enclosable(tree, statement, flow)
            needed[statement] = condition
    outermost = [s for s in needed if not any(above in needed for above in tree.ancestors(s))]
    for first in {tree.block(statement)[0] for statement in outermost}:
        block = tree.block(first)
        conditions = [needed.get(statement) for statement in block]
        for start, end in pairwise([at for at, condition in enumerate(conditions) if condition]):
            between = block[start + 1 : end]
            if conditions[start] == conditions[end] and all(_is_idle(s, flow) for s in between):
                conditions[start:end] = [conditions[start]] * (end - start)
        for shared, run in groupby(zip(block, conditions, strict=True), key=lambda pair: pair[1]):
            if shared:
                yield from _enclosed(project, tree, [statement for statement, _ in run], shared)


def _require_enclosable(tree: Tree, statement: ast.stmt, flow: Flow) -> None:
    """A test or a loop's head takes its body along."""
    inner = [s for s in find(ast.stmt, statement)[1:] if not hasattr(s, "body")]
    lines = [other.lineno for other in tree.block(statement)]
    if (
        lines.count(statement.lineno) > 1
        or tree.text(statement).startswith("elif")
        or not all(s in flow.computing or _is_idle(s, flow) for s in inner)
        or any(map(takes_gradient, find(ast.Call, statement)))
        or find(ast.Yield, statement)
        or statement in flow.mixed
    ):
        raise Unfixable("It is used beside code that may need its graph.")


def _is_without_graph(tree: Tree, statement: ast.AST) -> bool:
    heads = [item.context_expr for item in getattr(statement, "items", ())]
    heads += getattr(statement, "decorator_list", [])
    return any(_WITHOUT_GRAPH.search(tree.text(head)) for head in heads)


def _require_unchanged(tree: Tree, scope: ast.AST, statement: ast.stmt, condition: str) -> None:
    """The condition is asked again at the statement."""
    for name in find(ast.Name, ast.parse(condition)):
        own = [b for b in tree.bindings(name.id, statement) if tree.scope(b) is scope]
        if own[1:]:
            raise Unfixable(f"`{name.id}` decides whether it is volatile, and may change.")


def _is_idle(statement: ast.stmt, flow: Flow) -> bool:
    """Whether it builds no graph either way."""
    calls = find(ast.Call, statement)
    if find(ast.Yield, statement) or any(map(takes_gradient, calls)):
        return False
    if hasattr(statement, "body") or any(flow.tree.own_name(c.func) == "Variable" for c in calls):
        return False
    return statement in flow.touching or (not calls and not find(ast.BinOp, statement))


def _enclosed(project: Project, tree: Tree, run: list[ast.stmt], condition: str) -> Iterator[Edit]:
    text, indent = tree.script.text, tree.indent(run[0]) or ""
    start, end = tree.above_comments(run[0]), tree.lines(run[-1]).end
    name, flag = (
        ("no_grad", "") if condition == ALWAYS else ("set_grad_enabled", negated(condition))
    )
    function, imports = spelling(project, tree, f"torch.{name}", run[0])
    mode = f"{function}({flag})"
    step = _indent_step(tree)
    yield from imports
    if tree.indent(run[0]) is None:
        # It follows its block's colon, and moves to a line of its own.
        first = tree.span(run[0]).start
        indent = re.sub(r"(?s)\S.*", "", text[tree.lines(run[0]).start : first]) + step
        gap = Span(len(text[:first].rstrip()), first)
        yield tree.replace(gap, f"\n{indent}with {mode}:\n{indent}{step}")
        return
    strings = [
        tree.span(s) for s in find(ast.expr, *run) if isinstance(s, ast.Constant | ast.JoinedStr)
    ]
    head = f"{indent}with {mode}:\n"
    for line in re.compile(r"(?m)^[ \t]*(?=\S)").finditer(text, start, end):
        # Adjacent literals are one node, but only a line within quotes must stay as it is.
        is_quoted = any(
            s.start < line.start() < s.end and re.search(r"'''|\"\"\"|\\\n", text[s.start : s.end])
            for s in strings
        )
        if not is_quoted:
            yield tree.insert(line.start(), head + step)
            head = ""


def _indent_step(tree: Tree) -> str:
    blocks = (s for s in tree.root.body if isinstance(getattr(s, "body", None), list))
    return next(filter(None, (tree.indent(vars(s)["body"][0]) for s in blocks)), "    ")


def _is_question(module: Module, node: ast.expr) -> bool:
    """`x.volatile`, other than to pass it on: that the mode of autograd does by itself."""
    if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load):
        return False
    if any(flag.value is node for flag in flags_in(module.tree)):
        return False
    is_tensor = module.value(node.value).is_tensor
    is_option = re.fullmatch(r"self|args?|opts?|cfg|config|options", last_name(node.value))
    return bool(is_tensor or (is_tensor is None and not is_option and module.is_old is not False))


def _by_grad_mode(module: Module, node: ast.expr) -> Iterator[Edit]:
    tree = module.tree
    function, imports = spelling(module.file.project, tree, "torch.is_grad_enabled", node)
    enabled = f"{function}()"
    match parent := tree.parent(node):
        case ast.UnaryOp(ast.Not()):
            yield tree.replace(parent, enabled)
        case ast.Compare() | ast.BinOp() | ast.Attribute():
            yield tree.replace(node, f"(not {enabled})")
        case _:
            yield tree.replace(node, f"not {enabled}")
    yield from imports
