"""Compares the port of kernels.cu.in with plain PyTorch: kernel_numbers.py LIBRARY CASE."""

import ctypes
import math
import sys

import torch
from torch.nn import functional

LIBRARY = ctypes.CDLL(sys.argv[1])
ROWS = 12
LAUNCHES = [(1, 1), (20, 20), (32, 32), (33, 33), (64, 5), (100, 100), (256, 70), (1024, 1024)]


def call(name, *arguments):
    given = (ctypes.c_void_p(a.data_ptr()) if torch.is_tensor(a) else a for a in arguments)
    return getattr(LIBRARY, name)(*given)


def same(found, expected):
    torch.testing.assert_close(found.cpu(), expected.cpu(), rtol=0, atol=0, equal_nan=True)


def reduced(name, x, count):
    out = x.new_empty(ROWS).cuda()
    call(name, x.cuda(), out, x.size(1), count)
    return out.cpu()


def sums_round_as_in_thc():
    """THC added down each of 32 columns, and then across them."""
    for kind in ("float", "double", "half"):
        for threads, count in LAUNCHES:
            x = torch.randn(ROWS, threads).to(getattr(torch, kind))
            terms = x[:, :count].unbind(1)
            expected = sum(sum(terms[lane::32]) for lane in range(min(count, 32)))
            same(reduced(f"sum_{kind}", x, count), expected)
    same(reduced("sum_float", torch.ones(ROWS, 64), 0), torch.full((ROWS,), 7.0))


def functors():
    for threads, count in LAUNCHES:
        x = 1 + torch.randn(ROWS, threads, dtype=torch.double) / 50
        torch.testing.assert_close(reduced("prod_double", x, count), x[:, :count].prod(1))
        x[0, 0] = x[1, count - 1] = x[2, count // 2] = x[3, -1] = math.nan
        same(reduced("amin_float", x.float(), count), x.float()[:, :count].amin(1))
        same(reduced("amax_half", x.half(), count), x.half()[:, :count].amax(1))
        rare = (torch.rand(ROWS, threads) < 0.7 / count).byte()
        same(reduced("any_uint8", rare, count), rare[:, :count].any(1))
        same(reduced("all_uint8", 1 - rare, count), (1 - rare)[:, :count].all(1))


def several_values():
    for threads, count in LAUNCHES:
        x, out = torch.randint(99, (threads, 3)).float().cuda(), torch.empty(4).cuda()
        call("triples", x, out, threads, count)
        same(out[:3], x[:count].sum(0))
        same(out[3], x.flatten()[: 3 * count - 1].sum())


def loops():
    x = torch.zeros(2600).cuda()
    call("odd_numbers", x, 2500)
    same(x, torch.cat([torch.arange(2500.0) * 2 + 1, torch.zeros(100)]))


def atomics():
    bins = torch.zeros(7).half().cuda()
    call("count_halves", bins, 7, 500)
    same(bins, torch.bincount(torch.arange(500) % 7).half())


def _unfolds(name, sizes, kernel, padding, stride, dilation):
    """A convolution with one weight for each tap gives the columns, and its gradient folds them."""
    x = torch.randint(9, (3, *sizes)).double().requires_grad_()
    taps = torch.eye(3 * math.prod(kernel), dtype=torch.double).view(-1, 3, *kernel)
    convolve = functional.conv2d if len(sizes) == 2 else functional.conv3d
    expected = convolve(x[None], taps, None, stride, padding, dilation)[0]
    expected.backward(expected.detach())
    listed = [*x.shape, *expected.shape[1:], *kernel, *padding, *stride, *dilation]
    columns, back = torch.empty(expected.shape).cuda(), torch.empty(x.shape).cuda()
    call(name, x.detach().float().cuda(), columns, back, torch.tensor(listed).int())
    same(columns, expected.detach().float())
    same(back, x.grad.float())


def images():
    _unfolds("unfold2", (19, 23), (2, 3), (1, 2), (3, 1), (1, 2))


def volumes():
    _unfolds("unfold3", (7, 9, 11), (3, 2, 4), (0, 1, 2), (1, 3, 2), (2, 3, 1))


def devices():
    torch.zeros(1).cuda()
    assert [call("fails_for_device", is_on_gpu) for is_on_gpu in (1, 0)] == [0, 1]


def halves():
    every = torch.arange(-(2**15), 2**15).short().view(torch.half)
    results = torch.empty(3, len(every))
    call("to_floats", every, *results, len(every))
    same(results, every.float().expand(3, -1))
    ties = (every[1:].float() + every[:-1].float()) / 2
    x = torch.cat([ties, ties * 1.0001, torch.tensor([65519.9, 65520, 1e-9])])
    results = torch.empty(3, len(x), dtype=torch.half)
    call("to_halves", x, *results, len(x))
    same(results, x.half().expand(3, -1))


def checks():
    failed = torch.empty(5).int()
    expected = {(2, 3): [0, 0, 0, 0, 0], (3, 2): [1, 0, 1, 1, 0], (1, 3): [1, 1, 0, 0, 0]}
    for sizes, flags in expected.items():
        call("failed_checks", *sizes, failed)
        assert failed.tolist() == flags, sizes
    assert [call("blocks", n) for n in (0, 1, 1024, 1025)] == [0, 1, 1, 2]


torch.manual_seed(0)
globals()[sys.argv[2]]()
