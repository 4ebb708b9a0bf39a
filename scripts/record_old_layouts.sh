#!/bin/sh
# Records what tests/fixtures/old_layouts.cpp prints. Give it a Python that has PyTorch 1.1.
set -eu
fixture="$(dirname "$0")/../tests/fixtures/old_layouts"
torch="$("$1" -c 'import os, torch; print(os.path.dirname(torch.__file__))')"
program="$(mktemp)"
trap 'rm -f "$program"' EXIT
g++ -std=c++14 -w -D_GLIBCXX_USE_CXX11_ABI=0 -I"$torch/include" "$fixture.cpp" -o "$program" \
  -L"$torch/lib" -Wl,-rpath,"$torch/lib" -lcaffe2 -lc10
"$program" >"$fixture.txt"
