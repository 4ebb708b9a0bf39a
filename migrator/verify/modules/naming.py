"""The name under which a user imports a file, and the folders that must be searched for it."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from migrator.core.memo import Remembering, cached_property, remembered
from migrator.program.python.repository import Repository, imports_of, module_path
from migrator.syntax.scripts import Script
from migrator.verify.modules.choice import ImportGraph

_EXTENDS_PATH = re.compile(r"sys\.path\.(insert|append|extend)|PYTHONPATH")


class SearchPath(Remembering):
    """Research code is seldom installed. Its imports show which folders it has Python search."""

    def __init__(self, repository: Repository, graph: ImportGraph, top: Path) -> None:
        super().__init__()
        self._repository = repository
        self._graph = graph
        self._top = top
        self._packages = {s.path.parent for s in repository.scripts if s.path.stem == "__init__"}

    def name_of(self, script: Script) -> tuple[str, Path]:
        """With the folder in which that name is found."""
        module = module_path(script.path)
        ways = [p for p in (module, *module.parents) if p.name and p.is_relative_to(self._top)]
        # A relative import must not lead out of the outermost package.
        levels = (len(name) - len(name.lstrip(".")) for name in imports_of(script))
        least = max(levels, default=0) - (script.path.stem == "__init__")
        ways = ways[max(least, 0) :] or ways[-1:]
        first = max(ways, key=self._uses.__getitem__)
        if not self._uses[first]:
            first = next((p for p in ways if not self._is_package(p.parent)), ways[-1])
        return ".".join(module.relative_to(first.parent).parts), first.parent

    def folders_for(self, script: Script) -> list[Path]:
        """Where the absolute imports of all that it loads are found."""
        loaded = self._repository.loaded_with([script])
        return list(dict.fromkeys(first.parent for s in loaded for first in self._outermost(s)))

    def holds(self, importer: Script, name: str) -> bool:
        """Whether `import name` in that file means a part of the project."""
        for module in self._repository.modules(importer, name):
            folder = module_path(module.path).parent
            # utils/visdom.py, which imports `visdom`, only has the name of what it wraps.
            is_namesake = name in imports_of(module) and module.path.stem != "__init__"
            if not is_namesake and (folder == importer.path.parent or self._is_searched(folder)):
                return True
        folders = (f for f in importer.path.parents if f.is_relative_to(self._top))
        return any(any((f / name).glob("*.py")) for f in folders if self._is_searched(f))

    @cached_property
    def _uses(self) -> Counter[Path]:
        return Counter(p for script in self._repository.scripts for p in self._outermost(script))

    @remembered
    def _outermost(self, script: Script) -> set[Path]:
        """The top-level modules and packages that its absolute imports start from."""
        return {p for p in self._starts(script) if self._is_searched(p.parent)}

    def _starts(self, script: Script) -> Iterator[Path]:
        for name in (name for name in imports_of(script) if not name.startswith(".")):
            if len(modules := self._repository.modules(script, name)) == 1:
                path = module_path(modules[0].path)
                yield (path, *path.parents)[name.count(".")]

    @remembered
    def _is_searched(self, folder: Path) -> bool:
        """A package's folder is not, unless a script is run there or puts it on the path."""
        if not folder.is_relative_to(self._top):
            return self._is_package(self._top) and folder == self._top.parent
        if folder == self._top or folder not in self._packages:
            return True
        named = re.compile(rf"""['"/]{re.escape(folder.name)}/?['"]""")
        beside = [s for s in self._repository.scripts if s.path.parent == folder]
        return any(named.search(script.text) for script in self._extending_path) or any(
            self._graph.is_entry_point(s) and folder in (p.parent for p in self._starts(s))
            for s in beside
        )

    @cached_property
    def _extending_path(self) -> list[Script]:
        return [s for s in self._repository.scripts if _EXTENDS_PATH.search(s.text)]

    def _is_package(self, folder: Path) -> bool:
        return folder in self._packages and folder.name.isidentifier()
