"""The throwaway environment, over one that has an earlier install. PyTorch is never imported."""

import subprocess

import pytest

from migrator.verify.layer import Layer
from migrator.verify.toolchain import describe
from tests.support.migration import write_files
from tests.verify.projects import environment_in

METADATA = "Metadata-Version: 2.1\nName: {}\nVersion: 1\n"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def installed(name, files):
    record = "".join(f"{path},,\n" for path in files)
    about = {"METADATA": METADATA.format(name), "RECORD": record}
    return files | {f"{name}-1.dist-info/{file}": text for file, text in about.items()}


@pytest.fixture
def below(tmp_path):
    return environment_in(tmp_path / "user's env")


@pytest.mark.parametrize(
    "earlier",
    [
        installed("Tiny", {"tiny/__init__.py": "", "tiny/old.py": ""}),
        installed("tiny", {"tiny/old.py": ""}),
        installed("tiny", {"tiny.pth": "checkout\n"}),
        {"easy-install.pth": "./checkout\n", "tiny.egg-link": "checkout\n."},
        {
            "easy-install.pth": "./tiny-1-py3.egg\n",
            "tiny-1-py3.egg/tiny/__init__.py": "",
            "tiny-1-py3.egg/tiny/old.py": "",
        },
    ],
    ids=["package", "namespace", "editable", "develop", "egg"],
)
def test_an_earlier_install_is_hidden_and_stays(tmp_path, below, earlier):
    checkout = {"checkout/tiny/__init__.py": "", "checkout/tiny/old.py": ""}
    write_files(below.packages, earlier | checkout | installed("other", {"other.py": ""}))
    layer = Layer(tmp_path / "layer", describe(below.python), {})
    (packages,) = layer.folder.glob("lib/*/site-packages")
    write_files(packages, installed("tiny", {"tiny/new.py": ""}))

    layer.hide_earlier_installs()

    assert run(layer.python, "-c", "import other, tiny.new").stderr == ""
    assert "No module named 'tiny.old'" in run(layer.python, "-c", "import tiny.old").stderr
    assert run(below.python, "-c", "import tiny.old").stderr == ""


def test_a_program_of_the_environment_runs_in_the_layer(tmp_path):
    below = environment_in(tmp_path / "env")
    program = tmp_path / "env/bin/tool"
    program.write_text(f"#!{below.python}\nimport sys\nprint(sys.prefix, *sys.argv[1:])\n")
    program.chmod(0o755)
    layer = Layer(tmp_path / "layer", describe(below.python), {})
    assert run(layer.folder / "bin/tool", "a b").stdout == f"{layer.folder} a b\n"


def test_a_path_into_the_project_leads_to_its_copy(tmp_path, below):
    write_files(tmp_path, {"project/lib/ops.py": "print('old')", "copy/lib/ops.py": "print('new')"})
    write_files(below.packages, {"by-hand.pth": f"{tmp_path}/project/lib\n"})
    copies = {tmp_path / "project": tmp_path / "copy"}
    layer = Layer(tmp_path / "layer", describe(below.python), copies)
    assert run(layer.python, "-c", "import ops").stdout == "new\n"
