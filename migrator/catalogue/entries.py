"""The rule catalogue: the TOML files in rules/, read into plain data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import tomli

from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.core.enums import StrEnum
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import Severity
from migrator.core.memo import cached_property


class Scope(StrEnum):
    """What a rule's function is called for."""

    NAME = "name"
    """Each of its `names` in PyTorch code, unless the project defines that name."""
    TOOLKIT_NAME = "toolkit name"
    """Each of its `names` that the target compiles into an extension, PyTorch code or not."""
    FILE = "file"
    SCRIPT = "script"
    """Each file of its `languages` in which one of its `names` occurs."""
    BINARY = "binary"
    """The files that are linked together. The matches may be in any of them."""
    RESULT = "result"
    """Each C++ file once every fix is made. A match counts only where no other blocker is."""
    UNREAD_FILE = "unread file"
    """It has no function: the engine reports each file that it could not examine."""


_NONE: Mapping[str, Any] = {}
_FIRST_EXAMPLE = "\n[[rule.examples]]\n"


class Example(NamedTuple):
    """One with no `#include` of its own assumes the headers of PyTorch that it needs."""

    before: str
    after: str | None = None
    """None where the code stays as it is."""
    reported: bool = False
    """The code stays as it is, and the rule reports it."""
    unsafe: bool = False
    """`after` takes --unsafe-fixes."""
    beside: Mapping[str, str] = _NONE
    """Other files of the extension, by name."""
    note: str = ""
    from_torch: str = ""
    """The release that it was written for, where that matters."""
    suffix: str = ".cpp"
    file: str = ""
    """The file's whole name, for a script whose name matters."""


class Rewrite(NamedTuple):
    """A call template such as `F($state, $n)`, or a plain name."""

    old: str
    new: str
    includes: tuple[str, ...] = ()
    changed_in: str = ""
    """Where an argument's kind is not evident, code from before this release has the old form."""
    method: bool = False
    """A tensor had it as a method too, which stood for the first argument."""
    needs_cuda: bool = False
    """The new form fails unless PyTorch has initialised CUDA."""


class CallRewrite(NamedTuple):
    """A template for a Python call: see python_patterns.py."""

    old: str
    new: str
    method: bool = False
    """A tensor had it as a method too, which stood for the first argument."""
    since: str = ""
    """The name remains, and from this release on the call fails. Left out for a name that went."""
    advice: str = ""
    """What the user has to know of the new call."""
    written_before: str = ""
    """It holds only for code from before this release. In doubt, its fix is unsafe."""


class HeaderMove(NamedTuple):
    old: tuple[str, ...]
    """Header names; `*` matches any text."""
    new: tuple[str, ...] = ()
    """One that ends in `/` is the folder that the file moved to."""
    only_for: tuple[str, ...] = ()
    """If given, the header is simply deleted unless one of these names is used."""
    manual: str = ""
    """If given, there is no rewrite, and this says what to do."""


class Removed(NamedTuple):
    pattern: str
    """A regular expression for whole names that are gone and have no faithful rewrite."""
    help: str
    scope: str = ""
    """The namespace that they lived in; empty for global names."""
    only_indexed: bool = False
    """Of the global names that fit, only those count that the index has as gone."""


class Rule(NamedTuple):
    name: str
    family: str
    severity: Severity
    summary: str
    why: str
    versions: str = ""
    """Left out where the index knows the rule's names: see versions.py."""
    message: str = "`{name}` was removed"
    help: str = ""
    since: str = ""
    """Such as `torch 1.11`, `cuda 13.0` or `c++ 20`. The rule is not run for an older target."""
    fixes: bool = True
    has_unsafe_fixes: bool = False
    """For a rule whose examples show none."""
    only_unsafe_fixes: bool = False
    """So that a run without `--unsafe-fixes` needs its check only for the result."""
    late: bool = False
    """Runs only once the other rules have nothing left to change."""
    common: bool = False
    """So frequent that the reports for people sum it up."""
    function: str = ""
    """`module:function` under `migrator.checks`, for a rule that needs logic."""
    scope: Scope = Scope.FILE
    file_function: str = ""
    """A second function, for what a rule of another scope finds in a file as a whole."""
    result_function: str = ""
    """A second function, for each script once every fix is made. It yields to other blockers."""
    names: tuple[str, ...] = ()
    """Regular expressions."""
    only_if: tuple[str, ...] = ()
    """Plain texts. Only a file with one of them gets `file_function`, or else `function`."""
    precondition: str = ""
    """A cheap test of a C++ `File`, named as `function` is, which is loaded only if this holds."""
    former_c: bool = False
    """`function` is only about code that this run turns from C into C++."""
    languages: tuple[str, ...] = ()
    between_files: bool = False
    """Either of two files can cause it, so a run on one of them reports it in the other too."""
    is_fallback: bool = False
    """Its `removed` patterns count only for a name that no other rule knows."""
    part_of: str = ""
    """A wider rule whose name stands for this one too, in selections, comments and baselines."""
    any_file: bool = False
    """With `languages`: `function` gets C++ files too, whether or not a build compiles them."""
    together: tuple[str, ...] = ()
    """Regular expressions for TH names that are ported as a group, which one finding stands for."""
    asks_index: bool = False
    """Its rewrites leave a call alone if the target takes that name with so many arguments."""
    names_remain: bool = False
    """The names of its rewrites still exist, so a call that fits none of them is a present one."""
    about: tuple[str, ...] = ()
    """Full names in the index, where its tables and `names` do not say which it concerns."""
    errors: tuple[str, ...] = ()
    """Regular expressions for the errors that it cures and that name nothing removed."""
    rewrites: tuple[Rewrite, ...] = ()
    calls: tuple[CallRewrite, ...] = ()
    borrows: tuple[str, ...] = ()
    """Rules whose templates for ATen's operators hold for a call from Python too."""
    headers: tuple[HeaderMove, ...] = ()
    removed: tuple[Removed, ...] = ()
    provides: Mapping[str, Sequence[str]] = _NONE
    """For each header, regular expressions for the code that needs it."""
    forms: Mapping[str, str] = _NONE
    """Call templates in a notation that `function` reads."""
    moved: Mapping[str, str] = _NONE
    """For each Python name or module that is gone, the one that does the same."""
    values: Mapping[str, str] = _NONE
    """For each Python name that is gone, an expression that needs no import."""
    advice: Mapping[str, str] = _NONE
    """For each Python name or module that has no faithful successor, what to do."""
    went_in: Mapping[str, Sequence[str]] = _NONE
    """For each release of Python, the names and modules that its standard library lost."""
    examples: Sequence[Example] = ()
    is_own: bool = False
    """From the user's `--rules`."""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def known_as(self) -> tuple[str, ...]:
        return (self.name, self.part_of) if self.part_of else (self.name,)


_TH_FOLDERS = ("TH", "THC", "THCUNN", "THNN")
_Entry = tuple[Rule, HeaderMove]
_Row = TypeVar("_Row")
_TABLES = {
    "rewrites": Rewrite,
    "calls": CallRewrite,
    "headers": HeaderMove,
    "removed": Removed,
    "examples": Example,
}


class Catalogue:
    def __init__(self, rules: tuple[Rule, ...]) -> None:
        self.rules = rules

    def named(self, name: str) -> Rule:
        if name not in self._by_name:
            raise MigrateError(f"unknown rule '{name}'.{did_you_mean(name, self._by_name)}")
        return self._by_name[name]

    def header_move(self, header: str) -> tuple[Rule, HeaderMove] | None:
        """The entry that names the header exactly, or else the one with the longest pattern."""
        named, patterns = self._header_moves
        found = named.get(header) or next(
            (
                entry
                for pattern, longest_piece, entry in patterns
                # Each pattern that is tried has to be compiled.
                if longest_piece in header and fnmatchcase(header, pattern)
            ),
            None,
        )
        if found or "/" in header or not header.startswith("TH"):
            return found
        # Old builds had TH's folders themselves on the include path.
        paths = (f"{folder}/{header}" for folder in _TH_FOLDERS)
        path = next((path for path in paths if index.entry(Library.TORCH, Kind.HEADER, path)), None)
        return self.header_move(path) if path else None

    def selected(
        self,
        select: Sequence[str] = (),
        extend_select: Sequence[str] = (),
        ignore: Sequence[str] = (),
    ) -> tuple[Rule, ...]:
        """The narrowest selector decides: a name, then a family, then a severity, then `all`."""
        defaults = [severity.value for severity in Severity if severity is not Severity.STYLE]
        wanted = self._checked([*(select or defaults), *extend_select])
        unwanted = self._checked(ignore)

        def is_on(rule: Rule) -> bool:
            decisive = (s for s in _selectors(rule) if s in wanted or s in unwanted)
            return (selector := next(decisive, None)) is not None and selector not in unwanted

        return tuple(filter(is_on, self.rules))

    @cached_property
    def known_as(self) -> Mapping[str, tuple[str, ...]]:
        """For each rule's name, the names that stand for it."""
        return {rule.name: rule.known_as for rule in self.rules}

    @cached_property
    def _header_moves(self) -> tuple[dict[str, _Entry], list[tuple[str, str, _Entry]]]:
        listed = [(old, (r, move)) for r in self.rules for move in r.headers for old in move.old]
        listed.sort(key=lambda pair: -len(pair[0]))
        patterns = [(old, max(old.split("*"), key=len), e) for old, e in listed if "*" in old]
        return dict(reversed(listed)), patterns

    @cached_property
    def _by_name(self) -> dict[str, Rule]:
        return {rule.name: rule for rule in self.rules}

    def _checked(self, selectors: Iterable[str]) -> set[str]:
        words = {word.strip() for text in selectors for word in text.split(",")} - {""}
        words = {"all" if word == "ALL" else word for word in words}
        known = {selector for rule in self.rules for selector in _selectors(rule)} | set(Severity)
        for word in sorted(words - known):
            hint = did_you_mean(word, known)
            raise MigrateError(f"unknown rule, family or severity '{word}'.{hint}")
        return words


def _selectors(rule: Rule) -> tuple[str, ...]:
    return *rule.known_as, rule.family, rule.severity, "all"


class _UnreadExamples(Sequence[Example]):
    """Examples are half of the catalogue's text, and only the documentation shows them."""

    def __init__(self, toml: str) -> None:
        self._toml = toml

    def __getitem__(self, index: Any) -> Any:
        return self._read[index]

    def __len__(self) -> int:
        return len(self._read)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _UnreadExamples) and self._toml == other._toml

    @cached_property
    def _read(self) -> tuple[Example, ...]:
        return _rows(Example, tomli.loads(self._toml)["rule"]["examples"])


@cache
def load_catalogue() -> Catalogue:
    [folder] = import_module("migrator.rules").__path__
    files = sorted(file for file in Path(folder).iterdir() if file.suffix == ".toml")
    return Catalogue(tuple(rule for file in files for rule in _rules_in(file)))


def _rules_in(file: Path) -> Iterator[Rule]:
    # Each stage of --verify has its own file, and `verify` selects them all.
    family = "verify" if file.stem.startswith("verify-") else file.stem
    for text in f"\n{file.read_text('utf-8')}".split("\n[[rule]]\n")[1:]:
        # An entry ends with its examples.
        head, first, rest = text.partition(_FIRST_EXAMPLE)
        entry = tomli.loads(f"[rule]\n{head}")["rule"]
        yield rule_from(family, entry, examples=_UnreadExamples(first + rest) if first else ())


def rule_from(family: str, entry: Mapping[str, Any], **others: Any) -> Rule:
    fields = _frozen(entry)
    for key in _TABLES.keys() & entry.keys():
        fields[key] = _rows(_TABLES[key], entry[key])
    fields["why"] = " ".join(fields["why"].split())
    fields["severity"] = Severity(fields["severity"])
    implied = (
        Scope.SCRIPT if "languages" in entry else Scope.NAME if "names" in entry else Scope.FILE
    )
    fields["scope"] = Scope(entry.get("scope", implied))
    return Rule(family=family, **fields, **others)


def _rows(kind: type[_Row], table: Iterable[Mapping[str, Any]]) -> tuple[_Row, ...]:
    return tuple(kind(**_frozen(row)) for row in table)


def _frozen(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
