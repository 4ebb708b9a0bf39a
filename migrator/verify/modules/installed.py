"""From a Python file of the installed copy back to the project's."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from migrator.core.grouping import group_by
from migrator.core.memo import Remembering, cached_property, remembered
from migrator.core.paths import real_path
from migrator.program.python.repository import module_path
from migrator.syntax.scripts import Script
from migrator.verify.site import Site


class InstalledFiles(Remembering):
    def __init__(self, site: Site, scripts: Sequence[Script]) -> None:
        super().__init__()
        self._site = site
        self._scripts = {script.path: script for script in scripts}
        self._by_name = group_by(scripts, lambda script: script.path.name)

    def is_ours(self, file: str) -> bool:
        """Also what the build generated."""
        path, site = real_path(Path(file)), self._site
        is_in_place = site.mirror.original_of(path) is not None
        return bool(file) and (is_in_place or path.is_relative_to(site.scratch.folder))

    @remembered
    def script_of(self, file: str) -> Script | None:
        path, mirror = Path(file), self._site.mirror
        if not self.is_ours(file):
            return None
        if original := mirror.original_of(path):
            return self._scripts.get(original)
        with suppress(OSError):
            content, namesakes = path.read_bytes(), self._by_name.get(path.name, ())
            same = [s for s in namesakes if mirror.copy_of(s.path).read_bytes() == content]
            return max(same, key=lambda script: _shared_tail(script.path, path), default=None)
        return None

    @cached_property
    def names(self) -> dict[Script, str]:
        """For the packages that hold a binary, which `package_dir` may have renamed."""
        found: dict[Script, str] = {}
        for binary in (binary for binary in self._site.binaries if binary.is_installed):
            first, *inner = binary.name.split(".")
            package = binary.path.parents[len(inner) - 1] if inner else None
            for path in sorted(package.rglob("*.py")) if package else ():
                if package and (script := self.script_of(str(path))):
                    parts = module_path(path).relative_to(package).parts
                    found.setdefault(script, ".".join([first, *parts]))
        return found


def _shared_tail(one: Path, other: Path) -> int:
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
