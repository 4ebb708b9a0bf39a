"""Reads PyTorch and torchvision from their sources and stubs. An import would need their CUDA."""

import re
import warnings
from pathlib import Path

from migrator.catalogue.index.stored import release_of
from migrator.core.target import Release
from scripts.index.python.outline import Reference, Scope, Value, outline
from scripts.index.python.package import Package

# Of these trees, which hold half of the code, only the top is listed.
_INTERNAL = re.compile(
    r"torch\.(_inductor|_dynamo|_export|_functorch|_higher_order_ops|_vendor|_numpy|_native|_refs|"
    r"_decomp|_prims|_subclasses|_lazy|_library|include|[\w.]+\.(_internal|examples)|"
    r"(distributed|profiler)(\.\w+)*?\._\w+|distributed\.(elastic|checkpoint|pipelining|fsdp)|"
    r"fx\.(experimental|passes)|ao\.(ns|pruning)|(ao\.)?quantization\.\w+|"
    r"utils\.(benchmark|_sympy))(?=\.)"
)
_OPERATOR_STUB = "torch._C._VariableFunctions"
RECORDS = Path(__file__).with_name("at_run_time")
"""For some releases, the names that only an import shows. record.py writes them."""


def read_package(folder: Path, top: str) -> Package:
    modules = _modules(folder, top)
    if top != "torch":
        return Package(modules)
    _add_operators(modules, folder / top)
    package = Package(modules)
    _add_compiled_methods(package)
    return package


def add_recorded_names(package: Package, release: Release) -> None:
    """A release with no record keeps the names of the last one, so that none looks removed."""
    records = {release_of(p.stem): p.read_text().splitlines() for p in RECORDS.glob("*.txt")}
    before = max(r for r in records if r <= release)
    after = min((r for r in records if r >= release), default=before)
    # A private name may have left the stub at any time before the next record.
    for line in records[before] + [line for line in records[after] if line.startswith("torch._C")]:
        owner, *words = line.split()
        scope = package.followed(Reference(owner), "")
        if owner.startswith("torch._C.") and not isinstance(scope, Scope):
            scope = package.add_module(owner, Scope(is_open=True))
        if isinstance(scope, Scope):
            scope.names = {word: Value() for word in words} | scope.names
    for name in ("torch", "torch._C", "torch._C._nn"):
        package.modules[name].is_open = False


def _modules(folder: Path, top: str) -> dict[str, Scope]:
    modules: dict[str, Scope] = {}
    left_out = set()
    for path in sorted((folder / top).rglob("*.py*")):
        parts = path.relative_to(folder).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        if (
            name in modules
            or path.suffix not in (".py", ".pyi")
            or not all(map(str.isidentifier, parts))
        ):
            continue
        if tree := _INTERNAL.match(name):
            left_out.add(tree[0])
            continue
        modules[name] = _outline(path, ".".join(parts[:-1]))
    for name in left_out:
        modules.setdefault(name, Scope()).is_open = True
    for name in list(modules):
        while name := name.rpartition(".")[0]:
            modules.setdefault(name, Scope())
    return modules


def _outline(path: Path, package: str) -> Scope:
    with warnings.catch_warnings(action="ignore"):
        scope = outline(path.read_text("utf-8", "replace") if path.exists() else "", package)
    if path.suffix == ".pyi":
        # A stub imports only for its annotations, and lists only what somebody has annotated.
        scope.names = {w: b for w, b in scope.names.items() if not isinstance(b, Reference)}
        scope.stars = []
        for each in (scope, *scope.names.values()):
            if isinstance(each, Scope):
                each.is_open = True
    return scope


def _add_operators(modules: dict[str, Scope], root: Path) -> None:
    """`torch` copies them from a compiled class when it is imported."""
    compiled = modules.setdefault("torch._C", Scope(is_open=True))
    if _OPERATOR_STUB not in modules:
        # Until 1.5 one stub held all that is compiled.
        modules[_OPERATOR_STUB] = stub = _outline(root / "__init__.pyi", "torch")
        compiled.names["_TensorBase"] = stub.names.pop("Tensor", Scope())
    for word in modules[_OPERATOR_STUB].names:
        modules["torch"].names.setdefault(word, Reference(f"{_OPERATOR_STUB}.{word}"))


def _add_compiled_methods(package: Package) -> None:
    """Lists them under `torch.Tensor`, whose compiled base changed its name."""
    tensor = package.followed(Reference("torch.Tensor"), "torch")
    assert isinstance(tensor, Scope)
    base = package.followed(Reference(tensor.bases.pop()), "torch")
    assert isinstance(base, Scope)
    tensor.names, base.names = base.names | tensor.names, {}
    tensor.is_open, base.is_open = False, True
