"""Python that is newer than the interpreter which reads it.

Each newer form is respelled in Python 3.10, byte for byte in its place, so that the interpreter's
own parser gives the tree, the positions and the first real error.
"""

import ast
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field

from migrator.core.regex import lazy_regex

_OPENING = rb"""(?P<prefix>(?<![\w\x80-\xff])(?i:[ft]r?|r[ftb]?|br?|u)|)(?P<quote>'''|\"\"\"|'|")"""
_STRING = re.compile(_OPENING)
_TOKEN = re.compile(_OPENING + rb"|#.*|!=|[][(){}!:,]|\bfor\b")
_GAP = re.compile(rb"(?:[ \t\f]|\\\n)*")
_GAP_IN_BRACKETS = re.compile(rb"(?:\s|\\\n|#.*)*")
_NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
_GENERIC = re.compile(rb"\b(def|class)[ \t]+" + _NAME + rb"[ \t]*(?=\[)")
_ALIAS = re.compile(rb"(?m)(?:^|[;:])[ \t]*(type[ \t]+(" + _NAME + rb")[ \t]*)(?=[\[=])")
_HANDLER = re.compile(rb"(?m)^[ \t]*except\b[ \t]*(\*?)")
_STARRED_ANNOTATION = re.compile(rb"[(,]\s*\*\s*" + _NAME + rb"\s*:\s*(\*)")
_SUBSCRIPT = re.compile(rb"[\w\x80-\xff)\]]\[")
_LAZY = re.compile(rb"(?m)(?:^|[;:])[ \t]*(lazy[ \t]+(import|from))\b")
_STARS = re.compile(rb"\s*(\*\*?)")
_AFTER_FIELD = re.compile(rb"(?:!([rsa])(?:\s|#.*)*)?([:}])")


@dataclass
class _Field:
    start: int
    end: int
    conversion: int
    spec: "list[str | _Field] | None"


@dataclass
class _Brackets:
    start: int
    end: int = 0
    commas: list[int] = field(default_factory=list)
    is_comprehension: bool = False


_Strings = dict[tuple[int, int], tuple[list[str | _Field], tuple[int, int]]]
"""The parts and the end of each f-string, by the position of what stands in for it."""


class Respelled:
    def __init__(self, text: str) -> None:
        self._source = text.encode()
        self._line_starts = [0, *(found.end() for found in re.finditer(b"\n", self._source))]
        self._result = bytearray(self._source)
        self._code = bytearray(self._source)
        """Without strings and comments."""
        self._brackets: dict[int, _Brackets] = {}
        self._strings: _Strings = {}
        self._handlers: dict[int, int] = {}
        # The parser has the better words for a string that is broken.
        with suppress(SyntaxError, ValueError, RecursionError):
            self._scan(0, is_field=False)
        self._respell_statements()
        self.text = self._result.decode()

    def restore(self, tree: ast.Module) -> ast.Module:
        """Puts the f-strings and the tuples of exceptions back into the tree of `text`."""
        restored: ast.Module = _Restorer(self._strings, self._handlers).visit(tree)
        return ast.fix_missing_locations(restored)

    def _scan(self, offset: int, *, is_field: bool) -> int:
        """To the end of the file, or of the expression of a replacement field."""
        opened: list[_Brackets] = []
        while token := _TOKEN.search(self._source, offset):
            word, offset = token[0], token.end()
            if token["quote"]:
                offset = self._adjacent_strings(token, is_nested=is_field or bool(opened))
                _blank(self._code, token.start(), offset, b"0")
            elif word.startswith(b"#"):
                _blank(self._code, token.start(), offset)
            elif word in (b"(", b"[", b"{"):
                opened.append(_Brackets(token.start()))
            elif not opened:
                if is_field and word in (b"}", b"!", b":"):
                    return token.start()
            elif word in (b")", b"]", b"}"):
                opened[-1].end = offset
                self._brackets[opened[-1].start] = opened[-1]
                opened.pop()
            elif word == b",":
                opened[-1].commas.append(token.start())
            elif word == b"for" and not opened[-1].is_comprehension:
                opened[-1].is_comprehension = True
                stars = _STARS.match(self._code, opened[-1].start + 1)
                if stars and not opened[-1].commas:
                    _blank(self._result, *stars.span(1))
        if is_field:
            raise SyntaxError
        return len(self._source)

    def _adjacent_strings(self, first: re.Match[bytes], *, is_nested: bool) -> int:
        """`f"a{x}b{y}"` becomes `(_[x] [y])`, which keeps each expression where it is."""
        parts: list[str | _Field] = []
        prefixes = b""
        opening: re.Match[bytes] | None = first
        start = end = first.start()
        while opening:
            prefixes += opening["prefix"].lower()
            end = self._contents(opening, opening.end(), parts, is_spec=False)
            gap = (_GAP_IN_BRACKETS if is_nested else _GAP).match(self._source, end)
            opening = _STRING.match(self._source, gap.end() if gap else end)
        if re.search(rb"[ft]", prefixes) and b"b" not in prefixes:
            kept = [(f.start, f.end, self._result[f.start : f.end]) for f in _fields(parts)]
            _blank(self._result, start, end, b"(_")
            self._result[end - 1 : end] = b")"
            for begin, finish, expression in kept:
                self._result[begin - 1 : finish + 1] = b"[" + expression + b"]"
            self._strings[self._position(start + 1)] = (parts, self._position(end))
        return end

    def _contents(
        self, opening: re.Match[bytes], offset: int, parts: list[str | _Field], *, is_spec: bool
    ) -> int:
        prefix, quote = opening["prefix"].lower(), opening["quote"]
        has_fields, raw = bool(prefix.strip(b"rbu")), b"r" * (b"r" in prefix)
        escape = rb"\\[^{}]|\\" if has_fields else rb"\\."
        other = rb"[^{}\\]" if has_fields else rb"[^\\]"
        pieces = [escape, b"(?!" + quote + b")" + (other if quote[1:] else rb"(?!\n)" + other)]
        if has_fields:
            pieces[:0] = [rb"\\N\{[^}]*\}"] * (not raw) + [rb"\{\{|\}\}"] * (not is_spec)
        literal = lazy_regex(b"(?:" + b"|".join(pieces) + b")*+", re.DOTALL)
        while found := literal.match(self._source, offset):
            text = re.sub(rb"([{}])\1", rb"\1", found[0]) if has_fields else found[0]
            if text and b"b" not in prefix:
                parts.append(ast.literal_eval((raw + quote + text + b" " + quote).decode())[:-1])
            offset = found.end()
            closing = b"}" if is_spec else quote
            if self._source.startswith(closing, offset):
                return offset + len(closing)
            if not self._source.startswith(b"{", offset):
                break
            offset = self._field(opening, offset + 1, parts)
        raise SyntaxError

    def _field(self, opening: re.Match[bytes], start: int, parts: list[str | _Field]) -> int:
        end = self._scan(start, is_field=True)
        after = _AFTER_FIELD.match(self._source, end)
        if after is None:
            raise SyntaxError
        conversion, offset = ord(after[1]) if after[1] else -1, after.end()
        spec: list[str | _Field] | None = [] if after[2] == b":" else None
        if spec is not None:
            offset = self._contents(opening, offset, spec, is_spec=True)
        if (expression := self._code[start:end].rstrip()).endswith(b"="):
            parts.append(self._source[start:end].decode())
            end = start + len(expression) - 1
            conversion = ord("r") if conversion < 0 and spec is None else conversion
        parts.append(_Field(start, end, conversion, spec))
        return offset

    def _respell_statements(self) -> None:
        code, result = bytes(self._code), self._result
        for found in _GENERIC.finditer(code):
            if end := self._type_parameters(found.end()):
                rest = re.compile(rb"[ \t]*\(").match(code, end)
                _blank(result, found.end(), rest.end() if rest else end, b"(")
                if not rest and found[1] == b"class":
                    result[end - 1 : end] = b")"
        for found in _ALIAS.finditer(code):
            # An annotation, like an alias, leaves its value alone.
            start, end = found.span(1)
            closed = self._type_parameters(end)
            if equals := re.compile(rb"[ \t]*=").match(code, closed or end):
                _blank(result, start, end, found[2] + b":")
                result[equals.end() - 1 : equals.end()] = b"|" if closed else b" "
                if closed:
                    _blank(result, end + 1, closed - 1)
        for found in _LAZY.finditer(code):
            _blank(result, *found.span(1), found[2])
        for found in _HANDLER.finditer(code):
            _blank(result, *found.span(1))
            self._respell_handler(code, found.end())
        for found in _STARRED_ANNOTATION.finditer(code):
            _blank(result, *found.span(1))
        for brackets in self._brackets.values():
            if brackets.start and _SUBSCRIPT.match(code, brackets.start - 1):
                items = (_STARS.match(code, at + 1) for at in (brackets.start, *brackets.commas))
                for stars in filter(None, items):
                    _blank(result, *stars.span(1))

    def _respell_handler(self, code: bytes, offset: int) -> None:
        """`except A, B:` becomes `except A| B:`."""
        commas = []
        while found := re.compile(rb"[(\[,:\n]").search(code, offset):
            offset = found.end()
            if found.start() in self._brackets:
                offset = self._brackets[found.start()].end
            elif found[0] == b",":
                commas.append(found.start())
            else:
                break
        if found and found[0] == b":" and commas and b" as " not in code[commas[0] : offset]:
            is_trailing = not code[commas[-1] + 1 : offset - 1].strip()
            self._handlers[self._position(commas[0])[0]] = len(commas) - is_trailing
            for comma in commas:
                self._result[comma] = ord(" " if is_trailing and comma == commas[-1] else "|")

    def _type_parameters(self, offset: int) -> int:
        """The end of a valid list of them that starts here, or 0."""
        brackets = self._brackets.get(offset)
        if brackets is None:
            return 0
        bounds = [offset, *brackets.commas, brackets.end - 1]
        items = [(bounds[i] + 1, end) for i, end in enumerate(bounds[1:])]
        if items[1:] and not self._code[slice(*items[-1])].strip():
            items.pop()
        for start, end in items:
            parameter = re.sub(rb"(\A\s*|=\s*)\*\*?", rb"\1", self._code[start:end])
            try:
                ast.parse(b"def f(" + parameter + b"\n,): pass")
            except SyntaxError:
                return 0
        return brackets.end

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]


class _Restorer(ast.NodeTransformer):
    def __init__(self, strings: _Strings, handlers: dict[int, int]) -> None:
        self._strings = strings
        self._handlers = handlers

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        if node.type and node.lineno in self._handlers:
            kinds = [node.type]
            while len(kinds) <= self._handlers[node.lineno] and isinstance(kinds[0], ast.BinOp):
                kinds[:1] = [kinds[0].left, kinds[0].right]
            node.type = ast.copy_location(ast.Tuple(kinds, ast.Load()), node.type)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.expr) -> ast.AST:
        if (node.lineno, node.col_offset) not in self._strings:
            return self.generic_visit(node)
        parts, (line, column) = self._strings[node.lineno, node.col_offset]
        values = []
        while isinstance(node, ast.Subscript):
            values.append(self.visit(node.slice))
            node = node.value
        string = ast.copy_location(_joined(parts, values), node)
        string.col_offset, string.end_lineno, string.end_col_offset = (
            node.col_offset - 1,
            line,
            column,
        )
        return string

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.visit_Subscript(node)


def _joined(parts: list[str | _Field], values: list[ast.expr]) -> ast.JoinedStr:
    """Takes the expressions from the end of `values`."""
    nodes: list[ast.expr] = []
    for part in parts:
        if isinstance(part, _Field):
            value = values.pop()
            spec = None if part.spec is None else _joined(part.spec, values)
            nodes.append(ast.FormattedValue(value, part.conversion, spec))
        elif nodes and isinstance(last := nodes[-1], ast.Constant):
            last.value = f"{last.value!s}{part}"
        elif part:
            nodes.append(ast.Constant(part))
    return ast.JoinedStr(nodes)


def _fields(parts: list[str | _Field]) -> list[_Field]:
    own = (part for part in parts if isinstance(part, _Field))
    return [each for part in own for each in (part, *_fields(part.spec or []))]


def _blank(text: bytearray, start: int, end: int, lead: bytes = b"") -> None:
    text[start:end] = lead + re.sub(rb".", b" ", text[start + len(lead) : end])
