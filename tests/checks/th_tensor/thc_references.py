"""Holds the port of thc_calls.cpp.in against plain PyTorch. It runs in a process of its own."""

import random
import traceback

import torch

GPU = "cuda"
ROUNDS = 24
ported = torch.ops.thc_calls


def strided(shape=None, device=GPU, dtype=torch.float32):
    """A view with random gaps, offsets and order of dimensions."""
    shape = shape or [random.randint(1, 4) for _ in range(random.randint(1, 4))]
    order = random.sample(range(len(shape)), len(shape))
    whole = torch.randint(-99, 99, [2 * shape[d] + 1 for d in order], device=device, dtype=dtype)
    view = whole.permute([order.index(d) for d in range(len(shape))])
    view = view[tuple(slice(random.randint(0, 1), None, random.randint(1, 2)) for _ in shape)]
    return view[tuple(slice(size) for size in shape)]


def all_memory(view):
    return view.new_empty(0).set_(view.untyped_storage())


def same_write(view, write, reference):
    """Both leave the same in the view, and around it."""
    twin = all_memory(view).clone().as_strided(view.shape, view.stride(), view.storage_offset())
    seed = random.getrandbits(31)
    for function, target in (write, view), (reference, twin):
        torch.manual_seed(seed)
        function(target)
    assert torch.equal(all_memory(view), all_memory(twin))


def same_copy(copy, to=GPU, **source_kind):
    target = strided(device=to)
    source = strided(list(target.shape)[::-1], **source_kind)
    same_write(target, lambda t: copy(t, source), lambda t: t.copy_(source.reshape(t.shape)))


def check_devices():
    here, host = strided(), strided(device="cpu")
    assert ported.device_of(here) == here.device.index
    assert ported.is_here(here, strided()) == ported.is_here(here, torch.empty(0)) == 1
    assert ported.is_here(here, host) == ported.first_is_here(host, here) == 0
    assert ported.first_is_here(here, host) == 1


def check_random():
    same_write(strided(), lambda t: ported.draw_bits(t, 0.3), lambda t: t.bernoulli_(0.3))
    same_write(strided(), lambda t: ported.draw_uniform(t, 2.0, 5.0), lambda t: t.uniform_(2, 5))
    same_write(strided(), lambda t: ported.draw_normal(t, 2.0, 5.0), lambda t: t.normal_(2, 5))


def check_copies():
    same_copy(ported.copy_within)
    same_copy(ported.copy_longs, dtype=torch.int64)
    same_copy(ported.upload, device="cpu", dtype=torch.float64)
    same_copy(ported.upload_async, device="cpu")
    same_copy(ported.download, to="cpu")


def check_shifted_copy():
    row = strided([9])
    before = row[:-1].clone()
    same_write(row[1:], lambda t: ported.copy_within(t, row[:-1]), lambda t: t.copy_(before))


def check_shapes():
    a, b = strided(), strided()
    assert ported.rank(a) == a.dim()
    assert ported.rank(a.new_empty(0)) == 0
    assert [ported.step(a, d) for d in range(a.dim())] == list(a.stride())
    for other in b, strided(list(a.shape)):
        assert ported.same_shape(a, other) == (a.shape == other.shape)
        assert ported.has_shape_of(a, other) == (a.shape == other.shape)


def check_layouts():
    a = strided()
    assert ported.fits_int(a) == 1
    assert ported.fits_int(a.new_empty(1).expand(2**32)) == 0
    assert ported.may_overlap(a.contiguous()) == 0
    assert ported.may_overlap(a.expand(2, *a.shape)) == 1


def check_new_shapes():
    a, resized = strided(), strided().contiguous()
    blank = ported.blank_like(a)
    ported.resize_like(resized, a)
    for made in blank, resized:
        assert (made.shape, made.dtype, made.device) == (a.shape, a.dtype, a.device)
        assert made.is_contiguous()
    row = a.flatten().contiguous()
    view = ported.viewed_like(row, a)
    assert torch.equal(view, a)
    assert view.data_ptr() == row.data_ptr()


def outcomes(library):
    """For each check, its traceback, or nothing if it held."""
    torch.ops.load_library(library)
    found = {}
    for name, check in globals().items():
        if name.startswith("check_"):
            random.seed(name)
            found[name] = ""
            try:
                for _ in range(ROUNDS):
                    check()
            except (AssertionError, RuntimeError):
                found[name] = traceback.format_exc()
    return found
