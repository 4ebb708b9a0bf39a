"""Which CMake files make up one build: the folders that a file adds, and the modules it loads."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from migrator.core.fixes import Span
from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.core.paths import real_path
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.syntax.scripts import Language, Script

LISTS = "CMakeLists.txt"
VARIABLE = lazy_regex(r"\$\w*\{(?:[^{}]|\{[^{}]*\})*\}|@\w+@")
_OWN_FOLDER = lazy_regex(r"^\$\{CMAKE_CURRENT_(?:SOURCE|LIST)_DIR\}/")


@remembered
def commands(script: Script) -> list[tuple[str, list[str]]]:
    """Each command's name in lower case, and its arguments cut into words."""
    if script.language is not Language.CMAKE:
        return []
    from migrator.syntax.native.statements import statements

    return [
        (command.keyword, list(map(script.slice, command.words))) for command in statements(script)
    ]


@remembered
def cmake_files(project: Project) -> list[Script]:
    return [script for script in project.scripts.values() if script.language is Language.CMAKE]


def added_folders(script: Script) -> Iterator[Path | None]:
    """None stands for a folder whose name is computed."""
    for name, words in commands(script):
        if name in ("add_subdirectory", "subdirs"):
            for word in words if name == "subdirs" else words[:1]:
                folder = _OWN_FOLDER.sub("", word)
                yield None if "$" in folder else real_path(script.path.parent / folder)


def certainly_added(script: Script) -> dict[Path, Span]:
    """The folders that it adds under no condition, with the places that name them."""
    from migrator.syntax.native.statements import statements

    lines = (s for s in statements(script) if s.keyword == "add_subdirectory" and not s.branches)
    names = ((_OWN_FOLDER.sub("", script.slice(w)), w) for line in lines for w in line.words[:1])
    return {real_path(script.path.parent / name): word for name, word in names}


def with_modules(project: Project, script: Script) -> list[Script]:
    """The file, and the project's files that run in its scope."""
    return reachable([script], lambda other: _modules(project, other))


def build_from(project: Project, starts: Iterable[Script]) -> list[Script]:
    """These files, and all that they add or load."""
    return reachable(starts, lambda file: [*_children(project, file), *_modules(project, file)])


def with_parents(project: Project, script: Script) -> list[Script]:
    """The file, and those that add its folder, nearest first."""

    def parents(child: Script) -> list[Script]:
        return [other for other in cmake_files(project) if child in _children(project, other)]

    return reachable([script], parents)


def linked_by(project: Project, script: Script) -> list[Script]:
    """The other files of its build that make a library which this one names."""
    named = {word for _, words in commands(script) for word in words if "$" not in word}
    return [
        other
        for other in build_from(project, with_parents(project, script))
        if other is not script
        and any(
            name.endswith("add_library") and not named.isdisjoint(words[:1])
            for name, words in commands(other)
        )
    ]


@remembered
def _children(project: Project, script: Script) -> list[Script]:
    found = (project.scripts.get(folder / LISTS) for folder in added_folders(script) if folder)
    return list(filter(None, found))


@remembered
def _modules(project: Project, script: Script) -> Iterator[Script]:
    """The module path is not followed: the nearest files of the right name count."""

    def closeness(other: Script) -> int:
        return len(set(other.path.parents).intersection(script.path.parents))

    for name, words in commands(script):
        if words and name in ("include", "find_package"):
            stem = words[0].rpartition("/")[2].removesuffix(".cmake")
            wanted = f"{'Find' * (name == 'find_package')}{stem}.cmake"
            namesakes = [s for s in cmake_files(project) if s.path.name == wanted]
            nearest = max(map(closeness, namesakes), default=0)
            yield from (other for other in namesakes if closeness(other) == nearest)
