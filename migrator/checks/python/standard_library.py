"""The names and modules that Python's standard library has lost."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.index.stored import release_of
from migrator.catalogue.successors import STANDARD_RULE, successor
from migrator.checks.python.removed_names import report_uses
from migrator.core.fixes import Fix, Match, Span
from migrator.program.python.liveness import blocks, depends_on_python, may_run
from migrator.program.python.losses.loss import Loss
from migrator.program.python.losses.own_names import is_patched
from migrator.program.python.losses.uses import Use
from migrator.program.python.repository import Repository
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name

_ARGSPEC = "inspect.getargspec"


def mend(file: ScriptFile) -> Iterator[Match]:
    yield from _file_readers(file)
    uses = _uses(file)
    if uses and (tree := Tree.of(file.script)):
        from migrator.checks.python.name_fixes import fixes

        uses = [u for u in uses if u.loss.name != _ARGSPEC or _reads_common_fields(tree, u.node)]
        # Apart, so that no safe fix shares the edits of an unsafe one.
        for is_safe in (True, False):
            alike = [use for use in uses if _is_faithful(use.loss.name) is is_safe]
            for use, fix in fixes(file.project, tree, alike).items():
                span, help = tree.span(use.node), successor(use.loss.name).help
                yield Match(
                    file.script.path, span, use.loss.message, replace(fix, safe=is_safe), help
                )


def report(file: ScriptFile) -> Iterator[Match]:
    return report_uses(file, _uses(file))


def _file_readers(file: ScriptFile) -> Iterator[Match]:
    """`readfp` went with `SafeConfigParser`, and the two are mostly found together."""
    project, script, tree = file.project, file.script, Tree.of(file.script)
    if tree is None or not {"configparser", "readfp"} <= script.words:
        return
    for node in find(ast.Attribute, tree.root):
        call = tree.call_of(node) if node.attr == "readfp" else None
        if call and _is_parser(tree, node.value) and blocks(project, tree, node, AttributeError):
            if not depends_on_python(project, tree, node, re.escape(tree.text(node.value))):
                end = tree.span(node).end
                span = Span(end - len(node.attr), end)
                fix = None if call.keywords else Fix((tree.replace(span, "read_file"),))
                message = "`ConfigParser.readfp` was removed in Python 3.12"
                yield Match(script.path, span, message, fix, "Use `read_file(f, source)`.")


def _is_parser(tree: Tree, value: ast.expr) -> bool:
    assigned = (
        each.value
        for each in find(ast.Assign, tree.root)
        if tree.text(value) in map(tree.text, each.targets)
    )
    return any(
        isinstance(made, ast.Call) and last_name(made.func).endswith("ConfigParser")
        for made in (value, *assigned)
    )


@cache
def _losses() -> dict[str, Loss]:
    table = load_catalogue().named(STANDARD_RULE).went_in
    return {name: Loss(None, name, release_of(went)) for went in table for name in table[went]}


def _uses(file: ScriptFile) -> list[Use]:
    project, script, tree = file.project, file.script, Tree.of(file.script)
    if tree is None:
        return []

    def counts(use: Use) -> bool:
        repository, module = Repository.around(project, script), use.loss.name.partition(".")[0]
        # A module that went may have a namesake in the project, which is imported instead.
        if module in _losses() and repository.modules(script, module):
            return False
        return (
            bool(may_run(project, tree, use.node))
            and not depends_on_python(project, tree, use.node, module)
            and not is_patched(project, repository, use.loss.name)
        )

    found = (_use_at(tree, node) for node in find(ast.AST, tree.root))
    return list(filter(counts, filter(None, found)))


def _use_at(tree: Tree, node: ast.AST) -> Use | None:
    if isinstance(node, ast.alias):
        name = tree.imported(node)
    elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        name = tree.full_name(node)
    else:
        return None
    module = _losses().get(name.partition(".")[0])
    loss = _losses().get(name) or module
    return loss and Use(node, loss, module is not None and isinstance(node, ast.Attribute))


def _is_faithful(name: str) -> bool:
    new = successor(name)
    return name == _ARGSPEC or not (new.moved and new.advice)


def _reads_common_fields(tree: Tree, function: ast.expr | ast.alias) -> bool:
    """Whether it is called, and `getfullargspec` has all that is read from the result."""

    def is_common(end: ast.AST) -> bool:
        match tree.parent(end):
            case ast.Attribute(attr="args" | "varargs" | "defaults"):
                return True
            case ast.Subscript(whole, ast.Constant(0 | 1 | 2 | 3)):
                return whole is end
            case ast.Assign([ast.Name() as variable]) if isinstance(end, ast.Call):
                names = tree.mentions(variable.id)
                is_global = any(variable.id in each.names for each in find(ast.Global, tree.root))
                if is_global or isinstance(tree.scope(variable), ast.ClassDef):
                    return False
                reads = (
                    n for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
                )
                return all(is_common(n) for n in reads if variable in tree.bindings(n.id, n))
        return False

    call = tree.call_of(function) if isinstance(function, ast.expr) else None
    return call is not None and is_common(call)
