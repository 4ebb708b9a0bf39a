"""Whether a name that looks like PyTorch's is really the project's own."""

import re
from enum import Enum, auto

from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.headers import brings_version
from migrator.program.cxx.include_order import include_order
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.cxx.scopes import enclosing_class, full_names, surroundings
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.conditions import version_macros
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language

_SUCCESSORS = {"AT_CHECK": "TORCH_CHECK", "AT_WARN": "TORCH_WARN"}


class Owner(Enum):
    TORCH = auto()
    PROJECT = auto()
    VARIES = auto()
    """The project defines it in some translation units or `#if` branches, and not in others."""


def owner_of(project: Project, name: Name) -> Owner:
    if name.access is not None:
        # Nothing of TH was a member.
        return Owner.PROJECT if name.word.startswith(("TH", "AT_")) else Owner.TORCH
    definitions = [
        (unit, offset)
        for unit, offset in project.own_definitions(name.unit, name.word)
        if not unit.is_disabled(offset) and _may_reach(project, Name(unit, name.word, offset), name)
    ]
    if name.scopes and name.scopes[0] in TORCH_NAMESPACES:
        definitions = [(u, offset) for u, offset in definitions if _opens_torch_namespace(u)]
    if not definitions:
        # `THLongTensor_blur`, where the project's generic code defines `THTensor_(blur)`.
        word = name.word
        is_pasted = word.startswith("TH") and PastedNames.around(project, name.unit).defines(word)
        return Owner.PROJECT if is_pasted else Owner.TORCH
    assumed = {*name.unit.conditions_at(name.offset), f"!defined({name.word})"}
    definers = {
        unit
        for unit in {unit for unit, _ in definitions}
        if _always_defines(unit, [o for u, o in definitions if u is unit], assumed)
    }
    everywhere = not any(map(definers.isdisjoint, map(project.closure, project.roots(name.unit))))
    if name.word in _SUCCESSORS and all(_is_fallback(*d, name.word) for d in definitions):
        # It stands for PyTorch's macro, so a use that it may miss can be ported like any other.
        is_reached = (
            everywhere
            and not any(_lacks_version_macro(project, *d) for d in definitions)
            and _come_first(project, definitions, name)
        )
        return Owner.PROJECT if is_reached else Owner.TORCH
    return Owner.PROJECT if everywhere else Owner.VARIES


def _is_fallback(unit: Unit, offset: int, word: str) -> bool:
    """A macro that yields to PyTorch's own, or only hands its arguments to the successor."""
    macro = next((m for m in unit.directives.macros if m.name_span.start == offset), None)
    if macro is None:
        return False
    if f"!defined({word})" in unit.directives.conditions_at(offset):
        return True
    passed = ",".join(macro.parameters or ()).replace("...", "__VA_ARGS__")
    forwarding = _SUCCESSORS[word] + ("" if macro.parameters is None else f"({passed})")
    return re.sub(r"[\s\\#]", "", unit.spelling(macro.body)) == forwarding


def _lacks_version_macro(project: Project, unit: Unit, offset: int) -> bool:
    """Whether the line stands under a macro such as VERSION_GE_1_5 that nothing defines."""
    tests = unit.directives.conditions_at(offset)
    words = [word for test in tests for word in version_macros(test)]
    return not all(_is_defined(project, root, w) for root in project.roots(unit) for w in words)


def _is_defined(project: Project, root: Unit, word: str) -> bool:
    if project.macros(root, word):
        return True
    if word.startswith("TORCH_VERSION") and brings_version(project.external_headers(root)):
        return True
    others = (s.text for s in project.scripts.values() if s.language is not Language.PYTHON)
    texts = (build_strings(project, project.extension(root)), *others)
    return any(re.search(rf"(?:\b|-D){word}\b", text) for text in texts)


def _come_first(project: Project, definitions: list[tuple[Unit, int]], name: Name) -> bool:
    """Whether each translation unit reads one of the macros before it expands `name`."""
    if (name.unit, name.offset) in definitions:
        return True

    def expansions(use: Name) -> list[Name]:
        macro = use.unit.macro_at(use.offset)
        return project.expansions(use.unit, macro) if macro else []

    uses = [use for use in reachable([name], expansions) if not use.unit.macro_at(use.offset)]
    for root in project.roots(name.unit):
        order = include_order(project, root)
        defined = [at for definition in definitions if (at := order.position(*definition))]
        used = [at for use in uses if (at := order.position(use.unit, use.offset))]
        if defined and used and min(used) < min(defined):
            return False
    return True


def _may_reach(project: Project, definition: Name, use: Name) -> bool:
    """False only where the use evidently cannot mean this definition."""
    unit = use.unit
    if unit.macro_at(use.offset) or not is_compiled(unit):
        return True  # its meaning is settled wherever it is expanded or included
    declaration = declaration_at(definition)
    if declaration is None:
        return definition.unit is not unit or definition.offset <= use.offset
    if not use.word.startswith("TH") or use.scopes or enclosing_class(unit, use.offset):
        return True
    homes = [
        word
        for node in surroundings(definition.unit, definition.offset)
        if node.type == "namespace_definition"
        for word in WORD.findall(definition.unit.text_of(node.child_by_field_name("name")))
        if node.children[0].type != "inline"
    ]
    opened = {scope for path in full_names(project, use) for scope in path}
    return opened.issuperset([*homes, declaration.owner] if declaration.owner else homes)


@remembered
def _opens_torch_namespace(unit: Unit) -> bool:
    code = " ".join(unit.code.split()).replace(" {", "{")
    return any(f"namespace {name}{{" in code for name in TORCH_NAMESPACES)


def _always_defines(unit: Unit, offsets: list[int], assumed: set[str]) -> bool:
    for offset in offsets:
        if assumed.issuperset(unit.conditions_at(offset)):
            return True
        siblings = unit.directives.branches_at(offset)[-1].siblings
        has_else = not siblings[-1].test
        if has_else and all(any(b.start <= o < b.end for o in offsets) for b in siblings):
            return True
    return False
