import pytest

from tests.support.migration import TORCH, migrated

RULE = "byte-mask"
BYTES = "auto m = at::zeros({4}, at::kByte);"
MASKS = "x.masked_fill_(m, 0);"
READS = "use(m.data_ptr<uint8_t>());"


def outcome_of(tmp_path, body):
    text = (
        f"{TORCH}void blank(at::Tensor t, at::Tensor where) {{ t.masked_fill_(where, 0); }}\n"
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
    ],
)
def test_left_alone(body, tmp_path):
    assert outcome_of(tmp_path, body).rules == set()


@pytest.mark.parametrize(
    "body",
    [
        f"{BYTES} {MASKS} return m;",
        f"{BYTES} {MASKS} {READS}",
        f"{BYTES} {MASKS} m += x.gt(0);",
        f"{BYTES} {MASKS} m.fill_(2);",
        f"{BYTES} {MASKS} unknown(m);",
        f"auto m = x.to(at::kByte); {MASKS}",
        f"auto m = x.gt(0); {READS} {MASKS}",
        f"auto m = x.gt(0); {READS} return m;",
        "auto m = x.gt(0); return 1 - m;",
    ],
)
def test_only_reported(body, tmp_path):
    result = outcome_of(tmp_path, body).result
    assert result.changes == ()
    assert [finding.fix for finding in result.findings] == [None]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{BYTES} m.copy_(x > 0); blank(x, m);", "at::zeros({4}, at::kBool)"),
        ("x.masked_select((x > 0).toType(at::ScalarType::Byte));", "at::ScalarType::Bool"),
        (f"auto m = at::ge(x, 0).contiguous(); {READS}", "at::ge(x, 0).to(at::kByte).contig"),
        (f"auto m = (x == 0); {READS}", "m = (x == 0).to(at::kByte);"),
    ],
)
def test_fixed(before, after, tmp_path):
    assert after in outcome_of(tmp_path, before).text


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
    assert len(migrated(tmp_path, text, select=["byte-mask"]).result.remaining) == count
