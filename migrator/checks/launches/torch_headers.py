"""Whether a file can take a header of PyTorch's, and still build wherever it is built."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from migrator.checks.launches.contexts import require_host
from migrator.core.fixes import NeedsInclude, Unfixable
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.flags import old_standard
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.cxx.routines import Routine
from migrator.program.project import Project
from migrator.sources.ignores import repository_root
from migrator.syntax.cxx.declarations import Kind, declared_in
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, language_of

_STREAM_HEADER = "c10/cuda/CUDAStream.h"
_ABOVE_ALL = -1
_WITH_CUDA = ("CUDAExtension", "load")
_TORCH_CUDA = lazy_regex(r"\b(at|c10)::cuda::")
_ABOUT_TORCH = lazy_regex(r"TORCH|ATEN", re.IGNORECASE)
# How the standard library and libc name things, and what headers call their own parameters.
_LIKE_LIBRARY = lazy_regex(
    r"[a-z]+\d*|(is|make|to|set)_[a-z]+|[a-z]+_(if|n|t|element|copy|sort|sum|scan|bound|product)"
)
_LIKE_PARAMETER = lazy_regex(r"[a-z]\w*|[A-Z]\d?|[A-Z][a-z]+")


def require_torch(graph: CallGraph, routine: Routine, offset: int) -> None:
    """Raises `Unfixable` unless every build of the code at `offset` has PyTorch's headers now."""
    unit = routine.unit
    _require_switched_on(graph, routine, offset)
    for root in graph.project.roots(unit):
        if not graph.project.uses_torch(root):
            raise Unfixable(f"{root.path.name} includes no header of PyTorch's.")


def stream_header(graph: CallGraph, routine: Routine, offset: int) -> NeedsInclude:
    """Raises `Unfixable` if the code at `offset` cannot ask for the current stream."""
    project, unit = graph.project, routine.unit
    _require_switched_on(graph, routine, offset)
    if reason := _first_obstacle(project, graph, unit):
        raise Unfixable(reason)
    return NeedsInclude(
        unit.path, _ABOVE_ALL if _goes_on_top(project, unit) else offset, _STREAM_HEADER
    )


def _goes_on_top(project: Project, unit: Unit) -> bool:
    """There the file's own macros cannot reach into the header."""
    is_alone = project.roots(unit) == [unit] and not project.includers(unit)
    return is_alone and unit.path.suffix.lower() == ".cu" and not project.uses_torch(unit)


def _require_switched_on(graph: CallGraph, routine: Routine, offset: int) -> None:
    unit = routine.unit
    require_host(graph, routine)
    includes = [i for i in unit.directives.includes if TORCH_HEADER.fullmatch(i.header)]
    tests = [set(unit.conditions_at(include.span.start)) for include in includes]
    switches = set(filter(_ABOUT_TORCH.search, set.intersection(*tests))) if tests else set()
    if switches and switches.isdisjoint(unit.conditions_at(offset)):
        raise Unfixable(f"{unit.path.name} includes PyTorch only if {min(switches)}.")


@remembered
def _first_obstacle(project: Project, graph: CallGraph, unit: Unit) -> str:
    return next(_obstacles(graph, unit), "")


def _obstacles(graph: CallGraph, unit: Unit) -> Iterator[str]:
    project = graph.project
    builders = _builders(project, unit)
    if "CppExtension" in builders and builders.isdisjoint(_WITH_CUDA):
        if not any(_TORCH_CUDA.search(other.code) for other in graph.units):
            yield "The extension is not linked with PyTorch's CUDA library."
    for root in project.roots(unit):
        if not project.uses_torch(root):
            for reason in _other_builds(graph, root):
                yield f"{reason}, so {unit.path.name} may be built without PyTorch's headers."
            for word in _clashes(project, root, with_macros=not _goes_on_top(project, unit)):
                yield f"PyTorch's headers may clash with the `{word}` of {root.path.name}."


def _builders(project: Project, unit: Unit) -> set[str]:
    users = project.with_borrowers(project.extension(unit))
    return {binary.kind for user in users for binary in project.binaries(user)}


def _other_builds(graph: CallGraph, root: Unit) -> Iterator[str]:
    project = graph.project
    lacks_cuda = _builders(project, root).isdisjoint(_WITH_CUDA)
    if not graph.binaries(root) or lacks_cuda or root.path.suffix == ".c":
        yield f"No PyTorch build script is seen to compile {root.path.name}"
    users = project.with_borrowers(project.extension(root))
    strings = "\n".join(build_strings(project, user) for user in users)
    if standard := re.search(rf"std=(c|gnu)\+\+{old_standard()}", strings):
        yield f"The build script has -{standard[0]}"
    exported = {f.name.word for f in functions_in(root) if not f.runs_on_device}
    if "main" in exported:
        yield f"{root.path.name} has a `main`"
    for other in project.neighbours(root):
        if not graph.binaries(other) and not project.uses_torch(other):
            foreign = exported - {f.name.word for f in functions_in(other)}
            if any(other.occurrences(word) for word in foreign & other.words):
                yield f"{other.path.name} also uses it"
    by_name = re.compile(rf"(?m)^[^#\n]*\b{re.escape(root.path.stem)}\.(cu|cpp|cc|o)\b")
    by_pattern = re.compile(rf"(?m)^[^#\n]*([*%]{re.escape(root.path.suffix)}\b|\bnvcc\b.*\$)")
    for path, text in _other_scripts(project, project.extension(root).root).items():
        is_above = root.path.is_relative_to(path.parent)
        is_near = is_above or _names_folder(text, root.path)
        if (is_near and by_name.search(text)) or (is_above and by_pattern.search(text)):
            yield f"{path.name} also compiles it"


def _names_folder(text: str, source: Path) -> bool:
    """A script elsewhere that gives only the file's name means a namesake."""
    return f"{source.parent.name}/{source.stem}." in text or f"../{source.stem}." in text


@remembered
def _other_scripts(project: Project, folder: Path) -> dict[Path, str]:
    """The builds that are not PyTorch's: those that the run has read, and those above them."""
    top = repository_root(folder) or folder
    texts = {}
    for above in (f for f in (folder, *folder.parents) if f.is_relative_to(top)):
        with suppress(OSError):
            for path in sorted(above.iterdir()):
                is_native = language_of(path) not in (None, Language.PYTHON)
                if is_native and path not in project.scripts and path.is_file():
                    texts[path] = path.read_text("latin-1")
    return texts | {
        path: script.text
        for path, script in sorted(project.scripts.items())
        if script.language is not Language.PYTHON
        or ("nvcc" in script.text and "cpp_extension" not in script.text)
    }


def _clashes(project: Project, root: Unit, *, with_macros: bool) -> Iterator[str]:
    """The names of a translation unit that the system's headers may have too."""
    files = project.closure(root)
    opens_std = any(re.search(r"\busing\s+namespace\s+std\b", unit.code) for unit in files)
    for unit in files:
        for macro in unit.directives.macros:
            is_used = macro.name in ("at", "cuda")
            if is_used or (with_macros and _LIKE_PARAMETER.fullmatch(macro.name)):
                yield macro.name
        for word in sorted(filter(_LIKE_LIBRARY.fullmatch, unit.words)):
            for found in declared_in(unit, word):
                # A function only overloads the library's, unless it is a template too.
                is_rival = opens_std or word in ("at", "c10", "torch", "caffe2")
                if found.scope is None and (found.kind is not Kind.FUNCTION or is_rival):
                    yield word
