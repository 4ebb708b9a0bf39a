"""Functions whose names generic code joins, and the generators of a project's own."""

import pytest

from tests.support import ffi, toolchain
from tests.support.migration import migrated


def generic(name, body, guard="TH_GENERIC_FILE"):
    return f'#ifndef {guard}\n#define {guard} "generic/{name}"\n#else\n{body}#endif\n'


def cuda_files(more=""):
    body = "long op_(count)(THCState *state, THCTensor *x) {\n"
    body += "  return THCTensor_(nElement)(state, x);\n}\n"
    return {
        "op.cu": "#include <THC/THC.h>\n#define op_(NAME) TH_CONCAT_4(op_, NAME, _, Real)\n"
        '#include "generic/op.cu"\n#include <THC/THCGenerateFloatTypes.h>\n',
        "generic/op.cu": generic("op.cu", body, "THC_GENERIC_FILE"),
        "host.cpp": "#include <THC/THC.h>\nextern THCState *state;\n"
        "long op_count_Float(THCState *state, THCudaTensor *x);\n"
        "long count(THCudaTensor *x) { return op_count_Float(state, x); }\n" + more,
    }


def test_the_state_goes_under_every_spelling_of_a_name(tmp_path):
    outcome = migrated(tmp_path, cuda_files())
    assert outcome.blockers == []
    assert "long op_(count)(at::Tensor x)" in outcome.files["generic/op.cu"]
    assert "long op_count_Float(at::Tensor x);" in outcome.files["host.cpp"]
    assert "return op_count_Float(x);" in outcome.files["host.cpp"]


@pytest.mark.parametrize(
    "more",
    ["auto *counter = op_count_Double;\n", "long op_count_Double(void *state, THCudaTensor *x);\n"],
    ids=["its address is taken", "declared with another type"],
)
def test_the_state_stays_everywhere_or_nowhere(more, tmp_path):
    outcome = migrated(tmp_path, cuda_files(more=more))
    assert "op_(count)(THCState *state" in outcome.files["generic/op.cu"]
    assert "op_count_Float(state, x)" in outcome.files["host.cpp"]
    assert "thc-state" in {finding.rule for finding in outcome.blockers}


@pytest.mark.parametrize(
    ("th", "guard", "helper", "macro"),
    [
        ("TH", "TH_GENERIC_FILE", "CPU_NN_", "Real"),
        ("THC", "THC_GENERIC_FILE", "CUDA_NN_", "CReal"),
    ],
)
def test_thnn_and_thcunn_named_their_functions_differently(th, guard, helper, macro, tmp_path):
    files = {
        "op.cu": f'#include <{th}/{th}.h>\n#include "generic/op.cu"\n'
        f"#include <{th}/{th}GenerateFloatType.h>\n",
        "generic/op.cu": generic("op.cu", "real THNN_(Twice)(real x) { return 2 * x; }\n", guard),
    }
    outcome = migrated(tmp_path, files)
    assert outcome.blockers == []
    assert outcome.files["generic/op.cu"].startswith(f"real {helper}(Twice)")
    assert f"#define {macro} " in outcome.files["op.cu"]


@pytest.mark.parametrize(
    "definition", ["#define real char", "#define element float"], ids=["no dtype", "no real"]
)
def test_an_own_generator_has_to_give_a_dtype(definition, tmp_path):
    files = {
        "a.cpp": '#include <TH/TH.h>\n#include "generic/op.c"\n#include "each.h"\n',
        "each.h": f"{definition}\n#define Real Char\n#include TH_GENERIC_FILE\n",
        "generic/op.c": generic("op.c", "int f(THTensor *x) { return *THTensor_(data)(x); }\n"),
    }
    outcome = migrated(tmp_path, files)
    assert outcome.files["generic/op.c"] == files["generic/op.c"]
    assert any("`real`" in finding.help for finding in outcome.blockers)


def test_a_generic_function_that_c_called_undeclared_is_reported(tmp_path):
    files = {
        "src/op.c": "#include <TH/TH.h>\n"
        '#include "generic/op.c"\n#include <TH/THGenerateFloatType.h>\n',
        "src/generic/op.c": generic("op.c", "int THTensor_(one)(THTensor *x) { return 1; }\n"),
        "src/lib.c": "#include <TH/TH.h>\n"
        "int rank(THFloatTensor *x) { return THFloatTensor_one(x); }\n",
        "build.py": ffi.script(above="sources += ['src/op.c']"),
    }
    messages = [finding.message for finding in ffi.refused(tmp_path, ffi.extension(files))]
    assert "`THFloatTensor_one` is called without a declaration" in messages


def test_an_own_header_is_not_pytorchs_because_its_folder_is_named_so(tmp_path):
    files = {"src/TH/TH.h": "int own(void);\n", "build.py": ffi.script("include_dirs=['src/TH']")}
    assert "<TH/TH.h>" not in ffi.ported(tmp_path, ffi.extension(files))[1]["src/lib.cpp"]


BUILT = {
    "build.py": ffi.script("include_dirs=['src']"),
    "src/lib.h": """\
double THFloatTensor_total(THFloatTensor *x, THFloatTensor *bias);
long THLongTensor_total(THLongTensor *x, THLongTensor *bias);
double plain_Double(THDoubleTensor *x);
double plain_Float(THFloatTensor *x);
int kind_Float(THFloatTensor *x);
int kind_Short(THShortTensor *x);
int last_Int(THIntTensor *x);
""",
    "src/lib.c": """\
#include <TH/TH.h>
#define op_(NAME) TH_CONCAT_3(NAME, _, Real)

#include "generic/total.c"
#include "THGenerateAllTypes.h"

#include "generic/plain.c"
#include "THGenerateFloatTypes.h"

#include "generic/kind.c"
#include "GenerateSome.h"

#include "generic/last.c"
#include "GenerateInt.h"
""",
    "src/GenerateSome.h": """\
#define THGenerateManyTypes
#include "THGenerateFloatType.h"
#include "THGenerateShortType.h"
#undef THGenerateManyTypes
#undef TH_GENERIC_FILE
""",
    "src/GenerateInt.h": """\
#define real int
#define Real Int
#define TH_REAL_IS_INT
#include OWN_GENERIC_FILE
#undef real
#undef Real
#undef TH_REAL_IS_INT
#undef OWN_GENERIC_FILE
""",
    "src/generic/total.c": generic(
        "total.c",
        """\
static THTensor *THTensor_(orNull)(THTensor *x) {
  if (x == NULL) return NULL;
  return x;
}
accreal THTensor_(total)(THTensor *x, THTensor *bias) {
  THTensor *more = THTensor_(orNull)(bias);
  return THTensor_(sumall)(x) + (more ? THTensor_(sumall)(more) : 0);
}
""",
    ),
    "src/generic/plain.c": generic(
        "plain.c",
        "double op_(plain)(THTensor *x) {\n"
        "  return THTensor_(total)(x, NULL) + THTensor_(dot)(x, x);\n}\n",
    ),
    "src/generic/kind.c": generic(
        "kind.c",
        """\
int op_(kind)(THTensor *x) {
#ifdef TH_REAL_IS_FLOAT
  return 100 * THTensor_(get1d)(x, 0);
#else
  return THTensor_(get1d)(x, 0);
#endif
}
""",
    ),
    "src/generic/last.c": generic(
        "last.c",
        '#include "index.h"\nint op_(last)(THTensor *x) { return THTensor_(get1d)(x, LAST(x)); }\n',
        "OWN_GENERIC_FILE",
    ),
    "src/generic/index.h": "#ifdef TH_REAL_IS_INT\n"
    "#define LAST(x) (THTensor_(nDimension)(x) ? THTensor_(size)(x, 0) - 1 : 0)\n#endif\n",
}


@pytest.mark.build
def test_each_function_keeps_its_name_and_result(tmp_path):
    toolchain.require_compiler()
    ffi.ported(tmp_path, BUILT)
    toolchain.run_python(tmp_path, "import runpy; runpy.run_path('build.py', run_name='__main__')")
    script = """
        import torch
        from _ext import lib

        x = torch.arange(6)[::2] + 1
        print(lib.THLongTensor_total(x, x * 2**40), lib.THFloatTensor_total(x.float(), x.float()))
        print(lib.plain_Double(x.double()), lib.plain_Float(x.float()))
        print(lib.kind_Float(x.float()), lib.kind_Short(x.short()), lib.last_Int(x.int()))
    """
    assert toolchain.run_python(tmp_path, script).split() == [
        *(str(9 + 9 * 2**40), "18.0"),
        *("44.0", "44.0"),
        *("100", "1", "5"),
    ]
