"""A global name of the project's that a newer standard put into `std` too."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Fix, Match
from migrator.program.cxx.scopes import lookup, namespaces_around
from migrator.rule.editing import replace
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.lexical import token_before, word_set

_OPENS_STD = re.compile(r"^using\s+namespace\s+std\s*;", re.MULTILINE)
# Of C++17, in the headers that PyTorch's own include.
_NEW_NAMES = word_set("any apply byte clamp data empty gcd lcm optional reduce sample size variant")
_CLAMP = re.compile(
    r"< ?(?:class|typename) (\w+) ?>.*clamp ?\((?: ?(?:const )?\1[ &]+\w+ ?,?){3}\)"
)


def ambiguous_names(file: File) -> Iterator[Match]:
    unit = file.unit
    opened = _OPENS_STD.search(unit.code)
    if opened is None or not file.project.uses_torch(unit):
        return
    for name in names(unit, *sorted(unit.words & _NEW_NAMES)):
        if name.offset > opened.start() and _is_ambiguous(file, name):
            gap = " " * (name.code[name.offset - 1] == ":")
            fix = Fix((replace(unit, name.span, f"{gap}::{name.word}"),))
            yield Match(unit.path, name.span, f"`{name.word}` may mean `std::{name.word}` too", fix)


def _is_ambiguous(file: File, name: Name) -> bool:
    unit = file.unit
    if token_before(name.code, name.offset)[0] in ("::", ".", "->"):
        return False
    if not unit.is_for_target(name.offset):
        return False
    own = [d for d in file.project.declarations(unit, name.word) if _clashes(d)]
    # In a macro's body, or in what the parser could not read, a local may hide the name unseen.
    if not own or unit.macro_at(name.offset) or not unit.parses_around(name.offset):
        return False
    if declaration_at(name) or file.project.macros(unit, name.word):
        return False
    found = lookup(file.project, name, tuple(Kind))
    return bool(found) and all(each in own for each in found)


def _clashes(declaration: Declaration) -> bool:
    """Functions overload, so one clashes only if it is the very template that `std` has."""
    unit, node = declaration.unit, declaration.node
    if declaration.scope or declaration.owner or namespaces_around(unit, node.start_byte):
        return False
    if declaration.kind is not Kind.FUNCTION:
        return True
    head = unit.text_of(node.parent).partition("{")[0] if declaration.is_template else ""
    return bool(_CLAMP.search(" ".join(head.split())))
