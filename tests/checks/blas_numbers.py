"""Run as a script: compares the migrated fixture with plain PyTorch, and counts the checks."""

import ctypes
import itertools
import sys

import torch

LIBRARY = ctypes.CDLL(sys.argv[1])
DEVICE = sys.argv[2]
SHAPES = [(3, 5, 4), (1, 5, 4), (3, 1, 4), (3, 5, 1), (1, 1, 1)]
ALPHA = 0.5
checks = []


def call(name, dtype, *values):
    function = getattr(LIBRARY, f"{name}_{DEVICE}_{str(dtype).removeprefix('torch.')}")
    function.restype = ctypes.c_double
    as_c = {
        str: lambda value: ctypes.c_char(value.encode()),
        int: ctypes.c_long,
        float: ctypes.c_double,
        torch.Tensor: lambda value: ctypes.c_void_p(value.data_ptr()),
    }
    return function(*(as_c[type(value)](value) for value in values))


def whole_numbers(dtype, *shape):
    # Small enough for every product and sum to be exact, in half too.
    return torch.randint(-4, 5, shape, device=DEVICE).to(dtype)


def matrices(dtype, rows, columns, trans="n"):
    """Two padded column-major matrices, and a leading dimension that is wrong where unused."""
    if trans != "n":
        stored, ld = matrices(dtype, columns, rows)
        return stored.mT, ld
    return whole_numbers(dtype, 2, columns, rows + 2).mT[:, :rows], rows + 2 if columns > 1 else 0


def vector(dtype, length, increment):
    return whole_numbers(dtype, length * increment)[::increment]


def check(found, expected, *context):
    assert torch.equal(found.double(), expected), (context, found, expected)
    checks.append(context)


def scaled(output, beta):
    """With beta = 0 the output is never read, so it may hold anything."""
    before = beta * output.double()
    if beta == 0:
        output.fill_(float("nan"))
    return before


def pointers(batch):
    return torch.tensor([matrix.data_ptr() for matrix in batch], device=DEVICE)


def gemm(dtype, form):
    for (m, n, k), ta, tb, beta in itertools.product(SHAPES, "ntc", "nt", (0.0, 2.0)):
        (a, lda), (b, ldb) = matrices(dtype, m, k, ta), matrices(dtype, k, n, tb)
        c, ldc = matrices(dtype, m, n)
        expected = ALPHA * a.double() @ b.double() + scaled(c, beta)
        x, y, z = map(pointers, (a, b, c)) if form == "batched" else (a, b, c)
        rest = {"gemm": (), "batched": (2,), "strided": (a.stride(0), b.stride(0), c.stride(0), 2)}
        call(form, dtype, ta, tb, m, n, k, ALPHA, x, lda, y, ldb, beta, z, ldc, *rest[form])
        count = 1 if form == "gemm" else 2
        check(c[:count], expected[:count], form, dtype, m, n, k, ta, tb, beta)


def gemv_and_ger(dtype):
    for (m, n, _), trans, beta in itertools.product(SHAPES, "nt", (0.0, 2.0)):
        (a, _), lda = matrices(dtype, m, n)
        applied = a.double() if trans == "n" else a.double().T
        x, y = vector(dtype, applied.size(1), 2), vector(dtype, applied.size(0), 3)
        expected = ALPHA * applied @ x.double() + scaled(y, beta)
        call("gemv", dtype, trans, m, n, ALPHA, a, lda, x, 2, beta, y, 3)
        check(y, expected, "gemv", dtype, m, n, trans, beta)

        x, y = vector(dtype, m, 2), vector(dtype, n, 3)
        expected = a.double() + ALPHA * torch.outer(x.double(), y.double())
        call("ger", dtype, m, n, ALPHA, x, 2, y, 3, a, lda)
        check(a, expected, "ger", dtype, m, n)


def dot(dtype):
    for n in (1, 7):
        x, y = vector(dtype, n, 2), vector(dtype, n, 3)
        found = call("dot", dtype, n, x, 2 if n > 1 else 0, y, 3)
        check(torch.tensor(found, device=DEVICE), x.double() @ y.double(), "dot", dtype, n)


def half_accumulates_in_float():
    # Each product overflows half, and they cancel.
    x = torch.tensor([300.0, 300.0, 3.0], device=DEVICE).half()
    y = torch.tensor([300.0, -300.0, 2.0], device=DEVICE).half()
    out = x.new_zeros(1)
    call("gemm", torch.half, "t", "n", 1, 1, 3, 1.0, x, 3, y, 3, 0.0, out, 1)
    assert out.item() == call("dot", torch.half, 3, x, 1, y, 1) == 6


torch.manual_seed(0)
for dtype in (torch.float32, torch.float64):
    for form in ("gemm", "strided", "batched") if DEVICE == "cuda" else ("gemm",):
        gemm(dtype, form)
    gemv_and_ger(dtype)
    dot(dtype)
if DEVICE == "cuda":
    gemm(torch.half, "gemm")
    gemm(torch.half, "strided")
    dot(torch.half)
    half_accumulates_in_float()
print(len(checks))
