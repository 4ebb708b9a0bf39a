"""Words and headers that only one of the two languages has."""

import re
from collections.abc import Iterator

from migrator.checks.c_language.sites import mended
from migrator.checks.headers.removed import lacking
from migrator.core.fixes import Fix, Match, Span
from migrator.program.cxx.former_c import as_read, is_for_both_languages, was_c
from migrator.program.project import Project
from migrator.rule.editing import delete_line, replace, unused_name
from migrator.rule.includes import Includes
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import declared_in
from migrator.syntax.cxx.lexical import skip_space, token_after
from migrator.syntax.cxx.unit import Unit

_SPELLINGS = {
    "restrict": "__restrict__",
    "register": "",
    "typeof": "__typeof__",
    "_Bool": "bool",
    "_Static_assert": "static_assert",
    "_Alignas": "alignas",
    "_Alignof": "alignof",
    "_Noreturn": "__attribute__((noreturn))",
    "_Thread_local": "thread_local",
}
_RESERVED = re.compile(
    r"catch|class|concept|const(eval|expr|init)|decltype|delete|explicit|export|friend|mutable"
    r"|namespace|new|noexcept|operator|private|protected|public|requires|template|this|throw|try"
    r"|typeid|typename|using|virtual"
)
_OPERATOR_WORDS = re.compile(r"and|or|not|xor|compl|bitand|bitor")
_COMPLEX = re.compile(r"complex|I|_Complex_I|c(real|imag|abs|arg|exp|log|pow|sqrt|onj)[fl]?")
_ABOUT_MACROS = re.compile(r"[ \t]*#[ \t]*(define|undef|if\w*|elif)\b")
_OPENMP = re.compile(r"[ \t]*#[ \t]*pragma[ \t]+omp\b")


def keywords(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    written = as_read(project, unit)
    for word in sorted(unit.words & written.words):
        if word in _SPELLINGS and not project.macros(unit, word):
            for name in names(unit, word):
                new = _SPELLINGS[word]
                span = name.span if new else Span(name.offset, skip_space(unit.code, name.span.end))
                yield mended(unit, name.span, f"C++ has no `{word}`", [replace(unit, span, new)])
        elif _is_reserved(project, unit, word) and _spans(written, word):
            yield from _renamed(project, unit, word)


def _is_reserved(project: Project, unit: Unit, word: str) -> bool:
    if _OPERATOR_WORDS.fullmatch(word):
        return "iso646.h" not in project.external_headers(unit)
    return bool(_RESERVED.fullmatch(word))


def _renamed(project: Project, unit: Unit, word: str) -> Iterator[Match]:
    spans = _spans(unit, word)
    if not spans:
        return
    message = f"`{word}` is a keyword of C++"
    together = [
        other
        for other in project.neighbours(unit)
        if was_c(project, other) and _spans(as_read(project, other), word)
    ]
    if any(_is_exported(project, other, word) for other in together):
        yield Match(unit.path, spans[0], message, help="Rename this function, and its callers.")
        return
    linked = project.neighbours(unit)
    new = unused_name(f"{word}_", lambda new: any(new in other.words for other in linked))
    edits = [replace(other, span, new) for other in together for span in _spans(other, word)]
    yield mended(unit, spans[0], message, edits)


def _is_exported(project: Project, unit: Unit, word: str) -> bool:
    """Python calls such a function by its name."""
    is_bound = any(project.original(root.path) is None for root in project.roots(unit))
    return is_bound and any(name.arguments for name in names(unit, word))


def _spans(unit: Unit, word: str) -> list[Span]:
    uses = (Span(*use.span()) for use in re.finditer(rf"\b{word}\b", unit.code))
    return [use for use in uses if is_for_both_languages(unit, use.start) and _is_a_name(unit, use)]


def _is_a_name(unit: Unit, span: Span) -> bool:
    """In code, or of a macro or its parameter. In a pragma, `private(...)` is a clause."""
    line = unit.code.rfind("\n", 0, span.start) + 1
    if _OPENMP.match(unit.code, line):
        return token_after(unit.code, span.end)[0] != "("
    return unit.is_code(span.start) or bool(_ABOUT_MACROS.match(unit.code, line))


def headers(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    for include, own in project.includes(unit):
        if own is not None or include.header not in ("complex.h", "tgmath.h"):
            continue
        message = f"<{include.header}> is another header in C++"
        if any(_uses_complex(project, other) for other in project.visible(unit)):
            advice = "Use std::complex from <complex>."
            yield Match(unit.path, include.name_span, message, help=advice)
        elif include.header == "complex.h":
            yield mended(unit, include.name_span, message, [delete_line(unit, include.span)])
        else:
            edit = replace(unit, include.name_span, "math.h")
            yield mended(unit, include.name_span, message, [edit])
    for need, span in lacking(file, unit, Includes(project)):
        message = f"`{unit.slice(span)}` needs <{need.header}>"
        yield Match(unit.path, span, message, Fix((need,), last=True))


def _uses_complex(project: Project, unit: Unit) -> bool:
    def is_foreign(name: Name) -> bool:
        is_own = declared_in(unit, name.word) and name.word != "complex"
        return not (is_own or name.access or name.is_macro_parameter or name.is_pasted)

    words = filter(_COMPLEX.fullmatch, unit.words) if was_c(project, unit) else ()
    return any(map(is_foreign, names(unit, *words)))
