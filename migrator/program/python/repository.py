"""The Python files of a repository: which one an import names, and which wrap an extension."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from migrator.core.graphs import reachable
from migrator.core.grouping import group_by
from migrator.core.memo import Memo, Remembering, cached_property, remembered
from migrator.core.paths import is_under
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.program.surroundings import is_project
from migrator.syntax.scripts import Script

# Imports are read from the text, so that a file that does not parse has them too.
_IMPORT = lazy_regex(r"\n([ \t]*)(?:from +([\w.]+) +)?import[ (]((?<=\()[^)]*| *\([^)]*|.*)")
_IMPORTED_NAME = lazy_regex(r"(?:^|[,(])\s*([\w.]+)")
_BUILDS = lazy_regex(r"torch\.utils\b.*\b(cpp_extension|ffi)\b|torch\.ops\.load_library")
_DEFINES_FUNCTION = lazy_regex(r"class \w+ *\((\w+\.)*(Inplace)?Function\)")
_DECLARED_MODULE = lazy_regex(r"(?:[eE]xtension\(\s*|name\s*=\s*)['\"](?:[\w.]*\.)?(\w+)['\"]")
_USUAL_FOLDERS = ("functions", "modules", "layers", "lib", "libs", "ops", "src")
_NATIVE_NAME = lazy_regex(r"_C|_ext|(?!build_ext)\w+_(cuda|cpu|gpu|cpp|ext)")


class Repository(Remembering):
    def __init__(self, scripts: Sequence[Script], kept: Memo | None = None) -> None:
        super().__init__()
        self.kept = {} if kept is None else kept
        """What `lasting` hands on from one version of the repository to the next."""
        self.scripts = scripts
        self._by_module = {module_path(script.path): script for script in scripts}
        self._by_name = group_by(self._by_module, lambda module: module.name)

    def forget(self) -> None:
        super().forget()
        self.kept.clear()

    @staticmethod
    def around(project: Project, script: Script) -> "Repository":
        known = _known_repositories(project)
        if script.path not in known:
            # They are read on first use, when an edit may have replaced this project's version.
            found = [project.scripts.get(s.path, s) for s in project.python_around(script.path)]
            for scripts in _checkouts(found or [script]):
                repository = _repository_of(project.as_read, tuple(scripts))
                known |= dict.fromkeys((s.path for s in scripts), repository)
        return known.get(script.path) or Repository([script])

    @staticmethod
    def holding(project: Project, path: Path) -> "Repository":
        """The one that a C++ file is part of."""
        script = _nearest_script(project, path)
        return Repository.around(project, script) if script else Repository([])

    @remembered
    def modules(self, importer: Script, dotted: str) -> list[Script]:
        """The file that the import names; several where the search path would decide."""
        name = dotted.lstrip(".")
        parts = tuple(part for part in name.split(".") if part not in ("", "__init__"))
        if level := len(dotted) - len(name):
            folders = importer.path.parents[level - 1 : level]
            found = [self._by_module.get(folder.joinpath(*parts)) for folder in folders]
            return [script for script in found if script]
        if not parts or parts[0] == "torch":
            return []
        namesakes = self._by_name.get(parts[-1], ())
        paths = [path for path in namesakes if path.parts[-len(parts) :] == parts]
        paths = [path for path in paths if self._by_module[path] is not importer]
        for folder in importer.path.parents if paths else ():
            if folder.joinpath(*parts) in paths:
                return [self._by_module[folder.joinpath(*parts)]]
            if near := [path for path in paths if path.is_relative_to(folder)]:
                return [self._by_module[path] for path in near]
        return []

    def with_word(self, word: str) -> list[Script]:
        """The files whose text has that whole word."""
        return self._by_word.get(word, [])

    def with_text(self, text: str) -> list[Script]:
        return self.with_match(re.escape(text))

    @remembered
    def with_match(self, pattern: str) -> list[Script]:
        """After an edit, only the edited files are searched again."""
        searched, hits = self.kept.get(pattern) or (frozenset(), set())
        search = re.compile(pattern).search
        new = self._as_set - searched
        hits = (hits & self._as_set) | {script for script in new if search(script.text)}
        self.kept[pattern] = self._as_set, hits
        return [script for script in self.scripts if script in hits]

    @cached_property
    def _as_set(self) -> frozenset[Script]:
        return frozenset(self.scripts)

    @cached_property
    def _by_word(self) -> dict[str, list[Script]]:
        found = defaultdict(list)
        for script in self.scripts:
            for word in script.words:
                found[word].append(script)
        return found

    def moved_module(self, dotted: str) -> list[Script]:
        """For an import of the project's own that no longer resolves: the one file of that name."""
        first, *rest = dotted.split(".")
        paths = self._by_name.get(rest[-1], []) if rest else []
        is_own = not first or first in _USUAL_FOLDERS or first in self._by_name
        return [self._by_module[paths[0]]] if is_own and len(paths) == 1 else []

    def loaded_by(self, script: Script) -> Iterator[list[Script]]:
        """Its packages, and the files that each of its imports may name."""
        yield from ([package] for package in self.packages(script))
        yield from (self.modules(script, name) for name in imports_of(script))

    def loaded_with(self, scripts: Iterable[Script]) -> list[Script]:
        return reachable(scripts, lambda s: (*self.packages(s), *self._imported_by(s)))

    def is_loaded(self, script: Script) -> bool:
        """Whether building an extension, or importing its wrapper, runs the file."""
        return script in self._loaded

    def is_apart_from_extension(self, script: Script) -> bool:
        """Whether there is an extension, and the file is neither loaded nor packaged with it."""
        paths = (other.path for other in (script, *self.packages(script)))
        return bool(self._wrappers) and self._loaded_paths.isdisjoint(paths)

    @remembered
    def is_native(self, script: Script, dotted: str) -> bool:
        """Whether that import of the file names a compiled extension."""
        owner, _, last = dotted.rpartition(".")
        if dotted.startswith("torch."):
            return False
        if "_ext" in owner.split("."):
            return True
        is_named_so = last in self._declared or bool(_NATIVE_NAME.fullmatch(last))
        return is_named_so and self.may_be_binary(script, dotted)

    def may_be_binary(self, script: Script, dotted: str) -> bool:
        """Whether that import names neither PyTorch, nor a Python file, nor a member of one."""
        owner, _, last = dotted.rpartition(".")
        owners = self.modules(script, owner)
        # In `align/`, the binary `align.kernels` is no member of the neighbour `align.py`.
        if last in self._declared:
            owners = [m for m in owners if not m.path.parent.name == m.path.stem == owner]
        is_python = dotted.startswith("torch.") or self.modules(script, dotted)
        return not is_python and all(module.path.stem == "__init__" for module in owners)

    def declares(self, word: str) -> bool:
        """Whether a build script asks for a binary whose name ends so."""
        return word in self._declared

    @cached_property
    def _declared(self) -> set[str]:
        builders = filter(_builds, self.scripts)
        return {name for script in builders for name in _DECLARED_MODULE.findall(script.text)}

    @cached_property
    def _wrappers(self) -> set[Script]:
        return {
            script
            for script in self.scripts
            if _builds(script)
            or _defines_function(script)
            or any(self.is_native(script, name) for name in imports_of(script))
        }

    @cached_property
    def _loaded(self) -> set[Script]:
        return set(self.loaded_with(self._wrappers))

    @cached_property
    def _loaded_paths(self) -> set[Path]:
        return {script.path for script in self._loaded}

    def _imported_by(self, script: Script) -> Iterator[Script]:
        for name, is_unconditional in imports_of(script).items():
            if is_unconditional:
                yield from self.modules(script, name)

    def packages(self, script: Script) -> Iterator[Script]:
        for folder in script.path.parents:
            package = self._by_module.get(folder)
            if package is None or package.path.stem != "__init__":
                return
            yield package


def _checkouts(scripts: list[Script]) -> list[list[Script]]:
    """Without git, a folder that holds nothing but whole projects is not itself one."""
    root = Path(os.path.commonpath([script.path for script in scripts]))
    groups = group_by(scripts if scripts[1:] else (), lambda s: s.path.parts[len(root.parts)])
    if groups and not is_project(root) and all(is_project(root / name) for name in groups):
        return list(groups.values())
    return [scripts]


def module_path(path: Path) -> Path:
    return path.parent if path.stem == "__init__" else path.with_suffix("")


@remembered
def _builds(script: Script) -> bool:
    return bool(_BUILDS.search(script.text))


@remembered
def _defines_function(script: Script) -> bool:
    return bool(_DEFINES_FUNCTION.search(script.text))


@remembered
def imports_of(script: Script) -> dict[str, bool]:
    """Each dotted name that may be a module, and whether it is imported unconditionally."""
    found: dict[str, bool] = {}
    for indent, module, listed in _IMPORT.findall("\n" + script.text):
        prefix = module if not module or module.endswith(".") else f"{module}."
        names = [prefix + name for name in _IMPORTED_NAME.findall(listed)]
        for name in filter(None, (module, *names)):
            found[name] = found.get(name, False) or not indent
    return found


@remembered
def _nearest_script(project: Project, path: Path) -> Script | None:
    scripts = project.python_around(path)
    return next((s for folder in path.parents for s in scripts if is_under(s.path, folder)), None)


@remembered
def _repository_of(as_read: Project, scripts: tuple[Script, ...]) -> Repository:
    """What it has worked out outlasts each pass that changes no Python."""
    return Repository(scripts, _kept(as_read))


@remembered
def _kept(as_read: Project) -> Memo:
    return {}


@remembered
def _known_repositories(project: Project) -> dict[Path, Repository]:
    return {}
