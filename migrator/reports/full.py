"""The default report: the verdict, the diff, what remains, the next steps and the verdict again."""

from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.style import for_log, paragraphs
from migrator.reports.verdict import is_idle, is_only_read, verdict_of


def render(result: Result, view: View) -> str:
    # The next steps have the hint, as a whole command.
    verdict = verdict_of(result)._replace(further=None).styled(view.style)
    if is_idle(result) and is_only_read(result) and not result.build_commands:
        return for_log(" ".join(verdict) + "\n")
    from migrator.reports.sections import blocks

    return for_log(paragraphs([verdict, *blocks(result, view), verdict]))
