"""Settings: `[tool.migrate-thc]` of pyproject.toml, or migrate-thc.toml."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from migrator.adoption.data_files import check_choice, check_table, label, read_bytes, read_toml
from migrator.core.errors import MigrateError
from migrator.core.findings import Severity
from migrator.core.paths import folder_of, real_path
from migrator.core.regex import lazy_regex

_TOOL = "migrate-thc"
_OWN_FILE = f"{_TOOL}.toml"
_PYPROJECT = "pyproject.toml"
_SPELLINGS = lazy_regex(r"migrate[-_]?thc", re.IGNORECASE)
_KEYS: dict[str, object] = {
    **dict.fromkeys(("select", "extend-select", "ignore", "exclude", "rules"), list[str]),
    **dict.fromkeys(("force-exclude", "unsafe-fixes"), bool),
    **dict.fromkeys(("fail-on", "output-format", "baseline"), str),
    **dict.fromkeys(("from-torch", "target-torch", "target-cuda"), str),
}
# A dry run on a stranger's pull request reads this file, and must stay a dry run.
_FLAGS_ONLY = {
    key: f"settings cannot write files or run programs. Give --{key} on the command line."
    for key in ("apply", "fix", "undo", "verify", "python", "output-file", "write-baseline")
}


class Settings(NamedTuple):
    path: Path | None = None
    select: tuple[str, ...] = ()
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Relative to the folder of `path`."""
    force_exclude: bool = False
    unsafe_fixes: bool = False
    fail_on: Severity = Severity.BLOCKER
    output_format: str = "full"
    baseline: Path | None = None
    rules: tuple[Path, ...] = ()
    from_torch: str | None = None
    target_torch: str | None = None
    target_cuda: str | None = None


def load_settings(
    paths: Iterable[Path], config: str | os.PathLike[str] | None = None, *, isolated: bool = False
) -> Settings:
    if isolated:
        if config is not None:
            raise MigrateError("--config cannot be combined with --isolated")
        return Settings()
    if config is not None:
        path = real_path(Path(config).parent) / Path(config).name
        if (table := _table_in(path)) is None:
            raise MigrateError(f"{label(path)}: it has no [tool.{_TOOL}] table")
        return _checked(path, table)
    folders = dict.fromkeys(folder_of(real_path(path)) for path in paths)
    found = dict(filter(None, map(_nearest, folders)))
    if len(found) > 1:
        first, second, *_ = map(label, found)
        raise MigrateError(
            f"the paths have different settings, in {first} and {second}. "
            "Run once for each, or choose one with --config."
        )
    return _checked(*found.popitem()) if found else Settings()


def _nearest(start: Path) -> tuple[Path, dict[str, Any]] | None:
    for folder in (start, *start.parents):
        for path in (folder / _OWN_FILE, folder / _PYPROJECT):
            if os.path.lexists(path) and (table := _table_in(path)) is not None:
                return path, table
        if os.path.lexists(folder / ".git"):
            break
    return None


def _table_in(path: Path) -> dict[str, Any] | None:
    if path.name != _PYPROJECT:
        return read_toml(path)
    # A broken pyproject.toml that says nothing of this tool is not its business.
    if not os.access(path, os.R_OK) or not _mentions_tool(path):
        return None
    tools = read_toml(path).get("tool")
    for name, table in tools.items() if isinstance(tools, dict) else ():
        if _SPELLINGS.fullmatch(name):
            check_choice(label(path), "table", f"tool.{name}", [f"tool.{_TOOL}"])
            if not isinstance(table, dict):
                raise MigrateError(f"{label(path)}: 'tool.{_TOOL}' must be a table")
            return table
    return None


def _mentions_tool(path: Path) -> bool:
    return bool(_SPELLINGS.search(read_bytes(path).replace(b"\0", b"").decode("latin-1")))


def _checked(path: Path, table: dict[str, Any]) -> Settings:
    where = label(path)
    if isinstance(table.get("rules"), str):
        table["rules"] = [table["rules"]]
    misplaced = {"tool": f"outside {_PYPROJECT} the keys stand at the top, in no table."}
    check_table(where, table, _KEYS, refused=_FLAGS_ONLY | misplaced)
    fields: dict[str, Any] = {
        key.replace("-", "_"): tuple(value) if isinstance(value, list) else value
        for key, value in table.items()
    }
    for key in table.keys() & {"baseline", "rules", "exclude"}:
        names = [table[key]] if key == "baseline" else table[key]
        if any(not name or "\0" in name for name in names):
            raise MigrateError(f"{where}: '{key}' holds an empty or impossible path")
    if "fail-on" in table:
        check_choice(where, "severity", table["fail-on"], list(Severity))
        fields["fail_on"] = Severity(table["fail-on"])
    if "output-format" in table:
        from migrator.reports import FORMATS

        check_choice(where, "output format", table["output-format"], FORMATS)
    if "baseline" in table:
        fields["baseline"] = path.parent / table["baseline"]
    fields["rules"] = tuple(path.parent / name for name in table.get("rules", ()))
    return Settings(path, **fields)
