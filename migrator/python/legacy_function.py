"""An instance-style `autograd.Function` is converted together with its callers, or not at all."""

import ast
import re
from collections.abc import Iterator

from migrator.engine.site import ScriptFile
from migrator.fixes import Edit, Fix, Match, Note, Span
from migrator.python.function_callers import Instance
from migrator.python.function_class import FunctionClass, Obstacle, function_classes, positional
from migrator.python.function_methods import Conversion
from migrator.python.function_results import detached_outputs
from migrator.python.function_state import require_no_carried_state
from migrator.python.references import Reference, References, references
from migrator.python.repository import Repository
from migrator.python.tree import Tree, last_name
from migrator.sources.discovery import shown
from migrator.sources.scripts import Script

_CLASS = re.compile(r"(?m)^(?P<indent>[ \t]*)class +(?P<name>\w+) *\((?P<bases>[^)]*)")
_METHOD = re.compile(r"(@staticmethod\s+(?:@.*\s+)*)?def +(__init__|forward|backward)\b")


def convert(file: ScriptFile) -> Iterator[Match]:
    repository = Repository.around(file.project, file.script)
    tree = Tree.of(file.script) if _may_need_work(file.script, repository) else None
    # python-syntax reports a file that has no tree.
    for function in function_classes(tree) if tree else ():
        usage = _Usage(function, repository, references(repository, function.node))
        if not usage.is_legacy and not usage.called:
            continue
        start = file.script.text.index(function.name, function.tree.span(function.node).start + 5)
        span = Span(start, start + len(function.name))
        how = "is an instance-style Function" if usage.is_legacy else "is called as an instance"
        message = f"`{function.name}` {how}"
        try:
            edits = usage.conversion() if usage.is_legacy else usage.mended_callers()
            changes = tuple(edit for edit in edits if edit.text or edit.start < edit.end)
        except Obstacle as obstacle:
            advice = f"{obstacle} {file.rule.help}"
            yield Match(file.script.path, span, message, help=advice, notes=(obstacle.note,))
        else:
            yield Match(file.script.path, span, message, Fix(changes), notes=usage.notes)


def _may_need_work(script: Script, repository: Repository) -> bool:
    """Most Functions are static and only ever applied, which shows without parsing."""
    bases = {"Function", *re.findall(r"Function\s+as\s+(\w+)", script.text)}
    for found in _CLASS.finditer(script.text):
        name = found["name"]
        if not any(base in found["bases"] for base in bases):
            continue
        end = re.compile(rf"\n{found['indent']}class ").search(script.text, found.end())
        methods = _METHOD.findall(script.text, found.end(), end.end() if end else len(script.text))
        if any(not decorator or method == "__init__" for decorator, method in methods):
            return True
        # A call, or another name for the class.
        use = re.compile(rf"{name}(?<!class {name})(\s*\(|\s+as\s|[ \t]*[#\n])")
        if methods and any(name in s.text and use.search(s.text) for s in repository.scripts):
            return True
    return False


class _Usage:
    def __init__(self, function: FunctionClass, repository: Repository, found: References) -> None:
        self._function = function
        self._repository = repository
        self._found = found
        calls = ((use.tree, use.tree.call_of(use.node)) for use in found.certain)
        self._instances = [Instance(tree, call) for tree, call in calls if call]
        self._applied = [use for use in found.certain if use.tree.member_of(use.node) == "apply"]
        # `F().apply(x)` still works, with a warning.
        self.called = [i for i in self._instances if not self._is_only_applied(i)]

    @property
    def is_legacy(self) -> bool:
        """Whether the class itself has to change."""
        function = self._function
        if function.takes_options and self.called == self._instances:
            return False
        if function.reads_setup or (function.setup and self.called):
            return True
        if function.is_static:
            return False
        # `apply` does not mind a missing @staticmethod.
        is_in_use = bool(self._applied or self._instances)
        has_self = [parameter.arg for parameter in positional(function.forward)[:1]] == ["self"]
        return bool(self.called) or (has_self and not is_in_use)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(
            Reference(i.tree, i.made).note("an instance is made here") for i in self.called
        )

    def conversion(self) -> list[Edit]:
        function = self._function
        conversion = Conversion(function)
        conversion.check()
        self._require_all_uses_seen()
        if any(not (instance.call or instance.direct_call) for instance in self._instances):
            require_no_carried_state(function)
        edits: list[Edit] = []
        needs_bind = False
        for instance in self._instances:
            # A detached output would cut the graph that a direct call's own operations build.
            direct = instance.as_direct_call(function)
            if direct and not any(detached_outputs(function)):
                edits += [edit for edit in direct if edit not in edits]
                continue
            instance.require_only_called(self._repository)
            is_complete = instance.call and len(instance.call.args) == len(function.inputs)
            if not function.options and instance.has_arguments:
                raise Obstacle("It takes no such arguments.", instance.tree, instance.made)
            if not function.options:
                edits.append(instance.as_apply())
            elif is_complete and (direct := instance.as_one_call(function, function.options)):
                edits += direct
            else:
                needs_bind = True
                edits.append(instance.as_bind())
        return [*conversion.edits(needs_bind=needs_bind, is_applied=bool(self._applied)), *edits]

    def mended_callers(self) -> list[Edit]:
        """For a class that was made static while its callers were not."""
        function = self._function
        for instance in self.called:
            instance.require_only_called(self._repository)
        if function.init and function.takes_options:
            self._require_all_uses_seen()
            bind = Conversion(function).without_init(function.init, needs_bind=True)
            return [bind, *(instance.as_bind() for instance in self.called)]
        edits = []
        for instance in self.called:
            if not instance.has_arguments:
                edits.append(instance.as_apply())
                continue
            given = len(instance.call.args) if instance.call else 0
            options = function.inputs[given:]
            names = [last_name(argument) for argument in instance.made.args]
            direct = instance.as_one_call(function, options)
            if direct is None or names != options[: len(names)]:
                reason = "It is not evident which parameters of `forward` these arguments are for."
                raise Obstacle(reason, instance.tree, instance.made)
            edits += direct
        return edits

    def _is_only_applied(self, instance: Instance) -> bool:
        members = {use.tree.member_of(use.node) for use in instance.uses(self._repository)}
        is_left_over = not members and bool(self._applied)
        return members == {"apply"} or is_left_over

    def _require_all_uses_seen(self) -> None:
        function = self._function
        for script in self._found.unreadable:
            reason = f"{shown(script.path)} may use it, and is not valid Python 3."
            raise function.obstacle(reason, function.node)
        for use in self._found.doubtful:
            reason = "It is not evident whether a use of this name means this class."
            raise Obstacle(reason, use.tree, use.node)
        for use in self._found.certain:
            parent, member = use.tree.parent(use.node), use.tree.member_of(use.node)
            if isinstance(parent, ast.ClassDef):
                reason = f"`{parent.name}` is derived from it."
            elif member == "apply" and function.options and not function.takes_options:
                reason = "It is also used through `apply`, without the constructor's arguments."
            elif use.tree.call_of(use.node) or self._is_unaffected(use, member):
                continue
            else:
                reason = "The class is handed on or looked into, so not all its uses can be seen."
            raise Obstacle(reason, use.tree, use.node)

    def _is_unaffected(self, use: Reference, member: str) -> bool:
        function = self._function
        parent = use.tree.parent(use.node)
        if isinstance(parent, ast.Call) and last_name(parent.func) == "super":
            return True
        static = set(function.methods) - {method.name for method in function.with_context}
        return member in {"apply", "__name__", *function.constants, *static}
