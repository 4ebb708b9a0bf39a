"""What runs after what in the body of a function or a macro."""

from itertools import pairwise

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import surroundings
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import BOUNDARY, token_after
from migrator.syntax.cxx.unit import Unit

_LEAVES = lazy_regex(r"\breturn\b")


def body_at(unit: Unit, offset: int) -> Span | None:
    owner = unit.macro_at(offset) or function_at(unit, offset)
    return owner.body if owner else None


def branches_around(name: Name) -> list[tuple[str, bool]]:
    """The test of each `if` that decides whether `name` is reached, and whether it is in `else`."""
    return [
        (name.unit.text_of(test), inner.type == "else_clause")
        for inner, outer in pairwise(surroundings(name.unit, name.offset))
        if outer.type == "if_statement"
        and (test := outer.child_by_field_name("condition")) != inner
    ]


def is_in_return(unit: Unit, offset: int) -> bool:
    code = unit.view(offset)
    return bool(_LEAVES.search(code, code.rfind(";", 0, offset) + 1, offset))


def statement_end(name: Name) -> int:
    return lexical.up_to(name.code, name.offset, (";", "}", BOUNDARY)).end


def precedes(first: Name, second: Name) -> bool:
    """Whether some run of the function reaches `second` after `first`."""
    if second.offset <= first.offset:
        return False
    if first.unit.directives.are_exclusive(first.offset, second.offset):
        return False
    return not any(span.contains(second.offset) for span in _skipped_after(first.unit, first))


@remembered
def _skipped_after(unit: Unit, name: Name) -> list[Span]:
    code = name.code
    body = body_at(name.unit, name.offset) or name.span
    start = lexical.statement_start(code, name.offset)
    end = statement_end(name)
    if _LEAVES.search(code, max(start, body.start), name.offset):
        return [Span(end, body.end)]
    skipped = [else_branches(code, end + 1)]
    for opening in (at for at in lexical.braces_around(code, name.offset) if at > body.start):
        closing = lexical.closing_bracket(code, opening) or body.end
        last = max(code.rfind(";", opening, closing), opening)
        tail = max(code.rfind(bound, opening, max(last, opening + 1)) for bound in ";{}")
        is_lambda = token_after(code, closing + 1)[0] in (")", ",")
        if token_after(code, tail + 1)[0] == "return" and not is_lambda:
            return [*skipped, Span(closing, body.end)]
        skipped.append(else_branches(code, closing + 1))
    return skipped


def else_branches(code: str, start: int) -> Span:
    end = start
    while (found := token_after(code, end))[0] == "else":
        end = found[1].end
        while (found := token_after(code, end))[0] not in ("", ";", BOUNDARY):
            is_group = found[0] in ("(", "[", "{")
            end = (is_group and lexical.closing_bracket(code, found[1].start)) or found[1].end - 1
            end += 1
            if found[0] == "{":
                break
        else:
            end = found[1].end
    return Span(start, end)
