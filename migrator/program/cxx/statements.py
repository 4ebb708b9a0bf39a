"""Where a call stands: as a statement or in an expression, in the file or through a macro."""

from migrator.core.fixes import Span
from migrator.core.graphs import reachable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import surroundings
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.bare_macros import GOVERNS
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import BOUNDARY, CONTROL_KEYWORDS, WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_CONTINUES_EXPRESSION = lazy_regex(r"[,)\]:?.=<>|^%/+\-&]|->|<<|&&|\|\||.=")
_LONGEST_LOOP_HEAD = 2000
_LABEL = lazy_regex(r"(?:\bcase\b[^;{}?\x01]*|\bdefault|(?:[;{}\x01]|(?<!:):(?!:)|\A)\s*\w+)\s*\Z")


def starts_statement(unit: Unit, offset: int) -> bool:
    code = unit.view(offset)
    token, span = token_before(code, offset)
    if token == ":":
        return bool(_LABEL.search(code[max(0, span.start - 200) : span.start]))
    if token == ")":
        # `if (...)`, or a macro with no semicolon; but not a cast to void.
        word = lexical.enclosing_word(code, span.start)
        return bool(WORD.fullmatch(word)) and word not in lexical.KEYWORDS_BEFORE_OPERAND
    if token == ";":
        # Only the head of a loop matters, so a long function is not read back to its start.
        near = code[max(0, offset - _LONGEST_LOOP_HEAD) : max(0, offset)]
        return lexical.enclosing_word(near, len(near)) != "for"
    is_boundary = token in ("", "{", "}", "else", "do", BOUNDARY) or token.isupper()
    return is_boundary or unit.bare_macro_before(offset) is not None


def is_sole_body(unit: Unit, offset: int) -> bool:
    """Whether the statement at `offset` is all that an `if`, a loop or a label governs."""
    code = unit.view(offset)
    while macro := unit.bare_macro_before(offset):
        if GOVERNS.match(unit.text, macro.start):
            return True
        offset = macro.start
    token, span = token_before(code, offset)
    if token == ")":
        word = lexical.enclosing_word(code, span.start)
        return word in CONTROL_KEYWORDS or bool(GOVERNS.match(word))
    return token in ("else", "do", ":") and starts_statement(unit, offset)


def with_expansions(project: Project, call: Name) -> list[Name]:
    """The call, and then every use of a macro that ends in it."""

    def expansions(name: Name) -> list[Name]:
        macro = name.unit.macro_at(name.offset)
        return project.expansions(name.unit, macro) if macro and name.after == BOUNDARY else []

    return reachable([call], expansions)


def is_statement(project: Project, call: Name) -> bool:
    """Whether a macro that expands to a statement can stand here."""
    return all(
        starts_statement(use.unit, use.whole.start)
        and not _CONTINUES_EXPRESSION.fullmatch(use.after)
        for use in with_expansions(project, call)
    )


def lacks_semicolon(call: Name) -> bool:
    return (
        starts_statement(call.unit, call.whole.start)
        and call.after not in (";", BOUNDARY)
        and not _CONTINUES_EXPRESSION.fullmatch(call.after)
    )


def semicolon_after(unit: Unit, span: Span) -> Span | None:
    token, found = token_after(unit.view(span.start), span.end)
    return found if token == ";" else None


def precedes_else(call: Name, span: Span | None = None) -> bool:
    """Whether a bare `if` in place of this call would break the statement that governs it."""
    semicolon = semicolon_after(call.unit, span or call.whole)
    if semicolon is None:
        return False
    following = token_after(call.code, semicolon.end)[0]
    return following == "else" or (following == "while" and call.before == "do")


def whole_statement(call: Name) -> Span | None:
    """The call and its semicolon, if together they are a statement."""
    semicolon = semicolon_after(call.unit, call.whole)
    if semicolon is None or not starts_statement(call.unit, call.whole.start):
        return None
    return Span(call.whole.start, semicolon.end)


def block_statement(unit: Unit, offset: int) -> Span | None:
    """The statement around `offset` that stands directly in a block."""
    for node in surroundings(unit, offset):
        if node.parent is not None and node.parent.type == "compound_statement":
            return Span(node.start_byte, node.end_byte)
    return None
