import json
import os
import pty
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from migrator import Severity, migrate
from migrator.core.verification import (
    Build,
    CommandRun,
    Comparison,
    FunctionCheck,
    FunctionComparison,
    Installation,
    ModuleImport,
    ScriptInstall,
    Verification,
)
from migrator.reports import FORMATS, View, render
from tests.reports.consumers import AWKWARD, Page, commands, everywhere
from tests.reports.results import change, finding, fixed, result

BUILD = Build("ops._C", "setup.py", True, (), (), True)
IMPORTED = Verification("python", "2.14.1", None, (BUILD,))
RUN = CommandRun("pytest", 0, (FunctionCheck("ops._C", "nms", 9, 3, ("strides",)),), ("iou",))
SAME = Comparison("old/python", "1.1.0", (FunctionComparison("ops._C", "nms", 3),))
UNPROBED = FunctionCheck("ops._C", "f", 1, 0)
RANDOM = FunctionComparison("ops._C", "noise", 0, reason="it is random")
INSTALLED = Installation("env/python", "2.14.1", (ScriptInstall("setup.py", "installed"),))


def ported(**fields):
    return result(fixed(), changes=(change(),), build_commands=("pip install ./ext",), **fields)


def verdict(outcome):
    return json.loads(render("json", outcome, View()))["verdict"]


def opening(form, outcome):
    """What a reader of that format meets first."""
    report = render(form, outcome, View())
    if form == "json":
        assert list(json.loads(report))[:2] == ["schema", "verdict"]
        return " ".join(map(str, json.loads(report)["verdict"].values()))
    if form == "sarif":
        [invocation] = json.loads(report)["runs"][0]["invocations"]
        return invocation["toolExecutionNotifications"][0]["message"]["text"]
    if form == "rdjson":
        return Page(json.loads(report)["diagnostics"][0]["message"]).text
    if form == "github":
        return commands(report)[0].message
    if form == "html":
        return re.sub("<.*?>", " ", report.partition("<main>")[2].partition("</div>")[0]).strip()
    return Page(report).text.removeprefix("migrate-thc\n") if form == "markdown" else report


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_leads_with_the_verdict_and_its_reach(form):
    assert " ".join(opening(form, ported()).split()).startswith(
        "Dry run: would make 1 fix in 1 file, leaving no known blockers. "
        "The code was only read: it was not built, imported, run or compared."
    )
    assert "--verify" in opening(form, ported())


@pytest.mark.parametrize(
    ("fields", "reach", "extent", "option"),
    [
        ({}, "imported", "read, built and imported, but not run or compared.", "--run"),
        (
            {"run": replace(RUN, functions=(UNPROBED,))},
            "imported",
            "not run",
            "calls the extension",
        ),
        ({"run": RUN}, "run", "not compared. The command never called 1 function.", "--against"),
        ({"run": RUN, "comparison": SAME}, "compared", "3 calls gave the same results", None),
        ({"comparison": replace(SAME, never_called=("a",))}, "compared", "never called 1", None),
        (
            {"comparison": replace(SAME, functions=(*SAME.functions, RANDOM))},
            "compared",
            "1 function could not be compared.",
            None,
        ),
        (
            {"run": replace(RUN, functions=(*RUN.functions, UNPROBED))},
            "run",
            "1 function could not be probed.",
            "--against",
        ),
    ],
)
def test_each_step_names_the_next(fields, reach, extent, option):
    said = verdict(ported(verification=replace(IMPORTED, **fields)))
    assert (said["reach"], said["installed"]) == (reach, False)
    assert extent in said["extent"]
    assert option in said["next"] if option else said["next"] is None


@pytest.mark.parametrize(
    ("fields", "reach", "cause"),
    [
        ({"failed_scripts": ("a.py",)}, "read", "the code does not build"),
        ({"builds": (replace(BUILD, cuda_missing=("a.cu",)),)}, "read", "the build left out CUDA"),
        ({"modules": (ModuleImport("a", "a.py", "failed"),)}, "built", "1 of the project's"),
        ({"run": replace(RUN, functions=())}, "imported", "the command called nothing"),
        ({"run": replace(RUN, status=3)}, "imported", "the command exited with status 3"),
        (
            {"run": replace(RUN, functions=(replace(RUN.functions[0], failed=("strides",)),))},
            "imported",
            "1 function failed a probe",
        ),
        ({"run": RUN, "comparison": replace(SAME, functions=())}, "run", "no call could be"),
    ],
)
def test_a_failure_comes_before_no_known_blockers(fields, reach, cause):
    said = verdict(ported(verification=replace(IMPORTED, **fields)))
    assert said["summary"].startswith(f"Verification failed: {cause}")
    assert (said["reach"], said["next"]) == (reach, None)


def test_an_infinite_error_is_still_json():
    wrong = replace(SAME, functions=(FunctionComparison("ops._C", "nms", 3, 1, float("inf")),))
    outcome = ported(verification=replace(IMPORTED, run=RUN, comparison=wrong))
    report = json.loads(render("json", outcome, View()), parse_constant=pytest.fail)
    assert report["verification"]["comparison"]["functions"][0]["largest_error"] is None
    assert "nms: 1 of 3 calls differed, largest error inf" in render("full", outcome, View())


@pytest.mark.parametrize("form", ["full", "markdown", "html", "json"])
def test_the_build_commands_are_shown_until_it_is_installed(form):
    idle = result(build_commands=("pip install ./ext",))
    failed = replace(INSTALLED, scripts=(ScriptInstall("setup.py", "failed"),))
    assert "pip install ./ext" in render(form, idle, View())
    assert "pip install ./ext" in render(form, replace(idle, installation=failed), View())
    report = render(form, replace(idle, installation=INSTALLED), View())
    assert "pip install" not in report
    assert "It was installed into env/python." in report


@pytest.mark.parametrize(
    ("scripts", "ending"),
    [
        ([ScriptInstall("a", "installed", in_place=True)], "It was built in place for env/python."),
        (
            [ScriptInstall("a", "installed"), ScriptInstall("b", "withheld")],
            "The code was not run or compared. Only a part was installed into env/python.",
        ),
        ([ScriptInstall("a", "failed")], "not run or compared. Nothing was installed."),
        (
            [ScriptInstall("a", "withheld")],
            "it was not built, imported, run or compared. Nothing was installed.",
        ),
    ],
)
def test_the_verdict_says_what_an_install_did(scripts, ending):
    outcome = result(installation=replace(INSTALLED, scripts=tuple(scripts)))
    assert json.loads(render("json", outcome, View()))["verdict"]["extent"].endswith(ending)


@pytest.mark.parametrize(
    ("given", "fields", "expected"),
    [
        ("ext --fix --python=p", {}, "ext --python=p --verify"),
        ("--verify -- -x", {"verification": IMPORTED}, "--verify --run YOUR_TEST_COMMAND -- -x"),
        (
            "ext --apply --verify --run 'a b'",
            {"verification": replace(IMPORTED, run=RUN)},
            "ext --verify --run 'a b' --against OLD_PYTHON",
        ),
        (
            "ext --run t --against old --record r.zip",
            {"recording": "r.zip"},
            "ext --run t --verify --against r.zip",
        ),
    ],
)
def test_the_next_check_repeats_the_users_command(given, fields, expected):
    report = render("full", ported(**fields), View(arguments=tuple(shlex.split(given))))
    assert f"       migrate-thc {expected}\n" in report


def with_every_stage(text):
    function = FunctionCheck(text, text, 2, 0, (text,), (text,), text)
    done = replace(
        IMPORTED,
        modules=(ModuleImport(text, text, "unchecked", text),),
        run=CommandRun(text, 1, (function,), (text,)),
        comparison=Comparison(text, "1.1", (FunctionComparison(text, text, 0, reason=text),)),
    )
    put = Installation(text, "2.14", (ScriptInstall(text, "installed", (text,), text),), (text,))
    outcome = everywhere(text)
    context = change(f"  {text}\nold\n".encode(errors="surrogateescape"), b"", text)
    context = replace(context, after=context.before.replace(b"old", b"new"))
    return replace(
        outcome,
        findings=(*outcome.findings, finding(path=text, help=f"Output:\n{text}")),
        changes=(context,),
        verification=done,
        installation=put,
        recording=text,
        advice=(text,),
        build_commands=(text,),
    )


@pytest.mark.parametrize(("text", "seen"), AWKWARD.items(), ids=range(len(AWKWARD)))
def test_the_users_text_stays_text(text, seen):
    outcome = with_every_stage(text)
    Page(render("markdown", outcome, View())).assert_inert()
    for entry in json.loads(render("rdjson", outcome, View()))["diagnostics"]:
        Page(entry["message"]).assert_inert()
    assert any(f"Command: {seen}" in c.message for c in commands(render("github", outcome, View())))
    assert "<img" not in render("html", outcome, View())
    for form in ("full", "concise"):
        report = render(form, outcome, View(arguments=(text,)))
        assert report.replace("\n", "").isprintable()
        assert not re.search(r"^\s*::|##\[", report, re.MULTILINE)


def test_blockers_are_named_before_a_long_diff_and_explained_after_it():
    long = change(b"a\n" * 500, b"b\n" * 500)
    lines = render("full", result(fixed(), finding(), changes=(long,)), View()).splitlines()
    assert "  src/a.cpp:12: `THGone` was removed" in lines[:6]
    assert "help: Call something else." in lines[-12:]
    assert lines[-2:] == lines[:2]


def test_many_hazards_of_a_kind_fold_only_for_people():
    many = [
        finding(rule="default-stream", severity=Severity.HAZARD, path=f"{n % 4}.cu", line=n)
        for n in range(1, 41)
    ]
    outcome = result(*many, finding(rule="init-order", severity=Severity.HAZARD))
    report = render("full", outcome, View())
    [line] = re.findall(r".*default-stream.*", report)
    assert line.endswith("(40 places in 4 files)")
    assert "--> src/a.cpp:12:3" in report
    assert "--output-format concise" in report
    assert render("concise", outcome, View()).count("default-stream") == 40
    assert len(json.loads(render("sarif", outcome, View()))["runs"][0]["results"]) == 41


def test_a_dry_run_counts_what_apply_counts(tmp_path):
    source = tmp_path / "ops.cpp"
    source.write_text(
        "#include <torch/extension.h>\n"
        "void f(at::Tensor x, at::Tensor y) {\n"
        '  TORCH_CHECK(x.type() == y.type(), "types differ");\n'
        "}\n"
    )
    dry, applied = migrate(source), migrate(source, apply=True)
    assert len(dry.findings) == len(applied.findings) == 2


@pytest.mark.parametrize("options", [[], ["--diff"], ["--output-format", "json"], ["-o", "report"]])
def test_a_terminal_shows_the_verdict_last(tmp_path, options):
    (tmp_path / "a.cpp").write_text('#include <ATen/ATen.h>\nvoid f() { AT_CHECK(1, "a"); }\n')
    terminal, device = pty.openpty()
    command = [sys.executable, "-m", "migrator", "--select", "at-check", *options]
    environment = os.environ | {"NO_COLOR": "1"}
    subprocess.run(command, cwd=tmp_path, env=environment, stdout=device, stderr=device)
    os.write(device, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(terminal, 65536)
    os.close(device)
    os.close(terminal)
    assert " ".join(shown[:-1].decode().split()).endswith(
        "leaving no known blockers. "
        "The code was only read: it was not built, imported, run or compared."
    )
