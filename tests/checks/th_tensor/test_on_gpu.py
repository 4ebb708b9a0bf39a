"""On a GPU, THC's ported calls give what the real TH did, or else what plain PyTorch does."""

import json
import re

import pytest

from migrator.catalogue.entries import load_catalogue
from migrator.checks.th_tensor.calls import Form, read_forms
from tests.checks.th_tensor import oracle
from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = pytest.mark.xdist_group("th-tensor-gpu")

DTYPES = [*oracle.ELEMENTS, "Half"]
CALLS = (oracle.HERE / "thc_calls.cpp.in").read_text()
REFERENCES = oracle.HERE / "thc_references.py"
CHECKS = re.findall(r"def (check_\w+)", REFERENCES.read_text())
# THC kept no order among elements that share memory, and multiplied no matrices of integers.
UNORDERED = ["copyOverlap", "copyShifted", "caddOverlap", "inPlaceOverlap"]
PRODUCTS = ["addmm", "addmmInPlace", "addmv", "addr", "addbmm", "baddbmm"]


def left_out(dtype):
    return UNORDERED if oracle.is_floating(dtype) else UNORDERED + PRODUCTS


def operations_of(dtype):
    return [name for name in oracle.names(dtype) if name not in left_out(dtype)]


def thc_source(dtypes):
    return oracle.PROLOGUE + "".join(oracle.typed_source(dtype, "cuda") for dtype in dtypes)


def port(folder, source):
    assert migrated(folder, source, ignore=["hazard"]).blockers == []
    return folder / "source.cpp"


@pytest.fixture(scope="module")
def reports_of(tmp_path_factory):
    """Each type has a process to itself, since an error in a kernel ends all work on the GPU."""
    toolchain.require_gpu()
    library = toolchain.build_library(port(tmp_path_factory.mktemp("thc"), thc_source(DTYPES)))
    found = {}

    def reports(dtype):
        script = f"""
            import json, runpy, torch
            torch.cuda.init()
            reports = runpy.run_path({oracle.__file__!r})["reports"]
            print(json.dumps(reports({str(library)!r}, {dtype!r}, "cuda", {left_out(dtype)!r})))
        """
        if dtype not in found:
            found[dtype] = {}
            found[dtype] = json.loads(toolchain.run_python(library.parent, script))
        return found[dtype]

    return reports


@pytest.fixture(scope="module")
def calls_library(tmp_path_factory):
    toolchain.require_nvcc()
    source = port(tmp_path_factory.mktemp("thc_calls"), CALLS)
    functions = re.findall(r"(?m)^\w+ \*?(\w+)\(", CALLS)
    bound = "".join(f'm.def("{name}", &{name});\n' for name in functions)
    registration = f"#include <torch/library.h>\nTORCH_LIBRARY(thc_calls, m) {{\n{bound}}}\n"
    source.write_text(source.read_text() + registration)
    return toolchain.build_library(source)


@pytest.fixture(scope="module")
def outcomes(request):
    toolchain.require_gpu()
    library = request.getfixturevalue("calls_library")
    script = f"""
        import json, runpy
        print(json.dumps(runpy.run_path({str(REFERENCES)!r})["outcomes"]({str(library)!r})))
    """
    return json.loads(toolchain.run_python(library.parent, script))


def test_every_row_of_the_table_is_called(tmp_path, monkeypatch):
    taken, fits = set(), Form.fits

    def noting(form, call, **options):
        does_fit = fits(form, call, **options)
        if does_fit and call.family.is_cuda:
            taken.add(form)
        return does_fit

    monkeypatch.setattr(Form, "fits", noting)
    for name, source in ("recorded", thc_source(["Half", "Int"])), ("others", CALLS):
        port(tmp_path / name, source)
    assert set(read_forms(load_catalogue().named("th-tensor").forms)) - taken == set()


@pytest.mark.build
def test_the_calls_without_a_record_build(calls_library):
    script = f"import torch; torch.ops.load_library({str(calls_library)!r})"
    script += "; print(torch.ops.thc_calls.rank(torch.ones(2, 3)))"
    assert toolchain.run_python(calls_library.parent, script) == "2\n"


@pytest.mark.build
@pytest.mark.parametrize("dtype", oracle.ELEMENTS)
def test_results_equal_those_of_th(reports_of, dtype):
    found, recorded = reports_of(dtype), oracle.recorded()
    differing = {
        (name, seed): text
        for name in operations_of(dtype)
        for seed, text in enumerate(found[name])
        if oracle.digest(text) != recorded[f"{dtype} {name}"][seed]
        if (f"{dtype} {name}", seed) not in oracle.FAULTS_OF_TH
    }
    assert not differing, oracle.listed(differing)


@pytest.mark.build
def test_half_is_close_to_float(reports_of):
    """TH had no arithmetic on halves."""

    def numbers(text):
        is_thrown = text.startswith(oracle.THROWN)
        return [] if is_thrown else [float(n) for n in re.findall(r"[^\s\[\]]+", text)]

    halves, floats = reports_of("Half"), reports_of("Float")
    differing = {
        (name, seed): f"{half} against {floats[name][seed]}"
        for name in operations_of("Half")
        for seed, half in enumerate(halves[name])
        if numbers(half) != pytest.approx(numbers(floats[name][seed]), rel=1e-2)
    }
    assert not differing, oracle.listed(differing)


@pytest.mark.build
@pytest.mark.parametrize("check", CHECKS)
def test_calls_without_a_record_equal_plain_pytorch(outcomes, check):
    assert not outcomes[check], outcomes[check]
