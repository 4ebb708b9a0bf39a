"""What the settings of a `setup` call, and the files beside it, mean for an install."""

import ast
import configparser
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import tomli

from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import (
    HOLE,
    Table,
    Text,
    items_of,
    made_from,
    options,
    text_of,
)
from migrator.program.builds.model import BuildModel
from migrator.program.discovery import python_files_under
from migrator.program.python.repository import imports_of
from migrator.program.surroundings import project_around
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import python_code

_IMPORTS_TORCH = lazy_regex(r"\b(from|import( [\w.]+( as \w+)?,)*) +torch\b")
_IGNORES_SETUP = lazy_regex(r"poetry|flit|hatchling|pdm|uv_build")
_OLD_BUILD_EXT = lazy_regex(r"(Cython\.Distutils|distutils\.command)\..*build_ext")
_MOVES_PACKAGES = lazy_regex(r"(?m)^\s*(\[.*)?(package.dir|where)\b")
_MAKES_FOLDERS = lazy_regex(r"\b(makedirs|mkdir|mkpath|symlink\w*|copy_?tree)\b")
# torchvision and the like each require one release of PyTorch.
_HOLDS_BACK = lazy_regex(
    r"(?i)\s*(torch(vision|audio|text)\b|[a-z][\w.\[\], -]*(>[^;#]*)?(==|<|~=))"
)


def runs_setup(files: Files, folder: Path) -> bool:
    """Whether pip runs the setup.py of this folder. Some backends pass it over."""
    return not _IGNORES_SETUP.match(_backend(files, folder))


def holds_several(build: BuildModel) -> bool:
    """Whether it calls `setup` for several distributions, which pip refuses."""
    setups = filter(_takes_command, build.sure_setups)
    return len({text_of(setup.entries["name"]) for setup in setups if "name" in setup.entries}) > 1


def takes_command(build: BuildModel) -> bool:
    """Whether a call of `setup` reads the command line, and so fails without a command."""
    return any(map(_takes_command, build.setups))


def is_only_for_in_place(files: Files, build: BuildModel) -> bool:
    """Whether it has a mistake that spoils an install, and that a build in place overlooks."""
    if any("" in name.split(".") for binary in build.binaries for name in binary.names if name):
        return True
    if _moves_packages(files, build) or _MAKES_FOLDERS.search(build.tree.script.text):
        return False
    listed = (item for setup in build.sure_setups for item in items_of(setup.get("packages")))
    names = (text_of(item.value) for item in listed if by_default(item.when))
    folders = (folder_of(build, name.split(".")) for name in names)
    return any(folder and not _is_folder(files, folder) for folder in folders)


def builds_once(build: BuildModel) -> bool:
    """Whether its `build_ext` is that of distutils or Cython, which leaves no copy to install."""
    imported = (build.tree.imported(alias) for alias in find(ast.alias, build.tree.root))
    return any(map(_OLD_BUILD_EXT.match, imported))


def has_room(files: Files, build: BuildModel, names: list[str]) -> bool:
    """A build in place puts each binary into its package's folder, and makes none."""
    folders = (folder_of(build, name.split(".")[:-1]) for name in names)
    return all(folder is not None and _is_folder(files, folder) for folder in folders)


def can_be_editable(files: Files, build: BuildModel, names: list[str]) -> bool:
    """Whether `pip install -e` succeeds, and the binaries then import from any folder."""
    home = build.tree.script.path.parent
    if _moves_packages(files, build):
        return False
    if not _backend(files, home).startswith("setuptools") or not has_room(files, build, names):
        return False
    tops = (folder_of(build, name.split(".")[:1]) for name in names if "." in name)
    return all(top and "__init__.py" in files.entries(top) for top in tops)


def is_shadowed(files: Files, build: BuildModel, names: list[str]) -> bool:
    """Whether a plain folder of the project would be imported in place of an editable install.

    setuptools' finder is asked last, after such a folder has been taken for a namespace package.
    """
    script = build.tree.script
    top = project_around(script.path)
    starts = [folder for folder in script.path.parents if folder.is_relative_to(top)]
    return any(
        "__init__.py" not in files.entries(start / name)
        and not _is_imported_through(files, build, start / name)
        for name in {name.partition(".")[0] for name in names}
        for start in starts
        if files.entries(start).get(name)
    )


def _is_imported_through(files: Files, build: BuildModel, folder: Path) -> bool:
    """Whether the project means the folder by that name, as in `import ops.wrapper`."""
    package = folder_of(build, [folder.name])
    inner = files.entries(package) if package and package != folder else {}
    members = {name.removesuffix(".py") for name in files.entries(folder).keys() - inner.keys()}
    if folder == build.tree.script.path.parent:
        members.update(module_names(build))
    ways = tuple(f"{folder.name}.{member}." for member in members)
    read = map(files.read, python_files_under(folder.parent))
    scripts = (script for script in read if script and folder.name in script.text)
    return any(f"{name}.".startswith(ways) for script in scripts for name in imports_of(script))


def keeps_names(build: BuildModel, names: list[str]) -> bool:
    """Whether one folder on the path leads to all its packages, which `package_dir` may rename."""
    base, tops = folder_of(build, []), {name.partition(".")[0] for name in names if "." in name}
    return base is not None and all(folder_of(build, [top]) == base / top for top in tops)


def maps_all(files: Files, build: BuildModel) -> bool:
    """Whether `pip install -e` finds all that `develop` did, with the whole folder on the path."""
    home, names = build.tree.script.path.parent, module_names(build)
    modules = {name[:-3] for name in files.entries(home) if name.endswith(".py")}
    loose = modules - {"conftest", *(script.path.stem for script in build.scripts)}
    is_moved = any("package_dir" in setup.entries for setup in build.setups)
    is_listed = is_moved or loose <= set(texts(build, "py_modules"))
    has_packages = any("packages" in setup.entries for setup in build.setups) or not any(
        "__init__.py" in files.entries(home / name) for name in files.entries(home)
    )
    is_found = can_be_editable(files, build, names) and not is_shadowed(files, build, names)
    return is_listed and has_packages and is_found


def imports_torch(build: BuildModel) -> bool:
    codes = (python_code(script.text) for script in build.scripts if script.path.suffix == ".py")
    return any(map(_IMPORTS_TORCH.search, codes))


def fetches_torch(files: Files, build: BuildModel) -> bool:
    """Whether an isolated build gets a PyTorch of its own."""
    required = _build_system(files, build.tree.script.path.parent).get("requires", "")
    return bool(re.search(r"'torch(?![\w-])", str(required)))


def own_commands(build: BuildModel) -> set[object]:
    """The setuptools commands that it replaces."""
    given = (setup.entries["cmdclass"] for setup in build.setups if "cmdclass" in setup.entries)
    tables = (item.value for value in given for item in options(value))
    return {name for table in tables if isinstance(table, Table) for name in table.entries}


def module_names(build: BuildModel, *, with_unlikely: bool = False) -> list[str]:
    """The full names of the binaries that it may build as it is invoked, in order."""
    prefix = "".join(f"{text}." for text in list(texts(build, "ext_package"))[:1] if text)
    likely = [b for b in build.binaries if b.is_likely or with_unlikely] or build.binaries
    names = (prefix + name for b in likely if b.kind.is_extension for name in b.names)
    return list(dict.fromkeys(".".join(re.findall(r"[^./]+", name)) for name in names))


def pins_requirements(files: Files, build: BuildModel) -> bool:
    """Whether installing what it requires could replace PyTorch, or fetch a release of its day."""
    required = list(_declared_requirements(files, build.tree.script.path.parent))
    if any("install_requires" in setup.entries for setup in build.setups):
        required += texts(build, "install_requires")
        required += (script.text for script in build.scripts if script.path.suffix == ".txt")
    return any(_HOLDS_BACK.match(line) for text in required for line in text.splitlines())


def ships(files: Files, build: BuildModel, folder: Path) -> bool:
    """Whether that folder is in one of the packages that it installs."""
    parts = folder.relative_to(build.tree.script.path.parent).parts
    top = folder_of(build, list(parts[:1]))
    lists_packages = any("packages" in setup.entries for setup in build.setups)
    return lists_packages and (not parts or bool(top and "__init__.py" in files.entries(top)))


def texts(build: BuildModel, keyword: str) -> Iterator[str]:
    """All that went into an argument of `setup`."""
    given = (setup.entries[keyword] for setup in build.setups if keyword in setup.entries)
    return (value.value for value in made_from(*given) if isinstance(value, Text))


def folder_of(build: BuildModel, package: list[str]) -> Path | None:
    """None if it is unknown."""
    moved: dict[object, str] = {}
    for setup in (setup for setup in build.setups if "package_dir" in setup.entries):
        if not isinstance(table := setup.entries["package_dir"], Table):
            return None
        moved |= {name: text_of(folder) for name, folder in table.entries.items()}
    depth = next((n for n in range(len(package), 0, -1) if ".".join(package[:n]) in moved), 0)
    start = moved.get(".".join(package[:depth]), "")
    folder = build.tree.script.path.parent.joinpath(start, *package[depth:])
    return None if HOLE in str(folder) else folder


def _takes_command(setup: Table) -> bool:
    return "script_args" not in setup.entries


def _moves_packages(files: Files, build: BuildModel) -> bool:
    """In the settings beside it."""
    home = build.tree.script.path.parent
    settings = filter(None, (files.read(home / name) for name in ("setup.cfg", "pyproject.toml")))
    return any(_MOVES_PACKAGES.search(each.text) for each in settings)


def _is_folder(files: Files, folder: Path) -> bool:
    """Also one that the plan creates."""
    return bool(files.entries(folder) or files.entries(folder.parent).get(folder.name))


def _backend(files: Files, folder: Path) -> str:
    return str(_build_system(files, folder).get("build-backend", "setuptools.build_meta"))


def _build_system(files: Files, folder: Path) -> dict[str, object]:
    return _table(files, folder, "build-system")


def _declared_requirements(files: Files, folder: Path) -> Iterator[str]:
    """Those in pyproject.toml and setup.cfg, and in the files that they name."""
    named = _table(files, folder, "tool", "setuptools", "dynamic", "dependencies").get("file")
    lists = _strings(named)
    yield from _strings(_table(files, folder, "project").get("dependencies"))
    if settings := files.read(folder / "setup.cfg"):
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error):
            parser.read_string(settings.text)
            given = parser.get("options", "install_requires").strip()
            if given.startswith("file:"):
                lists += given.removeprefix("file:").split(",")
            yield from [given] if "\n" in given else given.split(";")
    yield from (found.text for name in lists if (found := files.read(folder / name.strip())))


def _strings(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]


def _table(files: Files, folder: Path, *keys: str) -> dict[str, object]:
    """Of pyproject.toml. Empty if it is missing or malformed."""
    with suppress(ValueError, LookupError, TypeError):
        if settings := files.read(folder / "pyproject.toml"):
            table = tomli.loads(settings.text)
            for key in keys:
                table = table[key]
            return dict(table)
    return {}
