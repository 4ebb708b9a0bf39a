"""The calls of libclang that a survey makes for every declaration. Runs in the worker.

The bindings wrap each in several Python functions, which take longer than parsing the file did.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from typing import Any

from migrator.program.cxx.clang.parsing import TranslationUnit
from migrator.syntax.cxx.tokens import Location

_NEXT_SIBLING = 1


class _String(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("flags", ctypes.c_uint))


class Direct:
    def __init__(self) -> None:
        from clang import cindex

        library = cindex.conf.get_cindex_library()
        cursor, location, pointer = cindex.Cursor, cindex.SourceLocation, ctypes.c_void_p

        def function(name: str, result: Any, *parameters: Any) -> Any:
            found = library[f"clang_{name}"]
            found.restype, found.argtypes = result, parameters
            return found

        def collect(child: Any, parent: Any, children: list[Any]) -> int:
            children.append(child)
            return _NEXT_SIBLING

        self.is_definition = function("isCursorDefinition", ctypes.c_uint, cursor)
        self.has_attributes = function("Cursor_hasAttrs", ctypes.c_uint, cursor)
        self._collect = cindex.callbacks["cursor_visit"](collect)
        self._visit = function("visitChildren", None, cursor, type(self._collect), ctypes.py_object)
        self._location = function("getCursorLocation", location, cursor)
        self._extent = function("getCursorExtent", cindex.SourceRange, cursor)
        self._end = function("getRangeEnd", location, cindex.SourceRange)
        self._locate = function("getInstantiationLocation", None, location, *[pointer] * 4)
        self._spelling = function("getCursorSpelling", _String, cursor)
        self._file_name = function("getFileName", _String, pointer)
        self._dispose = function("disposeString", None, _String)
        self._count_errors = function("getNumDiagnostics", ctypes.c_uint, pointer)
        self._error = function("getDiagnostic", pointer, pointer, ctypes.c_uint)
        self._error_text = function("getDiagnosticSpelling", _String, pointer)
        self._error_location = function("getDiagnosticLocation", location, pointer)
        self._file, self._offset = pointer(), ctypes.c_uint()
        self._results = ctypes.addressof(self._file), None, None, ctypes.addressof(self._offset)
        self._file_indices: dict[int | None, int | None] = {}

    def forget_files(self) -> None:
        """After a parse, whose files may have the addresses that those of a freed one had."""
        self._file_indices.clear()

    def children(self, cursor: Any) -> list[Any]:
        children: list[Any] = []
        self._visit(cursor, self._collect, children)
        for child in children:
            child._tu = cursor._tu
        return children

    def spelling(self, cursor: Any) -> str:
        return self._text(self._spelling(cursor))

    def place_at(self, location: Any) -> Location | None:
        """None outside the project's own files."""
        self._locate(location, *self._results)
        file = self._file.value
        if file not in self._file_indices:
            name = self._text(self._file_name(file)) if file else ""
            self._file_indices[file] = TranslationUnit.file_index(name)
        index = self._file_indices[file]
        return None if index is None else Location(index, self._offset.value)

    def place_of(self, cursor: Any) -> Location | None:
        return self.place_at(self._location(cursor))

    def end_of(self, cursor: Any) -> int:
        self._locate(self._end(self._extent(cursor)), *self._results)
        return self._offset.value

    def diagnostics(self, parsed: Any) -> Iterator[tuple[str, Any]]:
        """The text and the location of each. They belong to the translation unit."""
        for index in range(self._count_errors(parsed.obj)):
            found = self._error(parsed.obj, index)
            yield self._text(self._error_text(found)), self._error_location(found)

    def _text(self, string: _String) -> str:
        text: bytes | None = string.text
        self._dispose(string)
        return text.decode() if text else ""


@cache
def direct() -> Direct:
    return Direct()
