import pytest

from migrator.engine.workspace import Workspace
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.cxx.linking import binaries, definitions
from migrator.program.discovery import discover
from migrator.program.project import Project
from tests.support.migration import TORCH, write_files

SCRIPT = "from torch.utils.cpp_extension import CUDAExtension\n"
GLOB = SCRIPT + "CUDAExtension('ops', glob('**/*.c*'))\n"
BINDING = TORCH + 'void run();\nPYBIND11_MODULE(ops, m) { m.def("run", &run); }\n'
RUN = TORCH + "void run() {}\n"


def project_of(folder, files):
    write_files(folder, files)
    workspace = Workspace(discover([folder], [], force_exclude=False))
    return Project(workspace.units, workspace.extensions, ClangWorker())


def linked_with(folder, files, name="bind.cpp"):
    project = project_of(folder, files)
    return [
        {root.path.relative_to(folder).as_posix() for root in binary.roots}
        for binary in binaries(project, project.units[folder / name])
    ]


@pytest.mark.parametrize(
    "other",
    [
        TORCH + "int main() {}\n",
        '#include "tensorflow/core/framework/op.h"\nvoid compute() {}\n',
        RUN,
    ],
    ids=["program", "other-framework", "spare-copy"],
)
def test_a_search_does_not_link_what_cannot_belong(other, tmp_path):
    files = {"setup.py": GLOB, "bind.cpp": BINDING, "run.cu": RUN, "spare/other.cu": other}
    assert linked_with(tmp_path, files) == [{"bind.cpp", "run.cu"}]


def test_a_file_that_the_script_leaves_out_is_not_linked(tmp_path):
    script = SCRIPT + "CUDAExtension('ops', ['bind.cpp', 'run.cu'])  # 'old.cu'\n"
    files = {"setup.py": script, "bind.cpp": BINDING, "run.cu": RUN, "old.cu": RUN}
    assert linked_with(tmp_path, files, "old.cu") == []


@pytest.mark.parametrize(
    "script",
    [
        "CUDAExtension('ops', ['bind.cpp'], extra_link_args=['run.o'])",
        "CUDAExtension('ops', ['bind.cpp'], libraries=['run'])",
        "ops = CUDAExtension('ops', ['bind.cpp'])\nadd_kernels(ops)",
        "CUDAExtension('ops', ['bind.cpp'])\nclass Command(build_ext):\n"
        "    def build_extension(self, ext):\n        ext.sources.append('run.cu')",
    ],
)
def test_what_no_listed_file_defines_is_linked_in_another_way(script, tmp_path):
    files = {"setup.py": SCRIPT + script, "bind.cpp": BINDING, "run.cu": RUN, "spare.cu": TORCH}
    assert linked_with(tmp_path, files) == [{"bind.cpp", "run.cu"}]


def test_the_scripts_lists_decide_between_namesakes(tmp_path):
    script = SCRIPT + (
        "CUDAExtension('one', ['bind.cpp', f'{here}/y/run.cu'])\n"
        "CUDAExtension(name='two', sources=['other.cpp', 'x/run.cu'])\n"
    )
    sources = {"bind.cpp": BINDING, "other.cpp": BINDING, "x/run.cu": RUN, "y/run.cu": RUN}
    assert linked_with(tmp_path, {"setup.py": script, **sources}) == [{"bind.cpp", "y/run.cu"}]


def test_lists_without_a_binding_stay_apart(tmp_path):
    script = SCRIPT + "CUDAExtension('one', ['a.cu'])\nCUDAExtension('two', ['b.cu'])\n"
    files = {"setup.py": script, "a.cu": TORCH, "b.cu": TORCH}
    assert linked_with(tmp_path, files, "a.cu") == [{"a.cu"}]


@pytest.mark.parametrize("more", [" + kernels", ", extra_objects=['run.o']"])
def test_a_list_that_is_added_to_takes_what_it_calls(more, tmp_path):
    script = SCRIPT + f"CUDAExtension('ops', ['bind.cpp']{more})\n"
    files = {"setup.py": script, "bind.cpp": BINDING, "run.cu": RUN}
    assert linked_with(tmp_path, files) == [{"bind.cpp", "run.cu"}]


def test_a_list_that_is_added_to_takes_nothing_from_another_list(tmp_path):
    script = SCRIPT + "CUDAExtension('a', ['bind.cpp'] + more)\nCUDAExtension('b', ['run.cu'])\n"
    files = {"setup.py": script, "bind.cpp": BINDING, "run.cu": RUN}
    assert linked_with(tmp_path, files) == [{"bind.cpp"}]


def test_a_method_of_another_class_is_not_what_is_called(tmp_path):
    script = SCRIPT + "CUDAExtension('ops', ['bind.cpp'] + kernels)\n"
    files = {"setup.py": script, "bind.cpp": BINDING, "plugin.cpp": "void Plugin::run() {}"}
    assert linked_with(tmp_path, files) == [{"bind.cpp"}]


def test_a_search_links_a_file_that_nothing_calls(tmp_path):
    files = {"setup.py": GLOB, "python/bind.cpp": BINDING, "ops/register.cpp": TORCH}
    assert linked_with(tmp_path, files, "ops/register.cpp") == [set(files) - {"setup.py"}]


def test_definitions_come_from_one_binary(tmp_path):
    script = SCRIPT + "CUDAExtension('ops', ['bind.cpp', 'run.cu'])\n"
    files = {"setup.py": script, "bind.cpp": BINDING, "run.cu": RUN, "old.cu": RUN}
    project = project_of(tmp_path, files)
    (binary,) = binaries(project, project.units[tmp_path / "bind.cpp"])
    assert [f.unit.path.name for f in definitions(project, binary, "run")] == ["run.cu"]
