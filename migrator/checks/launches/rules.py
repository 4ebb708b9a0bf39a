"""Runs the checks that follow calls, where there may be work for a GPU. Only that loads them."""

from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.launches import launches_in
from migrator.syntax.cxx.unit import Unit

# Each starts with plain text, which is searched for many times faster than a choice.
_MAY_HAVE_WORK = (
    lazy_regex(r"<<\s*<"),
    lazy_regex("thrust"),
    lazy_regex(
        r"cu(?:b\b(?<!\wcub)|(da)?(Mem|Launch)|da(Stream[A-Z]|Event|Graph)"
        r"|(blas|dnn|sparse|solver|fft|rand)[A-Z])"
    ),
    lazy_regex(r"n(?<!\wn)(pp[is]|ccl)[A-Z]"),
)
USES_CURRENT_DEVICE = {
    **dict.fromkeys(("cudaMalloc", "cudaMallocPitch", "raw_alloc"), "allocates on"),
    **dict.fromkeys(("device_ptr", "device_pointer_cast", "device_vector"), "is worked on by"),
    **dict.fromkeys(("cudaLaunchKernel", "cudaLaunchCooperativeKernel"), "launches on"),
    **dict.fromkeys(
        ("getCurrentCUDABlasHandle", "getCurrentCUDASparseHandle", "getCudnnHandle"), "belongs to"
    ),
}
TENSOR_TYPES = ("Tensor", "TensorList", "Variable")


def streams(file: File) -> Iterator[Match]:
    if mentions_work(file.unit) or _has_launches(file.project):
        from migrator.checks.launches.default_stream import default_stream

        yield from default_stream(file)


def devices(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if not unit.words.isdisjoint(TENSOR_TYPES) and _has_gpu_work(project, project.extension(unit)):
        from migrator.checks.launches.device_guard import missing_device_guard

        yield from missing_device_guard(file)


@remembered
def _has_launches(project: Project) -> bool:
    return any(map(launches_in, project.units.values()))


@remembered
def mentions_work(unit: Unit) -> bool:
    return any(pattern.search(unit.code) for pattern in _MAY_HAVE_WORK)


@remembered
def _has_gpu_work(project: Project, extension: Extension) -> bool:
    return any(
        launches_in(unit) or not unit.words.isdisjoint(USES_CURRENT_DEVICE)
        for unit in project.linked_in(extension)
    )
