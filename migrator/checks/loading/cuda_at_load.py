"""`cuda-at-load`: a static initialiser that starts CUDA."""

import re
from collections.abc import Iterator

from migrator.checks.loading.dropped import LAUNCH
from migrator.checks.loading.facts import FunctionCall
from migrator.checks.loading.program import Program, title
from migrator.core.fixes import Match

_STARTS_CUDA = re.compile(
    r"cuda(?!GetErrorString|GetErrorName|CreateChannelDesc|RuntimeGetVersion)"
    r"(Malloc|Free|Mem|Host|Get|Set|Device|Stream|Event|Func|Launch|Occupancy|Graph|Create)\w*"
    r"(?<!_t)(?<!Prop)(?<!Attributes)(?<!Kind)"
    r"|cu(Init|Ctx\w+|DeviceGet\w*|DevicePrimaryCtx\w+|MemAlloc\w*|ModuleLoad\w*)"
    r"|(cublas|cublasLt|cudnn|cusparse|cusolverDn|cusolverSp)Create(_v2)?|curandCreateGenerator"
    r"|cufftPlan(\dd|Many)|ncclCommInit\w+|THCudaInit"
    r"|((at|c10|torch)::)?cuda::(device_count|is_available|current_device|set_device|synchronize"
    r"|getNumGPUs|warp_size|manual_seed\w*|CUDAGuard|CUDAStreamGuard|CUDACachingAllocator::raw_\w+)"
    r"|((at|c10)::)?(cuda::)?(detail::)?get(CurrentCUDA\w+|DefaultCUDA\w+|StreamFromPool"
    r"|(Current)?DeviceProperties)|(at|torch)::(hasCUDA|getNumGPUs)"
)
_METHODS = ("cuda", "lazyInitCUDA", "pin_memory", "hasCUDA")
_MAKES_TENSOR = re.compile(
    r"(at|torch)::((zeros|ones|empty|full|rand|randn|randint)(_like)?|arange|linspace|eye|tensor)"
)


def touches_at_load(program: Program) -> Iterator[Match]:
    for frames in program.initialisers:
        calls = ((frame, call) for frame in frames for call in frame.body.calls)
        touches = ((f, c) for f, c in calls if _starts_cuda(c) and not program.callees(f, c))
        if (first := next(touches, None)) is None:
            continue
        start, (frame, call) = frames[0], first
        act = "launches a kernel" if call.name == LAUNCH else f"calls `{call.name}`"
        message = (
            f"{title(start.body)} {act} on import: forked workers then cannot use CUDA, and "
            "with no GPU the call fails"
        )
        last = program.note(frame.root, call.place, act)
        yield program.match(
            "cuda-at-load", start.root, start.body.place, message, *frame.chain, last
        )


def _starts_cuda(call: FunctionCall) -> bool:
    if call.usr:
        return False
    on_gpu = "kCUDA" in call.arguments or "CUDA" in call.arguments
    if call.is_member:
        return call.name in _METHODS or (call.name == "to" and on_gpu)
    return (
        call.name == LAUNCH
        or bool(_STARTS_CUDA.fullmatch(call.name))
        or (call.name == "thrust::device_vector" and call.count > 0)
        or (on_gpu and bool(_MAKES_TENSOR.fullmatch(call.name)))
    )
