"""Times --verify against plain `pip install --no-build-isolation`: `make bench-builds`.

It writes an extension with C++ and CUDA sources, and needs PyTorch, nvcc and ninja, but no GPU and
no network. The interpreter's environment and the user's build cache are left as they are.
"""

import argparse
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Mapping, Sequence
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT))

from migrator.core.child import cores  # noqa: E402
from migrator.program.builds.machine import find_toolkit, has_gpu  # noqa: E402

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="bench_ops",
    ext_modules=[CUDAExtension("bench_ops", {sources!r})],
    cmdclass={{"build_ext": BuildExtension}},
)
"""
BINDINGS = """#include <torch/extension.h>

{declarations}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{
{definitions}
}}
"""
ON_CPU = """#include <ATen/ATen.h>

at::Tensor {name}(const at::Tensor& input) {{
  auto x = input.contiguous();
  auto y = at::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "{name}", [&] {{
    const scalar_t* from = x.data_ptr<scalar_t>();
    scalar_t* to = y.data_ptr<scalar_t>();
    for (int64_t i = 0; i < x.numel(); i++) to[i] = from[i] * {factor};
  }});
  return y;
}}
"""
ON_GPU = """#include <ATen/ATen.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

template <typename T>
__global__ void {name}_kernel(const T* from, T* to, int64_t count) {{
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i] * {factor};
}}

at::Tensor {name}(const at::Tensor& input) {{
  const c10::cuda::CUDAGuard guard(input.device());
  auto x = input.contiguous();
  auto y = at::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "{name}", [&] {{
    {name}_kernel<<<1, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }});
  return y;
}}
"""
OPERATORS = {"twice_cpu.cpp": 2, "thrice_cpu.cpp": 3, "twice_cuda.cu": 2, "thrice_cuda.cu": 3}
EDITED = "twice_cpu.cpp"


def write_operator(file: Path, factor: int) -> None:
    template = ON_GPU if file.suffix == ".cu" else ON_CPU
    file.write_text(template.format(name=file.stem, factor=factor))


def write_extension(folder: Path) -> Path:
    folder.mkdir()
    for file, factor in OPERATORS.items():
        write_operator(folder / file, factor)
    names = [Path(file).stem for file in OPERATORS]
    bindings = BINDINGS.format(
        declarations="\n".join(f"at::Tensor {name}(const at::Tensor& input);" for name in names),
        definitions="\n".join(f'  m.def("{name}", &{name});' for name in names),
    )
    (folder / "bindings.cpp").write_text(bindings)
    (folder / "setup.py").write_text(SETUP.format(sources=["bindings.cpp", *OPERATORS]))
    return folder


def throwaway_python(folder: Path) -> Path:
    """An environment that sees this one's packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    folders = [entry for entry in sys.path if Path(entry).name.endswith("-packages")]
    lines = (f"import site; site.addsitedir({entry!r})\n" for entry in folders)
    (packages / "below.pth").write_text("".join(lines))
    return folder / "bin/python"


def variables_for(scratch: Path, jobs: int) -> dict[str, str]:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    toolkit = find_toolkit(path) or sys.exit("The benchmark needs nvcc.")
    chosen = {
        "PATH": path,
        "CUDA_HOME": str(toolkit),
        "MAX_JOBS": str(jobs),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "CCACHE_DISABLE": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    return {**({} if has_gpu() else {"TORCH_CUDA_ARCH_LIST": "8.0"}), **os.environ, **chosen}


def seconds(command: Sequence[str | Path], variables: Mapping[str, str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=PROJECT, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        said = (done.stdout + done.stderr)[-4000:]
        sys.exit(f"{shlex.join(map(str, command))} exited with {done.returncode}:\n{said}")
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=cores(), help="compilers at once, for both")
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        variables = variables_for(scratch, jobs)
        python = throwaway_python(scratch / "environment")
        # So that neither side pays for reading PyTorch from a cold disk.
        seconds([python, "-c", "import torch.utils.cpp_extension"], variables)
        pip = [python, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-deps"]
        plain = seconds([*pip, write_extension(scratch / "plain")], variables)
        print(f"{len(OPERATORS) + 1} sources, {jobs} compilers at once, {cores()} cores")
        print(f"{'pip install':<24}{plain:6.1f} s", flush=True)
        project = write_extension(scratch / "verified")
        verify = [sys.executable, "-m", "migrator", project, "--verify"]

        def meets(label: str, target: float | None) -> bool:
            taken = seconds(verify, variables)
            is_met = target is None or taken / plain <= target
            verdict = f"at most {target}: {'met' if is_met else 'MISSED'}" if target else ""
            print(f"{label:<24}{taken:6.1f} s  {taken / plain:4.2f}  {verdict}", flush=True)
            return is_met

        met = [meets("first --verify", 1.0), meets("again, with no edit", 0.2)]
        write_operator(project / EDITED, 4)
        meets("after an edit to a file", None)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
