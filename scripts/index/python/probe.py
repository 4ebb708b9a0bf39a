"""Prints the names of an imported package as JSON. It runs on its own, under Python 3.6 or newer.

python probe.py PACKAGE
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_LEFT_OUT = re.compile(r"\.(distutils|f2py|_examples|_build_utils)\.")
_NO_API = re.compile(
    r"\.(doc|mypy_plugin|tests|setup\w*|conftest|__main__|_pyinstaller|_configtool|_\w+_tests)$"
)
_OWN = re.compile(r"(?!__)\w+$|__(version|config)__$")


def modules(name: str) -> Iterator[Any]:
    """Each name with its module, which is None if it cannot be listed."""
    try:
        module = importlib.import_module(name)
    except Exception:
        yield name, None
        return
    yield name, module
    for _, child, _ in pkgutil.iter_modules(vars(module).get("__path__", []), name + "."):
        if not _LEFT_OUT.search(child) and not _NO_API.search(child):
            yield from modules(child)


def members(module: ModuleType, every_word: set[str]) -> dict[str, Any]:
    words = set(vars(module))
    if "__getattr__" in words:
        words |= every_word | set(re.findall(r"\w+", inspect.getsource(module)))
    found = {}
    for word in sorted(filter(_OWN.match, words)):
        try:
            found[word] = getattr(module, word)
        except Exception as error:
            if re.search("removed|deprecated", str(error)):
                found[word] = error
    return found


def signatures(function: Any) -> list[str]:
    """Only of Python code: what compiled code says of itself is often less than it takes."""
    if not inspect.isfunction(getattr(function, "__wrapped__", function)):
        return []
    parts = []
    for each in inspect.signature(function).parameters.values():
        name = {each.VAR_POSITIONAL: "args", each.VAR_KEYWORD: "kwargs"}.get(each.kind, each.name)
        default = each.empty if each.default is each.empty else ...
        parts.append(inspect.Parameter(name, each.kind, default=default))
    return [str(inspect.Signature(parts)).replace("=Ellipsis", "=")]


def names(package: str) -> dict[str, list[str]]:
    loaded = dict(modules(package))
    every_word = {word for module in loaded.values() if module for word in vars(module)}
    found = {
        name: ["module"] + ["open"] * (not module or bool(_LEFT_OUT.search(name + ".")))
        for name, module in loaded.items()
    }
    spellings = [
        (name + "." + word, value)
        for name, module in loaded.items()
        if module
        for word, value in members(module, every_word).items()
        if not _NO_API.search("." + word)
    ]
    spellings.sort(key=lambda pair: ("._" in pair[0], pair[0].count("."), pair[0]))
    homes = {id(module): name for name, module in loaded.items()}
    for name, value in spellings:
        if isinstance(value, Exception):
            found[name + ".__farewell__"] = [str(value)]
            continue
        details = found.setdefault(name, [])
        is_own = str(getattr(value, "__module__", "")).startswith(package)
        if id(value) in homes and value is not None:
            details += ["=" + homes[id(value)]] * (homes[id(value)] != name)
        elif is_own and inspect.isclass(value):
            homes[id(value)] = name
            found.update(_class(name, value))
        elif is_own and signatures(value):
            homes[id(value)] = name
            details += signatures(value)
    return found


def _class(name: str, value: type) -> dict[str, list[str]]:
    """Only the array classes are listed in full; an instance of any other may have more."""
    if value.__name__ != "ndarray":
        return {name: ["class", "open"]}
    found, array = {name: ["class"]}, value((2, 2))
    for word in filter(_OWN.match, dir(value)):
        try:
            getattr(array, word)
            found[name + "." + word] = []
        except AttributeError as error:
            found[name + "." + word + ".__farewell__"] = [str(error)]
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    output, sys.stdout = sys.stdout, sys.stderr
    json.dump(names(sys.argv[1]), output)
