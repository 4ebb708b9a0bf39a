"""Pinned flags in the lists that reach a PyTorch extension."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import libcst as cst

from migrator.checks.builds.dialect import OLD_DIALECT, keeping_dialect
from migrator.checks.builds.editing import Display, remove_items, remove_statements, respelled
from migrator.checks.builds.flag_lists import (
    adding_statement,
    appended_in,
    has_build_command,
    holder_of,
    is_split,
    later_use,
    may_be_flag,
)
from migrator.core.fixes import Edit, Fix, Match, Note
from migrator.program.builds import flags
from migrator.program.builds.calls import COMPILE_FLAGS, LINK_FLAGS, Build, builds_in
from migrator.program.builds.flow import Flow, Step
from migrator.program.builds.values import UNKNOWN, Evaluator, is_known
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names, literal

_SHARED = (
    "An extension that does not use PyTorch takes the same flags. Give the PyTorch extension a "
    "list of its own, without this one."
)
_KEEP_DIALECT = "Give the C++ compiler `-std=gnu++20` for it. nvcc takes `-std=c++20` only."
_NO_BUILD_EXTENSION = (
    "Pass `cmdclass={'build_ext': torch.utils.cpp_extension.BuildExtension}` to `setup`, which "
    "chooses this flag, and run again."
)


@dataclass
class _Removal:
    """All that one rule takes out of one file."""

    nodes: list[cst.CSTNode] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    statements: list[cst.CSTNode] = field(default_factory=list)


def check(project: Project, module: Module) -> Iterator[Match]:
    builds = builds_in(project, module)
    if any(build.uses_torch for build in builds):
        yield from _Pins(project, module, builds).matches()


class _Pins:
    def __init__(self, project: Project, module: Module, builds: list[Build]) -> None:
        self._project = project
        self._module = module
        self._ours = ours = [build for build in builds if build.uses_torch]
        others = [build for build in builds if not build.uses_torch]
        self._compiling = [build.flow(*COMPILE_FLAGS) for build in ours]
        flows = self._compiling + [build.flow(*LINK_FLAGS) for build in ours]
        foreign = [build.flow(*COMPILE_FLAGS, *LINK_FLAGS) for build in others]
        # Whose flags `ext.extra_compile_args = ...` sets is certain only if all are of one kind.
        (foreign if others else flows).append(Flow(project, _attribute_writes(module)))
        self._nodes = {node: owner for flow in flows for node, owner in flow.nodes.items()}
        self._entries = {node: entry for flow in flows for node, entry in flow.entries.items()}
        self._foreign = {node for flow in foreign for node in flow.nodes}
        self._libraries = {node for build in ours for node in build.flow("libraries").nodes}
        self._is_managed = all(b.is_jit for b in ours) or has_build_command(project, module)
        self._removals: dict[tuple[str, Module], _Removal] = {}
        self._handled: set[tuple[str, cst.CSTNode]] = set()

    def matches(self) -> Iterator[Match]:
        yield from self._dialects()
        for owner, items, holder in self._sequences():
            for rule in flags.PINS:
                self._plan(rule, owner, items, holder)
        for (rule, owner), removal in self._removals.items():
            fix = Fix((*removal.edits, *remove_statements(owner, removal.statements)))
            for node in removal.nodes[: None if owner is self._module else 1]:
                yield self._match(rule, node, fix)
        yield from self._leftovers()
        unread = {node: name for flow in self._compiling for node, name in flow.unread.items()}
        for name, node in {name: node for node, name in unread.items()}.items():
            message = f"Compiler flags come from `{name}`, which is missing or does not parse"
            span = self._module.span(node)
            yield Match(self._module.script.path, span, message, rule="unread-build-flags")

    def _dialects(self) -> Iterator[Match]:
        for node, owner in self._nodes.items():
            if isinstance(node, cst.SimpleString) and OLD_DIALECT.search(node.value):
                edits = keeping_dialect(self._ours, owner, node)
                if edits is None:
                    continue
                self._handled.add((flags.STANDARD, node))
                is_named_again = re.search(r"\.(?:remove|index)\(.*gnu\+\+", owner.script.text)
                if edits and node not in self._foreign and not is_named_again:
                    yield self._match(flags.STANDARD, node, Fix(tuple(edits)))
                else:
                    yield self._match(flags.STANDARD, node, None, _KEEP_DIALECT)

    def _sequences(self) -> Iterator[tuple[Module, list[cst.CSTNode], cst.CSTNode]]:
        """Flags that follow each other: in a list, in `append` calls or in a string."""
        blocks = {}
        for node, owner in self._nodes.items():
            if isinstance(node, Display):
                yield owner, [element.value for element in node.elements], node
            elif isinstance(node, cst.SimpleString) and is_split(owner, node):
                yield owner, [node], node
            elif (block := holder_of(owner, node)) and not isinstance(block, Display):
                blocks[block] = owner
        for block, owner in blocks.items():
            for items in appended_in(owner, block):
                yield owner, [item for item in items if item in self._nodes], block

    def _plan(
        self, rule: str, owner: Module, items: list[cst.CSTNode], holder: cst.CSTNode
    ) -> None:
        words = [
            UNKNOWN if self._is_handled(rule, item) else self._spelling(item) for item in items
        ]
        pattern = rf"(?<!\S)(?:{flags.PINS[rule]})(?!\S)"
        blanked = re.sub(pattern, lambda m: re.sub(r"[^\n]", "\1", m[0]), "\n".join(words))
        hit = {i: rest for i, rest in enumerate(blanked.split("\n")) if "\1" in rest}
        if not hit or self._objection(rule, items[min(hit)]):
            return
        rests = {i: re.sub(r"\x01[\x01 ]*", "", rest).strip() for i, rest in hit.items()}
        doomed = [i for i, rest in rests.items() if not rest and items[i] is not holder]
        shortened = [(items[i], rest) for i, rest in rests.items() if i not in doomed]
        # Half of a flag must not stay behind in a string of several.
        is_torn = any(not re.search(pattern, words[i]) for i in hit) and bool(shortened)
        if is_torn or not all(isinstance(item, cst.SimpleString) for item, _ in shortened):
            return
        removal = self._removals.setdefault((rule, owner), _Removal())
        removal.nodes.append(items[min(hit)])
        for index in hit:
            self._handled |= {(rule, node) for node in (items[index], *items[index].children)}
        if shortened:
            # The items that go whole follow in the next pass.
            removal.edits += [respelled(owner, item, rest) for item, rest in shortened]
        elif not isinstance(holder, Display):
            removal.statements += filter(None, (adding_statement(owner, items[i]) for i in doomed))
        elif len(doomed) == len(items) and (statement := adding_statement(owner, holder)):
            removal.statements.append(statement)
        else:
            removal.edits += remove_items(owner, holder, doomed)

    def _is_handled(self, rule: str, item: cst.CSTNode) -> bool:
        return any((rule, node) in self._handled for node in (item, *item.children))

    def _spelling(self, item: cst.CSTNode) -> str:
        if (text := literal(item)) is not None and "\n" not in text:
            return f"-l{text}" if item in self._libraries else text
        match item:
            case cst.Tuple(elements=[name, cst.Element(value=value)]) if literal(name.value):
                setting = value.value if isinstance(value, cst.Integer) else literal(value)
                return f"-D{literal(name.value)}={setting}".replace("\n", " ")
            case cst.IfExp():
                choices = [self._spelling(item.body), self._spelling(item.orelse)]
                if all(re.fullmatch(flags.PINS[flags.STANDARD], text) for text in choices):
                    return choices[0]
        return UNKNOWN

    def _objection(self, rule: str, node: cst.CSTNode) -> str:
        if node in self._foreign:
            return _SHARED
        if reason := later_use(self._nodes.get(node, self._module), node):
            return reason
        return _NO_BUILD_EXTENSION if rule == flags.STANDARD and not self._is_managed else ""

    def _leftovers(self) -> Iterator[Match]:
        """Pins that are not plain items, or whose way to the compiler is not evident."""
        module = self._module
        strays = [s for s in module.find(cst.SimpleString) if s not in self._foreign]
        strays = [s for s in strays if not isinstance(module.parent(s), cst.ConcatenatedString)]
        candidates = {s: module for s in strays if may_be_flag(module, s)} | self._nodes
        seen = set()
        for node, owner in candidates.items():
            for rule, trace in flags.TRACES.items():
                if (rule, node) in self._handled or not any(map(trace.search, _texts(owner, node))):
                    continue
                line = next(a for a in owner.ancestors(node) if isinstance(a, cst.BaseStatement))
                if (rule, line) not in seen:
                    seen.add((rule, line))
                    is_gnu = any(map(OLD_DIALECT.search, _texts(owner, node)))
                    help = _KEEP_DIALECT if is_gnu else self._objection(rule, node)
                    yield self._match(rule, node, None, help)

    def _match(self, rule: str, node: cst.CSTNode, fix: Fix | None, help: str = "") -> Match:
        owner = self._nodes.get(node, self._module)
        notes = []
        if owner is not self._module:
            notes.append(Note(owner.script.path, owner.span(node).start, "the flag is here"))
            node = self._entries[node]
        path, span = self._module.script.path, self._module.span(node)
        return Match(path, span, flags.MESSAGES[rule], fix, help, tuple(notes), rule)


def _texts(module: Module, node: cst.CSTNode) -> Sequence[str]:
    """A flag that is put together from constants is as pinned as a literal."""
    if (text := literal(node)) is not None:
        return [text] if "-" in text or "=" in text or _follows_option(module, node) else []
    is_built = isinstance(node, cst.FormattedString | cst.BinaryOperation | cst.Call)
    if not is_built or not re.search(r"\+\+[{%'\"]", module.text(node)):
        return []
    evaluator = Evaluator(Names.of(module))
    values = evaluator.texts(node)
    return values if all(map(is_known, values)) and not evaluator.is_list(node) else []


def _follows_option(module: Module, node: cst.CSTNode) -> bool:
    before = module.script.text[: module.span(node).start]
    return bool(re.search(r"""-std["'],\s*\Z""", before[-200:]))


def _attribute_writes(module: Module) -> Iterator[Step]:
    for node in module.find(cst.Attribute):
        if node.attr.value == "extra_compile_args":
            above = (a for a in module.ancestors(node) if isinstance(a, cst.BaseSmallStatement))
            statement = next(above, None)
            if isinstance(statement, cst.Assign | cst.AugAssign | cst.Expr):
                yield Step(module, statement.value)
