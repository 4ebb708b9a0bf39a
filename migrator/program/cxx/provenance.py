"""Where a value comes from, when its type is not evident."""

from migrator.core.fixes import Span
from migrator.program.cxx.scopes import variable_named
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx.calls import as_grouped_name
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_MAX_LINKS = 20


def comes_from_torch(project: Project, unit: Unit, span: Span) -> bool | None:
    """For a value of unknown type: whether the calls that make it start from PyTorch's own."""
    types = Types.of_project(project)
    for _ in range(_MAX_LINKS):
        found = types.of(unit, span)
        if found is not None and not found.is_opaque:
            return any(part.name.startswith("at::") for part in (found, *found.arguments))
        name, node = as_grouped_name(unit, span), unit.node_at(span)
        variable = variable_named(project, unit, span)
        if variable and variable.value:
            unit, span = variable.unit, span_of(variable.value)
        elif name and name.receiver:
            span = name.receiver
        elif name and name.scopes == ("std",) and name.argument_spans:
            span = name.argument_spans[0]
        elif name and name.scopes and name.arguments:
            return types.is_in_torch_namespace(name)
        elif node and node.type == "subscript_expression":
            span = span_of(node.children[0])
        else:
            break
    return None
