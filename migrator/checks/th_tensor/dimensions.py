"""Up to PyTorch 0.4 an empty tensor had no dimensions, and any other had at least one."""

import re

from migrator.checks.th_tensor.names import CHECKS
from migrator.core.fixes import Span
from migrator.program.cxx.scopes import innermost
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_ENDS_TEST = (")", ",", ";", "&&", "||", "?")
_CONDITIONAL = ("if_statement", "switch_statement", "conditional_expression")


def dimension_form(unit: Unit, span: Span, *, may_be_exact: bool = False) -> str:
    """`may_be_exact`: the code may be for PyTorch 1.0, whose `nDimension` was `dim()`."""
    code = unit.view(span.start)
    before, after = token_before(code, span.start), token_after(code, span.end)
    number, found = token_after(code, after[1].end)
    is_alone = before[0] in ("(", ",", "&&", "||", "return", "=")
    if is_alone and number.isdigit() and token_after(code, found.end)[0] in _ENDS_TEST:
        if number == "0" and after[0] in ("==", "!=", ">"):
            return "$t.numel()"
        # A check that `dim()` makes passes wherever the old one did.
        is_required = after[0] == "==" and _is_in_check(code, span.start)
        if int(number) > 1 and (is_required or (may_be_exact and after[0] in ("==", "!="))):
            return "$t.dim()"
    is_condition = before[0] == "(" and token_before(code, before[1].start)[0] in ("if", "while")
    if before[0] == "!" or (is_condition and after[0] in (")", "&&", "||")):
        return "$t.numel()"
    return "migrate_thc::legacy_dim($t)"


def may_be_missing(field: Name, tensor: Span, index: Span) -> bool:
    """Whether `t->size[2]` is read whatever the rank, in a function that serves several ranks.

    Nothing checked that read, and it did no harm as long as its value went unused.
    """
    unit, function = field.unit, function_at(field.unit, field.offset)
    if function is None or not re.fullmatch("[1-9]", unit.spelling(index)):
        return False
    word = re.escape(unit.spelling(tensor))
    rank = re.compile(rf"\b{word}\s*->\s*nDimension|\w+_nDimension\s*\((\w+\s*,)?\s*{word}\s*\)")
    asked = [found.start() for found in rank.finditer(unit.code, *function.body)]
    if all(_is_in_check(unit.code, offset) for offset in asked):
        return False
    # What stands between the question and the read may have ruled the lower ranks out.
    is_settled = asked[0] < field.offset and (
        token_before(unit.code, asked[0])[0] != "="
        or any(
            CHECKS.fullmatch(word) or word == "if"
            for word in WORD.findall(unit.code, asked[0], field.offset)
        )
    )
    return not is_settled and not innermost(unit, field.offset, *_CONDITIONAL)


def _is_in_check(code: str, offset: int) -> bool:
    return bool(CHECKS.fullmatch(lexical.enclosing_word(code, offset)))
