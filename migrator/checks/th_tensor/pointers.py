"""What was done with a tensor as a pointer: tests, comparisons, and where it was handed to."""

import re

from migrator.checks.th_tensor.fields import FIELDS
from migrator.checks.th_tensor.names import CHECKS, Family, family_of, is_type
from migrator.checks.th_tensor.port import TensorPort, receiver
from migrator.checks.th_tensor.values import Other, THValues, as_call
from migrator.core.fixes import Span, Unfixable
from migrator.program.cxx.pasted_names import PastedNames
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import (
    Arguments,
    Name,
    assignee,
    enclosing_call,
    is_null_pointer,
    with_parentheses,
)
from migrator.syntax.cxx.declarations import Kind, declaration_at, declared_among
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import BOUNDARY, WORD, token_after, token_before
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_ENDS = (";", ",", ")", "}", "]", BOUNDARY)
_LOGICAL = ("&&", "||", "and", "or")
_ENDS_COMPARISON = (*_ENDS, *_LOGICAL, "?", ":")
_LIBRARIES = (("std",), ("at",), ("migrate_thc",))
_AS_POINTER = "The tensor is used as a raw pointer here. Make what receives it an at::Tensor."


class Pointers:
    def __init__(self, port: TensorPort, values: THValues) -> None:
        self._port = port
        self._values = values
        self.punned: set[str] = set()
        """The element types whose pointers are also given tensors of another type."""

    def declare(self, name: Name) -> None:
        """The initialiser of a variable, or what a function returns."""
        unit, code = name.unit, name.code
        if re.search(r"(\*\s*\*|>\s*\*)[\s&]*\Z", code[max(0, name.offset - 20) : name.offset]):
            return  # it stays a pointer
        family = self._declared_family(name)
        token, span = token_after(code, lexical.after_subscripts(code, name.span.end))
        if token == "=":
            self._receive(unit, lexical.up_to(code, span.end, _ENDS), family)
        elif token == "(" and name.arguments is not None:
            # The parameters of `nn_(make)(...)` are its second list.
            parameters = Arguments.after(code, name.arguments.closing + 1, "(") or name.arguments
            brace, opening = token_after(code, parameters.closing + 1)
            closing = lexical.closing_bracket(code, opening.start) if brace == "{" else None
            for match in re.compile(r"\breturn\b").finditer(code, opening.start, closing or 0):
                self._receive(unit, lexical.up_to(code, match.end(), _ENDS), family)

    def use(self, name: Name) -> None:
        if not name.is_pasted and declaration_at(name) is None:
            self.value(name.unit, self._designator(name))

    def _designator(self, name: Name) -> Span:
        """`p[i]` or `*p`, where `p` holds several tensors."""
        unit, code = name.unit, name.code
        span = Span(name.whole.start, lexical.after_subscripts(code, name.whole.end))
        if not isinstance(self._values.of(unit, span), Family) and name.before == "*":
            span = Span(token_before(code, span.start)[1].start, span.end)
        return span

    def value(self, unit: Unit, span: Span) -> None:
        """Port the surroundings of `span`, if it is a tensor."""
        family = self._values.of(unit, span)
        if not isinstance(family, Family) and family is not Other.MIXED:
            return
        span, code = with_parentheses(unit, span), unit.view(span.start)
        (before, left), (after, right) = token_before(code, span.start), token_after(code, span.end)
        is_test = after not in ("->", ".") and self._is_tested(unit, span)
        is_compared = after in ("==", "!=") or (before in ("==", "!=") and after not in ("->", "."))
        if not isinstance(family, Family):
            if is_test or is_compared:
                raise Unfixable("This macro is given tensors and other things. Split it in two.")
        elif after == "->":
            if (field := token_after(code, right.end)[0]) not in FIELDS:
                raise Unfixable(f"at::Tensor has nothing like `{field}`. Port this use by hand.")
        elif after == "=":
            self._receive(unit, lexical.up_to(code, right.end, _ENDS), family)
        elif (is_test or is_compared) and family.is_storage and not _is_plain(unit, span):
            raise Unfixable("Every tensor has a storage now. Use numel() or is_alias_of().")
        elif after in ("==", "!="):
            other = lexical.up_to(code, right.end, _ENDS_COMPARISON)
            self._compare(unit, span, after, other)
        elif is_compared:
            other = lexical.trimmed(code, lexical.postfix_start(code, left.start), left.start)
            if not isinstance(self._values.of(unit, other), Family):
                self._compare(unit, span, before, other)
        elif is_test:
            self._port.replace(unit, span, *receiver(unit, span), ".defined()")
        elif after != "." and before != "&":
            self._hand_over(unit, span, family)

    def call(self, unit: Unit, items: list[Span], parameters: list[Family | None]) -> None:
        """The arguments in a call of one of the project's functions."""
        for item, family in zip(items, parameters, strict=False):
            if family is not None:
                self._receive(unit, item, family)

    def _declared_family(self, name: Name) -> Family:
        declaration = declaration_at(name)
        value = self._values.of_declaration(declaration) if declaration else None
        return value if isinstance(value, Family) else Family("")

    def _is_tested(self, unit: Unit, span: Span) -> bool:
        code = unit.view(span.start)
        (before, left), after = token_before(code, span.start), token_after(code, span.end)[0]
        if before in ("!", "not", *_LOGICAL) or after in (*_LOGICAL, "?"):
            return after not in ("==", "!=") and before not in ("==", "!=")
        callee = token_before(code, left.start)[0] if before == "(" and after in (",", ")") else ""
        return callee in ("if", "while") or bool(CHECKS.fullmatch(callee))

    def _compare(self, unit: Unit, tensor: Span, operator: str, other: Span) -> None:
        whole = Span(min(tensor.start, other.start), max(tensor.end, other.end))
        if token_before(unit.view(whole.start), whole.start)[0] in ("!", "not", "&", "*", ")"):
            raise Unfixable(_AS_POINTER)
        subject, is_equal = receiver(unit, tensor), operator == "=="
        value = self._values.of(unit, other)
        if is_null_pointer(unit, other):
            self._port.replace(unit, whole, "!" * is_equal, *subject, ".defined()")
        elif value is Other.PORTED or (isinstance(value, Family) and not value.is_storage):
            self._port.replace(unit, whole, "!" * (not is_equal), *subject, ".is_same(", other, ")")
        else:
            raise Unfixable("`==` would compare elements. Use is_same() or defined().")

    def _receive(self, unit: Unit, span: Span, family: Family) -> None:
        """`span` goes into a variable, a parameter or a result that becomes an at::Tensor."""
        code = unit.view(span.start)
        if span.start == span.end:
            return
        if is_null_pointer(unit, span):
            self._port.replace(unit, span, "at::Tensor()")
        elif code[span.start] == "{" and (items := Arguments.at(code, span.start)):
            for item in items.items:
                self._receive(unit, item, family)
        elif (node := unit.node_at(span)) and node.type == "conditional_expression":
            for branch in map(node.child_by_field_name, ("consequence", "alternative")):
                if branch is not None:
                    self._receive(unit, span_of(branch), family)
        elif isinstance(value := self._values.of(unit, span), Family):
            if value.dtype and family.dtype and value.dtype != family.dtype:
                self.punned.add(family.dtype)
        elif (value is Other.NO_TENSOR and not self._holds_tensors(unit, span)) or re.search(
            r"\b(\w*[aA]lloc|new)\b", "" if as_call(unit, span) else unit.spelling(span)
        ):
            raise Unfixable(f"`{unit.spelling(span)}` is no TH tensor. Pass an at::Tensor.")

    def _holds_tensors(self, unit: Unit, span: Span) -> bool:
        found = self._values.types.of(unit, span)
        return found is not None and any(is_type(t.name) for t in (found, *found.arguments))

    def _hand_over(self, unit: Unit, span: Span, family: Family) -> None:
        code = unit.view(span.start)
        (before, left), (after, right) = token_before(code, span.start), token_after(code, span.end)
        if after not in (*_ENDS, ":"):
            raise Unfixable(_AS_POINTER)
        if before == "=":
            target = assignee(unit, span)
            if declaration := declaration_at(target):
                value = self._values.of_declaration(declaration)
            elif target is not None:
                value = self._values.of(unit, self._designator(target))
            else:
                value = Other.UNKNOWN
            is_fine = value is not Other.NO_TENSOR
        elif before == "return":
            function = function_at(unit, span.start)
            is_fine = function is None or bool(re.search("Tensor|Storage|auto", function.head))
        elif before == ")":
            cast = code[lexical.enclosing_bracket(code, left.start) or 0 : left.end]
            is_fine = bool(re.search(r"Tensor|Storage|\(\s*void\s*\)", cast))
        elif before in ("?", ":"):
            other = (
                lexical.up_to(code, right.end, _ENDS)
                if after == ":"
                else token_before(code, left[0])[1]
            )
            if is_null_pointer(unit, other):
                self._receive(unit, other, family)
            is_fine = True
        elif found := enclosing_call(unit, span):
            is_fine = self._accepts(*found)
        else:
            is_fine = before in ("(", ",", "{", "[", ";", BOUNDARY)
        if not is_fine:
            raise Unfixable(_AS_POINTER)

    def _accepts(self, callee: Name, index: int) -> bool:
        """TH's own names have a finding each, unless they are ported too."""
        unit, project = callee.unit, self._values.project
        if callee.word.endswith("_cast"):
            written = map(unit.spelling, callee.template_spans)
            return any(map(is_type, WORD.findall(" ".join(written))))
        if callee.word.startswith(("TH", "__TH")) and callee.word not in (
            "THError",
            "THArgCheck",
            "THFree",
        ):
            return True
        if callee.is_macro_parameter or project.macros(unit, callee.word) or callee.access:
            return True
        declared = declared_among(project.neighbours(unit), callee.word)
        functions = [d for d in declared if d.kind is Kind.FUNCTION]
        if not functions:
            is_pasted = PastedNames.around(project, unit).defines(callee.word)
            return bool(declared) or callee.scopes[:1] in _LIBRARIES or is_pasted
        return any(
            d.is_template or re.search(r"Tensor|Storage", d.unit.spelling(item))
            for d in functions
            for item in d.name.argument_spans[index : index + 1]
        ) and not any(d.has_specifier("__global__") for d in functions)


def tensor_parameters(unit: Unit, items: list[Span]) -> list[Family | None]:
    """For each parameter of a definition or a prototype, its family if it is a TH tensor."""
    found: list[Family | None] = []
    for item in items:
        written = unit.spelling(item).partition("=")[0]
        words = [word for word in WORD.findall(written) if is_type(word)]
        is_one = words and written.count("*") == 1 and not re.search(r"[\[<(]", written)
        found.append(family_of(words[0]) if is_one else None)
    return found


def agreed_parameters(listed: list[list[Family | None]], items: list[Span]) -> list[Family | None]:
    """Those that are tensors in each declaration that can take these arguments."""
    fitting = [found for found in listed if len(found) >= len(items)]
    return [families[0] if all(families) else None for families in zip(*fitting, strict=False)]


def _is_plain(unit: Unit, span: Span) -> bool:
    return WORD.fullmatch(unit.spelling(span)) is not None
