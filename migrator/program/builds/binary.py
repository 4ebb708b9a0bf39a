"""One binary that a Python script asks for."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from migrator.core.enums import StrEnum
from migrator.core.fixes import Span
from migrator.core.memo import cached_property
from migrator.core.paths import real_path
from migrator.program.builds.evaluation.conditions import (
    ALWAYS,
    NEVER,
    When,
    by_default,
    exclude,
    on_target,
)
from migrator.program.builds.evaluation.state import absolute
from migrator.program.builds.evaluation.values import (
    HOLE,
    Item,
    Origin,
    Table,
    Text,
    Value,
    items_of,
    options,
    text_of,
)
from migrator.syntax.python.tree import last_name
from migrator.syntax.scripts import Script

_JIT_FLAGS = ("extra_cflags", "extra_cuda_cflags", "extra_ldflags", "extra_include_paths")
_FFI_OPTIONS = ("verbose", "with_cuda", "package", "relative_to")
_OF_JIT = {
    "include_dirs": "extra_include_paths",
    "cxx": "extra_cflags",
    "nvcc": "extra_cuda_cflags",
}


class Api(StrEnum):
    """The function or class that a script asks for a binary with."""

    CPP = "CppExtension"
    CUDA = "CUDAExtension"
    PLAIN = "Extension"
    LOAD = "load"
    INLINE = "load_inline"
    FFI = "create_extension"

    @staticmethod
    def of(function: str) -> "Api | None":
        """By the dotted name of what is called."""
        module, _, name = function.rpartition(".")
        if module in ("torch.utils.cpp_extension", "torch.utils.ffi") and name in tuple(Api):
            return Api(name)
        return Api.PLAIN if re.fullmatch(r"(?!.*Build)\w*Extension", name) else None

    @property
    def is_extension(self) -> bool:
        """Whether it is built only if it is passed to `setup`."""
        return self in (Api.CPP, Api.CUDA, Api.PLAIN)

    @property
    def is_jit(self) -> bool:
        return self in (Api.LOAD, Api.INLINE)

    @property
    def parameters(self) -> tuple[str, ...]:
        return {
            Api.LOAD: ("name", "sources", *_JIT_FLAGS),
            Api.INLINE: ("name", "cpp_sources", "cuda_sources", "functions", *_JIT_FLAGS),
            Api.FFI: ("name", "headers", "sources", *_FFI_OPTIONS),
        }.get(self, ("name", "sources", "include_dirs", "define_macros"))


@dataclass(eq=False)
class Listed:
    """A file or folder that an argument names."""

    text: str
    """Its absolute path, with a `HOLE` for each part that is unknown."""
    item: Item

    @cached_property
    def path(self) -> Path | None:
        return None if HOLE in self.text or "\0" in self.text else Path(self.text)

    @property
    def origin(self) -> Origin:
        """The literal with the file's name, or else the expression."""
        value, stem = self.item.value, PurePosixPath(self.text).stem
        literals = value.literals if isinstance(value, Text) else []
        named = (o for o in reversed(literals) if stem in str(getattr(o.node, "value", "")))
        return next(named, self.item.place or value.origin)

    @cached_property
    def real_path(self) -> Path | None:
        """The project knows a file by this path."""
        return self.path and real_path(self.path)

    @cached_property
    def tail(self) -> str:
        """The end of its path that holds, whatever the working folder is."""
        spelled = text_of(self.item.value)
        return re.sub(rf".*{HOLE}[^/]*/?|^(?:\.*/)+", "", spelled.replace("\\", "/"))

    @property
    def is_partly_known(self) -> bool:
        return self.text != HOLE

    def is_named_like(self, path: Path) -> bool:
        return path.as_posix().endswith(f"/{self.tail}")

    def may_be(self, path: Path) -> bool:
        if self.path:
            return self.real_path == path
        return fnmatchcase(path.as_posix(), "*".join(map(glob.escape, self.text.split(HOLE))))


@dataclass(eq=False)
class Binary:
    kind: Api
    script: Script
    """The script that builds it. The call may be in a module that this one imports."""
    call: Origin
    sites: tuple[Origin, ...]
    """The calls of helper functions that lead to the call, the outermost first."""
    arguments: Table
    """By the name of the parameter."""
    when: When
    folder: str
    """Where relative paths start."""
    listed: list[When] = field(default_factory=list)
    """Each way in which it reaches `setup`."""

    @property
    def is_live(self) -> bool:
        """Whether the target may build it."""
        ways = self.listed or [self.when]
        return any(on_target(self.when | way) is not False for way in ways)

    @property
    def is_certain(self) -> bool:
        """Whether it is built on a machine with a GPU, where no option is set."""
        ways = self.listed if self.kind.is_extension else [self.when]
        return any(by_default(self.when | way) for way in ways)

    @property
    def is_likely(self) -> bool:
        """Whether it may be built there."""
        ways = self.listed or [self.when]
        return any(by_default(self.when | way) is not False for way in ways)

    @property
    def names(self) -> list[str]:
        """What the module may be called."""
        return [text_of(item.value) for item in self.items("name")]

    @cached_property
    def known_as(self) -> set[str]:
        """The parts of its name, and the variables that get the result of `load`."""
        calls = (self.call, *self.sites) if self.kind.is_jit else ()
        targets = (t for tree, call in calls for t in getattr(tree.parent(call), "targets", ()))
        return {
            *(part for name in self.names for part in name.split(".")),
            *map(last_name, targets),
        }

    def span(self, origin: Origin) -> Span:
        """In `script`. For a node of another file, the call that leads there."""
        ways = (origin, self.call, *reversed(self.sites))
        own = (tree.span(node) for tree, node in ways if tree.script is self.script)
        return next(own, Span(0, 0))

    def value(self, argument: str) -> Value:
        return self.arguments.get(_OF_JIT.get(argument, argument) if self.kind.is_jit else argument)

    def items(self, argument: str, *, dead: bool = False) -> list[Item]:
        """The items of a list, or a lone string. `cxx` and `nvcc` give that compiler's flags.

        No item is an `Either`. With `dead`, those that the target never gets are there too.
        """
        found = []
        is_flags = argument in ("cxx", "nvcc") and not self.kind.is_jit
        value = self.value("extra_compile_args" if is_flags else argument)
        if any(isinstance(option.value, Table | Text) for option in options(value, self.when)):
            for whole, when, *_ in options(value, self.when):
                part = whole.get(argument) if isinstance(whole, Table) else whole
                inside = (
                    [Item(part)] if isinstance(part, Text) else items_of(part, self.when | when)
                )
                found += [item._replace(when=item.when | when) for item in inside]
        else:
            found = items_of(value, self.when)
        return [
            item._replace(value=option.value, when=item.when | option.when)
            for item in found
            for option in options(item.value, self.when | item.when)
            if dead or on_target(item.when | option.when) is not False
        ]

    def paths(self, argument: str, *, dead: bool = False) -> list[Listed]:
        items = self.items(argument, dead=dead)
        return [Listed(absolute(self.folder, text_of(item.value)), item) for item in items]

    @cached_property
    def include_folders(self) -> list[Listed]:
        """Those of `include_dirs`, and of the flags `-I` and `-isystem`."""
        flagged = (Listed(absolute(self.folder, x), i) for x, i in self._given("-I", "-isystem"))
        return [*self.paths("include_dirs"), *flagged]

    @property
    def preamble(self) -> str:
        """The C++ that is in no source file: what `-include` means, and `load_inline`'s strings."""
        values = (
            item.value for name in ("cpp_sources", "cuda_sources") for item in self.items(name)
        )
        forced = (f'#include "{header}"' for header, _ in self._given("-include"))
        return "\n".join([*forced, *(value.value for value in values if isinstance(value, Text))])

    def _given(self, *options: str) -> Iterator[tuple[str, Item]]:
        """What the compilers get with one of these options, in the same flag or in the next."""
        before = ""
        for item in (*self.items("cxx"), *self.items("nvcc")):
            text = item.value.value if isinstance(item.value, Text) else ""
            if found := re.match(rf"(?:{'|'.join(options)})\s*(.+)", before + text):
                yield found[1], item
            before = text if text in options else ""

    @cached_property
    def sources(self) -> list[Listed]:
        return [] if self.kind is Api.INLINE else self.paths("sources")

    @cached_property
    def variants(self) -> list[list[Listed]]:
        """The sources that may be built together: a script can choose between two."""
        found: list[list[Listed]] = []
        for first in self.sources:
            if not any(first in variant for variant in found):
                when = first.item.when
                for source in self.sources:
                    when |= ALWAYS if exclude(source.item.when, when) else source.item.when
                found.append([source for source in self.sources if source.item.when <= when])
        return found

    def compiles(self, path: Path) -> bool | None:
        if any(source.real_path == path for source in self.sources):
            return True
        # It may be meant to run in another folder, or to be filled in later.
        is_open = not self.sources
        if self.kind.is_jit:
            is_open = any(i.pattern and NEVER in i.when for i in self.items("sources", dead=True))
        lost = (s for s in self.sources if not s.path or s.is_named_like(path))
        return None if is_open or any(_may_mean(source, path) for source in lost) else False


def _may_mean(source: Listed, path: Path) -> bool:
    return not os.path.lexists(source.path) if source.path else source.may_be(path)
