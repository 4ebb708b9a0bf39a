"""Code for other frameworks, which lives beside PyTorch's in many repositories."""

import re

from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit

OTHER_FRAMEWORKS = frozenset(
    {"caffe", "caffe2", "mxnet", "onnxruntime", "paddle", "parrots", "tensorflow", "tvm"}
)
OTHER_FRAMEWORK_HEADER = re.compile(rf"({'|'.join(sorted(OTHER_FRAMEWORKS))})/.*|onnxruntime.*")


@remembered
def always_includes(project: Project, root: Unit, header: re.Pattern[str]) -> bool:
    return any(_always_includes(unit, header) for unit in project.closure(root))


@remembered
def _always_includes(unit: Unit, header: re.Pattern[str]) -> bool:
    return any(
        header.fullmatch(include.header) and not unit.conditions_at(include.span.start)
        for include in unit.directives.includes
    )


def serves_other_framework(project: Project, root: Unit) -> bool:
    return always_includes(project, root, OTHER_FRAMEWORK_HEADER)
