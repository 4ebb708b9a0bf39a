"""The index of everything that was read: who includes whom, and who defines and uses a name."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.graphs import reachable
from migrator.core.memo import Remembering, cached_property, remembered
from migrator.core.paths import is_under, real_path
from migrator.program.builds.evaluation.files import Files
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.dependencies import Names
from migrator.program.discovery import COMPILED_SUFFIXES
from migrator.program.extensions import Extension, binaries_of
from migrator.sources.source import Source
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import Declaration, Kind, declared_among
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.per_type import is_generic, is_under_type_macro
from migrator.syntax.cxx.preprocessor import Include, Macro
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

if TYPE_CHECKING:
    from migrator.program.builds.binary import Binary

# A pattern that starts with plain text is searched for many times faster than one with `\b`.
_TORCH_NAMESPACE = (
    *(re.compile(rf"{scope}::(?<!\w{scope}::)") for scope in ("at", "torch", "c10")),
    re.compile(r"AT_(?<!\wAT_)[A-Z]"),
    re.compile(r"namespace (?:at|torch)\b"),
)


class Project(Remembering):
    """One version of all files. The planner makes a new one for each pass."""

    def __init__(
        self,
        units: Mapping[Path, Unit],
        extensions: Mapping[Path, Extension],
        clang: ClangWorker,
        scripts: Mapping[Path, Script] | None = None,
        python_around: Callable[[Path], list[Script]] = lambda _: [],
        original: Callable[[Path], Source | None] = lambda _: None,
        needs: Collection[tuple[Path, Path]] = (),
        texts: Sequence[Script] = (),
        as_read: "Project | None" = None,
        is_thorough: bool = True,
    ) -> None:
        super().__init__()
        self.units = units
        self.scripts = scripts or {}
        self.texts = texts
        """Other files, such as MANIFEST.in, that name a C file. Only read for an ffi port."""
        self.python_around = python_around
        """All Python files of the repository that holds a path."""
        self.original = original
        """A file as this run read it, under its name of that time. None for a new file."""
        self._as_read = as_read
        self.is_thorough = is_thorough
        """False where only files were named, as by a hook, which has to be quick."""
        self.clang = clang
        self._extensions = extensions
        self._needs = needs

    @property
    def as_read(self) -> "Project":
        """The project before any fix."""
        return self._as_read or self

    @cached_property
    def files(self) -> Files:
        """What a build script would find, if the plan so far were carried out."""
        return Files({**self.units, **self.scripts}, self.original)

    @remembered
    def binaries(self, extension: Extension) -> list["Binary"]:
        return binaries_of(self.files, extension.scripts)

    def extension(self, unit: Unit | Script) -> Extension:
        return self._extensions[unit.path]

    def neighbours(self, unit: Unit) -> list[Unit]:
        """The files that may be linked with this one."""
        return self.linked_in(self.extension(unit))

    @remembered
    def linked_in(self, extension: Extension) -> list[Unit]:
        of = self._extensions
        borrowed = {f for user, f in self._needs if user in self.scripts and of[user] == extension}
        linked = self.with_borrowers(extension)
        own = (u for path, u in self.units.items() if of[path] in linked or path in borrowed)
        found: dict[Unit, None] = {}
        for top in (top for other in own for top in (other, *self.roots(other))):
            if top not in found:
                found |= dict.fromkeys(self.closure(top))
        return list(found)

    @remembered
    def with_borrowers(self, extension: Extension) -> list[Extension]:
        """Itself, and those that compile one of its sources."""
        of = self._extensions
        users = sorted(u for u, f in self._needs if u in self.scripts and of.get(f) == extension)
        return list(dict.fromkeys([extension, *(of[user] for user in users)]))

    @remembered
    def units_with(self, text: str) -> list[Unit]:
        return [unit for unit in self.units.values() if text in unit.text]

    def resolve(self, unit: Unit, include: Include) -> Unit | None:
        """The project's own file that `include` names, or None for anybody else's header."""
        header = include.header
        if include.quoted:
            beside = self.units.get(_beside(unit, header))
            if beside is not None and beside is not unit:
                return beside
        candidates = [
            self.units[path] for path in self._names.matching(header) if path != unit.path
        ]
        if on_path := [other for other in candidates if (unit.path, other.path) in self._needs]:
            candidates = on_path
        elif TORCH_HEADER.fullmatch(header) or not include.quoted:
            # Another extension's copy of a well-known header is not on this one's include path.
            root = self.extension(unit).root
            candidates = [other for other in candidates if is_under(other.path, root)]
            if not include.quoted and "/" in header and TORCH_HEADER.fullmatch(header):
                candidates = [other for other in candidates if self._may_be_found(other, header)]
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        near = (c for folder in unit.path.parents for c in candidates if is_under(c.path, folder))
        return next(chain(near, candidates), None)

    @remembered
    def _may_be_found(self, own: Unit, header: str) -> bool:
        """A project's `src/THC/THC.h` is `<THC/THC.h>` only if `src` is an include folder."""
        base = own.path.parents[header.count("/")]
        built = [
            b for each in self.with_borrowers(self.extension(own)) for b in self.binaries(each)
        ]
        folders = (folder.real_path for binary in built for folder in binary.include_folders)
        return not built or any(folder in (base, None) for folder in folders)

    @remembered
    def includes(self, unit: Unit) -> list[tuple[Include, Unit | None]]:
        """The includes that current PyTorch would see, each with its file if that is ours."""
        return [
            (include, self.resolve(unit, include))
            for include in unit.directives.includes
            if not unit.is_for_old_torch(include.span.start)
        ]

    def includers(self, unit: Unit) -> list[tuple[Unit, Include]]:
        return self._includers.get(unit, [])

    @remembered
    def closure(self, unit: Unit) -> list[Unit]:
        """The file and all that it includes."""
        return reachable([unit], self._included())

    @remembered
    def roots(self, unit: Unit) -> list[Unit]:
        """The translation units that hold the file; itself, if nothing includes it."""
        above = reachable([unit], self._including())
        compiled = [u for u in above if is_compiled(u) and not self.is_per_type(u)]
        return compiled or [u for u in above if not self.includers(u)] or [unit]

    def is_per_type(self, unit: Unit) -> bool:
        """Whether the file is only included, once for each element type, whatever its suffix."""
        includers = self.includers(unit)
        return bool(includers) and (
            is_generic(unit)
            or all(is_under_type_macro(other, include.span.start) for other, include in includers)
        )

    def is_only_c(self, unit: Unit) -> bool:
        """Whether no C++ or CUDA translation unit holds the file."""
        return all(root.path.suffix == ".c" for root in self.roots(unit))

    @remembered
    def visible(self, unit: Unit) -> list[Unit]:
        """Every file that shares a translation unit with this one, itself first."""
        closures = map(self.closure, (unit, *self.roots(unit)))
        return list(dict.fromkeys(chain.from_iterable(closures)))

    def sees(self, unit: Unit, test: Callable[[Unit], object]) -> bool:
        """`any(map(test, visible(unit)))`, asked once for each translation unit."""
        return any(self._holds(root, test) for root in self.roots(unit))

    @remembered
    def _holds(self, root: Unit, test: Callable[[Unit], object]) -> bool:
        return any(map(test, self.closure(root)))

    def external_headers(self, unit: Unit) -> frozenset[str]:
        return self._external_headers(tuple(self.roots(unit)))

    @remembered
    def _external_headers(self, roots: tuple[Unit, ...]) -> frozenset[str]:
        if len(roots) > 1:
            return frozenset().union(*(self._external_headers((root,)) for root in roots))
        listed = chain.from_iterable(map(self.includes, self.closure(roots[0])))
        return frozenset(include.header for include, target in listed if target is None)

    @remembered
    def is_unused_header(self, unit: Unit) -> bool:
        """Whether the extension compiles other files, and no file so much as names this one."""
        extension = self.extension(unit)
        if is_compiled(unit) or extension.script is None or extension.uses_ffi:
            return False
        likeliest_first = chain(self._including()(unit), self.units.values())
        others = (other for other in likeliest_first if other is not unit)
        return not any(unit.path.name in other.text for other in others) and any(
            map(is_compiled, self.neighbours(unit))
        )

    def uses_torch(self, unit: Unit) -> bool:
        return _names_torch(unit) or unit in self._beside_torch_headers

    @cached_property
    def has_torch(self) -> bool:
        return any(map(self.uses_torch, self.units.values()))

    @remembered
    def declarations(self, unit: Unit, word: str) -> list[Declaration]:
        """The declarations of `word` in the files that this one sees, its own first."""
        found = declared_among(self.visible(unit), word)
        return [d for d in found if not d.unit.is_for_old_torch(d.name.offset)]

    def macros(self, unit: Unit, word: str) -> list[tuple[Unit, Macro]]:
        is_macro = word in self._macro_names or word in unit.macro_names
        return self._macros(unit, word) if is_macro else []

    @remembered
    def _macros(self, unit: Unit, word: str) -> list[tuple[Unit, Macro]]:
        return [
            (other, macro)
            for other in self.visible(unit)
            if word in other.macro_names and word in other.words
            for macro in other.directives.macros
            if macro.name == word and not other.is_for_old_torch(macro.name_span.start)
        ]

    def uses(self, units: Collection[Unit], *words: str) -> list[Name]:
        """The occurrences of the words that current PyTorch would see."""
        return [
            name
            for word in words
            for unit in units
            if word in unit.words
            for name in names(unit, word)
            if not unit.is_for_old_torch(name.offset)
        ]

    @remembered
    def expansions(self, unit: Unit, macro: Macro) -> list[Name]:
        return [
            use
            for use in self.uses(self.visible(unit), macro.name)
            if use.unit.macro_at(use.offset) != macro
            and (macro.parameters is None or use.arguments is not None)
        ]

    @remembered
    def own_definitions(self, unit: Unit, word: str) -> list[tuple[Unit, int]]:
        """Where the project itself defines `word`, as this file sees it."""
        found = [(other, macro.name_span.start) for other, macro in self.macros(unit, word)]
        return found + [
            (declaration.unit, declaration.name.offset)
            for declaration in self.declarations(unit, word)
            if self._defines(declaration)
        ]

    def _defines(self, declaration: Declaration) -> bool:
        word = declaration.name.word
        if declaration.kind is Kind.FUNCTION:
            linked = [unit for unit in self.neighbours(declaration.unit) if word in unit.words]
            # A macro that takes statements can hide a body from the parser.
            return any(other.body for other in declared_among(linked, word, Kind.FUNCTION)) or any(
                function.name.word == word and not function.has_pasted_name
                for unit in linked
                for function in functions_in(unit)
            )
        if declaration.kind is Kind.ALIAS:
            # `typedef struct T T;` only names somebody else's type.
            named = declaration.unit.text_of(declaration.type_node)
            return not re.fullmatch(rf"(struct |[\w:]*::){word}", named)
        if declaration.kind is Kind.VARIABLE:
            return declaration.scope is None and not declaration.has_specifier("extern")
        return declaration.kind in (Kind.CLASS, Kind.ENUMERATOR)

    @cached_property
    def _beside_torch_headers(self) -> set[Unit]:
        """A header that TensorFlow and PyTorch code share is one; its other users are not."""
        direct = [
            unit
            for unit in self.units.values()
            if any(TORCH_HEADER.fullmatch(include.header) for include in unit.directives.includes)
        ]
        above = reachable(direct, self._including())
        return set(reachable(above, self._included()))

    @remembered
    def _including(self) -> Callable[[Unit], list[Unit]]:
        """A walk asks for each edge many times, and `cache` answers without running Python."""
        return cache(lambda unit: [other for other, _ in self.includers(unit)])

    @remembered
    def _included(self) -> Callable[[Unit], list[Unit]]:
        return cache(lambda unit: [own for _, own in self.includes(unit) if own])

    @cached_property
    def _macro_names(self) -> set[str]:
        return {name for unit in self.units.values() for name in unit.macro_names}

    @cached_property
    def _names(self) -> Names:
        return Names(self.units)

    @cached_property
    def _includers(self) -> dict[Unit, list[tuple[Unit, Include]]]:
        includers: dict[Unit, list[tuple[Unit, Include]]] = {}
        for unit in self.units.values():
            for include, target in self.includes(unit):
                if target is not None:
                    includers.setdefault(target, []).append((unit, include))
        return includers


@remembered
def is_compiled(unit: Unit) -> bool:
    return unit.path.suffix.lower() in COMPILED_SUFFIXES


@remembered
def _beside(unit: Unit, header: str) -> Path:
    return real_path(unit.path.parent / header)


@remembered
def _names_torch(unit: Unit) -> bool:
    return any(pattern.search(unit.code) for pattern in _TORCH_NAMESPACE)
