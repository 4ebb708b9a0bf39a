"""An architecture in a variable, where make builds what the extension links."""

import subprocess

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
setup(ext_modules=[CUDAExtension("ops", ["ops.cpp"], {})])
"""
LINKS = 'libraries=["k"], library_dirs=["lib"]'
GENCODE = "-gencode arch=compute_$(SM),code=sm_$(SM)"


def rule(flags, target="libk.a"):
    return f"{target}: k.cu\n\tnvcc {flags} -lib k.cu -o $@\n"


CASES = {
    "a computed name": {"lib/Makefile": "SM = 35\nN = k\n" + rule(GENCODE, "lib$(N).a")},
    "a pattern rule": {
        "setup.py": SETUP.format('extra_objects=["lib/k.o"]'),
        "lib/Makefile": "SM = 35\nall: $(patsubst %.cu,%.o,$(wildcard *.cu))\n"
        "%.o: %.cu\n\tnvcc -arch=sm_$(SM) -c $< -o $@\n",
    },
    "a folder beside the script": {
        "setup.py": None,
        "python/setup.py": SETUP.format(LINKS.replace('"lib"', '"../lib"')),
        "lib/Makefile": "ARCH = sm_35\n" + rule("-arch=$(ARCH)"),
    },
    "a name from above": {
        "config.mk": "ARCH := sm_35\n",
        "lib/Makefile": "include ../config.mk\n" + rule("-arch=$(ARCH)"),
    },
    "included flags": {
        "lib/config.mk": "GPUS := -gencode arch=compute_35,code=sm_35\n",
        "lib/Makefile": "include config.mk\n" + rule("$(GPUS)"),
    },
    "an included number": {
        "lib/Makefile.config": "SM := 35\n",
        "lib/Makefile": "include Makefile.config\n" + rule(GENCODE),
    },
    "an included list": {
        "lib/gpus.mk": "GPUS := 35 52 75\n",
        "lib/Makefile": "include gpus.mk\n" + rule(f"$(foreach SM,$(GPUS),{GENCODE})"),
    },
    "two Makefiles with one number": {
        "config.mk": "SM := 35\n",
        "another/Makefile": "include ../config.mk\n" + rule("-arch=sm_$(SM)"),
        "lib/Makefile": "include ../config.mk\n" + rule(GENCODE),
    },
}


def port(folder, files):
    files = {"README.md": "", "setup.py": SETUP.format(LINKS), "lib/k.cu": ""} | files
    files |= {n.replace("setup.py", "ops.cpp"): "" for n in files if files[n] and "setup" in n}
    return migrated(folder, {n: t for n, t in files.items() if t is not None}, select=["builds"])


@pytest.mark.build
@pytest.mark.parametrize("case", CASES)
def test_nvcc_takes_what_make_gives_it(tmp_path, case):
    toolchain.require_nvcc()
    assert port(tmp_path, CASES[case]).result.remaining == ()
    words = subprocess.check_output(["make", "-sn"], cwd=tmp_path / "lib", text=True).split()
    flags = words[1 : words.index("k.cu") - 1]
    assert toolchain.gpu_code(flags) - {"sm_75"} == {"compute_75"}


@pytest.mark.parametrize("case", ["a computed name", "included flags", "an included number"])
def test_a_library_that_is_not_linked_is_left_alone(tmp_path, case):
    files = CASES[case] | {"setup.py": SETUP.format('libraries=["other"]')}
    assert port(tmp_path, files).result.findings == ()


def run_by_setup(code):
    return {"setup.py": f"import os, subprocess\n{code}\n" + SETUP.format(LINKS)}


# The caller, the Makefile, and the setting that make then gets.
ARGUMENTS = {
    "a name": ({"make.sh": "make -C lib ARCH=sm_35\n"}, rule("-arch=$(ARCH)"), "ARCH=sm_75"),
    "over a default": ({"make.sh": "make -C lib SM=35\n"}, "SM = 80\n" + rule(GENCODE), "SM=75"),
    "exported": ({"make.sh": "export SM=35\ncd lib\nmake\n"}, rule(GENCODE), "SM=75"),
    "a list": (
        {"make.sh": 'make -C lib ALL="35 52 75"\n'},
        rule(f"$(foreach SM,$(ALL),{GENCODE})"),
        'ALL="75"',
    ),
    "from make": (
        {"Makefile": "G=35\nall:\n\t$(MAKE) -C lib SM=$(G)\n"},
        rule("-arch=sm_$(SM)"),
        "G=75",
    ),
    "a Python list": (
        run_by_setup('subprocess.call(["make", "-C", "lib",\n    "ARCH=sm_35"])'),
        rule("-arch=$(ARCH)"),
        "ARCH=sm_75",
    ),
    "a Python string": (run_by_setup('os.system("cd lib && make SM=35")'), rule(GENCODE), "SM=75"),
}


@pytest.mark.build
@pytest.mark.parametrize("case", ARGUMENTS)
def test_what_a_script_gives_to_make(tmp_path, case):
    toolchain.require_nvcc()
    caller, makefile, setting = ARGUMENTS[case]
    outcome = port(tmp_path, caller | {"lib/Makefile": makefile})
    assert outcome.result.remaining == ()
    assert setting in outcome.files[next(iter(caller))]
    command = f"make -sn {setting.replace('G=', 'SM=')}"
    words = subprocess.check_output(command, shell=True, cwd=tmp_path / "lib", text=True).split()
    assert toolchain.gpu_code(words[1 : words.index("k.cu") - 1]) == {"sm_75", "compute_75"}


@pytest.mark.parametrize(
    "script",
    [
        "JOBS=32\nmake -C lib SM=80 -j $JOBS\n",
        "make -C lib\nmake -C other SM=35\n",
        "export SM=35\nmake -C lib\n",
        "# make -C lib SM=35\nmake -C lib\n",
    ],
)
def test_a_number_that_does_not_reach_the_flag_stays(tmp_path, script):
    files = {"make.sh": script, "lib/Makefile": "SM = 80\n" + rule("-arch=sm_$(SM)")}
    assert port(tmp_path, files).result.findings == ()
