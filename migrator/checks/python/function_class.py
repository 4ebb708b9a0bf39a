"""The parts of a subclass of `torch.autograd.Function`."""

import ast

from migrator.core.fixes import Note, Unfixable
from migrator.core.memo import cached_property
from migrator.program.python.references import Reference, imported_names
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Located, Tree, argument, bound_name, find, last_name

_BASES = ("Function", "InplaceFunction")
# Names that a context once left to its Function. Storing the first kind throws; the second kind
# changes what autograd does, and does not give back what was stored.
READ_ONLY_NOW = frozenset({"metadata", "_input_metadata", "_raw_saved_tensors"})
SETTINGS_NOW = frozenset({"materialize_grads", "output_grad_dtypes", "saved_for_forward"})


class Unconvertible(Unfixable):
    """Why a class cannot be converted, and the place that shows it."""

    def __init__(self, reason: str, tree: Tree, node: Located) -> None:
        super().__init__(reason)
        self.note = Note(tree.script.path, tree.span(node).start, "this is in the way")


class FunctionClass:
    def __init__(self, tree: Tree, node: ast.ClassDef, base: ast.expr) -> None:
        self.tree = tree
        self.base = base
        self.node = node
        self.name = node.name
        self.methods = {m.name: m for m in node.body if isinstance(m, ast.FunctionDef)}
        self.init = self.methods.get("__init__")

    @property
    def forward(self) -> ast.FunctionDef:
        return self.methods["forward"]

    @property
    def inputs(self) -> list[str]:
        return [parameter.arg for parameter in positional(self.forward)[1:]]

    @property
    def options(self) -> list[str]:
        """The constructor's parameters."""
        return [parameter.arg for parameter in positional(self.init)[1:]] if self.init else []

    @property
    def is_static(self) -> bool:
        return all(is_static(m) for n, m in self.methods.items() if n in ("forward", "backward"))

    @property
    def has_instance_style(self) -> bool:
        """Whether it may be one that is called as an instance; a bare base class may."""
        return not self.is_static or bool(self.init) or "forward" not in self.methods

    @cached_property
    def setup(self) -> list[ast.stmt]:
        """What `__init__` does, besides calling the base class's."""
        return [s for s in self.init.body if not _is_boilerplate(s)] if self.init else []

    @cached_property
    def with_context(self) -> list[ast.FunctionDef]:
        """The methods whose first parameter is the instance, or the context."""
        return [
            method
            for name, method in self.methods.items()
            if name in ("forward", "backward") or not is_static(method)
        ]

    def selves(self, method: ast.FunctionDef, *within: ast.AST) -> list[ast.Name]:
        """The uses of the method's first parameter."""
        first = positional(method)[:1]
        return [
            name
            for name in find(ast.Name, *(within or method.body))
            if first and name.id == first[0].arg and first[0] in self.tree.bindings(name.id, name)
        ]

    @property
    def own_uses(self) -> list[Reference]:
        """Those in all its methods."""
        return [Reference(self.tree, name) for m in self.with_context for name in self.selves(m)]

    def attributes(self, method: ast.FunctionDef, *within: ast.AST) -> list[ast.Attribute]:
        parents = map(self.tree.parent, self.selves(method, *within))
        return [parent for parent in parents if isinstance(parent, ast.Attribute)]

    def stored_by(self, *methods: ast.FunctionDef) -> set[str]:
        attributes = (a for method in methods for a in self.attributes(method))
        return {a.attr for a in attributes if not isinstance(a.ctx, ast.Load)}

    @cached_property
    def constants(self) -> set[str]:
        statements = (s for s in self.node.body if not isinstance(s, ast.FunctionDef))
        return {bound_name(node) for node in find(ast.AST, *statements)} - {""}

    @property
    def members(self) -> set[str]:
        return {*self.methods, *self.constants}

    @property
    def reads_setup(self) -> bool:
        """Whether `forward` or `backward` depends on something that only `__init__` stores."""
        if self.init is None or not self.setup:
            return False
        others = [m for m in self.with_context if m.name in ("forward", "backward")]
        if any(a.attr in self.methods for method in others for a in self.attributes(method)):
            others = [method for method in self.with_context if method is not self.init]
        provided = self.stored_by(self.init) - self.stored_by(*others) - self.constants
        return any(a.attr in provided for method in others for a in self.attributes(method))

    @property
    def takes_options(self) -> bool:
        """Half converted: `forward` ends in the parameters that `__init__` only stores."""
        count = len(self.options)
        return (
            self.is_static
            and 0 < count < len(self.inputs)
            and self.inputs[-count:] == self.options
            and set(defaults(self.forward)) <= set(self.options)
            and not self.reads_setup
            and all(
                isinstance(statement, ast.Assign)
                and isinstance(statement.value, ast.Name)
                and last_name(statement.targets[0]) == statement.value.id
                for statement in self.setup
            )
        )

    @property
    def replaces_call(self) -> bool | None:
        """Whether its `__call__` does without autograd's. None if it has none of its own."""
        if "__call__" not in self.members:
            return None
        return not {"__call__", "_do_forward"} & {a.attr for a in find(ast.Attribute, self.node)}

    def returns(self, method: ast.FunctionDef) -> list[ast.Return]:
        return [node for node in find(ast.Return, method) if self.tree.scope(node) is method]

    def require_no_inner_graph(self) -> None:
        """Until 0.4, a Variable made in `forward` or `backward` recorded a graph of its own."""
        for method in self.with_context:
            if method is self.init or "enable_grad" in map(last_name, find(ast.expr, method)):
                continue
            for call in find(ast.Call, method):
                flag = argument(call, "requires_grad")
                if (
                    self.tree.own_name(call.func) == "Variable"
                    and flag
                    and getattr(flag, "value", True)
                ):
                    reason = "uses autograd, which is now off there without `enable_grad`."
                    raise self.obstacle(f"`{method.name}` {reason}", call)

    def obstacle(self, reason: str, node: Located | None = None) -> Unconvertible:
        return Unconvertible(reason, self.tree, node or self.node)


def function_classes(repository: Repository, tree: Tree) -> list[FunctionClass]:
    bases = ((c, base) for c in find(ast.ClassDef, tree.root) for base in c.bases)
    return [FunctionClass(tree, c, b) for c, b in bases if autograd_base(repository, tree, b)]


def autograd_base(repository: Repository, tree: Tree, base: ast.expr) -> str:
    """Which of autograd's own classes this is, if any."""
    names = (name.split(".") for name in imported_names(repository, tree, base))
    known = (parts[-1] for parts in names if parts[:2] == ["torch", "autograd"])
    return max((name for name in known if name in _BASES), default="")


def positional(method: ast.FunctionDef) -> list[ast.arg]:
    return [*method.args.posonlyargs, *method.args.args]


def defaults(method: ast.FunctionDef) -> dict[str, ast.expr]:
    names = [parameter.arg for parameter in positional(method)]
    return dict(zip(reversed(names), reversed(method.args.defaults), strict=False))


def is_static(method: ast.FunctionDef) -> bool:
    return any(last_name(d) in ("staticmethod", "classmethod") for d in method.decorator_list)


def _is_boilerplate(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Expr(ast.Call(ast.Attribute(owner, "__init__"), arguments, [])):
            return len(arguments) == (0 if isinstance(owner, ast.Call) else 1)
    return False
