"""What one Python file or stub binds, without following its imports."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

# Any other decorator may accept more than the function that it wraps.
_KEEPS_SIGNATURE = re.compile(
    r"(static|class|abstract)method|overload|override|no_grad|enable_grad|contextmanager|"
    r"deprecated|weak_(script|script_method|module)|unused|export|ignore|_?script_if_tracing|"
    r"(lru_)?cache|exposed_in|_(exception|time)_logger|compatibility|final|_?disable_dynamo|"
    r"_use_grad_for_differentiable|_register_kernel_internal"
)
_SAYS_REMOVED = re.compile(r"\b(removed|no longer|deprecated)\b", re.I)
_MAKES_NAMES = re.compile(
    r"globals\(\)(\[.*\] *=[^=]|\.update)|sys\.modules\[ *(__name__|f?[\"'].+[\"'] *\] *=)"
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Value:
    """Something of which only the name is known."""


@dataclass
class Reference:
    path: str
    is_absolute: bool = True
    """Or else its first part is a name of the same module."""


@dataclass
class Function:
    signatures: list[str]
    """Empty where they are not known."""
    farewell: str = ""
    """What it says, if all it does is raise that it was removed."""
    only_calls: Reference | None = None


@dataclass
class Scope:
    """A module or a class."""

    names: dict[str, "Binding"] = field(default_factory=dict)
    is_open: bool = False
    bases: list[str] = field(default_factory=list)
    stars: list[str] = field(default_factory=list)
    exported: list[str] | None = None
    """`__all__`, where it is written out."""
    lazy: set[str] = field(default_factory=set)
    """The names that the module's `__getattr__` answers."""


Binding = Value | Reference | Function | Scope


def outline(source: str, package: str) -> Scope:
    """`package` is where its relative imports start."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return Scope(is_open=True)
    reader = _Reader(package, Scope(is_open=bool(_MAKES_NAMES.search(source))))
    reader.read(tree.body)
    for name in re.findall(r"\bsetattr\(\s*(\w+),", source):
        if isinstance(extended := reader.scope.names.get(name), Scope):
            extended.is_open = True
    return reader.scope


def dotted(node: ast.expr) -> str:
    """Empty for anything but a dotted name."""
    if isinstance(node, ast.Attribute):
        return f"{owner}.{node.attr}" if (owner := dotted(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


class _Reader:
    def __init__(self, package: str, scope: Scope, *, is_class: bool = False) -> None:
        self.package, self.scope, self.is_class = package, scope, is_class
        self._tables: dict[str, list[str]] = {}
        self._is_all_computed = False

    def read(self, body: list[ast.stmt], *, is_certain: bool = True) -> None:
        for node in body:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._function(node, is_certain)
                case ast.ClassDef():
                    self._class(node)
                case ast.Import() | ast.ImportFrom():
                    self._import(node)
                case ast.Assign():
                    for target in node.targets:
                        self._assign(target, node.value, is_certain)
                case ast.AnnAssign():
                    self._assign(node.target, node.value, is_certain)
                case ast.AugAssign(target=ast.Name("__all__")):
                    self._export(node.value)
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "extend" | "append"))):
                    self._export(node.value)
                case ast.Delete() if is_certain:
                    for target in node.targets:
                        self.scope.names.pop(dotted(target), None)
                case ast.For():
                    self._assign(node.target, None, False)
                    self.read(node.body, is_certain=False)
                case _:
                    for branch in _branches(node):
                        self.read(branch, is_certain=False)

    def _function(self, node: _Function, is_certain: bool) -> None:
        decorators = [
            dotted(d.func if isinstance(d, ast.Call) else d).rpartition(".")[2]
            for d in node.decorator_list
        ]
        if self.is_class:
            for name in _attributes_set(node.body):
                self.scope.names.setdefault(name, Value())
        elif node.name == "__getattr__":
            self._lazy_names(node)
        is_plain = all(map(_KEEPS_SIGNATURE.fullmatch, decorators))
        is_bound = self.is_class and "staticmethod" not in decorators
        signatures = [_signature(node.args, is_bound)] if is_plain else []
        farewell = "" if node.name.startswith("__") else _farewell(node)
        function = Function(signatures, farewell, self._only_calls(node))
        earlier = self.scope.names.get(node.name)
        if isinstance(earlier, Function) and ("overload" in decorators or not is_certain):
            both = signatures and earlier.signatures and earlier.signatures + signatures
            function = Function(list(dict.fromkeys(both)))
        self.scope.names[node.name] = function

    def _lazy_names(self, node: _Function) -> None:
        """A `__getattr__` compares with texts and tables, or hands any name on."""
        inside = list(ast.walk(node))
        words = {n.id for n in inside if isinstance(n, ast.Name)}
        compared = {dotted(n.comparators[0]) for n in inside if isinstance(n, ast.Compare)}
        self.scope.is_open |= "getattr" in words or bool(compared - {"", *self._tables})
        if any(isinstance(n, ast.Return) for n in inside):
            self.scope.lazy.update(*(_texts(n) for n in inside if isinstance(n, ast.Compare)))
            self.scope.lazy.update(*(self._tables.get(word, ()) for word in words))

    def _only_calls(self, node: _Function) -> Reference | None:
        *imports, last = _statements(node) or [node]
        if not (isinstance(last, ast.Return) and isinstance(last.value, ast.Call)):
            return None
        for statement in imports:
            if isinstance(statement, ast.ImportFrom):
                return Reference(f"{self._source(statement)}.{dotted(last.value.func)}")
        return None

    def _class(self, node: ast.ClassDef) -> None:
        bases = [dotted(b.value if isinstance(b, ast.Subscript) else b) for b in node.bases]
        is_plain = all(
            _KEEPS_SIGNATURE.fullmatch(dotted(getattr(d, "func", d)).rpartition(".")[2])
            for d in node.decorator_list
        )
        scope = Scope(bases=bases, is_open=not is_plain or bool(node.keywords))
        _Reader(self.package, scope, is_class=True).read(node.body)
        scope.is_open |= "__new__" in scope.names
        self.scope.names[node.name] = scope

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                path = alias.name if alias.asname else alias.name.partition(".")[0]
                self.scope.names[alias.asname or path] = Reference(path)
            elif alias.name == "*":
                self.scope.stars.append(self._source(node))
            else:
                path = f"{self._source(node)}.{alias.name}"
                self.scope.names[alias.asname or alias.name] = Reference(path)

    def _source(self, node: ast.ImportFrom) -> str:
        start = self.package.rsplit(".", node.level - 1)[0] if node.level else ""
        return ".".join(filter(None, (start, node.module)))

    def _assign(self, target: ast.expr, value: ast.expr | None, is_certain: bool) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self._assign(element, None, is_certain)
        elif isinstance(target, ast.Attribute):
            if isinstance(owner := self.scope.names.get(dotted(target.value)), Scope):
                owner.names[target.attr] = Value()
        elif isinstance(target, ast.Name):
            if target.id == "__all__" and value:
                self._export(value)
            if isinstance(value, ast.Dict | ast.Set | ast.List | ast.Tuple):
                keys = value.keys if isinstance(value, ast.Dict) else value.elts
                self._tables[target.id] = [text for key in keys if key for text in _texts(key)]
            if isinstance(value, ast.Call) and dotted(value.func).endswith("add_docstr"):
                value = value.args[0]
            path = dotted(value) if value and not self.is_class else ""
            is_alias = path and path.partition(".")[0] != target.id
            self.scope.names[target.id] = Reference(path, False) if is_alias else Value()

    def _export(self, value: ast.expr) -> None:
        listed = value.args[0] if isinstance(value, ast.Call) and value.args else value
        self._is_all_computed |= not isinstance(listed, ast.List | ast.Tuple | ast.Constant)
        known = [*(self.scope.exported or ()), *_texts(listed)]
        self.scope.exported = None if self._is_all_computed else known


def _branches(node: ast.stmt) -> list[list[ast.stmt]]:
    """Those that may run, the usual one last so that its bindings stand."""
    if isinstance(node, ast.Try):
        return [*(h.body for h in node.handlers), node.body, node.orelse, node.finalbody]
    if isinstance(node, ast.If):
        test = node.test.left if isinstance(node.test, ast.Compare) else node.test
        if re.search(r"(TYPE_CHECKING|\bPY2|^__name__)$", dotted(test)):
            return [node.orelse]
        return [node.orelse, node.body]
    return [node.body] if isinstance(node, ast.With | ast.While) else []


def _attributes_set(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Attribute) and dotted(target.value) == "self":
                    yield target.attr
        for branch in _branches(node):
            yield from _attributes_set(branch)


def _texts(node: ast.AST) -> list[str]:
    constants = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
    return [text for text in constants if isinstance(text, str) and text.isidentifier()]


def _statements(node: _Function) -> list[ast.stmt]:
    return node.body[1:] if ast.get_docstring(node, clean=False) else node.body


def _farewell(node: _Function) -> str:
    """An abstract method raises too, as does a stand-in for what this build lacks."""
    match _statements(node):
        case [*before, ast.Raise() as statement] if all(isinstance(s, ast.Assign) for s in before):
            parts = (n.value for n in ast.walk(statement) if isinstance(n, ast.Constant))
            text = "".join(part for part in parts if isinstance(part, str))
            return text if _SAYS_REMOVED.search(text) else ""
    return ""


def _signature(arguments: ast.arguments, is_bound: bool) -> str:
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    parts = [a.arg + "=" * (n >= required) for n, a in enumerate(positional)]
    if len(arguments.posonlyargs) > is_bound:
        parts.insert(len(arguments.posonlyargs), "/")
    del parts[:is_bound]
    if arguments.vararg or arguments.kwonlyargs:
        parts.append("*args" if arguments.vararg else "*")
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    parts += [a.arg + "=" * (default is not None) for a, default in keywords]
    return f"({', '.join(parts + ['**kwargs'] * bool(arguments.kwarg))})"
