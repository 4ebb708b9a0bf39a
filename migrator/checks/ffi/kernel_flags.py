"""The flags of an nvcc command that the ported build must pass too."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from migrator.program.builds.native.evaluation import UNKNOWN, Cause, Command
from migrator.program.builds.native.nvcc import is_nvcc, options_of
from migrator.program.ffi.obstacle import Obstacle

Flag = tuple[str, str | Path]
# These choose the kind of output, the tools, the standard, the GPUs or the messages.
_REPLACED = re.compile(
    r"-[coxLlvw]|-M\w*|-W.*|-m64|-dc|--?(?:shared|std|arch|code|gencode|ccbin|cudart|rdc|Xlinker)"
    r"|--(?:compile|device-c|gpu-\w+|generate-code|compiler-bindir|library.*|linker-options|Werror"
    r"|verbose|machine|relocatable-device-code|disable-warnings|W.*)"
)
_REPLACED_FOR_HOST = re.compile(r"-fPIC|-fpic|-std=.*|-W.*|-w|")
_SOURCES = (".cu", ".cc", ".cpp", ".cxx")
_FOR_DEBUGGING = re.compile(r"-[gGO]|-lineinfo|--(?:device-)?debug")
_PROVIDED = re.compile(r"(?i:torch|cuda|python)|/lib/include")


def flags_of(command: Command, locate: Callable[[str], Path], top: Path) -> list[Flag]:
    """Those of every outcome of the script's conditions. `locate` finds what a word names."""
    variants = [
        (list(_flags(command, words, locate, top)), why) for words, why in command.variants()
    ]
    first = variants[0][0]
    for flags, condition in variants:
        if condition and lasting(flags) != lasting(first):
            raise unknown_flags(condition, "a condition that cannot be decided")
    return [flag for flag in first if all(flag in flags for flags, _ in variants)]


def lasting(flags: Sequence[Flag]) -> list[Flag]:
    """Without those that a build may switch on for debugging."""
    return [flag for flag in flags if not _FOR_DEBUGGING.fullmatch(flag[0])]


def spelled(flags: Sequence[Flag]) -> Iterator[str | Path]:
    for option, value in flags:
        if isinstance(value, Path) or option in ("-include", ""):
            yield from filter(None, (option, value))
        else:
            yield option + value if len(option) == 2 or not value else f"{option}={value}"


def unknown_flags(place: Cause, cause: str) -> Obstacle:
    message = f"the flags of a kernel depend on {cause}"
    return Obstacle(place.script.path, place.span, message, "Write the flags out, and run again.")


def _flags(
    command: Command, words: list[str], locate: Callable[[str], Path], top: Path
) -> Iterator[Flag]:
    unknowns, here = command.evaluation.unknowns, Cause(command.script, command.span)
    for option, value in options_of(words):
        if _REPLACED.fullmatch(option) or (not option and value.endswith(_SOURCES)):
            continue
        if not is_nvcc(command) and _REPLACED_FOR_HOST.fullmatch(option or value):
            continue
        if option == "-Xcompiler":
            kept = [f for f in re.split(r"[,\s]", value) if not _REPLACED_FOR_HOST.fullmatch(f)]
            if not (value := ",".join(kept)):
                continue
        if option == "-optf" or (
            option == "-Xcompiler" and re.search(r"(?:^|,)(?:-[Ii]|@)", value)
        ):
            raise unknown_flags(here, f"a file that `{option}` names")
        path = locate(value) if option in ("-I", "-isystem", "-include") else None
        marks = UNKNOWN.findall(option + str(path or value))
        # PyTorch passes its own folders and those of the toolkit.
        if path and option != "-include" and (marks or not path.is_relative_to(top)):
            known = "/lib/include" * ("/lib/include" in value) if marks else value
            if _PROVIDED.search(known + "".join(unknowns[mark].text for mark in marks)):
                continue
        if marks:
            place = unknowns[marks[0]]
            raise unknown_flags(place, f"`{place.text or 'a condition'}`, whose value is unknown")
        if path is None or (option == "-include" and not path.is_file()):
            yield option, value
        elif not path.is_relative_to(top):
            yield option, str(path)
        elif path.exists():
            yield option, path
