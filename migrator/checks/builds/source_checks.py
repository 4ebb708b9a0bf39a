"""The rules about what a setup.py compiles. Each looks at the text before it imports libcst."""

import re
from collections.abc import Iterable

from migrator.checks.builds import listed_sources
from migrator.checks.builds.checks import parsed
from migrator.core.fixes import Match
from migrator.rule.site import ScriptFile
from migrator.syntax.cxx.unit import Unit

_SOURCE = re.compile(r"""["'](?:\.+/)*([\w./-]*\.(?:c|cc|cpp|cxx|cu))["']""")
_OLD_NUMPY_NAME = re.compile(
    r"PyArray_(?:BOOL|U?(?:BYTE|SHORT|INT(?:P|8|16|32|64)?|LONG|LONGLONG)|HALF|FLOAT(?:16|32|64)?"
    r"|C?(?:LONG)?DOUBLE|CFLOAT|COMPLEX(?:64|128)|OBJECT|STRING|UNICODE|VOID|NOTYPE|TYPES"
    r"|(?:ANY|C|FORTRAN)?ORDER)"
)


def missing(file: ScriptFile) -> Iterable[Match]:
    yield from listed_sources.missing_headers(file)
    if not _names_unread_source(file):
        return
    # This test needs no whole path, only the name of a CUDA file.
    found = {match.span: match for match in listed_sources.missing(file)}
    if module := parsed(file):
        from migrator.checks.builds.absent import check

        found |= {match.span: match for match in check(file.project, module)}
    yield from found.values()


def old_cython(file: ScriptFile) -> Iterable[Match]:
    if _names_unread_source(file) and (module := parsed(file)):
        from migrator.checks.builds.beside_torch import check_cython

        return check_cython(file.project, module)
    return ()


def numpy_names(file: ScriptFile) -> Iterable[Match]:
    def collect() -> dict[Unit, list[str]]:
        units = (unit for unit in file.project.units.values() if "PyArray_" in unit.text)
        used = {unit: sorted(filter(_OLD_NUMPY_NAME.fullmatch, unit.words)) for unit in units}
        return {unit: words for unit, words in used.items() if words}

    if (used := file.project.remember("old NumPy names", collect)) and (module := parsed(file)):
        from migrator.checks.builds.beside_torch import check_numpy

        return check_numpy(file.project, module, used)
    return ()


def _names_unread_source(file: ScriptFile) -> bool:
    """An absent file was not read, and nor was a generated one."""
    paths = file.project.remember(
        "source paths", lambda: "".join(f"{path.as_posix()}\n" for path in file.project.units)
    )
    tails = _SOURCE.findall(file.script.text)
    return any(f"/{tail.lstrip('/')}\n" not in paths for tail in tails)
