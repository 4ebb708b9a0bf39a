"""Reading CMake, make and shell files as text, and what they have to do with an extension."""

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.cmake_graph import LISTS, cmake_files, with_modules, with_parents
from migrator.program.project import Project
from migrator.syntax.quoting import uncommented
from migrator.syntax.scripts import Language, Script

START, END = r"""(?<![^\s"'(;=])""", r"""(?![^\s"');])"""
GAP = r"(?:[ \t]|\\\n)+"
_USES_TORCH = lazy_regex(
    r"(?i:find_package\s*\(\s*Torch\b)|cpp_extension|import torch\b|\bTORCH_(?:INCLUDE|LIBRAR|API)"
    r"|libtorch|-ltorch\b|torch/(?:lib/)?include"
)
_MESSAGE = lazy_regex(
    r"""(?m)^[ \t]*@?[ \t]*(?:message\b.*|(?:echo|printf)\b(?:"[^"\n]*"|'[^'\n]*'|(?!&&)[^;\n])*)"""
)
_ASKS_TOOLKIT = lazy_regex(r"\$\{?CUD?A?_VERSION\b")


@remembered
def code_of(script: Script) -> str:
    """With its comments and messages blank."""
    return _MESSAGE.sub(lambda message: " " * len(message[0]), uncommented(script))


def line_at(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 :].partition("\n")[0]


def line_before(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 : offset]


def chooses_toolkit(script: Script) -> bool:
    """A release script for each of several toolkits has a branch with the flags of each."""
    return script.language is Language.SHELL and bool(_ASKS_TOOLKIT.search(code_of(script)))


@remembered
def torch_folders(project: Project) -> list[Script]:
    """The CMakeLists.txt files that look for PyTorch."""
    lists = (script for script in cmake_files(project) if script.path.name == LISTS)
    return [script for script in lists if finds_torch(project, script)]


def torch_builds(project: Project) -> list[Script]:
    """Those, and the files that add their folders."""
    return [above for script in torch_folders(project) for above in with_parents(project, script)]


def finds_torch(project: Project, script: Script) -> bool:
    return any(_USES_TORCH.search(code_of(other)) for other in with_modules(project, script))


@remembered
def python_with(project: Project, word: str) -> list[Script]:
    return [s for s in project.scripts.values() if s.language is Language.PYTHON and word in s.text]


def python_below(project: Project, above: Script, word: str) -> list[Script]:
    folder = above.path.parent.parts
    return [s for s in python_with(project, word) if s.path.parts[: len(folder)] == folder]


def ffi_below(project: Project, above: Script) -> list[Script]:
    """Not the wrappers that an ffi build left behind, which build nothing."""
    scripts = python_below(project, above, "torch.utils.ffi")
    return [script for script in scripts if "create_extension" in script.text]
