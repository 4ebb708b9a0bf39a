"""The page in a real browser, opened as a local file."""

import pytest

from migrator import ExtensionFiles, FileChange, LeftAlone, Reason, Related, Severity
from migrator.reports import View, render
from tests.reports.results import change, finding, fixed, result
from tests.support import browser

pytestmark = [
    pytest.mark.skipif(not browser.program(), reason=browser.MISSING),
    pytest.mark.xdist_group("browser"),
]

AWKWARD = "</script><b id=\"made\" x='y'>&amp;\n\x1b[31m\u202e\udcff größe"
SPELT_OUT = "</script><b id=\"made\" x='y'>&amp;\\n\\x1b[31m\\u202e\\xff größe"


def edited(path, rule, severity, before=b"old();\n", message="why"):
    reason = Reason(rule, severity, message, False, range(1, 2), range(1, 2))
    return FileChange(path, change(path=path).location, before, b"new();\n", reasons=(reason,))


def race(path="src/a.cpp", message="uses `hook`"):
    chain = Related(path, 9, message), Related("src/b.cpp", 3, "`hook` is constructed here")
    return finding(rule="init-order", severity=Severity.HAZARD, path=path, related=chain)


MIXED = result(
    finding(),
    race(),
    fixed(rule="at-check"),
    fixed(rule="tensor-data", severity=Severity.DEPRECATED),
    changes=(
        edited("check.cpp", "at-check", Severity.BLOCKER),
        edited("long" * 40 + ".cpp", "tensor-data", Severity.DEPRECATED, b"x" * 400 + b"\n"),
    ),
    extensions=(ExtensionFiles("src", "src/setup.py", ("src/a.cpp",)),),
)


@pytest.fixture(scope="module")
def chromium():
    with browser.launched() as launched:
        yield launched


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a result's page, which must load nothing else and log no error."""
    file, pages, noise = tmp_path / "report.html", [], []

    def show(outcome, **options):
        file.write_text(render("html", outcome, View()))
        page = chromium.new_page(**options)
        pages.append(page)
        page.on("request", lambda request: request.url == file.as_uri() or noise.append(request))
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error))
        page.goto(file.as_uri())
        return page

    show.noise = noise
    yield show
    for page in pages:
        page.close()
    assert noise == []


def rules_shown(page):
    return page.eval_on_selector_all(
        "[data-rule]", "all => all.filter(e => e.checkVisibility()).map(e => e.dataset.rule)"
    )


def test_sources_and_file_names_stay_text(show):
    source = b'</script><b id="made">\x1b[31m\xc3\xa9\xe9\n'
    page = show(
        result(
            finding(rule=AWKWARD, path=AWKWARD, message=AWKWARD, help=AWKWARD, source_line=AWKWARD),
            race(AWKWARD, f"`{AWKWARD}`"),
            changes=(edited(AWKWARD, AWKWARD, Severity.BLOCKER, source, AWKWARD),),
            left_alone=(LeftAlone(AWKWARD, 1, AWKWARD),),
            extensions=(ExtensionFiles(AWKWARD, AWKWARD, (AWKWARD,)),),
            errors=(AWKWARD,),
            build_commands=(AWKWARD,),
        )
    )
    assert page.locator("#made").count() == 0
    for selector in (".file h3", ".finding pre", ".message", ".lane title"):
        assert page.locator(selector).first.text_content() == SPELT_OUT
    assert page.text_content("del") == '</script><b id="made">\\x1b[31mé\\xe9'
    page.select_option("select", SPELT_OUT)
    assert rules_shown(page) == [SPELT_OUT] * 2


def test_the_policy_lets_nothing_else_load_or_run(show, tmp_path):
    (tmp_path / "beside.js").write_text("window.ran = true")
    page = show(MIXED)
    blocked = page.evaluate("""() => new Promise(resolve => {
        document.addEventListener("securitypolicyviolation", e => resolve(e.effectiveDirective));
        const script = Object.assign(document.createElement("script"), {src: "beside.js"});
        script.onload = () => resolve("loaded");
        document.body.append(script);
    })""")
    assert blocked == "script-src-elem"
    page.close()
    show.noise.clear()


def test_filters_and_folds_work_by_keyboard(show):
    page = show(MIXED)
    everything = ["some-rule", "init-order", "at-check", "tensor-data"]

    def press(key, selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return page.keyboard.press(key)
        return pytest.fail(f"Tab does not reach {selector}")

    assert rules_shown(page) == everything
    press("Space", "[value=blocker]")
    assert rules_shown(page) == ["init-order", "tensor-data"]
    assert page.inner_text("output") == "Findings left: 1 of 2. Files: 1 of 2."
    press("i", "select")
    assert rules_shown(page) == ["init-order"]
    assert page.locator("#changes.empty").count() == 1
    press("Enter", "[type=reset]")
    page.wait_for_selector(".out", state="detached")
    assert rules_shown(page) == everything
    press("Enter", "#collapse")
    assert rules_shown(page) == []
    press("Enter", "summary")
    assert rules_shown(page) == ["some-rule"]


def test_the_theme_follows_the_system_until_it_is_switched(show):
    page = show(MIXED, color_scheme="dark")

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert is_dark()
    page.click("#theme")
    assert not is_dark()
    assert page.get_attribute("#theme", "aria-pressed") == "false"


def test_it_reads_without_scripts_on_wide_and_narrow_screens(show):
    page = show(MIXED, java_script_enabled=False)

    def boxes():
        return (page.locator(name).first.bounding_box() for name in ("del", "ins", ".why"))

    assert page.locator("button:visible, select:visible").count() == 0
    old, new, why = boxes()
    assert old["y"] == new["y"] == why["y"]
    assert old["x"] < new["x"] < why["x"]
    assert page.is_visible("svg")

    page.set_viewport_size({"width": 320, "height": 640})
    old, new, why = boxes()
    assert old["y"] < new["y"] < why["y"]
    assert page.locator(".chain").bounding_box()["height"] > 50
    cut_off = "all => all.filter(e => e.scrollWidth > e.clientWidth).length"
    assert page.eval_on_selector_all("html, .card", cut_off) == 0


def test_a_thousand_findings_start_folded_and_can_be_filtered(show):
    many = [finding(rule=f"rule-{line % 10}", line=line, end_line=line) for line in range(1000)]
    page = show(result(*many, race()))
    assert rules_shown(page) == ["init-order"]
    page.select_option("select", "rule-7")
    assert rules_shown(page) == ["rule-7"] * 100
