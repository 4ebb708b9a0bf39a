"""The calls in a Python file that describe a binary, and the sources that each one compiles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import libcst as cst

from migrator.core.memo import cached_property
from migrator.program.builds.flow import Flow, Step
from migrator.program.builds.values import UNKNOWN, Evaluator, is_known
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, argument, last_name

API = "torch.utils.cpp_extension."
_BUILDERS = ("CppExtension", "CUDAExtension", "load", "load_inline")
_POSITIONS = {
    "load": ("name", "sources", "extra_cflags", "extra_cuda_cflags"),
    "load_inline": ("name", "cpp_sources", "cuda_sources"),
}
_SETUPTOOLS_POSITIONS = ("name", "sources", "include_dirs", "define_macros")
COMPILE_FLAGS = ("extra_compile_args", "extra_cflags", "extra_cuda_cflags", "define_macros")
JIT_FLAGS = {"cxx": "extra_cflags", "nvcc": "extra_cuda_cflags"}
LINK_FLAGS = ("libraries", "extra_link_args", "extra_ldflags")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", UNKNOWN: ".*"}


@dataclass(frozen=True, eq=False)
class Build:
    project: Project
    module: Module
    call: cst.Call
    builders: dict[str, cst.CSTNode]
    """The functions of `cpp_extension` that may be called here, each as the script spells it."""
    site: cst.Call | None
    """Where the helper function that holds the call is called."""

    @property
    def is_jit(self) -> bool:
        return not self.builders.keys().isdisjoint(_POSITIONS)

    @property
    def has_hidden_arguments(self) -> bool:
        return any(given.star for given in self.call.args)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(Names.of(self.module), self.site)

    def argument(self, name: str) -> cst.Arg | None:
        order = _POSITIONS.get(next(iter(self.builders), ""), _SETUPTOOLS_POSITIONS)
        return argument(self.call, name, order.index(name) if name in order else None)

    def flow(self, *names: str) -> Flow:
        starts = [Step(self.module, given.value) for given in map(self.argument, names) if given]
        packed = [given.value for given in self.call.args if given.star == "**"]
        starts += [Step(self.module, value, name) for value in packed for name in names]
        key = ("flow", self, names)
        return self.project.remember(key, lambda: Flow(self.project, starts, self.site))

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        given = self.argument("sources")
        texts = self.evaluator.texts(given.value) if given else (UNKNOWN,)
        return tuple(map(self.evaluator.absolute, texts))

    @cached_property
    def sources(self) -> list[Unit]:
        """Those that are certain or that a `glob` finds."""
        return self._matching([p for p in self.patterns if is_known(p)])

    @cached_property
    def possible_sources(self) -> list[Unit]:
        """With every file of the extension that a path which is partly unknown may name."""
        if "load_inline" in self.builders:
            return []
        root = self.module.script.path.parent
        guessed = self._matching([p for p in self.patterns if not is_known(p)])
        return self.sources + [unit for unit in guessed if unit.path.is_relative_to(root)]

    @cached_property
    def uses_torch(self) -> bool:
        """`CppExtension` is also used for plain C++, and `Extension` for PyTorch code."""
        if any(map(self.project.uses_torch, self.sources)):
            return True
        if not self.builders:
            return any(last_name(n) == "include_paths" for n in self.flow("include_dirs").nodes)
        is_complete = all(p.endswith(".pyx") or is_known(p) for p in self.patterns)
        if not self.sources or not is_complete:
            return True
        # A file that was not read may be generated, from Cython if it has such a twin.
        return any(
            not self._matching([p]) and str(Path(p).with_suffix(".pyx")) not in self.patterns
            for p in self.patterns
            if Path(p).name
        )

    def _matching(self, patterns: list[str]) -> list[Unit]:
        units = self.project.units
        found = [units[Path(p)] for p in patterns if Path(p) in units]
        by_path = self.project.remember(
            "compiled paths",
            lambda: [(p.as_posix(), u) for p, u in units.items() if is_compiled(u)],
        )
        for pattern in patterns:
            if any(wildcard in pattern for wildcard in _WILDCARDS):
                matches = path_pattern(pattern).fullmatch
                found += [unit for path, unit in by_path if matches(path)]
        return list(dict.fromkeys(filter(is_compiled, found)))


def path_pattern(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|[*?\0])", pattern)
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts))


def builds_in(project: Project, module: Module) -> list[Build]:
    def find() -> list[Build]:
        names = Names.of(module)
        found = []
        for call in names.calls:
            builders = _builders(names, call.func)
            is_plain = last_name(call.func).endswith("Extension") and len(call.args) > 1
            if builders or (is_plain and not _is_function(names, call.func)):
                scope = names.scope(call)
                sites: Sequence[cst.Call | None] = ()
                if isinstance(scope, cst.FunctionDef):
                    sites = names.callers(scope)
                found += [Build(project, module, call, builders, s) for s in sites or [None]]
        return found

    return project.remember(("builds", module), find)


def api_names(names: Names, node: cst.CSTNode) -> list[str]:
    """The members of `cpp_extension` that an expression may stand for."""
    origins = names.origins(node)
    if not origins and isinstance(node, cst.Name) and API in names.imports.get("*", ()):
        return [node.value]
    return [origin.removeprefix(API) for origin in origins if origin.startswith(API)]


def _builders(names: Names, callee: cst.CSTNode) -> dict[str, cst.CSTNode]:
    found: dict[str, cst.CSTNode] = {}
    pending = [callee]
    for node in pending:
        found |= {name: node for name in api_names(names, node) if name in _BUILDERS}
        if isinstance(node, cst.IfExp):
            pending += [node.body, node.orelse]
        elif isinstance(node, cst.Name):
            pending += [w.value for w in names.writes(node) if w.value not in pending]
    return found


def _is_function(names: Names, callee: cst.CSTNode) -> bool:
    writes = names.writes(callee) if isinstance(callee, cst.Name) else []
    return any(isinstance(write.value, cst.FunctionDef) for write in writes)
