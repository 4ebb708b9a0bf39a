"""What one evaluation of `create_extension` asks for."""

import re
from dataclasses import replace
from pathlib import Path

from migrator.program.builds.binary import Api, Binary, Listed
from migrator.program.builds.evaluation.conditions import When
from migrator.program.builds.evaluation.state import absolute
from migrator.program.builds.evaluation.values import Absent, Items, Text, Value, cause, options
from migrator.program.builds.model import BuildModel
from migrator.program.ffi.obstacle import Obstacle

WRITE_IT_OUT = "Write it out in string literals, and run again."


class Recipe:
    def __init__(self, binary: Binary) -> None:
        self.call = binary.call
        self._binary = binary
        for argument in ("name", "headers", "sources"):
            if isinstance(binary.value(argument), Absent):
                raise Obstacle.at(self.call, f"the call has no `{argument}`", "Correct it.")
        if binary.arguments.rest:
            raise _unknown("**", binary.arguments.rest)
        self.name = self._text("name")
        if not re.fullmatch(r"\w+(\.\w+)*", self.name, re.ASCII):
            raise Obstacle.at(self.call, f"`{self.name}` is no module name", "Correct it.")
        base = absolute(binary.folder, self._text("relative_to").rpartition("/")[0])
        self.binary = replace(binary, folder=base)
        self.folder = Path(base)
        """Where its paths start, and its package is made."""
        self.headers = self._files("headers")
        self.sources = self._files("sources")
        self.objects = self._files("extra_objects")

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def package(self) -> Path:
        return self.folder.joinpath(*self.name.split("."))

    def values(self, argument: str) -> list[Value]:
        """All that the argument may be."""
        return [item.value for item in options(self._binary.value(argument), self._binary.when)]

    def switch(self, when: When) -> str:
        """A macro that the script defines under exactly this condition, if there is one."""
        names = [
            (name.value, item.when)
            for item in self.binary.items("define_macros")
            if isinstance(item.value, Items) and item.value.items
            if isinstance(name := item.value.items[0].value, Text) and name.is_known
        ]
        exact = (name for name, _ in names if {w for n, w in names if n == name} == {when})
        return next(exact, "")

    def _files(self, argument: str) -> dict[Path, list[Listed]]:
        """Each with the ways in which it is listed. A search that fails stands for its files."""
        files: dict[Path, list[Listed]] = {}
        listed = self.binary.paths(argument)
        for search in self.binary.paths(argument, dead=True):
            is_idle = argument != "extra_objects" and Path(search.item.pattern).parent.is_dir()
            if search.item.pattern and search not in listed and not is_idle:
                listed.append(search)
        for each in listed:
            if not each.path and not (argument == "extra_objects" and each.item.pattern):
                raise _unknown(argument, each.item.value)
            files.setdefault(each.path or Path(each.item.pattern), []).append(each)
        return files

    def _text(self, argument: str) -> str:
        match self.values(argument):
            case [Absent()]:
                return ""
            case [Text(is_known=True) as text]:
                return text.value
        raise _unknown(argument, self._binary.value(argument))


def recipes_in(build: BuildModel) -> list[Recipe]:
    """One for each name that a call may be given."""
    return [
        Recipe(replace(binary, when=binary.when | name.when))
        for binary in build.binaries
        if binary.kind is Api.FFI
        for name in options(binary.value("name"), binary.when)
    ]


def _unknown(argument: str, value: Value) -> Obstacle:
    message = f"`{argument}` cannot be told without running the script"
    return Obstacle.at(cause(value), message, WRITE_IT_OUT)
