"""Carries out a plan in the literals of a Python script."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import libcst as cst

from migrator.checks.builds.editing import (
    Display,
    inside,
    outer_span,
    quoted,
    remove_items,
    remove_statements,
)
from migrator.checks.builds.flag_lists import adding_statement, holder_of, later_use, neighbour
from migrator.checks.builds.gpus.conditions import branches
from migrator.checks.builds.gpus.editing import edits_in
from migrator.checks.builds.gpus.literals import Literal, option_of
from migrator.checks.builds.gpus.plan import Entry, Plan
from migrator.checks.builds.gpus.spelling import ptx_flag
from migrator.core.fixes import Edit, Span
from migrator.syntax.python.module import Module

_REPEATABLE_CODE = re.compile(r"""code=sm_((?:\{[^{}:!]+\}|%\(\w+\)[sd])+)(?=["' ])""")


def edits_for(literals: Sequence[Literal], plan: Plan) -> Iterator[Edit]:
    edits: dict[Module, list[Edit]] = defaultdict(list)
    doomed: dict[Module, list[cst.CSTNode]] = defaultdict(list)
    staying = {each.row for each in literals if not plan.dropped.issuperset(each.entries)}
    for each in literals:
        module, gaining = each.module, [e for e in each.entries if e in plan.gaining_ptx]
        goes = each.is_all_entries and plan.dropped.issuperset(each.entries)
        is_item = each.is_all_entries and holder_of(module, each.row) is not None
        if goes and each.row in staying:
            edits[module] += [module.replace(entry.span, entry.raised) for entry in each.entries]
        elif goes and each.override:
            doomed[module].append(each.override)
        elif goes and is_item:
            doomed[module] += filter(
                None, [each.row, each.option if each.row is each.node else None]
            )
        elif gaining and is_item and len(each.entries) == 1 and _can_repeat(each):
            edits[module].append(_repeated_for_ptx(module, each.node))
        else:
            edits[module] += edits_in(module.script, inside(module, each.node), each.entries, plan)
        for entry in gaining:
            for owner, edit in _ptx_for_number(each, entry, plan):
                edits[owner].append(edit)
    for module in {**edits, **doomed}:
        yield from _with_removals(module, list(dict.fromkeys(edits[module])), doomed[module])


def _can_repeat(flag: Literal) -> bool:
    is_plain = flag.row is flag.node and not later_use(flag.module, flag.node)
    return (
        is_plain
        and flag.entries[0].option == "gencode"
        and not flag.entries[0].raised
        and flag.entries[0].can_go
    )


def _ptx_for_number(number: Literal, entry: Entry, plan: Plan) -> Iterator[tuple[Module, Edit]]:
    flags = (user for user in number.users if "code=sm_" in user.module.text(user.node))
    module, flag, _ = next(flags, (None, None, None))
    if module is None or flag is None:
        return
    text, parent = module.text(flag), module.parent(flag)
    has_option = "gencode" in text or option_of(neighbour(module, flag, -1))
    # A function may also be given other numbers, for kernels that need them.
    is_own = not any(isinstance(above, cst.FunctionDef) for above in module.ancestors(flag))
    if holder_of(module, flag) and has_option:
        yield module, _repeated_for_ptx(module, flag)
    elif (
        isinstance(parent, cst.ListComp)
        and not isinstance(module.parent(parent), cst.Attribute | cst.Subscript)
        and "gencode=" in text
        and is_own
        and entry.branches <= branches(module, flag)
    ):
        newest = plan.targets(entry)[0].number
        ptx = quoted(module, f"-gencode=arch=compute_{newest},code=compute_{newest}")
        yield module, _extended(module, outer_span(module, parent), f" + [{ptx}]")
    elif code := _REPEATABLE_CODE.search(module.script.text, *module.span(flag)):
        yield module, module.replace(Span(*code.span()), f"code=[sm_{code[1]},compute_{code[1]}]")


def _repeated_for_ptx(module: Module, flag: cst.CSTNode) -> Edit:
    """The item or the statement once more, with its option."""
    option = neighbour(module, flag, -1)
    parts = [option, flag] if option and option_of(option) == "gencode" else [flag]
    is_listed = isinstance(holder_of(module, flag), Display)
    parts = [part if is_listed else adding_statement(module, part) or part for part in parts]
    spans = [
        outer_span(module, p) if isinstance(p, cst.BaseExpression) else module.span(p)
        for p in parts
    ]
    text = module.script.text
    indent = text[text.rfind("\n", 0, spans[0].start) + 1 : spans[0].start]
    inline, broken = (", ", f",\n{indent}") if is_listed else ("; ", f"\n{indent}")
    between = inline if indent.strip() else broken
    within = between if "\n" in text[spans[0].end : spans[-1].start] else inline
    again = within.join(ptx_flag(module.script.slice(span)) for span in spans)
    return _extended(module, spans[-1], between + again)


def _extended(module: Module, span: Span, more: str) -> Edit:
    """Takes in the last character, so that it lies inside whatever holds the span."""
    last = Span(span.end - 1, span.end)
    return module.replace(last, module.script.slice(last) + more)


def _with_removals(module: Module, edits: list[Edit], doomed: list[cst.CSTNode]) -> list[Edit]:
    statements: list[cst.CSTNode] = [
        node for node in doomed if isinstance(node, cst.BaseSmallStatement)
    ]
    lists: dict[Display, set[int]] = defaultdict(set)
    for item in dict.fromkeys(node for node in doomed if node not in statements):
        if isinstance(holder := holder_of(module, item), Display):
            lists[holder] |= {at for at, each in enumerate(holder.elements) if each.value is item}
        elif statement := adding_statement(module, item):
            statements.append(statement)
    for display in sorted(lists, key=lambda display: len(module.text(display))):
        is_emptied = len(lists[display]) == len(display.elements)
        empty = _with_its_loop(module, display) if is_emptied else display
        statement = empty if isinstance(empty, cst.For) else adding_statement(module, empty)
        whole = outer_span(module, display) if empty is display else module.span(empty)
        inner = [edit for edit in edits if whole.covers(Span(edit.start, edit.end))]
        edits = [edit for edit in edits if edit not in inner]
        if is_emptied and statement:
            statements.append(statement)
        elif empty is display:
            edits += remove_items(module, display, lists[display], inner)
        else:
            edits.append(_without_operand(module, empty))
    return edits + remove_statements(module, statements)


def _with_its_loop(module: Module, emptied: Display) -> cst.CSTNode:
    """The loop that has nothing left to do, unless it holds other architectures or a comment."""
    match list(module.ancestors(emptied))[:2]:
        case [cst.For(orelse=None) as loop, _] | [cst.CompFor(), cst.ListComp() as loop]:
            text = module.text(loop).replace(module.text(emptied), "", 1)
            return (
                emptied if re.search(r"#|(?:sm|compute)_\d|\bfor\b(?s:.*)\bfor\b", text) else loop
            )
    return emptied


def _without_operand(module: Module, empty: cst.CSTNode) -> Edit:
    """`flags + []` is `flags`, where that is not a variable which the sum copies."""
    match module.parent(empty):
        case cst.BinaryOperation(left=cst.List() as left, operator=cst.Add(), right=right) if (
            right is empty
        ):
            span = Span(outer_span(module, left).end, outer_span(module, right).end)
            if "#" not in module.script.slice(span):
                return module.replace(span, "")
    return module.replace(empty, "[]")
