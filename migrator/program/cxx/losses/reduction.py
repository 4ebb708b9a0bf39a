"""The constants of the loss functions, whose namespace was a global one until 1.4."""

from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import TYPES
from migrator.syntax.cxx.lexical import token_after

MOVED_IN = (1, 4)
_MEMBERS = ("None", "Mean", "Sum", "END", "Reduction", "ElementwiseMean")
_OWN_NAMESPACE = lazy_regex(r"\bnamespace\s+(?:\w+::)*(Reduction)\s*[{=]")


def old_constant(project: Project, name: Name) -> Name | None:
    """What follows `Reduction::`, if that is the old namespace. In a using-directive, itself."""
    if not name.is_unqualified or Types.of_project(project).is_in_torch_namespace(name):
        return None
    if lookup(project, name, TYPES) or any(
        unit.findall(_OWN_NAMESPACE, "Reduction") for unit in project.visible(name.unit)
    ):
        return None
    if name.after != "::":
        return name if (name.before, name.after) == ("namespace", ";") else None
    member = Name.starting_at(name.unit, token_after(name.code, name.span.end)[1].end, name.offset)
    return member if member and member.word in _MEMBERS else None
