"""Template kernels that are launched in one translation unit and defined in another."""

from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.core.regex import lazy_regex
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.linking import binaries, definitions
from migrator.rule.site import File
from migrator.syntax.cxx.functions import Function, functions_in
from migrator.syntax.cxx.launches import launches_in

_LINKS_STUBS = lazy_regex(r"-rdc\b|relocatable-device-code|static-global-template-stub|-dc\b|dlink")


def foreign_template_kernel(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    kernels = [launch.kernel for launch in launches_in(unit)]
    if not kernels:
        return
    words = {kernel.word for kernel in kernels}
    definers = (other for other in project.visible(unit) if not words.isdisjoint(other.words))
    defined = {function.name.word for other in definers for function in functions_in(other)}
    for kernel in (kernel for kernel in kernels if kernel.word not in defined):
        if _LINKS_STUBS.search(build_strings(project, project.extension(unit))):
            return
        found = [f for b in binaries(project, unit) for f in definitions(project, b, kernel.word)]
        if found and all(map(_is_template_kernel, found)) and unit.is_for_target(kernel.offset):
            note = found[0].name.note("it is defined here")
            message = file.rule.message.replace("{name}", kernel.word)
            yield Match(unit.path, kernel.span, message, notes=(note,))


def _is_template_kernel(function: Function) -> bool:
    return function.is_kernel and function.has_specifier("template")
