"""Keeps each call bound to the function that it reached in C."""

import re
from collections.abc import Iterator

from migrator.checks.c_language.sites import mended
from migrator.core.fixes import Match, Span
from migrator.core.memo import remembered
from migrator.program.cxx.former_c import is_ported, is_renamed, was_c
from migrator.program.cxx.pasted_names import Mention, PastedNames
from migrator.program.project import Project, is_compiled
from migrator.rule.editing import insert, replace
from migrator.rule.site import File
from migrator.syntax.cxx.functions import Prototype, functions_in, prototypes_in, says_extern_c
from migrator.syntax.cxx.unit import Unit


def linkage(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if not is_ported(project, unit) or not _is_new_to_cxx(project, unit):
        return
    around = _exported(project, tuple(project.neighbours(unit)))
    for symbol in prototypes_in(unit):
        words = sorted(PastedNames.around(project, symbol.unit).words_of(symbol))
        namesakes = list(dict.fromkeys(other for word in words for other in around.get(word, [])))
        if symbol in namesakes:
            yield from _linked(project, symbol, namesakes)


@remembered
def _exported(project: Project, units: tuple[Unit, ...]) -> dict[str, list[Prototype]]:
    """By name, the functions that other translation units can reach."""
    compiled = (unit for unit in units if any(map(is_compiled, project.roots(unit))))
    symbols = (symbol for unit in compiled for symbol in prototypes_in(unit))
    hidden = ("static", "__global__", "__device__", "template")
    found: dict[str, list[Prototype]] = {}
    for symbol in (s for s in symbols if not s.has_specifier(*hidden)):
        for word in PastedNames.around(project, symbol.unit).words_of(symbol):
            found.setdefault(word, []).append(symbol)
    return found


def _mention_of(project: Project, symbol: Prototype) -> Mention | None:
    pasted = PastedNames.around(project, symbol.unit)
    return pasted.with_parameter(symbol.unit, symbol.parameters.opening + 1)


def _has_c_linkage(project: Project, symbol: Prototype) -> bool:
    """In at least one translation unit, which may include it inside an `extern "C"` block."""
    places = [(symbol.unit, symbol.name.offset)]
    if (mention := _mention_of(project, symbol)) and symbol.is_definition:
        declared = PastedNames.around(project, symbol.unit).namesakes(mention)
        seen = (m.name for m in declared if m.declares and m.names == mention.names)
        places += [(n.unit, n.offset) for n in seen if n.unit in project.visible(symbol.unit)]
    for unit, _ in places:
        above = ((other, include.span.start) for other, include in project.includers(unit))
        places += [place for place in above if place not in places]
    return any(says_extern_c(unit, offset) for unit, offset in places)


def _is_new_to_cxx(project: Project, unit: Unit) -> bool:
    """Whether a former C source or the new bindings see the file."""
    roots = project.roots(unit)
    return any(is_renamed(project, r) or project.original(r.path) is None for r in roots)


def _linked(project: Project, symbol: Prototype, namesakes: list[Prototype]) -> Iterator[Match]:
    unit, name = symbol.unit, symbol.name
    definitions = [other for other in namesakes if other.is_definition]
    if symbol.has_specifier("inline"):
        roots = set(project.roots(unit))
        is_shared = any(not roots.issuperset(project.roots(other.unit)) for other in namesakes)
        if is_renamed(project, unit) and definitions == [symbol] and is_shared:
            word = re.compile(r"\binline\s*").search(unit.code, symbol.start, name.offset)
            edits = [replace(unit, Span(*word.span()), "")] if word else []
            yield mended(unit, name.span, "C++ does not export an inline function", edits)
        return
    if not symbol.is_definition and not symbol.parameters.items and was_c(project, unit):
        if len(definitions) == 1 and definitions[0].signature:
            listed = definitions[0].unit.slice(definitions[0].parameters.span)
            edit = replace(unit, symbol.parameters.span, listed)
            yield mended(unit, name.span, "`()` means no parameters in C++", [edit])
            return
    if says_extern_c(unit, name.offset) or not _needs_c_linkage(project, symbol, namesakes):
        return
    if symbol.is_definition and any(_declares_as_c(project, o, symbol) for o in namesakes):
        return
    message = f"`{name.word}` needs C linkage to be found"
    if symbol.is_in_block:
        yield Match(unit.path, name.span, message, help="Move this prototype out of the function.")
    elif symbol.head.split()[0] == "extern":
        yield mended(unit, name.span, message, [insert(unit, symbol.start + len("extern"), ' "C"')])
    else:
        yield mended(unit, name.span, message, [insert(unit, symbol.start, 'extern "C" ')])


def _declares_as_c(project: Project, prototype: Prototype, definition: Prototype) -> bool:
    """Whether the definition inherits C linkage from the prototype, now or once that is mended."""
    if prototype.is_definition or prototype.is_in_block:
        return False
    if prototype.unit is definition.unit:
        return prototype.name.offset < definition.name.offset
    return all(prototype.unit in project.closure(r) for r in project.roots(definition.unit))


def _needs_c_linkage(project: Project, symbol: Prototype, namesakes: list[Prototype]) -> bool:
    if not symbol.head:
        return False  # a macro with a block
    if any(_has_c_linkage(project, other) for other in namesakes):
        return True
    definitions = [other for other in namesakes if other.is_definition]
    if not definitions:
        return _is_from_library(project, symbol)
    if not all(was_c(project, other.unit) for other in definitions):
        # C could not have called a C++ function, so this one is a source that stays C, or unused.
        return any(other.unit.path.suffix == ".c" for other in definitions)
    # C linked by name alone. A prototype that the definition sees was checked against it.
    return any(
        not prototype.is_definition
        and prototype.parameters.items
        and not any(
            prototype.signature == other.signature or _declares_as_c(project, prototype, other)
            for other in definitions
        )
        for prototype in namesakes
    )


def _is_from_library(project: Project, symbol: Prototype) -> bool:
    """Called but never defined, unless a macro may put its name together."""
    word, around = symbol.name.word, project.neighbours(symbol.unit)
    is_called = any(
        call.word == word
        for unit in project.visible(symbol.unit)
        if word in unit.words and was_c(project, unit)
        for function in functions_in(unit)
        for call in function.calls
        if call.offset != symbol.name.offset
    )
    stems = {
        stem
        for unit in around
        for macro in unit.directives.macros
        if re.search(r"##|PASTE_|CONCAT", body := unit.spelling(macro.body))
        for stem in re.findall(r"\w{2,}", body)
    }
    return is_called and not word.startswith(tuple(stems)) and not word.endswith(tuple(stems))


def implicit_declarations(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    around = _exported(project, tuple(project.neighbours(unit)))
    declared: set[str] = set()
    yield from _undeclared_generic_calls(project, unit)
    for function in functions_in(unit):
        for call in function.calls:
            word = call.word
            own = [s for s in prototypes_in(unit) if s.name.word == word]
            definitions = [s for s in own or around.get(word, []) if s.is_definition]
            definitions = [s for s in definitions if s.name.word == word]
            if not call.is_unqualified or word in declared or not definitions:
                continue
            declared.add(word)
            if any(symbol.name.offset <= call.offset for symbol in own):
                continue
            others = (other for other in project.visible(unit) if other is not unit)
            if project.macros(unit, word) or any(other.occurrences(word) for other in others):
                continue
            if any(name and name.word == word for name in function.parameter_names):
                continue
            source = definitions[0]
            text = source.unit.slice(Span(source.start, source.parameters.closing + 1))
            message = f"`{word}` is called without a declaration"
            if len(definitions) > 1 or "#" in text:
                yield Match(unit.path, call.span, message, help="Declare it before this call.")
            else:
                edit = insert(unit, function.start, f"{text};\n\n")
                yield mended(unit, call.span, message, [edit])


def _undeclared_generic_calls(project: Project, unit: Unit) -> Iterator[Match]:
    """A definition that is written in terms of `real` cannot serve as a prototype elsewhere."""
    pasted, visible = PastedNames.around(project, unit), project.visible(unit)
    for call in pasted.mentions:
        if call.name.unit is not unit or not call.arguments or call.declares:
            continue
        declared = [other for other in pasted.namesakes(call) if other.declares]
        if declared and not any(other.name.unit in visible for other in declared):
            message = f"`{unit.spelling(call.span)}` is called without a declaration"
            yield Match(unit.path, call.span, message, help="Declare it before this call.")
