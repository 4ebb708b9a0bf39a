"""Names without a prefix, which are THC's only beside the header that had them."""

import re

from migrator.core.fixes import Match, Unfixable
from migrator.core.regex import lazy_regex
from migrator.rule.site import Site
from migrator.rule.successors import comes_from, may_be_raw_half, renamed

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


def reduction(site: Site) -> Match | None:
    if not comes_from(site, _REDUCES):
        return None
    if site.word[0].isupper() and any(may_be_raw_half(site, s) for s in site.name.template_spans):
        raise Unfixable("Raw `half` has no operators under PyTorch's flags. Use at::Half.")
    return renamed(site, f"migrate_thc::{_REDUCTIONS[site.word]}")


def shared_memory(site: Site) -> Match | None:
    return renamed(site, "migrate_thc::DynamicShared") if comes_from(site, _SHARED) else None


def launch_size(site: Site) -> Match | None:
    if not comes_from(site, THCUNN_COMMON):
        return None
    if site.word == "GET_BLOCKS":
        # With two arguments it is ATen's.
        is_old = len(site.name.argument_spans) <= 1
        return renamed(site, "migrate_thc::blocks_for") if is_old else None
    return renamed(site, "at::cuda::detail::CUDA_NUM_THREADS", KERNEL_UTILS)


def unfolding(site: Site) -> Match | None:
    header, count = _UNFOLDING[site.word]
    if not comes_from(site, re.compile(rf"THCUNN/{header}\.h")):
        return None
    if len(site.name.argument_spans) <= _MOST_OF_OPERATOR:
        return None
    site.arguments(count)
    return renamed(site, f"at::native::{site.word}", f"ATen/native/cuda/{header}.cuh")
