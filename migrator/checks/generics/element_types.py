"""What each of TH's `Generate` headers defined while it included a file."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_HEADER = re.compile(r"(?:.*/)?TH(C?)Generate(\w+)\.h")
_REAL = {
    "Byte": "uint8_t",
    "Char": "int8_t",
    "Short": "int16_t",
    "Int": "int32_t",
    "Long": "int64_t",
    "Half": "at::Half",
    "Float": "float",
    "Double": "double",
}
_INTEGERS = ("Byte", "Char", "Short", "Int", "Long")
_CPU_SETS = {
    "FloatTypes": ("Float", "Double"),
    "IntTypes": _INTEGERS,
    "AllTypes": ("Float", "Double", *_INTEGERS),
}
_CUDA_SETS = {"FloatTypes": ("Half", "Float", "Double"), "AllTypes": tuple(_REAL)}


@dataclass(frozen=True)
class ElementType:
    name: str
    on_cuda: bool

    @property
    def header(self) -> str:
        """The header that declares the type, if one is needed."""
        if self.name in _INTEGERS:
            return "cstdint"
        return "c10/util/Half.h" if self.name == "Half" else ""

    def macros(self, words: Collection[str], *, keeps_prefix: bool) -> dict[str, str]:
        """`real`, which the tensor calls will need, and those of the others that are in `words`."""
        real = _REAL[self.name]
        switch = f"REAL_IS_{self.name.upper()}"
        optional = {"scalar_t": real, "accreal": self._accumulator, "Real": self.name}
        if self.on_cuda:
            optional["CReal"] = "Cuda" + self.name.removeprefix("Float")
        elif self.name in _INTEGERS:
            optional["ureal"] = "u" + real.removeprefix("u")
        found = {"real": real} | {word: text for word, text in optional.items() if word in words}
        old = f"TH{'C' * self.on_cuda}_{switch}"
        return found | ({old if keeps_prefix else switch: ""} if old in words else {})

    @property
    def _accumulator(self) -> str:
        if self.name in _INTEGERS:
            return "int64_t"
        return (
            "float" if self.name == "Half" or (self.on_cuda and self.name == "Float") else "double"
        )


def generated_by(header: str) -> list[ElementType]:
    """In TH's order. Empty for any other header."""
    match = _HEADER.fullmatch(header)
    if match is None:
        return []
    sets = {f"{name}Type": (name,) for name in _REAL} | (_CUDA_SETS if match[1] else _CPU_SETS)
    return [ElementType(name, bool(match[1])) for name in sets.get(match[2], ())]
