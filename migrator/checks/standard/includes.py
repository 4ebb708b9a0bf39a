"""A standard name whose header only came along by chance."""

from collections.abc import Iterator
from functools import cache

from migrator.catalogue.standard import homes, names_brought
from migrator.catalogue.target import target
from migrator.core.fixes import Fix, Match, NeedsInclude
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import CUDA_LANGUAGE, TORCH_HEADER
from migrator.program.cxx.include_order import include_order
from migrator.program.cxx.scopes import full_names
from migrator.program.project import Project, is_compiled
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.unit import Unit

# A build with CUDA takes these branches. Whether it takes any other is unknown.
_WITH_CUDA = lazy_regex(r"(defined\()?(\w*(WITH|USE|HAVE|HAS)_CUDA|__CUDACC__|__CUDA_ARCH__)\)?")


def missing_includes(file: File) -> Iterator[Match]:
    """One finding for each header, at the first name that needs it."""
    project, unit = file.project, file.unit
    roots = [root for root in project.roots(unit) if _is_judged(project, root)]
    words = unit.words.intersection(_spellings()) if roots else ()
    first: dict[str, Match] = {}
    for word in sorted(words):
        served: list[tuple[str, ...]] = [()]
        for name in names(unit, word):
            if (spelled := _as_written(name)) in served:
                continue
            lacking = [root for root in roots if _lacks(file, root, name, spelled)]
            if not lacking and not unit.macro_at(name.offset):
                served.append(spelled)
            elif lacking and (match := _finding(file, name, spelled[-1], lacking)):
                header = homes()[spelled[-1]]
                first[header] = min(first.get(header, match), match, key=lambda m: m.span)
                served.append(spelled)
    yield from first.values()


@cache
def _spellings() -> dict[str, list[str]]:
    """For each word its full names, the one with `std::` first."""
    found: dict[str, list[str]] = {}
    for name in sorted(homes(), key=len, reverse=True):
        found.setdefault(name.rpartition("::")[2], []).append(name)
    return found


def _as_written(name: Name) -> tuple[str, ...]:
    """The full names that this may be."""
    return _fitting(name.scopes, name.word) if name.access is None else ()


@cache
def _fitting(scopes: tuple[str, ...], word: str) -> tuple[str, ...]:
    written = "::".join(("", *scopes, word))
    return tuple(full for full in _spellings()[word] if f"::{full}".endswith(written))


@remembered
def _is_judged(project: Project, root: Unit) -> bool:
    """A file that names PyTorch and includes none of it is given headers from outside."""
    if not is_compiled(root) or root.path.suffix == ".c" or project.includers(root):
        return False
    headers = include_order(project, root).headers
    return any(map(TORCH_HEADER.fullmatch, headers)) or not project.uses_torch(root)


def _lacks(file: File, root: Unit, name: Name, spelled: tuple[str, ...]) -> bool:
    order = include_order(file.project, root)
    count = order.count_before(name.unit, name.offset)
    if count is None:
        return False
    if name.unit.macro_at(name.offset):
        count = len(order.headers)
    if _needed(file.project, root, spelled, False) <= count:
        return False
    if target().cxx_standard < 20 or _needed(file.project, root, spelled, True) > count:
        return True
    from migrator.program.builds.cmake_sources import cmake_build

    # Only cpp_extension is sure to ask for PyTorch's standard.
    return bool(cmake_build(file.project, file.project.extension(root)))


@remembered
def _needed(project: Project, root: Unit, spelled: tuple[str, ...], is_cxx20: bool) -> float:
    """How many of its headers the translation unit has to read before it may have the name."""
    own = [(0, CUDA_LANGUAGE)] if root.path.suffix.lower() == ".cu" else []
    for count, header in (*own, *enumerate(include_order(project, root).headers, 1)):
        brought = names_brought(header, is_cxx20)
        if brought is None or not brought.isdisjoint(spelled):
            return count
    return float("inf")


def _finding(file: File, name: Name, full: str, lacking: list[Unit]) -> Match | None:
    from migrator.program.builds.built import is_built
    from migrator.rule.toolkit import is_in_extension, vendored_library

    project, unit = file.project, file.unit
    if not _is_standard(project, name, full) or vendored_library(file, unit):
        return None
    if not any(
        _is_reached(project, root, name)
        and is_in_extension(file.about(root))
        and is_built(project, root) is not False
        for root in lacking
    ):
        return None
    header = homes()[full]
    is_shared_with_c = any(root.path.suffix == ".c" for root in project.roots(unit))
    # Only <math.h> makes the overloads for float global.
    if "::" not in full and (is_shared_with_c or (header == "cmath" and name.arguments)):
        header = f"{header[1:]}.h"
    message = f"`{full}` needs <{header}>, which nothing here is sure to bring"
    rule = "array-include" if header == "array" else "standard-include"
    if is_shared_with_c and "::" in full:
        help = f"Include <{header}> under `#ifdef __cplusplus`, since C includes this file too."
        return Match(unit.path, name.span, message, help=help, rule=rule)
    # Not `last`: an include that another late fix adds would then hide the need, by chance.
    fix = Fix((NeedsInclude(unit.path, name.offset, f"<{header}>"),), suits_c=True)
    return Match(unit.path, name.span, message, fix, rule=rule)


def _is_standard(project: Project, name: Name, full: str) -> bool:
    if name.is_pasted or name.is_macro_parameter or project.macros(name.unit, name.word):
        return False
    if name.scopes[:1] == ("std",):
        return True
    if tuple(full.split("::")[:-1]) not in full_names(project, name):
        return False
    # A plain word such as `count` or `time` may be a variable whose declaration is not evident.
    is_telling = name.word.isupper() or "_" in name.word or name.word.startswith("std")
    is_used_so = name.arguments or name.template_arguments or name.next_name or name.after == "<<"
    return bool(is_telling or is_used_so) and not project.declarations(name.unit, name.word)


def _is_reached(project: Project, root: Unit, name: Name) -> bool:
    """Whether a build is sure to compile the name, or the macro that holds it."""
    places = [name]
    for place in places:
        unit, offset = place.unit, place.offset
        tests = unit.conditions_at(offset)
        if not unit.is_for_target(offset) or not all(map(_WITH_CUDA.fullmatch, tests)):
            continue
        if root.path.suffix.lower() != ".cu" and any("__CUDA" in test for test in tests):
            continue
        if (macro := unit.macro_at(offset)) is None:
            return True
        seen = project.closure(root)
        places += [u for u in project.expansions(unit, macro) if u.unit in seen and u not in places]
    return False
