"""Edits to Python's lists, calls, imports and statements that keep the layout and every comment."""

import ast
import re
from collections.abc import Collection, Iterable

from migrator.core.edits import consistent
from migrator.core.fixes import Edit, Span
from migrator.syntax.python.tree import Display, Located, Tree, find, last_name

IMPORT_TORCH = "import torch  # noqa: F401 - loads the libraries that the binary needs"
_COMMA = re.compile(r"(?:\s|\\\n|#.*\n)*(,[ \t]*)")
_GONE = "\0"
_ONLY_ASKS = re.compile(r"\w*Version|parse\w*|int|float|system|get|getenv|startswith|is_available")


def quoted(tree: Tree, text: str) -> str:
    """A string literal in the quotes that the file mostly uses."""
    code = tree.script.text
    quote = '"' if code.count('"') > code.count("'") else "'"
    return repr(text) if re.search(r"""['"\\\n]""", text) else quote + text + quote


def rendered(tree: Tree, span: Span, edits: Iterable[Edit]) -> str:
    """The text of the span, with those of the edits that lie in it."""
    position, pieces = span.start, []
    for edit in consistent(e for e in edits if span.covers(Span(e.start, e.end))):
        pieces += [tree.script.text[position : edit.start], edit.text]
        position = edit.end
    return "".join(pieces) + tree.script.text[position : span.end]


def operand(tree: Tree, node: ast.expr, edits: Iterable[Edit] = ()) -> str:
    """Text that can stand beside `+` or after `*`."""
    span = tree.outer_span(node)
    text = rendered(tree, span, edits)
    binds_loosely = isinstance(node, ast.IfExp | ast.BoolOp | ast.Lambda)
    return f"({text})" if binds_loosely and span == tree.span(node) else text


def separator(tree: Tree, item: Located) -> str:
    """What goes between an item or a statement and a new neighbour."""
    indent = tree.indent(item)
    if isinstance(item, ast.stmt):
        return "; " if indent is None else f"\n{indent}"
    return ", " if indent is None else f",\n{indent}"


def items_of(holder: Display | ast.Call | ast.Dict | ast.ImportFrom) -> list[Located]:
    """In the order of the text. Of a dictionary, the values."""
    if isinstance(holder, ast.ImportFrom):
        return list(holder.names)
    if isinstance(holder, ast.Call):
        arguments: list[Located] = [*holder.args, *holder.keywords]
        return sorted(arguments, key=lambda given: (given.lineno, given.col_offset))
    return list(holder.values if isinstance(holder, ast.Dict) else holder.elts)


def remove_items(
    tree: Tree,
    holder: Display | ast.Call | ast.ImportFrom,
    doomed: Collection[ast.AST],
    others: Iterable[Edit] = (),
) -> Edit:
    """The edit replaces all between the brackets, and so makes the `others` in there too."""
    text, items, whole = tree.script.text, items_of(holder), _brackets(tree, holder)
    spans = {item: tree.outer_span(item) for item in items}
    commas = {item: _COMMA.match(text, span.end, whole.end) for item, span in spans.items()}
    kept = [item for item in items if item not in doomed]
    cuts = [spans[item] for item in items if item in doomed]
    cuts += [Span(*comma.span(1)) for item, comma in commas.items() if comma and item in doomed]
    needs_comma = isinstance(holder, ast.Tuple) and len(kept) == 1
    is_hanging = isinstance(holder, ast.Call) and re.search(r"\n\s*\)\Z", tree.text(holder))
    is_bare = kept and not (commas[items[-1]] or needs_comma or is_hanging)
    if is_bare and (comma := commas[kept[-1]]):
        cuts.append(Span(*comma.span(1)))
    edits = [tree.replace(cut, _GONE) for cut in cuts]
    edits += [e for e in others if not any(cut.covers(Span(e.start, e.end)) for cut in cuts)]
    if needs_comma and not commas[kept[0]]:
        edits.append(tree.insert(spans[kept[0]].end, ","))
    column = whole.start - text.rfind("\n", 0, whole.start)
    result = _closed_up(rendered(tree, whole, edits), column)
    if not kept and items and whole.start == spans[items[0]].start:
        result = "()"
    elif not kept and not result[1:-1].strip():
        result = result[0] + result[-1]
    return tree.replace(whole, result)


def _brackets(tree: Tree, holder: Display | ast.Call | ast.ImportFrom) -> Span:
    start, end = tree.span(holder)
    if isinstance(holder, ast.Call):
        start = tree.code.index("(", tree.outer_span(holder.func).end)
    elif isinstance(holder, ast.ImportFrom):
        start = tree.code.index("(", start)
    return Span(start, end)


def _closed_up(text: str, column: int) -> str:
    """Without the marks of what is gone, and without the room that it took."""
    text = re.sub(r"(?m)^[ \t]*\0[\0 \t]*\n", "", text)
    # An item that was aligned with a lost first one moves up to the bracket.
    text = re.sub(rf"\A([\[(])\0[\0 \t]*\n {{{column}}}(?=[^\s#])", r"\1", text)
    text = re.sub(r"(?m)[ \t]*\0[\0 \t]*$", "", text)
    text = re.sub(r"(?<=[^\s\0])\0+(?=#)", "  ", text)
    # A closing bracket that has lost its line joins the line above, unless that has a comment.
    text = re.sub(r"(?m)^([^#\n]*[^#\s\\])\s*\n[ \t]*\0+([\])])\Z", r"\1\2", text)
    return re.sub(r"(?<=,) +\0+(?=[\])]\Z)", "", text).replace(_GONE, "")


def append(tree: Tree, holder: ast.List | ast.Call | ast.Dict, item: str) -> Edit:
    """A last item or argument, on a line of its own if the one before has that."""
    items, text = items_of(holder), tree.script.text
    if not items:
        return tree.insert(tree.span(holder).end - 1, item)
    key = holder.keys[-1] if isinstance(holder, ast.Dict) else None
    indent, end = tree.indent(key or items[-1]), tree.outer_span(items[-1]).end
    if end == tree.span(holder).end:
        # A lone generator shares the call's parentheses.
        return tree.replace(items[-1], f"({tree.text(items[-1])}, {item})")
    if indent is None:
        return tree.insert(end, f", {item}")
    if rest := re.compile(r",[ \t]*(#.*)?(?=\n)").match(text, end):
        return tree.insert(rest.end(), f"\n{indent}{item},")
    if rest := re.compile(r"[ \t]*#.*").match(text, end):
        return tree.replace(Span(*rest.span()), f",{rest[0]}\n{indent}{item}")
    return tree.insert(end, f",\n{indent}{item}")


def extend(tree: Tree, value: ast.expr, item: str) -> Edit:
    """One more item for an expression that gives a list."""
    match value:
        case ast.List():
            return append(tree, value, item)
        case ast.Constant(None):
            return tree.replace(value, f"[{item}]")
    return tree.replace(tree.outer_span(value), f"[*{operand(tree, value)}, {item}]")


def remove_statements(tree: Tree, doomed: Collection[ast.stmt]) -> list[Edit]:
    """An `if` that is left with nothing to do goes too."""
    text = tree.script.text
    gone = {statement for statement in doomed if _has_own_lines(tree, statement)}
    edits = [tree.replace(statement, "pass") for statement in doomed if statement not in gone]
    for branch in reversed(find(ast.If, tree.root) if gone else []):
        if tree.text(branch).startswith("if") and _is_emptied(tree, branch, gone):
            gone = {node for node in gone if branch not in tree.ancestors(node)} | {branch}
    for statement in sorted(gone, key=tree.span):
        block, (start, end) = tree.block(statement), tree.span(statement)
        rest = text[end : tree.lines(statement).end]
        if block is not tree.root.body and block[0] is statement and gone.issuperset(block):
            edits.append(tree.replace(statement, "pass"))
        elif rest.strip():
            edits.append(tree.replace(Span(start, end + len(rest) - len(rest.lstrip())), ""))
        else:
            edits.append(tree.replace(tree.lines(statement), ""))
    return edits


def _has_own_lines(tree: Tree, statement: ast.stmt) -> bool:
    rest = tree.code[tree.span(statement).end : tree.lines(statement).end]
    return tree.indent(statement) is not None and not rest.strip()


def only_asks(test: ast.expr) -> bool:
    calls = (last_name(call.func) for call in find(ast.Call, test))
    return all(map(_ONLY_ASKS.fullmatch, calls)) and not find(ast.NamedExpr, test)


def _is_emptied(tree: Tree, branch: ast.If, gone: set[ast.stmt]) -> bool:
    return (
        gone.issuperset(branch.body)
        and "#" not in tree.text(branch)
        and only_asks(branch.test)
        and all(
            s in gone or (isinstance(s, ast.If) and _is_emptied(tree, s, gone))
            for s in branch.orelse
        )
    )


def import_module(
    tree: Tree, module: str, use: Located, above: ast.stmt | None = None
) -> list[Edit]:
    """Unless it is there for `use`, `import module`: above that statement, or above all code."""
    if any(
        f"{alias.name}.".startswith(f"{module}.") and not alias.asname
        for statement in tree.root.body
        if isinstance(statement, ast.Import) and statement.lineno < use.lineno
        for alias in statement.names
    ):
        return []
    preamble = re.compile(r"""[rRuU]?["']|from __future__""")
    above = above or next(s for s in tree.root.body if not preamble.match(tree.text(s)))
    first = next(iter(getattr(above, "decorator_list", ())), above)
    return [tree.insert(tree.lines(first).start, f"import {module}\n")]


def prefixed(tree: Tree, call: ast.Call, prefix: str) -> list[Edit]:
    """Text before a call. Arguments that are aligned with its bracket move along."""
    text, bracket = tree.script.text, _brackets(tree, call).start
    column = " " * (bracket - text.rfind("\n", 0, bracket))
    later = [item for item in items_of(call) if tree.indent(item) is not None]
    is_aligned = all(tree.indent(item) == column for item in later)
    is_flat = all(item.lineno == item.end_lineno for item in items_of(call))
    moved = [tree.lines(item).start for item in later] if is_aligned and is_flat else []
    return [
        tree.insert(tree.outer_span(call).start, prefix),
        *(tree.insert(at, " " * len(prefix)) for at in moved),
    ]
