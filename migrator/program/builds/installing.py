"""How an extension is installed: the one answer, for the report, `--verify` and `--install`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from migrator.core.memo import remembered
from migrator.program.builds import generated, packages
from migrator.program.builds.binary import Api
from migrator.program.builds.cmake_sources import cmake_build
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.libraries import is_linked
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.builds.native_text import finds_torch
from migrator.program.builds.switches import switched_on, without_gpu
from migrator.program.extensions import Extension, is_shared
from migrator.program.project import Project
from migrator.program.surroundings import project_around
from migrator.sources.ignores import repository_root
from migrator.syntax.python.build_calls import calls_setup, is_ffi_script, uses_build_api
from migrator.syntax.scripts import Script

# Without --use-pep517, pip before 25.3 runs `setup.py develop`, which isolates the build.
PIP_FLAGS = ("--no-build-isolation", "--use-pep517")
# An editable install then puts its folder on the path, as `setup.py develop` did.
ON_THE_PATH = "--config-settings=editable_mode=compat"
# Before setuptools 80, `setup.py install` fetches the requirements, and so may replace PyTorch.
_WITHOUT_EASY_INSTALL = "--old-and-unmanageable"
Variables = tuple[tuple[str, str], ...]


class How(Enum):
    PIP = auto()
    IN_PLACE = auto()
    """Python runs the script itself, in the script's folder."""
    AT_FIRST_USE = auto()


@dataclass(frozen=True)
class Recipe:
    script: Path
    how: How
    editable: bool = False
    on_the_path: bool = False
    """A folder of its name would hide the usual editable install."""
    options: tuple[str, ...] = ()
    """The script's own, which switch its extensions on."""
    variables: Variables = ()
    """Likewise."""
    search_path: tuple[Path, ...] = ()
    """For PYTHONPATH: the other folders of the project from which the script imports."""
    arguments: tuple[str, ...] = ()
    """The setuptools command of a script that is run itself, and does not give one."""
    runs_anywhere: bool = False
    """It changes to its own folder, as a ported ffi script does."""
    binaries: tuple[str, ...] = ()
    """The names of the modules that it is sure to build, with a GPU and a toolkit."""
    other_binaries: tuple[str, ...] = ()
    """Those that it builds only under some condition."""
    uses_cuda: bool = False
    asks_for_gpu: bool = False
    """With no GPU it stops or leaves its kernels out, whatever variables are set."""
    without_gpu: Variables = ()
    """Otherwise, what keeps it from that. The value for CUDA_HOME is the caller's to give."""
    no_deps: bool = False
    """Its requirements could replace PyTorch, or are pinned to releases of its day."""
    first: tuple[Path, ...] = ()
    """The CMake and make files that build a library which it links."""
    runs_cmake: bool = False
    """CMake does the compiling, so only the result shows what was built."""
    completes_package: bool = False
    """It builds nothing, but writes a module of the package that holds the extension."""

    @property
    def folder(self) -> Path:
        return self.script.parent

    def command(self, python: str, installer: str = "pip", folder: str = ".") -> list[str]:
        """To run in `self.folder`, with `variables` set. `installer` is "pip", or uv's path.

        pip can also be run elsewhere, and be given the `folder`.
        """
        if self.how is not How.PIP:
            alone = [_WITHOUT_EASY_INSTALL] * (self.no_deps and "install" in self.arguments)
            return [python, self.script.name, *self.options, *self.arguments, *alone]
        if installer == "pip":
            words = [python, "-m", "pip", "install", *PIP_FLAGS]
        else:
            words = [installer, "pip", "install", "--python", python, PIP_FLAGS[0]]
        words += ["--no-deps"] * self.no_deps + passed_on(self.options)
        words += [ON_THE_PATH] * self.on_the_path
        return [*words, *["-e"] * self.editable, folder]


def passed_on(options: Iterable[str]) -> list[str]:
    """What has pip or uv give these to setup.py. `--build-option` misses an editable build."""
    return [f"--config-settings=--global-option={option}" for option in options]


@remembered
def recipes(project: Project, extension: Extension) -> tuple[Recipe, ...]:
    """In the order to follow them. A setup.py above may serve several extensions."""
    own = [script for path in extension.scripts if (script := project.files.read(path))]
    setup = next(_setups_around(project, extension.root), None)
    model = build_of(project.files, setup) if setup else None
    taken_in = {script.path for script in model.scripts[1:]} if model else set()
    found = [
        recipe
        for script in own
        if script.path not in taken_in or not calls_setup(script.text) or _is_idle(model)
        if (recipe := _recipe(project, script))
    ]
    if setup and model and not any(recipe.script == setup.path for recipe in found):
        if not _is_idle(model) and taken_in.intersection(extension.scripts):
            found += filter(None, [_recipe(project, setup)])
        elif _is_idle(model) and any(recipe.how is How.IN_PLACE for recipe in found):
            if packages.ships(project.files, model, extension.root):
                # Only an editable install is sure to find what was built in place.
                no_deps = packages.pins_requirements(project.files, model)
                found.append(Recipe(setup.path, How.PIP, editable=True, no_deps=no_deps))
    found.sort(key=lambda recipe: recipe.how is not How.IN_PLACE)
    if found and (last := _completing(project, extension.root, found)):
        return (*(recipe for recipe in found if recipe.script != last.script), last)
    return tuple(found)


def _completing(project: Project, folder: Path, before: list[Recipe]) -> Recipe | None:
    """For the setup.py that has to run before the package around this folder imports."""
    files = project.files
    for script in _setups_around(project, folder):
        package = folder.relative_to(script.path.parent).parts[:1]
        build = build_of(files, script) if package else None
        if build and _is_idle(build) and packages.ships(files, build, folder):
            if writes := generated.module_writes(files, build, *package):
                no_deps = packages.pins_requirements(files, build)
                recipe = Recipe(script.path, How.PIP, no_deps=no_deps, completes_package=True)
                if not generated.is_part_of_install(build, writes):
                    return replace(recipe, editable=True)
                if _survive_copy(build, [each for each in before if each.script != script.path]):
                    return replace(recipe, how=How.IN_PLACE, arguments=("install",))
    return None


def _survive_copy(build: BuildModel, inner: list[Recipe]) -> bool:
    """Whether the copy of the package that `build` installs has their binaries, or sources."""
    data = list(packages.texts(build, "package_data"))
    # Beside another build, a `load` is a fallback.
    if all(recipe.how is How.AT_FIRST_USE for recipe in inner):
        return bool(data) or any("include_package_data" in setup.entries for setup in build.setups)
    in_place = any(each.how is How.IN_PLACE and "install" not in each.arguments for each in inner)
    return not in_place or any(pattern.endswith((".so", "*")) for pattern in data)


def _is_idle(build: BuildModel | None) -> bool:
    return not build or not any("ext_modules" in setup.entries for setup in build.setups)


def _setups_around(project: Project, folder: Path) -> Iterator[Script]:
    """The nearest first."""
    top = repository_root(folder)
    for above in (folder, *folder.parents):
        if top is None and above != folder and is_shared(above):
            break
        if script := project.files.read(above / "setup.py"):
            yield script
        if above == top:
            break


@remembered
def _recipe(project: Project, script: Script) -> Recipe | None:
    files, path = project.files, script.path
    build = build_of(files, script)
    if is_ffi_script(script.text) and (not build or Api.FFI in {b.kind for b in build.binaries}):
        return None
    if build is None:
        is_setup = path.name == "setup.py" and uses_build_api(script.text)
        return Recipe(path, How.PIP) if is_setup else None
    runs_cmake = _runs_cmake(project, build)
    if not runs_cmake and not packages.imports_torch(build):
        return None
    if _is_idle(build) and not any(binary.kind.is_extension for binary in build.binaries):
        loaded = [binary for binary in build.binaries if binary.kind.is_jit]
        if loaded:
            return Recipe(path, How.AT_FIRST_USE, uses_cuda=_uses_cuda(build))
        if not calls_setup(script.text) or not uses_build_api(script.text):
            return None
    if not build.setups and not calls_setup(script.text):
        return None
    invocation, build = switched_on(files, build)
    names = packages.module_names(build)
    sure = (b for b in build.binaries if b.is_certain and not build.may_drop_sources)
    certain = {name for binary in sure for name in binary.names}
    binaries = tuple(n for n in names if _is_name(n) and n.endswith(tuple(certain)))
    possible = packages.module_names(build, with_unlikely=True)
    uses_cuda = _uses_cuda(build)
    blind = without_gpu(files, build, invocation) if uses_cuda else invocation
    recipe = Recipe(
        path,
        How.PIP,
        options=invocation.options,
        variables=invocation.variables,
        search_path=_search_path(build),
        binaries=binaries,
        other_binaries=tuple(n for n in possible if _is_name(n) and n not in binaries),
        uses_cuda=uses_cuda,
        asks_for_gpu=blind is None,
        without_gpu=blind.variables[len(invocation.variables) :] if blind else (),
        no_deps=packages.pins_requirements(files, build),
        first=tuple(_libraries(project, script)),
    )
    if runs_cmake:
        # CMake may pass over some of the extensions, and put more than binaries into the build.
        return replace(recipe, runs_cmake=True, binaries=(), other_binaries=())
    return _with_command(files, build, recipe)


def _with_command(files: Files, build: BuildModel, recipe: Recipe) -> Recipe:
    script, names = build.tree.script, packages.module_names(build)
    path = script.path
    builds_itself = "build_ext" in packages.texts(build, "script_args")
    if builds_itself and not packages.takes_command(build):
        return replace(recipe, how=How.IN_PLACE, runs_anywhere="os.chdir(" in script.text)
    in_place = ("build_ext", "--inplace") if packages.has_room(files, build, names) else ()
    if path.name != "setup.py" or not packages.runs_setup(files, path.parent):
        return replace(recipe, how=How.IN_PLACE, arguments=in_place or ("install",))
    if in_place and packages.is_only_for_in_place(files, build):
        return replace(recipe, how=How.IN_PLACE, arguments=in_place)
    if packages.holds_several(build):
        # As after an editable install, the binaries are found beside their wrappers and by name.
        arguments = (*in_place, "install")
        if in_place and packages.builds_once(build):
            is_in_package = "__init__.py" in files.entries(path.parent)
            arguments = in_place if is_in_package else ("install",)
        return replace(recipe, how=How.IN_PLACE, arguments=arguments)
    if builds_itself:
        # One call of `setup` builds in place, and another installs the package around the binary.
        return replace(recipe, editable=True, on_the_path=not packages.maps_all(files, build))
    editable = packages.can_be_editable(files, build, names)
    if editable and packages.is_shadowed(files, build, names):
        editable = packages.keeps_names(build, names)
        return replace(recipe, editable=editable, on_the_path=editable)
    return replace(recipe, editable=editable)


def _runs_cmake(project: Project, build: BuildModel) -> bool:
    """Whether it is a setup.py that has CMake build against PyTorch."""
    script = build.tree.script
    if script.path.name != "setup.py" or script.path not in project.scripts or _is_idle(build):
        return False
    lists = cmake_build(project, project.extension(script))
    uses_torch = packages.imports_torch(build) or any(finds_torch(project, each) for each in lists)
    return bool(lists) and uses_torch


def _search_path(build: BuildModel) -> tuple[Path, ...]:
    """A script that extends the path in a way that is not followed is trusted to do it right."""
    if not build.import_roots or "sys.path" in build.tree.script.text:
        return ()
    top = project_around(build.tree.script.path)
    return tuple(folder for folder in build.import_roots if folder.is_relative_to(top))


def _is_name(text: str) -> bool:
    return all(map(str.isidentifier, text.split(".")))


def _uses_cuda(build: BuildModel) -> bool:
    return any(
        binary.kind is Api.CUDA
        or any(
            s.text.endswith(".cu") and by_default(s.item.when) is not False for s in binary.sources
        )
        for binary in build.binaries
        if binary.is_likely
    )


def _libraries(project: Project, script: Script) -> Iterator[Path]:
    for path, other in sorted(project.scripts.items()):
        if script.path.is_relative_to(path.parent) and is_linked(project, other):
            yield path
