"""The same pins in CMake, make and shell files. Here nothing chooses a flag that is left out."""

import math
import re
from collections.abc import Iterator

from migrator.builds import flags
from migrator.engine.site import ScriptFile
from migrator.fixes import Edit, Fix, Match, Span
from migrator.sources.scripts import Language, Script

_CURRENT_STANDARD = "20"
_USES_TORCH = re.compile(
    r"(?i:find_package\s*\(\s*Torch\b)|cpp_extension|import torch\b|\bTORCH_(?:INCLUDE|LIBRAR|API)"
    r"|libtorch|-ltorch\b|torch/(?:lib/)?include"
)
_COMMENT_OR_MESSAGE = re.compile(r"(?:^|(?<=\s))#.*|^\s*@?\s*(?:echo|printf|message)\b.*", re.M)
_CI_FOLDERS = frozenset({".github", ".circleci", ".gitlab", ".jenkins", ".ci"})
_PER_TOOLKIT = re.compile(r"\bcu\d{2,3}\b|\$\{?CUD?A?_VERSION\b")
_START, _END = r"""(?<![^\s"'(;=])""", r"""(?![^\s"');])"""
_GAP = r"(?:[ \t]|\\\n)+"
_ARCH = f"(?:{flags.PINS[flags.ARCHITECTURE]})"
_ARCH_RUN = re.compile(rf"{_START}{_ARCH}(?:{_GAP}{_ARCH})*{_END}")
_DROPPED_GPU = re.compile(r"\b(?:sm|compute)_(?:[1-6]\d|7[02])\b")
_CMAKE_GPUS = re.compile(r"""CUDA_ARCHITECTURES[ \t="]+(?:[\w-]+[; ]+)*?(?:[1-6]\d|7[02])\b""")
_ARCH_LIST = re.compile(r"""TORCH_CUDA_ARCH_LIST[ \t:?=]+(?:"([^"$\n]*)"|'([^'\n]*)'|([\w.+]+))""")
_STANDARD = re.compile(
    r"(?:(?:-std[=: ]|/std:)(?:c|gnu)\+\+|(?:CXX|CUDA)_STANDARD[ \t=]+|\bcxx_std_)"
    rf"({flags.OLD_STANDARD})\b"
)
_REMOVABLE = {
    flags.ABI: re.compile(rf"{_START}{flags.PINS[flags.ABI]}{_END}"),
    flags.TH_INCLUDE: re.compile(
        r"""(?<!\S)("?)-I[ \t]*[^\s"]*(?i:torch)[^\s"]*/include/TH(?:C|C?U?NN)?/?\1(?![^\s"])"""
    ),
}
_REPORTED = {
    flags.ABI: (re.compile(r"_GLIBCXX_USE_CXX11_ABI=0"), ""),
    flags.TH_INCLUDE: (
        re.compile(r"(?i:torch)[\w)}]*/(?:lib/include|include/TH)"),
        "Take the folders from `torch.utils.cpp_extension.include_paths()`.",
    ),
    flags.LIBRARY: (
        re.compile(rf"-l{flags.OLD_LIBRARY}\b|(?<=[ \t])caffe2(?:_gpu)?(?=\s)"),
        "Link c10, torch, torch_cpu and torch_python, and for CUDA c10_cuda and torch_cuda.",
    ),
}
_ARCH_HELP = (
    "CUDA 13 rejects everything below sm_75. Use `-arch=native` (in CMake, CUDA_ARCHITECTURES "
    "`native`), or list the GPUs that you need."
)


def check(file: ScriptFile) -> Iterator[Match]:
    script = file.script
    code = _code(script)
    folder = script.path.parent.parts
    below = [
        other
        for other in file.project.scripts.values()
        if other.language is Language.PYTHON and other.path.parts[: len(folder)] == folder
    ]
    extension = file.project.extension(script)
    builds_extension = any("cpp_extension" in other.text for other in below)
    # The steps of a torch.utils.ffi extension go when that is ported.
    if extension.uses_ffi or _depth(below, "torch.utils.ffi") < _depth(below, "cpp_extension"):
        return
    # A release script for one toolkit, or for each of several, chooses its flags on purpose.
    is_for_releases = script.language is Language.SHELL and (
        _PER_TOOLKIT.search(f"{script.path.name} {code}")
        or not _CI_FOLDERS.isdisjoint(set(folder) - set(extension.root.parts))
    )
    if is_for_releases:
        return
    if builds_extension or _uses_torch(file, code):
        yield from _architectures(script, code)
    if builds_extension or _uses_torch(file, code) or "cpp_extension" in extension.script_text:
        yield from _arch_lists(script, code)
    if _uses_torch(file, code):
        yield from _torch_flags(script, code)
    elif builds_extension and script.language is not Language.CMAKE and "setup.py" in code:
        # setuptools adds these variables to the flags of every extension.
        lines = (line if "FLAGS" in line else " " * len(line) for line in code.split("\n"))
        yield from _torch_flags(script, "\n".join(lines))


def _depth(scripts: list[Script], word: str) -> float:
    return min((len(s.path.parts) for s in scripts if word in s.text), default=math.inf)


def _code(script: Script) -> str:
    return _COMMENT_OR_MESSAGE.sub(lambda m: re.sub(r"[^\n]", " ", m[0]), script.text)


def _uses_torch(file: ScriptFile, code: str) -> bool:
    if _USES_TORCH.search(code):
        return True
    # A folder's CMake file inherits the package that was found above it.
    above = (file.project.scripts.get(p / "CMakeLists.txt") for p in file.script.path.parents)
    return (
        file.script.language is Language.CMAKE
        and "torch" in code.lower()
        and any(other and _USES_TORCH.search(_code(other)) for other in above)
    )


def _found(script: Script, rule: str, span: Span, new: str | None, help: str = "") -> Match:
    fix = None if new is None else Fix((Edit(script.path, span.start, span.end, new),))
    return Match(script.path, span, flags.MESSAGES[rule], fix, help, rule=rule)


def _architectures(script: Script, code: str) -> Iterator[Match]:
    runs = list(_ARCH_RUN.finditer(code))
    # Flags that several statements add to one variable cannot each become `-arch=native`.
    is_plain = len(runs) == 1 or all(
        re.search(r"(?i)nvcc[)}\"]*\s+-", _line(code, run.start()).partition(run[0])[0] + "-")
        and len(_ARCH_RUN.findall(_line(code, run.start()))) == 1
        for run in runs
    )
    is_plain = is_plain and not re.search(r"gencode|sm_|compute_", _ARCH_RUN.sub("", code))
    spans = [Span(*run.span()) for run in runs if _DROPPED_GPU.search(run[0])]
    for span in spans if is_plain else ():
        yield _found(script, flags.ARCHITECTURE, span, "-arch=native")
    others = _CMAKE_GPUS.search(code) or (None if is_plain else _DROPPED_GPU.search(code))
    if others and "nvidia-smi" not in code:
        yield _found(script, flags.ARCHITECTURE, Span(*others.span()), None, _ARCH_HELP)


def _arch_lists(script: Script, code: str) -> Iterator[Match]:
    for found in _ARCH_LIST.finditer(code):
        group = found.lastindex or 0
        trimmed = flags.without_dropped_gpus(found[group])
        if trimmed != found[group]:
            yield _found(script, flags.ARCHITECTURE, Span(*found.span(group)), trimmed)


def _torch_flags(script: Script, code: str) -> Iterator[Match]:
    for found in _STANDARD.finditer(code):
        is_test = re.search(r"(?i)check_\w+_flag|\b(el)?if(n?eq)?\b", _line(code, found.start()))
        if not is_test:
            yield _found(script, flags.STANDARD, Span(*found.span(1)), _CURRENT_STANDARD)
    for rule, pattern in _REMOVABLE.items():
        for found in pattern.finditer(code):
            before = code[: found.start()]
            gap = re.search(rf"(?<=\S){_GAP}\Z", before[-200:])
            if gap or before.endswith(("=", '"', "(")):
                start = found.start() - (len(gap[0]) if gap else 0)
                yield _found(script, rule, Span(start, found.end()), "")
                code = before + " " * len(found[0]) + code[found.end() :]
    for rule, (pattern, help) in _REPORTED.items():
        if first := pattern.search(code):
            yield _found(script, rule, Span(*first.span()), None, help)


def _line(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
