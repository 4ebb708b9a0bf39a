"""The markers that a merge leaves where it could not decide."""

import re
from collections.abc import Iterator

from migrator.cxx.unit import Unit
from migrator.engine.site import File, ScriptFile
from migrator.fixes import Match, Span
from migrator.sources.quoting import comments_and_strings
from migrator.sources.scripts import Language, Script

_MARKER = re.compile(r"^(?:(?:<{7,}|>{7,}|\|{7})(?!\S)|={7}(?=[ \t]*$))", re.MULTILINE)


def conflict_markers(document: Unit | Script) -> list[Span]:
    return document.remember("conflict markers", lambda: list(_markers(document)))


def merge_conflicts(file: File | ScriptFile) -> Iterator[Match]:
    """One finding for each conflict, and for each marker that was left of one."""
    document = file.unit if isinstance(file, File) else file.script
    is_open = False
    for marker in conflict_markers(document):
        sign = document.text[marker.start]
        if sign == "<" or not is_open:
            yield Match(document.path, marker, "a merge conflict is not resolved")
        is_open = sign != ">"


def _markers(document: Unit | Script) -> Iterator[Span]:
    found = [Span(*marker.span()) for marker in _MARKER.finditer(document.text)]
    if isinstance(document, Unit):
        code = document.code
        yield from (m for m in found if code[m.start] != " " and not document.is_disabled(m.start))
    elif found and document.language:
        quoted = [Span(*q.span()) for q in comments_and_strings(document.text, document.language)]
        if document.language is Language.MAKE:
            blocks = re.finditer(r"(?ms)^(?:\w+ )?define\b.*?^endef\b", document.text)
            quoted += [Span(*block.span()) for block in blocks]
        yield from (m for m in found if not any(span.contains(m.start) for span in quoted))
