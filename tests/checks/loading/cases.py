"""Many small extensions in one run, since each run starts a libclang worker."""

from pathlib import Path

from migrator import migrate
from tests.support.migration import write_files

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
setup(ext_modules=[CUDAExtension("op", {})])
"""


def findings_by_case(folder, cases, *rules):
    for case, files in cases.items():
        write_files(folder / case, {**files, "setup.py": SETUP.format(list(files))})
    result = migrate(folder, select=[*rules, "analysis-failed"])
    assert result.errors == ()
    found = {case: [] for case in cases}
    for finding in result.findings:
        found[Path(finding.path).parent.name].append(finding)
    return found
