"""Attributes that a Function stores on its context, under names that autograd has since taken."""

import ast
from collections.abc import Iterator

from migrator.checks.python.function_class import (
    READ_ONLY_NOW,
    SETTINGS_NOW,
    FunctionClass,
    function_classes,
)
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.python.references import mentions, references
from migrator.program.python.repository import Repository
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find

_NEWER_METHODS = {"setup_context", "jvp"}


def rename(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None:
        return
    repository = Repository.around(file.project, file.script)
    for function in function_classes(repository, tree):
        family = _with_derived(repository, function)
        # A class with a constructor has instances, which `legacy-function` looks after.
        if any(f.members & _NEWER_METHODS or (f.init and not f.is_static) for f in family):
            continue
        for name in sorted(READ_ONLY_NOW | SETTINGS_NOW):
            if match := _clash(repository, family, name):
                yield match


def _with_derived(repository: Repository, function: FunctionClass) -> list[FunctionClass]:
    family = [function]
    for member in family:
        for use in references(repository, member.node).certain:
            derived = use.parent
            if isinstance(derived, ast.ClassDef) and all(f.node is not derived for f in family):
                family.append(FunctionClass(use.tree, derived, use.node))
    return family


def _clash(repository: Repository, family: list[FunctionClass], name: str) -> Match | None:
    uses = [
        (f.tree, attribute)
        for f in family
        for method in f.with_context
        for attribute in f.attributes(method)
        if attribute.attr == name
    ]
    stores = [(tree, use) for tree, use in uses if isinstance(use.ctx, ast.Store)]
    # Code that only sets one of today's settings means that setting.
    if not stores or (name in SETTINGS_NOW and len(stores) == len(uses)):
        return None
    tree, store = stores[0]
    path, span = tree.script.path, tree.span(store)
    message = f"`{name}` of a Function's context now belongs to autograd"
    if reason := _other_way_to(repository, family, name):
        return Match(path, span, message, help=f"{reason} Rename it wherever it is used.")
    taken = {a.attr for f in family for a in find(ast.Attribute, f.node)}
    new = f"{name}_"
    while new in taken:
        new += "_"
    return Match(path, span, message, Fix(tuple(_renamed(tree, use, new) for tree, use in uses)))


def _other_way_to(repository: Repository, family: list[FunctionClass], name: str) -> str:
    """Why the attribute may have uses outside these methods."""
    if any(len(f.node.bases) > 1 for f in family):
        return "Another base class may use it."
    if any(use.member in ("", "__dict__") for f in family for use in f.own_uses):
        return "The context is handed on."
    nodes = mentions(repository, "grad_fn", "grad_fn")
    if any(name in tree.script.text and tree.member_of(node) in ("", name) for tree, node in nodes):
        return "It may be read through `grad_fn`."
    return ""


def _renamed(tree: Tree, attribute: ast.Attribute, new: str) -> Edit:
    end = tree.span(attribute).end
    return tree.replace(Span(end - len(attribute.attr), end), new)
