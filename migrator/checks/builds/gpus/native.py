"""The GPU architectures that a CMake, make or shell file names."""

import re
from collections import defaultdict
from collections.abc import Iterator

from migrator.checks.builds.gpus.editing import edits_in, flag_with_ptx, keep_one, runs
from migrator.checks.builds.gpus.plan import (
    LACKS_NEWER,
    NO_GPU_ADVICE,
    Entry,
    Group,
    Revision,
    planned,
    without_newer_gpus,
)
from migrator.checks.builds.gpus.spelling import (
    LIST_NAME,
    Use,
    flag_entries,
    item_entries,
    list_value,
    rejected_names,
)
from migrator.checks.builds.native_scope import found
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds import flags
from migrator.program.builds.native.live import live_code
from migrator.program.builds.native.makefiles import included_by, including, settings_for
from migrator.program.builds.native_text import code_of
from migrator.program.project import Project
from migrator.syntax.native.nodes import Statement
from migrator.syntax.native.statements import deletions
from migrator.syntax.scripts import Language, Script

_ONLY_LOOKS = re.compile(
    r"(?i:list)\s*\(\s*(?:REMOVE_|FI)|(?i:string)\s*\(\s*(?:REGEX|REPLACE|FIND)|\s*(?:sed|grep)\b"
    r"|.*\$\((?:filter|subst|findstring)[^,]*(?:sm|compute)_"
)
_PATTERN = re.compile(r"\$\((?:addprefix|patsubst)\b.*(?:sm|compute)_[%,]")
_TRACE = re.compile(r"(?i)nvcc|gencode|arch|code=")


class Architectures:
    def __init__(self, project: Project, script: Script, *, finds_torch: bool = False) -> None:
        self._project, self._script, self._live = project, script, live_code(project, script)
        self._code, self._statements = self._live.code, self._live.statements
        self._torch_chooses = finds_torch and script.language is Language.CMAKE
        self._lookups = {s for s in self._statements if _ONLY_LOOKS.match(self._code, *s.span)}
        self._entries: dict[Statement, dict[Span, Entry]] = defaultdict(dict)
        self._templates: dict[Entry, list[Entry]] = defaultdict(list)
        """For a number, the flags that it is put into."""
        self._elsewhere: dict[str, Use] = {}
        """The variables in those flags and lists that this file does not set."""
        self._unset_in: dict[str, list[Entry]] = defaultdict(list)
        """The flags that hold each of those."""
        self._filling: dict[str, list[Entry]] = defaultdict(list)
        """The flags that hold each variable, set here or not."""
        self._foreign_flags: dict[Entry, list[tuple[Script, Entry]]] = defaultdict(list)
        """For a number, the flags that it is put into by Makefiles which include this file."""
        self._patterns: list[Span] = []

    def in_lists(self) -> Iterator[Match]:
        """TORCH_CUDA_ARCH_LIST and CUDA_ARCHITECTURES."""
        for name in LIST_NAME.finditer(self._code):
            value = list_value(self._code, name.end())
            statement = self._live.statement_at(name.start())
            if value and statement and statement not in self._lookups:
                value = Span(value.start, min(value.end, statement.span.end))
                self._read_items([value, *self._live.sources(value)], Use(name[0]))
                self._note_unset(value, Use(name[0]))
        return self._matches(self._groups(torch_chooses=False))

    def in_flags(self) -> Iterator[Match]:
        code = self._code
        self._read_flags()
        self._read_for_includers()
        self._patterns = [s.value for s in self._statements if _PATTERN.search(code, *s.span)]
        known = [entry.span for listed in self._entries.values() for entry in listed.values()]
        unread = [
            span
            for statement in self._statements
            if statement in self._lookups or _TRACE.search(code, *statement.span)
            for span in rejected_names(code, statement.span)
            if not any(other.covers(span) for other in known)
        ]
        taken_back = [
            span for span in unread if self._live.statement_at(span.start) in self._lookups
        ]
        groups = self._groups(torch_chooses=self._torch_chooses)
        if taken_back:
            # What the file does with the flag later would no longer find it.
            unread = [e.span for g in groups for e in g.entries if e.raised][:1]
        else:
            yield from self._matches(groups)
        for span in {
            self._live.statement_at(span.start): span for span in reversed(unread)
        }.values():
            yield found(self._script, flags.ARCHITECTURE, span, None)

    def in_arguments(self) -> Iterator[Match]:
        """What other scripts give to the flags of this Makefile, as in `make SM=35`."""
        self._read_flags()
        for name, templates in self._filling.items():
            use = _use_in([(self._script, template) for template in templates])
            for caller, given in settings_for(self._project, self._script, name):
                values, code = [given], code_of(caller)
                if caller.language is not Language.PYTHON:
                    live = live_code(self._project, caller)
                    values, code = (
                        [*map(live.written_out, (given, *live.sources(given)))],
                        live.code,
                    )
                listed = {value: list(item_entries(code, value, use)) for value in values}
                entries = [entry for each in listed.values() for entry in each]
                if rejected := next((entry for entry in entries if entry.raised), None):
                    fix = self._mended(caller, listed, templates[0])
                    message = flags.MESSAGES[flags.ARCHITECTURE]
                    yield Match(caller.path, rejected.span, message, fix, rule=flags.ARCHITECTURE)

    def _mended(self, caller: Script, listed: dict[Span, list[Entry]], flag: Entry) -> Fix:
        for entries in listed.values():
            for run in runs(caller, entries):
                keep_one(run)
        plan = planned(self._project, [Group(entries) for entries in listed.values()])
        edits = [e for span, each in listed.items() for e in edits_in(caller, span, each, plan)]
        if plan.gaining_ptx:
            edits.append(flag_with_ptx(self._script, [flag], 0))
        return Fix(tuple(edits), advice=frozenset(plan.advice))

    def _read_flags(self) -> None:
        for statement in (s for s in self._statements if s not in self._lookups):
            listed = list(flag_entries(self._code, statement.span))
            self._add(statement, listed)
            if not statement.variable and self._script.language is Language.CMAKE:
                # The command may need an argument there.
                for run in runs(self._script, listed):
                    keep_one(run)
        self._read_templates()

    def _read_for_includers(self) -> None:
        """The variables that this file sets for the flags of other Makefiles."""
        takers: dict[Span, list[tuple[Script, Entry]]] = defaultdict(list)
        for script in including(self._project, self._script):
            other = Architectures(self._project, script)
            other._read_flags()
            for name, templates in other._unset_in.items():
                for value in self._live.values.get(name, ()):
                    for source in (value, *self._live.sources(value)):
                        takers[source] += [(script, template) for template in templates]
        for source, listed in takers.items():
            by_script = [[(s, t) for s, t in listed if s is script] for script in dict(listed)]
            lacking = [own for own in by_script if not _use_in(own).has_ptx]
            use = Use(has_ptx=not lacking, takes_numbers=_use_in(listed).takes_numbers)
            for entry in self._read_items([source], use):
                self._foreign_flags[entry] = [own[0] for own in lacking]

    def _read_templates(self) -> None:
        """Follows the variables in a flag to the numbers that they hold."""
        listed_flags = [entry for listed in self._entries.values() for entry in listed.values()]
        by_source: dict[Span, list[Entry]] = defaultdict(list)
        for template in (entry for entry in listed_flags if "$" in self._script.slice(entry.span)):
            use = Use(takes_numbers="_$" in self._script.slice(template.span))
            for name in self._note_unset(template.span, use):
                self._unset_in[name].append(template)
            for span in (template.span, *self._live.sources(template.span)):
                for name in self._live.variables_in(span):
                    self._filling[name].append(template)
            for source in self._live.sources(template.span):
                by_source[source].append(template)
        for source, templates in by_source.items():
            use = _use_in([(self._script, template) for template in templates])
            for entry in self._read_items([source], use):
                self._templates[entry] = templates

    def _note_unset(self, span: Span, use: Use) -> list[str]:
        spans = [span, *self._live.sources(span)]
        names = (name for each in spans for name in self._live.variables_in(each))
        unset = [n for n in names if n not in self._live.values and not LIST_NAME.search(n)]
        self._elsewhere |= dict.fromkeys(unset, use)
        return unset

    def _out_of_reach(self) -> Iterator[Match]:
        """Rejected numbers that a flag or list gets as arguments, or from another file."""
        script, folder = self._script, self._script.path.parent
        places = [(self._live, span, Use()) for span in self._patterns]
        for name, use in self._elsewhere.items():
            places += [(self._live, span, use) for span in self._live.arguments(name)]
        for other in self._project.scripts.values() if self._elsewhere else ():
            is_near = folder.is_relative_to(other.path.parent) or other.path.name in self._code
            if other.language is script.language is not Language.SHELL and is_near:
                live = live_code(self._project, other)
                # An included file answers for what it gives to flags.
                mended = self._unset_in if other in included_by(self._project, script) else {}
                for name, use in self._elsewhere.items():
                    if name not in mended:
                        places += [(live, span, use) for span in live.values.get(name, ())]
        for live, span, use in places:
            values = map(live.written_out, [span, *live.sources(span)])
            items = (entry for value in values for entry in item_entries(live.code, value, use))
            if rejected := next((entry for entry in items if entry.raised), None):
                yield found(live.script, flags.ARCHITECTURE, rejected.span, None)

    def _read_items(self, values: list[Span], use: Use) -> list[Entry]:
        added = []
        for value in values:
            if statement := self._live.statement_at(value.start):
                value = self._live.written_out(value)
                listed = self._add(statement, list(item_entries(self._code, value, use)))
                for run in runs(self._script, listed):
                    if not (statement.appends and self._is_all_of(statement, run)):
                        keep_one(run)
                added += listed
        return added

    def _add(self, statement: Statement, entries: list[Entry]) -> list[Entry]:
        known = self._entries[statement]
        new = [e for e in entries if not any(span.covers(e.span) for span in known)]
        for entry in new:
            entry.branches = frozenset(statement.branches)
            known[entry.span] = entry
        return new

    def _groups(self, *, torch_chooses: bool) -> list[Group]:
        """Follows the entries through the variables, up to each place that may pass them on."""
        filled = {template for templates in self._templates.values() for template in templates}
        in_variable: dict[str, frozenset[Entry]] = defaultdict(frozenset)
        seen: set[frozenset[Entry]] = set()
        # make looks a variable up when it is used, which may be above its definition.
        for _ in range(2 if self._script.language is Language.MAKE else 1):
            for statement in self._statements:
                entries = frozenset(self._entries.get(statement, {}).values()) - filled
                names = self._live.variables_in(statement.value)
                entries = entries.union(*(in_variable[name] for name in names))
                if name := statement.variable:
                    here = frozenset(statement.branches)
                    entries |= {
                        e for e in in_variable[name] if statement.appends or not here <= e.branches
                    }
                    in_variable[name] = entries
                seen.add(entries)
        whole: list[frozenset[Entry]] = []
        for entries in sorted(filter(None, seen), key=len, reverse=True):
            if not any(entries <= other for other in whole):
                whole.append(entries)
        ordered = [sorted(entries, key=lambda entry: entry.span) for entries in whole]
        ordered.sort(key=lambda entries: [entry.span for entry in entries])
        return [Group(entries, torch_chooses) for entries in ordered]

    def _matches(self, groups: list[Group]) -> Iterator[Match]:
        script, plan = self._script, planned(self._project, groups)
        if self._torch_chooses:
            # PyTorch's package adds its own choice to any list, and that has sm_50 without a GPU.
            plan.advice.add(NO_GPU_ADVICE)
        fix = Fix(self._edits(plan), advice=frozenset(plan.advice))
        firsts = {next((e for e in group.entries if e.raised), None): None for group in groups}
        for entry in filter(None, firsts):
            message = flags.MESSAGES[flags.ARCHITECTURE]
            yield Match(script.path, entry.span, message, fix, rule=flags.ARCHITECTURE)
        yield from self._out_of_reach()
        for entry, message in without_newer_gpus(groups):
            if not (self._torch_chooses and entry.option):
                yield Match(script.path, entry.span, message, rule=LACKS_NEWER)

    def _edits(self, plan: Revision) -> tuple[Edit, ...]:
        script = self._script
        gaining = {t for e in plan.gaining_ptx for t in self._templates.get(e, ())[:1]}
        edits: list[Edit] = []
        emptied = []
        for statement, known in self._entries.items():
            entries = [known[span] for span in sorted(known)]
            dropped = [entry for entry in entries if entry in plan.dropped]
            # A shell block cannot be empty.
            may_go = not (statement.branches and script.language is Language.SHELL)
            if dropped and statement.appends and may_go and self._is_all_of(statement, dropped):
                emptied.append(statement)
                continue
            edits += edits_in(script, statement.span, entries, plan)
            edits += [flag_with_ptx(script, [entry], 0) for entry in entries if entry in gaining]
        foreign = {flag for e in plan.gaining_ptx for flag in self._foreign_flags.get(e, ())}
        edits += sorted((flag_with_ptx(other, [flag], 0) for other, flag in foreign), key=str)
        lines = deletions(self._code, script.text, emptied)
        return (*edits, *(Edit(script.path, *span, "") for span in lines))

    def _is_all_of(self, statement: Statement, entries: list[Entry]) -> bool:
        starts = [statement.value.start, *(entry.span.end for entry in entries)]
        ends = [*(entry.span.start for entry in entries), statement.value.end]
        rest = "".join(self._code[start:end] for start, end in zip(starts, ends, strict=True))
        return not rest.strip(" \t\n\"';\\()")


def _use_in(templates: list[tuple[Script, Entry]]) -> Use:
    texts = [script.slice(template.span) for script, template in templates]
    has_ptx = any(template.option == "arch" for _, template in templates) or any(
        re.search(r"code=(?!arch).*compute_", text) for text in texts
    )
    return Use(has_ptx=has_ptx, takes_numbers=any("_$" in text for text in texts))
