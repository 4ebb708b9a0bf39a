"""Static objects whose destructors need CUDA or Python, and those that free nothing of theirs."""

import pytest

from tests.checks.loading.cases import findings_by_case
from tests.support.migration import CUDA

EVENT = "struct Event { cudaEvent_t e; ~Event() { cudaEventDestroy(e); } };\n"
KEEP = "\nvoid keep(at::Tensor t) { kept = t; }"

HARMLESS = {
    "constant": "static const int threads = 256; static float* buffer = nullptr;",
    "raw-handle": "static cudaEvent_t done; void make() { cudaEventCreate(&done); }",
    "mutex-and-atomic": "static std::mutex guard; static std::atomic<int> hits{0};",
    "host-containers": "static std::map<int, std::string> names{{1, std::string()}};",
    "leak": f"{EVENT}static Event* event = new Event();",
    "leak-by-reference": f"{EVENT}Event& get() {{ static Event& e = *new Event; return e; }}",
    "leak-with-auto": "at::Tensor& get() { static auto* t = new at::Tensor(); return *t; }",
    "leaked-container": "static auto& all = *new std::vector<at::Tensor>();",
    "raw-pointers": f"{EVENT}static std::vector<Event*> all; void add(Event* e) {{ all = {{e}}; }}",
    "released": 'static py::handle numpy = py::module::import("numpy").release();',
    "released-auto": 'void f() { static auto numpy = py::module::import("numpy").release(); }',
    "automatic": f"{EVENT}void run() {{ Event event; at::Tensor t = at::ones({{1}}); }}",
    "static-function": "static at::Tensor twice(at::Tensor x) { return x + x; }",
    "static-prototype": "static at::Tensor make(); static at::Tensor twice(at::Tensor);",
    "static-method": "struct Op { static at::Tensor forward(at::Tensor x); };",
    "never-filled": "static at::Tensor unused;",
    "options": "static at::TensorOptions options = at::dtype(at::kFloat);",
    "number-of-a-tensor": "void f() { static auto n = at::ones({2}).sum().item<float>(); }",
    "size-of-a-tensor": "void f() { static auto n = at::ones({2}).size(0); }",
    "host-destructor": "struct Log { FILE* f; ~Log() { fclose(f); } }; static Log record;",
    "explicit-release": "struct B { void* p; void clear() { cudaFree(p); } }; static B buffer;",
    "signature": "static std::function<at::Tensor(at::Tensor)> op = [](auto t) { return t; };",
    "function-pointer": "static at::Tensor (*op)(at::Tensor) = nullptr; void f() { op = op; }",
    "native-callback": "static std::function<void()> hook;\n"
    "void set(std::function<void()> f) { hook = f; }",
    "weak-reference": f"{EVENT}static std::weak_ptr<Event> last; void f() {{ last.reset(); }}",
    "stream": "void f() { static auto stream = at::cuda::getStreamFromPool(); }",
    "module-body": 'PYBIND11_MODULE(op, m) { py::object numpy = py::module::import("numpy"); }',
}
LATE = {
    "event": f"{EVENT}static Event event;",
    "after-the-class": "static struct E { cudaEvent_t e; ~E() { cudaEventDestroy(e); } } event;",
    "local": f"{EVENT}Event& get() {{ static Event event; return event; }}",
    "local-in-method": f"{EVENT}struct S {{ static auto& f() {{ static Event e; return e; }} }};",
    "singleton": "class P { void* p; ~P() { cudaFree(p); }\n"
    "public: static P& get() { static P pool; return pool; } };",
    "thread-local": f"{EVENT}thread_local Event event;",
    "lease": "struct Pool { void put(void* p) { cudaFree(p); } };\n"
    "struct Lease { Pool& pool; void* p; ~Lease() { pool.put(p); } };\n"
    "Pool pool; thread_local Lease lease{pool};",
    "checked": "struct B { void* p; ~B() { C10_CUDA_CHECK(cudaFree(p)); } }; static B buffer;",
    "out-of-line": "struct B { void* p; ~B(); }; B::~B() { cudaFreeHost(p); } static B buffer;",
    "base": f"{EVENT}struct Timer : Event {{}}; static Timer timer;",
    "array": f"{EVENT}static Event events[8];",
    "template": "template <class T> struct B { T* p; ~B() { cudaFree(p); } }; static B<int> b;",
    "owning-pointer": f"{EVENT}static auto event = std::make_unique<Event>();",
    "deleter": "static std::shared_ptr<void> memory(nullptr, [](void* p) { cudaFree(p); });",
    "tensor": f"static at::Tensor kept;{KEEP}",
    "optional-tensor": f"static c10::optional<torch::Tensor> kept;{KEEP}",
    "alias": f"using Cache = at::Tensor; namespace {{ Cache kept; }}{KEEP}",
    "tensor-cache": "void f(at::Tensor t) { static std::map<int, at::Tensor> all; all[0] = t; }",
    "static-member": "struct C { static at::Tensor t; }; at::Tensor C::t = at::ones({1});",
    "made-tensor": "void f() { static auto ones = torch::ones({3}); }",
    "tensor-like": "void f(at::Tensor x) { static auto ones = torch::ones_like(x); }",
    "aten-event": "static at::cuda::CUDAEvent done; void f() { done.record(); }",
    "device-vector": "void f() { static thrust::device_vector<int> scratch(8); }",
    "python-object": "static py::object kept; void keep(py::object o) { kept = o; }",
    "python-module": 'void f() { static auto numpy = py::module_::import("numpy"); }',
    "python-callback": "static std::function<void()> hook;\nvoid set(py::function f) { hook = f; }",
    "captured-callback": "static std::function<void()> hook;\n"
    "void set(py::function f) { hook = [f] { f(); }; }",
    "bound-setter": "static std::function<void()> hook;\n"
    "void set(std::function<void()> f) { hook = std::move(f); }\n"
    'PYBIND11_MODULE(op, m) { m.def("set", &set); }',
    "with-options": "void f(at::Tensor x) { static auto one = at::ones({1}, x.options()); }",
    "script-module": "void f(std::string path) { static auto net = torch::jit::load(path); }",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    assert HARMLESS.keys().isdisjoint(LATE)
    cases = {case: {"op.cu": CUDA + code} for case, code in (HARMLESS | LATE).items()}
    return findings_by_case(tmp_path_factory.mktemp("exit"), cases, "exit-order")


@pytest.mark.parametrize("case", HARMLESS)
def test_harmless(case, found):
    assert found[case] == []


@pytest.mark.parametrize("case", LATE)
def test_reported(case, found):
    assert [finding.rule for finding in found[case]] == ["exit-order"]


def test_the_chain_ends_at_the_release(found):
    (finding,) = found["base"]
    assert finding.line == 4
    assert finding.related[-1].line == 3
    assert finding.related[-1].message == "calls `cudaEventDestroy`"
