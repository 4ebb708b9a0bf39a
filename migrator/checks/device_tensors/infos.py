"""TensorInfo, and what makes and reads one. ATen took the struct over as it was."""

import re

from migrator.checks.device_tensors.elements import element_type, family_named
from migrator.checks.device_tensors.rewriting import is_thcs, require_nvcc, without_state
from migrator.core.fixes import Match, Span, Unfixable
from migrator.rule.editing import delete_item, replace, require_droppable, splice
from migrator.rule.site import Site
from migrator.rule.successors import ported, renamed
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import token_after

_HEADER = "ATen/cuda/detail/TensorInfo.cuh"
_NAME_ELEMENT = "Write `getTensorInfo<Element, Tensor, Index>`, and run again."


def tensor_info(site: Site) -> Match | None:
    if site.word == "getTensorInfo":
        # ATen's takes no state.
        is_old = site.name.is_unqualified and len(site.name.argument_spans) == 2
        return _made(site) if is_old and site.name.template_arguments else None
    if not is_thcs(site, "cuda", "detail"):
        return None
    if site.word == "TensorUtils":
        return _utility(site)
    if site.word == "OffsetInfo":
        raise Unfixable("Pass the TensorInfo, use IndexToOffset on it, and run again.")
    require_nvcc(site)
    if site.word == "MAX_CUTORCH_DIMS":
        return renamed(site, "MAX_TENSORINFO_DIMS", _HEADER)
    if site.word == "IndexToOffset" and _may_mean_contiguous(site):
        return renamed(site, "migrate_thc::ElementOffset")
    return renamed(site, f"at::cuda::detail::{site.word}", _HEADER)


def _may_mean_contiguous(site: Site) -> bool:
    """-2 dimensions once did."""
    given = [site.unit.spelling(span) for span in site.name.template_spans]
    return not given or not re.fullmatch(r"-1|\d+", given[-1])


def _made(site: Site) -> Match:
    unit, given = site.unit, site.name.template_arguments
    require_nvcc(site)
    edits = [replace(unit, site.name.qualified_span, "migrate_thc::tensor_info")]
    if given is not None and len(given.items) == 3:
        edits += delete_item(unit, given, 1)
    elif given is not None and len(given.items) == 2:
        element = element_type(site, family_named(site, given.items[0]), _NAME_ELEMENT)
        edits.append(replace(unit, given.items[0], element))
    else:
        raise Unfixable(_NAME_ELEMENT)
    return ported(site, [*edits, *without_state(site)])


def _utility(site: Site) -> Match:
    """`TensorUtils<T>::f`. Most were a function of T's own, which `th-tensor` ports next."""
    name, unit = site.name, site.unit
    link, span = token_after(name.code, name.head_end)
    member = Name.starting_at(unit, span.end, name.offset) if link == "::" else None
    advice = "Call at::Tensor's own methods."
    if member is None or len(name.template_spans) != 1:
        raise Unfixable(advice)
    family = family_named(site, name.template_spans[0])
    head = Span(name.qualified_span.start, member.span.end)
    if member.word == "DataType":
        element = element_type(site, family, "Write it out, and run again.")
        before, keyword = site.name.before, name.code.rfind("typename", 0, head.start)
        whole = Span(keyword, head.end) if before == "typename" else head
        return ported(site, [replace(unit, whole, element)])
    new, items = site.rule.forms.get(member.word), member.argument_spans
    if new is None or family is None or not items:
        raise Unfixable(advice)
    if new.startswith("migrate_thc::") and len(items) == 2:
        require_droppable(unit, items[0])
        return ported(site, splice(unit, Span(head.start, items[1].start), [f"{new}("]))
    if "::" in new:
        raise Unfixable(advice)
    stem = "THCuda" + family.dtype.replace("Float", "")
    function = f"{stem}Tensor_{new}" if family.dtype else f"THCTensor_({new})"
    return ported(site, [replace(unit, head, function)])
