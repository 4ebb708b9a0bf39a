"""How a relative `-I` flag is spelled once it is absolute."""

import pytest

from migrator import migrate
from tests.support.migration import write_files

SETUP = """\
import glob
{}from torch.utils.cpp_extension import BuildExtension, CppExtension
root, folder = "src", "src/include"
ops = CppExtension("ops", ["ops.cpp"], extra_compile_args=[{}])
"""


@pytest.mark.parametrize(
    ("flag", "folder"),
    [
        ('"-I{}".format(folder)', "folder"),
        ('f"-I{folder}"', "folder"),
        ('"-I{}/include".format(root)', '"{}/include".format(root)'),
        ('"-I%s/include" % root', '"%s/include" % root'),
        ('"-I" + root + "/include"', 'root + "/include"'),
        ('"-I" + (root or "lib") + "/include"', '(root or "lib") + "/include"'),
        ('"-Isrc/" + "include"', '"src/" + "include"'),
    ],
)
def test_the_option_is_taken_out_of_the_expression(tmp_path, flag, folder):
    write_files(tmp_path, {"setup.py": SETUP.format("", flag)})
    migrate(tmp_path, apply=True, select=["relative-include-dir"])
    expected = SETUP.format("import os\n", f'"-I" + os.path.abspath({folder})')
    assert (tmp_path / "setup.py").read_text() == expected
