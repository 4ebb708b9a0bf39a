"""The report as one page that needs no network, and no script to be read."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from migrator.core.findings import Severity
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.html import changes, findings, overview
from migrator.reports.html.markup import Content, Markup, badge, tag
from migrator.reports.sections import ELSEWHERE


def render(result: Result, view: View) -> str:
    css, script = (_asset(name) for name in ("report.css", "report.js"))
    policy = (
        f"default-src 'none'; style-src {_digest(css)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "migrate-thc report"),
        tag("style", css),
    )
    # The view's own style is for a terminal.
    plain = View(program=view.program, arguments=view.arguments)
    body = tag("body", _body(result, plain), tag("script", script))
    page = f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
    # All ASCII, so it survives any stdout encoding.
    return page.encode("ascii", "xmlcharrefreplace").decode("ascii")


def _asset(name: str) -> Markup:
    return Markup(files(__name__).joinpath(name).read_text("ascii"))


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _body(result: Result, view: View) -> Iterator[Markup]:
    steps = list(overview.advice(result, view))
    above = _present(
        ("Extensions", [overview.extensions(result)] if result.extensions else []),
        ("Versions", [overview.target_and_ages(result)] if result.target_torch else []),
        ("Verification" if result.verification else "Installation", [*overview.stages(result)]),
    )
    filtered = _present(
        ("Findings left", list(findings.by_rule(result, in_extension=True))),
        (f"Findings left {ELSEWHERE}", list(findings.by_rule(result, in_extension=False))),
        ("Changes made" if result.applied else "Changes to make", [*changes.changed_files(result)]),
    )
    below = _present(
        ("Left alone on purpose", list(findings.left_alone(result.left_alone))),
        ("Next steps", [tag("ol.card.steps", steps)] if steps else []),
    )
    links = (tag("a", title, href=f"#{_anchor(title)}") for title in above | filtered | below)
    theme = tag("button", "Dark theme", id="theme", aria_pressed="false", hidden=True)
    yield tag("header", tag("b", "migrate-thc"), tag("nav", links), theme)
    yield tag(
        "main",
        overview.headline(result),
        _sections(above),
        tag("div", _filters(result), _sections(filtered), id="filtered") if filtered else "",
        _sections(below),
    )


def _present(*sections: tuple[str, list[Markup]]) -> dict[str, list[Markup]]:
    return {title: content for title, content in sections if content}


def _sections(sections: dict[str, list[Markup]]) -> Content:
    return (tag("section", tag("h2", t), body, id=_anchor(t)) for t, body in sections.items())


def _anchor(title: str) -> str:
    return title.split()[0].lower()


def _filters(result: Result) -> Markup:
    """Hidden until the script, which makes them work, shows them."""
    rules = Counter(finding.rule for finding in result.findings)
    boxes = (_checkbox(severity, result) for severity in Severity)
    options = (tag("option", f"{name} ({rules[name]})", value=name) for name in sorted(rules))
    return tag(
        "form",
        tag("div", boxes, role="group", aria_label="Severity"),
        tag("select", tag("option", "All rules", value=""), options, aria_label="Rule"),
        tag("button", "Clear filters", type="reset"),
        tag("output.dim"),
        tag("button", "Expand all", type="button", id="expand"),
        tag("button", "Collapse all", type="button", id="collapse"),
        id="filters",
        aria_label="Filters",
        autocomplete="off",
        hidden=True,
    )


def _checkbox(severity: Severity, result: Result) -> str:
    planned = Counter(f.planned for f in result.findings if f.severity is severity)
    counts = [counted(planned[True], "fix", "fixes")] if planned[True] else []
    counts += [f"{planned[False]} left"] if planned[False] else []
    box = tag("input", type="checkbox", value=severity, checked=True)
    return tag("label", box, badge(severity), " ", ", ".join(counts)) if counts else ""
