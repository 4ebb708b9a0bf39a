"""Records the names that an installed PyTorch has, and that its sources and stubs do not show.

python -m scripts.index.python.record PYTHON...
"""

import json
import subprocess
import sys
from pathlib import Path

from migrator.catalogue.index.stored import release_of
from scripts.index.python.outline import Reference, Scope
from scripts.index.python.sources import RECORDS, read_package

_LISTING = """
import json, sys, torch
found = {n: list(vars(m)) for n, m in list(sys.modules.items()) if m and n.split(".")[0] == "torch"}
found["torch._C._nn"], found["torch.Tensor"] = dir(torch._C._nn), dir(torch.Tensor)
json.dump([torch.__version__, torch.__file__, found], sys.stdout)
"""


def record(python: str) -> None:
    version, file, found = json.loads(subprocess.check_output([python, "-c", _LISTING]))
    package = read_package(Path(file).parents[1], "torch")
    lines = []
    for owner, words in sorted(found.items()):
        scope = package.modules.get(owner) or package.followed(Reference(owner), "")
        known = scope if isinstance(scope, Scope) else Scope(is_open=True)
        if known.is_open and owner not in ("torch", "torch._C", "torch._C._nn"):
            continue
        unseen = (
            w for w in words if w not in known.names and f"{owner}.{w}" not in package.modules
        )
        if listed := sorted(word for word in unseen if not word.startswith("__")):
            lines.append(f"{owner} {' '.join(listed)}\n")
    (RECORDS / "{}.{}.txt".format(*release_of(version))).write_text("".join(lines))


if __name__ == "__main__":
    for each in sys.argv[1:]:
        record(each)
