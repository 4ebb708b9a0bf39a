"""What the headers of a current g++ and Linux reject, in code that is built into an extension."""

import re

from migrator.core.fixes import Match, Span, Unfixable
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.rule.toolkit import is_toolkit_name
from migrator.syntax.cxx.lexical import enclosing_bracket, token_before

_NEXT_MEMBER = re.compile(r"\s+\w+\s*;\s*(?=\w)")
_ROOM = re.compile(r"((\w+)\s+(\w+)\[([^\[\];#]+)\])\s*;\s*\}\s*\w+\s*;")


def flexible_member(site: Site) -> Match | None:
    unit, name = site.unit, site.name
    code = name.code
    opening = enclosing_bracket(code, name.offset)
    following = _NEXT_MEMBER.match(code, name.span.end)
    if opening is None or following is None or not is_toolkit_name(site):
        return None
    # C allows it.
    if site.project.is_only_c(unit):
        return None
    word, keyword = token_before(code, opening)
    if "struct" not in (word, token_before(code, keyword.start)[0]):
        return None
    # The second member is only room for what the kernel writes behind the first.
    room = _ROOM.match(code, following.end())
    is_first = code[opening + 1 : name.offset].split() in ([], ["struct"])
    if word != "struct" or not is_first or room is None:
        raise Unfixable(site.rule.help)
    if len(site.project.uses(site.project.visible(unit), room[3])) > 1:
        raise Unfixable(site.rule.help)
    member = f"char {room[3]}[sizeof(struct {name.word}) + sizeof({room[2]}[{room[4]}])]"
    return site.fixed([replace(unit, keyword, "union"), replace(unit, Span(*room.span(1)), member)])
