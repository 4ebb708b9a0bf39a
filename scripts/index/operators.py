"""The schemas of ATen's operators in one release."""

import re
from collections import defaultdict
from pathlib import Path

from migrator.catalogue.index import Kind, Library
from scripts.index.layouts import headers

# Up to 1.4 the registration header lacks some, which the inline functions' headers have.
_HEADERS = re.compile(r"RegistrationDeclarations\.h|^ATen/(Functions|core/TensorMethods)\.h")
_SCHEMA = re.compile(r"""(aten::\w+)((?:\.\w+)?\((?:\\"|[^"\0\n])*\) -> [^"\0\n]+)""")


def read(library: Library, folder: Path) -> dict[str, dict[str, set[str]]]:
    """A signature is what follows the name: `.Tensor(Tensor self, Tensor other) -> Tensor`."""
    files = headers(library, folder)
    text = "\n".join(path.read_text() for name, path in files.items() if _HEADERS.search(name))
    schemas = _SCHEMA.findall(text)
    if not schemas:
        # That library also has TorchScript's own operators, which no later header lists.
        native = {f"aten::{word}" for word in re.findall(r"(\w+)\(", text)}
        binary = (folder / "torch/lib/libtorch.so.1").read_text("latin-1")
        schemas = [each for each in _SCHEMA.findall(binary) if each[0] in native]
    found = defaultdict(set)
    for name, signature in schemas:
        found[name].add(signature.replace('\\"', '"').replace("\\'", "'"))
    return {Kind.OPERATOR: found}
