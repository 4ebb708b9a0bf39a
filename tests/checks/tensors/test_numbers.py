"""The same functions, before and after the fixes, run against real PyTorch on the CPU."""

import subprocess

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = pytest.mark.build

HEADER = "#include <ATen/ATen.h>\n"
LEGACY = """
float viewed(at::Tensor x) {
  auto buffer = at::zeros_like(x.t());
  buffer.copy_(x.t());
  return buffer.view(-1)[1].item<float>();
}
float cloned(at::Tensor x) {
  auto columns = x.t().clone();
  return columns.data_ptr<float>()[1];
}
float masked(at::Tensor x) {
  auto large = at::zeros(x.sizes(), at::kByte);
  at::gt_out(large, x, 3);
  return x.masked_select(large).sum().item<float>();
}
float compared(at::Tensor x) {
  auto large = x > 3;
  return large.data_ptr<uint8_t>()[5];
}
float input(at::Tensor& x) {
  const float* values = x.data_ptr<float>();
  return values[1];
}
float output(at::Tensor out) {
  out.data_ptr<float>()[1] = 9;
  return 0;
}
template <typename Module> void bind(Module& m) {
  m.def("input", &input);
  m.def("output", &output);
}
"""
MAIN = """
#include <cstdio>
at::Tensor grid() { return at::arange(6, at::kFloat).view({2, 3}); }
#define SHOW(value) \\
  try { std::printf("%g ", value); } catch (c10::Error&) { std::printf("throws "); }
#define RUN(version) { \\
  using namespace version; \\
  SHOW(viewed(grid())) SHOW(cloned(grid())) SHOW(masked(grid())) SHOW(compared(grid())) \\
  auto x = grid().t(), dense = grid(), strided = grid().t(); \\
  SHOW(input(x)) SHOW(1.0 * x.is_contiguous()) \\
  SHOW((output(dense), dense[0][1].item<float>())) \\
  SHOW((output(strided), strided[0][1].item<float>())) \\
  std::puts(""); }
int main() { RUN(before) RUN(after) }
"""


def test_the_fixes_give_the_right_numbers(tmp_path):
    toolchain.require_compiler()
    fixed = migrated(tmp_path, HEADER + LEGACY, select=["tensors"]).text
    source = tmp_path / "both.cpp"
    includes, _, after = fixed.partition("\n\n")
    source.write_text(
        f"{includes}\nnamespace before {{{LEGACY}}}\nnamespace after {{\n{after}}}{MAIN}"
    )

    program = toolchain.build_program(source)
    lines = subprocess.run([program], capture_output=True, text=True, check=True).stdout

    assert [line.split() for line in lines.splitlines()] == [
        ["throws", "1", "throws", "throws", "1", "0", "9", "3"],
        ["3", "3", "9", "1", "3", "0", "9", "9"],
    ]
