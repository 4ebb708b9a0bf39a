"""Code that is compiled once for each element type, with that type as a macro."""

import re
from collections.abc import Iterator

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.unit import Unit

GENERIC_FILE = ("TH_GENERIC_FILE", "THC_GENERIC_FILE")
_TYPES = ("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double")
TYPE_NAMES = {
    "Real": _TYPES,
    "CReal": tuple("Cuda" + name.removeprefix("Float") for name in _TYPES),
}
"""The values that TH's `Generate` headers gave to the macros that went into names."""
_HELPER_MACROS = {
    "CPU_TENSOR_": "PASTE_4(TH, Real, Tensor_, NAME)",
    "CUDA_TENSOR_": "PASTE_4(TH, CReal, Tensor_, NAME)",
    "CPU_STORAGE_": "PASTE_4(TH, Real, Storage_, NAME)",
    "CUDA_STORAGE_": "PASTE_4(TH, CReal, Storage_, NAME)",
    "CPU_NN_": "PASTE_3(THNN_, Real, NAME)",
    "CUDA_NN_": "PASTE_3(THNN_, CReal, NAME)",
}
SUCCESSORS = {
    "THTensor_": ("CPU_TENSOR_",),
    "THCTensor_": ("CUDA_TENSOR_",),
    "THStorage_": ("CPU_STORAGE_",),
    "THCStorage_": ("CUDA_STORAGE_",),
    "THNN_": ("CPU_NN_", "CUDA_NN_"),
}
"""For each of TH's macros that made a function's name, the helpers that make the same one."""
NAME_MACROS = {
    word: tuple(_HELPER_MACROS[helper] for helper in SUCCESSORS.get(word, (word,)))
    for word in (*SUCCESSORS, *_HELPER_MACROS)
}
"""Their bodies, for where no file of the project defines them."""
_TYPE_MACRO = lazy_regex(r"^[ \t]*#[ \t]*(define|undef)[ \t]+(real|scalar_t)\b", re.MULTILINE)


def is_under_type_macro(unit: Unit, offset: int) -> bool:
    """PyTorch's headers use both names, so none of them may be included here."""
    lines = _type_macros(unit)
    return "define" in {line[2]: line[1] for line in lines if line.start() < offset}.values()


@remembered
def is_generic(unit: Unit) -> bool:
    """Its first inclusion only gives its name to a macro, by which a generator includes it."""
    if "GENERIC" not in unit.text:
        return False
    tests = {branch.test for branch in unit.directives.branches}
    return any(f"!defined({word})" in tests for word in (*GENERIC_FILE, *_naming_macros(unit)))


def _naming_macros(unit: Unit) -> list[str]:
    """The macros that the file defines as its own name."""
    macros = unit.directives.macros
    return [m.name for m in macros if f"/{unit.slice(m.body)[1:]}".endswith(f'/{unit.path.name}"')]


@remembered
def _type_macros(unit: Unit) -> Iterator[re.Match[str]]:
    return _TYPE_MACRO.finditer(unit.code)
