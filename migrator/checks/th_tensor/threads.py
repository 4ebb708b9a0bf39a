"""A new thread starts with autograd on, whatever the thread that called has switched off."""

import re
from collections.abc import Iterator

from migrator.checks.th_tensor.names import THCall
from migrator.checks.th_tensor.port import TensorPort
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import surroundings
from migrator.program.project import Project
from migrator.rule.editing import indentation
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import skip_space, token_after, token_before
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_NEEDS_NO_GUARD = re.compile(
    r"data|(size|stride|_?nDimension)(Legacy\w+)?|nElement|numel|storageOffset|is[A-Z]\w+"
    r"|free|retain|getDevice|checkGPU|new(WithSize\w*)?|[gs]et[1-4]d"
)
_GUARD = "at::AutoDispatchBelowADInplaceOrView"
_HANDS_OUT_WORK = re.compile(
    r"\bomp[\s\\]+(?:parallel|task|taskloop|teams|target|sections?)\b|\b(omp)\b"
    r"|\b(?:pthread_create|thrd_create|parallel_for|std::(?:j?thread|async)|TH_TENSOR_\w+_OMP)\b"
)
_WORDS_OF_WORK = frozenset(
    {"omp", "pthread_create", "thrd_create", "parallel_for", "thread", "jthread", "async"}
)
_DIRECTIVE = re.compile(r"#\s*pragma\s+\Z")


def guard_threads(
    port: TensorPort, project: Project, units: list[Unit], calls: list[THCall]
) -> None:
    threads = _Threads(project, units)
    blocks = set()
    for call in calls:
        unit = call.name.unit
        if _NEEDS_NO_GUARD.fullmatch(call.function) or not threads.may_run(call.name):
            continue
        if block := threads.block_around(call.name):
            blocks.add((unit, block))
        else:
            with port.guarded(unit, call.name.span):
                port.wrap(unit, call.span, f"({_GUARD}(), ", ")")
    for unit, block in blocks:
        outer = (b for other, b in blocks if other is unit and b != block and b.covers(block))
        if not any(threads.is_one_thread(unit, b.start, block.start) for b in outer):
            first = skip_space(unit.text, block.start + 1)
            is_one_line = "\n" not in unit.text[block.start : first]
            gap = " " if is_one_line else f"\n{indentation(unit, first)}"
            brace = Span(block.start, block.start + 1)
            port.replace(unit, brace, f"{{{gap}{_GUARD} below_autograd;")


@remembered
def _hand_outs(unit: Unit) -> list[re.Match[str]]:
    """In the text, since `_Pragma` takes a string."""
    may_have = "_OMP" in unit.text or not _WORDS_OF_WORK.isdisjoint(unit.words)
    return list(_HANDS_OUT_WORK.finditer(unit.text)) if may_have else []


class _Threads:
    """Which code other threads may run. Where in doubt they may: a guard too many does no harm."""

    def __init__(self, project: Project, units: list[Unit]) -> None:
        self._project = project
        self._units = list(dict.fromkeys([*units, *project.neighbours(units[0])]))
        self._regions: dict[Unit, list[Span]] = {unit: [] for unit in self._units}
        for unit in self._units:
            for found in _hand_outs(unit):
                # In a macro, the directive's name may be an argument.
                is_start = not found[1] or unit.macro_at(found.start())
                if is_start and not any(c.contains(found.start()) for c in unit.comments):
                    self._add_region(unit, Span(*found.span()))

    def may_run(self, name: Name) -> bool:
        return any(self._regions.values()) and any(map(self._is_handed_out, self._leading_to(name)))

    def block_around(self, name: Name) -> Span | None:
        """One whose start is run by the same thread, and that can take a declaration there."""
        unit, function = name.unit, function_at(name.unit, name.offset)
        if unit.macro_at(name.offset):
            return None
        if function and self.is_one_thread(unit, function.body.start, name.offset):
            return function.body
        for node in surroundings(unit, name.offset):
            if node.type == "for_statement" and self._collapses(unit, name.offset):
                break  # nothing may stand between such loops
            is_switch = node.parent is not None and node.parent.type == "switch_statement"
            if node.type == "compound_statement" and not is_switch:
                if unit.text[node.start_byte] != "{":
                    break  # the arguments of a macro
                block = span_of(node)
                is_whole = self.is_one_thread(unit, block.start, name.offset)
                return block if is_whole and not self._holds_sections(unit, block) else None
        return None

    def is_one_thread(self, unit: Unit, start: int, end: int) -> bool:
        return not any(start < region.start <= end for region in self._regions[unit])

    def _add_region(self, unit: Unit, start: Span) -> None:
        if any(region.start == start.start for region in self._regions[unit]):
            return
        if macro := unit.macro_at(start.start):
            self._regions[unit].append(Span(start.start, macro.body.end))
            for use in self._project.uses(self._units, macro.name):
                if use.unit is not unit or not macro.line.contains(use.offset):
                    self._add_region(use.unit, use.span)
        elif function := function_at(unit, start.start):
            end = _governed_end(unit, start) or function.body.end
            self._regions[unit].append(Span(start.start, end))

    def _leading_to(self, name: Name) -> Iterator[Name]:
        """The name, the uses of the function or macro that holds it, and so on upwards."""
        pending, seen = [name], set()
        while pending:
            yield (use := pending.pop())
            macro, function = use.unit.macro_at(use.offset), function_at(use.unit, use.offset)
            word = macro.name if macro else function.name.word if function else ""
            if word not in seen:
                seen.add(word)
                pending += (n for unit in self._units if word for n in names(unit, word))

    def _is_handed_out(self, use: Name) -> bool:
        if any(region.contains(use.offset) for region in self._regions[use.unit]):
            return True
        # A function whose address is taken. `f_(name)(...)` is a call.
        following, span = token_after(use.code, use.whole.end)
        is_called = use.arguments or (following, token_after(use.code, span.end)[0]) == (")", "(")
        return not is_called

    def _collapses(self, unit: Unit, offset: int) -> bool:
        regions = (region for region in self._regions[unit] if region.contains(offset))
        return any(re.search(r"\b(collapse|ordered)\b", unit.slice(region)) for region in regions)

    def _holds_sections(self, unit: Unit, block: Span) -> bool:
        head = token_before(unit.view(block.start), block.start)[1].end
        return "sections" in unit.text[head : block.start]


def _governed_end(unit: Unit, start: Span) -> int | None:
    """The end of the statement after a `#pragma`, if the parser is sure of it."""
    if not _DIRECTIVE.search(unit.text, max(0, start.start - 80), start.start):
        return None
    first = token_after(unit.view(start.start), start.end)[1].start
    nodes = [node for node in surroundings(unit, first) if node.start_byte == first]
    is_sure = nodes and nodes[-1].type.endswith("_statement") and not nodes[-1].has_error
    return nodes[-1].end_byte if is_sure else None
