"""A C++ function that reaches its closing brace, though it promises a value."""

import re
from collections.abc import Iterator
from itertools import chain

from migrator.core.fixes import Fix, Match, Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import innermost
from migrator.rule.editing import insert
from migrator.rule.endings import always_leaves, at_end, leaves
from migrator.rule.site import File
from migrator.rule.toolkit import is_in_extension, vendored_library
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.functions import Function, Prototype, function_at, functions_in
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit

_NO_PART_OF_RESULT = lazy_regex(
    r'^template ?<[^<>]*>|"\s*"'
    r"|\b(static|inline|virtual|extern|__(host|device|forceinline)__|__inline(__)?)\b"
)
_CONTAINERS = ("std::vector", "std::tuple", "std::pair", "std::string")
_BEFORE_VALUE = lazy_regex(r"[-+*/%<>=!&|^?(,\[]+")
_AFTER_VALUE = lazy_regex(r"[-+*/%<>=!&|^?.\[]+")
_NO_RETURN = lazy_regex(r"(?i)no_?return")
_JUMP = lazy_regex(r"\b(return|co_return|goto|\w*RETURN\w*|PYBIND11_OVER\w+|END_HANDLE\w+)\b")
_GIVES_UP = lazy_regex(
    r"(?i)(?![\w:]*(check|last|peek))[\w:]*"
    r"(err|fail|fatal|abort|exit|unreachable|throw|raise|panic|terminate|trap|not_?impl)"
    r"|\w*(assert|check|enforce)\w*\s*\(\s*(false\b|0\s*[,)&]|!\s*\")|LOG\s*\(\s*FATAL"
)
_NO_RETURN_AFTER = lazy_regex(r"(?i)[^;{]*no_?return")
_CALLEE = lazy_regex(r"(?:\w*::)*(\w+)\s*\(")
_ENDLESS = lazy_regex(r"\b(while\s*\(\s*(true|1)\s*\)|for\s*\([^;]*;\s*;)")
_PRINTS = lazy_regex(r"(std::)?(f?printf|puts|cout|cerr)\b")
_ON_CUDA_ERROR = lazy_regex(r"if\s*\(\s*(cudaSuccess\s*!=\s*\w+|\w+\s*!=\s*cudaSuccess)\s*\)")


def missing_returns(file: File) -> Iterator[Match]:
    unit = file.unit
    if file.project.is_only_c(unit):
        return
    for function in functions_in(unit):
        value, body = _zero(function), function.body
        if not value or always_leaves(unit, body) or not _falls_off(file, body, value):
            continue
        if _has_choice_of_results(function):
            continue
        if unit.is_for_target(body.start) and is_in_extension(file):
            if not vendored_library(file, unit):
                message = file.rule.message.replace("{name}", function.name.word)
                yield Match(unit.path, function.name.span, message, _fix(file, function, value))


def _fix(file: File, function: Function, value: str) -> Fix | None:
    unit = file.unit
    if value != "{}" and (call := _last_call(file, function)):
        return Fix((insert(unit, call.whole.start, "return "),))
    uses = file.project.uses(file.project.neighbours(unit), function.name.word)
    if any(_reads_value(use) for use in uses if function.may_be_member or not use.access):
        return None
    return Fix((at_end(unit, function.body, f"return {value};"),))


def _reads_value(use: Name) -> bool:
    unit = use.unit
    is_operand = _BEFORE_VALUE.fullmatch(use.before) or _AFTER_VALUE.fullmatch(use.after)
    is_call = use.before == "=" or function_at(unit, use.offset) or unit.macro_at(use.offset)
    return bool(use.arguments and is_operand and is_call)


def _last_call(file: File, function: Function) -> Name | None:
    """A closing call with the same type of result, which was still in the register."""
    unit, body = file.unit, function.body
    for call in function.calls:
        is_last = unit.code[call.whole.end : body.end].split() in ([";", "}"], [";}"])
        if is_last and call.before in (";", "{", "}") and not call.access:
            is_always = unit.conditions_at(call.offset) == unit.conditions_at(body.start)
            return call if is_always and file.type_of(call.whole) == _result(function) else None
    return None


def _has_choice_of_results(function: Function) -> bool:
    """Whether an `#if` chooses the type, which may then be `void`."""
    conditions_at = function.unit.conditions_at
    return not {*conditions_at(function.start)} <= {*conditions_at(function.name.offset)}


def _result(function: Function) -> CType:
    return CType.parse(_NO_PART_OF_RESULT.sub("", function.head))


def _zero(function: Function) -> str:
    """Empty unless g++ compiles the function, and its result is of a type that has a zero."""
    head = function.head
    if head.endswith("void") or "&" in head or function.name.word in ("main", "operator"):
        return ""
    if function.runs_on_device and not function.has_specifier("__host__"):
        return ""
    result = _result(function)
    if result.pointers:
        return ""
    if result.is_integer or result.is_floating:
        return "false" if result.name == "bool" else "0"
    if result.name == "cudaError_t":
        return "cudaSuccess"
    return "{}" if result.name in (TENSOR.name, *_CONTAINERS) else ""


def _falls_off(file: File, body: Span, value: str) -> bool:
    """Whether ordinary calls get to the end, and not only those that no branch provides for."""
    unit = file.unit
    node = unit.node_at(body)
    if node is None or node.type != "compound_statement":
        return False
    statements = [child for child in node.named_children if child.type != "comment"]
    if any(leaves(unit, statement) for statement in statements):
        return False
    written = [each for each in statements if unit.text_of(each) != ";"]
    start = written[-1].start_byte if written else body.start + 1
    last = unit.code[start : body.end - 1].strip()
    if _ENDLESS.search(last) or _gives_up(file, last):
        return False
    is_object, complains = value == "{}", bool(_PRINTS.match(last))
    if not _may_jump(file, body):
        return not (is_object and complains)
    if is_object or complains:
        return False
    if any(body.contains(branch.start) for branch in unit.directives.branches):
        return False
    is_error_check = _ON_CUDA_ERROR.match(last) and "else" not in WORD.findall(last)
    return bool(is_error_check) or not _may_jump(file, Span(start, body.end))


def _gives_up(file: File, statement: str) -> bool:
    """Whether it is there to stop the program, itself or as a macro or function of the project."""
    word = WORD.match(statement)
    if (callee := _CALLEE.match(statement)) and _never_returns(file, callee[1]):
        return True
    macros = file.project.macros(file.unit, word[0]) if word else []
    bodies = (other.spelling(macro.body) for other, macro in macros)
    called = (
        other.spelling(function.body)
        for other in file.project.visible(file.unit)
        if word and word[0] in other.words
        for function in functions_in(other)
        if function.name.word == word[0]
    )
    openings = (re.sub(r"^(do\b|[\s{(\\])*", "", text) for text in chain(bodies, called))
    return any(map(_GIVES_UP.match, chain([statement], openings)))


def _never_returns(file: File, word: str) -> bool:
    """Whether a function of the project is declared so, or ends by throwing or exiting."""
    for name in file.project.uses(file.project.visible(file.unit), word):
        unit = name.unit
        if name.arguments is None or function_at(unit, name.offset):
            continue
        head = Prototype(name, name.arguments).head
        if _NO_RETURN.search(head) or _NO_RETURN_AFTER.match(unit.code, name.whole.end):
            return True
        for body in (function.body for function in functions_in(unit) if function.name == name):
            if always_leaves(unit, body) and not _may_jump(file.about(unit), body):
                return True
    return False


def _may_jump(file: File, span: Span) -> bool:
    unit = file.unit
    return any(
        not innermost(unit, jump.start(), "lambda_expression")
        for jump in _JUMP.finditer(unit.code, *span)
    ) or _macro_jumps(file, unit, span, set())


def _macro_jumps(file: File, unit: Unit, span: Span, seen: set[str]) -> bool:
    words = set(WORD.findall(unit.code, *span)) - seen
    seen |= words
    return any(
        _JUMP.search(other.code, *macro.body) or _macro_jumps(file, other, macro.body, seen)
        for word in words
        for other, macro in file.project.macros(file.unit, word)
    )
