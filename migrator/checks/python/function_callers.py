"""The places that make an instance of a Function, and what they become."""

import ast
from dataclasses import dataclass

from migrator.checks.python.function_class import FunctionClass, defaults
from migrator.checks.python.function_results import each_value
from migrator.core.fixes import Edit, Span
from migrator.syntax.python.tree import Tree, find, is_literal

BIND = "bind"
"""The class method that stands in for the constructor of a class that is already static."""
_MAKES_NUMBER = ("int", "float", "bool", "len")


@dataclass(frozen=True)
class Instantiation:
    tree: Tree
    made: ast.Call

    @property
    def call(self) -> ast.Call | None:
        """The second call of `F(options)(inputs)`."""
        return self.tree.call_of(self.made)

    @property
    def has_arguments(self) -> bool:
        return bool(self.made.args or self.made.keywords)

    @property
    def has_only_numbers(self) -> bool:
        """Or other literals. Among the arguments of `apply`, a tensor would be an input."""
        values = [*self.made.args, *(keyword.value for keyword in self.made.keywords)]
        return all(self._is_number(value, set()) for value in values)

    def _is_number(self, value: ast.expr, seen: set[ast.expr]) -> bool:
        if value in seen:
            return False
        match value:
            case ast.Call(ast.Name(name)):
                return name in _MAKES_NUMBER
            case ast.Name():
                return each_value(self.tree, value, lambda v: self._is_number(v, seen | {value}))
        return is_literal(value)

    def as_apply(self) -> Edit:
        """For an instance without arguments."""
        return self.tree.replace(Span(self._name_end, self.tree.span(self.made).end), ".apply")

    def as_bind(self) -> Edit:
        return self.tree.insert(self._name_end, f".{BIND}")

    def as_one_call(self, function: FunctionClass, options: list[str]) -> list[Edit] | None:
        """`F.apply(inputs, options)`, unless moving the options could change or lose something."""
        added = self._options_after(self.call, function, options) if self.call else None
        return [self.as_apply(), added] if added else None

    def _options_after(
        self, call: ast.Call, function: FunctionClass, options: list[str]
    ) -> Edit | None:
        tree = self.tree
        if call.keywords or len(call.args) + len(options) == 0:
            return None
        is_nested = any(isinstance(c.func, ast.Call) for c in find(ast.Call, self.made))
        is_reordered = len(find(ast.Call, self.made)) > 1 and bool(find(ast.Call, *call.args))
        if (
            is_nested
            or is_reordered
            or not call.args
            or any(isinstance(a, ast.Starred) for a in (*self.made.args, *call.args))
            or isinstance(call.args[-1], ast.GeneratorExp)
            or "#" in tree.text(call)
            or tree.span(call).start != tree.span(self.made.func).start
            or function.node in tree.ancestors(call)
        ):
            return None
        values = self._in_order(function, options)
        if values is None:
            return None
        end = tree.outer_span(call.args[-1]).end
        return tree.insert(end, "".join(f", {value}" for value in values))

    def _in_order(self, function: FunctionClass, options: list[str]) -> list[str] | None:
        tree, made = self.tree, self.made
        named = {keyword.arg: keyword.value for keyword in made.keywords}
        rest = options[len(made.args) :]
        if len(made.args) > len(options) or not set(named) <= set(rest):
            return None
        if made.args and not named:
            # The text as it stands keeps its line breaks.
            listed = tree.script.text[self._name_end : tree.span(made).end].strip()[1:-1]
            is_bare = isinstance(made.args[0], ast.GeneratorExp)
            return None if is_bare else [listed.strip().removesuffix(",")]
        if sum(bool(find(ast.Call, value)) for value in named.values()) > 1:
            return None
        values = [tree.text(argument) for argument in made.args]
        fallback = defaults(function.init or function.forward)
        for option in rest:
            if option in named:
                values.append(tree.text(named.pop(option)))
            elif named and option in fallback and is_literal(fallback[option]):
                values.append(function.tree.text(fallback[option]))
            elif named:
                return None
        return values

    @property
    def _name_end(self) -> int:
        """After the name, and after any parentheses around it."""
        return self.tree.outer_span(self.made.func).end
