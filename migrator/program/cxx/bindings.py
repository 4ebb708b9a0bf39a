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
    if call.arguments is None or "__VA_ARGS__" in call.unit.spelling(call.arguments.span):
        return found
    count = len(call.arguments.items)
    # The defaults may stand in a declaration only.
    return [f for f in found if f.accepts(count)] or [
        f for f in found if count < len(f.parameters.items) and _has_defaults(project, call)
    ]


def _named(project: Project, binary: Linked, name: Name) -> list[Function]:
    found = [f for f in definitions(project, binary, name.word) if f.name != name]
    found = found or _pasted(project, binary, name)
    if not found:
        return []
    visible = project.visible(name.unit)
    found = [f for f in found if f.unit in visible or not f.is_internal]
    if name.access is not None:
        return [f for f in found if f.may_be_member]
    if name.scopes:
        return [f for f in found if f.scopes[-len(name.scopes) :] == name.scopes]
    return [f for f in found if f.is_internal] or found


def _pasted(project: Project, binary: Linked, name: Name) -> list[Function]:
    """The definitions in TH's generic style that `name` may mean: `nn_(add)(...)`, or `nn_(...)`
    where a macro completes the name."""
    word = name.word
    for cut in (i + 1 for i, letter in enumerate(word) if letter == "_"):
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
    return any(
        use != call and use.arguments and re.search(r"\w\s*=[^=]", use.unit.spelling(use.whole))
        for use in project.uses(project.closure(call.unit), call.word)
    )


def _bound_in(project: Project, binary: Linked, unit: Unit) -> Iterator[tuple[Function, str]]:
    for binder in sorted(names(unit, *_BINDERS), key=lambda name: name.span):
        if unit.is_disabled(binder.offset) or unit.is_for_old_torch(binder.offset):
            continue
        items = _binder_arguments(binder)
        if len(items) < 2 or not _NAMED_BY_MACRO.match(unit.code, items[0].start):
            continue
        written = _BOUND_NAME.search(unit.text, *items[0])
        # The older `impl` takes a dispatch key before the function.
        for item in items[1 : 3 if binder.word == "impl" else 2]:
            for function in _functions_of(project, binary, binder, item):
                yield function, written[1] if written else function.name.word


def _binder_arguments(binder: Name) -> list[Span]:
    if binder.word != "RegisterOperators":
        return binder.argument_spans if binder.access else []
    call = binder if binder.arguments else binder.next_name
    return call.argument_spans if call else []


def _functions_of(project: Project, binary: Linked, binder: Name, item: Span) -> Iterator[Function]:
    code = binder.code
    if code[item.start] == "[":
        if function := lambda_at(binder, item.start):
            yield function
        return
    # Any name will do: the function may be wrapped in a cast, `TORCH_FN` or `overload_cast`.
    for name in names_in(binder.unit, item):
        if token_after(code, name.head_end)[0] not in ("(", "::"):
            for bound in _through_macro(project, name):
                yield from (f for f in _named(project, binary, bound) if not f.runs_on_device)


def _through_macro(project: Project, name: Name) -> Iterable[Name]:
    if not name.is_macro_parameter:
        return [name]
    given = macro_arguments(project, name)
    return filter(None, (Name.ending_at(unit, item.end, item.start) for unit, item in given))
