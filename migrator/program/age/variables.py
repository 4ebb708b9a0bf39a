"""Whether Python is from before 0.4, which merged Variable into Tensor and brought scalars."""

import re

from migrator.catalogue.target import target
from migrator.core.memo import remembered
from migrator.core.regex import first_match
from migrator.program.project import Project
from migrator.program.written_for import written_for
from migrator.syntax.scripts import Script, python_code

_SCALARS = (0, 4)
_INDEXES_LOSS = re.compile(r"[Ll]oss(?!es)\w*(\.cpu\(\))?\.data(\.cpu\(\))?\[0\]")
_OLDER = re.compile(rf"volatile *= *True|{_INDEXES_LOSS.pattern}")
_NEWER = re.compile(
    r"\b(no_grad|set_grad_enabled|requires_grad_|new_(zeros|ones|full|empty|tensor))\b"
    r"|torch\.(device|tensor)\(|\.to\(|(?<!cuda|args)\.device\b"
)
_NO_GRAD = "torch.no_grad()"


@remembered
def predates_scalars(project: Project, script: Script) -> bool | None:
    """`written_for`, narrowed by the file's own idioms. None if it may be for 0.3 or for later."""
    written = written_for(project, script)
    verdict = written.is_before(_SCALARS)
    if target().from_torch:
        return verdict
    text = (project.original(script.path) or script).text
    is_near = written.newest is not None and written.newest <= _SCALARS
    if not is_near and not first_match(_OLDER, text):
        return False
    code = python_code(text)
    # NumPy has `item` too, so it does not speak against other evidence of the whole project.
    is_newer = _NEWER.search(code) or (not verdict and ".item()" in code)
    if verdict:
        return None if is_newer else True
    if not first_match(_OLDER, code):
        return verdict if is_near and not is_newer else False
    # `volatile` only warns, so it is found in code of any age.
    is_old = (is_near or _INDEXES_LOSS.search(code)) and written.oldest < _SCALARS
    return True if is_old and not is_newer and not _has_moved_on(project, script) else None


def _has_moved_on(project: Project, script: Script) -> bool:
    """Whether other files show that the project ran on a later release."""
    from migrator.program.age.python import newest_clue
    from migrator.program.python.repository import Repository

    first = project.as_read
    source = project.original(script.path)
    repository = Repository.around(first, first.scripts.get((source or script).path, script))
    texts = (other.text for other in repository.scripts)
    return bool(newest_clue(repository)) or any(
        _NO_GRAD in text and _NO_GRAD in python_code(text) for text in texts
    )
