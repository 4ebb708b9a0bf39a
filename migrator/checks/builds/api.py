"""What has changed in `torch.utils.cpp_extension`."""

import ast
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds.evaluation.library import API
from migrator.program.builds.evaluation.values import Constant, Text
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import values_of
from migrator.rule.python_editing import items_of, operand, quoted
from migrator.syntax.python.tree import Tree, find, last_name

_JIT_OPTIONS = (
    *("extra_cflags", "extra_cuda_cflags", "extra_ldflags", "extra_include_paths"),
    *("build_directory", "verbose", "with_cuda", "is_python_module"),
)
# The old order of the parameters, and how many of them have kept their place.
_OLD_PARAMETERS = {
    "load": (("name", "sources", *_JIT_OPTIONS, "is_standalone", "keep_intermediates"), 4),
    "load_inline": (
        (
            *("name", "cpp_sources", "cuda_sources", "functions", *_JIT_OPTIONS),
            *("with_pytorch_error_handling", "keep_intermediates"),
        ),
        3,
    ),
}
_REMOVED = {
    "check_compiler_abi_compatibility": (
        "Use `get_compiler_abi_compatibility_and_version(compiler)[0]`."
    ),
}


def check(build: BuildModel) -> Iterator[Match]:
    tree, path = build.tree, build.tree.script.path
    for call in find(ast.Call, tree.root):
        name, span = _api_name(tree, call.func), tree.span(call.func)
        if name in _REMOVED:
            yield Match(path, span, f"`{name}` was removed", help=_REMOVED[name])
        elif name == "BuildExtension" and {"headers", "sources"} & {k.arg for k in call.keywords}:
            message = "`BuildExtension` is a setuptools command, and takes no sources"
            help = "Restore the call of `create_extension`, and run again to port it."
            yield Match(path, span, message, help=help)
        elif name in ("include_paths", "library_paths") and (edit := _device_type(build, call)):
            message = f"`{name}` takes a device type, and no longer `cuda`"
            yield Match(path, span, message, Fix((edit,)))
        elif name in _OLD_PARAMETERS and (edits := _keywords(tree, call, name)):
            message = f"`{name}` has new parameters in front of these positional arguments"
            yield Match(path, span, message, Fix(edits))


def _api_name(tree: Tree, callee: ast.expr) -> str:
    """The member of `cpp_extension` that is called, if one is."""
    module, _, name = tree.full_name(callee).rpartition(".")
    if isinstance(callee, ast.Name) and not tree.bindings(callee.id, callee):
        stars = (star for star in tree.bindings("*", callee) if isinstance(star, ast.alias))
        return callee.id if f"{API}.*" in map(tree.imported, stars) else ""
    return name if module == API else ""


def _device_type(build: BuildModel, call: ast.Call) -> Edit | None:
    """A positional "cuda" is also true, and so means the same to every release."""
    tree = build.tree
    match items_of(call):
        case [ast.keyword("cuda", value) as given]:
            start, end = tree.span(given)
        case [ast.expr() as value] if _is_boolean(build, value):
            start, end = tree.outer_span(value)
        case _:
            return None
    cuda = quoted(tree, "cuda")
    choice = f"{cuda} if {operand(tree, value)} else {quoted(tree, '')}"
    text = {"True": cuda, "False": ""}.get(tree.text(value), choice)
    return tree.replace(Span(start, end if text else tree.span(call).end - 1), text)


def _is_boolean(build: BuildModel, node: ast.expr) -> bool:
    values = values_of(build, node)
    return not any(isinstance(value, Text) for value in values) and any(
        (isinstance(value, Constant) and isinstance(value.value, bool))
        or isinstance(value.origin.node, ast.Compare)
        or last_name(getattr(value.origin.node, "func", None)) == "is_available"
        for value in values
    )


def _keywords(tree: Tree, call: ast.Call, function: str) -> tuple[Edit, ...]:
    order, unmoved = _OLD_PARAMETERS[function]
    is_starred = any(isinstance(given, ast.Starred) for given in call.args)
    if "sycl" in tree.script.text or is_starred or len(call.args) > len(order):
        return ()
    moved = list(zip(order, call.args, strict=False))[unmoved:]
    return tuple(tree.insert(tree.outer_span(given).start, f"{name}=") for name, given in moved)
