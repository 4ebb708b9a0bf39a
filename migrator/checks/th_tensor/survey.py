"""One walk over an extension's files, which ends in a fix or in the obstacles to it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from migrator.catalogue.target import target
from migrator.checks.th_tensor import boundaries
from migrator.checks.th_tensor.calls import Calls, read_forms
from migrator.checks.th_tensor.declarations import port_type
from migrator.checks.th_tensor.fields import FIELDS, port_field
from migrator.checks.th_tensor.generic import check_type_macros, port_pasted_functions
from migrator.checks.th_tensor.lifetimes import check_data_lifetime
from migrator.checks.th_tensor.names import Family, THCall, call_at, is_type, th_names
from migrator.checks.th_tensor.pointers import Pointers, agreed_parameters, tensor_parameters
from migrator.checks.th_tensor.port import TensorPort
from migrator.checks.th_tensor.threads import guard_threads
from migrator.checks.th_tensor.values import THValues
from migrator.core.fixes import Fix, Span
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.ffi.generated import is_bindings
from migrator.program.project import Project
from migrator.rule.liveness import target_may_compile
from migrator.rule.ownership import Owner, owner_of
from migrator.syntax.cxx.calls import Name, callee_around, names
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.unit import Unit

_DEDUCED = re.compile(r"\bauto\b[\s&]*(\*?)\s*(\w+)\s*[=:]")


class TensorSurvey:
    def __init__(self, project: Project, units: list[Unit], table: Mapping[str, str]) -> None:
        self.port = TensorPort()
        self.sites: dict[Unit, list[Span]] = defaultdict(list)
        self._project = project
        self._units = units
        self._values = THValues(project)
        self._pointers = Pointers(self.port, self._values)
        self._reads_fields = False
        types, calls = self._find_sites()
        if self.sites:
            self._follow(self._declare(types), calls)
            self._port_functions(types)
            self._port_calls(calls, table)
            guard_threads(self.port, project, units, calls)
            check_type_macros(self.port, project)
        self.fix: Fix | None = None if self.port.obstacles else self.port.fix()

    def _find_sites(self) -> tuple[list[Name], list[THCall]]:
        found = [name for unit in self._units for name in self._for_target(th_names(unit))]
        types, calls = [], []
        for name in found:
            call = call_at(name)
            is_generic = name.word.endswith("_")
            owner = Owner.TORCH if is_generic else owner_of(self._project, name)
            if name.is_macro_parameter or owner is Owner.PROJECT:
                continue
            if is_generic and PastedNames.around(self._project, name.unit).is_own(name):
                continue
            self.sites[name.unit].append(name.span)
            if owner is Owner.VARIES:
                advice = f"The project defines `{name.word}`, but not for every build of this file."
                self.port.obstacles[name.unit][name.span] = advice
            elif call is None:
                types.append(name)
            else:
                calls.append(call)
        return types, calls

    def _declare(self, types: list[Name]) -> list[Name]:
        declared = []
        for name in types:
            with self.port.guarded(name.unit, name.span):
                declared += port_type(self.port, self._values, name)
        for name in declared:
            with self.port.guarded(name.unit, name.span):
                boundaries.check_declaration(self._project, name)
                self._pointers.declare(name)
        return declared

    def _follow(self, declared: list[Name], calls: list[THCall]) -> None:
        words, declarators = {name.word for name in declared}, set(declared)
        aliases = {n.word for n in declared if (d := declaration_at(n)) and d.kind is Kind.ALIAS}
        for unit in self._units:
            for alias in aliases:
                words.update(re.findall(rf"\b{alias}\b[\s*&]+(\w+)", unit.code))
        for unit in self._units:
            parameters = {p for macro in unit.directives.macros for p in macro.parameters or ()}
            candidates = (words | parameters | self._deduced(unit) | {"storage"}) & unit.words
            for name in self._for_target(names(unit, *sorted(candidates))):
                if name not in declarators and not is_type(name.word):
                    with self.port.guarded(unit, name.span):
                        self._pointers.use(name)
            for field in self._for_target(names(unit, *FIELDS)):
                with self.port.guarded(unit, field.span):
                    self._reads_fields |= port_field(self.port, self._values, field, words)
            for name in self._for_target(
                boundaries.unwrappings(unit) if unit in self.sites else ()
            ):
                self.port.obstacles[unit][name.span] = boundaries.UNWRAPPED
        for call in calls:
            with self.port.guarded(call.name.unit, call.name.span):
                self._pointers.value(call.name.unit, call.span)

    def _deduced(self, unit: Unit) -> set[str]:
        words = set()
        for match in _DEDUCED.finditer(unit.code):
            declaration = declaration_at(Name(unit, match[2], match.start(2)))
            if declaration and isinstance(self._values.of_declaration(declaration), Family):
                if match[1]:
                    self.port.replace(unit, Span(match.start(), match.start(2)), "auto ")
                words.add(match[2])
            elif match.group().endswith(":"):
                words.add(match[2])
        return words

    def _port_functions(self, types: list[Name]) -> None:
        """The project's own functions that take tensors, and their calls."""
        signatures: dict[str, list[list[Family | None]]] = defaultdict(list)
        for function in dict.fromkeys(filter(None, map(_function_around, types))):
            signatures[function.word].append(
                tensor_parameters(function.unit, function.argument_spans)
            )
            with self.port.guarded(function.unit, function.span):
                boundaries.check_function(self._project, self._units, function)
        for word, listed in signatures.items():
            for use in self._for_target(self._project.uses(self._units, word)):
                if use.arguments is None or declaration_at(use) or is_bindings(use.unit):
                    continue
                items = use.argument_spans
                with self.port.guarded(use.unit, use.span):
                    self._pointers.call(use.unit, items, agreed_parameters(listed, items))
        port_pasted_functions(self.port, self._pointers, self._project, types)

    def _is_early(self, calls: list[THCall]) -> bool:
        """Whether the code is for PyTorch 0.4.0 or older, where no size could be 0."""
        if _names_legacy(calls):
            return False
        return self._reads_fields or any(map(is_bindings, self._project.neighbours(self._units[0])))

    def _is_late(self, calls: list[THCall]) -> bool:
        """Whether it is known to be for 1.0 or later, where an empty tensor has dimensions."""
        return _names_legacy(calls) or (target().from_torch or (0, 0)) >= (1, 0)

    def _port_calls(self, calls: list[THCall], table: Mapping[str, str]) -> None:
        forms, punned = read_forms(table), self._pointers.punned
        is_early, is_late = self._is_early(calls), self._is_late(calls)
        rewriter = Calls(self.port, self._values, forms, punned, is_early=is_early, is_late=is_late)
        for call in calls:
            with self.port.guarded(call.name.unit, call.name.span):
                if call.function == "data":
                    check_data_lifetime(self._project, call)
                rewriter.rewrite(call)

    def _for_target(self, found: Iterable[Name]) -> Iterator[Name]:
        return (name for name in found if target_may_compile(self._project, name.unit, name.offset))


def _names_legacy(calls: list[THCall]) -> bool:
    """Functions such as `nDimensionLegacyAll` came with PyTorch 1.0."""
    return any("Legacy" in call.function for call in calls)


def _function_around(parameter_type: Name) -> Name | None:
    name = callee_around(parameter_type.unit, parameter_type.offset)
    declaration = declaration_at(name)
    return name if declaration is not None and declaration.kind is Kind.FUNCTION else None
