"""What the names in one Python file stand for: imports, assignments and parameters."""

from collections import defaultdict
from dataclasses import dataclass

import libcst as cst
from libcst.helpers import get_full_name_for_node

from migrator.syntax.python.module import Module

_BINDERS = frozenset(
    {cst.Assign, cst.AnnAssign, cst.AugAssign, cst.For, cst.Call, cst.Param, cst.FunctionDef}
    | {cst.Import, cst.ImportFrom}
)
_ADDERS = frozenset({"append", "extend", "insert", "update", "add", "setdefault"})


@dataclass(frozen=True)
class Write:
    node: cst.CSTNode
    value: cst.CSTNode
    """An expression, a `Param` or a `FunctionDef`."""
    replaces: bool = True
    key: str | None = None
    """The literal subscript that is written to."""
    is_exact: bool = True
    """False where the name gets only some part of the value."""


def literal(node: cst.CSTNode | None) -> str | None:
    if not isinstance(node, cst.SimpleString | cst.ConcatenatedString):
        return None
    value = node.raw_value if isinstance(node, cst.SimpleString) else node.evaluated_value
    return value if isinstance(value, str) else None


def dotted(node: cst.CSTNode) -> str:
    is_path = isinstance(node, cst.Name | cst.Attribute)
    return (get_full_name_for_node(node) if is_path else None) or ""


def last_name(node: cst.CSTNode) -> str:
    named = node.attr if isinstance(node, cst.Attribute) else node
    return named.value if isinstance(named, cst.Name) else ""


def key_of(node: cst.CSTNode) -> str | None:
    if isinstance(node, cst.Subscript) and isinstance(index := node.slice[0].slice, cst.Index):
        return literal(index.value)
    return None


def argument(call: cst.Call, name: str, position: int | None = None) -> cst.Arg | None:
    for index, given in enumerate(call.args):
        if given.keyword.value == name if given.keyword else index == position and not given.star:
            return given
    return None


class Names:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.calls = module.find(cst.Call)
        self.imports: dict[str, list[str]] = defaultdict(list)
        """The dotted origins of each imported name. Those of star imports are under `*`."""
        nodes = module.find(cst.CSTNode)  # type: ignore[type-abstract]
        self._order = {node: index for index, node in enumerate(nodes)}
        self._writes: dict[tuple[cst.CSTNode, str], list[Write]] = defaultdict(list)
        additions: list[tuple[cst.CSTNode, Write]] = []
        # `isinstance` is slow for libcst's abstract classes.
        for node in (node for node in nodes if type(node) in _BINDERS):
            self._note(node, additions)
        for target, write in additions:
            key = write.key
            while isinstance(target, cst.Subscript):
                key, target = key_of(target), target.value
            if isinstance(target, cst.Name):
                added = Write(write.node, write.value, replaces=False, key=key)
                self._writes[self._owner(target), target.value].append(added)

    @staticmethod
    def of(module: Module) -> "Names":
        return module.script.remember("build names", lambda: Names(module))

    def scope(self, node: cst.CSTNode) -> cst.CSTNode:
        functions = (a for a in self.module.ancestors(node) if type(a) is cst.FunctionDef)
        return next(functions, self.module.tree)

    def globals(self, name: str) -> list[Write]:
        return self._writes.get((self.module.tree, name), [])

    def writes(self, use: cst.Name, *, later: bool = False) -> list[Write]:
        """Those that may reach `use`. With `later`, also what is added to the value afterwards."""
        above = list(self.module.ancestors(use))
        for node in above:
            loop = node.for_in if isinstance(node, cst.BaseSimpleComp) else None
            while loop is not None:
                parts = loop.target.elements if isinstance(loop.target, cst.Tuple) else ()
                targets = [dotted(part.value) for part in parts] or [dotted(loop.target)]
                if use.value in targets and loop.iter not in (use, *above):
                    return [Write(loop, loop.iter, is_exact=not parts)]
                loop = loop.inner_for_in
        owner = self._owner(use)
        found = sorted(self._writes.get((owner, use.value), []), key=lambda w: self._order[w.node])
        if owner is not self.scope(use):
            return found
        reaching: list[Write] = []
        for write in found:
            if self._order[write.node] < self._order[use] and write.node not in above:
                line = self.module.parent(write.node)
                if write.replaces and line and self.module.parent(line) in above:
                    reaching = []
                reaching.append(write)
            elif write.replaces and write.node not in above:
                break
            elif later and not write.replaces:
                reaching.append(write)
        return reaching

    def origins(self, node: cst.CSTNode) -> list[str]:
        """The full dotted names that an expression may stand for, such as `os.path.join`."""
        head, dot, rest = dotted(node).partition(".")
        return [origin + dot + rest for origin in self.imports.get(head, ())]

    def callers(self, function: cst.FunctionDef) -> list[cst.Call]:
        return [call for call in self.calls if dotted(call.func) == function.name.value]

    def passed(self, parameter: cst.Param, site: cst.Call | None) -> list[cst.CSTNode]:
        """What the callers give for a parameter; only `site`, if that is one of them."""
        function = self.scope(parameter)
        if not isinstance(function, cst.FunctionDef):
            return []
        callers = self.callers(function)
        callers = [site] if site is not None and site in callers else callers
        if parameter is function.params.star_kwarg:
            return [given for call in callers for given in call.args if given.keyword]
        plain = [*function.params.posonly_params, *function.params.params]
        position = plain.index(parameter) if parameter in plain else None
        given = [argument(call, parameter.name.value, position) for call in callers] or [None]
        return [value for g in given if (value := g.value if g else parameter.default)]

    def _owner(self, use: cst.Name) -> cst.CSTNode:
        scope = self.scope(use)
        while scope is not self.module.tree and (scope, use.value) not in self._writes:
            scope = self.scope(scope)
        return scope

    def _note(self, node: cst.CSTNode, additions: list[tuple[cst.CSTNode, Write]]) -> None:
        match node:
            case cst.Assign():
                for target in (each.target for each in node.targets):
                    self._bind(target, Write(node, node.value))
                    if isinstance(target, cst.Subscript):
                        additions.append((target, Write(node, node.value)))
            case cst.AnnAssign() if node.value:
                self._bind(node.target, Write(node, node.value))
            case cst.For():
                self._bind(node.target, Write(node.target, node.iter))
            case cst.AugAssign():
                additions.append((node.target, Write(node, node.value)))
            case cst.Call(func=cst.Attribute() as method) if method.attr.value in _ADDERS:
                last = node.args[-1:]
                additions += [(method.value, Write(node, given.value)) for given in last]
            case cst.Param():
                self._bind(node.name, Write(node, node))
            case cst.FunctionDef():
                self._writes[self.scope(node), node.name.value].append(Write(node.name, node))
            case cst.Import():
                for alias in node.names:
                    head = alias.evaluated_name.partition(".")[0]
                    origin = alias.evaluated_name if alias.asname else head
                    self.imports[alias.evaluated_alias or head].append(origin)
            case cst.ImportFrom():
                package = dotted(node.module) + "." if node.module else ""
                if isinstance(node.names, cst.ImportStar):
                    self.imports["*"].append(package)
                    return
                for alias in node.names:
                    name = alias.evaluated_name
                    self.imports[alias.evaluated_alias or name].append(package + name)

    def _bind(self, target: cst.CSTNode, write: Write) -> None:
        if isinstance(target, cst.Name):
            self._writes[self.scope(target), target.value].append(write)
        elif isinstance(target, cst.Tuple | cst.List):
            for element in target.elements:
                self._bind(element.value, Write(write.node, write.value, is_exact=False))
