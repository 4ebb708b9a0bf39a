"""`-std=gnu++14` in a Python script: the standard is raised, and the GNU dialect stays."""

import re
from collections.abc import Sequence

import libcst as cst

from migrator.checks.builds.editing import Display, inside, outer_span, quoted
from migrator.checks.builds.flag_lists import holder_of, is_split, neighbour
from migrator.checks.builds.gpus.conditions import branches
from migrator.checks.builds.needs import add_flag, keyed_by
from migrator.core.fixes import Edit, Span
from migrator.program.builds import flags
from migrator.program.builds.calls import JIT_FLAGS, Build
from migrator.program.builds.flow import Flow, Step
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import literal

OLD_DIALECT = re.compile(rf"gnu\+\+({flags.OLD_STANDARD})\b")
_DIALECT = f"-std=gnu++{flags.TORCH_STANDARD}"
_FOR_HOST = re.compile(r"-Xcompiler|--compiler-options")


def keeping_dialect(
    builds: Sequence[Build], module: Module, string: cst.CSTNode
) -> list[Edit] | None:
    """None if the flag can be deleted like any other, and no edits if it has to be left."""
    text, within = module.script.text, inside(module, string)
    raised = [
        module.replace(Span(*found.span(1)), flags.TORCH_STANDARD)
        for found in OLD_DIALECT.finditer(text, *within)
    ]
    if _FOR_HOST.fullmatch(literal(neighbour(module, string, -1)) or "") or _FOR_HOST.search(
        text, *within
    ):
        return _for_nvcc_too(module, string, raised)
    keys = (keyed_by(module, above) for above in module.ancestors(string))
    compiler = next((key for key in keys if key in JIT_FLAGS), None)
    hosts = [build for build in builds if string in _flags_of(build, "cxx").nodes]
    with_nvcc = [b for b in builds if string in _flags_of(b, "nvcc").nodes and _calls_nvcc(b)]
    if not hosts and not with_nvcc:
        # Its way to the compiler is not evident, so only a key above it can tell.
        if compiler == "nvcc":
            return None
        return raised if compiler or not any(map(_calls_nvcc, builds)) else []
    lacking = [build for build in hosts if not _has_dialect(build)]
    if not with_nvcc:
        return raised if lacking else None
    # nvcc knows no `gnu++`, so the host compiler gets a flag of its own before this one goes.
    added = [add_flag(build, "cxx", _DIALECT) for build in lacking]
    if not all(added):
        return []
    return [edit for edits in added for edit in edits] or None


def _for_nvcc_too(module: Module, string: cst.CSTNode, raised: list[Edit]) -> list[Edit]:
    """nvcc and its host compiler have to agree, and PyTorch adds no `-std` beside another."""
    standard = f"-std=c++{flags.TORCH_STANDARD}"
    if is_split(module, string):
        return [*raised, module.insert(inside(module, string).end, f" {standard}")]
    if isinstance(holder_of(module, string), Display) and isinstance(string, cst.BaseExpression):
        return [
            *raised,
            module.insert(outer_span(module, string).end, f", {quoted(module, standard)}"),
        ]
    return [] if (literal(string) or "").startswith("-std=") else raised


def _has_dialect(build: Build) -> bool:
    around = branches(build.module, build.call)
    nodes = _flags_of(build, "cxx").nodes.items()
    return any(literal(n) == _DIALECT and branches(module, n) <= around for n, module in nodes)


def _flags_of(build: Build, compiler: str) -> Flow:
    given = build.argument("extra_compile_args")
    if given is None:
        return build.flow(JIT_FLAGS[compiler])
    return Flow(build.project, [Step(build.module, given.value, compiler)], build.site)


def _calls_nvcc(build: Build) -> bool:
    if build.argument("cuda_sources") or build.argument("extra_cuda_cflags"):
        return True
    is_unknown = not build.possible_sources and "CUDAExtension" in build.builders
    return is_unknown or any(unit.path.suffix == ".cu" for unit in build.possible_sources)
