"""Whether a header is in effect at some point, and where to add it if it is not."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from migrator.core.edits import may_be_swallowed
from migrator.core.fixes import Edit, NeedsInclude
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import (
    CUDA_HEADER,
    CUDA_LANGUAGE,
    LEGACY_HEADER,
    TORCH_HEADER,
    canonical,
    provided_by,
)
from migrator.program.project import Project
from migrator.rule.helpers import include_name
from migrator.syntax.cxx.lexical import WORD, enclosing_bracket
from migrator.syntax.cxx.per_type import is_generic, is_under_type_macro
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_ABOUT_CUDA = lazy_regex(r"CUDA|GPU|NVCC|CPU_ONLY|HIP|ROCM", re.IGNORECASE)
_ON_DEVICE = lazy_regex(r"(defined\(__CUDA_ARCH__\)|__CUDA_ARCH__( ?[>=]=? ?\d+)?)( ?&&[^|]*)?")
_SET_BY_HEADER_OR_PASS = lazy_regex(r"VERSION|__CUDA_ARCH__")
_SET_BY_THC = lazy_regex(r"\bCUDA_HALF_(TENSOR|INSTRUCTIONS)\b")
_NVCC = "defined(__CUDACC__)"
_PREAMBLE = lazy_regex(r"\s*#\s*pragma\s+once")
_INCLUDE_LINE = lazy_regex(r"([ \t]*)#[ \t]*include\b")
_Conditions = frozenset[str]


@lazy_dataclass(frozen=True)
class _Addition:
    offset: int
    header: str
    wrapped_in: tuple[str, ...]


class Includes:
    """`leaving` holds the file and offset of each include that is about to be deleted.

    If `within` is given, only those files count as includers.
    """

    def __init__(
        self,
        project: Project,
        leaving: Collection[tuple[Path, int]] = (),
        within: Collection[Unit] | None = None,
    ) -> None:
        self._project = project
        self._leaving = leaving
        self._within = within
        self._added: dict[Unit, list[_Addition]] = defaultdict(list)

    def unmet(self, need: NeedsInclude) -> list[NeedsInclude]:
        """Where the header has to be added: here, nowhere, or in files that include this one."""
        if need.lost_at and all(
            self._is_met(self._project.units[path], end, canonical(need.header), frozenset(), ())
            for path, end in need.lost_at
        ):
            return []
        places = [(self._project.units[need.path], need.offset)]
        found: list[NeedsInclude] = []
        for unit, offset in places:
            macro = unit.macro_at(offset)
            if macro and CUDA_HEADER.fullmatch(need.header) and self._serves_cpu_code(unit):
                uses = ((use.unit, use.offset) for use in self._project.expansions(unit, macro))
                places += [use for use in uses if use not in places]
            else:
                found += self._unmet(unit, offset, need.header, ())
        return found

    def edits_for(self, needs: Iterable[NeedsInclude]) -> list[Edit]:
        def order(need: NeedsInclude) -> tuple[int, int, Path, int]:
            # A large header makes a small one needless, and an included file serves its includers.
            depth = len(self._project.closure(self._project.units[need.path]))
            return -len(provided_by(need.header)), depth, need.path, need.offset

        for need in sorted(dict.fromkeys(needs), key=order):
            for open_need in self.unmet(need):
                unit = self._project.units[open_need.path]
                self._added[unit].append(self._place(unit, open_need))
        return [edit for unit, added in self._added.items() for edit in _edits(unit, added)]

    def _serves_cpu_code(self, unit: Unit) -> bool:
        """Whether a source that builds without CUDA includes the file, to use other parts of it."""
        return any(
            root is not unit
            and root.path.suffix.lower() != ".cu"
            and not any(
                CUDA_HEADER.fullmatch(include.header) or "THC" in include.header
                for other in self._project.closure(root)
                for include, own in self._project.includes(other)
                if own is None
            )
            for root in self._project.roots(unit)
        )

    def _unmet(
        self, unit: Unit, offset: int, header: str, chain: tuple[Unit, ...]
    ) -> Iterator[NeedsInclude]:
        if unit in chain or self._is_met(unit, offset, canonical(header), frozenset(), ()):
            return
        includers = self._project.includers(unit)
        if self._may_include(unit, ()):
            yield NeedsInclude(unit.path, offset, header)
            return
        for other, include in includers:
            named = _as_named_in(other, header, unit)
            yield from self._unmet(other, include.span.start, named, (*chain, unit))

    def _may_include(self, unit: Unit, chain: tuple[Unit, ...]) -> bool:
        """Not if the file is read inside a function, or while `real` is a macro."""
        return unit in chain or all(
            not is_generic(unit)
            and _suits_header(other, include.span.start)
            and self._may_include(other, (*chain, unit))
            for other, include in self._project.includers(unit)
        )

    def _is_met(
        self, unit: Unit, offset: int, header: str, known: _Conditions, chain: tuple[Unit, ...]
    ) -> bool:
        known |= frozenset(unit.conditions_at(offset))
        if unit.path.suffix.lower() == ".cu" or any(map(_implies_nvcc, known)):
            known |= {_NVCC}
        if _NVCC in known and header in provided_by(CUDA_LANGUAGE):
            return True
        if self._brings(unit, offset, header, known, {unit}):
            return True
        includers = [
            (other, include)
            for other, include in self._project.includers(unit)
            if other not in chain and (self._within is None or other in self._within)
        ]
        is_fragment = bool(includers) and unit not in self._project.roots(unit)
        return is_fragment and all(
            self._is_met(other, include.span.start, header, known, (*chain, unit))
            for other, include in includers
        )

    def _brings(
        self, unit: Unit, end: int, header: str, known: _Conditions, seen: set[Unit]
    ) -> bool:
        for added in self._added.get(unit, ()):
            needed = (*_conditions_of_new_line(unit, added.offset), *added.wrapped_in)
            if added.offset <= end and known.issuperset(needed):
                if header in provided_by(added.header):
                    return True
        for start, conditions, provided, target in _certain_includes(self._project, unit):
            if start >= end:
                break
            if not known >= conditions or (self._leaving and (unit.path, start) in self._leaving):
                continue
            if header in provided:
                return True
            if target is not None and target not in seen:
                seen.add(target)
                if self._brings(target, len(target.text), header, known, seen):
                    return True
        return False

    def _place(self, unit: Unit, need: NeedsInclude) -> _Addition:
        # Version guards count too: the side that current PyTorch takes is not 1.11's.
        conditions = unit.directives.conditions_at(need.offset)
        anchors = [
            include
            for include, _ in self._project.includes(unit)
            if include.span.start <= need.offset
            and set(conditions).issuperset(unit.directives.conditions_at(include.span.start))
            and _suits_header(unit, include.span.start)
        ]
        anchor = max(anchors, key=lambda include: self._fitness(unit, include), default=None)
        if anchor is None:
            offset = _top_of(unit)
        elif (unit.path, anchor.span.start) in self._leaving:
            offset = unit.code.rfind("\n", 0, anchor.span.start) + 1
        else:
            offset = _line_after(unit, anchor.span.start)
            if may_be_swallowed(unit.text, offset):
                offset = unit.code.rfind("\n", 0, anchor.span.start) + 1
        if not CUDA_HEADER.fullmatch(need.header) or unit.path.suffix.lower() == ".cu":
            return _Addition(offset, need.header, ())
        # A build without CUDA must not meet a CUDA header.
        inherited = _conditions_of_new_line(unit, offset)
        tests = _cuda_switches(t for t in unit.conditions_at(need.offset) if t not in inherited)
        if not self._serves_cpu_code(unit):
            tests = tuple(test for test in tests if not _SET_BY_THC.search(test))
        decided = self._decided_at(unit, tests, need.offset)
        if decided <= offset:
            return _Addition(offset, need.header, tests)
        # The switch is set below the includes, so the header has to follow it.
        lines = (_line_after(unit, line.start) for line in unit.directives.lines)
        for later in lines:
            is_reached = set(conditions).issuperset(unit.directives.conditions_at(later - 1))
            if decided <= later <= need.offset and is_reached and _at_file_scope(unit, later):
                inherited = _conditions_of_new_line(unit, later)
                return _Addition(later, need.header, tuple(t for t in tests if t not in inherited))
        return _Addition(offset, need.header, ())

    def _decided_at(self, unit: Unit, tests: Iterable[str], end: int) -> int:
        """Just after the last line before `end` that may define a macro which `tests` name."""
        words = set(WORD.findall(" ".join(tests)))
        starts = [macro.line.start for macro in unit.directives.macros if macro.name in words]
        starts += [
            include.span.start
            for include, target in self._project.includes(unit)
            for other in (self._project.closure(target) if target else ())
            if any(macro.name in words for macro in other.directives.macros)
        ]
        return max((_line_after(unit, start) for start in starts if start < end), default=0)

    def _fitness(self, unit: Unit, include: Include) -> tuple[int, int, int]:
        start = include.span.start
        if (unit.path, start) in self._leaving:
            rank = 3
        elif TORCH_HEADER.fullmatch(include.header):
            rank = 1 if LEGACY_HEADER.fullmatch(include.header) else 2
        else:
            rank = 0
        return len(unit.conditions_at(start)), rank, -start if rank == 3 else start


@remembered
def _certain_includes(
    project: Project, unit: Unit
) -> Iterator[tuple[int, _Conditions, frozenset[str], Unit | None]]:
    """Each one's offset and conditions, the headers that it brings, and our file, if any."""
    for include, target in project.includes(unit):
        if not may_be_swallowed(unit.text, start := include.span.start):
            yield start, frozenset(unit.conditions_at(start)), provided_by(include.header), target


def _conditions_of_new_line(unit: Unit, offset: int) -> list[str]:
    """A line that is put before an `#endif` is still inside the branch."""
    return unit.conditions_at(offset - 1)


def _implies_nvcc(test: str) -> bool:
    return test in (_NVCC, "defined(__NVCC__)") or bool(_ON_DEVICE.fullmatch(test))


def _cuda_switches(conditions: Iterable[str]) -> tuple[str, ...]:
    """The conditions that tell a build with CUDA, in a form that holds among the includes."""
    tests = (_NVCC if _ON_DEVICE.fullmatch(test) else test for test in conditions)
    usable = (t for t in tests if _ABOUT_CUDA.search(t) and not _SET_BY_HEADER_OR_PASS.search(t))
    return tuple(dict.fromkeys(usable))


def _at_file_scope(unit: Unit, offset: int) -> bool:
    return enclosing_bracket(unit.view(offset), offset) is None


def _as_named_in(includer: Unit, header: str, unit: Unit) -> str:
    """A quoted header is relative to `unit`, which may be in another folder."""
    is_own = header.startswith('"')
    return include_name(unit.path.parent / header.strip('"'), includer.path) if is_own else header


@remembered
def _suits_header(unit: Unit, offset: int) -> bool:
    return _at_file_scope(unit, offset) and not is_under_type_macro(unit, offset)


def _line_after(unit: Unit, offset: int) -> int:
    """The masked text hides the line ends inside comments and continuations."""
    end = unit.code.find("\n", offset)
    return len(unit.code) if end < 0 else end + 1


def _top_of(unit: Unit) -> int:
    """Below a licence comment, `#pragma once` and an include guard."""
    first = len(unit.code) - len(unit.code.lstrip())
    branches = unit.directives.branches
    if _PREAMBLE.match(unit.code):
        return _line_after(unit, first)
    if (
        branches
        and branches[0].is_include_guard
        and branches[0].start == unit.code.find("\n", first)
    ):
        return _line_after(unit, unit.directives.macros[0].name_span.start)
    # A comment that touches the first declaration belongs to it.
    gap = unit.code.rfind("\n", 0, first)
    while gap >= 0 and unit.text[unit.text.rfind("\n", 0, gap) + 1 : gap].strip():
        gap = unit.code.rfind("\n", 0, gap)
    return gap + 1


def _edits(unit: Unit, additions: list[_Addition]) -> Iterator[Edit]:
    lines: dict[int, list[str]] = defaultdict(list)
    groups: dict[tuple[int, tuple[str, ...]], set[str]] = defaultdict(set)
    for added in additions:
        if not any(_makes_needless(unit, other, added) for other in additions):
            groups[added.offset, added.wrapped_in].add(added.header)
    for (offset, conditions), headers in sorted(groups.items()):
        block = [_directive(header) for header in sorted(headers, key=_torch_first)]
        lines[offset] += [*map(_opening, conditions), *block, *["#endif"] * len(conditions)]
    for offset, block in lines.items():
        text = "".join(f"{_indent_at(unit, offset)}{line}\n" for line in block)
        if offset == len(unit.text) and not unit.text.endswith("\n"):
            text = "\n" + text.removesuffix("\n")
        yield Edit(unit.path, offset, offset, text)


def _makes_needless(unit: Unit, first: _Addition, second: _Addition) -> bool:
    """A use in an `#else` puts the header above the `#if` that got it for an earlier use."""
    if first.header != second.header or first.wrapped_in:
        return False
    if first.offset >= second.offset:
        return first.offset == second.offset and bool(second.wrapped_in)
    above, below = (set(unit.directives.branches_at(a.offset - 1)) for a in (first, second))
    return above <= below


def _indent_at(unit: Unit, offset: int) -> str:
    """That of the include which stands here, or else of the one just above."""
    above = unit.text.rfind("\n", 0, max(offset - 1, 0)) + 1
    include = _INCLUDE_LINE.match(unit.text, offset) or _INCLUDE_LINE.match(unit.text, above)
    return include[1] if include else ""


def _torch_first(header: str) -> tuple[bool, bool, str]:
    return header.startswith('"'), not TORCH_HEADER.fullmatch(header), header


def _directive(header: str) -> str:
    return f"#include {header}" if header.startswith('"') else f"#include <{header.strip('<>')}>"


def _opening(condition: str) -> str:
    if match := re.fullmatch(r"(!?)defined\((\w+)\)", condition):
        return f"#if{'n' * len(match[1])}def {match[2]}"
    return f"#if {condition}"
