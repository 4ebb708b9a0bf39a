"""`pkg_resources`, `numpy.distutils` and `imp`. An import is replaced with all its uses, or left.

The rule's `forms` say what takes the place of each name: the imports that it needs, and then a
dotted name, a definition, or the expression that stands for a call without arguments.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from textwrap import indent

from migrator.core.fixes import Edit, Fix, Match, Unfixable
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import texts_of
from migrator.program.project import Project
from migrator.program.python.liveness import blocks
from migrator.rule.python_editing import remove_statements
from migrator.syntax.python.tree import Tree, find, last_name

_HELP = {
    "pkg_resources": "Use `importlib.metadata` and `packaging`, or install `setuptools<81`.",
    "numpy.distutils": "Use setuptools, and find libraries with pkg-config or by their paths.",
    "imp": "Use `importlib.util`, or stay with Python 3.11.",
}
_GONE = "`{}` is gone from current Python installations"
_LOOKUP = "pkg_resources.get_distribution"
_PARSE = "pkg_resources.parse_version"
_ERRORS = ("DistributionNotFound", "VersionConflict")
_OF_OLD_REQUIREMENTS = ("key", "project_name", "unsafe_name", "specs", "extras")
_BARE_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_PROVIDES_PACKAGING = re.compile(
    r"(?m)^(from|import) (setuptools|packaging|torch\.utils\.cpp_extension)\b"
)
_Import = ast.Import | ast.ImportFrom


def check(project: Project, build: BuildModel, forms: Mapping[str, str]) -> Iterator[Match]:
    tree = build.tree
    for name in tree.mentions("pkg_resources"):
        call = tree.parent(name)
        if isinstance(call, ast.Call) and last_name(call.func) in ("__import__", "import_module"):
            if blocks(project, tree, call, ModuleNotFoundError):
                message, help = _GONE.format("pkg_resources"), _HELP["pkg_resources"]
                yield Match(tree.script.path, tree.span(call), message, help=help)
    imports: list[_Import] = [*find(ast.Import, tree.root), *find(ast.ImportFrom, tree.root)]
    for module, advice in _HELP.items():
        old = [s for s in imports if module in (_gone(_module(tree, a)) for a in s.names)]
        old = [s for s in old if blocks(project, tree, s)]
        # A lookup and the exception that it raises must change together.
        for group in [old] if module == "pkg_resources" else [[s] for s in old]:
            defined: set[str] = set()
            try:
                edits = (e for s in group for e in _Port(build, forms, s, defined).edits())
                fix, help = Fix(tuple(edits)), advice
            except Unfixable as reason:
                fix, help = None, f"{reason} {advice}".strip()
            message = _GONE.format(module)
            yield from (Match(tree.script.path, tree.span(s), message, fix, help) for s in group)


def _module(tree: Tree, alias: ast.alias) -> str:
    return alias.name if isinstance(tree.parent(alias), ast.Import) else tree.imported(alias)


def _gone(name: str) -> str:
    return next((module for module in _HELP if f"{name}.".startswith(f"{module}.")), "")


class _Port:
    """Of one import statement."""

    def __init__(
        self, build: BuildModel, forms: Mapping[str, str], statement: _Import, defined: set[str]
    ) -> None:
        self._build, self._tree, self._forms, self._statement = build, build.tree, forms, statement
        self._defined_elsewhere = defined
        self._imports: set[str] = set()
        self._definitions: dict[str, str] = {}

    def edits(self) -> Iterator[Edit]:
        tree, statement = self._tree, self._statement
        margin = tree.indent(statement)
        if margin is None or statement.names[0].name == "*":
            raise Unfixable("")
        uses = list(self._uses())
        is_imp = isinstance(statement, ast.Import) and "imp" in (a.name for a in statement.names)
        if not uses and tree.script.path.name != "setup.py" and not is_imp:
            raise Unfixable("Another module may import it from here.")
        provider = self._provider()
        if not provider and uses and all(_only_compares(tree, use) for use in uses):
            self._forms = {**self._forms, _PARSE: self._forms[f"{_PARSE} to compare"]}
        lookups = (use for use in uses if tree.full_name(use) == _LOOKUP)
        checks_version = not all(_is_by_name(tree, self._build, use) for use in lookups)
        for use in uses:
            _require_same_meaning(tree, use)
            yield from self._replace(use, checks_version=checks_version)
        lines = sorted(self._imports, key=lambda line: ("packaging" in line, line))
        start = next((i for i, line in enumerate(lines) if "packaging" in line), None)
        if start is not None and provider is not statement:
            if provider is None:
                raise Unfixable("Its successor needs `packaging` among the requirements.")
            if (outermost := tree.outermost(statement)) is statement:
                lines.insert(start, tree.text(provider))
            else:
                yield tree.insert(tree.above_comments(outermost), f"{tree.text(provider)}\n")
            yield from remove_statements(tree, [provider])
        if lines:
            yield tree.replace(statement, f"\n{margin}".join(lines))
        else:
            yield from remove_statements(tree, [statement])
        if self._definitions:
            yield self._insertion(margin)

    def _provider(self) -> ast.stmt | None:
        """The import from which on `packaging` is sure to be there, since setuptools has a copy."""
        tree, statement = self._tree, self._statement
        if _PROVIDES_PACKAGING.search(tree.script.text, 0, tree.span(statement).start):
            return statement
        later = (s for s in tree.root.body if isinstance(s, _Import))
        return next((s for s in later if _PROVIDES_PACKAGING.match(tree.text(s))), None)

    def _uses(self) -> Iterator[ast.expr]:
        """Each as far as it names something in the table."""
        tree, statement = self._tree, self._statement
        for alias in statement.names:
            if not _gone(_module(tree, alias)):
                start = tree.text(statement).partition("import")[0]
                self._imports.add(f"{start}import {tree.text(alias)}")
                continue
            # After `import numpy.distutils`, it is there under every name of numpy's.
            is_shared = not _gone(tree.imported(alias))
            self._imports |= {f"import {tree.imported(alias)}"} if is_shared else set()
            for name in find(ast.Name, tree.root):
                if is_shared or alias in tree.bindings(name.id, name):
                    use: ast.expr = name
                    while tree.full_name(use) not in self._forms and isinstance(
                        above := tree.parent(use), ast.Attribute
                    ):
                        use = above
                    if _gone(tree.full_name(use)):
                        yield use

    def _replace(self, use: ast.expr, *, checks_version: bool) -> Iterator[Edit]:
        tree, old = self._tree, self._tree.full_name(use)
        if old not in self._forms:
            raise Unfixable(f"`{old}` has no exact successor.")
        if tree.is_in_f_string(use) and tree.text(use) != ast.unparse(use):
            raise Unfixable("")
        form = self._forms[f"{old} with a version" if old == _LOOKUP and checks_version else old]
        *_, new = form.strip().splitlines()
        if re.search(r"(?m)^(def|class) ", form):
            new = old.rpartition(".")[2]
            self._define(new, form, use)
        elif new.startswith("["):
            if (call := tree.call_of(use)) is None:
                raise Unfixable("")
            use = call
            self._import(form, use)
        elif isinstance(use, ast.Name):
            # The same name is bound, so that its uses stay as they are.
            module, _, name = new.rpartition(".")
            alias = f" as {use.id}" * (name != use.id)
            self._imports.add(f"from {module} import {name}{alias}")
            return
        else:
            self._import(form, use)
        if tree.text(use) != new:
            yield tree.replace(use, new)

    def _import(self, form: str, at: ast.AST) -> None:
        for module in re.findall(r"(?m)^import (.*)", form):
            self._require_free(module.partition(".")[0], at)
            self._imports.add(f"import {module}")

    def _define(self, name: str, form: str, at: ast.AST) -> None:
        self._require_free(name, at)
        self._import(form, self._statement)
        for needed in set(re.findall(r"raise (\w+)", form)).intersection(_ERRORS):
            self._define(needed, self._forms[f"pkg_resources.{needed}"], self._statement)
        self._definitions[name] = re.sub(r"(?m)^import .*\n", "", form)

    def _require_free(self, name: str, at: ast.AST) -> None:
        for binding in self._tree.bindings(name, at):
            origin = self._tree.imported(binding) if isinstance(binding, ast.alias) else ""
            if origin != name and not _gone(origin):
                raise Unfixable(f"The name `{name}` is taken.")

    def _insertion(self, margin: str) -> Edit:
        """Below the imports that follow."""
        tree, statement = self._tree, self._statement
        if not self._defined_elsewhere.isdisjoint(self._definitions):
            raise Unfixable("It is imported more than once.")
        self._defined_elsewhere |= self._definitions.keys()
        block = tree.block(statement)
        *_, last = takewhile(
            lambda other: isinstance(other, _Import), block[block.index(statement) :]
        )
        gap = "\n" if margin else "\n\n"
        text = indent(gap.join(self._definitions.values()), margin)
        end = tree.lines(last).end
        return tree.insert(end, gap + text + "\n" * (not tree.script.text.startswith(gap, end)))


def _require_same_meaning(tree: Tree, use: ast.expr) -> None:
    name = tree.full_name(use).rpartition(".")[2]
    if name in _ERRORS and not _is_only_caught(tree, use):
        raise Unfixable(f"What replaces `{name}` takes and holds other values.")
    if name == "parse_requirements":
        for word in _OF_OLD_REQUIREMENTS:
            if any(isinstance(node, ast.Attribute) for node in tree.mentions(word)):
                raise Unfixable(f"The new `Requirement` has no such `{word}`.")
    call = tree.call_of(use)
    if name == "find_module" and not (call and isinstance(tree.parent(call), ast.Expr)):
        raise Unfixable("A spec takes the place of what `find_module` returns.")
    if name.startswith("load_") and call and len(call.args) + len(call.keywords) > 2:
        raise Unfixable("")
    if name != "get_distribution":
        return
    if call is None or len(call.args) != 1 or not _is_only_looked_up(tree, call, {call}):
        raise Unfixable("Only `version` means the same on the new `Distribution`.")
    for above in tree.ancestors(call):
        handlers = above.handlers if isinstance(above, ast.Try) else []
        caught = find(ast.Name, *(handler.type for handler in handlers if handler.type))
        if any(error.id in ("ImportError", "ModuleNotFoundError") for error in caught):
            raise Unfixable("`PackageNotFoundError` is an `ImportError`, which is caught here.")


def _only_compares(tree: Tree, use: ast.expr) -> bool:
    """Whether it parses a version that is only ever compared."""
    call = tree.call_of(use)
    if call is None or tree.full_name(use) != _PARSE:
        return False
    name = tree.assigned_name(call)
    results: list[ast.expr] = [*_reads(tree, name)] if name else [call]
    return bool(results) and all(isinstance(tree.parent(result), ast.Compare) for result in results)


def _is_only_caught(tree: Tree, use: ast.expr) -> bool:
    parent = tree.parent(use)
    handler = tree.parent(parent) if isinstance(parent, ast.Tuple) else parent
    return isinstance(handler, ast.ExceptHandler) and not any(
        name.id == handler.name and tree.member_of(name) for name in find(ast.Name, handler)
    )


def _is_only_looked_up(tree: Tree, found: ast.AST, seen: set[ast.AST]) -> bool:
    """Whether nothing is asked of a distribution but its version, and whether there is one."""
    onward: list[ast.AST | None]
    match tree.parent(found), tree.scope(found):
        case ast.Assign(targets=[ast.Name(name) as target]), _:
            onward = [n for n in _reads(tree, name) if target in tree.bindings(name, n)]
        case ast.Return(), ast.FunctionDef(name) if tree.script.path.name == "setup.py":
            onward = [tree.call_of(n) for n in tree.mentions(name)]
        case ((ast.If(test) | ast.IfExp(test)), _):
            return test is found
        case ((ast.Expr() | ast.UnaryOp() | ast.Compare(comparators=[ast.Constant(None)])), _):
            return True
        case _:
            return tree.member_of(found) == "version"
    return all(n and _is_only_looked_up(tree, n, seen | {n}) for n in onward if n not in seen)


def _reads(tree: Tree, name: str) -> list[ast.Name]:
    return [n for n in tree.mentions(name) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load]


def _is_by_name(tree: Tree, build: BuildModel, lookup: ast.expr) -> bool:
    """`distribution` takes a bare name, and checks no version."""
    call = tree.call_of(lookup)
    if call is None or not call.args or last_name(call.args[0]) in ("__name__", "__package__"):
        return True
    texts = texts_of(build, call.args[0])
    return bool(texts) and all(map(_BARE_NAME.fullmatch, texts))
