"""Calls whose parameters CUDA changed, in forms that build with the toolkits on either side.

The rule's `forms` give, for each old call, the release that changed it and then the new call, the
name of a helper that takes the old arguments, or a sentence of advice.
"""

import re

from migrator.catalogue.patterns import VARIABLE, parse_pattern
from migrator.catalogue.target import target
from migrator.core.fixes import Edit, Fix, Match, NeedsHelper, Span, Unfixable
from migrator.rule.editing import copied, replace
from migrator.rule.site import Site
from migrator.rule.templates import bind
from migrator.rule.toolkit import is_toolkit_name
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import is_null_pointer
from migrator.syntax.cxx.unit import Unit

# Where old and new calls can have equally many arguments, the old one has a number here.
_NUMBER_OR = {
    "device": re.compile(r"cudaMemLocation|CUmemLocation|\w*[lL]ocation"),
    "number": re.compile(r"cudaGraphEdgeData|CUgraphEdgeData"),
}


def changed_call(site: Site) -> Match | None:
    if not is_toolkit_name(site):
        return None
    for old, form in site.rule.forms.items():
        pattern = parse_pattern(old)
        bound = bind(site, pattern) if pattern.word == site.word else None
        if bound is None:
            continue
        release, _, new = form.partition(" ")
        if target().cuda < (int(release), 0) or _is_new_call(site, bound):
            return None
        message = f"CUDA {release} no longer has this form of `{site.word}`"
        try:
            return Match(site.unit.path, site.name.span, message, _fix(site, release, new, bound))
        except Unfixable as reason:
            return site.reported(message, str(reason))
    return None


def _is_new_call(site: Site, bound: dict[str, Span]) -> bool:
    unit = site.unit
    if "wanted" in bound:
        return is_null_pointer(unit, bound["wanted"])
    for variable in _NUMBER_OR.keys() & bound.keys():
        given, new_type = bound[variable], _NUMBER_OR[variable]
        text, found = unit.spelling(given), site.type_of(given)
        if text in ("NULL", "nullptr") or text.endswith("}"):
            return True
        if found is not None and not found.is_opaque:
            return bool(new_type.fullmatch(found.name))
        last = site.name.argument_spans[-1]
        if re.search(r"(?i)stream|cpu", f"{text} {unit.spelling(last)}"):
            return False
        return any(new_type.search(other.code) for other in site.project.visible(unit))
    return False


def _fix(site: Site, release: str, new: str, bound: dict[str, Span]) -> Fix:
    unit, name = site.unit, site.name
    if new.endswith("."):
        raise Unfixable(new)
    is_c = any(root.path.suffix == ".c" for root in site.project.roots(unit))
    if new.startswith("migrate_thc::"):
        if is_c:
            raise Unfixable(f"From CUDA {release} on, pass a location in place of the device.")
        helper = NeedsHelper(unit.path, name.offset, new.removeprefix("migrate_thc::"))
        return Fix((replace(unit, name.qualified_span, new), helper))
    for variable in bound.keys() - set(VARIABLE.findall(new)):
        if not is_null_pointer(unit, bound[variable]):
            given = unit.spelling(bound[variable])
            raise Unfixable(f"From CUDA {release} on, call it without `{given}`, which is not set.")
    new = new.replace("nullptr", "NULL") if is_c else new
    call = VARIABLE.sub(lambda variable: copied(unit, bound[variable[1]]), new)
    version = "CUDART_VERSION" if site.word.startswith("cuda") else "CUDA_VERSION"
    old = Span(name.offset, name.whole.end if bound else name.span.end)
    return Fix((_under_guard(unit, old, call, f"{version} >= {release}000"),), suits_c=True)


def _under_guard(unit: Unit, old: Span, new: str, test: str) -> Edit:
    """Whole lines, so that no directive comes to stand in a macro's body or among its arguments."""
    macro, code = unit.macro_at(old.start), unit.view(old.start)
    start, end = macro.line if macro else old
    while not macro and (opening := lexical.enclosing_bracket(code, start)) is not None:
        if code[opening] != "(":
            break
        start = lexical.token_before(code, opening)[1].start
        end = (lexical.closing_bracket(code, opening) or end) + 1
    text = unit.text
    lines = Span(text.rfind("\n", 0, start) + 1, text.find("\n", end - 1) % (len(text) + 1))
    if any(comment.start < edge < comment.end for comment in unit.comments for edge in lines):
        raise Unfixable(f"Under `#if {test}`, write `{new}`.")
    before = copied(unit, Span(lines.start, old.start))
    after = copied(unit, Span(old.end, lines.end))
    guarded = f"#if {test}\n{before}{new}{after}\n#else\n{unit.slice(lines)}\n#endif"
    return replace(unit, lines, guarded)
