"""Where a repository's Python calls a function that an extension binds."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from pathlib import Path

from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import lazy_regex
from migrator.program.python.references import meanings, mentions, split_import
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name, literal
from migrator.syntax.scripts import Script

_LIBRARIES = lazy_regex(r"(torch(?!\.(ops|classes)\.)|torchvision|numpy)\.")
_IMPORTS_ALL = lazy_regex(r"from +([\w.]+) +import +\*")
_LOOKS_UP = r"getattr\(\s*(?!self\b)"
_PLACEHOLDER = lazy_regex(r"\{[^}]*\}|%\w")
_MOST_ALIASES = 3
_HOLDERS = (ast.IfExp, ast.BoolOp, ast.Dict, ast.List, ast.Tuple, ast.Subscript)
_TRIES_IT_OUT = lazy_regex(r"(?i)(\b|_)(test|bench(mark)?|example|demo|(grad)?check)s?(\b|_)")


@lazy_dataclass(frozen=True)
class Caller:
    tree: Tree
    call: ast.Call
    callee: ast.AST
    """Where the function is named, which may be in an assignment before the call."""
    skipped: int = 0
    """How many arguments are not the function's, as the first of `partial(f, x)` is not."""

    @property
    def is_wrapper(self) -> bool:
        """Whether the project's users come this way, as they do not through a test or a script."""
        path, scope = self.tree.script.path, self.tree.scope(self.call)
        is_main = scope is self.tree.root or getattr(scope, "name", "") == "main"
        return not is_trial(path) and not is_main

    def argument(self, index: int, keyword: str) -> ast.expr | None:
        """None if it is left out. For one that `*` or `**` may bring, that expression."""
        given = self.call.args[self.skipped :][: index + 1]
        if starred := [value for value in given if isinstance(value, ast.Starred)]:
            return starred[0]
        if index < len(given):
            return given[index]
        return next((k.value for k in self.call.keywords if k.arg in (keyword, None)), None)


@lazy_dataclass
class Callers:
    """By name, so another extension's function of that name may be among them."""

    calls: list[Caller] = field(default_factory=list)
    is_handed_on: bool = False
    """It is also stored, exported or looked up by a string, so there may be more."""
    aliases: set[str] = field(default_factory=set)
    """The other names under which a module offers it."""


def is_trial(path: Path) -> bool:
    """Whether it is named as a test, a benchmark or a demo is."""
    return bool(_TRIES_IT_OUT.search(path.stem)) or path.parent.name in ("test", "tests")


def callers_of(repository: Repository, name: str, is_own: Callable[[str], bool]) -> Callers:
    """`is_own` tells whether a module of that name is the extension."""
    found = Callers()
    aliases = [name]
    for word in aliases:
        _add_named(found, repository, word)
        aliases += sorted(found.aliases.difference(aliases))

    def is_extension(script: Script, dotted: str) -> bool:
        return is_own(dotted.rpartition(".")[2]) and not repository.modules(script, dotted)

    for tree, lookup in _computed_lookups(repository, name):
        if is_extension(tree.script, tree.full_name(lookup.args[0])):
            _follow(found, tree, lookup, lookup)
            found.is_handed_on = True
    for script in (script for script in repository.scripts if script.path.stem == "__init__"):
        found.is_handed_on |= any(
            is_extension(script, m) for m in _IMPORTS_ALL.findall(script.text)
        )
    return found


def _computed_lookups(repository: Repository, name: str) -> Iterator[tuple[Tree, ast.Call]]:
    """Each `getattr(module, "roi_" + kind)` whose fixed parts fit the name."""
    for tree, node in mentions(repository, "getattr", _LOOKS_UP):
        if (call := tree.call_of(node)) and call.args:
            texts = filter(None, map(literal, find(ast.Constant, *call.args[1:2])))
            if all(part in name for text in texts for part in _PLACEHOLDER.split(text)):
                yield tree, call


def _add_named(found: Callers, repository: Repository, name: str) -> None:
    # Every module defines a `forward`, and few call one.
    is_used = rf"{name}\b(?<!\w{name})(?<!def {name})(?<!self\.{name})"
    for script in repository.with_match(is_used):
        tree = Tree.of(script)
        if tree is None:
            found.is_handed_on = True
            continue
        for node in tree.mentions(name):
            if isinstance(node, ast.Constant):
                callee = getattr(tree.parent(node), "func", None)
                found.is_handed_on |= last_name(callee) == "getattr"
            elif _may_be_native(repository, tree, node):
                _follow(found, tree, node, node)
        for alias in _imports_of(tree, name):
            uses = [n for n in tree.mentions(alias.asname or name) if isinstance(n, ast.Name)]
            is_foreign = bool(_LIBRARIES.match(tree.imported(alias)))
            module, _ = split_import(tree.imported(alias))
            if not is_foreign and not repository.modules(script, module):
                found.is_handed_on |= not uses or script.path.stem == "__init__"
                for use in uses if alias.asname else ():
                    _follow(found, tree, use, use)
                found.aliases |= {alias.asname} if alias.asname and not uses else set()


def calls_of(repository: Repository, tree: Tree, function: ast.FunctionDef) -> Iterator[Caller]:
    """The calls that name a Python function; for a `forward`, those of its class."""
    owner = tree.parent(function)
    if not isinstance(owner, ast.ClassDef):
        named = mentions(repository, function.name)
        yield from _calls((t, node) for t, node in named if _may_be(repository, t, node, function))
    elif function.name != "forward":
        own = (node for node in tree.mentions(function.name) if owner in tree.ancestors(node))
        yield from _calls((tree, node) for node in own if _is_own_member(node))
    else:
        for other, node in mentions(repository, owner.name):
            is_applied = other.member_of(node) == "apply"
            callee = other.parent(node) if is_applied else other.call_of(node)
            if callee is not None and _may_be(repository, other, node, owner):
                alias = other.assigned_name(callee)
                yield from _calls(mentions(repository, alias) if alias else [(other, callee)])
                yield from _calls((other, use) for use in _uses_of_member(other, callee))


def _follow(found: Callers, tree: Tree, node: ast.AST, origin: ast.AST, depth: int = 0) -> None:
    """`node` is the function, or a variable, a conditional or a table that holds it."""
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return
    while isinstance(parent := tree.parent(node), _HOLDERS):
        node = parent
    if call := tree.call_of(node):
        found.calls.append(Caller(tree, call, origin))
        return
    alias = tree.assigned_name(node)
    is_global = isinstance(tree.scope(node), ast.Module | ast.ClassDef)
    found.is_handed_on |= not alias or is_global
    found.aliases |= {alias} if alias and is_global else set()
    if isinstance(parent, ast.Call) and node in parent.args:
        found.calls.append(Caller(tree, parent, origin, parent.args.index(node) + 1))
    uses = _uses_of_member(tree, node) + [
        use
        for use in (tree.mentions(alias) if alias else ())
        if isinstance(use, ast.Name) and parent in map(tree.parent, tree.bindings(alias, use))
    ]
    for use in uses if depth < _MOST_ALIASES else ():
        _follow(found, tree, use, origin, depth + 1)


def _uses_of_member(tree: Tree, value: ast.AST) -> list[ast.expr]:
    """Each `self.f` of the file, after `self.f = value`."""
    match tree.parent(value):
        case ast.Assign([ast.Attribute(attr=member)]):
            return [node for node in tree.mentions(member) if _is_own_member(node)]
    return []


def _may_be_native(repository: Repository, tree: Tree, node: ast.expr) -> bool:
    if _LIBRARIES.match(tree.full_name(node)) or _is_own_member(node):
        return False
    if isinstance(node, ast.Attribute):
        if _are_definitions(meanings(repository, tree, node.value)):
            return False
    elif bindings := tree.bindings(last_name(node), node):
        if not any(isinstance(binding, ast.alias) for binding in bindings):
            return False
    return not _are_definitions(meanings(repository, tree, node))


def _are_definitions(found: Sequence[object]) -> bool:
    return bool(found) and all(isinstance(one, ast.FunctionDef | ast.ClassDef) for one in found)


def _imports_of(tree: Tree, name: str) -> list[ast.alias]:
    may_import = re.search(rf"import\b(\s*\([^)]*|(.*\\\n)*.*)\b{name}\b", tree.script.text)
    statements = find(ast.ImportFrom, tree.root) if may_import else []
    return [alias for statement in statements for alias in statement.names if alias.name == name]


def _calls(callees: Iterable[tuple[Tree, ast.AST]]) -> Iterator[Caller]:
    return (Caller(tree, call, node) for tree, node in callees if (call := tree.call_of(node)))


def _may_be(repository: Repository, tree: Tree, node: ast.expr, definition: ast.AST) -> bool:
    return definition in meanings(repository, tree, node)


def _is_own_member(node: ast.expr) -> bool:
    """`self.f` or `super().f`."""
    owner = getattr(node, "value", None)
    owner = owner.func if isinstance(owner, ast.Call) else owner
    return isinstance(owner, ast.Name) and owner.id in ("self", "cls", "super")
