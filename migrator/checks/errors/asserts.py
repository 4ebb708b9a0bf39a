"""ATen's assertions, which still exist but no longer accept or print all that they did."""

from collections.abc import Iterator

from migrator.checks.errors.checks import as_check, as_throw
from migrator.checks.errors.printf import conversions, message_parts
from migrator.core.fixes import Match, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.statements import is_statement, lacks_semicolon, with_expansions
from migrator.rule.editing import insert, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype, lexical
from migrator.syntax.cxx.calls import enclosing_call

_FIRST_MESSAGE_ARGUMENT = {
    **dict.fromkeys(("AT_ERROR", "AT_WARN", "TORCH_WARN"), 0),
    **dict.fromkeys(("AT_ASSERT", "AT_ASSERTM", "AT_CHECK", "TORCH_CHECK"), 1),
    "TORCH_INTERNAL_ASSERT": 1,
}
# In "50% done" and "n%size" the per cent sign is only text.
_PLAIN_DIRECTIVE = lazy_regex(r"%[-+#0]*\d*(\.\d+)?(hh?|ll?|[zjt])?[diuxXfegscp]")
_PERCENT_IN_TEXT = lazy_regex(r"(?<!\\)[^\W_x]%[a-z]|%(?!l|z|h)[a-z][a-wyzA-Z_]|%[lzh]+[a-z]{3}")


def assert_statement(site: Site) -> Iterator[Match]:
    name = site.name
    if name.arguments is None:
        return
    if site.word == "AT_ERROR":
        befores = {use.before for use in with_expansions(site.project, name)}
        if befores & {"?", ":", "return"} and not is_statement(site.project, name):
            thrown = as_throw(site, [name.arguments.inside])
            yield site.fixed(thrown, "`AT_ERROR` is no longer an expression")
        return
    bare = [use for use in with_expansions(site.project, name) if lacks_semicolon(use)]
    if any(use.after == "else" for use in bare):
        raise Unfixable("An `else` follows, and used to bind to the macro's own `if`. Add braces.")
    if bare:
        yield site.fixed(insert(use.unit, use.whole.end, ";") for use in bare)


def printf_message(site: Site) -> Match | None:
    """In PyTorch 0.4.0 these macros took a printf format."""
    items = site.name.argument_spans
    message = items[_FIRST_MESSAGE_ARGUMENT[site.word] :]
    found = conversions(site, message[0]) if len(message) > 1 else None
    if not found or len(found) < len(message) - 1:
        return None
    if not all(map(_PLAIN_DIRECTIVE.fullmatch, found)):
        return None
    if _PERCENT_IN_TEXT.search(site.unit.slice(message[0])):
        return None
    if len(found) > len(message) - 1:
        raise Unfixable("The format has more directives than values. Put each between the pieces.")
    parts, changes = message_parts(site, message, was_printf=False)
    edits = splice(site.unit, Span(message[0].start, message[-1].end), parts)
    return site.fixed([*edits, *changes])


def device_index(site: Site) -> Match | None:
    name = site.name
    if name.arguments is None or site.types.of_receiver(name) != ctype.TENSOR:
        return None
    call = enclosing_call(site.unit, name.whole)
    in_check = call is not None and call[1] >= _FIRST_MESSAGE_ARGUMENT.get(call[0].word, 1 << 30)
    if not in_check and not _is_streamed(site):
        return None
    return site.fixed(splice(site.unit, name.whole, ["static_cast<int>(", name.whole, ")"]))


def _is_streamed(site: Site) -> bool:
    name = site.name
    if name.before != "<<" or name.after not in ("<<", ";"):
        return False
    start = lexical.statement_start(name.code, name.offset)
    return '"' in name.code[start : name.code.find(";", name.offset)]


def old_spelling(site: Site) -> Match | None:
    name = site.name
    if name.arguments is None or not is_statement(site.project, name):
        return None
    lead = "false, " if site.word == "AT_ERROR" else ""
    return site.fixed(as_check(site, [f"TORCH_CHECK({lead}", name.arguments.inside, ")"]))
