"""HTML in which every plain string is text. Only `tag` and `joined` make markup."""

from collections.abc import Iterable
from html import escape

from migrator.core.findings import Severity
from migrator.reports.style import Style, code_spans

PLAIN = Style()


class Markup(str):
    """Already escaped."""


Content = str | int | Iterable["Content"]


def tag(name: str, /, *content: Content, **attributes: str | float | bool) -> Markup:
    """`name` may carry classes, as in `div.card.open`. `data_rule` becomes `data-rule`."""
    name, *classes = name.split(".")
    opening = f'{name} class="{" ".join(classes)}"' if classes else name
    for key, value in attributes.items():
        if value is not False:
            opening += " " + key.strip("_").replace("_", "-")
            opening += "" if value is True else f'="{_text(str(value))}"'
    is_void = name in ("input", "meta", "link")
    return Markup(f"<{opening}>" if is_void else f"<{opening}>{joined(*content)}</{name}>")


def joined(*content: Content) -> Markup:
    return Markup("".join(map(_piece, content)))


def prose(text: str) -> Markup:
    """A message, in which backticks mark code."""
    return joined(tag("code", part) if is_code else part for is_code, part in code_spans(text))


def badge(severity: Severity) -> Markup:
    return tag(f"span.badge.{severity}", severity.value)


def place(path: str, line: int = 0) -> Markup:
    """A path with its folder toned down."""
    folder, slash, name = path.rpartition("/")
    end = tag("span.name", name, f":{line}" if line else "")
    return tag("span.path", tag("span.dim", folder, slash), end)


def _piece(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    return _text(str(content)) if isinstance(content, str | int) else joined(*content)


def _text(text: str) -> str:
    # Control characters, reordering marks and stray bytes are spelt out, as on a terminal.
    return escape(PLAIN(text))
