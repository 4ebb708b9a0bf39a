"""The headers, macros and C++ names of one release, and what the parser could not read of it."""

import ctypes
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from clang import cindex

from migrator.catalogue.index import Kind, Library
from scripts.index import layouts
from scripts.index.declarations import VARIABLE, Declarations, children, unbound

HOMES, UNREAD = "homes", "unread"
"""The headers that declare each name, and the words of each header that may declare unseen."""
_KEEP_GOING = 0x200
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(define|undef)[ \t]+(\w+)", re.MULTILINE)
_BORROWED = re.compile(r"(?:(?<!using )(?<!using ::)\bstd::|(?<!\.)\.|->)\w+")
_INCLUDE = re.compile(r"^#(?:include.*|pragma once)", re.MULTILINE)
_MARK = "index_mark_"


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


def read(library: Library, folder: Path) -> dict[str, Mapping[str, Collection[str]]]:
    layout, headers = layouts.LAYOUTS[library], layouts.headers(library, folder)
    names = {str(path): name for name, path in headers.items()}
    chosen = [name for name in names.values() if re.match(layout.parsed, name)]
    emptied = {
        path: "\n".join(_INCLUDE.findall(Path(path).read_text())) + "\n"
        for path, name in names.items()
        if re.match(layout.emptied, name)
    }
    unit = _parse(layout.first, chosen, emptied, layouts.flags(library, folder))

    @cache
    def header_named(file: int) -> str | None:
        handle = cindex.File(ctypes.cast(file, cindex.c_object_p))
        return names.get(str(Path(handle.name).resolve()))

    def header_of(cursor: cindex.Cursor) -> str | None:
        file = ctypes.c_void_p()
        expansion = unbound(
            "clang_getExpansionLocation", None, cindex.SourceLocation, *[ctypes.c_void_p] * 4
        )
        expansion(cursor.location, ctypes.byref(file), None, None, None)
        return header_named(file.value) if file.value else None

    wanted = re.compile(layout.wanted)
    found = Declarations(header_of, lambda name: bool(wanted.match(name)), layout.held)
    found.read(_block(unit))
    return {
        Kind.HEADER: dict.fromkeys(headers, ()),
        Kind.MACRO: {
            name: () for name in _macros(map(Path, names)) if re.match(layout.macros, name)
        },
        Kind.CXX: found.details,
        HOMES: found.homes,
        UNREAD: _unread(unit, names),
    }


def _parse(
    first: Sequence[str], others: list[str], emptied: Mapping[str, str], flags: list[str]
) -> cindex.TranslationUnit:
    """A header that leaves a brace open would take in all the later ones, so it is left out."""
    command = ["g++", "-print-file-name=include"]
    builtin = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    arguments = [*flags, f"-idirafter{builtin}", "-w", "-ferror-limit=0"]
    options = cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | _KEEP_GOING
    options |= cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    options |= cindex.TranslationUnit.PARSE_INCOMPLETE
    headers = [*first, *others]
    while True:
        text = "".join(f"#include <{h}>\n;int {_MARK}{n};\n" for n, h in enumerate(headers))
        # The block spares a walk over every use of a macro, which are children of the unit.
        # The spare braces close it whatever a header leaves open.
        text = 'extern "C++" {\n' + text + "}" * 9
        files = [("all.cpp", text), *emptied.items()]
        unit = cindex.Index.create().parse("all.cpp", arguments, files, options)
        marks = {each.spelling for each in children(_block(unit)) if each._kind_id == VARIABLE}
        open_at = next((n for n in range(len(headers)) if f"{_MARK}{n}" not in marks), None)
        if open_at is None:
            return unit
        if headers[open_at] in first:
            raise SystemExit(f"libclang cannot parse {headers[open_at]}")
        print(f"  leaving out {headers[open_at]}", flush=True)
        headers = headers[:open_at] + headers[open_at + 1 :]


def _block(unit: cindex.TranslationUnit) -> cindex.Cursor:
    return cindex.Cursor.from_location(unit, unit.get_location("all.cpp", (1, 9)))


def _macros(paths: Iterable[Path]) -> Iterator[str]:
    """Of every branch, since users build with other settings, unless it is undefined again."""
    for path in paths:
        text = path.read_text("latin-1")
        if "define" in text:
            last = {name: verb for verb, name in _DIRECTIVE.findall(_code(text))}
            yield from (name for name, verb in last.items() if verb == "define")


def _unread(unit: cindex.TranslationUnit, names: Mapping[str, str]) -> dict[str, set[str]]:
    """All of a header that was not parsed or had an error, and of others the branches not taken."""

    @cache
    def real(name: str) -> str:
        return str(Path(name).resolve())

    @cache
    def text_of(path: str) -> str:
        return Path(path).read_bytes().decode("latin-1")

    clean = {real(each.include.name) for each in unit.get_includes()}
    clean -= {real(each.location.file.name) for each in unit.diagnostics if each.location.file}
    words: dict[str, set[str]] = defaultdict(set)
    for path in names.keys() - clean:
        if names[path].startswith("ATen/ops/"):
            continue  # Each backend's copy of an operator that was read.
        words[names[path]].update(re.findall(r"\w+", _code(text_of(path))))
    skipped_in = unbound("clang_getAllSkippedRanges", ctypes.POINTER(_Ranges), cindex.c_object_p)
    skipped = skipped_in(unit.obj).contents
    for span in skipped.ranges[: skipped.count]:
        if span.start.file and (path := real(span.start.file.name)) in names:
            branch = text_of(path)[span.start.offset : span.end.offset]
            words[names[path]].update(re.findall(r"\w+", _code(branch)))
    paths = {name: path for path, name in names.items()}
    return {name: each & declarable(text_of(paths[name])) for name, each in words.items()}


def declarable(text: str) -> set[str]:
    """The words of a header, less those that it only takes from `std` or from an object."""
    return set(re.findall(r"\w+", _BORROWED.sub(" ", _code(text))))


def _code(text: str) -> str:
    return _INCLUDE.sub("", _COMMENT_OR_STRING.sub(" ", text))
