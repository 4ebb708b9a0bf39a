"""The rules about build scripts. Each looks at the text before it imports libcst."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from migrator.checks.builds import native
from migrator.checks.builds.native_scope import is_for_another_build
from migrator.checks.builds.uses import cublas_use, device_lambda, torch_cuda_includes
from migrator.core.fixes import Match
from migrator.program.builds.flags import CUBLAS_CALL, DEVICE_LAMBDA, OLD_LIBRARY, may_be_local
from migrator.program.project import is_compiled
from migrator.rule.site import ScriptFile
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language

if TYPE_CHECKING:
    from migrator.syntax.python.module import Module

_PIN = re.compile(rf"""(?:c|gnu)\+\+[\w{{%"']|CXX11_ABI|(?:-l|["']){OLD_LIBRARY}\b""")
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
    return [*_pins(file), *_architectures(file), *_includes(file)]


def _imports_flags(text: str) -> bool:
    may_import = bool(re.search(r"extra_c|define_macros|[,(]\s*\*\*\w", text))
    return may_import and any(map(may_be_local, _IMPORTED.findall(text)))


def _architectures(file: ScriptFile) -> Iterable[Match]:
    text = file.script.text
    has_flags = "cpp_extension" in text and (_ARCHITECTURE.search(text) or _imports_flags(text))
    has_list = "CUDA_ARCH" in text and "torch" in text.lower()
    runs_nvcc = _runs_nvcc(file)
    if (has_flags or has_list or runs_nvcc) and (module := parsed(file)):
        from migrator.checks.builds.gpus.python import check

        return check(file.project, module, runs_nvcc=runs_nvcc)
    return ()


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


def _pins(file: ScriptFile) -> Iterable[Match]:
    text = file.script.text
    if (_imports_flags(text) or _PIN.search(text)) and (module := parsed(file)):
        from migrator.checks.builds.pins import check

        return check(file.project, module)
    return ()


def _includes(file: ScriptFile) -> Iterable[Match]:
    if _INCLUDES.search(file.script.text) and (module := parsed(file)):
        from migrator.checks.builds.includes import check

        return check(file.project, module)
    return ()


def api(file: ScriptFile) -> Iterable[Match]:
    if _API.search(file.script.text) and (module := parsed(file)):
        from migrator.checks.builds.api import check_api

        return file.script.remember("api", lambda: list(check_api(module)))
    return ()


def cublas(file: ScriptFile) -> Iterable[Match]:
    is_used = any(cublas_use(unit) is not None for unit in _nearby(file))
    if (is_used or CUBLAS_CALL.search(file.script.text)) and (module := parsed(file)):
        from migrator.checks.builds.needs import check_cublas

        return check_cublas(file.project, module)
    return ()


def lambdas(file: ScriptFile) -> Iterable[Match]:
    is_used = any(device_lambda(unit) is not None for unit in _nearby(file))
    if (is_used or DEVICE_LAMBDA.search(file.script.text)) and (module := parsed(file)):
        from migrator.checks.builds.needs import check_lambdas

        return check_lambdas(file.project, module)
    return ()


def cuda_headers(file: ScriptFile) -> Iterable[Match]:
    if any(map(torch_cuda_includes, _nearby(file))) and (module := parsed(file)):
        from migrator.checks.builds.cuda_headers import check

        return check(file.project, module)
    return ()


def objects(file: ScriptFile) -> Iterable[Match]:
    stems = Counter(unit.path.stem for unit in _nearby(file) if is_compiled(unit))
    if max(stems.values(), default=0) > 1:
        from migrator.checks.builds.objects import check

        return check(file.project, file.script)
    return ()


def parsed(file: ScriptFile) -> "Module | None":
    """`python-syntax` reports a script that does not parse."""
    from migrator.syntax.python.module import Module

    module = Module.of(file.script)
    return module if isinstance(module, Module) else None


def _nearby(file: ScriptFile) -> list[Unit]:
    """The files that the script may compile."""

    def collect() -> list[Unit]:
        text, folder = file.script.text, file.script.path.parent
        climbs = text.count("dirname") + text.count(".parent") - 1
        climbs = max(climbs, *(run.count("..") for run in re.findall(r"[./]*", text)))
        folders = (folder, *folder.parents)
        top = folders[min(climbs, 2, len(folders) - 1)].parts
        return [u for path, u in file.project.units.items() if path.parts[: len(top)] == top]

    return file.project.remember(("near build script", file.script), collect)
