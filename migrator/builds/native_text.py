"""Reading CMake, make and shell files as text, and what they have to do with an extension."""

import math
import re

from migrator.builds import flags
from migrator.builds.cmake_graph import LISTS, cmake_files, with_modules, with_parents
from migrator.cxx.project import Project
from migrator.engine.site import ScriptFile
from migrator.fixes import Edit, Fix, Match, Span
from migrator.sources.scripts import Language, Script

START, END = r"""(?<![^\s"'(;=])""", r"""(?![^\s"');])"""
GAP = r"(?:[ \t]|\\\n)+"
_USES_TORCH = re.compile(
    r"(?i:find_package\s*\(\s*Torch\b)|cpp_extension|import torch\b|\bTORCH_(?:INCLUDE|LIBRAR|API)"
    r"|libtorch|-ltorch\b|torch/(?:lib/)?include"
)
_COMMENT_OR_MESSAGE = re.compile(
    r"""(?:^|(?<=\s))#.*|^\s*@?\s*(?:message\b.*"""
    r"""|(?:echo|printf)\b(?:"[^"\n]*"|'[^'\n]*'|(?!&&)[^;\n])*)""",
    re.M,
)
_CI_FOLDERS = frozenset({".github", ".circleci", ".gitlab", ".jenkins", ".ci"})
_PER_TOOLKIT = re.compile(r"\bcu\d{2,3}\b")
_ASKS_TOOLKIT = re.compile(r"\$\{?CUD?A?_VERSION\b")


def code_of(script: Script) -> str:
    def blank() -> str:
        return _COMMENT_OR_MESSAGE.sub(lambda m: re.sub(r"[^\n]", " ", m[0]), script.text)

    return script.remember("code", blank)


def line_at(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 :].partition("\n")[0]


def found(script: Script, rule: str, span: Span, new: str | None, help: str = "") -> Match:
    fix = None if new is None else Fix((Edit(script.path, span.start, span.end, new),))
    return Match(script.path, span, flags.MESSAGES[rule], fix, help, rule=rule)


def extensions_below(file: ScriptFile) -> list[Script]:
    """The Python files in this one's folder, or under it, that build with `cpp_extension`."""
    return python_below(file.project, file.script, "cpp_extension")


def chooses_toolkit(script: Script) -> bool:
    """A release script for each of several toolkits has a branch with the flags of each."""
    return script.language is Language.SHELL and bool(_ASKS_TOOLKIT.search(code_of(script)))


def is_left_alone(file: ScriptFile) -> bool:
    return is_for_another_build(file) or chooses_toolkit(file.script)


def is_for_another_build(file: ScriptFile) -> bool:
    script = file.script
    extension = file.project.extension(script)
    # The steps of a torch.utils.ffi extension go when that is ported.
    if extension.uses_ffi or _depth(ffi_below(file.project, script)) < _depth(
        extensions_below(file)
    ):
        return True
    # A release script for one toolkit chooses its flags on purpose.
    return script.language is Language.SHELL and bool(
        _PER_TOOLKIT.search(f"{script.path.name} {code_of(script)}")
        or not _CI_FOLDERS.isdisjoint(set(script.path.parent.parts) - set(extension.root.parts))
    )


def uses_torch(file: ScriptFile) -> bool:
    code = code_of(file.script)
    if _finds_torch(file.project, file.script):
        return True
    # A folder's CMake file inherits the package that was found above it.
    above = (file.project.scripts.get(p / LISTS) for p in file.script.path.parents)
    return (
        file.script.language is Language.CMAKE
        and "torch" in code.lower()
        and any(other and _finds_torch(file.project, other) for other in above)
    )


def torch_folders(project: Project) -> list[Script]:
    """The CMakeLists.txt files that look for PyTorch."""
    lists = (script for script in cmake_files(project) if script.path.name == LISTS)
    return project.remember("torch folders", lambda: [s for s in lists if _finds_torch(project, s)])


def torch_builds(project: Project) -> list[Script]:
    """Those, and the files that add their folders."""
    return [above for script in torch_folders(project) for above in with_parents(project, script)]


def _finds_torch(project: Project, script: Script) -> bool:
    return any(_USES_TORCH.search(code_of(other)) for other in with_modules(project, script))


def python_below(project: Project, above: Script, word: str) -> list[Script]:
    def holding() -> list[Script]:
        scripts = project.scripts.values()
        return [s for s in scripts if s.language is Language.PYTHON and word in s.text]

    folder = above.path.parent.parts
    holders = project.remember(("python with", word), holding)
    return [script for script in holders if script.path.parts[: len(folder)] == folder]


def ffi_below(project: Project, above: Script) -> list[Script]:
    """Not the wrappers that an ffi build left behind, which build nothing."""
    scripts = python_below(project, above, "torch.utils.ffi")
    return [script for script in scripts if "create_extension" in script.text]


def _depth(scripts: list[Script]) -> float:
    return min((len(script.path.parts) for script in scripts), default=math.inf)
