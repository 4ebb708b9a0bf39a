"""THCState as a parameter of a function or a macro, with every declaration and call."""

from dataclasses import dataclass, field

from migrator.checks.state.calls import CallSite, calls_of, functions_named, may_be_pasted
from migrator.checks.state.holders import HolderGroup, delete_argument, discarding_statement
from migrator.checks.state.values import StateValues
from migrator.program.cxx.pasted_names import Mention, PastedNames
from migrator.program.project import Project
from migrator.rule.editing import delete_item
from migrator.syntax.cxx.calls import (
    Arguments,
    Name,
    callee_around,
    enclosing_call,
    is_null_pointer,
)
from migrator.syntax.cxx.declarations import Declaration, declaration_at
from migrator.syntax.cxx.lexical import enclosing_bracket
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit


@dataclass
class _Slot:
    """One position in the parameters of all functions of one name."""

    group: HolderGroup = field(default_factory=HolderGroup)
    functions: list[Name] = field(default_factory=list)


class Parameters:
    def __init__(self, project: Project, units: list[Unit], values: StateValues) -> None:
        self._project = project
        self._units = units
        self._values = values
        self._slots: dict[tuple[str, int], _Slot] = {}
        self._pasted_slots: dict[tuple[Mention, int], _Slot] = {}
        self._macro_slots: dict[tuple[Unit, Macro, int], HolderGroup] = {}
        self.pending: list[Name] = []
        """Uses of macro parameters that were found to be a THCState."""

    def declare(self, site: Name) -> HolderGroup | None:
        """The group of the parameter whose type is at `site`, if it is a named function's."""
        pasted = PastedNames.around(self._project, site.unit)
        mention = pasted.with_parameter(site.unit, site.offset)
        function = mention.name if mention else callee_around(site.unit, site.offset)
        opening = enclosing_bracket(site.code, site.offset)
        items = opening and Arguments.at(site.code, opening, types=True)
        if not function or not items:
            return None
        if not mention and (function.is_pasted or not declaration_at(function)):
            return None
        index = next(i for i, item in enumerate(items.items) if item.contains(site.offset))
        if "<" in site.code[items.items[index].start : site.offset]:
            return None
        if mention:
            slot = self._pasted_slots.setdefault((pasted.namesakes(mention)[0], index), _Slot())
        else:
            slot = self._slots.setdefault((function.word, index), _Slot())
        slot.functions.append(function)
        with slot.group.guarded(site):
            slot.group.add(*delete_item(site.unit, items, index))
        return slot.group

    def offer_to_macro(self, use: Name) -> None:
        """If `use` is an argument of one of the project's macros, that parameter is a holder."""
        around = enclosing_call(use.unit, use.whole)
        if around is None or discarding_statement(use):
            return
        for unit, macro in self._project.macros(use.unit, around[0].word):
            parameters, index = macro.parameters or (), around[1]
            if (unit, macro, index) in self._macro_slots or "..." in parameters[: index + 1]:
                continue
            if index < len(parameters):
                group = self._macro_slots[unit, macro, index] = HolderGroup()
                uses = self._project.uses([unit], parameters[index])
                uses = [name for name in uses if macro.body.contains(name.offset)]
                self._values.groups.update(dict.fromkeys(uses, group))
                self.pending += uses

    def take_pending(self) -> list[Name]:
        pending, self.pending = self.pending, []
        return pending

    def connect_calls(self) -> None:
        for (word, index), slot in self._slots.items():
            self._connect_function(word, index, slot)
        for (mention, index), slot in self._pasted_slots.items():
            self._connect_pasted(mention, index, slot)
        for (unit, macro, index), group in self._macro_slots.items():
            place = Name(unit, macro.name, macro.name_span.start)
            head = Arguments.at(unit.code, macro.name_span.end)
            with group.guarded(place):
                group.add(*(delete_item(unit, head, index) if head else ()))
            for use in self._project.expansions(unit, macro):
                self._connect_call(CallSite(use, use.arguments), index, group)

    def _connect_function(self, word: str, index: int, slot: _Slot) -> None:
        group, first = slot.group, slot.functions[0]
        functions = functions_named(self._units, word)
        ours = [function for function in functions if function.name in slot.functions]
        overloads = [function for function in functions if function not in ours]
        if not any(function.body for function in ours):
            group.block(first, f"`{word}` is defined outside this extension")
        if may_be_pasted(self._units, word):
            group.block(first, f"a macro may put the name `{word}` together")
        for overload in overloads:
            if any(_would_clash(function, overload) for function in ours):
                group.block(
                    overload.name, "this overload could not be told from the one without it"
                )
        for call in calls_of(self._project, self._units, word):
            items = call.arguments.items if call.arguments else []
            is_state = index < len(items) and self._values.is_state(call.name.unit, items[index])
            is_null = index < len(items) and is_null_pointer(call.name.unit, items[index])
            if call.arguments is None:
                group.block(call.name, f"`{word}` is used here without being called")
            elif is_state or not (overloads or call.may_be_another):
                self._connect_call(call, index, group)
            elif is_null and any(_arity(function) == len(items) for function in ours):
                group.block(call.name, f"it is not evident which `{word}` is called here")

    def _connect_pasted(self, first: Mention, index: int, slot: _Slot) -> None:
        """Generic code's `f_(run)`, which other files may know as `f_Float_run`."""
        mentions = PastedNames.around(self._project, first.name.unit).namesakes(first)
        if not any(mention.defines for mention in mentions):
            slot.group.block(slot.functions[0], "this function is defined outside this extension")
        for mention in mentions:
            name, written = mention.name, mention.name.unit.spelling(mention.span)
            if mention.arguments is None:
                slot.group.block(name, f"`{written}` is used here without being called")
            elif not mention.declares:
                self._connect_call(CallSite(name, mention.arguments), index, slot.group)
            elif name not in slot.functions:
                slot.group.block(name, f"`{written}` is declared here without the state")

    def _connect_call(self, call: CallSite, index: int, group: HolderGroup) -> None:
        if call.arguments is None or index >= len(call.arguments.items):
            return  # a default argument
        self._values.receive(group, call.name, call.arguments.items[index])
        with group.guarded(call.name):
            group.add(*delete_argument(call.name, call.arguments, index, declares=call.declares))


def _arity(function: Declaration) -> int:
    return sum(function.unit.spelling(item) != "void" for item in function.name.argument_spans)


def _would_clash(function: Declaration, overload: Declaration) -> bool:
    if function.owner != overload.owner:
        return False
    written = overload.unit.spelling(overload.name.whole)
    if overload.name.before == "~" or "THCState" in written:
        return False
    is_copy = overload.owner == overload.name.word and written.count(overload.owner) > 1
    has_defaults = "=" in written + function.unit.spelling(function.name.whole)
    return not is_copy and (has_defaults or _arity(overload) == _arity(function) - 1)
