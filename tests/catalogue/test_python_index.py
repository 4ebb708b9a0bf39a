"""The index's Python names, against known history and against the installed libraries."""

import json
from importlib.metadata import version

import pytest

from migrator.catalogue.index import Kind, Library, entry, names, python, releases
from migrator.catalogue.index.stored import release_of
from tests.support.toolchain import require_compiler, run_python

NEWEST = (99, 0)


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("torch._six", (2, 0)),
        ("torch._six.string_classes", (2, 0)),
        ("torch._six.container_abcs", (1, 9)),
        ("torch.rfft", (1, 8)),
        ("torch.Tensor.rfft", (1, 8)),
        ("torch.nn.Conv2d.conv2d_forward", (1, 5)),
        ("torch.solve", (1, 12)),
        ("torch.Tensor.symeig", (2, 0)),
        ("torch.autograd.gradcheck.zero_gradients", (1, 9)),
        ("torchvision.models.utils.load_state_dict_from_url", (0, 11)),
        ("torchvision.transforms.functional_tensor", (0, 17)),
        ("numpy.float", (1, 24)),
        ("numpy.float_", (2, 0)),
        ("numpy.ndarray.itemset", (2, 0)),
    ],
)
def test_it_knows_when_a_name_went(name, release):
    assert python.went_in(name, NEWEST) == release
    known = releases(python.library_of(name))
    assert python.went_in(name, known[known.index(release) - 1]) is None


@pytest.mark.parametrize(
    "name",
    [
        "torch.cuda.FloatTensor",
        "torch.is_grad_enabled",
        "torch.Tensor.new",
        "torch.nn.modules.conv._ConvNd",
        "torch.nn.Conv2d.cuda",
        "torch.nn.functional.conv2d",
        "torchvision.models.resnet50",
        "numpy.core.multiarray.array",
    ],
)
def test_a_lasting_name_is_in_every_release(name):
    assert [
        r for r in releases(python.library_of(name)) if not python.resolve(name, r).exists
    ] == []


def test_what_cannot_be_listed_is_unknown():
    assert python.resolve("torch.ops.aten.anything", NEWEST).exists is None
    assert python.resolve("torch._dynamo.utils.anything", NEWEST).exists is None
    assert python.resolve("torch.nn.anything.more", NEWEST) == (False, "torch.nn.anything")
    assert python.went_in("torch.nn.anything", NEWEST) is None


def test_a_name_may_come_back_or_stop_being_a_module():
    assert [python.went_in("numpy.bool", r) for r in [(1, 26), (2, 0)]] == [(1, 24), None]
    assert [python.is_module("torch.tensor", r) for r in [(1, 8), (1, 9)]] == [True, False]


@pytest.mark.parametrize(
    ("name", "positional", "keywords", "then", "now"),
    [
        ("torch.utils.data.Sampler", 1, [], True, False),
        ("torch.utils.data.sampler.Sampler.__init__", 0, [], False, True),
        ("torch.autograd.gradcheck", 2, ["check_sparse_nnz"], True, False),
        ("torch.autograd.gradcheck", 3, [], True, False),
        ("torch.nn.Conv2d", 2, ["kernel_size", "bias"], True, True),
        ("torch.nn.Conv2d", 2, ["bias"], False, False),
        ("torch.nn.Conv2d", 3, ["kernel_size"], False, False),
        ("torch.Tensor.sum", 1, ["keepdim"], True, True),
        ("torch.nn.Buffer", 1, ["persistent"], None, None),
        ("torch.ops.aten.add", 2, [], None, None),
    ],
)
def test_it_knows_whether_a_call_fits(name, positional, keywords, then, now):
    answers = [python.accepts(name, r, positional, keywords) for r in [(1, 4), (2, 14)]]
    assert answers == [then, now]


def test_torchvision_goes_with_its_pytorch():
    pairs = {(1, 1): (0, 3), (1, 4): (0, 5), (1, 13): (0, 14), (2, 6): (0, 21), (2, 14): (0, 29)}
    assert {torch: python.torchvision_for(torch) for torch in pairs} == pairs


AGAINST_REALITY = """
import importlib, inspect, json, sys, warnings
warnings.simplefilter("ignore")

def works(name):
    parts = name.split(".")
    value = importlib.import_module(parts[0])
    for count, word in enumerate(parts[1:], 2):
        if value is getattr(sys.modules.get("numpy"), "ndarray", NotImplemented):
            value = value((2, 2))
        try:
            value = importlib.import_module(".".join(parts[:count]))
        except Exception:
            try:
                value = getattr(value, word)
            except Exception:
                return False
    if inspect.isfunction(value) and name in farewells:
        parameters = inspect.signature(value).parameters.values()
        try:
            value(*(None for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD))
        except Exception as error:
            return farewells[name][:20] not in str(error)
    return True

top, gone, farewells = json.load(open("asked.json"))
importlib.import_module(top)
loaded = [(n, m) for n, m in sys.modules.items() if n.split(".")[0] == top and "__main__" not in n]
shown = [f"{n}.{word}" for n, m in loaded for word in vars(m) if not word.startswith("__")]
json.dump([[name for name in gone if works(name)], shown], open("answer.json", "w"))
"""


@pytest.mark.build
@pytest.mark.parametrize("library", [Library.TORCH, Library.NUMPY])
def test_it_agrees_with_the_installed_release(library, tmp_path):
    require_compiler()
    installed = release_of(version(library))
    if installed not in releases(library):
        pytest.skip(f"the index has not read this {library}")
    older = (
        n for n in names(library, Kind.PYTHON) if entry(library, Kind.PYTHON, n).went_in(installed)
    )
    found = (python.resolve(name, installed) for name in older)
    gone = sorted({each.name for each in found if each.exists is False})
    farewells = {name: text for name in gone if (text := python.farewell(name))}
    (tmp_path / "asked.json").write_text(json.dumps([library, gone, farewells]))
    run_python(tmp_path, AGAINST_REALITY)
    working, shown = json.loads((tmp_path / "answer.json").read_text())
    assert len(gone) > 500 and len(shown) > 1000
    assert working == []
    unlisted = [name for name in shown if python.resolve(name, installed).exists is False]
    assert [name for name in unlisted if not python.farewell(name)] == []
