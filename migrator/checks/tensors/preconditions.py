"""Whether following tensors can find anything. It takes many modules, and the build model."""

from collections.abc import Iterator

from migrator.checks.tensors import vocabulary
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.dtypes import PREDICATES
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.lexical import enclosing_word
from migrator.syntax.cxx.unit import Unit

# Every finding about a layout ends at a call of one of these.
_RELY_ON_LAYOUT = (
    vocabulary.POINTERS | vocabulary.VIEWS | vocabulary.REINTERPRETS | {"is_contiguous"}
)
_MAKE_MASKS = vocabulary.COMPARISONS.union(PREDICATES, vocabulary.BYTE_TYPES)
_COMPARES = lazy_regex(r"[<>=!]=|(?<=\s)[<>](?=\s)|(?<![-<>])[<>](?=[\d.-]|\w+\s*[);])")
_TESTS_A_NUMBER = lazy_regex(r"if|for|while|assert|\w*(CHECK|ASSERT)\w*")


def may_rely_on_layout(file: File) -> bool:
    return _mentions_layout(file.project)


def may_make_masks(file: File) -> bool:
    return not file.unit.words.isdisjoint(_MAKE_MASKS) or bool(comparison_signs(file.unit))


@remembered
def comparison_signs(unit: Unit) -> Iterator[Span]:
    """The operators in host code that may compare tensors."""
    on_host = (function for function in functions_in(unit) if not function.runs_on_device)
    with_initialisers = ((function.parameters.closing, function.body.end) for function in on_host)
    for sign in (s for span in with_initialisers for s in _COMPARES.finditer(unit.code, *span)):
        if not _TESTS_A_NUMBER.fullmatch(enclosing_word(unit.view(sign.start()), sign.start())):
            yield Span(*sign.span())


@remembered
def _mentions_layout(project: Project) -> bool:
    return any(not unit.words.isdisjoint(_RELY_ON_LAYOUT) for unit in project.units.values())
