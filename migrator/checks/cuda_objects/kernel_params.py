"""Kernels whose parameters do not fit in the space that a launch has for them."""

import re
from collections.abc import Iterator, Mapping

from migrator.checks.cuda_objects.preconditions import has_kernels
from migrator.core.fixes import Match, Note
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.clang.failures import analysis_failed
from migrator.program.cxx.clang.parsing import translation_unit
from migrator.program.cxx.clang.sizes import SizeQuery, TypeLayout, layouts
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.program.cxx.instantiation import (
    Instantiation,
    instances,
    template_parameters,
    uninstantiated,
)
from migrator.program.cxx.linking import binaries
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.class_definitions import classes_in, namespaces_at
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.lexical import WORD, closing_bracket, token_after
from migrator.syntax.cxx.unit import Unit

LIMIT = 4096
LIMIT_SINCE_CUDA_12_1 = 32764
_POINTER = TypeLayout(8, 8)
_LIBRARY_ARRAYS = frozenset({"array", "Array", "TensorInfo"})
_TYPEDEF = lazy_regex(r"typedef(?<!\wtypedef)\b([^;{}]*?\b(\w+)\s*(?:\[[^;]*)?);")
_UNNAMED_STRUCT = lazy_regex(r"typedef(?<!\wtypedef)\s+(?:struct|union)\b[^;{}]*\{")
_USING = lazy_regex(r"using(?<!\wusing)\s+(\w+)\s*=([^;]*)")
# Fewer packed accessors than this, of up to 12 dimensions each, cannot reach the limit.
_MANY_PARAMETERS = 20


@lazy_dataclass(frozen=True)
class ParameterSpace:
    instance: Instantiation
    size: int
    is_exact: bool
    """If not, some types are unknown, and `size` counts the others."""
    largest: tuple[int, int]
    """The size and the index of the largest parameter."""


def check(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    roots = [root for root in project.roots(unit) if root.path.suffix == ".cu"]
    worst: dict[int, ParameterSpace] = {}
    for root in roots:
        if not any(map(has_kernels, project.closure(root))) or not binaries(project, root):
            continue
        try:
            spaces = parameter_spaces(project, root)
        except ClangFailure as failure:
            yield from analysis_failed(project, root, failure) if root is unit else ()
            continue
        for space in spaces:
            place = (*space.instance.calls, space.instance.function.name)[0]
            known = worst.get(place.offset)
            if place.unit is unit and space.size > (known.size if known else LIMIT):
                worst[place.offset] = space
    yield from map(_match, worst.values())


def parameter_spaces(project: Project, root: Unit) -> list[ParameterSpace]:
    """For the kernels of a translation unit that could be large. Raises `ClangFailure`."""
    found = _candidates(project, root)
    if not found:
        return []
    known = project.clang.run(layouts, _query(project, root))
    return [_measured(instance, known) for instance in found]


@remembered
def _candidates(project: Project, root: Unit) -> list[Instantiation]:
    files = project.closure(root)
    kernels = [f for u in files if has_kernels(u) for f in functions_in(u) if f.is_kernel]
    bulky = _bulky_names(files) if kernels else set()
    found = []
    for kernel in kernels:
        by_value = [t for t in kernel.written_types if not _is_pointer(t)]
        generic = set(template_parameters(kernel))
        words = set(WORD.findall(" ".join(by_value)))
        is_long = sum("Accessor" in written for written in by_value) >= _MANY_PARAMETERS
        if not is_long and not words & (bulky | generic):
            continue
        made = instances(project, root, kernel) if generic else [uninstantiated(project, kernel)]
        found += [i for i in made if is_long or bulky & set(WORD.findall(" ".join(_types(i))))]
    return found


def _bulky_names(files: list[Unit]) -> set[str]:
    """The types that hold an array, directly or not. Only these are worth starting libclang."""
    contents = [(c.name.word, f"{c.bases} {c.outline}") for u in files for c in classes_in(u)]
    for unit in files:
        contents += _aliases(unit)
    bulky = {name for name, text in contents if "[" in text} | _LIBRARY_ARRAYS
    pending = [(name, set(WORD.findall(text))) for name, text in contents if name not in bulky]
    while more := {name for name, words in pending if name not in bulky and words & bulky}:
        bulky |= more
    return bulky


@remembered
def _aliases(unit: Unit) -> list[tuple[str, str]]:
    typedefs = [(name, text) for text, name in _TYPEDEF.findall(unit.code)]
    for match in _UNNAMED_STRUCT.finditer(unit.code):
        if end := closing_bracket(unit.code, match.end() - 1):
            typedefs.append((token_after(unit.code, end + 1)[0], unit.code[match.end() : end]))
    return typedefs + _USING.findall(unit.code)


def _is_pointer(written: str) -> bool:
    return bool(re.search(r"[*&][\w\s)(.]*$", written)) and not written.rstrip().endswith(">")


def _types(instance: Instantiation) -> list[str]:
    written = instance.function.written_types
    return [
        spelling
        for index, spellings in instance.parameters.items()
        for spelling in spellings
        if spelling and not _is_pointer(written[index]) and not _is_pointer(spelling)
    ]


@remembered
def _query(project: Project, root: Unit) -> SizeQuery:
    found = _candidates(project, root)
    places = {name for instance in found for name in (instance.function.name, *instance.calls)}
    paths = {tuple(filter(None, namespaces_at(name.unit, name.offset))) for name in places}
    namespaces = {"::".join(path[: n + 1]) for path in paths for n in range(len(path))}
    types = {spelling for instance in found for spelling in _types(instance)}
    return SizeQuery(
        translation_unit(project, root), tuple(sorted(namespaces)), tuple(sorted(types))
    )


def _measured(instance: Instantiation, known: Mapping[str, TypeLayout]) -> ParameterSpace:
    size, is_exact, largest = 0, True, (0, 0)
    for index, written in enumerate(instance.function.written_types):
        for spelling in instance.parameters[index]:
            is_pointer = _is_pointer(written) or _is_pointer(spelling or "")
            layout = _POINTER if is_pointer else known.get(spelling or "")
            if layout is None:
                is_exact = False
            else:
                size += -size % layout.alignment + layout.size
                largest = max(largest, (layout.size, index))
    return ParameterSpace(instance, size, is_exact, largest)


def _match(space: ParameterSpace) -> Match:
    kernel, calls = space.instance.function, space.instance.calls
    size, index = space.largest
    if space.size > LIMIT_SINCE_CUDA_12_1:
        outcome = f"no CUDA release allows more than {LIMIT_SINCE_CUDA_12_1:,}"
    else:
        outcome = f"above {LIMIT:,} it needs CUDA 12.1, its driver, and Volta or later"
    amount = f"{space.size:,}" if space.is_exact else f"at least {space.size:,}"
    message = f"the parameters of `{kernel.name.word}` take {amount} bytes: {outcome}"
    start = kernel.parameters.items[index].start
    notes = [Note(kernel.unit.path, start, f"this parameter takes {size:,} bytes")]
    notes += [c.note(f"instantiated through `{c.word}`") for c in calls[1:]]
    place = calls[0] if calls else kernel.name
    return Match(place.unit.path, place.span, message, notes=tuple(notes))
