"""Times loops of `get1d` to `set4d` under the real TH, and after the port.

    python -m benchmarks.elements FOLDER

FOLDER is `torch` from the wheel of PyTorch 1.0.1 for Linux. It is linked against, not imported.
Exits with 1 if a ported loop takes more than twice as long, or computes something else.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from migrator import migrate
from tests.checks.th_tensor.oracle import compile_legacy
from tests.support.toolchain import build_program

SHAPES = [(512 * 512,), (512, 512), (64, 64, 64), (16, 16, 32, 32)]
ROUNDS = 25
LIMIT = 2
HEAD = "#include <TH/TH.h>\n#include <algorithm>\n#include <cstdio>\n#include <ctime>\n"
# Not inlined, so that the compiler cannot know the tensors.
LOOP = """
__attribute__((noinline)) void twice{rank}(THFloatTensor *x, THFloatTensor *y) {{
  {loops}
    THFloatTensor_set{rank}d(y, {indices}, 2 * THFloatTensor_get{rank}d(x, {indices}));
}}

void time{rank}() {{
  THFloatTensor *x = THFloatTensor_newWithSize{rank}d({sizes});
  THFloatTensor *y = THFloatTensor_newWithSize{rank}d({sizes});
  for (long k = 0; k < THFloatTensor_nElement(x); k++) THFloatTensor_data(x)[k] = k % 7;
  double best = 1e9, total = 0;
  for (int round = 0; round < {rounds}; round++) {{
    std::clock_t start = std::clock();
    twice{rank}(x, y);
    best = std::min(best, 1e3 * (std::clock() - start) / CLOCKS_PER_SEC);
  }}
  for (long k = 0; k < THFloatTensor_nElement(y); k++) total += k % 5 * THFloatTensor_data(y)[k];
  std::printf("%f %f\\n", best, total);
}}
"""


def legacy_source() -> str:
    text = HEAD
    for shape in SHAPES:
        indices = "ijkl"[: len(shape)]
        loops = (
            f"for (long {i} = 0; {i} < {n}; {i}++)" for i, n in zip(indices, shape, strict=True)
        )
        text += LOOP.format(
            rank=len(shape),
            loops=" ".join(loops),
            indices=", ".join(indices),
            sizes=", ".join(map(str, shape)),
            rounds=ROUNDS,
        )
    return text + f"int main() {{ {' '.join(f'time{len(shape)}();' for shape in SHAPES)} }}\n"


def measured(program: Path) -> list[list[float]]:
    """For each shape, the least CPU time in milliseconds, and a checksum."""
    output = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def main(torch: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "loops.cpp")
        source.write_text(legacy_source())
        old = measured(compile_legacy(torch, source, Path(scratch, "legacy"), "-O2"))
        migrate(scratch, apply=True)
        new = measured(build_program(source, extra_flags=["-O2"]))
    print("| Shape | TH 1.0.1 | Ported | Ratio |\n|---|---|---|---|")
    holds = True
    for shape, (before, expected), (after, found) in zip(SHAPES, old, new, strict=True):
        verdict = f"{after / before:.2f}" if found == expected else "wrong result"
        print(f"| {' x '.join(map(str, shape))} | {before:.1f} ms | {after:.1f} ms | {verdict} |")
        holds &= found == expected and after <= LIMIT * before
    return holds


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1])))
