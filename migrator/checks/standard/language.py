"""Constructs that C++17 and C++20 reject."""

import dataclasses
import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import innermost
from migrator.rule.editing import delete_line, replace, wrap
from migrator.rule.site import File, Site
from migrator.rule.toolkit import within_reach
from migrator.syntax.cxx.calls import Arguments, Name, callee_around, names
from migrator.syntax.cxx.class_definitions import ClassDefinition, classes_in
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.lexical import WORD, enclosing_bracket, token_after, token_before
from migrator.syntax.cxx.unit import Unit

_NEVER_THROWS_BY_DEFAULT = re.compile(r"(~\s*\w+|operator\s+delete[\s\[\]]*)\s*\([^()]*\)\s*\Z")
_LITERAL = re.compile(r'"[^"]*"')
_BEFORE_OPERAND = ("=", "(", ",", "{", "<<", "+", "+=", "==", "return")
_AFTER_OPERAND = re.compile(r"\s*[;,)}<+]")
_KNOWS_CHAR8 = frozenset({"char8_t", "u8string", "u8string_view", "u8path"})
_BOOL = re.compile(r"bool\b[^;()]*")
_INCREMENTED = re.compile(r"\b(\w+)(?=(?:\[[^;+]*\])?\s*\+\+)|\+\+\s*(?:\w+(?:\.|->))*(\w+)")
_CLASS_NAME = re.compile(r">\s*(?:struct|class|union)\s+(\w+)|>\s*::\s*~?(\w+)\s*<")
_BEFORE_CONSTRUCTOR = re.compile(
    r"([;{}~]|(public|protected|private)\s*:|\b(explicit|inline|constexpr|__\w+|[A-Z]+_\w+))\s*\Z"
)
_NOT_PROVIDED = re.compile(r"[\s\w]*=\s*(default|delete)")
_MAY_BE_DEFAULTED = re.compile(r"=\s*(de|#)")
_LOOK_BACK = 400


def exception_specification(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    listed = [unit.spelling(item) for item in name.argument_spans]
    if listed in ([], ["..."]) or not innermost(unit, name.offset, "throw_specifier"):
        return None
    if _NEVER_THROWS_BY_DEFAULT.search(_head(name, name.offset)):
        return site.fixed([replace(unit, name.whole, "noexcept(false)")])
    start = token_before(name.code, name.offset)[1].end
    if unit.text[start : name.offset].strip():
        start = name.offset
    return site.fixed([replace(unit, Span(start, name.whole.end), "")])


def utf8_literal(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    literal = _LITERAL.match(name.code, name.span.end)
    if literal is None or site.project.is_only_c(unit):
        return None
    if any(not _KNOWS_CHAR8.isdisjoint(other.words) for other in site.project.visible(unit)):
        return None
    statement = re.split(r"[;{}]", _head(name, name.offset))[-1]
    callee = callee_around(unit, name.offset)
    is_cast = name.before == ")" or (callee and callee.word in ("reinterpret_cast", "sizeof"))
    if is_cast or re.search(r"\bauto\b[^(]*\Z", statement):
        return None
    text = unit.slice(Span(*literal.span()))
    if text.isascii() and "\\u" not in text.lower():
        return site.fixed([replace(unit, Span(name.offset, name.offset + len("u8")), "")])
    # Without its prefix the text would be in the compiler's encoding, which on Windows differs.
    is_alone = name.before in _BEFORE_OPERAND and _AFTER_OPERAND.match(name.code, literal.end())
    if not is_alone or re.search(r"\bconstexpr\b|\]\s*=\s*\Z", statement):
        raise Unfixable(site.rule.help)
    whole = Span(name.offset, literal.end())
    return site.fixed(wrap(unit, whole, "reinterpret_cast<const char*>(", ")"))


def bool_increments(file: File) -> Iterator[Match]:
    unit = file.unit
    if not (counted := _incremented(unit)) or file.project.is_only_c(unit):
        return
    declared = (
        word for other in file.project.visible(unit) for word in _near_bool(other) & counted
    )
    for name in names(unit, *sorted(set(declared))):
        operand = name.whole
        while index := Arguments.after(name.code, operand.end, "["):
            operand = Span(operand.start, index.closing + 1)
        before = token_before(name.code, operand.start)
        after = token_after(name.code, operand.end)
        if "++" not in (before[0], after[0]) or after[0] in (".", "->") or name.arguments:
            continue
        if file.type_of(operand) != CType("bool"):
            continue
        is_prefix = before[0] == "++"
        sign = (before if is_prefix else after)[1]
        whole = Span(min(sign.start, operand.start), max(sign.end, operand.end))
        site = file.at(name)
        node = innermost(unit, sign.start, "update_expression")
        is_unused = node and node.parent and node.parent.type == "expression_statement"
        if is_unused or is_prefix:
            text = ("{} = true" if is_unused else "({} = true)").format(unit.slice(operand))
            match = site.fixed([replace(unit, whole, text)])
        else:
            match = site.reported()
        yield from filter(None, [within_reach(site, match)])


@remembered
def _incremented(unit: Unit) -> set[str]:
    statements = (statement for statement in unit.code.split(";") if "++" in statement)
    return {"".join(found) for found in _INCREMENTED.findall(";".join(statements))}


@remembered
def _near_bool(unit: Unit) -> set[str]:
    """The words that may be declared as bool."""
    return set(WORD.findall(" ".join(unit.findall(_BOOL, "bool"))))


def template_ids(file: File) -> Iterator[Match]:
    unit = file.unit
    for name in _with_template_id(unit):
        site = file.at(name)
        match = site.fixed([replace(unit, Span(name.span.end, name.head_end), "")])
        yield from filter(None, [within_reach(site, match)])


@remembered
def _with_template_id(unit: Unit) -> list[Name]:
    classes = {"".join(found) for found in _CLASS_NAME.findall(unit.code)}
    called = (n for n in names(unit, *sorted(classes)) if n.template_arguments and n.arguments)
    return list(filter(_declares_own_class, called))


def _declares_own_class(name: Name) -> bool:
    """Whether it names a constructor or destructor where that is declared."""
    head = _head(name, name.offset)
    if re.search(rf"(?<![.>\w]){name.word}\s*<[^;{{}}()]*>\s*::\s*~?\s*\Z", head):
        return True
    opening = enclosing_bracket(name.code, name.offset)
    if opening is None or name.code[opening] != "{" or not _BEFORE_CONSTRUCTOR.search(head):
        return False
    is_class = re.search(
        rf"\b(struct|class|union)\s+{name.word}\b[^;{{}}()]*\Z", _head(name, opening)
    )
    # `Box<T> (*make)();` declares a member.
    return bool(is_class) and name.after not in ("(", "[")


@remembered
def _former_aggregates(unit: Unit) -> Iterator[tuple[ClassDefinition, list[Name]]]:
    """Each class that declares constructors and provides none, with those."""
    for definition in classes_in(unit):
        word = definition.name.word
        if not _MAY_BE_DEFAULTED.search(unit.code, *definition.body):
            continue
        if not re.search(rf"(?<!~)\b{word}\s*\([^()]*\)[\s\w]*=\s*de", definition.outline):
            continue
        declared = [
            name
            for name in names(unit, word)
            if name.arguments and name.before != "~"
            if enclosing_bracket(name.code, name.offset) == definition.body.start
        ]
        if declared and all(_NOT_PROVIDED.match(n.code, n.whole.end) for n in declared):
            yield definition, declared


def lost_aggregates(file: File) -> Iterator[Match]:
    for definition, declared in _former_aggregates(file.unit):
        if use := _braced_use(file, definition):
            site = file.at(declared[0])
            edit = _without_default_constructor(declared)
            match = site.fixed([edit]) if edit else site.reported()
            notes = (use.note("initialised with braces here"),)
            yield from filter(None, [within_reach(site, dataclasses.replace(match, notes=notes))])


def _braced_use(file: File, definition: ClassDefinition) -> Name | None:
    """A place that gives the members' values in braces."""
    word = definition.name.word
    if "using" in definition.outline and definition.bases:
        return None  # It may inherit constructors.
    visible = file.project.visible(definition.unit)
    if sum(other.name.word == word for unit in visible for other in classes_in(unit)) > 1:
        return None
    for use in file.project.uses(visible, word):
        if use.before in ("struct", "class", "union", ":", "public", "->") or use.access:
            continue
        end = use.next_name.span.end if use.next_name else use.head_end
        token, span = token_after(use.code, end)
        values = Arguments.after(use.code, span.end if token == "=" else end, "{")
        if values is None or not values.items or not use.unit.is_for_target(use.offset):
            continue
        only = file.about(use.unit).type_of(values.items[0])
        if len(values.items) > 1 or (only and (only.is_integer or only.is_floating)):
            return use
    return None


def _without_default_constructor(declared: list[Name]) -> Edit | None:
    """The compiler declares the same one, if there is no other."""
    name, *others = declared
    rest = re.compile(r"\s*\(\s*\)\s*=\s*default\s*;").match(name.code, name.span.end)
    if others or rest is None or name.before not in (";", "{", "}", ":"):
        return None
    return delete_line(name.unit, Span(name.offset, rest.end()))


def _head(name: Name, end: int) -> str:
    return name.code[max(0, end - _LOOK_BACK) : end]
