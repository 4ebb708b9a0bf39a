"""What a function or an initialiser calls and touches. Runs in the worker."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from migrator.checks.loading import cursors
from migrator.checks.loading.cursors import (
    Cursor,
    children_of,
    is_pointer,
    is_reference,
    kind,
    place_of,
)
from migrator.checks.loading.dropped import lambda_runs, read_dropped
from migrator.checks.loading.facts import Body, FunctionCall, ObjectUse, Passed
from migrator.checks.loading.typenames import components
from migrator.syntax.cxx.tokens import (
    Location,
    Token,
    Tokens,
    closing,
    declaration_around,
    first_of,
    items,
    text_at,
    words,
)

_TRANSPARENT = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR")
_UNEVALUATED = ("CXX_UNARY_EXPR", "CXX_TYPEID_EXPR", "TYPEDEF_DECL", "TYPE_ALIAS_DECL")


class _Fate(Enum):
    """What becomes of an expression that names an object."""

    TOUCHED = auto()
    IGNORED = auto()
    RETURNED = auto()
    PASSED = auto()


@dataclass(frozen=True)
class _Node:
    cursor: Cursor
    parent: "_Node | None" = None
    passed: list[Passed] = field(default_factory=list)


class BodyReader:
    """Reads one function, one object's initialiser, or the member initialisers of one class."""

    def __init__(self, tokens: Tokens, owner: Cursor, place: Location) -> None:
        self.body = Body(cursors.qualified_name(owner), place, owner.extent.end.offset)
        self.callees: dict[str, Cursor] = {}
        self._tokens = tokens
        self._owner = owner
        self._seen: set[Token] = set()
        self._local_names: set[str] = set()
        self._parameters = [c for c in children_of(owner) if kind(c) == "PARM_DECL"]
        self._calls: list[tuple[FunctionCall, _Node]] = []
        if kind(owner) in cursors.CLASSES:
            self._read_members()
        elif kind(owner) == "VAR_DECL":
            self._read_variable(owner)
        else:
            self._read_function()
        self.body.calls += [replace(call, passed=tuple(node.passed)) for call, node in self._calls]
        self.body.calls.sort(key=lambda call: call.place)

    def _read_members(self) -> None:
        for child in children_of(self._owner):
            if kind(child) == "FIELD_DECL":
                self._read_variable(child)
            elif kind(child) == "CXX_BASE_SPECIFIER":
                self.body.calls.append(
                    FunctionCall(child.type.spelling.partition("<")[0], self.body.place)
                )

    def _read_variable(self, variable: Cursor) -> None:
        self._walk(variable)
        place = place_of(variable)
        if place and (index := self._tokens.find(place, variable.spelling)) is not None:
            value = declaration_around(self._tokens.of_file(place.file), index)[1]
            if value and not (is_reference(variable.type) and "(" not in words(value)):
                self.body.end = max(self.body.end, value[-1].offset + 1)
                read_dropped(self.body, place.file, value, self._seen, self._local_names)

    def _read_function(self) -> None:
        self._walk(self._owner)
        if self._owner.is_default_method():
            return  # an implicit one has the place of its class, whose tokens are not its body
        parent = self._owner.semantic_parent
        if kind(parent) in cursors.CLASSES:
            fields = (child for child in children_of(parent) if kind(child) == "FIELD_DECL")
            self._local_names.update(child.spelling for child in fields)
        place = self.body.place
        tokens = self._tokens.of_file(place.file)
        name = self._tokens.find(place, self._owner.spelling.partition("<")[0].lstrip("~"))
        if (name := self._tokens.find(place) if name is None else name) is None:
            return
        start = block = first_of(tokens, name, "{", ":", ";")
        if text_at(tokens, start) == ":":
            while text_at(tokens, block := first_of(tokens, block + 1, "{")) == "{":
                if text_at(tokens, block - 1) in (")", "}"):
                    break
                block = closing(tokens, block)
        if text_at(tokens, block) == "{":
            code = tokens[start : closing(tokens, block)]
            read_dropped(self.body, place.file, code, self._seen, self._local_names)

    def _walk(self, root: Cursor) -> None:
        pending = [_Node(root)]
        while pending:
            node = pending.pop()
            cursor, what = node.cursor, kind(node.cursor)
            place = place_of(cursor)
            if place is None or (what in (*cursors.CLASSES, *_UNEVALUATED) and node.parent):
                continue
            if what == "LAMBDA_EXPR" and not self._lambda_runs(place):
                continue
            if what in ("VAR_DECL", "PARM_DECL", "FIELD_DECL"):
                self._declare(cursor, place)
            elif what in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "MEMBER_REF"):
                self._refer(node, place)
            elif what == "CALL_EXPR":
                self._call(node, place)
            children = reversed(children_of(cursor))
            pending += [_Node(child, node) for child in children]

    def _lambda_runs(self, place: Location) -> bool:
        index = self._tokens.find(place, "[")
        return index is not None and lambda_runs(self._tokens.of_file(place.file), index)

    def _declare(self, variable: Cursor, place: Location) -> None:
        self._local_names.add(variable.spelling)
        if kind(variable) == "PARM_DECL" or any(
            kind(child) == "CALL_EXPR" for child in children_of(variable)
        ):
            return
        # libclang shows no constructor for a field, or for a class with a field of unknown type.
        if (index := self._tokens.find(place, variable.spelling)) is not None:
            head, value = declaration_around(self._tokens.of_file(place.file), index)
            count = len(items(value, 0)) if text_at(value, 0) in ("(", "{") else 0
            if text_at(value, 0) != "=":
                self.body.calls += [
                    FunctionCall(part.name, place, count=count, arguments=words(value))
                    for part in components(head)
                ]

    def _refer(self, node: _Node, place: Location) -> None:
        target = node.cursor.referenced
        what = kind(target)
        if what in ("", "OVERLOADED_DECL_REF", *cursors.FUNCTIONS):
            return
        self._seen.add(Token(target.spelling, place.offset))
        if what == "VAR_DECL" and not cursors.is_local(target):
            use = ObjectUse(cursors.qualified_name(target), place, target.get_usr())
            self._record(node, use, is_address=False)
        elif what == "PARM_DECL" and target in self._parameters:
            use = ObjectUse(target.spelling, place, parameter=self._parameters.index(target))
            self._record(node, use, is_address=is_pointer(target.type))

    def _record(self, node: _Node, use: ObjectUse, *, is_address: bool) -> None:
        fate, top, is_address = self._fate(node, is_address=is_address)
        if fate is _Fate.TOUCHED:
            self.body.uses.append(use)
        elif fate is _Fate.RETURNED:
            self.body.returned.append(use)
        elif fate is _Fate.PASSED and top.parent:
            top.parent.passed.append(Passed(_argument_index(top) or 0, use, is_address))

    def _call(self, node: _Node, place: Location) -> None:
        callee = node.cursor.referenced
        if kind(callee) not in cursors.FUNCTIONS or place_of(callee) is None:
            return
        # The location of a qualified call or a method call is not that of its name.
        named = next(iter(children_of(node.cursor)), None)
        if (
            kind(callee) != "CONSTRUCTOR"
            and named is not None
            and named.spelling == callee.spelling
        ):
            place = place_of(named) or place
        self._seen.add(Token(callee.spelling, place.offset))
        fate = self._fate(node, is_address=is_pointer(node.cursor.type))[0]
        call = FunctionCall(
            cursors.qualified_name(callee),
            place,
            callee.get_usr(),
            self._wanted(callee.get_definition()),
            count=len(list(node.cursor.get_arguments())),
            touches_result=fate is not _Fate.IGNORED,
        )
        self._calls.append((call, node))
        if kind(callee) == "CONSTRUCTOR":
            if not (callee.is_copy_constructor() or callee.is_move_constructor()):
                owner = callee.semantic_parent
                name = cursors.qualified_name(owner)
                self.body.calls.append(
                    FunctionCall(name, place, owner.get_usr(), self._wanted(owner))
                )

    def _wanted(self, definition: Cursor) -> str:
        if definition is None:
            return ""
        self.callees[cursors.key_of(definition)] = definition
        return cursors.key_of(definition)

    def _fate(self, node: _Node, *, is_address: bool) -> tuple[_Fate, _Node, bool]:
        """Climbs while the expression only designates the object, or is only its address."""
        while node.parent is not None:
            parent = node.parent.cursor
            what = kind(parent)
            is_field = what == "MEMBER_REF_EXPR" and kind(parent.referenced) == "FIELD_DECL"
            is_unary = what == "UNARY_OPERATOR"
            if is_unary and _is_address_of(parent, node.cursor):
                is_address = True
            elif is_field or (is_unary and is_address and _is_address_of(node.cursor, parent)):
                is_address = False
            elif what in ("MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR"):
                if what == "MEMBER_REF_EXPR" or not is_address:
                    return _Fate.TOUCHED, node, False
                is_address = False
            elif what not in _TRANSPARENT:
                return self._outcome(node, parent, is_address=is_address), node, is_address
            elif kind(parent.type) == "DEPENDENT":
                break  # what is left of an expression with an error
            elif kind(node.cursor.type).endswith("ARRAY") and is_pointer(parent.type):
                is_address = True
            node = node.parent
        return _Fate.IGNORED if is_address else _Fate.TOUCHED, node, is_address

    def _outcome(self, node: _Node, parent: Cursor, *, is_address: bool) -> _Fate:
        what = kind(parent)
        if what == "RETURN_STMT" and kind(self._owner) in cursors.FUNCTIONS:
            if is_address or is_reference(self._owner.result_type):
                return _Fate.RETURNED
        if what == "CALL_EXPR" and (index := _argument_index(node)) is not None:
            callee = parent.referenced
            parameters = list(callee.get_arguments())
            if index < len(parameters) and place_of(callee) is not None:
                if is_address or is_reference(parameters[index].type):
                    return _Fate.PASSED
        if (
            what == "VAR_DECL"
            and cursors.is_local(parent)
            and kind(node.cursor) != "UNARY_OPERATOR"
        ):
            return _Fate.TOUCHED
        is_bound = what in ("VAR_DECL", "FIELD_DECL") and is_reference(parent.type)
        if what == "CONSTRUCTOR":
            children = children_of(parent)
            member = children[children.index(node.cursor) - 1]
            is_bound = kind(member) == "MEMBER_REF" and is_reference(member.referenced.type)
        return _Fate.IGNORED if is_address or is_bound else _Fate.TOUCHED


def _is_address_of(pointer: Cursor, pointee: Cursor) -> bool:
    target = pointer.type.get_canonical().get_pointee()
    return is_pointer(pointer.type) and bool(target == pointee.type.get_canonical())


def _argument_index(node: _Node) -> int | None:
    """Which parameter of a plain function, method or constructor the expression is passed to."""
    call = node.parent.cursor if node.parent else None
    if call is None or kind(call.referenced) not in cursors.FUNCTIONS:
        return None
    if call.referenced.spelling.startswith("operator"):
        return None
    extents = [argument.extent for argument in call.get_arguments()]
    return extents.index(node.cursor.extent) if node.cursor.extent in extents else None
