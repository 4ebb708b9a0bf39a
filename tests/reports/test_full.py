import os
import re
import subprocess
from dataclasses import replace

import pytest

from migrator import LeftAlone, Related, Severity
from migrator.catalogue.entries import Rule
from migrator.reports import View, full
from migrator.reports.style import Style
from tests.reports.results import change, finding, fixed, result

RULES = {"rename": Rule("rename", "names", Severity.BLOCKER, "Use the new name", "Why.", "1.11")}


def report(outcome, *arguments, **style):
    return full.render(replace(outcome, rules=RULES), View(Style(**style), arguments=arguments))


def frame(**fields):
    lines = report(result(finding(**fields))).splitlines()
    return [line.partition("| ")[2] for line in lines if "| " in line]


EVERYTHING = result(
    fixed(rule="rename"),
    fixed(rule="rename", line=13),
    finding(severity=Severity.DEPRECATED, source_line="", help=""),
    finding(severity=Severity.HAZARD, fix="unsafe", related=(Related("b.h", 7, "defined here"),)),
    finding(),
    changes=(change(), change(None, path="helper.h")),
    left_alone=(
        *(LeftAlone("src/a.cpp", line, "not a tensor") for line in range(1, 9)),
        LeftAlone("build", 0, "build output"),
    ),
    build_commands=("pip install ./ext",),
)
EXPECTED = """\
Dry run: would make 2 fixes in 2 files, leaving 1 blocker, 1 hazard and 1 other finding.
The code was only read: it was not built, imported, run or compared.

Blocking, and explained after the diff:
  src/a.cpp:12: `THGone` was removed

--- a/src/a.cpp
+++ b/src/a.cpp
@@ -1 +1 @@
-old
+new

--- /dev/null
+++ b/helper.h
@@ -0,0 +1 @@
+new

Would change (2 files)
  src/a.cpp
     2  rename  Use the new name
  helper.h (new file)

Left alone on purpose (9)
  not a tensor
    src/a.cpp:1, 2, 3, 4, 5 and 3 more
  build output
    build

Still blocking (1)

blocker[some-rule]: `THGone` was removed
  --> src/a.cpp:12:3
   |
12 |   THGone(x);
   |   ^^^^^^
help: Call something else.

Hazards (1)

hazard[some-rule]: `THGone` was removed
  --> src/a.cpp:12:3
   |
12 |   THGone(x);
   |   ^^^^^^
note: b.h:7: defined here
help: Call something else.
note: --unsafe-fixes has a fix for this, which changes behaviour

Other findings (1)

deprecated[some-rule]: `THGone` was removed
  --> src/a.cpp:12:3

Next:
  1. Write the changes:
       migrate-thc 'my ext' --apply
  2. Add --unsafe-fixes to include 1 fix that changes behaviour on purpose.
  3. Deal with the 1 blocker above; `help:` says how.
  4. Review the 1 hazard above: such code builds, but may crash or give wrong numbers.
  5. To build it and import it in a throwaway copy (--python EXE says whose PyTorch to use):
       migrate-thc 'my ext' --verify
  6. Build against your PyTorch:
       pip install ./ext
  7. Or have it built, installed and imported:
       migrate-thc 'my ext' --apply --install

Dry run: would make 2 fixes in 2 files, leaving 1 blocker, 1 hazard and 1 other finding.
The code was only read: it was not built, imported, run or compared.
"""


def test_a_dry_run_with_everything():
    assert report(EVERYTHING, "my ext") == EXPECTED


def test_colour_adds_nothing_but_colour():
    coloured = report(EVERYTHING, "my ext", colour=True)
    assert "\x1b[31m-old\x1b[0m\n\x1b[32m+new\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == EXPECTED


def test_after_apply_there_is_no_diff_and_no_apply_command():
    text = report(result(fixed(), changes=(change(),), applied=True, build_commands=("make",)))
    assert text.startswith("Made 1 fix in 1 file, which leaves no known blockers.\n")
    assert "\nChanged (1 file)\n" in text
    assert "       make\n" in text
    assert not re.search("@@|--apply\n|--unsafe-fixes", text)


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({}, "Nothing to do: checked 3 files."),
        ({"left_alone": (LeftAlone("a.cpp", 3, "why"),)}, "Nothing to do: checked 3 files."),
        ({"left_alone": (LeftAlone("build", 0, "why"),)}, "Skipped build;"),
        ({"files_checked": 0}, "found no sources"),
        ({"errors": ("boom",)}, "Incomplete: 1 internal error"),
    ],
)
def test_nothing_to_do_is_one_honest_line(fields, line):
    [only] = report(result(**fields)).splitlines()
    assert line in only


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_diff_is_decoded(encoding):
    before, after = (f"// 中文\r\n{word}\r\n".encode(encoding) for word in ("old", "new"))
    text = report(result(fixed(), changes=(change(before, after),)))
    assert "@@\n // 中文\n-old\n+new\n\n" in text


def test_sources_and_names_cannot_drive_the_terminal():
    nasty = "\x1b[2J\x07\x9b\u202e\udcff\r\n"
    shown = r"\x1b[2J\x07\x9b\u202e\xff\r\n"
    outcome = result(
        fixed(path=nasty, message=nasty),
        finding(path=nasty, message=nasty, help=nasty + "x", source_line=nasty + "x"),
        finding(related=(Related(nasty, 1, nasty),)),
        changes=(change(b"\x1b]0;title\x07\n", path=nasty),),
        left_alone=(LeftAlone(nasty, 1, nasty),),
        build_commands=(nasty,),
    )
    text = report(outcome, nasty)
    assert text.replace("\n", "").isprintable()
    assert f"--> {shown}:12:3" in text


@pytest.mark.parametrize(
    ("line", "shown", "indent"),
    [
        ("\t\tTHGone", "        THGone", 8),
        ("中文THGone", "中文THGone", 4),
        ("\a THGone", r"\x07 THGone", 5),
    ],
)
def test_carets_stay_under_their_text(line, shown, indent):
    assert frame(source_line=line) == [shown, " " * indent + "^^^^^^"]


def test_carets_of_a_finding_that_spans_lines_or_is_empty():
    assert frame(end_line=14, end_column=1)[1] == "  ^^^^^^^^^^"
    assert frame(end_column=3)[1] == "  ^"


def test_a_very_long_line_is_cut_around_the_finding():
    line = "x" * 5000 + "THGone" + "y" * 5000
    code, carets = frame(source_line=line, column=5001, end_column=5007)
    assert len(code) < 200
    assert code.index("THGone") == carets.index("^^^^^^")


@pytest.mark.parametrize("argument", ["it's $HOME *", "核", "a\n'\\\x1b1", "\udce9"])
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_shell_reads_the_apply_command_back_exactly(argument, encoding):
    text = report(result(fixed(), changes=(change(),)), "--", argument, encoding=encoding)
    [command] = re.findall(r"migrate-thc .*", text)
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"])
    assert words.split(b"\0")[:-1] == [b"migrate-thc", b"--apply", b"--", os.fsencode(argument)]
