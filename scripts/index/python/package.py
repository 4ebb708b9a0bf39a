"""Follows the imports of a package's outlines, and lists each name where it is defined."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from migrator.catalogue.index.python import ALIAS, BASES, CLASS, FAREWELL, MODULE, OPEN
from scripts.index.python.outline import Binding, Function, Reference, Scope, Value

_ADDS_NO_MEMBERS = re.compile(r"(\w+\.)?_?(object|Generic|ABC|Protocol)")
_OWN = re.compile(r"(?!__)\w+|__(init|version|config|future)__")


class Package:
    def __init__(self, modules: dict[str, Scope]) -> None:
        self.modules = modules
        self._expanded: set[str] = set()
        self._module_of = {
            id(binding): name for name, scope in modules.items() for binding in _defined(scope)
        }
        self._module_names = {id(scope): name for name, scope in modules.items()}
        for name in modules:
            self._expand_stars(name)

    def add_module(self, name: str, scope: Scope) -> Scope:
        self.modules[name], self._module_names[id(scope)] = scope, name
        return scope

    def names(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {
            name: [MODULE, *[OPEN] * scope.is_open] for name, scope in self.modules.items()
        }
        spellings, definitions = defaultdict(list), {}
        for module, scope in self.modules.items():
            for word, binding in {**dict.fromkeys(scope.lazy, Value()), **scope.names}.items():
                definition = self.followed(binding, module)
                if farewell := self._farewell(definition):
                    found[f"{module}.{word}.{FAREWELL}"] = [farewell]
                elif _OWN.fullmatch(word):
                    spellings[id(definition)].append(f"{module}.{word}")
                    definitions[id(definition)] = definition
        homes = {key: min(names, key=self._rank) for key, names in spellings.items()}
        homes |= self._module_names
        for key, names in spellings.items():
            definition, home = definitions[key], homes[key]
            is_plain = isinstance(definition, Value)
            for name in names:
                found.setdefault(name, []).extend([ALIAS + home] * (name != home and not is_plain))
            if key not in self._module_names:
                for name, details in self._described(home, definition, homes):
                    found.setdefault(name, []).extend(details)
        return found

    def followed(self, binding: Binding | None, module: str, depth: int = 0) -> Binding:
        """What it stands for in the end."""
        if not isinstance(binding, Reference):
            return binding or Value()
        if depth > 30:
            return Value()
        first, *words = binding.path.split(".")
        if binding.is_absolute:
            found: Binding | None = self.modules.get(first)
        else:
            found = self.followed(self.modules[module].names.get(first), module, depth + 1)
        for number, word in enumerate(words, 1):
            owner = self._module_names.get(id(found))
            if owner is None:
                return Value()
            submodule, bound = (
                self.modules.get(f"{owner}.{word}"),
                self.modules[owner].names.get(word),
            )
            if bound is None or bound is binding or (submodule and number < len(words)):
                found = submodule
            else:
                found = self.followed(bound, owner, depth + 1)
                found = submodule or found if isinstance(found, Value) else found
        return found or Value()

    def _expand_stars(self, name: str) -> None:
        if name in self._expanded:
            return
        self._expanded.add(name)
        scope = self.modules[name]
        for source in reversed(scope.stars):
            if source not in self.modules:
                scope.is_open = True
                continue
            self._expand_stars(source)
            other = self.modules[source]
            public = [word for word in other.names if not word.startswith("_")]
            scope.is_open |= other.is_open and other.exported is None
            for word in public if other.exported is None else other.exported:
                scope.names.setdefault(word, Reference(f"{source}.{word}"))

    def _rank(self, name: str) -> tuple[bool, bool, int, str]:
        """The name that users write stays the same when its file moves."""
        return name in self.modules, "._" in name, name.count("."), name

    def _farewell(self, binding: Binding) -> str:
        if isinstance(binding, Function) and binding.only_calls:
            binding = self.followed(binding.only_calls, "")
        return binding.farewell if isinstance(binding, Function) else ""

    def _described(
        self, name: str, definition: Binding, homes: Mapping[int, str]
    ) -> Iterator[tuple[str, list[str]]]:
        if not isinstance(definition, Scope):
            yield name, definition.signatures if isinstance(definition, Function) else []
            return
        module, bases, is_open = self._module_of[id(definition)], [], definition.is_open
        for written in definition.bases:
            base = self.followed(Reference(written, False), module)
            if isinstance(base, Scope) and base is not definition and id(base) in homes:
                bases.append(homes[id(base)])
            elif not _ADDS_NO_MEMBERS.fullmatch(written):
                is_open = True
        yield name, [CLASS, *[OPEN] * is_open, *[BASES + " ".join(bases)] * bool(bases)]
        for word, member in definition.names.items():
            if farewell := self._farewell(member):
                yield f"{name}.{word}.{FAREWELL}", [farewell]
            elif _OWN.fullmatch(word):
                yield from self._described(f"{name}.{word}", member, homes)


def _defined(scope: Scope) -> Iterator[Scope]:
    for binding in scope.names.values():
        if isinstance(binding, Scope):
            yield binding
            yield from _defined(binding)
