"""A kernel file with no PyTorch header, built into an extension."""

from tests.support.migration import TORCH, migrated

SETUP = """
from torch.utils.cpp_extension import CUDAExtension
CUDAExtension("ops", ["binding.cpp", "kernel.cu"])
"""
BINDING = TORCH + "PYBIND11_MODULE(ops, m) {}\n"


def migrated_kernel(folder, code, beside=(), **options):
    files = {"kernel.cu": code, "binding.cpp": BINDING, "setup.py": SETUP, **dict(beside)}
    return migrated(folder, files, **{"select": ["toolkit"], **options})


def remaining(outcome):
    return [finding.rule for finding in outcome.result.remaining]
