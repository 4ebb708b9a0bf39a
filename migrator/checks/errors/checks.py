"""TH's error macros, AT_CHECK and glog's checks, as TORCH_CHECK."""

import re
from collections.abc import Iterator, Sequence

from migrator.checks.errors.handlers import require_no_lost_handler
from migrator.checks.errors.printf import message_parts
from migrator.core.fixes import Change, Match, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.frameworks import OTHER_FRAMEWORK_HEADER
from migrator.program.cxx.statements import (
    is_statement,
    lacks_semicolon,
    precedes_else,
    semicolon_after,
    with_expansions,
)
from migrator.rule.editing import (
    Part,
    copied,
    delete_line,
    has_bare_comma,
    has_side_effects,
    insert,
    operand,
    replace,
    splice,
    unused_name,
)
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name
from migrator.syntax.cxx.lexical import BOUNDARY, split_at, token_after

EXCEPTION_HEADER = "c10/util/Exception.h"
_COMPARISONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_REAL_GLOG = lazy_regex(r"(glog|dmlc|absl|ceres)/.*|" + OTHER_FRAMEWORK_HEADER.pattern)
_MANIPULATOR = lazy_regex(r"(std::)?(hex|dec|oct|fixed|scientific|boolalpha|flush|set\w+\(.*)")
_SAME_GPU = '"arguments are located on different GPUs"'


def as_check(site: Site, parts: Sequence[Part], span: Span | None = None) -> list[Change]:
    """Put `parts`, which expand to a bare `if`, in place of a macro that was safe anywhere."""
    name, unit = site.name, site.unit
    span = span or name.whole
    semicolon = semicolon_after(unit, span)
    uses = [use for use in with_expansions(site.project, name) if use != name]
    changes = site.needs(EXCEPTION_HEADER)
    if not is_statement(site.project, name) and span == name.whole:
        parts = ["[&] { ", *parts, "; }()"]
    elif semicolon is not None and (
        precedes_else(name, span) or _ends_macro_before_else(site, semicolon)
    ):
        parts = ["{ ", *parts]
        changes.append(insert(unit, semicolon.end, " }"))
    elif any(map(precedes_else, uses)):
        parts = ["do { ", *parts, "; } while (0)"]
        changes += [insert(use.unit, use.whole.end, ";") for use in uses if lacks_semicolon(use)]
    elif span == name.whole and lacks_semicolon(name) and name.after != "else":
        parts = [*parts, ";"]
    return [*splice(unit, span, parts), *changes]


def _ends_macro_before_else(site: Site, semicolon: Span) -> bool:
    macro = site.unit.macro_at(semicolon.start)
    if macro is None or macro.body.end != semicolon.end:
        return False
    return any(use.after == "else" for use in site.project.expansions(site.unit, macro))


def _condition(site: Site, span: Span) -> list[Part]:
    return ["(", span, ")"] if has_bare_comma(site.unit, span) else [span]


def th_error(site: Site) -> Match:
    require_no_lost_handler(site)
    message, changes = message_parts(site, site.arguments(at_least=1))
    if is_statement(site.project, site.name):
        return site.fixed([*as_check(site, ["TORCH_CHECK(false, ", *message, ")"]), *changes])
    return site.fixed([*as_throw(site, message), *changes])


def as_throw(site: Site, message: Sequence[Part]) -> list[Change]:
    parts = ["C10_THROW_ERROR(Error, c10::str(", *message, "))"]
    return [*splice(site.unit, site.name.whole, parts), *site.needs(EXCEPTION_HEADER)]


def th_arg_check(site: Site) -> Match:
    arguments = site.arguments(at_least=3)
    require_no_lost_handler(site)
    test, number, *rest = arguments
    condition = _condition(site, test)
    if '"' in site.unit.spelling(number):
        raise Unfixable(f"The argument number is missing. {site.rule.help}")
    if "__VA_ARGS__" in site.unit.spelling(Span(test.start, number.end)):
        raise Unfixable(f"The arguments come from a macro. {site.rule.help}")
    if has_side_effects(site.unit, number):
        raise Unfixable(f"The argument number has side effects. {site.rule.help}")
    message, changes = message_parts(site, rest)
    if not any(has_side_effects(site.unit, value) for value in rest):
        return site.fixed(
            [*as_check(site, ["TORCH_CHECK(", *condition, ", ", *message, ")"]), *changes]
        )
    # THArgCheck evaluated its message every time; TORCH_CHECK does so only on failure.
    text = unused_name("message", site.unit.occurrences)
    # Not `auto`: c10::str hands a lone C string back, and it may point into a temporary.
    head = f"do {{ const std::string {text} = c10::str("
    parts = [head, *message, "); TORCH_CHECK(", *condition, f", {text}); }} while (0)"]
    edits = splice(site.unit, site.name.whole, parts)
    return site.fixed([*edits, *changes, *site.needs(EXCEPTION_HEADER)])


def th_assert(site: Site) -> Match:
    require_no_lost_handler(site)
    if site.word == "THAssert":
        return site.fixed(as_check(site, ["TORCH_CHECK(", *site.arguments(1), ")"]))
    condition, *rest = site.arguments(at_least=2)
    message, changes = message_parts(site, rest)
    return site.fixed([*as_check(site, ["TORCH_CHECK(", condition, ", ", *message, ")"]), *changes])


def same_gpu(site: Site) -> Match:
    (test,) = site.arguments(1)
    call = as_name(site.unit, test)
    if call is None:
        raise Unfixable(site.rule.help)
    if not call.word.endswith("Tensor_checkGPU") or call.arguments is None:
        return site.fixed(as_check(site, ["TORCH_CHECK(", test, f", {_SAME_GPU})"]))
    tensors = [_tensor_behind(site, item) for item in call.arguments.items[2:]]
    here = "at::cuda::current_device()"
    tests = " && ".join(f"(!{t}.defined() || {t}.get_device() == {here})" for t in tensors)
    changes = as_check(site, [f"TORCH_CHECK({tests}, {_SAME_GPU})"])
    return site.fixed([*changes, *site.needs("ATen/cuda/CUDAContext.h")])


def _tensor_behind(site: Site, span: Span) -> str:
    name = as_name(site.unit, span)
    if name and name.word == "unsafeGetTensorImpl" and name.receiver and not name.through_pointer:
        span = name.receiver
    if site.type_of(span) != ctype.TENSOR or has_side_effects(site.unit, span):
        raise Unfixable(site.rule.help)
    return operand(site.unit, span)


def at_check(site: Site) -> Match:
    """AT_CHECK, AT_WARN and AT_INDEX_ERROR, whose arguments carry over as they are."""
    new, lead = {
        "AT_CHECK": ("TORCH_CHECK", ""),
        "AT_WARN": ("TORCH_WARN", ""),
        "AT_INDEX_ERROR": ("TORCH_CHECK_INDEX", "false, "),
    }[site.word]
    name, unit = site.name, site.unit
    macro = unit.macro_at(name.offset)
    if macro is not None and macro.name == new:
        # A polyfill for old PyTorch would now define the macro as itself.
        return site.fixed(
            [delete_line(unit, Span(unit.code.index("#", macro.line.start), macro.body.end))]
        )
    if name.arguments is None and not lead:
        renamed = replace(unit, name.span, new)
        return site.fixed([renamed, *_braces_for_alias(site), *site.needs(EXCEPTION_HEADER)])
    items = site.arguments(at_least=1)
    inside = name.arguments.inside if name.arguments else items[0]
    return site.fixed(as_check(site, [f"{new}({lead}", inside, ")"]))


def _braces_for_alias(site: Site) -> Iterator[Change]:
    """After `#define REQUIRE AT_CHECK`, each use of REQUIRE becomes a bare `if` too."""
    for use in with_expansions(site.project, site.name):
        if precedes_else(use) and (semicolon := semicolon_after(use.unit, use.whole)):
            yield insert(use.unit, use.offset, "{ ")
            yield insert(use.unit, semicolon.end, " }")


def glog_check(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if name.arguments is None or not name.is_unqualified:
        return None
    if any(map(_REAL_GLOG.fullmatch, site.project.external_headers(unit))):
        return site.kept("a check that glog or another framework provides")
    left, right = (operand(unit, side, of_comparison=True) for side in site.arguments(2))
    macro = "TORCH_CHECK" if site.word.startswith("CHECK") else "TORCH_INTERNAL_ASSERT_DEBUG_ONLY"
    test = f"{left} {_COMPARISONS[site.word[-2:]]} {right}"
    if any(use.after == "<<" for use in with_expansions(site.project, name) if use != name):
        raise Unfixable(f"A message is streamed into the macro around this. {site.rule.help}")
    end, pieces = _streamed_message(name)
    # The preprocessor splits at a comma between angle brackets.
    test = f"({test})" if re.search(r"<[^()]*,", test) else test
    call = f"{macro}({', '.join([test, *pieces])})"
    return site.fixed(as_check(site, [call], Span(name.whole.start, end)))


def _streamed_message(name: Name) -> tuple[int, list[str]]:
    token, span = token_after(name.code, name.whole.end)
    if token != "<<":
        return name.whole.end, []
    spans = split_at(name.code, span.end, "<<", until=(";", BOUNDARY))
    pieces = [copied(name.unit, piece) for piece in spans]
    if any(map(_MANIPULATOR.fullmatch, pieces)):
        raise Unfixable("The message uses stream manipulators. Build it first, then TORCH_CHECK.")
    return spans[-1].end, [re.sub(r"^(std::)?endl$", r'"\\n"', piece) for piece in pieces]
