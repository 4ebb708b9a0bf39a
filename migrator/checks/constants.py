"""TH's constants, as the values that they had in PyTorch."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match, Span
from migrator.core.regex import lazy_regex
from migrator.program.builds.mentions import build_strings
from migrator.rule.editing import replace
from migrator.rule.site import File, Site

_VALUES = {
    "TH_INDEX_BASE": "0",
    "TH_DESC_BUFF_LEN": "64",
    "THC_DESC_BUFF_LEN": "64",
    "THLogZero": "(-DBL_MAX)",
    "THLogOne": "0.0",
    "THLog2Pi": "1.8378770664093456",
}
_TEST = lazy_regex(r"(?:\bifn?def\s+|\bdefined[\s(]+)(TH_INDEX_BASE|THC?_DESC_BUFF_LEN)\b")


def constant(site: Site) -> Match | None:
    name = site.name
    if any(test.start(1) == name.offset for test in _TEST.finditer(site.unit.code)):
        return None
    flags = build_strings(site.project, site.project.extension(site.unit))
    if re.search(rf"\b{site.word}\b", flags):
        return site.reported(help="The build defines it too. Write the value that it must have.")
    return site.fixed([replace(site.unit, name.qualified_span, _VALUES[site.word])])


def lost_tests(file: File) -> Iterator[Match]:
    unit = file.unit
    for test in _TEST.finditer(unit.code):
        word, value = test[1], _VALUES[test[1]]
        own = {u.spelling(macro.body).strip("() ") for u, macro in file.project.macros(unit, word)}
        if own != {value} and not unit.is_for_old_torch(test.start()):
            message = f"`{word}` is no longer defined, so this test gives the other answer"
            advice = f"PyTorch defined it as {value}. Keep only the branch for that."
            yield Match(unit.path, Span(*test.span(1)), message, help=advice)
