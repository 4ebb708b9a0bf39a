"""THC's allocators and TH's heap."""

import re

from migrator.core.fixes import Change, Fix, Match, NeedsHelper, NeedsInclude, Span, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import enclosing_function, variable_named
from migrator.program.cxx.statements import is_statement
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.cuda_init import initialise_before
from migrator.rule.editing import Part, operand, replace, require_droppable, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name, assignee, enclosing_call, without_parentheses
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import token_after, word_set
from migrator.syntax.cxx.unit import Unit

_ALLOCATOR = "c10::cuda::CUDACachingAllocator"
_HEADER = "c10/cuda/CUDACachingAllocator.h"
_CHECKS = word_set("THCudaCheck THCudaCheckWarn C10_CUDA_CHECK C10_CUDA_CHECK_WARN AT_CUDA_CHECK")
_ADDRESS = re.compile(
    r"(?:\(\s*void\s*\*\s*\*\s*\)|\w+_cast\s*<\s*void\s*\*\s*\*\s*>)?\s*\(?\s*&\s*(\w+)\s*\)?"
)
_ASSIGNED = re.compile(
    r"(\w+)\s*(?:\[[^\]]*\]\s*)?=\s*(?:\([^()]*\)|\w+_cast\s*<[^;]*>\s*\()?\s*\Z"
)


def cuda_malloc(site: Site) -> Match:
    arguments = site.arguments(2, 3)
    require_droppable(site.unit, arguments[0])
    call: list[Part] = [f"{_ALLOCATOR}::raw_alloc(", arguments[-1], ")"]
    if len(arguments) == 2:
        target, parts = site.name, call
    else:
        target, parts = _without_status(site, _stored(site, arguments[1], call))
    changes = [*splice(site.unit, target.whole, parts), *site.needs(_HEADER)]
    return site.fixed(initialise_before(site.project, target, changes))


def cuda_free(site: Site) -> Match:
    state, pointer = site.arguments(2)
    require_droppable(site.unit, state)
    target, parts = _without_status(site, [f"{_ALLOCATOR}::raw_delete(", pointer, ")"])
    return site.fixed([*splice(site.unit, target.whole, parts), *site.needs(_HEADER)])


def _without_status(site: Site, parts: list[Part]) -> tuple[Name, list[Part]]:
    """In 0.4.0 these calls returned a cudaError_t. Their successors throw."""
    around = enclosing_call(site.unit, site.name.whole)
    target = around[0] if around is not None and around[0].word in _CHECKS else site.name
    if is_statement(site.project, target):
        return target, parts
    if target is not site.name:
        return target, ["(void)(", *parts, ")"]
    is_assignment = isinstance(parts[0], str) and not parts[0].startswith(_ALLOCATOR)
    if is_assignment and (around is None or not around[0].word.isupper()):
        raise Unfixable(
            "The old call returned an error code, and raw_alloc throws. Assign its result, "
            "and catch c10::Error where the code handled a failure."
        )
    if not is_assignment and _is_returned_from_void(site):
        return target, parts
    return target, ["(", *parts, ", cudaSuccess)"]


def _is_returned_from_void(site: Site) -> bool:
    if site.name.before != "return":
        return False
    function = enclosing_function(site.unit, site.name.offset)
    returned = site.unit.text_of(function and function.child_by_field_name("type"))
    return returned in ("void", "auto", "")


def _stored(site: Site, address: Span, call: list[Part]) -> list[Part]:
    """The assignment that an out-parameter stood for."""
    unit = site.unit
    if match := _ADDRESS.fullmatch(unit.code, *address):
        found = variable_named(site.project, unit, Span(*match.span(1)))
        declared = found and site.types.of_declaration(found)
        if declared == ctype.CType("void", pointers=1):
            return [f"{match[1]} = ", *call]
        if found and declared and (stars := "*" * found.decorations.count("*")):
            if (written := found.unit.text_of(found.type_node)) not in ("", "auto"):
                return [f"{match[1]} = static_cast<{written}{stars}>(", *call, ")"]
    if _is_never_set(site, address):
        raise Unfixable(
            f"`{unit.spelling(address)}` points nowhere, so the old call wrote through a wild "
            f"pointer. Assign the result of {_ALLOCATOR}::raw_alloc to a plain pointer."
        )
    return [f"*{operand(unit, address)} = ", *call]


def _is_never_set(site: Site, address: Span) -> bool:
    """A local with no initialiser, which nothing names between its declaration and here."""
    found = variable_named(site.project, site.unit, address)
    if found is None or found.kind is not Kind.VARIABLE or found.scope is None:
        return False
    declared = found.name
    between = site.unit.occurrences_in(Span(declared.span.end, address.start), declared.word)
    return declared.after in (";", ",") and not between


def host_alloc(site: Site) -> Match:
    state, size = site.arguments(2)
    require_droppable(site.unit, state)
    neighbours = site.project.neighbours(site.unit)
    if site.project.uses(neighbours, "THCudaHostFree") or not _keeps_data_ptr(site):
        raise Unfixable(site.rule.help)
    parts: list[Part] = ["at::cuda::getPinnedMemoryAllocator()->allocate(", size, ")"]
    edits = splice(site.unit, site.name.whole, parts)
    changes = [*edits, *site.needs("ATen/cuda/PinnedMemoryAllocator.h")]
    return site.fixed(initialise_before(site.project, site.name, changes))


def _keeps_data_ptr(site: Site) -> bool:
    """From 0.4.1 the result owned the memory; before, it was a void*."""
    holder = assignee(site.unit, site.name.whole)
    if holder is None:
        return False
    declaration = declaration_at(holder)
    if declaration is not None and declaration.has_specifier("auto"):
        return "*" not in declaration.decorations
    return site.type_of(holder.whole) == ctype.CType("at::DataPtr")


def record_stream(site: Site) -> Match:
    pointer, stream = site.arguments(2)
    call = as_name(site.unit, pointer)
    is_tensor_data = (
        call is not None and call.word in ("data", "data_ptr") and not call.through_pointer
    )
    tensor = call.receiver if call is not None and is_tensor_data else None
    if not tensor or site.type_of(tensor) != ctype.TENSOR or site.type_of(stream) != ctype.STREAM:
        raise Unfixable("Pass `tensor.storage().data_ptr()` and a CUDAStream to recordStream.")
    parts: list[Part] = [
        f"{_ALLOCATOR}::recordStream(",
        tensor,
        ".storage().data_ptr(), ",
        stream,
        ")",
    ]
    return site.fixed([*splice(site.unit, site.name.whole, parts), *site.needs(_HEADER)])


def thrust_allocator(site: Site) -> Match:
    name, unit = site.name, site.unit
    changes: list[Change] = [replace(unit, name.qualified_span, "at::cuda::ThrustAllocator")]
    variable, span = token_after(name.code, name.span.end)
    built = name if name.arguments else Name(unit, variable, span.start)
    if built.arguments is not None and variable.isidentifier() | (built is name):
        if len(built.arguments.items) != 1:
            raise Unfixable(site.rule.help)
        (state,) = built.arguments.items
        require_droppable(site.unit, state)
        # `allocator()` would declare a function.
        gone = state if built is name else Span(built.span.end, built.arguments.closing + 1)
        changes = initialise_before(site.project, name, [*changes, replace(unit, gone, "")])
    elif name.after not in ("&", "*", ">", ",", ")") and built.after != "=":
        raise Unfixable(site.rule.help)
    return site.fixed([*changes, *site.needs("ATen/cuda/ThrustAllocator.h")])


def heap(site: Site) -> Match:
    """THAlloc and THFree change together."""
    fix = _heap_fix(site.project, site.project.extension(site.unit))
    if fix is None:
        raise Unfixable(site.rule.help)
    return Match(site.unit.path, site.name.span, site.default_message, fix)


@remembered
def _heap_fix(project: Project, extension: Extension) -> Fix | None:
    units = project.linked_in(extension)
    allocations, releases = project.uses(units, "THAlloc"), project.uses(units, "THFree")
    is_apart = _keeps_apart_from_libc(project, units, allocations, releases)
    changes: list[Change] = []
    for use in (*allocations, *releases):
        unit, is_allocation = use.unit, use.word == "THAlloc"
        if project.is_only_c(unit) and not is_apart:
            return None
        if is_apart:
            new = "c10::alloc_cpu" if is_allocation else "c10::free_cpu"
            changes.append(NeedsInclude(unit.path, use.offset, "c10/core/impl/alloc_cpu.h"))
        elif is_allocation:
            new = "migrate_thc::checked_malloc"
            changes.append(NeedsHelper(unit.path, use.offset, "checked_malloc"))
        else:
            new = "std::free"
            changes.append(NeedsInclude(unit.path, use.offset, "cstdlib"))
        changes.append(replace(unit, use.qualified_span, new))
    return Fix(tuple(changes))


def _keeps_apart_from_libc(
    project: Project, units: list[Unit], allocations: list[Name], releases: list[Name]
) -> bool:
    """Whether every block is evidently made and released by TH."""
    by_libc = project.uses(units, "free", "realloc", "THRealloc")
    targets = [
        _ASSIGNED.search(use.code[max(0, use.offset - 200) : use.offset]) for use in allocations
    ]
    allocated = {target[1] if target else None for target in targets}
    released = set(map(_released, releases))
    # The counter of a ported loop comes from malloc.
    if None in allocated or any(word.endswith("_counter") for word in released):
        return False
    return allocated >= released and allocated.isdisjoint(map(_released, by_libc))


def _released(call: Name) -> str:
    if not call.argument_spans:
        return ""
    argument = call.unit.spelling(without_parentheses(call.unit, call.argument_spans[0]))
    return ["", *re.findall(r"\w+", re.sub(r"\[.*?\]", "", argument))][-1]
