import pytest
from click.testing import CliRunner

from migrator import Severity
from migrator.catalogue.entries import Example, HeaderMove, Removed, Rewrite, Rule
from migrator.cli import main
from migrator.reports.explain import explain, list_rules
from migrator.reports.reference import reference
from migrator.reports.style import Style

RULE = Rule(
    name="old-call",
    family="calls",
    severity=Severity.BLOCKER,
    summary="Replace data<T>",
    why="It is gone, as is `THC<T>`.",
    versions="Removed in 1.11",
    rewrites=(Rewrite("Old($state, $n)", "fresh($n)"),),
    headers=(HeaderMove(("TH/*",), ("new.h",), only_for=("X",)), HeaderMove(("a.h",), manual="Go")),
    removed=(Removed("Foo|Bar", "Use Baz.", scope="at"),),
    examples=(
        Example("int n;\nOld(s, n);\n", "int n;\nfresh(n);\n"),
        Example("mine::Old(s, n);", note="not the same function"),
        Example("&Old;", reported=True),
    ),
)
QUIET = Rule("quiet", "looks", Severity.STYLE, "Tidy up", "Why.", "Any")


@pytest.mark.parametrize("text", [explain(RULE, Style()), reference([RULE])], ids=["cli", "docs"])
def test_the_whole_entry_is_shown(text):
    for part in (RULE.why, RULE.versions, "Old($state, $n)", "fresh($n)", "TH/*", "new.h", "Go"):
        assert part in text
    for part in ("- Old(s, n);", "+ fresh(n);", "Left alone: not the same", "Reported", "Use Baz."):
        assert part in text


def test_the_list_says_what_happens_by_default():
    assert list_rules([RULE, QUIET], Style()) == (
        "calls\n  old-call  blocker     partly fixed  Replace data<T>\n\n"
        "looks\n  quiet     style       off           Tidy up\n"
    )


def test_cxx_is_not_taken_for_markdown():
    text = reference([RULE, QUIET])
    assert (
        "| [old-call](#old-call) | calls | blocker | partly fixed | Replace data\\<T> |\n" in text
    )
    assert "| `Foo\\|Bar` in `at` | Use Baz. |\n" in text
    assert "\n### old-call\n" in text


@pytest.mark.parametrize(
    ("asked", "action", "sentence"),
    [
        ("thc-check", "fixed", "`--apply` makes it."),
        ("th-tensor", "partly fixed", "fixes some cases, and reports the others."),
        ("warp-intrinsic", "partly fixed", "Some of those have a fix with `--unsafe-fixes`."),
        ("dynamic-global", "reported", "Only with `--unsafe-fixes`"),
        ("gil-wait", "reported", "None."),
        ("integer-division", "fixed", "(`--from-torch`)"),
        ("at-assert", "off", "only with `--extend-select at-assert`"),
        ("THC/THC.h", "fixed", "`--apply` makes it."),
        ("THC/THCSortUtils.cuh", "reported", "None."),
    ],
)
def test_explain_says_when_a_fix_is_made(asked, action, sentence):
    text = " ".join(CliRunner().invoke(main, ["--isolated", "--explain", asked]).stdout.split())
    assert f"; {action} by default" in text
    assert sentence in text.partition("Fix: ")[2]
