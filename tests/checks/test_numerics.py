import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten


def in_function(code):
    return f"void f(int i, long l, float x) {{ {code} }}"


KEPT = {
    "no THC header": "IntDivider<int> d; scalar_cast<int>(x);",
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, in_function(KEPT[case]))


REPORTED = {
    "raw half": (
        "scalar-convert",
        "ScalarConvert<long, half>::to(l);",
    ),
    "an integer power": (
        "thc-numerics",
        "THCNumerics<int>::pow(i, 2);",
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, in_function(code), rule)


REWRITTEN = {
    "lowest": (
        "x = THCNumerics<float>::min();",
        "x = at::numeric_limits<float>::lowest();",
    ),
    "wraps": (
        "i = THCNumerics<uint8_t>::add(i, 1);",
        "i = static_cast<uint8_t>(static_cast<uint8_t>(i) + static_cast<uint8_t>(1));",
    ),
    "precedence": (
        "x = 2 * THCNumerics<float>::sub(x, x - 1);",
        "x = 2 * (x - (x - 1));",
    ),
    "nested": (
        "i = THMin(THMax(i, 0), l);",
        "i = (i > 0 ? i : 0) < l ? (i > 0 ? i : 0) : l;",
    ),
    "a template argument": (
        "Tile<1, THMax(A, B), 2> t;",
        "Tile<1, (A > B ? A : B), 2> t;",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, in_function(before), in_function(after))
