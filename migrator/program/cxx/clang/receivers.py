"""Receiver types that scope lookup cannot settle: templates' members, `decltype`, iterators."""

from typing import TYPE_CHECKING

from migrator.program.cxx.clang.parsing import TranslationUnit, parse, translation_unit
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.syntax.cxx.calls import Name

if TYPE_CHECKING:
    from migrator.program.project import Project


def receiver_spelling(project: "Project", member: Name) -> str | None:
    """The class that declares the member called here, or None if libclang cannot tell."""
    unit = member.unit
    if unit.macro_at(member.offset):
        return None
    root = project.roots(unit)[0]
    source = translation_unit(project, root)
    try:
        owners = project.clang.run(member_owners, source)
    except ClangFailure:
        return None  # the caller reports the site as undecided
    return owners.get((project.closure(root).index(unit), member.offset))


def member_owners(source: TranslationUnit) -> dict[tuple[int | None, int], str]:
    """Runs in the worker. Maps the file and offset of each resolved member name to its class."""
    from clang.cindex import CursorKind

    owners = {}
    top = parse(source).cursor.get_children()
    pending = [
        c for c in top if c.location.file and source.file_index(c.location.file.name) is not None
    ]
    while pending:
        cursor = pending.pop()
        pending += cursor.get_children()
        try:
            is_member = cursor.kind == CursorKind.MEMBER_REF_EXPR
        except ValueError:  # a kind that the bindings do not know
            continue
        if is_member and cursor.referenced is not None and cursor.location.file:
            owner = cursor.referenced.semantic_parent
            if owner is not None and owner.type.spelling:
                place = (source.file_index(cursor.location.file.name), cursor.location.offset)
                owners[place] = owner.type.spelling
    return owners
