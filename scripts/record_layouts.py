"""Records which operators give contiguous results in which releases of PyTorch.

    python -m scripts.record_layouts PYTHON...

Each interpreter has another release. Those that were recorded before are kept, unless the probe
has gained a call or a layout since, so one interpreter is enough to add a new release.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PROBE = Path(__file__).with_name("layout_probe.py")
RECORDING = Path(__file__).parents[1] / "migrator/catalogue/layouts.json"


def probed(python: str) -> dict[str, Any]:
    run = subprocess.run([python, PROBE], stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(run.stdout)


def recorded(layouts: list[str], calls: list[str]) -> dict[str, dict[str, str]]:
    """By release and call."""
    old = json.loads(RECORDING.read_text()) if RECORDING.exists() else {}
    if old.get("layouts") != layouts or not set(calls) <= set(old["calls"]):
        return {}
    found, rows = {}, {}
    for release in old["releases"]:
        rows = {call: old["calls"][call].get(release) or rows[call] for call in calls}
        found[release] = rows
    return found


def main(pythons: list[str]) -> None:
    probes = [probed(python) for python in pythons]
    layouts, calls = probes[0]["layouts"], sorted(probes[0]["calls"])
    rows = recorded(layouts, calls) | {probe["release"]: probe["calls"] for probe in probes}
    releases = sorted(rows, key=lambda release: tuple(map(int, release.split("."))))
    lines = []
    for call in calls:
        # A release is named only where it differs from the one before.
        changes = {
            release: rows[release][call]
            for before, release in zip([None, *releases], releases, strict=False)
            if before is None or rows[before][call] != rows[release][call]
        }
        lines.append(f"  {json.dumps(call)}: {json.dumps(changes)}")
    body = ",\n".join(lines)
    head = f' "releases": {json.dumps(releases)},\n "layouts": {json.dumps(layouts)}'
    RECORDING.write_text(f'{{\n{head},\n "calls": {{\n{body}\n }}\n}}\n')


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
