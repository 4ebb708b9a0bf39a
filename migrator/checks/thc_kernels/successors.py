"""Names without a prefix, which are THC's only beside the header that had them."""

import re

from migrator.core.fixes import Change, Match, NeedsHelper, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import without_installation
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.syntax.cxx.ctype import CType

KERNEL_UTILS = "ATen/cuda/detail/KernelUtils.h"
THCUNN_COMMON = lazy_regex(r"THCUNN/(common|im2col|vol2col|row2col)\.h")
_REDUCES = lazy_regex(
    r"(THC/)?THC(Reduce\w*|Apply|S(ort|can)Utils|Tensor(Math\w*|Mode|Random|Sort|TopK))\.cuh"
)
_SHARED = lazy_regex(r"(THCUNN/)?SharedMem\.cuh")
_REDUCTIONS = {
    "reduceBlock": "block_reduce",
    "reduceNValuesInBlock": "block_reduce_each",
    "reduceBlockWithNThreadLocalReductions": "block_reduce_runs",
    "getLinearBlockId": "linear_block_index",
    "ReduceAdd": "Sum",
    "AddOp": "Sum",
    "ReduceMultiply": "Product",
    "ReduceMin": "Minimum",
    "ReduceMax": "Maximum",
    "LogicalAll": "Both",
    "LogicalAny": "Either",
}
_UNFOLDING = {
    "im2col": ("im2col", 16),
    "col2im": ("im2col", 16),
    "vol2col": ("vol2col", 22),
    "col2vol": ("vol2col", 22),
}
_MOST_OF_OPERATOR = 6
"""ATen has operators of the same names, which take a tensor and lists of sizes."""


def comes_from(site: Site, headers: re.Pattern[str]) -> bool:
    included = map(without_installation, site.project.external_headers(site.unit))
    return site.name.is_unqualified and any(map(headers.fullmatch, included))


def reduction(site: Site) -> Match | None:
    if not comes_from(site, _REDUCES):
        return None
    types = (site.types.spelled(site.unit, span) for span in site.name.template_spans)
    if site.word[0].isupper() and not {CType("half"), CType("__half")}.isdisjoint(types):
        raise Unfixable("Raw `half` has no operators under PyTorch's flags. Use at::Half.")
    return _as_helper(site, _REDUCTIONS[site.word])


def shared_memory(site: Site) -> Match | None:
    return _as_helper(site, "DynamicShared") if comes_from(site, _SHARED) else None


def launch_size(site: Site) -> Match | None:
    if not comes_from(site, THCUNN_COMMON):
        return None
    if site.word == "GET_BLOCKS":
        # With two arguments it is ATen's.
        return None if len(site.name.argument_spans) > 1 else _as_helper(site, "blocks_for")
    return _renamed(site, "at::cuda::detail::CUDA_NUM_THREADS", site.needs(KERNEL_UTILS))


def unfolding(site: Site) -> Match | None:
    header, count = _UNFOLDING[site.word]
    if not comes_from(site, re.compile(rf"THCUNN/{header}\.h")):
        return None
    if len(site.name.argument_spans) <= _MOST_OF_OPERATOR:
        return None
    site.arguments(count)
    return _renamed(site, f"at::native::{site.word}", site.needs(f"ATen/native/cuda/{header}.cuh"))


def _as_helper(site: Site, helper: str) -> Match:
    need = NeedsHelper(site.unit.path, site.name.offset, helper)
    return _renamed(site, f"migrate_thc::{helper}", [need])


def _renamed(site: Site, new: str, needs: list[Change]) -> Match:
    return site.fixed([replace(site.unit, site.name.qualified_span, new), *needs])
