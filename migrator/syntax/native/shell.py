"""The commands of a shell script, and the words and quotations in them."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.syntax.native.nodes import Statement

FUNCTION = "()"
"""The joint of a function's body."""
GROUPS = ("(", "{")
OPENERS = ("if", "case", "for", "while", "until", *GROUPS)
DIVIDERS = ("else", "elif", "pattern")
CLOSERS = ("fi", "esac", "done", ")", "}")
DECLARES = ("export", "local", "readonly", "declare", "typeset")
_GAP = lazy_regex(r"(?:[ \t]|\\\n)*+(?:#.*)?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|[|&]?|&(?!>)|\([ \t]*\)|\((?!\()|[;\n)]")
_ENDS_WORD = re.compile(r"[\s;|)]|(?<![<>])&(?!>)|(?<![=<>])\((?!\()")
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"\\]?([A-Za-z_]\w*)""")
_TARGET = re.compile(
    rf"(?:(?:{'|'.join(DECLARES)})(?: -\w+)?\s+)?(?P<name>\w+)(?P<adds>\+)?="
    r'(?P<kept>"?\$(?:(?P=name)\b|\{(?P=name)\}))?'
)


def part_end(text: str, offset: int) -> int:
    """The end of the quotation, escape, expansion or single character that starts here."""
    closers: list[str] = []
    while offset < len(text):
        inner, character = closers[-1] if closers else "", text[offset]
        if character == inner:
            closers.pop()
        elif inner == "'":
            pass
        elif character == "\\":
            offset += 1
        elif text.startswith(("$(", "${"), offset):
            offset += 1
            closers.append(")" if text[offset] == "(" else "}")
        elif character == "`" or (inner != '"' and character in "\"'("):
            closers.append(character.replace("(", ")"))
        offset += 1
        if not closers:
            break
    return min(offset, len(text))


def tokens(text: str, within: Span) -> Iterator[tuple[str, Span]]:
    """The words and operators, without comments and the lines of here-documents."""
    offset, delimiter = within.start, ""
    while (gap := _GAP.match(text, offset)) and (start := gap.end()) < within.end:
        if operator := _OPERATOR.match(text, start):
            offset = operator.end()
        else:
            offset = part_end(text, start)
            while offset < within.end and not _ENDS_WORD.match(text, offset):
                offset = part_end(text, offset)
        yield text[start:offset], Span(start, offset)
        if document := _HERE_DOCUMENT.match(text, start):
            delimiter = document[1]
        elif delimiter and text[start] == "\n":
            last = re.compile(rf"(?m)^\t*{delimiter}$|\Z").search(text, offset)
            offset, delimiter = last.end() if last else offset, ""


def read(text: str, within: Span | None = None) -> Iterator[Statement]:
    words: list[Span] = []
    first = joint = ""
    awaits_pattern = False
    whole = within or Span(0, len(text))
    for token, span in [*tokens(text, whole), ("\n", Span(whole.end, whole.end))]:
        first = first if words else token
        # What heads a block is read whole, up to the word that ends it.
        last = {"if": "then", "elif": "then", "case": "in"}.get(first, "do")
        if awaits_pattern and first != "esac":
            if token == ")" and words:
                yield _statement("pattern", text, words, "")
                words, awaits_pattern = [], False
            elif token not in ("\n", "(", "|"):
                words.append(span)
        elif first in ("if", "elif", "while", "until", "for", "case"):
            if token == last:
                yield _statement(first, text, words, joint)
                words, joint, awaits_pattern = [], "", first == "case"
            else:
                words.append(span)
        elif words and (re.fullmatch(r"\(\s*\)", token) or (first, token) == ("function", "{")):
            words, joint = [], FUNCTION
            if token == "{":
                yield Statement(token, span, span, joint=joint)
                joint = ""
        elif _OPERATOR.fullmatch(token) or (not words and token in ("else", *GROUPS, *CLOSERS)):
            if words:
                yield _statement("", text, words, joint)
                words, joint = [], ""
            if token in ("else", *GROUPS, *CLOSERS):
                yield Statement(token, span, Span(span.end, span.end), joint=joint)
            joint = token if token in ("&&", "||", "|") else joint * (token == "\n")
            awaits_pattern = token.startswith((";;", ";&"))
        elif (first, token) != ("function", "\n"):
            words.append(span)


def _statement(keyword: str, text: str, words: list[Span], joint: str) -> Statement:
    span = Span(words[0].start, words[-1].end)
    found = Statement(keyword, span, span, tuple(words), joint=joint)
    if keyword == "for" and words[2:]:
        found.variable, found.value = text[slice(*words[1])], Span(words[2].end, span.end)
    elif keyword not in ("", "pattern"):
        found.value = Span(words[0].end, span.end)
    # `NAME=value command` assigns nothing.
    elif (target := _TARGET.match(text, *span)) and target.start("name") == words[-1].start:
        found.variable, found.value = target["name"], Span(target.end(), span.end)
        found.appends = bool(target["adds"] or target["kept"])
    return found
