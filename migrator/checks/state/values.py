"""Which expressions are a THCState, and which holders they read."""

from migrator.checks.state.holders import HolderGroup, member_initialiser
from migrator.core.fixes import Span
from migrator.program.cxx.scopes import enclosing_class, lookup, members
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.rule.editing import has_side_effects
from migrator.syntax.cxx.calls import Name, as_grouped_name, is_null_pointer
from migrator.syntax.cxx.declarations import VALUES, Declaration, Kind
from migrator.syntax.cxx.unit import Unit

SOURCES = ("lazyInitCUDA", "getTHCState", "THCState_alloc", "thc_state")
_MAX_MACRO_DEPTH = 8


def is_source(name: Name) -> bool:
    """Whether PyTorch itself hands the pointer out here."""
    if name.word == "thc_state":
        return name.receiver is not None and "globalContext" in name.unit.spelling(name.receiver)
    return name.word in SOURCES


class StateValues:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.groups: dict[Name, HolderGroup] = {}
        """By the name in each holder's declaration, and by each use of a macro's parameter."""
        self.consumed: dict[Name, HolderGroup] = {}
        """The uses that go when the holder that receives them goes."""

    def groups_of(self, use: Name) -> list[HolderGroup]:
        if use in self.groups:
            return [self.groups[use]]
        names = [declaration.name for declaration in self._declarations(use, _MAX_MACRO_DEPTH)]
        return [self.groups[name] for name in names if name in self.groups]

    def is_state(self, unit: Unit, span: Span) -> bool:
        name = as_grouped_name(unit, span)
        return name is not None and (is_source(name) or bool(self.groups_of(name)))

    def receive(self, group: HolderGroup, place: Name, value: Span) -> None:
        """`value` flows into `group`, and disappears with it."""
        unit = place.unit
        name = as_grouped_name(unit, value)
        if is_null_pointer(unit, value):
            return
        if name is None or not self.is_state(unit, value):
            group.block(place, f"receives `{unit.spelling(value)}`, whose origin is not evident")
        elif name.receiver is not None and has_side_effects(unit, name.receiver):
            group.block(name, "reached through a call that may have side effects")
        else:
            self.consumed[name] = group
            for source in self.groups_of(name):
                source.merge(group)

    def _declarations(self, use: Name, depth: int) -> list[Declaration]:
        project, unit = self._project, use.unit
        if member_initialiser(use):
            return members(project, unit, enclosing_class(unit, use.offset), use.word)
        if use.access is not None:
            owner = Types.of_project(project).of_receiver(use)
            if owner is None:
                return [d for d in project.declarations(unit, use.word) if d.is_member]
            return members(project, unit, owner.name.rpartition("::")[2], use.word)
        found = lookup(project, use, (*VALUES, Kind.FUNCTION))
        macro = unit.macro_at(use.offset)
        if macro is None or not depth or use.is_macro_parameter:
            return found
        if any(d.unit is unit and macro.body.contains(d.name.offset) for d in found):
            return found
        # A free name in a macro means whatever is in scope where the macro is used.
        for expansion in project.expansions(unit, macro):
            there = Name(expansion.unit, use.word, expansion.whole.start)
            found = found + self._declarations(there, depth - 1)
        return found
