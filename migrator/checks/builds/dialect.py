"""`-std=gnu++14` in a Python script: the standard is raised, and the GNU dialect stays."""

import ast
import re
from collections.abc import Sequence

from migrator.checks.builds.flag_lists import holder_of, is_split, keyed_by, neighbour
from migrator.checks.builds.gpus.conditions import branches
from migrator.checks.builds.needs import JIT_FLAGS, add_flag
from migrator.core.fixes import Edit, Span
from migrator.program.builds import flags
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.compiled import possible_sources_of
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import Nodes, origins, written
from migrator.program.project import Project
from migrator.rule.python_editing import quoted
from migrator.syntax.python.tree import Display, Tree, literal

_FOR_HOST = re.compile(r"-Xcompiler|--compiler-options")


def old_dialect() -> re.Pattern[str]:
    return re.compile(rf"gnu\+\+({flags.old_standard()})\b")


def _dialect() -> str:
    return f"-std=gnu++{flags.torch_standard()}"


def keeping_dialect(
    project: Project, build: BuildModel, binaries: Sequence[Binary], tree: Tree, string: ast.expr
) -> list[Edit] | None:
    """None if the flag can be deleted like any other, and no edits if it has to be left."""
    text, within = tree.script.text, tree.inside(string)
    raised = [
        tree.replace(Span(*found.span(1)), flags.torch_standard())
        for found in old_dialect().finditer(text, *within)
    ]
    before = literal(neighbour(tree, string, -1)) or ""
    if _FOR_HOST.fullmatch(before) or _FOR_HOST.search(text, *within):
        return _for_nvcc_too(tree, string, raised)
    keys = (keyed_by(tree, above) for above in tree.ancestors(string))
    compiler = next((key for key in keys if key in JIT_FLAGS), None)
    hosts = [binary for binary in binaries if string in _flags_of(binary, "cxx")]
    with_cuda = [binary for binary in binaries if _calls_nvcc(project, binary)]
    with_nvcc = [binary for binary in with_cuda if string in _flags_of(binary, "nvcc")]
    if not hosts and not with_nvcc:
        # Its way to the compiler is not evident, so only a key above it can tell.
        if compiler == "nvcc":
            return None
        return raised if compiler or not with_cuda else []
    lacking = [binary for binary in hosts if not _has_dialect(binary)]
    if not with_nvcc:
        return raised if lacking else None
    # nvcc knows no `gnu++`, so the host compiler gets a flag of its own before this one goes.
    added = [add_flag(build, binary, "cxx", _dialect()) for binary in lacking]
    if not all(added):
        return []
    return [edit for edits in added for edit in edits] or None


def _for_nvcc_too(tree: Tree, string: ast.expr, raised: list[Edit]) -> list[Edit]:
    """nvcc and its host compiler have to agree, and PyTorch adds no `-std` beside another."""
    standard = f"-std=c++{flags.torch_standard()}"
    if is_split(tree, string):
        return [*raised, tree.insert(tree.inside(string).end, f" {standard}")]
    if isinstance(holder_of(tree, string), Display):
        return [*raised, tree.insert(tree.outer_span(string).end, f", {quoted(tree, standard)}")]
    return [] if (literal(string) or "").startswith("-std=") else raised


def _has_dialect(binary: Binary) -> bool:
    around, nodes = branches(*binary.call), _flags_of(binary, "cxx").items()
    return any(
        literal(node) == _dialect() and branches(tree, node) <= around for node, tree in nodes
    )


def _flags_of(binary: Binary, compiler: str) -> Nodes:
    return origins(*(item.value for item in binary.items(compiler, dead=True)))


def _calls_nvcc(project: Project, binary: Binary) -> bool:
    if written(binary, "cuda_sources") or written(binary, "extra_cuda_cflags"):
        return True
    units = possible_sources_of(project, binary)
    return any(unit.path.suffix == ".cu" for unit in units) if units else binary.kind is Api.CUDA
