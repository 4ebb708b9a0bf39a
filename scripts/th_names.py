"""Ranks the names of TH and THC by the number of repositories that use them.

    python -m scripts.th_names FOLDER_OF_CHECKOUTS [--least N]

The names are those that the API index has for PyTorch 1.0 and 1.4. All element types of a function
count as one name, `THTensor_(data)`. Folders that differ only in a commit at the end, such as
`NAME-1a2b`, are one repository. The exit status is 1 if a name that two of them use has no port.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from migrator.catalogue import index
from migrator.catalogue.entries import Catalogue, load_catalogue
from migrator.catalogue.history import exactly
from migrator.catalogue.index import Kind, Library
from migrator.catalogue.lookup import rules_for
from migrator.checks.th_tensor.calls import read_forms
from migrator.checks.th_tensor.names import family_of
from migrator.program.discovery import SOURCE_SUFFIXES
from migrator.sources.walk import Walk
from migrator.syntax.cxx.masking import mask

RELEASES = ((1, 0), (1, 4))
# The Python bindings' names begin alike. Include guards and helpers of macros are not public.
_NOT_PUBLIC = re.compile(r"TH(C?S?P[A-Z_]|W[A-Z]|Host).*|.*_(INC|H|CUH|EXPAND)|.*::.*")
_ELEMENT = "Float|Double|Half|BFloat16|Byte|Char|Short|Int|Long|Bool|QU?Int8|QInt32"
_TYPED = re.compile(rf"TH(C|Cuda)?(?:{_ELEMENT})?(Tensor|Storage|Vector|Blas|Lapack)(?:_(\w+))?")
_NAME = r"TH\w+_\s*\(\s*\w+\s*\)|TH\w+|\w*CUTORCH\w*"
_USE = re.compile(rf"\b({_NAME})")
_DEFINITION = re.compile(
    rf"#\s*define\s+(\w+)|\busing\s+({_NAME})\s*=|\b(?:struct|class)\s+({_NAME})\s*[{{:]"
    rf"|[\w*&>](?<!\belse)\s+[*&]*({_NAME})\s*\([^;{{}}]*\)\s*\{{"
)
_INCLUDE = re.compile(r"#\s*include.*")
_COMMIT = re.compile(r"-[0-9a-f]{4,40}$")


def folded(spelling: str) -> str:
    """`THCTensor_(data)` for `THCudaLongTensor_data`. THC's BLAS has the type in the function."""
    word = re.sub(r"[\s()]", "", spelling)
    if not (typed := _TYPED.fullmatch(word)) or word.startswith("THCudaBlas"):
        return word
    return f"TH{'C' if typed[1] else ''}{typed[2]}" + (f"_({typed[3]})" if typed[3] else "")


def public_names() -> dict[str, list[str]]:
    """Each with its spellings in the index."""
    found = defaultdict(list)
    for kind in (Kind.MACRO, Kind.CXX):
        for name in filter(_USE.fullmatch, index.names(Library.TORCH, kind)):
            entry = None if _NOT_PUBLIC.fullmatch(name) else index.entry(Library.TORCH, kind, name)
            if entry and any(map(entry.exists_in, RELEASES)):
                found[folded(name)].append(name)
    return found


def used_in(checkout: Path) -> set[str]:
    used, own = set(), set()
    for code in _sources(checkout):
        used.update(_USE.findall(code))
        own.update(filter(None, (name for row in _DEFINITION.findall(code) for name in row)))
    return set(map(folded, used - own))


def users_by_name(checkouts: Path) -> dict[str, set[str]]:
    users = defaultdict(set)
    for checkout in filter(Path.is_dir, sorted(checkouts.iterdir())):
        for name in used_in(checkout):
            users[name].add(_COMMIT.sub("", checkout.name))
    return users


def porting_rule(spelling: str, catalogue: Catalogue) -> str:
    """The rule that rewrites the name, though perhaps not every use of it. Empty if none does."""
    (history,) = exactly(spelling)
    if not history.went_in:
        return "(still in PyTorch)"
    for rule in rules_for(spelling, history, catalogue):
        function = spelling.partition("_")[2]
        if rule.together and function and (family := family_of(spelling)):
            forms = (f for f in read_forms(rule.forms) if f.is_for(family))
            return rule.name if any(f.function.fullmatch(function) for f in forms) else ""
        if rule.fixes and not rule.removed:
            return rule.name
    return ""


def _sources(checkout: Path) -> Iterator[str]:
    """Without comments and strings. The walk passes over copies of PyTorch's headers."""
    for path in Walk(checkout, lambda path: path.suffix in SOURCE_SUFFIXES).sources:
        if "TH" in (text := path.read_text("latin-1")) or "CUTORCH" in text:
            yield _INCLUDE.sub("", mask(text)[0])


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--least", type=int, default=1, help="list names with so many users")
    given = parser.parse_args(arguments)
    names, users, catalogue = public_names(), users_by_name(given.checkouts), load_catalogue()
    ranked = sorted(names, key=lambda name: (-len(users[name]), name))
    shared = [name for name in ranked if len(users[name]) >= 2]
    listed = [name for name in ranked if len(users[name]) >= given.least]
    rules = {
        name: next(filter(None, (porting_rule(each, catalogue) for each in names[name])), "")
        for name in {*shared, *listed}
    }
    for name in listed:
        some = " ".join(sorted(users[name])[:3])
        print(f"{len(users[name]):3} {name:45} {rules[name] or 'NOT PORTED':22} {some}")
    ported = sum(bool(rules[name]) for name in shared)
    print(
        f"{len(names)} names ({sum(map(len, names.values()))} with their element types), "
        f"{sum(bool(users[name]) for name in names)} used, {len(shared)} by two or more "
        f"repositories, {ported} of those ported"
    )
    return int(ported < len(shared))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
