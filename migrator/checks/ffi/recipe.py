"""What one call of `create_extension` asks for."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from migrator.program.ffi.python_text import PythonText
from migrator.program.ffi.values import Condition, Evaluation, Item, Items, Text, Unknown, Value

_PARAMETERS = ("name", "headers", "sources", "verbose", "with_cuda", "package", "relative_to")
WRITE_IT_OUT = "Write it as a list of string literals at the script's top level, and run again."


@dataclass(frozen=True)
class Listed:
    """A file that the script lists."""

    path: Path
    text: Text
    when: Condition
    pattern: str


class Recipe:
    def __init__(self, script: PythonText, evaluation: Evaluation, call: ast.Call) -> None:
        self.script, self.call = script, call
        self.folder = script.path.parent
        self._evaluation = evaluation
        if call not in evaluation.arguments:
            raise script.obstacle(
                call,
                "`create_extension` is not called by a plain statement of the top level",
                "Move the call there, and run again.",
            )
        self.arguments = dict(zip(_PARAMETERS, call.args, strict=False))
        self.arguments |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
        if "**" in self.arguments or not self.arguments.keys() >= set(_PARAMETERS[:3]):
            raise script.obstacle(
                call, "the arguments of `create_extension` are not evident", "Write each one out."
            )
        self.name = self._text("name")
        if not re.fullmatch(r"\w+(\.\w+)*", self.name, re.ASCII):
            raise script.obstacle(call, f"`{self.name}` is no module name", "Correct it.")
        base = self._text("relative_to") if "relative_to" in self.arguments else ""
        if Path(evaluation.absolute(base.rpartition("/")[0])) != self.folder:
            raise script.obstacle(
                self.arguments["relative_to"],
                "the paths are relative to another folder than the script's",
                "Move the script there, pass `relative_to=__file__`, and run again.",
            )
        self.headers = self.files("headers")
        self.sources = self.files("sources")
        self.objects = self.files("extra_objects")

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def package(self) -> Path:
        return self.folder.joinpath(*self.name.split("."))

    def value(self, argument: str) -> Value:
        node = self.arguments.get(argument)
        return self._evaluation.arguments[self.call][node] if node else Items()

    def items(self, argument: str) -> tuple[Item, ...]:
        value = self.value(argument)
        return value.items if isinstance(value, Items) else (Item(value),)

    def files(self, argument: str) -> list[Listed]:
        files = []
        for item in self.items(argument):
            if not isinstance(item.value, Text):
                node = item.value.node if isinstance(item.value, Unknown) else None
                raise self.script.obstacle(
                    node if isinstance(node, ast.expr | ast.stmt) else self.arguments[argument],
                    f"`{argument}` cannot be told without running the script",
                    WRITE_IT_OUT,
                )
            path = Path(self._evaluation.absolute(item.value.value))
            files.append(Listed(path, item.value, item.when, item.pattern))
        return files

    def switch(self, when: Condition) -> str:
        """A macro that the script defines under exactly this condition, if there is one."""
        names = [
            (item.value.items[0].value.value, item.when)
            for item in self.items("define_macros")
            if isinstance(item.value, Items) and item.value.items
            if isinstance(item.value.items[0].value, Text)
        ]
        exact = (name for name, _ in names if {w for n, w in names if n == name} == {when})
        return next(exact, "")

    def _text(self, argument: str) -> str:
        value = self.value(argument)
        if not isinstance(value, Text):
            raise self.script.obstacle(
                self.arguments[argument],
                f"`{argument}` cannot be told without running the script",
                "Write it out, and run again.",
            )
        return value.value


def recipes_in(script: PythonText) -> list[Recipe]:
    evaluation = Evaluation(script.tree, script.path)
    return [
        Recipe(script, evaluation, node)
        for node in script.nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("create_extension")
    ]
