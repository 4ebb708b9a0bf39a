"""Build scripts. A ported one is run against stand-ins, to see what it would build."""

from pathlib import Path

import pytest

from migrator import migrate
from tests.support.ffi import KERNEL, extension, modules_built, ported, refused, script
from tests.support.migration import write_files


@pytest.fixture
def run(tmp_path):
    def only_module(name="build.py", *, cuda=False):
        (built,) = modules_built(tmp_path, name, cuda=cuda)
        assert built["cmdclass"] == {"build_ext": "build"}
        return built

    return only_module


@pytest.mark.parametrize(
    ("above", "line", "cause"),
    [
        ("sources += find_more()", 6, "cannot be told"),
        ("import tools\ntools.add_to(sources)", 7, "cannot be told"),
        ("sources.append(os.environ['MORE'])", 6, "cannot be told"),
        ("def add():\n    sources.append('a.c')\nadd()", 7, "is missing"),
        ("sources += ['src/gone.c']", 6, "is missing"),
        ("print 'building'", 1, "not valid Python 3"),
    ],
)
def test_a_script_that_cannot_be_read_is_refused(tmp_path, above, line, cause):
    found = refused(tmp_path, extension({"build.py": script(above=above)}))
    (finding,) = [f for f in found if f.rule == "torch-ffi"]
    assert (Path(finding.path).name, finding.line) == ("build.py", line)
    assert cause in finding.message


def test_an_object_of_unknown_origin_is_refused(tmp_path):
    (finding,) = refused(tmp_path, extension({"build.py": script("extra_objects=['x.o']")}))
    assert "x.o" in finding.message


def test_kernels_with_different_macros_are_refused(tmp_path):
    files = {
        "build.py": script("extra_objects=['a.o', 'b.o']"),
        "make.sh": "nvcc -c a.cu -DN=1\nnvcc -c b.cu -DN=2\n",
        "a.cu": KERNEL,
        "b.cu": "",
    }
    (finding,) = refused(tmp_path, extension(files))
    assert "different flags" in finding.message


def test_the_script_is_never_run(tmp_path):
    ported(tmp_path, extension({"build.py": script(above=f"open('{tmp_path}/ran', 'w')")}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "above",
    [
        "sources = ['src/{}.c'.format(name) for name in ['lib']]",
        "sources = ['src/%s.c' % 'lib']",
        "name = 'lib'\nsources = [f'src/{name}.c']",
        "sources = []\nfor name in ['lib']:\n    sources.append('src/' + name + '.c')",
        "sources = [os.path.join(os.path.dirname(__file__), 'src', 'lib.c')]  # é",
        "é = 'é'; sources = ['src/lib.c']",
        "import glob\nsources = glob.glob('src/*.c')",
    ],
)
def test_ways_to_list_a_source(tmp_path, run, above):
    ported(tmp_path, extension({"build.py": script(above=above)}))
    built = run()
    assert [Path(source).name for source in built["sources"]] == ["lib.cpp", "lib_bindings.cpp"]
    assert (built["kind"], built["name"]) == ("cpp", "_ext.lib._lib")
    assert built["script_args"] == ["build_ext", "--inplace"]


def test_the_cpu_branch_stays_and_takes_no_kernel(tmp_path, run):
    above = """
        import torch
        objects = ['src/old.cu.o']
        gpu = False
        if torch.cuda.is_available():
            headers += ['src/gpu.h']
            sources += ['src/gpu.c']
            gpu = True
    """
    arguments = "with_cuda=gpu, extra_objects=objects, extra_compile_args=['-std=c99', '-fopenmp']"
    files = {
        "build.py": script(arguments + ", include_dirs=['src']", above),
        "make.sh": "cd src\nnvcc -c -o old.cu.o gpu.cu \\\n  -D N=2 -I ../inc -I$TORCH"
        " -arch=sm_30\ncd ..\npython build.py\n",
        "inc/n.h": "",
        "src/gpu.h": "void go(void);\n",
        "src/gpu.c": "void launch(void);\nvoid go(void) { launch(); }\n",
        "src/gpu.cu": KERNEL,
    }
    _, after = ported(tmp_path, extension(files))
    cpu, gpu = run(), run(cuda=True)
    assert (cpu["kind"], cpu["sources"]) == ("cpp", ["src/lib.cpp", "src/lib_bindings.cpp"])
    assert (gpu["kind"], gpu["sources"][1:3]) == ("cuda", ["src/gpu_host.cpp", "src/gpu.cu"])
    assert (cpu["define_macros"], gpu["define_macros"]) == ([], [("BIND_GPU_H", None)])
    assert '#ifdef BIND_GPU_H\n  m.def("go"' in after["src/lib_bindings.cpp"]
    assert gpu["extra_compile_args"] == {"cxx": ["-fopenmp"], "nvcc": ["-DN=2"]}
    assert gpu["include_dirs"] == [str(tmp_path / "src"), str(tmp_path / "inc")]
    assert after["make.sh"] == "python build.py\n"
    assert 'extern "C" void launch' in after["src/gpu_host.cpp"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-arch=sm_80", ["sm_80", "compute_80"]),
        ("-gencode arch=compute_52,code=sm_52 $NEWER", ["sm_86", "compute_86"]),
        ("-arch=sm_52 $NEWER", ["sm_75", "compute_75", "sm_86"]),
        ("-arch=sm_52", []),
        ("-arch=sm_$(ask the GPU) $NEWER", []),
    ],
)
def test_the_architectures_that_work_are_kept(given, kept, tmp_path, run):
    arguments = "with_cuda=True, extra_objects=['src/k.o'], extra_compile_args=['-std=gnu++11']"
    files = {
        "build.py": script(arguments),
        "make.sh": 'NEWER="-gencode arch=compute_86,code=sm_86"\n'
        f"nvcc -c -o src/k.o src/k.cu {given}\n",
        "src/k.cu": KERNEL,
    }
    result, _ = ported(tmp_path, extension(files))
    nvcc = [f"-gencode=arch=compute_{code[-2:]},code={code}" for code in kept]
    assert run(cuda=True)["extra_compile_args"] == {"cxx": ["-std=gnu++20"], "nvcc": nvcc}
    assert bool(result.advice) == (not kept)


def test_a_makefile_loses_its_kernel_rule(tmp_path, run):
    above = "import glob\nobjects = ['out/k.so']\nobjects += glob.glob('/opt/cuda/lib64/*.a')"
    head = "OUT := out\nKERNEL := $(OUT)/k.so\nFLAGS = $(foreach d, src, -I$d) --use_fast_math\n\n"
    files = {
        "build.py": script("with_cuda=True, extra_objects=objects", above),
        "Makefile": head + "all: $(KERNEL) build.py\n\tpython build.py\n\n"
        "$(OUT)/%.so: src/%.cu\n\t@mkdir -p out\n\t$(NVCC) -c -o $@ $< $(FLAGS)\n",
        "src/k.cu": KERNEL,
    }
    _, after = ported(tmp_path, extension(files))
    assert after["Makefile"].rstrip() == head + "all: build.py\n\tpython build.py"
    built = run()
    assert built["sources"] == ["src/lib.cpp", "src/k.cu", "src/lib_bindings.cpp"]
    assert built["extra_compile_args"]["nvcc"] == ["--use_fast_math"]
    assert built["include_dirs"] == [str(tmp_path / "src")]


def _two_extensions():
    one = extension({"build.py": script("extra_objects=['src/k.o']"), "src/impl.cu": KERNEL})
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in one.items()}
    step = "cd {}/src\nif true; then\n  nvcc -c -o k.o impl.cu\nfi\ncd ../..\n"
    return files | {".git/HEAD": "", "make.sh": step.format("a") + step.format("b")}


def test_a_script_further_up_loses_only_the_steps_of_what_is_ported(tmp_path):
    write_files(tmp_path, _two_extensions() | {"b/_ext/lib/__init__.py": "mine = 1\n"})
    migrate(tmp_path, apply=True, ignore="hazard")
    first, second = (tmp_path / "make.sh").read_text().split("cd b/src")
    assert "then\n  :\nfi" in first
    assert "nvcc -c -o k.o impl.cu" in second


def test_a_script_outside_the_run_is_read_and_not_edited(tmp_path):
    write_files(tmp_path, _two_extensions())
    result, after = ported(tmp_path / "a", {})
    assert "['src/impl.cu']" in after["build.py"]
    assert (tmp_path / "make.sh").read_text() == _two_extensions()["make.sh"]
    assert any("still calls nvcc" in note.reason for note in result.left_alone)


def test_no_script_takes_the_new_package_away(tmp_path):
    steps = "rm -rf build\nrm -rf _ext\npython build.py\nmv _ext ../out\nmv log ..\n"
    _, after = ported(tmp_path, extension({"make.sh": steps}))
    assert after["make.sh"] == "rm -rf build\npython build.py\ncp -r _ext ../out\nmv log ..\n"


def test_two_scripts_of_one_folder_share_a_source(tmp_path, run):
    ported(tmp_path, extension({"build_more.py": script(name="more")}))
    assert run()["sources"] == ["src/lib.cpp", "src/lib_bindings.cpp"]
    assert run("build_more.py")["sources"] == ["src/lib.cpp", "src/more_bindings.cpp"]


def test_the_module_is_imported_whole(tmp_path, run):
    text = script().replace(
        "from torch.utils.ffi import create_extension", "import torch.utils.ffi"
    )
    text = text.replace("create_extension(", "torch.utils.ffi.create_extension(")
    ported(tmp_path, extension({"build.py": text.replace("ffi =", "torch.cuda\nffi =")}))
    assert run()["name"] == "_ext.lib._lib"


def test_setup_py_takes_the_extension_from_the_script(tmp_path, run):
    setup = """\
        from setuptools import setup
        setup(install_requires=['cffi>=1.0', 'numpy'], cffi_modules=['build.py:ffi'])
    """
    files = {"setup.py": setup, "build.py": script("package=True", name="pkg._ext.lib")}
    _, after = ported(tmp_path, extension(files | {"pkg/__init__.py": "x = 1\n"}))
    built = run("setup.py")
    assert (built["name"], built["install_requires"]) == ("pkg._ext.lib._lib", ["numpy"])
    assert "script_args" not in built
    assert after["pkg/__init__.py"] == "x = 1\n"
    assert "pkg/_ext/__init__.py" in after
