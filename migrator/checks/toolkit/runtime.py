"""What the CUDA runtime and its libraries dropped, and a handle that is easily leaked."""

import re

from migrator.catalogue import index
from migrator.catalogue.target import target
from migrator.core.fixes import Match, NeedsHelper, Span, Unfixable
from migrator.program.cxx.losses.loss import exists
from migrator.program.cxx.scopes import lookup
from migrator.rule.editing import replace, splice
from migrator.rule.site import Site
from migrator.rule.toolkit import is_toolkit_name
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_name, enclosing_call
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.functions import function_at

_ATTRIBUTES = {
    "clockRate": "cudaDevAttrClockRate",
    "memoryClockRate": "cudaDevAttrMemoryClockRate",
    "computeMode": "cudaDevAttrComputeMode",
    "deviceOverlap": "cudaDevAttrGpuOverlap",
    "kernelExecTimeoutEnabled": "cudaDevAttrKernelExecTimeout",
    "maxTexture1DLinear": "cudaDevAttrMaxTexture1DLinearWidth",
    "singleToDoublePrecisionPerfRatio": "cudaDevAttrSingleToDoublePrecisionPerfRatio",
}
_WITHOUT_ATTRIBUTE = {
    "cooperativeMultiDeviceLaunch": "Multi-device cooperative launches are gone. Take it as 0.",
    "memoryType": "Read `type`, which differs for managed and unregistered memory.",
    "isManaged": "Test `type == cudaMemoryTypeManaged`.",
}
_OF_POINTERS = ("memoryType", "isManaged")


def thread_function(site: Site) -> Match | None:
    if not is_toolkit_name(site):
        return None
    new = site.word.replace("Thread", "Device").replace("Exit", "Reset")
    return site.fixed([replace(site.unit, site.name.span, new)])


def removed_field(site: Site) -> Match | None:
    if exists(index.Library.CUDA, index.Kind.CXX, f"cudaDeviceProp::{site.word}"):
        return None
    name = site.name
    if name.receiver is None or name.arguments is not None:
        return None
    getter = as_name(site.unit, name.receiver)
    is_current = getter is not None and getter.word == "getCurrentDeviceProperties"
    owner = site.types.of_receiver(name)
    expected = "cudaPointerAttributes" if site.word in _OF_POINTERS else "cudaDeviceProp"
    if owner is None:
        has_namesake = site.word in _OF_POINTERS or site.project.declarations(site.unit, site.word)
        if has_namesake and not is_current:
            return None
    elif owner.name != expected:
        return None
    if site.word in _WITHOUT_ATTRIBUTE:
        raise Unfixable(_WITHOUT_ATTRIBUTE[site.word])
    attribute = _ATTRIBUTES[site.word]
    device = "c10::cuda::current_device()" if is_current else getter and _device_of(site, getter)
    if not device or _is_written(name):
        raise Unfixable(f"Ask for it with cudaDeviceGetAttribute(&value, {attribute}, device).")
    edits = splice(site.unit, name.whole, [f"migrate_thc::device_attribute({attribute}, {device})"])
    return site.fixed([*edits, NeedsHelper(site.unit.path, name.offset, "device_attribute")])


def _is_written(name: Name) -> bool:
    return name.before == "&" or lexical.is_modified(name.code, name.whole)


def _device_of(site: Site, properties: Name) -> str:
    """The device of the one `cudaGetDeviceProperties` that fills this local, if it still holds."""
    unit = site.unit
    function = function_at(unit, properties.offset)
    if function is None or properties.whole != properties.span:
        return ""
    changes = [use for use in function.uses(properties.word) if _is_written(use)]
    if len(changes) != 1 or not _is_local(site, properties):
        return ""
    filled = changes[0]
    call = enclosing_call(unit, Span(filled.code.rfind("&", 0, filled.offset), filled.span.end))
    if call is None or call[0].word != "cudaGetDeviceProperties" or call[0].arguments is None:
        return ""
    rest = Span(filled.offset, lexical.block_end(filled.code, filled.offset))
    if not rest.contains(properties.offset):
        return ""
    given = call[0].arguments.items[-1]
    text = unit.spelling(given)
    if text.isdigit():
        return text
    device = Name(unit, text, given.start)
    if not text.isidentifier() or not _is_local(site, device):
        return ""
    later = [use for use in function.uses(text) if rest.contains(use.offset)]
    is_same = lookup(site.project, device) == lookup(
        site.project, Name(unit, text, site.name.offset)
    )
    return text if is_same and not any(map(_is_written, later)) else ""


def _is_local(site: Site, name: Name) -> bool:
    found = lookup(site.project, name)
    return bool(found) and all(declaration.is_automatic for declaration in found)


def texture_reference(site: Site) -> Match | None:
    name = site.name
    if not site.word.startswith("cuda") and not (name.template_arguments and _declares(name)):
        return None
    return site.reported() if is_toolkit_name(site) else None


def _declares(template: Name) -> bool:
    return bool(re.compile(r"\s*&?\s*\w+\s*[;,)]").match(template.code, template.head_end))


def legacy_cusparse(site: Site) -> Match | None:
    went = (12, 0) if "dense" in site.word or site.word.endswith("gemmi") else (11, 0)
    return site.reported() if target().cuda >= went and is_toolkit_name(site) else None


def legacy_cudnn(site: Site) -> Match | None:
    asks_version = any("CUDNN" in test for test in site.unit.conditions_at(site.name.offset))
    return site.reported() if is_toolkit_name(site) and not asks_version else None


def leaked_handle(site: Site) -> Match | None:
    unit, given = site.unit, site.name.argument_spans
    function = function_at(unit, site.name.offset)
    taken = re.fullmatch(r"& ?(\w+)", unit.spelling(given[0])) if len(given) == 1 else None
    if function is None or taken is None or not is_toolkit_name(site):
        return None
    handle = Name(unit, taken[1], given[0].end - len(taken[1]))
    declared = lookup(site.project, handle)
    is_plain = all(d.kind is Kind.VARIABLE and not d.decorations for d in declared)
    if not is_plain or not _is_local(site, handle):
        return None
    library = site.word.partition("Create")[0]
    destroyers = {f"{library}Destroy", f"{library}Destroy_v2"}
    can_destroy = any(destroyers & other.words for other in site.project.neighbours(unit))
    for use in function.uses(handle.word):
        call = enclosing_call(unit, use.span)
        if call is None:
            may_outlive = use.offset > handle.offset
        elif call[0].word.startswith(library):
            may_outlive = False
        else:
            may_outlive = can_destroy or call[0].access is not None
        if may_outlive or (call is not None and call[0].word in destroyers):
            return None
    return site.reported()
