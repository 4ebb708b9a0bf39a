"""What has changed in `torch.utils.cpp_extension`."""

from collections.abc import Iterator

import libcst as cst

from migrator.checks.builds.editing import operand, outer_span, quoted
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds.calls import api_names
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, dotted, last_name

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


def check_api(module: Module) -> Iterator[Match]:
    names, path = Names.of(module), module.script.path
    for call in names.calls:
        for name in api_names(names, call.func)[:1]:
            span = module.span(call.func)
            if name in _REMOVED:
                yield Match(path, span, f"`{name}` was removed", help=_REMOVED[name])
            elif name == "BuildExtension" and _has_ffi_arguments(call):
                message = "`BuildExtension` is a setuptools command, and takes no sources"
                help = "Restore the call of `create_extension`, and run again to port it."
                yield Match(path, span, message, help=help)
            elif name in ("include_paths", "library_paths"):
                if edits := _device_type(module, call):
                    message = f"`{name}` takes a device type, and no longer `cuda`"
                    yield Match(path, span, message, Fix(edits))
            elif name in _OLD_PARAMETERS and (edits := _keywords(module, call, name)):
                message = f"`{name}` has new parameters in front of these positional arguments"
                yield Match(path, span, message, Fix(edits))


def _has_ffi_arguments(call: cst.Call) -> bool:
    return any(arg.keyword and arg.keyword.value in ("headers", "sources") for arg in call.args)


def _device_type(module: Module, call: cst.Call) -> tuple[Edit, ...]:
    """A positional "cuda" is also true, and so means the same to every release."""
    if len(call.args) != 1 or call.args[0].star:
        return ()
    keyword, value = call.args[0].keyword, call.args[0].value
    if keyword.value != "cuda" if keyword else not _is_boolean(module, value):
        return ()
    cuda = quoted(module, "cuda")
    choice = f"{cuda} if {operand(module, value)} else {quoted(module, '')}"
    text = {"True": cuda, "False": ""}.get(dotted(value), choice)
    start, end = module.span(call.args[0]).start, outer_span(module, value).end
    if not text:
        end = module.span(call).end - 1
    return (module.replace(Span(start, end), text),)


def _is_boolean(module: Module, node: cst.CSTNode) -> bool:
    pending = [node]
    for value in pending:
        if isinstance(value, cst.Comparison | cst.UnaryOperation):
            return True
        if dotted(value) in ("True", "False"):
            return True
        if isinstance(value, cst.Call) and last_name(value.func) in ("is_available", "bool"):
            return True
        if isinstance(value, cst.BooleanOperation):
            pending.append(value.right)
        elif isinstance(value, cst.Name):
            pending += [w.value for w in Names.of(module).writes(value) if w.value not in pending]
    return False


def _keywords(module: Module, call: cst.Call, function: str) -> tuple[Edit, ...]:
    order, unmoved = _OLD_PARAMETERS[function]
    positional = [given for given in call.args if not given.keyword and given.star != "**"]
    if "sycl" in module.script.text or len(positional) > len(order):
        return ()
    if any(given.star for given in positional):
        return ()
    moved = list(zip(order, positional, strict=False))[unmoved:]
    return tuple(module.insert(outer_span(module, a.value).start, f"{name}=") for name, a in moved)
