"""The rules about build scripts. Each looks at the text before it evaluates the script."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from migrator.checks.builds import native
from migrator.checks.builds.native_scope import is_for_another_build
from migrator.checks.builds.uses import cccl_include, cublas_use, device_lambda, torch_cuda_includes
from migrator.core.fixes import Match, Span
from migrator.program.builds.flags import CUBLAS_CALL, DEVICE_LAMBDA, OLD_LIBRARY, may_be_local
from migrator.program.project import is_compiled
from migrator.rule.site import ScriptFile
from migrator.syntax.python.build_calls import is_build_script
from migrator.syntax.scripts import Language

if TYPE_CHECKING:
    from migrator.program.builds.model import BuildModel

_PIN = re.compile(rf"""(?:c|gnu)\+\+[\w{{%"']|CXX11_ABI|nvToolsExt|(?:-l|["']){OLD_LIBRARY}\b""")
_ARCHITECTURE = re.compile(r"sm_|compute_")
_RUNS_COMMAND = re.compile(r"\b(?:subprocess|system|popen|spawn)\b")
_BUILDS = re.compile(r"cpp_extension|\bExtension\(")
_IMPORTED = re.compile(r"^\s*(?:from|import)\s+([\w.]+)", re.MULTILINE)
_INCLUDES = re.compile(r"""include_dirs|extra_include_paths|["']-(?:I|isystem)""")
_API = re.compile(
    r"(?:include|library)_paths\b(?!\s*=)|abi_compatibility\b|(?<!torch\.)(?<!json\.)\bload(?:_inline)?\b"
    r"|BuildExtension\("
)


def flags(file: ScriptFile) -> Iterable[Match]:
    if file.script.language is not Language.PYTHON:
        return native.check(file)
    if not _BUILDS.search(file.script.text):
        return _architectures(file)
    return [*_pins(file), *_architectures(file), *_includes(file), *_unfinished(file)]


def _unfinished(file: ScriptFile) -> Iterator[Match]:
    build = _build(file) if is_build_script(file.script.text) else None
    if build and not build.is_finished:
        tree, node = build.doubts[-1]
        span = tree.span(node) if tree is build.tree else Span(0, 0)
        message = "The script is too involved to follow to its end, so some flags were not examined"
        help = "Check it by hand for `-std`, architecture flags and relative include folders."
        yield Match(file.script.path, span, message, help=help, rule="unread-build-flags")


def _imports_flags(text: str) -> bool:
    may_import = bool(re.search(r"extra_c|define_macros|[,(]\s*\*\*\w", text))
    return may_import and any(map(may_be_local, _IMPORTED.findall(text)))


def _architectures(file: ScriptFile) -> Iterator[Match]:
    text = file.script.text
    has_flags = "cpp_extension" in text and (_ARCHITECTURE.search(text) or _imports_flags(text))
    has_list = "CUDA_ARCH" in text and "torch" in text.lower()
    runs_nvcc = _runs_nvcc(file)
    if (has_flags or has_list or runs_nvcc) and (build := _build(file)):
        from migrator.checks.builds.gpus.python import check

        yield from check(file.project, build, runs_nvcc=runs_nvcc)


def _runs_nvcc(file: ScriptFile) -> bool:
    """For an extension, as a shell script would."""
    text = file.script.text
    return (
        "nvcc" in text.lower()
        and bool(_ARCHITECTURE.search(text) and _RUNS_COMMAND.search(text))
        and "cpp_extension" in file.project.extension(file.script).script_text
        and not is_for_another_build(file)
        and native.is_build_step(file, text)
    )


def _pins(file: ScriptFile) -> Iterator[Match]:
    text = file.script.text
    if (_imports_flags(text) or _PIN.search(text)) and (build := _build(file)):
        from migrator.checks.builds.pins import check

        yield from check(file.project, build)


def _includes(file: ScriptFile) -> Iterator[Match]:
    if _INCLUDES.search(file.script.text) and (build := _build(file)):
        from migrator.checks.builds.includes import check

        yield from check(file.project, build)


def api(file: ScriptFile) -> Iterator[Match]:
    if _API.search(file.script.text) and (build := _build(file)):
        from migrator.checks.builds.api import check

        yield from check(build)


def cublas(file: ScriptFile) -> Iterator[Match]:
    is_used = any(cublas_use(unit) is not None for unit in file.project.units.values())
    if (is_used or CUBLAS_CALL.search(file.script.text)) and (build := _build(file)):
        from migrator.checks.builds.needs import check_cublas

        yield from check_cublas(file.project, build)


def lambdas(file: ScriptFile) -> Iterator[Match]:
    is_used = any(device_lambda(unit) is not None for unit in file.project.units.values())
    if (is_used or DEVICE_LAMBDA.search(file.script.text)) and (build := _build(file)):
        from migrator.checks.builds.needs import check_lambdas

        yield from check_lambdas(file.project, build)


def cccl_folder(file: ScriptFile) -> Iterator[Match]:
    units = file.project.units.values()
    if any(cccl_include(unit) is not None for unit in units) and (build := _build(file)):
        from migrator.checks.builds.needs import check_cccl

        yield from check_cccl(file.project, build)


def cuda_headers(file: ScriptFile) -> Iterator[Match]:
    if any(map(torch_cuda_includes, file.project.units.values())) and (build := _build(file)):
        from migrator.checks.builds.cuda_headers import check

        yield from check(file.project, build)


def objects(file: ScriptFile) -> Iterator[Match]:
    stems = Counter(unit.path.stem for unit in file.project.units.values() if is_compiled(unit))
    if max(stems.values(), default=0) > 1:
        from migrator.checks.builds.objects import check

        yield from check(file.project, file.script)


def _build(file: ScriptFile) -> "BuildModel | None":
    """`python-syntax` reports a script that does not parse."""
    from migrator.program.builds.model import build_of

    return build_of(file.project.files, file.script)
