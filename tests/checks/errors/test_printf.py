import subprocess

import pytest

from tests.checks.cases import assert_rewritten
from tests.support import toolchain
from tests.support.migration import migrated

FORMATS = [
    '"plain"',
    '"100%% of %d%%", n',
    '"%d %i %u %ld %lld %zu", n, n, n, wide, 1LL << 40, sizeof(n)',
    '"%d %d %d %d", letter, byte, true, Red',
    '"%s|%8s|%-8s|%.2s", text, text, text, text',
    '"%5d|%-5d|%05d|%+d|%*d", n, n, n, n, 4, n',
    '"%f %.2f %10.3e %g", real, real, real, 1e-7f',
    '"%x %#X %o %c %p", 255, 255, 8, letter, nullptr',
    '"%hd %hhu", 70000, 300',
    '"a %d " "b %s", n << 2, n < 0 ? "minus" : "plus"',
    '"%d%d\\t\\"%s\\"", n, n, text',
    '"%" PRId64, wide',
    "pattern, n",
    '"%s", std::string(40, letter).c_str()',
    '"%s", Text().letters',
]
CALLS = ["THError({})", "THArgCheck(n > 0, 1, {})", "THAssertMsg(n > 0, {})", "FAIL({})"]
PROGRAM = """\
#include <c10/util/Exception.h>
#include <cinttypes>
#include <cstdio>
#include <string>

#define FAIL(...) THError(__VA_ARGS__)
enum Colour { Green, Red };
struct Text { char letters[8] = "letters"; ~Text() { letters[0] = 0; } };

int main() {
  int n = -7;
  int64_t wide = -(1L << 40);
  char letter = 'A', expected[200];
  uint8_t byte = 200;
  double real = 3.14159265;
  const char* text = "text";
  const char* pattern = "[%3d]";
CASES
}
"""
CASE = """\
  std::snprintf(expected, sizeof expected, {arguments});
  std::puts(expected);
  try {{ {call}; }} catch (const c10::Error& e) {{ std::puts(e.what_without_backtrace()); }}
"""


@pytest.mark.parametrize("arguments", ['"%5d", n', '"%f", x', '"%d %d", n', '"%ld", p', "text, n"])
def test_format_stays_whole_where_a_stream_would_differ(arguments, tmp_path):
    head = "void f(int n, float x, int* p, const char* text)"
    after = f"{head} {{ TORCH_CHECK(false, migrate_thc::format({arguments})); }}"
    assert_rewritten(tmp_path, f"{head} {{ THError({arguments}); }}", after)


@pytest.mark.build
def test_messages_equal_those_of_snprintf(tmp_path):
    toolchain.require_compiler()
    cases = [
        CASE.format(arguments=arguments, call=call.format(arguments))
        for arguments in FORMATS
        for call in CALLS
    ]
    assert migrated(tmp_path, PROGRAM.replace("CASES", "".join(cases))).blockers == []
    program = toolchain.build_program(tmp_path / "source.cpp")
    environment = toolchain.build_environment()
    output = subprocess.run([program], capture_output=True, text=True, check=True, env=environment)

    lines = output.stdout.splitlines()
    assert len(lines) == 2 * len(cases)
    assert lines[1::2] == lines[0::2]
