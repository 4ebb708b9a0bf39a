"""Compile, build and run code against real PyTorch, without importing it into pytest."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

import pytest

# With no GPU to ask, any architecture that CUDA 11 to 13 all accept will do.
ARCHITECTURE = "8.0"
DEFAULT_STANDARD = "20"
TIMEOUT_SECONDS = 1200

# What torch.utils.cpp_extension passes.
EXTENSION_FLAGS = ("-DTORCH_API_INCLUDE_EXTENSION_H", "-DTORCH_EXTENSION_NAME=extension")
NVCC_FLAGS = (
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
)


def require_compiler():
    """Skip the test without g++ and PyTorch; in CI, fail it."""
    if shutil.which("g++") is None:
        _missing("g++ is not on PATH")
    if _torch_folder() is None:
        _missing("PyTorch is not installed")


def require_nvcc():
    """As require_compiler, and also for nvcc and a CUDA build of PyTorch."""
    require_compiler()
    if _cuda_home() is None:
        _missing("nvcc is not in CUDA_HOME, on PATH or in /usr/local/cuda")
    if not (_torch_folder() / "lib" / "libtorch_cuda.so").exists():
        _missing("the installed PyTorch was built without CUDA")


def require_newer_compiler():
    """A g++ whose headers bring less than those of g++ 12. `make test` installs it."""
    found = next(Path(sys.prefix).glob("newer-g++/bin/*-g++"), None)
    return found or _missing("there is no newer g++; `make test` installs it with micromamba")


def require_old_python():
    """Python 3.6 with PyTorch 1.1, from `make test` or from MIGRATE_THC_OLD_PYTHON."""
    require_compiler()
    if named := os.environ.get("MIGRATE_THC_OLD_PYTHON"):
        return Path(named)
    if not Path(sys.prefix, "old-torch/.ready").exists():
        _missing("there is no old PyTorch; `make test` installs it with micromamba")
    return Path(sys.prefix, "old-torch/bin/python")


def check_syntax(compiler, path):
    """For a file that needs only the standard library."""
    return _run([compiler, f"-std=c++{DEFAULT_STANDARD}", "-fsyntax-only", path])


def require_gpu():
    """Skip the test without a GPU, in CI too."""
    if not _has_gpu():
        pytest.skip("PyTorch sees no GPU")


def build_environment():
    """The environment in which an extension's setup.py builds, with or without a GPU."""
    env = dict(os.environ)
    # Not resolved: a virtual environment's python is a link that leads away from its ninja.
    _prepend(env, "PATH", [Path(sys.executable).parent])
    _prepend(env, "CPATH", _nvidia_includes())
    _prepend(env, "LIBRARY_PATH", [_nvidia_libraries().name])
    if cuda_home := _cuda_home():
        env["CUDA_HOME"] = str(cuda_home)
    if not _has_gpu():
        env["TORCH_CUDA_ARCH_LIST"] = ARCHITECTURE
    workers = int(env.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    env.setdefault("MAX_JOBS", str(max(1, (os.cpu_count() or 1) // workers)))
    # Optimising and debug information only slow the builds down.
    env.setdefault("CFLAGS", "-O0 -g0")
    env.setdefault("CXXFLAGS", "-O0 -g0")
    # It would append a backtrace to the error messages that tests compare.
    env.pop("TORCH_SHOW_CPP_STACKTRACES", None)
    return env


def build_in_place(folder):
    """Build the extension in `folder` with its own setup.py."""
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    _check(_run(command, cwd=folder, env=build_environment()), f"building {folder}")


def run_python(folder, script):
    """Run `script`, dedented, in a fresh interpreter in `folder`, and return its stdout."""
    script = textwrap.dedent(script)
    result = _run([sys.executable, "-c", script], cwd=folder, env=build_environment())
    # A traceback from -c has line numbers but no source.
    listing = "".join(f"{n:3} {line}\n" for n, line in enumerate(script.splitlines(), 1))
    _check(result, f"{listing}this script")
    return result.stdout


def compiler_flags():
    """The -std and -I flags for PyTorch, Python and CUDA.

    MIGRATE_THC_TORCH_INCLUDE and MIGRATE_THC_CXX_STANDARD select another release's headers.
    """
    include = os.environ.get("MIGRATE_THC_TORCH_INCLUDE") or _torch_folder() / "include"
    standard = os.environ.get("MIGRATE_THC_CXX_STANDARD") or DEFAULT_STANDARD
    return _flags(Path(include), standard)


def compile_source(path, *, extra_flags=()):
    """Compile a .cpp or .cu file, keeping no object; diagnostics are in the result's stderr."""
    path = Path(path)
    flags = [*compiler_flags(), *EXTENSION_FLAGS, *extra_flags]
    if path.suffix != ".cu":
        return _run(["g++", "-fsyntax-only", *flags, path])
    # A full compile, because some errors come only from ptxas.
    nvcc = _cuda_home() / "bin" / "nvcc"
    architecture = f"-arch=sm_{ARCHITECTURE.replace('.', '')}"
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "out.o"
        return _run([nvcc, "-c", architecture, *NVCC_FLAGS, *flags, path, "-o", output])


def gpu_code(flags):
    """What nvcc would generate with these flags, such as {"sm_80", "compute_80"}."""
    result = _run([_cuda_home() / "bin" / "nvcc", "--dryrun", "-c", "kernel.cu", *flags])
    _check(result, f"nvcc {flags}")
    images = re.findall(r"kind=(elf|ptx),sm=(\w+)", result.stderr)
    return {f"{'sm' if kind == 'elf' else 'compute'}_{number}" for kind, number in images}


def included_files(path):
    """Every header that a .cpp or .cu file brings, directly or not."""
    compiler = _cuda_home() / "bin" / "nvcc" if Path(path).suffix == ".cu" else "g++"
    result = _run([compiler, "-M", *compiler_flags(), *EXTENSION_FLAGS, path])
    _check(result, f"preprocessing {path}")
    return result.stdout.split()


def build_program(path, *, extra_flags=()):
    """Link a .cpp file that has a main() against libtorch_cpu; return the executable beside it."""
    path = Path(path).absolute()
    program = path.with_suffix("")
    # Always the installed headers: they have to match the libraries.
    flags = _flags(_torch_folder() / "include", DEFAULT_STANDARD)
    lib = _torch_folder() / "lib"
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch_cpu", "-lc10"]
    _check(_run(["g++", *flags, *extra_flags, path, "-o", program, *link]), f"building {path}")
    return program


def build_cuda_program(path, *, extra_flags=()):
    """Link a .cu file that has a main(), with none of PyTorch's folders."""
    program = Path(path).with_suffix("")
    command = [_cuda_home() / "bin" / "nvcc", *extra_flags, path, "-o", program]
    _check(_run(command), f"building {path}")
    return program


def build_library(path, *, extra_flags=()):
    """Link a .cpp file into a shared library, to be loaded after `import torch`."""
    library = Path(path).absolute().with_suffix(".so")
    flags = _flags(_torch_folder() / "include", DEFAULT_STANDARD)
    lib = _torch_folder() / "lib"
    link = [f"-L{lib}", "-ltorch_cpu", "-ltorch_cuda", "-lc10", "-lc10_cuda", "-Wl,-z,now"]
    command = ["g++", "-shared", "-fPIC", *flags, *extra_flags, path, "-o", library, *link]
    _check(_run(command), f"building {path}")
    return library


def build_cuda_library(path):
    """As build_library, for a .cu file."""
    library = Path(path).absolute().with_suffix(".so")
    flags = [*_flags(_torch_folder() / "include", DEFAULT_STANDARD), *NVCC_FLAGS]
    flags.append("-arch=native" if _has_gpu() else f"-arch=sm_{ARCHITECTURE.replace('.', '')}")
    link = [f"-L{_torch_folder() / 'lib'}", "-ltorch_cpu", "-ltorch_cuda", "-lc10", "-lc10_cuda"]
    nvcc = _cuda_home() / "bin" / "nvcc"
    command = [nvcc, "-shared", "-Xcompiler=-fPIC", *flags, path, "-o", library, *link]
    _check(_run(command), f"building {path}")
    return library


def _missing(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason}, and CI must not skip the builds", pytrace=False)
    pytest.skip(reason)


def _run(command, **options):
    return subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
        **options,
    )


def _check(result, what):
    if result.returncode != 0:
        output = result.stdout + result.stderr
        pytest.fail(f"{what} failed with status {result.returncode}:\n{output}", pytrace=False)


def _prepend(env, name, folders):
    # An empty entry would mean the working folder.
    if entries := [str(entry) for entry in (*folders, env.get(name)) if entry]:
        env[name] = os.pathsep.join(entries)


def _flags(torch_include, standard):
    folders = [torch_include, torch_include / "torch/csrc/api/include"]
    folders.append(sysconfig.get_path("include"))
    if cuda_home := _cuda_home():
        folders.append(cuda_home / "include")
    folders += _nvidia_includes()
    folders += [folder / "_core" / "include" for folder in _package_folders("numpy")]
    return [f"-std=c++{standard}", *(f"-I{folder}" for folder in folders)]


def _package_folders(name):
    spec = importlib.util.find_spec(name)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def _torch_folder():
    return next(iter(_package_folders("torch")), None)


def _nvidia_includes():
    """PyTorch's copies of the cuBLAS, cuSPARSE and cuSOLVER headers, which toolkits may lack."""
    return sorted(path for root in _package_folders("nvidia") for path in root.glob("*/include"))


@functools.cache
def _nvidia_libraries():
    """PyTorch's cuBLAS under the name that the linker looks for, which toolkits may lack too."""
    folder = tempfile.TemporaryDirectory()
    found = (
        path for root in _package_folders("nvidia") for path in root.glob("*/lib/libcublas.so.*")
    )
    if library := next(found, None):
        Path(folder.name, "libcublas.so").symlink_to(library)
    return folder


def _cuda_home():
    candidates = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    if nvcc := shutil.which("nvcc"):
        candidates.append(_toolkit_of(nvcc))
    candidates.append("/usr/local/cuda")
    homes = (Path(candidate) for candidate in candidates if candidate)
    return next((home for home in homes if (home / "bin" / "nvcc").is_file()), None)


@functools.cache
def _toolkit_of(nvcc):
    """Ask nvcc where it lives, since the one on PATH may be a wrapper script."""
    result = _run([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull])
    top = re.search(r"^#\$ TOP=(.+)$", result.stderr, re.MULTILINE)
    return Path(top[1]).resolve() if top else Path(nvcc).resolve().parents[1]


@functools.cache
def _has_gpu():
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    return _run([sys.executable, "-c", probe]).returncode == 0
