import pytest

from tests.checks.cases import assert_reported, assert_rewritten

REPORTED = {
    "in the block": (
        "thc-check",
        "void f() { try { THCudaCheck(go()); } catch (const std::runtime_error& e) {} }",
    ),
    "two calls down": (
        "th-error",
        (
            'void a() { THError("x"); }\n'
            "void b() { a(); }\n"
            "void f() { try { b(); } catch (const std::runtime_error& e) {} }"
        ),
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "out of its reach": (
        "void f() { try { go(); } catch (const std::runtime_error& e) {} THAssert(a); }",
        ("void f() { try { go(); } catch (const std::runtime_error& e) {} TORCH_CHECK(a); }"),
    ),
    "c10::Error is caught too": (
        (
            "void f() { try { THAssert(a); "
            "} catch (const std::runtime_error& e) {} catch (c10::Error& e) {} }"
        ),
        (
            "void f() { try { TORCH_CHECK(a); "
            "} catch (const std::runtime_error& e) {} catch (c10::Error& e) {} }"
        ),
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)
