"""The options and variables of a script's own that decide what it builds.

Each is found by evaluating the script again, as if it had been given.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation.conditions import Invocation, by_default
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.model import BuildModel

# With no GPU to ask, the oldest that CUDA 13 accepts. Its PTX runs on all later ones.
ARCHITECTURES = "7.5+PTX"
_OPTION = lazy_regex(r"""["'](--[a-zA-Z][\w-]*)["']""")
# These hold a place or a list, so 1 is no value for them.
_NO_SWITCH = lazy_regex(r"(.*(HOME|PATH|DIR|ROOT|PREFIX|FLAGS|ARGS|LIST|JOBS)|CC|CXX)$")
_MAIN_SWITCH = lazy_regex(r"(?i)(?<![a-z])(cuda|cpp|ext\w*|ops)(?![a-z])")
_INSTALLS = lazy_regex(r"\bpip3? install\b|\bsetup\.py\b")
_MAX_SWITCHES = 20


def switched_on(files: Files, build: BuildModel) -> tuple[Invocation, BuildModel]:
    """How to start the script so that it builds its extension, and what it then builds.

    A script that builds its kernels unasked gets no switch. Otherwise it gets those of the first
    command in its documents that helps. If there is none, and it builds nothing, all that help.
    """
    plain = _compiled(build)
    everything = {source.text for binary in build.binaries for source in binary.sources}
    if plain == everything or any(source.endswith(".cu") for source in plain):
        return Invocation(), build

    def tried(switches: Sequence[str]) -> tuple[Invocation, BuildModel] | None:
        options = tuple(switch for switch in switches if switch[0] == "-")
        invocation = Invocation(options, tuple((s, "1") for s in switches if s[0] != "-"))
        other = BuildModel(build.tree, files, invocation)
        helps = any(not plain or source.endswith(".cu") for source in _compiled(other) - plain)
        return (invocation, other) if helps and not other.gives_up else None

    switches = _switches(build)
    documented = islice(dict.fromkeys(_documented(files, build, switches)), 3)
    found = next(filter(None, map(tried, documented)), None)
    if not found and not plain:
        for some in (filter(_MAIN_SWITCH.search, switches), switches):
            helping = [switch for switch in islice(some, _MAX_SWITCHES) if tried([switch])]
            if found := tried(helping) if helping else None:
                break
    return found or (Invocation(), build)


def without_gpu(files: Files, build: BuildModel, invocation: Invocation) -> Invocation | None:
    """How to have it build the same on a machine with no GPU. None if no variable does."""
    blind = invocation._replace(has_gpu=False)
    if not any("is_available" in script.text for script in build.scripts):
        return blind
    forced = [((name, "1"),) for name in build.variables if name.endswith("FORCE_CUDA")]
    # Some take an architecture or a toolkit that is named for a wish to use it.
    hints = (("TORCH_CUDA_ARCH_LIST", ARCHITECTURES), ("CUDA_HOME", "/"))
    named = [(hint,) for hint in hints if hint[0] in build.variables]
    for way in (*forced, (), *named):
        attempt = blind._replace(variables=(*blind.variables, *way))
        other = BuildModel(build.tree, files, attempt)
        if _compiled(other) >= _compiled(build) and other.gives_up <= build.gives_up:
            return attempt
    return None


def own_options(build: BuildModel) -> list[str]:
    """Those that it may look for among its arguments."""
    texts = [script.text for script in build.scripts if "argv" in script.text]
    return list(dict.fromkeys(option for text in texts for option in _OPTION.findall(text)))


def _compiled(build: BuildModel) -> set[str]:
    """The sources that it may compile, as it is invoked."""
    return {
        source.text
        for binary in build.binaries
        if binary.is_likely
        for source in binary.sources
        if by_default(source.item.when) is not False
    }


def _switches(build: BuildModel) -> list[str]:
    variables = (n for n in build.variables if n.isidentifier() and not _NO_SWITCH.match(n))
    return [*own_options(build), *variables]


def _documented(files: Files, build: BuildModel, switches: list[str]) -> Iterator[tuple[str, ...]]:
    """Those of each command in the instructions."""
    home = build.tree.script.path.parent
    for folder in (home, home / "docs") if switches else ():
        for name in files.entries(folder):
            is_guide = re.fullmatch(r"(?i)(readme|install|build)\w*(\.(md|rst|txt))?", name)
            document = files.read(folder / name) if is_guide else None
            lines = document.text.replace("\\\n", " ").splitlines() if document else []
            for line in filter(_INSTALLS.search, lines):
                words = re.findall(r"[\w-]+(?![\w-]|=0)", line)
                if named := tuple(switch for switch in switches if switch in words):
                    yield named
