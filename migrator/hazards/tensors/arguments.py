"""The tensors that Python passes to an entry point, and what becomes of them."""

import re
from dataclasses import dataclass

from migrator.cxx.calls import Name
from migrator.cxx.ctype import TENSOR
from migrator.cxx.functions import Function
from migrator.cxx.lexical import token_after, token_before, trimmed
from migrator.cxx.types import Types
from migrator.hazards.tensors import regions, vocabulary
from migrator.hazards.tensors.flow import ELSEWHERE, Flow, Use, Via
from migrator.hazards.tensors.pointers import Access, access
from migrator.memo import cached_property

_ONLY_READS = vocabulary.METADATA | vocabulary.TYPE_QUERIES | vocabulary.COMPUTATIONS
_FOLLOWED_METHODS = (
    vocabulary.CONVERSIONS
    | vocabulary.RESHAPES
    | vocabulary.SLICES
    | (vocabulary.RESTRIDES - vocabulary.RESTRIDES_IN_PLACE)
    | {"contiguous"}
)
_ONE_OUTPUT = {f"{word}_out" for word in vocabulary.COMPUTATIONS - {"max", "min", "sort", "topk"}}
_OPERATOR = re.compile(r"[-+*/<>]|[=!<>]=")


@dataclass(frozen=True)
class Argument:
    flow: Flow
    entry: Function
    name: Name
    declared: str
    uses: tuple[Use, ...]

    @cached_property
    def raw_use(self) -> Use | None:
        """The first use that takes the tensor for contiguous, with nothing to make sure."""
        return first_raw_use(self.flow, self.uses)

    @property
    def is_only_read(self) -> bool:
        """Whether a copy would serve as well: the caller sees no change, and nothing is kept."""
        return all(self._only_reads(use) for use in self.uses if not use.via & Via.COPIED)

    def _only_reads(self, use: Use) -> bool:
        if use.is_raw:
            return not access(self.flow, use.name) & (Access.WRITES | Access.KEEPS)
        if use.index == ELSEWHERE:
            return self._is_operand(use)
        if use.word in _FOLLOWED_METHODS:
            return use.name.access is not None
        if use.word in _ONLY_READS:
            return vocabulary.is_torch_call(use.name)
        if use.word in _ONE_OUTPUT:
            return use.index > 0
        is_in_place = use.word.endswith("_") and use.name.access is not None
        return (
            is_in_place and use.index >= 0 and use.word[:-1] in {*_ONLY_READS, "copy", "resize_as"}
        )

    def _is_operand(self, use: Use) -> bool:
        code = use.name.code
        before, after = token_before(code, use.span.start)[0], token_after(code, use.span.end)[0]
        if after == "=":
            # Assigning to a variable rebinds it, which only a reference lets the caller see.
            return use.span == use.name.span and "&" not in self.declared
        if after in ("+=", "-=", "*=", "/="):
            return False
        return before in ("+=", "-=", "*=", "/=") or any(map(_OPERATOR.fullmatch, (before, after)))


def first_raw_use(flow: Flow, uses: tuple[Use, ...]) -> Use | None:
    if heeds_strides(uses):
        return None
    raw = (use for use in uses if use.is_raw and use.keeps_layout)
    return next((use for use in raw if access(flow, use.name) & Access.SPANS), None)


def heeds_strides(uses: tuple[Use, ...]) -> bool:
    return any(use.word in vocabulary.STRIDES and use.keeps_layout for use in uses)


def arguments_of(flow: Flow, entry: Function) -> list[Argument]:
    def collect() -> list[Argument]:
        found = []
        for index, name in enumerate(entry.parameter_names):
            variable = regions.parameter(entry, index)
            if name is None or variable is None:
                continue
            written = trimmed(name.code, entry.parameters.items[index].start, name.offset)
            if Types.of_project(flow.project).spelled(entry.unit, written) == TENSOR:
                uses = flow.of_variable(variable)
                found.append(Argument(flow, entry, name, variable.declared, uses))
        return found

    return flow.project.remember(("tensor arguments", flow.binary, entry), collect)
