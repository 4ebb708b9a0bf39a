"""Masks were uint8 until 1.2, and are bool now. So are the results of comparisons."""

from collections.abc import Iterator
from itertools import chain

from migrator.checks.tensors import masks, vocabulary
from migrator.checks.tensors.comparisons import changed_by_bool
from migrator.checks.tensors.flow import RECEIVER, Flow, TensorUse, flows
from migrator.checks.tensors.vocabulary import BYTE_TYPES
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.rule import editing
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, callee_around, names

_FILLED = frozenset({"zeros", "ones", "empty", "zeros_like", "ones_like", "empty_like"})
_FILLED |= {"new_zeros", "new_ones", "new_empty"}
_TAKES_TYPE = _FILLED | {"to", "toType", "full", "full_like", "tensor", "from_blob", "randint"}
_WRAPS_TYPE = frozenset({"dtype", "CPU", "CUDA", "TensorOptions", "toScalarType"})
_KEEPS_TYPE = vocabulary.LIKES | {"add", "sub", "mul", "repeat", "gather", "index_select", "flip"}
_ARITHMETIC = ("+", "-", "*", "&", "|", "^")
_REQUIRES_TYPE = lazy_regex(
    r"(?:CHECK|ASSERTM?)\s*\(\s*(\w+)\.(?:scalar_type|dtype|type\(\)\.scalarType)\(\)\s*==\s*\Z"
)
_OUT_FORMS = frozenset(f"{word}_out" for word in vocabulary.COMPARISONS)


def byte_mask(file: File) -> Iterator[Match]:
    unit = file.unit
    types = [t for t in names(unit, *BYTE_TYPES) if unit.is_live(t.offset)]
    if "Tensor" not in unit.words and not types:
        return
    found: dict[tuple[Span, str], Match] = {}
    for flow in flows(file.project, unit):
        of_bytes = (find(flow, byte) for byte in types for find in (_byte_tensor, _required))
        for match in filter(None, chain(of_bytes, changed_by_bool(file, flow))):
            key = match.span, match.message
            if key not in found or match.fix is None:
                found[key] = match
    yield from found.values()


def _byte_tensor(flow: Flow, byte: Name) -> Match | None:
    if byte.word == "Byte" and byte.scopes[-1:] != ("ScalarType",):
        return None
    calls = list(_calls_around(byte))
    maker = calls[-1] if calls and calls[-1].word in _TAKES_TYPE else None
    uses = flow.of_result(calls[-1]) if calls else ()
    if maker is None:  # these are options, which are given to a factory later
        makers = (use.name for use in uses if use.word in _TAKES_TYPE and not use.is_subject)
        uses = tuple(use for later in makers for use in flow.of_result(later))
    places = [(byte.unit, c.whole) for c in calls[-1:]] + [(u.name.unit, u.span) for u in uses]
    uses += tuple(
        use for unit, span in places for use in masks.after_keeping(flow, unit, span.start)
    )
    as_masks = _as_masks(flow, uses)
    if not as_masks:
        return None
    is_boolean = maker is not None and (
        maker.word in _FILLED or bool(maker.receiver and masks.is_comparison(maker, maker.receiver))
    )
    if is_boolean and all(map(_suits_bool, masks.same_type(flow, uses))):
        edits = [editing.replace(byte.unit, byte.span, BYTE_TYPES[byte.word])]
        cure = "Make it a bool tensor."
    else:
        edits, cure = _conversions(as_masks), "Pass `.to(at::kBool)` of it as the mask."
    mask = min(as_masks, key=lambda use: use.word == "where")
    effect = "warns, and is to become an error" if mask.word == "where" else "throws"
    message = f"this uint8 tensor is the mask of `{mask.word}`, which {effect}"
    fix, notes = Fix(tuple(edits)), mask.notes("used as a mask here")
    return Match(byte.unit.path, byte.span, message, fix, f"Masks are bool now. {cure}", notes)


def _required(flow: Flow, byte: Name) -> Match | None:
    """A mask that a check lets through only as uint8."""
    unit, start = byte.unit, byte.qualified_span.start
    check = _REQUIRES_TYPE.search(byte.code, max(0, start - 120), start)
    if check is None or byte.after not in (",", ")"):
        return None
    uses = flow.of_variable(variables.rest_of(Name(unit, check[1], check.start(1)), start))
    as_masks = _as_masks(flow, uses)
    mask = next((use for use in as_masks if use.word != "where"), None)
    if mask is None:
        return None
    edits = _conversions(as_masks)
    if all(map(_suits_bool, masks.same_type(flow, uses))):
        # A caller that passes a comparison passes bool now.
        test = unit.spelling(Span(check.start(1), byte.offset)) + BYTE_TYPES[byte.word]
        edits.append(editing.insert(unit, byte.span.end, f" || {test}"))
    message = f"`{check[1]}` has to be uint8 here, and then `{mask.word}` throws on it"
    cure = "Masks are bool now. Accept a bool tensor, and pass `.to(at::kBool)` as the mask."
    notes = mask.notes("used as a mask here")
    return Match(unit.path, byte.span, message, Fix(tuple(edits)), cure, notes)


def _calls_around(byte: Name) -> Iterator[Name]:
    """Those that hand the type on, up to the one that makes a tensor of it."""
    for opening in lexical.brackets_around(byte.code, byte.offset):
        call = callee_around(byte.unit, opening + 1)
        if call is None or call.word not in _TAKES_TYPE | _WRAPS_TYPE:
            return
        yield call
        if call.word in _TAKES_TYPE:
            return


def _as_masks(flow: Flow, uses: tuple[TensorUse, ...]) -> list[TensorUse]:
    """Where the tensor is a mask, or one that is computed from it."""
    reached = masks.current(masks.same_type(flow, uses))
    seen = set()
    for use in reached:
        operation = masks.operation_on(use)
        if operation and operation.symbol in _ARITHMETIC:
            result = operation.span
        elif use.word in _KEEPS_TYPE and use.is_subject:
            result = use.name.whole
        else:
            continue
        if (use.name.unit, result) not in seen:
            seen.add((use.name.unit, result))
            reached += masks.current(masks.same_type(flow, flow.of_result(use.name, result)))
    return list(filter(masks.is_mask, reached))


def _conversions(uses: list[TensorUse]) -> list[Edit]:
    """A bool tensor passes through unchanged, so it does not matter what else arrives there."""
    places = dict.fromkeys((use.name.unit, use.span) for use in uses)
    return [edit for unit, span in places for edit in masks.converted(unit, span, "kBool")]


def _suits_bool(use: TensorUse) -> bool:
    """Whether the use does with a bool tensor what it did with one of zeros and ones."""
    if masks.is_mask(use) or (use.word in _OUT_FORMS and use.index == 0):
        return True
    if use.index != RECEIVER or use.name.arguments is None:
        return False
    items = use.name.arguments.items
    if use.word in ("fill_", "masked_fill_") and items:
        return use.name.unit.spelling(items[-1]) in ("0", "1", "true", "false")
    if use.word == "copy_" and items:
        return masks.is_comparison(use.name, items[0])
    return masks.is_indifferent(use)
