import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten

KEPT = {
    "members": "void f(Log log) { log.THError(1); log.CHECK_EQ(1, 2); }",
    "the real glog": ("#include <glog/logging.h>\nvoid f(int n) { CHECK_EQ(n, 1); }"),
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, KEPT[case])


REPORTED = {
    "no argument number": (
        "th-arg-check",
        'void f(int n) { THArgCheck(n, "got %d", n); }',
    ),
    "an alias of a printf macro": (
        "th-error",
        ('#define FAIL THError\nvoid f() { FAIL("%d", 1); }'),
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "before else": (
        'void f() { if (a) THArgCheck(b, 1, "b"); else THError("c"); }',
        'void f() { if (a) { TORCH_CHECK(b, "b"); } else TORCH_CHECK(false, "c"); }',
    ),
    "no semicolon": (
        ('void f() { AT_CHECK(a, "a")\n*p = 1; }'),
        ('void f() { TORCH_CHECK(a, "a");\n*p = 1; }'),
    ),
    "a macro used both ways": (
        ('#define NEED(c) AT_CHECK(c, "c")\nvoid f() { if (a) NEED(b); else go(); NEED(c) go(); }'),
        (
            '#define NEED(c) do { TORCH_CHECK(c, "c"); } while (0)\n'
            "void f() { if (a) NEED(b); else go(); NEED(c); go(); }"
        ),
    ),
    "a macro with its own semicolon": (
        ("#define NEED(c) THAssert(c);\nvoid f() { if (a) NEED(b) else go(); }"),
        ("#define NEED(c) { TORCH_CHECK(c); }\nvoid f() { if (a) NEED(b) else go(); }"),
    ),
    "an alias before else": (
        ('#define NEED AT_CHECK\nvoid f() { if (a) NEED(b, "b"); else go(); }'),
        ('#define NEED TORCH_CHECK\nvoid f() { if (a) { NEED(b, "b"); } else go(); }'),
    ),
    "a comma in the condition": (
        'void f() { THArgCheck(std::is_same<A, B>::value, 1, "no"); }',
        'void f() { TORCH_CHECK((std::is_same<A, B>::value), "no"); }',
    ),
    "a scope is not a label": (
        'void f() { a ? ns::b : THError("c"); }',
        'void f() { a ? ns::b : C10_THROW_ERROR(Error, c10::str("c")); }',
    ),
    "precedence": (
        'void f() { CHECK_EQ(a and b, c | 1) << "c is " << c; }',
        'void f() { TORCH_CHECK((a and b) == (c | 1), "c is ", c); }',
    ),
    "both branches": (
        ('#ifdef A\n#define FAIL THError("a")\n#else\n#define FAIL THError("b")\n#endif'),
        (
            "#ifdef A\n"
            '#define FAIL TORCH_CHECK(false, "a")\n'
            "#else\n"
            '#define FAIL TORCH_CHECK(false, "b")\n'
            "#endif"
        ),
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)
