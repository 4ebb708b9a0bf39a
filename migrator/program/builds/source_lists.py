"""What a build script says about its sources, as far as its string literals show."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from migrator.syntax.scripts import parse_python

_SOURCE = re.compile(r"[^\s*]+\.(?:c|cc|cpp|cxx|cu)")
_LITERAL = re.compile(r"""#.*|["']([^"'\s]+)["']""")
_FINDS_SOURCES = re.compile(r"\b(?:[ir]?glob|listdir|walk|iterdir|scandir)\s*\(")
_BUILDS = re.compile(r"(?i)ext(ension)?$|^load$")
_UP_TO_PLACEHOLDER = re.compile(r".*(?:\}|%s)[^/]*(?:/|$)|^(?:\.*/)+")


@dataclass(frozen=True)
class SourceList:
    """The sources of one call such as `CUDAExtension(...)`."""

    names: tuple[str, ...]
    is_complete: bool
    """Nothing but these literals is passed, and no code that was built beforehand."""


@dataclass(frozen=True)
class Sources:
    names: tuple[str, ...]
    lists: tuple[SourceList, ...]
    searches: bool
    """The script also looks for files."""


@cache
def sources_of(script: str) -> Sources:
    literals = (text for text in _LITERAL.findall(script) if _SOURCE.fullmatch(text))
    names = tuple(filter(None, map(_tail, literals)))
    return Sources(names, tuple(_lists(script)), bool(_FINDS_SOURCES.search(script)))


def is_called(path: Path, name: str) -> bool:
    parts = PurePosixPath(name).parts
    return path.parts[-len(parts) :] == parts


def spells_folder(script: str, name: str) -> bool:
    return any(name in re.split(r"[/\\]", literal) for literal in _LITERAL.findall(script))


def _tail(literal: str) -> str:
    """The end of a path, which is all that is known without running the script."""
    return _UP_TO_PLACEHOLDER.sub("", literal.replace("\\", "/"))


def _lists(script: str) -> list[SourceList]:
    try:
        tree = parse_python(script)
    except SyntaxError:
        return []
    found = []
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and _BUILDS.search(_callee(call)):
            given = [k.value for k in call.keywords if "source" in (k.arg or "")] or call.args[1:2]
            if names := tuple(name for value in given for name in _names(value)):
                links = any(k.arg in ("library_dirs", "extra_objects") for k in call.keywords)
                found.append(SourceList(names, not links and all(map(_is_literal_list, given))))
    return found


def _callee(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Constant):
        is_source = isinstance(node.value, str) and _SOURCE.fullmatch(node.value)
        return [name] if is_source and (name := _tail(str(node.value))) else []
    if isinstance(node, ast.JoinedStr):
        parts = (str(v.value) if isinstance(v, ast.Constant) else "{}" for v in node.values)
        return _names(ast.Constant("".join(parts)))
    return [name for child in ast.iter_child_nodes(node) for name in _names(child)]


def _is_literal_list(node: ast.expr) -> bool:
    if isinstance(node, ast.ListComp):
        return len(node.generators) == 1 and _is_literal_list(node.generators[0].iter)
    return isinstance(node, ast.List | ast.Tuple) and all(len(_names(e)) == 1 for e in node.elts)
