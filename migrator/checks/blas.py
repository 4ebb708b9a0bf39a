"""Calls of the BLAS wrappers that PyTorch's headers declare and its libraries do not export."""

from migrator.core.fixes import Match, NeedsHelper
from migrator.rule.editing import replace
from migrator.rule.site import Site

_HELPERS = {
    ("gemm", 13): "cuda_gemm",
    ("bgemm", 17): "cuda_gemm_strided",
    ("gemv", 11): "cuda_gemv",
}


def unexported_blas(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if name.arguments is None:
        return None
    if site.is_in("native", "cpublas"):
        return site.reported()
    if not site.is_in("cuda", "blas"):
        return None
    helper = _HELPERS.get((site.word, len(name.arguments.items)))
    types = list(map(unit.spelling, name.template_spans))
    # cuBLAS has no gemv for half, which an unknown element type may be.
    if (
        helper is None
        or len(types) > 1
        or (site.word == "gemv" and types not in (["float"], ["double"]))
    ):
        return site.reported()
    renamed = replace(unit, name.qualified_span, f"migrate_thc::{helper}")
    return site.fixed([renamed, NeedsHelper(unit.path, name.offset, helper)])
