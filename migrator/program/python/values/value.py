"""What is known of a value. None means unknown."""

from collections.abc import Iterable
from enum import auto
from functools import lru_cache
from typing import NamedTuple, TypeVar

from migrator.core.enums import HashedEnum
from migrator.program.dtypes import Dtype

T = TypeVar("T")


class Form(HashedEnum):
    TENSOR = auto()
    ARRAY = auto()
    """NumPy's, or one of its scalars."""
    NUMBER = auto()
    SEQUENCE = auto()
    """A list, a tuple or a shape."""
    NONE = auto()
    OTHER = auto()


class Device(HashedEnum):
    CPU = auto()
    GPU = auto()
    """On some way through the code, at least."""


class Value(NamedTuple):
    form: Form | None = None
    dtype: Dtype | None = None
    """It may be known where the form is not: `a < b` holds bools, whatever `a` is."""
    device: Device | None = None
    is_byte: bool = False
    """Known to be uint8, as masks were. Where the dtype is unknown, it is that or bool."""
    has_negatives: bool | None = None
    """True where the code subtracts or negates, so that it may well have some."""
    is_scalar: bool | None = False
    """True: it has no dimensions. None: it lost one, which may have been its last."""
    is_native: bool = False
    """It comes of what an extension computed from tensors."""
    items: "tuple[Value, ...]" = ()
    """Of a sequence: one for each item, or a single one that stands for all."""

    @property
    def is_tensor(self) -> bool | None:
        return None if self.form is None else self.form is Form.TENSOR

    def item(self, index: int | None = None) -> "Value":
        """What indexing with a number, unpacking or iterating gives."""
        if self.form is not Form.SEQUENCE:
            is_other = self.form in (Form.NONE, Form.OTHER)
            return (
                UNKNOWN if is_other else self._replace(is_scalar=None) if self != UNKNOWN else self
            )
        if index is not None and -len(self.items) <= index < len(self.items):
            return self.items[index]
        return either(self.items)

    def holding(self, dtype: Dtype | None, has_negatives: bool | None = None) -> "Value":
        """One of the same form and device, with other numbers."""
        form, _, device, _, _, is_scalar, is_native, _ = self
        return Value(form, dtype, device, False, has_negatives, is_scalar, is_native)


UNKNOWN = Value()
TENSOR = Value(Form.TENSOR)
OTHER = Value(Form.OTHER)
COUNT = Value(Form.NUMBER, Dtype.INTEGRAL, has_negatives=False)
TRUTH = Value(Form.NUMBER, Dtype.BOOL, has_negatives=False)


def sequence(*items: Value) -> Value:
    return Value(Form.SEQUENCE, items=items)


def either(values: Iterable[Value]) -> Value:
    """What holds of all of them. `None` does not count, since nothing computes with it."""
    given = tuple(values)
    return given[0] if len(given) == 1 else _either(given)


@lru_cache(maxsize=4096)
def _either(given: tuple[Value, ...]) -> Value:
    found = list(dict.fromkeys(v for v in given if v.form is not Form.NONE)) or [*given[:1]]
    if len(found) < 2:
        return found[0] if found else UNKNOWN
    form, devices = _same(v.form for v in found), [v.device for v in found]
    items: tuple[Value, ...] = ()
    if form is Form.SEQUENCE and len({len(v.items) for v in found}) == 1:
        items = tuple(map(either, zip(*(v.items for v in found), strict=True)))
    return Value(
        form,
        _same(v.dtype for v in found),
        Device.GPU if Device.GPU in devices else _same(devices),
        any(v.is_byte for v in found) and all(v.is_byte or v.dtype is Dtype.BOOL for v in found),
        any_negatives(found),
        _same(v.is_scalar for v in found),
        all(v.is_native for v in found),
        items,
    )


def any_negatives(values: Iterable[Value]) -> bool | None:
    found = {value.has_negatives for value in values}
    return True if True in found else None if None in found else False


def _same(answers: Iterable[T]) -> T | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None
