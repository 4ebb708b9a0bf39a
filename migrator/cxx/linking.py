"""Which translation units end up in one binary. One build script often makes several.

The script is not run, so a binary is its binding file, what that refers to, and the files nearby
that the script may name.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from migrator.cxx.functions import Function, functions_in
from migrator.cxx.project import Project, is_compiled
from migrator.cxx.unit import Unit

_BINDING = re.compile(r"\b(PYBIND11_(MODULE|PLUGIN)|PyInit_\w+)\s*\(")
_FINDS_SOURCES = re.compile(r"glob|listdir|walk|iterdir|scandir")


@dataclass(frozen=True)
class Binary:
    roots: tuple[Unit, ...]
    """Its translation units."""
    files: tuple[Unit, ...]
    """Those, and all that they include."""


def binaries(project: Project, unit: Unit) -> list[Binary]:
    """The PyTorch binaries that hold the file."""
    extension = project.extension(unit)
    found = project.remember(("binaries", extension), lambda: _Linker(project, unit).binaries())
    return [binary for binary in found if unit in binary.files]


def definitions(project: Project, binary: Binary, word: str) -> list[Function]:
    def index() -> dict[str, list[Function]]:
        by_name = defaultdict(list)
        for unit in binary.files:
            for function in functions_in(unit):
                by_name[function.name.word].append(function)
        return by_name

    return project.remember(("definitions", binary), index).get(word, [])


class _Linker:
    def __init__(self, project: Project, unit: Unit) -> None:
        self._project = project
        self._script = project.extension(unit).script_text
        self._roots = [
            other
            for other in project.neighbours(unit)
            if is_compiled(other) and (not project.includers(other) or self._is_named(other))
        ]
        self._bindings = [root for root in self._roots if self._binds(root)]

    def binaries(self) -> list[Binary]:
        if not any(map(self._project.uses_torch, self._roots)):
            return []
        groups = {binding: self._reached(binding) for binding in self._bindings}
        linked = {root for group in groups.values() for root in group}
        loose = [root for root in self._roots if root not in linked and self._may_be_built(root)]
        for root in loose:
            if (binding := self._nearest_binding(root)) is not None:
                groups[binding].append(root)
        return [
            Binary(tuple(roots), tuple(dict.fromkeys(self._files(roots))))
            for roots in (groups.values() or [loose])
            if any(map(self._project.uses_torch, roots))
        ]

    def _files(self, roots: list[Unit]) -> list[Unit]:
        return [unit for root in roots for unit in self._project.closure(root)]

    def _binds(self, root: Unit) -> bool:
        return any(_BINDING.search(unit.code) for unit in self._project.closure(root))

    def _is_named(self, unit: Unit) -> bool:
        return bool(re.search(rf"(?<![\w.-]){re.escape(unit.path.name)}\b", self._script))

    def _may_be_built(self, root: Unit) -> bool:
        names_sources = any(map(self._is_named, self._roots))
        return (
            self._is_named(root) or not names_sources or bool(_FINDS_SOURCES.search(self._script))
        )

    def _reached(self, binding: Unit) -> list[Unit]:
        exported = self._project.remember(("exported", *self._roots), self._exported)
        group = [binding]
        for root in group:
            files = self._project.closure(root)
            own = {f.name.word for unit in files for f in functions_in(unit)}
            for word in sorted({w for unit in files for w in unit.words if w in exported} - own):
                is_open = not any(definer in group for definer in exported[word])
                if is_open and any(unit.occurrences(word) for unit in files):
                    group.append(max(exported[word], key=lambda u: self._closeness(u, root)))
        return group

    def _exported(self) -> dict[str, list[Unit]]:
        exported = defaultdict(list)
        for root in self._roots:
            for function in functions_in(root) if root not in self._bindings else ():
                if not function.has_specifier("static", "inline", "__device__") and function.head:
                    exported[function.name.word].append(root)
        return dict(exported)

    def _closeness(self, unit: Unit, other: Unit) -> tuple[bool, int, bool]:
        depth = sum(unit.path.is_relative_to(folder) for folder in other.path.parents)
        return self._is_named(unit), depth, unit.path.stem.startswith(other.path.stem)

    def _nearest_binding(self, root: Unit) -> Unit | None:
        if len(self._bindings) == 1:
            return self._bindings[0]
        above = [b for b in self._bindings if root.path.is_relative_to(b.path.parent)]
        deepest = max((len(binding.path.parts) for binding in above), default=0)
        nearest = [binding for binding in above if len(binding.path.parts) == deepest]
        return nearest[0] if len(nearest) == 1 else None
