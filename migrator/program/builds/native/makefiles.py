"""How Makefiles belong together, and what they make."""

import re
from collections.abc import Iterator
from pathlib import Path

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.builds.native.commands import RUNS_MAKE, evaluated
from migrator.program.builds.native.evaluation import UNKNOWN
from migrator.program.builds.native_text import code_of, line_at, line_before
from migrator.program.project import Project
from migrator.syntax.scripts import Language, Script

_LINKABLE = re.compile(r"[\w.+-]+\.(?:o|a|so)")
# One word after `=`, and the rest of the line after ` =`.
_VALUE = r"""(?:["']\])?(?:=("[^"\n]*"|'[^'\n]*'|[^\s"';]+)|(?:[ \t]+[:?]?|[:?])=(?!=)(.*))"""
_FOLDER = re.compile(r"""(?:-C|--directory)[\s"',=]+(?:[^\s"']*/)?([\w-]+)/?(?![^\s"'])""")


def included_by(project: Project, script: Script) -> list[Script]:
    """The make files that this one reads, directly or not."""
    if script.language is not Language.MAKE or "include" not in script.text:
        return []
    found = map(project.scripts.get, sorted(evaluated(project, script).included))
    return [other for other in found if other and other is not script]


@remembered
def including(project: Project, script: Script) -> list[Script]:
    if script.language is not Language.MAKE or script.path.name.lower().endswith("makefile"):
        return []
    return [other for other in project.scripts.values() if script in included_by(project, other)]


def settings_for(project: Project, makefile: Script, name: str) -> Iterator[tuple[Script, Span]]:
    """The values that the scripts which run this Makefile give to one of its variables."""
    word, folder = re.escape(name), makefile.path.parent
    ignores_environment = re.search(rf"(?m)^(?:export )?\s*{word}\s*:*=", code_of(makefile))
    for caller in (s for s in project.scripts.values() if name in s.text and s is not makefile):
        code = code_of(caller).replace("\\\n", "  ")
        is_near = caller.path.parent == folder or re.search(rf"\b{re.escape(folder.name)}\b", code)
        if not is_near or not RUNS_MAKE.search(code):
            continue
        for setting in re.finditer(rf"(?<![\w-]){word}{_VALUE}", code):
            entered = _FOLDER.search(line_at(code, setting.start()))
            # Python may spread a command over several lines.
            is_argument = caller.language is Language.PYTHON or RUNS_MAKE.search(
                line_before(code, setting.start())
            )
            is_ours = not entered or entered[1] == folder.name
            if is_ours and (is_argument or not ignores_environment):
                yield caller, Span(*setting.span(setting.lastindex or 0))


@remembered
def made_by(project: Project, script: Script) -> set[Path]:
    """The objects and libraries that its rules name, with the variables filled in."""
    if script.language is not Language.MAKE:
        return set()
    return {
        command.path(word.text)
        for command in evaluated(project, script).commands
        for word in filter(None, (*command.words, command.target))
        if _LINKABLE.fullmatch(UNKNOWN.sub("*", word.text).rpartition("/")[2])
    }
