"""Carries out a plan in the literals of a Python script."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from migrator.checks.builds.flag_lists import (
    adding_statement,
    holder_of,
    later_use,
    neighbour,
    with_removals,
)
from migrator.checks.builds.gpus.conditions import branches
from migrator.checks.builds.gpus.editing import edits_in
from migrator.checks.builds.gpus.literals import Literal, option_of
from migrator.checks.builds.gpus.plan import Entry, Revision
from migrator.checks.builds.gpus.spelling import ptx_flag
from migrator.core.fixes import Edit, Span
from migrator.rule.python_editing import quoted, separator
from migrator.syntax.python.tree import Display, Tree

_REPEATABLE_CODE = re.compile(r"""code=sm_((?:\{[^{}:!]+\}|%\(\w+\)[sd])+)(?=["' ])""")


def edits_for(literals: Sequence[Literal], plan: Revision) -> Iterator[Edit]:
    edits: dict[Tree, list[Edit]] = defaultdict(list)
    doomed: dict[Tree, list[ast.expr | ast.stmt]] = defaultdict(list)
    staying = {each.row for each in literals if not plan.dropped.issuperset(each.entries)}
    for each in literals:
        tree, gaining = each.tree, [e for e in each.entries if e in plan.gaining_ptx]
        goes = each.is_all_entries and plan.dropped.issuperset(each.entries)
        is_item = each.is_all_entries and holder_of(tree, each.row) is not None
        if goes and each.row in staying:
            edits[tree] += [tree.replace(entry.span, entry.raised) for entry in each.entries]
        elif goes and each.override:
            doomed[tree].append(each.override)
        elif goes and is_item:
            doomed[tree] += filter(None, [each.row, each.option if each.row is each.node else None])
        elif gaining and is_item and len(each.entries) == 1 and _can_repeat(each):
            edits[tree].append(_repeated_for_ptx(tree, each.node))
        else:
            edits[tree] += edits_in(tree.script, tree.inside(each.node), each.entries, plan)
        for entry in gaining:
            for owner, edit in _ptx_for_number(each, entry, plan):
                edits[owner].append(edit)
    for tree in {**edits, **doomed}:
        yield from with_removals(tree, list(dict.fromkeys(edits[tree])), doomed[tree])


def _can_repeat(flag: Literal) -> bool:
    is_plain = flag.row is flag.node and not later_use(flag.tree, flag.node)
    return (
        is_plain
        and flag.entries[0].option == "gencode"
        and not flag.entries[0].raised
        and flag.entries[0].can_go
    )


def _ptx_for_number(number: Literal, entry: Entry, plan: Revision) -> Iterator[tuple[Tree, Edit]]:
    user = next((user for user in number.users if "code=sm_" in user.text), None)
    if user is None:
        return
    tree, flag = user
    text, parent = tree.text(flag), tree.parent(flag)
    has_option = "gencode" in text or option_of(neighbour(tree, flag, -1))
    # A function may also be given other numbers, for kernels that need them.
    is_own = not any(isinstance(above, ast.FunctionDef) for above in tree.ancestors(flag))
    if holder_of(tree, flag) and has_option:
        yield tree, _repeated_for_ptx(tree, flag)
    elif (
        isinstance(parent, ast.ListComp)
        and parent.elt is flag
        and not isinstance(tree.parent(parent), ast.Attribute | ast.Subscript)
        and "gencode=" in text
        and is_own
        and entry.branches <= branches(tree, flag)
    ):
        newest = plan.targets(entry)[0].number
        ptx = quoted(tree, f"-gencode=arch=compute_{newest},code=compute_{newest}")
        yield tree, _extended(tree, tree.outer_span(parent), f" + [{ptx}]")
    elif code := _REPEATABLE_CODE.search(tree.script.text, *tree.span(flag)):
        yield tree, tree.replace(Span(*code.span()), f"code=[sm_{code[1]},compute_{code[1]}]")


def _repeated_for_ptx(tree: Tree, flag: ast.expr) -> Edit:
    """The item or the statement once more, with its option."""
    option = neighbour(tree, flag, -1)
    items = [option, flag] if option and option_of(option) == "gencode" else [flag]
    is_listed = isinstance(holder_of(tree, flag), Display)
    parts = [item if is_listed else adding_statement(tree, item) or item for item in items]
    spans, between = list(map(tree.outer_span, parts)), separator(tree, parts[0])
    is_broken = "\n" in tree.script.text[spans[0].end : spans[-1].start]
    within = between if is_broken else ", " if is_listed else "; "
    again = within.join(ptx_flag(tree.script.slice(span)) for span in spans)
    return _extended(tree, spans[-1], between + again)


def _extended(tree: Tree, span: Span, more: str) -> Edit:
    """Takes in the last character, so that it lies inside whatever holds the span."""
    last = Span(span.end - 1, span.end)
    return tree.replace(last, tree.script.slice(last) + more)
