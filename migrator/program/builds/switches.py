"""The options and variables of a script's own that decide what it builds.

Each is found by evaluating the script again, as if it had been given.
"""

import re
from collections.abc import Iterator

from migrator.program.builds.evaluation.conditions import Invocation, by_default
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.model import BuildModel

_OPTION = re.compile(r"""["'](--[a-zA-Z][\w-]*)["']""")
# These hold a place or a list, so 1 is no value for them.
_NO_SWITCH = re.compile(r".*(HOME|PATH|DIR|ROOT|PREFIX|FLAGS|ARGS|LIST|JOBS)|CC|CXX|READTHEDOCS")
_MAX_SWITCHES = 40


def switched_on(files: Files, build: BuildModel) -> tuple[Invocation, BuildModel]:
    """How to start the script so that it builds its extension, and what it then builds.

    A script that builds its kernels unasked gets no switch. Otherwise those that its README
    shows are taken; if it shows none, and nothing is built without one, all are.
    """
    plain = _compiled(build)
    has_more = any(not binary.is_certain for binary in build.binaries) or any(
        by_default(source.item.when) is False for b in build.binaries for source in b.sources
    )
    if not has_more or any(source.endswith(".cu") for _, source in plain):
        return Invocation(), build
    adding = []
    for switch in list(_switches(build))[:_MAX_SWITCHES]:
        other = BuildModel(build.tree, files, switch)
        added = _compiled(other) - plain
        if any(not plain or source.endswith(".cu") for _, source in added) and not other.gives_up:
            adding.append(switch)
    chosen = _documented(files, build, adding) or ([] if plain else adding)
    invocation = Invocation(
        tuple(option for switch in chosen for option in switch.options),
        tuple(variable for switch in chosen for variable in switch.variables),
    )
    return invocation, BuildModel(build.tree, files, invocation) if chosen else build


def without_gpu(files: Files, build: BuildModel, invocation: Invocation) -> Invocation | None:
    """How to have it build the same on a machine with no GPU. None if nothing does."""
    blind = invocation._replace(has_gpu=False)
    if not any("is_available" in script.text for script in build.scripts):
        return blind
    forced = [(name, "1") for name in build.variables if re.search("FORCE_(ONLY_)?CUDA", name)]
    # Some take a toolkit that is named for a wish to use it.
    ways = [(), *([variable] for variable in forced), [("CUDA_HOME", "/")]]
    attempts = [blind._replace(variables=(*blind.variables, *way)) for way in ways]
    for attempt in attempts:
        other = BuildModel(build.tree, files, attempt)
        if _possible(other) >= _possible(build) and other.gives_up <= build.gives_up:
            return attempt
    return None


def _compiled(build: BuildModel) -> set[tuple[str, str]]:
    """Each binary's name with each source that it is sure to get."""
    return {
        (" ".join(binary.names), source.text)
        for binary in build.binaries
        if binary.is_certain
        for source in binary.sources
        if by_default(source.item.when) is not False
    }


def _possible(build: BuildModel) -> set[str]:
    return {
        source.text
        for binary in build.binaries
        if binary.is_likely
        for source in binary.sources
        if by_default(source.item.when) is not False
    }


def _switches(build: BuildModel) -> Iterator[Invocation]:
    texts = [script.text for script in build.scripts if "argv" in script.text]
    for option in dict.fromkeys(option for text in texts for option in _OPTION.findall(text)):
        yield Invocation(options=(option,))
    for name in build.variables:
        if not _NO_SWITCH.fullmatch(name):
            yield Invocation(variables=((name, "1"),))


def _documented(files: Files, build: BuildModel, switches: list[Invocation]) -> list[Invocation]:
    """Those of the first command in the README that has any."""
    folder = build.tree.script.path.parent
    names = (name for name in files.entries(folder) if re.match("(?i)readme|install", name))
    for document in filter(None, (files.read(folder / name) for name in names)):
        for line in document.text.replace("\\\n", " ").splitlines():
            words = set(re.findall(r"[\w-]+", line))
            named = [s for s in switches if words & {*s.options, *dict(s.variables)}]
            if named and re.search(r"\bpip3? install\b|\bsetup\.py\b", line):
                return named
    return []
