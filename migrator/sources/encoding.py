"""Bytes to text and back. No code page is guessed: like the compiler, we pass such bytes on."""

import io
import json
import tokenize
from pathlib import PurePath
from typing import NamedTuple

from migrator.core.errors import UnreadableSource


class Codec(NamedTuple):
    name: str = "utf-8"
    mark: bytes = b""
    """The byte order mark, which is no part of the text."""

    @classmethod
    def of(cls, path: PurePath, data: bytes) -> "Codec":
        if path.suffix.lower() == ".py":
            lines = io.BytesIO(data.decode(errors="replace").encode())
            name, _ = tokenize.detect_encoding(lines.readline)
        else:
            name = json.detect_encoding(data)  # tells only UTF-8, UTF-16 and UTF-32 apart
        mark = data[: len("".encode(name))]
        if name in ("utf-16", "utf-32"):
            name += "-le" if mark.startswith(b"\xff") else "-be"
        return cls(name.removesuffix("-sig"), mark)

    def encode(self, text: str) -> bytes:
        return text.encode(self.name, "surrogateescape")

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.mark).decode(self.name, "surrogateescape")


UTF_8 = Codec()
_BINARY = "it holds binary data, or text in a damaged encoding"


def decoded(path: PurePath, data: bytes) -> tuple[str, Codec]:
    try:
        codec = Codec.of(path, data)
        if codec == UTF_8 and b"\0" in data:
            raise UnreadableSource(_BINARY)  # before the slow decoding of an image or a model
        text = codec.decode(data)
        # Edits find their place in the bytes by the length of the text before them.
        if "\0" not in text and len(codec.mark + codec.encode(text)) == len(data):
            return text, codec
    except (SyntaxError, LookupError) as error:
        raise UnreadableSource("Python rejects its coding line") from error
    except UnicodeError:
        pass
    raise UnreadableSource(_BINARY)
