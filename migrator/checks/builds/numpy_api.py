"""NumPy 1's C API, in forms that build with NumPy 1 and 2.

The rule's `forms` map a pattern for old names to the new name, or to a sentence of advice.
"""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.core.memo import remembered
from migrator.program.builds.compiled import certain_sources
from migrator.program.builds.mentions import build_strings
from migrator.program.builds.native_text import python_with
from migrator.program.cxx.scopes import macro_arguments, variable_named
from migrator.program.project import Project
from migrator.rule.editing import insert, needs_parentheses, replace, splice, wrap
from migrator.rule.site import File
from migrator.rule.toolkit import is_in_extension, vendored_library
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_grouped_name, names
from migrator.syntax.cxx.functions import is_global
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

# NumPy 1's macros cast their argument. These are functions now, or macros that call one.
_ACCESSOR = re.compile(
    r"PyArray_(NDIM|BYTES|DATA|DIMS?|STRIDES?|BASE|DESCR|(CHK)?FLAGS|ITEMSIZE|TYPE|[GS]ETITEM|SIZE"
    r"|NBYTES|GETPTR[1-4]|FILLWBYTE|FLAGSWAP|FORTRAN_IF|HASFIELDS|SAFEALIGNEDCOPY|SAMESHAPE"
    r"|EquivArrTypes|ToScalar|IS(?!NBO|PYTHON)[A-Z_]+)"
)
_ARRAYS_AT = {
    "PyArray_SAMESHAPE": (0, 1),
    "PyArray_EquivArrTypes": (0, 1),
    "PyArray_ToScalar": (1,),
}
_ARRAY = re.compile(r"PyArrayObject|tagPyArrayObject\w*")
_GIVES_OBJECT = re.compile(r"Py(?!Array_GETCONTIGUOUS)[A-Za-z]*_\w+")
_GIVES_DTYPE = re.compile(r"PyArray_(DESCR|DTYPE|Descr(From|New)\w*)")
_DTYPE_FIELDS = {
    **{f: f"PyDataType_{f.upper()}" for f in ("elsize", "alignment", "flags", "metadata")},
    **{f: f"PyDataType_{f.upper()}" for f in ("subarray", "names", "fields", "c_metadata")},
    "f": "PyDataType_GetArrFuncs",
}
_WERE_INT = ("elsize", "alignment")
_COMPLEX = re.compile(r"npy_c(float|double|longdouble|omplex\d+)")
_VERSION_TEST = re.compile(r"NPY_|NUMPY|PyArray_|PyDataType_")
_IMPORTS = re.compile(r"\b(_?import_array\d?|PyArray_ImportNumPyAPI|NO_IMPORT(_ARRAY)?)\b")
_NOT_IMPORTED = (
    "Call `import_array()` first, in this translation unit. Without it NumPy 2's accessors read "
    "the layout of NumPy 1, and give wrong values."
)


def check(file: File) -> Iterator[Match]:
    unit = file.unit
    if not any(header.startswith("numpy/") for header in file.project.external_headers(unit)):
        if not any(word.startswith("PyArray_") for word in unit.words):
            return
    if vendored_library(file, unit):
        return
    old = [*_old_names(file), *_dtype_fields(file), *_complex_parts(file), *_item_sizes(file)]
    found = [*old, *_objects_as_arrays(file, is_old=bool(old))]
    if found and (is_in_extension(file) or unit in _built_beside_torch(file.project)):
        yield from found


@remembered
def _built_beside_torch(project: Project) -> set[Unit]:
    """A source of another extension stops the script, and PyTorch's extensions with it."""
    scripts = (s for s in python_with(project, "cpp_extension") if "setup(" in s.text)
    paths = (source.real_path for s in scripts for _, source in certain_sources(project, s))
    roots = (project.units[path] for path in paths if path and path in project.units)
    return {unit for root in roots for unit in project.closure(root)}


def _uses(file: File, *words: str) -> list[Name]:
    """Without those that a test of NumPy's version governs."""
    unit = file.unit
    return [
        name
        for name in names(unit, *words)
        if unit.is_for_target(name.offset) and not name.is_pasted and not name.is_macro_parameter
        if not any(map(_VERSION_TEST.search, unit.conditions_at(name.offset)))
    ]


def _is_defined(file: File, word: str) -> bool:
    project, unit = file.project, file.unit
    return bool(project.own_definitions(unit, word)) or word in build_strings(
        project, project.extension(unit)
    )


def _match(name: Name, message: str, edits: list[Edit], help: str = "") -> Match:
    fix = Fix(tuple(edits), suits_c=True) if edits else None
    return Match(name.unit.path, name.span, message, fix, help)


def _old_names(file: File) -> Iterator[Match]:
    for word in sorted(word for word in file.unit.words if word.startswith(("Py", "NPY_"))):
        forms = ((re.fullmatch(old, word), new) for old, new in file.rule.forms.items())
        new = next((old.expand(new) for old, new in forms if old), "")
        uses = _uses(file, word) if new else []
        if uses and not _is_defined(file, word):
            message = f"NumPy 2 removed `{word}`"
            if new.isidentifier():
                edits = [replace(file.unit, use.span, new) for use in uses]
                yield _match(uses[0], message, edits, f"Write `{new}`, which NumPy 1 has too.")
            else:
                yield _match(uses[0], message, [], new)


def _objects_as_arrays(file: File, *, is_old: bool) -> Iterator[Match]:
    unit = file.unit
    given = [
        (call, span, _is_array(file, unit, span))
        for call in _uses(file, *sorted(filter(_ACCESSOR.fullmatch, unit.words)))
        for index, span in enumerate(call.argument_spans)
        if index in _ARRAYS_AT.get(call.word, (0,)) and not _is_defined(file, call.word)
    ]
    # The cast is right for any pointer, but code that shows no sign of NumPy 1 is left in peace.
    is_old = is_old or any(is_array is False for _, _, is_array in given)
    is_c = any(root.path.suffix == ".c" for root in file.project.roots(unit))
    for call, span, is_array in given:
        if is_array is False or (is_array is None and is_old):
            head, tail = ("(", ")") if needs_parentheses(unit, span) else ("", "")
            edits = wrap(unit, span, f"(PyArrayObject*){head}", tail)
            message = f"`{call.word}` takes only a `PyArrayObject*` in NumPy 2"
            found = file.type_of(span)
            if not (is_c and found and found.name == "void"):
                yield _match(call, message, [e for e in edits if e.text], "Cast the argument.")


def _is_array(file: File, unit: Unit, span: Span, depth: int = 0) -> bool | None:
    if re.match(r"(\w+_cast ?<|\(+) ?(const )?PyArrayObject\b", unit.spelling(span)):
        return True
    found = file.types.of(unit, span)
    if found is not None and found.pointers and not found.is_opaque:
        return bool(_ARRAY.fullmatch(found.name))
    name = as_grouped_name(unit, span)
    if name is None or depth > 4:
        return None
    if name.arguments is not None:
        is_object = name.word == "ptr" if name.access else _GIVES_OBJECT.fullmatch(name.word)
        return False if is_object else None
    sources = macro_arguments(file.project, name)
    if (variable := variable_named(file.project, unit, span)) and variable.value:
        sources = [(variable.unit, span_of(variable.value))] if found is None else []
    answers = {_is_array(file, *source, depth + 1) for source in sources}
    return False if False in answers else True if answers == {True} else None


def _is_dtype(file: File, field: Name) -> bool:
    if field.receiver is None or not field.through_pointer or field.arguments is not None:
        return False
    if (owner := file.types.of_receiver(field)) is not None and not owner.is_opaque:
        return owner.name == "PyArray_Descr"
    variable = variable_named(file.project, file.unit, field.receiver)
    span = span_of(variable.value) if variable and variable.value else field.receiver
    source = as_grouped_name(variable.unit if variable else file.unit, span)
    if source and _GIVES_DTYPE.fullmatch(source.word):
        return True
    is_telling = field.word == "elsize" or bool(source and source.access and source.word == "descr")
    return is_telling and not file.project.declarations(file.unit, field.word)


def _dtype_fields(file: File) -> Iterator[Match]:
    unit = file.unit
    for word, accessor in _DTYPE_FIELDS.items():
        fields = [field for field in _uses(file, word) if _is_dtype(file, field)]
        if not fields or _is_defined(file, "NPY_TARGET_VERSION"):
            continue
        message = f"`{word}` is no longer a field of `PyArray_Descr` in NumPy 2"
        reads = []
        for field in fields:
            if field.before == "&" or lexical.is_modified(field.code, field.whole):
                help = "Set the size with PyDataType_SET_ELSIZE; the other fields are read-only."
                yield _match(field, message, [], help)
            elif not _is_imported(file):
                yield _match(field, message, [], f"Use {accessor}. {_NOT_IMPORTED}")
            else:
                reads.append(field)
        edits = [edit for field in reads for edit in _read(field, accessor)]
        if any(accessor in edit.text for edit in edits) and not _is_defined(file, accessor):
            lines = f"#if NPY_ABI_VERSION < 0x02000000\n#define {accessor}(descr) ((descr)->{word})"
            edits.append(insert(unit, _after_includes(unit, reads[0].offset), f"{lines}\n#endif\n"))
        yield from (_match(field, message, edits, f"Use {accessor}.") for field in reads)


def _read(field: Name, accessor: str) -> list[Edit]:
    unit, dtype = field.unit, field.receiver
    assert dtype is not None
    cast = "(int)" if field.word in _WERE_INT else ""
    source = as_grouped_name(unit, dtype)
    if field.word == "elsize" and source and source.word == "descr" and source.through_pointer:
        accessor, dtype = "PyArray_ITEMSIZE", source.receiver or dtype
    elif field.word == "elsize" and source and source.word == "PyArray_DESCR":
        accessor, dtype = "PyArray_ITEMSIZE", (*source.argument_spans, dtype)[0]
    return splice(unit, field.whole, [f"{cast}{accessor}(", dtype, ")"])


def _after_includes(unit: Unit, use: int) -> int:
    ends = [
        include.span.end
        for include in unit.directives.includes
        if include.span.end < use and is_global(unit, include.span.start)
        if set(unit.conditions_at(include.span.start)) <= set(unit.conditions_at(use))
    ]
    return unit.text.find("\n", ends[-1]) + 1 if ends else 0


def _is_imported(file: File) -> bool:
    project, unit = file.project, file.unit
    scripts = build_strings(project, project.extension(unit))
    return any(map(_IMPORTS.search, (scripts, *(other.code for other in project.visible(unit)))))


def _item_sizes(file: File) -> Iterator[Match]:
    uses = _uses(file, "PyArray_ITEMSIZE")
    if uses and not _is_imported(file) and not _is_defined(file, "NPY_TARGET_VERSION"):
        message = "`PyArray_ITEMSIZE` needs NumPy's API to be imported in NumPy 2"
        yield _match(uses[0], message, [], _NOT_IMPORTED)


def _complex_parts(file: File) -> Iterator[Match]:
    is_named = any(map(_COMPLEX.fullmatch, file.unit.words))
    for part in _uses(file, "real", "imag") if is_named else ():
        owner = file.types.of_receiver(part) if part.receiver else None
        if owner and _COMPLEX.fullmatch(owner.name):
            help = f"Use npy_c{part.word} and npy_cset{part.word}, or their `f` and `l` forms."
            yield _match(part, f"`{owner.name}` has no field `{part.word}` in NumPy 2", [], help)
