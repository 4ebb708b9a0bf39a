import pytest

from tests.support.migration import migrated

HEAD = "#include <TH/TH.h>\n"
USE = "long count(Values* x) { return THFloatTensor_nElement(x); }\n"


@pytest.mark.parametrize(
    "definition",
    [
        "#ifdef WIDE\n#define Values THDoubleTensor\n#else\n#define Values THFloatTensor\n#endif\n",
        "#define Values THDoubleTensor\nValues* w;\n#undef Values\n#define Values THFloatTensor\n",
        "#define Values THFloatTensor\n#ifdef Values\n#endif\n",
        "#define Values THFloatTensor\nValues* first;\n#undef Values\nstruct Values;\n",
    ],
    ids=["under a condition", "two meanings", "tested", "undefined again"],
)
def test_an_alias_that_may_mean_something_else_is_not_spelled_out(definition, tmp_path):
    outcome = migrated(tmp_path, {"a.cpp": HEAD + definition + USE})
    assert USE in outcome.text
    assert outcome.blockers
