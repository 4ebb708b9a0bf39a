"""Where a function that reaches its closing brace must get no `return`."""

import pytest

from tests.support.migration import TORCH, migrated

CALLS_STOP = "int f(int x) { if (x) return 1; stop(); }\nint g() { return 1 + f(1); }"


def findings(folder, code):
    outcome = migrated(folder, TORCH + code, select=["missing-return"])
    assert (folder / "source.cpp").read_text() == TORCH + code
    return len(outcome.result.remaining)


@pytest.mark.parametrize(
    "code",
    [
        "[[noreturn]] void stop();\n" + CALLS_STOP,
        "void stop() __attribute__((noreturn));\n" + CALLS_STOP,
        'void stop() { puts("no"); exit(1); }\n' + CALLS_STOP,
        "#ifdef A\nint\n#else\nvoid\n#endif\nf(int* x) { *x = 1; }",
    ],
)
def test_right_code_is_left(tmp_path, code):
    assert findings(tmp_path, code) == 0


@pytest.mark.parametrize(
    "code",
    [
        "int f(int* x) { *x = 1; }\nint g(int* x) { return 2 * f(x); }",
        "int f(int* x) { *x = 1; }\nint g(int* x) { return f(x) > 0; }",
        "struct S { int v; int f() { v++; } };\nint g(S s) { int n = s.f(); return n; }",
        "void stop() { if (ok) return; exit(1); }\n" + CALLS_STOP,
    ],
)
def test_a_value_that_is_read_is_not_made_up(tmp_path, code):
    assert findings(tmp_path, code) == 1
