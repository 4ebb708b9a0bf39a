"""The files in make's syntax that tell ninja what an object was made from."""

import os
import re
from collections.abc import Iterable
from pathlib import Path


def read_dependencies(file: Path) -> list[str]:
    text = os.fsdecode(file.read_bytes()).replace("\\\n", " ")
    words = re.findall(r"(?:\\[ \t]|\S)+", text.partition(": ")[2])
    return [re.sub(r"\\([ \t#:])|\$(\$)", r"\1\2", word) for word in words]


def write_dependencies(file: Path, target: str, sources: Iterable[str]) -> None:
    escaped = [
        re.sub(r"[ \t#]", r"\\\g<0>", path).replace("$", "$$") for path in (target, *sources)
    ]
    file.write_bytes(os.fsencode(f"{escaped[0]}: " + " \\\n ".join(escaped[1:]) + "\n"))
