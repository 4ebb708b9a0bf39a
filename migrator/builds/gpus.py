"""How a script chooses GPUs: by asking the one at hand, or through TORCH_CUDA_ARCH_LIST."""

import re
from collections.abc import Iterator

import libcst as cst

from migrator.builds import flags
from migrator.builds.editing import remove_statements, respelled
from migrator.builds.flow import Flow, Step
from migrator.builds.names import key_of, last_name, literal
from migrator.cxx.project import Project
from migrator.fixes import Fix, Match
from migrator.python.module import Module

_ASKS_GPU = re.compile(r"get_device_(capability|properties|name)|nvidia-smi|compute_capability")


def is_for_this_gpu(project: Project, module: Module, node: cst.CSTNode) -> bool:
    above = list(module.ancestors(node))
    tests = [a.test for a in above if isinstance(a, cst.If | cst.IfExp)]
    # A table from which the GPU's entry is taken.
    if any(isinstance(a, cst.DictElement) and literal(a.key) not in ("nvcc", "cxx") for a in above):
        return bool(_ASKS_GPU.search(module.script.text))
    if not tests or not _ASKS_GPU.search(module.script.text):
        return False
    parts = [n for n in module.find(cst.Name) if not {n, *module.ancestors(n)}.isdisjoint(tests)]
    flow = Flow(project, [Step(module, part) for part in parts])
    return any(_ASKS_GPU.search(literal(found) or last_name(found)) for found in flow.nodes)


def arch_lists(project: Project, module: Module) -> Iterator[Match]:
    """An override is deleted. A fallback is needed where no GPU is visible, and is trimmed."""
    for string in module.find(cst.SimpleString):
        match list(module.ancestors(string))[:3]:
            case [cst.Assign(targets=[target]) as statement, *_] if (
                key_of(target.target) == "TORCH_CUDA_ARCH_LIST"
            ):
                is_override = not any(isinstance(a, cst.If) for a in module.ancestors(string))
            case [cst.Arg(), cst.Call(args=[name, value]), statement] if (
                value.value is string and literal(name.value) == "TORCH_CUDA_ARCH_LIST"
            ):
                is_override = False
            case _:
                continue
        trimmed = flags.without_dropped_gpus(string.raw_value)
        if is_override and re.search(r"\d\.\d(?![af])|[A-Z][a-z]+", string.raw_value):
            is_read_again = module.script.text.count("TORCH_CUDA_ARCH_LIST") > 1
            edits = [] if is_read_again else remove_statements(module, [statement])
        else:
            edits = []
        if not edits and trimmed != string.raw_value:
            edits = [respelled(module, string, trimmed)]
        if edits and not is_for_this_gpu(project, module, string):
            span = module.span(string)
            message = "TORCH_CUDA_ARCH_LIST pins the GPU architectures"
            yield Match(
                module.script.path, span, message, Fix(tuple(edits)), rule=flags.ARCHITECTURE
            )
