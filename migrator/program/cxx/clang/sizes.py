"""`sizeof` from libclang. It takes an unknown type for `int`, so any doubt gives no answer."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.program.cxx.clang.parsing import PRELUDE, TranslationUnit, parse

_PROBE = "migrate_thc_probe_"
# The prelude's other classes are there for their methods, and lack their data.
_COMPLETE_IN_PRELUDE = ("dim3", "pair")
_FUNCTIONS = ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION", "FUNCTION_TEMPLATE")
_NO_LAYOUT = (*_FUNCTIONS, "FUNCTION_DECL", "FRIEND_DECL", "STATIC_ASSERT")
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_REFERENCES = ("TYPE_REF", "TEMPLATE_REF", "DECL_REF_EXPR", "OVERLOADED_DECL_REF")


class TypeLayout(NamedTuple):
    size: int
    alignment: int


@lazy_dataclass(frozen=True)
class SizeQuery:
    source: TranslationUnit
    namespaces: tuple[str, ...]
    """Those in which the types' names are to be looked up."""
    types: tuple[str, ...]


def layouts(query: SizeQuery) -> dict[str, TypeLayout]:
    """Runs in the worker. A type whose layout is not certain is left out."""
    root, *headers = query.source.texts
    lines = [root, "", *(f"using namespace {name};" for name in query.namespaces)]
    for number, spelling in enumerate(query.types):
        lines.append(f"struct {_PROBE}{number} {{ {spelling} value; }};")
    known = Path(__file__).with_name("layouts.h").read_text("ascii")
    source = TranslationUnit(("\n".join(lines), *headers, known))
    parsed = parse(source, ("-include", source.file_name(len(headers) + 1), "-D__CUDACC__"))
    declarations = _Declarations(parsed)
    found = {}
    for number, spelling in enumerate(query.types):
        for probe in declarations.named(f"{_PROBE}{number}"):
            if probe.type.get_size() > 0 and not declarations.is_doubtful(probe.spelling):
                found[spelling] = TypeLayout(probe.type.get_size(), probe.type.get_align())
    return found


class _Declarations:
    """Goes by name, so that one bad specialisation or namesake casts doubt on them all."""

    def __init__(self, parsed: Any) -> None:
        self._by_name: dict[str, list[Any]] = defaultdict(list)
        self._errors: dict[str, list[int]] = defaultdict(list)
        for diagnostic in parsed.diagnostics:
            place = diagnostic.location
            if diagnostic.severity >= diagnostic.Error and place.file:
                self._errors[place.file.name].append(place.offset)
        self._index(parsed.cursor)

    def named(self, name: str) -> list[Any]:
        return self._by_name.get(name, [])

    def is_doubtful(self, name: str) -> bool:
        names = [name]
        for current in names:
            for declaration in self.named(current):
                if self._is_broken(declaration):
                    return True
                names += set(_references(declaration)).difference(names)
        return False

    def _index(self, scope: Any) -> None:
        for child in scope.get_children():
            kind = _kind(child)
            if kind in _SCOPES:
                self._index(child)
            elif kind != "USING_DIRECTIVE":
                self._by_name[child.spelling].append(child)
                for enumerator in child.get_children() if kind == "ENUM_DECL" else ():
                    self._by_name[enumerator.spelling].append(child)

    def _is_broken(self, declaration: Any) -> bool:
        file = declaration.location.file
        if file is None:
            return True
        if file.name == PRELUDE:
            is_class = _kind(declaration) in _CLASSES
            return is_class and declaration.spelling not in _COMPLETE_IN_PRELUDE
        skipped = list(_irrelevant_ranges(declaration))
        return any(
            offset in _range(declaration) and not any(offset in part for part in skipped)
            for offset in self._errors[file.name]
        )


def _references(cursor: Any) -> Iterator[str]:
    for child in cursor.get_children():
        if _kind(child) in _REFERENCES and child.referenced is not None:
            yield child.referenced.spelling
        if not _is_irrelevant(child):
            yield from _references(child)


def _irrelevant_ranges(cursor: Any) -> Iterator[range]:
    for child in cursor.get_children():
        yield from [_range(child)] if _is_irrelevant(child) else _irrelevant_ranges(child)


def _is_irrelevant(member: Any) -> bool:
    """A `constexpr` function that has an error cannot be evaluated, which is an error too."""
    return _kind(member) in _NO_LAYOUT


def _range(cursor: Any) -> range:
    return range(cursor.extent.start.offset, cursor.extent.end.offset + 1)


def _kind(cursor: Any) -> str:
    try:
        return str(cursor.kind.name)
    except ValueError:  # a kind that the bindings do not know
        return ""
