"""Include folders: relative ones, which ninja looks for in its own folder, and those of TH."""

import ast
import os
import re
from collections.abc import Iterator
from itertools import pairwise

from migrator.checks.builds.flag_lists import has_fixed_length, neighbour
from migrator.core.fixes import Edit, Fix, Match
from migrator.program.builds import flags
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.evaluation.values import HOLE, Items, Text, made_from
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import (
    COMPILE_FLAGS,
    origins,
    reaching,
    texts_of,
    values_of,
    written,
)
from migrator.program.project import Project
from migrator.rule.python_editing import import_module, quoted, remove_items
from migrator.syntax.python.tree import Display, Tree, bound_name, find, last_name, literal

_TH_FOLDER = re.compile(rf".*(?:{HOLE}|torch)/(?:lib/include(?:/TH\w*)?|include/TH(?:C|C?U?NN)?)/?")
_RELATIVE = re.compile(rf"(?![/\\{HOLE}$~]|\w:).+", re.DOTALL)
_RULE = "relative-include-dir"
_MESSAGE = "ninja compiles in another folder, and does not find this relative path"


def check(project: Project, build: BuildModel) -> Iterator[Match]:
    tree = build.tree
    relative: dict[ast.expr, Edit] = {}
    obsolete: dict[ast.expr, Match] = {}
    for binary in build.all_binaries:
        if binary.kind not in (Api.PLAIN, Api.FFI):
            obsolete |= _th_folders(build, binary)
        if "BuildExtension" in tree.script.text and binary.kind.is_extension:
            relative |= _relative_folders(project, build, binary)
            relative |= _relative_flags(project, build, binary)
    yield from obsolete.values()
    if relative:
        needs_os = any("os.path.abspath" in edit.text for edit in relative.values())
        first = min(relative, key=tree.span)
        imports = import_module(tree, "os", first, _after_os(tree, first)) if needs_os else []
        fix = Fix((*imports, *relative.values()))
        for node in relative:
            yield Match(tree.script.path, tree.span(node), _MESSAGE, fix, rule=_RULE)


def _after_os(tree: Tree, use: ast.expr) -> ast.stmt | None:
    """The statement before which `import os` keeps the opening imports in order."""
    for before, statement in pairwise(tree.root.body):
        if isinstance(before, ast.Import) and before.names[0].name < "os":
            is_earlier = isinstance(statement, ast.Import) and statement.names[0].name < "os"
            if not is_earlier:
                is_import = isinstance(statement, ast.Import | ast.ImportFrom)
                is_next = statement.lineno == before.lineno + 1 < use.lineno
                return statement if is_import and is_next else None
        elif not isinstance(before, ast.Expr):
            break
    return None


def _th_folders(build: BuildModel, binary: Binary) -> Iterator[tuple[ast.expr, Match]]:
    tree = build.tree

    def is_obsolete(item: ast.expr) -> bool:
        texts = texts_of(build, item)
        if not texts or not all(map(_TH_FOLDER.fullmatch, texts)):
            return False
        behind = origins(*values_of(build, item)) | {item: tree}
        return any(re.search(r"(?i)(\b|_)torch(\b|_)", behind[n].text(n)) for n in behind)

    for node, owner in reaching(binary, "include_dirs", *COMPILE_FLAGS).items():
        if isinstance(node, Display) and owner is tree and not has_fixed_length(tree, node):
            if doomed := list(filter(is_obsolete, node.elts)):
                before = (neighbour(tree, item, -1) for item in doomed)
                options = [option for option in before if option and literal(option) == "-I"]
                fix = Fix((remove_items(tree, node, doomed + options),))
                span, message = tree.span(doomed[0]), flags.MESSAGES[flags.TH_INCLUDE]
                yield node, Match(tree.script.path, span, message, fix, rule=flags.TH_INCLUDE)


def _is_relative(project: Project, tree: Tree, name: str) -> bool:
    """Unless the folder holds the sources, and each finds its headers beside itself anyway."""
    if not _RELATIVE.fullmatch(name):
        return False
    home = tree.script.path.parent
    units = [unit for path, unit in project.units.items() if path.is_relative_to(home)]
    return not any(unit.path.is_relative_to(home / name) for unit in units) or any(
        os.path.lexists(home / name / include.header)
        and not (include.quoted and os.path.lexists(unit.path.parent / include.header))
        for unit in units
        for include in unit.directives.includes
    )


def _abspath(tree: Tree) -> str:
    """As the script already spells it, if it does."""
    spelled = {"os.path": "{}.abspath", "os.path.abspath": "{}"}
    lines = (line for line in tree.root.body if isinstance(line, ast.Import | ast.ImportFrom))
    known = (alias for alias in find(ast.alias, *lines) if tree.imported(alias) in spelled)
    return next((spelled[tree.imported(a)].format(bound_name(a)) for a in known), "os.path.abspath")


def _relative_folders(
    project: Project, build: BuildModel, binary: Binary
) -> Iterator[tuple[ast.expr, Edit]]:
    tree, abspath = build.tree, _abspath(build.tree)
    for item in binary.items("include_dirs", dead=True):
        if not isinstance(item.value, Text) or not _is_relative(project, tree, item.value.value):
            continue
        owner, node = item.place or item.value.origin
        if owner is tree and item.place and isinstance(node, ast.expr):
            # What an unset variable falls back on may be no folder at all.
            is_computed = any(HOLE in text for text in texts_of(build, node))
            if is_computed and not os.path.lexists(tree.script.path.parent / item.value.value):
                continue
            yield node, tree.replace(node, f"{abspath}({tree.text(node)})")
            continue
        is_list = isinstance(node, ast.Call) and all(
            isinstance(v, Items) for v in values_of(build, node)
        )
        whole = node if is_list and owner is tree else written(binary, "include_dirs")
        if isinstance(whole, ast.expr) and tree.parent(whole):
            yield whole, tree.replace(whole, f"list(map({abspath}, {tree.text(whole)}))")


def _without_option(tree: Tree, node: ast.expr) -> str | None:
    """The code for the folder alone, if the flag's `-I` is written at its start."""
    match node:
        case (
            ast.BinOp(ast.Constant("-I"), ast.Add(), folder)
            | ast.BinOp(ast.Constant("-I%s"), ast.Mod(), folder)
            | ast.Call(ast.Attribute(ast.Constant("-I{}" | "-I{0}"), "format"), [folder], [])
        ) if not isinstance(folder, ast.Starred | ast.Tuple):
            return tree.text(folder)
        case ast.JoinedStr([ast.Constant("-I"), ast.FormattedValue(folder, -1, None)]):
            return ast.unparse(folder)
    code = tree.text(node)
    if tree.pieces(node):
        return code.replace("-I", "", 1) if "-I" in code else None
    # The start of a sum or of a template. Any other operation may count the characters.
    start = node
    while isinstance(start, ast.BinOp) and isinstance(start.op, ast.Add | ast.Mod):
        start = start.left
    if isinstance(start, ast.Call) and last_name(start.func) == "format":
        start = getattr(start.func, "value", start)
    if not tree.pieces(start) or not re.match(r"""[a-z]?["']-I""", code):
        return None
    return re.sub(r"""\A(["'])-I\1\s*\+\s*|-I""", "", code, count=1)


def _relative_flags(
    project: Project, build: BuildModel, binary: Binary
) -> Iterator[tuple[ast.expr, Edit]]:
    tree, abspath = build.tree, _abspath(build.tree)
    lists = (v for v in made_from(binary.value("extra_compile_args")) if isinstance(v, Items))
    for owner, node in filter(None, (item.place for each in lists for item in each.items)):
        if owner is not tree or not isinstance(node, ast.expr):
            continue
        texts, code = texts_of(build, node), tree.text(node)
        if literal(neighbour(tree, node, -1)) in ("-I", "-isystem"):
            if any(_is_relative(project, tree, text) for text in texts):
                yield node, tree.replace(node, f"{abspath}({code})")
        elif all(re.fullmatch(r"-I\S+", text) for text in texts) and any(
            _RELATIVE.fullmatch(text[2:]) for text in texts
        ):
            if not (folder := _without_option(tree, node)):
                is_atom = isinstance(node, ast.Call | ast.Name | ast.JoinedStr)
                folder = f"{code}[2:]" if is_atom else f"({code})[2:]"
            yield node, tree.replace(node, f"{quoted(tree, '-I')} + {abspath}({folder})")
