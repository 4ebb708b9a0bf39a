"""The GPU architectures that a Python script names, in whatever way."""

import re
from collections import defaultdict
from collections.abc import Iterator

import libcst as cst

from migrator.checks.builds.editing import Display, inside
from migrator.checks.builds.flag_lists import (
    assigned_name,
    has_build_command,
    holder_of,
    is_split,
    later_use,
    may_be_flag,
    neighbour,
)
from migrator.checks.builds.gpus.conditions import asks_for_gpu, branches, is_unreachable
from migrator.checks.builds.gpus.editing import keep_one
from migrator.checks.builds.gpus.literals import (
    Literal,
    can_lose_items,
    is_used_as,
    list_values,
    option_of,
    whole_string,
)
from migrator.checks.builds.gpus.numbers import is_evident, numbers_behind
from migrator.checks.builds.gpus.plan import LACKS_NEWER, Entry, Group, planned, without_newer_gpus
from migrator.checks.builds.gpus.python_edits import edits_for
from migrator.checks.builds.gpus.spelling import (
    LIST_NAME,
    VALUES,
    Use,
    flag_entries,
    item_entries,
    list_value,
    rejected_names,
    value_entry,
)
from migrator.core.fixes import Fix, Match, Note, Span
from migrator.program.builds import flags
from migrator.program.builds.calls import COMPILE_FLAGS, builds_in
from migrator.program.builds.flow import Step
from migrator.program.builds.values import Evaluator
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, literal

_TRACE = re.compile(r"sm_|compute_|-arch|-code|-gpu-|arch=|CUDA_?ARCH|^(?:native|all)")
_OPEN_FLAG = re.compile(r"(?:sm_|compute_|(?:\barch|-code|-architecture)[= ])(?:[{%]|$)")
_OPEN_LIST = re.compile(r"""(?::[A-Z]+)?=["']?(?:[{%]|$)""")
_IS_FLAG = re.compile(r"(?:arch|code|architecture)[= ]")
_ASKS_PTX = re.compile(r"code=(?!arch)\S*compute_|-arch\b|-architecture")
_TAKES_BACK = re.compile(r"\.(?:remove|index)\(.*(?:sm|compute)_")


def check(project: Project, module: Module, *, runs_nvcc: bool) -> Iterator[Match]:
    """A script that `runs_nvcc` for an extension has flags that count, with no build of its own."""
    return _Survey(project, module, runs_nvcc=runs_nvcc).matches()


class _Survey:
    def __init__(self, project: Project, module: Module, *, runs_nvcc: bool) -> None:
        self._project, self._module = project, module
        self._flows = {build: build.flow(*COMPILE_FLAGS) for build in builds_in(project, module)}
        self._has_flags = runs_nvcc or bool(self._flows)
        flows = self._flows.values()
        self._reached = {node: owner for flow in flows for node, owner in flow.nodes.items()}
        self._imported_as = {node: name for flow in flows for node, name in flow.entries.items()}
        self._literals: list[Literal] = []
        self._uses: dict[Step, Use] = {}
        """The flags and lists that are filled in from elsewhere."""
        self._entries: dict[cst.CSTNode, list[Entry]] = defaultdict(list)
        """What each flag or list brings, be it written out or filled in."""
        self._doubtful: list[tuple[Step, Span]] = []
        """Rejected architectures, which block the build unless some entry covers them."""
        for owner in dict.fromkeys([module, *self._reached.values()]):
            for string in (*owner.find(cst.SimpleString), *owner.find(cst.FormattedStringText)):
                if _TRACE.search(owner.script.slice(inside(owner, string))):
                    self._read(owner, string)
        for value, name in list_values(module):
            if not is_unreachable(project, module, value):
                self._uses[Step(module, value)] = Use(name)
        self._read_numbers()

    def matches(self) -> Iterator[Match]:
        groups = self._groups()
        plan = planned(self._project, groups)
        literals = sorted(self._literals, key=lambda each: each.module.span(each.node))
        fix = Fix(tuple(edits_for(literals, plan)), advice=frozenset(plan.advice))
        message = flags.MESSAGES[flags.ARCHITECTURE]
        lists: dict[cst.CSTNode, list[Literal]] = defaultdict(list)
        for each in literals:
            lists[holder_of(each.module, each.row) or each.node].append(each)
        for listed in lists.values():
            if any(entry.raised for each in listed for entry in each.entries):
                first = listed[0]
                yield self._match(Step(first.module, first.option or first.node), message, fix)
        known = [(each.module, entry.span) for each in literals for entry in each.entries]
        unread = {
            step: None
            for step, span in self._doubtful
            if not any(module is step.module and other.covers(span) for module, other in known)
        }
        yield from (self._match(step, message) for step in unread)
        places = {e: Step(each.module, each.node) for each in literals for e in each.entries}
        for entry, message in without_newer_gpus(groups):
            yield self._match(places[entry], message, rule=LACKS_NEWER)

    def _read(self, module: Module, string: cst.CSTNode) -> None:
        whole = whole_string(module, string)
        is_reached = whole in self._reached
        is_candidate = is_reached or (module is self._module and may_be_flag(module, string))
        if not is_candidate or is_unreachable(self._project, module, string):
            return
        text, within = module.script.text, inside(module, string)
        if name := LIST_NAME.search(text, *within):
            self._read_definition(Step(module, string), name)
        if not self._has_flags:
            return
        content, before = module.script.slice(within), neighbour(module, whole, -1)
        option = option_of(before)
        if whole is string and re.fullmatch(VALUES[option or "gencode"], content):
            entry = value_entry(text, within, option or "gencode")
            self._add_flags(Literal(module, string, [entry], before if option else None), bare=True)
        elif entries := list(flag_entries(text, within)):
            self._add_flags(Literal(module, string, entries))
        is_flag = bool(option or _IS_FLAG.search(module.text(whole)))
        if (is_flag or is_reached) and whole is not string and _OPEN_FLAG.search(content):
            self._add_template(Step(module, whole), option)
        elif option_of(string) in ("arch", "code"):
            value = neighbour(module, string, 1)
            if value and literal(value) is None:
                self._add_template(Step(module, value), option_of(string))
        elif is_flag and _OPEN_FLAG.search(content):
            self._read_format(module, string)
        if is_flag or (is_reached and not content.startswith("-")):
            self._doubtful += [(Step(module, whole), s) for s in rejected_names(text, within)]

    def _read_format(self, module: Module, string: cst.CSTNode) -> None:
        """A format that is kept in a variable, and filled in elsewhere."""
        name = assigned_name(module, string)
        for use in (use for use in module.find(cst.Name) if use.value == name):
            if (whole := whole_string(module, use)) is not use:
                self._add_template(Step(module, whole), "", module.text(string))

    def _add_template(self, user: Step, option: str, text: str = "") -> None:
        text = text or user.module.text(user.node)
        has_ptx = option == "arch" or bool(_ASKS_PTX.search(text))
        self._uses[user] = Use(has_ptx=has_ptx, takes_numbers=bool(re.search("sm_|compute_", text)))

    def _add_flags(self, found: Literal, *, bare: bool = False) -> None:
        module, node = found.module, found.node
        is_picked = bool(later_use(module, node))
        if is_picked and _TAKES_BACK.search(module.script.text):
            return
        holder = holder_of(module, found.row)
        is_fixed = isinstance(holder, Display) and not can_lose_items(module, holder)
        # A value whose option stands elsewhere goes only from a list that is looped over.
        is_torn = bare and not found.option and not _is_looped_over(module, holder)
        for entry in found.entries:
            entry.branches = branches(module, node)
            entry.can_go = not (is_picked or is_fixed or is_torn)
        whole = whole_string(module, node)
        content = module.script.slice(inside(module, node))
        is_piece = whole is not node and content != content.strip()
        if found.is_all_entries and not (holder or is_piece or is_split(module, node)):
            keep_one(found.entries)
        self._add(found, whole)
        if asks_for_gpu(self._project, module, node):
            self._add_unknown(Step(module, whole))

    def _read_definition(self, string: Step, name: re.Match[str]) -> None:
        """`NAME=...` inside a string: an argument for CMake, or a shell command."""
        module, node, _ = string
        text, whole = module.script.text[: inside(module, node).end], whole_string(module, node)
        if whole is not node and _OPEN_LIST.match(text, name.end()):
            self._uses[Step(module, whole)] = Use(name[0])
        elif text.startswith(("=", ":"), name.end()) and (value := list_value(text, name.end())):
            if entries := list(item_entries(text, value, Use(name[0]))):
                keep_one(entries)
                self._add(Literal(module, node, entries), node)

    def _add(self, found: Literal, *users: cst.CSTNode) -> None:
        self._literals.append(found)
        for user in users:
            self._entries[user] += found.entries

    def _add_unknown(self, user: Step) -> None:
        span, around = user.module.span(user.node), branches(user.module, user.node)
        self._entries[user.node].append(Entry(span, branches=around))

    def _read_numbers(self) -> None:
        flagged = {each.node for each in self._literals}
        for number in numbers_behind(self._project, self._module, self._uses):
            if not is_evident(number):
                place = Step(number.module, number.node)
                self._doubtful += [(place, entry.span) for entry in number.entries if entry.raised]
            elif number.node not in flagged:
                self._add(number, *(user.node for user in number.users))
        for user in self._uses:
            if not self._entries[user.node] and _gives_rejected(user):
                self._doubtful.append((user, user.module.span(user.node)))
            if not self._entries[user.node] or asks_for_gpu(self._project, user.module, user.node):
                self._add_unknown(user)

    def _groups(self) -> list[Group]:
        overrides = {each.node for each in self._literals if each.override}
        lists = {n for n, entries in self._entries.items() if any(e.list_name for e in entries)}
        lists |= {user.node for user, use in self._uses.items() if use.list_name}
        groups = [Group(self._entries[n], n in overrides) for n in self._entries if n in lists]
        flagged = {node: entries for node, entries in self._entries.items() if node not in lists}
        is_managed = has_build_command(self._project, self._module) if self._flows else False
        for build, flow in self._flows.items():
            entries = [e for node, listed in flagged.items() if node in flow.nodes for e in listed]
            torch_chooses = bool(build.builders) and (build.is_jit or is_managed)
            groups.append(Group(list(dict.fromkeys(entries)), torch_chooses))
        # These take another way to nvcc, such as a command that the script runs.
        others: dict[cst.CSTNode, list[Entry]] = defaultdict(list)
        for node in (node for node in flagged if node not in self._reached):
            others[holder_of(self._module, node) or node] += flagged[node]
        return groups + [Group(list(dict.fromkeys(entries))) for entries in others.values()]

    def _match(
        self, step: Step, message: str, fix: Fix | None = None, rule: str = flags.ARCHITECTURE
    ) -> Match:
        module, node, _ = step
        if node not in self._imported_as or module is self._module:
            return Match(module.script.path, module.span(node), message, fix, rule=rule)
        note = Note(module.script.path, module.span(node).start, "the flag is here")
        span = self._module.span(self._imported_as[node])
        return Match(self._module.script.path, span, message, fix, notes=(note,), rule=rule)


def _is_looped_over(module: Module, holder: cst.CSTNode | None) -> bool:
    return isinstance(holder, Display) and (
        isinstance(module.parent(holder), cst.For | cst.CompFor)
        or is_used_as(module, holder, r"\bfor \w+ in {0}\b")
    )


def _gives_rejected(user: Step) -> bool:
    """The net under the search for literals, for a number that is put together."""
    values = Evaluator(Names.of(user.module)).texts(user.node)
    return bool(values) and all(any(rejected_names(text, Span(0, len(text)))) for text in values)
