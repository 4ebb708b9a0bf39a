"""Masks and the results of comparisons were uint8 until 1.2, and are bool now."""

import re
from collections.abc import Iterator

from migrator.cxx import editing, lexical
from migrator.cxx.calls import Name, as_name, names, without_parentheses
from migrator.cxx.ctype import TENSOR
from migrator.cxx.lexical import token_after, token_before
from migrator.engine.site import File
from migrator.fixes import Fix, Match, Span
from migrator.hazards.tensors import regions, vocabulary
from migrator.hazards.tensors.flow import ELSEWHERE, RECEIVER, Flow, Use, Via, flows, note

_BYTE_TYPES = {"kByte": "kBool", "kUInt8": "kBool", "Byte": "Bool"}
_BYTE_ELEMENTS = ("uint8_t", "std::uint8_t", "unsigned char")
_FILLED = frozenset({"zeros", "ones", "empty", "zeros_like", "ones_like", "empty_like"})
_FILLED |= {"new_zeros", "new_ones", "new_empty"}
_TAKES_TYPE = _FILLED | {"to", "toType", "full", "full_like", "tensor", "from_blob", "randint"}
_WRAPS_TYPE = frozenset({"dtype", "CPU", "CUDA", "TensorOptions", "toScalarType"})
_INDIFFERENT = vocabulary.METADATA | vocabulary.RESHAPES | vocabulary.SLICES | vocabulary.RESTRIDES
_INDIFFERENT |= {"contiguous", "zero_", "nonzero", "resize_"}
_OPERATORS = ("<", ">", "<=", ">=", "==", "!=")
_INITIALISED = re.compile(r"\b(?:auto|Tensor)\s+\w+\s*=([^;{}#]+);")
_COMPARES = re.compile(r"\s(?:[<>]=?|[=!]=)\s|[<>=!]=")
_REQUIRES_TYPE = re.compile(
    r"(?:CHECK|ASSERTM?)\s*\(\s*(\w+)\.(?:scalar_type|dtype|type\(\)\.scalarType)\(\)\s*==\s*\Z"
)
_OUT_FORMS = frozenset(f"{word}_out" for word in vocabulary.COMPARISONS)


def byte_mask(file: File) -> Iterator[Match]:
    unit = file.unit
    words = unit.words
    has_bytes = not words.isdisjoint(_BYTE_TYPES)
    if "Tensor" not in words and not has_bytes:
        return
    found: dict[int, Match] = {}
    for flow in flows(file.project, unit):
        matches = [_byte_tensor(flow, t) for word in _BYTE_TYPES for t in names(unit, word)]
        matches += [_required(flow, t) for word in _BYTE_TYPES for t in names(unit, word)]
        matches += [_comparison(flow, *comparison) for comparison in _comparisons(file)]
        for match in filter(None, matches):
            if match.span.start not in found or match.fix is None:
                found[match.span.start] = match
    yield from found.values()


def _byte_tensor(flow: Flow, byte: Name) -> Match | None:
    is_type = byte.word != "Byte" or byte.scopes[-1:] == ("ScalarType",)
    maker = _maker(byte) if is_type and byte.unit.is_live(byte.offset) else None
    uses = _same_type(flow.of_result(maker)) if maker else []
    masks = sorted(filter(_is_mask, uses), key=lambda use: use.word == "where")
    if maker is None or not masks:
        return None
    mask = masks[0]
    source = maker.receiver and without_parentheses(maker.unit, maker.receiver)
    is_boolean = maker.word in _FILLED or bool(source and _is_comparison(maker, source))
    obstacle = next((use for use in uses if not _suits_bool(use)), None)
    effect = "warns, and is to become an error" if mask.word == "where" else "throws"
    notes = mask.notes("used as a mask here")
    fix, cure = None, "Pass `.to(at::kBool)` of it as the mask."
    if obstacle is not None:
        notes += (note(obstacle.name, "this use may need uint8"),)
    elif is_boolean:
        fix = Fix((editing.replace(byte.unit, byte.span, _BYTE_TYPES[byte.word]),))
        cure = "Make it a bool tensor."
    message = f"this uint8 tensor is the mask of `{mask.word}`, which {effect}"
    return Match(byte.unit.path, byte.span, message, fix, f"Masks are bool now. {cure}", notes)


def _required(flow: Flow, byte: Name) -> Match | None:
    """A mask that a check lets through only as uint8."""
    start = byte.qualified_span.start
    check = _REQUIRES_TYPE.search(byte.code, max(0, start - 120), start)
    if check is None or byte.after not in (",", ")") or not byte.unit.is_live(start):
        return None
    uses = flow.of_variable(regions.rest_of(Name(byte.unit, check[1], check.start(1)), start))
    mask = next((u for u in _same_type(uses) if _is_mask(u) and u.word != "where"), None)
    if mask is None:
        return None
    message = f"`{check[1]}` has to be uint8 here, and then `{mask.word}` throws on it"
    cure = "Masks are bool now. Accept a bool tensor, and pass `.to(at::kBool)` as the mask."
    return Match(byte.unit.path, byte.span, message, None, cure, mask.notes("used as a mask here"))


def _maker(byte: Name) -> Name | None:
    """The call that makes a tensor of this type."""
    offset = byte.offset
    while (opening := lexical.enclosing_bracket(byte.code, offset)) is not None:
        call = Name.ending_at(byte.unit, opening, offset) if byte.code[opening] == "(" else None
        if call is None or call.word not in _TAKES_TYPE | _WRAPS_TYPE:
            return None
        if call.word in _TAKES_TYPE:
            return call
        offset = opening
    return None


def _same_type(uses: tuple[Use, ...]) -> list[Use]:
    return [use for use in uses if not use.via & Via.CONVERTED]


def _is_mask(use: Use) -> bool:
    if use.via & Via.REPLACED:
        return False
    is_method = use.name.access is not None
    if use.word == "where":
        return use.index == 0
    if use.word == "masked_select_out":
        return use.index == 2
    return use.word in vocabulary.MASKED and use.index == (0 if is_method else 1)


def _suits_bool(use: Use) -> bool:
    """Whether the use does with a bool tensor what it did with one of zeros and ones."""
    if _is_mask(use) or (use.word in _OUT_FORMS and use.index == 0):
        return True
    if use.index != RECEIVER or use.name.arguments is None:
        return False
    items = use.name.arguments.items
    if use.word in ("fill_", "masked_fill_") and items:
        return use.name.unit.spelling(items[-1]) in ("0", "1", "true", "false")
    if use.word == "copy_" and items:
        return _is_comparison(use.name, items[0])
    return _is_indifferent(use)


def _is_indifferent(use: Use) -> bool:
    return use.index == RECEIVER and use.word in _INDIFFERENT


def _is_comparison(near: Name, span: Span) -> bool:
    call = as_name(near.unit, span)
    if call is not None:
        return call.word in vocabulary.COMPARISONS and call.arguments is not None
    node = near.unit.node_at(span)
    is_binary = node is not None and node.type == "binary_expression"
    return is_binary and node is not None and node.children[1].type in _OPERATORS


def _comparisons(file: File) -> list[tuple[Name, Span]]:
    """The comparisons of tensors, each with a name that stands in it."""
    unit = file.unit
    found = []
    for call in regions.live_calls(unit, vocabulary.COMPARISONS):
        is_method = call.receiver is not None and file.type_of(call.receiver) in (TENSOR, None)
        if is_method or (call.scopes and vocabulary.is_torch_call(call)):
            found.append((call, call.whole))
    for match in _INITIALISED.finditer(unit.code):
        if not _COMPARES.search(match[1]) or not unit.is_live(match.start()):
            continue
        whole = lexical.trimmed(unit.code, *match.span(1))
        span = without_parentheses(unit, whole)
        word = lexical.WORD.search(unit.code, *span)
        name = word and Name(unit, word.group(), word.start())
        is_operator = name and as_name(unit, span) is None and _is_comparison(name, span)
        if name and is_operator and file.type_of(span) == TENSOR:
            found.append((name, whole))
    return found


def _comparison(flow: Flow, name: Name, span: Span) -> Match | None:
    unit = name.unit
    uses = _same_type(flow.of_result(name, span))
    current = [use for use in uses if not use.via & Via.REPLACED]
    if raw := next(filter(_reads_bytes, current), None):
        message = "this comparison gives bool now, and reading it as uint8 throws"
        notes = raw.notes("read as uint8 here")
    elif subtracted := next(filter(_is_subtracted, current), None):
        message = "this comparison gives bool now, and `-` throws on a bool tensor"
        cure = "Use `~` to invert it, or convert it with `.to()` before doing arithmetic."
        return Match(unit.path, span, message, None, cure, subtracted.notes("`-` is applied here"))
    else:
        return None
    obstacle = next((u for u in uses if not _reads_bytes(u) and not _is_indifferent(u)), None)
    if obstacle is not None:
        notes += (note(obstacle.name, "this use may need bool"),)
        cure = "Read it with `data_ptr<bool>()`, or keep a copy made by `.to(at::kByte)`."
        return Match(unit.path, span, message, None, cure, notes)
    is_postfix = lexical.postfix_start(name.code, span.end) <= span.start
    edits = [] if is_postfix else [editing.insert(unit, span.start, "(")]
    edits.append(editing.insert(unit, span.end, ")" * (not is_postfix) + ".to(at::kByte)"))
    cure = "Convert it with `.to(at::kByte)`."
    return Match(unit.path, span, message, Fix(tuple(edits)), cure, notes)


def _reads_bytes(use: Use) -> bool:
    given = use.name.template_arguments if use.index == RECEIVER else None
    takes_elements = use.is_raw or "accessor" in use.word
    if given is None or not given.items or not takes_elements:
        return False
    return use.name.unit.spelling(given.items[0]) in _BYTE_ELEMENTS


def _is_subtracted(use: Use) -> bool:
    code = use.name.code
    around = token_before(code, use.span.start)[0], token_after(code, use.span.end)[0]
    return use.index == ELSEWHERE and "-" in around
