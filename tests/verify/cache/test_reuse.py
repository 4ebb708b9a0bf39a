"""What is compiled once is not compiled again, and the build cannot tell."""

import shutil

import pytest

from migrator import migrate
from tests.support.cache import shell
from tests.verify.projects import module, setup_script

WHERE = 'extern "C" int puts(const char*);\nint main() { puts(__FILE__); }\n'
BUILD = 'c++ $FLAGS -c "$PWD/a.cpp" -o a.o && c++ a.o && ./a.out'
# Each of the two first compilations waits for the other.
MEETING = (
    'case " $* " in *" -c "*) touch {0}/$$; for n in $(seq 600); do\n'
    '  [ $(ls {0} | wc -l) -ge 2 ] && exec {1} "$@"; sleep 0.1; done; exit 1;; esac\n'
    'exec {1} "$@"\n'
)


@pytest.mark.parametrize("flags", ["-g", "-fstack-usage"], ids=["kept", "not kept"])
def test_a_binary_from_the_copy_names_the_real_file(bench, flags):
    bench.write({"a.cpp": WHERE})
    done = bench.run(BUILD, FLAGS=flags)
    assert done.stdout == f"{bench.project}/a.cpp\n"
    assert bytes(done.place) not in (done.place / "a.out").read_bytes()


@pytest.mark.parametrize(("own", "is_described"), [("", False), ("-g", True)])
def test_only_a_debug_flag_of_the_project_describes_its_types(bench, own, is_described):
    bench.write({"a.cpp": "struct { int a_member; } one;\n" + WHERE})
    done = bench.run(BUILD, FLAGS=f"-DNDEBUG -g -O3 {own}")
    compiled = (done.place / "a.o").read_bytes()
    assert (b".debug_line" in compiled, b"a_member" in compiled) == (True, is_described)


def test_the_real_tree_uses_what_the_copy_compiled(bench):
    bench.write({"a.cpp": WHERE})
    bench.run(BUILD, FLAGS=f"-I{bench.folder}/throwaway/include")
    assert bench.run(BUILD, in_copy=False).stdout == f"{bench.project}/a.cpp\n"
    assert bench.compiled() == ["a.cpp"]


def test_pips_temporary_folders_count_as_one(bench):
    bench.write({"a.cpp": WHERE})
    for name in ("pip-req-build-abcd1234", "pip-req-build-wxyz_789"):
        place = shutil.copytree(bench.project, bench.folder / name)
        assert shell(BUILD, place, bench.start()[1]).returncode == 0
    assert bench.compiled() == ["a.cpp"]


@pytest.mark.parametrize("line", ["#warning careful", "#error wrong"])
def test_the_compiler_says_the_same_each_time(bench, line):
    bench.write({"a.cpp": '#include "x/a.h"\n' + WHERE, "x/a.h": line + "\n"})
    for _ in range(2):
        place, environment = bench.start(LC_ALL="C")
        cached = shell(BUILD, place, environment)
        plain = shell(BUILD.replace("c++", shutil.which("c++")), place, environment)
        assert line in plain.stderr
        assert (cached.returncode, cached.stderr) == (plain.returncode, plain.stderr)
    assert len(bench.compiled()) == (1 if "warning" in line else 2)


def test_ninja_learns_the_headers_of_a_reused_object(bench):
    rule = 'rule c\n command = c++ -MMD -MF $out.d -c "$$PWD/a.cpp" -o $out\n depfile = $out.d\n'
    ninja = f"{rule} deps = gcc\nbuild a.o: c a.cpp\n"
    bench.write({"build.ninja": ninja, "a.cpp": '#include "a.h"\n', "a.h": ""})
    bench.run("ninja")
    assert "no work to do" in bench.run("ninja && ninja", in_copy=False).stdout
    assert bench.compiled() == ["a.cpp"]
    bench.write({"a.h": "int x;\n"})
    bench.run("ninja", in_copy=False)
    assert bench.compiled() == ["a.cpp"]


def test_a_compiler_named_by_its_path_is_cached_and_hidden_from_cmake(bench):
    bench.write({"a.cpp": WHERE})
    compiler = bench.folder / "conda/x86_64-conda-linux-gnu-c++"
    bench.watch(compiler, shutil.which("c++"))
    (bench.folder / "bin/cmake").write_text('#!/bin/sh\necho "$CXX"; command -v c++\n')
    (bench.folder / "bin/cmake").chmod(0o755)
    for _ in range(2):
        done = bench.run("$CXX -c a.cpp -o a.o && cmake", CXX=str(compiler))
        assert done.stdout.split() == [str(compiler), str(bench.folder / "bin/c++")]
    assert bench.compiled() == ["a.cpp"]


@pytest.mark.build
@pytest.mark.parametrize("ninja", [True, False])
def test_verify_uses_both_cores_and_after_an_edit_compiles_one_file(bench, ninja, monkeypatch):
    script = setup_script(
        ["CppExtension('ops', ['a.cpp', 'b.cpp'])"],
        command=f"BuildExtension.with_options(use_ninja={ninja})",
    )
    bench.write({"setup.py": script, "a.cpp": module("ops"), "b.cpp": "int b;\n"})
    (met := bench.folder / "met").mkdir()
    (bench.folder / "meet").write_text(MEETING.format(met, shutil.which("g++")))
    for name in ("gcc", "g++"):
        bench.watch(bench.folder / "bin" / name, f"sh {bench.folder / 'meet'}")
    for name, value in (bench.variables | {"CC": "gcc", "CXX": "g++", "MAX_JOBS": "2"}).items():
        monkeypatch.setenv(name, value)
    for expected in (["a.cpp", "b.cpp"], ["b.cpp"]):
        result = migrate(bench.project, verify=True)
        assert result.verification.passed, result.findings
        assert bench.compiled() == expected
        bench.write({"b.cpp": "int c;\n"})


def test_ccache_gets_the_real_tree_and_is_told_to_preprocess(bench):
    bench.write({"a.cpp": WHERE})
    (bench.folder / "bin/ccache").write_text('#!/bin/sh\necho "$CCACHE_NODIRECT"; exec "$@"\n')
    (bench.folder / "bin/ccache").chmod(0o755)
    assert bench.run("ccache c++ -c a.cpp -o a.o").stdout == ""
    assert bench.run("ccache c++ -O1 -c a.cpp -o a.o", in_copy=False).stdout == "1\n"
