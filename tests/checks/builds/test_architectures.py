"""Each migrated script is run, and nvcc says what its flags would generate."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support.migration import migrated, write_files
from tests.support.toolchain import gpu_code, require_nvcc

HEAD = "import os\nfrom torch.utils.cpp_extension import BuildExtension, CUDAExtension\n"
BUILD = "CUDAExtension('ops', ['ops.cu'], extra_compile_args={'cxx': [], 'nvcc': flags})\n"
KERNEL = "__global__ void twice(float* x) { x[threadIdx.x] *= 2; }\n"
TEMPLATE = "f'-gencode=arch=compute_{a},code=sm_{a}'"
CUDA = "cuda_major = 13\n"


def spelled(text):
    """`SM80` and `PTX80` stand for the values of `-gencode`."""
    text = re.sub(r"\bSM(\d+a?)\b", r"arch=compute_\1,code=sm_\1", text)
    return re.sub(r"\bPTX(\d+)\b", r"arch=compute_\1,code=compute_\1", text)


def run_setup(folder, code, kernel=KERNEL, **modules):
    files = {"setup.py": HEAD + spelled(code) + "\n" + BUILD, "ops.cu": kernel}
    files |= {f"{name}.py": spelled(text) for name, text in modules.items()}
    return migrated(folder, files, select=["builds"])


def output_of(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def evaluated(outcome, folder, expression="shlex.join(flags)"):
    code = outcome.text.removeprefix(HEAD).removesuffix(BUILD)
    program = f"import os, shlex\n{code}\nprint({expression})"
    return output_of([sys.executable, "-c", program], folder).strip()


def assert_generates(flags, expected):
    require_nvcc()
    assert gpu_code(shlex.split(flags)) == set(expected.split())


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("flags = ['-gencode=SM60', '-gencode=SM90']", "sm_90 compute_90"),
        (
            "flags = ['-gencode', 'SM70', '-gencode', 'SM80', '-gencode', 'SM90']",
            "sm_80 sm_90 compute_90",
        ),
        ("flags = ['-gencode=SM101', '-arch=sm_80']", "sm_80 compute_80"),
        ("flags = ['-gencode=SM70', '-gencode=SM90a']", "sm_90a"),
        ("flags = '-O2 -gencode SM60 -gencode SM80 -g'.split()", "sm_80 compute_80"),
        ("flags = ('-gencode SM60 ' '-gencode SM80').split(' ')", "sm_80 compute_80"),
        ("flags = sum([['-gencode', 'SM60'], ['-gencode', 'SM80']], [])", "sm_80 compute_80"),
        (
            "flags = []\nfor c in ['SM60', 'SM80']:\n    flags += ['-gencode', c]",
            "sm_80 compute_80",
        ),
        (f"flags = [{TEMPLATE} for a in (52, 75, 86)]", "sm_75 sm_86 compute_86"),
        (f"flags = list(map(lambda a: {TEMPLATE}, [60, 80]))", "sm_80 compute_80"),
        (
            f"flags = []\nfor a in ('60', '80'):\n    flags.append({TEMPLATE})",
            "sm_80 compute_80",
        ),
        (
            "flags = []\nfor gpu in os.environ.get('GPUS', '6.0;8.6').split(';'):\n"
            f"    a = gpu.replace('.', '')\n    flags += [{TEMPLATE}]",
            "sm_86 compute_86",
        ),
        (
            "flags = [f'-gencode=arch=compute_{a}{b},code=sm_{a}{b}' for a, b in [(6, 1), (8, 9)]]",
            "sm_89 compute_89",
        ),
        (
            f"GPUS = [60, 70]\nflags = [{TEMPLATE} for a in GPUS]\n"
            "flags += ['-gencode', 'arch=compute_%d,code=compute_%d' % (GPUS[-1], GPUS[-1])]",
            "sm_75 compute_75",
        ),
        (
            f"GPUS = [60, 75, 80]\nflags = [{TEMPLATE} for a in GPUS[:-1]]\n"
            "flags += ['-gencode', 'arch=compute_%d,code=compute_%d' % (GPUS[-1], GPUS[-1])]",
            "sm_75 compute_80",
        ),
        (
            f"class Options:\n    gpus = [61, 86]\nflags = [{TEMPLATE} for a in Options.gpus]",
            "sm_86 compute_86",
        ),
        (
            f"{CUDA}flags = ['-gencode=SM70']\nif cuda_major >= 11:\n"
            "    flags.append('-gencode')\n    flags.append('SM80')",
            "sm_80 compute_80",
        ),
        ("GPU = os.getenv('GPU', '52')\nflags = ['-arch=sm_' + GPU]", "sm_75 compute_75"),
        (
            f"flags = []\nfor a in (60, 80):\n    flags.append({TEMPLATE})\n"
            "    if a >= 75:\n        flags.append('-DNEW')",
            "sm_80 compute_80",
        ),
        (f"flags = [{TEMPLATE} for a in (70, 72, 75) if a > 70]", "sm_75 compute_75"),
        (f"{CUDA}flags = [{TEMPLATE} for a in (60, 80) if cuda_major > 9]", "sm_80 compute_80"),
        (f"GPUS = [60, 70]\nassert GPUS\nflags = [{TEMPLATE} for a in GPUS]", "sm_75 compute_75"),
        (
            f"GPUS = [60, 80]\nif max(GPUS) >= 80:\n    flags = [{TEMPLATE} for a in GPUS]",
            "sm_80 compute_80",
        ),
        # The old PTX ran on every GPU in between, too.
        ("flags = ['-gencode=PTX70', '-gencode=SM90']", "compute_75 sm_90"),
        ("flags = ['-arch', 'sm_60', '-gencode=SM80']", "sm_75 compute_75 sm_80"),
        ("flags = ['-gencode=arch=compute_60,code=[sm_60,sm_80]']", "compute_75 sm_80"),
        ("flags = ['-arch=compute_50', '-code=sm_50,sm_80']", "compute_75 sm_80"),
    ],
)
def test_a_script_keeps_what_worked(code, expected, tmp_path):
    outcome = run_setup(tmp_path, code)
    assert outcome.result.remaining == ()
    loses_turing = "SM70" in code and "75" not in expected
    assert ["Turing" in line for line in outcome.result.advice] == [True] * loses_turing
    assert_generates(evaluated(outcome, tmp_path), expected)


@pytest.mark.parametrize(
    ("code", "helper"),
    [
        ("from helper import flags", "flags = ['-gencode', 'SM37', '-gencode', 'SM80']\n"),
        (f"import helper\nflags = [{TEMPLATE} for a in helper.GPUS]", "GPUS = ['37', '80']\n"),
        (
            "from helper import gencode\nflags = gencode([37, 80])",
            f"def gencode(gpus):\n    return [{TEMPLATE} for a in gpus]\n",
        ),
    ],
)
def test_with_a_helper_module(code, helper, tmp_path):
    outcome = run_setup(tmp_path, code, helper=helper)
    assert outcome.result.remaining == ()
    assert_generates(evaluated(outcome, tmp_path), "sm_80 compute_80")


def test_a_kernel_that_needs_ampere_gets_no_older_ptx(tmp_path):
    kernel = "__global__ void sum(unsigned* x) { *x = __reduce_add_sync(~0u, *x); }\n"
    outcome = run_setup(tmp_path, "flags = ['-gencode=PTX70', '-gencode=SM80']", kernel)
    assert_generates(evaluated(outcome, tmp_path), "sm_80 compute_80")


@pytest.mark.parametrize(
    "code",
    [
        "flags = ['-O3', '-arch=sm_60']",
        "flags = ['-gencode', 'SM52', '-O3', '-gencode', 'PTX70']",
        f"flags = ['-O3'] + [{TEMPLATE} for a in (52, 60)]",
        "flags = ['-O3']\nos.environ['TORCH_CUDA_ARCH_LIST'] = '6.0;Volta'",
    ],
)
def test_pytorch_chooses_if_nothing_is_left(code, tmp_path, monkeypatch):
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    outcome = run_setup(tmp_path, code)
    chosen = evaluated(outcome, tmp_path, "flags, os.getenv('TORCH_CUDA_ARCH_LIST')")
    assert (chosen, outcome.result.remaining) == ("['-O3'] None", ())
    assert "TORCH_CUDA_ARCH_LIST" in outcome.result.advice[0]


@pytest.mark.parametrize(
    "code",
    [
        f"flags = ['-O3']\nfor a in (52, 60):\n    flags.append({TEMPLATE})",
        f"flags = ['-O3']\nflags += [{TEMPLATE} for a in ['52', '60']]",
        f"flags = ['-O3'] + [{TEMPLATE} for a in (52, 60)]",
    ],
)
def test_a_loop_over_nothing_goes(code, tmp_path):
    assert run_setup(tmp_path, code).text == f"{HEAD}flags = ['-O3']\n{BUILD}"


def test_a_loop_that_gives_other_flags_too_still_runs(tmp_path):
    code = f"flags = []\nfor a in (52, 60):\n    flags += [{TEMPLATE}, '-DWITH_GPU']"
    flags = evaluated(run_setup(tmp_path, code), tmp_path)
    assert "-DWITH_GPU" in flags
    assert_generates(flags, "sm_75 compute_75")


@pytest.mark.parametrize(("linked", "gpu"), [("kernel", 75), ("other", 52)])
@pytest.mark.parametrize(
    "code",
    [
        "import os\nos.system('nvcc -c kernel.cu -arch=sm_{} -o kernel.o')\n",
        "import subprocess\nsubprocess.run([NVCC, '-arch', 'sm_{}', '-o', 'kernel.o'])\n",
    ],
)
def test_a_script_that_runs_nvcc_counts_if_its_object_is_linked(code, linked, gpu, tmp_path):
    setup = f"{HEAD}CUDAExtension('ops', ['ops.cpp'], extra_objects=['{linked}.o'])\n"
    files = {"kernels.py": code.format(52), "setup.py": setup, "ops.cpp": ""}
    assert migrated(tmp_path, files, select=["pinned-arch"]).text == code.format(gpu)


@pytest.mark.parametrize("form", ["full", "markdown", "json"])
def test_the_report_of_apply_says_what_to_set_without_a_gpu(form, tmp_path):
    write_files(tmp_path, {"setup.py": f"{HEAD}flags = ['-arch=sm_60']\n{BUILD}", "ops.cu": KERNEL})
    command = [sys.executable, "-m", "migrator", ".", "--apply", "--output-format", form]
    report = output_of(command, tmp_path).replace("`", "")
    assert "with no GPU, first set TORCH_CUDA_ARCH_LIST" in report


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("os.environ[NAME] = '6.0;7.0;8.0;8.6'", "8.0;8.6+PTX"),
        ("os.environ[NAME] = 'Pascal Ampere'", "7.5+PTX Ampere"),
        ("os.environ[NAME] = '3.7+PTX;7.5;9.0'", "7.5+PTX;9.0"),
        ("os.environ[NAME] = ('7.0;7.5;' '8.0')", "7.5;8.0+PTX"),
        ("new = '9.0'\nos.environ[NAME] = f'{new};6.0;8.0'", "9.0+PTX;8.0"),
        ("os.environ.setdefault(NAME, '6.0 7.0')", "7.5+PTX"),
        ("os.environ.update({NAME: '7.0;9.0+PTX'})", "9.0+PTX"),
        ("gpus = ['6.0', '8.0']\nos.environ[NAME] = ';'.join(gpus)", "8.0+PTX"),
    ],
)
def test_torch_cuda_arch_list(code, expected, tmp_path, monkeypatch):
    name = "TORCH_CUDA_ARCH_LIST"
    monkeypatch.delenv(name, raising=False)
    outcome = run_setup(tmp_path, "flags = []\n" + code.replace("NAME", repr(name)))
    assert evaluated(outcome, tmp_path, f"os.environ['{name}']") == expected
    assert outcome.result.remaining == ()


@pytest.mark.parametrize(
    ("code", "rules"),
    [
        ("flags = ['-gencode=SM80', '-gencode=SM90']", {"missing-arch"}),
        (
            f"flags = [{TEMPLATE} for a in (80, 89)]\nif NEW:\n    flags += ['-gencode=SM90']",
            {"missing-arch"},
        ),
        ("flags = []\nos.environ['TORCH_CUDA_ARCH_LIST'] = '8.0;8.6'", {"missing-arch"}),
        ("flags = []\nos.environ['TORCH_CUDA_ARCH_LIST'] = '8.0;8.6;9.0+PTX'", set()),
        ("flags = ['-arch=sm_80', '-DGPU=sm_60']", set()),
        (
            f"{CUDA}flags = ['-arch=sm_80']\nif cuda_major < 13:\n    flags += ['-gencode=SM70']",
            set(),
        ),
        ("flags = ['-arch=sm_80' if torch.version.cuda >= '11.0' else '-arch=sm_60']", set()),
        (f"flags = [{TEMPLATE} for a in (60, 80) if a >= 75]", set()),
        (f"flags = [{TEMPLATE} for a in (60, 70, 80) if a > 70]", set()),
        (f"A = [n for n in ('60', '86') if int(n) >= 80]\nflags = [{TEMPLATE} for a in A]", set()),
        (
            "flags = []\nfor gpu in ('6.1', '8.0'):\n    a = int(gpu.replace('.', ''))\n"
            f"    if a < 80 or SKIP:\n        continue\n    flags.append({TEMPLATE})",
            set(),
        ),
    ],
)
def test_a_list_that_builds_is_not_changed(code, rules, tmp_path):
    outcome = run_setup(tmp_path, code)
    assert (outcome.result.changes, outcome.blockers, outcome.rules) == ((), [], rules)


@pytest.mark.parametrize(
    "code",
    [
        f"flags = [{TEMPLATE} for a in range(60, 90, 10)]",
        f"GPUS = {{'P100': 60, 'A100': 80}}\nflags = [{TEMPLATE} for a in GPUS.values()]",
        "flags = ['-gencode', 'arch=compute_60,' 'code=sm_60']",
        "flags = ['-arch=sm_60']\nif NEW:\n    flags.remove('-arch=sm_60')",
        "major = 6; minor = 1; flags = [f'-arch=sm_{major}{minor}']",
    ],
)
def test_what_cannot_be_edited_is_a_blocker_at_its_line(code, tmp_path):
    outcome = run_setup(tmp_path, code)
    assert outcome.result.changes == ()
    assert [(f.rule, f.line) for f in outcome.blockers] == [("pinned-arch", 3)]


def run_native(folder, name, text, **others):
    files = {name: spelled(text).encode(), "setup.py": HEAD, **others}
    return migrated(folder, files, select=["builds"])


PRINTS = {
    "Makefile": ("\nall: ; @echo '$(GPUS)'\n", ["make", "-s"]),
    "make.sh": ('\necho "${GPUS[@]}"\n', ["bash", "make.sh"]),
    "CMakeLists.txt": (
        "\nexecute_process(COMMAND echo ${GPUS})\n",
        ["cmake", "-DCUDA_VERSION=13.0", "-P", "CMakeLists.txt"],
    ),
}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Makefile",
            "GPUS := -gencode SM52 \\\n\t-gencode=SM80 \\\n\t-gencode=SM60",
            "sm_80 compute_80",
        ),
        (
            "Makefile",
            "GPUS = -gencode SM35\nGPUS += -gencode SM50\nGPUS += -gencode SM86",
            "sm_86 compute_86",
        ),
        ("Makefile", "GPUS = $(A) $(B)\nA = -gencode SM35\nB = -gencode SM80", "sm_80 compute_80"),
        ("Makefile", "GPUS = -gencode SM35\nifdef NEW\nGPUS += -gencode SM70\nendif", "compute_75"),
        ("Makefile", "GPU ?= sm_52\nGPUS = -arch=$(GPU)", "sm_75 compute_75"),
        (
            "Makefile",
            "SMS ?= 35 80\nGPUS = $(foreach n,$(SMS),-gencode arch=compute_$(n),code=sm_$(n))",
            "sm_80 compute_80",
        ),
        ("make.sh", "echo && GPUS=-arch=sm_52", "sm_75 compute_75"),
        ("make.sh", 'GPUS="-gencode PTX30 \\\n  -gencode SM90"', "compute_75 sm_90"),
        ("make.sh", "GPUS=(\n  -gencode SM60  # P100\n  -gencode SM80\n)", "sm_80 compute_80"),
        (
            "make.sh",
            'GPUS="-gencode SM80"\nif true; then\n  GPUS="$GPUS -gencode SM60"\nfi',
            "sm_80 compute_80",
        ),
        (
            "make.sh",
            'for n in 60 86; do GPUS="$GPUS -gencode arch=compute_$n,code=sm_$n"; done',
            "sm_86 compute_86",
        ),
        (
            "CMakeLists.txt",
            'set(GPUS "${GPUS} -gencode SM70 -gencode SM80 -gencode SM90")',
            "sm_80 sm_90 compute_90",
        ),
        ("CMakeLists.txt", 'set(GPUS "-gencode" "SM60" "-gencode" "SM80")', "sm_80 compute_80"),
        (
            "CMakeLists.txt",
            "set(GPUS -gencode SM35 -O2)\nif(CUDA_VERSION GREATER 8.5)\n"
            "  list(APPEND GPUS -gencode SM70)\nendif()",
            "compute_75",
        ),
        (
            "CMakeLists.txt",
            'set(LISTED 6.0 8.0)\nforeach(gpu IN LISTS LISTED)\n  string(REPLACE "." "" n ${gpu})\n'
            "  list(APPEND GPUS -gencode arch=compute_${n},code=sm_${n})\nendforeach()",
            "sm_80 compute_80",
        ),
    ],
)
def test_cmake_make_and_shell_keep_what_worked(name, text, expected, tmp_path):
    ending, command = PRINTS[name]
    assert run_native(tmp_path, name, text + ending).result.remaining == ()
    assert_generates(output_of(command, tmp_path), expected)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "CMakeLists.txt",
            "set(CMAKE_CUDA_ARCHITECTURES 60 70 80)",
            "set(CMAKE_CUDA_ARCHITECTURES 75 80)",
        ),
        (
            "CMakeLists.txt",
            'set_target_properties(k PROPERTIES CUDA_ARCHITECTURES "52-real;80-real")',
            'set_target_properties(k PROPERTIES CUDA_ARCHITECTURES "80")',
        ),
        (
            "CMakeLists.txt",
            'set(TORCH_CUDA_ARCH_LIST "7.0" "8.0")\nlist(APPEND TORCH_CUDA_ARCH_LIST 6.1)\n',
            'set(TORCH_CUDA_ARCH_LIST "8.0+PTX")\n',
        ),
        (
            "CMakeLists.txt",
            "find_package(Torch)\nlist(APPEND CUDA_NVCC_FLAGS -arch=sm_35)\n",
            "find_package(Torch)\n",
        ),
        (
            "CMakeLists.txt",
            "find_package(Torch)\nset(A -gencode SM60 -arch=sm_80)\n",
            "find_package(Torch)\nset(A -arch=sm_80)\n",
        ),
        (
            "make.sh",
            'export TORCH_CUDA_ARCH_LIST="${TORCH_CUDA_ARCH_LIST:-Volta;9.0}"',
            'export TORCH_CUDA_ARCH_LIST="${TORCH_CUDA_ARCH_LIST:-7.5+PTX;9.0}"',
        ),
        (
            "make.sh",
            "/cuda-$CUDA_VERSION/nvcc -arch=sm_52 a.cu && nvcc -gencode SM60 b.cu",
            "/cuda-$CUDA_VERSION/nvcc -arch=sm_75 a.cu && nvcc -gencode PTX75 b.cu",
        ),
    ],
)
def test_the_text_of_a_native_fix(name, before, after, tmp_path):
    outcome = run_native(tmp_path, name, before)
    assert (outcome.text, outcome.result.remaining) == (spelled(after), ())
    assert ("no GPU" in str(outcome.result.advice)) == ("find_package(Torch)" in before)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 35 50)\n"),
        ("CMakeLists.txt", "if(CUDA_VERSION VERSION_LESS 11.0)\nset(A -arch=sm_35)\nendif()\n"),
        ("Makefile", "ifeq ($(shell expr $(CUDA_MAJOR) \\< 12),1)\nA = -arch=sm_35\nendif\n"),
        ("make.sh", 'if [ "$NVCC_MAJOR" -ge 11 ]; then A=-arch=sm_80; else A=-arch=sm_35; fi\n'),
        ("make.sh", "DEPTH=50\nnvcc -arch=sm_80 a.cu\npython train.py --arch $DEPTH\n"),
    ],
)
def test_a_native_file_that_builds_is_left_alone(name, text, tmp_path):
    assert run_native(tmp_path, name, text).result.findings == ()


@pytest.mark.parametrize(
    ("text", "settings", "place"),
    [
        ("A = -gencode arch=compute_60,$(CODE)\n", "", "Makefile"),
        ("A = -arch=sm_60\nB = $(filter-out -arch=sm_60,$(A))\n", "", "Makefile"),
        ("include $(SETTINGS)\nA = -arch=sm_$(GPU)\n", "GPU = 61\n", "config.mk"),
        ("A = $(call ARCH,60)\nARCH = -arch=sm_$(1)\n", "", "Makefile"),
        ("GPU = 60\nA = $(addprefix -arch=sm_,$(GPU))\n", "", "Makefile"),
    ],
)
def test_a_native_blocker(text, settings, place, tmp_path):
    outcome = run_native(tmp_path, "Makefile", text, **{"config.mk": settings})
    assert outcome.result.changes == ()
    assert [(f.path.rpartition("/")[2], f.line) for f in outcome.blockers] == [(place, 1)]


@pytest.mark.parametrize(("linked", "gpu"), [("kernel", 75), ("other", 52)])
def test_a_makefile_below_counts_if_the_extension_links_its_object(linked, gpu, tmp_path):
    rule = "kernel.o: kernel.cu\n\tnvcc -arch=sm_{} -c kernel.cu\n"
    setup = f"{HEAD}CUDAExtension('ops', ['ops.cpp'], extra_objects=['src/{linked}.o'])\n"
    outcome = run_native(tmp_path, "src/Makefile", rule.format(52), **{"setup.py": setup})
    assert outcome.text == rule.format(gpu)
