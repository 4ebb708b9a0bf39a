"""A `CppExtension` whose sources include PyTorch's CUDA headers, which need the toolkit's."""

import re
from collections.abc import Iterator

import libcst as cst

from migrator.checks.builds.uses import torch_cuda_includes
from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds.calls import COMPILE_FLAGS, Build, builds_in
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import last_name, literal

_MESSAGE = "The sources include CUDA headers, which a `CppExtension` does not find"
_SWITCH = re.compile(r"defined\((\w+)\)|(\w+)")


def check(project: Project, module: Module) -> Iterator[Match]:
    for build in {build.call: build for build in builds_in(project, module)}.values():
        if build.builders.keys() != {"CppExtension"} or build.has_hidden_arguments:
            continue
        for unit, offset in ((u, at) for u in build.sources for at in torch_cuda_includes(u)):
            switches = _switches(build, unit.conditions_at(offset))
            if switches is not None and not _may_name_toolkit(build, switches):
                edits = _as_cuda_extension(build, switches)
                yield Match(
                    module.script.path,
                    module.span(build.call.func),
                    _MESSAGE,
                    Fix(tuple(edits)) if edits else None,
                    notes=(Note(unit.path, offset, "needed here"),),
                )
                break


def _switches(build: Build, conditions: list[str]) -> list[cst.CSTNode] | None:
    """The strings that define the macros which turn the include on. None if it may stay off."""
    found = []
    for condition in conditions:
        macro = _SWITCH.fullmatch(condition)
        if macro is None:
            return None
        defines = re.compile(rf"(?:-D)?{macro[1] or macro[2]}(?:=1)?").fullmatch
        strings = [n for n in build.flow(*COMPILE_FLAGS).nodes if defines(literal(n) or "")]
        if not strings:
            return None
        found += strings
    return found


def _may_name_toolkit(build: Build, switches: list[cst.CSTNode]) -> bool:
    nodes = (n for n in build.flow("include_dirs", *COMPILE_FLAGS).nodes if n not in switches)
    words = (literal(node) or last_name(node) for node in nodes)
    return any(re.search(r"(?i)cuda|include_paths", word) for word in words)


def _as_cuda_extension(build: Build, switches: list[cst.CSTNode]) -> list[Edit]:
    module, callee = build.module, build.call.func
    if last_name(callee) != "CppExtension":
        return []
    old = module.text(callee)
    new = old.removesuffix("CppExtension") + "CUDAExtension"
    if switches:
        test = _test(build, switches[0]) if len(switches) == 1 else None
        if test is None:
            return []
        new = f"({new} if {test} else {old})" if test else new
    edits = [module.replace(callee, new)]
    if isinstance(callee, cst.Name):
        for line in module.find(cst.ImportFrom):
            aliases = () if isinstance(line.names, cst.ImportStar) else line.names
            names = {last_name(alias.name): alias.name for alias in aliases if not alias.asname}
            if "CppExtension" in names and "CUDAExtension" not in names:
                edits.append(module.insert(module.span(names[old]).end, ", CUDAExtension"))
    return edits


def _test(build: Build, switch: cst.CSTNode) -> str | None:
    """The variable that decides whether the macro is defined; empty if it always is."""
    module = build.module
    around_call = set(module.ancestors(build.call))
    above = [node for node in module.ancestors(switch) if node not in around_call]
    choices = cst.BaseCompoundStatement | cst.IfExp | cst.BooleanOperation | cst.Else
    match [node for node in above if isinstance(node, choices)]:
        case []:
            return ""
        case [cst.If(test=cst.Name(value=name)) as branch]:
            between = module.script.text[module.span(branch).start : module.span(build.call).start]
            is_kept = between and not re.search(rf"\b{name}\s*[&|]?=(?!=)", between)
            return name if is_kept else None
    return None
