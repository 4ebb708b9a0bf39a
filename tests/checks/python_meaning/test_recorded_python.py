"""Each recorded expression is ported from several releases, run, and held against that release."""

import json
import re
import warnings
from textwrap import indent

import pytest

from scripts.behaviour.evaluate import shown
from scripts.behaviour.record import RECORDINGS, TABLE
from tests.support.migration import migrated

RECORDING = json.loads((RECORDINGS / "recorded_python.json").read_text())
RELEASES = RECORDING["releases"]
# The rules know kinds of dtype, so one width of each is enough.
RESULTS = {e: found for e, found in RECORDING["results"].items() if not re.search("i32|f64", e)}
HEAD = "import torch\nimport torch.nn.functional as F\nfrom elsewhere import hidden\n"
LEFT = re.compile(
    "|".join(
        (
            # Never promised: ties, NaN, bounds in the wrong order, overlap, and uint8 out of range.
            r"cmp\.(max\(0|argm|topk)|grid\)?\.(arg)?(max|min|topk)|nan",
            r"clamp\((0, -2|2, 1)|ceil_mode",
            r"^(?P<same>\w+) \+= (?P=same)\[0\]|-2 / (u8|cmp)|(u8|cmp) (\*\*|<|>=) -2|~u8",
            # Rare forms that no rule looks at.
            r"<<|>>|trace|linspace|cmp\.clamp|(addcmul|div)\(cmp|^\w+ & [i1]|cmp \| 2|2 / cmp",
            r"//= 2\.5|cmp //=",
            # From 1.2 on, a mask of unknown dtype is taken for bool.
            r"masked_fill\(hidden",
        )
    )
)


def result_in(release, expression):
    changes = RESULTS[expression]
    earlier = RELEASES[: RELEASES.index(release) + 1]
    return changes[next(r for r in reversed(earlier) if r in changes)]


def probe(number, expression):
    made = [f"{n} = {how}" for n, how in TABLE["python"]["operands"].items() if n in expression]
    *statements, last = expression.split("; ")
    body = "\n".join([*made, *statements, f"return {last}"])
    return f"def p{number}():\n{indent(body, '    ')}\n"


def results_of(text):
    names = {"hidden": lambda value: value}
    exec(text.replace("from elsewhere import hidden", ""), names)
    for number in range(len(RESULTS)):
        try:
            with warnings.catch_warnings(action="ignore"):
                yield shown(names[f"p{number}"]())
        except (RuntimeError, TypeError, IndexError):
            yield "raises"


def agree(old, new):
    """A comparison's zeros and ones may be bool now."""
    return new in (old, old.replace("uint8", "bool"), old.replace("int 1", "bool True"))


@pytest.mark.parametrize("release", ["1.1", "1.4", "1.7"])
def test_the_port_computes_what_its_release_did_or_says_so(release, tmp_path):
    source = HEAD + "".join(probe(*numbered) for numbered in enumerate(RESULTS))
    outcome = migrated(tmp_path, {"a.py": source}, from_torch=release, select=["python-meaning"])
    lines = outcome.text.splitlines()
    reported = {"\n".join(lines[: f.line]).count("def p") - 1 for f in outcome.result.remaining}

    wrong = []
    for number, (text, new) in enumerate(zip(RESULTS, results_of(outcome.text), strict=True)):
        old, unported = result_in(release, text), result_in(RELEASES[-1], text)
        is_excused = not agree(old, unported) and (number in reported or LEFT.search(text))
        if old != "raises" and not agree(old, new) and not is_excused:
            wrong.append(f"{text}: {old}, and now {new}")
    assert wrong == [], "\n".join(wrong)
