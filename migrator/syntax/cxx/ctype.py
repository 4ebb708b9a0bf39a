"""A C++ type, reduced to what the rules ask about."""

import re
from functools import lru_cache
from typing import NamedTuple

from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.lexical import closing_angle, split_arguments

_NOISE = lazy_regex(
    r"\b(?:const|constexpr|volatile|typename|struct|class|enum|static|__restrict__|__restrict)\b|&"
)
_TORCH_SCOPE = lazy_regex(r"(?:at|c10|torch)::(?:cuda::|autograd::)?")
_SYNONYMS = {
    **dict.fromkeys(("at::Variable", "at::TensorBase"), "at::Tensor"),
    "at::Type": "at::DeprecatedTypeProperties",
    "at::IntList": "at::IntArrayRef",
    "long int": "long",
    "unsigned int": "unsigned",
    "long long int": "long long",
    "int32_t": "int",
    "uint32_t": "unsigned",
    "std::size_t": "size_t",
    "std::int64_t": "int64_t",
    "at::optional": "std::optional",
}
_WIDE_INTEGERS = frozenset(
    {"int", "long", "long long", "int64_t", "ptrdiff_t", "ssize_t", "size_t", "uint64_t"}
    | {"unsigned", "unsigned long", "unsigned long long"}
)
_NARROW_INTEGERS = frozenset(
    {"bool", "char", "signed char", "unsigned char", "int8_t", "uint8_t", "at::DeviceIndex"}
    | {"short", "unsigned short", "int16_t", "uint16_t"}
)


class CType(NamedTuple):
    """`at`, `c10` and `torch` are all spelled `at`. Constness and references are dropped."""

    name: str
    arguments: tuple["CType", ...] = ()
    pointers: int = 0
    is_opaque: bool = False
    """A template parameter, or another name that could stand for anything."""

    @staticmethod
    @lru_cache(4096)
    def parse(spelling: str) -> "CType":
        text = " ".join(_NOISE.sub(" ", spelling).split())
        head, arguments, tail = text, [], text
        opening = text.find("<")
        if opening > 0 and (closing := closing_angle(text, opening)):
            spans = split_arguments(text, opening, closing, types=True)
            arguments = [CType.parse(text[start:end]) for start, end in spans]
            head, tail = text[:opening], text[closing + 1 :]
            if "::" in tail:
                return CType(text, is_opaque=True)
        name = re.sub(r" ?:: ?", "::", head.replace("*", " ").strip()).removeprefix("::")
        name = _TORCH_SCOPE.sub("at::", name, count=1) if _TORCH_SCOPE.match(name) else name
        return CType(_SYNONYMS.get(name, name), tuple(arguments), tail.count("*"))

    def with_pointers(self, more: int) -> "CType":
        return CType(self.name, self.arguments, self.pointers + more, self.is_opaque)

    @property
    def is_wide_integer(self) -> bool:
        """At least as wide as int, so arithmetic keeps the type and a stream prints digits."""
        return not self.pointers and self.name in _WIDE_INTEGERS

    @property
    def is_integer(self) -> bool:
        return self.is_wide_integer or (not self.pointers and self.name in _NARROW_INTEGERS)

    @property
    def is_floating(self) -> bool:
        return not self.pointers and self.name in ("float", "double")


BOOL, INT, INT64, DOUBLE = CType("bool"), CType("int"), CType("int64_t"), CType("double")
C_STRING = CType("char", pointers=1)
TENSOR = CType("at::Tensor")
TYPE_PROPERTIES = CType("at::DeprecatedTypeProperties")
OPTIONS = CType("at::TensorOptions")
SCALAR_TYPE = CType("at::ScalarType")
SIZES = CType("at::IntArrayRef")
STORAGE = CType("at::Storage")
DEVICE = CType("at::Device")
DEVICE_INDEX = CType("at::DeviceIndex")
DEVICE_TYPE = CType("at::DeviceType")
STREAM = CType("at::CUDAStream")
EVENT = CType("at::CUDAEvent")
CONTEXT = CType("at::Context")
STATE = CType("THCState", pointers=1)
