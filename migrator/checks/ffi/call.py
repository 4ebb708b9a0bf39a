"""Turns one call of `create_extension` into a call of `CppExtension` or `CUDAExtension`."""

import ast
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from migrator.checks.builds.gpus.commands import flags_for
from migrator.checks.ffi.build_script import BuildScript
from migrator.checks.ffi.kernels import Kernel
from migrator.checks.ffi.recipe import Recipe
from migrator.core.paths import shown
from migrator.program.builds.binary import Api
from migrator.program.builds.evaluation.values import Absent, Items, Text, Value, text_of
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import Located, last_name

_ONLY_FOR_CFFI = ("verbose", "with_cuda", "package", "relative_to", "source_extension")
_GIVES_LIST = re.compile(r"(glob\.)?glob|os\.listdir|sorted|list|.*\.split")
_SUITS_ANY_FILE = re.compile(r"-O[0-3s]?|-g|-fPIC|-std=.*|-W.*|-w")
_WRITE_THEM_OUT = "Write each argument out, and run again."


class ModulePlan(NamedTuple):
    """What the port has made of one evaluation of the call."""

    recipe: Recipe
    bindings: Path
    kernels: Sequence[Kernel]
    switches: Mapping[str, str]
    """A macro to define for each header, by file name, that needs one."""

    @property
    def cuda_kernels(self) -> list[Kernel]:
        return [kernel for kernel in self.kernels if kernel.is_cuda]


class CallRewrite:
    """A loop or a helper function gives one call several plans."""

    def __init__(self, script: BuildScript, call: ast.Call, plans: Sequence[ModulePlan]) -> None:
        self._script, self._tree, self._call, self._plans = script, script.tree, call, plans
        self._has_kernels = any(plan.kernels for plan in plans)
        self._has_cuda = any(plan.cuda_kernels for plan in plans)
        self._items: dict[str, Located] = {}
        """For each argument, what stands for it in the call. That may be `*args` or `**options`."""
        self._given: dict[str, str] = {}
        """An expression for each argument."""
        self._operands: dict[str, str] = {}
        self._read_positional()
        self._read_keywords()

    def port(self) -> None:
        script, given = self._script, self._given
        new = {
            "name": self._by_name(
                lambda p: script.quoted(f"{p.recipe.name}._{p.recipe.short_name}")
            ),
            "depends": self._list("headers", is_operand=False),
            "sources": self._sources(),
        }
        new |= self._flags() | self._include_dirs()
        for header, macro in {k: v for p in self._plans for k, v in p.switches.items()}.items():
            macros = new.get("define_macros") or self._list("define_macros")
            if switch := self._switch(header, macro):
                new["define_macros"] = f"{macros} + {switch}" if macros else switch
        gone = {*_ONLY_FOR_CFFI, *["extra_objects"] * self._has_kernels}
        added = [name for name in new if name not in (*given, "depends")]
        if "depends" in given:
            new["depends"] = f"{self._list('headers')} + {self._list('depends')}"
            gone.add("depends")
        parts: dict[Located, list[str]] = {item: [] for item in editing.items_of(self._call)}
        for name, item in self._items.items():
            if name == "headers":
                parts[item] += [f"{each}={new[each]}" for each in ("depends", *added)]
            elif name not in gone:
                is_bare = name == "name" and not isinstance(item, ast.keyword)
                parts[item].append(new[name] if is_bare else f"{name}={new.get(name, given[name])}")
        builder = self._builder()
        for item, texts in parts.items():
            is_kept = isinstance(item, ast.keyword) and item.arg not in (None, "headers", *new)
            if texts and not is_kept:
                separator = editing.separator(self._tree, item)
                script.replace(self._tree.outer_span(item), separator.join(texts))
        script.remove_items(self._call, [item for item, texts in parts.items() if not texts])
        script.replace(self._call.func, builder)

    def _switch(self, header: str, macro: str) -> str:
        """A list that defines the macro whenever this call lists the header."""
        quoted = self._script.quoted
        listed = [
            [
                way
                for path, ways in plan.recipe.headers.items()
                if path.name == header
                for way in ways
            ]
            for plan in self._plans
        ]
        if all(any(not way.item.when for way in ways) for ways in listed):
            return f"[({quoted(macro)}, None)]"
        return any(listed) * (
            f"[({quoted(macro)}, None) for header in {self._list('headers')} "
            f"if os.path.basename(header) == {quoted(header)}]"
        )

    def _read_positional(self) -> None:
        names = iter(Api.FFI.parameters)
        for node in self._call.args:
            if not isinstance(node, ast.Starred):
                self._note(next(names, ""), node, node)
                continue
            values = [item.value for item in self._script.build.values(node.value)]
            sizes = {len(value.items) if isinstance(value, Items) else 0 for value in values}
            if len(sizes) > 1 or not isinstance(node.value, ast.Name):
                raise self._script.obstacle(node, "these arguments vary", _WRITE_THEM_OUT)
            for index in range(max(sizes)):
                self._note(next(names, ""), node, f"{node.value.id}[{index}]")

    def _read_keywords(self) -> None:
        script, spread = self._script, [k for k in self._call.keywords if not k.arg]
        for keyword in self._call.keywords:
            if keyword.arg:
                self._note(keyword.arg, keyword, keyword.value)
        if not spread:
            return
        table = self._table([keyword.value for keyword in spread])
        keys = (str(key) for plan in self._plans for key in plan.recipe.binary.arguments.entries)
        for name in [key for key in dict.fromkeys(keys) if key not in self._given]:
            is_optional = any(isinstance(value, Absent) for value in self._values(name))
            default = "" if name in ("with_cuda", "language") else ", []"
            key = script.quoted(name)
            entry = f"{table}.get({key}{default})" if is_optional else f"{table}[{key}]"
            self._note(name, spread[0], entry)

    def _table(self, nodes: list[ast.expr]) -> str:
        """A name for the keywords that are spread, so that they are still made only once."""
        script, tree = self._script, self._tree
        if len(nodes) == 1 and last_name(nodes[0]):
            return script.text(nodes[0])
        for above in tree.ancestors(self._call):
            if isinstance(above, ast.Assign | ast.Expr | ast.Return):
                name, texts = script.free_name("options", "keywords"), list(map(script.text, nodes))
                value = texts[0] if len(texts) == 1 else f"{{**{', **'.join(texts)}}}"
                line = f"{name} = {value}{editing.separator(tree, above)}"
                script.add(tree.insert(tree.span(above).start, line))
                return name
            if not isinstance(above, ast.Call | ast.Attribute):
                break
        raise script.obstacle(nodes[0], "these keywords have no name", "Give them one.")

    def _note(self, name: str, item: Located, value: ast.expr | str) -> None:
        self._items[name] = item
        if isinstance(value, str):
            self._given[name] = self._operands[name] = value
        else:
            self._given[name] = self._script.text(value)
            self._operands[name] = editing.operand(self._tree, value, self._script.edits)

    def _values(self, argument: str) -> list[Value]:
        return [value for plan in self._plans for value in plan.recipe.values(argument)]

    def _list(self, argument: str, *, is_operand: bool = True) -> str:
        """The argument as a list of strings: cffi also took a tuple, an iterator or paths."""
        text, values = self._operands.get(argument, ""), self._values(argument)
        items = (i.value for plan in self._plans for i in plan.recipe.binary.items(argument))
        if not text:
            return ""
        if all(isinstance(value, Text) for value in values):
            return f"[{self._given[argument]}]"
        if any(isinstance(item, Text) and item.kind == "path" for item in items):
            return f"[str(path) for path in {text}]"
        if not all(map(_is_list, values)):
            return f"list({self._given[argument]})"
        return text if is_operand else self._given[argument]

    def _by_name(self, spelled: Callable[[ModulePlan], str]) -> str:
        """One expression for what may differ from one module to the next."""
        texts: dict[str, str] = {}
        for plan in self._plans:
            if texts.setdefault(plan.recipe.name, spelled(plan)) != spelled(plan):
                message = f"`{plan.recipe.name}` is built in two ways"
                raise self._script.obstacle(self._call, message, "Give each a call of its own.")
        if len(set(texts.values())) == 1:
            return texts.popitem()[1]
        entries = (f"{self._script.quoted(name)}: {text}" for name, text in texts.items())
        return f"{{{', '.join(entries)}}}[{self._given['name']}]"

    @property
    def _with_cuda(self) -> bool | str:
        text = self._operands.get("with_cuda", "False")
        return text in ("True", "1") if text in ("True", "False", "None", "0", "1") else text

    def _builder(self) -> str:
        if isinstance(self._with_cuda, str):
            self._script.classes |= {"CppExtension", "CUDAExtension"}
            return f"(CUDAExtension if {self._with_cuda} else CppExtension)"
        name = "CUDAExtension" if self._with_cuda or self._has_cuda else "CppExtension"
        self._script.classes.add(name)
        return name

    def _sources(self) -> str:
        script, parts = self._script, [self._list("sources")]
        if self._has_kernels:
            if any(plan.recipe.objects and not plan.kernels for plan in self._plans):
                message = "`extra_objects` has kernels for one module and libraries for another"
                raise script.obstacle(self._call, message, "Give each a call of its own.")
            objects, with_cuda = self._list("extra_objects"), self._with_cuda
            ways = (ways for plan in self._plans for ways in plan.recipe.objects.values())
            is_guarded = isinstance(with_cuda, bool) or all(w.item.when for o in ways for w in o)
            is_guarded |= any(plan.kernels != plan.cuda_kernels for plan in self._plans)
            parts.append(objects if is_guarded else f"({objects} if {with_cuda} else [])")
        bindings = self._by_name(lambda p: script.quoted(shown(p.bindings, p.recipe.folder)))
        return " + ".join([*(part for part in parts if part != "[]"), f"[{bindings}]"])

    def _flags(self) -> dict[str, str]:
        script, host = self._script, self._list("extra_compile_args", is_operand=False)
        if any(plan.recipe in script.with_old_standard for plan in self._plans):
            flags, test = self._list("extra_compile_args"), f"startswith({script.quoted('-std=')})"
            host = f"[flag for flag in {flags} if not flag.{test}]"
        nvcc = self._by_name(lambda plan: self._flags_of(plan.cuda_kernels))
        if (more := self._by_name(self._host_flags)) != "[]":
            host = more if host in ("", "[]") else f"[*{host}, *{more}]"
        if self._has_cuda and (host or nvcc != "[]"):
            # A plain list would go to nvcc too.
            host = f"{{{script.quoted('cxx')}: {host or '[]'}, {script.quoted('nvcc')}: {nvcc}}}"
        is_same = host == self._given.get("extra_compile_args", "")
        return {} if is_same else {"extra_compile_args": host}

    def _host_flags(self, plan: ModulePlan) -> str:
        """Those of the C++ files that were compiled beforehand. The other sources get them too."""
        compiled = [kernel for kernel in plan.kernels if not kernel.is_cuda]
        binary = plan.recipe.binary
        given = [*binary.items("define_macros"), *binary.items("extra_compile_args")]
        spreading = [text_of(item.value) for item in given]
        spreading += [str(flag) for k in compiled for flag in k.flags if plan.recipe.sources]
        if compiled and not all(map(_SUITS_ANY_FILE.fullmatch, spreading)):
            raise self._script.obstacle(
                self._items["extra_objects"],
                "an object has other flags than the sources, and one build has one set",
                "List its C++ file under `sources`, with the flags that all need, and run again.",
            )
        return self._flags_of(compiled)

    def _flags_of(self, kernels: Sequence[Kernel]) -> str:
        script = self._script
        if len({kernel.flags for kernel in kernels}) > 1:
            raise script.obstacle(
                self._items["extra_objects"],
                "the kernels are compiled with different flags, and one build has one set",
                "Give them the same flags, or move the `-D` flags into the files, and run again.",
            )
        flags = [*kernels[0].flags, *flags_for([k.targets for k in kernels])] if kernels else []
        texts = (script.quoted(f) if isinstance(f, str) else script.absolute(f) for f in flags)
        return f"[{', '.join(texts)}]"

    def _include_dirs(self) -> dict[str, str]:
        """The compiler runs in another folder, so these must be absolute."""

        def of_kernels(plan: ModulePlan) -> str:
            listed = [each.path for each in plan.recipe.binary.paths("include_dirs")]
            wanted = dict.fromkeys(folder for k in plan.kernels for folder in k.include_dirs)
            more = [folder for folder in wanted if folder not in listed]
            if not all(k.finds_same_headers([*filter(None, listed), *more]) for k in plan.kernels):
                raise self._script.obstacle(
                    self._items["extra_objects"],
                    "a kernel would get another header of the same name in one build",
                    "Rename one of the headers, and run again.",
                )
            return self._script.listed(shown(folder, plan.recipe.folder) for folder in more)

        given, more = self._list("include_dirs"), self._by_name(of_kernels).removeprefix("[]")
        values = [i.value for plan in self._plans for i in plan.recipe.binary.items("include_dirs")]
        if not more and all(isinstance(v, Text) and os.path.isabs(v.value) for v in values):  # noqa: PTH117
            return (
                {"include_dirs": given} if given != self._operands.get("include_dirs", "") else {}
            )
        folders = " + ".join(filter(None, (given, more)))
        return {
            "include_dirs": f"[os.path.join({self._script.base()}, path) for path in {folders}]"
        }


def _is_list(value: Value) -> bool:
    node = value.origin.node
    if isinstance(node, ast.Call):
        return bool(_GIVES_LIST.fullmatch(ast.unparse(node.func)))
    is_tuple = isinstance(value, Items) and value.kind is tuple
    return not is_tuple and not isinstance(node, ast.GeneratorExp | ast.Set | ast.SetComp)
