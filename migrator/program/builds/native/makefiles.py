"""How Makefiles belong together, and what they make."""

import re
from pathlib import Path

from migrator.core.memo import remembered
from migrator.program.builds.native.commands import evaluated
from migrator.program.builds.native.evaluation import UNKNOWN
from migrator.program.project import Project
from migrator.syntax.scripts import Language, Script

_LINKABLE = re.compile(r"[\w.+-]+\.(?:o|a|so)")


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
