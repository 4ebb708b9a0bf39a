"""What to write for a function of TH's tensors or storages that has no rewrite."""

import re

from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.index import Kind, Library
from migrator.checks.th_tensor.names import Family
from migrator.program.cxx.losses.loss import exists


def modern_way(family: Family, function: str) -> str:
    key = f"storage {function}" if family.is_storage else function
    for pattern, advice in load_catalogue().named("th-tensor").advice.items():
        if re.fullmatch(pattern, key):
            return advice
    if exists(Library.TORCH, Kind.CXX, f"at::{function}"):
        return f"Use at::{function}, which returns its result and broadcasts."
    if exists(Library.TORCH, Kind.CXX, f"at::Tensor::{function}_"):
        return f"Use the method {function}_()."
    return "Use at::Tensor's own methods."
