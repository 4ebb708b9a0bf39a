"""Everything that may end up in a value: a walk back through variables, calls and imports."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from migrator.program.builds.flags import may_be_local
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, Write, dotted, key_of, literal
from migrator.syntax.scripts import Script

# Most nodes are of these kinds, and matching libcst's abstract classes is slow.
_LEAVES = frozenset(
    {cst.SimpleWhitespace, cst.ParenthesizedWhitespace, cst.SimpleString, cst.Comma}
    | {cst.LeftSquareBracket, cst.RightSquareBracket, cst.LeftParen, cst.RightParen}
)


class Step(NamedTuple):
    module: Module
    node: cst.CSTNode
    key: str | None = None
    """Only this entry of the value, a dictionary, is wanted."""


class Flow:
    def __init__(self, project: Project, starts: Iterable[Step], site: cst.Call | None = None):
        """`site` is the call of the helper function in which the walk starts."""
        self._project = project
        self._site = site
        self.nodes: dict[cst.CSTNode, Module] = {}
        self.entries: dict[cst.CSTNode, cst.CSTNode] = {}
        """For each node of another file, the name in the first file that leads to it."""
        self.unread: dict[cst.CSTNode, str] = {}
        """Names from a module that is missing or does not parse, with that module's name."""
        pending: list[tuple[Step, cst.CSTNode | None]] = [(start, None) for start in starts]
        seen = set()
        for step, entry in pending:
            if step not in seen:
                seen.add(step)
                self.nodes[step.node] = step.module
                if entry is not None:
                    self.entries.setdefault(step.node, entry)
                for source in self._sources(step, entry):
                    leaves = source.module is not step.module
                    pending.append((source, entry or (step.node if leaves else None)))

    @property
    def strings(self) -> list[str]:
        return [text for node in self.nodes if (text := literal(node)) is not None]

    def _sources(self, step: Step, entry: cst.CSTNode | None) -> Iterable[Step]:
        module, node, key = step
        if type(node) in _LEAVES:
            return ()
        names = Names.of(module)
        parts: Iterable[cst.CSTNode]
        match node:
            case cst.Name() if writes := names.writes(node, later=True):
                return _written(module, writes, key)
            case cst.Attribute(value=cst.Call()):
                parts = [node.value]
            case cst.Name() | cst.Attribute() if names.origins(node) or "*" in names.imports:
                return self._imported(step, entry)
            case cst.Attribute():
                parts = [node.value]
            case cst.Subscript():
                return [Step(module, node.value, key_of(node))]
            case cst.DictElement() | cst.Arg():
                label = literal(node.key) if isinstance(node, cst.DictElement) else _keyword(node)
                if key and label and key != label:
                    return []
                return [Step(module, node.value, None if label else key)]
            case cst.Param():
                parts = names.passed(node, self._site)
            case cst.FunctionDef():
                returns = (r for r in module.find(cst.Return) if names.scope(r) is node)
                parts = [r.value for r in returns if r.value]
            case cst.IfExp():
                parts = [node.body, node.orelse]
            case cst.Comparison() | cst.CompIf() | cst.BaseParenthesizableWhitespace():
                parts = []
            case cst.ConcatenatedString() if literal(node) is not None:
                parts = []
            case _:
                parts = module.children(node)
        return [Step(module, part, key) for part in parts]

    def _imported(self, step: Step, entry: cst.CSTNode | None) -> Iterator[Step]:
        names = Names.of(step.module)
        origins = names.origins(step.node)
        starred = [package + dotted(step.node) for package in names.imports.get("*", ())]
        if not origins and isinstance(step.node, cst.Attribute):
            yield Step(step.module, step.node.value, step.key)
        for origin in filter(may_be_local, origins or starred):
            parts = origin.split(".")
            for depth in range(len(parts) - 1, 0, -1):
                script = self._module_file(step.module.script, parts[:depth])
                if script is not None and isinstance(other := Module.of(script), Module):
                    yield from _written(other, Names.of(other).globals(parts[depth]), step.key)
                    break
            else:
                if origins:
                    self.unread[entry or step.node] = ".".join(parts[:-1]) or origin

    def _module_file(self, importer: Script, parts: list[str]) -> Script | None:
        """The nearest of that name: build scripts often extend the module search path."""
        tail = "/" + "/".join(parts)
        found = [
            script
            for script in self._project.python_around(importer.path)
            if script.path.as_posix().endswith((f"{tail}.py", f"{tail}/__init__.py"))
        ]

        def distance(script: Script) -> int:
            return len(Path(os.path.relpath(script.path, importer.path.parent)).parts)

        return min(found, key=distance, default=None)


def _keyword(given: cst.Arg) -> str | None:
    return given.keyword.value if given.keyword else None


def _written(module: Module, writes: list[Write], key: str | None) -> list[Step]:
    return [
        Step(module, write.value, None if write.key else key)
        for write in writes
        if not (key and write.key) or key == write.key
    ]
