"""What can hold a THCState, and the edits that delete it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from migrator.core.fixes import Change, Edit, Fix, Note, Span, Unfixable
from migrator.core.memo import cached_property
from migrator.program.cxx.statements import semicolon_after
from migrator.program.project import Project
from migrator.rule.editing import delete_item, delete_statement, replace, splice
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.declarations import Declaration, Kind
from migrator.syntax.cxx.lexical import (
    closing_bracket,
    enclosing_bracket,
    token_after,
    token_before,
)
from migrator.syntax.cxx.parsing import span_of

_ACCESSOR = re.compile(r"\{ ?((static )?(THCState|auto)\b[^;{}]*; ?)?return [^;{}]*; ?\}")
# PyTorch's own ffi example put this line above `extern THCState *state;`, and it was widely copied.
_ABOUT_THE_STATE = re.compile(r"(?mi)^[ \t]*// *(this )?symbol [\w ]*resolved[\w ]* libs\.? *\n\Z")
_MAY_FILL = re.compile(r"\s*(>|\{|\w+\s*(\[[^\]]*\]\s*)?(=?\s*\{\s*[^}\s]|\())")
_UNTYPED_LIST_WITH_NULL = re.compile(r"[(,=]\s*\{(?:[^{};]*,)?\s*(NULL|nullptr|0)\s*,")
_MAX_NOTES = 5


@dataclass(eq=False)
class HolderGroup:
    """One holder, until it is merged with those that it exchanges the pointer with."""

    changes: list[Change] = field(default_factory=list)
    obstacles: list[Note] = field(default_factory=list)
    merged_into: "HolderGroup | None" = None

    @property
    def root(self) -> "HolderGroup":
        group = self
        while group.merged_into is not None:
            group = group.merged_into
        return group

    def merge(self, other: "HolderGroup") -> None:
        large, small = sorted((self.root, other.root), key=lambda group: -len(group.changes))
        if large is not small:
            large.changes += small.changes
            large.obstacles += small.obstacles
            small.merged_into = large

    def add(self, *changes: Change) -> None:
        self.root.changes += changes

    def block(self, name: Name, reason: str) -> None:
        self.root.obstacles.append(name.note(reason))

    @contextmanager
    def guarded(self, name: Name) -> Iterator[None]:
        """An edit that cannot be made becomes an obstacle."""
        try:
            yield
        except Unfixable as reason:
            self.block(name, str(reason))

    @cached_property
    def fix(self) -> Fix | None:
        return None if self.obstacles else Fix(tuple(dict.fromkeys(self.changes)))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = sorted(set(self.obstacles), key=lambda note: (note.path, note.offset, note.message))
        return tuple(notes[:_MAX_NOTES])


def delete_declaration(declaration: Declaration) -> Edit:
    unit, span = declaration.unit, declaration.span
    if len(declaration.node.children_by_field_name("declarator")) > 1:
        raise Unfixable("declared together with another name")
    parent = declaration.node.parent
    if parent is not None and parent.type in ("linkage_specification", "template_declaration"):
        span = span_of(parent)
    if macro := unit.macro_at(span.start):
        span = Span(span.start, min(span.end, macro.body.end))
    elif unit.code[span.end - 1] not in ";}":
        raise Unfixable("declared in a way that cannot simply be deleted")
    edit = delete_statement(unit, span)
    remark = _ABOUT_THE_STATE.search(unit.text, max(0, edit.start - 200), edit.start)
    return replace(unit, Span(remark.start(), edit.end), edit.text) if remark else edit


def is_accessor(function: Declaration) -> bool:
    """Whether the function takes nothing, and does nothing but fetch the state and return it."""
    arguments = function.name.arguments
    if arguments is None or any(function.unit.spelling(i) != "void" for i in arguments.items):
        return False
    return function.body is None or bool(_ACCESSOR.fullmatch(function.unit.text_of(function.body)))


def positional_use(project: Project, member: Declaration) -> Name | None:
    """Where a class with no constructor may be initialised by position, which would shift."""
    owner = member.owner
    if any(d.kind is Kind.FUNCTION for d in project.declarations(member.unit, owner)):
        return None
    for use in project.uses(project.visible(member.unit), owner):
        is_definition = use.before in ("struct", "class") and use.after in ("{", ":", ";")
        if not is_definition and _MAY_FILL.match(use.code, use.span.end):
            return use
    # In `take({NULL, 4})` nothing names the class.
    for unit in project.visible(member.unit):
        if found := _UNTYPED_LIST_WITH_NULL.search(unit.code):
            return Name(unit, found[1], found.start(1))
    return None


def delete_argument(call: Name, items: Arguments, index: int, *, declares: bool) -> list[Edit]:
    if declares and len(items.items) == 1 and call.code[items.opening] == "(":
        # `Pool pool();` would declare a function.
        return [replace(call.unit, Span(call.span.end, items.closing + 1), "")]
    return delete_item(call.unit, items, index)


def member_initialiser(name: Name) -> Arguments | None:
    """The brackets of `name(value)` in a constructor's initialiser list."""
    node = name.unit.node_at(name.span)
    if node is None or node.parent is None or node.parent.type != "field_initializer":
        return None
    return Arguments.after(name.code, name.span.end, "(", "{")


def delete_initialiser(name: Name, brackets: Arguments) -> list[Edit]:
    following, span = token_after(name.code, brackets.closing + 1)
    if following == ",":
        return splice(name.unit, Span(name.offset, token_after(name.code, span.end)[1].start), [])
    separator = token_before(name.code, name.offset)[1]
    start = token_before(name.code, separator.start)[1].end
    return splice(name.unit, Span(start, brackets.closing + 1), [])


def capture_list(name: Name) -> tuple[Arguments, int] | None:
    items = Arguments.around(name.code, name.offset, "[")
    node = items and name.unit.node_around(Span(items.opening, items.opening + 1))
    if not items or not node or node.type != "lambda_capture_specifier":
        return None
    spellings = [name.unit.spelling(item).lstrip("& ") for item in items.items]
    return (items, spellings.index(name.word)) if name.word in spellings else None


def lazy_initialisation(name: Name) -> Span | None:
    """All of `if (!state) state = ...;`, if `name` is the one in its condition."""
    code, word = name.code, name.word
    opening = enclosing_bracket(code, name.offset)
    if opening is None or (keyword := token_before(code, opening))[0] != "if":
        return None
    test = rf"\(\s*(!\s*{word}|{word}\s*==\s*(NULL|nullptr|0))\s*\)\s*"
    body = rf"{word}\s*=[^;{{}}]*;"
    match = re.compile(rf"{test}({body}|\{{\s*{body}\s*\}})(?!\s*else\b)").match(code, opening)
    return Span(keyword[1].start, match.end()) if match else None


def discarding_statement(name: Name) -> Span | None:
    """All of `(void)state;`, `UNUSED(state);` or `THCudaShutdown(state);`."""
    start = max(0, name.whole.start - 60)
    head = re.search(
        r"(\(\s*void\s*\)\s*\(?|\b(\w*UNUSED\w*|THCudaInit|THCudaShutdown|THCState_free)\s*\()\s*\Z",
        name.code[start : name.whole.start],
    )
    if head is None:
        return None
    end: int | None = name.whole.end - 1
    if head[1].endswith("("):
        end = closing_bracket(name.code, start + head.end(1) - 1)
    semicolon = semicolon_after(name.unit, Span(name.offset, end + 1)) if end else None
    return Span(start + head.start(), semicolon.end) if semicolon else None
