"""Ports the calls for which the catalogue has a template."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrator.checks.python.calls.binding import assigned_value, bind
from migrator.checks.python.calls.rewriting import IN_F_STRING, rewritten
from migrator.checks.python.calls.sites import Site, sites
from migrator.checks.python.calls.spelling import (
    can_be_scripted,
    define_helper,
    helper_takes,
    is_helper,
    localized,
)
from migrator.checks.python.calls.table import CONSTRUCTOR, Entry, is_same
from migrator.core.edits import consistent
from migrator.core.fixes import Edit, Fix, Match, Unfixable
from migrator.core.grouping import group_by
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.liveness import may_run
from migrator.program.python.repository import Repository
from migrator.rule.python_imports import orphans, remove_imports
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name


@dataclass
class _Port:
    site: Site
    entry: Entry
    edits: list[Edit] = field(default_factory=list)
    replaced: ast.expr | None = None
    """The name that the fix takes out of the file."""
    obstacle: str = ""


def port_calls(file: ScriptFile) -> Iterator[Match]:
    tree, project = Tree.of(file.script), file.project
    if tree is None:
        return
    found = sorted(sites(project, tree), key=lambda site: tree.span(site.node))
    ports = [port for site in found if (port := _port(project, tree, site))]
    ports = _define_helpers(project, tree, ports)

    def group(port: _Port) -> object:
        """Calls through one import are ported together, so that it can go."""
        statement = port.edits and port.replaced and _import_behind(tree, port.replaced)
        return (port.entry.rule, statement) if statement else id(port)

    for together in group_by(ports, group).values():
        fix = _fix(project, tree, together)
        for port in together:
            node, rule = port.site.node, port.entry.rule
            help = f"{port.obstacle} {rule.help}" if port.obstacle else ""
            yield Match(
                tree.script.path, tree.span(node), _message(port), fix, help, rule=rule.name
            )


def _import_behind(tree: Tree, node: ast.expr) -> ast.AST | None:
    """The statement that binds the `a` of `a.b.c`, unless that is a library itself."""
    match node:
        case ast.Attribute(owner):
            return _import_behind(tree, owner)
        case ast.Name(word) if "." in tree.full_name(node):
            return tree.parent(tree.bindings(word, node)[0])
    return None


def _message(port: _Port) -> str:
    if loss := port.entry.loss:
        return loss._replace(name=port.site.name).message
    return port.entry.rule.message.replace("{name}", port.site.name)


def _fix(project: Project, tree: Tree, ports: list[_Port]) -> Fix | None:
    if not ports[0].edits:
        return None
    # A call among the arguments of another waits for the next pass.
    edits = consistent(edit for port in ports for edit in port.edits)
    edits += remove_imports(tree, orphans(project, tree, edits))
    advice = frozenset(filter(None, (port.entry.rewrite.advice for port in ports)))
    return Fix(tuple(edits), safe=ports[0].site.is_certain, advice=advice)


def _define_helpers(project: Project, tree: Tree, ports: list[_Port]) -> list[_Port]:
    first: dict[str, ast.expr] = {}
    for port in ports:
        if port.edits and port.replaced and is_helper(name := port.entry.new.name):
            try:
                port.edits += define_helper(
                    project, tree, name, first.setdefault(name, port.replaced)
                )
            except Unfixable as reason:
                port.edits, port.obstacle = [], str(reason)
    return ports


def _port(project: Project, tree: Tree, site: Site) -> _Port | None:
    """By the first entry that fits. A name that went is reported if none does."""
    is_lost = site.entries[0].loss is not None
    if is_lost and assigned_value(tree, site.node):
        return None  # It is ported where it is assigned.
    refused = _Port(site, site.entries[0]) if is_lost and site.is_certain else None
    for entry in site.entries:
        port = _Port(site, entry)
        try:
            if edit := _edit(project, tree, port):
                if tree.is_in_f_string(site.node):
                    raise Unfixable(IN_F_STRING)
                if is_helper(entry.new.name) and _is_scripted(tree, site.node):
                    if not can_be_scripted(entry.new.name):
                        raise Unfixable(
                            "TorchScript cannot compile the function that the fix adds."
                        )
                if not is_lost and entry.new.name != entry.old.name:
                    _check_class_tests(project, tree, entry.old.name)
                port.edits.insert(0, edit)
                return port
        except Unfixable as reason:
            refused = _Port(site, entry, obstacle=str(reason))
    return refused if refused and may_run(project, tree, site.node) else None


def _edit(project: Project, tree: Tree, port: _Port) -> Edit | None:
    site, old, new = port.site, port.entry.old, port.entry.new
    node, call = site.node, tree.call_of(site.node)

    def spell(code: str) -> str:
        return localized(project, tree, code, node, port.edits)

    if old.is_decorator or call is None:
        is_decorator = node in getattr(tree.parent(node), "decorator_list", ())
        stands_in = old.parameters is None and port.entry.loss
        if not (is_decorator if old.is_decorator else stands_in):
            return None
        port.replaced = node
        return tree.replace(node, spell(port.entry.rewrite.new))
    if old.parameters is None:
        is_open = any(isinstance(argument, ast.Starred) for argument in call.args)
        keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
        if not (port.entry.loss or is_open) or not helper_takes(new.name, keywords):
            return None
        if not site.receiver:
            port.replaced = assigned_value(tree, node) or node
            if port.replaced is node:
                bound = bind(project, tree, old, call, None)
                return bound and rewritten(tree, call, bound, new, new.name, spell)
            return tree.replace(port.replaced, new.name)
    if f".{last_name(node)}" == CONSTRUCTOR and new.name != old.name:
        return None  # The base class would have to change too.
    if _passes_self(node):
        old, new = port.entry.with_self()
    bound = bind(project, tree, old, call, site.receiver)
    if bound is None:
        return None
    return rewritten(tree, call, bound, new, _callee(project, tree, port), spell)


def _callee(project: Project, tree: Tree, port: _Port) -> str:
    node, old, new = port.site.node, port.entry.old.name, port.entry.new.name
    if new.startswith("$"):
        port.replaced = node
        return new
    if new == old and not port.site.receiver:
        return tree.script.slice(tree.outer_span(node))
    (owner, _, word), is_member = new.rpartition("."), isinstance(node, ast.Attribute)
    if is_member and owner == port.site.name.rpartition(".")[0]:
        return tree.text(node).removesuffix(last_name(node)) + word
    # A method's receiver stays, as the first argument.
    port.replaced = tree.call_of(node) if port.site.receiver else node
    return localized(project, tree, new, node, port.edits)


def _check_class_tests(project: Project, tree: Tree, name: str) -> None:
    word = name.rpartition(".")[2]
    scripts = Repository.around(project, tree.script).scripts
    asking = (s for s in scripts if word in s.text and "isinstance" in s.text)
    for home in filter(None, map(Tree.of, asking)):
        tests = filter(None, map(home.call_of, home.mentions("isinstance")))
        classes = (part for test in tests for part in find(ast.expr, *test.args[1:]))
        if any(is_same(library_name(project, home, each), name) for each in classes):
            raise Unfixable(f"Change the `isinstance` tests for `{word}` together with this call.")


def _is_scripted(tree: Tree, node: ast.expr) -> bool:
    decorators = (d for above in tree.ancestors(node) for d in getattr(above, "decorator_list", ()))
    return any(last_name(decorator) in ("script", "script_method") for decorator in decorators)


def _passes_self(node: ast.expr) -> bool:
    is_constructor = f".{last_name(node)}" == CONSTRUCTOR
    return is_constructor and not isinstance(getattr(node, "value", None), ast.Call)
