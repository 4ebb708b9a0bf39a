import random
import re

import pytest

from migrator import LeftAlone, Severity, migrate
from migrator.core.findings import Related
from migrator.reports import View, render
from migrator.reports.gfm import Escaper
from migrator.reports.style import Style
from tests.reports.consumers import AWKWARD, Page, everywhere, file_operations, verified
from tests.reports.results import change, finding, fixed, result


def page(outcome):
    report = render("markdown", outcome, View(Style(colour=True)))
    assert len(report.encode()) <= 65_536
    return Page(report)


def test_a_clean_run_is_only_the_verdict():
    assert page(result()).text.splitlines() == [
        "migrate-thc",
        "Nothing to do: checked 3 files.",
        "The code was only read: it was not built, imported, run or compared.",
    ]


@pytest.mark.parametrize(("text", "seen"), AWKWARD.items(), ids=range(len(AWKWARD)))
def test_sources_and_names_stay_text(text, seen):
    shown = page(everywhere(text))
    shown.assert_inert()
    assert shown.tags.count("details") == 2
    assert {f"src/{seen}.cpp:12", f"src/{seen}.cpp", f"{seen}\n"} <= set(shown.code)
    if "`" not in text:
        assert f"src/{seen}.cpp:3: before {seen} after" in shown.text


def test_no_mixture_of_punctuation_becomes_markup():
    pieces = [*"`*_~<>[]()!\\&#@$|:;.'-a1 ", "``", " ", "www.", "http://", "<b>", "GH-"]
    chance, markup = random.Random(0), Escaper(Style())
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        shown = Page(f"x {markup.prose(text)} x")
        shown.assert_inert()
        assert set(shown.tags) <= {"p", "code"}
        assert re.sub("[` \n]", "", shown.text) == re.sub("[` ]", "", f"x{text}x")


@pytest.mark.parametrize(
    ("message", "spans"),
    [
        ("`a`/`b` and `c`s, or `d`?", ["a", "b", "c", "d"]),
        ("call at::f(x) or (g_h(y)), not at::k(m(z)).", ["at::f(x)", "g_h(y)", "at::k(m(z))"]),
        ("undefined reference to `f_g' in `main`", ["`f_g'", "main"]),
        ("Use CHECK(false, f(a, b)) (or not).", ["CHECK(false, f(a, b))"]),
        ("`a`<T> and `x + y`", ["a<T>", "x + y"]),
        ("`$(shell x)` in ``b``", ["$(shell x)", "``b``"]),
    ],
)
def test_code_spans_close_where_they_should(message, spans):
    assert Page(f"x {Escaper(Style()).prose(message)}").code == spans


def test_a_cut_message_closes_its_span():
    shown = page(result(finding(message=f"see `{'a b ' * 400}c` here")))
    assert "`" not in shown.text
    assert any(code.startswith("a b a b") for code in shown.code)


def test_the_verdict_comes_first_then_blockers_hazards_and_diffs():
    chain = (Related("b.cpp", 4, "calls `f`"), Related("c.cpp", 5, "is built here"))
    hazard = finding(severity=Severity.HAZARD, message="too early", related=chain)
    kept = (LeftAlone("d.h", 2, "it is your own"),)
    shown = page(result(hazard, finding(), fixed(), changes=(change(),), left_alone=kept))
    in_order = [
        "would make 1 fix in 1 file, leaving 1 blocker and 1 hazard",
        "THGone was removed",
        "Help: Call something else.",
        "too early",
        "b.cpp:4: calls f",
        "c.cpp:5: is built here",
        "src/a.cpp (1 fix)",
        "-old\n+new\n",
        "d.h:2: it is your own",
    ]
    assert sorted(in_order, key=shown.text.index) == in_order
    assert "Cut" not in shown.text


def test_a_common_hazard_is_folded_only_when_it_is_frequent():
    found = [finding(rule="non-contiguous", severity=Severity.HAZARD, line=n) for n in range(1, 7)]
    assert "src/a.cpp:2" in page(result(*found[:2])).code
    assert "(6 places in 1 file: src/a.cpp (6))" in page(result(*found)).text


def test_new_renamed_and_deleted_files():
    text = page(file_operations()).text
    assert "Would change (3)" in text
    for part in ("src/old.cpp (was src/old.c)", "-int a;\n+long a;", "src/new.h (new file)"):
        assert part in text
    assert "make.sh (deleted)" in text


def test_verification():
    assert "Verification passed" in page(verified(imported=True)).text
    text = page(verified(imported=False)).text
    assert text.split("\n")[1].startswith("Verification failed: the code builds, but does not")
    assert "ops._C: compiled, 1 of 1 .cu file compiled, did not import" in text
    assert "No numbers were checked" in text


def test_a_long_report_fits_and_counts_what_it_cut():
    blockers = [finding(line=n, message="𐐀" * 90) for n in range(1, 901)]
    hazard = finding(severity=Severity.HAZARD, message="the only hazard")
    huge = change(b"a\n" * 40_000, b"b\n" * 40_000, "huge.cu")
    shown = page(result(*blockers, hazard, changes=(huge, change())))
    cut = int(re.search(r"Still blocking: (\d+) findings", shown.text)[1])
    assert 100 < shown.text.count("blocker some-rule") == 900 - cut
    assert "Would change: 1 file (huge.cu)" in shown.text
    assert "the only hazard" in shown.text
    assert "-old\n+new" in shown.text


def test_it_fits_whatever_is_long():
    long = "`\U000e0001@ " * 30_000
    shown = page(everywhere(long))
    shown.assert_inert()
    assert "Cut to fit" in shown.text
    page(result(left_alone=tuple(LeftAlone(f"{long}{n}", 0, long) for n in range(3))))


def test_a_real_run(copy_sample):
    outcome = migrate(copy_sample("box_ops"))
    shown = page(outcome)
    shown.assert_inert()
    assert shown.tags.count("details") == len(outcome.changes) > 1
