"""A Python literal that names architectures, and what its surroundings allow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import libcst as cst

from migrator.checks.builds.editing import Display, inside
from migrator.checks.builds.flag_lists import assigned_name, holder_of
from migrator.checks.builds.gpus.plan import Entry
from migrator.checks.builds.gpus.spelling import LIST_NAME, OPTIONS
from migrator.program.builds.flow import Step
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import key_of, last_name, literal

_TORCH_LIST = "TORCH_CUDA_ARCH_LIST"


@dataclass(eq=False)
class Literal:
    module: Module
    node: cst.CSTNode
    entries: list[Entry]
    option: cst.CSTNode | None = None
    """The item before it, if that is its `-gencode` or `-arch`."""
    users: list[Step] = field(default_factory=list)
    """For numbers, the flags and lists that are made from them."""

    @property
    def is_all_entries(self) -> bool:
        within, text = inside(self.module, self.node), self.module.script.text
        starts = [within.start, *(entry.span.end for entry in self.entries)]
        ends = [*(entry.span.start for entry in self.entries), within.end]
        return not any(text[a:b].strip(" \t\n;,") for a, b in zip(starts, ends, strict=True))

    @property
    def row(self) -> cst.CSTNode:
        """What goes with it: a tuple around it, if that stands for one architecture in a list."""
        row = holder_of(self.module, self.node)
        if not isinstance(row, Display) or not isinstance(holder_of(self.module, row), Display):
            return self.node
        is_one = (
            isinstance(row, cst.Tuple) if self.users else len(row.elements) == 1 + bool(self.option)
        )
        return row if is_one else self.node

    @property
    def override(self) -> cst.CSTNode | None:
        """The statement that always sets TORCH_CUDA_ARCH_LIST to it, and is not relied on."""
        above = list(self.module.ancestors(self.node))
        if isinstance(statement := above[0], cst.Assign) and len(statement.targets) == 1:
            target = statement.targets[0].target
            is_set = key_of(target) == _TORCH_LIST and "environ" in self.module.text(target)
            is_alone = self.module.script.text.count(_TORCH_LIST) == 1
            if is_set and is_alone and not any(isinstance(a, cst.If) for a in above):
                return statement
        return None


def whole_string(module: Module, part: cst.CSTNode) -> cst.CSTNode:
    """The expression that puts a string together from this part and others."""
    for above in module.ancestors(part):
        match above:
            case cst.FormattedString() | cst.ConcatenatedString():
                pass
            case cst.BinaryOperation(operator=cst.Add() | cst.Modulo()):
                pass
            case cst.Attribute(attr=cst.Name(value="format")):
                pass
            case cst.Call(func=cst.Attribute()) if above.func is part:
                pass
            case _:
                break
        part = above
    return part


def option_of(node: cst.CSTNode | None) -> str:
    text = literal(node) or ""
    return next((name for name, option in OPTIONS.items() if re.fullmatch(option, text)), "")


def list_values(module: Module) -> Iterator[tuple[cst.CSTNode, str]]:
    """What the script gives to TORCH_CUDA_ARCH_LIST and its kin, each with that name."""
    for key in (*module.find(cst.SimpleString), *module.find(cst.Name)):
        if not (name := LIST_NAME.search(literal(key) or last_name(key))) or name.end() < len(
            name.string
        ):
            continue
        match list(module.ancestors(key))[:5]:
            case [cst.Index(), _, cst.Subscript(), cst.AssignTarget(), cst.Assign() as statement]:
                yield statement.value, name[0]
            case [cst.Index(), _, cst.Subscript() as target, cst.AugAssign() as addition, _] if (
                addition.target is target
            ):
                yield addition.value, name[0]
            case [cst.DictElement() as element, *_] if element.key is key:
                yield element.value, name[0]
            case [cst.Arg() as given, *_] if given.keyword is key:
                yield given.value, name[0]
            case [cst.Arg(), cst.Call(args=[first, value]) as call, *_] if first.value is key:
                if last_name(call.func) in ("setdefault", "putenv"):
                    yield value.value, name[0]


def can_lose_items(module: Module, display: Display) -> bool:
    """Not the operands of `%`, nor what is unpacked, paired with another list or indexed."""
    match list(module.ancestors(display))[:2]:
        case [cst.BinaryOperation(operator=cst.Modulo()) | cst.Subscript(), _]:
            return False
        case [cst.Assign(targets=[cst.AssignTarget(target=cst.Tuple() | cst.List()), *_]), _]:
            return False
        case [cst.Arg() as given, cst.Call() as call]:
            return not given.star and last_name(call.func) != "zip"
        case [cst.Element() | cst.Return() | cst.DictElement(), _]:
            return isinstance(display, cst.List)
    return not is_used_as(module, display, r"{0}\[(?!-1\]|0\]|[\"'])|zip\(.*{0}\b|{0}\.remove\(")


def is_used_as(module: Module, value: cst.CSTNode, pattern: str) -> bool:
    """`{0}` stands for the variable that gets the value."""
    name = assigned_name(module, value)
    return bool(name and re.search(pattern.format(rf"\b{name}"), module.script.text))
