"""Home-made `atomicAdd` overloads that CUDA or PyTorch now define too."""

import re

from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.program.cxx.headers import provided_by
from migrator.rule.editing import delete_line, insert, replace
from migrator.rule.site import Site
from migrator.rule.toolkit import global_definition, is_seen_by_nvcc
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.lexical import token_before
from migrator.syntax.cxx.preprocessor import Branch
from migrator.syntax.cxx.unit import Unit

BUILT_IN_SINCE = {"double": 600, "__half": 700, "half": 700}
_IN_PYTORCH = ("double", "at::Half")
_SPECIFIER = re.compile(r"static|extern|inline|__\w+__|double|__half|half|Half|at|c10|torch|::")
_ONLY_ABOUT_TARGET = re.compile(r"(__CUDA_ARCH__|defined|and|or|not|[^A-Za-z_])+")


def polyfill(site: Site) -> Match | None:
    unit = site.unit
    function = global_definition(site.name)
    if function is None or not is_seen_by_nvcc(site):
        return None
    kind = added_type(function)
    is_in_pytorch = kind in _IN_PYTORCH and _has_atomics_of_pytorch(site)
    if kind not in BUILT_IN_SINCE and not is_in_pytorch:
        return None
    span = _definition(function)
    guard = _own_guard(unit, span)
    if is_in_pytorch:
        # PyTorch has one for old GPUs as well, with which a guarded copy would collide.
        return site.fixed([delete_line(unit, _with_directives(unit, guard) if guard else span)])
    directive = f"#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < {BUILT_IN_SINCE[kind]}"
    if guard is not None:
        start = _with_directives(unit, guard).start
        end = start + len(unit.code[start : guard.start].rstrip())
        return site.fixed([replace(unit, Span(start, end), directive)])
    return site.fixed(_wrapped(unit, span, directive))


def added_type(function: Function) -> str:
    types = list(map(CType.parse, function.written_types))
    is_alike = len(types) == 2 and types[0] == types[1].with_pointers(1)
    return types[1].name if is_alike else ""


def _has_atomics_of_pytorch(site: Site) -> bool:
    project = site.project
    return all(
        any(
            "ATen/cuda/Atomic.cuh" in provided_by(include.header)
            for unit in project.closure(root)
            for include, own in project.includes(unit)
            if own is None and not unit.conditions_at(include.span.start)
        )
        for root in project.roots(site.unit)
    )


def _definition(function: Function) -> Span:
    start = function.name.offset
    while _SPECIFIER.fullmatch((found := token_before(function.name.code, start))[0]):
        start = found[1].start
    unit, span = function.unit, Span(start, function.body.end)
    is_split = unit.directives.branches_at(start) != unit.directives.branches_at(span.end - 1)
    if found[0] not in ("", ";", "}") or is_split:
        raise Unfixable("Delete this overload, or compile it only for GPUs that lack it.")
    return span


def _own_guard(unit: Unit, span: Span) -> Branch | None:
    """An `#if` about the GPU that holds the definition and nothing else."""
    for branch in unit.directives.branches_at(span.start)[-1:]:
        rest = unit.code[branch.start : span.start] + unit.code[span.end : branch.end]
        is_alone = len(branch.siblings) == 1 and not rest.strip(" \t\r\n;")
        if is_alone and "ARCH" in branch.test and _ONLY_ABOUT_TARGET.fullmatch(branch.test):
            return branch
    return None


def _with_directives(unit: Unit, branch: Branch) -> Span:
    end = unit.code.find("endif", branch.end) + len("endif")
    return Span(unit.code.rfind("#", 0, branch.start), end)


def _wrapped(unit: Unit, span: Span, directive: str) -> list[Edit]:
    line_start = unit.code.rfind("\n", 0, span.start) + 1
    line_end = unit.code.find("\n", span.end) % (len(unit.code) + 1)
    if unit.code[line_start : span.start].strip():
        opening = insert(unit, span.start, f"\n{directive}\n")
    else:
        opening = insert(unit, line_start, f"{directive}\n")
    if unit.code[span.end : line_end].strip(" \t\r;"):
        return [opening, insert(unit, span.end, "\n#endif\n")]
    return [opening, insert(unit, line_end, "\n#endif")]
