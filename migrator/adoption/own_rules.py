"""`--rules DIR`: the user's rule files, checked key by key. They are data, and name no code."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from migrator.adoption.data_files import TABLES, check_choice, check_table, label, read_toml
from migrator.catalogue.entries import Catalogue, Rewrite, Rule, rule_from
from migrator.catalogue.patterns import VARIABLE, Pattern, parse_pattern
from migrator.core.errors import MigrateError, UnreadableSource, cause_of
from migrator.core.findings import Severity
from migrator.syntax.cxx.calls import Arguments
from migrator.syntax.cxx.masking import mask

_RULE: dict[str, object] = {
    **dict.fromkeys(("name", "severity", "summary", "why", "versions", "message", "help"), str),
    **dict.fromkeys(("common", "fixes"), bool),
    **dict.fromkeys(("rewrites", "headers", "removed", "examples"), TABLES),
}
_ROWS: dict[str, tuple[dict[str, object], tuple[str, ...]]] = {
    "rewrites": ({"old": str, "new": str, "includes": list[str]}, ("old", "new")),
    "headers": ({"old": list[str], "new": list[str], "manual": str}, ("old",)),
    "removed": ({"pattern": str, "help": str, "scope": str}, ("pattern", "help")),
    "examples": (
        dict.fromkeys(("before", "after", "note", "suffix", "file"), str)
        | {"reported": bool, "unsafe": bool, "beside": dict[str, str]},
        ("before",),
    ),
}
_REFUSED = {
    **dict.fromkeys(
        ("function", "helper", "names", "languages", "late", "forms", "needs_cuda"),
        "your own rules are data, and cannot name code or steer it.",
    ),
    **dict.fromkeys(
        ("provides", "only_for", "any_file", "together"), "it serves the built-in rules alone."
    ),
}
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_HEADER = re.compile(r'[^\s<>"*?]+')
_SCOPE = re.compile(r"\w+(::\w+)*")
_PLAIN_VARIABLES = re.compile(r"\s*((\$\w+\s*,\s*)*\$\w+(\.\.\.)?)?\s*")


def load_own_rules(folders: Iterable[Path], built_in: Catalogue) -> list[Rule]:
    taken = {rule.name: "a built-in rule" for rule in built_in.rules}
    taken |= dict.fromkeys((*Severity, "all"), "a selector")
    families = {rule.family: "a family" for rule in built_in.rules}
    files = {os.path.realpath(file): file for folder in folders for file in _files_in(folder)}
    rules: dict[str, Rule] = {}
    for file in files.values():
        if file.stem in taken and file.stem not in {rule.name for rule in rules.values()}:
            cause = f"the file's name is its rules' family, and '{file.stem}' is {taken[file.stem]}"
            raise MigrateError(f"{label(file)}: {cause}")
        content = read_toml(file)
        check_table(label(file), content, {"rule": TABLES}, required=["rule"])
        for number, entry in enumerate(content["rule"], 1):
            name = entry.get("name")
            where = f"{label(file)}: rule {repr(name) if isinstance(name, str) else number}"
            rule = _checked(where, file.stem, entry)
            if holder := (families | taken).get(rule.name):
                raise MigrateError(f"{where}: that is the name of {holder}")
            taken[rule.name] = f"a rule in {label(file)}"
            rules[where] = rule
    _refuse_cycles(rules)
    return list(rules.values())


def _files_in(folder: Path) -> list[Path]:
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        cause = cause_of(error)
        raise MigrateError(f"{label(folder)}: cannot read this folder of rules: {cause}") from error
    files = [folder / name for name in names if name.endswith(".toml") and name[0] != "."]
    if not files:
        raise MigrateError(f"{label(folder)}: this folder of rules holds no .toml file")
    return files


def _checked(where: str, family: str, entry: dict[str, Any]) -> Rule:
    check_table(where, entry, _RULE, ("name", "severity", "summary", "why"), _REFUSED)
    if not _NAME.fullmatch(entry["name"]):
        raise MigrateError(f"{where}: a name is lower-case words joined by hyphens")
    check_choice(where, "severity", entry["severity"], list(Severity))
    checks = {"rewrites": _check_rewrite, "headers": _check_move, "removed": _check_removed}
    for key, (kinds, required) in _ROWS.items():
        for number, row in enumerate(entry.get(key, ()), 1):
            place = f"{where}, entry {number} of '{key}'"
            check_table(place, row, kinds, required, _REFUSED)
            if key in checks:
                checks[key](place, row)
    if not any(entry.get(key) for key in checks):
        raise MigrateError(f"{where}: it needs 'rewrites', 'headers' or 'removed'")
    rule = rule_from(family, {"versions": "All", "message": "`{name}` is retired", **entry})
    has_fix = bool(rule.rewrites) or any(not move.manual for move in rule.headers)
    return rule._replace(is_own=True, fixes=rule.fixes and has_fix)


def _check_rewrite(where: str, row: dict[str, Any]) -> None:
    old, new = row["old"], row["new"]
    try:
        pattern = parse_pattern(old)
    except ValueError as error:
        raise MigrateError(f"{where}: {error}") from error
    if not all(map(_PLAIN_VARIABLES.fullmatch, re.findall(r"(?<=[<(]).*?(?=>\(|[>)]\Z)", old))):
        raise MigrateError(f"{where}: in '{old}', each argument must be a variable such as $x")
    if pattern.arguments is None and (pattern.types is not None or pattern.receiver):
        raise MigrateError(f"{where}: '{old}' needs an argument list")
    variables = VARIABLE.findall(old)
    if len(set(variables)) < len(variables):
        raise MigrateError(f"{where}: '{old}' uses a variable twice")
    for variable in VARIABLE.findall(new):
        if not variables:
            raise MigrateError(f"{where}: 'new' uses ${variable}, and 'old' has no variables")
        check_choice(where, "variable", f"${variable}", [f"${name}" for name in variables])
    code = _code(where, new)
    if any(code.count(left) != code.count(right) for left, right in ("()", "[]", "{}")):
        raise MigrateError(f"{where}: the brackets in '{new}' do not match")
    if ";" in re.sub(r"\{.*\}", "", code):
        raise MigrateError(f"{where}: 'new' must be one name or expression, with no `;`")
    _check_headers(where, row.get("includes", ()))


def _code(where: str, new: str) -> str:
    try:
        code, comments = mask(new)
    except UnreadableSource as error:
        raise MigrateError(f"{where}: {error}") from error
    if comments or not new.isprintable() or not new.strip():
        raise MigrateError(f"{where}: 'new' must be code on one line, with no comment")
    return code


def _check_move(where: str, row: dict[str, Any]) -> None:
    if row.get("new") and row.get("manual"):
        raise MigrateError(f"{where}: give either 'new' or 'manual'")
    _check_headers(where, row.get("new", ()))


def _check_headers(where: str, headers: Iterable[str]) -> None:
    for header in headers:
        if not _HEADER.fullmatch(header) or not header.isprintable():
            raise MigrateError(f"{where}: '{header}' is not a bare header name such as acme/log.h")


def _check_removed(where: str, row: dict[str, Any]) -> None:
    try:
        re.compile(row["pattern"])
    except (re.error, OverflowError, RecursionError) as error:
        raise MigrateError(f"{where}: 'pattern' is not a regular expression: {error}") from error
    if row.get("scope") and not _SCOPE.fullmatch(row["scope"]):
        raise MigrateError(f"{where}: 'scope' must be a namespace such as acme::v1")


def _refuse_cycles(rules: dict[str, Rule]) -> None:
    """A rewrite whose result is rewritten back would never end."""
    homes = {rewrite: where for where, rule in rules.items() for rewrite in rule.rewrites}
    feeds = {rewrite: list(_fed_by(rewrite, list(homes))) for rewrite in homes}
    try:
        TopologicalSorter(feeds).prepare()
    except CycleError as error:
        first: Rewrite = error.args[1][0]
        cause = f"rewriting '{first.old}' to '{first.new}' would never end"
        raise MigrateError(f"{homes[first]}: {cause}, as the result is rewritten again") from error


def _fed_by(rewrite: Rewrite, others: Sequence[Rewrite]) -> Iterator[Rewrite]:
    code = mask(rewrite.new)[0]
    for other in others:
        pattern = parse_pattern(other.old)
        if pattern.word in code and any(_fits(code, end, pattern) for end in _ends(code, pattern)):
            yield other


def _ends(code: str, pattern: Pattern) -> Iterator[int]:
    name = "::".join((*pattern.scopes, pattern.word))
    start = r"\." if pattern.receiver else r"(?<![\w$.:])(?:::)?"
    return (found.end() for found in re.finditer(rf"{start}{name}\b", code))


def _fits(code: str, end: int, pattern: Pattern) -> bool:
    if pattern.arguments is None:
        return True
    opening = code.find("(", end)
    if opening < 0 or (given := Arguments.at(code, opening)) is None:
        return False
    count, wanted = len(given.items), len(pattern.arguments)
    may_grow = "..." in code[given.opening : given.closing]
    takes_more = bool(wanted) and pattern.arguments[-1].variable.endswith("...")
    return count == wanted or (may_grow if count < wanted else takes_more)
