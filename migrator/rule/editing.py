"""Building edits that keep the file's own layout and comments."""

import re
from collections.abc import Callable, Sequence

from migrator.core.fixes import Edit, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.statements import is_sole_body
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, enclosing_call
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

Part = str | Span
"""New text, or a piece of the old text."""

_LITERAL = lazy_regex(r"\d[\w.']*|\"\s*\"|'c'")
_LOOSER_THAN_COMPARISON = lazy_regex(r"[?,^|<>=&]|\b(and|or|xor|bitand|bitor|not_eq)\b")
_ASSIGNMENT = lazy_regex(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=")
_CALL = lazy_regex(r"(\w+)\s*(?:<[^<>()]*>\s*)?\(")
_PARENTHESISED = lazy_regex(r"\([^()]*\)")
_BRACKETED = lazy_regex(r"\([^()]*\)|\[[^\[\]]*\]")
_PURE_CALLS = lazy_regex(
    r"size|sizes|sizeof|stride|dim|ndimension|numel|length|c_str|data|data_ptr|get|at|front|back"
    r"|type|options|device|index|dtype|scalar_type|scalarType|get_device|toString|str|is_\w+"
    r"|\w+_cast|int|long|float|double|min|max|abs|item|toC[A-Z]\w+|value|THMin|THMax|THCCeilDiv"
    r"|ceil_div|globalContext|cudaGetErrorString|strerror|CUDA|CPU|toScalarType|empty|defined"
    r"|getTHCState|lazyInitCUDA|slice|vec"
)


def replace(unit: Unit, span: Span, text: str) -> Edit:
    return Edit(unit.path, span.start, span.end, text)


def insert(unit: Unit, offset: int, text: str) -> Edit:
    return Edit(unit.path, offset, offset, text)


def wrap(unit: Unit, span: Span, before: str, after: str) -> list[Edit]:
    return [insert(unit, span.start, before), insert(unit, span.end, after)]


def splice(unit: Unit, span: Span, parts: Sequence[Part]) -> list[Edit]:
    """Rewrite `span` as `parts`, leaving the old pieces in place wherever their order allows.

    What stays in place can be edited by another rule in the same pass.
    """
    kept = [part for part in parts if isinstance(part, Span)]
    edits = []
    position, pending = span.start, ""
    for part in parts:
        if isinstance(part, str):
            pending += part
        elif part.start >= position and span.covers(part):
            edits += _fill(unit, Span(position, part.start), pending, kept)
            position, pending = part.end, ""
        else:
            pending += copied(unit, part)
    return edits + _fill(unit, Span(position, span.end), pending, kept)


def copied(unit: Unit, span: Span) -> str:
    _refuse_directives(unit, span)
    return unit.slice(span)


def operand(unit: Unit, span: Span, *, of_comparison: bool = False) -> str:
    """The text of `span`, in parentheses if an operator could split it.

    It is a copy on purpose: that keeps other rules from changing its precedence in the same pass.
    """
    text = copied(unit, span)
    return f"({text})" if needs_parentheses(unit, span, in_comparison=of_comparison) else text


def needs_parentheses(unit: Unit, span: Span, *, in_comparison: bool = False) -> bool:
    """Whether an operator or a dot beside `span` could apply to only a part of it."""
    code, macro = unit.view(span.start), unit.macro_at(span.start)
    if macro is not None and unit.slice(span) in (macro.parameters or ()):
        return True
    if _LITERAL.fullmatch(code, *span) or lexical.postfix_start(code, span.end) <= span.start:
        return False
    flat = _without(_BRACKETED, code[span.start : span.end]).replace("->", "")
    return not in_comparison or bool(_LOOSER_THAN_COMPARISON.search(flat))


def unused_name(word: str, is_taken: Callable[[str], object]) -> str:
    while is_taken(word):
        word += "_"
    return word


def grouped(unit: Unit, span: Span, expression: str) -> str:
    """`expression` as it must be written to take the place of the call at `span`."""
    code = unit.view(span.start)
    before, after = token_before(code, span.start)[0], token_after(code, span.end)[0]
    if before in ("(", ",") and _in_macro_call(code, span):
        return f"({expression})"
    if before == after == "," and not enclosing_call(unit, span):
        return f"({expression})"  # among template arguments, a bare `>` would end the list
    is_alone = before in ("(", ",", "=", "[", "{", "return") and after in (")", ",", ";", "]", "}")
    return expression if is_alone else f"({expression})"


def has_bare_comma(unit: Unit, span: Span) -> bool:
    """Whether a macro would take `span` for several arguments: only parentheses hide a comma."""
    return "," in _without(_PARENTHESISED, unit.code[span.start : span.end])


def is_split(unit: Unit, span: Span) -> bool:
    """By a preprocessor directive."""
    return bool(re.search(r"\n\s*#", unit.code[span.start : span.end]))


def has_side_effects(unit: Unit, span: Span) -> bool:
    code = unit.code[span.start : span.end]
    calls = _CALL.findall(code)
    return bool(_ASSIGNMENT.search(code)) or not all(map(_PURE_CALLS.fullmatch, calls))


def require_droppable(unit: Unit, span: Span) -> None:
    if has_side_effects(unit, span):
        raise Unfixable(f"The new form drops `{unit.spelling(span)}`, which may have side effects.")


def indentation(unit: Unit, offset: int) -> str:
    line = unit.text[unit.text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def insert_statement(unit: Unit, offset: int, statement: str) -> Edit:
    """Put `statement` before the one that starts at `offset`."""
    indent = indentation(unit, offset)
    starts_line = unit.text.rfind("\n", 0, offset) + 1 + len(indent) == offset
    separator = f"\n{indent}" if starts_line and not unit.macro_at(offset) else " "
    return insert(unit, offset, statement + separator)


def delete_statement(unit: Unit, span: Span) -> Edit:
    _refuse_directives(unit, span)
    if is_sole_body(unit, span.start) and not _follows_access_specifier(unit, span.start):
        return replace(unit, span, "{}")
    return delete_line(unit, span)


def delete_line(unit: Unit, span: Span) -> Edit:
    """Delete `span`, and its line if nothing else is on it. A comment beside it stays."""
    text = unit.text
    start = text.rfind("\n", 0, span.start) + 1
    end = text.find("\n", span.end) % (len(text) + 1)
    head, tail = text[start : span.start], text[span.end : end]
    comments = "".join(_comments(unit, span, []))
    if not head.strip() and tail.strip() in ("", "\\") and not comments:
        if not tail.strip() and text[:start].rstrip().endswith("\\") and unit.macro_at(span.start):
            return replace(unit, Span(start, end), "")  # the macro still needs a last line
        return replace(unit, Span(start, min(end + 1, len(text))), "")
    if not tail.strip():
        return replace(unit, Span(start + len(head.rstrip()), span.end), comments)
    return replace(unit, Span(span.start, end - len(tail.lstrip())), comments)


def delete_item(unit: Unit, items: Arguments, index: int) -> list[Edit]:
    """Remove one argument, parameter or initialiser, with its comma."""
    item = items.items[index]
    if index + 1 < len(items.items):
        span = Span(item.start, items.items[index + 1].start)
    else:
        span = Span(items.items[index - 1].end if index else item.start, item.end)
    return splice(unit, span, [])


def _fill(unit: Unit, gap: Span, text: str, kept: list[Span]) -> list[Edit]:
    """Replace the text between two kept pieces; equal ends keep their spacing and comments."""
    old, code = unit.slice(gap), unit.code[gap.start : gap.end]
    has_literal = any(quote in old + text for quote in "\"'")
    if old == text or (not has_literal and code.split() == text.split()):
        return []
    if text.endswith(("(", ", ")) and (last := code.rstrip()).endswith(text.rstrip()[-1]):
        gap, text = Span(gap.start, gap.start + len(last)), text.rstrip()
    _refuse_directives(unit, gap)
    return [replace(unit, gap, text + "".join(_comments(unit, gap, kept, text)))]


def _comments(unit: Unit, span: Span, kept: list[Span], copied_text: str = "") -> list[str]:
    found = []
    for comment in unit.comments:
        text = unit.slice(comment) if span.covers(comment) else ""
        if text and text not in copied_text and not any(piece.covers(comment) for piece in kept):
            indent = indentation(unit, span.end)
            found.append(f" {text}\n{indent}" if text.startswith("//") else f"{text} ")
    return found


def _refuse_directives(unit: Unit, span: Span) -> None:
    if is_split(unit, span):
        raise Unfixable("A preprocessor directive splits this code. Move it out and run again.")


def _without(group: re.Pattern[str], text: str) -> str:
    """Takes out the innermost groups until none is left."""
    while (flat := group.sub("", text)) != text:
        text = flat
    return text


def _in_macro_call(code: str, span: Span) -> bool:
    """A macro may not put parentheses around its parameter. PyTorch's own checks do."""
    word = lexical.enclosing_word(code, span.start)
    return word.isupper() and not word.startswith(("TORCH_", "AT_"))


def _follows_access_specifier(unit: Unit, offset: int) -> bool:
    code = unit.view(offset)
    token, span = token_before(code, offset)
    return token == ":" and token_before(code, span.start)[0] in ("public", "private", "protected")
