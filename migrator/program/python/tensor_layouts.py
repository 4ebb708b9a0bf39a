"""What the Python source shows of how a tensor lies in memory."""

import ast
from collections.abc import Iterable
from enum import IntEnum

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.python.callers import Caller, calls_of
from migrator.program.python.origins import (
    always_assigns,
    functions_named,
    results_of,
    saved_tensors,
    statements_back_from,
    stores_to,
)
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name

_MOST_STEPS = 40
_TRANSPOSES = lazy_regex(
    r"(t|transpose|swapaxes|swapdims|as_strided)_?|permute|move(dim|axis)|empty_(strided|permuted)"
    r"|asfortranarray|m?[TH]|adjoint"
)
_COLUMN_MAJOR = lazy_regex(r"cholesky|potrf|inv|inverse|qr|geqrf|lu|lu_factor|btrifact")
_STILL_TRANSPOSED = lazy_regex(
    r"narrow|select|chunk|split|unbind|expand(_as)?|as_tensor|pin_memory|conj|bfloat16"
    r"|add|sub|mul|div|neg"
)
_SAVED = ("saved_tensors", "saved_variables")
_ITERATES = ("enumerate", "zip", "reversed")
_STRIDES = ("stride", "storage_offset")
_FACTORIES = lazy_regex(
    r"(new_)?(zeros|ones|empty|full)|rand(n|int|perm)?|arange|eye|linspace|new|\w*[a-z]Tensor|Tensor"
)
_KEEPS_LAYOUT = lazy_regex(
    r"cuda|cpu|to|type|type_as|float|double|half|int|long|short|char|byte|bool|detach|data"
    r"|view|view_as|squeeze|unsqueeze|\w+[^_]_"
)
_MAY_COPY = lazy_regex(r"clone|\w+_like|reshape|flatten")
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


@remembered
def layout_of(repository: Repository, tree: Tree, node: ast.expr | None) -> Layout:
    return LayoutReader(repository).expression(tree, node) if node else Layout.CONTIGUOUS


def minds_strides(repository: Repository, caller: Caller) -> bool:
    """Whether the caller has a stride at hand, which it may well pass on as a number."""
    tree, scope = caller.tree, caller.tree.scope(caller.call)
    if any(tree.scope(read) is scope for read in _strides_read(tree)):
        return True
    calls = find(ast.Call, caller.call if scope is tree.root else scope)
    for home, function in (
        f for call in calls for f in functions_named(repository, tree, call.func)
    ):
        if any(home.scope(read) is function for read in _strides_read(home)):
            return True
    outer = calls_of(repository, tree, scope) if isinstance(scope, ast.FunctionDef) else ()
    return any(
        given.call in given.tree.ancestors(read)
        for given in outer
        for read in _strides_read(given.tree)
    )


def _strides_read(tree: Tree) -> list[ast.expr]:
    """A convolution has a `stride` too, which is not called."""
    return [node for word in _STRIDES for node in tree.mentions(word) if tree.call_of(node)]


@remembered
def _above(tree: Tree, node: ast.AST) -> frozenset[ast.AST]:
    return frozenset(tree.ancestors(node))


@remembered
def _owners_in(tree: Tree, name: str) -> dict[ast.AST, list[ast.expr]]:
    """Inside each node, the mentions through which a member or an item may be reached or set."""
    found: dict[ast.AST, list[ast.expr]] = {}
    for use in tree.mentions(name):
        if isinstance(tree.parent(use), ast.Attribute | ast.Subscript | ast.Assign):
            for above in tree.ancestors(use):
                found.setdefault(above, []).append(use)
    return found


class LayoutReader:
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

    def _if_chosen(self, tree: Tree, nodes: Iterable[ast.expr | None]) -> Layout:
        """For what is transposed if one of these is, and may be anything otherwise."""
        return Layout.CHOSEN if self._any_of(tree, nodes) is Layout.CHOSEN else Layout.UNKNOWN

    def _expression(self, tree: Tree, node: ast.expr) -> Layout:
        match node:
            case ast.Constant(None):
                return Layout.CONTIGUOUS
            case ast.IfExp(body=first, orelse=second):
                return self._any_of(tree, (first, second))
            case ast.List(items) | ast.Tuple(items) | ast.BoolOp(_, items) | ast.Dict(_, items):
                return self._any_of(tree, items)
            case ast.NamedExpr(_, value):
                return self.expression(tree, value)
            case ast.Starred(value) | ast.UnaryOp(_, value):
                return self._if_chosen(tree, [value])
            case ast.BinOp(left, operator, right) if not isinstance(operator, ast.MatMult):
                return self._if_chosen(tree, (left, right))
            case ast.ListComp(item) | ast.GeneratorExp(item):
                return self.expression(tree, item)
            case ast.Subscript(ast.Attribute(_, name) as saved, ast.Constant(int(at))) if (
                name in _SAVED
            ):
                return self._any_of(
                    tree, (r[at] for r in saved_tensors(tree, saved) if at < len(r))
                )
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
            if keyword.arg == "out":
                return self.expression(tree, keyword.value)
        if _names_a_layout(call):
            return Layout.CHOSEN
        if name in _WRAPS:
            return self._any_of(tree, [first])
        if name in _ITERATES:
            return self._if_chosen(tree, call.args)
        if name == "map" and first:
            called = functions_named(self._repository, tree, first)
            return max([Layout.UNKNOWN, *(self._any_of(t, results_of(f)) for t, f in called)])
        if called := functions_named(self._repository, tree, call.func):
            return max(self._any_of(home, results_of(function)) for home, function in called)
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
        if _TRANSPOSES.fullmatch(name) or _COLUMN_MAJOR.fullmatch(name):
            return Layout.CHOSEN
        if _STILL_TRANSPOSED.fullmatch(name):
            return self._if_chosen(tree, [operand])
        if _MAY_COPY.fullmatch(name):
            source = self.expression(tree, operand)
            is_inherited = source is Layout.UNKNOWN and name.endswith(("clone", "_like"))
            return Layout.INHERITED if is_inherited else min(source, Layout.LIKE_CHOSEN)
        return self.expression(tree, operand) if _KEEPS_LAYOUT.fullmatch(name) else Layout.UNKNOWN

    def _member(self, tree: Tree, node: ast.Attribute) -> Layout:
        found = max((self._bound(tree, s) for s in stores_to(tree, node)), default=Layout.UNKNOWN)
        given = [
            value
            for _, f in functions_named(self._repository, tree, node)
            for value in results_of(f)
        ]
        for word in tree.mentions(node.attr):
            call = tree.parent(word)
            if isinstance(call, ast.Call) and last_name(call.func).startswith("register_"):
                given += call.args[1:2]
        found = max(found, self._if_chosen(tree, given)) if given else found
        # `Module.to(memory_format=...)` changes the members of a module.
        methods = getattr(tree.class_around(node), "body", ())
        is_function = any(getattr(method, "name", "") == "backward" for method in methods)
        return found if is_function else max(found, Layout.UNKNOWN)

    def _variable(self, tree: Tree, use: ast.Name) -> Layout:
        bindings = tree.bindings(use.id, use)
        found: list[Layout] = []
        for statement, is_before in statements_back_from(tree, use):
            if is_before and _makes_sure(statement, use.id):
                return max(found, default=Layout.CONTIGUOUS)
            if self._transposes_in_place(tree, statement, use.id):
                return Layout.CHOSEN
            inside = [b for b in bindings if statement in _above(tree, b)]
            found += [self._bound(tree, binding) for binding in inside]
            if is_before and always_assigns(statement, use.id):
                return max(found, default=Layout.UNKNOWN)
        is_local = all(tree.scope(binding) is tree.scope(use) for binding in bindings)
        earliest = [b for b in bindings if isinstance(b, ast.arg) or not is_local]
        found += [max(self._bound(tree, binding), Layout.UNKNOWN) for binding in earliest]
        return max(found, default=Layout.UNKNOWN)

    def _transposes_in_place(self, tree: Tree, statement: ast.AST, name: str) -> bool:
        """Also where it puts a transposed tensor into the variable, a list or a dict."""
        for use in _owners_in(tree, name).get(statement, ()):
            node: ast.AST = use
            while method := tree.member_of(node):
                member = tree.parent(node) or node
                call = tree.call_of(member)
                if call and method.endswith("_"):
                    if _TRANSPOSES.fullmatch(method) or _names_a_layout(call):
                        return True
                elif call and method in ("append", "insert", "extend"):
                    if self._any_of(tree, call.args) is Layout.CHOSEN:
                        return True
                elif method != "data":
                    break
                node = call or member
            match tree.parent(node), tree.parent(tree.parent(node) or node):
                case ast.Assign([ast.Attribute() as target], value), _ if target is node:
                    stored = value
                case ast.Subscript(slice=ast.Constant(str()), ctx=ast.Store()), ast.Assign(
                    _, value
                ):
                    stored = value
                case _:
                    continue
            if self.expression(tree, stored) is Layout.CHOSEN:
                return True
        return False

    def _bound(self, tree: Tree, target: ast.AST) -> Layout:
        if isinstance(target, ast.arg):
            return self._parameter(tree, target)
        parent = tree.parent(target)
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return self._any_of(tree, [parent.value])
        statement = tree.parent(parent) if parent else None
        for loop in (parent, statement):
            if isinstance(loop, ast.For | ast.comprehension):
                return self._if_chosen(tree, [loop.iter])
        if not isinstance(parent, ast.Tuple | ast.List) or not isinstance(statement, ast.Assign):
            return Layout.UNKNOWN
        index, value = [*parent.elts, target].index(target), statement.value
        if isinstance(value, ast.ListComp | ast.GeneratorExp):
            return self.expression(tree, value)
        rows = [value.elts] if isinstance(value, ast.Tuple | ast.List) else []
        if last_name(value) in _SAVED:
            rows = saved_tensors(tree, value)
        elif isinstance(value, ast.Call):
            called = functions_named(self._repository, tree, value.func)
            items = ((t, getattr(r, "elts", [])) for t, f in called for r in results_of(f))
            found = [self.expression(t, r[index]) for t, r in items if len(r) == len(parent.elts)]
            return max(Layout.UNKNOWN, *found) if found else self._if_chosen(tree, [value])
        elif isinstance(value, ast.Attribute) and last_name(value.value) == "ctx":
            stored = (
                getattr(tree.parent(store), "value", None) for store in stores_to(tree, value)
            )
            rows = [getattr(items, "elts", []) for items in stored]
        return self._any_of(tree, (r[index] if len(r) == len(parent.elts) else None for r in rows))

    def _parameter(self, tree: Tree, parameter: ast.arg) -> Layout:
        """Anybody may call the function, so its callers can only show a chosen layout."""
        function = tree.scope(parameter)
        if isinstance(function, ast.FunctionDef) and parameter is function.args.vararg:
            callers = (c for c in calls_of(self._repository, tree, function) if c.is_wrapper)
            layouts = (self._if_chosen(caller.tree, caller.call.args) for caller in callers)
            return max(layouts, default=Layout.UNKNOWN)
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


def _names_a_layout(call: ast.Call) -> bool:
    """`order="F"`, einops, an `einsum` of one operand, or a `set_` with strides."""
    name, values = last_name(call.func), [*call.args, *(k.value for k in call.keywords)]
    if name == "einsum":
        return len(values) == 2 and not isinstance(values[1], ast.List | ast.Tuple | ast.Starred)
    is_fortran = any(getattr(value, "value", "") == "F" for value in values)
    return is_fortran or name == "rearrange" or (name == "set_" and len(values) == 4)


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
