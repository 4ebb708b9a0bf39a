"""Run with a library and a device: prints, as JSON, what went wrong in each case."""

import json
import math
import random
import sys
import traceback

import torch

LIBRARY, DEVICE, *WANTED = sys.argv[1:]
ROUNDS = 60
torch.ops.load_library(LIBRARY)
ops = torch.ops.ported


def shape(rank):
    sizes = [random.choice([1, 2, 3, 5]) for _ in range(rank)]
    if sizes and random.random() < 0.2:
        sizes[random.randrange(rank)] = 300  # several blocks
    return sizes


def strided(sizes, dtype=torch.float32, *, may_expand=False):
    """Permuted, with gaps and an offset; or now and then contiguous."""
    strides, reach = [0] * len(sizes), 1
    is_plain = random.random() < 0.25
    order = range(len(sizes))
    for d in reversed(order) if is_plain else random.sample(order, len(sizes)):
        if is_plain or not may_expand or random.random() < 0.8:
            strides[d] = reach * (1 if is_plain else random.choice([1, 1, 2]))
            reach = strides[d] * sizes[d]
    return torch.randint(0, 100, [reach + 3]).to(DEVICE, dtype).as_strided(sizes, strides, 3)


def read(sizes, dtype=torch.float32):
    return strided(sizes, dtype, may_expand=True)


def check_writes(out, values, call):
    """Also that what lies between the elements stays."""
    memory = out.as_strided([out.untyped_storage().nbytes() // out.element_size()], [1], 0)
    expected = memory.clone()
    expected.as_strided(out.shape, out.stride(), 3).copy_(values.reshape(out.shape))
    result = call()
    assert torch.equal(memory, expected), (out.shape, out.stride())
    return result


def check_lists(op, given, expected):
    out = strided([given.numel()])
    digits = check_writes(out, expected, lambda: op(out, given))
    assert digits == sum(n * 1000**d for d, n in enumerate(reversed(expected.shape)))


def check_raises(text, op, *arguments):
    try:
        op(*arguments)
    except RuntimeError as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error about {text}")


def indexing():
    x = read(shape(3))
    out = strided(x.shape)
    check_writes(out, 5 * x, lambda: ops.five_times(out, x))


def reshaping():
    cube, matrix = read(shape(3)), read(shape(2))
    check_lists(ops.transposed, cube, cube.transpose(0, 2))
    check_lists(ops.outer_added, matrix, matrix[None])
    check_lists(ops.inner_added, matrix, matrix[..., None])
    check_lists(ops.from_pointer, cube.contiguous(), cube)


def merging():
    """A layout that cannot be merged is an error, and never gives other elements."""
    x = read([min(size, 5) for size in shape(3)])
    for op, expected in (ops.outer_merged, x.flatten(0, 1)), (ops.inner_merged, x.flatten(1)):
        check_lists(op, x.clone(memory_format=torch.contiguous_format), expected)
        try:
            check_lists(op, x, expected)
        except RuntimeError as error:
            assert "contiguous" in str(error), error


def casting():
    x = read([min(size, 5) for size in shape(random.randint(0, 4))])
    x = x.contiguous() if x.dim() > 2 else x
    check_lists(ops.as_matrix, x, x.reshape(-1, x.shape[-1] if x.dim() else 1))


def layouts():
    a = read(shape(3))
    b = random.choice([a, read(a.shape)])
    assert ops.layout(a, b) == a.is_contiguous() + 2 * (a.stride() == b.stride())
    is_expanded = any(size > 1 and not step for size, step in zip(a.shape, a.stride(), strict=True))
    assert ops.overlaps(a, b) == is_expanded + 2
    assert ops.overlaps(a, a[0, 0, 0].expand(2**31)) == is_expanded


def wrong_tensors():
    cube = read(shape(3))
    check_raises("dimensions", ops.layout, cube, cube[0])
    check_raises("dimensions", ops.layout, cube, cube[:0])
    check_raises("Float", ops.layout, cube, cube.double())


def offsets():
    x = read(shape(random.randint(0, 5)))
    out = strided(x.shape[::-1])
    assert check_writes(out, x, lambda: ops.gathered(out, x))


def reduced_offsets():
    x = read(shape(random.randint(2, 4)))
    out = strided(x[:, 0].shape)
    check_writes(out, x[:, 0], lambda: ops.first_slice(out, x))


def apply_one():
    x = strided(shape(random.randint(0, 5)), torch.uint8)
    assert check_writes(x, x + 3, lambda: ops.raised(x))


def apply_two():
    x = read(shape(random.randint(0, 5)))
    out = strided(random.choice([x.shape, x.shape[::-1], [x.numel()]]))
    check_writes(out, 3 * x, lambda: ops.tripled(out, x))
    check_writes(out, 3 * out, lambda: ops.tripled(out, out))


def apply_three():
    sizes = shape(random.randint(0, 4))
    x, times = read(sizes), read(random.choice([sizes, [math.prod(sizes)]]), torch.int64)
    out = strided(sizes, torch.float64)
    assert check_writes(out, 2 * x * times.reshape(sizes), lambda: ops.product(out, x, times))


def apply_writes_both():
    a = strided(shape(3))
    b, old = strided(a.shape), a.clone()
    assert check_writes(a, b.clone(), lambda: ops.swapped(a, b))
    assert torch.equal(b, old)


def apply_once_to_each_address():
    row = strided([7], torch.uint8)
    assert check_writes(row, row + 3, lambda: ops.raised(row.expand(5000, 7)))


def apply_counts():
    x = strided([4, 3])
    assert not check_writes(x, x, lambda: ops.swapped(x, strided([11])))
    assert ops.swapped(x[:0], x[:, :0])
    check_raises("too many", ops.tripled, x, strided([11]))


def apply_on_a_side_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1000, dtype=torch.uint8, device=DEVICE)
        torch.cuda._sleep(2_000_000)
        ops.raised(x.fill_(1))
        assert x.eq(4).all()


def apply_beyond_32_bits():
    x = torch.zeros(2**32 + 10, dtype=torch.uint8, device=DEVICE)
    ops.raised(x[1::2])
    assert x[1::2].eq(3).all() and not x[::2].any()


def failure(name):
    try:
        for seed in range(1 if name == "apply_beyond_32_bits" else ROUNDS):
            random.seed(seed)
            torch.manual_seed(seed)
            globals()[name]()
    except Exception:
        return f"seed {seed}: {traceback.format_exc()}"
    return ""


ops.use_gpu(DEVICE == "cuda")
print(json.dumps({name: failure(name) for name in WANTED}))
