"""Removed and moved headers, and the includes that went missing with them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from migrator.catalogue.entries import HeaderMove, Rule
from migrator.catalogue.index import Kind
from migrator.core.fixes import Change, Fix, Match, NeedsInclude, Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import BRINGS, CUDA_HEADER, TORCH_HEADER, without_installation
from migrator.program.cxx.losses.loss import goes_later
from migrator.program.project import Project
from migrator.rule.editing import delete_line
from migrator.rule.includes import Includes
from migrator.rule.liveness import OLD_SIDE
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_ONCE_BROUGHT_THC = frozenset(
    {"THC/THCAtomics.cuh", "THC/THCDeviceUtils.cuh", "ATen/cuda/CUDAApplyUtils.cuh"}
)
_KERNEL_HEADERS = "THC/*.cuh"
_CONDITIONAL = lazy_regex(r"\s*#\s*(el)?if")


def legacy_includes(file: File) -> Iterator[Match]:
    unit = file.unit
    for include in unit.directives.includes:
        entry = _entry(file, include.header)
        if entry is None or goes_later(Kind.HEADER, without_installation(include.header)):
            continue
        rule, move = entry
        if unit.is_for_old_torch(include.span.start):
            yield Match(unit.path, include.name_span, OLD_SIDE, rule=rule.name, kept=True)
        elif file.project.resolve(unit, include) is not None:
            reason = f"`{include.header}` is the project's own"
            yield Match(unit.path, include.name_span, reason, rule=rule.name, kept=True)
        else:
            yield _migrated(file, include, rule, move)


def lost_includes(file: File) -> Iterator[Match]:
    """Headers that still exist, and bring less than they did."""
    headers = file.project.external_headers(file.unit)
    # An unknown PyTorch header may well bring what seems to be missing.
    is_known = all(h in BRINGS or not TORCH_HEADER.fullmatch(h) for h in headers)
    if is_known and not headers.isdisjoint(_ONCE_BROUGHT_THC):
        for need, span in _lost(file):
            message = (
                f"`{file.unit.slice(span)}` needs <{need.header}>, which no longer comes along"
            )
            yield Match(file.unit.path, span, message, Fix((need,), last=True))


def _entry(file: File, header: str) -> tuple[Rule, HeaderMove] | None:
    return file.catalogue.header_move(without_installation(header))


def _migrated(file: File, include: Include, rule: Rule, move: HeaderMove) -> Match:
    unit = file.unit
    message = rule.message.replace("{name}", include.header)
    is_used = not move.only_for or _first_use(file, move.only_for) is not None
    if move.manual and not move.only_for:
        return Match(unit.path, include.name_span, message, help=move.manual, rule=rule.name)
    is_for_kernels = "THC" in include.header and include.header.endswith(".cuh")
    shared = _entry(file, _KERNEL_HEADERS) if is_for_kernels else None
    for entry in (move, *(shared[1:] if shared else ())):
        if entry.manual and (use := _first_use(file, entry.only_for)):
            return Match(
                unit.path,
                include.name_span,
                message,
                help=entry.manual,
                notes=(use.note(f"`{use.word}` came from it"),),
                rule=rule.name,
            )
    changes: list[Change] = [delete_line(unit, include.span)]
    file_name = include.header.rpartition("/")[2]
    successors = [new + file_name if new.endswith("/") else new for new in move.new if is_used]
    changes += [NeedsInclude(unit.path, include.span.start, new) for new in successors]
    if include.header not in _ONCE_BROUGHT_THC:
        changes += [
            need for seen in file.project.visible(unit) for need, _ in _lost(file.about(seen))
        ]
    # An `#if` takes a missing macro for 0, so its header goes exactly where the old one was.
    is_for_cuda = "THC" in include.header or CUDA_HEADER.fullmatch(include.header)
    changes += [
        NeedsInclude(unit.path, include.span.start, header)
        for seen in file.project.visible(unit)
        for header in _lost_to_conditionals(file.about(seen))
        if is_for_cuda or not CUDA_HEADER.fullmatch(header)
    ]
    return Match(
        unit.path, include.name_span, message, Fix(tuple(changes), last=True), rule=rule.name
    )


def _first_use(file: File, patterns: tuple[str, ...]) -> Name | None:
    wanted = re.compile("|".join(patterns))
    project = file.project
    uses = (
        use
        for unit in project.visible(file.unit)
        for word in sorted(filter(wanted.fullmatch, unit.words))
        for use in project.uses([unit], word)
        if use.is_unqualified and (word == "atomicAdd" or not _is_own(project, use))
    )
    return next(uses, None)


def _is_own(project: Project, use: Name) -> bool:
    """A specialisation still needs the template."""
    definitions = project.own_definitions(use.unit, use.word)
    return any(not Name(unit, use.word, at).template_arguments for unit, at in definitions)


def lacking(file: File, unit: Unit, includes: Includes) -> Iterator[tuple[NeedsInclude, Span]]:
    """For each header that the file needs and lacks, the first use under each `#if` condition."""
    for header, uses in _provided_uses(unit, file.catalogue.named("lost-include")).items():
        covered: list[set[str]] = []
        for use in uses:
            conditions = set(unit.conditions_at(use.start()))
            if any(known <= conditions for known in covered) or not _is_foreign(file, unit, use):
                continue
            covered.append(conditions)
            need = NeedsInclude(unit.path, use.start(), header)
            if includes.unmet(need):
                yield need, Span(*use.span())


@remembered
def _lost(file: File) -> list[tuple[NeedsInclude, Span]]:
    unit = file.unit
    includes = Includes(file.project, within=_beside_legacy_headers(file, unit))
    found = list(lacking(file, unit, includes))
    losses = _losses(file, unit) if found else []
    places = tuple((other.path, include.span.end) for other, include in losses)
    needs = [(replace(need, lost_at=places), span) for need, span in found if places]
    return [(need, span) for need, span in needs if includes.unmet(need)]


@remembered
def _lost_to_conditionals(file: File) -> Iterator[str]:
    """The headers that the file lacks for the macros that its `#if` lines test."""
    unit = file.unit
    tests = [line for line in unit.directives.lines if _CONDITIONAL.match(unit.code, *line)]
    tested = [
        (header, use)
        for header, uses in _provided_uses(unit, file.catalogue.named("lost-include")).items()
        for use in uses
        if use.group().isupper() and any(line.contains(use.start()) for line in tests)
        if unit.is_live(use.start()) and not file.project.macros(unit, use.group())
    ]
    if not tested:
        return
    within = _beside_legacy_headers(file, unit)
    leaving = {
        (other.path, include.span.start)
        for other in within
        for include, own in file.project.includes(other)
        if own is None and _entry(file, include.header)
    }
    includes = Includes(file.project, leaving, within)
    needs = (NeedsInclude(unit.path, use.start(), header) for header, use in tested)
    yield from dict.fromkeys(need.header for need in needs if includes.unmet(need))


@remembered
def _provided_uses(unit: Unit, rule: Rule) -> dict[str, list[re.Match[str]]]:
    """For each header, the code that needs it. One scan serves them all."""

    names = {header: rf"(?:{'|'.join(listed)})\b" for header, listed in rule.provides.items()}
    any_name = rf"\b(?=[A-Za-z_])(?<!\.)(?<!->)(?={'|'.join(names.values())})"
    starts = [found.start() for found in re.finditer(any_name, unit.code)]
    uses: dict[str, list[re.Match[str]]] = {}
    for header, name in names.items() if starts else ():
        pattern, end = re.compile(name), 0
        for start in starts:
            if start >= end and (use := pattern.match(unit.code, start)):
                uses.setdefault(header, []).append(use)
                end = use.end()
    return uses


def _beside_legacy_headers(file: File, unit: Unit) -> set[Unit]:
    """The files of those translation units that lose something. The others built without it."""
    project = file.project
    roots = tuple(root for root in project.roots(unit) if _legacy_includes_of(file.about(root)))
    return _files_of(project, roots)


def _losses(file: File, unit: Unit) -> list[tuple[Unit, Include]]:
    """The legacy includes beside the file. A source that is never built loses only for itself."""
    from migrator.program.builds.built import is_built

    project = file.project
    roots = [root for root in project.roots(unit) if _legacy_includes_of(file.about(root))]
    if is_built(project, unit) is not False:
        roots = [root for root in roots if is_built(project, root) is not False]
    return list(
        dict.fromkeys(loss for root in roots for loss in _legacy_includes_of(file.about(root)))
    )


@remembered
def _legacy_includes_of(file: File) -> list[tuple[Unit, Include]]:
    project = file.project
    return [
        (seen, include)
        for seen in project.closure(file.unit)
        for include, own in project.includes(seen)
        if own is None and (include.header in _ONCE_BROUGHT_THC or _entry(file, include.header))
    ]


def _is_foreign(file: File, unit: Unit, use: re.Match[str]) -> bool:
    offset = use.start()
    if not unit.is_code(offset) or not unit.is_live(offset):
        return False
    if not WORD.fullmatch(use.group()):
        return True
    name = Name(unit, use.group(), offset)
    return name.scopes in ((), ("std",)) and not file.project.own_definitions(unit, name.word)


@remembered
def _files_of(project: Project, roots: tuple[Unit, ...]) -> set[Unit]:
    return {unit for root in roots for unit in project.closure(root)}
