"""The generator, on two small releases of a made-up PyTorch."""

import shutil

import pytest

from migrator.catalogue.index import Kind, Library
from scripts.index import cross_check, cxx, layouts

OLD = """
#define AT_GONE 1
#define scalar_t float
#undef scalar_t
namespace at {
void gone(int);
void behind_a_setting(int);
void overloaded(int);
void overloaded(int, int);
int forward(int);
}
"""
NEW = """
inline int THNowFunction() { return 1; }
namespace c10 { inline namespace v2 { enum class Mode { Fast }; void moved(int, int = 0); } }
namespace at {
using namespace c10;
struct Base { int size(int) const; protected: int hidden; };
struct Tensor : Base { template <class... T> void index(int, T...); };
using Variable = Tensor;
void overloaded(int);
// gone(int) was here
#ifdef A_SETTING
#include <ATen/ops/gone.h>
void behind_a_setting(int);
void overloaded(int, int) { std::forward<int>(1); }
#endif
}
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    if shutil.which("g++") is None:
        pytest.skip("g++ is not on PATH")
    old = {"ATen.h": OLD, "Broken.h": "namespace at { void behind_an_error(); }"}
    new = {
        "ATen.h": NEW,
        "Broken.h": "namespace at { UNKNOWN(1) struct, void behind_an_error(); }",
        "Open.h": "namespace at { namespace open {",
        "Other.h": "namespace at { void after_open_brace(); }",
    }
    by_release = {}
    for release, headers in {(1, 0): old, (1, 1): new}.items():
        folder = tmp_path_factory.mktemp("torch")
        (folder / "torch/include/ATen").mkdir(parents=True)
        for name, text in headers.items():
            (folder / "torch/include/ATen" / name).write_text(f"#pragma once\n{text}\n")
        with pytest.MonkeyPatch.context() as patch:
            flags = ["-xc++", "-nostdinc", f"-I{folder}/torch/include"]
            patch.setattr(layouts, "flags", lambda *_, flags=flags: flags)
            by_release[release] = {k: dict(v) for k, v in cxx.read(Library.TORCH, folder).items()}
    cross_check.restore_hidden(by_release)
    return by_release


def test_it_reads_scopes_members_and_counts(found):
    names = found[1, 1][Kind.CXX]
    assert names["c10::moved"] == {"1-2"}
    assert names["at::*"] == {"c10"}
    assert names["at::Variable::*"] == {"at::Tensor"}
    assert names["at::Tensor::size"] == {"1"}
    assert names["at::Tensor::index"] == {"1-"}
    assert {"c10::Mode::Fast", "THNowFunction", "at::after_open_brace"} <= names.keys()
    assert not {"c10::Fast", "at::Tensor::hidden"} & names.keys()


def test_only_what_really_went_is_gone(found):
    old, new = found[1, 0], found[1, 1]
    assert old[Kind.CXX].keys() - new[Kind.CXX].keys() == {"at::gone", "at::forward"}
    assert set(new[Kind.CXX]["at::overloaded"]) == {"1", "2"}
    assert old[Kind.MACRO].keys() == {"AT_GONE"}
    assert not new[Kind.MACRO]
