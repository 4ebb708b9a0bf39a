"""What a file's text may name in the libraries, so that most files need not be parsed."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from migrator.catalogue.index import python
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.python.library_names import USUAL_NAMES
from migrator.syntax.scripts import Script, parse_python

_IMPORT = lazy_regex(r"import\b(?<!\wimport)([ \t]*\([^)]*|(?:.*\\\n)*.*)")
_FROM = lazy_regex(r"from[ \t]+([\w.]+)[\s\\]*\Z")
_IMPORTED = lazy_regex(r"(?:^|[,(])[\s\\]*([\w.*]+)(?:[\s\\]+as[\s\\]+(\w+))?")
_ALIAS = lazy_regex(r"\n[ \t]*(\w+) *= *(\w+)((?:\.\w+)*)[ \t]*(?=[#\n])")
_CHAIN = lazy_regex(r"\b([A-Za-z_]\w*+)((?:\.\w++)++|(?=\())")
_PASSED_ON = lazy_regex(r"\.(np|numpy|torch|nn|F)\b")
_BASES = lazy_regex(r"class \w+ *\(([^)]*)\)")
_SUPER = lazy_regex(r"super *\([^()]*\)(\.\w+)")
_BRACKET = lazy_regex(r"""[()]|#.*|"[^"\n]*"|'[^'\n]*'""")


@remembered
def spellings(script: Script) -> dict[str, list[int]]:
    """Each full name, and where its uses end. Comments count too, and scopes do not."""
    text, found = script.text, defaultdict(list)
    meanings: dict[str, set[str]] = defaultdict(set, {k: {v} for k, v in USUAL_NAMES.items()})
    for word, name in _imports(text):
        meanings[word].add(name if word != name.partition(".")[0] else word)
        found[name].append(0)
    for word, head, rest in _ALIAS.findall(text):
        meanings[word] |= {name + rest for name in meanings.get(head, ())}
    for module in meanings.pop("*", ()):
        for word in script.words:
            if python.ever_had(name := module.replace("*", word)):
                meanings[word].add(name)
                found[name].append(0)
    for chain in _CHAIN.finditer(text):
        head, rest = chain.groups()
        if head not in meanings and (inner := _PASSED_ON.match(rest)):
            head, rest = inner[1], rest[inner.end() :]
        for name in meanings.get(head, ()):
            found[name + rest].append(chain.end())
    listed = re.findall(r"(\w+)([\w.]*)", ",".join(_BASES.findall(text)))
    bases = {name + rest for head, rest in listed for name in meanings.get(head, ())}
    for member in _SUPER.finditer(text) if bases else ():
        for base in bases:
            found[base + member[1]].append(member.end())
    return dict(found)


def spelled_bases(script: Script) -> list[str]:
    """The full names that the classes of the text may derive from."""
    words = set(re.findall(r"\w+", ",".join(_BASES.findall(script.text))))
    if not words:
        return []
    aliases = (name for word, name in _imports(script.text) if word in words)
    named = (name for name in spellings(script) if name.rpartition(".")[2] in words)
    return [*{*named, *aliases}]


def _imports(text: str) -> Iterator[tuple[str, str]]:
    for statement in _IMPORT.finditer(text):
        before = _FROM.search(text, max(statement.start() - 200, 0), statement.start())
        for name, alias in _IMPORTED.findall(re.sub(r"#.*", "", statement[1])):
            full = f"{before[1]}.{name}" if before else name
            if python.library_of(full):
                yield alias or name.partition(".")[0], full


def call_at(script: Script, offset: int) -> ast.Call | None:
    """The arguments that open there, parsed alone. None if they cannot be."""
    depth = 0
    for token in _BRACKET.finditer(script.text, offset):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            with suppress(SyntaxError):
                match parse_python("f" + script.text[offset : token.end()]).body:
                    case [ast.Expr(ast.Call() as call)]:
                        return call
            break
    return None
