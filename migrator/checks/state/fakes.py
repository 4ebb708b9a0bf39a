"""A `state` that a port kept compiling with a stand-in type, and that nothing defines."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match, Span
from migrator.program.cxx.scopes import lookup
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind, declaration_at, declared_among

_DECLARED = re.compile(r"\bextern\s+(?:struct\s+)?(THCState|void)\s*\*\s*(state)\s*;")


def fake_state(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if "extern" not in unit.words or "state" not in unit.words:
        return
    for found in _DECLARED.finditer(unit.code):
        is_fake = found[1] == "void" or project.own_definitions(unit, "THCState")
        if not is_fake or unit.is_for_old_torch(found.start()) or not project.uses_torch(unit):
            continue
        uses = [
            use for use in project.uses(project.visible(unit), "state") if _is_global(file, use)
        ]
        if uses and not _is_defined(file):
            note = uses[0].note("used here")
            yield Match(unit.path, Span(*found.span(2)), file.rule.message, notes=(note,))


def _is_global(file: File, use: Name) -> bool:
    if use.access is not None or use.unit.macro_at(use.offset) or declaration_at(use):
        return False
    return all(declaration.scope is None for declaration in lookup(file.project, use))


def _is_defined(file: File) -> bool:
    variables = declared_among(file.project.neighbours(file.unit), "state", Kind.VARIABLE)
    return any(found.scope is None and not found.has_specifier("extern") for found in variables)
