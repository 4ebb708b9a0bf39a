"""`os.path`, `pathlib`, `glob` and `open`, on the files of the script's own project."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation.conditions import ALWAYS, NEVER, Guard, Test
from migrator.program.builds.evaluation.state import State
from migrator.program.builds.evaluation.values import HOLE, Item, Items, Text, Value, chosen, either
from migrator.sources.ignores import repository_root

_ON_KNOWN_TEXT = ("dirname", "basename", "split", "splitext", "isabs")
_PURE_MEMBERS = ("name", "stem", "suffix", "parts", "parent", "parents")
_PURE_METHODS = ("with_suffix", "with_name", "with_stem", "relative_to", "match")
_EXISTS = {"exists": (True, False), "isfile": (False,), "isdir": (True,)}
_PRUNES = lazy_regex(r"\[:\]|\.(?:remove|clear|pop)\(|\bdel\b")


def call(state: State, name: str, given: list[Value], named: dict[str, Value]) -> Value | None:
    """None if it is no function of theirs."""
    module, _, function = name.rpartition(".")
    match name, given:
        case "os.path.join", _:
            return state.computed(_join, *given, holes=True)
        case "os.path.abspath" | "os.path.realpath", [path]:
            return state.computed(state.absolute, path, holes=True)
        case "os.path.normpath" | "os.fspath", [path]:
            return state.computed(
                str if function == "fspath" else posixpath.normpath, path, holes=True
            )
        case "os.path.relpath", [path, *start]:
            ends = (path, *start, *named.values(), state.folder)[:2]
            return state.computed(lambda *e: posixpath.relpath(*map(state.absolute, e)), *ends)
        case _, [path] if module == "os.path" and function in _ON_KNOWN_TEXT:
            return state.computed(getattr(posixpath, function), path)
        case _, [path] if module == "os.path" and function in _EXISTS:
            return _on_disk(state, path, lambda _, at: _exists(state, at, _EXISTS[function]))
        case "os.getcwd" | "pathlib.Path.cwd", []:
            return _as_path(state, state.folder) if function == "cwd" else state.folder
        case "os.chdir", [path]:
            folder = state.computed(state.absolute, path, holes=True)
            state.folder = chosen(state.when, folder, state.folder)
            return state.made(None)
        case "pathlib.Path" | "pathlib.PurePath" | "pathlib.PosixPath", _:
            return joined(state, *given)
        case "glob.glob" | "glob.iglob", [pattern] if named.keys() <= {"recursive"}:
            is_deep = bool(named) and state.truth(named["recursive"]) is not False
            return state.each(lambda text: _glob(state, text, is_deep=is_deep), pattern)
        case "os.listdir", _:
            return _on_disk(state, (*given, state.folder)[0], lambda t, at: _names(state, t, at))
        case "os.walk", [top]:
            return _on_disk(state, top, lambda t, at: Items(state.at, list(_walk(state, t, at))))
        case "open" | "io.open" | "codecs.open", [path, *_]:
            return _on_disk(state, path, lambda _, at: _opened(state, at))
    return None


def joined(state: State, *parts: Value) -> Value:
    text = state.computed(lambda *all: str(PurePosixPath(_join("", *all))), *parts, holes=True)
    return _as_path(state, text)


def member(state: State, path: Text, name: str) -> Value | None:
    if name not in _PURE_MEMBERS:
        return None
    if name == "parents" and path.is_known:
        above = map(str, PurePosixPath(path.value).parents)
        return Items(state.at, [Item(replace(path, value=folder)) for folder in above])
    return _pure(state, path, lambda pure: getattr(pure, name))


def method(state: State, path: Text, name: str, given: list[Value]) -> Value | None:
    match name, given:
        case "resolve" | "absolute", []:
            return _as_path(state, state.computed(state.absolute, path, holes=True))
        case "as_posix", []:
            return replace(path, kind="str")
        case "joinpath", _:
            return joined(state, path, *given)
        case ("glob" | "rglob", [_]) | ("iterdir", []):
            steps = {"glob": [], "rglob": ["**"], "iterdir": ["*"]}[name]
            pattern = joined(state, path, *map(state.made, steps), *given)
            return state.each(lambda text: _glob(state, text, is_deep=True), pattern)
        case "exists" | "is_file" | "is_dir", []:
            return call(state, f"os.path.{name.replace('_', '')}", [path], {})
        case "open" | "read_text", _:
            file = _on_disk(state, path, lambda _, at: _opened(state, at))
            return replace(file, kind="str") if name != "open" and isinstance(file, Text) else file
        case _ if name in _PURE_METHODS:
            return _pure(state, path, lambda pure, *rest: getattr(pure, name)(*rest), *given)
    return None


def is_in_project(state: State, path: str) -> bool:
    """What lies outside differs from one machine to the next."""
    top = repository_root(state.home) or Path(
        *state.home.parts[: max(3, len(state.home.parts) - 3)]
    )
    return HOLE not in path and "\0" not in path and Path(path).is_relative_to(top)


def _pure(state: State, path: Text, ask: Callable[..., object], *given: Value) -> Value:
    answers = []

    def answer(text: str, *rest: object) -> object:
        answers.append(ask(PurePosixPath(text), *rest))
        return str(answers[-1]) if isinstance(answers[-1], PurePosixPath) else answers[-1]

    result = state.computed(answer, path, *given)
    return _as_path(state, result) if answers and isinstance(answers[0], PurePosixPath) else result


def _as_path(state: State, text: Value) -> Value:
    return state.each(lambda t: replace(t, kind="path") if isinstance(t, Text) else t, text)


def _join(*parts: str) -> str:
    # A last part that is unknown may be absolute, and then replaces the others.
    if parts[-1] == HOLE:
        return HOLE
    starts = [index for index, part in enumerate(parts) if os.path.isabs(part)]  # noqa: PTH117
    return posixpath.join(*parts[max(starts, default=0) :])


def _on_disk(state: State, path: Value, look: Callable[[Text, Path], Value]) -> Value:
    def apply(text: Value) -> Value:
        if isinstance(text, Text) and is_in_project(state, at := state.absolute(text.value)):
            return look(text, Path(at))
        return state.unknown(text)

    return state.each(apply, path)


def _exists(state: State, path: Path, kinds: tuple[bool, ...]) -> Value:
    is_folder = state.files.entries(path.parent).get(path.name)
    if is_folder is not None and not is_folder and path.suffix:
        return state.made(False in kinds)
    # A build makes files and folders, and an archive leaves some out.
    guard = state.guard((path, kinds), default=is_folder in kinds)
    return either(guard, state.made(True), state.made(False))


def _opened(state: State, path: Path) -> Value:
    script = state.files.read(path)
    return Text(state.at, script.text, "file") if script else state.unknown()


def _names(state: State, folder: Text, at: Path, kinds: tuple[bool, ...] = (True, False)) -> Items:
    names = (name for name, is_folder in state.files.entries(at).items() if is_folder in kinds)
    pattern = f"{at.as_posix()}/*"
    return Items(
        state.at, [Item(state.made(name), ALWAYS, pattern) for name in names], set, inputs=(folder,)
    )


def _walk(state: State, top: Text, at: Path) -> Iterator[Item]:
    folders = _names(state, top, at, (True,))
    row = [replace(top, kind="str"), folders, _names(state, top, at, (False,))]
    yield Item(Items(state.at, list(map(Item, row)), tuple))
    # The loop's body may keep the walk out of a folder.
    entered = {Guard(Test())} if _PRUNES.search(state.at.tree.script.text) else set()
    for name, is_folder in state.files.entries(at).items():
        if is_folder and name != ".git" and not (at / name).is_symlink():
            below = Text(state.at, posixpath.join(top.value, name), inputs=(top,))
            yield from (i._replace(when=i.when | entered) for i in _walk(state, below, at / name))


def _glob(state: State, pattern: Value, *, is_deep: bool) -> Value:
    if not isinstance(pattern, Text):
        return state.unknown(pattern)
    pattern = replace(pattern, value=pattern.value.replace("\\", "/"))
    whole = state.absolute(pattern.value)
    if not is_in_project(state, whole):
        some = replace(pattern, value=re.sub(r"\*\*/|\[.*?\]|[*?]", HOLE, pattern.value))
        return Items(state.at, [Item(some, frozenset({Guard(Test())}), whole, is_many=True)])
    # The name of the project's own folder may hold a bracket.
    own = os.path.commonprefix([pattern.value, f"{state.home.as_posix()}/"])  # noqa: RUF071
    start = own[: own.rfind("/") + 1]
    parts = [
        part if is_deep else part.replace("**", "*")
        for part in pattern.value[len(start) :].split("/")
    ]
    found = dict.fromkeys(_matches(state, start, parts, hidden=pattern.kind == "path"))
    items = [
        Item(Text(state.at, path, pattern.kind, inputs=(pattern,)), ALWAYS, whole) for path in found
    ]
    return Items(state.at, items or [Item(pattern, frozenset({NEVER}), whole)], set)


def _matches(state: State, start: str, parts: list[str], *, hidden: bool) -> Iterator[str]:
    if not parts:
        yield start
        return
    part, *rest = parts
    folder = Path(state.absolute(start))
    entries = {part: True} if part in ("", ".", "..") else state.files.entries(folder)
    state.step(1 + len(entries) // 10)
    if part == "**":
        yield from _matches(state, start, rest or ["*"], hidden=hidden)
    for name, is_folder in entries.items():
        is_visible = hidden or part.startswith(".") or not name.startswith(".")
        if is_visible and fnmatchcase(name, part) and (is_folder or not (rest or part == "**")):
            if part != "**" or not (name == ".git" or (folder / name).is_symlink()):
                below = parts if part == "**" else rest
                yield from _matches(state, posixpath.join(start, name), below, hidden=hidden)
