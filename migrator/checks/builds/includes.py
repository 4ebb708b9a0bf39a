"""Include folders: relative ones, which ninja looks for in its own folder, and those of TH."""

import os
import re
from collections.abc import Iterator

import libcst as cst

from migrator.checks.builds.editing import Display, import_os, quoted, remove_items
from migrator.core.fixes import Edit, Fix, Match
from migrator.program.builds import flags
from migrator.program.builds.calls import COMPILE_FLAGS, Build, builds_in
from migrator.program.builds.flow import Flow, Step
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, last_name, literal

_TH_FOLDER = re.compile(r".*(?:\0|torch)/(?:lib/include(?:/TH\w*)?|include/TH(?:C|C?U?NN)?)/?")
_RELATIVE = re.compile(r"(?![/\\\0$~]|\w:).+", re.DOTALL)
_RULE = "relative-include-dir"
_MESSAGE = "ninja compiles in another folder, and does not find this relative path"


def check(project: Project, module: Module) -> Iterator[Match]:
    uses_ninja = "BuildExtension" in module.script.text
    relative: dict[cst.CSTNode, Edit] = {}
    obsolete: dict[cst.CSTNode, Match] = {}
    for build in builds_in(project, module):
        if build.builders:
            obsolete |= _th_folders(build)
        if uses_ninja and not build.is_jit:
            relative |= _relative_folders(build)
            relative |= _relative_flags(build)
    yield from obsolete.values()
    if relative:
        needs_os = any("os.path.abspath" in edit.text for edit in relative.values())
        fix = Fix((*(import_os(module) if needs_os else ()), *relative.values()))
        for node in relative:
            yield Match(module.script.path, module.span(node), _MESSAGE, fix, rule=_RULE)


def _th_folders(build: Build) -> Iterator[tuple[cst.CSTNode, Match]]:
    module = build.module

    def is_obsolete(item: cst.CSTNode) -> bool:
        texts = build.evaluator.texts(item)
        if not texts or not all(map(_TH_FOLDER.fullmatch, texts)):
            return False
        behind = Flow(build.project, [Step(module, item)], build.site).nodes
        named = (n for n in behind if isinstance(n, cst.Name | cst.Attribute | cst.SimpleString))
        return any(re.search(r"(?i)(\b|_)torch(\b|_)", behind[n].text(n)) for n in named)

    for node in build.flow("include_dirs", "extra_include_paths", *COMPILE_FLAGS).nodes:
        if isinstance(node, Display) and module.parent(node):
            items = [element.value for element in node.elements]
            if doomed := [index for index, item in enumerate(items) if is_obsolete(item)]:
                span = module.span(items[doomed[0]])
                doomed += [i - 1 for i in doomed if i and literal(items[i - 1]) == "-I"]
                fix = Fix(tuple(remove_items(module, node, doomed)))
                message = flags.MESSAGES[flags.TH_INCLUDE]
                yield node, Match(module.script.path, span, message, fix, rule=flags.TH_INCLUDE)


def _is_relative(build: Build, node: cst.CSTNode) -> bool:
    texts = build.evaluator.texts(node)
    return any(_RELATIVE.fullmatch(text) and not _is_never_searched(build, text) for text in texts)


def _is_never_searched(build: Build, name: str) -> bool:
    """The folder holds the sources, and each finds its headers beside itself anyway."""
    script = build.module.script
    folder = script.path.parent / name
    units = [
        u for path, u in build.project.units.items() if path.is_relative_to(script.path.parent)
    ]
    return any(unit.path.is_relative_to(folder) for unit in units) and not any(
        os.path.lexists(folder / include.header)
        and not (include.quoted and os.path.lexists(unit.path.parent / include.header))
        for unit in units
        for include in unit.directives.includes
    )


def _abspath(module: Module) -> str:
    """As the script already spells it, if it does."""
    spelled = {"os.path": "{}.abspath", "os.path.abspath": "{}"}
    for name, origins in Names.of(module).imports.items():
        at_top = rf"(?m)^(import|from) os\b.*\b{re.escape(name)}\b"
        if origins[0] in spelled and re.search(at_top, module.script.text):
            return spelled[origins[0]].format(name)
    return "os.path.abspath"


def _relative_folders(build: Build) -> Iterator[tuple[cst.CSTNode, Edit]]:
    module, names = build.module, Names.of(build.module)
    abspath = _abspath(module)
    given = build.argument("include_dirs")
    pending: list[cst.CSTNode] = [given.value] if given else []
    if not given:
        for node in build.flow("include_dirs").nodes:
            parent = module.parent(node)
            if isinstance(parent, cst.Arg | cst.DictElement) and isinstance(node, Display):
                pending.append(node)
    for node in pending:
        items: list[cst.CSTNode] = []
        lists: list[cst.CSTNode] = []
        match node:
            case cst.List() | cst.Tuple():
                for element in node.elements:
                    (items if isinstance(element, cst.Element) else lists).append(element.value)
            case cst.ListComp():
                items = [node.elt]
            case cst.BinaryOperation():
                lists = [node.left, node.right]
            case cst.IfExp():
                lists = [node.body, node.orelse]
            case cst.Param():
                lists = names.passed(node, build.site)
            case cst.Name():
                for write in names.writes(node, later=True):
                    method = last_name(write.node.func) if isinstance(write.node, cst.Call) else ""
                    if write.is_exact:
                        (items if method in ("append", "insert") else lists).append(write.value)
            case cst.Call() if _is_relative(build, node):
                yield node, module.replace(node, f"list(map({abspath}, {module.text(node)}))")
        pending += [found for found in lists if found not in pending]
        for item in items:
            if _is_relative(build, item):
                yield item, module.replace(item, f"{abspath}({module.text(item)})")


def _relative_flags(build: Build) -> Iterator[tuple[cst.CSTNode, Edit]]:
    module = build.module
    abspath, option = _abspath(module), quoted(module, "-I")
    for node in build.flow("extra_compile_args").nodes:
        parent = module.parent(node)
        is_item = isinstance(parent, cst.Element) or (
            isinstance(parent, cst.Arg)
            and last_name(getattr(module.parent(parent), "func", parent)) == "append"
        )
        if not is_item:
            continue
        before = module.script.text[: module.span(node).start][-200:]
        texts = build.evaluator.texts(node)
        if re.search(r"""["']-(I|isystem)["'],\s*\Z""", before):
            if _is_relative(build, node):
                yield node, module.replace(node, f"{abspath}({module.text(node)})")
        elif all(re.fullmatch(r"-I\S+", text) for text in texts) and any(
            _RELATIVE.fullmatch(text[2:]) for text in texts
        ):
            code = module.text(node)
            if isinstance(node, cst.SimpleString | cst.FormattedString):
                folder = code.replace("-I", "", 1) if "-I" in code else f"{code}[2:]"
            elif isinstance(node, cst.BinaryOperation) and literal(node.left) in ("-I", "-I%s"):
                folder = module.text(node.right)
            else:
                folder = f"{code}[2:]" if isinstance(node, cst.Call | cst.Name) else f"({code})[2:]"
            yield node, module.replace(node, f"{option} + {abspath}({folder})")
