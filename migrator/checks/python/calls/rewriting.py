"""The text of the new call, in the layout of the old one."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from migrator.catalogue.patterns import VARIABLE
from migrator.catalogue.python_patterns import OTHERS, NewArgument, NewCall
from migrator.checks.python.calls.binding import Bound, value_in
from migrator.core.fixes import Edit, Span, Unfixable
from migrator.rule.python_editing import items_of, remove_items, separator
from migrator.syntax.python.tree import Located, Tree, find, last_name, literal

Spell = Callable[[str], str]
"""Turns a template's own text into the file's: its quotes, and its names for the libraries."""
IN_F_STRING = "Move the call out of the f-string, and run again."
_TIGHT = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List)


class _Argument(NamedTuple):
    text: str
    sources: list[Located]
    is_keyword: bool


def rewritten(
    tree: Tree, call: ast.Call, bound: Bound, new: NewCall, callee: str, spell: Spell
) -> Edit:
    arguments = _arguments(tree, bound, new, spell)
    owner = _filled(tree, bound, NewArgument("", callee), spell) if callee[0] == "$" else None
    callee = owner.text if owner else callee
    _check_effects(bound, [owner, *arguments] if owner else arguments)
    if tree.is_in_f_string(call):
        raise Unfixable(IN_F_STRING)
    start, end = tree.span(call)
    opening = tree.code.index("(", tree.outer_span(call.func).end)
    written = items_of(call)
    is_method = len(bound.given) > len(written)
    kept_until = tree.outer_span(bound.given[0]).end if is_method else start
    if "#" in tree.script.text[kept_until:opening]:
        raise Unfixable("Move the comment out of the name, and run again.")
    if any(tree.span(item).end == end for item in written):
        raise Unfixable("Put the generator in parentheses of its own, and run again.")
    listed = _laid_out(tree, call, arguments)
    column = start - tree.script.text.rfind("\n", 0, start)
    old_column = opening - tree.script.text.rfind("\n", 0, opening)
    if not re.search(r"""\A\(\s*[#\n]|'''|\"\"\"|\\\n""", listed):
        listed = re.sub(rf"\n {{{old_column}}}(?=\S)", "\n" + " " * (column + len(callee)), listed)
    return tree.replace(call, callee + listed)


def _arguments(tree: Tree, bound: Bound, new: NewCall, spell: Spell) -> list[_Argument]:
    def as_written(items: list[Located]) -> list[_Argument]:
        return [_Argument(_text(tree, i), [i], isinstance(i, ast.keyword)) for i in items]

    def place(argument: _Argument) -> int:
        if not argument.is_keyword:
            return -1
        return bound.given.index(argument.sources[0]) if argument.sources else len(bound.given)

    if new.arguments is None:
        return as_written(bound.given)
    arguments: list[_Argument] = []
    for each in new.arguments:
        if each.template == OTHERS:
            arguments += as_written(bound.others)
        elif all(bound.defaults.get(name) != "" for name in VARIABLE.findall(each.template)):
            arguments.append(_filled(tree, bound, each, spell))
    # Keywords stay in the order in which they were written.
    return sorted(arguments, key=place)


def _filled(tree: Tree, bound: Bound, argument: NewArgument, spell: Spell) -> _Argument:
    sources: list[Located] = []

    def fill(variable: re.Match[str]) -> str:
        if (item := bound.named.get(variable[1])) is None:
            return spell(bound.defaults[variable[1]])
        sources.append(item)
        value = value_in(item)
        if re.fullmatch(r"'[^']*'", argument.template):
            return literal(value) or ""
        is_whole = variable[0] == argument.template
        text = _text(tree, value)
        is_safe = is_whole or isinstance(value, _TIGHT)
        return text if is_safe or text != tree.text(value) else f"({text})"

    text = VARIABLE.sub(fill, spell(argument.template))
    prefix = f"{argument.keyword}=" if argument.keyword else ""
    own = sources[0] if sources else None
    if prefix and isinstance(own, ast.keyword):
        equals = re.match(r"\w+( *= *)", tree.text(own))
        prefix = argument.keyword + equals[1] if equals else prefix
    return _Argument(prefix + text, sources, bool(prefix))


def _check_effects(bound: Bound, arguments: list[_Argument]) -> None:
    used = [source for argument in arguments for source in argument.sources]
    counts = Counter(used)
    active = [item for item in bound.given if _may_have_effects(item)]
    if any(counts[item] != 1 for item in active) or [i for i in used if i in active] != active:
        raise Unfixable(
            "The fix would drop, repeat or reorder an argument that may have side effects. "
            "Assign it to a variable first, and run again."
        )


def _may_have_effects(item: Located) -> bool:
    return any(
        isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)
        or (isinstance(node, ast.Call) and last_name(node.func) not in ("len", "range", "bool"))
        for node in find(ast.expr, item)
    )


def _laid_out(tree: Tree, call: ast.Call, arguments: list[_Argument]) -> str:
    """Each argument takes the place of an old one. One that is new joins its neighbour."""
    written = items_of(call)
    anchors = [next((s for s in a.sources if s in written), None) for a in arguments]
    anchors = [None if each in anchors[:n] else each for n, each in enumerate(anchors)]
    free = [item for item in written if item not in anchors]
    for n, argument in enumerate(arguments):
        if free and not argument.sources:
            anchors[n] = free.pop()
    places = [item for item in written if item in anchors]
    if not places:
        comments = re.findall(r"#.*\n[ \t]*", tree.script.slice(_between(tree, call)))
        return (
            f"({'  '.join([', '.join(a.text for a in arguments), ''.join(comments)]).strip(' ')})"
        )
    texts: dict[Located, list[str]] = {place: [] for place in places}
    taken = 0
    for argument, anchor in zip(arguments, anchors, strict=True):
        taken += anchor is not None
        texts[places[max(taken - 1, 0)]].append(argument.text)
    edits = [tree.replace(tree.outer_span(p), separator(tree, p).join(texts[p])) for p in places]
    return remove_items(tree, call, [item for item in written if item not in texts], edits).text


def _between(tree: Tree, call: ast.Call) -> Span:
    return Span(tree.outer_span(call.func).end, tree.span(call).end)


def _text(tree: Tree, item: Located) -> str:
    """With its parentheses, unless it needed those only as a method's receiver."""
    is_bare = tree.member_of(item) and "\n" not in tree.script.slice(tree.outer_span(item))
    return tree.script.slice(tree.span(item) if is_bare else tree.outer_span(item))
