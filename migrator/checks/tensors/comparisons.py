"""A comparison gave uint8 until 1.2, and code counted with it, subtracted it and read its bytes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.checks.tensors import bool_uses, masks, vocabulary
from migrator.checks.tensors.flow import Flow, TensorUse
from migrator.checks.tensors.preconditions import comparison_signs
from migrator.core.fixes import Edit, Fix, Match, Note, Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.program.cxx import variables
from migrator.program.cxx.control_flow import body_at
from migrator.program.dtypes import (
    BITWISE_PROMOTION,
    BOOL_COMPARISONS,
    PREDICATES,
    Dtype,
)
from migrator.program.written_for import written_for
from migrator.rule import editing
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, with_parentheses
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.program.cxx.dtypes.model import Dtypes

_CONVERT = "Convert it with `.to(at::kByte)`."


@lazy_dataclass(frozen=True)
class _BoolTensor:
    """A tensor that is bool now: a comparison, or what is made of such tensors alone."""

    name: Name
    span: Span
    origin: Span
    """The comparison in the file that is examined."""
    uses: list[TensorUse]


def changed_by_bool(file: File, flow: Flow) -> Iterator[Match]:
    yield from _Bools(file, flow).matches()


class _Bools:
    def __init__(self, file: File, flow: Flow) -> None:
        self._unit, self._types, self._flow = file.unit, file.types, flow
        self.memo = flow.memo
        self._written = written_for(file.project, file.unit)
        self._is_old = bool(self._written.is_before(BOOL_COMPARISONS))
        self._values: dict[tuple[Unit, Span], _BoolTensor] = {}
        self._operands: dict[tuple[Unit, Span], bool] = {}
        """Where a bool arrives, and whether nothing else does."""
        for name, span in _comparisons(file):
            self._add(name, span, span, is_alone=True)
        known = 0
        while known < (known := len(self._values)):
            for value in list(self._values.values()):
                for use in value.uses:
                    self._derive(value, use)

    @cached_property
    def _dtypes(self) -> "Dtypes":
        """Few files need it, so it is loaded late."""
        from migrator.program.cxx.dtypes.model import Dtypes

        return Dtypes.of_project(self._flow.project, self._written)

    def matches(self) -> Iterator[Match]:
        for value in self._values.values():
            if raw := next(filter(bool_uses.reads_bytes, value.uses), None):
                yield self._read_as_bytes(value, raw)
                continue
            for use in value.uses:
                found = (check(value, use) for check in (self._sum, self._refused, self._widened))
                if match := next(filter(None, found), None):
                    yield match

    def _uses(self, name: Name, span: Span) -> list[TensorUse]:
        return masks.same_type(self._flow, self._flow.of_result(name, span))

    def _is_chosen(self, name: Name) -> bool:
        """Whether a `?:` from this statement on may give another tensor in this one's place."""
        unit = name.unit
        body = body_at(unit, name.offset) or name.span
        last = self._last_choice(unit, body)
        return last > unit.code.rfind(";", 0, name.offset)

    @remembered
    def _last_choice(self, unit: Unit, body: Span) -> int:
        offset = body.end
        while (offset := unit.code.rfind("?", body.start, offset)) >= 0:
            node = unit.node_around(Span(offset, offset + 1))
            sides = [node and node.child_by_field_name(f) for f in ("consequence", "alternative")]
            if {side and self._types.of(unit, span_of(side)) for side in sides} <= {TENSOR, None}:
                break
        return offset

    def _add(self, name: Name, span: Span, origin: Span, *, is_alone: bool) -> None:
        if (name.unit, span) in self._values:
            return
        uses = self._uses(name, span)
        is_alone = (
            is_alone and not any(map(bool_uses.is_reassigned, uses)) and not self._is_chosen(name)
        )
        uses = bool_uses.until_recomputed(masks.current(uses))
        kept = self._kept(name.unit, span, uses)
        value = _BoolTensor(name, span, origin, [*uses, *kept])
        self._values[name.unit, span] = value
        for use in uses:
            self._operands[use.name.unit, use.span] = is_alone and not use.chain
        for use in kept:
            self._operands[use.name.unit, use.span] = self._is_bool(use)

    def _kept(self, unit: Unit, span: Span, known: list[TensorUse]) -> list[TensorUse]:
        """The further uses, through a member, a global or a function's result."""
        places = [(unit, span), *((use.name.unit, use.span) for use in known)]
        found = (u for at in places for u in masks.after_keeping(self._flow, at[0], at[1].start))
        uses = masks.same_type(self._flow, tuple(dict.fromkeys(found)))
        further = (use for use in uses if (use.name.unit, use.span) not in places)
        # Old code gets uint8 back where it compares, whatever else the holder may be given.
        return [use for use in further if self._is_old or self._is_bool(use)]

    def _is_bool(self, use: TensorUse) -> bool:
        return self._dtypes.of(use.name.unit, use.span) is Dtype.BOOL

    def _derive(self, value: _BoolTensor, use: TensorUse) -> None:
        symbol, result, other = bool_uses.applied(use)
        unit = use.name.unit
        is_alone = self._operands[unit, use.span]
        is_copied = use.word in vocabulary.LIKES and use.is_subject and other is None
        is_reduced = use.word in ("any", "all") and use.is_subject
        if symbol == "~" or is_copied or is_reduced:
            self._add(use.name, result, value.origin, is_alone=is_alone)
        elif use.word in ("cat", "stack") and self._dtypes.of(unit, result) is Dtype.BOOL:
            self._add(use.name, result, value.origin, is_alone=True)
        elif symbol in ("&", "|", "^", "*") and other and (unit, other) in self._operands:
            is_alone = is_alone and self._operands[unit, other]
            self._add(use.name, result, value.origin, is_alone=is_alone)

    def _read_as_bytes(self, value: _BoolTensor, raw: TensorUse) -> Match:
        message = "this comparison gives bool now, and reading it as uint8 throws"
        notes = raw.notes("read as uint8 here")
        uses = self._uses(value.name, value.span)
        others = (use for use in uses if not bool_uses.reads_bytes(use) and not masks.is_mask(use))
        if obstacle := next((use for use in others if not bool_uses.is_neutral(use)), None):
            notes += (obstacle.name.note("this use may need bool"),)
            cure = "Read it with `data_ptr<bool>()`, or keep a copy made by `.to(at::kByte)`."
            return self._match(value, value.origin, message, [], cure, notes)
        unit = value.name.unit
        edits = masks.converted(unit, with_parentheses(unit, value.span), "kByte")
        return self._match(value, value.origin, message, edits, _CONVERT, notes)

    def _sum(self, value: _BoolTensor, use: TensorUse) -> Match | None:
        """`+` on two bools is a logical or, which code for a newer PyTorch may mean."""
        symbol, result, other = bool_uses.applied(use)
        unit = use.name.unit
        is_pair = other and other.start > use.span.start and (unit, other) in self._operands
        if symbol not in ("+", "+=") or not is_pair or self._written.oldest >= BOOL_COMPARISONS:
            return None
        if symbol == "+":
            uses = list(self._uses_of_sum(use.name, result))
            if (holder := variables.assigned_to(unit, result)) and holder.word == use.name.word:
                uses = [later for later in uses if later.span != result] or uses
        else:
            uses = [later for later in value.uses if bool_uses.applied(later)[0] != "+="]
        if all(map(bool_uses.needs_only_truth, uses)) and (
            symbol == "+" or self._operands[unit, use.span]
        ):
            return None
        is_counted = self._is_old or any(map(bool_uses.needs_count, uses))
        is_fixed = symbol == "+" and self._operands[unit, use.span] and is_counted
        return self._match(
            value,
            result if unit is self._unit else value.origin,
            "`+` on two comparisons counted until PyTorch 1.2, and is a logical or now",
            masks.converted(unit, use.span, "kByte") if is_fixed else [],
            "To count, convert the first with `.to(at::kByte)`. For a logical or, write `|`.",
            use.notes("added here") if use.chain else (),
        )

    def _uses_of_sum(self, name: Name, span: Span) -> Iterator[TensorUse]:
        pending, seen = [(name, span)], {(name.unit, span)}
        for name, span in pending:
            for use in self._uses(name, span):
                symbol, result, other = bool_uses.applied(use)
                if symbol != "+" or not other or (use.name.unit, other) not in self._operands:
                    yield use
                elif (use.name.unit, result) not in seen:
                    seen.add((use.name.unit, result))
                    pending.append((use.name, result))

    def _refused(self, value: _BoolTensor, use: TensorUse) -> Match | None:
        """Arithmetic that bool does not have."""
        symbol, result, other = bool_uses.applied(use)
        unit = use.name.unit
        operand = unit.spelling(other) if other else ""
        is_changed = other is not None and other.start > use.span.start
        edits: list[Edit] = []
        if symbol == "-" and operand == "1" and not is_changed and self._is_truth(use, result):
            edits = [editing.replace(unit, Span(result.start, use.span.start), "~")]
        elif symbol == "-" or (symbol == "-=" and not is_changed) or bool_uses.refuses_bool(use):
            edits = masks.converted(unit, use.span, "kByte")
        elif self._is_old and bool_uses.is_filled_past_one(use):
            symbol = "fill"
        elif not is_changed or not bool_uses.stores_number(symbol, operand):
            return None
        what = use.word or symbol.replace("fill", "=")
        effect = "stores only 0 or 1 in" if symbol == "fill" else "throws on"
        return self._match(
            value,
            value.origin,
            f"this comparison gives bool now, and `{what}` {effect} a bool tensor",
            edits if self._operands[unit, use.span] else [],
            "Use `~` to invert it. For arithmetic, convert it with `.to(at::kByte)`.",
            use.notes(f"`{what}` is applied here"),
        )

    def _widened(self, value: _BoolTensor, use: TensorUse) -> Match | None:
        """With a number, uint8 stayed uint8 and could be a mask. Bool becomes int64 or float."""
        symbol, _, other = bool_uses.applied(use)
        unit = use.name.unit
        if symbol not in ("+", "*", "/", "%", "&", "|", "^") or not other:
            return None
        if not self._is_old:
            is_inverted = symbol == "^" and unit.spelling(other) == "1"
            return self._inverted(value, use, other) if is_inverted else None
        if self._dtypes.is_tensor(unit, other) or not self._dtypes.of(unit, other):
            return None
        message = f"this comparison gives bool now, and `{symbol}` with a number no longer uint8"
        edits = masks.converted(unit, use.span, "kByte") if self._operands[unit, use.span] else []
        notes = use.notes(f"`{symbol}` is applied here")
        return self._match(value, value.origin, message, edits, _CONVERT, notes)

    def _inverted(self, value: _BoolTensor, use: TensorUse, one: Span) -> Match | None:
        """`__xor__(1)` gave a mask until it began to throw, and `true` suits uint8 and bool."""
        if self._written.is_before(BITWISE_PROMOTION) is False or not self._written.is_certain:
            return None
        message = "this comparison gives bool now, and `^` with 1 makes int64 of it"
        edits, notes = [editing.replace(use.name.unit, one, "true")], use.notes("inverted here")
        return self._match(value, value.origin, message, edits, "Use `~` to invert it.", notes)

    def _is_truth(self, use: TensorUse, result: Span) -> bool:
        uses = self._uses(use.name, result)
        return all(
            bool_uses.needs_only_truth(later) or bool_uses.is_neutral(later) for later in uses
        )

    def _match(
        self,
        value: _BoolTensor,
        span: Span,
        message: str,
        edits: list[Edit],
        cure: str,
        notes: tuple[Note, ...],
    ) -> Match:
        if self._is_old and not edits:  # every use was written for uint8
            edits = masks.converted(self._unit, with_parentheses(self._unit, value.origin), "kByte")
        fix = Fix(tuple(edits)) if edits else None
        return Match(self._unit.path, span, message, fix, cure, notes)


def _comparisons(file: File) -> Iterator[tuple[Name, Span]]:
    """The comparisons of tensors, each with a name that stands in it."""
    unit = file.unit
    for call in variables.live_calls(unit, vocabulary.COMPARISONS | PREDICATES):
        if call.receiver is None:
            is_of_tensors = bool(call.scopes) and vocabulary.is_torch_call(call)
        elif (owner := file.type_of(call.receiver)) is None:
            has_one = len(call.argument_spans) == 1
            is_of_tensors = has_one and not file.project.declarations(unit, call.word)
        else:
            is_of_tensors = owner == TENSOR
        if is_of_tensors:
            yield call, call.whole
    for sign in comparison_signs(unit):
        code = unit.view(sign.start)
        node = unit.node_around(sign) if unit.is_live(sign.start) else None
        word = lexical.WORD.search(code, *span_of(node)) if node else None
        if node and word and node.type == "binary_expression":
            name, span = Name(unit, word[0], word.start()), span_of(node)
            if masks.is_comparison(name, span) and file.type_of(span) == TENSOR:
                yield name, span
