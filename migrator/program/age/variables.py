"""Whether Python is from before 0.4, which merged Variable into Tensor and brought scalars."""

import re

from migrator.core.memo import remembered
from migrator.core.target import target
from migrator.program.project import Project
from migrator.program.written_for import written_for
from migrator.syntax.scripts import Script, python_code

_SCALARS = (0, 4)
_OLDER = re.compile(r"volatile *= *True|[Ll]oss(?!es)\w*(\.cpu\(\))?\.data(\.cpu\(\))?\[0\]")
_NEWER = re.compile(
    r"\b(no_grad|set_grad_enabled|requires_grad_|new_(zeros|ones|full|empty|tensor))\b"
    r"|torch\.(device|tensor)\(|\.(to\(|device\b)"
)


@remembered
def predates_scalars(project: Project, script: Script) -> bool | None:
    """`written_for`, narrowed by the file's own idioms. None if it may be for 0.3 or for later."""
    written = written_for(project, script)
    verdict = written.is_before(_SCALARS)
    if target().from_torch:
        return verdict
    text = (project.original(script.path) or script).text
    is_near = written.newest is not None and written.newest <= _SCALARS
    if not is_near and not _OLDER.search(text):
        return False
    code = python_code(text)
    # NumPy has `item` too, so it does not speak against other evidence of the whole project.
    is_newer = _NEWER.search(code) or (not verdict and ".item()" in code)
    if verdict or _OLDER.search(code):
        return None if is_newer else True
    return verdict if is_near and not is_newer else False
