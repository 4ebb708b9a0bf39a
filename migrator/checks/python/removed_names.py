"""PyTorch's Python names that are gone, in the modules around an extension."""

import ast
import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import import_module, separator
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import (
    ASYNC_NAME,
    Located,
    Tree,
    bound_name,
    catches_absence,
    find,
)

VALUES = {
    "torch._six.PY2": "False",
    "torch._six.PY3": "True",
    "torch._six.PY37": "True",
    "torch._six.string_classes": "(str, bytes)",
    "torch._six.int_classes": "int",
    "torch._six.imap": "map",
    "torch._six.FileNotFoundError": "FileNotFoundError",
}
MOVED = {
    "torch._six.builtins": "builtins",
    "torch._six.container_abcs": "collections.abc",
    "torch._six.inf": "math.inf",
    "torch._six.nan": "math.nan",
    "torch._six.queue": "queue",
    "torch.hub._download_url_to_file": "torch.hub.download_url_to_file",
    "torch.utils.model_zoo._download_url_to_file": "torch.hub.download_url_to_file",
    "torch.utils.model_zoo.HASH_REGEX": "torch.hub.HASH_REGEX",
    "torch.utils.model_zoo.urlparse": "urllib.parse.urlparse",
}
_THNN = "The THNN backend is gone. Use the operator in torch.nn.functional."
_FFT = "Use torch.fft, which takes and returns complex tensors."
GONE = {
    "torch._six": "Use the standard library's equivalent.",
    "torch._thnn": _THNN,
    "torch.nn._functions.rnn": (
        "Use torch.lstm_cell, gru_cell, rnn_relu_cell or rnn_tanh_cell, or the layers in torch.nn."
    ),
    "torch.nn._functions.thnn.rnnFusedPointwise": (
        "Use torch.ops.aten._thnn_fused_lstm_cell or _thnn_fused_gru_cell, which also return a "
        "workspace, or write the gates out."
    ),
    "torch.nn._functions": _THNN,
    "torch.nn.backends.thnn.backend": _THNN,
    "torch.legacy": "Use the layer in torch.nn.",
    "torch.utils.serialization.load_lua": "Read the file with the torchfile package.",
    "torch.utils.trainer": "Write the training loop yourself.",
    "torch.distributed.deprecated": "Use torch.distributed.",
    "torch.onnx.symbolic_registry": (
        'Use torch.onnx.register_custom_op_symbolic(f"{domain}::{name}", function, opset), '
        "which only an export with dynamo=False heeds."
    ),
    "torch.autograd.gradcheck.zero_gradients": "Set each tensor's `grad` to None.",
    "torch.rfft": _FFT,
    "torch.irfft": _FFT,
    "torch.ifft": _FFT,
    "torch.gesv": "Use torch.linalg.solve, which takes the matrix first.",
    "torch.gels": "Use torch.linalg.lstsq, which takes the matrix first.",
    "torch.potrf": "Use torch.linalg.cholesky, which returns the lower factor.",
    "torch.potrs": "Use torch.cholesky_solve, which assumes the lower factor.",
    "torch.trtrs": "Use torch.linalg.solve_triangular, which takes the matrix first.",
    "torch.btrifact": "Use torch.linalg.lu_factor.",
    "torch.btrisolve": "Use torch.linalg.lu_solve.",
}
_TOOK_ASYNC = ("cuda", "to", "copy_", "type")
_VERSION_TEST = re.compile(r"version|hasattr|torch_(major|minor)|parrots|_old_", re.IGNORECASE)


def rename_async(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None or not _is_in_scope(file):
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


def mend(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    uses = _uses(tree) if tree else {}
    if tree is None or not uses or not _is_in_scope(file):
        return
    for node, name in uses.items():
        if _is_guarded(tree, node, uses):
            continue
        edits = _edits(tree, node, name, uses)
        if edits or not _is_for_some_versions(tree, node):
            message = file.rule.message.replace("{name}", name)
            advice = "" if edits else f"{advice_on(name)} {file.rule.help}"
            fix = Fix(tuple(edits)) if edits else None
            yield Match(file.script.path, tree.span(node), message, fix, advice)


def _is_in_scope(file: ScriptFile) -> bool:
    return Repository.around(file.project, file.script).is_near_wrapper(file.script)


def advice_on(name: str) -> str:
    """Empty for a name that is still there."""
    if new := VALUES.get(name) or MOVED.get(name):
        return f"Use `{new}`."
    return next((text for old, text in GONE.items() if f"{name}.".startswith(f"{old}.")), "")


def _uses(tree: Tree) -> dict[Located, str]:
    uses: dict[Located, str] = {}
    for alias in find(ast.alias, tree.root):
        name = alias.name if isinstance(tree.parent(alias), ast.Import) else tree.imported(alias)
        if advice_on(name):
            uses[alias] = name
    for node in find(ast.Attribute, tree.root):
        name, owner = tree.full_name(node), tree.full_name(node.value)
        if name in VALUES or name in MOVED:
            uses[node] = name
            uses.pop(node.value, None)
        elif advice_on(name) and not advice_on(owner) and tree.parent(node) not in uses:
            uses[node] = name
    return uses


def _edits(tree: Tree, node: Located, name: str, uses: dict[Located, str]) -> list[Edit]:
    statement = tree.parent(node)
    if isinstance(statement, ast.ImportFrom):
        return _import_again(tree, statement)
    if isinstance(node, ast.alias) and isinstance(statement, ast.Import):
        is_needed = any(isinstance(other, ast.Attribute) for other in uses)
        is_plain = name == "torch._six" and not node.asname
        return [tree.replace(node, "torch")] if is_plain and not is_needed else []
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        return []
    if name == "torch._six.PY3" and isinstance(statement, ast.If):
        # This form says what the branch is for, and pyupgrade can drop the other one.
        return _with_import(tree, node, "sys.version_info >= (3,)", "sys")
    if new := VALUES.get(name):
        is_hidden = any(tree.bindings(word, node) for word in re.findall(r"\w+", new))
        return [] if is_hidden else [tree.replace(node, new)]
    if new := MOVED.get(name):
        return _with_import(tree, node, new, new if _is_module(new) else new.rpartition(".")[0])
    return []


def _with_import(tree: Tree, node: Located, new: str, module: str) -> list[Edit]:
    top = module.partition(".")[0]
    bindings = tree.bindings(top, node)
    aliases = [b for b in bindings if isinstance(b, ast.alias) and tree.imported(b) == top]
    if aliases != bindings:
        return []
    if any(alias.name in (module, "torch") and alias.lineno < node.lineno for alias in aliases):
        return [tree.replace(node, new)]
    imports = (s for s in tree.root.body if re.match(r"(from|import) torch", tree.text(s)))
    first = next(imports, None)
    if first is None or first.lineno >= node.lineno:
        return []
    return [tree.replace(node, new), *import_module(tree, module, node, first)]


def _import_again(tree: Tree, statement: ast.ImportFrom) -> list[Edit]:
    """Binds the same names, so that no use has to change."""
    lines = []
    for alias in statement.names:
        old, bound = tree.imported(alias), alias.asname or alias.name
        if old in VALUES:
            lines.append(f"{bound} = {VALUES[old]}")
            continue
        if old not in MOVED and advice_on(old):
            return []
        new = MOVED.get(old, old)
        module, _, name = new.rpartition(".")
        line = f"import {new}" if _is_module(new) else f"from {module} import {name}"
        lines.append(line if line.endswith(f" {bound}") else f"{line} as {bound}")
    return [tree.replace(statement, separator(tree, statement).join(lines))]


def _is_module(name: str) -> bool:
    return "." not in name or name == "collections.abc"


def _is_guarded(tree: Tree, node: ast.AST, uses: dict[Located, str]) -> bool:
    """In a fallback, or in a `try` whose fallback works."""
    for parent in tree.ancestors(node):
        if isinstance(parent, ast.ExceptHandler) and catches_absence(parent):
            return True
        if isinstance(parent, ast.Try) and node in parent.body:
            handlers = list(filter(catches_absence, parent.handlers))
            fails = any(n in uses or isinstance(n, ast.Raise) for n in find(ast.AST, *handlers))
            if handlers and not fails:
                return True
        node = parent
    return False


def _is_for_some_versions(tree: Tree, node: ast.AST) -> bool:
    tests = (a.test for a in tree.ancestors(node) if isinstance(a, ast.If | ast.IfExp))
    return any(_VERSION_TEST.search(tree.text(test)) for test in tests)
