"""The libraries that CMake or make builds first, and that an extension then links."""

import re
from pathlib import Path

from migrator.core.memo import remembered
from migrator.core.paths import real_path
from migrator.core.regex import lazy_regex
from migrator.program.builds.native_text import code_of, python_below, python_with
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script

_LIBRARY = {
    Language.CMAKE: lazy_regex(r"(?i:add_library)\s*\(\s*([\w-]+)"),
    Language.MAKE: lazy_regex(r"\blib([\w-]+)\.(?:a|so)\b"),
}
_SOURCE = lazy_regex(r"(?<![\w./-])/?([\w./-]+\.(?:cu|cpp|cc|cxx))\b")


def is_linked(project: Project, script: Script) -> bool:
    """Whether an extension names a library that this file builds."""
    pattern = _LIBRARY.get(script.language) if script.language else None
    return pattern is not None and any(
        re.search(rf"""(?:-l|\blib){name}["'.]""", setup.text)
        or ("librar" in setup.text and re.search(rf"""["']{name}["'.]""", setup.text))
        for setup in python_below(project, script, "cpp_extension")
        for name in pattern.findall(code_of(script))
    )


@remembered
def linked_files(project: Project) -> set[Path]:
    """Where the extensions look for the objects and libraries that they link."""
    from migrator.program.builds.evaluation.values import text_of

    found: set[Path] = set()
    for extension in {project.extension(s) for s in python_with(project, "cpp_extension")}:
        for binary in project.binaries(extension):
            found.update(filter(None, (o.real_path for o in binary.paths("extra_objects"))))
            found.update(
                folder.real_path / f"lib{text_of(library.value)}{suffix}"
                for folder in binary.paths("library_dirs")
                if folder.real_path
                for library in binary.items("libraries")
                for suffix in (".a", ".so")
            )
    return found


@remembered
def library_sources(project: Project) -> dict[Unit, set[str]]:
    """The sources that such files name, each with its suffixes: `a.cu` may link to `a.cpp`."""
    suffixes: dict[Unit, set[str]] = {}
    for script in project.scripts.values():
        for name in _SOURCE.findall(code_of(script)) if is_linked(project, script) else ():
            if unit := project.units.get(real_path(script.path.parent / name)):
                suffixes.setdefault(unit, set()).add(Path(name).suffix)
    return suffixes
