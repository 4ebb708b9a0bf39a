"""The kinds of dtype, what operations give, and since when. C++ and Python share this."""

from collections.abc import Iterable
from enum import auto

from migrator.core.enums import HashedEnum
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.lexical import word_set

# The tests hold these against what the releases were recorded to compute.
BOOL_COMPARISONS = (1, 2)
TYPE_PROMOTION = (1, 3)
BITWISE_PROMOTION = (1, 4)
FLOATING_POWERS = (1, 6)
TRUE_DIVISION = (1, 7)
FLOORING = (1, 13)
ALIGN_CORNERS = (1, 4)
BOOL_MASKS_ONLY = (2, 0)
TENSOR_LITERALS = (1, 4)
TENSOR_VECTORS = (1, 5)
TO_SCALAR_TYPE_ONLY = (1, 3)
TENSORS_ARE_VARIABLES = (0, 4)
"""Before, Python's `arange` gave floats, and a sum or a single element was a plain number."""
SURELY_INTEGRAL_ARANGE = (1, 0)
"""0.4.0 still gave floats, and 0.4.1 did not."""
PROMOTES_SINCE = {
    **dict.fromkeys(("add", "sub", "mul", "div", "pow"), TYPE_PROMOTION),
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), TYPE_PROMOTION),
    **dict.fromkeys(("remainder", "fmod"), (1, 8)),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max"), (1, 12)),
}
"""Before, a floating-point number was cast to the dtype of the integer tensor beside it."""
INTEGRAL_RANDINT = (1, 0)
"""In Python. Before, it gave floats."""
INTEGRAL_SINCE = {"arange": (1, 4), "full": (1, 7), "randperm": (1, 9), "randint": (1, 13)}
"""Before, these gave floats unless they were told a dtype."""

COMPARISONS = word_set("eq ne lt le gt ge")
PREDICATES = word_set("isnan isfinite")
KEEP_DTYPE = word_set(
    "abs as_strided ceil clone contiguous cpu cuda data detach diag diagonal expand expand_as "
    "flatten flip floor gather index index_add index_fill index_select masked_fill masked_scatter "
    "masked_select narrow neg permute relu repeat reshape reshape_as roll round scatter "
    "scatter_add select slice squeeze t take transpose tril triu unfold unsqueeze view view_as"
)
"""Their result has the dtype of the first operand."""
FLOATING_ONLY = word_set(
    "acos asin atan atan2 avg_pool2d batch_norm conv1d conv2d conv3d cos erf exp expm1 "
    "grid_sampler inverse lerp log log10 log1p log2 log_softmax mean norm normal reciprocal rsqrt "
    "sigmoid sin softmax softplus sqrt std tan tanh uniform var"
)
"""They give floats, and took nothing else while division truncated."""
GIVE_INDICES = word_set("argmax argmin argsort nonzero multinomial indices _indices")
WIDEN = word_set("sum cumsum prod cumprod")
NEED_ONE_DTYPE = word_set("mm mv bmm matmul dot addmm addmv baddbmm")

BYTE_ELEMENTS = ("uint8_t", "std::uint8_t", "unsigned char")
_CONSTANT = lazy_regex(r"(?:\w*::)*(?:k|ScalarType::)(\w+)")
_FLOATING = lazy_regex(r"Half|Double|B?Float\d*|F\d+")
_INTEGRAL = lazy_regex(r"Byte|Char|Short|Long|U?Int\d*|[UI]\d+")


class Dtype(HashedEnum):
    BOOL = auto()
    INTEGRAL = auto()
    FLOATING = auto()
    UNSET = auto()
    """Of options that name no dtype."""


WHOLE = (Dtype.BOOL, Dtype.INTEGRAL)


def of_constant(spelling: str) -> Dtype | None:
    """Such as `at::kLong`."""
    word = found[1] if (found := _CONSTANT.fullmatch(spelling)) else ""
    if _FLOATING.fullmatch(word):
        return Dtype.FLOATING
    return Dtype.INTEGRAL if _INTEGRAL.fullmatch(word) else Dtype.BOOL if word == "Bool" else None


def of_number(number: CType | None) -> Dtype | None:
    if number is None:
        return None
    if number.is_floating or number == CType("at::Half"):
        return Dtype.FLOATING
    return Dtype.INTEGRAL if number.is_integer else None


def agreed(dtypes: Iterable[Dtype | None]) -> Dtype | None:
    distinct = set(dtypes)
    return distinct.pop() if len(distinct) == 1 else None
