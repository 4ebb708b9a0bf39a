"""Whether C++ that asks about a tensor's layout also acts on the answer."""

import re

from migrator.checks.tensors import vocabulary
from migrator.core.regex import lazy_regex
from migrator.program.cxx.control_flow import branches_around
from migrator.program.cxx.scopes import innermost
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import token_before

_NAMES_A_CHECK = lazy_regex(r"(?i).*(check|assert).*contig.*|CHECK_\w*INPUT\w*")
_RAISES = lazy_regex(r"(?!assert\Z)\w*(?i:check|assert|enforce)\w*")
_STOPS_OR_MENDS = lazy_regex(r"(?i)throw|check|assert\w|error\w*\s*\(|exit|abort|contig|clone")


def names_a_check(call: Name) -> bool:
    """For a macro or function whose definition is not in sight."""
    return bool(_NAMES_A_CHECK.fullmatch(call.word))


def is_enforced(query: Name) -> bool:
    """`assert` is compiled out of an extension, and wrappers ignore an error code."""
    if query.word in vocabulary.STRIDES:
        return is_compared(query) and is_in_check(query)
    if query.word not in vocabulary.LAYOUT_CHECKS or "assert" in _calls_around(query):
        return False
    if query.before != "!" or "if" not in _calls_around(query):
        return True
    statement = innermost(query.unit, query.offset, "if_statement")
    if statement is None or statement.child_by_field_name("alternative"):
        return True
    consequence = query.unit.text_of(statement.child_by_field_name("consequence"))
    return bool(_STOPS_OR_MENDS.search(consequence))


def is_refusal(query: Name) -> bool:
    """For `is_contiguous`: whether it is asked of the plain format, in a check that throws."""
    return query.arguments is not None and not query.arguments.items and is_in_check(query)


def is_compared(name: Name) -> bool:
    return not {name.before, name.after}.isdisjoint(("==", "!="))


def is_in_check(name: Name) -> bool:
    return any(map(_RAISES.fullmatch, _calls_around(name)))


def always_holds(marked: Name, at: Name | None = None) -> bool:
    """Whether no `if` lets a run skip `marked` on its way to `at`, or to the function's end."""
    deciding = {
        branch
        for branch in branches_around(marked)
        if not _skips_only_the_harmless(branch[0], marked.word)
    }
    return not deciding or (at is not None and deciding <= set(branches_around(at)))


def _skips_only_the_harmless(test: str, tensor: str) -> bool:
    """Whether an `if` with this test passes over only a tensor that is contiguous, or absent."""
    asked = rf"\b{tensor}\s*(\.|->)\s*(is_contiguous|defined|has_value|numel)\b|^\(\s*{tensor}\s*\)"
    return bool(re.search(asked, test))


def _calls_around(name: Name) -> list[str]:
    """Within its statement."""
    openings = lexical.parentheses_around(name.code, name.offset)
    return [token_before(name.code, opening)[0] for opening in openings]
