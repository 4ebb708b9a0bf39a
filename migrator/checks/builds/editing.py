"""Edits to lists, calls and statements that keep the layout and every comment."""

import re
from collections.abc import Collection, Iterable, Sequence

import libcst as cst

from migrator.core.fixes import Edit, Span
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, last_name

Display = cst.List | cst.Tuple
_COMMA = re.compile(r"(?:\s|\\\n|#.*\n)*(,[ \t]*)")
_GONE = "\0"
_ONLY_ASKS = re.compile(r"\w*Version|parse\w*|int|float|system|get|getenv|startswith|is_available")


def outer_span(module: Module, node: cst.BaseExpression) -> Span:
    if node.lpar:
        return Span(module.span(node.lpar[0]).start, module.span(node.rpar[-1]).end)
    return module.span(node)


def quoted(module: Module, text: str) -> str:
    """A string literal in the quotes that the file mostly uses."""
    code = module.script.text
    return f'"{text}"' if code.count('"') > code.count("'") else f"'{text}'"


def operand(module: Module, node: cst.BaseExpression) -> str:
    text = module.script.slice(outer_span(module, node))
    binds_loosely = isinstance(node, cst.IfExp | cst.BooleanOperation | cst.Lambda)
    return f"({text})" if binds_loosely and not node.lpar else text


def inside(module: Module, node: cst.CSTNode) -> Span:
    """A literal without its quotes."""
    start, end = module.span(node)
    if isinstance(node, cst.SimpleString):
        return Span(start + len(node.prefix) + len(node.quote), end - len(node.quote))
    return Span(start, end)


def remove_items(
    module: Module, display: Display, doomed: Collection[int], others: Iterable[Edit] = ()
) -> list[Edit]:
    """The result replaces the whole list, and so has to make the `others` inside it too."""
    text = module.script.text
    whole = outer_span(module, display)
    spans = [outer_span(module, element.value) for element in display.elements]
    commas = [_COMMA.match(text, span.end, whole.end) for span in spans]
    kept = [index for index in range(len(spans)) if index not in doomed]
    cuts = [spans[index] for index in doomed]
    cuts += [Span(*comma.span(1)) for index in doomed if (comma := commas[index])]
    needs_comma = isinstance(display, cst.Tuple) and len(kept) == 1
    if kept and not commas[-1] and not needs_comma and (comma := commas[kept[-1]]):
        cuts.append(Span(*comma.span(1)))
    marked = list(module.script.slice(whole))
    for edit in others:
        start, end = edit.start - whole.start, edit.end - whole.start
        marked[start:end] = [edit.text, *[""] * (end - start - 1)]
    for start, end in cuts:
        marked[start - whole.start : end - whole.start] = _GONE * (end - start)
    if needs_comma and not commas[kept[0]]:
        marked[spans[kept[0]].end - whole.start - 1] += ","
    result = "".join(marked)
    result = re.sub(r"(?m)^[ \t]*\0[\0 \t]*\n", "", result)
    # An item that was aligned with a lost first one moves up to the bracket.
    column = whole.start - text.rfind("\n", 0, whole.start)
    result = re.sub(rf"\A([\[(])\0[\0 \t]*\n {{{column}}}(?=[^\s#])", r"\1", result)
    result = re.sub(r"(?m)[ \t]*\0[\0 \t]*$", "", result)
    result = re.sub(r"(?<=[^\s\0])\0+(?=#)", "  ", result)
    # A closing bracket that has lost its line joins the line above, unless that has a comment.
    result = re.sub(r"(?m)^([^#\n]*[^#\s\\])\s*\n[ \t]*\0+([\])])\Z", r"\1\2", result)
    result = re.sub(r"(?<=,) +\0+(?=[\])]\Z)", "", result).replace(_GONE, "")
    if not kept and not result[1:-1].strip():
        result = result[0] + result[-1]
    if isinstance(display, cst.Tuple) and not display.lpar and not kept:
        result = "()"
    return [module.replace(whole, result)]


def remove_statements(module: Module, doomed: Sequence[cst.CSTNode]) -> list[Edit]:
    """Small statements and loops. An `if` that is left with nothing to do goes too."""
    lines = {module.parent(statement): statement for statement in doomed}
    gone: set[cst.CSTNode] = {
        line for line in lines if isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1
    }
    gone |= {loop for loop in doomed if isinstance(loop, cst.For)}
    edits = [module.replace(s, "pass") for s in doomed if gone.isdisjoint((s, module.parent(s)))]
    for branch in reversed(module.find(cst.If)):
        if not isinstance(module.parent(branch), cst.If) and _is_emptied(module, branch, gone):
            gone = {node for node in gone if branch not in module.ancestors(node)} | {branch}
    text = module.script.text
    for node in sorted(gone, key=module.span):
        block = module.parent(node)
        start, end = module.span(node)
        rest = text[end:].partition("\n")[0]
        siblings = block.body if isinstance(block, cst.IndentedBlock) else ()
        if siblings and siblings[0] is node and gone.issuperset(siblings):
            edits.append(module.replace(node, "pass"))
        elif rest.strip():
            edits.append(module.replace(Span(start, end + len(rest) - len(rest.lstrip())), ""))
        else:
            line = Span(text.rfind("\n", 0, start) + 1, min(end + len(rest) + 1, len(text)))
            edits.append(module.replace(line, ""))
    return edits


def _is_emptied(module: Module, branch: cst.If | cst.Else, gone: set[cst.CSTNode]) -> bool:
    if not gone.issuperset(branch.body.body) or "#" in module.text(branch):
        return False
    if isinstance(branch, cst.Else):
        return True
    calls = [c for c in module.find(cst.Call, branch) if branch.test in (c, *module.ancestors(c))]
    return (
        all(_ONLY_ASKS.fullmatch(last_name(call.func)) for call in calls)
        and ":=" not in module.text(branch.test)
        and (branch.orelse is None or _is_emptied(module, branch.orelse, gone))
    )


def append(module: Module, parent: cst.List | cst.Call | cst.Dict, item: str) -> Edit:
    """A last item or argument, on a line of its own if the one before has that."""
    items = parent.args if isinstance(parent, cst.Call) else parent.elements
    if not items:
        return module.insert(module.span(parent).end - 1, item)
    text = module.script.text
    start, end = module.span(items[-1]).start, outer_span(module, items[-1].value).end
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    if indent.strip():
        return module.insert(end, f", {item}")
    if rest := re.compile(r",[ \t]*(#.*)?(?=\n)").match(text, end):
        return module.insert(rest.end(), f"\n{indent}{item},")
    if rest := re.compile(r"[ \t]*#.*").match(text, end):
        return module.replace(Span(*rest.span()), f",{rest[0]}\n{indent}{item}")
    return module.insert(end, f",\n{indent}{item}")


def extend(module: Module, value: cst.BaseExpression, item: str) -> Edit:
    """One more item for an expression that gives a list."""
    if isinstance(value, cst.List):
        return append(module, value, item)
    if last_name(value) == "None":
        return module.replace(value, f"[{item}]")
    return module.replace(outer_span(module, value), f"[*{operand(module, value)}, {item}]")


def import_os(module: Module) -> list[Edit]:
    """Makes `os` usable from the first statement after the imports."""
    body = module.tree.body
    lines = [line for line in body if isinstance(line, cst.SimpleStatementLine)]
    if "os" in Names.of(module).imports.get("os", ()) and any(
        re.match(r"import (.*, *)?os(\.path)?\s*(,|$)", module.text(line.body[0])) for line in lines
    ):
        return []
    preamble = re.compile(r"""[rRuU]?["']|from __future__""")
    first = next(line for line in body if not preamble.match(module.text(line)))
    decorators = getattr(first, "decorators", ())
    return [module.insert(module.span(decorators[0] if decorators else first).start, "import os\n")]


def respelled(module: Module, string: cst.CSTNode, text: str) -> Edit:
    assert isinstance(string, cst.SimpleString)
    return module.replace(string, f"{string.prefix}{string.quote}{text}{string.quote}")
