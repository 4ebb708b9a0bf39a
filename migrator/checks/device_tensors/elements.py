"""The element type of a TH tensor, which an at::Tensor no longer tells the compiler."""

from migrator.checks.th_tensor.names import Family, family_of, is_type
from migrator.checks.th_tensor.numbers import spellings
from migrator.checks.th_tensor.values import THValues
from migrator.core.fixes import Span, Unfixable
from migrator.rule.site import Site


def family_named(site: Site, written: Span) -> Family | None:
    """For a template argument such as `THCudaTensor`, or an alias of one."""
    found = site.types.spelled(site.unit, written)
    words = (site.unit.spelling(written), found.name if found else "")
    return next((family_of(word) for word in words if is_type(word)), None)


def family_given(site: Site, tensor: Span) -> Family | None:
    value = THValues(site.project).of(site.unit, tensor)
    return value if isinstance(value, Family) else None


def element_type(site: Site, family: Family | None, advice: str) -> str:
    """As THC deduced it, up to PyTorch 0.4.0. For THCudaCharTensor that changed over time."""
    if family is None or family.varies or family.dtype == "Char":
        raise Unfixable(f"The element type is not evident. {advice}")
    return "half" if family.dtype == "Half" else spellings(site.unit, family)["T"]
