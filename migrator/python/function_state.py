"""A kept instance was set up once and served many calls; a context is new for each call."""

import ast
import re

from migrator.python.function_class import FunctionClass
from migrator.python.tree import find, last_name

_MAKES_VALUE = re.compile(
    r"int|float|bool|str|tuple|len|min|max|abs|round|sum|range|isinstance|type|Size|size|dim"
    r"|_single|_pair|_triple|_quadruple|sqrt|ceil|floor|format|warn|\w+Error|Exception"
)
_NUMERIC_LIBRARIES = ("torch.", "numpy.", "math.")
_CONVERTS = re.compile(
    r"astype|byte|long|double|half|cuda|cpu|to|contiguous|view|reshape|list|dict"
)
_VARIES = re.compile(r"rand|normal|uniform|bernoulli|multinomial|load|current_|seed|\.init\.")
_MUTATES = re.compile(r"\w*[^_]_|append|extend|insert|pop\w*|remove|clear|update|setdefault|fill")


def require_no_carried_state(function: FunctionClass) -> None:
    """Raises an `Obstacle` unless running `__init__` again before each call changes nothing."""
    for call in find(ast.Call, *function.setup):
        if not _is_repeatable(function, call):
            raise function.obstacle(
                f"`__init__` calls `{function.tree.text(call.func)}` once for an instance that is "
                "kept, and `forward` would call it every time.",
                call,
            )
    flow = _Flow(function, _changing(function))
    assigned = flow.through(function.forward, function.forward.body, set())
    if backward := function.methods.get("backward"):
        # What only forward stores, on some paths, is for the same call's backward.
        flow.changing &= function.stored_by(*filter(None, (function.init, backward))) | _built(
            function
        )
        flow.through(backward, backward.body, assigned)


def _is_repeatable(function: FunctionClass, call: ast.Call) -> bool:
    name, full_name = last_name(call.func), function.tree.full_name(call.func)
    if full_name.startswith(_NUMERIC_LIBRARIES):
        is_layer = full_name.startswith("torch.nn.") and name[:1].isupper()
        return not is_layer and not _VARIES.search(full_name)
    return bool(_MAKES_VALUE.fullmatch(name) or _CONVERTS.fullmatch(name))


def _built(function: FunctionClass) -> set[str]:
    """The attributes that hold a mutable object which `__init__` made."""

    def is_mutable(node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            is_math = function.tree.full_name(node.func).startswith("math.")
            return not is_math and not _MAKES_VALUE.fullmatch(last_name(node.func))
        return isinstance(node, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp)

    built: set[str] = set()
    for assignment in find(ast.Assign, *function.setup):
        parts = find(ast.expr, assignment.value)
        if any(is_mutable(part) or last_name(part) in built for part in parts):
            built |= {last_name(node) for node in find(ast.expr, *assignment.targets)}
    return built - {""}


def _changing(function: FunctionClass) -> set[str]:
    methods = [method for method in function.with_context if method is not function.init]
    built = _built(function)
    return function.stored_by(*methods) | {
        attribute.attr
        for method in methods
        for attribute in function.attributes(method)
        if attribute.attr in built and _may_be_written(function, attribute)
    }


def _may_be_written(function: FunctionClass, node: ast.expr) -> bool:
    parent = function.tree.parent(node)
    match parent:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return True
        case ast.Attribute(attr=name) if call := function.tree.call_of(parent):
            if _MUTATES.fullmatch(name):
                return True
            # The result may be the same memory.
            return not _MAKES_VALUE.fullmatch(name) and _may_be_written(function, call)
        case ast.Attribute(attr=name):
            return name in ("data", "T") and _may_be_written(function, parent)
        case ast.Subscript():
            return _may_be_written(function, parent)
        case ast.Call(callee):
            name = last_name(callee)
            is_library = function.tree.full_name(callee).startswith(_NUMERIC_LIBRARIES)
            only_reads = is_library and not name.endswith("_")
            return not (only_reads or name == "copy_" or _MAKES_VALUE.fullmatch(name))
        case ast.Assign(targets):
            return not all(isinstance(target, ast.Subscript) for target in targets)
    return not isinstance(parent, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign)


class _Flow:
    """Looks for a read of a changing attribute that this call may not have assigned yet."""

    def __init__(self, function: FunctionClass, changing: set[str]) -> None:
        self.changing = changing
        self._function = function
        self._entered: list[str] = []

    def through(self, method: ast.FunctionDef, body: list[ast.stmt], before: set[str]) -> set[str]:
        assigned = set(before)
        for statement in body:
            match statement:
                case ast.If(test, then, otherwise):
                    self._step(method, test, assigned)
                    ends = [self.through(method, part, assigned) for part in (then, otherwise)]
                    assigned = ends[0] & ends[1]
                case ast.With(items, inner):
                    for item in items:
                        self._step(method, item, assigned)
                    assigned = self.through(method, inner, assigned)
                case ast.For(iter=head) | ast.While(test=head):
                    self._step(method, head, assigned)
                    self.through(method, [*statement.body, *statement.orelse], assigned)
                case ast.Raise():
                    return assigned | self.changing
                case _:
                    self._step(method, statement, assigned)
        return assigned

    def _step(self, method: ast.FunctionDef, node: ast.AST, assigned: set[str]) -> None:
        function = self._function
        attributes = function.attributes(method, node)
        for attribute in attributes:
            name = attribute.attr
            parent = function.tree.parent(attribute)
            is_read = isinstance(attribute.ctx, ast.Load) or isinstance(parent, ast.AugAssign)
            if is_read and name in self.changing - assigned:
                reason = f"`{name}` may carry a value from one call of an instance to the next."
                raise function.obstacle(reason, attribute)
            helper = function.methods.get(name)
            if helper and helper in function.with_context and name not in self._entered:
                self._entered.append(name)
                assigned |= self.through(helper, helper.body, assigned)
                self._entered.pop()
        if isinstance(node, ast.Assign | ast.AnnAssign):
            assigned |= {a.attr for a in attributes if isinstance(a.ctx, ast.Store)}
