"""What a setup.py surely compiles, on a machine with CUDA and with no option set."""

import re
from collections.abc import Iterable
from pathlib import Path

import libcst as cst

from migrator.program.builds.calls import Build, builds_in
from migrator.program.builds.flow import Flow, Step
from migrator.program.builds.values import is_known
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, argument, last_name

_HOLDS = r"""(?:__name__ == ["']__main__["']|[\w.]*cuda\.is_available\(\)|CUDA_HOME is not None)"""
_TRUE = re.compile(rf"{_HOLDS}(?: (?:and|or) {_HOLDS})*")
_OPTION = re.compile(
    r"""(?:os\.)?(?:getenv|environ\.get)\(["']\w+["']\)"""
    r"""|["'][\w-]+["'] in (?:sys\.argv|os\.environ)"""
)
_WILDCARD = re.compile(r"[*?\[]")
_TAKES_BACK = re.compile(r"\.(?:remove|pop|clear)\(|\bdel\b|\bchdir\(|\.sources\b|\.extensions\b")
_MAY_BE_SKIPPED = (cst.Try, cst.While, cst.For, cst.Match, cst.Lambda, cst.BooleanOperation)


class _SureFlow(Flow):
    """Stops wherever the script may leave something out."""

    def _sources(self, step: Step, entry: cst.CSTNode | None) -> Iterable[Step]:
        module, node, _ = step
        if entry is not None or not _runs(module, node) or _may_drop_items(module, node):
            return ()
        return super()._sources(step, entry)


def certain_sources(project: Project, module: Module) -> dict[Path, cst.CSTNode]:
    """Each with the place that names it. None unless the script builds a PyTorch extension."""
    builds = builds_in(project, module)
    if _TAKES_BACK.search(module.script.text) or not any(build.uses_torch for build in builds):
        return {}
    setups = (call for call in Names.of(module).calls if last_name(call.func) == "setup")
    given = (argument(call, "ext_modules") for call in setups)
    flow = _SureFlow(project, [Step(module, modules.value) for modules in given if modules])
    found: dict[Path, cst.CSTNode] = {}
    for build in builds:
        calls = filter(None, (build.call, build.site))
        if all(call in flow.nodes and _runs(module, call) for call in calls):
            found = _sources_of(build) | found
    return found


def _sources_of(build: Build) -> dict[Path, cst.CSTNode]:
    module, given = build.module, build.argument("sources")
    if given is None:
        return {}
    nodes = _SureFlow(build.project, [Step(module, given.value)], build.site).nodes
    strings = [n for n in nodes if isinstance(n, cst.SimpleString) and nodes[n] is module]
    found: dict[str, cst.CSTNode] = {}
    for string in (string for string in strings if _runs(module, string)):
        end = re.sub(r"^(?:\.*/)+", "", string.raw_value)
        ended = [path for path in build.patterns if path.endswith(f"/{end}")]
        # A name that is joined to one of several folders is sure to be in none of them.
        if len(ended) == 1:
            found[ended[0]] = string
        elif re.fullmatch(r"\.\w+", end):
            found = dict.fromkeys(_with_suffix(build, given.value, end), given.value) | found
    return {Path(p): node for p, node in found.items() if is_known(p) and not _WILDCARD.search(p)}


def _with_suffix(build: Build, sources: cst.CSTNode, suffix: str) -> list[str]:
    """The items such as `f"count{suffix}"`, where the suffix is all that varies."""
    found: list[str] = []
    for item in sources.elements if isinstance(sources, cst.List) else ():
        paths = [build.evaluator.absolute(text) for text in build.evaluator.texts(item.value)]
        if len({path.rpartition(".")[0] for path in paths}) == 1:
            found += [path for path in paths if path.endswith(suffix)]
    return found


def _may_drop_items(module: Module, node: cst.CSTNode) -> bool:
    match node:
        case cst.Name():
            writes = [write.node for write in Names.of(module).writes(node) if write.replaces]
            return sum(_runs(module, write) is not False for write in writes) > 1
        case cst.BaseSimpleComp():
            return any(loop.ifs for loop in module.find(cst.CompFor, node))
        case cst.Call():
            return last_name(node.func) == "filter"
    return isinstance(node, cst.Subscript)


def _runs(module: Module, node: cst.CSTNode, inside: tuple[cst.CSTNode, ...] = ()) -> bool | None:
    """None where it depends."""
    for above in module.ancestors(node):
        if isinstance(above, cst.If | cst.IfExp):
            holds = _value(module, above.test)
            if holds is None or node is above.test:
                return None
            if (node is above.body) != holds:
                return False
        elif isinstance(above, cst.FunctionDef):
            calls = [] if above in inside else Names.of(module).callers(above)
            if len(module.find(cst.Return, above)) > 1:
                return None
            return any(_runs(module, call, (*inside, above)) for call in calls) or None
        elif isinstance(above, _MAY_BE_SKIPPED):
            return None
        node = above
    return True


def _value(module: Module, test: cst.CSTNode) -> bool | None:
    if isinstance(test, cst.Name) and len(writes := Names.of(module).writes(test)) == 1:
        test = writes[0].value
    text = module.text(test)
    return True if _TRUE.fullmatch(text) else False if _OPTION.fullmatch(text) else None
