import torch  # loads the libraries that _C links against

from . import _C


def window_range(series, window):
    """Minimum and maximum of the last `window` values, at each step of a 1-D series."""
    low, high = _C.window_range(series.contiguous(), window)
    return low, high


def column_sum(table):
    """Sum of each column of a 2-D table, in the table's own type."""
    return _C.column_sum(table.contiguous())


def blend(average, sample, momentum=0.1):
    """The moving average after one more sample, in the average's type."""
    return _C.blend(average, sample, momentum)


def drift(name, before, after, limit=float('inf')):
    """Largest change between two snapshots. Raises if it is over the limit."""
    return _C.drift(name, before, after, limit)
