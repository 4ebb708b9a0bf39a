"""A binary finds PyTorch's libraries only if `torch` has loaded them already."""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from migrator.core.fixes import Edit, Fix, Match
from migrator.core.memo import remembered
from migrator.program.builds.binary import Binary
from migrator.program.builds.compiled import binaries_in, uses_torch
from migrator.program.python.imports import Import, imports_in
from migrator.program.python.liveness import may_run
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import IMPORT_TORCH, remove_statements, separator
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script

_BRINGS_TORCH = re.compile(
    r"(py)?torch|(apex|detectron2|kornia|lightning|mmcv|mmdet|mmdet3d|mmengine|mmseg|timm)\b"
)


def mend(file: ScriptFile) -> Iterator[Match]:
    project = file.project
    names = {name for binary in linked_with_torch(file) for name in binary.names}
    words = frozenset(name.rpartition(".")[2] for name in names)
    if not words:
        return
    repository = Repository.around(project, file.script)
    naming = {script for word in words for script in repository.with_text(word)}
    for script in repository.scripts:
        is_naming = script in naming and script is not file.script and _has_any(script, words)
        tree = Tree.of(script) if is_naming else None
        for found in imports_in(tree) if tree else ():
            name = _binary_named(repository, found, names, file.script.path.parent)
            if not name or may_run(project, found.tree, found.node) is False:
                continue
            if not _Startup(repository, found).loads_torch_first():
                edits = _torch_first(repository, found)
                message = f"`{name}` is imported before `torch`, and cannot find its libraries"
                span = found.tree.span(found.node)
                yield Match(script.path, span, message, Fix(tuple(edits)) if edits else None)
                break


@remembered
def _has_any(script: Script, words: frozenset[str]) -> bool:
    return bool(re.search(rf"\b({'|'.join(map(re.escape, words))})\b", script.text))


def linked_with_torch(file: ScriptFile) -> list[Binary]:
    """The modules that `setup` builds, and that do not say where PyTorch's libraries are."""
    if "setup(" not in file.script.text or re.search(
        "rpath|runtime_library_dirs", file.script.text
    ):
        return []
    binaries = binaries_in(file.project, file.script)
    return [b for b in binaries if b.kind.is_extension and uses_torch(file.project, b)]


def _binary_named(repository: Repository, found: Import, names: set[str], folder: Path) -> str:
    """`folder` is that of setup.py. A binary that is built in place is also known by its path."""
    script = found.tree.script
    for dotted in filter(None, (found.module, found.member)):
        level = len(dotted) - len(dotted.lstrip("."))
        home = next(iter(script.path.parents[level - 1 : level]), Path()) if level else Path()
        path = home.joinpath(*dotted[level:].split("."))
        for name in names:
            own = tuple(name.split("."))
            if path.parts[-len(own) :] != own:
                continue
            before = path.parts[: -len(own)]
            is_here = path.is_relative_to(folder) or folder.parts[-len(before) :] == before
            if (is_here or not before) and not repository.modules(script, dotted):
                return name
    return ""


class _Startup:
    """What runs when one module is the first that a program imports."""

    def __init__(self, repository: Repository, binary: Import) -> None:
        self._repository, self._binary = repository, binary
        self._begun: set[Script] = set()

    def loads_torch_first(self) -> bool:
        tree, node = self._binary.tree, self._binary.node
        if (answer := self._enter(tree.script)) is None:
            earlier = (i for i in imports_in(tree) if tree.scope(i.node) in tree.ancestors(node))
            answer = self._follow(earlier)
        return bool(answer)

    def _enter(self, script: Script) -> bool | None:
        """True once `torch` is loaded, False once the binary is, and None if neither comes."""
        for module in (*reversed(list(self._repository.packages(script))), script):
            if module in self._begun:
                continue
            self._begun.add(module)
            tree = Tree.of(module)
            if tree is None:
                return True
            at_top = (found for found in imports_in(tree) if tree.scope(found.node) is tree.root)
            if (answer := self._follow(at_top)) is not None:
                return answer
        return None

    def _follow(self, imports: Iterator[Import]) -> bool | None:
        for found in imports:
            script, is_binary = found.tree.script, found.node is self._binary.node
            own = [m for name in _on_the_way(found) for m in self._repository.modules(script, name)]
            if not own and not is_binary and _BRINGS_TORCH.match(found.module):
                return True
            for module in own:
                if (answer := self._enter(module)) is not None:
                    return answer
            if is_binary:
                return False
        return None


def _on_the_way(found: Import) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `from a.b import c`."""
    whole = found.member or found.module
    return [whole[: dot.start()] for dot in re.finditer(r"(?<=\w)(\.|$)", whole)]


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _torch_first(repository: Repository, found: Import) -> list[Edit]:
    tree = found.tree
    statement = next(a for a in tree.ancestors(found.node) if isinstance(a, ast.stmt))
    bindings = tree.bindings("torch", statement)
    is_taken = any(not isinstance(b, ast.alias) or tree.imported(b) != "torch" for b in bindings)
    is_submodule = tree.script.path.stem == "__init__" and repository.modules(tree.script, ".torch")
    if is_taken or is_submodule or tree.indent(statement) is None:
        return []
    # It passes only imports, since other code may set the environment that `torch` reads.
    while tree.scope(statement) is tree.root and tree.parent(statement) is not tree.root:
        block = tree.block(statement)
        if not all(map(_is_import, block[: block.index(statement)])):
            break
        statement = next(a for a in tree.ancestors(statement) if isinstance(a, ast.stmt))
    block = tree.block(statement)
    following = takewhile(_is_import, block[block.index(statement) + 1 :])
    later = [s for s in following if tree.script.slice(tree.lines(s)).strip() == "import torch"]
    line = "import torch" if later else IMPORT_TORCH
    first = tree.insert(tree.span(statement).start, line + separator(tree, statement))
    return [first, *remove_statements(tree, later)]
