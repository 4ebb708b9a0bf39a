"""The markers that a merge leaves where it could not decide."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.quoting import scanner
from migrator.syntax.scripts import Language, Script

_MARKER = lazy_regex(r"^(?:(?:<{7,}|>{7,}|\|{7})(?!\S)|={7}(?=[ \t]*$))", re.MULTILINE)


@remembered
def conflict_markers(document: Unit | Script) -> Iterator[Span]:
    found = [Span(*marker.span()) for marker in _MARKER.finditer(document.text)]
    if isinstance(document, Unit):
        code = document.code
        yield from (m for m in found if code[m.start] != " " and not document.is_disabled(m.start))
    elif found and document.language:
        quoted = [Span(*q.span()) for q in scanner(document.language).finditer(document.text)]
        if document.language is Language.MAKE:
            blocks = re.finditer(r"(?ms)^(?:\w+ )?define\b.*?^endef\b", document.text)
            quoted += [Span(*block.span()) for block in blocks]
        yield from (m for m in found if not any(span.contains(m.start) for span in quoted))
