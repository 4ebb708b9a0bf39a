import json
import subprocess
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

FIXTURES = Path(__file__).parents[2] / "fixtures"
BODY = "void f(at::Tensor x, at::Tensor* p, std::vector<at::Tensor> list) {{\n  {};\n}}\n"


def ported(folder, code, head="", **options):
    outcome = migrated(folder, TORCH + head + BODY.format(code), **options)
    return outcome.text.splitlines()[-2].strip().removesuffix(";"), outcome.blockers


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("p->cholesky()", "at::linalg_cholesky(*p)"),
        ("(x + 1).cholesky(true)", "at::linalg_cholesky(x + 1, true)"),
        ("list[0].triu().potri()", "at::cholesky_inverse(list[0].triu(), true)"),
        ("torch::potrs(x, x)", "torch::cholesky_solve(x, x, true)"),
        (
            "at::_softmax_backward_data(x, x, 1, x * 2)",
            "at::_softmax_backward_data(x, x, 1, (x * 2).scalar_type())",
        ),
        ("x.rfft(1).ifft(1)", "migrate_thc::ifft_as_real(migrate_thc::rfft_as_real(x, 1), 1)"),
        (
            "std::get<0>(x.qr()).qr()",
            "migrate_thc::qr_factors(std::get<0>(migrate_thc::qr_factors(x)))",
        ),
        ("x.symeig(/*vectors=*/true)", "migrate_thc::symmetric_eigen(x, /*vectors=*/ true)"),
        ("at::solve(next(), next())", "migrate_thc::solve_with_lu(next(), next())"),
        ("at::linspace(0, 1, at::kDouble)", "at::linspace(0, 1, 100, at::kDouble)"),
        ("::Reduction::ElementwiseMean", "at::Reduction::Mean"),
    ],
)
def test_ported(tmp_path, old, new):
    assert ported(tmp_path, old) == (new, [])


@pytest.mark.parametrize(
    ("head", "code"),
    [
        ("", "at::linspace(0, 1, unknown)"),
        ("", "auto* function = &at::grid_sampler"),
        ("", "at::stft(x, 8, 2, 8, {}, false, true, true)"),
        ("", 'at::stft(x, 8, 2, 8, {}, true, "reflect")'),
        ("", "at::_softmax_backward_data(x, x, 1, x.scalar_type())"),
        ("", "at::_softmax_backward_data(x, x, 1, unknown)"),
        ("", "at::cudnn_convolution(x, x, {0, 0}, {1, 1}, {1, 1}, 1, false, false, true)"),
        ("using namespace torch;\nusing namespace torch::fft;\n", "rfft(x, 8)"),
        ("namespace F = torch::fft;\n", "F::fft(x, 8)"),
        ("at::Tensor solve(at::Tensor a, at::Tensor b);\n", "solve(x, x)"),
        ("struct Solver { int solve(at::Tensor); } solver;\n", "solver.solve(x)"),
        ("", "Eigen::MatrixXd m; auto factors = m.llt(); factors.solve(m)"),
        ("", "arma::mat m; m.t().qr()"),
        ("using namespace at;\n", "int kind = Reduction::Sum"),
        ("enum class Reduction { Sum };\n", "auto kind = Reduction::Sum"),
    ],
)
def test_left_alone(tmp_path, head, code):
    assert ported(tmp_path, code, head) == (code, [])


@pytest.mark.parametrize(
    "code",
    [
        "unknown.solve(x)",
        "auto* function = &at::symeig",
        "at::pstrf(x)",
        "at::softplus_backward(x, x, 1, 20, next())",
        "at::thnn_conv_depthwise2d_backward(x, next(), x, 3, 1, 0, 1, {true, true})",
        "at::cudnn_convolution_backward(x, x, x, 0, 1, 1, 1, false, false, unknown)",
    ],
)
def test_reported_once(tmp_path, code):
    text, blockers = ported(tmp_path, code)
    assert text == code
    assert len(blockers) == 1


def test_the_age_of_the_code_decides_where_a_type_is_not_evident(tmp_path):
    text, _ = ported(tmp_path, "at::_softmax_backward_data(x, x, 1, unknown)", from_torch="1.4")
    assert text == "at::_softmax_backward_data(x, x, 1, unknown.scalar_type())"


@pytest.mark.parametrize("code", ["at::qr(x)", "x.cholesky()", "torch::linalg::inv(x)"])
def test_what_the_target_still_has_stays(tmp_path, code):
    assert ported(tmp_path, code, target_torch="2.5") == (code, [])


def results(lines):
    return {name: tensors for name, *tensors in map(json.loads, lines.splitlines())}


@pytest.mark.build
def test_the_results_are_those_of_old_pytorch(tmp_path):
    """scripts/record_operators.py records them."""
    toolchain.require_compiler()
    assert migrated(tmp_path, (FIXTURES / "operator_calls.cpp").read_text()).blockers == []
    program = toolchain.build_program(tmp_path / "source.cpp")
    wanted = results((FIXTURES / "operator_calls.jsonl").read_text())
    for tensor in filter(None, (tensor for tensors in wanted.values() for tensor in tensors)):
        tensor["values"] = pytest.approx(tensor["values"], rel=1e-6, abs=1e-7)
    assert results(subprocess.check_output([program], text=True)) == wanted


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("convolutions")
    assert migrated(folder, (FIXTURES / "convolution_calls.cpp").read_text()).blockers == []
    return toolchain.build_library(folder / "source.cpp")


@pytest.mark.build
@pytest.mark.xdist_group("convolutions")
@pytest.mark.parametrize(("device", "checks"), [("cpu", 29), ("cuda", 31)])
def test_convolutions_match_autograd(library, device, checks):
    if device == "cuda":
        toolchain.require_gpu()
    script = f"""
        import ctypes, torch
        print(ctypes.CDLL({str(library)!r}).check({device == "cuda"}))
        cudnn = torch.backends.cudnn
        assert (cudnn.benchmark, cudnn.deterministic, cudnn.allow_tf32) == (False, False, True)
    """
    assert int(toolchain.run_python(library.parent, script)) == checks
