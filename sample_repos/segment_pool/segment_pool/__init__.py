import torch

from . import _C

EMPTY = _C.EMPTY


class _SegmentSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx, rows, ids, segments):
        ctx.save_for_backward(ids)
        return _C.SegmentPool(segments).sum(rows.contiguous(), ids.contiguous())

    @staticmethod
    def backward(ctx, grad):
        ids, = ctx.saved_tensors
        return grad.index_select(0, ids), None, None


def segment_sum(rows, ids, segments):
    """Sum of the rows (N x C) in each segment, as segments x C."""
    return _SegmentSum.apply(rows, ids, segments)


def segment_max(rows, ids, segments, empty=EMPTY):
    """Maximum of the rows in each segment, or `empty` where it has none. Not differentiable."""
    return _C.SegmentPool(segments).max(rows.contiguous(), ids.contiguous(), empty)


def segment_sizes(ids, segments):
    """How often each segment occurs in a Python list of ids."""
    return _C.segment_sizes(ids, segments)
