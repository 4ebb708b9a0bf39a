"""Keeps what an install may replace in the user's environment, so that it can be taken back."""

import csv
import os
import shutil
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution
from pathlib import Path

from migrator.verify.distributions import eggs_of


class Backup:
    def __init__(self, folder: Path, trial: Path, sites: Sequence[Path]) -> None:
        """`trial` is a site-packages that has got the same install. Raises `OSError`."""
        self._sites = [site for site in sites if os.access(site, os.W_OK)]
        self._names = [found.name for found in Distribution.discover(path=[str(trial)])]
        self._present = {path for site in self._sites for path in site.iterdir()}
        own = (path for name in self._names for path in _recorded(name, trial))
        incoming = [os.path.relpath(path, trial) for path in (*trial.iterdir(), *own)]
        places = {_joined(site, name) for site in self._sites for name in incoming}
        places |= {*self._installed(), *(site / "easy-install.pth" for site in self._sites)}
        # What would replace PyTorch is never installed.
        places = {path for path in places if path.name != "torch"}
        self._copies = {path: folder / str(number) for number, path in enumerate(places)}
        folder.mkdir()
        for path, copy in self._copies.items():
            _copy(path, copy)

    def restore(self) -> None:
        """It can be called again. Raises `OSError`."""
        for path in {*self._installed()} - self._present - self._copies.keys():
            _remove(path)
        for path, copy in self._copies.items():
            _remove(path)
            _copy(copy, path)

    def _installed(self) -> Iterator[Path]:
        for site in self._sites:
            for name in self._names:
                yield from _recorded(name, site)
                yield from eggs_of(name, site)


def _recorded(name: str, site: Path) -> Iterator[Path]:
    """Its entries of `site`, and its files elsewhere, such as commands."""
    for found in Distribution.discover(name=name, path=[str(site)]):
        for file, *_ in filter(None, csv.reader((found.read_text("RECORD") or "").splitlines())):
            path = _joined(site, file)
            if site in path.parents:
                yield site / path.relative_to(site).parts[0]
            elif not path.is_dir():
                yield path
        # What `setup.py install` leaves has no RECORD.
        for top in (found.read_text("top_level.txt") or "").split():
            if top.isidentifier() and found.read_text("RECORD") is None:
                yield from (*site.glob(top), *site.glob(f"{top}.*"))


def _joined(site: Path, name: str) -> Path:
    return Path(os.path.normpath(site / name))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _copy(path: Path, copy: Path) -> None:
    if _is_folder(path):
        shutil.copytree(path, copy, symlinks=True)
    elif os.path.lexists(path):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)


def _remove(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
