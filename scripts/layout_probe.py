"""Prints, as JSON, how this PyTorch lays out each operator's result. It runs on Python 3.6 too."""

import json
import warnings
from typing import Any, Callable  # noqa: UP035

import torch

SIDE = 4
LAYOUTS = {
    "contiguous": lambda x: x[0, 0],
    "contiguous-4d": lambda x: x,
    "transposed": lambda x: x[0, 0].t(),
    "permuted": lambda x: x[0].permute(2, 0, 1),
    "channels-last": lambda x: x.permute(0, 3, 1, 2),
    "sliced": lambda x: x[0, :, 0],
    "sliced-transposed": lambda x: x[0, :, 0].t(),
    "expanded": lambda x: x[0, 0, 0].expand(SIDE, SIDE),
}
# The arguments after the tensor `x`, for the operators that take them. `y` is laid out like `x`,
# and so is the mask `m`. `c` is contiguous, `w` is a filter, and `i` and `j` hold indices.
CALLS = {
    "": "abs acos asin atan ceil clone cos cosh digamma erf erfc erfinv exp expm1 floor frac "
    "lgamma log log10 log1p log2 neg reciprocal relu round rsqrt selu celu sigmoid sign sin sinh "
    "sqrt square tan tanh trunc hardshrink softplus elu gelu leaky_relu hardtanh softshrink "
    "logical_not isnan nonzero argsort tril triu inverse pinverse cholesky svd qr cpu log_sigmoid "
    "zeros_like ones_like empty_like rand_like randn_like bernoulli sort",
    "y": "add sub mul div atan2 fmod remainder pow eq ne lt le gt ge max min mm matmul "
    "maximum minimum true_divide floor_divide logical_and logical_or logical_xor",
    "2": "add sub mul div fmod remainder pow eq ne lt le gt ge clamp clamp_min clamp_max "
    "full_like randint_like rsub topk pixel_shuffle",
    "1": "cumsum cumprod softmax log_softmax sum mean prod std var logsumexp argmax argmin "
    "median mode kthvalue",
    "1, True": "max min",
    "y, y": "addcmul addcdiv addmm",
    "y, 0.5": "lerp",
    "0.5, 0": "threshold",
    "2, 0, 1": "renorm",
    "2, 1": "norm",
    "[0]": "flip",
    "1, 0": "roll",
    "1, [0, 1]": "rot90",
    "[1] * x.dim()": "repeat",
    "m, 0": "masked_fill",
    "m, c": "masked_scatter",
    "0, i": "index_select",
    "0, i, 1": "index_fill",
    "0, i, y": "index_add index_copy",
    "(i,), y": "index_put",
    "0, j": "gather",
    "0, j, y": "scatter scatter_add",
    "torch.float64": "to",
    "c.double()": "type_as",
    "[1, 1]": "constant_pad_nd",
    "w": "conv2d conv_transpose2d",
    "[2, 2]": "max_pool2d avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d",
    "[8, 8]": "upsample_nearest2d",
    "[8, 8], True": "upsample_bilinear2d",
    "[1, 1, 1, 1]": "reflection_pad2d replication_pad2d",
    "None, None, w[0, :, 0, 0], w[0, :, 0, 0], False, 0.1, 0.1, False": "batch_norm",
    "0.5, True": "dropout",
}
# Those that Python spells in another way than C++.
SPELLINGS = {
    "toType(x, kDouble)": "x.type(torch.DoubleTensor)",
    "where(m, x, y)": "torch.where(m, x, y)",
    "cat([x, y], 1)": "torch.cat([x, y], 1)",
    "stack([x, y], 1)": "torch.stack([x, y], 1)",
    "bitwise_not(m)": "~m",
    "__and__(m, m)": "m & m",
    "__or__(m, m)": "m | m",
    "__xor__(m, m)": "m ^ m",
    "index(x, [i])": "x[i]",
    "index(x, [None, i])": "x[:, i]",
}


def operator(name: str) -> Callable[..., Any]:
    owners = (torch.Tensor, torch, torch._C._nn)
    return getattr(next((owner for owner in owners if hasattr(owner, name)), torch), name)


def expressions() -> dict:
    found = dict(SPELLINGS)
    for rest, names in CALLS.items():
        arguments = f"(x, {rest})" if rest else "(x)"
        found.update({name + arguments: f"operator({name!r}){arguments}" for name in names.split()})
    return found


def operands(expression: str, layout: Callable[[Any], Any]) -> dict:
    torch.manual_seed(0)
    values = torch.rand(SIDE, SIDE, SIDE, SIDE) / 8
    if "cholesky" in expression:
        values = torch.eye(SIDE).repeat(SIDE, SIDE, 1, 1)
    x = layout(values)
    return {
        "x": x,
        "y": layout(values + 1),
        "m": layout(values > 0.06),
        "c": torch.ones(x.shape),
        "i": torch.arange(SIDE).long(),
        "j": torch.zeros(x.shape).long(),
        "w": torch.ones(SIDE, SIDE, 1, 1),
    }


def outcome(expression: str, layout: Callable[[Any], Any]) -> str:
    """One of the letters that migrator/catalogue/layouts.py explains."""
    given = operands(expression, layout)
    try:
        result = eval(expression, globals(), given)
    except (RuntimeError, TypeError, AttributeError, IndexError, ValueError):
        return "-"
    results = result if isinstance(result, tuple) else (result,)
    if results[0].data_ptr() == given["x"].data_ptr():
        return "a"
    return "c" if all(tensor.is_contiguous() for tensor in results) else "s"


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    calls = {
        call: "".join(outcome(expression, layout) for layout in LAYOUTS.values())
        for call, expression in expressions().items()
    }
    release = ".".join(torch.__version__.split(".")[:2])
    print(json.dumps({"release": release, "layouts": list(LAYOUTS), "calls": calls}))


if __name__ == "__main__":
    main()
