"""Turns the methods of an instance-style Function into static ones, where nothing is lost by it."""

import ast
import re
from collections.abc import Iterator

from migrator.checks.python.function_callers import BIND
from migrator.checks.python.function_class import (
    READ_ONLY_NOW,
    SETTINGS_NOW,
    FunctionClass,
    defaults,
    is_static,
    positional,
)
from migrator.checks.python.function_results import has_plain_results, padded_gradients
from migrator.core.fixes import Edit, Span
from migrator.rule.python_editing import rendered
from migrator.syntax.python.tree import bound_name, find, is_literal, last_name

_CONTEXT = "ctx"
_ONCE = "once_differentiable"
_OWNED_BY_CONTEXT = frozenset(
    {"apply", "dirty_tensors", "name", "needs_input_grad"}
    | {"next_functions", "non_differentiable", "requires_grad", "saved_tensors", "to_save"}
    | {"saved_variables", *READ_ONLY_NOW, *SETTINGS_NOW}
)
_LINE_WIDTH = 100


class Conversion:
    def __init__(self, function: FunctionClass) -> None:
        self._function = function
        self._tree = function.tree
        self._text = function.tree.script.text

    @property
    def is_faithful(self) -> bool:
        """For instances that are called at once, with numbers for their options."""
        function, node = self._function, self._function.node
        return (
            len(node.bases) == 1
            and not node.decorator_list
            and function.members <= {"__init__", "forward", "backward"}
            and not function.stored_by(*function.with_context) & _OWNED_BY_CONTEXT
            and all(map(self._has_static_form, function.with_context))
            and self._is_setup_movable
            and has_plain_results(function)
        )

    def edits(self, *, is_applied: bool) -> Iterator[Edit]:
        """A class that `is_applied` already works as it is, with a differentiable backward."""
        function = self._function
        for method in function.with_context:
            if method is not function.init:
                yield from self._decorators(method, is_applied=is_applied)
                yield self._tree.replace(self._name_span(positional(method)[0]), _CONTEXT)
                yield from (self._tree.replace(name, _CONTEXT) for name in function.selves(method))
        yield from padded_gradients(function)
        if function.init:
            parameters = positional(function.forward)
            end = self._tree.span(parameters[-1]).end
            added = self._signature(function.init)
            margin = parameters[0].col_offset
            yield self._tree.insert(end, _wrapped(added, self._column(end), margin))
            yield from self._moved_setup(function.init)
            yield self._without(function.init)

    def bind_for(self, init: ast.FunctionDef) -> Iterator[Edit]:
        """For a static class whose constructor only stores the last arguments of `forward`."""
        tree, options = self._tree, self._function.options
        indent = tree.indent(init) or ""
        inner = tree.indent(init.body[0]) or f"{indent}    "
        owner = "cls_" if "cls" in options else "cls"
        head = f"{indent}def {BIND}({owner}"
        head += _wrapped(self._signature(init), len(head), head.index("(") + 1)
        docstring = '"""`apply`, with these arguments after the inputs."""'
        yield tree.replace(
            Span(tree.lines(init).start, self._end_of(init)),
            f"{indent}@classmethod\n{head}):\n"
            f"{inner}{tree.text(init.body[0]) if ast.get_docstring(init) else docstring}\n"
            f"{inner}return functools.partial({owner}._apply_bound, [{', '.join(options)}])\n\n"
            f"{indent}@classmethod\n{indent}def _apply_bound(cls, options, *inputs):\n"
            f"{inner}return cls.apply(*inputs, *options)\n",
        )
        yield from self._import("functools", "import functools\n")

    def _has_static_form(self, method: ast.FunctionDef) -> bool:
        function, tree, arguments = self._function, self._tree, method.args
        names = {last_name(node) or bound_name(node) for node in find(ast.AST, method)}
        body = function.setup if method is function.init else method.body
        return (
            bool(positional(method))
            and not (arguments.vararg or arguments.kwarg or arguments.kwonlyargs)
            and (method is function.init or not arguments.defaults)
            and {last_name(d) for d in method.decorator_list} <= {"staticmethod", _ONCE}
            and (positional(method)[0].arg == _CONTEXT or _CONTEXT not in names)
            and "super" not in _names(*body)
            and not any(tree.is_in_f_string(name) for name in function.selves(method))
            and all(self._is_of_context(name) for name in function.selves(method, *body) if body)
        )

    def _is_of_context(self, name: ast.Name) -> bool:
        """Whether this use of the instance means the same of a context."""
        tree, function = self._tree, self._function
        attribute, member = tree.parent(name), tree.member_of(name)
        if attribute and member == "needs_input_grad" and function.options:
            # It grows by the options.
            subscript = tree.parent(attribute)
            return isinstance(subscript, ast.Subscript) and isinstance(
                subscript.slice, ast.Constant
            )
        return bool(member) and not member.endswith("__") and member not in function.members

    @property
    def _is_setup_movable(self) -> bool:
        """It only stores its parameters, so it does the same at the start of `forward`."""
        function, init = self._function, self._function.init
        if init is None:
            return last_name(function.base) == "Function"
        parameters = {parameter.arg for parameter in positional(init)}
        forward = function.forward
        taken = _names(forward) | {bound_name(node) for node in find(ast.AST, forward)}
        return (
            last_name(function.base) == "Function"
            and not taken & set(function.options)
            and all(is_literal(value) for value in init.args.defaults)
            and all(isinstance(statement, ast.Assign) for statement in function.setup)
            and _names(*function.setup) <= parameters | {"int", "float", "bool"} - taken
            and all(isinstance(call.func, ast.Name) for call in find(ast.Call, *function.setup))
            and not any("\n" in self._tree.text(c) for c in find(ast.Constant, *function.setup))
            and all(self._tree.indent(s) is not None for s in (*init.body, forward.body[0]))
        )

    def _decorators(self, method: ast.FunctionDef, *, is_applied: bool) -> Iterator[Edit]:
        if is_static(method):
            return
        decorators = ["staticmethod"]
        if method.name == "backward" and not method.decorator_list and not is_applied:
            decorators.append(_ONCE)
            yield from self._import(_ONCE, f"from torch.autograd.function import {_ONCE}\n")
        indent = self._tree.indent(method)
        start = self._tree.lines(
            method.decorator_list[0] if method.decorator_list else method
        ).start
        yield self._tree.insert(start, "".join(f"{indent}@{name}\n" for name in decorators))

    def _import(self, name: str, line: str) -> Iterator[Edit]:
        tree, node = self._tree, self._function.node
        if any(getattr(b, "lineno", 0) < node.lineno for b in tree.bindings(name, node)):
            return
        imports = [
            statement
            for statement in tree.root.body
            if statement.lineno < node.lineno
            and re.match(r"(from|import) torch\b", tree.text(statement))
        ]
        if not imports:
            yield tree.insert(tree.above_comments(node), f"{tree.indent(node)}{line}")
        elif "torch" in line:
            nearest = [s for s in imports if "autograd" in tree.text(s)] or imports
            yield tree.insert(tree.lines(nearest[0]).end, line)
        else:
            yield tree.insert(tree.lines(imports[0]).start, line)

    def _signature(self, method: ast.FunctionDef) -> list[str]:
        values = {name: f"={self._tree.text(value)}" for name, value in defaults(method).items()}
        return [p.arg + values.get(p.arg, "") for p in positional(method)[1:]]

    def _moved_setup(self, init: ast.FunctionDef) -> Iterator[Edit]:
        function, tree = self._function, self._tree
        if not function.setup:
            return
        edits = [tree.replace(name, _CONTEXT) for name in function.selves(init, *function.setup)]
        edits += [tree.replace(tree.lines(s), "") for s in init.body if s not in function.setup]
        moved = rendered(tree, Span(tree.above_comments(init.body[0]), self._end_of(init)), edits)
        body = function.forward.body
        old, new = tree.indent(init.body[0]), tree.indent(body[0])
        moved = re.sub(f"(?m)^{old}", new or "", moved).strip("\n").rstrip()
        if ast.get_docstring(function.forward) is None:
            yield tree.insert(tree.above_comments(body[0]), f"{moved}\n\n")
        else:
            yield tree.insert(tree.lines(body[0]).end, f"{moved}\n")

    def _without(self, init: ast.FunctionDef) -> Edit:
        tree = self._tree
        start, end = tree.lines(init).start, self._end_of(init)
        if docstring := ast.get_docstring(init):
            lines = (f"{tree.indent(init)}# {line.strip()}" for line in docstring.splitlines())
            return tree.replace(Span(start, end), "".join(f"{line.rstrip()}\n" for line in lines))
        blank = re.compile(r"([ \t]*\n)*").match(self._text, end)
        is_last = init is self._function.node.body[-1]
        return tree.replace(Span(start, blank.end() if blank and not is_last else end), "")

    def _end_of(self, method: ast.FunctionDef) -> int:
        """After the comments that close its body."""
        end = self._tree.lines(method).end
        comments = re.compile(rf"({self._tree.indent(method)}[ \t]+#.*\n)*").match(self._text, end)
        return comments.end() if comments else end

    def _name_span(self, parameter: ast.arg) -> Span:
        start = self._tree.span(parameter).start
        return Span(start, start + len(parameter.arg))

    def _column(self, offset: int) -> int:
        return offset - self._text.rfind("\n", 0, offset) - 1


def _wrapped(items: list[str], column: int, margin: int) -> str:
    """The items as the continuation of a list that has reached `column`."""
    text = ""
    for item in items:
        fits = column + len(item) + len(", ):") <= _LINE_WIDTH
        text += f", {item}" if fits else f",\n{' ' * margin}{item}"
        column = (column + 2 if fits else margin) + len(item)
    return text


def _names(*nodes: ast.AST) -> set[str]:
    return {name.id for name in find(ast.Name, *nodes)}
