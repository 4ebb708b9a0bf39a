"""The macros that stand around each inclusion of a generic file, in place of TH's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from migrator.catalogue.entries import Rule
from migrator.checks.generics.element_types import generated_by
from migrator.checks.generics.own_functions import renamings
from migrator.core.fixes import Change, NeedsInclude, Span
from migrator.core.graphs import reachable
from migrator.program.project import Project
from migrator.rule.editing import replace
from migrator.syntax.cxx.calls import names
from migrator.syntax.cxx.per_type import NAME_MACROS, SUCCESSORS
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_SWITCH = re.compile(r"\bTHC?_(REAL_IS_[A-Z]+)\b")
_PER_TYPE = {
    "THInf": "std::numeric_limits<real>::max()",
    "TH_CONVERT_REAL_TO_ACCREAL": "static_cast<accreal>",
    "TH_CONVERT_ACCREAL_TO_REAL": "static_cast<real>",
}
_FUNCTION = re.compile(r"(\S+)\([^()]*\)\Z")


def spelled_out(
    project: Project, unit: Unit, generator: Include, line: str, words: set[str]
) -> str:
    """The `#include` in `line`, once for each type."""
    blocks = []
    for element in generated_by(generator.header):
        macros = element.macros(words, keeps_prefix=_has_own_switches(project, unit))
        lines = [f"#define {name} {text}".rstrip() for name, text in macros.items()]
        blocks.append("\n".join([*lines, line, *(f"#undef {name}" for name in macros)]))
    return "\n\n".join(blocks)


def type_headers(unit: Unit, generator: Include, offset: int) -> Iterator[Change]:
    elements = generated_by(generator.header)
    return (NeedsInclude(unit.path, offset, each.header) for each in elements if each.header)


def without_th_names(project: Project, generic: Unit) -> Iterator[Change]:
    """The other macros that TH defined for each type."""
    for unit in project.closure(generic):
        if not _has_own_switches(project, generic):
            yield from (replace(unit, Span(*m.span()), m[1]) for m in _SWITCH.finditer(unit.code))
        for word, text in _PER_TYPE.items():
            for name in [] if project.macros(unit, word) else names(unit, word):
                yield replace(unit, name.span, text)
                if "numeric_limits" in text:
                    yield NeedsInclude(unit.path, name.offset, "limits")


def words_reached(
    project: Project, unit: Unit, generics: Iterable[Unit], tensors: Rule
) -> set[str]:
    """The words of the generic files and of every macro that they may expand, once ported."""
    closure = (other for generic in generics for other in project.closure(generic))
    words = {word for other in closure for word in re.findall(r"\w+", other.code)}
    bodies = defaultdict(list, {word: [text] for word, text in _PER_TYPE.items()})
    bodies.update((word, list(NAME_MACROS[word])) for word in NAME_MACROS.keys() - SUCCESSORS)
    for other in project.visible(unit):
        for name, successor in renamings(project, other):
            bodies[name.word].append(successor)
        for macro in other.directives.macros:
            bodies[macro.name].append(other.spelling(macro.body))
    found = set(reachable(words, lambda word: re.findall(r"\w+", " ".join(bodies[word]))))
    return found | ({"accreal"} if _calls_a_sum(found, tensors) else set())


def _calls_a_sum(words: set[str], tensors: Rule) -> bool:
    """TH's `sumall` and its kin gave an `accreal`, which the ported call spells out."""
    keys = (_FUNCTION.search(key) for key, new in tensors.forms.items() if "Total" in new)
    is_sum = re.compile("|".join(key[1] for key in keys if key)).fullmatch
    return not words.isdisjoint(SUCCESSORS) and any(map(is_sum, words))


def _has_own_switches(project: Project, unit: Unit) -> bool:
    """A generator of the project's own defines `TH_REAL_IS_FLOAT`, for code that may be shared."""
    macros = (macro for other in project.neighbours(unit) for macro in other.directives.macros)
    return any(_SWITCH.fullmatch(macro.name) for macro in macros)
