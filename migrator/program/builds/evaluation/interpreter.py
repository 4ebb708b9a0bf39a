"""Evaluates a script with its local modules, and notes the binaries that it asks for."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, islice
from pathlib import Path
from typing import cast

from migrator.core.regex import lazy_regex
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.evaluation import containers, library, paths
from migrator.program.builds.evaluation.conditions import ALWAYS, Guard, Test, on_target
from migrator.program.builds.evaluation.expressions import Closure, Given, Namespace, Partial
from migrator.program.builds.evaluation.files import SeenFiles
from migrator.program.builds.evaluation.state import OutOfSteps, absolute
from migrator.program.builds.evaluation.statements import CHANGES, Import, Statements, by_position
from migrator.program.builds.evaluation.values import (
    Imported,
    Instance,
    Item,
    Items,
    Origin,
    Table,
    Text,
    Unknown,
    Value,
    either,
    made_from,
    options,
)
from migrator.program.builds.flags import may_be_local
from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree, bound_name
from migrator.syntax.scripts import Script

_MAX_IMPORT_DEPTH = 3
_SETUP = lazy_regex(r"(?:setuptools|(?:numpy\.)?distutils\.core|skbuild)\.setup")
_WORKING_FOLDER = lazy_regex(r"\$\(pwd\)|`pwd`|\$\{?PWD\b\}?")
_HARMLESS = lazy_regex(r"print|repr|type|isinstance|getattr|hasattr|filter|map|sum|zip|enumerate")
_CHANGES_ARGUMENTS = lazy_regex(r"(operator|bisect|heapq)\..*|functools\.reduce")
_LOGS = lazy_regex(r"info|debug|warn\w*|error|write\w*|format|join")


class Interpreter(Statements):
    def __init__(self, tree: Tree, files: SeenFiles) -> None:
        super().__init__(Origin(tree, ast.Pass(lineno=1, col_offset=0)), files)
        self.binaries: list[Binary] = []
        self.setups: list[Item] = []
        self.doubts: list[Origin] = []
        """Where the script may ask for binaries or sources in a way that is not followed."""
        self.is_finished = False
        self.may_drop_sources = False
        """As a build command does that changes the sources of each extension."""
        self.import_roots: dict[Path, None] = {}
        """The folders in which its modules were found, other than those that it searches itself."""
        self._tree = tree
        self._imports: dict[tuple[ast.AST, str], Value] = {}
        self._modules: dict[Path, Table] = {}
        self._importing = 0
        self._search_path = Items(self.at, [])

    def run(self) -> None:
        path = self._tree.script.path
        name = either(
            self.guard("__main__", default=True), *map(self.made, ("__main__", path.stem))
        )
        try:
            self._module(self._tree, name)
            self._run_functions()
            self.is_finished = True
        except (OutOfSteps, RecursionError):
            self.doubts.append(self.at)
            self.may_drop_sources = True

    def _run_functions(self) -> None:
        """Other code may call them with anything: setuptools, or whoever imports a module."""
        is_program = self.setups or any(binary.kind is Api.FFI for binary in self.binaries)
        done = set(self.called) if is_program else set()
        self.lose_track()
        # Callers come first, since they show how the others are used.
        while pending := [
            f for f in self.functions if f[0].node not in done and f[0].scope.tree is self._tree
        ]:
            roots = (f for f in pending if not self._tree.mentions(bound_name(f[0].node)))
            function, when = next(roots, pending[0])
            done.add(function.node)
            before, known = len(self.binaries), {b.call for b in self.binaries if b.is_live}
            self.at = function.origin
            with self.under([*when, Guard(Test())]):
                anything = self.unknown()
                self.enter(
                    function,
                    Given([Item(anything, is_many=True)], Table(self.at, {}, anything)),
                )
            self.binaries[before:] = [b for b in self.binaries[before:] if b.call not in known]
            done |= self.called if is_program else set()

    def _module(self, tree: Tree, name: Value) -> Table:
        path = tree.script.path
        if path not in self._modules:
            own = {"__file__": Text(self.at, path.as_posix()), "__name__": name}
            self._modules[path] = names = Table(self.at, dict(own.items()), is_object=True)
            outer = self.scope, self.at, self.when, self.sites
            self.scope, self.when, self.sites = Namespace(tree, names, ALWAYS), ALWAYS, []
            self.block(tree.root.body)
            self.scope, self.at, self.when, self.sites = outer
        return self._modules[path]

    def _load(self, path: Path) -> Table | None:
        is_near = self._importing < _MAX_IMPORT_DEPTH and paths.is_in_project(self, path.as_posix())
        script = self.files.read(path) if is_near else None
        if script is None or (tree := Tree.of(script)) is None:
            return None
        self._importing += 1
        names = self._module(tree, self.made(path.stem))
        self._importing -= 1
        return names

    def resolved(self, value: Value) -> Value:
        if not isinstance(value, Import):
            return value
        if not may_be_local(value.name):
            is_path = value.name == "sys.path"
            return self._search_path if is_path else library.imported(self, value.name)
        key = (value.origin.node, value.name)
        if key not in self._imports:
            # It stands so while it is looked up, since modules import each other.
            self._imports[key] = Imported(value.origin, value.name)
            self._imports[key] = self._local(value) or self._imports[key]
        return self._imports[key]

    def _local(self, wanted: Import) -> Value | None:
        parts, folder = wanted.name.lstrip(".").split("."), wanted.origin.tree.script.path.parent
        level = len(wanted.name) - len(wanted.name.lstrip("."))
        added = (o.value for item in self.items(self._search_path) for o in options(item.value))
        roots = [Path(self.absolute(text.value)) for text in added if isinstance(text, Text)]
        above = [folder, *folder.parents]
        for root in (
            above[level - 1 : level]
            if level
            else chain(roots, [self.home], above, self._python_path())
        ):
            for depth in range(len(parts), -bool(level), -1):
                place = root.joinpath(*parts[:depth])
                for path in (place.parent / f"{place.name}.py", place / "__init__.py")[not depth :]:
                    if module := self._load(path):
                        if not level and root not in (*roots, self.home):
                            self.import_roots[root] = None
                        return reduce(self._member_of_each, parts[depth:], cast(Value, module))
        return None

    def _python_path(self) -> Iterator[Path]:
        """The folders that a shell script beside or above this one puts on the search path."""
        above = (p for p in self.home.parents if paths.is_in_project(self, p.as_posix()))
        for home in (self.home, *above):
            for name in (name for name in self.files.entries(home) if name.endswith(".sh")):
                script = self.files.read(home / name)
                for value in re.findall(r"PYTHONPATH=(\S+)", script.text if script else ""):
                    folders = _WORKING_FOLDER.sub(".", value.replace('"', "")).split(":")
                    yield from (Path(absolute(home.as_posix(), folder)) for folder in folders)

    def _member_of_each(self, owners: Value, name: str) -> Value:
        return self.each(lambda owner: self.member(owner, name), owners)

    def member(self, owner: Value, name: str) -> Value:
        is_imported = isinstance(owner.origin.node, ast.Import | ast.ImportFrom)
        if isinstance(owner, Imported) and (is_imported or owner.name == "sys"):
            return self.resolved(Import(owner.origin, f"{owner.name}.{name}"))
        if isinstance(owner, Unknown) and name == "sources":
            self.doubts.append(self.at)
            self.may_drop_sources = True
        if type(owner) is Unknown and CHANGES.fullmatch(name):
            self.forget_behind(owner)
        found = self.each(self.resolved, library.member(self, owner, name))
        return self.each(partial(self._bound, owner), found) if type(owner) is Instance else found

    def _bound(self, owner: Value, member: Value) -> Value:
        tree, node = member.origin
        if not isinstance(member, Closure) or not isinstance(tree.scope(node), ast.ClassDef):
            return member
        marks = " ".join(map(ast.unparse, getattr(member.node, "decorator_list", ())))
        own = Given([Item(owner)], Table(self.at, {}))
        if "property" in marks:
            return self.enter(member, own)
        is_class = isinstance(owner.origin.node, ast.ClassDef)
        is_free = "classmethod" not in marks if is_class else "staticmethod" in marks
        return member if is_free else Partial(self.at, member, own)

    def call(self, callee: Value, arguments: Given) -> Value:
        if isinstance(callee, Closure):
            return self.enter(callee, arguments)
        if isinstance(callee, Instance) and isinstance(callee.origin.node, ast.ClassDef):
            new = replace(callee, origin=self.at, entries=dict(callee.entries))
            self.each(lambda start: self.call(start, arguments), self.member(new, "__init__"))
            return new
        if isinstance(callee, Partial):
            given, named = callee.arguments
            both = Given(
                given + arguments.given, containers.table_of(self, [named, arguments.named])
            )
            return self.each(lambda function: self.call(function, both), callee.function)
        name = callee.name if isinstance(callee, Imported) else ""
        if name == "functools.partial" and (given := arguments.given):
            return Partial(self.at, given[0].value, arguments._replace(given=given[1:]))
        if kind := Api.of(name):
            return self._binary(kind, name, arguments)
        if _SETUP.fullmatch(name):
            return self._setup(arguments.named)

        def apply(given: list[Value], named: dict[str, Value]) -> Value:
            found = self._builtin(name, given) or library.call(self, name, given, named)
            return found or self._opaque(callee, name, [*given, *named.values()])

        return self.plainly(apply, arguments)

    def _builtin(self, name: str, given: list[Value]) -> Value | None:
        """Those that call back into the script."""
        match name, given:
            case "map" | "filter", [function, values] if name == "map" or isinstance(
                function, Unknown
            ):
                items = []
                for item in self.items(values):
                    one = Given([Item(item.value)], Table(self.at, {}))
                    with self.under(item.when):
                        result = self.each(lambda f, one=one: self.call(f, one), function)
                    if name == "map":
                        items.append(item._replace(value=result, place=None))
                    elif test := self.truth(result):
                        items.append(
                            item if test is True else item._replace(when=item.when | {test})
                        )
                return Items(self.at, items, values.kind if isinstance(values, Items) else list)
            case "getattr", [owner, Text(value=member)] if isinstance(owner, Imported):
                return self.member(owner, member)
            case "globals" | "locals", []:
                scope = list(self.scope.chain())[-(name == "globals")]
                return replace(scope.names, is_object=False)
            case "compile", [code, *_]:
                return code
            case "exec", [code, *names]:
                return self._execute(code, names[-1] if names else self.scope.names)
            case "runpy.run_path", [Text(value=path)]:
                module = self._load(Path(self.absolute(path)))
                return module and replace(module, is_object=False)
            case _, [modules, *_] if name.endswith(".cythonize"):
                is_one = isinstance(modules, Table | Text)
                items = [Item(modules)] if is_one else self.items(modules)
                return Items(self.at, [i._replace(value=self._cythonized(i.value)) for i in items])
        return None

    def _cythonized(self, module: Value) -> Value:
        if not isinstance(module, Text):
            return module
        sources = paths.call(self, "glob.glob", [module], {"recursive": self.made(True)})
        named = Table(self.at, {"name": self.unknown(), "sources": sources or module})
        return self._binary(Api.PLAIN, "setuptools.Extension", Given([], named))

    def _execute(self, code: Value, names: Value) -> Value:
        # The text has no file of its own for an edit to go to.
        path = self.scope.tree.script.path.with_name("<exec>")
        tree = (
            Tree.of(Script(Source(path, code.value)))
            if isinstance(code, Text) and code.is_known
            else None
        )
        if tree is None or not isinstance(names, Table):
            self.forget(names)
            self.doubts += [self.at] if names in self._modules.values() else []
        else:
            outer, at = self.scope, self.at
            self.scope = Namespace(tree, names, outer.when, outer)
            self.block(tree.root.body)
            self.scope, self.at = outer, at
        return self.made(None)

    def _opaque(self, callee: Value, name: str, given: list[Value]) -> Value:
        method = getattr(getattr(self.at.node, "func", None), "attr", "")
        may_change = may_be_local(name) or _CHANGES_ARGUMENTS.fullmatch(name)
        is_harmless = _HARMLESS.fullmatch(name) or _LOGS.fullmatch(method) or not may_change
        own = tuple(f"{path.stem}." for path in self._modules)
        # The class itself, one of its objects, or a method of that.
        is_own_class = any(
            getattr(v, "name", "").startswith(own) for v in islice(made_from(callee), 3)
        )
        if is_own_class or any(isinstance(value, Closure | Partial) for value in given):
            self.lose_track()
        for value in given:
            if isinstance(value, Imported) and Api.of(value.name) and name != "isinstance":
                self.doubts.append(self.at)
            elif not is_harmless:
                self.forget(value)
        return self.unknown(callee, *given)

    def _binary(self, kind: Api, name: str, arguments: Given) -> Value:
        given = Table(self.at, by_position(self, kind.parameters, arguments.given))
        table = containers.table_of(self, [arguments.named, given])
        table.is_object = True
        for key, value in table.entries.items():
            # An extension keeps the script's own lists, and so gets what is added to them later.
            if key == "sources" or not kind.is_extension:
                table.entries[key] = library.copied(self, value, is_deep=True)
        if kind is Api.PLAIN and may_be_local(name):
            # A class of the project's own may do anything with its arguments.
            self.doubts.append(self.at)
        if kind.is_extension or not self._importing:
            sites = tuple(site for site in self.sites if isinstance(site.node, ast.Call))
            script, folder = self._tree.script, self.absolute(".")
            self.binaries.append(Binary(kind, script, self.at, sites, table, self.when, folder))
        return table if kind.is_extension else self.unknown()

    def _setup(self, arguments: Table) -> Value:
        if self._importing:
            return self.unknown()
        self.setups.append(Item(replace(arguments, origin=self.at), self.when))
        # These have sources of their own.
        self.doubts += [self.at] if "libraries" in arguments.entries else []
        for item in self.items(arguments.get("ext_modules")):
            for option in options(item.value, self.when | item.when):
                when = self.when | item.when | option.when
                binary = next((b for b in self.binaries if b.arguments is option.value), None)
                if binary:
                    binary.listed.append(when)
                    binary.folder = self.absolute(".")
                elif isinstance(option.value, Unknown | Instance) and on_target(when) is not False:
                    self.doubts.append(option.value.origin)
        return self.unknown()
