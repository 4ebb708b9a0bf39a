"""Has each mention of a renamed C file follow it, in the project's other files."""

import ast
import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from migrator.core.fixes import Edit, Span
from migrator.core.paths import real_path, shown
from migrator.core.regex import lazy_regex
from migrator.program.builds.native.commands import RUNNABLE, evaluated
from migrator.program.builds.native.evaluation import UNKNOWN
from migrator.program.builds.native_text import line_at, line_before
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.tree import Tree, find, last_name, literal
from migrator.syntax.scripts import Language, Script, python_code

Document = Unit | Script
_VARIABLE = r"\$\([^()\s]*\)|\$?\{[^{}\s]*\}|\$\w+|%s"
_PATH = lazy_regex(rf"(?:{_VARIABLE}|://|[\w.+~*/\\-])++")
# As in `%.o: %.c`, `$(SOURCES:.c=.o)` and `name.replace(".c", ".o")`.
_SUFFIX = re.compile(r"""(?<=[%:/\s"'])\.c(?![\w.+])""")
_PATTERN_RULE = re.compile(r"[^\s=]*%[^=:]*:[^=]*\Z")
_OWN_FOLDER = re.compile(r"\A\$[({]?(CMAKE_CURRENT_(SOURCE|LIST)_DIR|CURDIR|PWD|pwd)[)}]?/")
_CHANGES_FOLDER = re.compile(r"(?i)\b(cd|pushd|chdir|cwd|vpath|workdir|working.directory)\b")
_SCRATCH = re.compile(r"(?i)[$({]\w*(te?mp|out|binary)(?![a-z])")
_SEARCHES = re.compile(r"(?:recursive-include|\bfind)\s+(\S+)|global-include|GLOB_RECURSE|rglob")
# These tell what once was, or what is not to be kept.
_RECORD = re.compile(
    r"(?i)(change(log|s)|history|news|release.?notes|licen[cs]e|copying|notice)(\.\w+)?"
    r"|\.\w*ignore|.*\.(log|patch|diff|orig|rej|lock)"
)
PROSE = frozenset({".md", ".rst", ".txt", ".adoc", ".tex"})
_SETTINGS = frozenset({"", ".in", ".am", ".cfg", ".ini", ".toml", ".yml", ".yaml", ".bat", ".cmd"})


class Mentions:
    def __init__(self, project: Project, renamed: Mapping[Path, Path]) -> None:
        self.unsure: list[str] = []
        """For each mention that is left as it is, what to tell the user."""
        self._project = project
        self._endings = {old: new.name.removeprefix(old.stem) for old, new in renamed.items()}
        self._c_files = [path for path in project.units if path.suffix == ".c"]
        self._names = ["*.c", "}.c", ").c", "%s.c", "$", *(path.name for path in renamed)]

    def follow(self, document: Document, done: Sequence[Span]) -> list[Edit]:
        """What lies in `done` is edited already."""
        path, text = document.path, document.text
        if _RECORD.fullmatch(path.name) or not any(name in text for name in self._names):
            return []
        edits, is_all_cpp = [], True
        for span, written in _paths_in(document):
            if any(other.contains(span.end - 1) for other in done):
                continue
            files, is_sure = self._meant(document, span, written)
            endings = {self._endings.get(file, ".c") for file in files}
            is_all_cpp &= endings == {".cpp"}
            if endings <= {".c"}:
                continue
            new = _new_ending(document, span, endings) if is_sure else None
            if new is None:
                place = f"{shown(path)}:{document.source.position(span.start)[0]}"
                name = shown(min(files & self._endings.keys()))
                self.unsure.append(f"{place} may name {name}, which is renamed")
            elif new != ".c":
                edits.append(Edit(path, span.end - len(".c"), span.end, new))
        is_script = isinstance(document, Script) and document.language
        if is_script and any("#" not in line_before(text, edit.start) for edit in edits):
            edits += self._suffixes(document, done, is_all_cpp=is_all_cpp)
        return edits

    def _suffixes(
        self, script: Document, done: Sequence[Span], *, is_all_cpp: bool
    ) -> Iterator[Edit]:
        """Left as it is, `rm $(SOURCES:.c=.o)` would now delete the source."""
        in_c = (path for path in self._c_files if path not in self._endings)
        has_c = any(path.is_relative_to(script.path.parent) for path in in_c)
        for span in (Span(*found.span()) for found in _SUFFIX.finditer(script.text)):
            line = line_before(script.text, span.start)
            is_needed = has_c and _PATTERN_RULE.match(line)
            if is_needed or "#" in line or any(other.covers(span) for other in done):
                continue
            if not is_all_cpp:
                message = "this goes by the suffix `.c`, and not all of these sources get `.cpp`"
                raise Obstacle(script.path, span, message, "Write the names out, and run again.")
            yield Edit(script.path, *span, ".cpp")

    def _meant(self, document: Document, span: Span, written: str) -> tuple[set[Path], bool]:
        """The C files that a path may stand for, and whether it surely stands for them all."""
        for include in document.directives.includes if isinstance(document, Unit) else ():
            if isinstance(document, Unit) and include.span.covers(span):
                unit = self._project.resolve(document, include)
                return {unit.path} if unit else set(), True
        folder, language = document.path.parent, getattr(document, "language", None)
        is_prose = not language and (isinstance(document, Unit) or document.path.suffix in PROSE)
        pattern = re.sub(_VARIABLE, "\0", _OWN_FOLDER.sub("", written))
        if "\0" not in pattern and (is_prose or not _CHANGES_FOLDER.search(document.text)):
            # A script is often run from further up.
            is_here = "*" in pattern or document.path.name in ("Makefile", "CMakeLists.txt")
            for base in (folder, *(() if is_here else folder.parents)):
                if found := glob.glob(pattern, root_dir=base, recursive=True):  # noqa: PTH207
                    return {Path(os.path.normpath(base / name)) for name in found}, True
            if language in (Language.MAKE, Language.CMAKE) or pattern.startswith("/"):
                return set(), True
        is_elsewhere = bool(_SCRATCH.search(written))
        if isinstance(document, Script) and language in RUNNABLE:
            run = evaluated(self._project, document)
            words = ((c, word) for c in run.commands if c.script is document for word in c.words)
            paths = {c.path(word.text) for c, word in words if word.span.covers(span)}
            if paths and paths.issubset(self._c_files):
                return paths, True
            # Not even if it is run from further up.
            places = (base / shown(path, folder) for base in folder.parents for path in paths)
            if paths and not UNKNOWN.search("".join(map(str, paths))):
                is_elsewhere = not any(real_path(place) in self._c_files for place in places)
        *above, name = pattern.split("/")
        tail = re.split(r"(?:\A|/)(?:[^/]*\0[^/]*|\.\.?)(?=/|\Z)", "/".join(above))[-1].strip("/")
        end = str(Path(tail, name.replace("\0", "*")))
        files = {path for path in self._c_files if path.match(end)}
        near = {path for path in files if path.is_relative_to(folder)}
        if "*" in end or is_elsewhere:
            return files if tail else near, False
        # A bare name outside the file's own folders may be that of a namesake, made or foreign.
        return files, len(files) == 1 and bool(near or tail or folder.name in ("doc", "docs"))


def _paths_in(document: Document) -> Iterator[tuple[Span, str]]:
    """Each name or pattern that ends in `.c`, with the folders that the code puts before it."""
    text = document.text
    code = document.code if isinstance(document, Unit) else ""
    if isinstance(document, Script) and document.language is Language.PYTHON:
        code = python_code(text)
    is_other_code = isinstance(document, Script) and not document.language
    is_other_code &= document.path.suffix not in PROSE | _SETTINGS
    for found in _PATH.finditer(text):
        written, start = found[0].rstrip("."), found.start()
        span = Span(start, start + len(written))
        if not written.endswith(".c") or written == ".c" or "://" in written:
            continue
        # In code, `ops.c` is a member of `ops`.
        line = line_before(text, start)
        is_member = code[span.end - 1 : span.end] == "c" and not line.lstrip().startswith("#")
        is_bare = "/" not in written and not re.search(r"""["'`#]""", line)
        if is_member or (is_other_code and is_bare):
            continue
        if "*" in written and (search := _SEARCHES.search(line)):
            above, _, name = written.rpartition("/")
            written = f"{search[1] or above or '.'}/**/{name}"
        elif code and isinstance(document, Script):
            written = _joined_to(document, start) + written
        yield span, written.replace("\\", "/")


def _joined_to(script: Script, offset: int) -> str:
    """`{here}/src/` for the name in `join(here, 'src', 'a.c')` or `here / 'src' / 'a.c'`."""
    tree = Tree.of(script)
    for node in find(ast.Constant, tree.root) if tree else ():
        if tree and tree.span(node).contains(offset):
            before: list[ast.expr] = []
            match tree.parent(node):
                case ast.Call(function, given) if last_name(function) in ("join", "Path"):
                    before = given[: given.index(node)] if node in given else []
                case ast.BinOp(left, ast.Div() | ast.Add(), right) if right is node:
                    before = [left.left, left.right] if isinstance(left, ast.BinOp) else [left]
            parts = (literal(part) or f"{{{last_name(part)}}}" for part in before)
            return "".join(f"{part.rstrip('/')}/" for part in parts)
    return ""


def _new_ending(document: Document, span: Span, endings: set[str]) -> str | None:
    """What replaces `.c`, given what the files now end in. None if nothing can."""
    written, text = document.slice(span), document.text
    if written.endswith("*.c"):
        endings = {ending[ending.rindex(".") :] for ending in endings}
        rest = line_at(text, span.start)
        if f"{written}pp" in rest:
            return ".c"
        is_word = text[span.start - 1 : span.start].isspace() and "find " not in rest
        if len(endings) > 1 and is_word and isinstance(document, Script):
            return f".c {written}pp" if document.language is not Language.PYTHON else None
    return min(endings) if len(endings) == 1 else None
