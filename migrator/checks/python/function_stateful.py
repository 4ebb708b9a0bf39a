"""The form that keeps a Function's methods, instances and callers: only its base class changes.

The new base does what autograd did for an instance until 1.4, and is written into the file itself,
which is the one place that every way of importing and packaging the file can reach.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

from migrator.checks.python.function_class import (
    FunctionClass,
    Unconvertible,
    autograd_base,
    function_classes,
)
from migrator.core.fixes import Edit
from migrator.core.graphs import reachable
from migrator.program.python.references import Reference
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name

_BASE, _CALL = "_StatefulFunction", "_StatefulCall"
_RECORDING = {"save_for_backward", "mark_dirty", "mark_non_differentiable", "needs_input_grad"}
_OF_A_GRAPH_NODE = {"register_hook", "next_functions", "metadata", "requires_grad"} | {
    "_do_forward",
    "_do_backward",
}
_COPIED_WRONGLY = {"__del__", "__slots__"}
_INPLACE = "def __init__(self, inplace=False):\n    self.inplace = inplace\n\n"


def with_new_base(
    repository: Repository, family: Sequence[FunctionClass], uses: Sequence[Reference]
) -> list[Edit]:
    """`family` is the class, its subclasses and their mixins; `uses` stand for the instances."""
    _check(family, uses)
    function = family[0]
    tree, base = function.tree, function.base
    edits = [tree.replace(base, _BASE), *_definition(repository, tree)]
    for attribute in find(ast.Attribute, *function.node.body):
        is_of_base = tree.text(attribute.value) == tree.text(base)
        if is_of_base and attribute.attr in ("__init__", "__call__"):
            edits.append(tree.replace(attribute.value, _BASE))
    return edits


def kept_apply(function: FunctionClass) -> Iterator[Edit]:
    """Callers outside the repository may be using `apply`, if the class needs no constructor."""
    tree, forward = function.tree, function.methods.get("forward")
    if forward and not function.init and "apply" not in function.members:
        indent = tree.indent(forward) or ""
        inner = tree.indent(forward.body[0]) or indent * 2
        method = f"{indent}def apply(cls, *inputs):\n{inner}return cls()(*inputs)\n"
        yield tree.insert(tree.above_comments(forward), f"{indent}@classmethod\n{method}\n")


def _check(family: Sequence[FunctionClass], uses: Sequence[Reference]) -> None:
    own = {name for f in family for name in (*f.stored_by(*f.with_context), *f.members)}
    for function in family:
        for name in sorted(_COPIED_WRONGLY & function.members):
            reason = f"It has `{name}`, and each call would work on a copy of the instance."
            raise function.obstacle(reason)
        if "_ctx" in function.stored_by(*function.with_context):
            raise function.obstacle("It stores `_ctx`, which its new base needs.")
        function.require_no_inner_graph()
        _require_no_bound_state(function, family)
        _require_no_identity(function)
    for use in (*(use for function in family for use in function.own_uses), *uses):
        if (member := use.member) in _OF_A_GRAPH_NODE - own:
            reason = f"`{member}` belongs to a node of the graph, which an instance no longer is."
            raise Unconvertible(reason, use.tree, use.node)
        match use.parent:
            case ast.Call(ast.Name("isinstance"), [_, kinds]):
                if any(last_name(kind) == "Function" for kind in find(ast.expr, kinds)):
                    reason = "An instance is tested for being a `Function`, and would not be one."
                    raise Unconvertible(reason, use.tree, use.node)


def _require_no_identity(function: FunctionClass) -> None:
    methods = (m for m in function.with_context if not m.name.endswith("__"))
    for name in (name for method in methods for name in function.selves(method)):
        match function.tree.parent(name):
            case ast.Subscript(value) if value is name:
                pass
            case ast.Call(ast.Name("id" | "hash")) | ast.Subscript() | ast.Compare():
                reason = "The instance is looked up by identity, and each call works on a copy."
                raise function.obstacle(reason, name)


def _require_no_bound_state(function: FunctionClass, family: Sequence[FunctionClass]) -> None:
    """What the constructor ties to the instance would miss the copy that a call works on."""
    tree, init = function.tree, function.init
    if init is None:
        return
    of_a_call = _RECORDING.union(
        *(f.stored_by(*(m for m in f.with_context if m is not f.init)) for f in family)
    )
    for name in function.selves(init):
        member, parent = tree.member_of(name), tree.parent(name)
        is_later = tree.scope(name) is not init or not (parent and tree.call_of(parent))
        is_method = any(member in f.methods for f in family)
        is_tied = is_later if is_method else tree.scope(name) is not init
        if is_tied and _reached(member, family) & of_a_call:
            reason = f"`__init__` ties `{member}` to the instance, and each call works on a copy."
            raise function.obstacle(reason, name)


def _reached(member: str, family: Sequence[FunctionClass]) -> set[str]:
    """The member, and the attributes that it uses if it is a method."""

    def used_by(name: str) -> Iterator[str]:
        methods = ((f, m) for f in family for m in f.with_context if m.name == name)
        return (a.attr for f, method in methods for a in f.attributes(method))

    return set(reachable([member], used_by))


def _definition(repository: Repository, tree: Tree) -> Iterator[Edit]:
    """The same edits for every class of the file, so that their fixes share them."""
    functions = function_classes(repository, tree)
    if any(isinstance(binding, ast.ClassDef) for binding in tree.bindings(_BASE, tree.root)):
        return
    first = min(functions, key=lambda f: (not f.has_instance_style, f.node.lineno))
    statement = [first.node, *tree.ancestors(first.node)][-2]
    assert isinstance(statement, ast.stmt)
    above = tree.root.body[: tree.root.body.index(statement)]
    imports = [s for s in above if isinstance(s, ast.Import | ast.ImportFrom)]
    imported = {(a.asname, tree.imported(a)) for a in find(ast.alias, *imports)}
    for name in (_BASE, _CALL, "weakref", "torch"):
        for binding in tree.bindings(name, tree.root):
            if not isinstance(binding, ast.alias) or tree.imported(binding) != name:
                raise first.obstacle(f"The file has its own meaning for `{name}`.")
    is_named = (None, "torch.autograd.Function") in imported
    text = Template(Path(__file__).with_name("stateful_function.py.in").read_text("ascii"))
    source = text.substitute(function="Function" if is_named else "torch.autograd.Function")
    if any(autograd_base(repository, tree, f.base) == "InplaceFunction" for f in functions):
        init = re.sub(r"(?m)^(?=.)", "    ", _INPLACE)
        source = source.replace("    def __call__", f"{init}    def __call__")
    step = (tree.indent(first.node.body[0]) or "").removeprefix(tree.indent(first.node) or "")
    source = re.sub(r"(?m)^ +", lambda found: (step or "    ") * (len(found[0]) // 4), source)
    lines = "".join(f"import {n}\n" for n in ("weakref", "torch") if (None, n) not in imported)
    place = tree.above_comments(statement)
    later = [s for s in imports if "__future__" not in tree.text(s) and tree.indent(s) == ""]
    if later:
        yield tree.insert(tree.lines(later[0]).start, lines)
        yield tree.insert(place, f"{source}\n\n")
    else:
        yield tree.insert(place, f"{lines}\n\n{source}\n\n".lstrip())
