"""Up to PyTorch 0.4, `real` was CUDA's `half`. What was written for it follows it to at::Half.

Otherwise a specialisation or an overload for `half` would be passed over in silence.
"""

from collections.abc import Collection, Iterable, Iterator

from migrator.checks.generics.element_types import ElementType, generated_by
from migrator.core.fixes import Change, NeedsInclude
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.rule.editing import replace
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.successors import RAW_HALF
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_HALF = ElementType("Half", on_cuda=True)


def with_aten_halves(
    project: Project, unit: Unit, generator: Include, words: Collection[str]
) -> Iterator[Change]:
    # From 1.0 on the element was `scalar_t`, and at::Half already.
    if _HALF not in generated_by(generator.header) or "scalar_t" in words:
        return
    # The other includers of a header that changes have to agree with it.
    changing = dict.fromkeys(use.unit for use in _halves(project, project.visible(unit)))
    sharing = dict.fromkeys(other for each in changing for other in project.visible(each))
    for use in _halves(project, sharing):
        yield replace(use.unit, use.span, "at::Half")
        yield NeedsInclude(use.unit.path, use.offset, _HALF.header)


def _halves(project: Project, units: Iterable[Unit]) -> list[Name]:
    own = [unit for unit in units if unit.path.name != HEADER_NAME]
    return [use for use in project.uses(own, *RAW_HALF) if _is_cudas_type(project, use)]


def _is_cudas_type(project: Project, use: Name) -> bool:
    if not use.is_unqualified or use.is_macro_parameter or use.is_pasted:
        return False
    if project.own_definitions(use.unit, use.word) or lookup(project, use):
        return False
    # A macro may use a variable of the function that expands it.
    return not (use.unit.macro_at(use.offset) and project.declarations(use.unit, use.word))
