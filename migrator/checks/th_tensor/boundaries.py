"""Where a counted C++ object cannot take the place of a plain pointer."""

import re

from migrator.core.fixes import Unfixable
from migrator.program.cxx.scopes import innermost
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.functions import function_at, functions_in
from migrator.syntax.cxx.unit import Unit

_UNWRAPPING = ("unsafeGetTensorImpl", "unsafeReleaseTensorImpl", "unsafeGetTH", "cdata")
_BINDINGS = frozenset({"PYBIND11_MODULE", "TORCH_LIBRARY"})
_RAW_MEMORY = re.compile(r"\b(malloc|calloc|realloc|THAlloc|memset|memcpy)\s*\([^;]*\bsizeof\b")
_JUMP = re.compile(r"\bgoto\s+(\w+)")
UNWRAPPED = (
    "The tensor is taken out of its at::Tensor, so TH saw neither its device nor autograd. Pass "
    "the at::Tensor, check its device, and write to it under at::AutoDispatchBelowADInplaceOrView."
)


def unwrappings(unit: Unit) -> list[Name]:
    return [name for name in names(unit, *_UNWRAPPING) if name.access is not None]


def is_c(project: Project, unit: Unit) -> bool:
    """Whether only C compiles the file. Generic code may be included through a macro."""
    return project.is_only_c(unit) and all(
        project.is_only_c(other)
        for other in project.neighbours(unit)
        if f'{unit.path.name}"' in other.text
    )


def check_declaration(project: Project, name: Name) -> None:
    declaration = declaration_at(name)
    if declaration is None or declaration.scope is None:
        return
    if declaration.kind is Kind.FIELD:
        owner = declaration.scope.parent
        is_raw = any(_RAW_MEMORY.search(unit.code) for unit in project.visible(name.unit))
        if is_raw or (owner is not None and owner.type == "union_specifier"):
            raise Unfixable(
                "An at::Tensor needs its constructor, and this struct may not get one. "
                "Create it with `new`, make the member an at::Tensor, and run again."
            )
    elif (
        declaration.kind is Kind.VARIABLE
        and declaration.is_automatic
        and _is_jumped_over(declaration)
    ):
        raise Unfixable("A jump cannot pass an at::Tensor. Declare it before the goto or switch.")


def check_function(project: Project, units: list[Unit], function: Name) -> None:
    """A function that takes tensors must have its callers and its body among the ported files."""
    unit, word = function.unit, function.word
    declaration = declaration_at(function)
    if declaration is not None and declaration.has_specifier("__global__", "__device__"):
        raise Unfixable("Device code cannot take an at::Tensor. Pass its data pointer and sizes.")
    if not innermost(unit, function.offset, "linkage_specification"):
        return
    extension = project.extension(unit)
    scripts = (s for s in project.scripts.values() if project.extension(s) == extension)
    is_loaded = any("._cdata" in script.text and word in script.text for script in scripts)
    outside = [u for u in project.neighbours(unit) if u not in units and is_c(project, u)]
    is_called = any(declaration_at(use) is None for use in project.uses(units, word))
    is_defined = any(f.name.word == word for u in units for f in functions_in(u))
    is_bound = any(not _BINDINGS.isdisjoint(u.words) for u in project.neighbours(unit))
    if is_loaded or (
        not is_bound and (not is_called or not is_defined or project.uses(outside, word))
    ):
        raise Unfixable(
            f"`{word}` has C linkage, and the other side would still pass or expect a pointer. "
            "Bind it with pybind11, or port both sides to at::Tensor by hand."
        )


def _is_jumped_over(declaration: Declaration) -> bool:
    unit, offset = declaration.unit, declaration.name.offset
    function = function_at(unit, offset)
    if function is None or declaration.scope is None:
        return False
    rest = unit.code[offset : declaration.scope.end_byte]
    case = declaration.node.parent
    if case is not None and case.type == "case_statement":
        return case.next_named_sibling is not None
    labels = _JUMP.findall(unit.code, function.body.start, offset)
    return any(re.search(rf"\b{label}\s*:(?!:)", rest) for label in labels)
