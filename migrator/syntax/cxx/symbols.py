"""The symbols that linkers and loaders print."""

import re
from collections.abc import Iterator


def name_in_symbol(symbol: str) -> str:
    """`at::cuda::blas::gemm` of that function's symbol, whether or not it is mangled."""
    if start := re.match(r"_?_Z(?:T[VIS])?(N[KRO]*)?", symbol):
        parts = list(_counted_words(symbol[start.end() :]))
        return "::".join(parts if start[1] else parts[:1])
    if decorated := re.match(r"\?(\w+(?:@\w+)*)@@", symbol):
        return "::".join(reversed(decorated[1].split("@")))
    symbol = symbol.partition(" referenced in")[0]
    while (shorter := re.sub(r"<[^<>]*>|\[abi:\w+\]", "", symbol)) != symbol:
        symbol = shorter
    words: list[str] = re.findall(r"[\w:]+", symbol.partition("(")[0])
    return words[-1].removeprefix("__imp_") if words else ""


def _counted_words(text: str) -> Iterator[str]:
    """The Itanium ABI writes each part of a name after its length."""
    while length := re.match(r"\d{1,4}", text):
        end = length.end() + int(length[0])
        yield text[length.end() : end]
        text = text[end:]
