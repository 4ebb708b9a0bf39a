"""An instance-style `autograd.Function` becomes static if that changes nothing, and otherwise
keeps its instances. A static one that is called as an instance gets its callers mended."""

import ast
import re
from collections.abc import Iterable, Iterator

from migrator.checks.python.function_callers import Instantiation
from migrator.checks.python.function_class import (
    FunctionClass,
    Unconvertible,
    function_classes,
    positional,
)
from migrator.checks.python.function_methods import Conversion
from migrator.checks.python.function_stateful import kept_apply, with_new_base
from migrator.checks.python.function_uses import InstanceUse, uses_of
from migrator.core.fixes import Edit, Fix, Match, Note, Span
from migrator.core.memo import cached_property
from migrator.core.paths import shown
from migrator.program.python.references import Reference, definitions, mentions, references
from migrator.program.python.repository import Repository
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, last_name
from migrator.syntax.scripts import Script

_CLASS = re.compile(r"(?m)^(?P<indent>[ \t]*)class +(?P<name>\w+) *\((?P<bases>[^)]*)")
_ALIAS = re.compile(r"(?m)Function\s+as\s+(\w+)|^[ \t]*(\w+) *= *[\w.]*Function\b")
_METHOD = re.compile(r"(@staticmethod\s+(?:@.*\s+)*)?def +(__init__|forward|backward)\b")


def convert(file: ScriptFile) -> Iterator[Match]:
    repository = Repository.around(file.project, file.script)
    tree = Tree.of(file.script) if _may_need_work(file.script, repository) else None
    # python-syntax reports a file that has no tree.
    for function in function_classes(repository, tree) if tree else ():
        usage = _Usage(function, repository)
        if not usage.is_legacy and not usage.called:
            continue
        start = file.script.text.index(function.name, function.tree.span(function.node).start + 5)
        span = Span(start, start + len(function.name))
        how = "is an instance-style Function" if usage.is_legacy else "is called as an instance"
        message = f"`{function.name}` {how}"
        try:
            edits = usage.conversion() if usage.is_legacy else usage.mended_callers()
            changes = tuple(edit for edit in edits if edit.text or edit.start < edit.end)
        except Unconvertible as obstacle:
            advice = f"{obstacle} {file.rule.help}"
            yield Match(file.script.path, span, message, help=advice, notes=(obstacle.note,))
        else:
            yield Match(file.script.path, span, message, Fix(changes), notes=usage.notes)


def _may_need_work(script: Script, repository: Repository) -> bool:
    """Most Functions are static and only ever applied, which shows without parsing."""
    bases = {"Function", *map("".join, _ALIAS.findall(script.text))}
    for found in _CLASS.finditer(script.text):
        name = found["name"]
        if not any(base in found["bases"] for base in bases):
            continue
        end = re.compile(rf"\n{found['indent']}class ").search(script.text, found.end())
        methods = _METHOD.findall(script.text, found.end(), end.end() if end else len(script.text))
        if not any(method == "forward" for _, method in methods):
            return True
        if any(not decorator or method == "__init__" for decorator, method in methods):
            return True
        # A call, another name for the class, or a class derived from it.
        if repository.with_match(rf"{name}(?<!class {name})(\s*\(|\s+as\s|[ \t]*[#\n]|\):)"):
            return True
    return False


def _mixins(repository: Repository, function: FunctionClass) -> list[FunctionClass]:
    """Its other bases, where those are plain classes of the repository."""
    return [
        FunctionClass(home, node, base)
        for base in function.node.bases
        for home, node in definitions(repository, function.tree, base)
        if isinstance(node, ast.ClassDef) and set(map(last_name, node.bases)) <= {"object", "ABC"}
    ]


class _Usage:
    def __init__(self, function: FunctionClass, repository: Repository) -> None:
        self._function = function
        self._repository = repository
        self._family = [function]
        self._mixins: list[FunctionClass] = []
        self._named: list[Reference] = []
        self._doubtful: list[Reference] = []
        self._unreadable: list[Script] = []
        self._self_calling: set[ast.AST] = set()
        """The mentions of those classes that have a `__call__` of their own."""
        for member in self._family:
            mixins = _mixins(repository, member)
            self._mixins += mixins
            found = references(repository, member.node)
            answers = (f.replaces_call for f in (member, *mixins) if f.replaces_call is not None)
            if next(answers, member.base in self._self_calling):
                self._self_calling.update(use.node for use in found.certain)
            self._named += found.certain
            self._doubtful += found.doubtful
            self._unreadable += found.unreadable
            for use in found.certain:
                known = (f.node for f in self._family)
                if isinstance(derived := use.parent, ast.ClassDef) and derived not in known:
                    self._family.append(FunctionClass(use.tree, derived, use.node))
        self._uses = {
            Instantiation(use.tree, use.call): uses_of(repository, Reference(use.tree, use.call))
            for use in self._named
            if use.call
        }
        self._classes = [*self._family, *self._mixins]
        self._defining = [f for f in self._classes if "forward" in f.methods]
        has_apply = any("apply" in f.members for f in self._classes)
        selves = [] if has_apply else [use for f in self._classes for use in f.own_uses]
        self._of_instances = [use for uses in self._uses.values() for use in uses]
        uses = (*self._named, *selves, *self._of_instances)
        self._applied = [use for use in uses if use.member == "apply"]

    @cached_property
    def is_legacy(self) -> bool:
        """Whether the class itself has to change."""
        function, defining = self._function, self._defining
        if function in defining and function.takes_options:
            return False
        if function.reads_setup and function in defining:
            return True
        if all(f.is_static for f in defining):
            return bool(defining and function.setup and self.called)
        # `apply` does not mind a missing @staticmethod.
        is_in_use = bool(self._applied or self._uses)
        has_self = any(p.arg == "self" for f in defining for p in positional(f.forward)[:1])
        return bool(self.called) or (has_self and not is_in_use)

    @cached_property
    def called(self) -> list[Instantiation]:
        """`F().apply(x)` still works, with a warning."""
        made = [
            (i, uses) for i, uses in self._uses.items() if i.made.func not in self._self_calling
        ]
        if all(f.is_static for f in self._defining):
            # Calling one never worked, so where its way is lost, it is taken to be applied.
            return [i for i, uses in made if self._defining and self._is_misused(uses)]
        return [i for i, uses in made if not self._is_only_applied(uses)]

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(
            Reference(i.tree, i.made).note("an instance is made here") for i in self.called
        )

    def conversion(self) -> list[Edit]:
        if (edits := self._static_form()) is not None:
            return edits
        for use in (*self._applied, *self._doubtful):
            if use.member == "apply" and "apply" not in self._function.members:
                reason = "It is also used through `apply`, which makes no instance."
                raise Unconvertible(reason, use.tree, use.node)
        self._require_no_reads_through_graph()
        edits = with_new_base(self._repository, self._classes, self._of_instances)
        return edits if self._uses else [*edits, *kept_apply(self._function)]

    def mended_callers(self) -> list[Edit]:
        """For a class that was made static while its callers were not."""
        function = self._function
        if any(f.members & {"__init__", "__call__", "forward"} for f in self._family[1:]):
            raise function.obstacle(f"`{self._family[1].name}` is derived from it.")
        if "forward" not in function.methods:
            raise function.obstacle("Its `forward` comes from another class.")
        self._require_only_called(self.called)
        if function.init and function.takes_options:
            self._require_all_uses_seen()
            self._require_only_called(self._uses)
            bind = Conversion(function).bind_for(function.init)
            return [*bind, *(instance.as_bind() for instance in self._uses)]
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
                raise Unconvertible(reason, instance.tree, instance.made)
            edits += direct
        return edits

    def _static_form(self) -> list[Edit] | None:
        """None unless every caller can be changed too, and all then compute the same."""
        function, conversion = self._function, Conversion(self._function)
        if self._family[1:] or not self.called or "forward" not in function.methods:
            return None
        if not conversion.is_faithful or (self._applied and function.options):
            return None
        try:
            function.require_no_inner_graph()
            self._require_all_uses_seen()
            self._require_only_called(self.called)
        except Unconvertible:
            return None
        edits = list(conversion.edits(is_applied=bool(self._applied)))
        for instance in self.called:
            if instance.call is None and function.stored_by(*function.with_context):
                return None
            if not function.options and not instance.has_arguments:
                edits.append(instance.as_apply())
                continue
            is_complete = instance.call and len(instance.call.args) == len(function.inputs)
            direct = instance.as_one_call(function, function.options)
            if not (is_complete and direct and instance.has_only_numbers):
                return None
            edits += direct
        return edits

    def _is_only_applied(self, uses: list[InstanceUse]) -> bool:
        is_applied = any(use.member == "apply" for use in uses) or bool(self._applied)
        return is_applied and not any(use.is_called or use.member == "forward" for use in uses)

    def _is_misused(self, uses: list[InstanceUse]) -> bool:
        """With `apply` among its uses, a call is of another value of the same variable."""
        if any(use.member == "apply" for use in uses):
            return any(use.is_called and self._holds_one_value(use) for use in uses)
        return any(use.is_called or self._lacks_context(use) for use in uses)

    def _holds_one_value(self, use: InstanceUse) -> bool:
        tree, node = use.tree, use.node
        sources = (
            map(tree.parent, tree.bindings(node.id, node)) if isinstance(node, ast.Name) else ()
        )
        values = [getattr(source, "value", None) for source in sources]
        return bool(values) and all(any(i.made is v for i in self._uses) for v in values)

    def _lacks_context(self, use: InstanceUse) -> bool:
        method = use.parent
        call = use.tree.call_of(method) if method and use.member == "forward" else None
        if call is None or call.keywords or "forward" not in self._function.methods:
            return False
        forward = self._function.forward
        is_counted = not any(isinstance(argument, ast.Starred) for argument in call.args)
        return is_counted and len(call.args) < len(positional(forward)) - len(forward.args.defaults)

    def _require_only_called(self, instances: Iterable[Instantiation]) -> None:
        for use in (use for instance in instances for use in self._uses[instance]):
            if use.member in ("forward", "backward"):
                reason = f"`{use.member}` is called directly, which bypasses autograd."
            elif use.member:
                reason = f"`{use.member}` of an instance is used from outside the class."
            elif use.is_called or isinstance(use.parent, ast.Compare):
                continue
            else:
                reason = "An instance is handed on, so not all of its uses can be seen."
            raise Unconvertible(reason, use.tree, use.node)

    def _require_all_uses_seen(self) -> None:
        function = self._function
        for script in self._unreadable:
            reason = f"{shown(script.path)} may use it, and is not valid Python 3."
            raise function.obstacle(reason)
        for use in self._doubtful:
            reason = "It is not evident whether a use of this name means this class."
            raise Unconvertible(reason, use.tree, use.node)
        for use in self._named:
            parent, member = use.parent, use.member
            is_super = isinstance(parent, ast.Call) and last_name(parent.func) == "super"
            is_kept = member in {"apply", "__name__", *function.members} - {"forward", "backward"}
            if not (use.call or is_super or is_kept):
                reason = "The class is handed on or looked into, so not all its uses can be seen."
                raise Unconvertible(reason, use.tree, use.node)

    def _require_no_reads_through_graph(self) -> None:
        """An output's `grad_fn` was the instance itself."""
        stored = {name for f in self._classes for name in f.stored_by(*f.with_context)}
        for tree, node in mentions(self._repository, "grad_fn", r"\.grad_fn\."):
            if (member := tree.member_of(node)) in stored - {"name"}:
                reason = f"`{member}` is read through `grad_fn`, which is no longer the instance."
                raise Unconvertible(reason, tree, node)
