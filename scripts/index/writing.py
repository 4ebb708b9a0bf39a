"""Merging the releases into the form that migrator/catalogue/index/stored.py describes."""

import gzip
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from migrator.catalogue.index import Kind, Library, stored
from migrator.core.target import Release
from scripts.index.changes import changed_words
from scripts.index.readers import Names

LINES_IN_BLOCK = 200


def write_releases(library: Library, versions: Iterable[str]) -> None:
    stored.releases_file(library).write_text("".join(f"{version}\n" for version in versions))


def write_section(library: Library, kind: Kind, by_release: Mapping[Release, Names]) -> None:
    known = list(by_release)
    lines = [
        _line(name, {r: names[name] for r, names in by_release.items() if name in names}, known)
        for name in set().union(*by_release.values())
    ]
    if kind in (Kind.CXX, Kind.PYTHON):
        _write_blocks(library, kind, sorted(lines))
    else:
        _write(stored.section_file(library, kind), lines)
    _write(stored.words_file(library, kind), changed_words(library, kind))


def _line(name: str, details: Mapping[Release, Collection[str]], known: Sequence[Release]) -> str:
    holds_for = defaultdict(list)
    for release, each in details.items():
        for detail in each:
            holds_for[" ".join(detail.split())].append(release)
    everywhere = _spans(details, known)
    fields = [name, everywhere]
    for detail, releases in sorted(holds_for.items()):
        spans = _spans(releases, known)
        fields.append(f"{'' if spans == everywhere else spans} {detail}")
    return "\t".join(fields)


def _spans(releases: Collection[Release], known: Sequence[Release]) -> str:
    spans = []
    for is_in, group in groupby(known, releases.__contains__):
        if is_in:
            run = list(group)
            first, last = ("{}.{}".format(*release) for release in (run[0], run[-1]))
            is_open = run[-1] == known[-1]
            spans.append(f"{first}-" if is_open else first if first == last else f"{first}-{last}")
    return ",".join(spans)


def _write_blocks(library: Library, kind: Kind, lines: Sequence[str]) -> None:
    section, table = b"", []
    for at in range(0, len(lines), LINES_IN_BLOCK):
        first = lines[at].partition("\t")[0]
        table.append(f"{len(section)}\t{first}")
        section += _packed(lines[at : at + LINES_IN_BLOCK])
    stored.section_file(library, kind).write_bytes(section)
    stored.blocks_file(library, kind).write_bytes(_packed(table))


def _packed(lines: Iterable[str]) -> bytes:
    return gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0)


def _write(path: Path, lines: Collection[str]) -> None:
    if lines:
        path.write_bytes(_packed(sorted(lines)))
    else:
        path.unlink(missing_ok=True)
