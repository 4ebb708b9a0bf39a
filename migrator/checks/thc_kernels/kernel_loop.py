"""THCUNN's loop over a grid. ATen's macro of that name is two statements, with a hidden counter."""

import re

from migrator.checks.thc_kernels.successors import KERNEL_UTILS, THCUNN_COMMON
from migrator.core.fixes import Fix, Match, NeedsInclude
from migrator.program.cxx.statements import is_sole_body
from migrator.rule.editing import copied, operand, replace
from migrator.rule.site import Site
from migrator.rule.successors import comes_from
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.lexical import closing_bracket, enclosing_bracket, token_after


def kernel_loop(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not comes_from(site, THCUNN_COMMON) or KERNEL_UTILS in site.project.external_headers(unit):
        return None
    counter, end = site.arguments(2)
    i = copied(unit, counter)
    if _suits_aten(name, i):
        fix = Fix((NeedsInclude(unit.path, name.offset, KERNEL_UTILS),), last=True)
        return Match(unit.path, name.span, site.default_message, fix)
    loop = (
        f"for (int {i} = blockIdx.x * blockDim.x + threadIdx.x; "
        f"{i} < {operand(unit, end, of_comparison=True)}; {i} += blockDim.x * gridDim.x)"
    )
    return site.fixed([replace(unit, name.whole, loop)])


def _suits_aten(loop: Name, counter: str) -> bool:
    unit, code = loop.unit, loop.code
    line_above = unit.text[: loop.offset].rstrip().rpartition("\n")[2]
    if unit.macro_at(loop.offset) or is_sole_body(unit, loop.offset) or "pragma" in line_above:
        return False
    block = enclosing_bracket(code, loop.offset)
    others = (other for other in names(unit, loop.word) if other != loop)
    if any(enclosing_bracket(code, other.offset) == block for other in others):
        return False
    token, opening = token_after(code, loop.whole.end)
    closing = closing_bracket(code, opening.start) if token == "{" else None
    word = re.escape(counter)
    changed = rf"\b{word}\s*(\+\+|--|([-+*/%&|^]|<<|>>)?=(?!=))|(\+\+|--|[(,]\s*&)\s*{word}\b"
    return closing is not None and not re.search(changed, code[opening.start : closing])
