"""THC's arithmetic helpers, as operators and casts."""

from migrator.core.fixes import Match, Span, Unfixable
from migrator.program.cxx.headers import LEGACY_HEADER
from migrator.rule.editing import (
    Part,
    copied,
    grouped,
    has_side_effects,
    insert,
    operand,
    replace,
    splice,
)
from migrator.rule.site import Site
from migrator.rule.successors import may_be_raw_half
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import token_after, word_set

_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_LIMITS = {
    "min": "lowest",
    "max": "max",
    "lower_bound": "lower_bound",
    "upper_bound": "upper_bound",
}
_MATH = word_set(
    "abs acos asin atan ceil cos cosh erf erfc exp expm1 floor lgamma log log10 log1p log2 sin "
    "sinh sqrt tan tanh trunc"
)
_RAW_HALF = "Raw `half` has no operators or conversions under PyTorch's flags. Use at::Half."
_DEVICE_HELPERS = {
    "IntDivider": ("at::cuda::detail::", "ATen/cuda/detail/IntegerDivider.cuh"),
    "DivMod": ("at::cuda::detail::", "ATen/cuda/detail/IntegerDivider.cuh"),
    "inclusiveBinaryPrefixScan": ("at::cuda::", "ATen/cuda/ScanUtils.cuh"),
    "exclusiveBinaryPrefixScan": ("at::cuda::", "ATen/cuda/ScanUtils.cuh"),
}
_ASM_HELPER = ("at::cuda::", "ATen/cuda/AsmUtils.cuh")


def ceil_div(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not name.is_unqualified:
        return None
    top, bottom = site.arguments(2)
    given = name.template_arguments
    types = (
        [site.types.spelled(unit, given.items[0])] if given else map(site.type_of, (top, bottom))
    )
    if not any(found and (found.is_floating or found.name == "enum") for found in types):
        new = "at::ceil_div" if site.word == "THCCeilDiv" else "at::round_up"
        return site.fixed([replace(unit, name.qualified_span, new), *site.needs("ATen/ceil_div.h")])
    if given or has_side_effects(unit, bottom):
        raise Unfixable("at::ceil_div takes only integers. Write out `(a + b - 1) / b`.")
    a, b = operand(unit, top), operand(unit, bottom)
    text = f"({a} + {b} - 1) / {b}" + f" * {b}" * (site.word == "THCRoundUp")
    return site.fixed([replace(unit, name.whole, grouped(unit, name.whole, text))])


def min_max(site: Site) -> Match:
    a, b = (operand(site.unit, side, of_comparison=True) for side in site.arguments(2))
    # Like the macro, this takes mixed types and evaluates the winner twice.
    text = f"{a} {'<' if site.word == 'THMin' else '>'} {b} ? {a} : {b}"
    whole = site.name.whole
    return site.fixed([replace(site.unit, whole, grouped(site.unit, whole, text))])


def numerics(site: Site) -> Match:
    unit = site.unit
    (written,), member, arguments = _static_call(site, 1)
    kind = site.types.spelled(unit, written)
    type_name, word = copied(unit, written), member.word
    whole = Span(site.name.qualified_span.start, member.whole.end)
    if word in _LIMITS and not arguments:
        edits = [replace(unit, site.name.qualified_span, "at::numeric_limits")]
        edits += [replace(unit, member.span, _LIMITS[word])]
        return site.fixed([*edits, *site.needs("ATen/cuda/NumericLimits.cuh")])

    def converted(argument: Span, *, alone: bool = False) -> str:
        if kind is None or site.type_of(argument) != kind:
            return f"static_cast<{type_name}>({copied(unit, argument)})"
        return copied(unit, argument) if alone else operand(unit, argument)

    keeps_type = kind is not None and (kind.is_floating or kind.is_wide_integer)
    is_floating = kind is not None and kind.is_floating
    if len(arguments) == 2 and (symbol := (_COMPARISONS | _ARITHMETIC).get(word)):
        text = f"{converted(arguments[0])} {symbol} {converted(arguments[1])}"
        is_exact = keeps_type or word in _COMPARISONS
    elif len(arguments) == 1 and word in ("isnan", "isinf") and not is_floating:
        # Unlike those of <cmath>, these take half and the integers in device code.
        text = f"at::_{word}({converted(arguments[0], alone=True)})"
        return site.fixed([replace(unit, whole, text), *site.needs("ATen/NumericUtils.h")])
    elif len(arguments) == 1 and word == "neg":
        text, is_exact = f"-{converted(arguments[0])}", keeps_type
    elif (len(arguments) == 1 and word in ("isnan", "isinf", *_MATH)) or (
        word == "pow" and is_floating
    ):
        text = f"std::{word}({', '.join(converted(a, alone=True) for a in arguments)})"
        text = text if is_floating or word.startswith("is") else f"static_cast<{type_name}>({text})"
        return site.fixed([replace(unit, whole, text), *site.needs("cmath")])
    else:
        raise Unfixable(f"`{word}` has no equivalent for every type. Write it for yours.")
    text = grouped(unit, whole, text) if is_exact else f"static_cast<{type_name}>({text})"
    return site.fixed([replace(unit, whole, text)])


def scalar_convert(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not name.is_unqualified:
        return None
    if site.word == "scalar_cast":
        if not _sees_thc(site) or name.template_arguments is None:
            return None
        _refuse_raw_half(site, name.template_arguments.items)
        if len(name.template_arguments.items) != 1:
            raise Unfixable(site.rule.help)
        return site.fixed([replace(unit, name.qualified_span, "static_cast")])
    (source, target), member, arguments = _static_call(site, 2)
    if member.word != "to" or len(arguments) != 1:
        raise Unfixable(site.rule.help)
    kind = site.types.spelled(unit, source)
    is_source = kind is not None and site.type_of(arguments[0]) == kind
    inner = ("", "") if is_source else (f"static_cast<{copied(unit, source)}>(", ")")
    parts: list[Part] = [
        f"static_cast<{copied(unit, target)}>({inner[0]}",
        arguments[0],
        f"{inner[1]})",
    ]
    return site.fixed(splice(unit, Span(name.qualified_span.start, member.whole.end), parts))


def device_helper(site: Site) -> Match | None:
    name = site.name
    if name.access or name.qualified_span != name.span or not _sees_thc(site):
        return None
    scope, header = _DEVICE_HELPERS.get(site.word, _ASM_HELPER)
    return site.fixed([insert(site.unit, name.offset, scope), *site.needs(header)])


def _sees_thc(site: Site) -> bool:
    """These names are common enough to be anybody's, unless a THC header supplied them."""
    return any(
        LEGACY_HEADER.fullmatch(header) and header.endswith(".cuh")
        for header in site.project.external_headers(site.unit)
    )


def _static_call(site: Site, type_count: int) -> tuple[list[Span], Name, list[Span]]:
    """The parts of `Name<types>::member(arguments)`."""
    name = site.name
    given = name.template_spans
    link, span = token_after(name.code, name.head_end)
    member = Name.starting_at(site.unit, span.end, name.offset) if link == "::" else None
    if len(given) != type_count or member is None or member.arguments is None:
        raise Unfixable(f"`{site.word}` is not called here. {site.rule.help}")
    _refuse_raw_half(site, given)
    return given, member, member.arguments.items


def _refuse_raw_half(site: Site, written: list[Span]) -> None:
    if any(may_be_raw_half(site, span) for span in written):
        raise Unfixable(_RAW_HALF)
