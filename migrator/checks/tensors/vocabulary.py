"""What ATen's operations do with a tensor. One that is not listed may do anything."""

from migrator.program import dtypes
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import word_set

LISTS = word_set("TensorList variable_list tensor_list")
LAYOUT_CHECKS = word_set("is_contiguous is_non_overlapping_and_dense suggest_memory_format")
STRIDES = word_set("stride strides")
METADATA = (
    LAYOUT_CHECKS
    | STRIDES
    | word_set(
        "size sizes dim ndimension numel nbytes element_size itemsize defined device get_device "
        "is_cuda is_cpu is_sparse is_same_size is_floating_point layout requires_grad device_of "
        "has_value empty"
    )
)
TYPE_QUERIES = word_set("type dtype scalar_type options")
CONVERSIONS = word_set("to toType type_as cpu cuda")
VIEWS = word_set("view view_as")
RESHAPES = VIEWS | word_set("reshape reshape_as flatten squeeze unsqueeze detach")
SLICES = word_set("select narrow slice")
TRANSPOSES = word_set("t t_ transpose transpose_ permute movedim swapaxes swapdims")
RESTRIDES = TRANSPOSES | word_set("expand expand_as as_strided unfold diagonal")
RESTRIDES_IN_PLACE = word_set("t_ transpose_ as_strided_ set_")
"""Not `resize_`: it keeps the strides of a tensor that has the shape already."""
REINTERPRETS = word_set("resize_ as_strided as_strided_")
"""They take the elements in the order in which they lie in memory."""
ACCESSORS = word_set(
    "accessor packed_accessor packed_accessor32 packed_accessor64 generic_packed_accessor"
)
POINTERS = word_set("data data_ptr const_data_ptr mutable_data_ptr")
BYTE_TYPES = {"kByte": "kBool", "kUInt8": "kBool", "Byte": "Bool"}
"""Each with the name of bool that is spelt alike."""
TENSOR_INFO = "getTensorInfo"
"""ATen's: a kernel gets the pointer, sizes and strides as plain fields."""
SPLITS = word_set("chunk split split_with_sizes unbind")
UNWRAPS = word_set("value value_or at front back get vec move forward")
"""They give the tensor that an optional, a list or a reference holds."""
COLLECTS = word_set("make_tuple make_pair tuple pair tie push_back emplace_back")
LIKES = word_set("zeros_like ones_like empty_like full_like rand_like randn_like clone")
COMPARISONS = dtypes.COMPARISONS
MASKED = word_set("masked_fill masked_fill_ masked_select masked_scatter masked_scatter_")
COMPUTATIONS = (LIKES | COMPARISONS | {word for word in MASKED if word[-1] != "_"}) | word_set(
    "abs add addmm addmv all any argmax argmin argsort baddbmm bmm clamp cumsum div exp gather "
    "index_select item log matmul max mean min mm mul mv neg new_empty new_full new_ones "
    "new_zeros nonzero norm pow prod repeat rsqrt sigmoid softmax sort sqrt sub sum tanh topk where"
)
"""They read their operands, and give a tensor that shares no memory with them."""
ELEMENTWISE = COMPARISONS | word_set(
    "abs add clamp clamp_max clamp_min cos div erf exp log log1p mul neg pow "
    "reciprocal relu rsqrt sigmoid sign sin softplus sqrt square sub tanh where"
)
"""Their results have the strides of their operands."""
HONOUR_STRIDES = word_set("get_element set_element pointwise copy_elements in_index_order")
"""The generated helpers that stand for TH's functions, and take any layout as those did."""
CONVERTED = "converted"
"""The generated helper that stands for `to`, and makes a copy contiguous."""
GUARD = "ContiguousGuard"
"""The generated helper that makes variables contiguous, and writes them back."""


def gives_pointer(method: Name) -> bool:
    if method.word == "data":
        return method.template_arguments is not None
    return method.word in POINTERS


def is_torch_call(call: Name) -> bool:
    """A method, or a function that is written with PyTorch's namespace or with none."""
    return not call.scopes or (len(call.scopes) == 1 and call.scopes[0] in TORCH_NAMESPACES)
