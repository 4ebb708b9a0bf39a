"""THCUNN's checks of a layer's arguments. They follow once the tensors are ATen's."""

from migrator.checks.errors.checks import as_check
from migrator.checks.errors.handlers import require_no_lost_handler
from migrator.core.fixes import Change, Match, NeedsHelper, Span, Unfixable
from migrator.rule.editing import (
    copied,
    has_bare_comma,
    has_side_effects,
    operand,
    require_droppable,
)
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import is_null_pointer


def layer_check(site: Site) -> Match:
    require_no_lost_handler(site)
    require_droppable(site.unit, site.arguments(at_least=3)[0])
    needs: list[Change] = []
    match site.word.removeprefix("THCUNN_").removesuffix("_indices"):
        case "assertSameGPU":
            arguments = _on_current_gpu(site)
            needs.append(NeedsHelper(site.unit.path, site.name.offset, "on_current_device"))
        case "check_shape":
            arguments = _alike(site, "sizes")
        case "check_nElement":
            arguments = _alike(site, "numel")
        case "check_dim_size":
            arguments = _has_size(site)
        case _:
            arguments = _holds(site)
    return site.fixed([*as_check(site, [f"TORCH_CHECK({arguments})"]), *needs])


def _tensor(site: Site, span: Span) -> str:
    if site.type_of(span) != ctype.TENSOR or has_side_effects(site.unit, span):
        raise Unfixable(f"`{site.unit.spelling(span)}` is not an at::Tensor. {site.rule.help}")
    return operand(site.unit, span)


def _on_current_gpu(site: Site) -> str:
    _, count, *given = site.arguments(at_least=3)
    written = site.unit.spelling(count)
    if not written.isdigit():
        raise Unfixable(f"The number of tensors is not evident. {site.rule.help}")
    spans = [span for span in given[: int(written)] if not is_null_pointer(site.unit, span)]
    tensors = ", ".join(_tensor(site, span) for span in spans)
    if not tensors:
        raise Unfixable("No tensor is checked. Delete the line.")
    return f'migrate_thc::on_current_device({tensors}), "arguments are located on different GPUs"'


def _alike(site: Site, method: str) -> str:
    a, b = (_tensor(site, span) for span in site.arguments(3)[1:])
    left, right = f"{a}.{method}()", f"{b}.{method}()"
    test = f"!{a}.defined() || !{b}.defined() || {left} == {right}"
    return f'{test}, "the tensors do not match: ", {a}.sizes(), " and ", {b}.sizes()'


def _has_size(site: Site) -> str:
    _, tensor, *numbers = site.arguments(5)
    for number in numbers:
        if has_side_effects(site.unit, number):
            raise Unfixable(f"`{site.unit.spelling(number)}` may have side effects.")
    rank, dim, size = (operand(site.unit, number, of_comparison=True) for number in numbers)
    t = _tensor(site, tensor)
    # THC gave a scalar one dimension.
    seen = t if rank.isdigit() and int(rank) > 1 else f"at::atleast_1d({t})"
    test = f"{seen}.dim() == {rank} && {seen}.size({dim}) == {size}"
    return f'{test}, "expected size ", {size}, " in dimension ", {dim}, ", got ", {t}.sizes()'


def _holds(site: Site) -> str:
    _, condition, number, tensor, message = site.arguments(5)
    require_droppable(site.unit, number)
    test, text = copied(site.unit, condition), copied(site.unit, message)
    if not text.startswith('"') or text.count("%") != text.count("%s") or text.count("%") > 1:
        raise Unfixable(f"The message is not a literal with one `%s`. {site.rule.help}")
    text = text.replace("%s", f'", {_tensor(site, tensor)}.sizes(), "').removesuffix(', ""')
    return f"({test}), {text}" if has_bare_comma(site.unit, condition) else f"{test}, {text}"
