"""A cheap test for whether a file can define a static object that runs code, before libclang."""

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.program.cxx.linking import Linked
from migrator.program.project import Project
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.lexical import blanked
from migrator.syntax.cxx.unit import Unit

_SCALAR = (
    r"(?:(?:static|const|unsigned|signed|long|short|int|char|float|double|bool|void|u?int\d+_t"
    r"|size_t)\b[\s*]*)+"
)
_LITERAL = r"(?:[^A-Za-z_]|\d\w*|sizeof|true|false|nullptr|[A-Z][A-Z_\d]*\b(?!\s*\()|'c')*+"
_PARAMETER = (
    r"(?:[^,()=\"]*?[\w>][\s*&]+\w+\s*(?:\[\w*\])?(?:=[^,]*)?|[^,()=\"]*[\w>]\s*[*&]+|void)"
)
_INERT = lazy_regex(
    r"(?:using|typedef|friend|static_assert|enum|namespace)\b.*|(?:struct|class) \w+"
    r"|(?:extern )?template(?! ?<).*|[^=]*\b(?:constexpr|__device__|__constant__|__global__)\b.*"
    rf"|extern [^=(]*|{_SCALAR}\w+ ?(?:\[\w*\] ?)*(?:={_LITERAL})?"
    rf"|[^=(]*[\w>*&][\s*&]+[\w:]+ ?\((?:{_PARAMETER} ?(?:,|(?=\))))*+ ?\)[\w ]*|"
)
_OPENS_VALUE = lazy_regex(rf"{_SCALAR}\w+ ?(?:\[\w*\] ?)*=?")
_OPENS_SCOPE = lazy_regex(r'(?:inline )?namespace\b[\w: ]*|extern " *"')
_OPENS_CLASS = lazy_regex(r"[^=(]*\b(?:struct|class|union|enum)\b[^=(]*|template ?<.*")
_STATIC = lazy_regex(r"\b(?:static|thread_local)\b[^;{]*")
_BREAK = lazy_regex(r"[;{}]")


def candidate_roots(project: Project, binary: Linked) -> list[Unit]:
    return [r for r in binary.roots if any(map(may_run_at_load_or_exit, project.closure(r)))]


@remembered
def failures(project: Project) -> dict[Unit, ClangFailure]:
    """The translation units that libclang gave up on. None of them is tried twice."""
    return {}


@remembered
def may_run_at_load_or_exit(unit: Unit) -> bool:
    if "constructor" in unit.words and unit.occurrences("constructor"):
        return True
    code = list(blanked(unit.code, unit.directives.lines))
    for function in functions_in(unit):
        if function.name.word.isupper() and not function.name.word.startswith("PYBIND11"):
            return True
        statics = _STATIC.findall(unit.code, *function.body)
        if not function.runs_on_device and not all(map(_is_inert, statics)):
            return True
        start, end = function.name.offset, function.body.end
        code[start:end] = "(){}".ljust(end - start)
    macros = (unit.code[slice(*macro.body)] for macro in unit.directives.macros)
    is_in_macro = any(not _is_inert(text) for body in macros for text in _STATIC.findall(body))
    return is_in_macro or _declares_object("".join(code))


def _declares_object(code: str) -> bool:
    depth = position = 0
    for match in _BREAK.finditer(code):
        text, position = " ".join(code[position : match.start()].split()), match.end()
        if match[0] == "}":
            depth = max(0, depth - 1)
        elif depth:
            depth += match[0] == "{"
            if {"static", "inline"} <= {*text.split()} and "(" not in text.partition("=")[0]:
                return True
        elif match[0] == ";":
            if not _is_inert(text):
                return True
        elif not _OPENS_SCOPE.fullmatch(text):
            depth = 1
            if _OPENS_VALUE.fullmatch(text) and "(" in code[position : code.find(";", position)]:
                return True
            is_function = (text.endswith("()") and "=" not in text) or "operator" in text
            if not (is_function or _OPENS_CLASS.fullmatch(text) or _is_inert(text)):
                return True
    return False


def _is_inert(statement: str) -> bool:
    return bool(_INERT.fullmatch(" ".join(statement.split())))
