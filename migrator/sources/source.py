"""One version of one file. Rules see text with LF line ends; edits map back to the real ones."""

import re
import stat
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from migrator.core.errors import UnreadableSource, cause_of
from migrator.core.fixes import Edit
from migrator.core.memo import cached_property
from migrator.core.regex import lazy_regex
from migrator.sources.encoding import UTF_8, Codec, decoded

MAX_FILE_BYTES = 4 * 1024 * 1024
_LINE_END = lazy_regex(r"\r\n?|\n")


@dataclass(frozen=True)
class Source:
    path: Path
    raw: str
    codec: Codec = UTF_8
    stored: bytes = field(default=b"", repr=False)
    """What `raw` was decoded from. Shift-JIS spells some characters in two ways."""

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableSource("it is not a regular file")
            if status.st_size > MAX_FILE_BYTES:
                raise UnreadableSource(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
            data = path.read_bytes()
        except OSError as error:
            raise UnreadableSource(cause_of(error)) from error
        return cls(path, *decoded(path, data), data)

    @cached_property
    def text(self) -> str:
        return self.raw.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def data(self) -> bytes:
        return self.stored or self.codec.mark + self.codec.encode(self.raw)

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]

    def edited(self, edits: Sequence[Edit]) -> "Source":
        """Apply edits that are in order and do not overlap."""
        encode, pieces = self.codec.encode, [self.codec.mark]
        position, byte = 0, len(self.codec.mark)
        for edit in edits:
            start, end = self._raw_offset(edit.start), self._raw_offset(edit.end)
            kept = self.data[byte : byte + len(encode(self.raw[position:start]))]
            pieces += [kept, encode(edit.text.replace("\n", self._line_end(start)))]
            position, byte = end, byte + len(kept) + len(encode(self.raw[start:end]))
        data = b"".join(pieces) + self.data[byte:]
        return Source(self.path, self.codec.decode(data), self.codec, data)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _crlf_offsets(self) -> list[int]:
        pairs = re.finditer("\r\n", self.raw)
        return [match.start() - dropped for dropped, match in enumerate(pairs)]

    def _raw_offset(self, offset: int) -> int:
        return offset + bisect_left(self._crlf_offsets, offset)

    def _line_end(self, raw_offset: int) -> str:
        nearest = _LINE_END.search(self.raw, raw_offset) or _LINE_END.search(self.raw)
        return nearest.group() if nearest else "\n"


def lines_of(path: Path, data: bytes | None) -> list[str]:
    """To show, whatever the bytes are. Not splitlines(): a form feed ends no line."""
    try:
        text, _ = decoded(path, data or b"")
    except UnreadableSource:
        text = UTF_8.decode(data or b"")
    return _LINE_END.split(text)


def text_of(path: Path) -> str:
    """Empty for a file that cannot be read."""
    with suppress(UnreadableSource):
        return Source.read(path).text
    return ""


def head_of(path: Path, size: int) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(size)
    return b""
