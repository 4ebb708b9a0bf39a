"""What the sources need from their build: cuBLAS, Thrust's folder, and nvcc's extended lambdas."""

import ast
import re
from collections.abc import Callable, Iterator

from migrator.checks.builds.flag_lists import keyed_by
from migrator.checks.builds.uses import cccl_include, cublas_use, device_lambda
from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds import flags
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.compiled import possible_sources_of
from migrator.program.builds.evaluation.values import HOLE, Constant, Imported, Items, made_from
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import (
    COMPILE_FLAGS,
    LINK_FLAGS,
    call_of,
    has_hidden_arguments,
    reaching,
    strings_in,
    values_of,
    written,
)
from migrator.program.project import Project
from migrator.rule.python_editing import append, extend, import_module, operand, quoted
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.tree import find

_BUILD_API = "torch.utils.cpp_extension"
JIT_FLAGS = {"cxx": "extra_cflags", "nvcc": "extra_cuda_cflags"}


def check_cublas(project: Project, build: BuildModel) -> Iterator[Match]:
    message = "The sources call cuBLAS, which the build does not link"
    for binary, notes in _needing(project, build, cublas_use, flags.CUBLAS_CALL):
        if not re.search(r"cublas(?!Lt)", " ".join(strings_in(reaching(binary, *LINK_FLAGS)))):
            link = _link_jit(project, build, binary) if binary.kind.is_jit else _link(build, binary)
            yield _match(binary, message, link, notes)


def check_lambdas(project: Project, build: BuildModel) -> Iterator[Match]:
    message = "The sources have a `__device__` lambda, and nvcc is not given --extended-lambda"
    for binary, notes in _needing(project, build, device_lambda, flags.DEVICE_LAMBDA):
        given = " ".join(strings_in(reaching(binary, *COMPILE_FLAGS)))
        if binary.kind is not Api.CPP and "extended-lambda" not in given:
            yield _match(
                binary, message, add_flag(build, binary, "nvcc", "--extended-lambda"), notes
            )


def check_cccl(project: Project, build: BuildModel) -> Iterator[Match]:
    message = "A C++ source includes Thrust or CUB, which CUDA 13 keeps where only nvcc looks"
    tree = build.tree
    has_own_copy = any(path.parent.name in ("thrust", "cub") for path in project.units)
    if "cccl" in tree.script.text or has_own_copy:
        return
    for binary, notes in _needing(project, build, cccl_include, None, without=".cu"):
        if binary.kind is not Api.CPP:
            keyword = "extra_include_paths" if binary.kind.is_jit else "include_dirs"
            folder = "f" + quoted(tree, f"{{{_BUILD_API}.CUDA_HOME}}/include/cccl")
            edits = _add(build, binary, keyword, folder)
            imports = import_module(tree, _BUILD_API, call_of(binary)) if edits else []
            yield _match(binary, message, imports + edits, notes)


def _needing(
    project: Project,
    build: BuildModel,
    find: Callable[[Unit], int | None],
    inline: re.Pattern[str] | None,
    without: str = "",
) -> Iterator[tuple[Binary, tuple[Note, ...]]]:
    """One binary for each call, and the one with CUDA where a call makes either kind."""
    done = set()
    for binary in sorted(build.binaries, key=lambda binary: binary.kind is Api.CPP):
        if (
            binary.kind in (Api.PLAIN, Api.FFI)
            or binary.call in done
            or binary.call.tree is not build.tree
        ):
            continue
        roots = (u for u in possible_sources_of(project, binary) if u.path.suffix != without)
        files = (unit for root in roots for unit in project.closure(root))
        uses = (Note(u.path, at, "needed here") for u in files if (at := find(u)) is not None)
        note = next(uses, None)
        texts = strings_in(reaching(binary, "cpp_sources", "cuda_sources"))
        if note or (inline and any(map(inline.search, texts))):
            done.add(binary.call)
            yield binary, (note,) if note else ()


def _match(binary: Binary, message: str, edits: list[Edit], notes: tuple[Note, ...]) -> Match:
    tree, fix = binary.call.tree, Fix(tuple(edits)) if edits else None
    return Match(tree.script.path, tree.span(call_of(binary).func), message, fix, notes=notes)


def _add_argument(binary: Binary, text: str) -> list[Edit]:
    # `**options` may hold the same keyword.
    return [] if has_hidden_arguments(binary) else [append(binary.call.tree, call_of(binary), text)]


def _add(
    build: BuildModel, binary: Binary, keyword: str, item: str, condition: str = ""
) -> list[Edit]:
    """One more item for an argument that is a list."""
    tree, given = binary.call.tree, written(binary, keyword)
    items = f"[{item}] if {condition} else []" if condition else f"[{item}]"
    if given is None:
        return _add_argument(binary, f"{keyword}={items}")
    if tree.text(given) == "None":
        return [tree.replace(given, items)]
    if any(isinstance(value, Constant) for value in values_of(build, given)):
        return []
    return [extend(tree, given, f"*({items})" if condition else item)]


def _link(build: BuildModel, binary: Binary) -> list[Edit]:
    tree, callee = build.tree, call_of(binary).func
    if binary.kind is not Api.CUDA:
        return []
    if all(other.kind is Api.CUDA for other in build.all_binaries if other.call == binary.call):
        return _add(build, binary, "libraries", quoted(tree, "cublas"))
    # The script has a branch without CUDA, where there is no cuBLAS to link.
    builders = (value for value in values_of(build, callee) if isinstance(value, Imported))
    owner, cuda = next((b.origin for b in builders if b.name.endswith(Api.CUDA)), (tree, callee))
    if cuda is callee:
        return []
    imports = (line for line in tree.root.body if isinstance(line, ast.ImportFrom))
    is_global = any(Api.CUDA in tree.text(line) for line in imports)
    if isinstance(callee, ast.IfExp) and callee.body is cuda:
        condition = tree.text(callee.test)
    elif owner is not tree or (isinstance(cuda, ast.Name) and not is_global):
        condition = f"{operand(tree, callee)}.__name__ == {quoted(tree, Api.CUDA)}"
    else:
        condition = f"{operand(tree, callee)} is {tree.text(cuda)}"
    return _add(build, binary, "libraries", quoted(tree, "cublas"), condition)


def _link_jit(project: Project, build: BuildModel, binary: Binary) -> list[Edit]:
    condition = _jit_uses_cuda(project, build, binary)
    if condition is None:
        return []
    windows, nt, other = (quoted(build.tree, text) for text in ("cublas.lib", "nt", "-lcublas"))
    edits = _add(
        build, binary, "extra_ldflags", f"{windows} if os.name == {nt} else {other}", condition
    )
    return edits and import_module(build.tree, "os", call_of(binary)) + edits


def _jit_uses_cuda(project: Project, build: BuildModel, binary: Binary) -> str | None:
    """The test for it; empty if it always does, and None if there is no simple test."""
    tree, forced, sources = build.tree, written(binary, "with_cuda"), written(binary, "sources")
    if forced is not None and tree.text(forced) != "None":
        return forced.id if isinstance(forced, ast.Name) else {"True": ""}.get(tree.text(forced))
    if sources is None:
        return "" if written(binary, "cuda_sources") else None
    if not any(unit.path.suffix == ".cu" for unit in possible_sources_of(project, binary)):
        return None
    if isinstance(sources, ast.Name) and any(
        isinstance(v, Items) for v in values_of(build, sources)
    ):
        return f"any(str(path).endswith({quoted(tree, '.cu')}) for path in {sources.id})"
    kernels = (source for source in binary.sources if source.text.endswith((".cu", HOLE)))
    return "" if any(not kernel.item.when for kernel in kernels) else None


def add_flag(build: BuildModel, binary: Binary, compiler: str, text: str) -> list[Edit]:
    """One more flag for `cxx` or for `nvcc`, and not for the other."""
    tree, given = binary.call.tree, written(binary, "extra_compile_args")
    flag = quoted(tree, text)

    def table(own: str, other: str) -> str:
        rows = (f"{quoted(tree, name)}: {own if name == compiler else other}" for name in JIT_FLAGS)
        return f"{{{', '.join(rows)}}}"

    if binary.kind.is_jit:
        return _add(build, binary, JIT_FLAGS[compiler], flag)
    if given is None:
        return _add_argument(binary, f"extra_compile_args={table(f'[{flag}]', '[]')}")
    if lists := list(_lists_for(build, binary, compiler)):
        return [extend(tree, value, flag) for value in lists]
    if isinstance(given, ast.Dict):
        return [append(tree, given, f"{quoted(tree, compiler)}: [{flag}]")]
    is_list = all(isinstance(value, Items) for value in values_of(build, given))
    if isinstance(given, ast.List | ast.Name) and is_list:
        # One list serves both compilers, and the other one rejects the flag.
        both = operand(tree, given)
        own = f"{both} + [{flag}]" if isinstance(given, ast.List) else f"[*{both}, {flag}]"
        return [tree.replace(tree.outer_span(given), table(own, both))]
    return []


def _lists_for(build: BuildModel, binary: Binary, compiler: str) -> Iterator[ast.expr]:
    """What the script gives to that key of the binary's dictionary of flags."""
    tree, tables = binary.call.tree, set(made_from(binary.value("extra_compile_args")))
    for node in (node for node in find(ast.expr, tree.root) if keyed_by(tree, node) == compiler):
        match list(tree.ancestors(node))[:2]:
            case (
                [ast.Dict() as table, _]
                | [ast.keyword(), ast.Call() as table]
                | [ast.Assign([ast.Subscript(table)]), _]
            ) if not tables.isdisjoint(values_of(build, table)):
                yield node
