"""From the values of the build model back to the code that spells them, for checks that edit it."""

import ast
from collections.abc import Iterator

from migrator.program.builds.binary import Binary
from migrator.program.builds.evaluation.values import (
    Absent,
    Items,
    Unknown,
    Value,
    made_from,
    text_of,
)
from migrator.program.builds.model import BuildModel
from migrator.syntax.python.tree import Tree, argument, literal

COMPILE_FLAGS = ("extra_compile_args", "extra_cflags", "extra_cuda_cflags", "define_macros")
LINK_FLAGS = ("libraries", "extra_link_args", "extra_ldflags")

Nodes = dict[ast.expr, Tree]


def origins(*values: Value) -> Nodes:
    """The literals, lists, items and operations that went into the values."""
    places = []
    for value in made_from(*values):
        if not isinstance(value, Absent):
            places.append(value.origin)
        if isinstance(value, Items):
            places += filter(None, (item.place for item in value.items))
    return {node: tree for tree, node in places if isinstance(node, ast.expr)}


def values_of(build: BuildModel, node: ast.expr) -> list[Value]:
    return [item.value for item in build.values(node)]


def attributes_behind(build: BuildModel, value: Value) -> Iterator[Value]:
    """An unknown `self.code` may be what a class, an object or an option gives to that name."""
    for tree, node in (part.origin for part in made_from(value) if isinstance(part, Unknown)):
        name = node.attr if isinstance(node, ast.Attribute) else "?"
        spellings = dict.fromkeys([name, f"--{name}", f"--{name.replace('_', '-')}"])
        for word in (word for spelling in spellings for word in tree.mentions(spelling)):
            match tree.parent(word):
                case ast.Assign(targets, given) if word in targets:
                    if isinstance(word, ast.Attribute) or isinstance(
                        tree.scope(word), ast.ClassDef
                    ):
                        yield from dict.fromkeys(values_of(build, given))
                case ast.Call() as option if default := argument(option, "default"):
                    yield from values_of(build, default)


def texts_of(build: BuildModel, node: ast.expr) -> list[str]:
    return list(map(text_of, values_of(build, node)))


def reaching(binary: Binary, *arguments: str) -> Nodes:
    return origins(*map(binary.value, arguments))


def strings_in(nodes: Nodes) -> list[str]:
    return [text for node in nodes if (text := literal(node)) is not None]


def call_of(binary: Binary) -> ast.Call:
    assert isinstance(binary.call.node, ast.Call)
    return binary.call.node


def written(binary: Binary, name: str) -> ast.expr | None:
    """An argument as the call itself spells it."""
    order = binary.kind.parameters
    return argument(call_of(binary), name, order.index(name) if name in order else None)


def has_hidden_arguments(binary: Binary) -> bool:
    call = call_of(binary)
    is_starred = any(isinstance(given, ast.Starred) for given in call.args)
    return is_starred or any(keyword.arg is None for keyword in call.keywords)
