"""`async` as the name of an argument, which became `non_blocking`."""

import ast
from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, Span
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import ASYNC_NAME, Located, Tree, bound_name, find

_TOOK_ASYNC = ("cuda", "to", "copy_", "type")


def rename(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None:
        return
    for call in find(ast.Call, tree.root):
        for keyword in call.keywords:
            is_method = isinstance(call.func, ast.Attribute) and call.func.attr in _TOOK_ASYNC
            if is_method and keyword.arg == ASYNC_NAME and tree.text(keyword).startswith("async"):
                start = tree.span(keyword).start
                span = Span(start, start + len("async"))
                fix = Fix((tree.replace(span, "non_blocking"),))
                yield Match(file.script.path, span, file.rule.message, fix)
    for method in find(ast.FunctionDef, tree.root):
        if method.name in _TOOK_ASYNC and (spans := _async_parameter(tree, method)):
            fix = Fix(tuple(tree.replace(span, "non_blocking") for span in spans))
            yield Match(file.script.path, spans[0], file.rule.message, fix)


def _async_parameter(tree: Tree, method: ast.FunctionDef) -> list[Span]:
    """The parameter and its uses, in a method whose callers are renamed as a tensor's are."""
    parameters, names = find(ast.arg, method.args), find(ast.Name, *method.body)
    own = [parameter for parameter in parameters if parameter.arg == ASYNC_NAME]
    taken = {*map(bound_name, parameters), *(name.id for name in names)}
    if not own or "non_blocking" in taken or not isinstance(tree.parent(method), ast.ClassDef):
        return []
    nodes: list[Located] = [*own, *(name for name in names if name.id == ASYNC_NAME)]
    spans = [Span(start, start + len("async")) for start, _ in map(tree.span, nodes)]
    return spans if all(tree.script.slice(span) == "async" for span in spans) else []
