"""What the fixes of launches share: whether a file may use PyTorch, and adding a statement."""

import re
from pathlib import Path

from migrator.cxx import lexical
from migrator.cxx.calls import Name
from migrator.cxx.editing import indentation, insert
from migrator.cxx.functions import functions_in
from migrator.cxx.headers import TORCH_HEADER
from migrator.cxx.lexical import BOUNDARY, token_after, token_before
from migrator.cxx.statements import is_sole_body, starts_statement
from migrator.cxx.unit import Unit
from migrator.fixes import Edit, NeedsInclude, Span, Unfixable
from migrator.hazards.launches.graph import Graph, Routine

_BUILDS_CUDA = re.compile(r"\bCUDAExtension\b|\bload\s*\(")
_OTHER_BUILDS = ("[Mm]akefile", "CMakeLists.txt", "*.sh")
_ABOUT_TORCH = re.compile(r"TORCH|ATEN", re.IGNORECASE)
_NO_ROOM = "No statement can be added after `{}` where it stands."


def torch_header(graph: Graph, routine: Routine, offset: int, header: str) -> NeedsInclude:
    """Raises `Unfixable` if some build of the routine has no PyTorch, or runs it on the device."""
    unit = routine.unit
    if any(other.runs_on_device for other in graph.above(routine)):
        raise Unfixable(f"Device code also uses `{routine.name.word}`, and cannot call PyTorch.")
    key = ("built without torch", unit)
    if reason := graph.project.remember(key, lambda: _built_without_torch(graph, unit)):
        raise Unfixable(f"{reason}, so {unit.path.name} may be built without PyTorch's headers.")
    switches = _torch_switches(unit)
    if switches and switches.isdisjoint(unit.conditions_at(offset)):
        raise Unfixable(f"{unit.path.name} includes PyTorch only if {min(switches)}.")
    return NeedsInclude(unit.path, offset, header)


def _torch_switches(unit: Unit) -> set[str]:
    """The conditions on all of the file's PyTorch includes, such as `defined(WITH_TORCH)`."""
    includes = [i for i in unit.directives.includes if TORCH_HEADER.fullmatch(i.header)]
    tests = [set(unit.conditions_at(include.span.start)) for include in includes]
    return set(filter(_ABOUT_TORCH.search, set.intersection(*tests))) if tests else set()


def _built_without_torch(graph: Graph, unit: Unit) -> str:
    project = graph.project
    extension = project.extension(unit)
    for root in project.roots(unit):
        if project.uses_torch(root):
            continue
        if not graph.binaries(root) or not _BUILDS_CUDA.search(extension.script_text):
            return f"No PyTorch build script is seen to compile {root.path.name}"
        exported = {f.name.word for f in functions_in(root) if not f.runs_on_device}
        if "main" in exported:
            return f"{root.path.name} has a `main`"
        for other in project.neighbours(root):
            if not graph.binaries(other) and not project.uses_torch(other):
                foreign = exported - {f.name.word for f in functions_in(other)}
                if any(other.occurrences(word) for word in foreign & other.words):
                    return f"{other.path.name} also uses it"
        if script := _other_build(root.path, extension.root):
            return f"{script.name} also compiles it"
    return ""


def _other_build(source: Path, top: Path) -> Path | None:
    folders = (folder for folder in source.parents if folder.is_relative_to(top))
    for script in (
        s for f in folders for pattern in _OTHER_BUILDS for s in sorted(f.glob(pattern))
    ):
        try:
            text = script.read_text("latin-1") if script.is_file() else ""
        except OSError:
            continue
        if re.search(rf"(\b{re.escape(source.stem)}|[*%])\.cu\b", text):
            return script
    return None


def add_after(graph: Graph, name: Name, span: Span, statement: str) -> list[Edit]:
    """Make `statement` run right after the statement `span`, given without its semicolon."""
    unit, code = name.unit, name.code
    token, semicolon = token_after(code, span.end)
    if token not in (";", BOUNDARY) or not starts_statement(unit, span.start):
        raise Unfixable(_NO_ROOM.format(name.word))
    before = token_before(code, span.start)[0]
    if token == BOUNDARY:
        macro = graph.routine_at(unit, span.start)
        uses = [call.name for call in graph.callers(macro)] if macro else []
        if not all(use.after == ";" and starts_statement(use.unit, use.offset) for use in uses):
            raise Unfixable(_NO_ROOM.format(name.word))
        closing = f"; {statement}; }} while (0)"
        return [insert(unit, span.start, "do { "), insert(unit, span.end, closing)]
    # A macro that was one statement may itself be all that an `if` governs.
    is_governed = before == BOUNDARY or (before != ":" and is_sole_body(unit, span.start))
    if is_governed or token_after(code, semicolon.end)[0] == "else":
        return [insert(unit, span.start, "{ "), insert(unit, semicolon.end, f" {statement}; }}")]
    return [_next_line(unit, span.start, semicolon.end, f"{statement};")]


def add_after_macro(call: Name, statement: str) -> list[Edit]:
    """For a dispatch macro, which often goes without a semicolon."""
    unit, span = call.unit, call.whole
    if not starts_statement(unit, span.start) or is_sole_body(unit, span.start):
        raise Unfixable(_NO_ROOM.format(call.word))
    return [_next_line(unit, span.start, span.end, f"{statement};")]


def _next_line(unit: Unit, start: int, end: int, text: str) -> Edit:
    line_end = unit.code.find("\n", end)
    if unit.macro_at(start) or line_end < 0 or lexical.skip_space(unit.code, end) < line_end:
        return insert(unit, end, f" {text}")
    return insert(unit, line_end, f"\n{indentation(unit, start)}{text}")
