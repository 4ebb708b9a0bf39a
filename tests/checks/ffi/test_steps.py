"""A ported script or Makefile still builds, and keeps the package. Both are really run."""

from pathlib import Path

import pytest

from tests.support.ffi import (
    NVCC,
    RULE,
    contents,
    modules_built,
    old_build,
    ported,
    refused,
    script,
    with_kernel,
)

BUILD = "python build.py"
OBJECTS = "with_cuda=True, extra_objects=['src/k.o']"


@pytest.mark.parametrize(
    "files",
    [
        {"make.sh": f'for d in _ext build; do rm -rf "$d"; done\n{NVCC}\n{BUILD}'},
        {"make.sh": f"rm -rf {{_ext,build}}\ncommand rm -rf _ext/lib\n{NVCC}\n{BUILD}"},
        {"make.sh": f"[ -d _ext ] && rm -r _ext\nmkdir _ext\n{NVCC}\n{BUILD}"},
        {"make.sh": f"find . -name '*.o' -delete\nfind . -path '*/build/*' | xargs rm -f\n{BUILD}"},
        {"make.sh": f"{NVCC}\nls src/k.o\nif [ ! -f src/k.o ]; then exit 1; fi\n{BUILD}"},
        {"make.sh": f"if [ ! -f src/k.o ]; then\n  {NVCC}\n  {BUILD}\nfi"},
        {"make.sh": f"$(which nvcc) -c $(pwd)/src/k.cu -o src/k.o\n{BUILD}"},
        {"make.sh": f"nvcc -c src/k.cu\ncp k.o src/k.o\nrm k.o\n{BUILD}"},
        {"make.sh": f"mkdir out\nnvcc -c src/k.cu -o out/k.o\nmv out/*.o src/\n{BUILD}"},
        {"make.sh": f"make -C src k.o\n{BUILD}", "src/Makefile": "all:\nk.o:\n\tnvcc -c k.cu\n"},
        {"make.sh": BUILD, "data/get.sh": "rm -rf src ./* $TMP/*"},
        {"compile": f"#!/bin/bash\nrm -rf _ext\n{NVCC}\n{BUILD}"},
        {"Makefile": f"F=\n_ext: src/k.o\n\t{BUILD}{RULE}"},
        {"Makefile": f"F=\nall:\n\tfor d in _ext build; do rm -rf $$d; done\n\t{BUILD}{RULE}"},
    ],
)
def test_it_still_builds(files, tmp_path):
    folder = tmp_path / "ext"
    _, after = ported(folder, with_kernel(files))
    assert old_build(folder, next(iter(files))) == BUILD.split()
    assert contents(folder) == after


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("make.sh", "\nfind . -name _ext | xargs rm -rf"),
        ("make.sh", "\nfind _ext -type f -delete"),
        ("make.sh", "clean() {\n  rm -rf _ext\n}\nclean"),
        ("make.sh", "\nrm -rf $ROOT/_ext"),
        ("make.sh", "for d in _ext build; do\n  rm -rf $d\n  touch $d.log\ndone"),
        ("make.sh", f"\n[ -d _ext ] || {BUILD}"),
        ("tools/clean.sh", "\nrm -rf _ext"),
        ("Makefile", "clean:\n\t$(foreach d,_ext build,rm -rf $(d);)"),
        ("clean.py", "import shutil\nshutil.rmtree('_ext/lib')"),
        ("build.py", "import os\nos.system('rm -rf _ext')\n" + script(OBJECTS)),
    ],
)
def test_what_takes_the_package_for_a_product_is_refused(name, text, tmp_path):
    (finding,) = refused(tmp_path, with_kernel({name: text + "\n"}))
    assert (Path(finding.path).name, finding.line) == (Path(name).name, 2)
    assert "package" in finding.message


def test_an_object_that_is_copied_elsewhere_is_still_made(tmp_path):
    text = f"{NVCC}\ncp src/k.o ../bench/\n"
    assert ported(tmp_path, with_kernel({"make.sh": text}))[1]["make.sh"] == text


@pytest.mark.parametrize("leftovers", [{}, {"src/k.o": ""}])
def test_a_search_for_objects_finds_their_sources(leftovers, tmp_path):
    build = script("with_cuda=True, extra_objects=glob.glob('src/*.o')", "import glob")
    files = {"build.py": build, "src/j.cu": "", "make.sh": "cd src\nnvcc -c *.cu -DN=1\n"}
    _, after = ported(tmp_path, with_kernel(files | leftovers))
    (module,) = modules_built(tmp_path)
    assert sorted(s for s in module["sources"] if s.endswith(".cu")) == ["src/j.cu", "src/k.cu"]
    assert module["extra_compile_args"]["nvcc"] == ["-DN=1"]
    assert "nvcc" not in after["make.sh"]


def test_a_build_script_that_asks_for_the_object_still_runs(tmp_path):
    build = script(OBJECTS, "assert os.path.exists('src/k.o'), 'Run make.sh'")
    ported(tmp_path, with_kernel({"build.py": build, "make.sh": NVCC}))
    assert "src/k.cu" in modules_built(tmp_path)[0]["sources"]
