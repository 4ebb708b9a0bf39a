"""The schemas of ATen's operators in one release."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from migrator.catalogue.index import Kind, Library
from migrator.catalogue.index.stored import release_of
from migrator.core.target import Release
from scripts.index.layouts import headers

# The registration header of 1.4 lacks some, which the inline functions name without a signature.
_HEADERS = re.compile(r"RegistrationDeclarations\.h|^ATen/(Functions|core/TensorMethods)\.h")
_SCHEMA = re.compile(r"""(aten::\w+)((?:\.\w+)?\((?:\\"|[^"\0\n])*\) -> [^"\0\n]+)""")
_LOOKED_UP = re.compile(r'findSchema\(\{"(aten::\w+)"')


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
    found: dict[str, set[str]] = {name: set() for name in _LOOKED_UP.findall(text)}
    for name, signature in schemas:
        found.setdefault(name, set()).add(signature.replace('\\"', '"').replace("\\'", "'"))
    return {Kind.OPERATOR: found}


def restore_unlisted(by_release: Mapping[Release, dict[str, dict[str, Collection[str]]]]) -> None:
    """A few left the headers but are still registered, as the installed PyTorch shows."""
    import torch

    registered = {schema.name for schema in torch._C._jit_get_all_schemas()}
    unlisted = registered - by_release[release_of(torch.__version__)][Kind.OPERATOR].keys()
    for before, after in pairwise(each[Kind.OPERATOR] for each in by_release.values()):
        after.update(dict.fromkeys(unlisted & (before.keys() - after.keys()), ()))
