"""Splits a run over a folder of checkouts into parts that do not depend on each other."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from migrator.core.grouping import group_by
from migrator.core.regex import lazy_regex
from migrator.program.discovery import Discovery
from migrator.program.extensions import Extension
from migrator.program.surroundings import is_project
from migrator.sources.ignores import repository_root
from migrator.sources.source import text_of
from migrator.syntax.scripts import Language, language_of

_INCLUDE = lazy_regex(r"#[ \t]*include\b.*")
_PATH_PART = r"""["'</\\]{}(?![\w.@-])"""


def independent_parts(found: Discovery) -> list[Discovery]:
    """One for each checkout. Those that refer to each other stay together."""
    checkouts = _checkouts(found)
    if not checkouts:
        return [found]
    group_of = {checkout: frozenset({checkout}) for checkout in checkouts}
    home = {path: checkout for checkout, paths in checkouts.items() for path in paths}
    needs = {(home[user], home[file]) for user, file in found.needs if {user, file} <= home.keys()}
    for first, second in (*needs, *_links(found, checkouts)):
        joined = group_of[first] | group_of[second]
        group_of |= dict.fromkeys(joined, joined)
    groups = sorted(set(group_of.values()), key=min)
    parts = {
        group: Discovery(
            folders=found.folders, exclusions=found.exclusions, needs=found.needs, links=found.links
        )
        for group in groups
    }
    for checkout, paths in sorted(checkouts.items()):
        part = parts[group_of[checkout]]
        for path in paths:
            # What no build script claims belongs to its checkout, as in a run on that alone.
            extension = found.files[path]
            part.files[path] = extension if extension.script else Extension(checkout)
        part.selected |= found.selected.intersection(paths)
        part.watched |= found.watched.intersection(paths)

    def part_at(path: Path) -> Discovery:
        return parts[next((group_of[p] for p in path.parents if p in group_of), groups[0])]

    for path, reason in found.skipped.items():
        part_at(path).skipped[path] = reason
    for path, reason in found.unreadable.items():
        part_at(path).unreadable[path] = reason
    for path in found.others:
        part_at(path).others.append(path)
    return list(parts.values())


def _checkouts(found: Discovery) -> dict[Path, list[Path]]:
    """The files of each, if the run holds nothing but whole projects, side by side."""
    if len(found.files) < 2:
        return {}
    try:
        root = Path(os.path.commonpath(list(found.files)))
    except ValueError:  # several drives
        return {}
    if repository_root(root) or is_project(root):
        return {}
    depth = len(root.parts)
    if any(e.script and len(e.root.parts) <= depth for e in found.files.values()):
        return {}
    checkouts = group_by(found.files, lambda path: root / path.parts[depth])
    return checkouts if all(map(is_project, checkouts)) else {}


def _links(found: Discovery, checkouts: Mapping[Path, list[Path]]) -> Iterator[tuple[Path, Path]]:
    """Pairs of which the first names the second's folder, in an include or a build file."""
    by_name = {checkout.name: checkout for checkout in checkouts}
    for checkout, paths in checkouts.items():
        texts = {found.files[path].script_text for path in paths} | set(map(_references, paths))
        everything = "\n".join(texts)
        for name, other in by_name.items():
            if name in everything and re.search(_PATH_PART.format(re.escape(name)), everything):
                yield checkout, other


def _references(path: Path) -> str:
    """The text by which a file may bring another into a build."""
    language = language_of(path)
    text = "" if language is Language.PYTHON else text_of(path)
    return text if language else "\n".join(_INCLUDE.findall(text))
