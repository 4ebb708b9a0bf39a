"""A file that Python 3 cannot read."""

from migrator.core.fixes import Match, Span
from migrator.core.regex import lazy_regex
from migrator.program.python.repository import Repository
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import syntax_error

_LIBRARIES = lazy_regex("torch|numpy")


def check(file: ScriptFile) -> Match | None:
    script = file.script

    def is_loaded() -> bool:
        return Repository.around(file.project, script).is_loaded(script)

    error = syntax_error(script) if _LIBRARIES.search(script.text) or is_loaded() else None
    if error is None:
        return None
    lines = script.text.split("\n")[: error.lineno or 1]
    end = len("\n".join(lines))
    span = Span(end - len(lines[-1].lstrip()), end)
    rule = "python-syntax" if is_loaded() else "python-unparsed"
    return Match(script.path, span, f"{file.rule.message}: {error.msg}", rule=rule)
