"""The literals from which a Python script fills a flag or a list of architectures."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import libcst as cst

from migrator.checks.builds.editing import Display, inside
from migrator.checks.builds.flag_lists import adding_statement, holder_of
from migrator.checks.builds.gpus.conditions import branches, is_unreachable, lower_bounds
from migrator.checks.builds.gpus.editing import keep_one
from migrator.checks.builds.gpus.literals import Literal, can_lose_items, is_used_as
from migrator.checks.builds.gpus.plan import Entry
from migrator.checks.builds.gpus.spelling import LIST_NAME, Use, item_entries
from migrator.core.fixes import Span
from migrator.program.builds.flow import Flow, Step
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, argument, last_name, literal

_PAIR = re.compile(r"""(["']?)(\d\d?)(\1\s*,\s*\1)(\d)\1""")
_XAVIER = re.compile(r"7[., ]*2")
"""The one rejected architecture that `> 70` lets through."""
_NEEDS_AN_ITEM = r"{0}(?:\[|\.pop\()|(?:max|min|len|sorted)\({0}\b|\b(?:assert|not) {0}\b"
_OTHER_FLAG = re.compile(r"""["']--?(?!gen|arch|gpu-|code)\w""")
_PICKS_OLDEST = re.compile(r"\[0\]|\bmin\(")
_LOOPS = (cst.For, cst.BaseSimpleComp)
_FUNCTIONS = (cst.FunctionDef, cst.Lambda)
_LITERALS = (cst.SimpleString, cst.FormattedStringText, cst.Integer, cst.Float, cst.Tuple)


class _NumberFlow(Flow):
    def __init__(self, project: Project, start: Step, script: Module) -> None:
        self._script = script
        super().__init__(project, [start])

    def _sources(self, step: Step, entry: cst.CSTNode | None) -> Iterable[Step]:
        module, node, key = step
        match node:
            case cst.Arg(keyword=cst.Name(value="timeout")):
                return ()
            case cst.DictElement() if not key:
                return [Step(module, node.key), Step(module, node.value)]
            case cst.ConcatenatedString():
                return [Step(module, node.left), Step(module, node.right)]
            case cst.Param():
                return [*super()._sources(step, entry), *self._arguments(module, node)]
            case cst.Attribute():
                return [*super()._sources(step, entry), *_attribute_values(module, node.attr.value)]
        return super()._sources(step, entry)

    def _arguments(self, module: Module, parameter: cst.Param) -> Iterator[Step]:
        """From `map`, and from the build script if it calls a helper module's function."""
        function = next(a for a in module.ancestors(parameter) if isinstance(a, _FUNCTIONS))
        name = function.name.value if isinstance(function, cst.FunctionDef) else None
        for owner in dict.fromkeys([module, self._script]):
            for call in Names.of(owner).calls:
                first = call.args[0].value if call.args else call
                is_mapped = last_name(call.func) == "map" and (
                    first is function or last_name(first) == name
                )
                is_direct = owner is module and isinstance(call.func, cst.Name)
                if is_mapped or (last_name(call.func) == name and not is_direct):
                    yield from (Step(owner, given) for given in call.args[is_mapped:])


def _attribute_values(module: Module, name: str) -> Iterator[Step]:
    """Those of a class, of an object, and of a command-line option."""
    for statement in module.find(cst.Assign):
        target = statement.targets[0].target
        if last_name(target) == name and (
            isinstance(target, cst.Attribute)
            or any(
                isinstance(above, cst.ClassDef) for above in list(module.ancestors(statement))[:3]
            )
        ):
            yield Step(module, statement.value)
    for call in Names.of(module).calls:
        options = ((literal(given.value) or "").replace("-", "_") for given in call.args)
        if f"__{name}" in options and (default := argument(call, "default")):
            yield Step(module, default.value)


def numbers_behind(project: Project, script: Module, uses: Mapping[Step, Use]) -> list[Literal]:
    users: dict[Step, list[Step]] = defaultdict(list)
    for user in uses:
        flow = _NumberFlow(project, user, script)
        sorted_out = _sorted_out(project, script, user, flow)
        for node, module in flow.nodes.items():
            if isinstance(node, _LITERALS) and node not in sorted_out:
                users[Step(module, node)].append(user)
    found = [
        number
        for place, listed in users.items()
        if (number := _number(place, {user: uses[user] for user in listed}))
        if not is_unreachable(project, place.module, place.node)
    ]
    found.sort(key=lambda number: number.module.span(number.node))
    for user in (user for user in uses if uses[user].has_ptx and not _takes_each(user)):
        entries = [entry for number in found if user in number.users for entry in number.entries]
        # Which items a test in a loop gives PTX is not evident, so an edited list gains its own.
        is_tested = bool(_loops_around(user.module, user.node))
        if entries and not (is_tested and any(entry.raised for entry in entries)):
            _add_ptx(max(entries, key=lambda entry: entry.targets[0].number))
    _keep_lists_filled(found)
    return found


def is_evident(number: Literal) -> bool:
    """Whether the literal is an architecture itself, and not a key or a bound for some."""
    match list(number.module.ancestors(number.node))[:2]:
        case [cst.DictElement() as element, _]:
            return bool(LIST_NAME.search(literal(element.key) or ""))
        case [cst.Arg(), cst.Call() as call]:
            return last_name(call.func) not in ("range", "replace", "remove", "index")
        case [cst.BinaryOperation() as operation, _] if not isinstance(
            number.node, cst.SimpleString
        ):
            return isinstance(operation.operator, cst.Modulo)
    return True


def _sorted_out(project: Project, script: Module, user: Step, flow: Flow) -> set[cst.CSTNode]:
    """The part of the flow from which the script itself takes no rejected architecture."""
    items = [Step(m, n.elt) for n, m in flow.nodes.items() if isinstance(n, cst.BaseSimpleComp)]
    found: set[cst.CSTNode] = set()
    for module, node, _ in (user, *items):
        loops = _loops_around(module, node)
        targets = (
            loop.target if isinstance(loop, cst.For) else loop.for_in.target for loop in loops
        )
        variables = {word for target in targets for word in re.findall(r"\w+", module.text(target))}
        if any("get_arch_list" in module.text(loop) for loop in loops):
            return set(flow.nodes)
        for value, bound in lower_bounds(module, node):
            nodes = _NumberFlow(project, Step(module, value), script).nodes
            literals = (m.text(n) for n, m in nodes.items() if isinstance(n, _LITERALS))
            is_item = any(isinstance(n, cst.Name) and n.value in variables for n in nodes)
            if is_item and bound > (72 if any(map(_XAVIER.search, literals)) else 70):
                found.update(nodes)
    return found


def _loops_around(module: Module, node: cst.CSTNode) -> list[cst.For | cst.BaseSimpleComp]:
    return [above for above in module.ancestors(node) if isinstance(above, _LOOPS)]


def _takes_each(user: Step) -> bool:
    """Whether a flag is made for every item, and not for one that is picked."""
    for above in user.module.ancestors(user.node):
        if isinstance(above, (*_LOOPS, cst.Lambda)):
            return True
        if isinstance(above, cst.If | cst.IfExp):
            break
    return False


def _number(place: Step, uses: Mapping[Step, Use]) -> Literal | None:
    module, node, _ = place
    # A flag for one picked item is usually for the newest.
    deciding = [u for u in uses if _takes_each(u) or _PICKS_OLDEST.search(u.module.text(u.node))]
    use = Use(
        max(use.list_name for use in uses.values()),
        has_ptx=any(uses[user].has_ptx for user in deciding or uses),
        takes_numbers=any(use.takes_numbers for use in uses.values()),
    )
    read = _pair if isinstance(node, cst.Tuple) else item_entries
    entries = list(read(module.script.text, inside(module, node), use))
    around = frozenset.intersection(*(branches(user.module, user.node) for user in uses))
    for entry in entries:
        entry.branches = around | branches(module, node)
        entry.option = "code" if any("-code" in u.module.text(u.node)[:8] for u in uses) else ""
    number = Literal(module, node, entries, users=list(uses))
    return number if entries and (use.list_name or number.is_all_entries) else None


def _pair(text: str, span: Span, use: Use) -> Iterator[Entry]:
    """A major and a minor number."""
    if pair := _PAIR.fullmatch(text, *span):
        quote, major, comma, minor = pair.groups()
        for entry in item_entries(
            major + minor, Span(0, len(major) + 1), replace(use, list_name="")
        ):
            raised = quote + comma.join(entry.raised) + quote if entry.raised else ""
            yield replace(entry, span=span, raised=raised)


def _add_ptx(entry: Entry) -> None:
    entry.targets += tuple(t._replace(is_ptx=True) for t in entry.targets)
    entry.raised_targets += tuple(t._replace(is_ptx=True) for t in entry.raised_targets)


def _keep_lists_filled(numbers: list[Literal]) -> None:
    lists: dict[cst.CSTNode, list[Literal]] = defaultdict(list)
    for number in numbers:
        lists[holder_of(number.module, number.row) or number.node].append(number)
    surely_filled = {
        user
        for number in numbers
        if any(not entry.raised for entry in number.entries)
        for user in number.users
        if branches(number.module, number.node) <= branches(user.module, user.node)
    }
    for holder, listed in lists.items():
        first = listed[0]
        module, entries = first.module, [entry for each in listed for entry in each.entries]
        is_list = holder is not first.node
        is_added = is_list and (not isinstance(holder, Display) or adding_statement(module, holder))
        if is_list and isinstance(holder, Display) and not can_lose_items(module, holder):
            for entry in entries:
                entry.can_go = False
        elif (is_added and surely_filled.issuperset(first.users)) or first.override:
            continue
        elif not (is_list and _only_gives_flags(first)):
            keep_one(entries)


def _only_gives_flags(number: Literal) -> bool:
    """Whether its list does nothing but give one whole flag for each item, and so may be empty."""
    return not is_used_as(number.module, number.node, _NEEDS_AN_ITEM) and all(
        _takes_each(user)
        and re.search(r"arch\b", user.module.text(user.node))
        and not any(
            _OTHER_FLAG.search(user.module.text(loop))
            for loop in _loops_around(user.module, user.node)[:1]
        )
        for user in number.users
    )
