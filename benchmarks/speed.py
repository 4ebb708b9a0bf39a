"""Times migrate-thc against yardsticks measured in the same run: `make bench FOLDER=checkouts`.

FOLDER holds one checkout in each subfolder. They are copied, and none of their code is run.
Each of `TREES="a b"` is a large project, which is also timed by itself.
Needs PyTorch, for hipify. ast-grep is timed too if it is installed (PyPI's ast-grep-cli).
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
TREE_TARGETS = {"MinkowskiEngine": "8 s CPU", "horovod": "15 s, 400 MB"}
LIBRARIES = "import click, dataclasses, pathlib"
# hipify gives its own time, so that importing PyTorch is left out.
HIPIFY = """
import contextlib, os, sys, time
from torch.utils.hipify.hipify_python import hipify
wall, cpu = time.perf_counter(), time.process_time()
with open(os.devnull, "w") as quiet, contextlib.redirect_stdout(quiet):
    hipify(sys.argv[1], output_directory=sys.argv[1], is_pytorch_extension=True,
           show_progress=False)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
AST_GREP_CONFIG = 'ruleDirs: []\nlanguageGlobs: {cpp: ["*.cu", "*.cuh", "*.h", "*.c"]}\n'
SETUP = """from glob import glob
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(ext_modules=[CUDAExtension("ops", glob("*.cu"))], cmdclass={"build_ext": BuildExtension})
"""
LEGACY_HEAD = "#include <ATen/ATen.h>\n#include <THC/THC.h>\n"
LEGACY_OPERATOR = """
__global__ void scale_kernel_NUMBER(float* values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= 2;
}

at::Tensor scale_NUMBER(at::Tensor input) {
  AT_CHECK(input.type().is_cuda(), "input must be on a GPU");
  at::Tensor output = input.contiguous().clone();
  int count = output.numel();
  scale_kernel_NUMBER<<<THCCeilDiv(count, 256), 256>>>(output.data<float>(), count);
  THCudaCheck(cudaGetLastError());
  return output;
}
"""
HEADER = """#pragma once
#include <vector>

inline size_t count_NUMBER(const std::vector<float>& values) { return values.size(); }
"""
MODERN = """#include <ATen/ATen.h>

at::Tensor doubled(const at::Tensor& input) {
  TORCH_CHECK(input.is_floating_point(), "input must hold floats");
  return input * 2;
}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Leaves out the libclang processes of workers, which nobody waits for."""
    megabytes: float = 0.0
    """The peak of the largest process."""

    def __str__(self) -> str:
        memory = f" {self.megabytes:5.0f} MB" if self.megabytes else ""
        return f"{self.wall:7.2f} s wall {self.cpu:7.2f} s CPU{memory}"

    def against(self, other: "Cost") -> str:
        return f"{self.wall / other.wall:.1f}x wall, {self.cpu / other.cpu:.1f}x CPU"


def measured(command: Sequence[str], folder: Path) -> Cost:
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        stderr.seek(0)
        errors = stderr.read()
    code = process.returncode = os.waitstatus_to_exitcode(status)
    # A dry run with changes to make exits 1. So do a search that finds nothing, and a crash.
    if code not in (0, 1) or "Traceback (most recent call last)" in errors:
        sys.exit(f"`{' '.join(command)}` exited with {code} in {folder}\n{errors}")
    per_megabyte = 1 << (20 if sys.platform == "darwin" else 10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte)


def best(measure: Callable[[], Cost], repeats: int) -> Cost:
    return Cost(*map(min, zip(*(measure() for _ in range(repeats)), strict=True)))


def show(label: str, cost: Cost, remark: str = "") -> None:
    print(f"  {label:<28}{cost!s:<40}{remark}".rstrip(), flush=True)


def hipified(tree: Path) -> Cost:
    command = [sys.executable, "-P", "-c", HIPIFY, str(tree)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"hipify failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()[-2:]))


def prepare_for_hipify(tree: Path) -> None:
    """It writes through links, and stops at the first source that is not UTF-8."""
    for path in sorted([tree, *tree.rglob("*")]):
        if path.is_symlink():
            path.unlink()
            continue
        path.chmod(path.stat().st_mode | 0o200)
        is_source = path.suffix in (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".in", ".hpp")
        if is_source and path.is_file():
            path.write_bytes(path.read_bytes().decode(errors="replace").encode())


def installed(folder: Path) -> str:
    """An interpreter that has the tool as a user does.

    The hooks of an editable install double the time of `python -c pass`, which flatters a ratio.
    """
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    libraries = (entry for entry in sys.path if Path(entry).name.endswith("-packages"))
    (packages / "libraries.pth").write_text("\n".join(libraries))
    shutil.copytree(PROJECT / "migrator", packages / "migrator")
    shutil.copytree(PROJECT / "rules", packages / "migrator" / "rules")
    compileall.compile_dir(packages, quiet=1)
    return str(folder / "bin" / "python")


def dry_run(tool: Sequence[str], folder: Path, scratch: Path) -> None:
    tree = scratch / "checkouts"
    shutil.copytree(folder, tree, symlinks=True)
    print(f"A dry run of {folder}")
    ours = measured([*tool, tree.name], scratch)
    fixes = measured([*tool, "--ignore", "hazard", tree.name], scratch)
    search = None
    beside = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if ast_grep := shutil.which("ast-grep", path=beside):
        (scratch / "sgconfig.yml").write_text(AST_GREP_CONFIG)
        pattern = ["--lang", "cpp", "--pattern", "AT_CHECK($$$ARGUMENTS);"]
        search = measured([ast_grep, "run", *pattern, tree.name], scratch)
    # Last, since it changes the tree.
    prepare_for_hipify(tree)
    yardstick = hipified(tree)
    show("hipify, without its import", yardstick)
    show("migrate-thc", ours, f"{ours.against(yardstick)} (target: 3.5x)")
    show("the same, --ignore hazard", fixes, fixes.against(yardstick))
    if search:
        show("ast-grep, one pattern", search, search.against(yardstick))
    else:
        print("  ast-grep is not installed")


def extension(folder: Path, *, files: int, operators: int) -> Path:
    folder.mkdir()
    (folder / "setup.py").write_text(SETUP)
    for file in range(files):
        bodies = (LEGACY_OPERATOR.replace("NUMBER", f"{file}_{n}") for n in range(operators))
        (folder / f"ops_{file}.cu").write_text(LEGACY_HEAD + "".join(bodies))
    return folder


def with_library(folder: Path, *, headers: int) -> Path:
    """Every source includes all headers of a vendored library."""
    extension(folder, files=5, operators=1)
    (folder / "library").mkdir()
    for number in range(headers):
        (folder / f"library/part_{number}.h").write_text(HEADER.replace("NUMBER", str(number)))
    includes = (f'#include "library/part_{number}.h"\n' for number in range(headers))
    (folder / "library.h").write_text("".join(includes))
    for source in folder.glob("*.cu"):
        source.write_text('#include "library.h"\n' + source.read_text())
    return folder


def with_chain(folder: Path, *, depth: int) -> Path:
    """Each header includes the next."""
    extension(folder, files=1, operators=1)
    for number in range(depth):
        further = f'#include "part_{number + 1}.h"\n' * (number + 1 < depth)
        (folder / f"part_{number}.h").write_text(HEADER.replace("NUMBER", str(number)) + further)
    source = folder / "ops_0.cu"
    source.write_text('#include "part_0.h"\n' + source.read_text())
    return folder


def with_data(folder: Path, *, files: int) -> Path:
    extension(folder, files=1, operators=1)
    for number in range(files):
        image = folder / "data" / str(number // 100) / f"{number}.jpg"
        image.parent.mkdir(parents=True, exist_ok=True)
        image.touch()
    return folder


def hook(tool: Sequence[str], scratch: Path, repeats: int) -> None:
    legacy = extension(scratch / "legacy", files=20, operators=5)
    modern = extension(scratch / "modern", files=0, operators=0)
    (modern / "ops.cu").write_text(MODERN)
    print(f"The hook, best of {repeats}")
    bare = best(lambda: measured([tool[0], "-c", "pass"], scratch), repeats)
    show("python -c pass", bare)
    floor = best(lambda: measured([tool[0], "-c", LIBRARIES], scratch), repeats)
    show("importing its libraries", floor, floor.against(bare))
    idle = best(lambda: measured([*tool, "ops.cu"], modern), repeats)
    show("a file with nothing to do", idle, f"{idle.against(bare)} (target: 7x)")
    busy = best(lambda: measured([*tool, "ops_0.cu"], legacy), repeats)
    show("one legacy file of 20", busy, busy.against(bare))


def scaling(tool: Sequence[str], scratch: Path) -> None:
    print("Ten times the input; linear growth is 10x or less")
    inputs: dict[str, tuple[int, Callable[[Path, int], Path]]] = {
        "files": (20, lambda folder, n: extension(folder, files=n, operators=5)),
        "operators in a file": (100, lambda folder, n: extension(folder, files=1, operators=n)),
        "shared headers": (200, lambda folder, n: with_library(folder, headers=n)),
    }
    for what, (count, make) in inputs.items():
        small, large = (
            measured(tool, make(scratch / f"{n} {what}", n)) for n in (count, count * 10)
        )
        show(f"{count} {what}", small)
        growth = f"{large.against(small)}, {large.megabytes / small.megabytes:.1f}x memory"
        show(f"{count * 10} {what}", large, growth)


def awkward(tool: Sequence[str], scratch: Path) -> None:
    print("Awkward projects")
    chain = measured(tool, with_chain(scratch / "chain", depth=1200))
    show("includes 1,200 deep", chain, "(target: refused or handled in 5 s)")
    data = measured(tool, with_data(scratch / "data", files=20_000))
    show("20,000 data files", data, "(target: about 1 s)")


def single_trees(tool: Sequence[str], trees: Sequence[Path]) -> None:
    print("Single projects, with --jobs 1")
    for tree in (tree.resolve() for tree in trees):
        targets = (aim for name, aim in TREE_TARGETS.items() if tree.name.startswith(name))
        remark = "".join(f"(target: {aim})" for aim in targets)
        show(tree.name, measured([*tool, "--jobs", "1"], tree), remark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("trees", type=Path, nargs="*", metavar="TREE")
    parser.add_argument("--repeats", type=int, default=7, help="for the hook (default: 7)")
    options = parser.parse_args()
    if not all(map(Path.is_dir, [options.folder, *options.trees])) or options.repeats < 1:
        parser.error("FOLDER and each TREE must be folders, and --repeats 1 or more")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # An installed tool has its bytecode, whatever this shell says.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        tool = (installed(scratch / "venv"), "-m", "migrator")
        measured(tool, extension(scratch / "warm-up", files=1, operators=1))
        hook(tool, scratch, options.repeats)
        scaling(tool, scratch)
        awkward(tool, scratch)
        if options.trees:
            single_trees(tool, options.trees)
        dry_run(tool, options.folder, scratch)


if __name__ == "__main__":
    main()
