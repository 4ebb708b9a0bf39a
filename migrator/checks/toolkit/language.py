"""What C++17 and C++20 took away. PyTorch 2.14 builds extensions as C++20."""

import re

from migrator.core.fixes import Match, Span
from migrator.program.cxx.headers import provided_by
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.rule.toolkit import global_definition, is_seen_by_nvcc
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.lexical import WORD

_AFTER_VARIABLE = (";", "=", ",", ")", "[", ".", "->")
_PINNED_TO_REGISTER = re.compile(r"[^;=]*\b(__)?asm(__)?\b")
_FLOATING = ("float", "double", "long double")


def register(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if site.project.is_only_c(site.unit) or site.project.macros(unit, "register"):
        return None
    if not name.next_name or _PINNED_TO_REGISTER.match(name.code, name.offset):
        return None
    rest = unit.text[name.span.end : name.span.end + 80]
    end = name.span.end + len(rest) - len(rest.lstrip(" \t"))
    return site.fixed([replace(unit, Span(name.offset, end), "")])


def new_keyword(site: Site) -> Match | None:
    name = site.name
    if site.word == "char8_t":
        is_name = name.before == "using" or (name.after == ";" and name.before != "=")
    else:
        is_name = name.access is not None or name.after in _AFTER_VARIABLE
    if (
        not is_name
        or site.project.is_only_c(site.unit)
        or site.project.macros(site.unit, site.word)
    ):
        return None
    return site.reported(f"`{site.word}` is a keyword in C++20")


def lerp_clash(site: Site) -> Match | None:
    function = _namesake_of_std_lerp(site)
    if function is None or _parameter_type(function) not in _FLOATING:
        return None
    # nvcc lets the two coexist in device code, until a call has to choose.
    is_only_on_device = function.runs_on_device and not function.has_specifier("__host__")
    if is_only_on_device and not _is_called(site):
        return None
    return site.reported("`lerp` collides with C++20's `std::lerp`")


def lerp_overridden(site: Site) -> Match | None:
    function = _namesake_of_std_lerp(site)
    if function is None or not _is_called(site):
        return None
    parameter = re.search(r"< ?(?:class|typename) (\w+) ?>", function.head)
    return site.reported() if parameter and parameter[1] == _parameter_type(function) else None


def _namesake_of_std_lerp(site: Site) -> Function | None:
    """The global function that is defined here, if math.h puts `std::lerp` beside it."""
    function = global_definition(site.name)
    if function is None or len(function.parameters.items) != 3:
        return None
    headers = site.project.external_headers(site.unit)
    has_math = is_seen_by_nvcc(site) or any("math.h" in provided_by(h) for h in headers)
    return function if has_math and not site.project.is_only_c(site.unit) else None


def _parameter_type(function: Function) -> str:
    """The type of all parameters, if they have the same and are passed by value."""
    types = {CType.parse(written).name for written in function.written_types}
    is_by_value = not re.search(r"[&*]", function.unit.spelling(function.parameters.span))
    return types.pop() if len(types) == 1 and is_by_value else ""


def _is_called(site: Site) -> bool:
    return any(
        use.arguments
        and use.is_unqualified
        and not use.template_arguments
        and (use.before == "return" or not WORD.fullmatch(use.before))
        for use in site.project.uses(site.project.visible(site.unit), "lerp")
    )
