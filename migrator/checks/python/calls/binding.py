"""Whether a call fits a template, and which argument each of its variables stands for."""

import ast
import re
from typing import NamedTuple

from migrator.catalogue.patterns import Parameter
from migrator.catalogue.python_patterns import OldCall
from migrator.program.project import Project
from migrator.program.python.values.model import is_tensor
from migrator.rule.python_editing import items_of
from migrator.syntax.python.tree import Located, Tree, find, last_name, literal

_MAKES_COMPLEX = re.compile(r"(?<!_)complex|polar|\dj\b")


class Bound(NamedTuple):
    given: list[Located]
    """Every argument in the order of the text, after a method's receiver."""
    named: dict[str, Located]
    defaults: dict[str, str]
    """For what was left out. Empty where the new form leaves it out too."""

    @property
    def others(self) -> list[Located]:
        return [item for item in self.given if item not in self.named.values()]


def value_in(item: Located) -> ast.expr:
    value = item.value if isinstance(item, ast.keyword) else item
    assert isinstance(value, ast.expr)
    return value


def assigned_value(tree: Tree, node: ast.expr) -> ast.expr | None:
    """The `torch.f` of `name = torch.f`."""
    bindings = tree.bindings(node.id, node) if isinstance(node, ast.Name) else []
    match [tree.parent(binding) for binding in bindings]:
        case [ast.Assign([ast.Name()], value)]:
            return value
    return None


def bind(
    project: Project, tree: Tree, old: OldCall, call: ast.Call, receiver: ast.expr | None
) -> Bound | None:
    first = [receiver] if receiver else []
    positional, parameters = [*first, *call.args], old.parameters or ()
    keywords = {keyword.arg: keyword for keyword in call.keywords}
    is_open = None in keywords or any(isinstance(each, ast.Starred) for each in positional)
    bound = Bound([*first, *items_of(call)], {}, {})
    for place, parameter in enumerate(parameters):
        item: Located | None = keywords.get(parameter.variable) if place >= old.nameless else None
        if place < min(old.places, len(positional)):
            item = positional[place]
        if isinstance(item, ast.Starred) or (item is None and is_open):
            return None
        if item is None and (parameter.is_optional or parameter.kind == "absent"):
            bound.defaults[parameter.variable] = parameter.default
        elif item is None or not _is_of_kind(project, tree, value_in(item), parameter):
            return None
        else:
            bound.named[parameter.variable] = item
    return bound if old.takes_others or not bound.others else None


def _is_of_kind(project: Project, tree: Tree, value: ast.expr, parameter: Parameter) -> bool:
    match parameter.kind:
        case "":
            return True
        case "True" | "False" | "None":
            return tree.text(value) == parameter.kind
        case "flag":
            return tree.text(value) in ("True", "False") or last_name(value) == "verbose"
        case "text":
            return literal(value) is not None
        case "tensor":
            return last_name(value) != "dtype" and is_tensor(project, tree, value) is True
        case "pairs":
            return _may_hold_pairs(project, tree, value)
    return False


def _may_hold_pairs(project: Project, tree: Tree, spectrum: ast.expr) -> bool:
    """Whether there is a sign that it is real, with a last dimension of 2."""
    from migrator.program.written_for import written_for

    if _MAKES_COMPLEX.search(tree.text(spectrum)):
        return False
    forward = [
        c for c in find(ast.Call, tree.root) if last_name(c.func) in ("stft", "_legacy_stft")
    ]
    if any(len(c.args) > 1 and "return_complex" not in tree.text(c) for c in forward):
        return True
    return written_for(project, tree.script).is_before((1, 8)) is not False
