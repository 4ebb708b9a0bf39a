import subprocess

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

RULE = "byte-mask"
BYTES = "auto m = at::zeros({4}, at::kByte);"
MASKS = "x.masked_fill_(m, 0);"
CONVERTS = "x.masked_fill_(m.to(at::kBool), 0);"
TWO = "auto a = x > 0; auto b = x.lt(9);"
READS = "use(m.data_ptr<uint8_t>());"


def outcome_of(tmp_path, body):
    text = (
        f"{TORCH}void blank(at::Tensor t, at::Tensor where) {{ t.masked_fill_(where, 0); }}\n"
        "at::Tensor invert(at::Tensor t) { return 1 - t; }\n"
        f"at::Tensor run(at::Tensor x, int n) {{\n  {body}\n}}\n"
    )
    return migrated(tmp_path, text, select=[RULE])


@pytest.mark.parametrize(
    "body",
    [
        f"{BYTES} {READS}",
        f"{BYTES} at::gt_out(m, x, 0); {READS}",
        f"{BYTES} x.masked_fill_(m.to(at::kBool), 0);",
        f"{BYTES} m = x > 0; {MASKS}",
        f"{BYTES} m.masked_fill_(x > 0, 1);",
        f"auto m = x.gt(0).to(at::kByte); {READS}",
        f"auto m = x.gt(0); m = m.to(at::kByte); {READS}",
        "auto m = x.gt(0); use(m.data_ptr<bool>());",
        "auto m = n > 0; n = 1 - m;",
        "auto m = x.gt(0); n = 1 - m.size(0);",
        "auto m = x > 0; m = m * x; return 1 - m;",
        "auto m = x > 0; m = m.to(at::kFloat); return m + m;",
        "n = 1 - order.lt(x, x);",
        f"{TWO} return x.masked_select(a + b + a);",
        f"{TWO} a += b; return x.masked_select(a);",
        f"{TWO} a = a + b; return x.masked_select(a);",
        f"{TWO} return (a + b) > 0;",
        f"{TWO} return a + x + a.sum() + b.sum();",
        f"{TWO} return a.to(at::kInt) + b;",
        f"{TWO} return ~a & b;",
    ],
)
def test_left_alone(body, tmp_path):
    assert outcome_of(tmp_path, body).rules == set()


@pytest.mark.parametrize(
    "body",
    [
        f"auto m = x.gt(0); {READS} return m;",
        f"{TWO} return a + b;",
        f"{TWO} return a.add(b).sum();",
        f"{TWO} return a * b + (a | b);",
        f"{TWO} return a.cpu() + b.to(x.device());",
        f"{TWO} a += b; return a;",
        f"{TWO} auto c = at::zeros_like(a); for (; n; n--) c = c + b; return c;",
        f"{TWO} a *= 255; return a;",
        f"{TWO} a.fill_(2); return a;",
        f"{TWO} return invert(a);",
        "auto m = n ? x > 0 : x; return 1 - m;",
        "auto m = x; if (n) m = x > 0; return 1 - m;",
    ],
)
def test_a_blocker_where_no_fix_is_sure(body, tmp_path):
    outcome = outcome_of(tmp_path, body)
    assert outcome.result.changes == ()
    assert [finding.fix for finding in outcome.blockers] == [None]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{BYTES} m.copy_(x > 0); blank(x, m);", "at::zeros({4}, at::kBool)"),
        ("x.masked_select((x > 0).toType(at::ScalarType::Byte));", "at::ScalarType::Bool"),
        (f"{BYTES} {MASKS} return m;", CONVERTS),
        (f"{BYTES} std::vector<at::Tensor> v; v.push_back(m); x.masked_select(v[0]);", "v[0].to("),
        (f"{BYTES} std::vector<at::Tensor> v = {{m, m}}; x.masked_select(v[0]);", "v[0].to("),
        (f"{BYTES} {MASKS} {READS}", CONVERTS),
        (f"{BYTES} {MASKS} m += x.gt(0);", CONVERTS),
        (f"{BYTES} {MASKS} unknown(m);", CONVERTS),
        (f"auto m = x.to(at::kByte); {MASKS}", CONVERTS),
        (f"auto o = at::dtype(at::kByte); auto m = at::ones({{4}}, o); {MASKS}", CONVERTS),
        (f"{BYTES} m.fill_(2); blank(x, m); blank(x, x.to(at::kByte));", "(where.to(at::kBool), 0"),
        (f"{BYTES} x.masked_select(1 - m.clone());", "((1 - m.clone()).to(at::kBool));"),
        (f"auto m = at::ge(x, 0).contiguous(); {READS}", "at::ge(x, 0).to(at::kByte).contig"),
        (f"auto m = (x == 0); {READS}", "m = (x == 0).to(at::kByte);"),
        (f"auto m = (x>0).cpu(); {READS}", "m = (x>0).to(at::kByte).cpu();"),
        ("return x.masked_select(1 - (x > 0));", "masked_select(~(x > 0));"),
        (f"{TWO} return 1 - a * b;", "1 - (a * b).to(at::kByte);"),
        (f"{TWO} return at::add(a, b).eq(2);", "at::add(a.to(at::kByte), b)"),
    ],
)
def test_fixed(before, after, tmp_path):
    outcome = outcome_of(tmp_path, before)
    assert after in outcome.text
    assert outcome.blockers == []


@pytest.mark.parametrize(
    ("members", "mask"),
    [
        ("at::Tensor m; void set() { m = NEW; }", "m"),
        ("at::Tensor m; void set() { auto t = NEW; this->m = t; }", "this->m"),
        ("at::Tensor m; S() : m(NEW) {}", "m"),
        ("at::Tensor m = NEW;", "m.view(-1)"),
        ("std::vector<at::Tensor> all; void add() { all.push_back(NEW); }", "all[0]"),
        ("std::vector<at::Tensor> all; void add() { all.push_back(NEW); }", "all.back()"),
        ("at::Tensor all[2]; void set(int i) { all[i] = NEW; }", "all[1]"),
        ("at::Tensor make() { return NEW; }", "make()"),
    ],
)
def test_a_mask_that_outlives_its_function(members, mask, tmp_path):
    members = members.replace("NEW", "at::zeros({4}, at::kByte)")
    use = f"void run(at::Tensor x) {{ x.masked_fill_({mask}, 0); }}"
    outcome = migrated(tmp_path, f"{TORCH}struct S {{\n{members}\n{use}\n}};\n", select=[RULE])
    assert f"x.masked_fill_({mask}.to(at::kBool), 0);" in outcome.text
    assert members in outcome.text


def test_where_is_said_to_warn(tmp_path):
    (finding,) = outcome_of(tmp_path, f"{BYTES} return at::where(m, x, x);").result.findings
    assert "warns" in finding.message


@pytest.mark.parametrize(
    ("rest", "count"),
    [
        ("); x.masked_fill_(m, 0);", 1),
        ("); x.masked_fill_(m.to(at::kBool), 0);", 0),
        (" || m.dtype() == at::kBool); x.masked_fill_(m, 0);", 0),
    ],
)
def test_an_argument_that_has_to_be_uint8(rest, count, tmp_path):
    text = f"{TORCH}void run(at::Tensor x, at::Tensor m) {{"
    text += f"TORCH_CHECK(m.dtype() == at::kByte{rest} }}"
    assert len(migrated(tmp_path, text, select=["byte-mask"]).result.findings) == count


# What each gives on PyTorch 1.1, for x = [-1, 0, 2, 3] and y = [1, 0, 1, 5].
OLD_RESULTS = {
    "return (x > 0) + (y > 0) == 2;": "0 0 1 1",
    "auto n = x.gt(0) + y.gt(0) + x.gt(2); return x.masked_select(n.ge(3));": "3",
    "return x.masked_select((x < 0) + (y > 4));": "-1 3",
    "return 1 - x.gt(0);": "1 1 0 0",
    "return x.masked_select(1 - (x > 0));": "-1 0",
    "auto m = x > 0; m = 1 - m; return y.masked_fill_(m, 7);": "7 7 1 5",
    "return x.masked_select((y > 0) - (x > 0));": "-1",
    "return (x > 2).argmax();": "3",
    "auto m = y.to(at::kByte); return at::where(m, x, y);": "-1 0 2 3",
    "auto m = at::zeros({4}, at::kByte); m.data<uint8_t>()[2] = 1;"
    "return x.masked_select(1 - m);": "-1 0 3",
    "auto m = x > 0; return y.masked_select(m) * m.data<uint8_t>()[3];": "1 5",
    "return checked(x, y > 0) + checked(x, (y > 0).to(at::kByte));": "-2 4 6",
}
CHECKED = """#include <ATen/ATen.h>
at::Tensor checked(at::Tensor x, at::Tensor m) {
  AT_CHECK(m.scalar_type() == at::kByte, "a mask");
  return x.masked_select(m);
}
"""
MAIN = """#include <cstdio>
int main() {
  for (auto run : {%s}) {
    auto x = at::tensor({-1.f, 0.f, 2.f, 3.f}), y = at::tensor({1.f, 0.f, 1.f, 5.f});
    auto result = run(x, y).to(at::kFloat).reshape({-1});
    for (int i = 0; i < result.numel(); i++) std::printf("%%g ", result[i].item<float>());
    std::puts("");
  }
}
"""


def legacy_program():
    bodies = {f"case{number}": body for number, body in enumerate(OLD_RESULTS)}
    functions = (
        f"at::Tensor {f}(at::Tensor x, at::Tensor y) {{ {b} }}\n" for f, b in bodies.items()
    )
    return CHECKED + "".join(functions) + MAIN % ", ".join(bodies)


@pytest.mark.build
def test_the_port_computes_what_old_pytorch_did(tmp_path):
    toolchain.require_compiler()
    assert migrated(tmp_path, legacy_program()).blockers == []
    program = toolchain.build_program(tmp_path / "source.cpp")
    lines = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert [line.strip() for line in lines.splitlines()] == list(OLD_RESULTS.values())
