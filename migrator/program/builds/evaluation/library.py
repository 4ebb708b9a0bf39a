"""What is known of builtins, the standard library and PyTorch, without importing any of them."""

import ast
import posixpath
import re
import shlex
import textwrap
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from migrator.catalogue.target import target
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation import containers, paths
from migrator.program.builds.evaluation.conditions import Guard
from migrator.program.builds.evaluation.state import State
from migrator.program.builds.evaluation.values import (
    HOLE,
    Either,
    Imported,
    Item,
    Items,
    Table,
    Text,
    Unknown,
    Value,
    chosen,
    either,
    made_from,
)
from migrator.program.builds.toolkit import TOOLKIT_VERSION, toolkit_is
from migrator.syntax.python.tree import Tree

API = "torch.utils.cpp_extension"
_REMOVED = lazy_regex(r"torch\.utils\.ffi\b.*")
_PRESENT = lazy_regex(
    rf"setuptools(\.setup|\.Extension)?|torch(\.utils|\.__version__|\.version)?"
    rf"|{API}(\.(load|load_inline|(Cpp|CUDA|Build)Extension|CUDA_HOME))?"
)
PARSES_VERSION = lazy_regex(r".*\.(?:(?:Loose|Strict|Torch)?Version|parse_version|version\.parse)")
_VERSION = lazy_regex(r"""(?:[\w.]+\()?[(\["']*\d[\d., ]*["'\])]*""")
_RUNS_NVCC = lazy_regex(r"\bnvcc(?: -V| --version|$)")
PYTHON_MINORS = range(10, 16)
_CONSTANTS: dict[str, object] = {
    "os.sep": "/",
    "os.path.sep": "/",
    "os.pardir": "..",
    "os.path.pardir": "..",
    "os.curdir": ".",
    **{f"re.{name}": int(flag) for name, flag in re.RegexFlag.__members__.items()},
}
_PURE: dict[str, Callable[..., object]] = {
    "int": int,
    "float": float,
    "len": len,
    "range": range,
    "min": min,
    "max": max,
    "shlex.split": shlex.split,
    "textwrap.dedent": textwrap.dedent,
    "fnmatch.fnmatch": fnmatchcase,
}
_STARRED = ("glob.glob", "pathlib.Path", "distutils.core.setup", "torch.utils.ffi.create_extension")
_POSITIONS = {"major": 0, "minor": 1, "micro": 2}


def exists(name: str) -> bool | None:
    """Whether the target has this module, or member of one."""
    return False if _REMOVED.fullmatch(name) else True if _PRESENT.fullmatch(name) else None


def exports(module: str, name: str) -> bool:
    """Whether `from module import *` brings a name that matters here."""
    is_path = module == "os.path" and name in posixpath.__all__
    return is_path or bool(exists(f"{module}.{name}")) or f"{module}.{name}" in _STARRED


def imported(state: State, name: str) -> Value:
    def on_target(value: Value) -> Value:
        return either(state.guard("the target", target=True, default=True), value, state.unknown())

    match name:
        case "torch.__version__" | "torch.version.__version__":
            found: Value = Text(state.at, release := ".".join(map(str, target().torch)), "version")
            for label in ("cpu", "cu{}{}".format(*target().cuda)):
                labelled = Text(state.at, f"{release}+{label}", "version")
                found = either(state.guard(label, default=label != "cpu"), labelled, found)
            return on_target(found)
        case "torch.version.cuda":
            version = on_target(state.made(".".join(map(str, target().cuda))))
            return either(state.guard(name, default=True), version, state.made(None))
        case "torch.version.hip" | "torch.utils.cpp_extension.ROCM_HOME":
            return either(state.guard("ROCm", default=False), state.unknown(), state.made(None))
        case "torch.utils.cpp_extension.CUDA_HOME":
            return either(state.guard(name, default=True), state.made(f"/{HOLE}"), state.made(None))
        case "sys.version_info":
            found, *others = (state.made((3, minor, 0)) for minor in PYTHON_MINORS)
            for index, other in enumerate(others):
                found = either(state.guard((name, index)), other, found)
            return found
        case "sys.argv":
            plain = state.made(["setup.py", *state.invocation.options, "install"])
            return either(state.guard(name, default=False), state.unknown(), plain)
        case "os.environ":
            return state.environment
    return state.made(_CONSTANTS[name]) if name in _CONSTANTS else Imported(state.at, name)


def member(state: State, owner: Value, name: str) -> Value:
    match owner:
        case Imported():
            return imported(state, f"{owner.name}.{name}")
        case Table(is_object=True):
            return containers.entry(state, owner, state.made(name), state.unknown())
        case Text(kind="path") if found := paths.member(state, owner, name):
            return found
        case Text(kind="version") if name in ("release", "version", *_POSITIONS):
            numbers = state.computed(containers.release, owner)
            return member(state, numbers, name) if name in _POSITIONS else numbers
        case Items() if name in _POSITIONS:
            return containers.subscript(state, owner, state.made(_POSITIONS[name]))
        case Items() | Table():
            # A method that is kept for later.
            state.forget(owner)
    return state.unknown(owner)


def call(state: State, name: str, given: list[Value], named: dict[str, Value]) -> Value | None:
    """None for a function that is not known."""
    yes, no = state.made(True), state.made(False)
    match name, given:
        case "torch.cuda.is_available", []:
            return either(state.guard(name, default=state.invocation.has_gpu), yes, no)
        case "os.getenv", _:
            return containers.method(state, state.environment, "get", given, named)
        case "str", [value]:
            return state.computed(str, value, holes=True)
        case "bool", [value]:
            return state.branch(state.truth(value), lambda: yes, lambda: no)
        case "hasattr", [Imported(name=owner), Text(value=text)] if (
            answer := exists(f"{owner}.{text}")
        ) is not None:
            return either(state.guard((owner, text), answer, answer), yes, no)
        case "isinstance", [value, Imported(name="str" | "list" | "dict" as kind)]:
            return state.each(lambda value: _is_instance(state, value, kind), value)
        case "setattr", [owner, key, value]:
            return containers.set_entry(state, owner, key, value)
        case "dict", _:
            return containers.table_of(state, [*given, Table(state.at, dict(named.items()))])
        case "any" | "all", [values]:
            return _quantified(state, values, is_any=name == "any")
        case _, [text] if PARSES_VERSION.fullmatch(name):
            version = state.computed(lambda text: text + "", text)
            return state.each(
                lambda v: replace(v, kind="version") if isinstance(v, Text) else v, version
            )
        case "re.search" | "re.match" | "re.findall", [Text(value=pattern), _, *_]:
            # A group that is repeated can take for ever.
            if not re.search(r"\)[*+{]", pattern):
                return state.computed(partial(_searched, name), *given, *named.values())
        case _ if name in _PURE and not named:
            return state.computed(_PURE[name], *given)
    return _of_sequences(state, name, given) or paths.call(state, name, given, named)


def of_toolkit(state: State, test: ast.Compare, answer: Value) -> Value:
    """A version that is read from nvcc is unknown, but its name or its command gives it away."""
    if not isinstance(answer, Unknown):
        return answer
    left, right = _sides(state.at.tree, test)
    if "minor" in left.lower() or not _VERSION.fullmatch(right):
        return answer
    texts = (value.value for value in made_from(answer) if isinstance(value, Text))
    if not TOOLKIT_VERSION.search(left) and not any(map(_RUNS_NVCC.search, texts)):
        return answer
    holds = toolkit_is(ast.unparse(test).removeprefix(left).removesuffix(right).strip(), right)
    if holds is None:
        return answer
    return either(state.guard(test, holds, holds), state.made(True), state.made(False))


@remembered
def _sides(tree: Tree, test: ast.Compare) -> tuple[str, str]:
    return ast.unparse(test.left), ast.unparse(test.comparators[0])


def _searched(function: str, pattern: str, text: str, flags: int = 0) -> object:
    """A match is the tuple of its groups."""
    try:
        found = getattr(re, function.removeprefix("re."))(pattern, text, flags)
    except re.error as error:
        raise ValueError from error
    return (found[0], *found.groups()) if isinstance(found, re.Match) else found


def _of_sequences(state: State, name: str, given: list[Value]) -> Value | None:
    match name, given:
        case "copy.copy" | "copy.deepcopy", [value]:
            return copied(state, value, is_deep=name == "copy.deepcopy")
        case "sum", [lists, Items(items=[])]:
            return _chained(state, state.items(lists))
        case "itertools.chain.from_iterable", [lists]:
            return _chained(state, state.items(lists))
        case "list" | "itertools.chain" | "tuple" | "set" | "sorted" | "reversed", _:
            found = _chained(state, list(map(Item, given)))
            is_ordered = all(getattr(value, "kind", list) is not set for value in given)
            kinds = {"list": list, "itertools.chain": list, "tuple": tuple}
            return replace(found, kind=kinds.get(name, set) if is_ordered else set)
        case ("enumerate", [_]) | ("zip", _):
            columns = [state.items(value) for value in given]
            is_plain = not any(i.when or i.is_many for column in columns for i in column)
            is_plain &= all(getattr(value, "kind", list) is not set for value in given)
            if name == "enumerate":
                numbers = range(len(columns[0]))
                columns.insert(
                    0, [Item(state.made(n) if is_plain else state.unknown()) for n in numbers]
                )
            elif not is_plain:
                return None
            rows = zip(*columns, strict=False)
            tuples = [
                row[-1]._replace(value=Items(state.at, [Item(i.value) for i in row], tuple))
                for row in rows
            ]
            return Items(state.at, tuples)
    return None


def copied(state: State, value: Value, *, is_deep: bool) -> Value:
    def inner(part: Value) -> Value:
        return copied(state, part, is_deep=True) if is_deep else part

    state.step()
    if isinstance(value, Items):
        return replace(value, items=[i._replace(value=inner(i.value)) for i in value.items])
    if isinstance(value, Table):
        return replace(value, entries={key: inner(v) for key, v in value.entries.items()})
    if isinstance(value, Either):
        yes, no = (copied(state, side, is_deep=is_deep) for side in (value.yes, value.no))
        return replace(value, yes=yes, no=no)
    return value


def _chained(state: State, lists: list[Item]) -> Items:
    items = [i._replace(when=i.when | each.when) for each in lists for i in state.items(each.value)]
    return Items(state.at, items, inputs=tuple(each.value for each in lists))


def _quantified(state: State, values: Value, *, is_any: bool) -> Value:
    found = state.made(not is_any)
    for item in state.items(values):
        test = state.truth(item.value)
        if test is is_any or isinstance(test, Guard):
            deciding = [test if is_any else ~test] if isinstance(test, Guard) else []
            found = chosen(item.when.union(deciding), state.made(is_any), found)
    return found


def _is_instance(state: State, value: Value, kind: str) -> Value:
    match value:
        case Text(kind="str") | Table(is_object=False):
            return state.made(kind == ("str" if isinstance(value, Text) else "dict"))
        case Items() if value.kind is list or kind != "list":
            return state.made(kind == "list")
    return state.unknown(value)
