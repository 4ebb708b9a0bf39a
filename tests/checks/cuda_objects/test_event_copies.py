import pytest

from migrator import Severity
from tests.support.reports import reported

AROUND = """
using at::cuda::CUDAEvent;
void take(at::cuda::CUDAEvent taken);
void borrow(const at::cuda::CUDAEvent& borrowed);
at::cuda::CUDAEvent f(at::cuda::CUDAEvent& given, std::vector<at::cuda::CUDAEvent>& all) {
  at::cuda::CUDAEvent local;
  %s
}
"""


@pytest.mark.parametrize(
    "statement",
    [
        "auto& alias = given;",
        "auto moved = std::move(given);",
        "at::cuda::CUDAEvent made = make();",
        "cudaEvent_t raw = given;",
        "cudaEvent_t raw; raw = given;",
        "borrow(given);",
        "cudaEventSynchronize(given);",
        "for (auto& each : all) each.synchronize();",
        "std::vector<cudaEvent_t> raws; raws.push_back(given);",
        "return local;",
    ],
)
def test_what_compiles_is_not_reported(statement, tmp_path):
    assert reported(tmp_path, "event-copy", AROUND % statement) == ()


@pytest.mark.parametrize(
    "statement",
    [
        "at::cuda::CUDAEvent copy = given;",
        "CUDAEvent copy = given;",
        "at::cuda::CUDAEvent copy(given);",
        "auto copy = all[0];",
        "local = given;",
        "take(given);",
        "all.push_back(local);",
        "for (auto each : all) each.synchronize();",
        "return given;",
    ],
)
def test_a_copy_is_a_blocker(statement, tmp_path):
    (finding,) = reported(tmp_path, "event-copy", AROUND % statement)
    assert finding.severity is Severity.BLOCKER
