"""Which of a project's files lead to the binaries, and which of those are not modules to import."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from migrator.core.graphs import reachable
from migrator.core.memo import Remembering, cached_property, remembered
from migrator.program.python.callers import is_trial
from migrator.program.python.repository import Repository, imports_of
from migrator.syntax.python.build_calls import calls_setup, is_ffi_script
from migrator.syntax.python.tree import Tree, find, last_name
from migrator.syntax.scripts import Script

_USES_OPERATORS = re.compile(r"\btorch\.(ops|classes)\.(?!aten\b|prim|torchvision\b|quantized\b)")
_ASIDE = {"test", "tests", "demo", "demos", "example", "examples", "benchmarks", "doc", "docs"}
_PARSERS = ("parse_args", "parse_known_args", "parse_intermixed_args", "Fire")
_TRAINERS = ("backward", "zero_grad", "fit")
_MAY_ACT = re.compile("|".join((*_PARSERS, *_TRAINERS, "argv")))
_PARSES, _TRAINS = "parses arguments", "trains"


class Chosen(NamedTuple):
    script: Script
    left_out: str = ""
    """Why it is not to be imported."""


class ImportGraph(Remembering):
    def __init__(self, repository: Repository, top: Path) -> None:
        super().__init__()
        self._repository = repository
        self._top = top

    def reaching(self, names: Collection[str], builders: Collection[Path]) -> list[Chosen]:
        """Nearest first. `names` are those of the binaries, which the scripts `builders` made."""
        wrappers = self._wrappers(names, builders)
        found = reachable(wrappers, lambda s: (i for i in self._importers[s] if not _builds(i)))
        return [Chosen(s, self._why_not(s)) for s in found if not self._is_only_a_trial(s)]

    def wrapping(self, names: Collection[str], builders: Collection[Path]) -> list[Chosen]:
        """The wrappers in use, but for those that would compile something as they load."""
        return [
            Chosen(script, self._why_not(script))
            for script in self._wrappers(names, builders)
            if self._importers[script] and not self._is_only_a_trial(script)
            if not any("cpp_extension" in s.words for s in self._repository.loaded_with([script]))
        ]

    def _wrappers(self, names: Collection[str], builders: Collection[Path]) -> list[Script]:
        scripts = sorted(self._repository.scripts, key=lambda script: script.path)
        words = {name.rpartition(".")[2] for name in names}
        return [s for s in scripts if not _builds(s) and self._wraps(s, words, builders)]

    def is_entry_point(self, script: Script) -> bool:
        """Whether it is there to be run, which puts its own folder on the search path."""
        is_run = self._is_trial(script) or "__main__" in script.words or _action(script)
        return bool(is_run) and script.path.stem != "__init__" and not self._importers[script]

    def _wraps(self, script: Script, words: set[str], builders: Collection[Path]) -> bool:
        repository, imports = self._repository, imports_of(script)
        if script.path in builders:
            return True
        named = (name for name in imports if name.rpartition(".")[2] in words)
        if any(repository.may_be_binary(script, name) for name in named):
            return True
        if not any(script.path.is_relative_to(builder.parent) for builder in builders):
            return False

        def is_another(name: str) -> bool:
            is_declared = repository.declares(name.rpartition(".")[2])
            return is_declared or not repository.may_be_binary(script, name)

        # What looks like a binary and is none of the project's may be this one, misnamed.
        natives = [name for name in imports if repository.is_native(script, name)]
        in_string = rf"""['"]([\w{{}}%]*\.)*({"|".join(map(re.escape, words))})['"]"""
        return bool(
            (natives and not any(is_another(name) for name in natives))
            or _USES_OPERATORS.search(script.text)
            or ("import_module" in script.words and re.search(in_string, script.text))
        )

    @cached_property
    def _importers(self) -> dict[Script, list[Script]]:
        found: dict[Script, list[Script]] = defaultdict(list)
        for script in sorted(self._repository.scripts, key=lambda script: script.path):
            names = imports_of(script)
            modules = {m for name in names for m in self._repository.modules(script, name)}
            for module in modules - {script}:
                found[module].append(script)
        return found

    def _is_trial(self, script: Script) -> bool:
        path = script.path.relative_to(self._top)
        is_apart = not _ASIDE.isdisjoint(path.parent.parts)
        return is_apart or is_trial(path) or path.stem.startswith("test")

    def _is_only_a_trial(self, script: Script) -> bool:
        is_used = any(not self._is_trial(other) for other in self._importers[script])
        is_special = script.path.stem in ("__main__", "conftest")
        return is_special or (self._is_trial(script) and not is_used)

    def _why_not(self, script: Script) -> str:
        if action := _action(script):
            return f"it {action} as it loads"
        is_packaged = any(self._repository.packages(script))
        if not is_packaged and not self._importers[script] and _does_work(script):
            return "it is a script, which does its work as it loads"
        loaded = self._repository.loaded_with([script])
        trainer = next((other for other in loaded if _action(other) == _TRAINS), None)
        return f"it imports {trainer.path.name}, which trains as it loads" if trainer else ""


@remembered
def _builds(script: Script) -> bool:
    text = script.text
    return (
        script.path.name == "setup.py"
        or is_ffi_script(text)
        or ("setup" in script.words and calls_setup(text))
    )


@remembered
def _action(script: Script) -> str:
    """What importing it sets off, also through its own functions."""
    tree = Tree.of(script) if _MAY_ACT.search(script.text) else None
    if tree is None:
        return ""
    functions = {node.name: node for node in tree.root.body if isinstance(node, ast.FunctionDef)}

    def callees(node: ast.AST) -> Iterator[ast.AST]:
        names = (c.func.id for c in find(ast.Call, node) if isinstance(c.func, ast.Name))
        return (functions[name] for name in names if name in functions)

    run = reachable(_run_on_import(tree.root.body), callees)
    called = {last_name(call.func) for call in find(ast.Call, *run)}
    if called.intersection(_TRAINERS):
        return _TRAINS
    indexed = (tree.full_name(node.value) for node in find(ast.Subscript, *run))
    return _PARSES if called.intersection(_PARSERS) or "sys.argv" in indexed else ""


def _does_work(script: Script) -> bool:
    tree = Tree.of(script)
    if tree is None:
        return False
    own = {node.name for node in tree.root.body if isinstance(node, ast.FunctionDef)}
    for node in _run_on_import(tree.root.body):
        match node:
            case ast.For() | ast.While() if tree.parent(node) is tree.root:
                return True
            case ast.Expr(ast.Call(ast.Name(name))) if name in own or name == "print":
                if tree.parent(node) is tree.root:
                    return True
    return False


def _run_on_import(block: list[ast.stmt]) -> Iterator[ast.AST]:
    for statement in block:
        if isinstance(statement, ast.If):
            if "__name__" not in map(last_name, find(ast.Name, statement.test)):
                yield from _run_on_import(statement.body)
            yield from _run_on_import(statement.orelse)
        elif not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement
