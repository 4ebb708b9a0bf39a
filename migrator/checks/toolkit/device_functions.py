"""The short names that CUDA once had for its intrinsics. The rule's `forms` give the intrinsics."""

import re

from migrator.core.fixes import Match, Span, Unfixable
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.headers import INSTALLED_HEADER
from migrator.program.cxx.scopes import lookup
from migrator.rule.editing import replace, splice
from migrator.rule.site import Site
from migrator.rule.toolkit import is_seen_by_nvcc, own_definitions
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import WORD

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
    if not _has_cudas_arguments(site) or _is_on_host(site) or _is_brought_in(site):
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


def _has_cudas_arguments(site: Site) -> bool:
    count = len(site.name.argument_spans)
    if "mul" in site.word:
        return count == 2
    if "2" in site.word:
        return count in (1, 2)
    return count <= 1 if "thread" in site.word else count == (site.word != "trap")


def _is_on_host(site: Site) -> bool:
    """CUDA's could not be called there. A library's macro may stand for `__device__`."""
    function = function_at(site.unit, site.name.offset)
    if function is None or any(word.isupper() for word in WORD.findall(function.head) if word[1:]):
        return False
    return not CallGraph.around(site.project, site.unit).is_device_code(site.name)


def _is_brought_in(site: Site) -> bool:
    """Whether it names an object, comes from `using`, or is defined by a macro that is given it."""
    project, name = site.project, site.name
    return bool(name.is_macro_parameter or lookup(project, name)) or any(
        use.arguments is None
        and use.before in ("using", "(", ",")
        and use.after in (";", ")", ",")
        and not (function_at(use.unit, use.offset) and use.before != "using")
        and not (use.unit.macro_at(use.offset) or declaration_at(use))
        for use in project.uses(project.visible(site.unit), site.word)
    )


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
