"""A launch of a kernel that exists nowhere: the file cannot have compiled as it stands."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.core.regex import lazy_regex
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.linking import binaries
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.launches import launches_in
from migrator.syntax.cxx.unit import Unit

_LAUNCHED = lazy_regex(r"\s*<<\s*<")
_KNOWN_HEADER = lazy_regex(r"(torch|ATen|c10|thrust|sys)/.*|[a-z_0-9]+|(cu|std|device_)\w*\.h")
_C_HEADERS = frozenset({"math.h", "float.h", "assert.h", "limits.h", "string.h", "time.h"})


def undeclared_kernel(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if unit.path.suffix != ".cu" or project.extension(unit).script is None:
        return
    for name in (launch.kernel for launch in launches_in(unit)):
        if not name.is_unqualified or unit.macro_at(name.offset):
            continue
        if not unit.conditions_at(name.offset) and _is_only_launched(file, name.word):
            if _sees_everything(file) and binaries(project, unit):
                yield Match(unit.path, name.span, file.rule.message.replace("{name}", name.word))


def _is_only_launched(file: File, word: str) -> bool:
    def is_launch(unit: Unit, offset: int) -> bool:
        return bool(_LAUNCHED.match(unit.code, Name(unit, word, offset).head_end))

    return word not in build_strings(file.project, file.project.extension(file.unit)) and all(
        is_launch(unit, offset)
        for unit in file.project.visible(file.unit)
        for offset in unit.occurrences(word)
    )


def _sees_everything(file: File) -> bool:
    """No unknown header, pasted name or opened namespace could supply the kernel."""
    return all(
        header in _C_HEADERS or _KNOWN_HEADER.fullmatch(header)
        for header in file.project.external_headers(file.unit)
    ) and not any(
        re.search(r"##|namespace\s+(at\s*::\s*)?(native|cuda)\b|#\s*include\s+\w", unit.code)
        for unit in file.project.visible(file.unit)
    )
