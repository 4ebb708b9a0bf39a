import pytest

from tests.support.migration import TORCH, migrated

LISTING = '[submodule "kit"]\n\tpath = deps/kit\n\turl = https://example.org/kit.git\n'
FOLDER = "include_dirs=[os.path.abspath('deps/kit/include')]"


def blockers(folder, arguments, code, before="", files=(), sources="['ops.cpp']"):
    script = (
        "import glob, os, subprocess, sys\nfrom setuptools import setup\n"
        f"from torch.utils.cpp_extension import CppExtension\n{before}\n"
        f"setup(ext_modules=[CppExtension('ops', {sources}, {arguments})])\n"
    )
    given = {"setup.py": script, "ops.cpp": f"{TORCH}{code}\n", ".gitmodules": LISTING}
    return migrated(folder, given | dict(files)).blockers


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (FOLDER, "#include <kit.h>"),
        (FOLDER, "#include <lm/model.hh>"),
        (FOLDER, '#include "pool.h"'),
        ("include_dirs=[os.path.abspath('deps')]", "#include <kit/core.h>"),
        ("extra_compile_args=['-isystem', os.path.abspath('deps/kit')]", "#include <kit/core.h>"),
        (f"{FOLDER}, define_macros=[('KIT', None)]", "#ifdef KIT\n#include <kit.h>\n#endif"),
        ("", '#include "deps/kit/core.h"'),
    ],
)
def test_a_header_that_only_it_can_hold(tmp_path, arguments, code):
    [finding] = blockers(tmp_path, arguments, code)
    assert (finding.rule, finding.line) == ("empty-submodule", 5)
    assert "https://example.org/kit.git" in finding.help
    assert finding.related[0].path.endswith("ops.cpp")


@pytest.mark.parametrize("more", ["['deps/kit/a.cpp']", "glob.glob('deps/kit/src/*.cc')"])
def test_sources_in_it(tmp_path, more):
    (tmp_path / ".git").mkdir()
    (tmp_path / "deps/kit").mkdir(parents=True)
    [finding] = blockers(tmp_path, "", "", sources=f"['ops.cpp'] + {more}")
    assert finding.help == "Run `git submodule update --init --recursive`."


@pytest.mark.parametrize(
    ("arguments", "code", "files"),
    [
        ("", "#include <kit/core.h>", {}),
        (FOLDER, '#include <zlib.h>\n#include "math.h"\n#include <pybind11/stl.h>', {}),
        (FOLDER, "#ifdef WITH_KIT\n#include <kit.h>\n#endif", {}),
        (FOLDER, "", {"unused.cpp": "#include <kit.h>\n"}),
        (FOLDER, "#include <kit/Core>", {"deps/kit/include/kit/Core": ""}),
        (FOLDER, '#include "table.def"', {"table.def": ""}),
        (f"{FOLDER} + ['/opt/cv']", "#include <opencv2/core.hpp>", {}),
        (f"{FOLDER} if '--kit' in sys.argv else []", "#include <kit.h>", {}),
    ],
)
def test_one_that_is_there_or_not_needed(tmp_path, arguments, code, files):
    assert blockers(tmp_path, arguments, code, files=files) == []


@pytest.mark.parametrize(
    ("before", "count"),
    [
        ("subprocess.run(['git', 'submodule', 'update', '--init'])", 0),
        ("os.system('cd deps && git submodule update --init')", 0),
        ("print('git submodule update --init')", 1),
        ("if not sys.argv:\n    raise RuntimeError('git submodule update --init')", 1),
    ],
)
def test_a_script_that_fetches_it_and_one_that_only_says_so(tmp_path, before, count):
    sources = "['ops.cpp', 'deps/kit/a.cpp']"
    assert len(blockers(tmp_path, FOLDER, "#include <kit.h>", before, sources=sources)) == count
