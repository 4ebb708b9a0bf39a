"""`#if` lines that test a macro of TH or THC, and so silently take the other branch now."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match, Span
from migrator.program.builds.mentions import build_strings
from migrator.rule.site import File

_SWITCHES = ("CUDA_HALF_TENSOR", "CUDA_HALF_INSTRUCTIONS", "TH_BLAS_MKL", "TH_HAVE_THREAD")
_SWITCH = re.compile(rf"\b({'|'.join(_SWITCHES)})\b")


def lost_switches(file: File) -> Iterator[Match]:
    unit = file.unit
    if unit.words.isdisjoint(_SWITCHES):
        return
    for use in _SWITCH.finditer(unit.code):
        is_own = file.project.macros(unit, use[0]) or use[0] in build_strings(
            file.project, file.project.extension(unit)
        )
        if not unit.is_code(use.start()) and not is_own and not unit.is_for_old_torch(use.start()):
            yield Match(unit.path, Span(*use.span()), file.rule.message.replace("{name}", use[0]))
