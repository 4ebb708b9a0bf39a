"""The catalogue's examples, as whole files."""

from dataclasses import dataclass
from pathlib import Path

from migrator.catalogue.entries import Example, Rule, load_catalogue
from migrator.core.findings import Severity
from migrator.syntax.scripts import language_of

ASSUMED_HEADERS = [
    "ATen/ATen.h",
    "ATen/NumericUtils.h",
    "ATen/ceil_div.h",
    "ATen/cuda/CUDAContext.h",
]
ASSUMED = {
    ".cu": [*ASSUMED_HEADERS, "torch/types.h", "ATen/cuda/NumericLimits.cuh"],
    ".cpp": [
        *ASSUMED_HEADERS,
        *("torch/extension.h", "ATen/core/Array.h", "ATen/cuda/CUDAEvent.h"),
        *("ATen/cuda/CUDAGeneratorImpl.h", "ATen/cuda/PeerToPeerAccess.h"),
        *("ATen/cuda/PinnedMemoryAllocator.h", "ATen/cuda/ThrustAllocator.h"),
        *("c10/core/impl/alloc_cpu.h", "c10/cuda/CUDACachingAllocator.h"),
        *("string_view", "variant"),
    ],
}


@dataclass(frozen=True)
class Case:
    rule: Rule
    number: int
    example: Example

    @property
    def id(self):
        return f"{self.rule.name}-{self.number}"

    @property
    def file_name(self):
        return self.example.file or f"example{self.example.suffix}"

    @property
    def options(self):
        is_off = self.rule.severity is Severity.STYLE
        # An example is about one rule, and need not be free of every other hazard.
        others = [r.name for r in load_catalogue().rules if r.late and r is not self.rule]
        return {
            "extend_select": [self.rule.name] if is_off else [],
            "ignore": others,
            "unsafe_fixes": self.example.unsafe,
            "from_torch": self.example.from_torch or None,
        }

    @property
    def files(self):
        beside = {name: self._whole(text, name) for name, text in self.example.beside.items()}
        return {self.file_name: self.before, **beside}

    @property
    def before(self):
        return self._whole(self.example.before, self.file_name)

    @property
    def after(self):
        return self._whole(self.example.after or self.example.before, self.file_name)

    def _whole(self, text, name):
        if self.example.file or language_of(Path(name)):
            return text
        headers = [] if "#include" in self.example.before else ASSUMED.get(self.example.suffix, [])
        return "".join(f"#include <{header}>\n" for header in headers) + "\n" * bool(headers) + text


CASES = [
    Case(rule, number, example)
    for rule in load_catalogue().rules
    for number, example in enumerate(rule.examples, 1)
]
