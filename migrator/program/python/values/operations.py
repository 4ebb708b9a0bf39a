"""An operation in one form, whether it is written as an operator, a method or a function."""

import ast
import re
from collections import defaultdict
from typing import NamedTuple

from migrator.core.memo import remembered
from migrator.program.python.values.value import Form
from migrator.syntax.python.tree import Tree
from migrator.syntax.python.walking import nodes_of

_WORDS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.MatMult: "matmul",
    ast.BitAnd: "__and__",
    ast.BitOr: "__or__",
    ast.BitXor: "__xor__",
    ast.LShift: "__lshift__",
    ast.RShift: "__rshift__",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "positive",
    ast.Invert: "bitwise_not",
}
_OPERATES = ast.BinOp | ast.Compare | ast.AugAssign | ast.UnaryOp | ast.Call
_TORCH = re.compile(r"torch\.(?:nn\.functional\.|cuda\.(?=\w+Tensor)|linalg\.|Tensor\.)?(\w+)")
_NUMPY = re.compile(r"numpy\.(?:random\.|linalg\.)?(\w+)")


class Operation(NamedTuple):
    word: str
    """PyTorch's name, without the `_` of its in-place form."""
    node: ast.expr | ast.AugAssign
    operands: tuple[ast.expr, ...]
    """The receiver comes first."""
    is_in_place: bool = False
    library: Form | None = None
    """For a function of PyTorch or NumPy, the form that it computes with."""

    @property
    def call(self) -> ast.Call | None:
        return self.node if isinstance(self.node, ast.Call) else None

    @property
    def is_method(self) -> bool:
        return self.call is not None and self.library is None

    def given(self, keyword: str, position: int | None = None) -> ast.expr | None:
        """An argument. The receiver has position 0."""
        for named in self.node.keywords if isinstance(self.node, ast.Call) else ():
            if named.arg == keyword:
                return named.value
        is_placed = position is not None and position < len(self.operands)
        return self.operands[position or 0] if is_placed else None


@remembered
def operation_at(tree: Tree, node: ast.AST | None) -> Operation | None:
    """An operator may also be one of plain numbers, and a method one of any class."""
    match node:
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            word = _WORDS.get(type(sign))
            return Operation(word, node, (left, right)) if word else None
        case ast.AugAssign(target, sign, right):
            return Operation(_WORDS[type(sign)], node, (target, right), True)
        case ast.UnaryOp(sign, operand) if type(sign) in _WORDS:
            return Operation(_WORDS[type(sign)], node, (operand,))
        case ast.Call(function, arguments):
            name = tree.full_name(function)
            if found := _TORCH.fullmatch(name) or _NUMPY.fullmatch(name):
                library = Form.TENSOR if found.re is _TORCH else Form.ARRAY
                return _called(found[1], node, tuple(arguments), library)
            if isinstance(function, ast.Attribute) and not name:
                return _called(function.attr, node, (function.value, *arguments), None)
    return None


@remembered
def operations_named(tree: Tree, words: tuple[str, ...]) -> list[Operation]:
    """Those with operands, in the order of the tree."""
    by_word = _by_word(tree)
    nodes = sorted(each for word in set(words) for each in by_word.get(word, ()))
    found = (operation_at(tree, node) for _, node in nodes)
    return [operation for operation in found if operation and operation.operands]


@remembered
def _by_word(tree: Tree) -> dict[str | None, list[tuple[int, ast.AST]]]:
    """Each node, with its place, under the word that it has if it is an operation."""
    found = defaultdict(list)
    for place, node in enumerate(nodes_of(_OPERATES, tree.root)):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", "") or tree.full_name(node.func).rpartition(".")[2]
            word: str | None = name[:-1] if _is_in_place(name) else name
        else:
            word = _WORDS.get(type(node.ops[0] if isinstance(node, ast.Compare) else node.op))
        found[word].append((place, node))
    return found


def operation_on(tree: Tree, node: ast.AST) -> Operation | None:
    """The one that has the node as an operand."""
    parent = tree.parent(node)
    whole = tree.call_of(parent) if isinstance(parent, ast.Attribute) else parent
    found = operation_at(tree, whole)
    return found if found and node in found.operands else None


def _called(
    name: str, call: ast.Call, operands: tuple[ast.expr, ...], library: Form | None
) -> Operation:
    is_in_place = _is_in_place(name)
    return Operation(name[:-1] if is_in_place else name, call, operands, is_in_place, library)


def _is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")
