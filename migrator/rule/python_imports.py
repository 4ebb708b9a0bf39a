"""Spells a full name with a file's own imports, and takes out the imports that an edit orphans."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence

from migrator.catalogue.index.python import library_of
from migrator.core.fixes import Edit, Span
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import import_module, remove_items, remove_statements
from migrator.syntax.python.tree import Located, Tree, bound_name, find


def spelled(project: Project, tree: Tree, name: str, at: Located) -> tuple[str, list[Edit]] | None:
    """How to write it at that place, and the import that it takes. None if a variable hides it.

    Outside the libraries, a colon parts the module from its member, as in `math:inf`.
    """
    full, top = name.replace(":", "."), re.split(r"[.:]", name)[0]
    module = name.partition(":")[0] if top in sys.stdlib_module_names else top
    spellings = []
    for alias in find(ast.alias, tree.root):
        word, meant = bound_name(alias), tree.imported(alias)
        is_loaded = module == top or f"{loaded_name(tree, alias)}.".startswith(f"{module}.")
        if f"{full}.".startswith(f"{meant}.") and is_loaded and is_in_force(tree, alias, at):
            spellings.append(word + full.removeprefix(meant))
    # What the old spelling starts with works there, wherever it comes from.
    for part in find(ast.Name, at) if isinstance(at, ast.Attribute) else ():
        if (meant := library_name(project, tree, part)) and full.startswith(f"{meant}."):
            spellings.append(part.id + full.removeprefix(meant))
    if spellings:
        return min(spellings, key=len), []
    if any(not isinstance(b, ast.alias) or tree.imported(b) != top for b in tree.bindings(top, at)):
        return None
    is_local = any(tree.scope(binding) is not tree.root for binding in tree.bindings(top, at))
    return None if is_local else (full, import_module(tree, module, at, _place_for(tree, top, at)))


def loaded_name(tree: Tree, alias: ast.alias) -> str:
    """What the import loads, where `Tree.imported` gives what it binds."""
    return alias.name if isinstance(tree.parent(alias), ast.Import) else tree.imported(alias)


def is_in_force(tree: Tree, alias: ast.alias, at: Located) -> bool:
    """Whether the import has surely run by then, and nothing else gives its name a value."""
    bindings = tree.bindings(bound_name(alias), at)
    return (
        alias in bindings
        and alias.lineno < at.lineno
        and _always_runs(tree, alias)
        and all(
            isinstance(b, ast.alias) and tree.imported(b) == tree.imported(alias) for b in bindings
        )
    )


def _place_for(tree: Tree, top: str, at: Located) -> ast.stmt | None:
    """The standard library goes above all imports, and a library above the first that it has."""
    earlier = (s for s in tree.root.body if s.lineno < at.lineno)
    imports = (s for s in earlier if re.match(r"(from|import) (torch|numpy)", tree.text(s)))
    return None if top in sys.stdlib_module_names else next(imports, None)


def readers_of(tree: Tree, alias: ast.alias) -> list[ast.Name]:
    word = bound_name(alias)
    names = (node for node in tree.mentions(word) if isinstance(node, ast.Name))
    return [node for node in names if alias in tree.bindings(word, node)]


def may_be_exported(project: Project, tree: Tree, alias: ast.alias) -> bool:
    """Whether a string or another module may reach the name that the import binds."""
    word, script, scope = bound_name(alias), tree.script, tree.scope(alias)
    if isinstance(scope, ast.ClassDef) or any(
        isinstance(n, ast.Constant) for n in tree.mentions(word)
    ):
        return True
    if re.search(rf"\b(global|nonlocal)\b.*\b{word}\b", script.text):
        return True
    if scope is not tree.root or script.path.stem == "__init__":
        return scope is tree.root
    module = re.escape(script.path.stem)
    others = [s.text for s in Repository.around(project, script).scripts if s is not script]
    importers = [text for text in others if script.path.stem in text]
    if any(re.search(rf"\b{module} +import +\*", text) for text in importers):
        importers = others
        reaches = rf"\b{word}\b"
    else:
        reaches = rf"\b{module} +import\b(?: *\([^)]*|(?:.*\\\n)*.*)\b{word}\b|\.{word}\b"
    return any(word in text and re.search(reaches, text) for text in importers)


def orphans(project: Project, tree: Tree, edits: Sequence[Edit]) -> list[ast.alias]:
    """The imports whose last readers the edits remove. One in a `try` may be a test, and stays."""
    found = []
    for alias in find(ast.alias, tree.root):
        word = bound_name(alias)
        is_only_read = _is_known(tree, alias) and (
            _always_runs(tree, alias) or _is_tried_in_vain(tree, alias)
        )
        readers = readers_of(tree, alias) if is_only_read else []
        if (
            readers
            and all(_is_replaced(tree, reader, edits) for reader in readers)
            and not _is_replaced(tree, alias, edits)
            and not any(re.search(rf"(?<![\w.]){word}\b", edit.text) for edit in edits)
            and not (word == "torch" and extensions_after(tree, alias))
            and not _loads_for_others(tree, alias, readers, edits)
            and not may_be_exported(project, tree, alias)
        ):
            found.append(alias)
    return found


def _loads_for_others(
    tree: Tree, alias: ast.alias, readers: list[ast.Name], edits: Sequence[Edit]
) -> bool:
    """Whether other names reach the submodule that it loads, or the operators that it registers."""
    module = loaded_name(tree, alias)
    reached = {module, f"torch.ops.{module.partition('.')[0]}"}
    words = (name.rpartition(".")[2] for name in reached)
    return any(
        tree.full_name(node) in reached and not _is_replaced(tree, node, edits)
        for word in words
        for node in tree.mentions(word)
        if isinstance(node, ast.Attribute) and {*readers}.isdisjoint(find(ast.Name, node))
    )


def extensions_after(tree: Tree, alias: ast.alias) -> list[ast.alias]:
    """The later imports that may load an extension, which needs `torch` loaded first."""
    later = (other for other in find(ast.alias, tree.root) if other.lineno > alias.lineno)
    return [other for other in later if not _is_known(tree, other) or other.name == "ctypes"]


def _is_known(tree: Tree, alias: ast.alias) -> bool:
    name = tree.imported(alias)
    return bool(library_of(name)) or name.partition(".")[0] in {*sys.stdlib_module_names, "imp"}


def _always_runs(tree: Tree, alias: ast.alias) -> bool:
    return tree.parent(tree.parent(alias) or alias) is tree.scope(alias)


def _is_tried_in_vain(tree: Tree, alias: ast.alias) -> bool:
    """Whether it is all that a `try` holds, whose outcome nothing notes."""
    match tree.parent(tree.parent(alias) or alias):
        case ast.Try(
            [ast.Import() | ast.ImportFrom()], [ast.ExceptHandler(body=[ast.Pass()])], [], []
        ):
            return True
    return False


def _is_replaced(tree: Tree, node: Located, edits: Sequence[Edit]) -> bool:
    return any(Span(edit.start, edit.end).covers(tree.span(node)) for edit in edits)


def remove_imports(tree: Tree, doomed: Collection[ast.alias]) -> list[Edit]:
    by_statement: dict[ast.Import | ast.ImportFrom, list[ast.alias]] = defaultdict(list)
    for alias in doomed:
        if isinstance(statement := tree.parent(alias), ast.Import | ast.ImportFrom):
            by_statement[statement].append(alias)
    emptied = [s for s, aliases in by_statement.items() if len(aliases) == len(s.names)]
    # A `try` that only guarded them goes too.
    guards = [
        guard
        for guard in dict.fromkeys(map(tree.parent, emptied))
        if isinstance(guard, ast.Try) and not (guard.orelse or guard.finalbody)
        if all(statement in emptied for statement in guard.body)
    ]
    gone = [*guards, *(s for s in emptied if tree.parent(s) not in guards)]
    # A comment at the end of the line was about the import.
    lines = {tree.span(s).start: tree.lines(s) for s in gone if tree.indent(s) is not None}
    edits = [
        tree.replace(lines[edit.start], "") if edit.start in lines and not edit.text else edit
        for edit in remove_statements(tree, gone)
    ]
    for statement in (s for s in by_statement if s not in emptied):
        if isinstance(statement, ast.ImportFrom) and tree.text(statement).endswith(")"):
            edits.append(remove_items(tree, statement, doomed))
        else:
            first, last = tree.span(statement.names[0]), tree.span(statement.names[-1])
            kept = ", ".join(tree.text(alias) for alias in statement.names if alias not in doomed)
            edits.append(tree.replace(Span(first.start, last.end), kept))
    return edits
