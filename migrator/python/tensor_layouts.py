"""What the Python source shows of how a tensor lies in memory."""

import ast
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum

from migrator.python.callers import Caller, calls_of
from migrator.python.references import definitions
from migrator.python.repository import Repository
from migrator.python.tree import Tree, bound_name, find, last_name

_MOST_STEPS = 40
_TRANSPOSES = re.compile(
    r"(t|transpose|swapaxes|swapdims|as_strided)_?|permute|move(dim|axis)|empty_(strided|permuted)"
    r"|asfortranarray|m?[TH]"
)
_FACTORIES = re.compile(
    r"(new_)?(zeros|ones|empty|full)|rand(n|int|perm)?|arange|eye|linspace|new|\w*[a-z]Tensor|Tensor"
)
_KEEPS_LAYOUT = re.compile(
    r"cuda|cpu|to|type|type_as|float|double|half|int|long|short|char|byte|bool|detach|data"
    r"|view|view_as|squeeze|unsqueeze|\w+[^_]_"
)
_MAY_COPY = re.compile(r"clone|\w+_like|reshape|flatten")
_SIZES = ("size", "shape", "Size", "numel", "len")
_WRAPS = ("Variable", "Parameter", "from_numpy", "list", "tuple")


class Layout(IntEnum):
    """Of several that a tensor may have, the greatest counts."""

    CONTIGUOUS = 0
    UNKNOWN = 1
    INHERITED = 2
    """A copy of an UNKNOWN one, which old PyTorch made contiguous and today's does not."""
    LIKE_CHOSEN = 3
    """The same of a CHOSEN one."""
    CHOSEN = 4
    """The code transposes it, or asks for a memory format."""


def layout_of(repository: Repository, tree: Tree, node: ast.expr | None) -> Layout:
    return _Reader(repository).expression(tree, node) if node else Layout.CONTIGUOUS


def minds_strides(caller: Caller) -> bool:
    """Whether the calling function reads a stride, which it may well pass on as a number."""
    scope = caller.tree.scope(caller.call)
    words = ("stride", "storage_offset")
    calls = (caller.tree.call_of(n) for word in words for n in caller.tree.mentions(word))
    return any(call and caller.tree.scope(call) is scope for call in calls)


class _Reader:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._open: list[ast.AST] = []
        self._known: dict[ast.AST, Layout] = {}

    def expression(self, tree: Tree, node: ast.expr) -> Layout:
        if node in self._open or len(self._open) > _MOST_STEPS:
            return Layout.UNKNOWN
        if node not in self._known:
            self._open.append(node)
            self._known[node] = self._expression(tree, node)
            self._open.pop()
        return self._known[node]

    def _any_of(self, tree: Tree, nodes: Iterable[ast.expr | None]) -> Layout:
        layouts = (self.expression(tree, node) if node else Layout.UNKNOWN for node in nodes)
        return max(layouts, default=Layout.UNKNOWN)

    def _expression(self, tree: Tree, node: ast.expr) -> Layout:
        match node:
            case ast.Constant(None):
                return Layout.CONTIGUOUS
            case ast.IfExp(body=first, orelse=second):
                return self._any_of(tree, (first, second))
            case ast.List(items) | ast.Tuple(items):
                return self._any_of(tree, items)
            case ast.ListComp(item) | ast.GeneratorExp(item):
                return self.expression(tree, item)
            case ast.Subscript(whole, index):
                is_leading = isinstance(index, ast.Constant) or (
                    isinstance(index, ast.Slice) and index.step is None
                )
                least = Layout.CONTIGUOUS if is_leading else Layout.UNKNOWN
                return max(least, self.expression(tree, whole))
            case ast.Name():
                return self._variable(tree, node)
            case ast.Attribute(ast.Name("self" | "ctx")):
                return self._member(tree, node)
            case ast.Attribute(owner, name):
                return self._operation(tree, name, owner)
            case ast.Call():
                return self._call(tree, node)
        return Layout.UNKNOWN

    def _call(self, tree: Tree, call: ast.Call) -> Layout:
        name, function = last_name(call.func), call.func
        first = call.args[0] if call.args else None
        for keyword in call.keywords:
            if keyword.arg == "memory_format" and "preserve" not in last_name(keyword.value):
                is_plain = last_name(keyword.value) == "contiguous_format"
                return Layout.CONTIGUOUS if is_plain else Layout.CHOSEN
            if keyword.arg == "order" and getattr(keyword.value, "value", "") == "F":
                return Layout.CHOSEN
        if name in _WRAPS:
            return self._any_of(tree, [first])
        if called := _functions_called(self._repository, tree, call):
            return max(self._any_of(t, (r.value for r in find(ast.Return, f))) for t, f in called)
        is_library = tree.full_name(function).startswith(("torch.", "numpy."))
        if _FACTORIES.fullmatch(name) and (is_library or name.startswith("new")):
            # `x.new(y)` and `Tensor(y)` may be another name for the tensor `y`.
            may_alias = name[-6:] in ("new", "Tensor") and len(call.args) == 1
            is_size = isinstance(first, ast.Constant | ast.Starred | ast.List | ast.BinOp) or (
                last_name(getattr(first, "func", first)) in _SIZES
            )
            return Layout.UNKNOWN if may_alias and not is_size else Layout.CONTIGUOUS
        if isinstance(function, ast.Attribute) and not is_library:
            return self._operation(tree, name, function.value)
        return self._operation(tree, name, first) if first and is_library else Layout.UNKNOWN

    def _operation(self, tree: Tree, name: str, operand: ast.expr) -> Layout:
        if name == "contiguous":
            return Layout.CONTIGUOUS
        if _TRANSPOSES.fullmatch(name):
            return Layout.CHOSEN
        if _MAY_COPY.fullmatch(name):
            source = self.expression(tree, operand)
            is_inherited = source is Layout.UNKNOWN and name.endswith(("clone", "_like"))
            return Layout.INHERITED if is_inherited else min(source, Layout.LIKE_CHOSEN)
        return self.expression(tree, operand) if _KEEPS_LAYOUT.fullmatch(name) else Layout.UNKNOWN

    def _member(self, tree: Tree, node: ast.Attribute) -> Layout:
        found = max((self._bound(tree, s) for s in _stores(tree, node)), default=Layout.UNKNOWN)
        # `Module.to(memory_format=...)` changes the members of a module.
        methods = getattr(_class_around(tree, node), "body", ())
        is_function = any(getattr(method, "name", "") == "backward" for method in methods)
        return found if is_function else max(found, Layout.UNKNOWN)

    def _variable(self, tree: Tree, use: ast.Name) -> Layout:
        bindings = tree.bindings(use.id, use)
        found: list[Layout] = []
        for statement, is_before in _statements_back_from(tree, use):
            if is_before and _makes_sure(statement, use.id):
                return max(found, default=Layout.CONTIGUOUS)
            if _transposes_in_place(statement, use.id):
                return Layout.CHOSEN
            inside = [b for b in bindings if statement in tree.ancestors(b)]
            found += [self._bound(tree, binding) for binding in inside]
            if is_before and _always_assigns(statement, use.id):
                return max(found, default=Layout.UNKNOWN)
        is_local = all(tree.scope(binding) is tree.scope(use) for binding in bindings)
        earliest = [b for b in bindings if isinstance(b, ast.arg) or not is_local]
        found += [max(self._bound(tree, binding), Layout.UNKNOWN) for binding in earliest]
        return max(found, default=Layout.UNKNOWN)

    def _bound(self, tree: Tree, target: ast.AST) -> Layout:
        if isinstance(target, ast.arg):
            return self._parameter(tree, target)
        parent = tree.parent(target)
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            return self._any_of(tree, [parent.value])
        statement = tree.parent(parent) if parent else None
        if not isinstance(parent, ast.Tuple | ast.List) or not isinstance(statement, ast.Assign):
            return Layout.UNKNOWN
        index, value = [*parent.elts, target].index(target), statement.value
        if isinstance(value, ast.ListComp | ast.GeneratorExp):
            return self.expression(tree, value)
        rows = [value.elts] if isinstance(value, ast.Tuple | ast.List) else []
        if last_name(value) in ("saved_tensors", "saved_variables"):
            calls = find(ast.Call, _class_around(tree, value) or statement)
            rows = [call.args for call in calls if last_name(call.func) == "save_for_backward"]
        elif isinstance(value, ast.Attribute) and last_name(value.value) == "ctx":
            stored = (getattr(tree.parent(store), "value", None) for store in _stores(tree, value))
            rows = [getattr(items, "elts", []) for items in stored]
        return self._any_of(tree, (r[index] if len(r) == len(parent.elts) else None for r in rows))

    def _parameter(self, tree: Tree, parameter: ast.arg) -> Layout:
        """Anybody may call the function, so its callers can only show a chosen layout."""
        function = tree.scope(parameter)
        if not isinstance(function, ast.FunctionDef) or parameter not in function.args.args:
            return Layout.UNKNOWN
        names = [argument.arg for argument in function.args.args]
        index = names.index(parameter.arg) - (names[0] in ("self", "ctx", "cls"))
        found = Layout.UNKNOWN
        for caller in calls_of(self._repository, tree, function) if index >= 0 else ():
            if caller.is_wrapper:
                value = caller.argument(index, parameter.arg)
                layout = self._any_of(caller.tree, [value])
                found = max(found, layout) if layout >= Layout.LIKE_CHOSEN else found
        return found


def _functions_called(
    repository: Repository, tree: Tree, call: ast.Call
) -> list[tuple[Tree, ast.FunctionDef]]:
    found: Iterable[tuple[Tree, ast.AST]] = definitions(repository, tree, call.func)
    match call.func:
        case ast.Attribute(ast.Name("self" | "cls"), name) if owner := _class_around(tree, call):
            found = ((tree, item) for item in owner.body if getattr(item, "name", "") == name)
    return [(home, function) for home, function in found if isinstance(function, ast.FunctionDef)]


def _stores(tree: Tree, member: ast.Attribute) -> list[ast.Attribute]:
    """Where the class assigns to it."""
    owner = _class_around(tree, member)
    mentions = (node for node in tree.mentions(member.attr) if isinstance(node, ast.Attribute))
    stores = (node for node in mentions if isinstance(node.ctx, ast.Store))
    return [store for store in stores if owner and _class_around(tree, store) is owner]


def _class_around(tree: Tree, node: ast.AST) -> ast.ClassDef | None:
    return next((a for a in tree.ancestors(node) if isinstance(a, ast.ClassDef)), None)


def _statements_back_from(tree: Tree, node: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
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


def _always_assigns(statement: ast.AST, name: str) -> bool:
    match statement:
        case ast.Assign(targets):
            return name in map(bound_name, find(ast.Name, *targets))
        case ast.If(body=body, orelse=orelse):
            return all(any(_always_assigns(s, name) for s in block) for block in (body, orelse))
    return False


def _makes_sure(statement: ast.AST, name: str) -> bool:
    """`assert x.is_contiguous()`, or an `if` that raises or copies where that does not hold."""
    test = f"{name}.is_contiguous()"
    match statement:
        case ast.Assert(ast.BoolOp(ast.And(), values)):
            return test in map(ast.unparse, values)
        case ast.Assert(value):
            return ast.unparse(value) in (test, f"{test} == True")
        case ast.If(condition, [*_, last], []) if ast.unparse(condition) == f"not {test}":
            copies = ast.unparse(last) == f"{name} = {name}.contiguous()"
            return copies or isinstance(last, ast.Raise)
    return False


def _transposes_in_place(statement: ast.AST, name: str) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))):
            return owner == name and method.endswith("_") and bool(_TRANSPOSES.fullmatch(method))
    return False
