"""Follows a value through variables, members and the repository's own functions."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from migrator.core.memo import remembered
from migrator.core.target import Release
from migrator.program.age.variables import predates_scalars
from migrator.program.dtypes import TENSORS_ARE_VARIABLES, WHOLE, Dtype
from migrator.program.project import Project
from migrator.program.python.origins import (
    functions_named,
    reaching,
    registered_buffers,
    results_of,
    saved_tensors,
    stores_to,
)
from migrator.program.python.repository import Repository
from migrator.program.python.values.guards import is_tested_for_integers
from migrator.program.python.values.operations import operation_at
from migrator.program.python.values.results import Results
from migrator.program.python.values.uses import (
    are_all_seen,
    callers_in,
    calls_native,
    is_used_as_tensor,
)
from migrator.program.python.values.value import (
    COUNT,
    OTHER,
    TENSOR,
    TRUTH,
    UNKNOWN,
    Device,
    Form,
    Value,
    either,
    sequence,
)
from migrator.program.written_for import written_for
from migrator.syntax.python.tree import Tree, argument, find, last_name, literal

_MOST_DEPTH = 40
_MOST_STEPS = 4000
_MOST_CALLERS = 8
_NUMBERS = {"bool": Dtype.BOOL, "int": Dtype.INTEGRAL, "float": Dtype.FLOATING}
_WRAPS = ("Variable", "Parameter")
_FLOATING_LAYER = re.compile(r"torch\.nn\.(Conv|Linear|\w+Norm|\w+Loss|Sigmoid|\w*Softmax)\w*")


def value_of(project: Project, tree: Tree, node: ast.expr) -> Value:
    """Where releases differ, the answer is for the one that the code was written for."""
    return _model(project, Repository.around(project, tree.script)).ask(tree, node)


def is_tensor(project: Project, tree: Tree, node: ast.expr) -> bool | None:
    return value_of(project, tree, node).is_tensor


@remembered
def _model(project: Project, repository: Repository) -> "_Model":
    return _Model(project, repository)


class _Model:
    def __init__(self, project: Project, repository: Repository) -> None:
        self._project, self._repository = project, repository
        self._known: dict[ast.AST, Value] = {}
        self._final: dict[ast.AST, Value] = {}
        """What was worked out while nothing was provisional, and within the limits."""
        self._depth = self._steps = self._unsettled = self._cut_short = 0

    def ask(self, tree: Tree, node: ast.expr) -> Value:
        self._depth = self._steps = self._unsettled = 0
        return self._of(tree, node)

    def _of(self, tree: Tree, node: ast.AST | None) -> Value:
        if node and (known := self._known.get(node) or self._final.get(node)):
            return known
        if node is None or self._depth > _MOST_DEPTH or self._steps > _MOST_STEPS:
            self._cut_short += node is not None
            return UNKNOWN
        self._depth, self._steps, cut_short = self._depth + 1, self._steps + 1, self._cut_short
        found = self._expression(tree, node)
        self._depth -= 1
        if not self._unsettled and self._cut_short == cut_short:
            self._final[node] = found
        return found

    def _settled(self, node: ast.AST, sources: Iterable[Callable[[], Value]]) -> Value:
        """A source that comes back to the node, as in a loop, gets what the earlier ones gave."""
        self._known[node] = UNKNOWN
        found: list[Value] = []
        self._unsettled += 1
        for source in sources:
            count = len(self._known)
            found.append(source())
            so_far = either(found)
            if found[1:] and so_far != self._known[node]:
                while len(self._known) > count:
                    self._known.popitem()
            self._known[node] = so_far
        self._unsettled -= 1
        return self._known[node]

    def _expression(self, tree: Tree, node: ast.AST) -> Value:
        match node:
            case ast.Name():
                return self._variable(tree, node)
            case ast.Call():
                return self._call(tree, node)
            case ast.Attribute():
                return self._attribute(tree, node)
            case ast.Subscript():
                return self._element(tree, node)
            case ast.BinOp():
                return self._operation(tree, node)
        of = partial(self._of, tree)
        match node:
            case ast.Constant(None):
                return Value(Form.NONE)
            case ast.Constant(bool() | int() | float() as number):
                return COUNT._replace(dtype=_NUMBERS[type(number).__name__])
            case ast.Constant() | ast.JoinedStr() | ast.Dict() | ast.DictComp() | ast.Lambda():
                return OTHER
            case ast.UnaryOp(ast.Not()) | ast.Compare(
                _, [ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]
            ):
                return TRUTH
            case ast.IfExp(_, first, second):
                return either((of(first), of(second)))
            case ast.BoolOp(_, items):
                return either(map(of, items))
            case ast.NamedExpr(_, value):
                return of(value)
            case ast.List(items) | ast.Tuple(items):
                is_plain = not any(isinstance(item, ast.Starred) for item in items)
                return sequence(*map(of, items if is_plain else ()))
            case ast.ListComp(item) | ast.GeneratorExp(item):
                return sequence(of(item))
        return self._operation(tree, node)

    def _operation(self, tree: Tree, node: ast.AST) -> Value:
        results = Results(tree, partial(self._of, tree), partial(self._is_before, tree))
        operation = operation_at(tree, node)
        return results.of(operation) if operation else UNKNOWN

    def _is_before(self, tree: Tree, release: Release) -> bool | None:
        script = self._project.scripts.get(tree.script.path)
        if script and release == TENSORS_ARE_VARIABLES:
            return predates_scalars(self._project, script)
        return written_for(self._project, script).is_before(release) if script else None

    def _variable(self, tree: Tree, use: ast.Name) -> Value:
        bindings = reaching(tree, use)
        if is_tested_for_integers(tree, use, bindings):
            return Value(Form.TENSOR, Dtype.INTEGRAL)
        found = self._settled(use, (partial(self._bound, tree, b) for b in bindings))
        if found.form is None and bindings and is_used_as_tensor(tree, use, bindings):
            found = self._known[use] = found._replace(form=Form.TENSOR)
        return found

    def _bound(self, tree: Tree, target: ast.AST) -> Value:
        """What an assignment, a loop or a call gives to the target."""
        match tree.parent(target):
            case _ if isinstance(target, ast.arg):
                return self._known.get(target) or self._parameter(tree, target)
            case ast.Assign(_, ast.List() as value):
                return self._list(tree, target, value)
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
                return self._of(tree, value)
            case ast.AugAssign() as statement:
                return self._of(tree, statement)
            case ast.For(iter=items) | ast.comprehension(iter=items):
                return self._of(tree, items).item()
            case ast.Tuple(items) | ast.List(items) as whole:
                is_plain = not any(isinstance(item, ast.Starred) for item in items)
                index = next(at for at, item in enumerate(items) if item is target)
                return self._bound(tree, whole).item(index if is_plain else None)
        return UNKNOWN

    def _list(self, tree: Tree, target: ast.AST, display: ast.List) -> Value:
        """With what is put into it later."""
        added: list[ast.AST | None] = []
        for use in tree.mentions(last_name(target)):
            parent = tree.parent(use)
            if isinstance(use, ast.Name) and tree.scope(use) is not tree.scope(target):
                continue
            if tree.member_of(use) in ("append", "insert", "extend") and parent:
                call = tree.call_of(parent)
                added += call.args[-1:] if call and tree.member_of(use) != "extend" else [None]
            elif isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store):
                added += [None] if parent.value is use else []
        if not added:
            return self._of(tree, display)
        return sequence(either(self._of(tree, item) for item in (*display.elts, *added)))

    def _parameter(self, tree: Tree, parameter: ast.arg) -> Value:
        found = self._settled(parameter, self._passed(tree, parameter))
        # Callers elsewhere may pass other numbers, and on another device.
        device = found.device if found.device is Device.GPU else None
        found = found._replace(device=device, has_negatives=found.has_negatives or None)
        if found.dtype in WHOLE and not are_all_seen(self._repository, tree, parameter):
            found = found._replace(dtype=None, is_byte=False)
        note = literal(parameter.annotation) or last_name(parameter.annotation)
        if found.form is Form.NONE:
            found = UNKNOWN
        if note.endswith("Tensor") or note == "ndarray":
            found = found._replace(form=Form.ARRAY if note == "ndarray" else Form.TENSOR)
        elif note in _NUMBERS:
            found = Value(Form.NUMBER, _NUMBERS[note])
        self._known[parameter] = found
        return found

    def _passed(self, tree: Tree, parameter: ast.arg) -> Iterator[Callable[[], Value]]:
        function = tree.scope(parameter)
        if not isinstance(function, ast.FunctionDef) or parameter not in function.args.args:
            return
        names, defaults = function.args.args, function.args.defaults
        place = names.index(parameter)
        index = place - (names[0].arg in ("self", "ctx", "cls"))
        if index < 0:
            return
        if len(names) - place <= len(defaults):
            yield partial(self._of, tree, defaults[place - len(names)])
        callers = callers_in(self._repository, tree, function, _MOST_CALLERS + 1)
        for home, call in callers if len(callers) <= _MOST_CALLERS else [(tree, None)]:
            given = call and argument(call, parameter.arg, index)
            if given or len(names) - place > len(defaults):
                yield partial(self._of, home, given)

    def _attribute(self, tree: Tree, node: ast.Attribute) -> Value:
        name = node.attr
        if name in ("saved_tensors", "saved_variables"):
            rows = (map(partial(self._of, tree), row) for row in saved_tensors(tree, node))
            saved = either(sequence(*(v._replace(form=Form.TENSOR) for v in row)) for row in rows)
            return saved if saved.items else sequence(TENSOR)
        if last_name(node.value) in ("self", "ctx") and isinstance(node.value, ast.Name):
            return self._member(tree, node)
        if tree.full_name(node) in ("math.pi", "numpy.pi", "math.inf", "numpy.inf"):
            return COUNT._replace(dtype=Dtype.FLOATING)
        if name in ("shape", "ndim"):
            return sequence(COUNT) if name == "shape" else COUNT
        if name in ("data", "T", "grad", "values", "indices"):
            owner = self._of(tree, node.value)
            if name in ("values", "indices"):
                return owner.item(name == "indices") if len(owner.items) == 2 else UNKNOWN
            return owner if owner.form in (None, Form.TENSOR, Form.ARRAY) else UNKNOWN
        return UNKNOWN

    def _member(self, tree: Tree, node: ast.Attribute) -> Value:
        sources = [partial(self._bound, tree, store) for store in stores_to(tree, node)]
        sources += [partial(self._buffer, tree, given) for given in registered_buffers(tree, node)]
        return self._settled(node, sources)

    def _buffer(self, tree: Tree, node: ast.expr) -> Value:
        """It moves with its module."""
        found = self._of(tree, node)
        return found if found.form is Form.NONE else found._replace(form=Form.TENSOR, device=None)

    def _element(self, tree: Tree, node: ast.Subscript) -> Value:
        whole, index = self._of(tree, node.value), node.slice
        if whole.form is Form.SEQUENCE:
            if isinstance(index, ast.Slice):
                return sequence(whole.item())
            is_number = re.fullmatch(r"-?\d+", tree.text(index))
            return whole.item(int(tree.text(index)) if is_number else None)
        if literal(index) is not None:
            return UNKNOWN
        if whole.form is None and whole.is_native and isinstance(index, ast.Tuple):
            return whole._replace(form=Form.TENSOR)
        is_part = find(ast.Slice, index) or (whole != UNKNOWN and self._of(tree, index).is_tensor)
        return whole.item()._replace(is_scalar=False) if is_part else whole.item()

    def _call(self, tree: Tree, call: ast.Call) -> Value:
        name, full = last_name(call.func), tree.full_name(call.func)
        if (own := tree.own_name(call.func)) in _WRAPS and full.startswith("torch."):
            found = self._of(tree, call.args[0]) if call.args else UNKNOWN
            device = found.device if own == "Variable" else None
            return found._replace(form=Form.TENSOR, device=device)
        if isinstance(call.func, ast.Name) and not tree.bindings(name, call):
            if (found := self._builtin(tree, call, name)) != UNKNOWN:
                return found
        elif full.startswith("math."):
            return Value(
                Form.NUMBER, Dtype.INTEGRAL if name in ("ceil", "floor") else Dtype.FLOATING
            )
        if full.startswith(("torch.", "numpy.")) and not full.startswith("torch.ops."):
            return self._operation(tree, call)
        if called := functions_named(self._repository, tree, call.func):
            found = either(self._returned(home, function) for home, function in called)
            return self._computed_from(tree, call, found) if found.is_native else found
        if isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "self":
            made = (getattr(tree.parent(s), "value", None) for s in stores_to(tree, call.func))
            layers = [tree.full_name(m.func) if isinstance(m, ast.Call) else "" for m in made]
            is_layer = layers and all(map(_FLOATING_LAYER.fullmatch, layers))
            return Value(Form.TENSOR, Dtype.FLOATING) if is_layer else UNKNOWN
        if calls_native(self._repository, tree, call.func):
            known = [self._of(tree, value).is_tensor for value in call.args]
            takes_tensor = any(known) or known[:1] == [None]
            return self._computed_from(tree, call, Value(is_native=takes_tensor))
        return self._operation(tree, call)

    def _computed_from(self, tree: Tree, call: ast.Call, result: Value) -> Value:
        """An extension's result is on the device of this call's tensors, whatever others pass."""
        given = (self._of(tree, value) for value in call.args)
        device = either(value for value in given if value.is_tensor or value.device).device
        return result._replace(device=device or result.device)

    def _returned(self, tree: Tree, function: ast.FunctionDef | ast.Lambda) -> Value:
        if function in self._known:
            return self._known[function]
        own = (r for r in results_of(function) if r and tree.scope(r) is function)
        is_plain = not find(ast.Yield, function) and all(
            last_name(getattr(d, "func", d)) in ("staticmethod", "classmethod", "no_grad", "script")
            for d in getattr(function, "decorator_list", ())
        )
        return self._settled(function, (partial(self._of, tree, r) for r in own if is_plain))

    def _builtin(self, tree: Tree, call: ast.Call, name: str) -> Value:
        given = (self._of(tree, value) for value in call.args)
        match name:
            case "len":
                return COUNT
            case "int" | "float" | "bool":
                negatives = next(given, COUNT).has_negatives
                return Value(Form.NUMBER, _NUMBERS[name], has_negatives=negatives)
            case "range":
                return sequence(COUNT._replace(has_negatives=None) if call.args[1:] else COUNT)
            case "enumerate":
                return sequence(sequence(COUNT, next(given, UNKNOWN).item()))
            case "zip" if not any(isinstance(value, ast.Starred) for value in call.args):
                return sequence(sequence(*(value.item() for value in given)))
            case "list" | "tuple" | "sorted" | "reversed":
                return sequence(next(given, UNKNOWN).item())
            case "min" | "max" if call.args[1:]:
                return either(given)
            case "abs":
                return next(given, UNKNOWN)._replace(has_negatives=False)
            case "str" | "dict" | "set" | "open":
                return OTHER
        return UNKNOWN
