"""From a function that Python called to the C++ that defines it."""

import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from migrator.core.memo import Remembering, remembered
from migrator.engine.workspace import Workspace
from migrator.program.cxx.bindings import python_names
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.cxx.linking import Linked, definitions
from migrator.program.cxx.routines import Routine
from migrator.program.project import Project
from migrator.rule.helpers import HEADER_NAME
from migrator.syntax.cxx.calls import Name, as_name
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.unit import Unit
from migrator.verify.places import Excerpt, Places
from migrator.verify.site import Site

_GENERATOR = re.compile(
    r"s?rand|\w?rand48|curand\w*|mt19937\w*|\w*random_engine|[Pp]hilox\w*|manual_seed|\w*Generator"
)
_LAYOUT = {"stride", "strides", "storage_offset", "is_contiguous", "suggest_memory_format"}
_SCRATCH = re.compile(
    r"(?i)(\w+_)?(work_?space|scratch)\w*|columns|ones|(buf|buffer|te?mp)\d*|\w*(col|te?mp)_buf\w*"
)
_STREAM = re.compile(r"(?<![a-z])stream|Stream")
_DEVICE = {"is_cuda", "is_cpu", "kCPU", "CPU"}


class Traits(NamedTuple):
    """What the code shows of a function's intent, and no call can."""

    reads_strides: bool = False
    restrides_argument: bool = False
    takes_stream: bool = False
    draws_random: bool = False
    has_one_device: bool = False
    scratch: tuple[str, ...] = ()
    """The paths of the arguments that are named as a workspace is."""


class Definitions(Remembering):
    def __init__(self, workspace: Workspace, site: Site, places: Places) -> None:
        super().__init__()
        self._site, self._places = site, places
        # Bindings and calls are found without it.
        with closing(ClangWorker()) as clang:
            self._project = Project(workspace.units, workspace.extensions, clang, workspace.scripts)

    def definition_of(self, binary: str, function: str, *, on_gpu: bool = False) -> Excerpt:
        """Failing that, the line that binds the name, or the top of the build script."""
        if found := self._chosen(binary, function, on_gpu):
            return self._excerpt(found.unit, found.name.offset, found.name.word)
        word = _last_part(function)
        for unit in self._linked(binary).files:
            if match := re.search(rf'"(\w+::)?{re.escape(word)}\b', unit.text):
                return self._excerpt(unit, match.start(), word)
        return self.build_script(binary)

    def build_script(self, binary: str = "") -> Excerpt:
        built = sorted(self._site.binaries, key=lambda other: other.name != binary)
        script = self._site.mirror.original_of(built[0].script) if built else None
        return self._places.on_disk(script, 1) if script else Excerpt(".", 1, 1, 1, "")

    def spelled(self, binary: str, function: str, path: str) -> str:
        """A path such as `args[1][0]`, or `gradient of` one, in the words of the definition."""
        found = self._chosen(binary, function, False)
        names = Routine.of(found).parameters if found else ()

        def argument(match: re.Match[str]) -> str:
            if match[2]:
                return f"`{match[2]}{match[3]}`"
            index = int(match[1])
            name = names[index] if index < len(names) else ""
            return f"`{name}{match[3]}`" if name else f"argument {index + 1}{match[3]}"

        text = re.sub(r"\b(?:args\[(\d+)\]|kwargs\['(\w+)'\])(\S*)", argument, path)
        return re.sub(r"(?<![\w`])(result|gradient)\b", r"the \1", text)

    def traits_of(self, binary: str, function: str) -> Traits:
        functions = self._functions(binary, function)
        if not functions:
            return Traits()
        below = self._graph(binary).below(*map(Routine.of, functions))
        own = [routine for routine in below if routine.unit.path.name != HEADER_NAME]
        words = {name.word for routine in own for name in routine.names}
        has_kernels = any(unit.path.suffix == ".cu" for unit in self._linked(binary).files)
        only_launches = len(functions) == 1 and any(routine.launches for routine in own)
        parameters = (f.unit.spelling(f.parameters.span) for f in functions)
        return Traits(
            reads_strides=any(
                name.word in _LAYOUT and name.access for routine in own for name in routine.names
            ),
            restrides_argument=any(_restrides(r, name) for r in own for name in r.names),
            takes_stream=any(_STREAM.search(text) for text in parameters),
            draws_random=any(map(_GENERATOR.fullmatch, words)),
            has_one_device=not has_kernels or (only_launches and words.isdisjoint(_DEVICE)),
            scratch=tuple(
                path
                for index, name in enumerate(Routine.of(functions[0]).parameters)
                if _SCRATCH.fullmatch(name)
                for path in (f"args[{index}]", f"kwargs[{name!r}]")
            ),
        )

    def _chosen(self, binary: str, function: str, on_gpu: bool) -> Function | None:
        """An operator has a function for each device."""

        def is_for_gpu(found: Function) -> bool:
            return found.unit.path.suffix == ".cu" or "cuda" in found.name.word.lower()

        return min(
            self._functions(binary, function), key=lambda f: is_for_gpu(f) != on_gpu, default=None
        )

    def _functions(self, binary: str, function: str) -> list[Function]:
        word, linked = _last_part(function), self._linked(binary)
        bound = [f for f, names in python_names(self._project, linked).items() if word in names]
        # Where a macro binds it, the name is mostly its own.
        return bound or definitions(self._project, linked, word)

    @remembered
    def _linked(self, binary: str) -> Linked:
        """What the build really compiled. All files, for a binary that the command built."""
        project, mirror = self._project, self._site.mirror
        copies = (s for built in self._site.binaries if built.name == binary for s in built.sources)
        paths = (mirror.original_of(copy) or Path() for copy in copies)
        roots = [project.units[p] for p in paths if p in project.units] or project.units.values()
        files = dict.fromkeys(unit for root in roots for unit in project.closure(root))
        return Linked(tuple(roots), tuple(files))

    @remembered
    def _graph(self, binary: str) -> CallGraph:
        return CallGraph(self._project, [self._linked(binary)])

    def _excerpt(self, unit: Unit, offset: int, word: str) -> Excerpt:
        return self._places.on_disk(unit.path, unit.source.position(offset)[0], word=word)


def _last_part(function: str) -> str:
    return re.split(r"::|\.", function)[-1]


def _restrides(routine: Routine, name: Name) -> bool:
    if not name.word.startswith("as_strided"):
        return False
    span = name.receiver or next(iter(name.argument_spans), None)
    tensor = as_name(name.unit, span) if span else None
    return tensor is not None and tensor.word in routine.parameters
