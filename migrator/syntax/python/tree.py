"""A Python module: Python's own syntax tree, with offsets and scopes. Edits go to the text."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import TypeVar

from migrator.core.fixes import Edit, Span
from migrator.core.grouping import group_by
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.python.strings import Piece, stretches
from migrator.syntax.python.walking import bound_name as bound_name
from migrator.syntax.python.walking import nodes_of, walked
from migrator.syntax.scripts import Script, check_python, parse_python, python_code

T = TypeVar("T")
N = TypeVar("N", bound=ast.AST)
Located = ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias
Display = ast.List | ast.Tuple

ASYNC_NAME = "asyn_"
"""How the tree spells `async` where it is a name, as Python allowed until 3.7."""
_ASYNC_NAME = lazy_regex(r"\basync\b(?!\s+(def|for|with)\b)")
_PRINT_STATEMENT = lazy_regex(r"(?m)(^|[:;])([ \t]*print) (?= *[\w'\"\[{])")
_CLOSING = lazy_regex(r"(?:\s|\\\n|#.*\n)*\)")
_SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})


class Tree:
    def __init__(self, script: Script, root: ast.Module) -> None:
        self.script, self.memo = script, script.memo
        self.root = root
        self._parents, self._spelled = walked(root)
        self._mentions: dict[str, list[ast.expr]] = {}
        self._bindings: dict[str, dict[ast.AST, list[ast.AST]]] = {}
        self._pieces: dict[ast.AST, list[ast.expr]] = {}
        self._imports: dict[ast.expr, str] = {}

    @staticmethod
    @remembered
    def of(script: Script) -> "Tree | None":
        """Sees through `print` statements and `async` as a name, so that old callers are found."""
        root: ast.Module | SyntaxError | None = script.module()
        if root is None:
            text = _ASYNC_NAME.sub(ASYNC_NAME, script.text)
            root = _parse(_PRINT_STATEMENT.sub(r"\1\2,", text), parse_python)
        return None if isinstance(root, SyntaxError) else Tree(script, root)

    @cached_property
    def code(self) -> str:
        """The text with its comments and strings blank."""
        return python_code(self.script.text)

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while (parent := self._parents.get(node)) is not None:
            yield parent
            node = parent

    def node_at(self, offset: int) -> ast.expr | ast.stmt | None:
        """The innermost statement or expression that holds the offset."""
        nodes = (node for node in reversed(self._parents) if isinstance(node, ast.expr | ast.stmt))
        line = bisect_right(self._starts, offset)
        near = (node for node in nodes if node.lineno <= line <= (node.end_lineno or line))
        return next((node for node in near if offset in range(*self.span(node))), None)

    def outermost(self, statement: ast.stmt) -> ast.stmt:
        """The statement of the module's own block that holds this one, or is it."""
        way = {statement, *self.ancestors(statement)}
        return next(each for each in self.root.body if each in way)

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statement with its neighbours."""
        parent = self.parent(statement)
        blocks = (getattr(parent, name, []) for name in ("body", "orelse", "finalbody"))
        return next(block for block in blocks if statement in block)

    def call_of(self, node: ast.AST) -> ast.Call | None:
        """The call in which the node is what gets called."""
        parent = self.parent(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def member_of(self, node: ast.AST) -> str:
        """The `name` of `node.name`."""
        parent = self.parent(node)
        return parent.attr if isinstance(parent, ast.Attribute) else ""

    def class_around(self, node: ast.AST) -> ast.ClassDef | None:
        above = self._parents.get(node)
        while above is not None and not isinstance(above, ast.ClassDef):
            above = self._parents.get(above)
        return above

    def assigned_name(self, value: ast.AST) -> str:
        """The `name` of `name = value`."""
        match self.parent(value):
            case ast.Assign([ast.Name(name)]):
                return name
        return ""

    def is_in_f_string(self, node: ast.AST) -> bool:
        """Before Python 3.12, the place of such a node is not reliable."""
        return any(isinstance(above, ast.JoinedStr) for above in self.ancestors(node))

    def scope(self, node: ast.AST) -> ast.AST:
        while (parent := self._parents.get(node)) is not None:
            if type(parent) in _SCOPES and node not in getattr(parent, "bases", ()):
                return parent
            node = parent
        return self.root

    def bindings(self, name: str, at: ast.AST) -> list[ast.AST]:
        """What gives `name` its value, in the nearest scope that does."""
        if (by_scope := self._bindings.get(name)) is None:
            binders = filter(bound_name, self._spelled.get(name, ()))
            by_scope = self._bindings[name] = group_by(binders, self.scope)
        if not by_scope:
            return []
        scope = self.scope(at)
        while not (found := by_scope.get(scope)) and scope is not self.root:
            scope = self.scope(scope)
            while isinstance(scope, ast.ClassDef):
                scope = self.scope(scope)
        return found or []

    def mentions(self, word: str) -> list[ast.expr]:
        """The names, attributes and strings that are spelled so."""
        if (found := self._mentions.get(word)) is None:
            spelled = self._spelled.get(word, ())
            found = self._mentions[word] = [node for node in spelled if isinstance(node, ast.expr)]
        return found

    def imported(self, alias: ast.alias) -> str:
        """The dotted name that an import binds. A relative one starts with its dots."""
        statement = self.parent(alias)
        if isinstance(statement, ast.ImportFrom):
            module = f"{statement.module}." if statement.module else ""
            return "." * statement.level + module + alias.name
        return alias.name if alias.asname else alias.name.partition(".")[0]

    def full_name(self, node: ast.expr) -> str:
        """`torch.nn.Module` for `nn.Module`; empty for what does not come from an import."""
        if isinstance(node, ast.Attribute):
            owner = self.full_name(node.value)
            return owner and f"{owner}.{node.attr}"
        if isinstance(node, ast.Name) and node not in self._imports:
            bindings = self.bindings(node.id, node) if node.id in self._imported_words else ()
            aliases = [binding for binding in bindings if isinstance(binding, ast.alias)]
            self._imports[node] = self.imported(aliases[0]) if aliases else ""
        return self._imports.get(node, "")

    def own_name(self, node: ast.expr) -> str:
        """`Variable` for the `V` of `import Variable as V`; otherwise its last name."""
        return self.full_name(node).rpartition(".")[2] or last_name(node)

    def span(self, node: Located) -> Span:
        if isinstance(node, Piece):
            return node.span
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return Span(self._offset(node.lineno, node.col_offset), end)

    def outer_span(self, node: Located) -> Span:
        """With the parentheses around it, which `span` leaves out."""
        start, end = self.span(node)
        parent = self.parent(node)
        limit = self.span(parent).end - 1 if isinstance(parent, ast.Call) else len(self.code)
        while isinstance(node, ast.expr) and (
            closing := _CLOSING.match(self.script.text, end, limit)
        ):
            opening = self.code.rfind("(", 0, start)
            if opening < 0 or self.code[opening + 1 : start].strip(" \t\n\\"):
                break
            start, end = opening, closing.end()
        return Span(start, end)

    def pieces(self, node: ast.expr) -> list[ast.expr]:
        """The string itself if it is one plain literal, else its pieces. Other nodes have none."""
        is_string = literal(node) is not None or isinstance(node, ast.JoinedStr)
        if not is_string or isinstance(self.parent(node), ast.JoinedStr):
            return []
        spans = stretches(self.script.text, self.span(node))
        if self.is_in_f_string(node) and list(map(self.script.slice, spans)) != [literal(node)]:
            return []
        if len(spans) == 1 and isinstance(node, ast.Constant):
            return [node]
        if node not in self._pieces:
            self._pieces[node] = []
            for span in spans:
                piece = ast.copy_location(Piece(), node)
                piece.span, self._parents[piece] = span, node
                self._pieces[node].append(piece)
        return self._pieces[node]

    def inside(self, node: ast.expr) -> Span:
        """A plain string literal without its quotes."""
        span = self.span(node)
        return stretches(self.script.text, span)[0] if self.pieces(node) == [node] else span

    def lines(self, node: Located) -> Span:
        """The whole lines that the node is on."""
        return Span(self._starts[node.lineno - 1], self._starts[node.end_lineno or node.lineno])

    def above_comments(self, statement: ast.stmt) -> int:
        """Where the statement starts, with its decorators and the comments right above it."""
        decorators = getattr(statement, "decorator_list", [])
        start = self.lines(decorators[0] if decorators else statement).start
        for line in reversed(self.script.text[: start - 1].split("\n") if start else []):
            if not line.lstrip().startswith("#"):
                break
            start -= len(line) + 1
        return start

    def text(self, node: Located) -> str:
        return self.script.slice(self.span(node))

    def indent(self, node: Located) -> str | None:
        """None unless the node is the first thing on its line."""
        start = self.outer_span(node).start
        before = self.script.text[self.script.text.rfind("\n", 0, start) + 1 : start]
        return None if before.strip() else before

    def replace(self, target: Located | Span, text: str) -> Edit:
        start, end = target if isinstance(target, Span) else self.span(target)
        return Edit(self.script.path, start, end, text)

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self.script.path, offset, offset, text)

    @cached_property
    def _imported_words(self) -> set[str]:
        return set(map(bound_name, find(ast.alias, self.root)))

    @cached_property
    def _starts(self) -> list[int]:
        text = self.script.text
        return [0, *(match.end() for match in re.finditer("\n", text)), len(text)]

    def _offset(self, line: int, column: int) -> int:
        start = self._starts[line - 1]
        # The parser counts bytes.
        before = self.script.text[start : start + column].encode(errors="replace")[:column]
        return start + len(before.decode(errors="ignore"))


def find(kind: type[N], *within: ast.AST) -> list[N]:
    return [node for root in within for node in nodes_of(kind, root)]


def literal(node: ast.AST | None) -> str | None:
    """The value of a string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    named = next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
    if named or position is None or position >= len(call.args):
        return named
    is_shifted = any(isinstance(given, ast.Starred) for given in call.args[: position + 1])
    return None if is_shifted else call.args[position]


def last_name(node: ast.AST | None) -> str:
    """The `c` of `a.b.c`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
    return ""


def catches_absence(handler: ast.ExceptHandler) -> bool:
    errors = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception"}
    return handler.type is None or any(last_name(n) in errors for n in ast.walk(handler.type))


def is_literal(node: ast.expr) -> bool:
    """Whether it means the same in any file, and at any time."""
    return all(
        isinstance(part, ast.Constant | ast.Tuple | ast.UnaryOp | ast.BinOp)
        for part in find(ast.expr, node)
    )


@remembered
def syntax_error(script: Script) -> SyntaxError | None:
    found = _parse(script.text, check_python)
    return found if isinstance(found, SyntaxError) else None


def _parse(text: str, parser: Callable[[str], T]) -> T | SyntaxError:
    try:
        return parser(text)
    except SyntaxError as error:
        return error
