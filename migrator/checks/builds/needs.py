"""What the sources need from their build: cuBLAS, and nvcc's extended lambdas."""

import re
from collections.abc import Callable, Iterator

import libcst as cst

from migrator.checks.builds.editing import append, extend, import_os, operand, outer_span, quoted
from migrator.checks.builds.uses import cublas_use, device_lambda
from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds import flags
from migrator.program.builds.calls import COMPILE_FLAGS, JIT_FLAGS, LINK_FLAGS, Build, builds_in
from migrator.program.builds.flow import Flow, Step
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import key_of, last_name, literal


def check_cublas(project: Project, module: Module) -> Iterator[Match]:
    message = "The sources call cuBLAS, which the build does not link"
    for build, notes in _needing(project, module, cublas_use, flags.CUBLAS_CALL):
        if not any(re.search(r"cublas(?!Lt)", text) for text in build.flow(*LINK_FLAGS).strings):
            yield _match(build, message, _link_cublas(build), notes)


def check_lambdas(project: Project, module: Module) -> Iterator[Match]:
    message = "The sources have a `__device__` lambda, and nvcc is not given --extended-lambda"
    for build, notes in _needing(project, module, device_lambda, flags.DEVICE_LAMBDA):
        given = build.flow(*COMPILE_FLAGS).strings
        if build.builders.keys() != {"CppExtension"} and "extended-lambda" not in " ".join(given):
            yield _match(build, message, add_flag(build, "nvcc", "--extended-lambda"), notes)


def _needing(
    project: Project, module: Module, find: Callable[[Unit], int | None], inline: re.Pattern[str]
) -> Iterator[tuple[Build, tuple[Note, ...]]]:
    done = set()
    for build in builds_in(project, module):
        if not build.builders or build.call in done:
            continue
        files = (unit for root in build.possible_sources for unit in project.closure(root))
        uses = (Note(u.path, at, "needed here") for u in files if (at := find(u)) is not None)
        note = next(uses, None)
        if note or any(map(inline.search, build.flow("cpp_sources", "cuda_sources").strings)):
            done.add(build.call)
            yield build, (note,) if note else ()


def _match(build: Build, message: str, edits: list[Edit], notes: tuple[Note, ...]) -> Match:
    module = build.module
    fix = Fix(tuple(edits)) if edits else None
    return Match(module.script.path, module.span(build.call.func), message, fix, notes=notes)


def _add(build: Build, keyword: str, item: str, condition: str = "") -> list[Edit]:
    """One more item for an argument that is a list."""
    module, given = build.module, build.argument(keyword)
    items = f"[{item}] if {condition} else []" if condition else f"[{item}]"
    if given is None:
        # `**options` may hold the same keyword.
        new = f"{keyword}={items}"
        return [] if build.has_hidden_arguments else [append(module, build.call, new)]
    if last_name(given.value) == "None":
        return [module.replace(given.value, items)]
    if any(last_name(node) == "None" for node in build.flow(keyword).nodes):
        return []
    return [extend(module, given.value, f"*({items})" if condition else item)]


def _link_cublas(build: Build) -> list[Edit]:
    module = build.module
    if build.is_jit:
        condition = _jit_uses_cuda(build)
        if condition is None:
            return []
        windows, nt, other = (quoted(module, text) for text in ("cublas.lib", "nt", "-lcublas"))
        flag = f"{windows} if os.name == {nt} else {other}"
        edits = _add(build, "extra_ldflags", flag, condition)
        return edits and import_os(module) + edits
    cuda = build.builders.get("CUDAExtension")
    if cuda is None or (len(build.builders) > 1 and cuda is build.call.func):
        return []
    condition = ""
    if len(build.builders) > 1:
        # The script has a branch without CUDA, where there is no cuBLAS to link.
        imports = [module.parent(line) for line in module.find(cst.ImportFrom)]
        is_global = any(
            line and module.parent(line) is module.tree and "CUDAExtension" in module.text(line)
            for line in imports
        )
        if isinstance(build.call.func, cst.IfExp) and build.call.func.body is cuda:
            condition = module.text(build.call.func.test)
        elif isinstance(cuda, cst.Name) and not is_global:
            condition = f"{operand(module, build.call.func)}.__name__ == "
            condition += quoted(module, "CUDAExtension")
        else:
            condition = f"{operand(module, build.call.func)} is {module.text(cuda)}"
    return _add(build, "libraries", quoted(module, "cublas"), condition)


def _jit_uses_cuda(build: Build) -> str | None:
    """The test for it; empty if it always does, and None if there is no simple test."""
    module = build.module
    forced, sources = build.argument("with_cuda"), build.argument("sources")
    if forced is not None and last_name(forced.value) != "None":
        if not isinstance(forced.value, cst.Name):
            return None
        return {"True": "", "False": None}.get(forced.value.value, forced.value.value)
    if sources is None:
        return "" if build.argument("cuda_sources") else None
    if not any(unit.path.suffix == ".cu" for unit in build.possible_sources):
        return None
    if isinstance(sources.value, cst.Name) and any(
        isinstance(node, cst.List | cst.ListComp | cst.BinaryOperation)
        for node in build.flow("sources").nodes
    ):
        suffix = quoted(module, ".cu")
        return f"any(str(path).endswith({suffix}) for path in {sources.value.value})"
    return None if any(isinstance(n, cst.IfExp) for n in build.flow("sources").nodes) else ""


def add_flag(build: Build, compiler: str, text: str) -> list[Edit]:
    """One more flag for `cxx` or for `nvcc`, and not for the other."""
    module = build.module
    flag, key = quoted(module, text), quoted(module, compiler)

    def table(own: str, other: str) -> str:
        rows = (
            f"{quoted(module, name)}: {own if name == compiler else other}" for name in JIT_FLAGS
        )
        return f"{{{', '.join(rows)}}}"

    if build.is_jit:
        return _add(build, JIT_FLAGS[compiler], flag)
    given = build.argument("extra_compile_args")
    if given is None:
        new = f"extra_compile_args={table(f'[{flag}]', '[]')}"
        return [] if build.has_hidden_arguments else [append(module, build.call, new)]
    nodes = Flow(build.project, [Step(module, given.value)]).nodes
    lists = [
        n for n in nodes if isinstance(n, cst.BaseExpression) and keyed_by(module, n) == compiler
    ]
    if lists:
        return [extend(module, value, flag) for value in lists]
    if isinstance(given.value, cst.Dict):
        return [append(module, given.value, f"{key}: [{flag}]")]
    if isinstance(given.value, cst.List | cst.Name) and build.evaluator.is_list(given.value):
        # One list serves both compilers, and the other one rejects the flag.
        both = operand(module, given.value)
        own = f"{both} + [{flag}]" if isinstance(given.value, cst.List) else f"[*{both}, {flag}]"
        return [module.replace(outer_span(module, given.value), table(own, both))]
    return []


def keyed_by(module: Module, value: cst.CSTNode) -> str | None:
    match module.parent(value):
        case cst.DictElement(key=key):
            return literal(key)
        case cst.Assign(targets=[target]):
            return key_of(target.target)
        case cst.Arg(keyword=cst.Name() as keyword):
            return keyword.value
    return None
