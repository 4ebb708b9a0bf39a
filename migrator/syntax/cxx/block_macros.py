"""Macros that are given statements, such as `APPLY(float, x, *x_data = 0;)`.

No parser takes that for a call. It is shown a block, so that the statements have their scopes.
"""

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.lexical import BOUNDARY, token_after, token_before

_CALL = lazy_regex(r"\b[A-Z][A-Z\d_]{2,}+\s*+\(")
_CONTROL = lazy_regex(r"(?:if|for|while|switch|do)\b")
_BEFORE_STATEMENT = (";", "{", "}", ")", ":", "else", "do", BOUNDARY)


def as_blocks(code: str) -> str:
    """`code` at the same length, with braces for the parentheses and semicolons for the commas."""
    pieces = bytearray(code, "ascii", "replace")
    statement_starts: set[int] = set()
    for call in _CALL.finditer(code):
        start, opening = call.start(), call.end() - 1
        closing = lexical.closing_bracket(code, opening)
        if closing is None or code.find(";", opening, closing) < 0:
            continue
        if start not in statement_starts and token_before(code, start)[0] not in _BEFORE_STATEMENT:
            continue
        items = lexical.split_arguments(code, opening, closing)
        if not any(_is_statement(code, item, opening, call[0]) for item in items):
            continue
        statement_starts.update(item.start for item in items)
        pieces[start : opening + 1] = b"{".rjust(opening + 1 - start)
        for item in items[:-1]:
            pieces[lexical.skip_space(code, item.end)] = ord(";")
        following, semicolon = token_after(code, closing + 1)
        if following == ";":
            pieces[closing], pieces[semicolon.start] = b";}"
            continue
        pieces[closing] = ord("}")
        if code.find(";", *items[-1]) < 0:  # a value, with no room for a semicolon
            pieces[items[-1].start : closing] = b" " * (closing - items[-1].start)
    return pieces.decode()


def _is_statement(code: str, item: Span, opening: int, macro: str) -> bool:
    semicolon = code.find(";", *item)
    if semicolon < 0:
        return False
    # A block is also what a dispatch macro takes, and the parser knows that form.
    is_block = code[item.start] == "{" and "APPLY" in macro
    return (
        is_block
        or code[item.end - 1] == ";"
        or bool(_CONTROL.match(code, item.start))
        or lexical.enclosing_bracket(code, semicolon) == opening
    )
