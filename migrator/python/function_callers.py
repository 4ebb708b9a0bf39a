"""The places that make an instance of a Function, and what they become."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.fixes import Edit, Span
from migrator.python.function_class import FunctionClass, Obstacle, defaults
from migrator.python.references import Reference
from migrator.python.repository import Repository
from migrator.python.tree import Tree, find, is_literal, last_name

BIND = "bind"
"""The class method that stands in for the constructor where the call comes later."""
_BARE_HOME, _BARE = "torch.autograd.function", "FunctionCtx"
_ONLY_CALLS_IT = ("gradcheck", "gradgradcheck", "checkpoint")


@dataclass(frozen=True)
class Instance:
    tree: Tree
    made: ast.Call

    @property
    def call(self) -> ast.Call | None:
        """The second call of `F(options)(inputs)`."""
        return self.tree.call_of(self.made)

    @property
    def direct_call(self) -> ast.Call | None:
        """The second call of `F(options).forward(inputs)`."""
        parent = self.tree.parent(self.made)
        is_forward = self.tree.member_of(self.made) == "forward"
        return self.tree.call_of(parent) if parent and is_forward else None

    @property
    def has_arguments(self) -> bool:
        return bool(self.made.args or self.made.keywords)

    def uses(self, repository: Repository) -> list[Reference]:
        """The expressions that stand for the instance: itself, or the name that it is kept in."""
        match self.tree.parent(self.made):
            case ast.Assign([ast.Name() | ast.Attribute() as holder]):
                return list(_reads(repository, self.tree, holder))
        return [Reference(self.tree, self.made)]

    def require_only_called(self, repository: Repository) -> None:
        for use in self.uses(repository):
            tree, node = use.tree, use.node
            member = tree.member_of(node)
            if member in ("forward", "backward"):
                reason = f"`{member}` is called directly, which bypasses autograd."
            elif member:
                reason = f"`{member}` of an instance is used from outside the class."
            elif _is_called(use) or isinstance(tree.parent(node), ast.Compare):
                continue
            else:
                reason = "An instance is handed on, so not all of its uses can be seen."
            raise Obstacle(reason, tree, node)

    def as_apply(self) -> Edit:
        """For an instance without arguments."""
        return self.tree.replace(Span(self._name_end, self.tree.span(self.made).end), ".apply")

    def as_bind(self) -> Edit:
        if isinstance(self.tree.scope(self.made), ast.ClassDef):
            reason = "An instance is kept in a class, where a function would become a method."
            raise Obstacle(reason, self.tree, self.made)
        return self.tree.insert(self._name_end, f".{BIND}")

    def as_one_call(self, function: FunctionClass, options: list[str]) -> list[Edit] | None:
        """`F.apply(inputs, options)`, unless moving the options could change or lose something."""
        added = self._options_after(self.call, function, options) if self.call else None
        return [self.as_apply(), added] if added else None

    def as_direct_call(self, function: FunctionClass) -> list[Edit] | None:
        """`F.forward(FunctionCtx(), inputs, options)`, which stays out of the graph as it did."""
        tree, call = self.tree, self.direct_call
        if call is None or len(call.args) != len(function.inputs):
            return None
        added = self._options_after(call, function, function.options)
        imports = (s for s in tree.root.body if isinstance(s, ast.Import | ast.ImportFrom))
        first = next((s for s in imports if "__future__" not in tree.text(s)), None)
        if added is None or first is None or first.lineno >= call.lineno:
            return None
        origins = [tree.imported(b) for b in tree.bindings(_BARE, call) if isinstance(b, ast.alias)]
        if origins != [f"{_BARE_HOME}.{_BARE}"] * len(tree.bindings(_BARE, call)):
            return None
        opening = tree.script.text.index("(", tree.span(call.func).end) + 1
        head = f".forward({_BARE}()," + " " * (tree.script.text[opening] != "\n")
        line = "" if origins else f"from {_BARE_HOME} import {_BARE}\n"
        return [
            tree.insert(tree.lines(first).end, line),
            tree.replace(Span(self._name_end, opening), head),
            added,
        ]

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
            or "#" in tree.text(call)
            or tree.span(call).start != tree.span(self.made.func).start
            or function.node in tree.ancestors(call)
        ):
            return None
        values = self._in_order(function, options)
        if values is None:
            return None
        span = tree.span(call)
        inside = tree.script.text[span.start : span.end - 1].rstrip().removesuffix(",")
        return tree.insert(span.start + len(inside), "".join(f", {value}" for value in values))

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
        end = self.tree.span(self.made.func).end
        return end + len(self.tree.script.text[end:].partition("(")[0].rstrip())


def _is_called(use: Reference) -> bool:
    match use.tree.parent(use.node):
        case ast.Call(callee, arguments):
            is_first = arguments[:1] == [use.node]
            return callee is use.node or (is_first and last_name(callee) in _ONLY_CALLS_IT)
    return False


def _reads(repository: Repository, home: Tree, holder: ast.expr) -> Iterator[Reference]:
    """Errs on the side of too many: an attribute is known by its name alone."""
    word, scope = last_name(holder), home.scope(holder)
    is_variable = isinstance(holder, ast.Name) and not isinstance(scope, ast.ClassDef)
    is_global = any(word in statement.names for statement in find(ast.Global, scope))
    for node in home.mentions(word):
        if isinstance(getattr(node, "ctx", None), ast.Load) and (
            isinstance(node, ast.Name) and (is_global or holder in home.bindings(word, node))
            if is_variable
            else isinstance(node, ast.Attribute)
        ):
            yield Reference(home, node)
    if is_variable and scope is not home.root:
        return
    owners = (a.name for a in home.ancestors(holder) if isinstance(a, ast.ClassDef))
    path = home.script.path
    owner = next(owners, path.parent.name if path.stem == "__init__" else path.stem)
    member = re.compile(rf"\.{word}\.\w")
    for script in repository.scripts:
        is_related = owner in script.text and word in script.text
        if script is home.script or not (is_related or member.search(script.text)):
            continue
        tree = Tree.of(script)
        for node in tree.mentions(word) if tree else ():
            if tree and _is_same_holder(tree, node, is_variable, is_related):
                yield Reference(tree, node)


def _is_same_holder(tree: Tree, node: ast.expr, is_variable: bool, is_related: bool) -> bool:
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        return False
    if is_variable:
        return is_related and bool(tree.full_name(node))
    if not isinstance(node, ast.Attribute) or tree.full_name(node):
        return False
    # In a file that never names the owner, `self.f` is another class's.
    return is_related or last_name(node.value) != "self"
