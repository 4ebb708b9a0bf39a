"""An initialisation-order hazard as a picture: a lane for each file, a box for each step."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from migrator.core.findings import Finding, Related
from migrator.reports.diagnostic import marked_line
from migrator.reports.html.markup import PLAIN, Markup, tag

_LANE, _GUTTER, _INSET, _HEADER = 330, 28, 14, 42
_BOX_WIDTH = _LANE - 2 * _INSET
_BOX_HEIGHT, _STEP = 48, 70
_CHARACTERS = 37


class _Box(NamedTuple):
    x: int
    y: int


def steps(finding: Finding) -> list[Related]:
    """From the code that runs at load to the construction that it counts on."""
    name = marked_line(finding)[1].strip()
    start = f"`{name}` runs at load" if name else "this runs at load"
    return [Related(finding.path, finding.line, start), *finding.related]


def graph(chain: Sequence[Related]) -> Markup:
    """For the eye only: the list beside it says the same to a screen reader."""
    files = list(dict.fromkeys(step.path for step in chain))
    folder = files[0][: files[0].rfind("/") + 1]
    while not all(path.startswith(folder) for path in files):
        folder = folder[: folder.rfind("/", 0, -1) + 1]
    lanes = {path: index * (_LANE + _GUTTER) for index, path in enumerate(files)}
    boxes = [_Box(lanes[s.path] + _INSET, _HEADER + row * _STEP) for row, s in enumerate(chain)]
    width, height = lanes[files[-1]] + _LANE, boxes[-1].y + _BOX_HEIGHT + _INSET
    links = list(pairwise(boxes))
    picture = tag(
        "svg",
        (_lane(path, folder, x, height) for path, x in lanes.items()),
        (tag("g.call", _arrow(*link)) for link in links[:-1]),
        tag("g.race", _arrow(*links[-1]), _warning(*links[-1])),
        (_box(s, box, is_last=box is boxes[-1]) for s, box in zip(chain, boxes, strict=True)),
        viewBox=f"-1 -1 {width + 2} {height + 2}",
        width=width + 2,
        height=height + 2,
        aria_hidden="true",
    )
    return tag("div.graph", picture)


def _lane(path: str, folder: str, x: int, height: int) -> Markup:
    name = PLAIN(path.removeprefix(folder))
    name = name if len(name) <= _CHARACTERS else "…" + name[1 - _CHARACTERS :]
    frame = tag("rect", x=x, y=0, width=_LANE, height=height, rx=10)
    return tag("g.lane", tag("title", path), frame, tag("text", name, x=x + _INSET, y=26))


def _box(step: Related, box: _Box, *, is_last: bool) -> Markup:
    label = PLAIN(step.message.replace("`", ""))
    short = label if len(label) <= _CHARACTERS else label[: _CHARACTERS - 1] + "…"
    return tag(
        "g.step.late" if is_last else "g.step",
        tag("title", label),
        tag("rect", x=box.x, y=box.y, width=_BOX_WIDTH, height=_BOX_HEIGHT, rx=7),
        tag("text", short, x=box.x + 11, y=box.y + 20),
        tag("text.dim", f"line {step.line}", x=box.x + 11, y=box.y + 38),
    )


def _arrow(start: _Box, end: _Box) -> Iterator[Markup]:
    x, y = end.x + _BOX_WIDTH // 2, end.y
    if start.x == end.x:
        route = f"M{x} {start.y + _BOX_HEIGHT}"
    else:
        side = start.x + _BOX_WIDTH if end.x > start.x else start.x
        route = f"M{side} {start.y + _BOX_HEIGHT // 2} H{x}"
    yield tag("path", d=f"{route} V{y - 7}")
    yield tag("polygon", points=f"{x - 5},{y - 9} {x + 5},{y - 9} {x},{y - 1}")


def _warning(start: _Box, end: _Box) -> Markup:
    if start.x == end.x:
        return tag("text", "may come too late", x=end.x + _BOX_WIDTH // 2 + 12, y=end.y - 7)
    x = end.x + (0 if end.x > start.x else _BOX_WIDTH // 2)
    return tag("text", "may come too late", x=x, y=start.y + _BOX_HEIGHT // 2 - 8)
