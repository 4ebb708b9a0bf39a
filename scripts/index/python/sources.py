"""Reads PyTorch and torchvision from their sources and stubs. Importing each would take its CUDA."""

import re
import warnings
from pathlib import Path

from scripts.index.python.outline import Reference, Scope, Value, outline
from scripts.index.python.package import Package

# Of these trees, which hold half of the code, only the top is listed.
_INTERNAL = re.compile(
    r"torch\.(_inductor|_dynamo|_export|_functorch|_higher_order_ops|_vendor|_numpy|_native|_refs|"
    r"_decomp|_prims|_subclasses|_lazy|_library|include|[\w.]+\.(_internal|examples)|"
    r"distributed\.(tensor\._ops|_tools)|utils\.(benchmark|_sympy|hipify\.constants))(?=\.)"
)
_OPERATOR_STUB = "torch._C._VariableFunctions"
_DOCUMENTED = re.compile(r"^add_docstr(?:_all)?\(\s*(?:torch\.|['\"])(\w+)['\"]?,", re.M)


def read_sources(folder: Path, top: str) -> dict[str, list[str]]:
    modules = _modules(folder, top)
    if top != "torch":
        return Package(modules).names()
    _add_compiled_names(modules, folder / top)
    package = Package(modules)
    # All that it makes at run time was added above.
    modules["torch"].is_open = False
    _add_compiled_methods(package)
    return package.names()


def _modules(folder: Path, top: str) -> dict[str, Scope]:
    modules: dict[str, Scope] = {}
    left_out = set()
    for path in sorted((folder / top).rglob("*.py*")):
        parts = path.relative_to(folder).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        if name in modules or path.suffix not in (".py", ".pyi") or not all(map(str.isidentifier, parts)):
            continue
        if tree := _INTERNAL.match(name):
            left_out.add(tree[0])
            continue
        modules[name] = _outline(path, ".".join(parts[:-1]))
        # A stub lists only what somebody has annotated.
        if path.suffix == ".pyi":
            for scope in (modules[name], *modules[name].names.values()):
                if isinstance(scope, Scope):
                    scope.is_open = True
    for name in left_out:
        modules.setdefault(name, Scope()).is_open = True
    for name in list(modules):
        while name := name.rpartition(".")[0]:
            modules.setdefault(name, Scope())
    return modules


def _outline(path: Path, package: str) -> Scope:
    with warnings.catch_warnings(action="ignore"):
        return outline(path.read_text("utf-8", "replace"), package)


def _add_compiled_names(modules: dict[str, Scope], root: Path) -> None:
    """`torch` copies the operators and the public names of `torch._C` when it is imported."""
    compiled = modules.setdefault("torch._C", Scope(is_open=True))
    if _OPERATOR_STUB not in modules:
        # Until 1.5 one stub held all that is compiled.
        modules[_OPERATOR_STUB] = stub = _outline(root / "__init__.pyi", "torch")
        stub.is_open = True
        compiled.names["_TensorBase"] = stub.names.pop("Tensor")
        stub.names = {w: b for w, b in stub.names.items() if not isinstance(b, Reference)}
    operators = modules[_OPERATOR_STUB]
    for word in _documented(root / "_torch_docs.py"):
        operators.names.setdefault(word, Value())
    for word, binding in operators.names.items():
        if not isinstance(binding, Reference):
            modules["torch"].names.setdefault(word, Reference(f"{_OPERATOR_STUB}.{word}"))
    for word in ("_TensorBase", "TensorBase"):
        if isinstance(base := compiled.names.get(word), Scope):
            base.names = dict.fromkeys(_documented(root / "_tensor_docs.py"), Value()) | base.names


def _documented(path: Path) -> list[str]:
    """These files run at import, so each name that they document exists."""
    return _DOCUMENTED.findall(path.read_text("utf-8"))


def _add_compiled_methods(package: Package) -> None:
    """Lists them under `torch.Tensor`, whose compiled base changed its name."""
    tensor = package.followed(Reference("torch.Tensor"), "torch")
    assert isinstance(tensor, Scope)
    base = package.followed(Reference(tensor.bases.pop()), "torch")
    assert isinstance(base, Scope)
    tensor.names, base.names = base.names | tensor.names, {}
    base.is_open = True
