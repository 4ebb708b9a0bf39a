"""Reading CMake, make and shell files as text, and what they have to do with an extension."""

import re

from migrator.program.builds.cmake_graph import LISTS, cmake_files, with_modules, with_parents
from migrator.program.project import Project
from migrator.syntax.scripts import Language, Script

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
_ASKS_TOOLKIT = re.compile(r"\$\{?CUD?A?_VERSION\b")


def code_of(script: Script) -> str:
    def blank() -> str:
        return _COMMENT_OR_MESSAGE.sub(lambda m: re.sub(r"[^\n]", " ", m[0]), script.text)

    return script.remember("code", blank)


def line_at(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 :].partition("\n")[0]


def chooses_toolkit(script: Script) -> bool:
    """A release script for each of several toolkits has a branch with the flags of each."""
    return script.language is Language.SHELL and bool(_ASKS_TOOLKIT.search(code_of(script)))


def torch_folders(project: Project) -> list[Script]:
    """The CMakeLists.txt files that look for PyTorch."""
    lists = (script for script in cmake_files(project) if script.path.name == LISTS)
    return project.remember("torch folders", lambda: [s for s in lists if finds_torch(project, s)])


def torch_builds(project: Project) -> list[Script]:
    """Those, and the files that add their folders."""
    return [above for script in torch_folders(project) for above in with_parents(project, script)]


def finds_torch(project: Project, script: Script) -> bool:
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
