"""Suppression comments, as they stand in one file."""

from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import lazy_regex
from migrator.sources.source import Source
from migrator.syntax.cxx.masking import mask
from migrator.syntax.quoting import scanner
from migrator.syntax.scripts import language_of

MARK = "migrate-thc:"
FORMS = ("ignore", "ignore-file")
_DIRECTIVE = lazy_regex(rf"{MARK}[ \t]*(?P<form>[\w-]+)(?:[ \t]*\[(?P<rules>[^\]\n]*)\])?")
_RULE = lazy_regex(r"[^,\s]+")


@lazy_dataclass(frozen=True)
class Suppression:
    """One rule of one comment."""

    form: str
    rule: str
    """Empty if the comment names none."""
    span: Span
    line: int

    def covers(self, first_line: int, last_line: int) -> bool:
        return self.form == "ignore-file" or first_line <= self.line <= last_line


def suppressions_in(source: Source) -> Iterator[Suppression]:
    for comment in _comments(source) if MARK in source.text else ():
        for found in _DIRECTIVE.finditer(source.text, *comment):
            form, (line, _) = found["form"], source.position(found.start())
            if found["rules"] is None and not form.startswith("ignore"):
                continue  # prose about the tool
            rules = (
                list(_RULE.finditer(source.text, *found.span("rules"))) if found["rules"] else []
            )
            if form not in FORMS or not rules:
                yield Suppression(form, "", Span(*found.span()), line)
            else:
                yield from (Suppression(form, r[0], Span(*r.span()), line) for r in rules)


def _comments(source: Source) -> list[Span]:
    language = language_of(source.path)
    if language is None:
        return mask(source.text)[1]
    found = scanner(language).finditer(source.text)
    return [Span(*match.span()) for match in found if match["comment"]]
