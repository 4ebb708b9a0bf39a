"""The names that pasted output complains of: g++, clang, nvcc, MSVC, the linkers and Python."""

import re
from typing import NamedTuple

from migrator.catalogue.entries import Catalogue, Rule
from migrator.catalogue.history import exactly, in_full
from migrator.syntax.cxx.symbols import name_in_symbol

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_QUOTES = str.maketrans(dict.fromkeys('\u2018\u2019\u201c\u201d`"', "'"))
_NAME = r"(?P<name>[\w:]+)"
_SCOPE = r"'(?:(?:const|class|struct|using \w+ =) )*(?P<scope>[\w:]+)[^']*'"
_ALIAS = r"(?: \{aka '[^']*'\})?"
_HEADER = r"(?P<name>[\w./\\+-]+\.(?:h|hpp|cuh))"
_CXX = (
    rf"{_HEADER}(?:: No such file|' file not found)",
    rf"[Cc]annot open (?:source|include) file:? '{_HEADER}",
    rf"'{_NAME}':? (?:is not a member of|in namespace|in) {_SCOPE}(?:$|;| does not| \{{)",
    rf"{_SCOPE}{_ALIAS} has no member (?:named )?'{_NAME}'",
    rf"no (?:member|type|template) named '{_NAME}' in (?:namespace )?{_SCOPE}",
    rf"'{_NAME}' (?:was not declared|has not been declared|does not name a|is undefined)",
    rf"'{_NAME}' ?: (?:undeclared identifier|identifier not found|no overloaded|function does not)",
    rf"(?:undeclared identifier|unknown type name|there are no arguments to) '{_NAME}'",
    rf"no (?:matching (?:member )?function for call to|instance of overloaded function) '{_NAME}",
    rf"too (?:few|many) arguments to function '[^'(]*?{_NAME}\(",
    rf"error: {_NAME} is not a template",
)
_LINKER = re.compile(
    r"(?:undefined (?:reference to|symbol:)|unresolved external symbol|[Ss]ymbol not found:) "
    r"'?(?:__declspec\(\w+\))?([^'\n]+)"
)
_PYTHON = (
    r"module '(?P<scope>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"cannot import name '(?P<name>\w+)' from '(?P<scope>[\w.]+)'",
    r"No module named '(?P<name>\w+\.[\w.]+)'",
    r"'(?P<scope>Tensor|numpy\.ndarray)'(?: object)? has no attribute '(?P<name>\w+)'",
    r"'(?P<name>np\.\w+)' was removed",
    r"/(?P<scope>torch)/_linalg_utils\.py', line \d+, in _?(?P<name>\w+)\n +raise",
)
# Prose holds none of these: a qualified name, a header, a method call, or a name like a macro's.
_ANY_NAME = re.compile(
    rf"{_HEADER}|\b(?:torch|torchvision|numpy|np)(?:\.\w+)+|\w+(?:::\w+)+|\b\w+[A-Z_]\w*"
)


class Mention(NamedTuple):
    spelling: str
    is_linked: bool = False
    """A linker or the loader missed it, and no compiler."""


def plain(text: str) -> str:
    return _COLOUR.sub("", text).translate(_QUOTES).replace("\r\n", "\n")


def causes(text: str, catalogue: Catalogue) -> tuple[list[Rule], list[Mention]]:
    """The rules that know the error, and the names to look up."""
    rules = [r for r in catalogue.rules if any(re.search(error, text) for error in r.errors)]
    mentions = complaints(text)
    # Many errors name only a consequence, and show the cause in the line that they quote.
    if not any(map(has_gone, mentions)):
        mentions = [*filter(has_gone, _all_names(text)), *(() if rules else mentions)]
    return rules, mentions


def has_gone(mention: Mention) -> bool:
    return any(each.went_in for each in exactly(mention.spelling))


def complaints(text: str) -> list[Mention]:
    """In the order of the text."""
    found = [(m.start(), Mention(name_in_symbol(m[1]), True)) for m in _LINKER.finditer(text)]
    for patterns, separator in ((_CXX, "::"), (_PYTHON, ".")):
        for match in (m for pattern in patterns for m in re.finditer(pattern, text, re.M)):
            spelling = separator.join(filter(None, map(match.groupdict().get, ("scope", "name"))))
            found.append((match.start(), Mention(in_full(spelling.replace("\\", "/").strip(":")))))
    return list(dict.fromkeys(mention for _, mention in sorted(found) if mention.spelling))


def _all_names(text: str) -> list[Mention]:
    """For a line of code, or an error that quotes one."""
    spellings = (in_full(match[0]) for match in _ANY_NAME.finditer(text))
    return list(dict.fromkeys(map(Mention, spellings)))


def mangled(word: str) -> Mention | None:
    return Mention(name_in_symbol(word), True) if re.match(r"_?_Z[N\d]|\?\w+@", word) else None
