"""OpenMP's threads start with autograd on, whatever the thread that called has switched off."""

import re
from collections.abc import Iterable

from migrator.cxx.calls import Name
from migrator.cxx.editing import indentation
from migrator.cxx.lexical import closing_bracket, skip_space, token_after
from migrator.cxx.syntax import span_of
from migrator.cxx.unit import Unit
from migrator.fixes import Span
from migrator.rewrites.th_tensor.port import Port

ONLY_LOOKS = re.compile(r"data|size|stride|_?nDimension|nElement|numel|is[A-Z]\w+|free|retain")
_GUARD = "at::AutoDispatchBelowADInplaceOrView below_autograd;"
_PARALLEL = re.compile(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+omp[ \t]+parallel\b")


def guard_parallel_blocks(port: Port, operations: Iterable[Name]) -> None:
    blocks = {(use.unit, block) for use in operations if (block := _parallel_block(use))}
    for unit, block in blocks:
        if any(other is unit and outer != block and outer.covers(block) for other, outer in blocks):
            continue
        first = skip_space(unit.text, block.start + 1)
        is_one_line = "\n" not in unit.text[block.start : first]
        gap = " " if is_one_line else f"\n{indentation(unit, first)}"
        port.replace(unit, Span(block.start, block.start + 1), f"{{{gap}{_GUARD}")


def _parallel_block(use: Name) -> Span | None:
    """The innermost one, because `collapse` allows nothing between its loops."""
    unit = use.unit
    regions = unit.remember("parallel regions", lambda: _regions(unit))
    region = next((found for found in regions if found.contains(use.offset)), None)
    node = unit.node_around(use.span) if region else None
    while region and node is not None and node.start_byte >= region.start:
        is_switch = node.parent is not None and node.parent.type == "switch_statement"
        if node.type == "compound_statement" and not is_switch:
            return span_of(node)
        node = node.parent
    return None


def _regions(unit: Unit) -> list[Span]:
    """From each directive to the end of the braces that it governs, if it has any."""
    regions = []
    for directive in _PARALLEL.finditer(unit.code):
        code, position = unit.view(0), directive.end()
        while (found := token_after(code, position))[0] not in ("{", ";", ""):
            closing = closing_bracket(code, found[1].start) if found[0] == "(" else None
            position = closing + 1 if closing else found[1].end
        if found[0] == "{" and (closing := closing_bracket(code, found[1].start)):
            regions.append(Span(directive.start(), closing))
    return regions
