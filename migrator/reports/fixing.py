"""When a rule makes a fix, as `--explain`, `--list-rules` and the reference say it."""

from migrator.catalogue.entries import Rule
from migrator.core.findings import Severity


def fix_kinds(rule: Rule) -> set[str]:
    """What `Finding.fix` can be for this rule, besides None."""
    if not rule.fixes:
        return set()
    shown = {"unsafe" if e.unsafe else "safe" for e in rule.examples if e.after is not None}
    # The receiver of a method may be no tensor, which makes the fix a guess.
    may_guess = rule.has_unsafe_fixes or any(call.method for call in rule.calls)
    return (shown or {"safe"}) | ({"unsafe"} if may_guess else set())


def default_action(rule: Rule) -> str:
    if rule.severity is Severity.STYLE:
        return "off"
    if "safe" not in fix_kinds(rule):
        return "reported"
    return "partly fixed" if _leaves_some(rule) else "fixed"


def when_fixed(rule: Rule) -> str:
    kinds = fix_kinds(rule)
    if not kinds:
        return "None. The code is reported, and left as it is."
    if "safe" not in kinds:
        return "Only with `--unsafe-fixes`, and only where one can be made. The rest is reported."
    if _leaves_some(rule):
        text = "`--apply` fixes some cases, and reports the others."
    else:
        text = "`--apply` makes it. Where it cannot do that safely, it reports the code."
    if "unsafe" in kinds:
        text += " Some of those have a fix with `--unsafe-fixes`."
    if any(example.from_torch for example in rule.examples):
        text += " It depends on the release that the code was written for (`--from-torch`)."
    if rule.severity is Severity.STYLE:
        text += f" The rule runs only with `--extend-select {rule.name}`."
    return text


def _leaves_some(rule: Rule) -> bool:
    """Its own entry shows a case that it does not fix by default."""
    return (
        "unsafe" in fix_kinds(rule)
        or bool(rule.removed or rule.advice)
        or any(move.manual for move in rule.headers)
        or any(example.reported for example in rule.examples)
    )
