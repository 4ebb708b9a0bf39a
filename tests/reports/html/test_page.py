"""What the page says, read without a browser."""

import pytest
from click.testing import CliRunner

from migrator import Build, FileChange, Reason, Severity, Verification, migrate
from migrator.cli import main
from migrator.reports import View, render
from migrator.reports.html.alignment import aligned, differences
from migrator.reports.style import Style
from tests.reports.results import change, finding, fixed, result
from tests.support.migration import TORCH, write_files
from tests.support.pages import parsed, texts

OLD = (
    TORCH
    + """\
#include <THC/THC.h>
extern THCState* state;

float first(at::Tensor x) {
  AT_CHECK(x.dim() == 1, "a vector");
  int unchanged = 0;
  return x.data<float>()[unchanged];
}
"""
)


def page(outcome):
    return parsed(render("html", outcome, View()))


def test_a_clean_run_has_no_filters_and_no_empty_sections():
    tree = page(result())
    assert texts(tree, ".//h1") == ["Nothing to do: checked 3 files."]
    assert tree.find(".//section") is None
    assert tree.find(".//form") is None


def test_the_terminal_has_no_say_in_the_page():
    outcome = result(fixed(message="größe"), changes=(change(),))
    report = render("html", outcome, View(Style(colour=True, encoding="ascii")))
    assert report == render("html", outcome, View())
    assert report.isascii()


@pytest.mark.parametrize("apply", [False, True])
def test_each_edit_has_its_own_reason(tmp_path, apply):
    write_files(tmp_path, {"a.cpp": OLD})
    tree = page(migrate(tmp_path, apply=apply, ignore=["hazard"]))
    reasons = {
        line.strip(): [p.get("data-rule") for p in edit.findall(".//p[@data-rule]")]
        for edit in tree.findall(".//div[@class='run edit']")
        for line in texts(edit, ".//del")
    }
    assert reasons["#include <THC/THC.h>"] == ["thc-header"]
    assert reasons["extern THCState* state;"] == ["thc-state"]
    assert reasons['AT_CHECK(x.dim() == 1, "a vector");'] == ["at-check"]
    assert reasons["return x.data<float>()[unchanged];"] == ["tensor-data"]
    assert ("Changes made" if apply else "Changes to make") in texts(tree, ".//h2")


def test_each_extension_has_its_own_numbers(tmp_path, monkeypatch):
    script = "from torch.utils import cpp_extension\n"
    sources = {"one/a.cpp": OLD, "one/two/b.cpp": TORCH + "void f() { THFloatLapack_gesv(); }\n"}
    write_files(tmp_path, sources | {"one/setup.py": script, "one/two/setup.py": script})
    monkeypatch.chdir(tmp_path)
    rows = page(migrate(".", ignore=["hazard"])).findall(".//tbody/tr")
    assert [texts(row, "*") for row in rows] == [
        ["one/ setup.py", "2", "1", "4", "0", "0", "0"],
        ["one/two/ setup.py", "2", "0", "0", "1", "0", "0"],
    ]


def test_new_renamed_and_deleted_files():
    old = change(b"same\nold\n", None, "a.c")
    renamed = FileChange("a.cpp", old.location.with_name("a.cpp"), None, b"same\nnew\n", old)
    others = change(None, b"born\n", "b.h"), change(b"gone\n", None, "c.h"), change(None, b"", "e")
    files = page(result(changes=(renamed, old, *others))).findall(".//details")
    assert [
        [texts(file, path) for path in (".//span[@class='badge']", ".//del", ".//ins")]
        for file in files
    ] == [
        [["was a.c"], ["old"], ["new"]],
        [["new file"], [], ["born"]],
        [["deleted"], ["gone"], []],
        [["new file"], [], []],
    ]


@pytest.mark.parametrize("imported", [True, False])
def test_verification_is_part_of_the_verdict(imported):
    build = Build("ext._C", "setup.py", True, ("a.cu",), (), imported)
    tree = page(result(verification=Verification("python", "2.14.1", "13.0", (build,))))
    assert texts(tree, ".//h1")[0].startswith(
        "Nothing to fix" if imported else "Verification failed"
    )
    stages = f"compiled, 1 of 1 .cu file compiled, {'imported' if imported else 'did not import'}"
    assert texts(tree, ".//li")[0] == f"setup.py: ext._C: {stages}"


def test_an_internal_error_is_owned_up_to():
    tree = page(result(finding(severity=Severity.STYLE), errors=("a.cpp: it broke",)))
    assert "error: a.cpp: it broke" in texts(tree, ".//div[@class='verdict blocker']/p")


def test_the_command_draws_an_initialisation_order_hazard(copy_sample, tmp_path):
    report = tmp_path / "report.html"
    arguments = [str(copy_sample("clip_log")), "--output-format", "html", "-o", str(report)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    (graph,) = parsed(report.read_text()).findall(".//svg")
    assert texts(graph, "g[@class='lane']/text") == ["counter.cpp", "events.cpp"]
    lanes = [float(lane.get("x")) for lane in graph.findall("g[@class='lane']/rect")]
    steps = [step for step in graph if step.get("class").startswith("step")]
    assert [(s.findtext("text"), float(s.find("rect").get("x")) > lanes[1]) for s in steps] == [
        ("install_counter runs at load", False),
        ("constructs InstallCounter", False),
        ("uses on_clip", False),
        ("on_clip is constructed here, at load", True),
    ]


def test_a_line_faces_the_one_that_it_became():
    rows = aligned(["gone();", "check(a, b);"], ["CHECK(a, b);"], [])
    assert [row.new and row.new.text for row in rows] == [None, "CHECK(a, b);"]


def test_a_reason_finds_its_edit_among_equal_lines():
    for line in (1, 2):
        reason = Reason("rule", Severity.BLOCKER, "why", False, range(line, line + 1), range(0))
        rows = aligned(["init();", "init();", "end"], ["init();", "end"], [reason])
        assert [row.is_changed for row in rows if row.reasons] == [True]


def test_only_the_words_that_differ_are_marked():
    old, new = differences("p = x.data<T>();", "p = x.data_ptr<T>();")
    assert [text for differs, text in (*old, *new) if differs] == ["data", "data_ptr"]
