"""A source that a build compiles through a symbolic link in another folder."""

from migrator import migrate
from tests.support.launches import split_extension
from tests.support.migration import write_files

FFI = {
    "build.py": "from torch.utils.ffi import create_extension\n"
    "create_extension('_ext.lib', headers=['lib.h'], sources=['lib.c']).build()\n",
    "lib.h": "int one(void);\n",
    "lib.c": "int one(void) { return 1; }\n",
}


def test_it_gets_no_include_that_the_link_cannot_find(tmp_path):
    files = split_extension("k<<<1, 1>>>(p);", "launch(x.data_ptr<float>());")
    files["kernels/raw.cu"] = files.pop("raw.cu")
    write_files(tmp_path, files)
    (tmp_path / "raw.cu").symlink_to("kernels/raw.cu")
    result = migrate(tmp_path, apply=True, select=["unchecked-launch"])
    (finding,) = result.findings
    assert "raw.cu would not find migrate_thc_launch.h" in finding.help
    assert result.changes == ()


def test_it_is_not_renamed(tmp_path):
    write_files(tmp_path, FFI | {"other/README": ""})
    (tmp_path / "other/lib.c").symlink_to("../lib.c")
    result = migrate(tmp_path, apply=True)
    (finding,) = result.failing
    assert "other/lib.c would lead nowhere" in finding.help
    assert result.changes == ()
