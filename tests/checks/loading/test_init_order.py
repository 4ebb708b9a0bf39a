"""Each case is a user.cpp whose initialisers may run before those of an owner.cpp."""

import os
import subprocess

import pytest

from migrator import migrate
from tests.support import toolchain
from tests.support.migration import TORCH, write_files

HOOK = "std::function<void()> hook;"
TABLE = "std::vector<int> table(3);"
SIZE = "int measure() { static volatile int n = 3; return n; }\nint size = measure();"
COUNTER = "struct Counter { Counter(); int n; void add() { ++n; } };\n"
A_COUNTER = f"{COUNTER}Counter::Counter() : n(1) {{}}\nCounter counter;"
EXTERN_COUNTER = f"{COUNTER}extern Counter counter;\n"

HARMLESS = {
    "constant": ("int size = 2 + 1;", "extern int size; int twice = size * 2;"),
    "constexpr-constructor": (
        "struct P { constexpr P(int x) : x(x) {} int x; }; P p(1);",
        "struct P { constexpr P(int x) : x(x) {} int x; }; extern P p; int x = p.x;",
    ),
    "function-pointer": (
        "void (*hook)() = nullptr;",
        "extern void (*hook)(); static bool set = (hook = [] {}, true);",
    ),
    "mutex-and-atomic": (
        "std::mutex guard; std::atomic<int> hits{0};",
        "extern std::mutex guard; extern std::atomic<int> hits;\n"
        "static int n = [] { std::lock_guard<std::mutex> lock(guard); return ++hits; }();",
    ),
    "accessor": (
        "std::vector<int>& table() { static std::vector<int> all(3); return all; }",
        "std::vector<int>& table(); static auto n = table().size();",
    ),
    "one-file": ("", f"{TABLE} static auto n = table.size();"),
    "address": (A_COUNTER, f"{EXTERN_COUNTER}Counter* p = &counter; int* q = &counter.n;"),
    "reference": (A_COUNTER, f"{EXTERN_COUNTER}Counter& alias = counter;"),
    "reference-only-stored": (
        A_COUNTER,
        f"{EXTERN_COUNTER}struct Ref {{ Counter& c; Counter* p; "
        "Ref(Counter& c) : c(c), p(&c) {} }; Ref ref(counter);",
    ),
    "returned-address-only-stored": (
        f"{A_COUNTER} Counter* get() {{ return &counter; }}",
        f"{COUNTER}Counter* get(); Counter* kept = get();",
    ),
    "stored-lambda": (
        TABLE,
        "extern std::vector<int> table; std::function<int()> f = [] { return table.at(0); };",
    ),
    "sizeof": (
        TABLE,
        "extern std::vector<int> table; int f(int n) { return n; } int n = f(sizeof(table));",
    ),
    "internal-namesake": (f"static {TABLE}", f"static {TABLE} static auto n = table.size();"),
    "local-namesake": (
        TABLE,
        "extern std::vector<int> table;\n"
        "static int n = [] { std::vector<int> table(1); return table.at(0); }();",
    ),
    "method-not-called": (
        TABLE,
        "extern std::vector<int> table;\n"
        "struct S { std::vector<int> own; void clear() { table.clear(); } }; S s;",
    ),
    "never-called": (SIZE, "extern int size; int get() { static int n = size; return n; }"),
    "other-overload": (
        f"{SIZE} int get(int) {{ return size; }} int get(double) {{ return 1; }}",
        "int get(int); int get(double); int n = get(1.0);",
    ),
    "branch-not-compiled": (
        TABLE,
        "extern std::vector<int> table;\nint get() {\n#if 0\ntable.clear();\n#endif\nreturn 1; }\n"
        "int n = get();",
    ),
    "inline-variable": (
        "inline std::vector<int> table(3); int get() { return table.size(); }",
        "inline std::vector<int> table(3); int get(); int n = get();",
    ),
    "thread-local": (
        f"thread_local {TABLE} int get() {{ return table.size(); }}",
        "int get(); int n = get();",
    ),
}
RACES = {
    "hook": (HOOK, f"extern {HOOK} static bool set = (hook = [] {{}}, true);"),
    "alias": (
        "using Hook = std::function<void()>; Hook hook;",
        "typedef std::function<void()> Hook; extern Hook hook; static bool is_set = bool(hook);",
    ),
    "scalar": (SIZE, "extern int size; int twice = size * 2;"),
    "static-behind-a-function": (
        f"static {TABLE} void add(int n) {{ table.push_back(n); }}",
        "void add(int); static int n = (add(1), 0);",
    ),
    "constructor-in-a-macro": (
        "namespace ops { std::map<int, int> all; }",
        "namespace ops { extern std::map<int, int> all; }\n"
        "struct Add { Add(int k) { ops::all.emplace(k, 1); } };\n"
        "#define JOIN(a, b) a##b\n#define NAME(n) JOIN(add_, n)\n"
        "#define ADD(k) static Add NAME(__LINE__)(k)\nADD(1);",
    ),
    "static-member": (
        "struct S { static std::vector<int> all; }; std::vector<int> S::all(2);",
        "struct S { static std::vector<int> all; }; static auto n = S::all.size();",
    ),
    "method": (A_COUNTER, f"{EXTERN_COUNTER}static int n = (counter.add(), 0);"),
    "called-lambda": (
        TABLE,
        "extern std::vector<int> table; int n = [] { return table.size(); }();",
    ),
    "template": (
        SIZE,
        "extern int size; template <class F> int run(F f) { return f(); }\n"
        "int n = run([] { return size; });",
    ),
    "member-initialiser": (SIZE, "extern int size; struct S { int n = size; }; S s;"),
    "member-constructor": (
        SIZE,
        "extern int size; struct In { int n; In() : n(size) {} }; struct Out { In in; }; Out out;",
    ),
    "through-a-reference": (
        A_COUNTER,
        f"{EXTERN_COUNTER}int read(Counter& c) {{ return c.n; }} int n = read(counter);",
    ),
    "through-a-pointer": (
        A_COUNTER,
        f"{EXTERN_COUNTER}int read(Counter* c) {{ return c->n; }} int n = read(&counter);",
    ),
    "returned-reference": (
        f"{A_COUNTER} Counter& get() {{ return counter; }}",
        f"{COUNTER}Counter& get(); int n = get().n;",
    ),
    "types-that-libclang-lacks": (
        "struct Log { std::bitset<8> bits; std::vector<int> lines; }; static Log kept;\n"
        "void add(std::string_view text) { kept.lines.push_back(text.size()); }",
        "void add(std::string_view);\n"
        'struct Adder { std::bitset<8> bits; Adder() { add("a"); } }; static Adder adder;',
    ),
}
HEADERS = ["atomic", "bitset", "functional", "map", "mutex", "string_view", "vector"]


def findings(folder, owner, user):
    write_files(folder, {"owner.cpp": owner, "user.cpp": user})
    result = migrate(folder, select=["init-order", "analysis-failed"])
    assert result.errors == ()
    return result.findings


@pytest.mark.parametrize("case", HARMLESS)
def test_harmless(case, tmp_path):
    assert findings(tmp_path, *HARMLESS[case]) == ()


@pytest.mark.parametrize("case", RACES)
def test_race(case, tmp_path):
    (finding,) = findings(tmp_path, *RACES[case])
    assert finding.rule == "init-order"
    assert finding.path.endswith("user.cpp")
    assert finding.related[-1].path.endswith("owner.cpp")


def test_the_chain_leads_from_the_initialiser_to_the_definition(tmp_path):
    owner = f"static {TABLE}\nvoid push() {{\ntable.push_back(1); }}\nvoid add() {{ push(); }}"
    user = "void add();\nstruct Adder { Adder() {\nadd(); } };\nAdder adder;"
    (finding,) = findings(tmp_path, owner, user)
    assert finding.line == 4
    assert [(os.path.basename(r.path), r.line, r.message) for r in finding.related] == [  # noqa: PTH119
        ("user.cpp", 4, "constructs `Adder`"),
        ("user.cpp", 3, "runs `add`"),
        ("owner.cpp", 4, "runs `push`"),
        ("owner.cpp", 3, "uses `table`"),
        ("owner.cpp", 1, "`table` is constructed here, at load"),
    ]


@pytest.mark.parametrize(
    ("block", "count"),
    [
        ("PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { table.clear(); }", 0),
        ('TORCH_LIBRARY(ops, m) { m.def("clear", [] { table.clear(); }); }', 0),
        ("TORCH_LIBRARY(ops, m) { table.clear(); }", 1),
        ("TORCH_LIBRARY_IMPL(ops, CUDA, m) { table.clear(); }", 1),
        ("__attribute__((constructor)) static void start() { table.clear(); }", 1),
    ],
)
def test_blocks(block, count, tmp_path):
    user = f"{TORCH}extern std::vector<int> table;\n{block}"
    assert len(findings(tmp_path, TABLE, user)) == count


QUEUE = f"{TORCH}struct Queue : torch::CustomClassHolder {{}};\n"
CLASS = 'static auto queue = torch::class_<Queue>("ops", "Queue");\n'
OPERATORS = [
    'void pop(const c10::intrusive_ptr<Queue>&) {}\nTORCH_LIBRARY(ops, m) { m.def("pop", &pop); }',
    'TORCH_LIBRARY(ops, m) { m.def("pop(__torch__.torch.classes.ops.Queue q) -> ()"); }',
]


@pytest.mark.parametrize("operator", OPERATORS)
def test_operator_and_custom_class(operator, tmp_path):
    assert findings(tmp_path, "", QUEUE + CLASS + operator) == ()
    assert findings(tmp_path, QUEUE + CLASS, QUEUE + operator.replace("Queue", "Other")) == ()
    (finding,) = findings(tmp_path, QUEUE + CLASS, QUEUE + operator)
    assert "operator on `Queue`" in finding.message


@pytest.fixture(scope="module")
def sanitised(tmp_path_factory):
    """The compiler command, with the standard headers precompiled."""
    toolchain.require_compiler()
    header = tmp_path_factory.mktemp("sanitiser") / "standard.h"
    header.write_text("".join(f"#include <{name}>\n" for name in HEADERS))
    # From C++20 on, some standard containers are initialised as constants.
    command = ["g++", "-std=c++17", "-fsanitize=address"]
    subprocess.run([*command, header], check=True)
    return [*command, "-include", header]


@pytest.mark.build
@pytest.mark.xdist_group("sanitiser")
@pytest.mark.parametrize("case", HARMLESS | RACES)
def test_address_sanitizer_agrees(case, sanitised, tmp_path):
    owner, user = (HARMLESS | RACES)[case]
    is_reported = bool(findings(tmp_path, owner, f"{user}\nint main() {{}}\n"))
    subprocess.run([*sanitised, "user.cpp", "owner.cpp"], cwd=tmp_path, check=True)
    options = "check_initialization_order=1:strict_init_order=1:detect_leaks=0:symbolize=0"
    environment = {**os.environ, "ASAN_OPTIONS": options}
    ran = subprocess.run([tmp_path / "a.out"], env=environment, capture_output=True, text=True)
    assert ("initialization-order-fiasco" in ran.stderr) == is_reported, ran.stderr
    assert (ran.returncode != 0) == is_reported
