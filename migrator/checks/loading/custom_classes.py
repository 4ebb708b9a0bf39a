"""`init-order`: an operator is registered in one file, and the custom class it takes in another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from migrator.checks.loading.program import Frame, Program, title
from migrator.core.fixes import Match, Note
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit

_HELP = "Register the class and its operators in one file, the class first."


@dataclass(frozen=True)
class _CustomClass:
    root: Unit
    site: Name
    type_name: str
    script_name: str


def operators_apart(program: Program) -> Iterator[Match]:
    if not any("class_" in unit.words for unit in program.binary.files):
        return
    classes = [
        found
        for frames in program.initialisers
        for _, site in _sites(program, frames, "class_")
        if (found := _custom_class(frames[0].root, site))
    ]
    for frames in program.initialisers:
        start = frames[0]
        own = {found.type_name for found in classes if found.root is start.root}
        for found in (found for found in classes if found.type_name not in own):
            sites = _sites(program, frames, "def", "op", "impl")
            if taker := next((s for s in sites if _takes(program, s[1], found)), None):
                yield _reported(program, start, *taker, found)


def _reported(
    program: Program, start: Frame, frame: Frame, site: Name, found: _CustomClass
) -> Match:
    message = (
        f"{title(start.body)} registers an operator on `{found.type_name}`, which "
        f"{found.root.path.name} may not have registered yet: the import then aborts"
    )
    notes = (
        *frame.chain,
        Note(site.unit.path, site.offset, "registers the operator"),
        Note(found.site.unit.path, found.site.offset, "the class is registered here, at load"),
    )
    match = program.match("init-order", start.root, start.body.place, message, *notes)
    return replace(match, help=_HELP)


def _sites(program: Program, frames: list[Frame], *words: str) -> Iterator[tuple[Frame, Name]]:
    for frame in frames:
        unit = program.unit(frame.root, frame.body.place)
        for name in (name for word in words for name in names(unit, word)):
            if frame.body.place.offset <= name.offset < frame.body.end and name.arguments:
                yield frame, name


def _custom_class(root: Unit, site: Name) -> _CustomClass | None:
    if not site.template_arguments or not site.arguments or {"py", "pybind11"} & {*site.scopes}:
        return None
    type_words = WORD.findall(site.unit.spelling(site.template_arguments.span))
    literals = re.findall(r'"(\w+)"', site.unit.slice(site.arguments.span))
    if not type_words:
        return None
    return _CustomClass(root, site, type_words[-1], (literals or type_words)[-1])


def _takes(program: Program, site: Name, found: _CustomClass) -> bool:
    """By its schema, or by the signature of the lambda or function that it is given."""
    assert site.arguments is not None
    texts = [site.unit.slice(site.arguments.span)]
    for word in WORD.findall(site.unit.spelling(site.arguments.span)):
        for declared in program.project.declarations(site.unit, word):
            if declared.name.arguments is not None:
                texts.append(declared.unit.code[declared.span.start : declared.name.whole.end])
    pattern = (
        rf"torch\.classes\.\w+\.{found.script_name}\b"
        rf"|intrusive_ptr\s*<[\w:\s]*\b{found.type_name}\s*>"
    )
    return any(re.search(pattern, text) for text in texts)
