"""The literals from which a Python script fills a flag or a list of architectures."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from migrator.checks.builds.flag_lists import adding_statement, keyed_by, row_of
from migrator.checks.builds.gpus.conditions import branches, is_unreachable
from migrator.checks.builds.gpus.editing import keep_one
from migrator.checks.builds.gpus.literals import (
    Expression,
    Literal,
    by_list,
    can_lose_items,
    is_used_as,
)
from migrator.checks.builds.gpus.plan import Entry
from migrator.checks.builds.gpus.spelling import LIST_NAME, Use, item_entries, rejected_names
from migrator.core.fixes import Span
from migrator.program.builds.evaluation.conditions import on_target
from migrator.program.builds.evaluation.values import Text, Value
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import attributes_behind, origins
from migrator.syntax.python.tree import Display, Tree, last_name, literal

_PAIR = re.compile(r"""(\(?(["']?))(\d\d?)(\2\s*,\s*\2)(\d)(\2\)?)""")
_NEEDS_AN_ITEM = r"{0}(?:\[|\.pop\()|(?:max|min|len|sorted)\({0}\b|\b(?:assert|not) {0}\b"
_OTHER_FLAG = re.compile(r"""["']--?(?!gen|arch|gpu-|code)\w""")
_PICKS_OLDEST = re.compile(r"\[0\]|\bmin\(")
_Loop = ast.For | ast.ListComp | ast.SetComp | ast.GeneratorExp


def _literals_behind(build: BuildModel, value: Value) -> Iterator[Expression]:
    for node, tree in origins(value, *attributes_behind(build, value)).items():
        if keyed_by(tree, node) == "timeout":
            continue
        if isinstance(node, ast.Constant) and isinstance(pair := tree.parent(node), ast.Tuple):
            yield Expression(tree, pair)
        is_number = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
        yield from (
            Expression(tree, piece) for piece in ([node] if is_number else tree.pieces(node))
        )


def _is_rejected(text: str, use: Use) -> bool:
    whole = Span(0, len(text))
    if use.list_name:
        return any(entry.raised for entry in item_entries(text, whole, use))
    return any(rejected_names(text, whole))


def _is_old(place: Expression, use: Use) -> bool:
    return any(entry.raised for entry in _entries(place, use))


def _live_values(build: BuildModel, user: Expression) -> list[Value]:
    items = build.values(user.node)
    return [item.value for item in [i for i in items if on_target(i.when) is not False] or items]


def has_hidden_number(build: BuildModel, user: Expression, use: Use) -> bool:
    """Whether it gives a rejected architecture that is put together, and that no literal names."""
    return any(
        not any(_is_old(place, use) for place in _literals_behind(build, value))
        for value in _live_values(build, user)
        if isinstance(value, Text) and _is_rejected(value.value, use)
    )


def _taken_by(build: BuildModel, user: Expression, use: Use) -> tuple[list[Expression], bool]:
    """The literals behind it, and whether nvcc accepts all that it comes to."""
    behind = {value: list(_literals_behind(build, value)) for value in _live_values(build, user)}
    is_rejected = any(
        _is_rejected(value.value, use)
        if isinstance(value, Text) and value.is_known
        else any(_is_old(place, use) for place in listed)
        for value, listed in behind.items()
    )
    asks_torch = any("get_arch_list" in user.tree.text(loop) for loop in _loops_around(*user))
    return list(dict.fromkeys(chain(*behind.values()))), asks_torch or not is_rejected


def numbers_behind(build: BuildModel, uses: Mapping[Expression, Use]) -> list[Literal]:
    taken = {user: _taken_by(build, user, use) for user, use in uses.items()}
    broken = {place for places, works in taken.values() if not works for place in places}
    users: dict[Expression, list[Expression]] = defaultdict(list)
    for user, (places, works) in taken.items():
        offered = {Expression(tree, item) for tree, node in places for item in row_of(tree, node)}
        # A script that sorts the rejected architectures out itself keeps its list.
        if not works or not any(_is_old(place, uses[user]) for place in offered - broken):
            for place in places:
                users[place].append(user)
    found = [
        number
        for place, listed in users.items()
        if (number := _number(place, {user: uses[user] for user in listed}))
        if not is_unreachable(build, *place)
    ]
    found.sort(key=lambda number: number.tree.span(number.node))
    for user in (user for user in uses if uses[user].has_ptx and not _takes_each(user)):
        entries = [entry for number in found if user in number.users for entry in number.entries]
        # Which items a test in a loop gives PTX is not evident, so an edited list gains its own.
        is_tested = bool(_loops_around(*user))
        if entries and not (is_tested and any(entry.raised for entry in entries)):
            _add_ptx(max(entries, key=lambda entry: entry.targets[0].number))
    _keep_lists_filled(found)
    return found


def is_evident(number: Literal) -> bool:
    """Whether the literal is an architecture itself, and not a key or a bound for some."""
    match number.tree.parent(number.node):
        case ast.Dict():
            return bool(LIST_NAME.search(keyed_by(number.tree, number.node) or ""))
        case ast.Call(function):
            return last_name(function) not in ("range", "replace", "remove", "index")
        case ast.BinOp(op=operator) if literal(number.node) is None:
            return isinstance(operator, ast.Mod)
    return True


def _loops_around(tree: Tree, node: ast.expr) -> list[_Loop]:
    return [above for above in tree.ancestors(node) if isinstance(above, _Loop)]


def _takes_each(user: Expression) -> bool:
    """Whether a flag is made for every item, and not for one that is picked."""
    for above in user.tree.ancestors(user.node):
        if isinstance(above, _Loop | ast.Lambda):
            return True
        if isinstance(above, ast.If | ast.IfExp):
            break
    return False


def _number(place: Expression, uses: Mapping[Expression, Use]) -> Literal | None:
    tree, node = place
    # A flag for one picked item is usually for the newest.
    deciding = [u for u in uses if _takes_each(u) or _PICKS_OLDEST.search(u.text)]
    use = Use(
        max(use.list_name for use in uses.values()),
        has_ptx=any(uses[user].has_ptx for user in deciding or uses),
        takes_numbers=any(use.takes_numbers for use in uses.values()),
    )
    entries = list(_entries(place, use))
    around = frozenset.intersection(*(branches(*user) for user in uses))
    for entry in entries:
        entry.branches = around | branches(tree, node)
        entry.option = "code" if any("-code" in u.text[:8] for u in uses) else ""
    number = Literal(tree, node, entries, users=list(uses))
    return number if entries and (use.list_name or number.is_all_entries) else None


def _entries(place: Expression, use: Use) -> Iterator[Entry]:
    read = _pair if isinstance(place.node, ast.Tuple) else item_entries
    return read(place.tree.script.text, place.tree.inside(place.node), use)


def _pair(text: str, span: Span, use: Use) -> Iterator[Entry]:
    """A major and a minor number."""
    if pair := _PAIR.fullmatch(text, *span):
        opening, _, major, comma, minor, closing = pair.groups()
        for entry in item_entries(
            major + minor, Span(0, len(major) + 1), replace(use, list_name="")
        ):
            raised = opening + comma.join(entry.raised) + closing if entry.raised else ""
            yield replace(entry, span=span, raised=raised)


def _add_ptx(entry: Entry) -> None:
    entry.targets += tuple(t._replace(is_ptx=True) for t in entry.targets)
    entry.raised_targets += tuple(t._replace(is_ptx=True) for t in entry.raised_targets)


def _keep_lists_filled(numbers: list[Literal]) -> None:
    surely_filled = {
        user
        for number in numbers
        if any(not entry.raised for entry in number.entries)
        for user in number.users
        if branches(number.tree, number.node) <= branches(*user)
    }
    for holder, listed in by_list(numbers).items():
        first = listed[0]
        tree, entries = first.tree, [entry for each in listed for entry in each.entries]
        is_list = holder is not first.node
        is_added = is_list and (not isinstance(holder, Display) or adding_statement(tree, holder))
        if is_list and isinstance(holder, Display) and not can_lose_items(tree, holder):
            for entry in entries:
                entry.can_go = False
        elif (is_added and surely_filled.issuperset(first.users)) or first.override:
            continue
        elif not (is_list and _only_gives_flags(first)):
            keep_one(entries)


def _only_gives_flags(number: Literal) -> bool:
    """Whether its list does nothing but give one whole flag for each item, and so may be empty."""
    return not is_used_as(number.tree, number.node, _NEEDS_AN_ITEM) and all(
        _takes_each(user)
        and re.search(r"arch\b", user.text)
        and not any(_OTHER_FLAG.search(user.tree.text(loop)) for loop in _loops_around(*user)[:1])
        for user in number.users
    )
