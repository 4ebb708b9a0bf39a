"""Macros that stand before a statement with no semicolon, such as `Py_BEGIN_ALLOW_THREADS`.

A parser takes one for a type, and the call after it for the declaration of a variable.
"""

from collections.abc import Collection, Iterable, Iterator

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.lexical import BOUNDARY, WORD, token_after, token_before

GOVERNS = lazy_regex(
    r'(?i)\w*(?:loop|for(?!ce|m|ward))|(?:\w+_)?(?:if|when|unless|omp)(?![a-z])|_Pragma\("omp'
)
"""How a macro is named that makes the next statement its body."""

_KEYWORD = lazy_regex(
    "|".join(sorted(lexical.KEYWORDS_BEFORE_OPERAND | lexical.CONTROL_KEYWORDS))
    + r"|alignas|and|asm|auto|bool|catch|char|class|decltype|double|enum|extern|float|friend|goto"
    r"|inline|int|long|namespace|not|operator|or|private|protected|public|register|short|signed"
    r"|struct|thread_local|try|typedef|typename|typeof|union|unsigned|virtual|void|volatile|xor"
    r"|__(?!pragma)\w+"
)
_BRACE_OR_START = lazy_regex(
    r"(?:[;{}):\x01]|\belse\b|\bdo\b|\A)(?<!::)\s*+(?=[A-Za-z_]\w*+[\s(])"
    # Only for speed: what `_bare_macro` would turn down at once.
    r"(?:(?=Py_)|(?!(?:if|for|int|const|return|auto|float)\b"
    r"|\w++\s*+(?:\([^()\[\]{}\x01]*+\)\s*+)?[-;,.=+*&<]))"
    r"(?P<start>)|[{}\x01]"
)
_OPENS_SCOPE = lazy_regex(r"\b(?:namespace|extern|class|struct|union|enum)\b[^(){};\x01]*\Z")
_LONGEST_HEAD = 300
_ENDS_LINE = lazy_regex(r"[ \t]*(?:\\|//.*|/\*.*\*/[ \t]*)?\n")

_MACRO_NAME = lazy_regex(r"(?:[A-Za-z]+_)?[A-Z][A-Z\d_]+")
_GIL_MACRO = lazy_regex(r"Py_(?:(?:BEGIN|END)_ALLOW|(?:UN)?BLOCK)_THREADS")
_PRAGMAS = ("_Pragma", "__pragma")
_MAY_MAKE_A_TYPE = lazy_regex(r"\w*(?:TYPE\w*|_T)\s*\(|\w+\s*\(\s*(?:[A-Z]\w*|\w+_t)\s*\)")
_DECLARES = lazy_regex(r"[\w>][\s&]+\w|\(\s*\)\Z")

# What follows a macro, and could not follow a type.
_TYPE_AND_NAME = lazy_regex(
    rf"(?!const\b|operator\b|__)[\w:]+[\s*&]+[A-Za-z_]|{_MACRO_NAME.pattern}\s*(?:\}}|\Z)"
)
_TH_WORD = r"TH(?:C?[A-Z]?[a-z]|C?U?NN_)\w*+"
_CALL_OF_TH = lazy_regex(rf"{_TH_WORD}\s*\((?!\s*\)|[^;{{]*?\w[\s*&]+\w)[^;{{]*;")
_NO_VARIABLE = lazy_regex(
    rf"{_TH_WORD}(?!\s*[=;,\[{{])|[A-Z][A-Z\d]*_[A-Z_]+\s*\(|\w+\s*(?:::|\.|->|<)"
    r"|(?:if|for|while|do|switch|return|throw|try|break|continue|delete|auto|using)\b"
)


def bare_macros(code: str, text: str, statements: Collection[str]) -> Iterator[Span]:
    """Those in `code`, a view of `text`. `statements` names macros that are known to be no type."""
    braces: list[int] = []
    position = 0
    while found := _BRACE_OR_START.search(code, position):
        if found[0][:1] in ("{", BOUNDARY):  # the body of a macro is parsed as a block
            braces.append(found.start())
        elif found[0][:1] == "}":
            del braces[-1:]
        start, position = found.end(), max(found.end(), position + 1)
        while found["start"] is not None and (
            macro := _bare_macro(code, text, start, statements, braces[-1] if braces else None)
        ):
            yield macro
            start = lexical.skip_space(code, macro.end)
            # Its arguments may hold statements of their own.
            position = position if "{" in code[position : macro.end] else macro.end


def for_parser(code: str, text: str, macros: Iterable[Span]) -> str:
    """`code` with each of the macros as an `if`, a statement or nothing. Arguments stay."""
    pieces = bytearray(code, "ascii", "replace")
    for start, end in macros:
        opening = -1 if code.startswith(_PRAGMAS, start) else code.find("(", start, end)
        if GOVERNS.match(text, start):
            has_values = opening > 0 and not _DECLARES.search(code, opening, end)
            head, end = ("if", opening) if has_values else ("if(1)", end)
        elif opening > 0 and code[end : end + 1].isspace():
            head, start, end = ";", end, end + 1
        else:
            head = ""
        pieces[start:end] = (head if len(head) <= end - start else "").ljust(end - start).encode()
    return pieces.decode()


def _bare_macro(
    code: str, text: str, start: int, statements: Collection[str], brace: int | None
) -> Span | None:
    name = WORD.match(code, start)
    if name is None or _KEYWORD.fullmatch(name[0]):
        return None
    end = name.end()
    if _GIL_MACRO.fullmatch(name[0]):
        return Span(start, end)
    token, after = token_after(code, end)
    if token == "(":
        if (closing := lexical.closing_bracket(code, after.start)) is None:
            return None
        token, after = token_after(code, end := closing + 1)
    is_apart = WORD.fullmatch(token) or (token in ("::", "{", "}", "") and after.start > end)
    if not is_apart or token in ("and", "or", "xor"):
        return None
    has_arguments = end > name.end()
    is_known = name[0] in statements or name[0] in _PRAGMAS
    is_named_so = is_known or bool(_MACRO_NAME.fullmatch(name[0]))
    ends_line = bool(_ENDS_LINE.match(text, end))
    governs = bool(GOVERNS.match(text, start))
    if token in ("}", ""):
        is_value = token_before(code, start)[0] in ("{", ")", ":")
        is_bare = is_named_so and not is_value and not governs
    elif brace is None or _OPENS_SCOPE.search(code, max(0, brace - _LONGEST_HEAD), brace):
        # Here a type often has a line to itself, and a macro on the same line is a specifier.
        type_follows = (ends_line or is_known) and _TYPE_AND_NAME.match(code, after.start)
        is_bare = not governs and bool(type_follows or _CALL_OF_TH.match(code, after.start))
    elif token == "{":
        is_bare = is_named_so and not has_arguments
    elif is_known or _NO_VARIABLE.match(code, after.start):
        is_bare = True
    elif is_named_so:
        is_call = has_arguments and not _MAY_MAKE_A_TYPE.match(code, start)
        is_bare = ends_line or is_call or bool(_TYPE_AND_NAME.match(code, after.start))
    else:
        # A long type may end its line too, but then the next line is indented further.
        is_bare = ends_line and _indent(text, after.start) <= _indent(text, start)
    return Span(start, end) if is_bare else None


def _indent(text: str, offset: int) -> int:
    line = text[text.rfind("\n", 0, offset) + 1 : offset].expandtabs()
    return len(line) - len(line.lstrip())
