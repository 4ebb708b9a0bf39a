"""The layouts in which a function's callers, in Python and in C++, pass its tensors."""

import ast
from collections.abc import Iterator
from functools import partial

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.arguments import Argument, arguments_of, functions_given_tensors
from migrator.checks.tensors.flow import Flow
from migrator.core.fixes import Note
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.program.builds.mentions import names_module
from migrator.program.cxx import variables
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.program.python.callers import Caller, Callers, callers_of
from migrator.program.python.references import Reference
from migrator.program.python.repository import Repository
from migrator.program.python.tensor_layouts import Layout, layout_of, minds_strides
from migrator.syntax.cxx.functions import Function
from migrator.syntax.python.tree import last_name


@lazy_dataclass(frozen=True)
class Choice:
    """A caller picks the layout, so the C++ may well count on it."""

    note: Note
    is_alone: bool
    """Every caller does, so no other argument can have been meant to follow it."""
    reads_strides: bool = False


class PassedLayouts:
    def __init__(self, flow: Flow, entry: Function) -> None:
        self._flow, self._entry = flow, entry
        self._arguments = arguments_of(flow, entry)
        project = flow.project
        self._extension = project.extension(entry.unit)
        self._is_own = partial(names_module, project, self._extension)
        self._repository = Repository.holding(project, entry.unit.path)

    def are_contiguous(self, arguments: list[Argument]) -> bool:
        """Whether the project wraps the function, and every call passes these contiguous."""
        if any(found.is_handed_on for found in self._callers):
            return False
        return any(c.is_wrapper and self._is_certain(c) for c in self._calls) and all(
            self._layout(call, argument) is Layout.CONTIGUOUS
            for call in self._calls
            for argument in arguments
        )

    def choice_for(self, argument: Argument) -> Choice | None:
        if transposed := next(self._transposed_in_cxx(argument), None):
            return Choice(transposed, is_alone=False)
        # A test or a script shows how to call the function only where no wrapper does.
        calls = [call for call in self._calls if call.is_wrapper] or self._calls
        if minding := next((c for c in calls if minds_strides(self._repository, c)), None):
            return Choice(
                _note(minding, "this caller reads strides"), is_alone=False, reads_strides=True
            )
        choosing = [call for call in calls if self._is_chosen(call, argument)]
        if not choosing:
            return None
        said = f"this caller chooses the layout of `{argument.name.word}`"
        return Choice(_note(choosing[0], said), is_alone=choosing == calls)

    def inherits_layout(self, argument: Argument, checked: list[Argument]) -> bool:
        """Whether a wrapper passes `zeros_like(x)` or the like, and `x` is not refused too."""
        return any(
            self._layout(call, argument) is Layout.INHERITED
            and all(self._layout(call, other) is not Layout.UNKNOWN for other in checked)
            for call in self._calls
            if call.is_wrapper and self._is_certain(call)
        )

    def _is_chosen(self, call: Caller, argument: Argument) -> bool:
        layout = self._layout(call, argument)
        if layout is Layout.LIKE_CHOSEN:
            return any(self._layout(call, other) is Layout.CHOSEN for other in self._arguments)
        return layout is Layout.CHOSEN

    def _layout(self, call: Caller, argument: Argument) -> Layout:
        value = call.argument(argument.index - self._takes_object, argument.name.word)
        return layout_of(self._repository, call.tree, value)

    @cached_property
    def _takes_object(self) -> bool:
        """A lambda that is bound as a method."""
        first = self._entry.parameter_names[:1]
        return any(name and name.word == "self" for name in first) and all(
            argument.index for argument in self._arguments
        )

    @cached_property
    def _callers(self) -> list[Callers]:
        return [
            _callers_of(self._flow.project, self._repository, self._extension, name)
            for name in functions_given_tensors(self._flow)[self._entry]
        ]

    @cached_property
    def _calls(self) -> list[Caller]:
        """Without those that have too many or too few arguments to mean this function."""
        most = len(self._entry.parameters.items) - self._takes_object
        calls = [call for found in self._callers for call in found.calls]
        return [
            caller
            for caller in calls
            if any(isinstance(value, ast.Starred) for value in caller.call.args)
            or (count := len(caller.call.args) + len(caller.call.keywords) - caller.skipped) == most
            or (count < most and self._is_certain(caller))
        ]

    def _is_certain(self, caller: Caller) -> bool:
        """Whether it calls through a module that this extension's build script names."""
        callee = caller.callee
        dotted = caller.tree.full_name(callee) if isinstance(callee, ast.expr) else ""
        if dotted.startswith("torch.ops."):
            return True
        owner = last_name(callee.value) if isinstance(callee, ast.Attribute) else ""
        module = dotted.split(".")[-2] if "." in dotted else owner
        return self._is_own(module)

    def _transposed_in_cxx(self, argument: Argument) -> Iterator[Note]:
        word = self._entry.name.word
        raw = {use.name for use in argument.uses if use.is_raw}
        for unit in (unit for unit in self._flow.binary.files if word in unit.words):
            for call in variables.live_calls(unit, vocabulary.TRANSPOSES):
                for use in self._flow.of_result(call):
                    steps = {(step.path, step.offset) for step in use.chain}
                    is_through = any((unit.path, at) in steps for at in unit.occurrences(word))
                    if is_through and use.name in raw and use.keeps_layout:
                        yield call.note(f"this transposed tensor is passed to `{word}`")


@remembered
def passed_to(flow: Flow, entry: Function) -> PassedLayouts:
    return PassedLayouts(flow, entry)


def _note(caller: Caller, message: str) -> Note:
    return Reference(caller.tree, caller.call).note(message)


@remembered
def _callers_of(
    project: Project, repository: Repository, extension: Extension, name: str
) -> Callers:
    return callers_of(repository, name, partial(names_module, project, extension))
