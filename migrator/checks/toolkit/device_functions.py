"""The short names that CUDA once had for its intrinsics. The rule's `forms` give the intrinsics."""

import re

from migrator.core.fixes import Match, Span, Unfixable
from migrator.program.cxx.headers import INSTALLED_HEADER
from migrator.rule.editing import replace, splice
from migrator.rule.site import Site
from migrator.rule.toolkit import is_seen_by_nvcc, own_definitions
from migrator.syntax.cxx.declarations import declaration_at

_ROUNDINGS = {
    "cudaRoundNearest": "rn",
    "cudaRoundZero": "rz",
    "cudaRoundPosInf": "ru",
    "cudaRoundMinInf": "rd",
}
_VECTOR = r"(u?(char|short|int|long)|float|double|half)[234]"
_TAKES_VECTOR = re.compile(rf"(const )?{_VECTOR}\b")
_COMPONENT = re.compile(r"\w+\.[xyzw]")


def short_name(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if name.arguments is None or name.access or name.scopes or name.template_arguments:
        return None
    if not is_seen_by_nvcc(site) or declaration_at(name) or not _is_cudas(site):
        return None
    new, given = site.rule.forms[site.word], name.argument_spans
    if site.word in ("mulhi", "mul64hi"):
        new = new.replace("__", "__u") if _is_unsigned(site) else new
    elif site.word == "threadfence" and given:
        raise Unfixable("Call __threadfence() for true, and __threadfence_block() for false.")
    elif re.search(r"_r[nz]$", new) and len(given) == 2:
        rounding = _ROUNDINGS.get(unit.spelling(given[1]))
        if rounding is None:
            raise Unfixable(f"Choose among {new[:-3]}_rn, _rz, _ru and _rd by the rounding mode.")
        call = Span(name.offset, name.whole.end)
        return site.fixed(splice(unit, call, [f"{new[:-2]}{rounding}(", given[0], ")"]))
    return site.fixed([replace(unit, name.span, new)])


def _is_cudas(site: Site) -> bool:
    """Graphics code overloads `saturate` for vectors, and left the number's to CUDA."""
    given = site.name.argument_spans
    numbers = [_is_number(site, span) for span in given]
    if False in numbers:
        return False
    is_evident = bool(numbers) and all(numbers)
    if own := own_definitions(site):
        firsts = (
            name.argument_spans and name.unit.spelling(name.argument_spans[0]) for name in own
        )
        return is_evident and all(first and _TAKES_VECTOR.match(first) for first in firsts)
    is_plain_word = site.word.isalpha()
    headers = site.project.external_headers(site.unit)
    return is_evident or not is_plain_word or all(map(INSTALLED_HEADER.fullmatch, headers))


def _is_number(site: Site, span: Span) -> bool | None:
    found = site.type_of(span)
    if found is not None and (found.is_integer or found.is_floating):
        return True
    if found is not None and re.fullmatch(_VECTOR, found.name):
        return False
    return True if _COMPONENT.fullmatch(site.unit.spelling(span)) else None


def _is_unsigned(site: Site) -> bool:
    """One unsigned factor chose the unsigned product."""
    types = [site.type_of(span) for span in site.arguments(2)]
    known = [found.name for found in types if found and found.is_wide_integer]
    if any(name.startswith(("u", "size_t")) for name in known):
        return True
    if len(known) < len(types):
        raise Unfixable(f"Call __u{site.word} if a factor is unsigned, and else __{site.word}.")
    return False
