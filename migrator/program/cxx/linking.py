"""Which translation units end up in one binary. One build script often makes several.

The script is not run. Where it lists a binary's sources, the binary is those and what they call.
Otherwise it is its binding file, what that refers to, and the files nearby that may be built.
"""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.grouping import group_by
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.frameworks import always_includes, serves_other_framework
from migrator.program.extensions import Extension
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.functions import Function, functions_in
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.program.builds.binary import Listed

_BINDING = lazy_regex(r"\b(PYBIND11_(MODULE|PLUGIN)|PyInit_\w+)\s*\(")
_MAIN = lazy_regex(r"\bint\s+main\s*\(")
_TEST_HEADER = lazy_regex(r"gtest/.*")


@lazy_dataclass(frozen=True, eq=False)
class Linked:
    roots: tuple[Unit, ...]
    """Its translation units."""
    files: tuple[Unit, ...]
    """Those, and all that they include."""


@remembered
def binaries(project: Project, unit: Unit) -> list[Linked]:
    """The PyTorch binaries that hold the file."""
    extensions = project.with_borrowers(project.extension(unit))
    return [binary for other in extensions for binary in _by_file(project, other).get(unit, ())]


@remembered
def _by_file(project: Project, extension: Extension) -> dict[Unit, list[Linked]]:
    by_file = defaultdict(list)
    for binary in _Linker(project, extension).binaries():
        for file in binary.files:
            by_file[file].append(binary)
    return by_file


def definitions(project: Project, binary: Linked, word: str) -> list[Function]:
    return _by_name(project, binary).get(word, [])


@remembered
def _by_name(project: Project, binary: Linked) -> dict[str, list[Function]]:
    return group_by((f for unit in binary.files for f in functions_in(unit)), lambda f: f.name.word)


class _Linker:
    def __init__(self, project: Project, extension: Extension) -> None:
        self._project = project
        self._folder = extension.root
        self._built = project.binaries(extension)
        compiled = list(filter(is_compiled, project.linked_in(extension)))
        listed = [source for built in self._built for source in built.sources]
        self._named = {u for source in listed for u in self._called(source, compiled)}
        self._patterns = [
            s for s in listed if not s.tail and (s.is_partly_known or not self._named)
        ]
        self._roots = [
            root
            for root in dict.fromkeys([*compiled, *sorted(self._named, key=lambda u: u.path)])
            if (root in self._named or (self._is_own(root) and not project.includers(root)))
        ]

    def binaries(self) -> list[Linked]:
        if not any(map(self._project.uses_torch, self._roots)):
            return []
        complete, groups = self._listed()
        listed = {root for group in (*complete, *groups) for root in group}
        groups += [[r] for r in self._bindings if r not in listed and not self._is_borrowed(r)]
        # What no listed file defines comes from an object, a library or a build command.
        for group in (*complete, *groups):
            self._add_reached(group, listed if group[0] in listed else set())
        linked = listed.union(*complete, *groups)
        loose = [root for root in self._roots if root not in linked and self._may_be_built(root)]
        if not complete and not groups:
            groups = [[]]
        for root in sorted(loose, key=lambda root: root not in self._named):
            nearest = self._nearest(root, groups)
            if nearest is not None and not self._is_rival(root, nearest):
                nearest.append(root)
            elif root in self._named or not self._bindings:
                complete.append([root])
        if not self._bindings:
            for group in groups:
                self._add_reached(group, listed)
        return [
            Linked(tuple(roots), tuple(dict.fromkeys(chain(*map(self._project.closure, roots)))))
            for roots in (*complete, *groups)
            if any(map(self._project.uses_torch, roots))
        ]

    def _listed(self) -> tuple[list[list[Unit]], list[list[Unit]]]:
        """The script's lists: those that are whole, and those to which it adds more."""
        complete: list[list[Unit]] = []
        partial: list[list[Unit]] = []
        for built in self._built:
            links = built.items("extra_objects") or built.items("library_dirs")
            for sources in built.variants:
                choices = [self._called(source, self._roots) for source in sources]
                certain = [found[0] for found in choices if len(found) == 1]
                if not certain:
                    continue
                group = [self._closest(found, certain[0]) for found in choices if found]
                group = sorted(dict.fromkeys(group), key=lambda root: root not in self._bindings)
                is_whole = not links and all(source.tail for source in sources)
                is_whole &= not self._project.extension(group[0]).uses_ffi
                if group not in (*complete, *partial):
                    (complete if is_whole else partial).append(group)
        # The build without CUDA shows nothing that the one with it does not.
        every = list(map(set, (*complete, *partial)))
        return [g for g in complete if not any(set(g) < other for other in every)], partial

    def _called(self, source: "Listed", units: list[Unit]) -> list[Unit]:
        exact = source.real_path and self._project.units.get(source.real_path)
        found = [exact] if exact else [unit for unit in units if source.is_named_like(unit.path)]
        return list(filter(is_compiled, found))

    def _is_own(self, root: Unit) -> bool:
        """A link to another extension's header does not bring that extension's sources."""
        return self._project.extension(root).root == self._folder

    def _is_borrowed(self, root: Unit) -> bool:
        """Another script lists it, and this one builds other sources."""
        project = self._project
        others = project.with_borrowers(project.extension(root))[1:]
        is_listed = any(b.compiles(root.path) for e in others for b in project.binaries(e))
        return is_listed and not self._may_be_built(root)

    @cached_property
    def _bindings(self) -> list[Unit]:
        return [root for root in self._roots if any(map(_binds, self._project.closure(root)))]

    def _is_foreign(self, root: Unit) -> bool:
        """A program, or an operator for another framework."""
        if root.findall(_MAIN, "main"):
            return True
        project = self._project
        return serves_other_framework(project, root) or always_includes(project, root, _TEST_HEADER)

    def _may_be_built(self, root: Unit) -> bool:
        is_found = any(pattern.may_be(root.path) for pattern in self._patterns)
        is_possible = root in self._named or not self._named or is_found
        return is_possible and not self._is_foreign(root)

    def _add_reached(self, group: list[Unit], taken: set[Unit]) -> None:
        """`taken` are the files that the script gives to other binaries."""
        seen: set[Unit] = set()
        exported = frozenset(self._exporters)
        defined = {word for root in group for word in _exports(root)}
        for root in group:
            files = [unit for unit in self._project.closure(root) if unit not in seen]
            seen.update(files)
            for word in sorted({word for unit in files for word in unit.words & exported}):
                if word in defined or self._is_defined_in(root, word):
                    continue
                free = [
                    definer
                    for definer in self._exporters[word]
                    if definer not in taken and _is_scope_known(definer, word, files)
                ]
                if free and any(u.occurrences(word) for u in files):
                    group.append(self._closest(free, root))
                    defined.update(_exports(group[-1]))

    def _is_defined_in(self, root: Unit, word: str) -> bool:
        files = self._project.closure(root)
        return any(word in unit.words and word in _function_words(unit) for unit in files)

    @cached_property
    def _exporters(self) -> dict[str, list[Unit]]:
        exporters = defaultdict(list)
        for root in self._roots:
            if root not in self._bindings and not self._is_foreign(root):
                for word in _exports(root):
                    exporters[word].append(root)
        return dict(exporters)

    def _is_rival(self, root: Unit, group: list[Unit]) -> bool:
        """Two files that define the same host function are never linked: one is a spare copy."""
        signatures = _signatures(root)
        return any(not signatures.isdisjoint(_signatures(other)) for other in group)

    def _closest(self, units: list[Unit], other: Unit) -> Unit:
        def closeness(unit: Unit) -> tuple[bool, int, bool]:
            depth = len(set(unit.path.parents).intersection(other.path.parents))
            return unit in self._named, depth, unit.path.stem.startswith(other.path.stem)

        return max(units, key=closeness)

    def _nearest(self, root: Unit, groups: list[list[Unit]]) -> list[Unit] | None:
        if len(groups) == 1 and (root in self._named or not self._bindings):
            return groups[0]
        above = [
            group
            for group in groups
            if root.path.is_relative_to(group[0].path.parent)
            or any(root.path.parent == other.path.parent for other in group)
        ]
        deepest = max((len(group[0].path.parts) for group in above), default=0)
        nearest = [group for group in above if len(group[0].path.parts) == deepest]
        may_belong = self._project.uses_torch(root) or not self._patterns
        if not nearest and may_belong and root.path.parent not in self._foreign_folders:
            nearest = groups
        return nearest[0] if len(nearest) == 1 else None

    @cached_property
    def _foreign_folders(self) -> set[Path]:
        return {root.path.parent for root in self._roots if self._is_foreign(root)}


@remembered
def _binds(unit: Unit) -> bool:
    return ("PYBIND11_" in unit.text or "PyInit_" in unit.text) and any(
        not unit.is_disabled(match.start()) for match in _BINDING.finditer(unit.code)
    )


@remembered
def _external_functions(root: Unit) -> list[Function]:
    return [
        function
        for function in functions_in(root)
        if function.head
        and not function.has_specifier("static", "inline", "__device__")
        and not function.is_internal
        and (function.name.scopes or not function.may_be_member)
    ]


@remembered
def _function_words(unit: Unit) -> set[str]:
    return {function.name.word for function in functions_in(unit)}


@remembered
def _exports(root: Unit) -> set[str]:
    return {function.name.word for function in _external_functions(root)}


def _is_scope_known(definer: Unit, word: str, users: list[Unit]) -> bool:
    """`Plugin::clone` is not what a file means by `clone` if it never names `Plugin`."""
    scopes = (f.name.scopes for f in _external_functions(definer) if f.name.word == word)
    return any(not scope or any(scope[-1] in user.words for user in users) for scope in scopes)


@remembered
def _signatures(root: Unit) -> set[str]:
    return {
        "".join(root.code[f.name.qualified_span.start : f.parameters.closing].split())
        for f in _external_functions(root)
        if not f.has_specifier("template", "__global__")
        and not root.conditions_at(f.name.offset)
        and _is_global(f)
    }


def _is_global(function: Function) -> bool:
    code, offset = function.name.code, function.name.offset
    return code.count("{", 0, offset) == code.count("}", 0, offset)
