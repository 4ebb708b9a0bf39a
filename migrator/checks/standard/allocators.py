"""The members that C++20 took from `std::allocator`. `std::allocator_traits` has them."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Match, Span
from migrator.program.cxx.scopes import full_names, lookup
from migrator.program.project import Project
from migrator.rule.editing import has_side_effects, replace, wrap
from migrator.rule.site import File, Site
from migrator.rule.toolkit import within_reach
from migrator.syntax.cxx.calls import Name, as_name, names
from migrator.syntax.cxx.declarations import TYPES
from migrator.syntax.cxx.lexical import token_before

_METHODS = ("construct", "destroy", "max_size", "address", "allocate")
_TYPES = {
    "pointer": "pointer",
    "const_pointer": "const_pointer",
    "reference": "value_type&",
    "const_reference": "value_type const&",
    "rebind": "rebind_alloc",
}
_OTHER = re.compile(r"\s*::\s*other\b")
_MAX_ALIASES = 8


def removed_members(file: File) -> Iterator[Match]:
    unit, project = file.unit, file.project
    words = unit.words & {*_METHODS, *_TYPES}
    if not words or not any("allocator" in other.words for other in project.visible(unit)):
        return
    for name in names(unit, *sorted(words)):
        site = file.at(name)
        if match := _method(site) if name.word in _METHODS else _member_type(site):
            yield from filter(None, [within_reach(site, match)])


def _method(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if name.receiver is None or name.arguments is None:
        return None
    if name.word == "allocate" and len(name.argument_spans) != 2:
        return None
    receiver = as_name(unit, name.receiver)
    if receiver is None or (receiver.access and unit.spelling(receiver.whole)[:6] != "this->"):
        return None
    if not _holds_allocator(site.project, receiver):
        return None
    if receiver.arguments or name.through_pointer or has_side_effects(unit, name.receiver):
        return site.reported()
    held, head = unit.slice(name.receiver), Span(name.whole.start, name.arguments.opening + 1)
    is_reference = any("&" in found.decorations for found in lookup(site.project, receiver))
    own_type = f"std::decay_t<decltype({held})>" if is_reference else f"decltype({held})"
    traits = f"std::allocator_traits<{own_type}>"
    call = f"{traits}::{name.word}({held}{', ' if name.argument_spans else ''}"
    return site.fixed([replace(unit, head, "std::addressof(" if name.word == "address" else call)])


def _member_type(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    token, link = token_before(name.code, name.offset)
    if token == "template":
        token, link = token_before(name.code, link.start)
    owner = Name.ending_at(unit, link.start, name.offset) if token == "::" else None
    if owner is None or not _is_allocator(site.project, owner):
        return None
    edits: list[Edit] = [replace(unit, name.span, _TYPES[name.word])]
    if name.word == "rebind":
        if not (other := _OTHER.match(name.code, name.head_end)):
            return site.reported()
        edits.append(replace(unit, Span(*other.span()), ""))
    if name.word.endswith("reference"):
        # `using Base::reference;` names a member, and a `const` before it was ignored.
        is_plain = owner.before in ("typedef", "typename", "=", "(", ",", ";", "{", "}")
        if not is_plain or re.search(r"\b(using|const)\s+typename\s*\Z", _before(owner)):
            return site.reported()
    elif owner.before == "using" or re.search(r"\busing\s+typename\s*\Z", _before(owner)):
        return site.reported()
    else:
        edits += wrap(
            unit, Span(owner.qualified_span.start, link.start), "std::allocator_traits<", ">"
        )
    return site.fixed(edits)


def _before(name: Name) -> str:
    return name.code[max(0, name.qualified_span.start - 40) : name.qualified_span.start]


def _holds_allocator(project: Project, value: Name) -> bool:
    if value.arguments:
        return _is_allocator(project, value)
    types = [
        Name.ending_at(found.unit, found.type_node.end_byte, found.name.offset)
        for found in lookup(project, value)
        if found.type_node
    ]
    return bool(types) and all(name and _is_allocator(project, name) for name in types)


def _is_allocator(project: Project, name: Name, depth: int = 0) -> bool:
    """`std::allocator`, an alias of it, or a template parameter that has it as its default."""
    if name.word == "allocator" and ("std",) in full_names(project, name):
        return name.template_arguments is not None
    for found in lookup(project, name, TYPES) if depth < _MAX_ALIASES else ():
        meant = found.node.child_by_field_name("default_type") or found.type_node
        other = meant and Name.ending_at(found.unit, meant.end_byte, found.name.offset)
        if other and _is_allocator(project, other, depth + 1):
            return True
    return False
