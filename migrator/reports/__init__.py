"""One module per output format, each with `render(result, view) -> str`."""

from importlib import import_module
from typing import NamedTuple

from migrator.engine.result import Result
from migrator.reports.style import Style

# By module name, so that a run imports only the format that it prints.
FORMATS = {
    "full": "migrator.reports.full",
    "concise": "migrator.reports.concise",
    "json": "migrator.reports.json",
    "sarif": "migrator.reports.sarif",
    "github": "migrator.reports.github",
    "rdjson": "migrator.reports.rdjson",
    "markdown": "migrator.reports.markdown",
    "html": "migrator.reports.html",
}


class View(NamedTuple):
    """What a report needs besides the result: where it is shown, and how the tool was started."""

    style: Style = Style()
    program: tuple[str, ...] = ("migrate-thc",)
    arguments: tuple[str, ...] = ()


def render(output_format: str, result: Result, view: View) -> str:
    report: str = import_module(FORMATS[output_format]).render(result, view)
    return report
