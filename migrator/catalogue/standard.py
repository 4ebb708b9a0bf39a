"""Which standard names a header is sure to bring. scripts/standard_headers.py measures it."""

import json
from functools import cache
from pathlib import Path
from typing import Any

DATA = Path(__file__).with_suffix(".json")


@cache
def _data() -> Any:
    return json.loads(DATA.read_text("utf-8"))


@cache
def homes() -> dict[str, str]:
    """The header of each name, such as `std::array` and `FLT_MAX`."""
    return {name: header for header, names in _data()["names"].items() for name in names.split()}


@cache
def names_brought(header: str, is_cxx20: bool) -> frozenset[str] | None:
    """None for a header that was not measured, and so may bring anything."""
    data = _data()
    system = data["brings"]["20" if is_cxx20 else "14"]
    if header in system:
        listed = [*system[header].split(), f"<{header}>"]
        groups = (data["names"].get(item[1:-1], "") if item[0] == "<" else item for item in listed)
        return frozenset(" ".join(groups).split())
    if header not in data["includes"]:
        return None
    others = data["includes"][header].split()
    return frozenset().union(*(names_brought(other, is_cxx20) or () for other in others))
