import argparse
import sys
from pathlib import Path

from migrator.catalogue.index import Library
from migrator.catalogue.index.stored import release_of, releases_file
from scripts.index import wheels, writing
from scripts.index.readers import READERS, Reader, found_in


def generate(library: Library, readers: list[Reader], cache: Path, versions: list[str]) -> None:
    writing.write_releases(library, versions)
    for reader in readers:
        found = {release_of(v): found_in(reader, library, cache / library / v) for v in versions}
        if reader.reconcile:
            reader.reconcile(found)
        for kind in reader.kinds:
            by_release = {release: each.get(kind, {}) for release, each in found.items()}
            writing.write_section(library, kind, by_release)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.index")
    parser.add_argument("--cache", type=Path, default=Path(sys.prefix, "releases"))
    parser.add_argument("--library", type=Library, choices=list(Library), action="append")
    parser.add_argument("--reader", choices=[reader.name for reader in READERS], action="append")
    parser.add_argument("--same-releases", action="store_true", help="look for no new release")
    options = parser.parse_args()
    chosen = [reader for reader in READERS if not options.reader or reader.name in options.reader]
    for library in options.library or Library:
        if options.same_releases:
            versions = releases_file(library).read_text().split()
        else:
            versions = wheels.versions(library)
        for version in versions:
            wheels.unpack(library, version, options.cache)
        generate(library, [r for r in chosen if library in r.libraries], options.cache, versions)


if __name__ == "__main__":
    main()
