"""Two sources of one binary that are compiled to the same object file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from migrator.core.fixes import Fix, Match, Move, Note
from migrator.program.builds.calls import Build, builds_in, path_pattern
from migrator.program.builds.values import Evaluator
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names
from migrator.syntax.scripts import Script


def check(project: Project, module: Module) -> Iterator[Match]:
    seen = set()
    for build in builds_in(project, module):
        if not build.builders:
            continue
        by_object = defaultdict(list)
        for unit in build.sources:
            by_object[_object(build, unit.path)].append(unit)
        for name, units in by_object.items():
            units.sort(key=lambda unit: (unit.path.suffix == ".cu", unit.path))
            if len(units) > 1 and units[-1] not in seen and not _are_alternatives(build):
                seen.add(units[-1])
                message = f"{len(units)} sources are compiled to the same file, {name.name}"
                notes = tuple(Note(unit.path, 0, "this is one") for unit in units)
                span = module.span(build.call.func)
                fix = _renaming(build, units[-1])
                yield Match(module.script.path, span, message, fix, notes=notes)


def _object(build: Build, source: Path) -> Path:
    """`load` puts all objects in one folder and marks those of CUDA. setuptools does neither."""
    if build.is_jit:
        return Path(source.stem + (".cuda.o" if source.suffix == ".cu" else ".o"))
    return source.with_suffix(".o")


def _are_alternatives(build: Build) -> bool:
    """Whether the script chooses between sources, so that two may never be built together."""
    names = Names.of(build.module)
    for node, module in build.flow("sources").nodes.items():
        if isinstance(node, cst.IfExp) or (isinstance(node, cst.CompFor) and node.ifs):
            return True
        if isinstance(node, cst.Name) and module is build.module:
            writes = names.writes(node)
            if sum(write.replaces for write in writes) > 1 or any(
                isinstance(above, cst.Else) for w in writes for above in module.ancestors(w.node)
            ):
                return True
    return False


def _renaming(build: Build, unit: Unit) -> Fix | None:
    project, module, old = build.project, build.module, unit.path
    mark = "cuda" if old.suffix == ".cu" else old.parent.name if build.is_jit else old.suffix[1:]
    new = old.with_stem(f"{old.stem}_{mark}")
    taken = {_object(build, source.path) for source in build.sources}
    others: list[Unit | Script] = [*project.units.values(), *project.scripts.values()]
    if _object(build, new) in taken or any(
        other is not module.script and other is not unit and old.name in other.text
        for other in others
    ):
        return None
    strings = [s for s in module.find(cst.SimpleString) if Path(s.raw_value).name == old.name]
    naming = [s for s in strings if _names_file(build, s, old)]
    if old.as_posix() in build.patterns:
        # The name may be put together from parts, or serve for two files.
        if not naming or (len(naming) != len(strings) and not build.is_jit):
            return None
    elif not any(path_pattern(pattern).fullmatch(new.as_posix()) for pattern in build.patterns):
        return None
    edits = [module.replace(s, new.name.join(s.value.rsplit(old.name, 1))) for s in naming]
    return Fix((*edits, Move(old, new)))


def _names_file(build: Build, string: cst.SimpleString, path: Path) -> bool:
    """Whether the list item that holds `string` is that file and no other."""
    above = build.module.ancestors(string)
    item = next((a.value for a in above if isinstance(a, cst.Element)), string)
    evaluator = Evaluator(Names.of(build.module), build.site)
    texts = evaluator.texts(item)
    named = [
        unit.path
        for unit in build.sources
        for text in texts
        if f"/{unit.path.as_posix()}".endswith("/" + text.removeprefix("./"))
    ]
    return named == [path]
