"""The GPU architectures that a Python script names, in whatever way."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from migrator.checks.builds.flag_lists import (
    assigned_name,
    has_build_command,
    holder_of,
    is_split,
    later_use,
    may_be_argument,
    neighbour,
)
from migrator.checks.builds.gpus.conditions import asks_for_gpu, branches, is_unreachable
from migrator.checks.builds.gpus.editing import keep_one
from migrator.checks.builds.gpus.literals import (
    Expression,
    Literal,
    by_list,
    can_lose_items,
    is_used_as,
    list_values,
    option_of,
    whole_string,
)
from migrator.checks.builds.gpus.numbers import has_hidden_number, is_evident, numbers_behind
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
from migrator.checks.builds.imported import flag_match
from migrator.core.fixes import Fix, Match, Span
from migrator.program.builds import flags
from migrator.program.builds.binary import Api
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import COMPILE_FLAGS, reaching
from migrator.program.project import Project
from migrator.syntax.python.tree import Display, Tree, find, literal

_TRACE = re.compile(r"sm_|compute_|-arch|-code|-gpu-|arch=|CUDA_?ARCH|^(?:native|all)")
_OPEN_FLAG = re.compile(r"(?:sm_|compute_|(?:\barch|-code|-architecture)[= ])(?:[{%]|$)")
_OPEN_LIST = re.compile(r"""(?::[A-Z]+)?=["']?(?:[{%]|$)""")
_IS_FLAG = re.compile(r"(?:arch|code|architecture)[= ]")
_ASKS_PTX = re.compile(r"code=(?!arch)\S*compute_|-arch\b|-architecture")
_TAKES_BACK = re.compile(r"\.(?:remove|index)\(.*(?:sm|compute)_")


def check(project: Project, build: BuildModel, *, runs_nvcc: bool) -> Iterator[Match]:
    """A script that `runs_nvcc` for an extension has flags that count, with no build of its own."""
    return _Survey(project, build, runs_nvcc=runs_nvcc).matches()


class _Survey:
    def __init__(self, project: Project, build: BuildModel, *, runs_nvcc: bool) -> None:
        self._project, self._build, self._tree = project, build, build.tree
        binaries = [binary for binary in build.binaries if binary.kind is not Api.FFI]
        self._flows = {binary: reaching(binary, *COMPILE_FLAGS) for binary in binaries}
        self._has_flags = runs_nvcc or bool(self._flows) or not build.is_finished
        self._reached = {node: tree for flow in self._flows.values() for node, tree in flow.items()}
        self._literals: list[Literal] = []
        self._uses: dict[Expression, Use] = {}
        """The flags and lists that are filled in from elsewhere."""
        self._entries: dict[ast.expr, list[Entry]] = defaultdict(list)
        """What each flag or list brings, be it written out or filled in."""
        self._doubtful: list[tuple[Expression, Span]] = []
        """Rejected architectures, which block the build unless some entry covers them."""
        # A module that makes the call itself is checked as a script of its own.
        apart = {binary.call.tree for binary in binaries} - {build.tree}
        for tree in dict.fromkeys([build.tree, *self._reached.values()]):
            strings = (s for node in find(ast.expr, tree.root) for s in tree.pieces(node))
            for string in sorted(strings, key=tree.span) if tree not in apart else ():
                if _TRACE.search(tree.script.slice(tree.inside(string))):
                    self._read(tree, string)
        for value, name in list_values(build.tree):
            if not is_unreachable(build, build.tree, value):
                self._uses[Expression(build.tree, value)] = Use(name)
        self._read_numbers()

    def matches(self) -> Iterator[Match]:
        groups = self._groups()
        plan = planned(self._project, groups)
        literals = sorted(self._literals, key=lambda each: each.tree.span(each.node))
        fix = Fix(tuple(edits_for(literals, plan)), advice=frozenset(plan.advice))
        message = flags.MESSAGES[flags.ARCHITECTURE]
        for listed in by_list(literals).values():
            if any(entry.raised for each in listed for entry in each.entries):
                first = listed[0]
                yield self._match(Expression(first.tree, first.option or first.node), message, fix)
        known = [(each.tree, entry.span) for each in literals for entry in each.entries]
        unread = {
            place: None
            for place, span in self._doubtful
            if not any(tree is place.tree and other.covers(span) for tree, other in known)
        }
        yield from (self._match(place, message) for place in unread)
        places = {e: Expression(each.tree, each.node) for each in literals for e in each.entries}
        for entry, message in without_newer_gpus(groups):
            yield self._match(places[entry], message, rule=LACKS_NEWER)

    def _read(self, tree: Tree, string: ast.expr) -> None:
        whole = whole_string(tree, string)
        is_reached = whole in self._reached
        is_candidate = is_reached or (tree is self._tree and may_be_argument(tree, string))
        if not is_candidate or is_unreachable(self._build, tree, string):
            return
        text, within = tree.script.text, tree.inside(string)
        if name := LIST_NAME.search(text, *within):
            self._read_definition(Expression(tree, string), name)
        if not self._has_flags:
            return
        content, before = tree.script.slice(within), neighbour(tree, whole, -1)
        option = option_of(before)
        if whole is string and re.fullmatch(VALUES[option or "gencode"], content):
            entry = value_entry(text, within, option or "gencode")
            self._add_flags(Literal(tree, string, [entry], before if option else None), bare=True)
        elif entries := list(flag_entries(text, within)):
            self._add_flags(Literal(tree, string, entries))
        is_flag = bool(option or _IS_FLAG.search(tree.text(whole)))
        if (is_flag or is_reached) and whole is not string and _OPEN_FLAG.search(content):
            self._add_template(Expression(tree, whole), option)
        elif option_of(string) in ("arch", "code"):
            value = neighbour(tree, string, 1)
            if value and literal(value) is None:
                self._add_template(Expression(tree, value), option_of(string))
        elif is_flag and _OPEN_FLAG.search(content):
            self._read_format(tree, string)
        if is_flag or (is_reached and not content.startswith("-")):
            self._doubtful += [(Expression(tree, whole), s) for s in rejected_names(text, within)]

    def _read_format(self, tree: Tree, string: ast.expr) -> None:
        """A format that is kept in a variable, and filled in elsewhere."""
        name = assigned_name(tree, string)
        for use in (use for use in tree.mentions(name) if isinstance(use, ast.Name)):
            if (whole := whole_string(tree, use)) is not use:
                self._add_template(Expression(tree, whole), "", tree.text(string))

    def _add_template(self, user: Expression, option: str, text: str = "") -> None:
        text = text or user.text
        has_ptx = option == "arch" or bool(_ASKS_PTX.search(text))
        self._uses[user] = Use(has_ptx=has_ptx, takes_numbers=bool(re.search("sm_|compute_", text)))

    def _add_flags(self, found: Literal, *, bare: bool = False) -> None:
        tree, node = found.tree, found.node
        is_picked = bool(later_use(tree, node))
        if is_picked and _TAKES_BACK.search(tree.script.text):
            return
        holder = holder_of(tree, found.row)
        is_fixed = isinstance(holder, Display) and not can_lose_items(tree, holder)
        # A value whose option stands elsewhere goes only from a list that is looped over.
        is_torn = bare and not found.option and not _is_looped_over(tree, holder)
        for entry in found.entries:
            entry.branches = branches(tree, node)
            entry.can_go = not (is_picked or is_fixed or is_torn)
        whole = whole_string(tree, node)
        content = tree.script.slice(tree.inside(node))
        is_piece = whole is not node and content != content.strip()
        if found.is_all_entries and not (holder or is_piece or is_split(tree, node)):
            keep_one(found.entries)
        self._add(found, whole)
        if asks_for_gpu(self._build, tree, node):
            self._add_unknown(Expression(tree, whole))

    def _read_definition(self, string: Expression, name: re.Match[str]) -> None:
        """`NAME=...` inside a string: an argument for CMake, or a shell command."""
        tree, node = string
        text, whole = tree.script.text[: tree.inside(node).end], whole_string(tree, node)
        if whole is not node and _OPEN_LIST.match(text, name.end()):
            self._uses[Expression(tree, whole)] = Use(name[0])
        elif text.startswith(("=", ":"), name.end()) and (value := list_value(text, name.end())):
            if entries := list(item_entries(text, value, Use(name[0]))):
                keep_one(entries)
                self._add(Literal(tree, node, entries), node)

    def _add(self, found: Literal, *users: ast.expr) -> None:
        self._literals.append(found)
        for user in users:
            self._entries[user] += found.entries

    def _add_unknown(self, user: Expression) -> None:
        span, around = user.tree.span(user.node), branches(user.tree, user.node)
        self._entries[user.node].append(Entry(span, branches=around))

    def _read_numbers(self) -> None:
        flagged = {each.node for each in self._literals}
        for number in numbers_behind(self._build, self._uses):
            if not is_evident(number):
                place = Expression(number.tree, number.node)
                self._doubtful += [(place, entry.span) for entry in number.entries if entry.raised]
            elif number.node not in flagged:
                self._add(number, *(user.node for user in number.users))
        for user, use in self._uses.items():
            if has_hidden_number(self._build, user, use):
                self._doubtful.append((user, user.tree.span(user.node)))
            if not self._entries[user.node] or asks_for_gpu(self._build, *user):
                self._add_unknown(user)

    def _groups(self) -> list[Group]:
        overrides = {each.node for each in self._literals if each.override}
        lists = {n for n, entries in self._entries.items() if any(e.list_name for e in entries)}
        lists |= {user.node for user, use in self._uses.items() if use.list_name}
        groups = [Group(self._entries[n], n in overrides) for n in self._entries if n in lists]
        flagged = {node: entries for node, entries in self._entries.items() if node not in lists}
        is_managed = has_build_command(self._project, self._tree) if self._flows else False
        for binary, flow in self._flows.items():
            entries = [e for node, listed in flagged.items() if node in flow for e in listed]
            torch_chooses = binary.kind is not Api.PLAIN and (binary.kind.is_jit or is_managed)
            groups.append(Group(list(dict.fromkeys(entries)), torch_chooses))
        # These take another way to nvcc, such as a command that the script runs.
        others: dict[ast.AST, list[Entry]] = defaultdict(list)
        for node in (node for node in flagged if node not in self._reached):
            others[holder_of(self._tree, node) or node] += flagged[node]
        return groups + [Group(list(dict.fromkeys(entries))) for entries in others.values()]

    def _match(
        self,
        place: Expression,
        message: str,
        fix: Fix | None = None,
        rule: str = flags.ARCHITECTURE,
    ) -> Match:
        return flag_match(self._project, self._build, *place, rule, message, fix)


def _is_looped_over(tree: Tree, holder: ast.AST | None) -> bool:
    return isinstance(holder, Display) and (
        isinstance(tree.parent(holder), ast.For | ast.comprehension)
        or is_used_as(tree, holder, r"\bfor \w+ in {0}\b")
    )
