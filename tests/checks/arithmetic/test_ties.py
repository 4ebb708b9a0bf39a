import pytest

from tests.support.migration import TORCH, migrated

SOURCE = f"""{TORCH}\
auto a(at::Tensor x) {{ return std::get<1>(x.max(0)); }}
auto b(at::Tensor x) {{ return at::argmin(x); }}
auto c(at::Tensor x, at::Tensor y) {{ return at::max(x, y) + x.max(); }}
int d(int m, int n) {{ return std::max(m, n); }}
"""


@pytest.mark.parametrize(("release", "lines"), [("1.4", [2, 3]), ("1.7", [])])
def test_an_index_among_equal_elements_gets_a_note(tmp_path, release, lines):
    result = migrated(tmp_path, SOURCE, from_torch=release).result
    assert [entry.line for entry in result.left_alone] == lines
    assert result.findings == ()
