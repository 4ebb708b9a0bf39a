"""The project's own functions, where they may collide with the toolkit's."""

from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import Function, functions_in


def global_definition(name: Name) -> Function | None:
    """The function that `name` defines, if it is outside every namespace and class."""
    function = next((f for f in functions_in(name.unit) if f.name == name), None)
    if function is None or name.scopes:
        return None
    is_outside = name.code.count("{", 0, name.offset) == name.code.count("}", 0, name.offset)
    return function if is_outside else None


def parameter_types(function: Function) -> list[CType]:
    return list(map(CType.parse, function.written_types))
