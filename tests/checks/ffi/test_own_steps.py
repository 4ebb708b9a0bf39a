"""A build script that runs the compiler itself, and objects that come from C++ files."""

import pytest

from tests.support.ffi import KERNEL, extension, modules_built, ported, refused, script

NVCC = "nvcc -c src/k.cu -o src/k.o -DN=2"
HOST = "g++ -std=c++11 -fPIC -c src/k.cpp -o src/k.o"
OBJECT = "extra_objects=['src/k.o']"


def with_step(above, arguments=f"with_cuda=True, {OBJECT}"):
    return extension({"build.py": script(arguments, above), "src/k.cu": "// N\n" + KERNEL})


def with_host_step(flags="", source="int two() { return 2; }\n", above=""):
    step = f"{above}\nos.system('{HOST} {flags}')"
    return extension({"build.py": script(OBJECT, step), "src/k.cpp": source})


@pytest.mark.parametrize(
    "above",
    [
        f"os.system('{NVCC}')",
        f"assert os.system('{NVCC}') == 0",
        "step = 'cd src; nvcc -c k.cu' + ' -o k.o -DN=2'\ncode = os.system(step)\nassert code == 0",
        f"if os.system('{NVCC}'):\n    raise OSError",
        f"import subprocess\nsubprocess.check_call({NVCC.split()})",
    ],
)
def test_the_step_goes_and_its_source_joins_the_build(tmp_path, above):
    _, after = ported(tmp_path, with_step(above))
    assert "k.o" not in after["build.py"]
    (module,) = modules_built(tmp_path)
    assert module["sources"] == ["src/lib.cpp", "src/k.cu", "src/lib_bindings.cpp"]
    assert module["extra_compile_args"]["nvcc"] == ["-DN=2"]


def test_a_variable_that_something_else_reads_stays(tmp_path):
    above = f"flag = ' -O3'\nos.system('{NVCC}' + flag)\nprint(flag)"
    assert "flag = ' -O3'\nprint(flag)" in ported(tmp_path, with_step(above))[1]["build.py"]


@pytest.mark.parametrize(
    ("above", "cause"),
    [
        (f"os.system('{NVCC}; touch done')", "does more than compile"),
        (f"print(os.system('{NVCC}'))", "uses the result"),
        (f"code = os.system('{NVCC}'); print(code)", "uses the result"),
        (f"os.system('{NVCC} -DM=' + input())", "whose value is unknown"),
        ("os.chdir('src'); os.system('nvcc -c k.cu')", "runs nvcc itself"),
    ],
)
def test_a_step_that_cannot_go_is_refused_at_its_line(tmp_path, above, cause):
    (found,) = refused(tmp_path, with_step(above))
    assert (found.line, cause in found.message) == (6, True)


def test_each_way_of_a_condition_keeps_its_flags_or_is_refused(tmp_path):
    above = f"step = '{NVCC}'\nif os.getenv('WIDE'):\n    step += ' -DN=4'\nos.system(step)"
    (found,) = refused(tmp_path, with_step(above))
    assert "flags of a kernel" in found.message


def test_a_cxx_file_takes_the_place_of_its_object(tmp_path):
    ported(tmp_path, with_host_step("-O3"))
    (module,) = modules_built(tmp_path)
    assert module["sources"] == ["src/lib.cpp", "src/k.cpp", "src/lib_bindings.cpp"]
    assert (module["kind"], module["extra_compile_args"]) == ("cpp", ["-O3"])


ASSERTS = "#include <cassert>\nint calls;\nint count() { assert(++calls); return calls; }\n"


@pytest.mark.parametrize(("flags", "source"), [("-DN=2", "int n = N;\n"), ("", ASSERTS)])
def test_its_flags_must_not_reach_the_other_sources(tmp_path, flags, source):
    (found,) = refused(tmp_path, with_host_step(flags, source))
    assert "other flags than the sources" in found.message


@pytest.mark.parametrize(("flags", "kept"), [("", "-UNDEBUG"), ("-DNDEBUG", "-DNDEBUG")])
def test_its_assertions_stay_as_they_were(tmp_path, flags, kept):
    files = with_host_step(flags, ASSERTS, above="sources = []") | {"src/lib.h": "int count();\n"}
    del files["src/lib.c"]
    ported(tmp_path, files)
    assert modules_built(tmp_path)[0]["extra_compile_args"] == [kept]


def test_a_header_was_c_even_if_no_source_is(tmp_path):
    source = 'extern "C" int pick(bool first) { return first ? 1 : 2; }\n'
    files = with_host_step("", source, above="sources = []") | {"src/lib.h": "int pick(_Bool);\n"}
    del files["src/lib.c"]
    _, after = ported(tmp_path, files)
    assert (after["src/lib.h"], after["src/k.cpp"]) == ('extern "C" int pick(bool);\n', source)
