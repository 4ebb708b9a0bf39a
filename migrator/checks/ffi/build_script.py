"""Turns a script that calls `create_extension` into one that calls `setuptools.setup`."""

import ast
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from migrator.checks.builds.gpus.commands import flags_for
from migrator.checks.ffi.kernels import Kernel
from migrator.checks.ffi.recipe import WRITE_IT_OUT, Listed, Recipe
from migrator.core.fixes import Span
from migrator.program.builds.flags import OLD_STANDARD, TORCH_STANDARD
from migrator.program.ffi.python_text import Node, PythonText
from migrator.program.ffi.values import Text

_OLD_FLAG = re.compile(rf"-std=(?:(?:c|gnu)\d\d|c\+\+{OLD_STANDARD})")
_OLD_DIALECT = re.compile(rf"-std=gnu\+\+{OLD_STANDARD}")
_ONLY_FOR_CFFI = ("verbose", "with_cuda", "package", "relative_to")
_SCRIPT_FOLDER = "os.path.dirname(os.path.abspath(__file__))"


class BuildScript:
    def __init__(self, script: PythonText) -> None:
        self._script = script
        self._classes = {"BuildExtension"}
        self._folder = next(n for n in ("here", "script_folder", "_here") if script.is_free(n))
        self._uses_folder = False

    def respell(self, listed: Listed, old: str, new: str) -> None:
        """Changes the end of the literal that a listed path ends in."""
        origin = listed.text.origin
        if origin is not None:
            start, end = self._script.span(origin)
            ending = re.search(rf"{re.escape(old)}(?=['\"]*\Z)", self._script.text[start:end])
            if ending:
                self._script.replace(Span(start + ending.start(), start + ending.end()), new)
                return
        raise self._script.obstacle(
            origin or self._script.tree.body[0],
            f"the name of {listed.path.name} is put together in a way that cannot be changed",
            WRITE_IT_OUT,
        )

    def list_kernel(self, built: Listed, source: Path) -> None:
        literal = str(built.text.origin.value) if built.text.origin else ""
        if literal and built.path.as_posix().endswith("/" + literal.lstrip("./")):
            base = built.path.as_posix().removesuffix(literal.lstrip("./"))
            if source.is_relative_to(base) or not literal.startswith((".", "/")):
                self.respell(built, literal.lstrip("./"), _relative(source, Path(base)))
                return
        suffix = "".join(built.path.suffixes)
        is_beside = source == Path(str(built.path).removesuffix(suffix) + ".cu")
        self.respell(built, suffix if is_beside else "\0", ".cu")

    def drop(self, listed: Listed) -> None:
        """Takes a file, or the `glob` that found it, out of its list."""
        script = self._script
        node: ast.AST | None = listed.text.origin
        while isinstance(node, ast.expr):
            parent = script.parents[node]
            if isinstance(parent, ast.List):
                script.remove_items(parent.elts, [node])
                return
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("glob"):
                if isinstance(parent, ast.AugAssign):
                    script.remove_statement(parent)
                else:
                    script.replace(node, "[]")
                return
            node = parent
        self.respell(listed, "\0", "")

    def port(
        self, recipe: Recipe, bindings: Path, kernels: Sequence[Kernel], switches: Mapping[str, str]
    ) -> None:
        """`switches` has a macro to define for each header, by file name, that needs one."""
        script, given = self._script, recipe.arguments
        self._drop_old_flags(recipe)
        if kernels:
            self._rename_objects(given["extra_objects"])
        new = {
            "name": script.quoted(f"{recipe.name}._{recipe.short_name}"),
            "sources": self._sources(recipe, bindings, kernels),
            "depends": script.rendered(given["headers"]),
        }
        if isinstance(recipe.value("headers"), Text):
            new["depends"] = f"[{new['depends']}]"
        new |= self._flags(recipe, kernels) | self._include_dirs(recipe, kernels)
        for header, macro in switches.items():
            macros = new.get("define_macros") or self._operand(recipe, "define_macros") or "[]"
            new["define_macros"] = (
                f"{macros} + [({script.quoted(macro)}, None) for header in {new['depends']} "
                f"if os.path.basename(header) == {script.quoted(header)}]"
            )
        builder = self._builder(recipe, kernels)
        self._rewrite_arguments(recipe, new, drops_objects=bool(kernels))
        script.replace(recipe.call.func, builder)
        self._rewrite_build_calls(recipe)

    def finish(self) -> None:
        script = self._script
        old = [node for node in script.nodes if _imports_ffi(node)]
        statement = old[0] if old else None
        if not isinstance(statement, ast.Import | ast.ImportFrom) or len(old) > 1:
            raise script.obstacle(
                script.tree.body[0], "the import of `torch.utils.ffi` is not evident", _ONE_IMPORT
            )
        if len(statement.names) > 1 or statement not in script.tree.body:
            raise script.obstacle(statement, "the import does more than one thing", _ONE_IMPORT)
        needed = ["os", "setuptools", *["torch"] * isinstance(statement, ast.Import)]
        lines = [f"import {name}" for name in needed if not script.imports(name, but=statement)]
        classes = ", ".join(sorted(self._classes, key=str.lower))
        lines.append(f"from torch.utils.cpp_extension import {classes}")
        script.replace(statement, "\n".join(lines))
        if self._uses_folder:
            later = script.tree.body[script.tree.body.index(statement) :]
            first = next(s for s in later if not isinstance(s, ast.Import | ast.ImportFrom))
            last = script.span(later[later.index(first) - 1]).end
            script.insert(script.text.index("\n", last), f"\n\n{self._folder} = {_SCRIPT_FOLDER}")

    def _operand(self, recipe: Recipe, argument: str) -> str:
        node = recipe.arguments.get(argument)
        return self._script.operand(node) if node else ""

    def _with_cuda(self, recipe: Recipe) -> bool | str:
        node = recipe.arguments.get("with_cuda", ast.Constant(value=False))
        return bool(node.value) if isinstance(node, ast.Constant) else self._script.operand(node)

    def _builder(self, recipe: Recipe, kernels: Sequence[Kernel]) -> str:
        with_cuda = self._with_cuda(recipe)
        if isinstance(with_cuda, str):
            self._classes |= {"CppExtension", "CUDAExtension"}
            return f"(CUDAExtension if {with_cuda} else CppExtension)"
        name = "CUDAExtension" if with_cuda or kernels else "CppExtension"
        self._classes.add(name)
        return name

    def _sources(self, recipe: Recipe, bindings: Path, kernels: Sequence[Kernel]) -> str:
        parts = [self._operand(recipe, "sources")]
        if kernels:
            objects, with_cuda = self._operand(recipe, "extra_objects"), self._with_cuda(recipe)
            is_guarded = isinstance(with_cuda, bool) or all(o.when for o in recipe.objects)
            parts.append(objects if is_guarded else f"({objects} if {with_cuda} else [])")
        return " + ".join([*parts, self._script.listed([_relative(bindings, recipe.folder)])])

    def _rename_objects(self, objects: ast.expr) -> None:
        script = self._script
        if not isinstance(objects, ast.Name) or not script.is_free("kernels"):
            return
        for node in script.nodes:
            if isinstance(node, ast.Name) and node.id == objects.id and "obj" in node.id.lower():
                start, end = script.span(node)
                if not any(edit.start <= start and end <= edit.end for edit in script.edits):
                    script.replace(node, "kernels")

    def _drop_old_flags(self, recipe: Recipe) -> None:
        texts = [item.value for item in recipe.items("extra_compile_args")]
        for text in texts:
            if (
                isinstance(text, Text)
                and text.origin
                and _OLD_DIALECT.fullmatch(str(text.origin.value))
            ):
                self._script.replace(
                    text.origin, self._script.quoted(f"-std=gnu++{TORCH_STANDARD}")
                )
        old = [t.origin for t in texts if isinstance(t, Text) and _OLD_FLAG.fullmatch(t.value)]
        for parent in dict.fromkeys(self._script.parents[node] for node in old if node):
            if isinstance(parent, ast.List):
                self._script.remove_items(parent.elts, [node for node in old if node])
            elif isinstance(statement := self._script.parents.get(parent), ast.Expr):
                self._script.remove_statement(statement)

    def _flags(self, recipe: Recipe, kernels: Sequence[Kernel]) -> dict[str, str]:
        script = self._script
        if len({k.flags for k in kernels}) > 1:
            raise script.obstacle(
                recipe.arguments["extra_objects"],
                "the kernels are compiled with different flags, and one build has one set",
                "Give them the same flags, or move the `-D` flags into the files, and run again.",
            )
        host = recipe.arguments.get("extra_compile_args")
        flags = [*kernels[0].flags, *flags_for([k.targets for k in kernels])] if kernels else []
        if not kernels or not (host or flags):
            return {}
        # A plain list would go to nvcc too.
        cxx = f"{script.quoted('cxx')}: {script.rendered(host) if host else '[]'}"
        nvcc = f"{script.quoted('nvcc')}: [{', '.join(self._flag(recipe, f) for f in flags)}]"
        return {"extra_compile_args": f"{{{cxx}, {nvcc}}}"}

    def _flag(self, recipe: Recipe, flag: str | Path) -> str:
        if isinstance(flag, str):
            return self._script.quoted(flag)
        self._uses_folder = True
        return (
            f"os.path.join({self._folder}, {self._script.quoted(_relative(flag, recipe.folder))})"
        )

    def _include_dirs(self, recipe: Recipe, kernels: Sequence[Kernel]) -> dict[str, str]:
        """The compiler runs in another folder, so these must be absolute."""
        texts = [i.value.value for i in recipe.items("include_dirs") if isinstance(i.value, Text)]
        listed = {Path(os.path.normpath(recipe.folder / text)) for text in texts}
        wanted = dict.fromkeys(folder for kernel in kernels for folder in kernel.include_dirs)
        more = [_relative(folder, recipe.folder) for folder in wanted if folder not in listed]
        is_known = len(texts) == len(recipe.items("include_dirs"))
        if not more and is_known and all(text.startswith("/") for text in texts):
            return {}
        self._uses_folder = True
        parts = [self._operand(recipe, "include_dirs"), self._script.listed(more) if more else ""]
        folders = " + ".join(filter(None, parts))
        return {"include_dirs": f"[os.path.join({self._folder}, path) for path in {folders}]"}

    def _rewrite_arguments(
        self, recipe: Recipe, new: dict[str, str], *, drops_objects: bool
    ) -> None:
        script, call = self._script, recipe.call
        keywords = {keyword.value: keyword for keyword in call.keywords}
        items = {name: keywords.get(node, node) for name, node in recipe.arguments.items()}
        gone = [*_ONLY_FOR_CFFI, *["extra_objects"] * drops_objects]
        added = [f"{name}={text}" for name, text in new.items() if name not in {*items, "depends"}]
        for name, item in items.items():
            if name == "headers":
                separator = script.separator(item)
                script.replace(item, separator.join([f"depends={new['depends']}", *added]))
            elif name in new or (name not in gone and not isinstance(item, ast.keyword)):
                is_bare = name == "name" and not isinstance(item, ast.keyword)
                script.replace(item, new[name] if is_bare else f"{name}={new[name]}")
        doomed: list[Node] = [item for name, item in items.items() if name in gone]
        script.remove_items(list(items.values()), doomed)

    def _rewrite_build_calls(self, recipe: Recipe) -> None:
        script = self._script
        assignment = script.parents[recipe.call]
        if not isinstance(assignment, ast.Assign):
            raise script.obstacle(
                recipe.call, "the extension is not kept in a variable", "Assign it to one first."
            )
        name = ast.unparse(assignment.targets[0])
        for node in script.nodes:
            if not isinstance(node, ast.Name) or node.id != name or node in assignment.targets:
                continue
            statement: ast.AST = node
            while not isinstance(statement, ast.stmt):
                statement = script.parents[statement]
            if ast.unparse(statement) != f"{name}.build()" or script.separator(statement) == ", ":
                raise script.obstacle(
                    node,
                    f"`{name}` is used for more than a line with `{name}.build()`",
                    "Remove this use, and run again.",
                )
            quoted = script.quoted
            self._uses_folder = True
            lines = [
                f"os.chdir({self._folder})",
                "setuptools.setup(",
                f"    name={quoted(recipe.short_name.strip('_') or 'extension')},",
                f"    ext_modules=[{name}],",
                f"    cmdclass={{{quoted('build_ext')}: BuildExtension}},",
                f"    script_args={script.listed(['build_ext', '--inplace'])},",
                ")",
            ]
            script.replace(statement, f"\n{script.indentation(statement)}".join(lines))


_ONE_IMPORT = "Write `from torch.utils.ffi import create_extension` at the top, and run again."


def _imports_ffi(node: ast.AST) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return any(f"{prefix}{alias.name}".startswith("torch.utils.ffi") for alias in node.names)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()
