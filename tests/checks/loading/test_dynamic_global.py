"""Each case is an owner.cpp, and a user.cpp that has no initialiser of its own yet."""

import pytest

from tests.checks.loading.cases import findings_by_case
from tests.support.migration import TORCH

HOOK = "std::function<void()> hook;"
SEES_HOOK = f"extern {HOOK}"
SETTER = "void set(std::function<void()> f)"
TABLE = "std::map<std::string, int> table;"
REGISTRY = "struct Registry { std::map<int, void (*)()> all; };\n"

HARMLESS = {
    "constant": ("int size = 3;", "extern int size;"),
    "function-pointer": ("void (*hook)() = nullptr;", "extern void (*hook)();"),
    "pointer-alias": ("using Hook = void (*)(); Hook hook;", "extern void (*hook)();"),
    "mutex": ("std::mutex hook_guard;", "extern std::mutex hook_guard;"),
    "atomic": ("std::atomic<void (*)()> hook;", "extern std::atomic<void (*)()> hook;"),
    "accessor": (f"auto& get() {{ static {HOOK} return hook; }}", "auto& get();"),
    "internal": (f"static {HOOK} static void run() {{ hook(); }}", ""),
    "unnamed-namespace": (f"namespace {{ {HOOK} void run() {{ hook(); }} }}", "void run();"),
    "internal-namesake": (f"static {HOOK}", "static int hook;"),
    "only-from-python": (
        f"static {HOOK} static {SETTER} {{ hook = f; }}\n"
        'PYBIND11_MODULE(op, m) { m.def("set", &set); }',
        "PYBIND11_MODULE(other, m) {}",
    ),
    "local-of-that-name": (
        f"static {HOOK} void run() {{ int hook = 0; (void)hook; }}",
        "void run();",
    ),
    "field-of-that-name": (
        f"static {TABLE} struct S {{ int table; }}; int get(S s) {{ return s.table; }}",
        "struct S; int get(S s);",
    ),
    "pointer-to-hook": ("std::function<void()>* hook;", "extern std::function<void()>* hook;"),
    "empty-owner": (
        "std::unique_ptr<std::function<void()>> hook;",
        "extern std::unique_ptr<std::function<void()>> hook;",
    ),
    "thread-local": (f"thread_local {HOOK}", f"extern thread_local {HOOK}"),
    "plain-data": ("std::vector<float> weights;", "extern std::vector<float> weights;"),
    "unnamed-table": (TABLE, ""),
    "constant-table": (f"static const {TABLE} int get() {{ return table.size(); }}", "int get();"),
    "inline": (f"inline {HOOK}", f"inline {HOOK}"),
}
EXPOSED = {
    "hook": (HOOK, SEES_HOOK),
    "external-linkage": (HOOK, ""),
    "namespace": (f"namespace a::b {{ {HOOK} }}", f"namespace a::b {{ {SEES_HOOK} }}"),
    "alias": ("using Hook = std::function<void()>; Hook hook;", SEES_HOOK),
    "typedef": ("typedef std::function<void()> Hook; Hook hook;", SEES_HOOK),
    "alias-template": ("template <class T> using F = std::function<T()>; F<void> hook;", SEES_HOOK),
    "setter": (f"static {HOOK} {SETTER} {{ hook = f; }}", f"{SETTER};"),
    "setter-of-unnamed": (f"namespace {{ {HOOK} }} {SETTER} {{ hook = f; }}", f"{SETTER};"),
    "two-calls": (
        f"static {TABLE} static void put() {{ table[{{}}] = 1; }} void add() {{ put(); }}",
        "void add();",
    ),
    "registry": (f"{REGISTRY}Registry ops;", f"{REGISTRY}extern Registry ops;"),
    "callbacks": (
        f"static std::vector<std::function<void()>> all; {SETTER} {{ all.push_back(f); }}",
        f"{SETTER};",
    ),
    "static-member": (
        f"struct S {{ static {HOOK} }}; std::function<void()> S::hook;",
        f"struct S {{ static {HOOK} }};",
    ),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    assert HARMLESS.keys().isdisjoint(EXPOSED)
    race = {"race": (HOOK, f"{SEES_HOOK} static bool set = (hook = [] {{}}, true);")}
    cases = {
        case: {"owner.cpp": TORCH + owner, "user.cpp": TORCH + user}
        for case, (owner, user) in (HARMLESS | EXPOSED | race).items()
    }
    folder = tmp_path_factory.mktemp("globals")
    return findings_by_case(folder, cases, "dynamic-global", "init-order")


@pytest.mark.parametrize("case", HARMLESS)
def test_harmless(case, found):
    assert found[case] == []


@pytest.mark.parametrize("case", EXPOSED)
def test_reported(case, found):
    assert [finding.rule for finding in found[case]] == ["dynamic-global"]


def test_the_chain_leads_from_the_other_file_to_the_object(found):
    (finding,) = found["two-calls"]
    assert finding.path.endswith("owner.cpp")
    assert [related.message for related in finding.related] == [
        "other files see `add`",
        "`add` uses `put`",
        "`put` uses `table`",
    ]


def test_a_hook_that_an_initialiser_does_reach_is_reported_once(found):
    assert [finding.rule for finding in found["race"]] == ["init-order"]
