"""What the source shows of a tensor's dtype decides between a plain fix, the helper and nothing."""

import pytest

from tests.support.migration import TORCH, migrated

PLAIN, HELPER = 'at::div(x, n, "trunc")', "migrate_thc::divide(x, n)"
AROUND = """
#define CHECK_LONG(t) TORCH_CHECK(t.scalar_type() == at::kLong, "not long")
at::Tensor best(at::Tensor t) { return t.argmax(); }
void fill(at::Tensor t) { t.data_ptr<float>()[0] = 1; }
void widen(at::Tensor& t) { t = t.to(at::kFloat); }
"""


def ported(tmp_path, text, release="1.4"):
    return migrated(tmp_path, TORCH + text, select=["arithmetic", "byte-mask"], from_torch=release)


def divided(tmp_path, before):
    body = before if "x / n" in before else f"{before} return x / n;"
    return ported(
        tmp_path, f"{AROUND}at::Tensor run(at::Tensor x, at::Tensor y, int n) {{ {body} }}\n"
    )


@pytest.mark.parametrize(
    "before",
    [
        "x = y.to(torch::kInt32).view({-1});",
        "x = at::zeros({4}, y.options().dtype(at::kLong));",
        "auto o = at::dtype(at::kInt).device(at::kCPU); x = at::ones({4}, o);",
        "std::tie(y, x) = y.topk(3);",
        "auto pair = at::max(y, 1); x = std::get<1>(pair);",
        "x = (y > 0).sum(1);",
        "x = best(y) + 1;",
        "x = at::cat({y.nonzero(), y.argsort()});",
        "x = y.argmax(); if (n) x = y.argmin();",
        "use(x.contiguous().data<int64_t>());",
        "auto a = x.accessor<int, 1>();",
        "y = y.index_select(0, x);",
        "CHECK_LONG(x);",
        "x = at::ones({4}, at::TensorOptions().dtype<int>());",
        "x = y.argmax(); const auto& same = x;",
        'AT_DISPATCH_INTEGRAL_TYPES(x.type(), "run", [&] {});',
        "return y.index_select(0, x / n);",
        "auto row = x / n; use(row.data_ptr<int64_t>()); return row;",
    ],
)
def test_integers_are_divided_plainly(before, tmp_path):
    assert PLAIN in divided(tmp_path, before).text


@pytest.mark.parametrize(
    "before",
    [
        "x = y.argmax().to(at::kFloat);",
        "x = torch::zeros({4});",
        "x = std::get<0>(y.sigmoid().max(0));",
        "x = y.argmax(); x = y.exp();",
        "use(x.data<float>());",
        "auto out = at::zeros_like(x); use(out.data_ptr<double>());",
        "auto out = at::empty({1}, x.options()); fill(out);",
        'AT_DISPATCH_FLOATING_TYPES(x.type().scalarType(), "run", [&] {});',
        'AT_DISPATCH_FLOATING_TYPES(y.type(), "run", [&] { use(x.data<scalar_t>()); });',
        "return (x / n).sqrt();",
        "auto gradInput = x / n; return gradInput;",
        "return x.size(0) / n ? x / 2.0 : x / std::sqrt(n) + at::exp(x / n);",
    ],
)
def test_floats_are_left_alone(before, tmp_path):
    assert divided(tmp_path, before).rules == set()


@pytest.mark.parametrize(
    "before",
    [
        "",
        "if (n) x = y.argmax();",
        "if (n) { x = y.to(at::kFloat); }",
        "x = y.argmax(); widen(x);",
        "x = y.argmax(); while (n--) { y = x / n; x = x.to(at::kFloat); } return y;",
        "use(x.data<float>()); x = y;",
        "if (x.is_floating_point()) use(x.data<float>());",
        'AT_DISPATCH_ALL_TYPES(x.type(), "run", [&] { use(x.data<scalar_t>()); });',
        "return x / n + 0.5;",
        "auto grad_index = x / n; return grad_index;",
        "x = y.argmax().sum(0, false, y.scalar_type());",
        "x = y.where(y > 0, y);",
        "{ auto x = y.argmax(); }",
        "x = y.argmax(); auto& same = x; same = y;",
        "auto* p = &x; x = y.argmax(); *p = y;",
        "y = y.argmax(); { const auto& x = y; y = y.exp(); return x / n; }",
        "x = y.argmax(); x.set_data(y);",
        "x = y.argmax(); auto later = [&] { return x / n; }; x = y; return later();",
        "auto reset = [&] { x = y; }; x = y.argmax(); reset();",
    ],
)
def test_an_unknown_dtype_goes_through_the_helper(before, tmp_path):
    assert HELPER in divided(tmp_path, before).text


@pytest.mark.parametrize(
    ("text", "after"),
    [
        ("static T f(T x, int n) { return x / n; } T g(T y) { return f(y.argmax(), 2); }", PLAIN),
        ("static T f(T x, int n) { return x / n; } T g(T y) { return f(y.exp(), 2); }", "x / n"),
        ("T f(T x, int n) { return x / n; } T g(T y) { return f(y.exp(), 2); }", HELPER),
        ("struct S { T x; S(T y) : x(y.argmax()) {} T f(int n) { return x / n; } };", PLAIN),
        ("#define ROW(x, n) (x / n)\nT f(T y) { return ROW(y, 2); }", "migrate_thc::divide(x, n)"),
        ("T f(T* x, int n) { return x->div(n); }", "migrate_thc::divide(*x, n)"),
        ("T f(T x, int n) { return (x + 1) / (n * 2) + 1; }", "::divide(x + 1, n * 2) + 1;"),
        (
            "T f(T x, int n) { return (x.argmax() / n).t(); }",
            'return at::div(x.argmax(), n, "trunc").t();',
        ),
        ("T f(int n) { auto x = other().argmax(1); return x / n; }", PLAIN),
        ("T f(T x, int n) { return x.unfold(0, 2, 1) / n; }", "::divide(x.unfold(0, 2, 1), n)"),
        ("struct V { V div(int); }; V f(V x, int n) { return x.div(n); }", "x.div(n);"),
        ("int f(int x, int n) { return div(x, n).quot + x / n; }", "div(x, n).quot + x / n"),
    ],
)
def test_other_places(text, after, tmp_path):
    assert after in ported(tmp_path, f"using T = at::Tensor;\n{text}\n").text


@pytest.mark.parametrize(
    "body",
    [
        "return torch::arange(n, x.options());",
        "return torch::arange(n, options);",
        "return torch::full({n}, 1.5);",
        "return torch::arange(n).to(at::kLong);",
        "return x.index_select(0, torch::arange(n));",
        "return torch::tensor({1.f, 2.f});",
        "return x * 1.5;",
        "return at::full({n}, 1, at::TensorOptions().dtype<int>());",
        "return at::full({n}, 1, {at::kInt});",
        "return at::full(x.type(), {n}, 1);",
        "return x.argmax() > 0.5;",
    ],
)
def test_what_gives_the_same_result_is_left_alone(body, tmp_path):
    text = f"at::Tensor run(at::Tensor x, int n, at::TensorOptions options) {{ {body} }}\n"
    assert ported(tmp_path, text, "1.1").rules == set()


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("return at::full({2}, 1, {});", "1, at::TensorOptions{}.dtype(at::kFloat))"),
        ("T* p = x.data_ptr<T>(); return torch::tensor({p[0]});", "at::tensor({p[0]})"),
        ("using torch::tensor; return tensor({0.1});", "return at::tensor({0.1})"),
        ("return x.argmax() * M_PI;", "* static_cast<int64_t>(M_PI)"),
        ("auto m = x > 0; m.masked_fill_(x > 1, 2); return m;", "m = (x > 0).to(at::kByte);"),
        ("auto m = x > 0; m[0] = 2; return m;", "m = (x > 0).to(at::kByte);"),
        ("return at::full_like(x > 0, 2);", "((x > 0).to(at::kByte), 2)"),
        ("auto m = at::cat({x > 0, x > 1}); return m + m;", "m.to(at::kByte) + m"),
        ("return x.gt(0).any() + x.lt(0).all();", "any().to(at::kByte) + x"),
    ],
)
def test_other_spellings_are_restored(body, after, tmp_path):
    text = f"template <typename T> at::Tensor run(at::Tensor x) {{ {body} }}\n"
    assert after in ported(tmp_path, text, "1.1").text


@pytest.mark.parametrize(
    ("given", "expected"), [("x.argmax()", {"changed-meaning"}), ("x.exp()", set()), ("4", set())]
)
@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        ("#define half(a) (((a) + 1) / 2)", ""),
        ("template <typename T> T half(T a) { return a / 2; }", ""),
        ("", "auto half = [](auto a) { return a / 2; };"),
    ],
)
def test_a_division_that_serves_numbers_too(outside, inside, given, expected, tmp_path):
    text = f"{outside}\nvoid run(at::Tensor x) {{ {inside} use(half(7), half({given})); }}\n"
    outcome = ported(tmp_path, text)
    assert (outcome.rules, outcome.text) == (expected, TORCH + text)


def test_only_a_number_is_cast(tmp_path):
    text = "at::Tensor run(at::Tensor x) { return other(x) * 1.5 + x.argmax() * std::sqrt(2); }\n"
    after = "return other(x) * 1.5 + x.argmax() * static_cast<int64_t>(std::sqrt(2));"
    assert after in ported(tmp_path, text, "1.1").text


@pytest.mark.parametrize("release", [None, "1.7"])
def test_true_division_in_new_code_is_not_touched(release, tmp_path):
    text = "at::Tensor rate(at::Tensor x) { return x.gt(0).sum() / x.numel() + x / 2; }\n"
    assert ported(tmp_path, text, release).rules == set()


@pytest.mark.parametrize("release", [None, "1.1"])
@pytest.mark.parametrize(
    ("members", "mask"),
    [
        ("at::Tensor m; void set(at::Tensor x) { m = x > 0; }", "m"),
        ("at::Tensor m; void set(at::Tensor x) { auto t = x.gt(0); this->m = t; }", "this->m"),
        ("at::Tensor m; S(at::Tensor x) : m(x > 0) {}", "m"),
        ("at::Tensor make(at::Tensor x) { return x > 0; }", "make(y)"),
    ],
)
def test_a_comparison_that_outlives_its_function(members, mask, release, tmp_path):
    text = f"struct S {{\n{members}\nat::Tensor run(at::Tensor y) {{ return 1 - {mask}; }}\n}};\n"
    outcome = ported(tmp_path, text, release)
    assert f"return 1 - {mask}.to(at::kByte);" in outcome.text
    assert outcome.blockers == []
