"""Ports what surrounds the calls of `create_extension`: imports, flags and `build()`."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from migrator.checks.ffi.draft import Draft
from migrator.checks.ffi.recipe import Recipe
from migrator.core.fixes import Span
from migrator.core.paths import shown
from migrator.program.builds.evaluation.values import Imported, Text, made_from
from migrator.program.builds.flags import old_standard, torch_standard
from migrator.program.builds.model import BuildModel
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import Display, bound_name, find, last_name

_SCRIPT_FOLDER = "os.path.dirname(os.path.abspath(__file__))"
_FFI = "torch.utils.ffi"
_Import = ast.Import | ast.ImportFrom


class BuildScript(Draft):
    def __init__(self, build: BuildModel, recipes: Sequence[Recipe]) -> None:
        """The recipes are those whose result it can have: its own, or imported ones."""
        super().__init__(build.tree)
        self.build = build
        self.classes = {"BuildExtension"}
        self.with_old_standard: list[Recipe] = []
        """Those whose `-std` stands where it cannot be taken out."""
        self._recipes = recipes
        self._here = self.free_name("here", "script_folder")
        self._definitions: dict[str, None] = {}

    def base(self) -> str:
        """An expression for the folder that the recipes' paths start from."""
        folder, *others = {recipe.folder for recipe in self._recipes}
        if others:
            message = "the paths of its modules start from different folders"
            raise self.obstacle(self.tree.root.body[0], message, "Give each a script of its own.")
        return self.absolute(folder)

    def absolute(self, path: Path) -> str:
        self._definitions[f"{self._here} = {_SCRIPT_FOLDER}"] = None
        step = shown(path, self.tree.script.path.parent)
        return self._here if step == "." else f"os.path.join({self._here}, {self.quoted(step)})"

    def drop_old_standard(self) -> None:
        holders: dict[Display, list[ast.AST]] = {}
        for recipe in self._recipes:
            for item in recipe.binary.items("extra_compile_args"):
                if not isinstance(item.value, Text) or not _is_old_standard(item.value.value):
                    continue
                tree, node = item.value.origin
                parent = tree.parent(node) if isinstance(node, ast.Constant) else None
                statement = tree.parent(parent) if parent else None
                if tree is self.tree and parent and "gnu++" in item.value.value:
                    self.replace(node, self.quoted(f"-std=gnu++{torch_standard()}"))
                elif tree is self.tree and isinstance(parent, Display):
                    holders.setdefault(parent, []).append(node)
                elif tree is self.tree and isinstance(statement, ast.Expr):
                    self.add(*editing.remove_statements(tree, [statement]))
                else:
                    self.with_old_standard.append(recipe)
        for holder, doomed in holders.items():
            self.remove_items(holder, doomed)

    def rename_objects(self, call: ast.Call) -> None:
        """The list that held object files now holds their sources."""
        name = next((last_name(k.value) for k in call.keywords if k.arg == "extra_objects"), "")
        uses = [node for node in self.tree.mentions(name) if isinstance(node, ast.Name)]
        is_plain = len(re.findall(rf"\b{name}\b", self.tree.code)) == len(uses) + sum(
            k.arg == name for k in call.keywords
        )
        if "obj" in name.lower() and is_plain and self.free_name("kernels") == "kernels":
            self.add(*(self.tree.replace(node, "kernels") for node in uses))

    def port_builds(self, *, keeps_file_name: bool) -> None:
        """With `keeps_file_name` the binary is `_NAME.so`, as under cffi."""
        tree, calls = self.tree, self.build_calls()
        command = "BuildExtension" + ".with_options(no_python_abi_suffix=True)" * keeps_file_name

        def lines(extension: str) -> list[str]:
            return [
                f"os.chdir({self.base()})",
                "setuptools.setup(",
                f"    name={self.quoted(self._recipes[0].short_name.strip('_') or 'extension')},",
                f"    ext_modules=[{extension}],",
                f"    cmdclass={{{self.quoted('build_ext')}: {command}}},",
                f"    script_args={self.listed(['build_ext', '--inplace'])},",
                ")",
            ]

        for call, extension in calls.items():
            is_alone = isinstance(tree.parent(call), ast.Expr) and tree.indent(call) is not None
            if len(calls) == 1 and is_alone and isinstance(extension, ast.Name):
                self.replace(call, f"\n{tree.indent(call)}".join(lines(extension.id)))
            else:
                name = self.free_name("build_in_place")
                body = "\n    ".join(lines("extension"))
                self._definitions[f"\ndef {name}(extension):\n    {body}\n"] = None
                self.replace(call, f"{name}({self.text(extension)})")

    def build_calls(self) -> dict[ast.Call, ast.expr]:
        """Each `ffi.build()` with its `ffi`, of which nothing else may be asked."""
        tree, found = self.tree, {}
        results = {recipe.call.node for recipe in self._recipes}
        for member in find(ast.Attribute, tree.root):
            values = [item.value for item in self.build.values(member.value)]
            is_result = [value.origin.node in results for value in values]
            call = tree.call_of(member)
            is_build = member.attr == "build" and call and not call.args and not call.keywords
            is_foreign = all(any(isinstance(v, Imported) for v in made_from(one)) for one in values)
            if call and is_build and any(is_result):
                found[call] = member.value
            elif any(is_result):
                message = f"only cffi's object has `{member.attr}`"
                raise self.obstacle(member, message, "Remove this use, and run again.")
            elif is_build and not is_foreign:
                message = "what this builds cannot be told without running the script"
                raise self.obstacle(member, message, "Call it on the extension's own variable.")
        return found

    def port_imports(self) -> None:
        """Also defines what the other edits need. It comes last."""
        tree = self.tree
        old = {s: names for s in find(ast.stmt, tree.root) if (names := ffi_imports(s))}
        self._remove_uses()
        imported = "from torch.utils.cpp_extension import "
        imported += ", ".join(sorted(self.classes, key=str.lower))
        code = [s for s in tree.root.body if not re.match(r"""\w?["']|from __fut""", tree.text(s))]
        top = next((s for s in code if s in old), code[0])
        first = next((s for s in code[code.index(top) :] if not isinstance(s, _Import)), top)
        for module in ("os", "setuptools"):
            self.add(*editing.import_module(tree, module, first, above=top))
        for statement, names in old.items():
            lines = [imported]
            if others := [alias for alias in getattr(statement, "names", ()) if alias not in names]:
                module = (
                    f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                )
                lines.insert(0, f"{module}import {', '.join(map(ast.unparse, others))}")
            if any(bound_name(a) == "torch" for a in names) and "import torch\n" not in tree.code:
                lines.insert(0, "import torch")
            self.replace(statement, editing.separator(tree, statement).join(lines))
        start = tree.lines(next(iter(getattr(top, "decorator_list", ())), top)).start
        if top not in old:
            self.add(tree.insert(start, f"{imported}\n"))
        text = "".join(f"\n{definition}\n" for definition in self._definitions)
        if text and top is first:
            self.add(tree.insert(start, f"{text}\n"))
        elif text:
            self.add(tree.insert(tree.lines(code[code.index(first) - 1]).end - 1, f"\n{text[:-1]}"))

    def _remove_uses(self) -> None:
        """Nothing may be left that needs the old module."""
        tree = self.tree
        for node in find(ast.expr, tree.root):
            is_outermost = not isinstance(tree.parent(node), ast.Attribute)
            values = (item.value for item in self.build.values(node))
            is_old = tree.full_name(node).startswith(_FFI) or any(
                isinstance(value, Imported) and value.name.startswith(_FFI) for value in values
            )
            if not is_old or not is_outermost or not last_name(node):
                continue
            if isinstance(statement := tree.parent(node), ast.Assign) and statement.value is node:
                self.add(*editing.remove_statements(tree, [statement]))
            elif not any(Span(e.start, e.end).covers(tree.span(node)) for e in self.edits):
                if not isinstance(getattr(node, "ctx", None), ast.Store):
                    message = "this use of `torch.utils.ffi` cannot be followed"
                    raise self.obstacle(
                        node, message, "Call `create_extension` plainly, or remove it."
                    )


def ffi_imports(statement: ast.stmt) -> list[ast.alias]:
    start = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
    names = statement.names if isinstance(statement, _Import) else []
    return [alias for alias in names if f"{start}{alias.name}".startswith(_FFI)]


def _is_old_standard(flag: str) -> bool:
    return bool(re.fullmatch(rf"-std=(?:c|gnu)(?:\d[\dx]|\+\+{old_standard()})", flag))
