"""The net under all the rules: a TH name or header that outlives the plan, with nothing said of it.

It reads words and directives, so that what misled a rule's syntax tree does not mislead it too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from migrator.catalogue.entries import Rule
from migrator.core.fixes import Edit, Match, Span
from migrator.core.regex import lazy_regex
from migrator.engine.records import Record
from migrator.engine.runner import Runner
from migrator.engine.workspace import Place, Workspace
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.program.project import Project
from migrator.rule.liveness import unless_dead
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

_HELP = "The code around it kept it from being rewritten. Port it by hand: --explain {} shows how."
_NAMES_HEADER = lazy_regex(
    r"""\s*\#\s*(?:include(?:_next)?|import|define\s+(?P<macro>\w+))[\s\\]*
        [<"](?P<header>[^>"\n]*TH[^>"\n]*)[>"]""",
    re.VERBOSE,
)


def leftovers(
    project: Project, files: Workspace, runner: Runner, paths: Iterable[Path], said: list[Record]
) -> Iterator[Match]:
    """Each is a finding of the rule that knows the name, and is selected and silenced as one."""
    stretches: dict[Path, list[Span]] = defaultdict(list)
    rules: dict[Path, set[str]] = defaultdict(set)
    for record in said:
        match = record.match
        if not record.planned and not match.kept and runner.is_blocker(match.rule):
            path, start = files.to_current(Place(match.path, match.span.start), record.version)
            _, end = files.to_current(
                Place(match.path, match.span.end), record.version, is_end=True
            )
            stretches[path].append(Span(start, max(start + 1, end)))
            rules[path].add(match.rule)
    for unit in (project.units[path] for path in paths if path in project.units):
        for rule, span in (*_names(project, runner, unit), *_headers(project, runner, unit)):
            if any(_overlap(span, stretch) for stretch in stretches[unit.path]):
                continue
            if rule.together and any(rule.name in rules[u.path] for u in project.neighbours(unit)):
                continue
            message = f"`{unit.slice(span)}` was removed"
            match = Match(unit.path, span, message, help=_HELP.format(rule.name), rule=rule.name)
            if not unless_dead(project, match).kept:
                yield match


def unclaimed(project: Project, runner: Runner, document: Unit | Script) -> list[Match]:
    """What the general rules find in the result, less all that a specific rule answers for.

    That one need not be selected: to ignore a rule must not make another report the same.
    """
    found = [unless_dead(project, match) for match in runner.in_result(project, document)]
    found = [match for match in found if not match.kept]
    if not found:
        return []
    others, path = runner.every_blocker, document.path
    unit = document if isinstance(document, Unit) else None
    claimed = [span for _, span in _headers(project, others, unit)] if unit else []
    for match in (m for t in (False, True) for m in others.examine(project, document, late=t)):
        edits = [c for c in match.fix.changes if isinstance(c, Edit)] if match.fix else []
        claimed += [match.span] if match.path == path else []
        if unit and match.path == path and others.is_for_files(match.rule):
            # Such a rule may name a word once, for all its uses.
            claimed += [name.span for name in names(unit, unit.slice(match.span))]
        claimed += [Span(edit.start, edit.end) for edit in edits if edit.path == path]
    return [
        match
        for match in found
        if not any(_overlap(match.span, span) for span in claimed)
        and not (unit and others.rule_for_th_name(project, unit, unit.slice(match.span)))
    ]


def _overlap(first: Span, second: Span) -> bool:
    return first.start < second.end and second.start < first.end


def _names(project: Project, runner: Runner, unit: Unit) -> Iterator[tuple[Rule, Span]]:
    for word in sorted(unit.words):
        rule = runner.rule_for_th_name(project, unit, word)
        uses = [name for name in names(unit, word) if _is_global(name)] if rule else []
        if rule and uses and not _is_own(project, unit, word):
            yield from ((rule, name.span) for name in uses)


def _is_global(name: Name) -> bool:
    is_attached = name.scopes and not name.code[name.code.rfind("::", 0, name.offset) - 1].isspace()
    return (
        name.unit.is_live(name.offset)
        and name.access is None
        and not name.is_macro_parameter
        and not (is_attached and name.scopes[0] not in TORCH_NAMESPACES)
    )


def _is_own(project: Project, unit: Unit, word: str) -> bool:
    """The tree is believed only about a name with no parenthesis after it, which no call is."""
    if any(other.is_live(macro.name_span.start) for other, macro in project.macros(unit, word)):
        return True
    from migrator.program.cxx.pasted_names import PastedNames

    if PastedNames.around(project, unit).defines(word):
        return True
    own = [Name(other, word, offset) for other, offset in project.own_definitions(unit, word)]
    own += [d.name for d in project.declarations(unit, word) if d.scope is not None]
    declared = (name for name in own if declaration_at(name) and name.unit.is_live(name.offset))
    return any(name.arguments is None for name in declared) or any(
        function.name.word == word
        for other in project.neighbours(unit)
        if word in other.words
        for function in functions_in(other)
    )


def _headers(project: Project, runner: Runner, unit: Unit) -> Iterator[tuple[Rule, Span]]:
    for line in unit.directives.lines:
        found = _NAMES_HEADER.match(unit.text, *line)
        if found is None or not unit.is_live(line.start):
            continue
        if found["macro"] and not _is_included(project, unit, found["macro"]):
            continue
        parts = re.split(r"[/\\]+", found["header"])
        rule = runner.rule_for_header("/".join(parts))
        includes = (i for i in unit.directives.includes if line.covers(i.span))
        if (include := next(includes, None)) is not None:
            is_own = project.resolve(unit, include) is not None
        else:
            is_own = any(path.name == parts[-1] for path in project.units)
        if rule and not is_own:
            yield rule, Span(*found.span("header"))


def _is_included(project: Project, unit: Unit, macro: str) -> bool:
    directive = re.compile(rf"#\s*include\s+{macro}\b")
    return any(directive.search(other.code) for other in project.visible(unit))
