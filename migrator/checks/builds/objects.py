"""Two sources of one binary that are compiled to the same object file."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath

from migrator.core.fixes import Edit, Fix, Match, Move, Note
from migrator.program.builds.binary import Api, Binary, Listed
from migrator.program.builds.compiled import binaries_in
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.origins import call_of
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import Script


def check(project: Project, script: Script) -> Iterator[Match]:
    seen = set()
    for binary in binaries_in(project, script):
        if binary.kind in (Api.PLAIN, Api.FFI):
            continue
        by_object: dict[Path, dict[Unit, Listed]] = defaultdict(dict)
        for source in binary.sources:
            unit = source.real_path and project.units.get(source.real_path)
            if unit and is_compiled(unit):
                by_object[_object(binary, unit.path)].setdefault(unit, source)
        for name, listed in by_object.items():
            units = sorted(listed, key=lambda unit: (unit.path.suffix == ".cu", unit.path))
            last = units[-1]
            if last not in seen and any(_are_together(listed[u], listed[last]) for u in units[:-1]):
                seen.add(last)
                message = f"{len(units)} sources are compiled to the same file, {name.name}"
                notes = tuple(Note(unit.path, 0, "this is one") for unit in units)
                callee = binary.call._replace(node=call_of(binary).func)
                fix = _renaming(project, binary, last, listed[last])
                yield Match(script.path, binary.span(callee), message, fix, notes=notes)


def _object(binary: Binary, source: Path) -> Path:
    """`load` puts all objects in one folder and marks those of CUDA. setuptools does neither."""
    if binary.kind.is_jit:
        return Path(source.stem + (".cuda.o" if source.suffix == ".cu" else ".o"))
    return source.with_suffix(".o")


def _are_together(first: Listed, second: Listed) -> bool:
    """Two tests that look unrelated may still be how the script chooses one of the two."""
    one, other = first.item.when, second.item.when
    return one <= other or other <= one or bool(by_default(one | other))


def _renaming(project: Project, binary: Binary, unit: Unit, source: Listed) -> Fix | None:
    script, old, is_jit = binary.script, unit.path, binary.kind.is_jit
    mark = "cuda" if old.suffix == ".cu" else old.parent.name if is_jit else old.suffix[1:]
    new = old.with_stem(f"{old.stem}_{mark}")
    taken = {_object(binary, other.real_path) for other in binary.sources if other.real_path}
    others: list[Unit | Script] = [*project.units.values(), *project.scripts.values()]
    if _object(binary, new) in taken or any(
        other is not script and other is not unit and old.name in other.text for other in others
    ):
        return None
    if source.item.pattern and not PurePath(new.name).match(PurePath(source.item.pattern).name):
        return None
    listed = [s for b in binaries_in(project, script) for s in b.paths("sources", dead=True)]
    own = {s.origin for s in listed if s.real_path == old and not s.item.pattern}
    foreign = {s.origin for s in listed if s.real_path != old and old.name in s.text}
    # The name may be put together from parts, serve for two files, or be used for more.
    spelled = [(tree.span(node).start, tree.text(node)) for tree, node in own]
    if own & foreign or any(tree.script is not script for tree, _ in own):
        return None
    strings = find(ast.Constant, binary.call.tree.root)
    mentions = sum(PurePath(str(string.value)).name == old.name for string in strings)
    if mentions != len(own | foreign) or any(old.name not in text for _, text in spelled):
        return None
    starts = sorted(start + text.rindex(old.name) for start, text in spelled)
    edits = [Edit(script.path, start, start + len(old.name), new.name) for start in starts]
    return Fix((*edits, Move(old, new)))
