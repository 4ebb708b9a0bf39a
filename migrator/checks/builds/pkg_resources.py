"""`pkg_resources`, which setuptools dropped. An import is replaced with all its uses, or left."""

import ast
import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Unfixable
from migrator.syntax.python.tree import Tree, find, last_name

_OLD = "pkg_resources"
_SUCCESSORS = {
    "parse_version": "packaging.version.parse",
    "get_distribution": "importlib.metadata.distribution",
    "DistributionNotFound": "importlib.metadata.PackageNotFoundError",
}
_HELP = "Use `importlib.metadata` and `packaging`, or install `setuptools<81`."
_BARE_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_PROVIDES_PACKAGING = re.compile(r"(?m)^(from|import) (setuptools|torch\.utils\.cpp_extension)\b")
_Import = ast.Import | ast.ImportFrom


def check(tree: Tree) -> Iterator[Match]:
    imports: list[_Import] = [
        *(s for s in find(ast.Import, tree.root) if any(_is_old(a.name) for a in s.names)),
        *(s for s in find(ast.ImportFrom, tree.root) if not s.level and _is_old(s.module or "")),
    ]
    for statement in imports:
        if tree.is_in_try(statement):
            continue
        try:
            fix, help = Fix(tuple(_edits(tree, statement, imports))), _HELP
        except Unfixable as reason:
            fix, help = None, f"{reason} {_HELP}".strip()
        message = f"`{_OLD}` is gone from current Python installations"
        yield Match(tree.script.path, tree.span(statement), message, fix, help)


def _is_old(module: str) -> bool:
    return module.partition(".")[0] == _OLD


def _edits(tree: Tree, statement: _Import, imports: list[_Import]) -> list[Edit]:
    # The lookup and the exception that it raises must change together.
    if any(other is not statement for other in imports) and "DistributionNotFound" in (
        tree.script.text
    ):
        raise Unfixable("It is imported more than once.")
    indent = tree.indent(statement)
    if indent is None:
        raise Unfixable("")
    lines: list[str] = []
    edits: list[Edit] = []
    for alias in statement.names:
        if isinstance(statement, ast.ImportFrom):
            _import_name(tree, alias, lines, edits)
        elif _is_old(alias.name):
            _import_modules(tree, alias, lines, edits)
        else:
            lines.append(f"import {tree.text(alias)}")
    lines = sorted(set(lines), key=lambda line: ("packaging" in line, line))
    start = next((i for i, line in enumerate(lines) if "packaging" in line), None)
    before = tree.script.text[: tree.span(statement).start]
    if start is not None and not _PROVIDES_PACKAGING.search(before):
        # setuptools puts a copy on the path, so the project needs nothing that it did not.
        lines.insert(start, "import setuptools  # provides `packaging`")
    return [tree.replace(statement, f"\n{indent}".join(lines)), *edits]


def _import_name(tree: Tree, alias: ast.alias, lines: list[str], edits: list[Edit]) -> None:
    """Binds the same name, so that its uses stay as they are."""
    name, uses = tree.imported(alias).removeprefix(f"{_OLD}."), _uses(tree, alias)
    if name in ("packaging", "extern.packaging") and not alias.asname:
        if any(tree.member_of(use) != "version" for use in uses):
            raise Unfixable("")
        lines.append("import packaging.version")
        return
    module, _, new = _successor(name).rpartition(".")
    lines.append(f"from {module} import {new} as {alias.asname or alias.name}")
    for use in uses:
        _adapt(tree, name, use, lines, edits)


def _import_modules(tree: Tree, alias: ast.alias, lines: list[str], edits: list[Edit]) -> None:
    uses = _uses(tree, alias)
    if not uses or alias.name != _OLD:
        raise Unfixable("")
    for use in uses:
        attribute = tree.parent(use)
        if not isinstance(attribute, ast.Attribute):
            raise Unfixable("")
        new = _successor(attribute.attr)
        _require_free(tree, new.partition(".")[0], use)
        lines.append(f"import {new.rpartition('.')[0]}")
        edits.append(tree.replace(attribute, new))
        _adapt(tree, attribute.attr, attribute, lines, edits)


def _uses(tree: Tree, alias: ast.alias) -> list[ast.expr]:
    name = alias.asname or alias.name
    mentions = (node for node in tree.mentions(name) if isinstance(node, ast.Name))
    return [node for node in mentions if alias in tree.bindings(name, node)]


def _successor(name: str) -> str:
    if name not in _SUCCESSORS:
        raise Unfixable(f"`{name}` has no exact successor.")
    return _SUCCESSORS[name]


def _require_free(tree: Tree, package: str, at: ast.AST) -> None:
    for binding in tree.bindings(package, at):
        if not isinstance(binding, ast.alias) or tree.imported(binding) != package:
            raise Unfixable(f"The name `{package}` is taken.")


def _adapt(tree: Tree, name: str, use: ast.expr, lines: list[str], edits: list[Edit]) -> None:
    if name == "DistributionNotFound" and not _is_only_caught(tree, use):
        raise Unfixable("`PackageNotFoundError` takes and holds other values.")
    if name != "get_distribution":
        return
    call = tree.call_of(use)
    if call is None or len(call.args) != 1 or not _is_only_looked_up(tree, call):
        raise Unfixable("Only `version` means the same on the new `Distribution`.")
    for above in tree.ancestors(call):
        handlers = above.handlers if isinstance(above, ast.Try) else []
        caught = find(ast.Name, *(handler.type for handler in handlers if handler.type))
        if any(error.id in ("ImportError", "ModuleNotFoundError") for error in caught):
            raise Unfixable("`PackageNotFoundError` is an `ImportError`, which is caught here.")
    given = call.args[0]
    value = _value(tree, given)
    if _is_bare_name(value):
        return
    if not _is_cut_at_version(tree, value):
        raise Unfixable("`distribution` takes a bare name, and checks no version.")
    # Spaces and extras may remain.
    _require_free(tree, "packaging", call)
    lines.append("import packaging.requirements")
    name_alone = f"packaging.requirements.Requirement({tree.text(given)}).name"
    edits.append(tree.replace(given, name_alone))


def _is_only_caught(tree: Tree, use: ast.expr) -> bool:
    parent = tree.parent(use)
    handler = tree.parent(parent) if isinstance(parent, ast.Tuple) else parent
    return isinstance(handler, ast.ExceptHandler) and not any(
        name.id == handler.name and tree.member_of(name) for name in find(ast.Name, handler)
    )


def _is_only_looked_up(tree: Tree, call: ast.Call) -> bool:
    match tree.parent(call):
        case ast.Assign(targets=[ast.Name(name) as target]):
            uses = (n for n in tree.mentions(name) if isinstance(n, ast.Name) and n is not target)
            return all(tree.member_of(use) == "version" for use in uses)
        case parent:
            return isinstance(parent, ast.Expr) or tree.member_of(call) == "version"


def _value(tree: Tree, node: ast.expr) -> ast.expr:
    """What a variable holds, if it is set once."""
    bindings = tree.bindings(node.id, node) if isinstance(node, ast.Name) else []
    statement = tree.parent(bindings[0]) if len(bindings) == 1 else None
    return statement.value if isinstance(statement, ast.Assign) else node


def _is_bare_name(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str(text)):
            return bool(_BARE_NAME.fullmatch(text))
    return last_name(node) in ("__name__", "__package__")


def _is_cut_at_version(tree: Tree, node: ast.expr) -> bool:
    """Whether this is `re.split("[<>=]", requirement)[0]`."""
    match node:
        case ast.Subscript(ast.Call(function, [ast.Constant(str(pattern)), _]), ast.Constant(0)):
            is_class = re.fullmatch(r"\[[!<>=~; ]+\]\+?", pattern) and set("<>=") <= set(pattern)
            return bool(is_class) and tree.full_name(function) == "re.split"
    return False
