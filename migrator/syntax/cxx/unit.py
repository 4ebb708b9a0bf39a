"""One parsed file. Everything is computed on first use.

tree-sitter never sees a directive. It gets *views*: text of the file's own length in which the
directives are blank, so a node's offsets are the file's. One view holds all `#if` branches that are
whole statements. A conditional that splits a statement gets a view for each branch, and each
`#define` body is parsed by itself.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrator.core.fixes import Span
from migrator.core.memo import Remembering, cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.sources.source import Source
from migrator.syntax.cxx import parsing
from migrator.syntax.cxx.bare_macros import bare_macros, for_parser
from migrator.syntax.cxx.block_macros import as_blocks
from migrator.syntax.cxx.conditions import (
    ANY_BUILD,
    ANY_TOOLKIT,
    Compilation,
    target_passes,
    value_of,
)
from migrator.syntax.cxx.lexical import BOUNDARY, WORD, blanked, skip_space_back, word_offsets
from migrator.syntax.cxx.masking import mask
from migrator.syntax.cxx.preprocessor import Branch, Directives, Macro, scan_directives

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

    from migrator.syntax.cxx.calls import Name

_SCANS_BEFORE_INDEX = 40
_MACRO_WRAPPER = "void _(){"
_WHOLE_WORD = lazy_regex(r"\w+", re.ASCII)
_PASTING = lazy_regex(r"\s*##\s*|#\s*")
_LAST_STATEMENT = lazy_regex(r"(;\s*\w+)\s(?=\s*\})")
"""A parameter that stands for a block's last statements, and so has no semicolon."""
_CONTAINERS = ("translation_unit", "declaration_list", "field_declaration_list")
_Choices = tuple[Branch, ...]


class Unit(Remembering):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.path: Path = source.path
        self.text = source.text
        self.names: dict[tuple[str, int], Name] = {}
        """A cache for `calls.Name`."""
        self._occurrences: dict[str, list[int]] = {}
        self._is_indexed = False

    def forget(self) -> None:
        super().forget()
        self.names.clear()

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word, those in comments too: a cheap test for whether a name can occur."""
        return frozenset(WORD.findall(self.text))

    @cached_property
    def _masked(self) -> tuple[str, list[Span]]:
        return mask(self.text)

    @cached_property
    def code(self) -> str:
        """The text without comments and literals' contents; directives are still there."""
        return self._masked[0]

    @property
    def comments(self) -> list[Span]:
        return self._masked[1]

    @cached_property
    def directives(self) -> Directives:
        return scan_directives(self.text, self.code)

    @cached_property
    def macro_names(self) -> frozenset[str]:
        return frozenset(macro.name for macro in self.directives.macros)

    def slice(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def spelling(self, span: Span) -> str:
        """The code of `span` on one line, without comments."""
        return " ".join(self.code[span.start : span.end].split())

    def text_of(self, node: "Node | None") -> str:
        return self.spelling(parsing.span_of(node)) if node else ""

    @remembered
    def findall(self, pattern: re.Pattern[str], word: str) -> list[Any]:
        """`pattern.findall` on the code, for a pattern that begins with `word`."""
        return pattern.findall(self.code) if word in self.words else []

    def occurrences(self, name: str) -> list[int]:
        """Where `name` stands in code or in a macro body."""
        if name not in self.words:
            return []
        if name not in self._occurrences:
            self._occurrences[name] = list(filter(self.is_code, self._offsets_of(name)))
        return self._occurrences[name]

    def occurrences_in(self, span: Span, name: str) -> list[int]:
        offsets = self.occurrences(name)
        return offsets[bisect_left(offsets, span.start) : bisect_left(offsets, span.end)]

    def macro_at(self, offset: int) -> Macro | None:
        index = bisect_right(self._macro_bounds, offset)
        return self.directives.macros[index // 2] if index % 2 else None

    def may_compile(self, offset: int, compilation: Compilation) -> bool:
        """The one test of `#if`. The methods below are the questions that are often put to it."""
        around = self.directives.branches_at(offset)
        return not around or self._dead_branches(compilation).isdisjoint(around)

    def is_disabled(self, offset: int) -> bool:
        """No build compiles it, as under `#if 0`."""
        return not self.may_compile(offset, ANY_BUILD)

    def is_for_old_torch(self, offset: int) -> bool:
        old = self._old_branches
        return bool(old) and not old.isdisjoint(self.directives.branches_at(offset))

    def is_live(self, offset: int) -> bool:
        """Current PyTorch may compile it with some toolkit, so every fix has to allow for it."""
        return self.may_compile(offset, ANY_TOOLKIT)

    def is_for_target(self, offset: int, passes: Sequence[Compilation] = ()) -> bool:
        """The target's toolkit may compile it as C++ or CUDA, so it can be a blocker."""
        return not self.directives.branches_at(offset) or any(
            self.may_compile(offset, known) for known in passes or target_passes()
        )

    def conditions_at(self, offset: int) -> list[str]:
        """The `#if` conditions that a build with current PyTorch still has to decide."""
        conditions = self.directives.conditions_at(offset)
        return [test for test in conditions if not value_of(test, ANY_TOOLKIT)]

    def view(self, offset: int) -> str:
        """Masked text without directives, in which `offset` is live."""
        if bisect_right(self._macro_bounds, offset) % 2:
            return self._macro_view
        return self._view(self._choices(offset)) if self._alternatives else self._without_directives

    def bare_macro_before(self, offset: int) -> Span | None:
        """The macro with no semicolon that the statement at `offset` follows."""
        view = self.view(offset)
        return self._bare_macros(view).get(skip_space_back(view, offset))

    def tree(self, offset: int) -> "Tree":
        macro = self.macro_at(offset)
        return self._macro_tree(macro) if macro else self._tree(self._choices(offset))

    @property
    def main_tree(self) -> "Tree":
        return self._tree(())

    def node_around(self, span: Span) -> "Node | None":
        return self.tree(span.start).root_node.named_descendant_for_byte_range(*span)

    def node_at(self, span: Span) -> "Node | None":
        """The node that covers exactly `span`, if the parser saw one there."""
        node = self.node_around(span)
        return node if node is not None and node.byte_range == span else None

    def parses_around(self, offset: int) -> bool:
        """Whether the outermost statement or declaration at `offset` has no syntax error."""
        root = self.tree(offset).root_node
        node = root.descendant_for_byte_range(offset, offset) if root.has_error else None
        for around in [node, *parsing.ancestors(node)] if node else []:
            if around.is_error:
                return False
            if around.type in _CONTAINERS:
                break
            if around.has_error:
                return False
        return True

    def is_code(self, offset: int) -> bool:
        is_directive = bisect_right(self._directive_bounds, offset) % 2
        return not is_directive or self.macro_at(offset) is not None

    @cached_property
    def _directive_bounds(self) -> list[int]:
        """Starts and ends in turn, so that an offset inside comes after an odd number of them."""
        return [bound for line in self.directives.lines for bound in line]

    @cached_property
    def _macro_bounds(self) -> list[int]:
        return [bound for macro in self.directives.macros for bound in macro.body]

    def _offsets_of(self, word: str) -> Sequence[int]:
        """Most files are asked for a few words only, and an index costs as much as many scans."""
        self._is_indexed |= len(self._occurrences) >= _SCANS_BEFORE_INDEX or len(word) < 3
        if self._is_indexed:
            return self._offsets_by_word.get(word, ())
        return word_offsets(self.code, word)

    @cached_property
    def _offsets_by_word(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for word in _WHOLE_WORD.finditer(self.code):
            offsets[word[0]].append(word.start())
        return offsets

    @remembered
    def _dead_branches(self, compilation: Compilation) -> set[Branch]:
        return {
            branch
            for branch in self.directives.branches
            if any(value_of(test, compilation) == 0 for test in branch.conditions)
        }

    @cached_property
    def _old_branches(self) -> set[Branch]:
        return self._dead_branches(ANY_TOOLKIT) - self._dead_branches(ANY_BUILD)

    @cached_property
    def _without_directives(self) -> str:
        return blanked(self.code, self.directives.lines)

    @cached_property
    def _alternatives(self) -> dict[Branch, Branch]:
        """For each branch that cannot share a view with its siblings, the one shown by default."""
        alternatives: dict[Branch, Branch] = {}
        for branch in self.directives.branches:
            siblings = branch.siblings
            if branch is not siblings[0] or len(siblings) == 1:
                continue
            if all(_stands_alone(self._without_directives[b.start : b.end]) for b in siblings):
                continue
            live = (b for b in siblings if b not in self._dead_branches(ANY_TOOLKIT))
            alternatives |= dict.fromkeys(siblings, next(live, branch))
        return alternatives

    def _choices(self, offset: int) -> _Choices:
        if not (defaults := self._alternatives):
            return ()
        return tuple(b for b in self.directives.branches_at(offset) if defaults.get(b, b) is not b)

    @remembered
    def _view(self, choices: _Choices) -> str:
        chosen = {sibling: branch for branch in choices for sibling in branch.siblings}
        hidden = [
            Span(branch.start, min(branch.end, len(self.code)))
            for branch, default in self._alternatives.items()
            if chosen.get(branch, default) is not branch
        ]
        return blanked(self._without_directives, sorted(hidden))

    @remembered
    def _tree(self, choices: _Choices) -> "Tree":
        return parsing.parse(self._for_parser(self._view(choices)))

    @remembered
    def _for_parser(self, view: str) -> str:
        macros = self._bare_macros(view).values()
        return as_blocks(for_parser(view, self.text, macros))

    @remembered
    def _bare_macros(self, view: str) -> dict[int, Span]:
        """By where they end."""

        bodies = ((m.name, self.spelling(m.body)) for m in self.directives.macros)
        statements = {name for name, body in bodies if body.endswith((";", "{", "}"))}
        return {macro.end: macro for macro in bare_macros(view, self.text, statements)}

    @cached_property
    def _macro_view(self) -> str:
        pieces = []
        position = 0
        for macro in self.directives.macros:
            start, end = macro.body
            if start < end:
                pieces += [BOUNDARY.rjust(start - position), self.code[start:end], BOUNDARY]
                position = end + 1
        return "".join(pieces).ljust(len(self.code))

    @remembered
    def _macro_tree(self, macro: Macro) -> "Tree":
        body = self._for_parser(self._macro_view)[macro.body.start : macro.body.end]
        body = _LAST_STATEMENT.sub(r"\1;", _PASTING.sub(_as_identifier, body))
        return parsing.parse(f"{_MACRO_WRAPPER}{body};}}", macro.body.start - len(_MACRO_WRAPPER))


def _as_identifier(operator: re.Match[str]) -> str:
    """`a ## b` and `#a` parse as one name; `, ##__VA_ARGS__` does too."""
    return "_" * len(operator.group())


def _stands_alone(code: str) -> bool:
    code = code.strip()
    balanced = code.count("{") == code.count("}") and code.count("(") == code.count(")")
    return not code or (balanced and code.endswith((";", "}")) and not code.startswith("else"))
