"""The pybind11 module that stands in for what cffi made of the listed headers."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from migrator.checks.ffi.binding_helpers import HELPERS
from migrator.program.ffi.generated import BANNER
from migrator.syntax.cxx.functions import Declarator, Prototype
from migrator.syntax.cxx.unit import Unit

_DTYPES = "Float|Double|Half|Byte|Char|Short|Int|Long"
_TENSOR = re.compile(rf"TH(?:(Cuda)({_DTYPES})?|({_DTYPES}))Tensor")
_NUMBER = re.compile(
    r"((un)?signed|char|short|int|long|float|double|bool|u?int(\d+|ptr)_t|s?size_t|ptrdiff_t| )+"
)
_TYPEDEF = re.compile(r"\btypedef\s+([\w\s]+?)\s+(\w+)\s*;")
_ENUM = re.compile(r"\benum\s*(\w*)\s*\{([^}]*)\}\s*(\w*)")
_INTEGER = re.compile(r"-?(0[xX][\da-fA-F]+|\d+)[uUlL]*")
_MANY_FUNCTIONS = 50
_TAKEN = re.compile(
    r"new|delete|this|class|template|typename|operator|private|public|protected|friend|virtual"
    r"|namespace|using|try|catch|throw|export|explicit|mutable|and|or|not|xor|concept|requires"
    r"|checked|checked_or_none|as_in_cffi|ForeignCall|Pointer|cffi_pointer|cffi_result"
)


@dataclass(frozen=True)
class Bound:
    prototype: Prototype
    optional: frozenset[int]
    """The parameters that the definition tests for NULL."""


@dataclass(frozen=True)
class Header:
    unit: Unit
    include: str
    switch: str
    """The macro that is defined when the script lists the header; empty if it always does."""
    functions: Sequence[Bound]


class Binder:
    def __init__(self, headers: Sequence[Unit]) -> None:
        code = "\n".join(unit.view(0) for unit in headers)
        self._typedefs = {name: " ".join(meant.split()) for meant, name in _TYPEDEF.findall(code)}
        self._enums = {n for tag, _, name in _ENUM.findall(code) for n in (f"enum {tag}", name)}

    def resolved(self, variable: Declarator) -> str:
        name = self._typedefs.get(variable.type, variable.type)
        return self._typedefs.get(name, name).replace("_Bool", "bool")

    def is_number(self, variable: Declarator) -> bool:
        return not variable.stars and bool(_NUMBER.fullmatch(self.resolved(variable)))

    def unbindable(self, prototype: Prototype) -> str:
        """The first type that Python has no value for, if there is one."""
        result = prototype.result
        is_plain = (self.resolved(result), result.stars) in (("void", 0), ("void", 1), ("char", 1))
        is_tensor = result.stars == 1 and _TENSOR.fullmatch(self.resolved(result))
        is_known = is_plain or is_tensor or self.is_number(result) or self._is_enum(result)
        unknown = [] if is_known else [result]
        unknown += [p for p in prototype.declarators if not self._passed(p, "", optional=False)]
        return unknown[0].type + "*" * unknown[0].stars if unknown else ""

    def text(self, headers: Sequence[Header]) -> str:
        includes = _guarded([(h.switch, f'#include "{h.include}"\n') for h in headers])
        body = _guarded([(h.switch, "".join(self._entries(h))) for h in headers])
        if sum(len(header.functions) for header in headers) > _MANY_FUNCTIONS:
            # As a pointer, a lambda shares pybind11's code with the others of its signature.
            body = body.replace('", [](', '", +[](')
        helpers = [text for text, uses in HELPERS.items() if any(use in body for use in uses)]
        parts = [
            f"{BANNER} from the headers that cffi read.\n#include <torch/extension.h>\n",
            includes,
            "\n".join(["namespace {\n", *helpers, "}  // namespace\n"]) if helpers else "",
            f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{\n{body}}}\n",
        ]
        return "\n".join(filter(None, parts))

    def _is_enum(self, variable: Declarator) -> bool:
        return not variable.stars and not self._enums.isdisjoint(
            (variable.type, self.resolved(variable))
        )

    def _is_handle(self, variable: Declarator) -> bool:
        return self.resolved(variable) == "void" and variable.stars > 0

    def _entries(self, header: Header) -> Iterator[str]:
        for name in constants(header.unit):
            yield f'  m.attr("{name}") = +{name};\n'
        for bound in header.functions:
            yield self._definition(bound)

    def _definition(self, bound: Bound) -> str:
        prototype, parameters, arguments = bound.prototype, [], []
        for index, parameter in enumerate(prototype.declarators):
            name = parameter.name or f"argument{index + 1}"
            name += "_" if _TAKEN.fullmatch(name) else ""
            taken, passed = self._passed(parameter, name, optional=index in bound.optional)
            parameters.append(f"{taken} {name}")
            arguments.append(passed)
        call, closing = f"::{prototype.name.word}(", ");"
        if self._is_enum(prototype.result):
            call = f"+{call}"
        elif self.resolved(result := prototype.result) == "char" or self._is_handle(result):
            call, closing = f"cffi_result({call}", "));"
        return (
            _wrapped(f'  m.def("{prototype.name.word}", [](', parameters, ") {")
            + "    ForeignCall as_in_cffi;\n"
            + _wrapped(f"    return {call}", arguments, closing)
            + "  });\n"
        )

    def _passed(self, parameter: Declarator, name: str, *, optional: bool) -> tuple[str, ...]:
        """The type that the binding takes and the argument that it passes; nothing if none fits."""
        meant = self.resolved(parameter)
        if self.is_number(parameter):
            return meant, name
        if self._is_enum(parameter):
            return "int", f"static_cast<{parameter.type}>({name})"
        if self._is_handle(parameter):
            pointer = "void" + "*" * parameter.stars
            return "py::object", f'cffi_pointer<{pointer}>({name}, "{pointer}")'
        if parameter.stars != 1:
            return ()
        if tensor := _TENSOR.fullmatch(meant):
            device, dtype = "CUDA" if tensor[1] else "CPU", tensor[2] or tensor[3] or "Float"
            check = f'({name}, "{name}", at::k{device}, at::k{dtype})'
            if optional:
                return "py::object", f"checked_or_none{check}"
            return "at::Tensor", f"checked{check}"
        if _NUMBER.fullmatch(meant) and meant != "bool":
            return "py::object", f'Pointer<{meant}>({name}, "{meant}").data'
        return ()


def constants(header: Unit) -> list[str]:
    macros = header.directives.macros
    names = [m.name for m in macros if _INTEGER.fullmatch(header.spelling(m.body))]
    for _, body, _ in _ENUM.findall(header.view(0)):
        names += re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", body)
    return names


def _guarded(pieces: Sequence[tuple[str, str]]) -> str:
    text, current = "", ""
    for switch, piece in [*(p for p in pieces if p[1]), ("", "")]:
        if switch != current:
            text += "#endif\n" * bool(current) + f"#ifdef {switch}\n" * bool(switch)
        text, current = text + piece, switch
    return text


def _wrapped(opening: str, items: Sequence[str], closing: str) -> str:
    glued = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(
        opening.replace(" ", "\0") + glued + closing.replace(" ", "\0"),
        width=100,
        subsequent_indent=" " * 8,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ") + "\n"
