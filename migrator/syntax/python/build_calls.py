"""Whether a Python file calls a build API. Strings and comments do not count.

It goes by words, so that it also answers for a script that this Python cannot parse.
"""

import re
from functools import lru_cache

from migrator.core.regex import lazy_regex
from migrator.syntax.scripts import python_code

_IMPORT = lazy_regex(r"\b(?:from[\s\\]+[\w.]+[\s\\]+)?import\b(?:[ \t]*\([^)]*\)|(?:\\\n|[^\n;])*)")
_FFI_IMPORT = lazy_regex(r"torch\.utils(\.|\s+import\b[\s(]*(?:[\w ]+,\s*)*)ffi\b")
_BUILDERS = ("CppExtension", "CUDAExtension", "load", "load_inline")


def uses_build_api(text: str) -> bool:
    return is_ffi_script(text) or (
        "cpp_extension" in text and bool(re.search(r"\bcpp_extension\b", python_code(text)))
    )


def is_build_script(text: str) -> bool:
    return uses_build_api(text) and (is_ffi_script(text) or calls_setup(text) or uses_builder(text))


def is_ffi_script(text: str) -> bool:
    return ffi_call(text) is not None


@lru_cache(maxsize=64)
def ffi_call(text: str) -> re.Match[str] | None:
    """The first call, or else use, of `torch.utils.ffi.create_extension`. Group 1 is the name."""
    if "create_extension" not in text or not _FFI_IMPORT.search(code := python_code(text)):
        return None
    names = "|".join(["create_extension", *_local_names(code, "create_extension")])
    code = _IMPORT.sub(lambda found: " " * len(found[0]), code)
    use = rf"(?<!def )\b({names})\b"
    return re.search(rf"{use}\s*\(", code) or re.search(use, code)


@lru_cache(maxsize=64)
def calls_setup(text: str) -> bool:
    """Of a `setup` that is imported, not of the script's own function or an object's method."""
    code = python_code(text)
    imports = "\n".join(_IMPORT.findall(code))
    names = _local_names(imports, "setup")
    for module in ("setuptools", "core", "skbuild"):
        names += [rf"(?:\w+\.)*{name}\s*\.\s*setup" for name in _local_names(imports, module)]
    return any(re.search(rf"(?<![\w.])(?<!def ){name}\s*\(", code) for name in names)


@lru_cache(maxsize=64)
def uses_builder(text: str) -> bool:
    """Naming one is enough: `make = CUDAExtension if cuda else CppExtension` is common."""
    code = python_code(text)
    imports = "\n".join(found for found in _IMPORT.findall(code) if "cpp_extension" in found)
    modules = "|".join(["cpp_extension", *_local_names(imports, "cpp_extension")])
    uses = [rf"\b(?:{modules})\s*\.\s*(?:{'|'.join(_BUILDERS)})\b"]
    uses += [rf"(?<![\w.]){name}\b" for each in _BUILDERS for name in _local_names(imports, each)]
    return bool(re.search("|".join(uses), _IMPORT.sub("", code)))


def _local_names(imports: str, name: str) -> list[str]:
    aliases = re.findall(rf"\b{name}\b(?:\s+as\s+(\w+))?", imports)
    return [alias or name for alias in aliases] + [name] * ("*" in imports)
