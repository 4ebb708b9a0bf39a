"""Every place that names a class or a function, through imports, aliases and re-exports."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrator.core.fixes import Note
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name
from migrator.syntax.scripts import Script

_UNKNOWN = None
"""The meaning of a name that comes from a file which cannot be found or read."""
_Meaning = ast.AST | Script | None


@dataclass(frozen=True)
class Reference:
    tree: Tree
    node: ast.expr

    @property
    def parent(self) -> ast.AST | None:
        return self.tree.parent(self.node)

    @property
    def member(self) -> str:
        return self.tree.member_of(self.node)

    @property
    def call(self) -> ast.Call | None:
        return self.tree.call_of(self.node)

    def note(self, message: str) -> Note:
        return Note(self.tree.script.path, self.tree.span(self.node).start, message)


@lazy_dataclass
class References:
    certain: list[Reference] = field(default_factory=list)
    """Without the imports and the assignments that only give the class another name."""
    doubtful: list[Reference] = field(default_factory=list)
    unreadable: list[Script] = field(default_factory=list)


def references(repository: Repository, target: ast.ClassDef | ast.FunctionDef) -> References:
    found = References()
    words = [target.name]
    for word in words:
        for script in repository.with_text(word):
            tree = Tree.of(script)
            if tree is None:
                found.unreadable += [script] if re.search(rf"\b{word}\b", script.text) else []
                continue
            aliases = []
            if re.search(rf"{word}\s+as\s", script.text):
                aliases = [a.asname for a in find(ast.alias, tree.root) if a.name == word]
            for node in tree.mentions(word):
                meant = set(meanings(repository, tree, node))
                alias = tree.assigned_name(node)
                if meant == {target} and alias and not isinstance(tree.scope(node), ast.ClassDef):
                    aliases.append(alias)
                elif meant == {target}:
                    found.certain.append(Reference(tree, node))
                elif target in meant or (word == target.name and _UNKNOWN in meant):
                    found.doubtful.append(Reference(tree, node))
            words += {alias for alias in aliases if alias and alias not in words}
    return found


def mentions(
    repository: Repository, word: str, pattern: str = ""
) -> Iterator[tuple[Tree, ast.expr]]:
    """Whatever is spelled so. Only the files whose text matches the pattern are parsed."""
    scripts = repository.with_match(pattern) if pattern else repository.with_word(word)
    for tree in filter(None, map(Tree.of, scripts)):
        yield from ((tree, node) for node in tree.mentions(word))


def definitions(
    repository: Repository, tree: Tree, node: ast.expr
) -> list[tuple[Tree, ast.ClassDef | ast.FunctionDef]]:
    """The repository's own classes and functions that the expression may name."""
    resolver = _Resolver(repository)
    found = resolver.expression(tree, node)
    return [(resolver.homes[m], m) for m in found if isinstance(m, ast.ClassDef | ast.FunctionDef)]


def imported_names(repository: Repository, tree: Tree, node: ast.expr) -> set[str]:
    """The dotted names that the expression may stand for, through aliases and re-exports."""
    resolver = _Resolver(repository)
    list(resolver.expression(tree, node))
    return resolver.imported


def meanings(repository: Repository, tree: Tree, node: ast.expr) -> list[_Meaning]:
    """The definitions and modules that an expression may stand for; None for a foreign one."""
    return list(_Resolver(repository).expression(tree, node))


class _Resolver:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._seen: set[ast.AST] = set()
        self.homes: dict[ast.AST, Tree] = {}
        self.imported: set[str] = set()

    def expression(self, tree: Tree, node: ast.expr) -> Iterator[_Meaning]:
        match node:
            case ast.Name(name, ast.Load()):
                yield from self._name(tree, name, node)
            case ast.Attribute(owner, name, ast.Load()):
                dotted = tree.full_name(owner)
                self.imported.add(f"{dotted}.{name}")
                owners = self._modules(tree, dotted) if dotted else []
                for meaning in owners or self.expression(tree, owner):
                    if isinstance(meaning, Script):
                        yield from self._member(meaning, name)
                    elif meaning is _UNKNOWN:
                        yield _UNKNOWN
            case ast.Constant():
                call = tree.parent(node)
                if isinstance(call, ast.Subscript) or (
                    isinstance(call, ast.Call) and last_name(call.func) in ("getattr", "eval")
                ):
                    yield _UNKNOWN

    def _name(self, tree: Tree, name: str, at: ast.AST) -> Iterator[_Meaning]:
        bindings = tree.bindings(name, at)
        for binding in self._unseen(bindings):
            match binding, tree.parent(binding):
                case ast.alias() as alias, _:
                    yield from self._import(tree, tree.imported(alias))
                case _, ast.Assign([_], ast.Name() | ast.Attribute() as value):
                    yield from list(self.expression(tree, value)) or [binding]
                case _:
                    self.homes[binding] = tree
                    yield binding
        for star in self._unseen([] if bindings else tree.bindings("*", tree.root)):
            if isinstance(star, ast.alias):
                package = split_import(tree.imported(star))[0]
                self.imported.add(f"{package}.{name}")
                for module in self._modules(tree, package):
                    yield from self._member(module, name)

    def _import(self, tree: Tree, dotted: str) -> Iterator[_Meaning]:
        self.imported.add(dotted)
        module, name = split_import(dotted)
        owners = self._modules(tree, module)
        if not owners and not self._modules(tree, dotted):
            owners = self._repository.moved_module(module)
        members = [m for owner in owners for m in self._member(owner, name)]
        yield from members or self._modules(tree, dotted) or [_UNKNOWN]

    def _member(self, module: Script, name: str) -> Iterator[_Meaning]:
        tree = Tree.of(module)
        yield from self._name(tree, name, tree.root) if tree else [_UNKNOWN]

    def _modules(self, tree: Tree, dotted: str) -> list[Script]:
        return self._repository.modules(tree.script, dotted)

    def _unseen(self, nodes: list[ast.AST]) -> list[ast.AST]:
        """Imports may form a cycle."""
        new = [node for node in nodes if node not in self._seen]
        self._seen.update(node for node in new if not isinstance(node, ast.ClassDef))
        return new


def split_import(dotted: str) -> tuple[str, str]:
    """The module and the name. A relative module keeps its dots."""
    module, dot, name = dotted.rpartition(".")
    return (module if module.strip(".") else module + dot), name
