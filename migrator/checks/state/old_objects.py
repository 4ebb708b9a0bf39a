"""The guards, streams, events and generators of PyTorch 0.4 to 1.4."""

import re

from migrator.checks.aten.tensor_methods import destination_type
from migrator.core.fixes import Change, Match, Span, Unfixable
from migrator.rule.editing import Part, grouped, has_side_effects, operand, replace, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Arguments, Name, assignee
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import token_after
from migrator.syntax.cxx.parsing import span_of

_GUARD_HEADER = "c10/cuda/CUDAGuard.h"
_GENERATOR_HEADER = "ATen/cuda/CUDAGeneratorImpl.h"
_DEFAULT_GENERATORS = {
    "getDefaultCUDAGenerator": (("cuda", "detail"), "CUDA", _GENERATOR_HEADER),
    "getDefaultCPUGenerator": (("detail",), "CPU", "ATen/CPUGeneratorImpl.h"),
}


def guard(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    is_auto_gpu = site.word == "AutoGPU" and name.scopes in ((), ("torch",))
    if not (is_auto_gpu or site.is_in(*(["cuda"] if site.word == "CUDAGuard" else []))):
        return None
    declaration = declaration_at(name.next_name)
    given = declaration and Arguments.after(name.code, declaration.name.span.end, "(", "{")
    items = given.items if given else []
    if declaration is None or declaration.kind is not Kind.VARIABLE or len(items) > 1:
        return site.reported() if is_auto_gpu else None
    word, span = declaration.name.word, declaration.name.span
    bracket = token_after(name.code, span.end)[0]
    kind = site.type_of(items[0]) if items else None
    is_index = kind is not None and kind.is_integer
    new, changes = "", list[Change]()
    if not items and bracket != "=":
        new = "at::cuda::OptionalCUDAGuard"
    elif kind == ctype.TENSOR:
        new = "at::OptionalDeviceGuard"
        changes += splice(unit, items[0], ["at::device_of(", items[0], ")"])
    elif kind == ctype.STREAM:
        new = "at::cuda::CUDAStreamGuard"
    elif is_index and site.word != "CUDAGuard":
        new = "at::cuda::CUDAGuard"
    if is_index and given and bracket == "{" and kind != ctype.DEVICE_INDEX:
        if not unit.spelling(items[0]).isdigit():
            changes += splice(unit, given.span, ["(", items[0], ")"])
    if kind is not None and (kind.name == "at::TensorList" or ctype.TENSOR in kind.arguments):
        return site.reported(f"`{site.word}` no longer takes a list of tensors")
    if not new and not changes:
        return site.reported() if is_auto_gpu else None
    if new:
        scope = span_of(declaration.scope) if declaration.scope else Span(0, len(unit.text))
        methods = re.findall(rf"\b{word}\s*\.\s*(\w+)", unit.code[span.end : scope.end])
        if set(methods) - ({"set_index", "set_device"} if new.endswith("CUDAGuard") else set()):
            raise Unfixable(f"The guard's methods changed too. Port it to {new} by hand.")
        header = _GUARD_HEADER if "cuda" in new else "ATen/ATen.h"
        changes += [replace(unit, name.qualified_span, new), *site.needs(header)]
    return site.fixed(changes, f"`{site.word}` is no longer made this way")


def event(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if name.receiver is None or name.arguments is None:
        return None
    if site.word == "device":
        is_event = site.types.of_receiver(name) == ctype.EVENT
        target = destination_type(site) if is_event else None
        if target is None or not target.is_integer:
            return None
        return site.fixed([replace(unit, name.span, "device_index")], "`device()` is not an index")
    if not site.is_member_of(ctype.EVENT if site.word == "happened" else ctype.STREAM):
        return None
    if site.word == "synchronize_with":
        (waited,) = site.arguments(1)
        stream = "*" * name.through_pointer + unit.slice(name.receiver)
        return site.fixed([replace(unit, name.whole, f"{operand(unit, waited)}.block({stream})")])
    if has_side_effects(unit, name.receiver):
        raise Unfixable("Keep the event in a variable, then run again.")
    head = unit.slice(Span(name.whole.start, name.offset))
    # query() alone is true for an event that was never recorded.
    text = grouped(unit, name.whole, f"{head}isCreated() && {head}query()")
    return site.fixed([replace(unit, name.whole, text)])


def generator(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if site.word == "CUDAGenerator":
        if not site.is_in():
            return None
        if re.search(r"\bGenerator\s*\*", unit.code):
            raise Unfixable(site.rule.help)
        return site.fixed(
            [replace(unit, name.span, "CUDAGeneratorImpl"), *site.needs(_GENERATOR_HEADER)]
        )
    scopes, device, header = _DEFAULT_GENERATORS[site.word]
    if name.arguments is None or not site.is_in(*scopes) or not _is_used_as_pointer(name):
        return None
    parts: list[Part] = [f"at::check_generator<at::{device}GeneratorImpl>(", name.whole, ")"]
    changes = [*splice(unit, name.whole, parts), *site.needs(header, "ATen/ATen.h")]
    return site.fixed(changes, f"`{site.word}()` no longer returns a pointer")


def _is_used_as_pointer(name: Name) -> bool:
    holder = declaration_at(assignee(name.unit, name.whole)) if name.after == ";" else None
    if holder is None or holder.scope is None:
        return name.after == "->"
    later = (use for use in holder.uses if use.offset > name.offset)
    return "*" in holder.decorations or any(
        use.after == "->" and not use.unit.is_for_old_torch(use.offset) for use in later
    )


def register_operators(site: Site) -> Match | None:
    """Today's class of this name takes a list of the JIT's own operators."""
    name = site.name
    if not site.is_in("jit") or (site.is_in() and "jit" not in name.scopes):
        return None
    built = name if name.arguments else name.next_name
    items = built.arguments.items if built and built.arguments else None
    if items is None or (items and name.code[items[0].start] != '"'):
        return None
    edit = replace(site.unit, name.qualified_span, "torch::RegisterOperators")
    return site.fixed([edit, *site.needs("ATen/core/op_registration/op_registration.h")])
