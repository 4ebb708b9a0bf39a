"""The rule: one fix for all the `create_extension` scripts of a folder."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from migrator.checks.ffi.build_script import ffi_imports
from migrator.checks.ffi.folder import Port
from migrator.core.fixes import Create, Fix, Match, Move, Span
from migrator.core.memo import remembered
from migrator.core.paths import shown
from migrator.program.builds.binary import Api
from migrator.program.builds.model import build_of
from migrator.program.project import Project
from migrator.program.python.liveness import blocks
from migrator.rule.site import ScriptFile
from migrator.sources.ignores import GitIgnores
from migrator.syntax.python.build_calls import ffi_call, uses_builder
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import Script

_BUILDS_BOTH = (
    "This script also builds with cpp_extension. Delete its ffi part, or port that by hand."
)


def check(file: ScriptFile) -> list[Match]:
    rule = file.catalogue.named("torch-ffi")
    return [
        replace(match, rule=match.rule or rule.name, group=file.script.path)
        for match in _matches(file.project, file.script, rule.message)
    ]


def _matches(project: Project, script: Script, removed: str) -> list[Match]:
    call = ffi_call(script.text)
    if call is None:
        return []
    found = Match(script.path, Span(*call.span(1)), removed)
    if uses_builder(script.text):
        return [_beside_new_build(project, script, found)]
    port = _port_of(project, script.path.parent)
    if own := port.obstacles.get(script.path):
        message = f"the extension cannot be ported: {own.message}"
        if own.path in project.scripts or own.path in project.units:
            return [Match(own.path, own.span, message, help=own.help)]
        unread = project.files.read(own.path)
        line = unread.source.position(own.span.start)[0] if unread else 1
        return [replace(found, message=f"{message} ({shown(own.path)}:{line})", help=own.help)]
    for path, other in port.obstacles.items():
        help = f"It is ported together with {shown(path)}, which cannot be: {other.message}."
        return [replace(found, help=help)]
    hidden = [
        replace(found, message=f".gitignore hides the new {shown(path)}", rule="ffi-ignored-file")
        for path in _ignored(script.path.parent, port.fix)
    ]
    return [replace(found, fix=port.fix), *([*hidden, *port.notes] if port.leads(script) else ())]


@remembered
def _port_of(project: Project, folder: Path) -> Port:
    return Port(project, folder)


def _beside_new_build(project: Project, script: Script, call: Match) -> Match:
    build = build_of(project.files, script)
    if build is None or any(binary.kind is Api.FFI for binary in build.binaries):
        return replace(call, help=_BUILDS_BOTH)
    for node in filter(ffi_imports, find(ast.stmt, build.tree.root)):
        if blocks(project, build.tree, node):
            return replace(call, span=build.tree.span(node), help=_BUILDS_BOTH)
    return replace(call, message="no supported PyTorch runs this branch", kept=True)


def _ignored(root: Path, fix: Fix) -> Iterator[Path]:
    ignores = GitIgnores(root)
    for change in fix.changes:
        if isinstance(change, Create | Move):
            path = change.target if isinstance(change, Move) else change.path
            folders = (folder for folder in path.parents if folder.is_relative_to(root))
            if ignores.matches(path, is_folder=False) or any(
                ignores.matches(folder, is_folder=True) for folder in folders
            ):
                yield path
