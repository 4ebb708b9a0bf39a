"""The files that `load_inline` writes, and where the Python code spells their text."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from migrator.core.fixes import Edit
from migrator.core.memo import cached_property
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.evaluation.conditions import ALWAYS, When, exclude
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import HOLE, Origin, Text, Value, made_from
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.builds.origins import attributes_behind
from migrator.program.project import Project
from migrator.syntax.scripts import Script

_TOKEN = re.compile(r"\w+|[ \t]+|(?s:.)")
_IMPLICIT = {
    "cpp_sources": ("main.cpp", ("torch/extension.h",)),
    "cuda_sources": ("cuda.cu", ("cuda.h", "cuda_runtime.h", "torch/types.h")),
}


@dataclass
class InlineFile:
    path: Path
    """Nothing is ever written there."""
    call: int
    """Its offset in the script, which is the path's parent."""
    head: str
    body: str
    """The script's own part, with a `HOLE` for what is unknown."""
    tail: str
    literals: set[Origin]

    @property
    def text(self) -> str:
        return self.head + self.body.replace(HOLE, "_") + self.tail

    def place(self, offset: int) -> tuple[Path, int]:
        """Of a character of the text, or of the nearest one before it that a literal spells."""
        known = [at for at in self._places if at <= offset - len(self.head)]
        return self._places[max(known)] if known else (self.path.parent, self.call)

    def edits(self, text: str) -> Iterator[Edit]:
        """To the literals, without escapes. Only a new evaluation can tell if they give `text`."""
        body = text.removeprefix(self.head).removesuffix(self.tail)
        matcher, old, new = _compared(self.body, body)
        for kind, first, last, new_first, new_last in matcher.get_opcodes():
            if kind != "equal":
                path, start = self.place(len(self.head) + old[first])
                words = body[new[new_first] : new[new_last]]
                yield Edit(path, start, start + old[last] - old[first], words)

    @cached_property
    def _places(self) -> dict[int, tuple[Path, int]]:
        """Escapes and fields keep the spelling from being the text, so the two are aligned."""
        runs = []
        for tree, node in self.literals:
            # The parts of an f-string have no reliable place of their own.
            whole = next((a for a in tree.ancestors(node) if isinstance(a, ast.JoinedStr)), node)
            start, spelled = tree.span(whole).start, tree.text(whole)
            for size, at, to in _shared_runs(self.body, spelled):
                runs.append((size, at, tree.script.path, start + to))
        # Where two literals match, the longer match is the true one.
        return {at + n: (path, to + n) for size, at, path, to in sorted(runs) for n in range(size)}


def inline_builds(project: Project, script: Script, files: Files) -> Iterator[list[InlineFile]]:
    """The files of each call, once for each choice that the script makes among its strings."""
    if (build := build_of(files, script)) is None:
        return
    for binary in (binary for binary in build.binaries if binary.kind is Api.INLINE):
        choices = dict.fromkeys(i.when for name in _IMPLICIT for i in binary.items(name) if i.when)
        for when in choices or [ALWAYS]:
            yield [_file(project, build, binary, argument, when) for argument in _IMPLICIT]


def _file(
    project: Project, build: BuildModel, binary: Binary, argument: str, when: When
) -> InlineFile:
    name, headers = _IMPLICIT[argument]
    values = (item.value for item in binary.items(argument) if not exclude(item.when, when))
    parts = [_text(part) for value in values for part in (*attributes_behind(build, value), value)]
    body = "\n".join(part.value for part in parts)
    # What is read from a source file is examined there.
    for source in filter(None, map(project.original, project.units)):
        body = body.replace(source.text, HOLE) if len(source.text) > 20 else body
    head = "".join(f"#include <{header}>\n" for header in headers)
    bound = [i.value.value for i in binary.items("functions") if isinstance(i.value, Text)]
    module = "".join(f'm.def("{f}", &{f});' for f in bound if f.isidentifier())
    tail = f"\nPYBIND11_MODULE(ops, m) {{{module}}}\n" if module and name == "main.cpp" else "\n"
    literals = {o for part in parts for o in part.literals if o.tree.script.path in project.scripts}
    call = binary.span(binary.call).start
    return InlineFile(binary.script.path / name, call, head, body, tail, literals)


def _text(value: Value) -> Text:
    """Of a template that is filled in some unknown way, the template."""
    if isinstance(value, Text):
        return value
    code = (v.value for v in made_from(value) if isinstance(v, Text) and re.search("[;#]", v.value))
    return Text(value.origin, f"{max(code, key=len, default='')}\n{HOLE}", inputs=(value,))


def _compared(first: str, second: str) -> "tuple[SequenceMatcher[str], list[int], list[int]]":
    """By tokens, with the offset of each token in the two texts."""
    a, b = _TOKEN.findall(first), _TOKEN.findall(second)
    return SequenceMatcher(None, a, b), [0, *accumulate(map(len, a))], [0, *accumulate(map(len, b))]


def _shared_runs(body: str, spelled: str) -> Iterator[tuple[int, int, int]]:
    """The length of each, and its offset in either text. A template may be used many times."""
    done = 0
    while True:
        matcher, own, other = _compared(body[done:], spelled)
        blocks = matcher.get_matching_blocks()[:-1]
        runs = [(own[a + size] - own[a], done + own[a], other[b]) for a, b, size in blocks]
        yield from runs
        if 2 * sum(size for size, _, _ in runs) <= len(spelled):
            return
        done = max(at + size for size, at, _ in runs if size >= min(max(runs)[0], 8))
