"""Tensor methods and conversions that need more than a rename."""

from migrator.core.fixes import Match, Span, Unfixable
from migrator.program.cxx.scopes import enclosing_function
from migrator.rule.editing import Part, has_side_effects, insert, operand, replace, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import assignee, enclosing_call
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.parsing import span_of


def data(site: Site) -> Match | None:
    name = site.name
    if name.template_arguments is None or name.arguments is None or name.arguments.items:
        return None
    if site.types.of_receiver(name) == ctype.STORAGE:
        # Like the old call, this ignores the tensor's offset into its storage.
        parts: list[Part] = ["static_cast<", name.template_arguments.items[0], "*>("]
        parts += [Span(name.whole.start, name.offset), "data_ptr().get())"]
        edits = splice(site.unit, name.whole, parts)
        return site.fixed(edits, "`Storage::data<T>()` was removed", "aten-method")
    if not site.is_member_of(ctype.TENSOR):
        return None
    edit = replace(site.unit, name.span, "data_ptr")
    return site.fixed([edit], "`.data<T>()` is deprecated", "tensor-data")


def is_variable(site: Site) -> Match | None:
    name = site.name
    if name.arguments is None or name.receiver is None or not site.is_member_of(ctype.TENSOR):
        return None
    if has_side_effects(site.unit, name.receiver):
        raise Unfixable("Every tensor is a variable now. Replace the call with `true`.")
    return site.fixed([replace(site.unit, name.whole, "true")])


def as_variable_ref(site: Site) -> Match | None:
    if not site.is_in("autograd"):
        return None
    (tensor,) = site.arguments(1)
    return site.fixed([replace(site.unit, site.name.whole, operand(site.unit, tensor))])


def scalar_from_tensor(site: Site) -> Match | None:
    name = site.name
    items = name.argument_spans
    if len(items) != 1 or not site.is_in() or site.type_of(items[0]) != ctype.TENSOR:
        return None
    edit = replace(site.unit, name.whole, f"{operand(site.unit, items[0])}.item()")
    return site.fixed([edit], "a `Scalar` can no longer be made from a tensor")


def sizes_to_vector(site: Site) -> Match | None:
    name = site.name
    if name.arguments is None or site.types.of_receiver(name) != ctype.TENSOR:
        return None
    target = destination_type(site)
    if target is None or target.name != "std::vector" or target.pointers:
        return None
    edit = insert(site.unit, name.whole.end, ".vec()")
    return site.fixed([edit], f"`{site.word}()` no longer converts to a vector")


def destination_type(site: Site) -> ctype.CType | None:
    """The type of what the call's result initialises, is assigned to, or is returned as."""
    name, unit = site.name, site.unit
    if name.after not in (";", ",", ")"):
        return None
    if target := assignee(unit, name.whole):
        return site.type_of(target.whole)
    if name.before == "return":
        function = enclosing_function(unit, name.offset)
        written = function.child_by_field_name("type") if function else None
        in_lambda = function is not None and "]" in name.code[function.start_byte : name.offset]
        return site.types.spelled(unit, span_of(written)) if written and not in_lambda else None
    around = enclosing_call(unit, name.whole)
    declaration = declaration_at(around[0]) if around else None
    if declaration is None or declaration.kind is not Kind.VARIABLE:
        return None
    return site.types.of_declaration(declaration)


def is_integral_type(site: Site) -> Match | None:
    """Its argument's type finds it from any namespace, so a bare name counts too."""
    name = site.name
    if name.access or len(name.argument_spans) != 1:
        return None
    if name.scopes and not site.is_in():
        return None
    end = name.argument_spans[0].end
    return site.fixed([insert(site.unit, end, ", /*includeBool=*/false")])
