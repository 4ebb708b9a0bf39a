"""Reading C++ as the preprocessor does: words and brackets, with no grammar.

Most legacy names are macros, whose arguments need not be expressions. Every function here works on
masked text, which has the same offsets as the file.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex

BOUNDARY = "\x01"
"""Stands on both sides of a macro body, so that no scan runs into the next one."""

WORD = lazy_regex(r"[A-Za-z_]\w*", re.ASCII)
_TOKEN = lazy_regex(r"\w+|::|->|<<<|<<|[=!<>+\-*/%&|^]=|&&|\|\||\+\+|--|\S")
_NEXT_TOKEN = lazy_regex(rf"\s*+({_TOKEN.pattern})")
_SPACE = lazy_regex(r"\s*")
_BRACKET = lazy_regex(r"[()\[\]{}\x01]")
_PLAIN, _OPEN, _CLOSE, _DEPTH = r"[^()\[\]{}\x01]*+", r"[(\[{]", r"[)\]}]", 4
_SHALLOW_GROUP = lazy_regex(
    f"{_OPEN}{_PLAIN}(?:" * _DEPTH + f"{_OPEN}{_PLAIN}{_CLOSE}" + f"{_PLAIN})*+{_CLOSE}" * _DEPTH
)
_NEAR = 512
_WINDOW = 64
_WORD_CHARACTERS = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_IN_WORD = frozenset(_WORD_CHARACTERS)
_PAIRS = frozenset({"::", "->", "<<", "&&", "||", "++", "--", *(f"{c}=" for c in "=!<>+-*/%&|^")})
# A NamedTuple's own constructor is a Python function, and these are the hottest calls of a run.
_new = tuple.__new__
_SEPARATOR = lazy_regex(r"[(\[{,<]")
_NOT_IN_TEMPLATE_ARGUMENTS = lazy_regex(r"[;{}?=)\]\x01]|&&(?!\s*[,>])|\|\||->|[<>(\[]")
_LAUNCH = lazy_regex(r"<<\s*<([^;]*?)>\s*>\s*>(?=\s*\()")
_MODIFIES = lazy_regex(r"\s*(\+\+|--|([-+*/%&|^]|<<|>>)?=(?!=))")
KEYWORDS_BEFORE_OPERAND = frozenset(
    {"return", "else", "do", "case", "throw", "new", "delete", "const", "static", "using"}
)
CONTROL_KEYWORDS = frozenset({"if", "for", "while", "switch", "constexpr"})


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def blanked(code: str, spans: list[Span]) -> str:
    """The spans are in order, and may overlap."""
    pieces = []
    position = 0
    for start, end in spans:
        if end > position:
            start = max(start, position)
            pieces += [code[position:start], " " * (end - start)]
            position = end
    return "".join(pieces) + code[position:]


def word_offsets(code: str, word: str) -> list[int]:
    """Where `word` stands, other than as a part of a longer one."""
    found, end = [], 0
    while (start := code.find(word, end)) >= 0:
        end = start + len(word)
        if code[start - 1 : start] not in _IN_WORD and code[end : end + 1] not in _IN_WORD:
            found.append(start)
    return found


def skip_space(code: str, offset: int) -> int:
    if code[offset : offset + 1].strip():
        return offset
    match = _SPACE.match(code, offset)
    return match.end() if match else offset


def skip_space_back(code: str, offset: int) -> int:
    while offset > 0 and code[offset - 1].isspace():
        start = offset - _WINDOW if offset > _WINDOW else 0
        offset = start + len(code[start:offset].rstrip())
    return offset


def trimmed(code: str, start: int, end: int) -> Span:
    start = min(skip_space(code, start), end)
    return _new(Span, (start, max(start, skip_space_back(code, end))))


def token_after(code: str, offset: int) -> tuple[str, Span]:
    if match := _NEXT_TOKEN.match(code, offset):
        return match[1], _new(Span, match.span(1))
    end = skip_space(code, offset)
    return "", Span(end, end)


def token_before(code: str, offset: int) -> tuple[str, Span]:
    first = offset - _WINDOW if offset > _WINDOW else 0
    while True:
        text = code[first:offset].rstrip() if offset > 0 else ""
        if text[-1:] in _IN_WORD:
            start = len(text.rstrip(_WORD_CHARACTERS))
        else:
            start = len(text) - (2 if text[-2:] in _PAIRS else 1)
        if start > 0 or first == 0:
            break
        first = max(0, first - 4 * (offset - first))  # the token may begin further back
    if not text:
        return "", Span(min(offset, 0), min(offset, 0))
    return text[start:], _new(Span, (first + start, first + len(text)))


def closing_bracket(code: str, opening: int) -> int | None:
    if group := _SHALLOW_GROUP.match(code, opening):
        closing = group.end() - 1
        return closing if code[opening] + code[closing] in ("()", "[]", "{}") else None
    depth = 0
    for match in _BRACKET.finditer(code, opening):
        bracket = match[0]
        if bracket == BOUNDARY:
            break
        depth += 1 if bracket in "([{" else -1
        if depth == 0:
            return match.start() if code[opening] + bracket in ("()", "[]", "{}") else None
    return None


def enclosing_bracket(code: str, offset: int) -> int | None:
    """The innermost bracket that is open at `offset`."""
    depth = 0
    # A pattern cannot search backwards, so the nearest text is turned round.
    for match in _BRACKET.finditer(code[max(0, offset - _NEAR) : offset][::-1]):
        bracket = match[0]
        if bracket == BOUNDARY:
            return None
        depth += 1 if bracket in ")]}" else -1
        if depth < 0:
            return offset - match.end()
    offsets, innermost = _nesting(code) if offset > _NEAR else ([], [None])
    return innermost[bisect_left(offsets, offset)]


def brackets_around(code: str, offset: int) -> Iterator[int]:
    """Those that are open at `offset`, innermost first."""
    opening = enclosing_bracket(code, offset)
    while opening is not None:
        yield opening
        offsets, innermost = _nesting(code)
        opening = innermost[bisect_left(offsets, opening)]


@lru_cache(maxsize=256)
def _nesting(code: str) -> tuple[list[int], list[int | None]]:
    """Where the brackets are, and which one is open before each of them and at the end."""
    offsets = [match.start() for match in _BRACKET.finditer(code)]
    stack: list[int] = []
    innermost: list[int | None] = [None]
    for offset in offsets:
        if code[offset] in "([{":
            stack.append(offset)
        else:
            del stack[0 if code[offset] == BOUNDARY else -1 :]
        innermost.append(stack[-1] if stack else None)
    return offsets, innermost


def enclosing_word(code: str, offset: int) -> str:
    """The token before the innermost open bracket: `f` in `f(a, b)`, and `if` in `if (a)`."""
    return token_before(code, enclosing_bracket(code, offset) or 0)[0]


def braces_around(code: str, offset: int) -> Iterator[int]:
    return (opening for opening in brackets_around(code, offset) if code[opening] == "{")


def parentheses_around(code: str, offset: int) -> Iterator[int]:
    """Up to the first bracket of another kind."""
    return takewhile(lambda opening: code[opening] == "(", brackets_around(code, offset))


def block_end(code: str, offset: int) -> int:
    """The `}` of the innermost braces around `offset`, or else the end of the code."""
    return next((closing_bracket(code, at) for at in braces_around(code, offset)), 0) or len(code)


def statement_start(code: str, offset: int) -> int:
    """Just after the last `;` or brace before `offset`, or else where its macro's body begins."""
    return max(code.rfind(mark, 0, offset) for mark in ";{}" + BOUNDARY) + 1


def after_subscripts(code: str, offset: int) -> int:
    while (bracket := token_after(code, offset))[0] == "[":
        offset = (closing_bracket(code, bracket[1].start) or bracket[1].start) + 1
    return offset


def is_modified(code: str, span: Span) -> bool:
    """Whether an assignment, `++` or `--` applies to `span`."""
    is_stepped = token_before(code, span.start)[0] in ("++", "--")
    return is_stepped or bool(_MODIFIES.match(code, span.end))


def closing_angle(code: str, opening: int) -> int | None:
    """The `>` that closes a template argument list, or None if this `<` cannot open one."""
    depth = 0
    position = opening
    while match := _NOT_IN_TEMPLATE_ARGUMENTS.search(code, position):
        position = match.end()
        if match.group() in ("(", "["):
            close = closing_bracket(code, match.start())
            if close is None:
                break
            position = close + 1
        elif match.group() == "<":
            depth += 1
        elif match.group() == ">":
            depth -= 1
            if depth == 0:
                return match.start()
        else:
            break
    return None


def opening_angle(code: str, closing: int) -> int | None:
    position = closing
    while (position := code.rfind("<", max(0, closing - 500), position)) >= 0:
        if closing_angle(code, position) == closing:
            return position
    return None


def launch_configuration(code: str, opening: Span) -> Span | None:
    """All of `<<<grid, block>>>`, which formatters often split into `<< <` and `>> >`."""
    match = _LAUNCH.match(code, opening.start)
    return Span(*match.span()) if match else None


def split_arguments(code: str, opening: int, closing: int, *, types: bool = False) -> list[Span]:
    """Split at top-level commas. With `types`, every `<` opens a template argument list."""
    arguments = []
    start = position = opening + 1
    while match := _SEPARATOR.search(code, position, closing):
        position = match.end()
        if match.group() == ",":
            arguments.append(trimmed(code, start, match.start()))
            start = position
        elif match.group() != "<":
            position = (closing_bracket(code, match.start()) or closing) + 1
        elif launch := launch_configuration(code, Span(*match.span())):
            position = launch.end
        elif (angle := closing_angle(code, match.start())) and (
            types or token_after(code, angle + 1)[0] in ("(", "::", "{", "<<<")
        ):
            position = angle + 1
    last = trimmed(code, start, closing)
    return [*arguments, last] if arguments or last.end > last.start else []


def split_at(code: str, start: int, operator: str, until: tuple[str, ...]) -> list[Span]:
    """The operands of a chain of one operator, up to the first of the tokens `until`."""
    operands = []
    while True:
        operands.append(operand := up_to(code, start, (operator, *until)))
        token, span = token_after(code, operand.end)
        if token != operator:
            return operands
        start = span.end


def up_to(code: str, start: int, until: tuple[str, ...]) -> Span:
    """The code before the first of the tokens `until` that stands outside brackets."""
    position = start
    while True:
        token, span = token_after(code, position)
        position = span.end
        if token in ("(", "[", "{"):
            position = (closing_bracket(code, span.start) or span.start) + 1
        elif not token or token in until:
            return trimmed(code, start, span.start)


def postfix_start(code: str, end: int) -> int:
    """Where the postfix expression that ends at `end` begins: all of `a::b<T>(c)[i].d`."""
    start = end
    while True:
        token, span = token_before(code, start)
        if token in (")", "]"):
            opening = enclosing_bracket(code, span.start)
            if opening is None or token_before(code, opening)[0] in CONTROL_KEYWORDS:
                return start
            # In `(float)(x).y` the first group is a cast, not a callee.
            is_cast = not follows_operand(code, opening) and code[opening + 1] != "*"
            if start != end and code[start] == "(" and is_cast:
                return start
            start = opening
            continue
        if token == ">" and code[start : start + 1] in ("(", ":"):
            angle = opening_angle(code, span.start)
            if angle is None:
                return start
            token, span = token_before(code, angle)
        if not WORD.fullmatch(token) or token in KEYWORDS_BEFORE_OPERAND:
            return start
        link, link_span = token_before(code, span.start)
        if link == "template":
            link, link_span = token_before(code, link_span.start)
        if link not in (".", "->", "::"):
            return span.start
        start = link_span.start


def follows_operand(code: str, opening: int) -> bool:
    """Whether the bracket at `opening` calls or indexes something, and does not just group."""
    token = token_before(code, opening)[0]
    is_name = bool(WORD.fullmatch(token)) and token not in KEYWORDS_BEFORE_OPERAND
    return code[opening] == "[" or is_name or token in (")", "]", ">")
