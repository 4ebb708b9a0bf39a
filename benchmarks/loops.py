"""Times `TH_TENSOR_APPLY` and its relatives under the real TH, and after the port.

    python -m benchmarks.loops FOLDER

FOLDER is `torch` from the wheel of PyTorch 1.0.1 for Linux. It is linked against, not imported.
Exits with 1 if a ported loop takes more than 1.5 times as long, or computes something else.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from benchmarks.elements import measured
from migrator import migrate
from tests.checks.th_tensor.oracle import compile_legacy
from tests.support.toolchain import build_program

LIMIT = 1.5
ROUNDS = 5
"""The two programs take turns, so that a busy spell of the machine does not fall on one alone."""
FLAGS = ("-O2", "-fopenmp", "-falign-loops=64")
"""Unaligned, the same six instructions take one cycle or two, by where the linker puts them."""
ROW = "for (long k = 0; k < x_size; k++) x_data[k * x_stride] ="
LOOPS = {
    "APPLY": "float, x, *x_data = 1 - *x_data;",
    "APPLY2": "float, x, float, y, *x_data = 2 * *y_data;",
    "APPLY3": "float, x, float, y, float, z, *x_data = *y_data * *z_data;",
    "APPLY2_OMP": "THFloatTensor_nElement(x), THFloatTensor_isContiguous(x), "
    "THFloatTensor_isContiguous(y), float, x, float, y, *x_data = 2 * *y_data;, 1000000",
    "DIM_APPLY": f"float, x, 2, {ROW} k;",
    "DIM_APPLY2": f"float, x, float, y, 2, {ROW} y_data[k * y_stride] + k;",
    "DIM_APPLY3": "float, x, float, y, float, z, 2, TH_TENSOR_DIM_APPLY3_SIZE_EQ_EXCEPT_DIM, "
    f"{ROW} y_data[k * y_stride] * z_data[k * z_stride];",
}
LAYOUTS = {
    "dense": "32, 32, 64, 0, false",
    "transposed": "32, 32, 64, 0, true",
    "rows of 2": "128, 128, 2, 1, false",
    "8 elements": "2, 2, 2, 0, false",
}
HEAD = """\
#include <TH/TH.h>
#include <TH/THTensor.hpp>
#include <algorithm>
#include <cstdio>
#include <ctime>
#define Real Float

static THFloatTensor *made(long a, long b, long c, long gap, bool is_transposed) {
  THFloatTensor *t = THFloatTensor_newWithSize3d(a, b, c + gap);
  for (long k = 0; k < THFloatTensor_nElement(t); k++) THFloatTensor_data(t)[k] = k % 7;
  return THFloatTensor_newTranspose(THFloatTensor_newNarrow(t, 2, 0, c), 0, 2 * is_transposed);
}
"""
# Not inlined, so that the compiler cannot know the tensors.
TIMED = """
__attribute__((noinline)) void loop{name}(THFloatTensor *x, THFloatTensor *y, THFloatTensor *z) {{
  TH_TENSOR_{name}({arguments})
}}

void time{name}(long a, long b, long c, long gap, bool is_transposed) {{
  THFloatTensor *x = made(a, b, c, gap, is_transposed);
  THFloatTensor *y = made(a, b, c, gap, is_transposed);
  THFloatTensor *z = made(a, b, c, gap, is_transposed);
  long calls = 1 + 500000 / (a * b * c + 200);
  double best = 1e9, total = 0;
  for (int round = 0; round < 15; round++) {{
    std::clock_t start = std::clock();
    for (long call = 0; call < calls; call++) loop{name}(x, y, z);
    best = std::min(best, 1e6 * (std::clock() - start) / CLOCKS_PER_SEC / calls);
  }}
  THFloatTensor *dense = THFloatTensor_newContiguous(x);
  for (long k = 0; k < a * b * c; k++) total += k % 5 * THFloatTensor_data(dense)[k];
  std::printf("%f %f\\n", best, total);
}}
"""


def legacy_source() -> str:
    loops = "".join(TIMED.format(name=name, arguments=given) for name, given in LOOPS.items())
    calls = "".join(f"  time{name}({given});\n" for name in LOOPS for given in LAYOUTS.values())
    return f"{HEAD}{loops}\nint main() {{\n{calls}}}\n"


def main(torch: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "loops.cpp")
        source.write_text(legacy_source())
        legacy = compile_legacy(torch, source, Path(scratch, "legacy"), *FLAGS)
        migrate(scratch, apply=True)
        ported = build_program(source, extra_flags=FLAGS)
        runs = [(measured(legacy), measured(ported)) for _ in range(ROUNDS)]
    print("| Loop | Layout | TH 1.0.1 | Ported | Ratio |\n|---|---|---|---|---|")
    holds = True
    for row, (name, layout) in enumerate(itertools.product(LOOPS, LAYOUTS)):
        before, expected = min(old[row] for old, _ in runs)
        after, found = min(new[row] for _, new in runs)
        verdict = f"{after / before:.2f}" if found == expected else "wrong result"
        print(f"| `{name}` | {layout} | {before:.2f} us | {after:.2f} us | {verdict} |")
        holds &= found == expected and after <= LIMIT * before
    return holds


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1])))
