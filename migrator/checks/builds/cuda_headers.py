"""A `CppExtension` whose sources include PyTorch's CUDA headers, which need the toolkit's."""

import ast
import re
from collections.abc import Iterator

from migrator.checks.builds.uses import torch_cuda_includes
from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.compiled import sources_of
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import COMPILE_FLAGS, call_of, has_hidden_arguments, reaching
from migrator.program.project import Project
from migrator.syntax.python.tree import Display, Tree, find, last_name, literal

_MESSAGE = "The sources include CUDA headers, which a `CppExtension` does not find"
_SWITCH = re.compile(r"defined\((\w+)\)|(\w+)")
_CHOICES = ast.If | ast.IfExp | ast.BoolOp | ast.For | ast.While | ast.Try | ast.FunctionDef


def check(project: Project, build: BuildModel) -> Iterator[Match]:
    tree = build.tree
    done = {binary.call for binary in build.binaries if binary.kind is not Api.CPP}
    for binary in build.binaries:
        if binary.call.tree is not tree or has_hidden_arguments(binary):
            continue
        for unit, at in (
            (u, at) for u in sources_of(project, binary) for at in torch_cuda_includes(u)
        ):
            switches = None if binary.call in done else _switches(binary, unit.conditions_at(at))
            if switches is not None and not _may_name_toolkit(binary, switches):
                done.add(binary.call)
                call = call_of(binary)
                edits = _as_cuda_extension(tree, call, switches)
                fix, notes = Fix(edits) if edits else None, (Note(unit.path, at, "needed here"),)
                yield Match(tree.script.path, tree.span(call.func), _MESSAGE, fix, notes=notes)


def _switches(binary: Binary, conditions: list[str]) -> list[ast.expr] | None:
    """The strings that define the macros which turn the include on. None if it may stay off."""
    found = []
    for condition in conditions:
        macro = _SWITCH.fullmatch(condition)
        if macro is None:
            return None
        defines = re.compile(rf"(?:-D)?{macro[1] or macro[2]}(?:=1)?").fullmatch
        strings = [
            node for node in reaching(binary, *COMPILE_FLAGS) if defines(literal(node) or "")
        ]
        if not strings:
            return None
        found += strings
    return found


def _may_name_toolkit(binary: Binary, switches: list[ast.expr]) -> bool:
    return any(
        re.search(r"(?i)cuda|include_paths", literal(node) or tree.text(node))
        for node, tree in reaching(binary, "include_dirs", *COMPILE_FLAGS).items()
        if not isinstance(node, Display | ast.Dict)
        and not set(switches) & set(find(ast.expr, node))
    )


def _as_cuda_extension(tree: Tree, call: ast.Call, switches: list[ast.expr]) -> tuple[Edit, ...]:
    test = _test(tree, call, switches[0]) if switches else ""
    if last_name(call.func) != Api.CPP or test is None or len(switches) > 1:
        return ()
    old = tree.text(call.func)
    new = old.removesuffix(Api.CPP) + Api.CUDA
    edits = [tree.replace(call.func, f"({new} if {test} else {old})" if test else new)]
    for line in find(ast.ImportFrom, tree.root):
        names = {alias.name: alias for alias in line.names if not alias.asname}
        if old in names and new not in names:
            edits.append(tree.insert(tree.span(names[old]).end, f", {new}"))
    return tuple(edits)


def _test(tree: Tree, call: ast.Call, switch: ast.expr) -> str | None:
    """The variable that decides whether the macro is defined; empty if it always is."""
    around_call, around_switch = set(tree.ancestors(call)), list(tree.ancestors(switch))
    match [
        node for node in around_switch if node not in around_call and isinstance(node, _CHOICES)
    ]:
        case [] if around_switch:
            return ""
        case [ast.If(ast.Name(name), body) as branch] if not set(body).isdisjoint(around_switch):
            between = tree.script.text[tree.span(branch).start : tree.span(call).start]
            is_kept = between and not re.search(rf"\b{name}\s*[&|]?=(?!=)", between)
            return name if is_kept else None
    return None
