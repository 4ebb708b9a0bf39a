import shutil

import pytest

from migrator.verify.backup import Backup
from tests.support.migration import write_files
from tests.verify.projects import snapshot

SITE = "lib/python3/site-packages"
NEW = {
    "ops-2.dist-info/METADATA": "Name: ops\nVersion: 2\n",
    "ops-2.dist-info/RECORD": "ops/new.py,,\nutils.py,,\n../../../bin/ops,,\n",
    "ops/new.py": "new",
    "utils.py": "new",
    "../../../bin/ops": "new",
}
EARLIER = {
    "none": {},
    "wheel": {
        "ops-1.dist-info/METADATA": "Name: ops\nVersion: 1\n",
        "ops-1.dist-info/RECORD": "ops-1.dist-info/RECORD,,\nold/a.py,,\n../../../bin/old,,\n",
        "old/a.py": "old",
        "../../../bin/old": "old",
    },
    "install": {
        "ops-1-py3.egg-info/PKG-INFO": "Name: ops\nVersion: 1\n",
        "ops-1-py3.egg-info/top_level.txt": "old\n",
        "old.cpython-311.so": "old",
    },
    "develop": {"ops.egg-link": "/project\n.", "easy-install.pth": "/project\n"},
}


@pytest.mark.parametrize("kind", EARLIER)
def test_an_install_is_taken_back_with_all_that_it_replaced(tmp_path, kind):
    site, trial = tmp_path / "env" / SITE, tmp_path / "trial" / SITE
    others = {"utils.py": "another's", "ops/shared.py": "another's", "../../../bin/pip": ""}
    write_files(site, others | EARLIER[kind])
    write_files(trial, NEW)
    before = snapshot(tmp_path / "env")
    backup = Backup(tmp_path / "backup", trial, [site])
    for _ in range(2):
        for name in EARLIER[kind]:
            (site / name).unlink()
        shutil.copytree(tmp_path / "trial", tmp_path / "env", dirs_exist_ok=True)
        backup.restore()
        assert snapshot(tmp_path / "env") == before
