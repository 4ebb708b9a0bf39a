import os
import subprocess
from pathlib import Path

import pytest

from migrator.rule import helpers
from tests.support.toolchain import compiler_flags, require_compiler


@pytest.mark.build
def test_no_helper_needs_the_toolkit_to_be_included(tmp_path):
    """One header serves the sources for the CPU and for the GPU."""
    require_compiler()
    names = [path.stem for path in Path(helpers.__file__).parent.glob("*.h")]
    shared = [name for name in names if helpers.header_name(name) == helpers.HEADER_NAME]
    (tmp_path / "all.cpp").write_text(helpers.missing_text("", shared))
    standard, *folders = compiler_flags()
    of_torch = [flag for flag in folders if "torch" in Path(flag).parts]
    command = ["g++", "-M", standard, *of_torch, tmp_path / "all.cpp"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CPATH": ""})
    assert done.stderr == ""
