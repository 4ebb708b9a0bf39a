"""The files of the project that a binary is made of."""

from collections.abc import Iterator

from migrator.core.memo import remembered
from migrator.program.builds.binary import Api, Binary, Listed
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.evaluation.values import Imported, made_from
from migrator.program.builds.model import build_of
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script


def binaries_in(project: Project, script: Script) -> list[Binary]:
    """Those that the target may build."""
    build = build_of(project.files, script)
    return build.binaries if build else []


@remembered
def sources_of(project: Project, binary: Binary) -> list[Unit]:
    """Those that it lists, or that a search finds."""
    found = (project.units.get(source.real_path) for source in binary.sources if source.real_path)
    return [unit for unit in dict.fromkeys(found) if unit and is_compiled(unit)]


@remembered
def possible_sources_of(project: Project, binary: Binary) -> Iterator[Unit]:
    """With every file under the script's folder that a path which is partly unknown may name."""
    yield from (known := sources_of(project, binary))
    unknown = [source for source in binary.sources if not source.path]
    for path, unit in project.units.items() if unknown else ():
        if is_compiled(unit) and path.is_relative_to(binary.script.path.parent):
            if unit not in known and any(source.may_be(path) for source in unknown):
                yield unit


@remembered
def uses_torch(project: Project, binary: Binary) -> bool:
    """`CppExtension` is also used for plain C++, and `Extension` for PyTorch code."""
    units = sources_of(project, binary)
    if any(map(project.uses_torch, units)):
        return True
    if binary.kind is Api.PLAIN:
        behind = made_from(binary.value("include_dirs"))
        return any(isinstance(v, Imported) and v.name.endswith(".include_paths") for v in behind)
    # A file that was not read may be generated, from Cython if it has such a twin.
    cython = {s.text.removesuffix(".pyx") for s in binary.sources if s.text.endswith(".pyx")}
    others = (s for s in binary.sources if s.text.rpartition(".")[0] not in cython)
    return not units or any(source.real_path not in project.units for source in others)


@remembered
def certain_sources(project: Project, script: Script) -> Iterator[tuple[Binary, Listed]]:
    """What a script that builds a PyTorch extension compiles with a GPU, and no option set."""
    build = build_of(project.files, script)
    if build and not build.may_drop_sources and any(uses_torch(project, b) for b in build.binaries):
        for binary in (b for b in build.binaries if b.is_certain and b.kind.is_extension):
            yield from ((binary, s) for s in binary.sources if s.path and by_default(s.item.when))
