"""Where a counted C++ object cannot take the place of a plain pointer."""

import re
from collections.abc import Iterator

from migrator.cxx import lexical
from migrator.cxx.calls import Name, names
from migrator.cxx.declarations import Declaration, Kind, declaration_at
from migrator.cxx.functions import function_at, functions_in
from migrator.cxx.project import Project
from migrator.cxx.scopes import surroundings
from migrator.cxx.syntax import span_of
from migrator.cxx.unit import Unit
from migrator.fixes import Unfixable
from migrator.rewrites.th_tensor.names import Call, call_around
from migrator.rewrites.th_tensor.values import Values, is_automatic

_UNWRAPPING = ("unsafeGetTensorImpl", "unsafeReleaseTensorImpl", "unsafeGetTH", "cdata")
_BINDINGS = frozenset({"PYBIND11_MODULE", "TORCH_LIBRARY"})
_RAW_MEMORY = re.compile(r"\b(malloc|calloc|realloc|THAlloc|memset|memcpy)\s*\([^;]*\bsizeof\b")
_JUMP = re.compile(r"\bgoto\s+(\w+)")
UNWRAPPED = (
    "The tensor is taken out of its at::Tensor, so TH saw neither its device nor autograd. Pass "
    "the at::Tensor, check its device, and write to it under at::AutoDispatchBelowADInplaceOrView."
)


def unwrappings(unit: Unit) -> Iterator[Name]:
    for word in _UNWRAPPING:
        yield from (name for name in names(unit, word) if name.access is not None)


def is_c(project: Project, unit: Unit) -> bool:
    """Whether only C compiles the file. Generic code may be included through a macro."""
    if any(root.path.suffix != ".c" for root in project.roots(unit)):
        return False
    others = (other for other in project.neighbours(unit) if other is not unit)
    return not any(
        f'{unit.path.name}"' in other.text
        and any(root.path.suffix != ".c" for root in project.roots(other))
        for other in others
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
    elif is_automatic(declaration) and _is_jumped_over(declaration):
        raise Unfixable("A jump cannot pass an at::Tensor. Declare it before the goto or switch.")


def check_function(project: Project, units: list[Unit], function: Name) -> None:
    """A function that takes tensors must have its callers and its body among the ported files."""
    unit, word = function.unit, function.word
    declaration = declaration_at(function)
    if declaration is not None and declaration.has_specifier("__global__", "__device__"):
        raise Unfixable("Device code cannot take an at::Tensor. Pass its data pointer and sizes.")
    if not any(n.type == "linkage_specification" for n in surroundings(unit, function.offset)):
        return
    extension = project.extension(unit)
    scripts = (s for s in project.scripts.values() if project.extension(s) == extension)
    is_loaded = any("._cdata" in script.text and word in script.text for script in scripts)
    outside = (u for u in project.neighbours(unit) if u not in units and is_c(project, u))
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


def check_data_lifetime(values: Values, call: Call) -> None:
    """A tensor that was never freed kept its data alive. Now the data ends with the variable."""
    unit, code = call.name.unit, call.name.code
    tensor = values.variable(unit, call.operands[0]) if call.operands else None
    if tensor is None or tensor.unit is not unit or not is_automatic(tensor):
        return
    uses = _uses(tensor)
    calls = [found.function for use in uses if (found := call_around(unit, use.span))]
    is_made = re.search(rf"\b{tensor.name.word}\s*=\s*TH\w+_\(?new", _scope_text(tensor))
    if not is_made or "free" in calls or any(use.before in ("=", "return") for use in uses):
        return
    before, span = lexical.token_before(code, call.span.start)
    if before == ")":  # a cast
        before, span = lexical.token_before(code, lexical.enclosing_bracket(code, span.start) or 0)
    target = Name.ending_at(unit, span.start, call.name.offset) if before == "=" else None
    escapes = before == "return"
    if target is not None:
        pointer = declaration_at(target) or values.variable(unit, target.whole)
        is_local = pointer is not None and is_automatic(pointer) and pointer.scope is not None
        escapes = (
            pointer is None
            or not is_local
            or _scope_text(pointer) not in _scope_text(tensor)
            or any(use.before == "return" and use.after == ";" for use in _uses(pointer))
        )
    if escapes:
        raise Unfixable(
            f"`{tensor.name.word}` was never freed, so its data outlived it. Keep the tensor in a "
            "variable that lives as long as this pointer, and run again."
        )


def _scope_text(declaration: Declaration) -> str:
    return declaration.unit.text_of(declaration.scope)


def _uses(declaration: Declaration) -> list[Name]:
    scope = span_of(declaration.scope or declaration.node)
    found = names(declaration.unit, declaration.name.word)
    return [use for use in found if scope.contains(use.offset) and use != declaration.name]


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
