"""A wrapper or build script that Python 3 cannot read."""

from migrator.core.fixes import Match, Span
from migrator.program.python.repository import Repository
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import syntax_error


def check(file: ScriptFile) -> Match | None:
    script = file.script
    if not Repository.around(file.project, script).is_loaded(script):
        return None
    error = syntax_error(script)
    if error is None:
        return None
    lines = script.text.split("\n")[: error.lineno or 1]
    end = len("\n".join(lines))
    span = Span(end - len(lines[-1].lstrip()), end)
    return Match(script.path, span, f"{file.rule.message}: {error.msg}")
