"""The command line of nvcc, and of a host compiler as far as it is alike."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.program.builds.native.evaluation import UNKNOWN, Command

_SHORT = {
    "--define-macro": "-D", "--undefine-macro": "-U", "--include-path": "-I", "--output-file": "-o",
    "--pre-include": "-include", "--system-include": "-isystem", "--compiler-options": "-Xcompiler",
    "--options-file": "-optf", "--x": "-x", "--optimize": "-O",
}  # fmt: skip
_TAKES_VALUE = re.compile(
    r"-[DUILlOox]|-M[FT]|-(?:include|isystem|optf|odir|ccbin|X\w+)"
    r"|--?(?:std|arch|code|gencode|fmad|ftz|prec-div|prec-sqrt|maxrregcount|default-stream|rdc"
    r"|cudart|Werror)|--(?:[a-z]+-options|gpu-\w+|generate-code|compiler-bindir|library(?:-path)?"
    r"|output-directory|relocatable-device-code|machine)"
)
_HOST_COMPILERS = ("g++", "c++", "clang++")
_JOINED = re.compile(r"(-[DUILO]|-o(?!ptf|dir)|-l(?!ineinfo|ib$))=?(.+)", re.DOTALL)


def options_of(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option by its short name, and its value. An input has no option."""
    rest = iter(words[1:])
    for word in rest:
        joined = _JOINED.fullmatch(word)
        option, value = joined.groups() if joined else word.partition("=")[::2]
        option = _SHORT.get(option, option)
        if not word.startswith("-"):
            yield "", word
        else:
            yield option, value or (next(rest, "") if _TAKES_VALUE.fullmatch(option) else "")


def is_nvcc(command: Command) -> bool:
    """Also a program that a variable names, if it gets a CUDA source."""
    is_computed = UNKNOWN.search(command.program)
    gets_cuda = any(word.text.endswith(".cu") for word in command.words)
    return command.program == "nvcc" or bool(is_computed and gets_cuda)


def products(command: Command) -> list[tuple[str, str]]:
    """Each file that it makes of one CUDA source, or object of a C++ one, after that source."""
    options = list(options_of([word.text for word in command.words]))
    is_host = command.program in _HOST_COMPILERS and ("-c", "") in options
    sources = []
    for option, word in options if is_host or is_nvcc(command) else ():
        if not option and re.search(r"\.(?:cu|c|cc|cpp|cxx|o)$", word):
            sources += ("*" in word and command.evaluation.files(command.folder, word)) or [word]
    if not all(s.endswith((".cc", ".cpp", ".cxx") if is_host else ".cu") for s in sources):
        return []
    if output := dict(options).get("-o"):
        return [(sources[0], output)] if len(sources) == 1 else []
    return [(source, f"{Path(source).stem}.o") for source in sources]
