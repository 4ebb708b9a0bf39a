"""What the standard removed from its library. GNU's library keeps these, and others do not."""

import re

from migrator.core.fixes import Change, Match, NeedsHelper, Span, Unfixable
from migrator.program.cxx.scopes import full_names
from migrator.rule.editing import grouped, replace
from migrator.rule.site import Site
from migrator.syntax.cxx.calls import Arguments
from migrator.syntax.cxx.lexical import enclosing_bracket

_NEEDS_MEMBER_TYPES = frozenset(
    {"argument_type", "first_argument_type", "second_argument_type", "result_type", "thrust"}
    | {"bind1st", "bind2nd", "not1", "not2", "mem_fun_t", "mem_fun_ref_t", "mem_fun1_t"}
)
_SOLE_BASE = re.compile(r"\b(?:struct|class)\s+\w+(\s*:\s*(?:public\s+)?)\Z")
_CALLABLE = re.compile(r"decltype ?\([^()]*\)[ &]*|[^()]+")


def removed_name(site: Site) -> Match | None:
    name = site.name
    if name.access or ("std",) not in full_names(site.project, name):
        return None
    if not name.scopes and site.project.own_definitions(site.unit, name.word):
        return None
    if any("__cpp_" in test for test in site.unit.conditions_at(name.offset)):
        return None  # A fallback for an older standard.
    changes = _rewritten(site)
    if not changes:
        raise Unfixable(next(v for k, v in site.rule.forms.items() if name.word in k.split("|")))
    return site.fixed(changes)


def unique_owner(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not name.arguments or name.argument_spans or not name.receiver or name.through_pointer:
        return None
    found = site.type_of(name.receiver)
    if found is None or found.name != "std::shared_ptr":
        return None
    test = f"{unit.text[name.whole.start : name.offset]}use_count() == 1"
    return site.fixed([replace(unit, name.whole, grouped(unit, name.whole, test))])


def _rewritten(site: Site) -> list[Change]:
    name, unit = site.name, site.unit
    count = len(name.argument_spans) if name.arguments else None
    match name.word:
        case "random_shuffle" if count == 2 and site.project.uses_torch(unit):
            helper = NeedsHelper(unit.path, name.offset, "shuffle_with_rand")
            return [replace(unit, name.qualified_span, "migrate_thc::shuffle_with_rand"), helper]
        case "uncaught_exception" if count == 0:
            test = grouped(unit, name.whole, "std::uncaught_exceptions() > 0")
            return [replace(unit, name.whole, test)]
        case "result_of" | "result_of_t" if len(name.template_spans) == 1:
            return _invoke_result(site, name.template_spans[0])
        case "mem_fun" | "mem_fun_ref" if count == 1 and not _needs_member_types(site):
            return [replace(unit, name.qualified_span, "std::mem_fn")]
        case "unary_function" | "binary_function" if not _needs_member_types(site):
            start = name.qualified_span.start
            base = _SOLE_BASE.search(name.code, max(0, start - 200), start)
            # Without its base a class takes other values in braces, and may lose a conversion.
            is_only_use = all(
                _SOLE_BASE.search(u.code, max(0, u.offset - 200), u.qualified_span.start)
                for u in site.project.uses(site.project.visible(unit), name.word)
            )
            if base and is_only_use and Arguments.after(name.code, name.head_end, "{"):
                return [replace(unit, Span(base.start(1), name.head_end), "")]
    return []


def _invoke_result(site: Site, call: Span) -> list[Change]:
    name, unit = site.name, site.unit
    opening = enclosing_bracket(name.code, call.end - 1) if name.code[call.end - 1] == ")" else None
    if opening is None or not _CALLABLE.fullmatch(unit.spelling(Span(call.start, opening))):
        return []
    arguments = unit.spelling(Span(opening + 1, call.end - 1))
    rest = "" if arguments in ("", "void") else f", {arguments}"
    new = name.word.replace("result_of", "std::invoke_result")
    return [replace(unit, name.qualified_span, new), replace(unit, Span(opening, call.end), rest)]


def _needs_member_types(site: Site) -> bool:
    return any(not _NEEDS_MEMBER_TYPES.isdisjoint(u.words) for u in site.project.visible(site.unit))
