"""`primaryLocationLineHash`, the one fingerprint that GitHub code scanning reads.

GitHub's upload action works it out too, and warns if the file has another value.
"""

import re
import struct
from collections import Counter
from functools import reduce
from pathlib import Path

_WINDOW = 100
_BASE = 37
_END_OF_FILE = "\uffff"


def line_hashes(file: Path) -> dict[int, str]:
    """By line number: a hash of the next UTF-16 units but for blanks, and how often it has come."""
    try:
        text = file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return {}
    packed = re.sub("[ \t]", "", text) + _END_OF_FILE + "\0" * _WINDOW
    seen: Counter[int] = Counter()
    hashes = {}
    for number, start in enumerate(re.finditer("(?m)^", packed), 1):
        window = packed[start.start() : start.start() + _WINDOW].encode("utf-16-le")
        units = struct.unpack_from(f"<{_WINDOW}H", window)
        value = reduce(lambda total, unit: (total * _BASE + unit) % 2**64, units)
        seen[value] += 1
        hashes[number] = f"{value:x}:{seen[value]}"
    return hashes
