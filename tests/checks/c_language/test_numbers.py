"""The original, compiled as C, and its port, compiled as C++, must print the same."""

import pytest

from tests.checks.c_language.ports import extension, ported, printed
from tests.support import toolchain
from tests.support.migration import write_files

pytestmark = pytest.mark.build

AS_C = "gcc -std=gnu99 -fcommon -fpermissive -w"
AS_CXX = "g++ -std=c++17 -Werror=return-type -Werror=narrowing -Werror=register"
SILENT = r"""
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define ROOT(v) sqrt(v)
    int main(void) {
      volatile float x = 2.7f, big = 16777216.0f;
      printf("%.17g %.17g %.17g\n", sqrt(x) * x, exp(x), pow(x, x));
      printf("%.17g %.17g\n", floor(big) + 1, ROOT(x));
      printf("%g %d\n", (double)abs(-x), (int)sizeof('a'));
      return 0;
    }
    """
LOUD = r"""
    #include <stdlib.h>
    #define TWICE(new) (2 * (new))
    enum mode { OFF, ON };
    struct box { float* data; int class; };
    int calls;
    int calls;
    static float first(int n, const float values[restrict n]) { return values[0]; }
    static float* grown(float* old) { return realloc(old, 8 * sizeof(float)); }
    static int count(int this) {
      if (this < 0) return;
      calls += this;
    }
    static int pick(int n) {
      if (n > 5) goto done;
      int step = 2, *unused = NULL;
      switch (n) {
        case 1:;
          int more = 10;
          step += more;
          break;
        default:
          step = 0;
      }
      n += step;
    done:
      return n;
    }
    int main(void) {
      register long n = 300;
      struct box b;
      float* restrict p = malloc(4 * sizeof(float));
      void* raw = calloc(4, sizeof(float));
      unsigned char bytes[] = {n, -1};
      int sizes[2] = {n, 2.5};
      enum mode mode = 1;
      _Bool flag = 2;
      b.data = raw;
      b.class = TWICE(2);
      p = grown(p);
      p[0] = 1.5f;
      unsigned* bits = p;
      count(3);
      printf("%g %g %u %d\n", first(1, p), first(1, raw), bits[0], b.class);
      printf("%d %d %d %d %d %d\n", bytes[0], bytes[1], sizes[1], mode, flag, calls);
      printf("%d %d %d\n", pick(1), pick(9), later(1));
      return 0;
    }
    int later(int n) { return n + 1; }
    """
LINKED = {
    "lib.c": r"""
        #include <stdio.h>
        #include "shared.h"
        int launch(int n);
        int squared(int n);
        int loose();
        int fewer(int n, int ignored);
        extern const int limit;
        int called_back(int n) { return n + total; }
        int main(void) {
          total = 5;
          printf("%d %d %d %d ", launch(1), squared(3), loose(4), fewer(5, 0));
          printf("%d %d\n", limit, undeclared(6));
          return 0;
        }
        """,
    "other.c": """
        #include "shared.h"
        const int limit = 7;
        extern inline int squared(int n) { return n * n; }
        int loose(int n) { return n + total; }
        int fewer(int n) { return n; }
        int undeclared(int n) { return -n; }
        """,
    "shared.h": "int total;\n",
    "kernel.cpp": """
        extern "C" int called_back(int n);
        extern "C" {
        int launch(int n) { return called_back(n); }
        }
        """,
}


def both(folder, files):
    """What the original prints, and what the port does."""
    toolchain.require_compiler()
    files = extension(files)
    write_files(folder / "old", files)
    sources = [name for name in files if name.endswith((".c", ".cpp"))]
    files["lib.c"] = files["lib.c"].rpartition("int version")[0]
    ported(folder / "new", files)
    renamed = [name.partition(".")[0] + ".cpp" for name in sources]
    return printed(folder / "old", AS_C, sources), printed(folder / "new", AS_CXX, renamed)


def test_silent_differences(tmp_path):
    old, new = both(tmp_path, SILENT)
    assert new == old
    merely_renamed = printed(tmp_path / "old", "g++ -x c++", ["lib.c"])
    assert all(a != b for a, b in zip(merely_renamed.split(), old.split(), strict=True))


@pytest.mark.parametrize("files", [LOUD, LINKED], ids=["language", "linkage"])
def test_what_cxx_refuses(files, tmp_path):
    old, new = both(tmp_path, files)
    assert new == old
