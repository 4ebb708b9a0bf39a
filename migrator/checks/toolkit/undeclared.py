"""A launch that fits no kernel: the file cannot have compiled as it stands."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.core.regex import lazy_regex
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.linking import binaries
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import prototypes_in
from migrator.syntax.cxx.launches import launches_in
from migrator.syntax.cxx.lexical import WORD

_LAUNCHED = lazy_regex(r"\s*<<\s*<")
_PLAIN_HEAD = frozenset({"__global__", "void", "static", "inline"})
_KNOWN_HEADER = lazy_regex(r"(torch|ATen|c10|thrust|sys)/.*|[a-z_0-9]+|(cu|std|device_)\w*\.h")
_C_HEADERS = frozenset({"math.h", "float.h", "assert.h", "limits.h", "string.h", "time.h"})


def undeclared_kernel(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if unit.path.suffix not in (".cu", ".cuh") or project.extension(unit).script is None:
        return
    for name in (launch.kernel for launch in launches_in(unit)):
        if not name.is_unqualified or unit.macro_at(name.offset) or unit.conditions_at(name.offset):
            continue
        fault = _fault(file, name)
        if fault and _sees_everything(file) and binaries(project, unit):
            if name.word not in build_strings(project, project.extension(unit)):
                yield Match(unit.path, name.span, fault)


def _fault(file: File, launched: Name) -> str:
    word = launched.word
    units = file.project.visible(file.unit)
    mentions = (Name(unit, word, offset) for unit in units for offset in unit.occurrences(word))
    others = [name for name in mentions if not _LAUNCHED.match(name.unit.code, name.head_end)]
    if not others:
        is_source = file.unit.path.suffix == ".cu"
        return file.rule.message.replace("{name}", word) if is_source else ""
    if launched.template_arguments is not None and all(map(_declares_plain_kernel, others)):
        return f"The kernel `{word}` is launched with template arguments, and is not a template"
    return ""


def _declares_plain_kernel(name: Name) -> bool:
    if "auto" in WORD.findall(name.unit.slice(name.whole)):
        return False
    declared = (found for found in prototypes_in(name.unit) if found.name == name)
    return any(found.is_kernel and _PLAIN_HEAD.issuperset(found.head.split()) for found in declared)


def _sees_everything(file: File) -> bool:
    """No unknown header, pasted name or opened namespace could supply the kernel."""
    return all(
        header in _C_HEADERS or _KNOWN_HEADER.fullmatch(header)
        for header in file.project.external_headers(file.unit)
    ) and not any(
        re.search(r"##|namespace\s+(at\s*::\s*)?(native|cuda)\b|#\s*include\s+\w", unit.code)
        for unit in file.project.visible(file.unit)
    )
