"""The cure for a `std::function` hook: a function pointer, or else an accessor function."""

import re
from dataclasses import dataclass, replace

from migrator.checks.loading.facts import StaticObject, Storage, last_word
from migrator.checks.loading.holdings import is_hook
from migrator.checks.loading.program import Program
from migrator.core.fixes import Edit, Fix, Match, Span, Unfixable
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.rule import editing
from migrator.syntax.cxx.calls import Arguments, Name, as_name
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import closing_bracket, token_after, token_before, trimmed, up_to
from migrator.syntax.cxx.parsing import ancestors, span_of
from migrator.syntax.cxx.unit import Unit

_SIGNATURE = re.compile(r"(?:std::)?function ?< ?([^()]+?) ?(\([^()]*\)) ?>")
_NULL = ("nullptr", "NULL", "{}")
_AS_POINTER = "Make it a plain function pointer, which needs no constructor."
_AS_ACCESSOR = "Keep it in a function, as a local static, so that its first use constructs it."


@dataclass(frozen=True)
class _Hook:
    project: Project
    definition: Declaration
    externs: list[Declaration]
    uses: list[Name]


def with_hook_fix(program: Program, root: Unit, found: StaticObject, match: Match) -> Match:
    if found.storage is not Storage.NAMESPACE or not is_hook(program, root, found):
        return match
    name = Name(program.unit(root, found.place), last_word(found.name), found.place.offset)
    try:
        hook = _gathered(program.project, name, is_external=found.is_external)
        edits = _as_pointer(hook)
        cure = _AS_ACCESSOR if edits is None else _AS_POINTER
        return replace(match, fix=Fix(tuple(edits or _as_accessor(hook)), safe=False), help=cure)
    except Unfixable as reason:
        return replace(match, help=f"{_AS_ACCESSOR} There is no fix, since {reason}.")


def _gathered(project: Project, name: Name, *, is_external: bool) -> _Hook:
    definition = declaration_at(name)
    if definition is None or definition.kind is not Kind.VARIABLE or definition.type_node is None:
        raise Unfixable("its definition is not a plain one")
    externs, uses = [], []
    files = project.neighbours(name.unit) if is_external else project.visible(name.unit)
    for use in project.uses(files, name.word):
        declared = declaration_at(use)
        if use == name or use.access is not None or use.is_macro_parameter:
            continue
        if use.is_pasted or use.before == "using" or _is_operand_of(use, "decltype"):
            raise Unfixable("a macro, `using` or `decltype` depends on its name")
        if declared is None:
            if not any(map(_hides, lookup(project, use))):
                uses.append(use)
        elif declared.has_specifier("extern") and _namespace(declared) == _namespace(definition):
            externs.append(declared)
        elif not _hides(declared):
            raise Unfixable(f"something else is also called `{name.word}`")
    for declared in (definition, *externs):
        is_alone = len(declared.node.children_by_field_name("declarator")) == 1
        is_plain = not declared.decorations and token_after(
            declared.name.code, declared.name.span.end
        )[0] in (";", "=", "(", "{")
        if not (is_alone and is_plain) or declared.has_specifier("const") or declared.is_template:
            raise Unfixable("one of its declarations is not a plain one")
    return _Hook(project, definition, externs, uses)


def _hides(declared: Declaration) -> bool:
    return declared.scope is not None and not declared.has_specifier("extern")


def _is_operand_of(use: Name, keyword: str) -> bool:
    opening = token_before(use.code, use.qualified_span.start)
    return opening[0] == "(" and token_before(use.code, opening[1].start)[0] == keyword


def _namespace(declared: Declaration) -> list[str]:
    spaces = [node for node in ancestors(declared.node) if node.type == "namespace_definition"]
    names = [declared.unit.text_of(node.child_by_field_name("name")) for node in reversed(spaces)]
    return [part for name in (*names, *declared.name.scopes) for part in name.split("::")]


def _as_accessor(hook: _Hook) -> list[Edit]:
    definition, unit = hook.definition, hook.definition.unit
    margin = editing.indentation(unit, definition.span.start)
    step = re.search(r"\{\r?\n([ \t]+)", unit.text)
    inside = f"\n{margin}{step[1] if step and not margin else '  '}"
    type_text = unit.slice(_type_span(definition))
    local = "instance" if "instance" not in unit.words else f"{definition.name.word}_instance"
    edits = [
        editing.insert(unit, definition.name.span.end, f"() {{{inside}static {type_text} {local}"),
        editing.insert(unit, definition.span.end, f"{inside}return {local};\n{margin}}}"),
    ]
    for declared in (definition, *hook.externs):
        edits.append(editing.insert(declared.unit, _type_span(declared).end, "&"))
    named = [*(declared.name for declared in hook.externs), *hook.uses]
    return edits + [editing.insert(name.unit, name.span.end, "()") for name in named]


def _as_pointer(hook: _Hook) -> list[Edit] | None:
    """None unless every use means the same for a pointer, and every value converts to one."""
    definition = hook.definition
    signatures = [_signature(hook.project, found) for found in (definition, *hook.externs)]
    if None in signatures or (signature := signatures[0]) is None:
        return None
    if any("bad_function_call" in unit.words for unit in hook.project.neighbours(definition.unit)):
        return None  # calling a null pointer throws nothing
    values = []
    if definition.value is not None:
        span = span_of(definition.value)
        if token_after(definition.name.code, definition.name.span.end)[0] != "=":
            span = trimmed(definition.name.code, span.start + 1, span.end - 1)
        values += [(definition.unit, span)] if span.start < span.end else []
    for use in hook.uses:
        token, span = token_after(use.code, use.span.end)
        if token == "=" and use.before in (";", "{", "}", "(", ")", ",", "else"):
            values.append((use.unit, up_to(use.code, span.end, (";", ")", ",", "\x01"))))
        elif not _is_call_or_test(use):
            return None
    edits = []
    for unit, span in values:
        if (adapted := _as_function(hook.project, unit, span, *signature)) is None:
            return None
        edits += adapted
    for declared, written in zip((definition, *hook.externs), signatures, strict=True):
        result, parameters = written or signature
        head = Span(_type_span(declared).start, declared.name.qualified_span.start)
        is_bare = declared is definition and definition.value is None
        tail = f"){parameters}{' = nullptr' if is_bare else ''}"
        edits.append(editing.replace(declared.unit, head, f"{result} (*"))
        edits.append(editing.insert(declared.unit, declared.name.span.end, tail))
    return edits


def _type_span(declared: Declaration) -> Span:
    assert declared.type_node is not None
    return span_of(declared.type_node)


def _signature(project: Project, declared: Declaration) -> tuple[str, str] | None:
    """The result and the parameter list, if their names mean the same where the hook is."""
    text = declared.unit.text_of(declared.type_node)
    aliases = [d for d in project.declarations(declared.unit, text) if text.isidentifier()]
    if len(aliases) == 1 and aliases[0].kind is Kind.ALIAS and not aliases[0].decorations:
        if _namespace(aliases[0]) == _namespace(declared):
            text = aliases[0].unit.text_of(aliases[0].type_node)
    match = _SIGNATURE.fullmatch(text)
    return (match[1], match[2]) if match else None


def _is_call_or_test(use: Name) -> bool:
    before, opening = token_before(use.code, use.qualified_span.start)
    after, following = token_after(use.code, use.span.end)
    if after in ("==", "!="):
        return token_after(use.code, following.end)[0] in _NULL
    in_condition = before == "(" and token_before(use.code, opening.start)[0] in ("if", "while")
    is_tested = before in ("!", "&&", "||") or in_condition
    return after in ("(", "?", "&&", "||") or (is_tested and after in (")", ";", ","))


def _as_function(
    project: Project, unit: Unit, value: Span, result: str, parameters: str
) -> list[Edit] | None:
    """What makes the value convert to the pointer. `std::function` takes a looser fit than that."""
    code = unit.view(value.start)
    if unit.spelling(value) in _NULL:
        return []
    if capture := re.compile(r"\[\s*\]").match(code, value.start):
        return _as_exact_lambda(unit, Span(capture.end(), value.end), result, parameters)
    name = as_name(unit, trimmed(code, value.start + (code[value.start] == "&"), value.end))
    if name is None or name.arguments or name.access or name.template_arguments:
        return None
    if (caller := function_at(unit, value.start)) and name.word in unit.spelling(
        caller.parameters.span
    ):
        return None
    declared = project.declarations(unit, name.word)
    fits = all(
        found.kind is Kind.FUNCTION
        and not (found.is_template or found.is_member or found.name.arguments is None)
        and _bare(found.unit.text_of(found.type_node) + found.decorations) == _bare(result)
        and not found.has_specifier("const")
        and _types(found.unit.spelling(found.name.arguments.span)) == _types(parameters)
        for found in declared
    )
    return [] if declared and fits else None


def _as_exact_lambda(unit: Unit, rest: Span, result: str, parameters: str) -> list[Edit] | None:
    code = unit.view(rest.start)
    token, opening = token_after(code, rest.start)
    end = (closing_bracket(code, opening.start) or rest.end) + 1 if token == "(" else rest.start
    block = code.find("{", end, rest.end)
    if block < 0 or closing_bracket(code, block) != rest.end - 1:
        return None
    if _types(unit.spelling(Span(rest.start, end)) or "()") != _types(parameters):
        return None
    if stated := _bare(code[end:block]):
        return [] if stated == _bare(f"->{result}") else None
    if result == "void":
        return None if re.search(r"\breturn\b\s*[^;\s]", code[block : rest.end]) else []
    return [editing.insert(unit, end, f"{'' if token == '(' else '()'} -> {result}")]


def _types(parameters: str) -> list[str]:
    """The types of a parameter list, without the names."""
    listed = Arguments.at(parameters, 0, types=True)
    written = [parameters[start:end] for start, end in (listed.items if listed else [])]
    name = r"(?<=[\w>*&])(?<!\bconst)\s*\b(?<!:)(?!(?:int|long|short|char|double|const)$)\w+$"
    return [_bare(re.sub(name, "", text)) for text in written if text != "void"]


def _bare(text: str) -> str:
    return "".join(text.split())
