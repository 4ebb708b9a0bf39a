"""A package's version that is not PEP 440, at which setuptools stops."""

import ast
import re
from collections.abc import Iterator
from itertools import product

from packaging.version import InvalidVersion, Version

from migrator.core.fixes import Fix, Match
from migrator.core.paths import is_under
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.evaluation.values import HOLE, Text, Value, made_from, options
from migrator.program.builds.model import build_of
from migrator.rule.python_editing import quoted
from migrator.rule.site import ScriptFile
from migrator.sources.ignores import repository_root
from migrator.syntax.python.tree import Tree

_ANY_PART = ("", "1", "dev")
_A_HASH = "1f2e3d4"
_ASKS_FOR_HASH = re.compile(r"rev-parse\b.*\bHEAD|HEAD\b.*\brev-parse|format[=:].*%[hH]|hexsha")
_IN_SETUP_CFG = re.compile(
    r"(?m)^\[metadata\]\n(?:(?!\[).*\n)*?version *[=:] *(file: *)?([^:\n]+)$"
)


def check(file: ScriptFile) -> Iterator[Match]:
    folder, project = file.script.path.parent, file.project
    texts = (script.text for path, script in project.scripts.items() if is_under(path, folder))
    is_related = any("cpp_extension" in text for text in texts)
    build = build_of(project.files, file.script) if is_related else None
    for setup in build.setups if build else ():
        (tree, call), given = setup.origin, setup.entries.get("version")
        text = _rejected(file, given or _configured(file, setup))
        if text is None or tree.script.path not in project.scripts:
            continue
        node = next((k.value for k in getattr(call, "keywords", ()) if k.arg == "version"), call)
        spelled = text.value.strip().replace(HOLE, "...")
        message = f"setuptools rejects the version `{spelled}`{'' if given else ' in setup.cfg'}"
        valid, literal = _nearest(text.value), text.origin.node
        fix, help = None, f"Make it `{valid}`." if text.is_known else ""
        if text is given and text.origin.tree is tree and _serves_only(tree, literal, node):
            fix = Fix((tree.replace(literal, quoted(tree, valid)),))
        yield Match(tree.script.path, tree.span(node), message, fix, help)


def _configured(file: ScriptFile, setup: Value) -> Value:
    files, folder = file.project.files, file.script.path.parent
    source = files.read(folder / "setup.cfg")
    found = source and _IN_SETUP_CFG.search(source.text)
    source = files.read(folder / found[2].strip()) if found and found[1] else None
    is_literal = found and not found[1]
    return Text(setup.origin, found[2] if found and is_literal else source.text if source else HOLE)


def _rejected(file: ScriptFile, version: Value) -> Text | None:
    """A fallback such as `unknown` does not count, unless it is known to be taken."""
    possible = [option for option in options(version) if by_default(option.when) is not False]
    texts = [(o.value, by_default(o.when)) for o in possible if isinstance(o.value, Text)]
    invalid = [(text, is_taken) for text, is_taken in texts if not _may_be_valid(text)]
    in_clone = repository_root(file.script.path.parent) is not None
    for text, is_taken in invalid:
        if is_taken or len(invalid) == len(possible) or (in_clone and _ends_in_hash(text)):
            return text
    return None


def _ends_in_hash(text: Text) -> bool:
    code = " ".join(ast.unparse(part.origin.node) for part in made_from(text))
    # After a `+`, which the unknown part may bring, a hash is welcome.
    has_plus = any("+" in str(getattr(literal.node, "value", "")) for literal in text.literals)
    return text.value.endswith(HOLE) and not has_plus and bool(_ASKS_FOR_HASH.search(code))


def _may_be_valid(text: Text) -> bool:
    value = text.value[:-1] + _A_HASH if _ends_in_hash(text) else text.value
    first, *rest = value.split(HOLE)
    return len(rest) > 6 or any(
        _is_valid(first + "".join(map(str.__add__, parts, rest)))
        for parts in product(_ANY_PART, repeat=len(rest))
    )


def _is_valid(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True


def _nearest(text: str) -> str:
    """What PEP 440 has no place for becomes a local label."""
    ends = [found.start() for found in re.finditer(r"\b|(?<=\d)\D", text)]
    end = max((end for end in ends if _is_valid(text[:end]) and text[end - 1].isalnum()), default=0)
    start, label = text[:end] or "0", ".".join(re.findall(r"[A-Za-z0-9]+", text[end:]))
    return f"{start}{'.' if '+' in start else '+'}{label}" if label else start


def _serves_only(tree: Tree, literal: ast.AST, argument: ast.AST) -> bool:
    """Elsewhere it may name a download, or be what the package says of itself."""
    match tree.parent(literal), argument:
        case ast.Assign(targets=[ast.Name(target)]), ast.Name(name) if name == target:
            mentions = (node for node in tree.mentions(name) if isinstance(node, ast.Name))
            return isinstance(literal, ast.Constant) and len(list(mentions)) == 2
    return isinstance(literal, ast.Constant) and literal is argument
