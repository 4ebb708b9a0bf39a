"""However a script spells one build, the port gives the same build, or refuses at the line."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from migrator import migrate
from tests.support.ffi import (
    KERNEL,
    blockers,
    contents,
    extension,
    modules_built,
    ported,
    refused,
    script,
)
from tests.support.migration import write_files

IMPORT = "from torch.utils.ffi import create_extension\n"
LISTS = "['src/lib.h'], ['src/lib.c']"
CALL = f"create_extension('_ext.lib', {LISTS})"
FORMS = {
    "chained": f"{CALL}.build()",
    "one-line guard": f"ffi = {CALL}\nif __name__ == '__main__': ffi.build()",
    "semicolon": f"ffi = {CALL}; ffi.build(); print('done')",
    "main": f"""
        def main():
            ffi = {CALL}
            ffi.build()

        if __name__ == '__main__':
            main()""",
    "returned": f"def make():\n    return {CALL}\n\nmake().build()",
    "in a class": f"class Job:\n    def run(self):\n        {CALL}.build()\n\nJob().run()",
    "in a list": f"all_ = [{CALL}]\n[one.build() for one in all_]",
    "in a try": f"try:\n    {CALL}.build()\nexcept OSError:\n    raise SystemExit(1)",
    "helper": """
        def make(name, *files, **more):
            return create_extension('_ext.' + name, [f + '.h' for f in files],
                                    [f + '.c' for f in files], relative_to=__file__, **more)
        make('lib', 'src/lib', verbose=False).build()""",
    "forwarded": f"""
        def make(*args, **kwargs):
            return create_extension(*args, **kwargs)
        make('_ext.lib', {LISTS}, with_cuda=False).build()""",
    "options": """
        options = dict(name='_ext.lib', headers='src/lib.h', package=False)
        options['sources'] = ['src/lib.c']
        options.update(relative_to=__file__)
        create_extension(**options).build()""",
    "options from a call": """
        def options():
            return {'headers': ['src/lib.h'], 'sources': ['src/lib.c']}
        ffi = create_extension('_ext.lib', **options(), **{'verbose': False})
        ffi.build()""",
    "trailing comma": f"""
        ffi = create_extension(
          '_ext.lib', {LISTS},
          verbose=True, )
        ffi.build()""",
    "parentheses": """
        create_extension(('_ext.lib'), (['src/lib.h']), sources=(['src/lib.c'])).build()""",
    "by keyword": """
        create_extension(sources=['src/lib.c'], name='_ext.lib', headers=['src/lib.h']).build()""",
    "all by position": f"""
        create_extension('_ext.lib', {LISTS}, True, False, False, __file__).build()""",
    "tuples": "create_extension('_ext.lib', ('src/lib.h',), ('src/lib.c',)).build()",
    "generator": """
        create_extension('_ext.lib', 'src/lib.h', (f'src/{n}.c' for n in ['lib'])).build()""",
    "computed base": f"""
        import os
        here = os.path.split(os.path.realpath(__file__))[0] + os.sep
        create_extension('_ext.lib', {LISTS}, relative_to=here).build()""",
    "pathlib": """
        from pathlib import Path
        src = Path(__file__).parent / 'src'
        create_extension('_ext.lib', [src / 'lib.h'], src.glob('*.c')).build()""",
    "with_suffix": """
        from pathlib import Path
        header = Path('src', 'lib.h')
        create_extension('_ext.lib', [str(header)], [str(header.with_suffix('.c'))]).build()""",
    "listdir": """
        import os
        sources = [os.path.join('src', f) for f in os.listdir('src') if f.endswith('.c')]
        create_extension('_ext.lib', ['src/lib.h'], sources).build()""",
    "walk": """
        import os
        sources = []
        for top, _, names in os.walk('src'):
            sources += [top + '/' + n for n in names if os.path.splitext(n)[1] == '.c']
        create_extension('_ext.lib', ['src/lib.h'], sources).build()""",
    "two searches": """
        from glob import glob
        create_extension('_ext.lib', glob('src/*.h'),
                         glob('src/*.c') + glob('src/*.cpp')).build()""",
    "derived headers": """
        sources = ['src/lib.c']
        create_extension('_ext.lib', [s.replace('.c', '.h') for s in sources], sources).build()""",
    "split": "create_extension('_ext.lib', ['src/lib.h'], 'src/lib.c'.split()).build()",
    "imported list": """
        from files import SOURCES
        create_extension('_ext.lib', 'src/lib.h', SOURCES).build()""",
    "list in a file": """
        create_extension('_ext.lib', 'src/lib.h', open('list.txt').read().split()).build()""",
    "assigned function": f"make = create_extension\nmake('_ext.lib', {LISTS}).build()",
}
IMPORTS = {
    "alias": f"""
        from torch.utils.ffi import create_extension as make
        make('_ext.lib', {LISTS}).build()""",
    "module": f"from torch.utils import ffi\next = ffi.{CALL}\next.build()",
    "module alias": f"import sys, torch.utils.ffi as old\nold.{CALL}.build()\nsys.path",
    "star": f"from torch.utils.ffi import *\n{CALL}.build()",
    "in a function": f'"""Builds."""\ndef main():\n    {IMPORT}    {CALL}.build()\nmain()',
    "in a try": f"try:\n    {IMPORT}except ImportError:\n    print('no cffi')\n{CALL}.build()",
    "all in a try": f"""
        import sys
        try:
            {IMPORT.strip()}
            {CALL}.build()
        except Exception:
            pass""",
    "late": f"NAME = 'lib'\n{IMPORT}{CALL}.build()",
}
SCRIPTS = {name: f"{IMPORT}{dedent(text)}\n" for name, text in FORMS.items()}
SCRIPTS |= {f"import: {name}": f"{dedent(text)}\n" for name, text in IMPORTS.items()}
LISTED_ELSEWHERE = {"files.py": "SOURCES = ['src/lib.c']\n", "list.txt": "src/lib.c\n"}
OTHER = {"src/two.h": "int two(void);\n", "src/two.c": "int two(void) { return 2; }\n"}
LOOP = f"""{IMPORT}
def make(name, **more):
    return create_extension('_ext.' + name, ['src/%s.h' % name], ['src/%s.c' % name], **more)

for ffi in (make('lib'), make('two', define_macros=[('TWO', 2)])):
    ffi.build()
"""


def summary(built):
    return [(b["kind"], b["name"], [Path(s).name for s in b["sources"]]) for b in built]


@pytest.mark.parametrize("form", SCRIPTS)
def test_each_spelling_gives_the_same_build(tmp_path, form):
    _, after = ported(tmp_path, extension({"build.py": SCRIPTS[form], **LISTED_ELSEWHERE}))
    (built,) = modules_built(tmp_path)
    assert summary([built]) == [("cpp", "_ext.lib._lib", ["lib.cpp", "lib_bindings.cpp"])]
    assert (built["depends"], built["folder"]) == (["src/lib.h"], tmp_path)
    assert built.keys().isdisjoint({"headers", "verbose", "with_cuda", "package", "relative_to"})
    assert "utils.ffi" not in after["build.py"]


def test_one_call_builds_several_modules(tmp_path):
    ported(tmp_path, extension({"build.py": LOOP, **OTHER}))
    built = modules_built(tmp_path)
    assert summary(built) == [
        ("cpp", "_ext.lib._lib", ["lib.cpp", "lib_bindings.cpp"]),
        ("cpp", "_ext.two._two", ["two.cpp", "two_bindings.cpp"]),
    ]
    assert [module["define_macros"] for module in built] == [[], [("TWO", 2)]]


def test_several_calls_describe_one_module(tmp_path):
    text = f"""import torch\n{IMPORT}
if torch.cuda.is_available():
    ffi = create_extension('_ext.lib', ['src/lib.h', 'src/two.h'], ['src/lib.c', 'src/two.c'],
                           with_cuda=True, extra_objects=['src/k.cu.o'])
else:
    ffi = {CALL}
ffi.build()
"""
    _, after = ported(tmp_path, extension({"build.py": text, "src/k.cu": KERNEL, **OTHER}))
    cpu, gpu = modules_built(tmp_path) + modules_built(tmp_path, cuda=True)
    assert summary([cpu, gpu]) == [
        ("cpp", "_ext.lib._lib", ["lib.cpp", "lib_bindings.cpp"]),
        ("cuda", "_ext.lib._lib", ["lib.cpp", "two.cpp", "k.cu", "lib_bindings.cpp"]),
    ]
    assert (cpu.get("define_macros"), gpu["define_macros"]) == (None, [("BIND_TWO_H", None)])
    assert '#ifdef BIND_TWO_H\n  m.def("two"' in after["src/lib_bindings.cpp"]


def test_options_that_only_a_gpu_adds(tmp_path):
    text = f"""import torch\n{IMPORT}
options = dict(headers=['src/lib.h'], sources=['src/lib.c'])
if torch.cuda.is_available():
    options.update(with_cuda=True, extra_objects=['src/k.o'], libraries=['cufft'])
create_extension('_ext.lib', **options).build()
"""
    ported(tmp_path, extension({"build.py": text, "src/k.cu": KERNEL}))
    cpu, gpu = modules_built(tmp_path) + modules_built(tmp_path, cuda=True)
    assert summary([cpu, gpu]) == [
        ("cpp", "_ext.lib._lib", ["lib.cpp", "lib_bindings.cpp"]),
        ("cuda", "_ext.lib._lib", ["lib.cpp", "k.cu", "lib_bindings.cpp"]),
    ]
    assert (cpu["libraries"], gpu["libraries"]) == ([], ["cufft"])


def test_paths_may_start_from_another_folder(tmp_path):
    text = f"{IMPORT}create_extension('lib', ['lib.h'], ['lib.c'], relative_to='src/x').build()\n"
    _, after = ported(tmp_path, extension({"build.py": text}))
    (built,) = modules_built(tmp_path)
    assert (built["folder"], built["sources"][0]) == (tmp_path / "src", "src/lib.cpp")
    assert "from ._lib import" in after["src/lib/__init__.py"]


@pytest.mark.parametrize(
    "flags", ["'-O3 -std=c99'.split()", "('-O3', '-std=gnu99')", "['-O3', '-std=' + 'c11']"]
)
def test_the_c_standard_goes_wherever_it_stands(tmp_path, flags):
    ported(tmp_path, extension({"build.py": script(f"extra_compile_args={flags}")}))
    assert modules_built(tmp_path)[0]["extra_compile_args"] == ["-O3"]


@pytest.mark.parametrize("use", ["from build import ffi\nffi", "import build\nbuild.ffi"])
def test_another_script_that_starts_the_build_follows(tmp_path, use):
    ported(tmp_path, extension({"install.py": f"{use}.build()\n"}))
    assert [built["name"] for built in modules_built(tmp_path, "install.py")] == ["_ext.lib._lib"]


def test_a_binary_that_is_named_keeps_its_name(tmp_path):
    _, after = ported(tmp_path, extension({"MANIFEST.in": "include _ext/lib/_lib.so\n"}))
    assert "BuildExtension.with_options(no_python_abi_suffix=True)" in after["build.py"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"ffi = {CALL}\nffi.compile()", 3, "only cffi's object has `compile`"),
        (f"import json\ncreate_extension('lib', {LISTS}, **json.load(0))", 3, "cannot be told"),
        (f"import sys\ncreate_extension(sys.argv[1] + input(), {LISTS})", 3, "cannot be told"),
        (f"def make(name):\n    return create_extension(name, {LISTS})", 2, "cannot be told"),
        (f"import functools\nfunctools.partial(create_extension, 'lib')({LISTS})", 3, "cannot be"),
        ("s = ['src/lib.c']\ncreate_extension('lib', [s[0][:-1] + 'h'], s)", 3, "go wrong"),
        (
            f"import torch\nif torch.__version__.startswith('0.4'):\n    {CALL}.build()",
            4,
            "this far",
        ),
        (
            f"import torch\nif torch.__version__[0] != '0':\n    raise OSError\n{CALL}",
            5,
            "this far",
        ),
        (f"import torch\nassert torch.__version__.startswith('0.4')\n{CALL}", 4, "this far"),
        (
            "import os\nos.execlp('sh', 'sh', '-c', 'nvcc -c k.cu')\n"
            f"create_extension('lib', {LISTS}, extra_objects=['k.o'])",
            3,
            "runs nvcc itself",
        ),
    ],
)
def test_what_cannot_be_told_or_kept_is_refused_at_its_line(tmp_path, text, line, cause):
    found = refused(tmp_path, extension({"build.py": f"{IMPORT}{text}\n", "k.cu": KERNEL}))
    assert [(Path(f.path).name, f.line) for f in found] == [("build.py", line)]
    assert cause in found[0].message


MODERN = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(ext_modules=[CppExtension('new', ['new.cpp'])], cmdclass={'build_ext': BuildExtension})
"""
NEW = "#include <torch/extension.h>\nvoid f(at::Tensor x) { AT_CHECK(x.defined()); }\n"


def _indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "form",
    [
        "import torch\nif torch.__version__.startswith('0.'):\n{old}else:\n{new}",
        "import torch\nif int(torch.__version__.split('.')[0]) >= 1:\n{new}else:\n{old}",
        "try:\n{old}except ImportError:\n{new}",
    ],
)
def test_a_branch_for_old_pytorch_blocks_nothing_and_stays(tmp_path, form):
    text = form.format(old=_indented(f"{IMPORT}{CALL}.build()"), new=_indented(MODERN))
    files = extension({"setup.py": text, "new.cpp": NEW})
    del files["build.py"]
    write_files(tmp_path, files)
    result = migrate(tmp_path, apply=True, ignore="hazard")
    assert blockers(result) == []
    assert contents(tmp_path) == files | {"new.cpp": NEW.replace("AT_CHECK", "TORCH_CHECK")}


def test_a_dead_branch_whose_import_still_runs_is_a_blocker(tmp_path):
    text = f"import torch\n{IMPORT}if torch.__version__ < '1':\n    {CALL}\n{MODERN}"
    write_files(tmp_path, {"setup.py": text, "new.cpp": NEW})
    assert [f.rule for f in blockers(migrate(tmp_path, apply=True))] == ["torch-ffi"]


def test_each_script_of_a_folder_has_its_finding(tmp_path):
    result, _ = ported(tmp_path, extension({"more.py": script(name="more")}))
    found = [(Path(f.path).name, f.applied) for f in result.findings if f.rule == "torch-ffi"]
    assert found == [("build.py", True), ("more.py", True)]
    assert [Path(command).name for command in result.build_commands] == ["build.py", "more.py"]


@pytest.mark.parametrize("bad", [["build.py"], ["more.py"], ["build.py", "more.py"]])
def test_no_script_hides_another(tmp_path, bad):
    files = {"build.py": "_ext.lib", "more.py": "more"}
    files = {n: script(above="sources += ask()" * (n in bad), name=m) for n, m in files.items()}
    found = refused(tmp_path, extension(files))
    assert [Path(finding.path).name for finding in found] == ["build.py", "more.py"]
    assert [Path(f.path).name for f in found if "cannot be told" in f.message] == bad


def test_the_second_script_is_reported_when_it_alone_is_named(tmp_path):
    write_files(tmp_path, extension({"more.py": script(name="more")}))
    found = blockers(migrate(tmp_path / "more.py"))
    assert "more.py" in [Path(finding.path).name for finding in found]


def test_an_ffi_script_is_ported_beside_a_cpp_extension(tmp_path):
    stray = {"src/old.c": "#include <TH/TH.h>\nTHFloatLapack_mystery x;\n"}
    _, after = ported(tmp_path, extension({"setup.py": MODERN, "new.cpp": NEW, **stray}))
    assert "TORCH_CHECK" in after["new.cpp"]
    assert "at::Tensor" in after["src/lib.cpp"]


@pytest.mark.parametrize(
    "changed",
    [
        {"build.py": script(above="sources += ask()")},
        {"src/lib.c": "#include <TH/TH.h>\nint rank(THFloatTensor *x) { THFloatLapack_no(x); }\n"},
        {
            "setup.py": "import glob\n"
            + MODERN.replace("'new.cpp']", "'new.cpp'] + glob.glob('src/*.cpp')")
        },
        {"setup.py": MODERN.replace("'new'", "'_ext.lib'")},
    ],
)
def test_a_refused_ffi_script_does_not_hold_up_its_neighbour(tmp_path, changed):
    files = extension({"setup.py": MODERN, "new.cpp": NEW, **changed})
    write_files(tmp_path, files)
    result = migrate(tmp_path, apply=True, ignore="hazard")
    assert "torch-ffi" in [finding.rule for finding in blockers(result)]
    assert contents(tmp_path) == files | {"new.cpp": NEW.replace("AT_CHECK", "TORCH_CHECK")}


@pytest.mark.build
def test_modules_from_a_loop_build_and_compute(tmp_path):
    pytest.importorskip("torch")
    two = {
        "src/two.c": "int two(void) { return TWO; }\n",
        "MANIFEST.in": "include _ext/*/_two.so\n",
    }
    ported(tmp_path, extension({"build.py": LOOP, **OTHER, **two}))
    subprocess.run([sys.executable, tmp_path / "build.py"], check=True)
    code = "import torch; from _ext import lib, two; print(lib.rank(torch.ones(2, 3)), two.two())"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True
    )
    assert done.stdout.split() == [b"6", b"2"]
    assert (tmp_path / "_ext/two/_two.so").is_file()
