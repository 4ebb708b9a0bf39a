"""What the shell, make and CMake files of a project compile. Nothing is run."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.target import any_of
from migrator.program.builds.cmake_graph import commands
from migrator.program.builds.cmake_sources import is_unused, may_compile
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.native.evaluation import UNKNOWN, Cause, Command, Evaluation, TooLong
from migrator.program.builds.native_text import code_of, line_before
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.discovery import COMPILED_SUFFIXES
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script

RUNNABLE = (Language.SHELL, Language.MAKE)
_COMPILER = re.compile(r"\b(?:gcc|cc|nvcc|hipcc|clang|CC|CXX|NVCC)\b|\b[gc]\+\+")
_MAY_COMPILE = re.compile(rf"{_COMPILER.pattern}|\.(?:o|c|cc|cu|cpp|cxx)\b")
RUNS_MAKE = re.compile(r"\bg?make\b(?!\.)|\$[({]MAKE\b")
_SETTING = re.compile(r"(?<![\w-])(\w+)[ \t]*[:+?]?=")


@remembered
def evaluated(project: Project, script: Script, callers: tuple[Script, ...] = ()) -> Evaluation:
    """For a shell script or Makefile. What one of `callers` may set for it is unknown."""
    known: Evaluation | None = script.memo.get((Evaluation, callers))
    if known is None or not known.seen.are_as_in(project.files):
        known = script.memo[Evaluation, callers] = _evaluate(project.files, script, callers)
    return known


def _evaluate(files: Files, script: Script, callers: tuple[Script, ...]) -> Evaluation:
    from migrator.program.builds.native.make import Make
    from migrator.program.builds.native.shell import Shell

    evaluation, is_make = Evaluation(files, script), script.language is Language.MAKE
    given, forced = {}, set()
    for caller in callers:
        code = code_of(caller).replace("\\\n", "  ")
        calls = script.path.name in code if not is_make else RUNS_MAKE.search(code)
        for setting in _SETTING.finditer(code) if calls else ():
            line = line_before(code, setting.start())
            is_forced = is_make and RUNS_MAKE.search(line)
            if is_forced or caller is not script:
                place = Cause(caller, Span(*setting.span()))
                given[setting[1]] = evaluation.unknown(setting[1], place)
                forced.update([setting[1]] if is_forced else [])
    try:
        if is_make:
            Make(evaluation, given, forced).run(script)
        else:
            given |= dict.fromkeys(("0", "BASH_SOURCE"), str(script.path))
            Shell(evaluation, script, given | {"PWD": str(script.path.parent)}).run(script.text)
    except (TooLong, RecursionError):
        evaluation.gap = evaluation.place
    return evaluation


def named_sources(script: Script) -> Iterator[Path]:
    """The sources on disk that it names. It serves discovery, when there is no project yet."""
    if script.language is not Language.CMAKE:
        for command in evaluated(Project({}, {}, ClangWorker()), script).commands:
            if command.program == ":" or _COMPILER.search(command.program):
                paths = (command.path(word.text) for word in command.words[1:])
                yield from (path for path in paths if path.suffix in COMPILED_SUFFIXES)
    for word in (word for name, words in commands(script) if name != "message" for word in words):
        pattern = re.sub(r"^\$\{(?:CMAKE|PROJECT)\w*_(?:SOURCE|LIST)_DIR\}/", "", word.strip('"'))
        if Path(pattern).suffix in COMPILED_SUFFIXES:
            folder = script.path.parent
            yield from map(folder.joinpath, glob(pattern, root_dir=folder))  # noqa: PTH207


def compiles(project: Project, unit: Unit, scripts: Iterable[Script]) -> bool | None:
    """Whether one of these shell, make or CMake files compiles the source. None is unknown."""
    answers: list[bool | None] = []
    for script in scripts:
        if script.language is Language.CMAKE:
            is_unread = script.path not in project.scripts
            if is_unread or (may_compile(project, script, unit) and not is_unused(project, script)):
                answers.append(None)
        elif script.language in RUNNABLE and _MAY_COMPILE.search(script.text):
            evaluation = evaluated(project, script)
            answers += [_compiles(command, unit.path) for command in evaluation.commands]
            answers.append(None if evaluation.gap else False)
    return any_of(answers)


def _compiles(command: Command, path: Path) -> bool | None:
    program, *given = (word.text for word in command.words)
    if command.program in ("rm", "echo", "cd", "mkdir"):
        return False
    is_compiler = _COMPILER.search(command.program)
    if is_compiler and command.is_certain and path in map(command.path, given):
        return True
    # Such as `xargs gcc`.
    if not is_compiler and _COMPILER.search(" ".join(given)):
        return None
    for word in given if is_compiler or UNKNOWN.search(program) or program == ":" else ():
        # make finds the source of an object by itself, and anywhere on its VPATH.
        name = UNKNOWN.sub("*", word).replace("%", "*").rpartition("/")[2]
        if word[:1] != "-" and fnmatchcase(path.name, re.sub(r"\.o$", ".*", name)):
            return None
    is_copied = command.program in ("cp", "mv", "ln", "cat", "sed")
    patterns = (UNKNOWN.sub("*", str(command.path(word))) for word in given if is_copied)
    return None if any(fnmatchcase(str(path), f"{pattern}*") for pattern in patterns) else False
