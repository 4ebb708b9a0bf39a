"""The age of Python code: that of its repository's extensions, unless it uses newer names."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from migrator.catalogue import index
from migrator.catalogue.index import Library, python
from migrator.core.memo import remembered
from migrator.core.regex import first_match
from migrator.core.target import Release, dotted
from migrator.program.age.verdict import FIRST, Clue, WrittenFor
from migrator.program.python.losses.spellings import spellings
from migrator.program.python.repository import Repository
from migrator.syntax.scripts import Script, python_code

_BUILTINS = ("list", "dict", "tuple")
_ELEMENT = "(?=int|float|str|bool|torch|Tensor)"
# The index cannot say whose member or keyword a word is.
_FORMS = (
    (re.compile(r"\.bool\(\)"), (1, 2)),
    (re.compile(r"as_tuple="), (1, 2)),
    (re.compile(r"set_to_none="), (1, 7)),
    (re.compile(r"rounding_mode="), (1, 8)),
    (re.compile(r"weights_only="), (1, 13)),
    # Python 3.8, 3.9 and 3.10, with the first PyTorch that was built for each.
    (re.compile(r":= "), (1, 4)),
    (re.compile("|".join(rf"(?:\w: |-> ){kind}\[{_ELEMENT}" for kind in _BUILTINS)), (1, 7)),
    (re.compile(r"\| None\b"), (1, 11)),
    (re.compile(r"(?m:^) +case [^=\n]*:(?m:$)"), (1, 11)),
)
_ENDING = re.compile(r"[\w.]+\Z")
_ASKS_VERSION = re.compile(r"(?i)torch\.__version__|torch_version|hasattr\((torch|nn|F)\b")
_ONLY_SHOWS = re.compile(r"(?m)^\s*(print|\w*log\w*\.\w+)\(.*")


def of_all(verdicts: Iterable[WrittenFor]) -> WrittenFor:
    """What holds beside several extensions. One of them may be a copy that nothing uses."""
    given = list(verdicts)
    dated = [verdict for verdict in given if verdict.newest]
    if not dated:
        return WrittenFor()
    latest = max(dated, key=lambda verdict: verdict.newest or FIRST)
    oldest = min(verdict.oldest for verdict in dated)
    return latest._replace(oldest=oldest, is_certain=all(v.newest and v.is_certain for v in given))


def narrowed(whole: WrittenFor, repository: Repository, script: Script | None) -> WrittenFor:
    latest = newest_clue(repository)
    if whole.newest is None or latest is None or latest.release <= whole.oldest:
        return whole
    clues = (*whole.clues, latest)
    if latest.release <= whole.newest:
        return whole._replace(oldest=latest.release, clues=clues)
    # New files have joined old ones, or the extension is an old copy. Each file speaks for itself.
    own = [clue.release for clue in (_modern_clues(script) if script else ())]
    return WrittenFor(max([whole.oldest, *own]), latest.release, False, clues)


@remembered
def newest_clue(repository: Repository) -> Clue | None:
    best: Clue | None = None
    for script in sorted(repository.scripts, key=_newest_suspect, reverse=True):
        if best and best.release > _newest_suspect(script):
            break
        best = max(filter(None, (best, *_modern_clues(script))), default=None)
    return best


def _newest_suspect(script: Script) -> Release:
    return max((release for _, release, _ in _newer_words(script)), default=FIRST)


@remembered
def _modern_clues(script: Script) -> Iterator[Clue]:
    """None from a file that provides for several releases."""
    text, uses = script.text, _newer_words(script)
    if not uses:
        return
    if _ASKS_VERSION.search(text) and _ASKS_VERSION.search(_ONLY_SHOWS.sub("", text)):
        return
    code = python_code(text)
    for name, release, word in uses:
        use = re.search(rf"(?<!\w(?=\w)){re.escape(word)}(?!(?<=\w)\w)", code)
        if use and not _is_tried(text, use.start()):
            line = text.count("\n", 0, use.start()) + 1
            yield Clue(release, f"`{name}` came in {dotted(release)}", script.path, line)


@remembered
def _newer_words(script: Script) -> Iterator[tuple[str, Release, str]]:
    """Each name, when it came, and how the text spells it. That may be in a comment."""
    text = script.text
    if "torch" not in text:
        return
    for name, ends in spellings(script).items():
        if name.startswith("torch.") and "._" not in name and (release := _came_in(name)):
            words = (_ENDING.search(text, max(end - 200, 0), end) for end in ends if end)
            imported = [name.rpartition(".")[2]] if 0 in ends else []
            for word in {*imported, *(word[0] for word in words if word)}:
                yield name, release, word
    for pattern, release in _FORMS:
        if found := first_match(pattern, text):
            yield found[0].strip(), release, found[0]


def _is_tried(text: str, offset: int) -> bool:
    return any(line.strip() == "try:" for line in text[:offset].split("\n")[-4:])


@cache
def _came_in(name: str) -> Release | None:
    """None for what the oldest release has, and for what none has."""
    first, *later = index.releases(Library.TORCH)
    if python.resolve(name, first).exists is not False:
        return None
    return next((release for release in later if python.resolve(name, release).exists), None)
