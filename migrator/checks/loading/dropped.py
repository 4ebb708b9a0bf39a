"""Reads from tokens the calls and uses that libclang dropped for want of a header."""

from collections.abc import Container, Sequence

from migrator.checks.loading.facts import Body, FunctionCall, ObjectUse
from migrator.syntax.cxx.lexical import CONTROL_KEYWORDS, KEYWORDS_BEFORE_OPERAND, WORD
from migrator.syntax.cxx.tokens import (
    Location,
    Token,
    closing,
    first_of,
    items,
    past_angles,
    text_at,
    words,
)

LAUNCH = "<<<"
_UNEVALUATED = ("sizeof", "decltype", "alignof", "noexcept", "typeid", "__attribute__")
_KEYWORDS = CONTROL_KEYWORDS | KEYWORDS_BEFORE_OPERAND
_MAKERS = ("make_unique", "make_shared", "make_intrusive")
_RUN_THEIR_CALLBACK = ("call_once", "for_each", "invoke")


def read_dropped(
    body: Body,
    file: int,
    tokens: Sequence[Token],
    seen: Container[Token],
    local_names: Container[str],
) -> None:
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.text == LAUNCH:
            body.calls.append(FunctionCall(LAUNCH, Location(file, token.offset)))
        elif token.text in _UNEVALUATED and text_at(tokens, index + 1) == "(":
            index = closing(tokens, index + 1)
        elif (block := lambda_block(tokens, index)) is not None:
            index = block if lambda_runs(tokens, index) else closing(tokens, block)
        elif WORD.fullmatch(token.text) and text_at(tokens, index + 1) != "::":
            if token not in seen and token.text not in _KEYWORDS:
                _read_name(body, Location(file, token.offset), tokens, index, local_names)
        index += 1


def lambda_block(tokens: Sequence[Token], index: int) -> int | None:
    """The `{` of the lambda that starts at `index`, if one does."""
    if text_at(tokens, index) != "[" or _ends_operand(text_at(tokens, index - 1)):
        return None
    block = first_of(tokens, index, "{", ";", ",", "=")
    return block if text_at(tokens, block) == "{" else None


def lambda_runs(tokens: Sequence[Token], index: int) -> bool:
    """Whether the lambda is called on the spot, and not just stored."""
    block = lambda_block(tokens, index)
    if block is None:
        return False
    after = closing(tokens, block) + 1
    if text_at(tokens, after) == ")" and not _ends_operand(text_at(tokens, index - 2)):
        after += text_at(tokens, index - 1) == "("
    return text_at(tokens, after) == "(" or any(
        (tokens[near].text in _RUN_THEIR_CALLBACK or tokens[near].text.startswith("AT_DISPATCH"))
        and closing(tokens, near + 1) > index
        for near in range(max(0, index - 24), index)
    )


def _ends_operand(text: str) -> bool:
    return text in (")", "]", ">") or (text.replace("_", "a").isalnum() and text not in _KEYWORDS)


def _read_name(
    body: Body, place: Location, tokens: Sequence[Token], index: int, local_names: Container[str]
) -> None:
    start = index
    while text_at(tokens, start - 1) == "::" and _ends_operand(text_at(tokens, start - 2)):
        start -= 2
    name, before = "".join(words(tokens[start : index + 1])), text_at(tokens, start - 1)
    is_member = before in (".", "->")
    if name in local_names and not is_member:
        return
    after = past_angles(tokens, index + 1)
    is_called = text_at(tokens, after) in ("(", "{")
    if is_called or before == "new":
        if tokens[index].text in _MAKERS:
            name = "".join(words(tokens[index + 2 : after - 1])).partition("<")[0]
        listed = items(tokens, after) if is_called else []
        arguments = tuple(text for item in listed for text in words(item))
        body.calls.append(
            FunctionCall(name, place, count=len(listed), arguments=arguments, is_member=is_member)
        )
    is_declared = _ends_operand(before) and before != ")"
    is_address = before == "&" and text_at(tokens, after) != "->"
    if not (is_member or is_declared or is_address):
        body.uses.append(ObjectUse(name, place))
