"""The functions of a binary that Python calls, and the functions that a call may reach."""

import re
from collections.abc import Iterable, Iterator

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.linking import Linked, definitions
from migrator.program.cxx.scopes import macro_arguments
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, names, names_in
from migrator.syntax.cxx.functions import Function, lambda_at
from migrator.syntax.cxx.lexical import token_after
from migrator.syntax.cxx.unit import Unit

_BINDERS = ("def", "def_static", "impl", "op", "RegisterOperators")
_BOUND_NAME = lazy_regex(r'"(?:\w+::)?(\w+)')
_NAMED_BY_MACRO = lazy_regex(r'"|#|TORCH_SELECTIVE_|(\w+::)*schema\b')


def entry_points(project: Project, binary: Linked) -> list[Function]:
    """What `m.def`, `TORCH_LIBRARY` or `RegisterOperators` binds. A lambda is named `def`."""
    return list(python_names(project, binary))


@remembered
def python_names(project: Project, binary: Linked) -> dict[Function, list[str]]:
    """Each entry point, with the names under which Python finds it."""

    found: dict[Function, list[str]] = {}
    for unit in binary.files:
        for function, name in _bound_in(project, binary, unit):
            found.setdefault(function, []).append(name)
    return found


@remembered
def callees(project: Project, binary: Linked, call: Name) -> list[Function]:
    """The binary's definitions that `call` may mean; overloads are told apart only by count."""

    if call.word == "apply" and call.scopes and not definitions(project, binary, "apply"):
        # `torch::autograd::Function`, whose `forward` takes the context first.
        forwards = definitions(project, binary, "forward")
        return [f for f in forwards if f.scopes[-1:] == call.scopes[-1:]]
    found = _named(project, binary, call)
    if not found or call.arguments is None:
        return found
    if call.unit.code.find("__VA_ARGS__", *call.arguments.span) >= 0:
        return found
    count = len(call.arguments.items)
    # The defaults may stand in a declaration only.
    if fitting := [f for f in found if f.accepts(count)]:
        return fitting
    longer = [f for f in found if count < len(f.parameters.items)]
    return longer if longer and _has_defaults(project, call) else []


def _named(project: Project, binary: Linked, name: Name) -> list[Function]:
    found = [f for f in definitions(project, binary, name.word) if f.name != name]
    found = found or _pasted(project, binary, name)
    if not found:
        return []
    found = [f for f in found if not f.is_internal or f.unit in project.visible(name.unit)]
    if name.access is not None:
        return [f for f in found if f.may_be_member]
    if name.scopes:
        return [f for f in found if f.scopes[-len(name.scopes) :] == name.scopes]
    return [f for f in found if f.is_internal] or found


def _pasted(project: Project, binary: Linked, name: Name) -> list[Function]:
    """The definitions in TH's generic style that `name` may mean: `nn_(add)(...)`, or `nn_(...)`
    where a macro completes the name."""
    word = name.word
    for cut in (underscore.end() for underscore in re.finditer("_", word)):
        found = [f for f in definitions(project, binary, word[cut:]) if f.has_pasted_name]
        found = found or [
            function
            for function in definitions(project, binary, word[:cut])
            if any(m.parameters is None for _, m in project.macros(function.unit, word[:cut]))
        ]
        if found:
            return found
    return []


def _has_defaults(project: Project, call: Name) -> bool:
    files = (unit for unit in project.closure(call.unit) if call.word in unit.words)
    return any(use != call for unit in files for use in _with_defaults(unit, call.word))


@remembered
def _with_defaults(unit: Unit, word: str) -> list[Name]:
    listed = (n for n in names(unit, word) if n.arguments and not unit.is_for_old_torch(n.offset))
    return [name for name in listed if re.search(r"\w\s*=[^=]", unit.spelling(name.whole))]


def _bound_in(project: Project, binary: Linked, unit: Unit) -> Iterator[tuple[Function, str]]:
    for written, bound in _bound(unit):
        if isinstance(bound, Function):
            yield bound, written or bound.name.word
            continue
        for name in _through_macro(project, bound):
            for function in _named(project, binary, name):
                if not function.runs_on_device:
                    yield function, written or function.name.word


@remembered
def _bound(unit: Unit) -> Iterator[tuple[str, Function | Name]]:
    """Each lambda, and each name that may be a function's, after the name for Python if any."""
    for binder in sorted(names(unit, *_BINDERS), key=lambda name: name.span):
        if unit.is_disabled(binder.offset) or unit.is_for_old_torch(binder.offset):
            continue
        items = _binder_arguments(binder)
        if len(items) < 2 or not _NAMED_BY_MACRO.match(unit.code, items[0].start):
            continue
        written = _BOUND_NAME.search(unit.text, *items[0])
        # The older `impl` takes a dispatch key before the function.
        for item in items[1 : 3 if binder.word == "impl" else 2]:
            yield from ((written[1] if written else "", each) for each in _given(binder, item))


def _binder_arguments(binder: Name) -> list[Span]:
    if binder.word != "RegisterOperators":
        return binder.argument_spans if binder.access else []
    call = binder if binder.arguments else binder.next_name
    return call.argument_spans if call else []


def _given(binder: Name, item: Span) -> Iterator[Function | Name]:
    code = binder.code
    if code[item.start] == "[":
        if function := lambda_at(binder, item.start):
            yield function
        return
    # Any name will do: the function may be wrapped in a cast, `TORCH_FN` or `overload_cast`.
    for name in names_in(binder.unit, item):
        if token_after(code, name.head_end)[0] not in ("(", "::"):
            yield name


def _through_macro(project: Project, name: Name) -> Iterable[Name]:
    if not name.is_macro_parameter:
        return [name]
    given = macro_arguments(project, name)
    return filter(None, (Name.ending_at(unit, item.end, item.start) for unit, item in given))
