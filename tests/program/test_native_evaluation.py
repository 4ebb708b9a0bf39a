from migrator.program.builds.native.commands import evaluated
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.project import Project
from migrator.sources.source import Source
from migrator.syntax.scripts import Script


def test_a_makefile_is_evaluated_again_only_when_what_it_includes_has_changed(tmp_path):
    path = tmp_path / "flags.mk"
    path.write_text("FLAGS = -O1\n")
    text = "include flags.mk\nall:\n\tnvcc $(FLAGS)\n"
    makefile = Script(Source(tmp_path / "Makefile", text))

    def beside(included):
        return evaluated(Project({}, {}, ClangWorker(), {path: included}), makefile)

    first = Script(Source.read(path))
    assert beside(first) is beside(first)
    command = beside(Script(Source(path, "FLAGS = -O2\n"))).commands[-1]
    assert [word.text for word in command.words] == ["nvcc", "-O2"]
