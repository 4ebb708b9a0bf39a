"""A Python script with its tree, and the edits that are collected for it."""

import ast
import re
from collections.abc import Sequence

from migrator.core.edits import consistent
from migrator.core.fixes import Edit, Span
from migrator.program.ffi.obstacle import Obstacle
from migrator.syntax.scripts import Script, parse_python

Node = ast.expr | ast.stmt | ast.keyword
_COMMA = re.compile(r"\s*,[ \t]*")


class PythonText:
    def __init__(self, script: Script) -> None:
        self.path, self.text = script.path, script.text
        self.edits: list[Edit] = []
        try:
            self.tree = parse_python(self.text)
        except (SyntaxError, ValueError) as error:
            raise Obstacle(
                self.path, Span(0, 0), "the script is not valid Python 3", "Port it to Python 3."
            ) from error
        self._starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        self.nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def span(self, node: Node) -> Span:
        end = self._offset(node.end_lineno or 1, node.end_col_offset or 0)
        return Span(self._offset(node.lineno, node.col_offset), end)

    def obstacle(self, node: Node, message: str, help: str) -> Obstacle:
        start, end = self.span(node)
        first_line = self.text[start:end].partition("\n")[0]
        return Obstacle(self.path, Span(start, start + len(first_line)), message, help)

    def rendered(self, node: Node) -> str:
        """The node's text, with the edits that it has had so far."""
        position, end = self.span(node)
        pieces = []
        for edit in consistent(e for e in self.edits if position <= e.start and e.end <= end):
            pieces += [self.text[position : edit.start], edit.text]
            position = edit.end
        return "".join(pieces) + self.text[position:end]

    def operand(self, node: ast.expr) -> str:
        is_loose = isinstance(node, ast.IfExp | ast.BoolOp)
        return f"({self.rendered(node)})" if is_loose else self.rendered(node)

    def quoted(self, text: str) -> str:
        quote = "'" if self.text.count("'") >= self.text.count('"') else '"'
        return repr(text) if re.search(r"""['"\\]""", text) else quote + text + quote

    def listed(self, texts: Sequence[str]) -> str:
        return f"[{', '.join(map(self.quoted, texts))}]"

    def is_free(self, name: str) -> bool:
        return not any(isinstance(node, ast.Name) and node.id == name for node in self.nodes)

    def imports(self, module: str, *, but: ast.stmt | None = None) -> bool:
        """Whether an `import` at the top level binds the module's own name."""
        return any(
            alias.name.partition(".")[0] == module and not alias.asname
            for statement in self.tree.body
            if isinstance(statement, ast.Import) and statement is not but
            for alias in statement.names
        )

    def indentation(self, node: Node) -> str:
        line = self.text[self._starts[node.lineno - 1] : self.span(node).start]
        return line[: len(line) - len(line.lstrip())]

    def separator(self, item: Node) -> str:
        """What goes between `item` and a new neighbour."""
        indentation = self.indentation(item)
        return f",\n{indentation}" if len(indentation) == item.col_offset else ", "

    def replace(self, target: Node | Span, text: str) -> None:
        start, end = target if isinstance(target, Span) else self.span(target)
        inside = [e for e in self.edits if start <= e.start and e.end <= end and start < end]
        self.edits = [e for e in self.edits if e not in inside]
        self.edits.append(Edit(self.path, start, end, text))

    def insert(self, offset: int, text: str) -> None:
        self.edits.append(Edit(self.path, offset, offset, text))

    def remove_items(self, items: Sequence[Node], doomed: Sequence[Node]) -> None:
        """Takes arguments out of a call, or elements out of a list."""
        for index, item in enumerate(items):
            if item not in doomed:
                continue
            start, end = self.span(item)
            comma = _COMMA.match(self.text, end)
            end = comma.end() if comma else end
            if self.separator(item) != ", " and self.text.startswith("\n", end):
                start, end = self._starts[item.lineno - 1], end + 1
            elif index and all(later in doomed for later in items[index:]):
                start, end = self.span(items[index - 1]).end, self.span(item).end
            self.replace(Span(start, end), "")

    def remove_statement(self, statement: ast.stmt) -> None:
        parent = self.parents[statement]
        blocks = (getattr(parent, name, []) for name in ("body", "orelse", "finalbody"))
        start, end = self.span(statement)
        rest = self.text[end:].partition("\n")[0]
        if [statement] in blocks or self.separator(statement) == ", " or ";" in rest:
            self.replace(statement, "pass")
        else:
            end = min(end + len(rest) + 1, len(self.text))
            self.replace(Span(start - statement.col_offset, end), "")

    def _offset(self, line: int, column: int) -> int:
        start = self._starts[line - 1]
        before = self.text[start : start + column].encode(errors="replace")[:column]
        return start + len(before.decode(errors="ignore"))
