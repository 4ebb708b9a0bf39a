"""A project's own forward declaration of a class of PyTorch's that is now an alias."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Match, NeedsInclude, Span
from migrator.rule.editing import delete_line, replace
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.class_definitions import classes_in, namespaces_at
from migrator.syntax.cxx.lexical import enclosing_bracket
from migrator.syntax.cxx.unit import Unit

_HEAD = re.compile(
    r"(?:template\s*<[^;{}]*>\s*)?(?:enum\s+)?\b(?:class|struct)\s+(?:\w+_API\s+)?\Z"
)
_TAIL = re.compile(r"\s*(?::\s*[\w:]+\s*)?;")
_OPENS_NAMESPACE = re.compile(r"\bnamespace\s+[\w:]+\s*\{\s*\Z")
_CLOSES_NAMESPACE = re.compile(r"\s*\}(?:[ \t]*;)?")
_NAMES_NAMESPACE = re.compile(r"[ \t]*//[ \t]*(?:end )?(?:of )?namespace[ \w:]*(?=\r?$)", re.M)
_LOOK_BACK = 200


def forward_declarations(file: File) -> Iterator[Match]:
    unit, headers = file.unit, file.rule.forms
    for name in names(unit, *sorted({full.rpartition("::")[2] for full in headers} & unit.words)):
        span = _declaration(name)
        full = "::".join((*namespaces_at(unit, name.offset), name.word)) if span else ""
        if span is None or full not in headers or _is_own(file, name):
            continue
        span = _with_emptied_namespaces(name, span)
        changes = (_deletion(unit, span), NeedsInclude(unit.path, span.start, headers[full]))
        yield file.at(name).fixed(changes, file.rule.message.replace("{name}", full))


def _declaration(name: Name) -> Span | None:
    code, unit = name.code, name.unit
    tail = _TAIL.match(code, name.span.end)
    head = tail and _HEAD.search(code, max(0, name.offset - _LOOK_BACK), name.offset)
    if not tail or not head or unit.macro_at(name.offset) or not unit.is_live(name.offset):
        return None
    end = (enclosing_bracket(code, name.offset) or 0) + 1
    is_in_namespace = _OPENS_NAMESPACE.search(code, max(0, end - _LOOK_BACK), end)
    return Span(head.start(), tail.end()) if is_in_namespace else None


def _is_own(file: File, name: Name) -> bool:
    home = namespaces_at(name.unit, name.offset)
    return any(
        found.name.word == name.word and namespaces_at(unit, found.name.offset) == home
        for unit in file.project.visible(name.unit)
        if name.word in unit.words
        for found in classes_in(unit)
    )


def _with_emptied_namespaces(name: Name, span: Span) -> Span:
    """The file's text is searched, so that a namespace with a comment or directive stays."""
    text = name.unit.text
    while (head := _OPENS_NAMESPACE.search(text, max(0, span.start - _LOOK_BACK), span.start)) and (
        tail := _CLOSES_NAMESPACE.match(text, span.end)
    ):
        span = Span(head.start(), (_NAMES_NAMESPACE.match(text, tail.end()) or tail).end())
    return span


def _deletion(unit: Unit, span: Span) -> Edit:
    """The comments that name the deleted namespaces go with them."""
    if unit.text[span.start - 1 : span.start] in ("", "\n") and unit.text.startswith(
        "\n", span.end
    ):
        return replace(unit, Span(span.start, span.end + 1), "")
    return delete_line(unit, span)
