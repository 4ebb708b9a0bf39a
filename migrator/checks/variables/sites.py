"""What the rules of this family ask about an expression."""

import ast
from collections.abc import Iterable, Iterator

from migrator.core.fixes import Edit, Fix, Match
from migrator.program.age.variables import predates_scalars
from migrator.program.project import Project
from migrator.program.python.liveness import may_run
from migrator.program.python.origins import reaching
from migrator.program.python.values.model import value_of
from migrator.program.python.values.uses import uses_of
from migrator.program.python.values.value import Value
from migrator.rule.python_imports import spelled
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Located, Tree

_MOST_VARIABLES = 4
_SAME_VALUES = ("cpu", "cuda", "detach", "clone", "float", "double", "long", "int", "contiguous")


class Module:
    def __init__(self, file: ScriptFile, tree: Tree) -> None:
        self.file, self.tree = file, tree

    @staticmethod
    def of(file: ScriptFile) -> "Module | None":
        """None for a file that does not parse, which another rule reports."""
        tree = Tree.of(file.script)
        return Module(file, tree) if tree else None

    @property
    def is_old(self) -> bool | None:
        return predates_scalars(self.file.project, self.file.script)

    def value(self, node: ast.expr) -> Value:
        return value_of(self.file.project, self.tree, node)

    def may_run(self, node: ast.AST) -> bool:
        return may_run(self.file.project, self.tree, node) is not False

    def methods(self, *names: str) -> Iterator[tuple[ast.Call, ast.expr]]:
        """Each call of such a method, with its receiver."""
        for node in (node for name in names for node in self.tree.mentions(name)):
            call = self.tree.call_of(node)
            if call and isinstance(node, ast.Attribute) and not self.tree.full_name(node):
                yield call, node.value

    def origins(self, node: ast.expr, depth: int = _MOST_VARIABLES) -> list[ast.expr]:
        """What computed these values, through variables, `Variable`, `.data` and conversions."""
        match node:
            case ast.Attribute(owner, "data"):
                return self.origins(owner, depth)
            case ast.Call(ast.Attribute(owner, name), []) if name in _SAME_VALUES:
                return self.origins(owner, depth)
            case ast.Call(function, [wrapped, *_]) if self.tree.own_name(function) == "Variable":
                return self.origins(wrapped, depth)
            case ast.Name() if depth and (values := self.assigned(node)):
                return [found for value in values for found in self.origins(value, depth - 1)]
        return [node]

    def assigned(self, name: ast.Name) -> list[ast.expr]:
        """The values that it may have. Empty unless plain assignments give them all."""
        sources = [self.tree.parent(binding) for binding in reaching(self.tree, name)]
        values = [source.value for source in sources if isinstance(source, ast.Assign)]
        return values if len(values) == len(sources) else []

    def uses(self, node: ast.expr, depth: int = _MOST_VARIABLES) -> list[ast.expr]:
        """Where these values go, through the same steps as `origins`."""
        parent, member = self.tree.parent(node), self.tree.member_of(node)
        match parent:
            case ast.Attribute() if member == "data":
                return self.uses(parent, depth)
            case ast.Attribute() if member in _SAME_VALUES and (call := self.tree.call_of(parent)):
                return self.uses(call, depth)
            case ast.Call(function) if self.tree.own_name(function) == "Variable":
                return self.uses(parent, depth)
            case ast.Assign([ast.Name() as target]) if depth:
                return [
                    u for read in uses_of(self.tree, target) for u in self.uses(read, depth - 1)
                ]
        return [node]

    def fixed(self, node: Located, message: str, edits: Iterable[Edit]) -> Match:
        return Match(self.file.script.path, self.tree.span(node), message, Fix(tuple(edits)))

    def doubted(self, node: Located, message: str, advice: str) -> Match:
        rule = "variable-idiom"
        return Match(self.file.script.path, self.tree.span(node), message, help=advice, rule=rule)


def spelling(project: Project, tree: Tree, name: str, at: Located) -> tuple[str, list[Edit]]:
    """Where `torch` is imported under a `try` or an `if`, code that uses tensors still has it."""
    return spelled(project, tree, name, at) or (name, [])


def is_condition(tree: Tree, node: ast.AST) -> bool:
    """Whether only its truth counts."""
    match parent := tree.parent(node):
        case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
            return test is node
        case ast.comprehension(ifs=tests):
            return node in tests
        case ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("bool")):
            return True
        case ast.BoolOp():
            return is_condition(tree, parent)
    return False
