"""Pinned flags in the lists that reach a PyTorch extension."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import libcst as cst

from migrator.builds import flags
from migrator.builds.calls import COMPILE_FLAGS, LINK_FLAGS, Build, builds_in
from migrator.builds.editing import Display, remove_items, remove_statements, respelled
from migrator.builds.flow import Flow, Step
from migrator.builds.gpus import arch_lists, is_for_this_gpu
from migrator.builds.names import Names, last_name, literal
from migrator.builds.values import UNKNOWN, Evaluator, is_known
from migrator.cxx.project import Project
from migrator.fixes import Edit, Fix, Match, Note
from migrator.python.module import Module

_NOT_FLAGS = re.compile(r"print|warn\w*|info|debug|error|exit|\w*(Error|Exception)|replace|remove")
_SHARED = (
    "An extension that does not use PyTorch takes the same flags. Give the PyTorch extension a "
    "list of its own, without this one."
)
_BY_POSITION = r"""(\[["']\w+["']\])?(\[\s*[-\d:]|\.(remove|index|pop)\((?!["']\w))"""
_PICKED_FROM = "The script picks from this list later. Remove the flag, and adjust that code."
_AS_VALUE = r"""(-Xcompiler|--compiler-options)["']\s*(\]\s*\+\s*|,\s*["'][ ,]["']\.join\()"""
_OPTION_NEEDS_IT = "`-Xcompiler` takes its value from this list. Remove the option with the flag."
_ONE_GPU_ONLY = re.compile(r"(sm|compute)_\d+[af]\b")
_DROPPED_GPU = re.compile(r"(sm|compute)_([1-6]\d|7[0-2])\b")
_KEEP_THE_OTHERS = (
    "Remove only those below 7.5. PyTorch adds no architectures beside one like `sm_90a`."
)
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
    if builds:
        yield from arch_lists(project, module)


class _Pins:
    def __init__(self, project: Project, module: Module, builds: list[Build]) -> None:
        self._project = project
        self._module = module
        ours = [build for build in builds if build.uses_torch]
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
        self._is_managed = all(b.is_jit for b in ours) or _has_build_command(project, module)
        self._keeps_an_architecture = any(
            _ONE_GPU_ONLY.search(literal(node) or "") for node in self._nodes
        )
        self._removals: dict[tuple[str, Module], _Removal] = {}
        self._handled: set[tuple[str, cst.CSTNode]] = set()

    def matches(self) -> Iterator[Match]:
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

    def _sequences(self) -> Iterator[tuple[Module, list[cst.CSTNode], cst.CSTNode]]:
        """Flags that follow each other: in a list, in `append` calls or in a string."""
        blocks = {}
        for node, owner in self._nodes.items():
            parent = owner.parent(node)
            if isinstance(node, Display):
                yield owner, [element.value for element in node.elements], node
            elif isinstance(node, cst.SimpleString) and _is_split(owner, node):
                yield owner, [node], node
            elif isinstance(parent, cst.Arg) and (statement := _adding_statement(owner, node)):
                blocks[list(owner.ancestors(statement))[1]] = owner
        for block, owner in blocks.items():
            added = [_appended(line) for line in block.children]
            for target in dict.fromkeys(owner.text(pair[0]) for pair in added if pair):
                items = [pair[1] for pair in added if pair and owner.text(pair[0]) == target]
                yield owner, [item for item in items if item in self._nodes], block

    def _plan(
        self, rule: str, owner: Module, items: list[cst.CSTNode], holder: cst.CSTNode
    ) -> None:
        words = [self._spelling(item) for item in items]
        pattern = rf"(?<!\S)(?:{flags.PINS[rule]})(?!\S)"
        blanked = re.sub(pattern, lambda m: re.sub(r"[^\n]", "\1", m[0]), "\n".join(words))
        hit = {i: rest for i, rest in enumerate(blanked.split("\n")) if "\1" in rest}
        if not hit or self._objection(rule, items[min(hit)]):
            return
        if rule == flags.ARCHITECTURE and is_for_this_gpu(self._project, owner, items[min(hit)]):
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
            removal.statements += filter(None, (_adding_statement(owner, items[i]) for i in doomed))
        elif len(doomed) == len(items) and (statement := _adding_statement(owner, holder)):
            removal.statements.append(statement)
        else:
            removal.edits += remove_items(owner, holder, doomed)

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
        if rule == flags.ARCHITECTURE and self._keeps_an_architecture:
            return _KEEP_THE_OTHERS
        if reason := _later_use(self._nodes.get(node, self._module), node):
            return reason
        is_replaced = rule in (flags.STANDARD, flags.ARCHITECTURE)
        return _NO_BUILD_EXTENSION if is_replaced and not self._is_managed else ""

    def _leftovers(self) -> Iterator[Match]:
        """Pins that are not plain items, or whose way to the compiler is not evident."""
        module = self._module
        strays = [s for s in module.find(cst.SimpleString) if s not in self._foreign]
        candidates = {s: module for s in strays if _may_be_flag(module, s)} | self._nodes
        seen = set()
        for node, owner in candidates.items():
            for rule, trace in flags.TRACES.items():
                if (rule, node) in self._handled or not any(map(trace.search, _texts(owner, node))):
                    continue
                if rule == flags.ARCHITECTURE and is_for_this_gpu(self._project, owner, node):
                    continue
                is_needed = rule == flags.ARCHITECTURE and self._keeps_an_architecture
                if is_needed and not any(map(_DROPPED_GPU.search, _texts(owner, node))):
                    continue
                line = next(a for a in owner.ancestors(node) if isinstance(a, cst.BaseStatement))
                if (rule, line) not in seen:
                    seen.add((rule, line))
                    yield self._match(rule, node, None, self._objection(rule, node))

    def _match(self, rule: str, node: cst.CSTNode, fix: Fix | None, help: str = "") -> Match:
        owner = self._nodes.get(node, self._module)
        notes = []
        if owner is not self._module:
            notes.append(Note(owner.script.path, owner.span(node).start, "the flag is here"))
            node = self._entries[node]
        path, span = self._module.script.path, self._module.span(node)
        return Match(path, span, flags.MESSAGES[rule], fix, help, tuple(notes), rule)


def _later_use(module: Module, item: cst.CSTNode) -> str:
    """Why `flags[1:]` or the like would mean something else without the item, if it would."""
    statement = next((a for a in module.ancestors(item) if isinstance(a, cst.Assign)), None)
    name = last_name(statement.targets[0].target) if statement else ""
    if statement is None or not name:
        return ""
    if re.search(rf"{name}(?<!\w{name}){_BY_POSITION}", module.script.text):
        return _PICKED_FROM
    items = statement.value.elements if isinstance(statement.value, Display) else ()
    if not items or items[0].value is not item:
        return ""
    option = re.search(rf"{_AS_VALUE}{name}\b", module.script.text)
    return _OPTION_NEEDS_IT if option and (len(items) == 1 or "+" in option[2]) else ""


def _has_build_command(project: Project, module: Module) -> bool:
    """Whether `BuildExtension` is used here, or one import away."""
    own = module.script
    return "BuildExtension" in own.text or any(
        "BuildExtension" in other.text
        and (_imports(own.text, other.path.stem) or _imports(other.text, own.path.stem))
        for other in project.python_around(own.path)
    )


def _imports(text: str, name: str) -> bool:
    pattern = rf"(?m)^\s*(from|import)\s+[\w.]*\b{re.escape(name)}\b"
    return bool(re.search(pattern, text))


def _texts(module: Module, node: cst.CSTNode) -> Sequence[str]:
    """A flag that is put together from constants is as pinned as a literal."""
    if (text := literal(node)) is not None:
        return [text] if "-" in text or "=" in text or _follows_option(module, node) else []
    is_built = isinstance(node, cst.FormattedString | cst.BinaryOperation | cst.Call)
    if not is_built or not re.search(r"(sm_|compute_|\+\+)[{%'\"]", module.text(node)):
        return []
    evaluator = Evaluator(Names.of(module))
    values = evaluator.texts(node)
    return values if all(map(is_known, values)) and not evaluator.is_list(node) else []


def _follows_option(module: Module, node: cst.CSTNode) -> bool:
    before = module.script.text[: module.span(node).start]
    return bool(re.search(r"""-(std|arch|code|architecture)["'],\s*\Z""", before[-200:]))


def _may_be_flag(module: Module, node: cst.SimpleString) -> bool:
    return not isinstance(module.parent(node), cst.Expr | cst.ConcatenatedString) and not any(
        isinstance(above, cst.Comparison | cst.Raise | cst.Assert)
        or (isinstance(above, cst.Call) and _NOT_FLAGS.fullmatch(last_name(above.func)))
        for above in module.ancestors(node)
    )


def _attribute_writes(module: Module) -> Iterator[Step]:
    for node in module.find(cst.Attribute):
        if node.attr.value == "extra_compile_args":
            above = (a for a in module.ancestors(node) if isinstance(a, cst.BaseSmallStatement))
            statement = next(above, None)
            if isinstance(statement, cst.Assign | cst.AugAssign | cst.Expr):
                yield Step(module, statement.value)


def _is_split(module: Module, string: cst.SimpleString) -> bool:
    call = list(module.ancestors(string))[1]
    return (
        isinstance(call, cst.Call)
        and last_name(call.func) == "split"
        and len(call.args) == isinstance(module.parent(string), cst.Arg)
    )


def _appended(line: cst.CSTNode) -> tuple[cst.CSTNode, cst.CSTNode] | None:
    """The list and the item of `list.append(item)`."""
    match line:
        case cst.SimpleStatementLine(
            body=[cst.Expr(value=cst.Call(func=cst.Attribute() as method, args=[item]))]
        ) if method.attr.value == "append":
            return method.value, item.value
    return None


def _adding_statement(module: Module, value: cst.CSTNode) -> cst.CSTNode | None:
    """The statement that does nothing but add `value` to a list."""
    match list(module.ancestors(value))[:3]:
        case [cst.AugAssign(operator=cst.AddAssign()) as statement, *_]:
            return statement
        case [cst.Arg(), cst.Call(func=method), cst.Expr() as expression]:
            is_adder = last_name(method) == ("extend" if isinstance(value, cst.List) else "append")
            return expression if is_adder else None
    return None
