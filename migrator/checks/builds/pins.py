"""Pinned flags in the lists that reach a PyTorch extension."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial

from migrator.checks.builds.dialect import keeping_dialect, old_dialect
from migrator.checks.builds.flag_lists import (
    has_build_command,
    has_fixed_length,
    holder_of,
    is_split,
    later_use,
    may_be_argument,
    neighbour,
    row_of,
    with_removals,
)
from migrator.checks.builds.imported import flag_match, way_in
from migrator.checks.toolkit.nvtx import why_library_stays
from migrator.core.fixes import Edit, Fix, Match
from migrator.program.builds import flags
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.compiled import uses_torch
from migrator.program.builds.evaluation.values import HOLE, Imported, Text, Value, made_from
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import COMPILE_FLAGS, LINK_FLAGS, Nodes, origins, values_of
from migrator.program.project import Project
from migrator.syntax.python.tree import Display, Tree, find, literal

_SHARED = (
    "An extension that does not use PyTorch takes the same flags. Give the PyTorch extension a "
    "list of its own, without this one."
)
_KEEP_DIALECT = "Give the C++ compiler `-std=gnu++{0}` for it. nvcc takes `-std=c++{0}` only."
_NO_BUILD_EXTENSION = (
    "Pass `cmdclass={'build_ext': torch.utils.cpp_extension.BuildExtension}` to `setup`, which "
    "chooses this flag, and run again."
)


@dataclass
class _Removal:
    """All that one rule takes out of one file."""

    nodes: list[ast.expr] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    doomed: list[ast.expr | ast.stmt] = field(default_factory=list)


def check(project: Project, build: BuildModel) -> Iterator[Match]:
    binaries = [binary for binary in build.all_binaries if binary.kind is not Api.FFI]
    ours = [binary for binary in binaries if uses_torch(project, binary)]
    if ours or (not build.is_finished and "cpp_extension" in build.tree.script.text):
        yield from _Pins(project, build, ours, [b for b in binaries if b not in ours]).matches()


class _Pins:
    def __init__(
        self, project: Project, build: BuildModel, ours: list[Binary], others: list[Binary]
    ) -> None:
        self._project, self._build, self._ours = project, build, ours
        self._values_of = cache(partial(values_of, build))
        self._compiling = _given(ours, *COMPILE_FLAGS)
        # Whose flags `ext.extra_compile_args = ...` sets is certain only if all are of one kind.
        late = origins(*_attribute_writes(build), *_overwritten(build))
        reached = origins(*self._compiling, *_given(ours, *LINK_FLAGS)) | ({} if others else late)
        # A module that makes the call itself is checked as a script of its own.
        apart = {binary.call.tree for binary in ours} - {build.tree}
        self._nodes = {node: tree for node, tree in reached.items() if tree not in apart}
        self._foreign = origins(*_given(others, *COMPILE_FLAGS, *LINK_FLAGS)) | (
            late if others else {}
        )
        self._libraries = origins(*_given(ours, "libraries"))
        is_jit = all(binary.kind.is_jit for binary in ours)
        self._is_managed = is_jit or has_build_command(project, build.tree)
        self._removals: dict[tuple[str, Tree], _Removal] = {}
        self._handled: set[tuple[str, ast.expr]] = set()

    def matches(self) -> Iterator[Match]:
        yield from self._dialects()
        for items, tree in self._sequences().items():
            for rule in flags.pins():
                self._plan(rule, tree, items)
        for (rule, tree), removal in self._removals.items():
            for name in [node for node in removal.doomed if isinstance(node, ast.Name)]:
                if {*tree.mentions(name.id)} <= {*removal.doomed, *tree.bindings(name.id, name)}:
                    removal.doomed += (lines := self._assignments(tree, name))
                    self._handled |= {(rule, line.value) for line in lines}
            fix = Fix(tuple(with_removals(tree, removal.edits, [*dict.fromkeys(removal.doomed)])))
            for node in removal.nodes[: None if tree is self._build.tree else 1]:
                yield self._match(rule, tree, node, fix)
        yield from self._leftovers()
        yield from self._unread()

    def _dialects(self) -> Iterator[Match]:
        for node, tree in self._nodes.items():
            if old_dialect().search(literal(node) or "") and tree.pieces(node) == [node]:
                edits = keeping_dialect(self._project, self._build, self._ours, tree, node)
                if edits is None:
                    continue
                self._handled.add((flags.STANDARD, node))
                is_named_again = re.search(r"\.(?:remove|index)\(.*gnu\+\+", tree.script.text)
                if edits and node not in self._foreign and not is_named_again:
                    yield self._match(flags.STANDARD, tree, node, Fix(tuple(edits)))
                else:
                    yield self._match(flags.STANDARD, tree, node, None, _keep_dialect())

    def _sequences(self) -> dict[tuple[ast.expr, ...], Tree]:
        """Flags that follow each other: in a list, in `append` calls or in a string."""
        found: dict[tuple[ast.expr, ...], Tree] = {}
        rows = set()
        for node, tree in self._nodes.items():
            holder = holder_of(tree, node)
            if holder in rows or tree.is_in_f_string(node):
                continue
            if isinstance(holder, Display):
                rows.add(holder)
                # A tuple that gives only some of its items is taken apart somewhere.
                is_record = holder not in self._nodes and isinstance(
                    tree.parent(holder), ast.Return | ast.Dict
                )
                if not has_fixed_length(tree, holder) and not (
                    is_record and isinstance(holder, ast.Tuple)
                ):
                    found[tuple(holder.elts)] = tree
            if isinstance(holder, ast.stmt) or is_split(tree, node):
                found[tuple(item for item in row_of(tree, node) if item in self._nodes)] = tree
        return found

    def _plan(self, rule: str, tree: Tree, items: tuple[ast.expr, ...]) -> None:
        words = [HOLE if self._is_handled(rule, i) else self._spelling(tree, i) for i in items]
        pattern = rf"(?<!\S)(?:{flags.pins()[rule]})(?!\S)"
        blanked = re.sub(pattern, lambda m: re.sub(r"[^\n]", "\1", m[0]), "\n".join(words))
        hit = {i: rest for i, rest in enumerate(blanked.split("\n")) if "\1" in rest}
        if not hit or self._objection(rule, tree, items[min(hit)]):
            return
        holder = holder_of(tree, items[0])
        rests = {items[i]: re.sub(r"\x01[\x01 ]*", "", rest).strip() for i, rest in hit.items()}
        shortened = [item for item, rest in rests.items() if rest or not holder]
        # Half of a flag must not stay behind in a string of several.
        is_torn = any(not re.search(pattern, words[i]) for i in hit) and bool(shortened)
        if is_torn or any(tree.pieces(item) != [item] for item in shortened):
            return
        removal = self._removals.setdefault((rule, tree), _Removal())
        removal.nodes.append(items[min(hit)])
        self._handled |= {(rule, node) for node in find(ast.expr, *rests)}
        if shortened:
            # The items that go whole follow in the next pass.
            removal.edits += [tree.replace(tree.inside(item), rests[item]) for item in shortened]
        else:
            removal.doomed += rests

    def _is_handled(self, rule: str, item: ast.expr) -> bool:
        return any((rule, node) in self._handled for node in (item, *ast.iter_child_nodes(item)))

    def _spelling(self, tree: Tree, item: ast.expr) -> str:
        match item:
            case ast.Constant(str(text)):
                text = tree.script.slice(tree.inside(item)) if tree.pieces(item) == [item] else text
                return HOLE if "\n" in text else f"-l{text}" if item in self._libraries else text
            case ast.Tuple([ast.Constant(str(name)), ast.Constant(setting)]):
                return f"-D{name}={setting!s}".replace("\n", " ")
            case ast.IfExp(_, yes, no):
                choices = [yes, no]
            case ast.Name() if holder_of(tree, item):
                choices = [line.value for line in self._assignments(tree, item)]
            case _:
                return HOLE
        texts = [self._spelling(tree, choice) for choice in choices]
        is_pin = any(
            all(re.fullmatch(pin, text) for text in texts) for pin in flags.pins().values()
        )
        return texts[0] if texts and is_pin else HOLE

    def _assignments(self, tree: Tree, name: ast.Name) -> list[ast.Assign]:
        """None if it also gets a value in another way, or if another module may import it."""
        lines = [tree.parent(binding) for binding in tree.bindings(name.id, name)]
        plain = [a for a in lines if isinstance(a, ast.Assign) and tree.assigned_name(a.value)]
        is_own = tree is self._build.tree and self._build.setups
        is_private = is_own or all(tree.scope(line) is not tree.root for line in plain)
        is_raised = any((flags.STANDARD, line.value) in self._handled for line in plain)
        return plain if plain == lines and is_private and not is_raised else []

    def _objection(self, rule: str, tree: Tree, node: ast.expr) -> str:
        if node in self._foreign:
            return _SHARED
        if rule == flags.NVTX and (reason := why_library_stays(self._project, tree.script)):
            return reason
        is_unmanaged = rule == flags.STANDARD and not self._is_managed
        return later_use(tree, node) or (_NO_BUILD_EXTENSION if is_unmanaged else "")

    def _leftovers(self) -> Iterator[Match]:
        """Pins that are not plain items, or whose way to the compiler is not evident."""
        own, seen = self._build.tree, set()
        strings = (node for node in find(ast.Constant, own.root) if own.pieces(node))
        # What was not evaluated may give another extension's flags to PyTorch's too.
        foreign = self._foreign if self._build.is_finished else {}
        strays: Nodes = {s: own for s in strings if s not in foreign and may_be_argument(own, s)}
        for node, tree in sorted((strays | self._nodes).items(), key=lambda at: at[1].span(at[0])):
            for rule, trace in flags.traces().items():
                pins = [] if (rule, node) in self._handled else self._pins(tree, node, trace)
                if not pins or self._build.runs(node) is False:
                    continue
                line = next(above for above in tree.ancestors(node) if isinstance(above, ast.stmt))
                if (rule, line) not in seen:
                    seen.add((rule, line))
                    is_gnu = any(map(old_dialect().search, pins))
                    help = _keep_dialect() if is_gnu else self._objection(rule, tree, node)
                    yield self._match(rule, tree, node, None, help)

    def _pins(self, tree: Tree, node: ast.expr, trace: re.Pattern[str]) -> list[str]:
        """A flag that is put together is as pinned as a literal, at the step that completes it."""

        def is_pin(text: str) -> bool:
            return bool(trace.search(text) and re.search("[-=]", text))

        text = literal(node)
        if text is not None and is_pin(f"-l{text}" if node in self._libraries else text):
            return [text]
        values = self._values_of(node)
        texts = [value for value in values if isinstance(value, Text) and value.is_known]
        traced = [text for text in texts if trace.search(text.value) and texts == values]
        if traced and literal(neighbour(tree, node, -1)) in ("-std", "--std"):
            return [text.value for text in traced]
        return [
            text.value
            for text in traced
            if text.origin.node is node
            and [v for v in made_from(text) if isinstance(v, Text) and is_pin(v.value)] == [text]
        ]

    def _unread(self) -> Iterator[Match]:
        missing = {
            value.name.lstrip(".").rpartition(".")[0] or value.name: value
            for value in made_from(*self._compiling)
            if isinstance(value, Imported) and flags.may_be_local(value.name)
            if isinstance(value.origin.node, ast.Import | ast.ImportFrom)
        }
        tree = self._build.tree
        for name, value in missing.items():
            if use := way_in(self._build, lambda whole: value in made_from(whole)):  # noqa: B023
                message = f"Compiler flags come from `{name}`, which is missing or does not parse"
                yield Match(tree.script.path, tree.span(use), message, rule="unread-build-flags")

    def _match(
        self, rule: str, tree: Tree, node: ast.expr, fix: Fix | None, help: str = ""
    ) -> Match:
        match = flag_match(self._project, self._build, tree, node, rule, flags.MESSAGES[rule], fix)
        return replace(match, help=help)


def _given(binaries: list[Binary], *arguments: str) -> list[Value]:
    return [binary.value(argument) for binary in binaries for argument in arguments]


def _overwritten(build: BuildModel) -> Iterator[Value]:
    """Lists that are replaced before anything reads them, and so can lose any flag."""
    tree = build.tree
    for display in find(ast.List, tree.root) if build.is_finished else ():
        match tree.parent(display):
            case ast.Assign([ast.Name(name)]) if len(tree.bindings(name, display)) > 1:
                read = {value for use in tree.mentions(name) for value in values_of(build, use)}
                yield from (value for value in values_of(build, display) if value not in read)


def _attribute_writes(build: BuildModel) -> Iterator[Value]:
    """What a build command gives to the extensions that it is handed."""
    tree = build.tree
    for node in tree.mentions("extra_compile_args"):
        statement = next(above for above in tree.ancestors(node) if isinstance(above, ast.stmt))
        if isinstance(node, ast.Attribute) and isinstance(
            statement, ast.Assign | ast.AugAssign | ast.Expr
        ):
            yield from values_of(build, statement.value)


def _keep_dialect() -> str:
    return _KEEP_DIALECT.format(flags.torch_standard())
