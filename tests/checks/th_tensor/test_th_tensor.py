import pytest

from tests.support.migration import migrated

HEAD = "#include <ATen/ATen.h>\n"
PARAMETERS = "THFloatTensor *x, THFloatTensor *y, THIntTensor *k, THCudaTensor *g, size_t n"


def ported(folder, source, **others):
    outcome = migrated(folder, {"a.cpp": HEAD + source, **others}, select=["th-tensor"])
    lines = outcome.text.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("#include")), outcome


def in_function(body):
    return f"void f({PARAMETERS}) {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    "source",
    [
        "struct THFloatTensor { int size[2]; };\nint f(THFloatTensor *t) { return t->size[0]; }\n",
        "#if TORCH_VERSION_MAJOR < 1\nvoid f(THFloatTensor *t);\n#endif\n",
        "#if 0\nvoid f(THFloatTensor *t);\n#endif\n",
        '// THFloatTensor *t\nconst char *text = "THFloatTensor_new()";\n',
    ],
)
def test_left_alone(tmp_path, source):
    text, outcome = ported(tmp_path, source)
    assert (text, outcome.blockers) == (source, [])


def test_fields_and_null_tests_of_other_structs_stay(tmp_path):
    other = (
        "struct Box { long size[2]; };\n#define WIDTH(b) b->size[1]\n"
        "long area(Box *x) { return x != NULL && x ? x->size[0] * WIDTH(x) : 0; }\n"
    )
    text, outcome = ported(tmp_path, other + "long rows(THFloatTensor *x) { return x->size[0]; }\n")
    assert text == other + "long rows(at::Tensor x) { return x.size(0); }\n"
    assert outcome.blockers == []


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (in_function("x->size[0] = 2;"), "no longer be written"),
        (in_function("long *sizes = x->size; sizes[0] = 2;"), "read-only"),
        (in_function("x->refcount++;"), "nothing like `refcount`"),
        (in_function("if (x->storage) return;"), "has a storage now"),
        (in_function("void *p = x;"), "raw pointer"),
        (in_function("bool given = x;"), "raw pointer"),
        (in_function('printf("%p", (void *)x);'), "raw pointer"),
        (in_function("library_call(x);"), "raw pointer"),
        (in_function("THFloatTensor **all = (THFloatTensor **)malloc(8);"), "malloc"),
        (in_function("THFloatTensor_conv2Dmv(x, 0, 1, x, y, 1, 1, a, b);"), "No faithful"),
        (in_function("THFloatTensor_addmm(x, x, y, y, 1, 1);"), "no TH tensor"),
        (in_function("THFloatTensor_resize2d(x, 3, 0);"), "ended the shape"),
        (in_function("THFloatTensor_dot(next(), y);"), "into a variable"),
        (in_function("goto end;\nTHFloatTensor *t;\nend: return;"), "jump"),
        ("float *f() { THFloatTensor *t = THFloatTensor_newWithSize1d(2);\n"
         "float *p = THFloatTensor_data(t); return p; }\n", "never freed"),
        ("struct S { THFloatTensor *t; };\nvoid *f() { return malloc(sizeof(S)); }\n", "`new`"),
        ("long f(at::Tensor t) { return THFloatTensor_size(t.unsafeGetTensorImpl(), 0); }\n",
         "autograd"),
        ('extern "C" void f(THFloatTensor *t) { THFloatTensor_zero(t); }\n', "C linkage"),
        ('extern "C" void g(THFloatTensor *);\nvoid f(THFloatTensor *t) { g(t); }\n', "C linkage"),
        ("__global__ void f(THCudaTensor *t) {}\n", "Device code"),
        ("typedef THFloatTensor Matrix;\n", "Only a pointer"),
        ("#define AT(t, size) THFloatTensor_size(t, size)\n", "Rename that parameter"),
        ("#define GIVEN(p) (p != NULL)\n" + in_function("int *i; GIVEN(x); GIVEN(i);"), "Split"),
    ],
)  # fmt: skip
def test_an_obstacle_keeps_every_file_as_it_is(tmp_path, source, advice):
    other = HEAD + "long count(THFloatTensor *t) { return THFloatTensor_nElement(t); }\n"
    text, outcome = ported(tmp_path, source, **{"b.cpp": other, "setup.py": ""})
    assert (text, outcome.files["b.cpp"]) == (source, other)
    assert any(advice in finding.help for finding in outcome.blockers)
    assert {finding.path[-5:] for finding in outcome.blockers} == {"a.cpp", "b.cpp"}


def test_c_is_reported(tmp_path):
    source = "void f(THFloatTensor *t) {}\n"
    outcome = migrated(tmp_path, {"a.c": source})
    assert outcome.text == source
    assert "Rename the file" in outcome.blockers[0].help


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("THFloatTensor *a = NULL, *b, **c = NULL;", "at::Tensor a = at::Tensor(), b, *c = NULL;"),
        ("const THFloatTensor* a = x; a = y;", "at::Tensor a = x; a = y;"),
        ("THFloatTensor *const a = (THFloatTensor *)x;", "at::Tensor const a = x;"),
        ("THFloatTensor *all[] = {x, NULL}; if (all[1]) n = all[0]->size[1];",
         "at::Tensor all[] = {x, at::Tensor()}; if (all[1].defined()) n = all[0].size(1);"),
        ("auto *a = x; if (!a) return;", "auto a = x; if (!a.defined()) return;"),
        ("if (x && NULL != y || k == 0) x = n ? y : NULL;",
         "if (x.defined() && y.defined() || !k.defined()) x = n ? y : at::Tensor();"),
        ("if (x != y) assert(x);", "if (!x.is_same(y)) assert(x.defined());"),
        ("f(x, NULL, k, g, 0);", "f(x, at::Tensor(), k, g, 0);"),
        ("n = x->stride[y->size[0]];", "n = x.stride(y.size(0));"),
        ("if (x->nDimension == 0 || y->nDimension != 4) n = x->nDimension;",
         "if (x.numel() == 0 || migrate_thc::legacy_dim(y) != 4) "
         "n = migrate_thc::legacy_dim(x);"),
        ("assert(x->nDimension == 4);", "assert(x.dim() == 4);"),
        ("if (THFloatTensor_nDimension(x) != 4) return;", "if (x.dim() != 4) return;"),
        ("n = x->size[2]; if (x->nDimension < 3) n = 1;",
         "n = (x.dim() > 2 ? x.size(2) : 0); if (migrate_thc::legacy_dim(x) < 3) n = 1;"),
        ("int d = x->nDimension; n = x->size[2];",
         "int d = migrate_thc::legacy_dim(x); n = (x.dim() > 2 ? x.size(2) : 0);"),
        ("if (x->nDimension < 3) return; n = x->size[2];",
         "if (migrate_thc::legacy_dim(x) < 3) return; n = x.size(2);"),
        ("THFloatTensor_resize3d(x, 2, y->size[0], 0);",
         "x.resize_(migrate_thc::legacy_sizes({2, y.size(0)}));"),
        ("THFloatTensor_resize2d(x, 2, 3); n = x->size[0];", "x.resize_({2, 3}); n = x.size(0);"),
        ("if (x->nDimension == 1) return;", "if (migrate_thc::legacy_dim(x) == 1) return;"),
        ("THFloatTensor_resize3d(x, n, 2, -1);", "x.resize_({static_cast<int64_t>(n), 2});"),
        ("THIntTensor_fill(k, 1.5);", "k.fill_(static_cast<int>(1.5));"),
        ("THCudaTensor_copyFloat(state, g, x);", "migrate_thc::copy_elements(g, x);"),
        ("THFloatTensor_copyCuda(state, x, g);", "migrate_thc::copy_elements(x, g);"),
        ("g = THCudaTensor_newWithSize1d(state, THCudaTensor_size(state, g, 0));",
         "g = at::empty({g.size(0)}, at::dtype(at::kFloat).device(at::kCUDA));"),
        ("if (n) THFloatTensor_free(x); else n = 1;", "if (n) {} else n = 1;"),
        ("THFloatTensor_select(x, y, 0, 1);", "x.set_(y.select(0, 1));"),
        ("THFloatTensor *r = THFloatTensor_newClone(x); THFloatTensor_select(r, y, 0, 1);",
         "at::Tensor r = x.clone(at::MemoryFormat::Contiguous); r = y.select(0, 1);"),
        ("unsigned *p = THIntTensor_data(k);",
         "unsigned *p = reinterpret_cast<unsigned*>(k.data_ptr<int>());"),
        ("int *p = THIntTensor_data(x);", "int *p = static_cast<int*>(x.data_ptr());"),
        ("float *p = x->storage->data + x->storageOffset;",
         "float *p = migrate_thc::whole_storage(x).data_ptr<float>() + x.storage_offset();"),
        ("THFloatStorage_fill(THFloatTensor_storage(x), -1);",
         "migrate_thc::whole_storage(x).fill_(-1);"),
        ("THFloatTensor_cadd(x, x, 2, y);",
         "migrate_thc::pointwise(x, [](auto x, auto y) { return x.add_(y, 2); }, x, y);"),
        ("THFloatTensor_neg(next(), next());",
         "migrate_thc::pointwise(next(), [](auto x) { return x.neg(); }, next());"),
        ("THFloatTensor_mul(y, x, next());",
         "migrate_thc::pointwise(y, [](auto x, auto y) { return x.mul(y); }, "
         "x, static_cast<float>(next()));"),
        ("THFloatTensor_zero(/* all */ x);", "x.zero_() /* all */;"),
    ],
)  # fmt: skip
def test_statements(tmp_path, before, after):
    text, outcome = ported(tmp_path, in_function(before))
    assert text.splitlines()[1] == after
    assert outcome.blockers == []


@pytest.mark.parametrize(
    ("release", "rank"),
    [("0.4", "migrate_thc::legacy_dim(x)"), ("1.0", "static_cast<int>(x.dim())")],
)
def test_an_empty_tensor_has_dimensions_from_1_0_on(tmp_path, release, rank):
    source = in_function("n = THFloatTensor_nDimension(x);")
    assert f"n = {rank};" in migrated(tmp_path, source, from_torch=release).text


def test_generic_code_keeps_its_own_functions(tmp_path):
    macro = (
        "#define real float\n#define Real Float\n#define JOIN(a, b) a##b\n"
        "#define PASTE(a, b) JOIN(a, b)\n#define THTensor_(NAME) PASTE(Real, NAME)\n"
    )
    text, outcome = ported(
        tmp_path,
        macro + "real THTensor_(first)(THTensor *t) { return *THTensor_(data)(t); }\n"
        "real twice(THTensor *t) { return 2 * THTensor_(first)(t); }\n",
    )
    assert text == (
        macro + "real THTensor_(first)(at::Tensor t) { return *t.data_ptr<real>(); }\n"
        "real twice(at::Tensor t) { return 2 * THTensor_(first)(t); }\n"
    )
    assert outcome.blockers == []


def test_macros(tmp_path):
    text, outcome = ported(
        tmp_path,
        "#define SAME(...) assert(THCudaTensor_checkGPU(__VA_ARGS__))\n"
        "#define ROWS(t) (t ? t->size[0] : y->size[0])\n"
        "#define START(t) t##_p = t->storage->data + 1\n"
        + in_function("SAME(state, 2, g, g); n = ROWS(x) + ROWS(k); START(x); START(k);"),
    )
    assert [*text.splitlines()[:3], text.splitlines()[4]] == [
        "#define SAME(...) assert(migrate_thc::on_current_device(__VA_ARGS__))",
        "#define ROWS(t) ((t).defined() ? (t).size(0) : y.size(0))",
        "#define START(t) t##_p = "
        "static_cast<decltype(t##_p)>(migrate_thc::whole_storage(t).data_ptr()) + 1",
        "SAME(g, g); n = ROWS(x) + ROWS(k); START(x); START(k);",
    ]
    assert outcome.blockers == []


def test_a_tensor_that_c_let_pass_as_another_type_is_not_checked(tmp_path):
    bits = "int *bits(THIntTensor *t) { return THIntTensor_data(t); }\n"
    assert "t.data_ptr<int>()" in ported(tmp_path, bits + in_function("bits(k);"))[0]
    assert "(t.data_ptr())" in ported(tmp_path, bits + in_function("bits(x);"))[0]


def test_a_header_changes_with_both_sides(tmp_path):
    header = 'typedef struct THCudaTensor THCudaTensor;\nextern "C" void clear(THCudaTensor*);\n'
    body = '#include "k.h"\nvoid clear(THCudaTensor* t) { THCudaTensor_zero(state, t); }\n'
    caller = '#include "k.h"\nvoid f() { clear(NULL); }\n'
    text, outcome = ported(tmp_path, caller, **{"k.h": header, "k.cu": body})
    assert text == "void f() { clear(at::Tensor()); }\n"
    assert outcome.files["k.h"].endswith('\nextern "C" void clear(at::Tensor);\n')
    assert "THC" not in outcome.files["k.h"] + outcome.files["k.cu"]
    assert outcome.blockers == []


NEW = "THFloatTensor_newClone(y)"


@pytest.mark.parametrize(
    "body",
    [
        f"float first = THFloatTensor_data({NEW})[0];",
        f"consume(THFloatTensor_data({NEW}));",
        "float *p = THFloatTensor_data(THFloatTensor_newSelect(x, 0, 1));",
        "x = THFloatTensor_newContiguous(x); float *p = THFloatTensor_data(x); p[0] = 1;",
        f"float *p = THFloatTensor_data(x); x = {NEW}; p = THFloatTensor_data(x); p[0] = 1;",
    ],
)
def test_data_that_lives_long_enough(tmp_path, body):
    assert ported(tmp_path, in_function(body))[1].blockers == []


@pytest.mark.parametrize(
    "source",
    [
        in_function("float *p = THFloatTensor_data(THFloatTensor_newContiguous(x));"),
        in_function(f"int *p; p = (int *)THFloatTensor_data({NEW});"),
        in_function(f"x = {NEW}; float *p = THFloatTensor_data(x); x = {NEW}; *p = 1;"),
        in_function(f"float *p[2]; while (n--) {{ x = {NEW}; p[n] = THFloatTensor_data(x); }}"),
        f"float *f(THFloatTensor *y) {{ y = {NEW}; return THFloatTensor_data(y); }}\n",
    ],
)
def test_data_that_would_dangle(tmp_path, source):
    text, outcome = ported(tmp_path, source)
    assert text == source
    assert any("lives as long" in finding.help for finding in outcome.blockers)


ZERO = "THFloatTensor_zero(x);"
PARALLEL = "#pragma omp parallel for"


@pytest.mark.parametrize(
    ("code", "guarded"),
    [
        (f"{PARALLEL}\nfor (;;) {{ THFloatTensor_data(x)[i] = THFloatTensor_get1d(y, i); }}", None),
        (f"{PARALLEL}\nfor (;;) n++;\n{{ {ZERO} }}", None),
        (f"// {PARALLEL}\nfor (;;) {{ {ZERO} }}", None),
        (f"{PARALLEL}\nfor (;;) {{\n  {ZERO}\n  if (i) {{ {ZERO} }}\n}}",
         "(;;) {\n  GUARD below_autograd;\n  x.zero_();"),
        (f"{PARALLEL}\nfor (;;) {ZERO}", "(;;) (GUARD(), x.zero_());"),
        (f"{PARALLEL} collapse(2)\nfor (;;) {{ for (;;) {ZERO} }}",
         "{ for (;;) (GUARD(), x.zero_()); }"),
        (f"#pragma omp parallel sections\n{{ {ZERO} }}", "{ (GUARD(), x.zero_()); }"),
    ],
)  # fmt: skip
def test_only_what_other_threads_may_run_gets_a_guard(tmp_path, code, guarded):
    text, _ = ported(tmp_path, in_function(code))
    text = text.replace("at::AutoDispatchBelowADInplaceOrView", "GUARD")
    assert "THFloatTensor" not in text
    assert text.count("GUARD") == bool(guarded)
    assert (guarded or "") in text


def test_a_macro_s_parameters_are_not_the_lambda_s(tmp_path):
    macro = "#define TWICE(x, y) THFloatTensor_mul(x, y, 2)\n"
    text, _ = ported(tmp_path, macro + in_function("TWICE(x, y);"))
    assert "pointwise(x, [](auto z) { return z.mul(2); }, y)" in text


def test_no_helper_is_written_for_code_that_goes(tmp_path):
    body = "y = THFloatTensor_newWithStorage1d(x->storage, 0, 2, 1);"
    ported(tmp_path, in_function(body))
    helpers = (tmp_path / "migrate_thc_helpers.h").read_text()
    assert "storage_view" in helpers
    assert "whole_storage" not in helpers


def test_bare_prototypes_that_nothing_includes_are_left_alone(tmp_path):
    header = "int scale(THFloatTensor *x);\n"
    source = "#include <TH/TH.h>\nlong rows(THFloatTensor *x) { return x->size[0]; }\n"
    outcome = migrated(tmp_path, {"old.h": header, "setup.py": "", "a.cpp": source})
    assert "at::Tensor x" in outcome.files["a.cpp"]
    assert outcome.text == header and outcome.blockers == []
    assert [left.path.rpartition("/")[2] for left in outcome.result.left_alone] == ["old.h"]
