"""What ATen's functions return, as far as type inference needs it. Anything unlisted is unknown."""

import re

from migrator.core.regex import lazy_regex
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.lexical import word_set

FACTORIES = word_set(
    "arange empty empty_like empty_strided eye from_blob full full_like linspace logspace ones "
    "ones_like rand rand_like randint randint_like randn randn_like randperm range scalar_tensor "
    "tensor zeros zeros_like"
)
_TENSOR_OPERATIONS = word_set(
    "abs add addmm argmax argmin argsort as_strided bmm cat clamp clone contiguous copy cpu cuda "
    "cumsum detach div dot eq exp expand expand_as fill flatten flip floor gather ge grad gt "
    "index index_add index_select indices le log log_softmax lt masked_fill masked_select matmul "
    "mean mm mul narrow ne neg new_empty new_full new_ones new_zeros nonzero norm permute "
    "pin_memory pow prod relu repeat reshape resize resize_as round scatter scatter_add select "
    "sigmoid slice softmax sqrt squeeze stack sub sum t tanh to toBackend toType to_dense "
    "transpose type_as unsqueeze values view view_as where zero "
    "addcdiv addcmul all any bincount ceil clamp_max clamp_min cos cumprod diag floor_divide fmod "
    "index_fill masked_scatter multinomial mv remainder reshape_as roll rsqrt sign sin take tril "
    "triu isfinite isnan unfold diagonal _cast_Byte _cast_Int _cast_Long _cast_Float _cast_Double "
    "__and__ __or__ __xor__"
)
EXTREMA = ("max", "min", "median")
TENSOR_PAIRS = word_set(
    "sort topk kthvalue mode cummax cummin adaptive_max_pool2d max_pool2d_with_indices _unique"
)
"""They give values and indices."""
_TENSOR_LISTS = frozenset({"chunk", "split", "unbind"})
_TENSOR_QUERIES = {
    **dict.fromkeys(("size", "stride", "dim", "ndimension", "numel"), ctype.INT64),
    **dict.fromkeys(("sizes", "strides"), ctype.SIZES),
    **dict.fromkeys(("is_cuda", "is_contiguous", "defined"), ctype.BOOL),
    "type": ctype.TYPE_PROPERTIES,
    "options": ctype.OPTIONS,
    "scalar_type": ctype.SCALAR_TYPE,
    "dtype": CType("caffe2::TypeMeta"),
    "device": ctype.DEVICE,
    "get_device": ctype.DEVICE_INDEX,
    "storage": ctype.STORAGE,
}
_OTHER_METHODS = {
    ("at::Device", "index"): ctype.DEVICE_INDEX,
    ("at::Device", "type"): ctype.DEVICE_TYPE,
    ("at::CUDAStream", "device"): ctype.DEVICE,
    ("at::CUDAStream", "device_index"): ctype.DEVICE_INDEX,
    ("at::CUDAStream", "stream"): CType("cudaStream_t"),
    ("at::CUDAEvent", "device_index"): ctype.DEVICE_INDEX,
    ("at::Context", "lazyInitCUDA"): ctype.STATE,
    ("at::Context", "getTHCState"): ctype.STATE,
    ("at::AutogradContext", "get_saved_variables"): CType("at::variable_list"),
    ("at::IValue", "toTensor"): TENSOR,
    ("at::DeprecatedTypeProperties", "scalarType"): ctype.SCALAR_TYPE,
    ("std::string", "c_str"): ctype.C_STRING,
}
_FUNCTIONS = {
    **dict.fromkeys(("CUDA", "CPU"), ctype.TYPE_PROPERTIES),
    **dict.fromkeys(("getCurrentCUDAStream", "getDefaultCUDAStream"), ctype.STREAM),
    **dict.fromkeys(("getStreamFromPool", "createCUDAStream"), ctype.STREAM),
    **dict.fromkeys(("Tensor", "make_variable", "as_variable_ref"), TENSOR),
    **dict.fromkeys(("TensorOptions", "dtype", "device"), ctype.OPTIONS),
    "globalContext": ctype.CONTEXT,
    "current_device": ctype.DEVICE_INDEX,
    "Device": ctype.DEVICE,
}
_MATH_CONSTANT = lazy_regex(r"M_(E|LN(2|10)|LOG(2|10)E|([12]_)?(SQRT)?PI(_[24])?|SQRT(1_)?2)")
_DEVICE_CONSTANT = lazy_regex(r"k(CUDA|CPU)|.*Device(Type|::Type)::\w+")
_SCALAR_CONSTANT = lazy_regex(
    r"k(Byte|Char|Short|Int|Long|Half|Float|Double|Bool|BFloat16|(U?Int|Float|[UIF])\d+)"
    r"|.*ScalarType::\w+"
)
TORCH_TYPE_NAMES = word_set(
    "Tensor Variable TensorList TensorOptions Device Type ScalarType Scalar IntList IntArrayRef "
    "ArrayRef Storage CUDAStream CUDAEvent Context Half IValue variable_list optional"
)


def _operation(word: str) -> CType | None:
    if word in FACTORIES or word in _TENSOR_OPERATIONS:
        return TENSOR
    if word.removesuffix("_out").removesuffix("_") in _TENSOR_OPERATIONS:
        return TENSOR
    if word in TENSOR_PAIRS:
        return CType("std::tuple", (TENSOR, TENSOR))
    return CType("std::vector", (TENSOR,)) if word in _TENSOR_LISTS else None


def extremum_result(given: list[CType | None]) -> CType | None:
    """By the arguments after the first tensor: along a dimension, the indices come too."""
    if given in ([], [TENSOR]):
        return TENSOR
    is_dimension = len(given) == 2 or (given[0] is not None and given[0].is_integer)
    return CType("std::tuple", (TENSOR, TENSOR)) if is_dimension else None


def function_result(word: str) -> CType | None:
    return _FUNCTIONS.get(word) or _operation(word)


def method_result(receiver: CType, word: str, argument_count: int) -> CType | None:
    if receiver == TENSOR:
        return _TENSOR_QUERIES.get(word) or _operation(word)
    if receiver == ctype.TYPE_PROPERTIES and word != "scalarType":
        if word in ("toScalarType", "toBackend", "cpu", "cuda"):
            return receiver
        return TENSOR if word in FACTORIES or word == "tensorFromBlob" else None
    if receiver == ctype.OPTIONS and argument_count:
        return receiver
    return _OTHER_METHODS.get((receiver.name, word))


def constant_type(spelling: str) -> CType | None:
    name = re.sub(r"^(::)?(at|torch|c10)::", "", spelling)
    if _MATH_CONSTANT.fullmatch(name):
        return ctype.DOUBLE
    if _DEVICE_CONSTANT.fullmatch(name):
        return ctype.DEVICE_TYPE
    return ctype.SCALAR_TYPE if _SCALAR_CONSTANT.fullmatch(name) else None
