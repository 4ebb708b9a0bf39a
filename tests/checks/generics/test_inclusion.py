import pytest

from tests.checks.c_language.ports import ported, printed
from tests.support import toolchain
from tests.support.migration import migrated

GENERATE = '#include "generic/op.c"\n#include <TH/THGenerateFloatTypes.h>\n'


def generic(body, guard="TH_GENERIC_FILE", head=""):
    return f'#ifndef {guard}\n#define {guard} "generic/op.c"\n{head}#else\n{body}#endif\n'


@pytest.mark.parametrize(
    "files",
    [
        {"a.cpp": GENERATE, "generic/op.c": generic("real x;\n", head="int once;\n")},
        {"a.cpp": GENERATE, "b.cpp": '#include "generic/op.c"\n', "generic/op.c": generic("")},
        {"a.cpp": "#include <TH/THGenerateAllTypes.h>\n"},
    ],
    ids=["code beside the name", "included alone too", "no file named"],
)
def test_other_arrangements_are_reported(files, tmp_path):
    outcome = migrated(tmp_path, files)
    assert outcome.files == files
    assert outcome.blockers


def test_the_projects_own_generator_stays(tmp_path):
    files = {
        "a.cpp": '#include "generic/op.c"\n#include "THGenerateFloatTypes.h"\n',
        "THGenerateFloatTypes.h": "#define real float\n#include TH_GENERIC_FILE\n#undef real\n",
        "generic/op.c": generic("real x;\n"),
    }
    assert migrated(tmp_path, files).files == files


def test_a_file_that_is_named_by_a_define(tmp_path):
    source = '#define THC_GENERIC_FILE "op.h"\n#include <THC/THCGenerateFloatType.h>\n'
    outcome = migrated(tmp_path, {"a.cu": source, "op.h": "accreal total;\n"})
    assert outcome.text.startswith('#define real float\n#define accreal float\n#include "op.h"\n')


def test_a_first_function_that_the_parser_cannot_read(tmp_path):
    body = "void op_(run)(real x) { EACH(real, x, if (x) { break; }) }\n"
    outcome = migrated(tmp_path, {"a.cpp": GENERATE, "generic/op.c": generic(body)})
    assert outcome.files["generic/op.c"] == body


def test_no_header_is_included_while_real_is_a_macro(tmp_path):
    body = 'void check(real x) { THArgCheck(x > 0, 1, "positive"); }\n'
    outcome = migrated(tmp_path, {"a.cpp": GENERATE, "generic/op.c": generic(body)})
    assert outcome.blockers == []
    assert "#include" not in outcome.files["generic/op.c"]
    assert outcome.text.index("c10/util/Exception.h") < outcome.text.index("#define real")


@pytest.mark.build
def test_each_type_keeps_its_name_and_meaning(tmp_path):
    toolchain.require_compiler()
    body = """\
accreal op_(sum)(real x) {
#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
  x = sqrt(x);
#endif
  return x < THInf ? TH_CONVERT_REAL_TO_ACCREAL(x) + x : 0;
}
int op_(touch)(real x) { printf("%s ", TH_CONCAT_STRING_2(Real, Tensor)); }
"""
    source = """\
#include <TH/TH.h>
#define op_(NAME) TH_CONCAT_4(op_, Real, _, NAME)
#include "generic/op.c"
#include "THGenerateAllTypes.h"
int main(void) {
  op_Short_touch(0);
  printf("%ld %ld %g\\n", op_Byte_sum(200), op_Char_sum(-100), op_Float_sum(6.25f));
  return 0;
}
"""
    ported(tmp_path, {"lib.c": source, "generic/op.c": generic(body)})
    output = printed(tmp_path, "g++ -Werror=return-type", ["lib.cpp"])
    assert output == "ShortTensor 400 -200 5\n"
