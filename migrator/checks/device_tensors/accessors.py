"""THCDeviceTensor becomes a packed accessor of the generated header.

ATen's own cannot be null, be made in a kernel or be reshaped, and `&t[i]` of it is no pointer.
"""

from migrator.checks.device_tensors.rewriting import is_thcs, require_nvcc, without_state
from migrator.core.fixes import Match, Unfixable
from migrator.program.cxx.scopes import innermost
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.rule.successors import ported, renamed

MAKERS = {"toDeviceTensor": "packed_accessor", "toDeviceTensorCast": "reshaped_accessor"}


def device_tensor(site: Site) -> Match | None:
    name = site.name
    if site.word == "THCDeviceSubTensor":
        raise Unfixable("Declare what indexing gives with `auto`, and run again.")
    if site.word.endswith("PtrTraits"):
        return _traits(site)
    if not name.is_unqualified:
        return None
    if site.word in MAKERS:
        site.arguments(2)
        head = replace(site.unit, name.qualified_span, f"migrate_thc::{MAKERS[site.word]}")
        return ported(site, [head, *without_state(site)])
    if name.before in ("class", "struct"):
        raise Unfixable("Delete this declaration, and run again.")
    if innermost(site.unit, name.offset, "base_class_clause"):
        raise Unfixable("Hold the tensor as a member instead of deriving from it, and run again.")
    return renamed(site, "migrate_thc::PackedAccessor")


def _traits(site: Site) -> Match | None:
    if not is_thcs(site):
        return None
    if site.word == "RestrictPtrTraits":
        require_nvcc(site)
    return renamed(site, f"at::{site.word}", "ATen/ATen.h")
