"""An ffi port keeps the flags of a kernel. The old build is run to see what nvcc got."""

import os
import re
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.ffi import NVCC, RULE, old_build, ported, refused, script, with_kernel
from tests.support.migration import write_files


def new_flags(folder, text):
    (flags,) = re.findall(r"'nvcc': (\[.*?\])\}", text) or ["[]"]
    return eval(flags, {"os": os, "here": str(folder)})


@pytest.mark.parametrize(
    "text",
    [
        f"F=-DN=3\nF+=' -DM=4'\n{NVCC} $F",
        f'F="$F -DN=3"\nexport F="$F -UM"\n{NVCC} $F',
        f'F=(-DN=3  # wide\n "-DM=a b")\nF+=(-DK)\n{NVCC} "${{F[@]}}" ${{F[2]}}2',
        f": ${{M:=4}}\n{NVCC} -DN=${{R:-3}} -DM=$M",
        f". ./flags.env\n{NVCC} $F",
        f'source "$(dirname "$0")/flags.env"\n{NVCC} $F',
        f'T=a\nif [ "$T" = b ]; then F=-DN=1; elif [[ -n $T ]]; then F=-DN=2; fi\n{NVCC} $F',
        f'F=-DN=1\ncase $1 in\n a|b) F="$F -g";;\n *) echo\nesac\n{NVCC} $F',
        f"F=-DN=1\n(F=-DN=2)\ndie() {{ echo $1; exit 1; }}\nF=-DN=4 true\n{NVCC} $F",
        f"function kernel {{\n  {NVCC} -DN=5\n}}\nkernel",
        'cd src\nfor f in *.cu; do\n  nvcc -c "$f" -o "${f%.cu}.o" -DN=6\ndone\ncd ..',
        f'for n in 1 2 3; do [ $n -eq 2 ] || F="$F -DN$n"; done\n{NVCC} $F',
        "d=src; f=k\nnvcc -c -o $d/$f.o $d/$f.cu 2>&1 >out.txt -DN=7",
        f"cat <<END >/dev/null\nF=-DN=1\nEND\n{NVCC} ${{F:--DN=2}} -DM=\\\"a\\\" '-DK=#$x'",
        f"which nvcc || exit 1\nif command -v nvcc; then\n  F=-DN=8\n  {NVCC} $F\nfi",
        f'F=-DN=1\nif [ -n "$DEBUG" ]; then F="$F -G"; fi\n{NVCC} $F',
        f'if [ -z "$N" ]; then N=3; fi\n{NVCC} -DN=$N -D{{A,B}}',
        "cd src && nvcc -c k.cu -DN=9 || exit 1\ncd ..",
    ],
)
def test_a_shell_script(text, tmp_path):
    assert_keeps(tmp_path / "ext", "make.sh", text + "\npython build.py\n")


@pytest.mark.parametrize(
    "text",
    [
        "F = -DN=1\nF += -DM=$(M)\nM ?= 2\nM ?= 3" + RULE,
        "M = 1\nF := -DM=$(M)\nF += -DN=$(M)\nM = 2" + RULE,
        "T = a\nifeq ($(T),b)\nF = -DN=1\nelse ifdef T\nF = -DN=2\nelse\nF = -DN=3\nendif" + RULE,
        "ifndef N\nN = 4\nendif\nF = -DN=$(N) # wide" + RULE,
        "include flags.env\n-include absent.mk" + RULE,
        "F = $(addprefix -D,N M) $(foreach n,1 2,-DK$n) $(patsubst %.x,-U%,A.x)" + RULE,
        "O = $(patsubst %.cu,%.o,$(wildcard src/*.cu))\nall: $(O)\n"
        "%.o: %.cu\n\t@nvcc -c $< -o $@ \\\n\t  -DN=$(*F)\n",
        "S = src/k.cu\nall: $(S:.cu=.o)\n$(S:.cu=.o): %.o: %.cu ; cd src && nvcc -c $(<F) -DN=6\n",
        "override F = -DN=1\nF = -DN=2" + RULE,
        ".SUFFIXES: .cu .o\nall: src/k.o\n.cu.o:\n\tnvcc -c $< -o $@ -DN=3\n",
        "all: $(subst .cu,.o,src/k.cu)\n%.o: %.cu\n"
        "\tnvcc -c $< -o $(dir $@)$(basename $(<F)).o -DN\n",
        "F = -DN=1\nifeq ($(DEBUG),1)\nF += -G -O0\nendif" + RULE,
    ],
)
def test_a_makefile(text, tmp_path):
    assert_keeps(tmp_path / "ext", "Makefile", text + "all:\n\tpython build.py\n")


def assert_keeps(folder, name, text):
    write_files(folder, with_kernel({name: text, "flags.env": "F=-DN=10\n"}))
    macros = [word for word in old_build(folder, name) if word.startswith(("-D", "-U"))]
    _, after = ported(folder, {})
    assert macros
    assert new_flags(folder, after["build.py"]) == macros
    assert old_build(folder, name) == ["python", "build.py"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("--define-macro N=1 --undefine-macro=M -D K", "-DN=1 -UM -DK"),
        ("-include n.h --pre-include=cstdio", "-include {}/src/n.h -include cstdio"),
        ("-isystem ../inc -I/opt/eigen -I/usr/local/cuda/include", "-isystem {}/inc -I/opt/eigen"),
        ("-I$1/lib/include -I$TORCH/include -O3", "-O3"),
        ("-use_fast_math --fmad false -Xptxas -O1", "-use_fast_math --fmad=false -Xptxas=-O1"),
        (
            "-Xcompiler -fPIC,-DN=2 -x cu -std=c++11 -ccbin $CC -lineinfo",
            "-Xcompiler=-DN=2 -lineinfo",
        ),
    ],
)
def test_the_spellings_of_flags(given, kept, tmp_path):
    files = {"make.sh": f"cd src\nnvcc -c k.cu {given}\n", "src/n.h": "", "inc/m.h": ""}
    _, after = ported(tmp_path, with_kernel(files))
    assert new_flags(tmp_path, after["build.py"]) == kept.format(tmp_path).split()


def test_paths_of_a_script_that_is_run_from_another_folder(tmp_path):
    files = {"tools/make.sh": f"{NVCC} -include src/n.h\n", "src/n.h": ""}
    _, after = ported(tmp_path, with_kernel(files))
    assert new_flags(tmp_path, after["build.py"]) == ["-include", f"{tmp_path}/src/n.h"]


def test_a_test_of_the_toolkit_is_decided_for_the_target(tmp_path):
    text = f'if [ "$CUDA_MAJOR" -lt 9 ]; then F=-DN=1; else F=-DN=2; fi\n{NVCC} $F\n'
    _, after = ported(tmp_path, with_kernel({"make.sh": text}))
    assert new_flags(tmp_path, after["build.py"]) == ["-DN=2"]


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"make.sh": f"\nN=$1\n{NVCC} -DN=$N"}, "make.sh:2"),
        ({"make.sh": f"F=$(cat flags)\n{NVCC} $F"}, "make.sh:1"),
        ({"make.sh": f"{NVCC} -I$(find_headers)"}, "make.sh:1"),
        ({"make.sh": f"{NVCC} --options-file flags"}, "make.sh:1"),
        ({"make.sh": f'F=-DN=1\nif [ -n "$WIDE" ]; then F=-DN=2; fi\n{NVCC} $F'}, "make.sh:2"),
        ({"make.sh": f"F=-DN=1\ngrep -q a b && F=-DN=2\n{NVCC} $F"}, "make.sh:2"),
        ({"make.sh": f"F=-DN=1\nwide() {{ F=-DN=2; }}\nwide\n{NVCC} $F"}, "make.sh:2"),
        ({"make.sh": "build() {\n  nvcc -c src/$1.cu -DN=1\n}\nbuild k"}, "make.sh:2"),
        ({"make.sh": f"for n in 1 2; do\nF=-DN=$n\nbreak\ndone\n{NVCC} $F"}, "make.sh:3"),
        ({"Makefile": "\ndefine F\n-DN=5\nendef" + RULE}, "Makefile:2"),
        ({"make.sh": f"N=1\nread N\n{NVCC} -DN=$N"}, "make.sh:2"),
        ({"make.sh": f"source absent.sh\n{NVCC} -DN=${{N:-1}}"}, "make.sh:2"),
        ({"make.sh": f"if wide; then\n{NVCC} -DN=1\nelse\n{NVCC} -DN=2\nfi"}, "make.sh:2"),
        ({"make.sh": "for f in $(ls src/*.cu); do\nnvcc -c $f -DN=1\ndone"}, "make.sh:1"),
        ({"make.sh": "ls src/*.cu | xargs nvcc -c -DN=1"}, "make.sh:1"),
        ({"make.sh": f"{NVCC} -DN=${{N:-1}}", "all.sh": "\nN=2 sh make.sh"}, "all.sh:2"),
        ({"Makefile": "F = -DN=1" + RULE, "make.sh": "make F=-DN=2"}, "make.sh:1"),
        ({"Makefile": "F = -DN=1\nifdef WIDE\nF = -DN=2\nendif" + RULE}, "Makefile:2"),
        ({"Makefile": "\nF = -DN=$(shell nproc)" + RULE}, "Makefile:2"),
        ({"Makefile": "F = -DN=1\ninclude absent.mk" + RULE}, "Makefile:2"),
        ({"Makefile": "F = -DN=1\nwide: F += -DM" + RULE}, "Makefile:2"),
        ({"Makefile": "F = $(F) -DN=1" + RULE}, "Makefile:4"),
        ({"make.sh": f"\nexport NVCC_APPEND_FLAGS=-DN\n{NVCC}"}, "make.sh:2"),
        ({"make.sh": f'\nnvcc() {{ command nvcc -DN "$@"; }}\n{NVCC}'}, "make.sh:2"),
        ({"make.sh": f"F=-DN:-DM\nIFS=:\n{NVCC} $F"}, "make.sh:2"),
        ({"make.sh": f"N=1\n: $((N++))\n{NVCC} -DN=$N"}, "make.sh:2"),
        ({"Makefile": "F = -DN=1\nundefine F" + RULE}, "Makefile:2"),
        ({"Makefile": f"export N = 3\nall:\n\t{NVCC} -DN=$${{N:-1}}"}, "Makefile:3"),
        ({"CMakeLists.txt": "cuda_compile(o src/k.cu OPTIONS --fmad=false)"}, "CMakeLists.txt:1"),
        ({"CMakeLists.txt": "cuda_compile(o src/k.cu OPTIONS -DN=1)"}, "CMakeLists.txt:1"),
    ],
)
def test_an_unknown_flag_is_refused_at_its_line(files, place, tmp_path):
    (finding,) = refused(tmp_path, with_kernel(files))
    assert f"{Path(finding.path).name}:{finding.line}" == place
    assert "flags of a kernel" in finding.message


def test_a_kernel_gets_no_header_of_the_host_in_place_of_its_own(tmp_path):
    build = script("extra_objects=['src/k.o'], include_dirs=['cpu']")
    files = {"build.py": build, "make.sh": f"{NVCC} -Igpu", "cpu/n.h": "", "gpu/n.h": ""}
    (finding,) = refused(tmp_path, with_kernel(files))
    assert "another header" in finding.message


def test_flags_that_only_a_document_gives_are_not_lost(tmp_path):
    (finding,) = refused(tmp_path, with_kernel({"README.md": f"Run\n\n    {NVCC} -DN=3\n"}))
    assert "README.md:3" in finding.message


def test_a_makefile_with_another_name(tmp_path):
    _, after = ported(tmp_path, with_kernel({"Makefile.linux": "F = -DN=1" + RULE}))
    assert new_flags(tmp_path, after["build.py"]) == ["-DN=1"]
    assert "nvcc" not in after["Makefile.linux"]


def test_a_debug_flag_of_one_of_two_steps_is_left_out(tmp_path):
    text = f"src/k.o:\nifdef DEBUG\n\t{NVCC} -G -DN\nelse\n\t{NVCC} -DN\nendif\n"
    _, after = ported(tmp_path, with_kernel({"Makefile": text}))
    assert new_flags(tmp_path, after["build.py"]) == ["-DN"]


def test_the_line_of_a_sourced_file_is_named(tmp_path):
    files = {"make.sh": f". ./flags.env\n{NVCC} $F", "flags.env": "\nF=$(ask)"}
    (finding,) = refused(tmp_path, with_kernel(files))
    assert "flags.env:2" in finding.message


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("make.sh", f"rm -rf _ext build src/*.o\n{NVCC}\n", "rm -rf build src/*.o\n"),
        ("make.sh", f"{NVCC}\nrm src/k.o log\nrm src/*.o\n", "rm log\nrm -f src/*.o\n"),
        ("make.sh", f"{NVCC}\nrm -rf _ext/* logs/\n", "rm -rf logs/\n"),
        ("make.sh", f"{NVCC}\nrm -f src/*.cpp log\n", "rm -f log\n"),
        ("make.sh", "nvcc -c src/k.cu\nmv k.o src/\nls\n", "ls\n"),
        ("make.sh", f"mkdir -p out && {NVCC} && ls\n", "mkdir -p out && true && ls\n"),
        ("make.sh", f"if ! {NVCC}; then exit 1; fi\n", "if ! true; then exit 1; fi\n"),
        ("make.sh", f"{NVCC}\ng++ bench.cc src/k.o\n", f"{NVCC}\ng++ bench.cc src/k.o\n"),
        (
            "Makefile",
            f"OLD = _ext build\nsrc/k.o:\n\t{NVCC}\nclean:\n\t$(RM) -r $(OLD) logs\n",
            "OLD = _ext build\nsrc/k.o:\nclean:\n\t$(RM) -r build logs\n",
        ),
        (
            "Makefile",
            "NEEDS = src/k.o data\nall: $(NEEDS)\n%.o: %.cu\n\tnvcc -c $< -o $@\n",
            "NEEDS = src/k.o data\nall: data\n",
        ),
    ],
)
def test_only_the_nvcc_steps_go(name, before, after, tmp_path):
    assert ported(tmp_path, with_kernel({name: before}))[1][name] == after


@pytest.mark.build
def test_the_ported_build_compiles_the_kernel_with_them(tmp_path):
    toolchain.require_nvcc()
    files = {
        "make.sh": "cd src\n. ../flags.env\nF+=(--define-macro M=${M:-20} -DGONE -UGONE)\n"
        'nvcc -c k.cu "${F[@]}" -include n.h -I../inc --use_fast_math -arch=sm_80\n',
        "flags.env": "F=('-DTEXT=\"a b\"')\n",
        "src/n.h": "#define N 100\n",
        "inc/k.h": "#define K 3000\n",
        "src/k.cu": '#include <k.h>\n#ifdef GONE\n#error\n#endif\nextern "C" int total() '
        "{ return N + M + K + sizeof(TEXT); }\n",
        "src/lib.h": "int ask(void);\n",
        "src/lib.c": "int total(void);\nint ask(void) { return total(); }\n",
    }
    ported(tmp_path / "ext", with_kernel(files))
    code = """
        import runpy, sys
        runpy.run_path("ext/build.py", run_name="__main__")
        sys.path.insert(0, ".")
        from _ext import lib
        assert lib.ask() == 3124
    """
    toolchain.run_python(tmp_path, code)
