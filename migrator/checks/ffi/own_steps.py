"""The compiler commands that a build script runs itself, and the statements that go with them."""

import ast
import re
import shlex
from collections.abc import Callable, Iterator

from migrator.checks.builds.steps import RUNS_COMMAND
from migrator.checks.ffi.draft import Draft
from migrator.program.builds.evaluation.statements import stops
from migrator.program.builds.evaluation.values import HOLE, Items, Text, Unknown, Value, made_from
from migrator.program.builds.model import BuildModel
from migrator.program.builds.native.evaluation import Cause, Command, Evaluation, TooLong
from migrator.program.builds.native.shell import Shell
from migrator.program.builds.origins import values_of
from migrator.program.project import Project
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import Tree, find, last_name

_RUNS_NVCC = re.compile(r"(?:\A|[;&|/\n]\s*)nvcc(?:\Z|\s.*(?:-c\b|\.cu\b))", re.DOTALL)
_ONLY_COMPUTES = re.compile(r"join|split|format|dirname|abspath|realpath|str")
_MOVE_IT = "Move the command to a make.sh, and run again."


class OwnSteps:
    def __init__(self, project: Project, build: BuildModel) -> None:
        self._project, self._build, self._tree = project, build, build.tree
        calls = (c for c in find(ast.Call, build.tree.root) if c.args)
        running = (c for c in calls if RUNS_COMMAND.fullmatch(build.tree.full_name(c.func)))
        self._runs = {call: commands for call in running if (commands := self._commands(call))}
        self.commands = [command for commands in self._runs.values() for command in commands]

    def remove(self, draft: Draft, is_spent: Callable[[Command], bool]) -> None:
        """Takes out the calls that make what is no longer needed. No nvcc step may be left."""
        tree, doomed = self._tree, []
        for call, commands in self._runs.items():
            if any(map(is_spent, commands)):
                if not all(is_spent(c) or c.program == "cd" or c.is_captured for c in commands):
                    raise draft.obstacle(call, "this does more than compile an object", _MOVE_IT)
                doomed += self._statements(draft, call)
        while unused := list(_unused_inputs(tree, doomed)):
            doomed += unused
        for node in find(ast.Constant, tree.root):
            if not isinstance(tree.parent(node), ast.Expr) and _RUNS_NVCC.search(str(node.value)):
                if set(doomed).isdisjoint(tree.ancestors(node)):
                    raise draft.obstacle(node, "the script runs nvcc itself", _MOVE_IT)
        draft.add(*editing.remove_statements(tree, doomed))

    def _commands(self, call: ast.Call) -> list[Command]:
        """None unless all that the call may run is known, but for parts of words."""
        tree, script = self._tree, self._tree.script
        if "chdir(" in tree.code or any(k.arg not in ("shell", "check") for k in call.keywords):
            return []
        evaluation, span = Evaluation(self._project.files, script), tree.span(call)
        evaluation.place = Cause(script, span)
        for value in values_of(self._build, call.args[0]):
            if (text := _command_line(value)) is None:
                return []
            name = _unknown_part(value)
            first, *rest = text.split(HOLE)
            text = first + "".join(evaluation.unknown(name) + piece for piece in rest)
            shell = Shell(evaluation, script, {"PWD": str(script.path.parent)}, [span] * len(text))
            try:
                shell.run(text)
            except (TooLong, RecursionError):
                return []
        return evaluation.commands

    def _statements(self, draft: Draft, call: ast.Call) -> list[ast.stmt]:
        """That of the call, and the test of its status."""
        tree = self._tree
        statement = next(above for above in tree.ancestors(call) if isinstance(above, ast.stmt))
        is_plain = isinstance(statement, ast.Expr) and statement.value is call
        if is_plain or _demands_success(statement, tree.text(call), tree):
            return [statement]
        if name := tree.assigned_name(call):
            tests = {
                s: _test_after(tree, s, name) for s in map(tree.parent, tree.bindings(name, call))
            }
            known = {test for found in tests.values() for test in found}
            reads = (u for u in tree.mentions(name) if isinstance(getattr(u, "ctx", 0), ast.Load))
            if not any(known.isdisjoint(tree.ancestors(use)) for use in reads):
                return [statement, *tests.get(statement, ())]
        raise draft.obstacle(call, "the script uses the result of its compiler step", _MOVE_IT)


def _test_after(tree: Tree, assignment: ast.AST | None, name: str) -> list[ast.stmt]:
    if not isinstance(assignment, ast.Assign):
        return []
    block = tree.block(assignment)
    return [s for s in block[block.index(assignment) + 1 :][:1] if _demands_success(s, name, tree)]


def _command_line(value: Value) -> str | None:
    if not isinstance(value, Items):
        return value.value if isinstance(value, Text) else None
    words = [i.value.value for i in value.items if isinstance(i.value, Text) and not i.when]
    return shlex.join(words) if len(words) == len(value.items) else None


def _unknown_part(value: Value) -> str:
    """`torch.__file__` only if that is all that the command does not know."""
    roots = (v for v in made_from(value) if isinstance(v, Unknown) and not v.inputs)
    names = {getattr(root, "name", "") for root in roots}
    return "torch.__file__" if names == {"torch.__file__"} else "a computed part"


def _demands_success(statement: ast.stmt, status: str, tree: Tree) -> bool:
    """Whether all that it does is to end the script unless `status` is 0."""
    match statement:
        case ast.Assert(test):
            return tree.text(test) in (f"{status} == 0", f"not {status}")
        case ast.If(test, body, []) if stops(body):
            return tree.text(test) in (f"{status} != 0", status)
    return False


def _unused_inputs(tree: Tree, doomed: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The plain assignments to variables that only `doomed` reads."""
    gone = set(doomed)
    for word in dict.fromkeys(name.id for name in find(ast.Name, *doomed)):
        left = [use for use in tree.mentions(word) if gone.isdisjoint(tree.ancestors(use))]
        stores = [s for use in left if (s := _assignment_to(tree, use))]
        yield from stores if len(stores) == len(left) else ()


def _assignment_to(tree: Tree, name: ast.expr) -> ast.stmt | None:
    match statement := tree.parent(name):
        case ast.Assign([target], value) | ast.AugAssign(target, _, value) if target is name:
            calls = (last_name(call.func) for call in find(ast.Call, value))
            return statement if all(map(_ONLY_COMPUTES.fullmatch, calls)) else None
    return None
