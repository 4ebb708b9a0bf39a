"""Bytes to text and back, so that whatever is not edited keeps its bytes."""

import codecs
import re
from dataclasses import dataclass

from migrator.core.errors import UnreadableSource

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Latin-1 accents stand alone among ASCII letters. Double-byte text comes in runs, and its second
# byte may be a backslash, which must not be read as an escape or a line continuation.
_DOUBLE_BYTE_EVIDENCE = re.compile(rb'[\x81-\xfe](?:[\x80-\xfe]|\\(?:\r|\n|"[,;)]))')


@dataclass(frozen=True)
class Codec:
    name: str = "utf-8"
    mark: bytes = b""

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.name == "utf-8" else "strict"

    def decode(self, data: bytes) -> str:
        return data[len(self.mark) :].decode(self.name, self._errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name, self._errors)


def detect(data: bytes) -> Codec:
    """The likeliest codec among those that give `data` back exactly."""
    for codec in _candidates(data):
        try:
            text = codec.decode(data)
            if "\0" not in text and codec.encode(text) == data:
                return codec
        except UnicodeError:
            continue
    raise UnreadableSource("it holds binary data, or text in a damaged encoding")


def _candidates(data: bytes) -> list[Codec]:
    for mark, name in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return [Codec(name, mark)]
    if b"\0" in data:
        mostly = len(data) // 4
        halves = (("utf-16-le", data[1::2]), ("utf-16-be", data[::2]))
        return [Codec(name) for name, high in halves if high.count(0) > mostly]
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        double_byte = ["gb18030", "cp932"] if _DOUBLE_BYTE_EVIDENCE.search(data) else []
        return [Codec(name) for name in (*double_byte, "latin-1")]
    return [Codec()]
