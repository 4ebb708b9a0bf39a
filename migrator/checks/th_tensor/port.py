"""The replacements and obstacles of one extension, and how nested replacements become edits."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from migrator.core.fixes import Change, Edit, Fix, NeedsHelper, NeedsInclude, Span, Unfixable
from migrator.rule.editing import Part, copied, delete_statement, needs_parentheses
from migrator.rule.helpers import helpers_in
from migrator.syntax.cxx.unit import Unit

_NEW_WORD = re.compile(r"(?:\.|::)(\w+)")


class TensorPort:
    def __init__(self) -> None:
        self.obstacles: dict[Unit, dict[Span, str]] = defaultdict(dict)
        self._replacements: dict[Unit, dict[Span, Sequence[Part]]] = defaultdict(dict)

    @contextmanager
    def guarded(self, unit: Unit, span: Span) -> Iterator[None]:
        try:
            yield
        except Unfixable as reason:
            self.obstacles[unit].setdefault(span, str(reason))

    def replace(self, unit: Unit, span: Span, *parts: Part) -> None:
        """The old pieces among `parts` get the replacements that lie within them."""
        copied(unit, span)
        macro = unit.macro_at(span.start)
        for word in _NEW_WORD.findall(" ".join(part for part in parts if isinstance(part, str))):
            if macro is not None and word in (macro.parameters or ()):
                raise Unfixable(f"The new code says `{word}`. Rename that parameter of the macro.")
        self._replacements[unit][span] = parts

    def wrap(self, unit: Unit, span: Span, before: str, after: str) -> None:
        """Puts text around what `span` becomes."""
        self.replace(unit, span, before, *self._replacements[unit].get(span, [span]), after)

    def delete_statement(self, unit: Unit, span: Span) -> None:
        edit = delete_statement(unit, span)
        self.replace(unit, Span(edit.start, edit.end), edit.text)

    def new_texts(self) -> Iterator[tuple[Unit, Span, str]]:
        """For each replacement, what it writes beside the old pieces that it keeps."""
        for unit, replacements in self._replacements.items():
            for span, parts in replacements.items():
                yield unit, span, "".join(part for part in parts if isinstance(part, str))

    def fix(self) -> Fix:
        changes: list[Change] = []
        for unit, replacements in self._replacements.items():
            renderer = _Renderer(unit, replacements)
            needs: dict[str, Change] = {}
            for span in renderer.outermost(Span(0, len(unit.text))):
                text = renderer.replacement(span)
                changes.append(Edit(unit.path, *span, text))
                if "at::" in text:
                    needs.setdefault("", NeedsInclude(unit.path, span.start, "ATen/ATen.h"))
                for helper in helpers_in(text):
                    needs.setdefault(helper, NeedsHelper(unit.path, span.start, helper))
            changes += needs.values()
        return Fix(tuple(changes))


def receiver(unit: Unit, span: Span) -> list[Part]:
    """`span` as it must be written before a dot."""
    return ["(", span, ")"] if needs_parentheses(unit, span) else [span]


class _Renderer:
    def __init__(self, unit: Unit, replacements: dict[Span, Sequence[Part]]) -> None:
        self._unit = unit
        self._replacements = replacements
        self._spans = sorted(replacements, key=lambda span: (span.start, -span.end))

    def outermost(self, within: Span, besides: Span | None = None) -> Iterator[Span]:
        position = within.start
        for span in self._spans[bisect_left(self._spans, position, key=lambda s: s.start) :]:
            if span.start >= within.end:
                break
            if span.start >= position and span.end <= within.end and span != besides:
                yield span
                position = span.end

    def replacement(self, span: Span) -> str:
        parts = self._replacements[span]
        text = "".join(p if isinstance(p, str) else self._piece(p, span) for p in parts)
        kept = [part for part in parts if isinstance(part, Span)]
        for comment in self._unit.comments:
            if span.covers(comment) and not any(piece.covers(comment) for piece in kept):
                written = self._unit.slice(comment)
                if written not in text:
                    text += f" /* {written[2:].replace('*/', '').strip()} */"
        return text

    def _piece(self, piece: Span, around: Span) -> str:
        text, position = "", piece.start
        for span in self.outermost(piece, besides=around):
            text += self._unit.text[position : span.start] + self.replacement(span)
            position = span.end
        return text + self._unit.text[position : piece.end]
