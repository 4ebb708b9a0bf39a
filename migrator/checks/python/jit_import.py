"""`load` returns the module that it built, and no longer leaves it in `sys.modules`."""

import ast
import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds.binary import Api
from migrator.program.builds.compiled import binaries_in
from migrator.program.project import Project
from migrator.program.python.imports import Import, imports_in
from migrator.program.python.liveness import has_fallback, may_run
from migrator.program.python.repository import Repository
from migrator.program.python.versions.flow import Condition, conditions
from migrator.rule.python_editing import import_module, prefixed, remove_statements
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, argument, find, last_name, literal

_PROVIDES_ITSELF = re.compile(r"sys\.modules(\[.*\] *=[^=]|\.setdefault|\.update)")


def mend(file: ScriptFile) -> Iterator[Match]:
    project, tree = file.project, Tree.of(file.script)
    if tree is None:
        return
    loads = [call for call in find(ast.Call, tree.root) if _loads_module(tree, call)]
    assignments = (s for s in map(tree.parent, loads) if isinstance(s, ast.Assign))
    done = [s.value for s in assignments if _PROVIDES_ITSELF.search(tree.text(s))]
    # An entry that takes the result of one call does nothing for the others.
    if len(_PROVIDES_ITSELF.findall(tree.code)) > len(done):
        return
    loads = [call for call in loads if call not in done]
    importers = {call: list(_importers(project, tree, call)) for call in loads}
    for call, (first, *_) in ((c, found) for c, found in importers.items() if found):
        if may_run(project, tree, call) is False:
            continue
        sharing = [other for other in loads if first in importers[other]]
        is_private = all(importers[other] == [first] for other in sharing)
        edits = (is_private and _use_result(tree, sharing, first)) or _register(tree, call)
        note = Note(first.tree.script.path, first.tree.span(first.node).start, "the import is here")
        fix = Fix(tuple(edits)) if edits else None
        yield Match(file.script.path, tree.span(call.func), file.rule.message, fix, notes=(note,))


def _loads_module(tree: Tree, call: ast.Call) -> bool:
    kind = Api.of(tree.full_name(call.func))
    if not kind or not kind.is_jit:
        return False
    folder, is_module = argument(call, "build_directory"), argument(call, "is_python_module")
    is_searched = folder and re.search(
        rf"sys\.path\b.*{re.escape(tree.text(folder))}", tree.script.text
    )
    return not is_searched and getattr(is_module, "value", True) is not False


def _importers(project: Project, tree: Tree, call: ast.Call) -> Iterator[Import]:
    """The imports that count on this call to have made the module."""
    repository, given = Repository.around(project, tree.script), argument(call, "name", 0)
    names = _names(project, repository, tree, call)
    own = set(conditions(tree, call))
    for found in imports_in(tree):
        is_near = tree.scope(found.node) is tree.scope(call)
        is_same = is_near and given and found.given and ast.dump(found.given) == ast.dump(given)
        if not is_same and found.module not in names:
            continue
        is_earlier = is_near and tree.span(found.node) < tree.span(call)
        is_instead = any(
            Condition(c.node, not c.outcome) in own for c in conditions(tree, found.node)
        )
        is_first_try = not is_near and has_fallback(tree, found.node, ModuleNotFoundError)
        if not (is_earlier or is_instead or is_first_try):
            yield found
    for script in (s for s in repository.scripts if any(name in s.text for name in names)):
        other = Tree.of(script) if script is not tree.script else None
        found_there = [i for i in imports_in(other) if i.module in names] if other else []
        if found_there and tree.script in repository.loaded_with([script]):
            yield from found_there


def _names(project: Project, repository: Repository, tree: Tree, call: ast.Call) -> set[str]:
    """What the module may be called, also by the callers of a loader that the project wrote."""
    if name := literal(argument(call, "name", 0)):
        names = {name}
    else:
        loader = getattr(tree.scope(call), "name", None)
        callers = (s for s in repository.scripts if loader and f"{loader}(" in s.text)
        binaries = (b for script in {tree.script, *callers} for b in binaries_in(project, script))
        place = (tree.script.path, tree.span(call))
        names = {
            name
            for binary in binaries
            if (binary.call.tree.script.path, binary.call.tree.span(binary.call.node)) == place
            for name in binary.names
        }
    return {n for n in names if n.isidentifier() and not repository.modules(tree.script, n)}


def _use_result(tree: Tree, calls: list[ast.Call], found: Import) -> list[Edit]:
    """Where the import comes right after the calls, they take its place."""
    statement = tree.parent(found.node) if found.tree is tree else None
    match statement:
        case ast.Import([ast.alias(name, alias)]) if name.isidentifier():
            start = f"{alias or name} = "
        case ast.Assign([target], value) if value is found.node:
            start = f"{tree.text(target)} = "
        case ast.Return():
            start = "return "
        case _:
            return []
    block = tree.block(statement)
    ends = list(_last_statements(block[: block.index(statement)]))
    has_comment = tree.above_comments(statement) != tree.lines(statement).start
    if has_comment or {getattr(end, "value", None) for end in ends} != set(calls):
        return []
    if not all(isinstance(end, ast.Expr) for end in ends):
        return []
    edits = [edit for call in calls for edit in prefixed(tree, call, start)]
    return edits + remove_statements(tree, [statement, *_needed_only_by(tree, statement)])


def _last_statements(block: list[ast.stmt]) -> Iterator[ast.stmt | None]:
    match block:
        case [*_, ast.If(body=body, orelse=orelse)]:
            yield from (*_last_statements(body), *_last_statements(orelse))
        case _:
            yield block[-1] if block else None


def _needed_only_by(tree: Tree, statement: ast.stmt) -> Iterator[ast.stmt]:
    inside = find(ast.Name, statement)
    for name in inside:
        match tree.bindings(name.id, name):
            case [ast.alias() as alias] if all(use in inside for use in tree.mentions(name.id)):
                holder = tree.parent(alias)
                if isinstance(holder, ast.Import | ast.ImportFrom) and not holder.names[1:]:
                    yield holder


def _register(tree: Tree, call: ast.Call) -> list[Edit]:
    name, statement = argument(call, "name", 0), tree.parent(call)
    is_pure = name and all(
        last_name(inner.func) in ("format", "str", "lower") for inner in find(ast.Call, name)
    )
    is_hidden = any(getattr(b, "name", "") != "sys" for b in tree.bindings("sys", call))
    if not name or not is_pure or is_hidden:
        return []
    entry, imports = f"sys.modules[{tree.text(name)}]", import_module(tree, "sys", call)
    if isinstance(statement, ast.Expr | ast.Assign):
        return [*imports, *prefixed(tree, call, f"{entry} = ")]
    if isinstance(statement, ast.Return) and (margin := tree.indent(statement)) is not None:
        start, end = tree.span(statement).start, tree.outer_span(call).start
        return [
            *imports,
            tree.replace(tree.span(statement)._replace(start=start, end=end), f"{entry} = "),
            tree.insert(tree.lines(statement).end - 1, f"\n{margin}return {entry}"),
        ]
    return []
