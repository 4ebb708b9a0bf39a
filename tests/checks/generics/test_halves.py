"""Generic CUDA code whose half element had specialisations of the project's own."""

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

GENERIC = """\
#ifndef THC_GENERIC_FILE
#define THC_GENERIC_FILE "generic.h"
#else
static_assert(sizeof(Total<ELEMENT>::type) >= 4, "halves are summed as floats");
#endif
"""
SOURCE = """\
#include <THC/THC.h>
template <class T> struct Total { typedef T type; };
template <> struct Total<half> { typedef float type; };
int middle(int n) { int half = n / 2; return half * 1; }
#include "generic.h"
#include <THC/THCGenerateTYPES.h>
"""


def port(folder, element="real", types="FloatTypes"):
    files = {"a.cpp": SOURCE.replace("TYPES", types)}
    outcome = migrated(folder, files | {"generic.h": GENERIC.replace("ELEMENT", element)})
    assert outcome.blockers == []
    return outcome.text


@pytest.mark.build
def test_the_specialisation_is_still_chosen(tmp_path):
    toolchain.require_nvcc()
    assert "int half = n / 2; return half * 1;" in port(tmp_path)
    assert toolchain.compile_source(tmp_path / "a.cpp").stderr == ""


@pytest.mark.parametrize(("element", "types"), [("scalar_t", "FloatTypes"), ("real", "FloatType")])
def test_a_half_that_was_not_the_element_stays(tmp_path, element, types):
    assert "Total<half>" in port(tmp_path, element, types)
