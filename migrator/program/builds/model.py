"""What a Python script builds: the one answer, for every check and for discovery."""

import ast
from collections.abc import Iterable
from pathlib import Path

from migrator.core.memo import cached_property, remembered
from migrator.core.target import any_of
from migrator.program.builds.evaluation.conditions import Invocation, by_default, on_target
from migrator.program.builds.evaluation.files import Files, SeenFiles
from migrator.program.builds.evaluation.interpreter import Interpreter
from migrator.program.builds.evaluation.statements import stops
from migrator.program.builds.evaluation.values import Constant, Item, Origin, Table, Text, options
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script


class BuildModel:
    """All that one script asks for."""

    def __init__(self, tree: Tree, files: Files, invocation: Invocation | None = None) -> None:
        self.tree = tree
        self.files = SeenFiles(files)
        self._run = run = Interpreter(tree, self.files)
        run.invocation = invocation or run.invocation
        run.run()
        self.all_binaries = run.binaries
        """With those of branches that the target never takes."""
        live = [binary for binary in run.binaries if binary.is_live]
        # A script that builds only for old versions has to be ported, not passed over.
        self.is_stranded = bool(run.binaries) and not live
        self.binaries = live or run.binaries
        self.is_finished = run.is_finished
        self.may_drop_sources = run.may_drop_sources
        self.import_roots = list(run.import_roots)
        """The folders that must be on PYTHONPATH for it to find its modules."""
        self.doubts: list[Origin] = run.doubts
        """Where it may ask for more, or other sources, than `binaries` shows."""

    @property
    def setups(self) -> list[Table]:
        """The keywords of each call of `setup` that the target may make."""
        possible = (item for item in self._run.setups if on_target(item.when) is not False)
        return [item.value for item in possible if isinstance(item.value, Table)]

    @property
    def sure_setups(self) -> list[Table]:
        """Those of them that it is sure to make, as it is invoked."""
        sure = (item for item in self._run.setups if by_default(item.when))
        return [item.value for item in sure if isinstance(item.value, Table)]

    @property
    def scripts(self) -> list[Script]:
        """Itself, and the files that it was seen to import, run or read."""
        return [self.tree.script, *filter(None, self.files.scripts.values())]

    @property
    def variables(self) -> list[str]:
        """The names that it looks up in the environment, or sets there."""
        return [name for name in self._run.environment.entries if isinstance(name, str)]

    @property
    def gives_up(self) -> bool:
        """Whether it is sure to raise or exit, as it is invoked."""
        for node, visits in self._run.seen.items():
            if isinstance(node, ast.stmt) and stops([node]):
                if any(by_default(visit.when) for visit in visits):
                    return True
            elif isinstance(node, ast.Assert):
                outcomes = (item.value for item in self.values(node.test) if by_default(item.when))
                if any(isinstance(value, Constant) and not value.value for value in outcomes):
                    return True
        return False

    def values(self, node: ast.expr) -> list[Item]:
        """All that an expression was seen to be, in dead branches too. None is an `Either`."""
        visits = self._run.seen.get(node, ())
        return [
            Item(o.value, o.when | visit.when)
            for visit in visits
            for o in options(visit.value, visit.when)
        ]

    def runs(self, node: ast.AST) -> bool | None:
        """Whether the target runs a statement or expression, if it runs the script."""
        visits = next(
            filter(None, map(self._run.seen.get, (node, *self.tree.ancestors(node)))), None
        )
        if not visits or not self.is_finished:
            return None
        answer = any_of([on_target(visit.when) for visit in visits])
        if answer is False:
            return None if self.is_stranded else False
        return answer if node in self._run.seen else None

    @cached_property
    def strings(self) -> str:
        """Each text that the target may come to, one to a line: flags and commands among them."""
        if not self.is_finished:
            return "\n".join(script.text for script in self.scripts)
        found = (
            item.value.value
            for node in self._run.seen
            if isinstance(node, ast.expr) and not isinstance(node, ast.Name)
            for item in self.values(node)
            if isinstance(item.value, Text)
            and (self.is_stranded or on_target(item.when) is not False)
        )
        return "\n".join(dict.fromkeys(found))

    def compiles(self, path: Path) -> bool | None:
        """True if it lists the file for some machine that the target may be."""
        return any_of([None if self.doubts else False, *(b.compiles(path) for b in self.binaries)])


@remembered
def build_of(files: Files, script: Script) -> BuildModel | None:
    """None if the script does not parse."""
    known: BuildModel | None = script.memo.get(BuildModel)
    if known is None or not known.files.are_as_in(files):
        tree = Tree.of(script)
        known = script.memo[BuildModel] = BuildModel(tree, files) if tree else None
    return known


def builds_of(files: Files, paths: Iterable[Path]) -> list[BuildModel]:
    """Those of the scripts at these paths, such as `Extension.scripts`, that parse."""
    scripts = filter(None, map(files.read, paths))
    return [build for script in scripts if (build := build_of(files, script))]
