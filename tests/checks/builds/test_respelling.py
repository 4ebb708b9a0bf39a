"""However a build is spelled, the findings are the same."""

from textwrap import dedent

import pytest

from tests.support.migration import TORCH, migrated

HEAD = """\
import glob, os, sys, torch
from pathlib import Path
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
"""
HELPER = """
import os
from torch.utils.cpp_extension import CUDAExtension

def make(name, *stems, **options):
    return CUDAExtension(name, [os.path.join("src", stem + ".cu") for stem in stems], **options)
"""
# Each builds src/a.cu and src/b.cu, and not src/old.c or spare/c.cu.
LISTS = {
    "literal": 'ext = CUDAExtension("ops", ["src/a.cu", "src/b.cu"])',
    "variable": 'files = ["src/a.cu", "src/b.cu"]\next = CUDAExtension("ops", sources=files)',
    "added": """
        files = ["src/a.cu", "src/old.c"]
        if torch.cuda.is_available():
            files += ["src/b.cu"]
        files.remove("src/old.c")
        ext = CUDAExtension("ops", files)
        """,
    "loop": """
        files = []
        for stem in "a old b".split():
            if stem == "old":
                continue
            files.append("src/%s.cu" % stem)
        ext = CUDAExtension("ops", files)
        """,
    "helper": """
        def make(name, folder, names):
            return CUDAExtension(name, [os.path.join(*folder.split("."), n) for n in names])
        ext = make("ops", "src", ["a.cu", "b.cu"])
        """,
    "module": 'from tools.making import make\next = make("ops", "a", "b")',
    "comprehension": 'ext = CUDAExtension("ops", [f"src/{stem}.cu" for stem in ("a", "b")])',
    "options": """
        options = dict(name="ops", sources=["src/a.cu"])
        options["sources"].append("src/b.cu")
        ext = CUDAExtension(**options)
        """,
    "alias": 'make = CUDAExtension\next = make("ops", ["src/{}.cu".format(s) for s in ["a", "b"]])',
    "os.path": """
        here = os.path.dirname(os.path.abspath(__file__))
        ext = CUDAExtension("ops", [os.path.join(here, "src", name) for name in ["a.cu", "b.cu"]])
        """,
    "pathlib": """
        src = Path(__file__).resolve().parent / "src"
        ext = CUDAExtension("ops", list(map(str, [src / "a.cu", (src / "b").with_suffix(".cu")])))
        """,
    "version": """
        if tuple(map(int, torch.__version__.split(".")[:2])) < (1, 0):
            files = ["src/old.c", "spare/c.cu"]
        else:
            files = ["src/a.cu", "src/b.cu"]
        ext = CUDAExtension("ops", files)
        """,
}
SEARCHES = {
    "glob": 'ext = CUDAExtension("ops", sorted(glob.glob("src/*.cu")))',
    "rglob": 'ext = CUDAExtension("ops", [str(path) for path in Path("src").rglob("*.cu")])',
    "listdir": """
        ext = CUDAExtension("ops", ["src/" + n for n in os.listdir("src") if n.endswith(".cu")])
        """,
    "walk": """
        found = [os.path.join(top, name) for top, _, names in os.walk("src") for name in names]
        ext = CUDAExtension("ops", [path for path in found if os.path.splitext(path)[1] == ".cu"])
        """,
}
SPELLINGS = LISTS | SEARCHES
OLD = "#include <THC/THC.h>\nextern THCState *state;\nvoid f(THCudaTensor *t) {}\n"
KERNEL = TORCH + "__global__ void fill(float *out) {}\n"
OWNER = TORCH + "std::vector<int> table(3);\n"
USER = TORCH + "extern std::vector<int> table;\nstatic auto size = table.size();\n"


def migrated_as(folder, spelling, files):
    script = f"{HEAD}{dedent(SPELLINGS[spelling])}\nsetup(ext_modules=[ext])\n"
    helper = {"tools/making.py": HELPER} if spelling == "module" else {}
    return migrated(folder, {"setup.py": script, ".git/HEAD": "", **helper, **files})


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_legacy_file_that_is_left_out_blocks_nothing(tmp_path, spelling):
    files = {"src/a.cu": TORCH, "src/b.cu": TORCH, "src/old.c": OLD}
    outcome = migrated_as(tmp_path, spelling, files)
    assert outcome.blockers == []
    assert "no build compiles" in str(outcome.result.left_alone)


@pytest.mark.parametrize("spelling", LISTS)
def test_a_source_that_is_absent_is_missing(tmp_path, spelling):
    [finding] = migrated_as(tmp_path, spelling, {"src/a.cu": TORCH}).blockers
    assert (finding.rule, finding.message) == ("missing-source", "There is no `src/b.cu`")
    assert finding.path.endswith("setup.py")


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("rule", "first", "second"), [("init-order", USER, OWNER), ("duplicate-kernel", KERNEL, KERNEL)]
)
def test_hazards_lie_between_the_files_of_one_binary(tmp_path, spelling, rule, first, second):
    linked = {"src/a.cu": first, "src/b.cu": second, "src/old.c": ""}
    assert rule in migrated_as(tmp_path / "linked", spelling, linked).rules
    apart = linked | {"src/b.cu": TORCH, "spare/c.cu": second}
    assert rule not in migrated_as(tmp_path / "apart", spelling, apart).rules


def test_files_between_which_the_script_chooses_are_not_linked(tmp_path):
    script = HEAD + 'CUDAExtension("ops", ["a.cu" if os.name == "nt" else "b.cu"])\n'
    files = {"setup.py": script, "a.cu": KERNEL, "b.cu": KERNEL}
    assert "duplicate-kernel" not in migrated(tmp_path, files).rules


@pytest.mark.parametrize(
    ("test", "blocks"),
    [
        ("torch.__version__ < '1.0'", False),
        ("sys.version_info[0] == 2", False),
        ("hasattr(torch.utils, 'ffi')", False),
        ("torch.__version__ >= '1.0'", True),
        ("os.getenv('OLD')", True),
        ("not torch.cuda.is_available()", True),
    ],
)
def test_only_a_branch_that_the_target_may_take_blocks(tmp_path, test, blocks):
    script = f"""{HEAD}
files, flags = ["a.cu"], []
if {test}:
    files.append("old.c")
    flags += ["-O2 -std=c++11 " + os.environ["MORE"]]
setup(ext_modules=[CUDAExtension("ops", files, extra_compile_args=flags)])
"""
    outcome = migrated(tmp_path, {"setup.py": script, "a.cu": TORCH, "old.c": OLD})
    blocked = {finding.path.rpartition("/")[2] for finding in outcome.blockers}
    assert blocked == ({"setup.py", "old.c"} if blocks else set())


@pytest.mark.parametrize(
    "script",
    [
        "if torch.__version__ < '1.0':\n    setup(ext_modules=[CUDAExtension('ops', ['old.c'])])",
        "if torch.__version__ >= '1.0':\n    sys.exit('too new')\n"
        "setup(ext_modules=[CUDAExtension('ops', ['old.c'])])",
    ],
)
def test_a_script_that_builds_only_for_old_pytorch_still_blocks(tmp_path, script):
    assert migrated(tmp_path, {"setup.py": HEAD + script, "old.c": OLD}).blockers
