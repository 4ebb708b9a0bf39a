"""Renews docs/demo.svg and docs/report.png from real runs on the samples: `make pictures`."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from html import escape
from pathlib import Path

from tests.support import browser

ROOT = Path(__file__).resolve().parents[1]
COMMAND = ["migrate-thc", "box_ops/csrc/box_ops.h", "clip_log"]
COLUMNS, CELL, LINE, MARGIN = 112, 7.8, 18, 20
COLOURS = {"2": "#9aa5b3", "31": "#ff8a85", "32": "#5fd37c", "33": "#ecb94e"}
COLOURS |= {"34": "#6cb2ff", "35": "#c7a3ff", "36": "#62cfdc"}


def run(*options: str) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "FORCE_COLOR": "1", "NO_COLOR": ""}
    done = subprocess.run(
        [*COMMAND, *options], cwd=ROOT / "sample_repos", env=environment, stdout=subprocess.PIPE
    )
    if done.returncode != 1:
        sys.exit(f"a dry run with changes to make exits 1, not {done.returncode}")
    return done.stdout.decode()


def terminal(output: str) -> str:
    rows = [row for line in output.splitlines() for row in wrapped(line)]
    width, height = round(COLUMNS * CELL) + 2 * MARGIN, len(rows) * LINE + 2 * MARGIN
    texts = "\n".join(
        f'<text x="{MARGIN}" y="{MARGIN + 13 + number * LINE}" xml:space="preserve">{row}</text>'
        for number, row in enumerate(rows)
        if row
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="13" fill="#e4e9f0" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">\n'
        "<title>A dry run of migrate-thc in a terminal</title>\n"
        f'<rect width="100%" height="100%" rx="8" fill="#161b22"/>\n{texts}\n</svg>\n'
    )


def wrapped(line: str) -> list[str]:
    """The line as rows of coloured spans."""
    pieces = re.split(r"\x1b\[([\d;]*)m", "\x1b[0m" + line)
    runs = list(zip(pieces[1::2], pieces[2::2], strict=True))
    plain = "".join(text for _, text in runs)
    rows, start = [], 0
    for row in textwrap.wrap(plain, COLUMNS, drop_whitespace=False, expand_tabs=False) or [""]:
        spans, position = [], -start
        for codes, text in runs:
            spans.append(span(codes, text[max(-position, 0) : max(len(row) - position, 0)]))
            position += len(text)
        rows.append("".join(spans))
        start += len(row)
    return rows


def span(codes: str, text: str) -> str:
    looks = [f' fill="{COLOURS[code]}"' for code in codes.split(";") if code in COLOURS][-1:]
    looks += [' font-weight="bold"'] if "1" in codes.split(";") else []
    return f"<tspan{''.join(looks)}>{escape(text)}</tspan>" if looks and text else escape(text)


def screenshot(report: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, browser.launched() as chromium:
        file = Path(folder, "report.html")
        file.write_text(report)
        page = chromium.new_page(viewport={"width": 1280, "height": 800})
        page.goto(file.as_uri())
        diff = page.locator(".file").first.bounding_box()
        area = {"x": 0, "y": 0, "width": 1280, "height": diff["y"] + diff["height"] + 16}
        page.screenshot(path=target, full_page=True, clip=area)


if __name__ == "__main__":
    prompt = f"\x1b[2m$\x1b[0m \x1b[1m{' '.join(COMMAND)}\x1b[0m\n"
    (ROOT / "docs/demo.svg").write_text(terminal(prompt + run()), encoding="utf-8")
    if not browser.program():
        sys.exit(browser.MISSING)
    screenshot(run("--output-format", "html"), ROOT / "docs/report.png")
