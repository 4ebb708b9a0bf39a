"""Which `.cu` or C++ file each prebuilt object came from, and with which flags."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrator.checks.builds.gpus.commands import working_targets
from migrator.checks.builds.gpus.targets import Architecture
from migrator.checks.ffi.kept import Sources
from migrator.checks.ffi.kernel_flags import Flag, flags_of, lasting, spelled, unknown_flags
from migrator.checks.ffi.recipe import Recipe
from migrator.checks.ffi.steps import ONLY_NAMES, removals
from migrator.checks.ffi.unresolved import only_definer
from migrator.core.fixes import Edit, Span
from migrator.core.paths import real_path, shown
from migrator.program.builds.binary import Listed
from migrator.program.builds.native.commands import RUNNABLE, evaluated
from migrator.program.builds.native.evaluation import UNKNOWN, Cause, Command
from migrator.program.builds.native.nvcc import is_nvcc, options_of, products
from migrator.program.builds.native_text import code_of
from migrator.program.extensions import is_shared
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.sources.ignores import repository_root
from migrator.syntax.scripts import Language, Script, language_of

_CHANGES_CODE = re.compile(
    r"(?<![\w-])-(?:[DU]|include\b)|fast_math|-(?:macro|fmad|ftz|prec)\b|_definitions\b"
)


@dataclass(frozen=True)
class Kernel:
    source: Path
    flags: tuple[str | Path, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    targets: tuple[Architecture, ...] = ()
    """The architectures that still work. Without any, PyTorch chooses."""

    @property
    def is_cuda(self) -> bool:
        return self.source.suffix == ".cu"

    def finds_same_headers(self, folders: Sequence[Path]) -> bool:
        """Whether a search in `folders`, which hold its own, gives what its own gave."""

        def first(among: Sequence[Path], header: Path) -> Path | None:
            return next((folder for folder in among if (folder / header).exists()), None)

        own = self.include_dirs
        headers = (path.relative_to(f) for f in own for path in f.rglob("*") if "h" in path.suffix)
        return all(first(folders, header) == first(own, header) for header in headers)


class Kernels:
    def __init__(self, project: Project, root: Path) -> None:
        self._root, self._top, self._project = root, repository_root(root) or root, project
        self._sources = [p for p in project.units if p.suffix == ".cu" and p.is_relative_to(root)]
        self.scripts = _scripts_around(project, root)
        runs = [evaluated(project, script, tuple(self.scripts)) for script in self.scripts]
        included = {path for run in runs for path in run.included}
        self._commands = [c for r in runs if r.script.path not in included for c in r.commands]

    def add(self, commands: Sequence[Command]) -> None:
        """Those that a build script runs itself."""
        self._commands += commands

    def of(
        self, recipe: Recipe, objects: Mapping[Path, Sequence[Listed]], note: Callable[[str], None]
    ) -> dict[Path, Kernel]:
        """One for each object, or none if all of them are libraries."""
        found = {path: self._behind(path) for path in objects if "*" not in str(path)}
        kernels = {p: k for p, k in found.items() if k and k.source in self._project.units}
        others = [path for path in objects if path not in kernels]
        if len(others) == 1 and (kernel := self._by_symbols(recipe, others[0], kernels.values())):
            kernels[others[0]] = kernel
            note(
                f"no script makes {others[0].name}: {shown(kernel.source)} takes its place, "
                "as the only file that defines the missing functions"
            )
        for path, ways in objects.items():
            if path not in kernels and (kernels or path.suffix == ".o" or not path.exists()):
                raise Obstacle.at(
                    ways[0].origin,
                    f"no script shows one .cu file that {path.name} is compiled from",
                    "List it under `libraries` if it is one, or add its nvcc step to make.sh.",
                )
        return kernels

    def _behind(self, built: Path) -> Kernel | None:
        """Raises an `Obstacle` unless the flags are certain."""
        steps = [(c, found) for c in self._commands if (found := self._source(c, built))]
        if not steps:
            return self._namesake(built)
        command, (word, source) = steps[0]
        first = self._flags(command, word, source)
        for other, found in steps[1:]:
            flags = self._flags(other, *found)
            if self._felt(flags, found[1]) != self._felt(first, source):
                raise unknown_flags(Cause(other.script, other.span), "which nvcc step runs")
            first = [flag for flag in first if flag in flags or lasting([flag])]
        folders = tuple(v for option, v in first if option == "-I" and isinstance(v, Path))
        passed = spelled([flag for flag in first if flag[0] != "-I" or flag[1] not in folders])
        targets = {working_targets(self._project, words) for words, _ in command.variants()}
        return Kernel(source, tuple(passed), folders, targets.pop() if len(targets) == 1 else ())

    def removals(self, script: Script, built: Sequence[Path], kept: Sources) -> list[Edit]:
        """Takes out what makes or removes one of `built`, and what would remove one of `kept`."""
        steps = {command for command in self._commands if self.makes_only(built, command)}
        return removals(script, self._commands, steps, built, kept)

    def makes_only(self, built: Sequence[Path], command: Command) -> bool:
        return 0 < sum(bool(self._source(command, p)) for p in built) >= len(products(command))

    def matching(self, pattern: Path) -> list[Path]:
        """The objects that a search finds once the steps have run."""
        made = (c.path(output) for c in self._commands for _, output in products(c))
        return [path for path in dict.fromkeys(made) if path.match(str(pattern))]

    def _source(self, command: Command, built: Path) -> tuple[str, Path] | None:
        """The word and the file that this command makes the object of."""
        for word, output in products(command):
            if Path(output).name != built.name:
                continue
            source = command.path(word)
            if not os.path.lexists(source):
                # The script may be meant for another place, such as a container.
                namesakes = [path for path in self._sources if path.name == source.name]
                return (word, namesakes[0]) if len(namesakes) == 1 else None
            if command.path(output) == built or source.is_relative_to(self._root):
                return word, source
        return None

    def _flags(self, command: Command, word: str, source: Path) -> list[Flag]:
        if command.evaluation.gap:
            raise unknown_flags(command.evaluation.gap, "a line that cannot be followed")
        there, here = command.path(word), source
        while there.name == here.name != "" and there != here:
            there, here = there.parent, here.parent

        def locate(name: str) -> Path:
            path = command.path(name)
            return here / path.relative_to(there) if path.is_relative_to(there) else path

        flags = flags_of(command, locate, self._top)
        # setuptools turns assertions off, which a plain compiler command does not.
        is_off = source.suffix == ".cu" or any(f"{o}{v}".startswith("-DNDEBUG") for o, v in flags)
        return flags + [("-U", "NDEBUG")] * (not is_off and "assert" in self._words(source))

    def _words(self, source: Path) -> set[str]:
        unit = self._project.units.get(source)
        closure = self._project.closure(unit) if unit else ()
        return {word for other in closure for word in other.words}

    def _felt(self, flags: list[Flag], source: Path) -> tuple[Path, list[Flag]]:
        """Without the macros that neither the kernel nor the libraries ask for."""
        words = self._words(source)
        return source, [
            (option, value)
            for option, value in lasting(flags)
            if option != "-D"
            or str(value).partition("=")[0] in words
            or re.match("_|NDEBUG|CU|THRUST", str(value))
        ]

    def _namesake(self, built: Path) -> Kernel | None:
        """The source of an object that no step makes."""
        stem = built.name.partition(".")[0]
        for command in self._commands:
            texts = [word.text for word in command.words]
            if any(o == "-o" and command.path(value) == built for o, value in options_of(texts)):
                return None
        namesakes = [path for path in self._sources if path.stem == stem]
        beside = [path for path in namesakes if path.parent == built.parent] or namesakes
        if len(beside) != 1:
            return None
        self._refuse_unread_steps(beside[0])
        return Kernel(beside[0])

    def _by_symbols(self, recipe: Recipe, built: Path, known: Iterable[Kernel]) -> Kernel | None:
        """The source of an object that has no namesake, unless something shows another origin."""
        users = (c for c in self._commands if c.program not in ONLY_NAMES)
        is_made = any(Path(word.text).name == built.name for c in users for word in c.words)
        if is_made or built.suffix != ".o" or not built.is_relative_to(self._root):
            return None
        units, sources = self._project.units, [*recipe.sources, *(k.source for k in known)]
        compiled, headers = ([units[real_path(p)] for p in ps] for ps in (sources, recipe.headers))
        unit = only_definer(self._project, self._root, compiled, headers)
        if unit is None or "*" in str(built):
            return None
        with suppress(OSError):
            # nvcc leaves the name of the source in what it makes.
            if built.is_file() and os.fsencode(f"{unit.path.stem}.") not in built.read_bytes():
                return None
        self._refuse_unread_steps(unit.path)
        return Kernel(unit.path)

    def _refuse_unread_steps(self, source: Path) -> None:
        """A step that was not understood may be the one that gives this source its flags."""
        for command in filter(is_nvcc, self._commands):
            names = [Path(word).name for word, _ in products(command)]
            texts = [word.text for word in command.words]
            marks = UNKNOWN.findall("".join(names or texts))
            if marks or source.name in names or (not names and "-c" in dict(options_of(texts))):
                here = Cause(command.script, command.span)
                place = command.evaluation.unknowns[marks[0]] if marks else here
                raise unknown_flags(place, "an nvcc step that cannot be followed")
        understood = {command.script.path for command in self._commands if is_nvcc(command)}
        for script in (*self._project.scripts.values(), *self._project.texts):
            is_unread = script.path.is_relative_to(self._root) and script.path not in understood
            code = (code_of(script) if script.language else script.text) if is_unread else ""
            step = re.search(r"(?i)\bnvcc\b|cuda_(?:compile|add_library)", code)
            if step and _CHANGES_CODE.search(code) and (script.language or source.name in code):
                place = Cause(script, Span(*step.span()))
                raise unknown_flags(place, "an nvcc step that cannot be followed")


def left_out(project: Project, root: Path) -> Iterator[Path]:
    """The files in `root` and the project's folders above it that the run has not read."""
    top = repository_root(root)
    known = {*project.units, *project.scripts, *(text.path for text in project.texts)}
    for folder in (root, *root.parents):
        if not folder.is_relative_to(top) if top else is_shared(folder):
            break
        paths = (folder / name for name in project.files.entries(folder))
        yield from (path for path in paths if path not in known)


def _scripts_around(project: Project, root: Path) -> list[Script]:
    """Those of the extension, and then those above it, which the run may not have read."""
    found = [*project.scripts.values(), *map(_as_script, project.texts)]
    found += filter(None, map(project.files.read, filter(language_of, left_out(project, root))))
    found = [script for script in found if script.language in RUNNABLE]
    above = [s for s in found if s.path.parent in root.parents]
    return [script for script in found if script.path.is_relative_to(root)] + above


def _as_script(text: Script) -> Script:
    """Such as `compile` or `Makefile.linux`, which discovery does not know by their names."""
    script = Script(text.source)
    if re.match(r"#!.*\b(ba|z)?sh\b", text.text):
        script.language = Language.SHELL
    elif re.fullmatch(r"Makefile[._-](?!am$|in$).*", text.path.name):
        script.language = Language.MAKE
    return script
