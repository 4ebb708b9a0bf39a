import pytest

from tests.support.migration import TORCH, migrated

RULE = "non-contiguous"
BINDING = 'PYBIND11_MODULE(ext, m) { m.def("run", &run); }\n'
RAW = "use(x.data_ptr<float>());"
COPY = "x = x.contiguous();"
GUARD = "migrate_thc::ContiguousGuard contiguous_guard(x);"
HELPERS = """
#define DENSE(t) TORCH_CHECK(t.is_contiguous(), #t)
#define ON_GPU(t) TORCH_CHECK(t.is_cuda(), #t)
#define VALID(t) ON_GPU(t); DENSE(t)
#define SET(place) place = 1
#define CLEAR_X x.zero_()
const float* kept;
void use(const float* p) { total += p[1]; }
void fill(float* p) { p[1] = 0; }
void keep(const float* p) { kept = p; }
void cheat(const float* p) { ((float*)p)[1] = 0; }
float& second(float* p) { return p[1]; }
void bump(float& value) { value++; }
void require(const at::Tensor& t) { DENSE(t); }
void pack(at::Tensor& t) { t = t.contiguous(); }
void pack_own(at::Tensor t) { t = t.contiguous(); }
template <typename T> __global__ void gather(T* from, T* to) { to[threadIdx.x] = from[1]; }
struct Holder { Holder(const float* p) : p_(p) {} const float* p_; };
struct Matrix { Matrix(at::Tensor t) : p(t.data_ptr<float>()) {} float* p; };
struct Operands { at::Tensor left; int count; };
template <typename T> struct Functor { void operator()(at::Tensor t) { use(t.data_ptr<T>()); } };
at::Tensor on_host(at::Tensor t) { return t.cpu(); }
void read_raw(at::Tensor t) { use(t.data_ptr<float>()); }
void (*table[])(at::Tensor) = {read_raw};
#define DISPATCH(kind, ...) table[kind](__VA_ARGS__)
template <typename... All> void relay(All... all) { read_raw(all...); }
__global__ void by_hand(TensorInfo<float, int> t) { total = t.data[t.strides[0] + 1]; }
__global__ void by_offset(TensorInfo<float, int> t) { total = t.data[Offset::get(1, t)]; }
typedef const at::Tensor& Input;
"""


def outcome_of(tmp_path, body, parameters="at::Tensor x"):
    text = f"{TORCH}{HELPERS}void run({parameters}) {{\n  {body}\n}}\n{BINDING}"
    return migrated(tmp_path, {"source.cu": text}, select=[RULE])


def first_statement(outcome):
    return outcome.text.partition("void run(")[2].splitlines()[1].strip()


@pytest.mark.parametrize(
    "body",
    [
        f"VALID(x); {RAW}",
        f"require(x); {RAW}",
        f"pack(x); {RAW}",
        f"CHECK_INPUT(x); {RAW}",
        f"{COPY} {RAW}",
        f"if (!x.is_contiguous()) {COPY} {RAW}",
        f"if (on) {{ DENSE(x); }} if (on) {{ {RAW} }}",
        f"x = at::zeros({{4}}); {RAW}",
        f"x = x.index_select(0, order); {RAW}",
        f"std::tie(x, order) = sorted(x); {RAW}",
        f"{{ auto x = at::zeros({{4}}); {RAW} }}",
        "use(x.contiguous().data_ptr<float>());",
        "TORCH_CHECK(x.stride(-1) == 1); walk(x.data_ptr<float>(), x.stride(0));",
        "lapack(x.data_ptr<float>(), x.size(0), x.size(1), x.stride(1));",
        "auto s = x.stride(0); TORCH_CHECK(s == 1); walk(x.data_ptr<float>(), x.size(1));",
        f"TORCH_CHECK(x.is_contiguous(at::MemoryFormat::ChannelsLast)); {RAW}",
        f"if (x.defined()) {{ DENSE(x); }} {RAW}",
        f"if (!x.is_contiguous()) throw 1; {RAW}",
        "x = x.contiguous(); fill(x.data_ptr<float>()); saved = x;",
        "bool aligned = (uintptr_t)x.data_ptr() % 16 == 0;",
        "float* p = x.data_ptr<float>(); total = *p + p[0];",
        "if (x.data_ptr() == nullptr) return;",
        "auto a = x.accessor<float, 1>();",
        "by_offset<<<1, 1>>>(at::cuda::detail::getTensorInfo<float, int>(x));",
        "auto y = x * 2; lapack(y.data_ptr<float>(), y.size(1), y.stride(1));",
        "use(other.x.data_ptr<float>());",
        f"TORCH_CHECK(x.t().is_contiguous()); {RAW}",
        f"TORCH_CHECK_EQ(x.stride(0), 1); {RAW}",
        f"for (auto& t : {{x, other}}) DENSE(t); {RAW}",
        f"x = on_host(x); {COPY} {RAW}",
        "auto out = at::empty({2, 2}); at::Tensor z = out; z[0] = x; fill(z.data_ptr<float>());",
        "auto c = x.contiguous(); fill(c.data_ptr<float>()); migrate_thc::copy_elements(x, c);",
    ],
)
def test_guarded_or_harmless(body, tmp_path):
    assert outcome_of(tmp_path, body).rules == set()


def test_a_function_that_python_cannot_call(tmp_path):
    text = f"{TORCH}void helper(at::Tensor x) {{ {RAW} }}\nvoid run() {{}}\n{BINDING}"
    assert migrated(tmp_path, text, select=[RULE]).rules == set()


@pytest.mark.parametrize(
    "body",
    [
        "keep(x.data_ptr<float>());",
        "holder = new Holder(x.data_ptr<float>());",
        "static const float* p = x.data_ptr<float>(); total = p[1];",
        "Job* job = find(); job->data = x.data_ptr<float>();",
        "address = (int64_t)x.data_ptr();",
        f"{RAW} saved = x;",
        "float* p = x.data_ptr<float>(); std::thread([=] { fill(p); }).detach();",
    ],
)
def test_no_copy_where_it_would_not_last(body, tmp_path):
    result = outcome_of(tmp_path, body).result
    assert result.changes == ()
    assert "would not last" in result.findings[0].help


@pytest.mark.parametrize(
    "body",
    [
        "fill(x.data_ptr<float>());",
        "unknown(x.data_ptr<float>());",
        "cheat(x.data_ptr<float>());",
        "Holder holder(x.data_ptr<float>()); Holder(x.data_ptr<float>());",
        "Job job; job.data = x.data_ptr<float>(); start(job);",
        "float* p; p = x.data_ptr<float>(); fill(p);",
        "walk(x.data_ptr<float>(), x.stride(0));",
        "walk(x.data_ptr<float>(), x.stride(0), x.stride(1));",
        "by_hand<<<1, 1>>>(at::cuda::detail::getTensorInfo<float, int>(x));",
        "auto t = getTensorInfo<float, int>(x); t.collapseDims(); by_hand<<<1, 1>>>(t);",
        "x.resize_({2, 3}); fill(x.data_ptr<float>());",
        "fill(x.contiguous().data_ptr<float>());",
        "x = x.contiguous(); atomicAdd(x.data_ptr<float>() + 1, 2);",
        "fill(x.accessor<float, 2>()[0].data());",
        f"if (x.defined()) {RAW}",
        "bump(x.data_ptr<float>()[1]);",
        "SET(x.data_ptr<float>()[1]);",
        "float& r = x.data_ptr<float>()[1]; r = 0;",
        "float* p = x.data_ptr<float>() + 1; *p++ = 0;",
        "float* p = x.data_ptr<float>(); (*(p + 1))++;",
        "float* p = x.data_ptr<float>(); (on ? p[1] : p[2]) = 0;",
        "float* p = x.data_ptr<float>(); fill(&p[1]);",
        "float *q = 0, *p = x.data_ptr<float>(); p[1] *= 2;",
        "const float* p = x.data_ptr<float>(); const float* q = p; ((float*)q)[1] = 0;",
        "gather<float><<<1, 1>>>(other, x.data_ptr<float>());",
        "memcpy(x.data_ptr(), other, 8);",
        f"{RAW} x[0].zero_();",
        f"{RAW} x[0] = 1;",
        f"{RAW} x += 1;",
        f"{RAW} at::narrow(x, 0, 0, 1).zero_();",
        "second(x.data_ptr<float>()) = 0;",
        f"{RAW} CLEAR_X;",
        f"{RAW} auto v = x.view(-1); v.add_(1);",
        f"{RAW} if (on) {COPY} x.zero_();",
        f"{RAW} at::mm_out(x, a, b);",
        f"{RAW} unknown(x);",
        "table[0](x);",
        "DISPATCH(0, x);",
        "relay(x);",
        "Functor<float>()(x);",
        "void (*f)(at::Tensor) = read_raw; f(x);",
        "std::function<void(at::Tensor)> f = read_raw; f(x);",
        "auto f = [](at::Tensor t) { use(t.data_ptr<float>()); }; f(x);",
        "Matrix m(x);",
        "Operands o; o.left = x; use(o.left.data_ptr<float>());",
        "Operands o{x, 1}; use(o.left.data_ptr<float>());",
        "std::vector<at::Tensor> all; all.push_back(x); read_raw(all[0]);",
        "for (auto& t : {x, other}) read_raw(t);",
        "at::Tensor y(x); read_raw(y);",
        "read_raw(on_host(x));",
        "read_raw(at::squeeze(x));",
    ],
)
def test_what_may_be_written_is_written_back(body, tmp_path):
    assert first_statement(outcome_of(tmp_path, body)) == GUARD


@pytest.mark.parametrize(
    "body",
    [
        f"ON_GPU(x); {RAW}",
        f"pack_own(x); {RAW}",
        f"require(x); {COPY} {RAW}",
        f"assert(x.is_contiguous()); {RAW}",
        f"if (!x.is_contiguous()) return; {RAW}",
        f"if (on) {COPY} {RAW}",
        "const float* p = x.contiguous().data_ptr<float>(); use(p);",
        "auto y = x * 2; use(y.data_ptr<float>());",
        "auto y = x - 1; walk(y.data_ptr<float>(), y.stride(0), y.stride(1));",
        "use((x + 1).exp().data_ptr<float>());",
        f"x.contiguous(); {RAW}",
        f"if (x.is_cuda()) {{ VALID(x); return; }} {RAW}",
        f"if (x.is_cuda()) {{ VALID(x); }} else {{ {RAW} }}",
        "auto row = x.select(0, 1); use(row.data_ptr<float>());",
        "use(on ? x[1].data_ptr<float>() : nullptr);",
        "float* p = x.data_ptr<float>() + 1; total = 2 * p[1];",
        "gather<float><<<1, 1>>>(x.data_ptr<float>(), other);",
        "memcpy(other, x.data_ptr(), 8);",
        "read_raw(std::move(x));",
        "read_raw(x.chunk(2)[1]);",
        "use(migrate_thc::whole_storage(x).data_ptr<float>() + 1);",
        f"{RAW} y.addmm_(x.t(), x); at::mm_out(y, x, x);",
    ],
)
def test_what_is_only_read_is_copied(body, tmp_path):
    outcome = outcome_of(tmp_path, body)
    assert outcome.rules == {RULE}
    assert first_statement(outcome) == COPY


def test_the_callers_variable_is_not_rebound(tmp_path):
    text = outcome_of(tmp_path, RAW, "at::Tensor& x").text
    assert "void run(at::Tensor& x_arg) {\n  at::Tensor x = x_arg.contiguous();\n" in text


@pytest.mark.parametrize("kind", ["Input", "at::Tensor const&"])
def test_a_constant_is_not_given_to_the_guard(kind, tmp_path):
    outcome = outcome_of(tmp_path, "fill(x.data_ptr<float>());", f"{kind} x")
    assert f"void run({kind} x_arg) {{\n  auto x = x_arg;\n  {GUARD}\n" in outcome.text


@pytest.mark.parametrize(
    ("parameter", "body"),
    [
        ("at::Tensor* x", "use(x->data_ptr<float>());"),
        ("c10::List<at::Tensor> x", "read_raw(x.get(0));"),
        ("std::tuple<at::Tensor, int> x", "read_raw(std::get<0>(x));"),
        ("at::TensorList x", "read_raw(x.vec()[0]);"),
    ],
)
def test_nothing_is_copied_beside_what_the_guard_cannot_take(parameter, body, tmp_path):
    result = outcome_of(tmp_path, f"read_raw(y); {body}", f"{parameter}, at::Tensor y").result
    assert (result.changes, len(result.remaining)) == ((), 2)


def test_a_reference_that_is_assigned_stays_a_reference(tmp_path):
    outcome = outcome_of(tmp_path, f"{RAW} x = at::zeros({{1}});", "at::Tensor& x")
    assert f"void run(at::Tensor& x) {{\n  {GUARD}\n" in outcome.text


@pytest.mark.parametrize(
    ("other", "statement"),
    [
        ("DENSE(y);", "y = y.contiguous();"),
        ("fill(at::empty_like(y).data_ptr<float>());", "y = y.contiguous();"),
        ("unknown(y);", GUARD.replace("(x)", "(y)")),
        ("total = y.sum().item<float>();", RAW),
    ],
)
def test_a_tensor_whose_layout_may_have_to_agree_goes_along(other, statement, tmp_path):
    text = outcome_of(tmp_path, f"{RAW}\n  {other}", "at::Tensor x, at::Tensor y").text
    assert f"{{\n  {COPY}\n  {statement}\n" in text


@pytest.mark.parametrize(
    "other",
    [
        "TORCH_CHECK(y.is_contiguous(at::MemoryFormat::ChannelsLast));",
        "lapack(y.data_ptr<float>(), y.size(1), y.stride(1));",
        "TORCH_CHECK(1 == y.stride(0)); read_raw(y);",
        "TORCH_CHECK(y.strides()[0] == 1); read_raw(y);",
        "TORCH_CHECK(y.stride(1) == y.size(0)); read_raw(y);",
    ],
)
def test_no_fix_beside_a_tensor_that_is_wanted_in_another_order(other, tmp_path):
    result = outcome_of(tmp_path, f"{RAW} {other}", "at::Tensor x, at::Tensor y").result
    assert result.changes == ()
    assert "another layout for `y`" in result.findings[0].help


def test_no_fix_where_other_cxx_passes_a_transposed_view(tmp_path):
    text = f"{TORCH}{HELPERS}void run(at::Tensor x) {{ {RAW} }}\n"
    text += "void by_column(at::Tensor a) { auto t = a.contiguous().t(); run(t); }\n"
    result = migrated(tmp_path, text + BINDING, select=[RULE]).result
    assert result.changes == ()
    assert result.findings[0].related[-1].message == "this transposed tensor is passed to `run`"


def test_ignoring_hazards_leaves_the_code_as_it_is(tmp_path):
    text = f"{TORCH}{HELPERS}void run(at::Tensor x) {{ {RAW} }}\n{BINDING}"
    assert migrated(tmp_path, {"a.cu": text}, ignore=["hazard"]).result.changes == ()


def test_the_chain_crosses_files(tmp_path):
    files = {
        "binding.cpp": f"{TORCH}void launch(at::Tensor);\nvoid run(at::Tensor x) {{\n"
        f"  launch(x);\n}}\n{BINDING}",
        "kernel.cu": f"{TORCH}void launch(at::Tensor t) {{\n  unknown(t.data_ptr());\n}}\n",
    }
    (finding,) = migrated(tmp_path, files, select=[RULE]).result.findings
    places = [(place.path.rpartition("/")[2], place.line) for place in (finding, *finding.related)]
    assert places == [("binding.cpp", 4), ("binding.cpp", 6), ("kernel.cu", 3)]


@pytest.mark.parametrize(
    ("method", "binding"),
    [
        ("Layer(at::Tensor x) : weight(std::move(x)) {}", "def(py::init<at::Tensor>())"),
        ("void set(at::Tensor x) { this->weight = x; }", 'def("set", &Layer::set)'),
    ],
)
def test_a_member_that_is_read_raw_is_reported(method, binding, tmp_path):
    text = f"""{TORCH}{HELPERS}
struct Layer {{
  {method}
  void run() {{ use(weight.data_ptr<float>()); }}
  at::Tensor weight;
}};
PYBIND11_MODULE(ext, m) {{ py::class_<Layer>(m, "Layer").{binding}; }}
"""
    result = migrated(tmp_path, text, select=[RULE]).result
    assert result.changes == ()
    assert [f.message for f in result.findings] == [
        "`x` is stored in `weight`, which reaches a raw pointer"
    ]


@pytest.mark.parametrize("name", ["op_(run)", "op_"])
def test_an_ffi_port_is_fixed_in_its_own_function(name, tmp_path):
    macro = "op_(name) op_Float_##name" if "(" in name else "op_ op_Float_run"
    files = {
        "a.c": f"#include <TH/TH.h>\n#define {macro}\n"
        f"float {name}(THFloatTensor *x) {{\n  return THFloatTensor_data(x)[1];\n}}\n",
        "a.h": "float op_Float_run(THFloatTensor *x);\n",
        "build.py": "from torch.utils.ffi import create_extension\n"
        "ffi = create_extension('_ext.a', headers=['a.h'], sources=['a.c'])\nffi.build()\n",
    }
    assert migrated(tmp_path, files).blockers == []
    assert f"(at::Tensor x) {{\n  {COPY}\n" in (tmp_path / "a.cpp").read_text()


def test_sources_in_the_folder_of_another_extension(tmp_path):
    """Only the outer script says that they are linked, since a macro joins the function's name."""
    files = {
        "src/generic/second.c": "#ifndef TH_GENERIC_FILE\n"
        '#define TH_GENERIC_FILE "generic/second.c"\n'
        "#else\nreal op_(second)(THTensor *x) {\n"
        "  return THTensor_(data)(x)[x->stride[0] + 1];\n}\n#endif\n",
        "src/a.c": "#include <TH/TH.h>\n#define op_(name) TH_CONCAT_4(op_, Real, _, name)\n"
        '#include "generic/second.c"\n#include "THGenerateFloatType.h"\n',
        "src/a.h": "float op_Float_second(THFloatTensor *x);\n",
        "build.py": "from torch.utils.ffi import create_extension\n"
        "ffi = create_extension('_ext.a', headers=['src/a.h'], sources=['src/a.c'])\n"
        "ffi.build()\n",
        "src/side.cpp": f"{TORCH}void run() {{}}\n{BINDING}",
        "src/setup.py": "from setuptools import setup\n"
        "from torch.utils.cpp_extension import CppExtension\n"
        "setup(ext_modules=[CppExtension('ext', ['side.cpp'])])\n",
    }
    outcome = migrated(tmp_path, files)
    assert outcome.blockers == []
    assert f"(at::Tensor x) {{\n  {COPY}\n" in outcome.text
