"""Prints the outcome of a run, so that the verdict is the last thing that a terminal shows."""

import sys
from pathlib import Path

from migrator.engine.result import Result
from migrator.reports import View, render
from migrator.reports.output import Output, tell


def show_report(output_format: str, result: Result, view: View, output: Output) -> None:
    output.write(render(output_format, result, view))
    # The full report ends with it.
    if not (output.is_terminal and output_format == "full"):
        _close(result)


def show_patch(result: Result, output: Output) -> None:
    from migrator.reports import concise, diff

    output.write(diff.patch(result.changes))
    stderr = Output(sys.stderr)
    stderr.write(concise.lines(result.failing, stderr.style) + concise.builds(result, stderr.style))
    if caveat := diff.caveat(result.changes, Path.cwd()):
        tell("note", caveat)
    _close(result)


def _close(result: Result) -> None:
    stderr = Output(sys.stderr)
    if stderr.is_terminal:
        from migrator.reports.concise import verdict_line

        stderr.write(verdict_line(result, stderr.style))
