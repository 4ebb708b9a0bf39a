"""Turns the methods of an instance-style Function into static ones."""

import ast
import re
from collections.abc import Iterator

from migrator.fixes import Edit, Span
from migrator.python.function_callers import BIND
from migrator.python.function_class import FunctionClass, defaults, is_static, positional
from migrator.python.function_results import detached_outputs, padded_gradients
from migrator.python.tree import bound_name, find, is_literal, last_name

_CONTEXT = "ctx"
_ONCE = "once_differentiable"
_OWNED_BY_CONTEXT = frozenset(
    {"apply", "dirty_tensors", "materialize_grads", "metadata", "name", "needs_input_grad"}
    | {"next_functions", "non_differentiable", "requires_grad", "saved_tensors", "to_save"}
    | {"saved_for_forward", "saved_variables"}
)
_LINE_WIDTH = 100


class Conversion:
    def __init__(self, function: FunctionClass) -> None:
        self._function = function
        self._tree = function.tree
        self._text = function.tree.script.text
        self._renamed = self._clashes()

    def check(self) -> None:
        self._check_methods()
        self._check_setup()

    def edits(self, *, needs_bind: bool, is_applied: bool) -> Iterator[Edit]:
        """A class that `is_applied` already works as it is, with a differentiable backward."""
        function = self._function
        for method in function.with_context:
            if method is not function.init:
                yield from self._decorators(method, is_applied=is_applied)
                yield self._tree.replace(self._name_span(positional(method)[0]), _CONTEXT)
                yield from self._context_uses(method, *method.body)
        yield from detached_outputs(function)
        yield from padded_gradients(function)
        if function.init:
            yield from self._parameters(function.init)
            yield from self._moved_setup(function.init)
            yield self.without_init(function.init, needs_bind=needs_bind)

    def _check_methods(self) -> None:
        function = self._function
        if len(function.node.bases) > 1 or function.node.decorator_list:
            raise function.obstacle("It has a decorator or a second base class.", function.node)
        stored = function.stored_by(*function.with_context)
        for name in sorted(stored & (_OWNED_BY_CONTEXT | {*function.constants, *function.methods})):
            reason = f"It stores `{name}`, which the context or the class already has."
            raise function.obstacle(reason, function.node)
        for method in function.with_context:
            name, parameters = method.name, positional(method)
            is_special = name.startswith("__") and name.endswith("__") and name != "__init__"
            decorators = {last_name(decorator) for decorator in method.decorator_list}
            if is_special or name in (BIND, "apply") or not parameters:
                raise function.obstacle(f"`{name}` has no static form.", method)
            if not decorators <= {"staticmethod", _ONCE} and not (
                "staticmethod" in decorators and "classmethod" not in decorators
            ):
                raise function.obstacle(f"`{name}` has a decorator.", method)
            names = {last_name(node) or bound_name(node) for node in find(ast.AST, method)}
            if parameters[0].arg != _CONTEXT and _CONTEXT in names:
                raise function.obstacle(f"`{name}` already uses the name `{_CONTEXT}`.", method)
            body = function.setup if method is function.init else method.body
            for node in find(ast.Name, *body):
                if node.id == "super":
                    raise function.obstacle(f"`{name}` calls the base class.", node)
            if "enable_grad" not in names and (call := _starts_graph(method)):
                reason = f"`{name}` uses autograd, which is now off there without `enable_grad`."
                raise function.obstacle(reason, call)

    def _check_setup(self) -> None:
        function, init = self._function, self._function.init
        if init is None:
            return
        forward = function.forward
        if is_static(forward) and set(function.options) & set(function.inputs):
            reason = "`forward` already takes some of the constructor's parameters."
            raise function.obstacle(reason, forward)
        for method in (init, forward) if function.options else (init,):
            if method.args.vararg or method.args.kwarg or method.args.kwonlyargs:
                reason = f"`{method.name}` takes `*` or `**` arguments."
                raise function.obstacle(reason, method)
        if function.options and not all(map(is_literal, forward.args.defaults)):
            raise function.obstacle("An input's default is not a literal.", forward)
        for node in find(ast.AST, *function.setup):
            is_long_string = isinstance(node, ast.Constant) and "\n" in self._tree.text(node)
            if is_long_string or isinstance(node, ast.Return | ast.Global | ast.Nonlocal):
                raise function.obstacle("`__init__` cannot be moved into `forward`.", init)
        for statement in (*init.body, forward.body[0]) if function.setup else ():
            if self._tree.indent(statement) is None:
                raise function.obstacle("Statements share a line.", statement)
        for name in sorted(_names(*function.setup) - _locals(init) & _locals(forward)):
            reason = f"`{name}` means one thing in `__init__` and another in `forward`."
            raise function.obstacle(reason, init)

    def _clashes(self) -> dict[str, str]:
        """New names for those of `__init__` that would hide something from `forward`."""
        init, forward = self._function.init, self._function.forward
        if init is None:
            return {}
        needed = {*self._function.inputs, *(_names(*forward.body) - _locals(forward))}
        taken = _names(init, forward) | _locals(init) | _locals(forward)
        clashes = _locals(init) & needed - {positional(init)[0].arg}
        return {name: _unused(name, taken) for name in clashes}

    def _decorators(self, method: ast.FunctionDef, *, is_applied: bool) -> Iterator[Edit]:
        if is_static(method):
            return
        decorators = ["staticmethod"]
        if method.name == "backward" and not method.decorator_list and not is_applied:
            decorators.append(_ONCE)
            yield from self._import_of_once()
        indent = self._tree.indent(method)
        start = self._tree.lines(
            method.decorator_list[0] if method.decorator_list else method
        ).start
        yield self._tree.insert(start, "".join(f"{indent}@{name}\n" for name in decorators))

    def _import_of_once(self) -> Iterator[Edit]:
        tree, node = self._tree, self._function.node
        if any(getattr(b, "lineno", 0) < node.lineno for b in tree.bindings(_ONCE, node)):
            return
        line = f"from torch.autograd.function import {_ONCE}\n"
        imports = [
            statement
            for statement in tree.root.body
            if statement.lineno < node.lineno
            and re.match(r"(from|import) torch\b", tree.text(statement))
        ]
        nearest = [s for s in imports if "autograd" in tree.text(s)] or imports
        if nearest:
            yield tree.insert(tree.lines(nearest[0]).end, line)
        else:
            yield tree.insert(tree.lines(node).start, f"{tree.indent(node)}{line}")

    def _context_uses(self, method: ast.FunctionDef, *within: ast.stmt) -> Iterator[Edit]:
        function, tree = self._function, self._tree
        for name in function.selves(method, *within):
            attribute, member = tree.parent(name), tree.member_of(name)
            if not isinstance(attribute, ast.Attribute) or member.endswith("__"):
                reason = "The instance itself is used, not only its attributes."
                raise function.obstacle(reason, name)
            if tree.text(name) != name.id:
                raise function.obstacle("The instance is used in a long f-string.", method)
            is_of_class = member in function.methods or member in function.constants
            if is_of_class and isinstance(tree.scope(function.node), ast.ClassDef):
                raise function.obstacle("The class is nested in another class.", name)
            yield tree.replace(name, function.name if is_of_class else _CONTEXT)
            if function.methods.get(member) in function.with_context:
                call = tree.call_of(attribute)
                if call is None or any(isinstance(a, ast.GeneratorExp) for a in call.args):
                    raise function.obstacle(f"`{member}` is not simply called.", name)
                opening = self._text.index("(", tree.span(attribute).end) + 1
                comma = "," if self._text[opening] == "\n" else ", "
                yield tree.insert(opening, _CONTEXT + comma * bool(call.args or call.keywords))
            elif member == "needs_input_grad" and function.options:
                match tree.parent(attribute):
                    case ast.Subscript(slice=ast.Constant()):
                        pass
                    case _:
                        yield tree.insert(tree.span(attribute).end, f"[:{len(function.inputs)}]")

    def _parameters(self, init: ast.FunctionDef) -> Iterator[Edit]:
        """The constructor's parameters follow the inputs, whose defaults move to `bind`."""
        function, tree = self._function, self._tree
        if not function.options:
            return
        forward = function.forward
        parameters = positional(forward)
        end = tree.span(parameters[-1]).end
        for parameter in parameters:
            if default := defaults(forward).get(parameter.arg):
                start, end = tree.span(parameter).end, tree.span(default).end
                if "(" in self._text[start : tree.span(default).start]:
                    raise function.obstacle("An input's default is in parentheses.", default)
                yield tree.replace(Span(start, end), "")
        added = self._signature(init, self._renamed)
        yield tree.insert(end, _wrapped(added, self._column(end), parameters[0].col_offset))

    def _signature(self, method: ast.FunctionDef, renamed: dict[str, str]) -> list[str]:
        values = {name: f"={self._tree.text(value)}" for name, value in defaults(method).items()}
        return [renamed.get(p.arg, p.arg) + values.get(p.arg, "") for p in positional(method)[1:]]

    def _moved_setup(self, init: ast.FunctionDef) -> Iterator[Edit]:
        function, tree = self._function, self._tree
        if not function.setup:
            return
        edits = list(self._context_uses(init, *function.setup))
        edits += [
            tree.replace(name, self._renamed[name.id])
            for name in find(ast.Name, *function.setup)
            if name.id in self._renamed
            and any(tree.scope(b) is init for b in tree.bindings(name.id, name))
        ]
        edits += [tree.replace(tree.lines(s), "") for s in init.body if s not in function.setup]
        start, end = self._above_comments(init.body[0]), self._end_of(init)
        moved = self._text[start:end]
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end), reverse=True):
            moved = moved[: edit.start - start] + edit.text + moved[edit.end - start :]
        body = function.forward.body
        old, new = tree.indent(init.body[0]), tree.indent(body[0])
        moved = re.sub(f"(?m)^{old}", new or "", moved).strip("\n").rstrip()
        if ast.get_docstring(function.forward) is None:
            yield tree.insert(self._above_comments(body[0]), f"{moved}\n\n")
        else:
            yield tree.insert(tree.lines(body[0]).end, f"{moved}\n")

    def without_init(self, init: ast.FunctionDef, *, needs_bind: bool) -> Edit:
        function, tree = self._function, self._tree
        start, end = tree.lines(init).start, self._end_of(init)
        indent = tree.indent(init) or ""
        inner = tree.indent(init.body[0]) or f"{indent}    "
        docstring = tree.text(init.body[0]) if ast.get_docstring(init) else ""
        if not needs_bind:
            if docstring:
                lines = (line.strip() for line in (ast.get_docstring(init) or "").splitlines())
                comment = "".join(f"{indent}# {line}".rstrip() + "\n" for line in lines)
                return tree.replace(Span(start, end), comment)
            blank = re.compile(r"([ \t]*\n)*").match(self._text, end)
            is_last = init is function.node.body[-1]
            return tree.replace(Span(start, blank.end() if blank and not is_last else end), "")
        options = function.options
        owner = _unused("cls", {*options, *function.inputs})
        if function.forward.args.defaults and not function.takes_options:
            renamed = {name: _unused(name, set(options)) for name in function.inputs}
            taken, passed = self._signature(function.forward, renamed), list(renamed.values())
        else:
            taken = passed = ["*" + _unused("inputs", set(options))]
        head = f"{indent}def {BIND}({owner}"
        head += _wrapped(self._signature(init, {}), len(head), head.index("(") + 1)
        result = f"{inner}return lambda {', '.join(taken)}: {owner}.apply("
        column = len(result)
        result += ", ".join(passed)
        result += _wrapped(options, len(result), column)
        docstring = docstring or '"""`apply`, with these arguments after the inputs."""'
        text = f"{indent}@classmethod\n{head}):\n{inner}{docstring}\n{result})\n"
        return tree.replace(Span(start, end), text)

    def _above_comments(self, statement: ast.stmt) -> int:
        decorators = getattr(statement, "decorator_list", [])
        start = self._tree.lines(decorators[0] if decorators else statement).start
        for line in reversed(self._text[: start - 1].split("\n")):
            if not line.lstrip().startswith("#"):
                break
            start -= len(line) + 1
        return start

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


def _starts_graph(method: ast.FunctionDef) -> ast.Call | None:
    """Until 0.4, a Variable made in `forward` or `backward` recorded a graph of its own."""
    for call in find(ast.Call, method):
        flags = [keyword.value for keyword in call.keywords if keyword.arg == "requires_grad"]
        if last_name(call.func) == "Variable" and any(getattr(f, "value", 1) for f in flags):
            return call
    return None


def _locals(method: ast.FunctionDef) -> set[str]:
    return {bound_name(node) for node in find(ast.AST, method.args, *method.body)} - {""}


def _names(*nodes: ast.AST) -> set[str]:
    return {name.id for name in find(ast.Name, *nodes)}


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
