"""THCudaCheck and its kin. They were calls; their successors are statements."""

from migrator.checks.errors.handlers import require_no_lost_handler
from migrator.core.fixes import Change, Match, Unfixable
from migrator.program.cxx.statements import is_statement
from migrator.rule.editing import insert, replace
from migrator.rule.site import Site
from migrator.syntax.cxx.calls import as_grouped_name

_SUCCESSORS = {
    "THCudaCheck": ("C10_CUDA_CHECK", "c10/cuda/CUDAException.h"),
    "THCudaCheckWarn": ("C10_CUDA_CHECK_WARN", "c10/cuda/CUDAException.h"),
    "THCublasCheck": ("TORCH_CUDABLAS_CHECK", "ATen/cuda/Exceptions.h"),
    "THCusparseCheck": ("TORCH_CUDASPARSE_CHECK", "ATen/cuda/Exceptions.h"),
}


def cuda_check(site: Site) -> Match:
    name, unit = site.name, site.unit
    new, header = _SUCCESSORS[site.word]
    if site.word != "THCudaCheckWarn":
        require_no_lost_handler(site)
    changes: list[Change] = [replace(unit, name.span, new), *site.needs(header)]
    macro = unit.macro_at(name.offset)
    if macro is not None and macro.name in (new, "AT_CUDA_CHECK"):
        raise Unfixable(f"PyTorch now defines `{macro.name}` itself. Delete this definition.")
    if name.arguments is None and macro is not None and macro.body == name.span:
        return site.fixed(changes)
    (status,) = site.arguments(1)
    if "__err" in unit.spelling(status):
        raise Unfixable(f"`{new}` declares `__err` itself. Rename your variable and run again.")
    call = as_grouped_name(unit, status)
    if site.word == "THCudaCheck" and call is not None and call.word == "cudaGetLastError":
        # PyTorch 1.13 ignores the value and asks CUDA again, so the error must still be pending.
        changes.append(replace(unit, call.span, "cudaPeekAtLastError"))
    if not is_statement(site.project, name):
        changes += [insert(unit, name.offset, "[&] { "), insert(unit, name.whole.end, "; }()")]
    return site.fixed(changes)
