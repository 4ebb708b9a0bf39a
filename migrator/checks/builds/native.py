"""The same pins in CMake, make and shell files. Here nothing chooses a flag that is left out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from migrator.catalogue.target import target
from migrator.checks.builds.gpus.native import Architectures
from migrator.checks.builds.gpus.spelling import LIST_NAME
from migrator.checks.builds.native_scope import (
    extensions_below,
    found,
    is_for_another_build,
    unless_unused,
    uses_torch,
)
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds import flags
from migrator.program.builds.cmake_graph import linked_by, with_modules, with_parents
from migrator.program.builds.libraries import linked_files
from migrator.program.builds.mentions import build_strings
from migrator.program.builds.native.live import live_code
from migrator.program.builds.native.makefiles import included_by, including, made_by
from migrator.program.builds.native_text import (
    END,
    GAP,
    START,
    chooses_toolkit,
    code_of,
    line_at,
    torch_folders,
)
from migrator.rule.site import ScriptFile
from migrator.syntax.quoting import blanked
from migrator.syntax.scripts import Language, Script

_THRUST_STANDARD = _INLINE_STANDARD = "17"
_NAMES_GPU = re.compile(r"sm_|compute_")
_COMPUTES_GPU = re.compile(r"(?:arch\w*[= ]|sm_|compute_)\$")
_THRUST_HEADERS = ("thrust/", "cub/", "cuda/")
_BEFORE_STANDARD = r"(?:(?:-std[=: ]|/std:)(?:c|gnu)\+\+|(?:CXX|CUDA)_STANDARD[ \t=]+|\bcxx_std_)"
_FOR_HOST = re.compile(
    r"""(?<=[\s=])(?:-Xcompiler|--compiler-options)[= ](?:["'][^"'\n]*|\S*)-std=(?:gnu|c)\+\+\Z"""
)
_FOR_GPU = re.compile(r"(?i)nvcc|cuda")
_SETS_STANDARD = re.compile(r"CXX_STANDARD\s|\bcxx_std_")
_FOR_SUBFOLDERS = re.compile(r"CMAKE_(?:CXX|CUDA)_|(?i:add_(?:compile_options|definitions))")
_ASKS_FOR_ABI = re.compile(r"compiled_with_cxx11_abi|_C\._GLIBCXX_USE_CXX11_ABI")
_MAY_PIN = re.compile(r"std|STANDARD|CXX11_ABI|/include|caffe2|-l(?:TH|ATen)")
_REMOVABLE = {
    flags.ABI: re.compile(rf"{START}{flags.OLD_ABI}{END}"),
    flags.TH_INCLUDE: re.compile(
        r"""(?<!\S)("?)-I[ \t]*[^\s"]*(?i:torch)[^\s"]*/include/TH(?:C|C?U?NN)?/?\1(?![^\s"])"""
    ),
}
_SUCCESSORS = {"caffe2": ("c10", "torch_cpu"), "caffe2_gpu": ("c10_cuda", "torch_cuda")}
_CAFFE2 = re.compile(r"""(?<![^\s"'=])(-l)?(caffe2(?:_gpu)?)(?![^\s"')])""")
_LISTS_LIBRARIES = re.compile(r"(?i)\s*(?:set\s*\(\s*)?\w*LIB\w*\b.*\s(?:c10|torch)(?![^\s)])")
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


@unless_unused
def check(file: ScriptFile) -> Iterator[Match]:
    if is_for_another_build(file):
        return
    script, code = file.script, code_of(file.script)
    builds_extension, with_torch = bool(extensions_below(file)), uses_torch(file)
    is_step = builds_extension or with_torch
    is_in_extension = "cpp_extension" in file.project.extension(script).script_text
    if _NAMES_GPU.search(code) and (is_step or _serves_extension(file)):
        yield from Architectures(file.project, script, finds_torch=with_torch).in_flags()
        for other in included_by(file.project, script):
            # It holds bare numbers at most, so nothing else makes it worth reading.
            if not _NAMES_GPU.search(code_of(other)):
                yield from Architectures(file.project, other).in_flags()
    is_open = script.language is Language.MAKE and _COMPUTES_GPU.search(code)
    if is_open and (is_step or _serves_extension(file)):
        yield from Architectures(file.project, script).in_arguments()
    if (is_step or is_in_extension) and LIST_NAME.search(code):
        yield from Architectures(file.project, script).in_lists()
    if "nvToolsExt" in code and (is_step or (is_in_extension and is_build_step(file, code))):
        from migrator.checks.builds.nvtx import linked_library

        yield from linked_library(file)
    if chooses_toolkit(script) or not _MAY_PIN.search(code):
        return
    code = live_code(file.project, script).code
    if with_torch:
        yield from _torch_flags(script, _without_chosen_abi(file, code))
    elif inherited := _inherited_standards(file, code):
        yield from inherited
        return
    elif builds_extension and script.language is not Language.CMAKE and "setup.py" in code:
        # setuptools adds these variables to the flags of every extension.
        lines = (line if "FLAGS" in line else " " * len(line) for line in code.split("\n"))
        yield from _torch_flags(script, "\n".join(lines))
    if builds_extension and not with_torch:
        yield from _thrust_standard(file, code)


def _serves_extension(file: ScriptFile) -> bool:
    """Whether this file, or a Makefile that includes it, builds a part of an extension."""
    project = file.project
    for script in (file.script, *including(project, file.script)):
        step = replace(file, script=script)
        is_in_extension = "cpp_extension" in project.extension(script).script_text
        if extensions_below(step) or (is_in_extension and is_build_step(step, code_of(script))):
            return True
        if (made := made_by(project, script)) and not made.isdisjoint(linked_files(project)):
            return True
    return False


def is_build_step(file: ScriptFile, code: str) -> bool:
    """Whether the extension above runs this file, or links what it makes."""
    script = file.script
    setup = build_strings(file.project, file.project.extension(script))
    made = re.findall(r"([\w.-]+\.(?:o|a|so))\b|(?i:add_library)\s*\(\s*([\w-]+)", code)
    made += [(path.name, "") for path in made_by(file.project, script)]
    names = {re.sub(r"^lib|\.(?:a|so)$", "", file or library) for file, library in made}
    if script.language in (Language.SHELL, Language.PYTHON):
        names.add(script.path.name)
    elif re.search(r"(?m)^c?make\b", setup):
        names.add(script.path.parent.name)
    return any(re.search(rf"(?m)(?:^|[/ ]|-l|lib){re.escape(n)}(?:[./ ]|$)", setup) for n in names)


def _standards(code: str) -> Iterator[Span]:
    for standard in re.finditer(rf"{_BEFORE_STANDARD}({flags.old_standard()})\b", code):
        line = line_at(code, standard.start())
        if not re.search(r"(?i)check_\w+_flag|\b(el)?if(n?eq)?\b", line):
            yield Span(*standard.span(1))


def _inherited_standards(file: ScriptFile, code: str) -> list[Match]:
    """The pins that reach a folder which builds against PyTorch, or a library that it links."""
    project, script = file.project, file.script
    folders = torch_folders(project) if script.language is Language.CMAKE else []
    spans = [s for s in _standards(code) if _FOR_SUBFOLDERS.search(line_at(code, s.start))]
    if spans and any(_sets_standard_of(file, folder) for folder in folders):
        return [found(script, flags.STANDARD, span, flags.torch_standard()) for span in spans]
    libraries = (other for folder in folders for other in linked_by(project, folder))
    if not spans or not any(_sets_standard_of(file, library) for library in libraries):
        return []
    # C++17 made static constexpr members inline, and a definition from before then clashes.
    message = "A library that the extension links is built as C++14 or older, and may not link"
    return [
        Match(script.path, span, message, Fix((edit,)), "Use C++17.", rule=flags.STANDARD)
        for span in spans
        if script.slice(span) not in (_INLINE_STANDARD, "1z")
        for edit in [Edit(script.path, *span, _INLINE_STANDARD)]
    ]


def _sets_standard_of(file: ScriptFile, folder: Script) -> bool:
    for script in with_parents(file.project, folder):
        if script is file.script or _SETS_STANDARD.search(code_of(script)):
            return script is file.script
    return False


def _without_chosen_abi(file: ScriptFile, code: str) -> str:
    """A file that asks PyTorch, and has a branch for each answer, pins nothing."""
    scope = with_modules(file.project, file.script)
    if "CXX11_ABI=1" in code and any(_ASKS_FOR_ABI.search(code_of(other)) for other in scope):
        for pin in _REPORTED[flags.ABI][0].finditer(code):
            statement = live_code(file.project, file.script).statement_at(pin.start())
            if statement and statement.branches:
                code = blanked(code, [pin.span()])
    return code


def _thrust_standard(file: ScriptFile, code: str) -> Iterator[Match]:
    """CMake hands the host's standard on to nvcc, so there every mention counts."""
    script, joined = file.script, code.replace("\\\n", "  ")
    spans = [
        span
        for span in _standards(code)
        if script.slice(span) not in (_THRUST_STANDARD, "1z")
        if script.language is Language.CMAKE or _FOR_GPU.search(line_at(joined, span.start))
    ]
    if spans and target().cuda >= (13, 0) and _compiles_thrust(file, code):
        message = "The C++ standard is pinned to an older one than CUDA 13's Thrust and CUB need"
        for span in spans:
            fix = Fix((Edit(script.path, span.start, span.end, _THRUST_STANDARD),))
            yield Match(script.path, span, message, fix, "Use C++17.", rule=flags.STANDARD)


def _compiles_thrust(file: ScriptFile, code: str) -> bool:
    project, folder = file.project, file.script.path.parent
    takes_all = re.search(r"[*%]\.cu\b", code)
    return any(
        header.startswith(_THRUST_HEADERS)
        for path, unit in project.units.items()
        if path.suffix == ".cu" and path.is_relative_to(folder) and (takes_all or path.name in code)
        for header in project.external_headers(unit)
    )


def _torch_flags(script: Script, code: str) -> Iterator[Match]:
    for span in _standards(code):
        edits = [Edit(script.path, *span, flags.torch_standard())]
        # nvcc and its host compiler have to agree.
        host = _FOR_HOST.search(code, max(0, span.start - 200), span.start)
        if host and not re.search(r"std[= ]c\+\+|CUDA_STANDARD", code.replace(host[0], "")):
            edits.insert(
                0,
                Edit(script.path, host.start(), host.start(), f"-std=c++{flags.torch_standard()} "),
            )
        message = flags.MESSAGES[flags.STANDARD]
        yield Match(script.path, span, message, Fix(tuple(edits)), rule=flags.STANDARD)
    for rule, pattern in _REMOVABLE.items():
        for flag in pattern.finditer(code):
            before = code[: flag.start()]
            gap = re.search(rf"(?<=\S){GAP}\Z", before[-200:])
            if gap or before.endswith(("=", '"', "(")):
                start = flag.start() - (len(gap[0]) if gap else 0)
                yield found(script, rule, Span(start, flag.end()), "")
                code = blanked(code, [flag.span()])
    for library in _CAFFE2.finditer(code):
        line, prefix = line_at(code, library.start()), library[1] or ""
        is_own = re.search(rf"(?i:add_library)\s*\(\s*{library[2]}\s", code)
        if not is_own and (prefix or _LISTS_LIBRARIES.match(line)):
            base, successor = (prefix + name for name in _SUCCESSORS[library[2]])
            new = successor if base in re.split(r"""[\s"'=()]""", line) else f"{successor} {base}"
            yield found(script, flags.LIBRARY, Span(*library.span()), new)
            code = blanked(code, [library.span()])
    for rule, (pattern, help) in _REPORTED.items():
        if first := pattern.search(code):
            yield found(script, rule, Span(*first.span()), None, help)
