"""The kind of dtype of an expression, be it a tensor or a number. None means unknown."""

from migrator.core.fixes import Span
from migrator.core.memo import remembered, remembered_in_cycles
from migrator.core.target import Release
from migrator.program import dtypes
from migrator.program.age.verdict import WrittenFor
from migrator.program.cxx import aten
from migrator.program.cxx.dtypes import definitions
from migrator.program.cxx.dtypes.definitions import Definition
from migrator.program.cxx.dtypes.demands import demanded_of_variable
from migrator.program.cxx.dtypes.operations import FILL_FIRST, Operation, operation_at
from migrator.program.cxx.types import Types
from migrator.program.dtypes import (
    COMPARISONS,
    FLOATING_ONLY,
    GIVE_INDICES,
    KEEP_DTYPE,
    NEED_ONE_DTYPE,
    PREDICATES,
    WHOLE,
    WIDEN,
    Dtype,
    agreed,
)
from migrator.program.project import Project
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Arguments, Name, as_name, without_parentheses
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.lexical import word_set
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_GIVE_PAIRS = aten.TENSOR_PAIRS | set(aten.EXTREMA)
_ONLY_OF_TENSORS = GIVE_INDICES | word_set(
    "toType type_as contiguous unsqueeze view_as index_select masked_select"
)
_CMATH = FLOATING_ONLY | {"pow"}
_PROMOTE = frozenset(dtypes.PROMOTES_SINCE) | word_set(
    "floor_divide __and__ __or__ __xor__ bitwise_not max min maximum minimum"
)
_NAME_A_DTYPE = word_set("dtype toScalarType CPU CUDA TensorOptions")
_OTHER_OPTIONS = word_set("device layout requires_grad pinned_memory toBackend cpu cuda")
_VALUES_AT = {"arange": slice(0, 3), "full": slice(1, 2), "randint": slice(0), "randperm": slice(0)}
_END_IN_NO_SIZE = word_set("full arange randperm")
_DEVICES = (ctype.DEVICE, ctype.DEVICE_TYPE)
_OPTIONS = (ctype.OPTIONS, ctype.SCALAR_TYPE, ctype.TYPE_PROPERTIES, *_DEVICES)


class Dtypes:
    """Where releases differ, the answer is for the one that the code was written for."""

    def __init__(self, project: Project, written: WrittenFor | None) -> None:
        self._project, self.memo = project, project.memo
        self._types, self._written = Types.of_project(project), written

    @staticmethod
    @remembered
    def of_project(project: Project, written: WrittenFor | None) -> "Dtypes":
        """Without `written`, it knows only what holds in every release."""
        return Dtypes(project, written)

    @remembered_in_cycles(False)
    def is_tensor(self, unit: Unit, span: Span) -> bool:
        """By its type, or else by a method that only a tensor has."""
        span = without_parentheses(unit, span)
        if (found := self._types.of(unit, span)) is not None:
            return found == ctype.TENSOR
        if operation := operation_at(self._project, unit, span):
            word, operands = operation.word, operation.operands
            if operation.call is None:
                return any(self.is_tensor(unit, operand) for operand in operands)
            gives_one = aten.method_result(ctype.TENSOR, word, len(operands)) == ctype.TENSOR
            is_telling = word in _ONLY_OF_TENSORS
            return (
                gives_one and bool(operands) and (is_telling or self.is_tensor(unit, operands[0]))
            )
        name = as_name(unit, span)
        if name is None or name.arguments:
            return bool(name and name.word == "get" and self._called(name))
        values = definitions.reaching(self._project, name)
        return any(d.value and self.is_tensor(d.name.unit, d.value) for d in values)

    @remembered_in_cycles(False)
    def is_number(self, unit: Unit, span: Span) -> bool:
        """What is neither this nor a tensor may be either."""
        span = without_parentheses(unit, span)
        if (found := self._types.of(unit, span)) is not None:
            return dtypes.of_number(found) is not None
        operation, name = operation_at(self._project, unit, span), as_name(unit, span)
        if operation:
            return not operation.call and all(self.is_number(unit, s) for s in operation.operands)
        if name is None or name.arguments:
            given = name.argument_spans if name and name.word.removesuffix("f") in _CMATH else []
            return bool(given) and all(self.is_number(unit, argument) for argument in given)
        values = definitions.reaching(self._project, name)
        return any(d.value and self.is_number(d.name.unit, d.value) for d in values)

    @remembered_in_cycles(None)
    def of(self, unit: Unit, span: Span) -> Dtype | None:
        if span.start >= span.end:
            return None
        span = without_parentheses(unit, span)
        if number := dtypes.of_number(self._types.of(unit, span)):
            return number
        if operation := operation_at(self._project, unit, span):
            return self._result(operation)
        if name := as_name(unit, span):
            return self._called(name) if name.arguments else self._variable(name)
        node = unit.node_at(span)
        if node is None or node.type != "conditional_expression":
            return None
        return agreed(self.of(unit, span_of(side)) for side in node.named_children[1:])

    def casts_first(self, operation: Operation) -> bool:
        """`2.5 - x`, `/` and `%` begin by filling a tensor like `x`, in every release."""
        if operation.call or operation.word not in FILL_FIRST:
            return False
        first, second = operation.operands
        return self.is_number(operation.unit, first) and self.is_tensor(operation.unit, second)

    def options_of(self, factory: Operation) -> Span | None:
        """The last argument, unless that is evidently a size or a value."""
        unit, word, operands = factory.unit, factory.word, factory.operands
        least = 2 if word in ("full", "randint", "full_like", "new_full") else 1
        if len(operands) <= least + word.startswith("new_"):
            return None
        last = operands[-1]
        found = self._types.of(unit, last)
        if found in _OPTIONS or self.named(unit, last):
            return last
        is_size = unit.code[last.start] == "{" and word not in _END_IN_NO_SIZE
        is_value = is_size or self.of(unit, last)
        return None if is_value or (found and not found.is_opaque) else last

    def values_of(self, factory: Operation) -> list[Dtype | None]:
        """The kinds of the numbers from which a factory now takes its dtype."""
        given = [span for span in factory.operands if span != self.options_of(factory)]
        return [self.of(factory.unit, span) for span in given[_VALUES_AT[factory.word]]]

    @remembered_in_cycles(None)
    def named(self, unit: Unit, span: Span) -> Dtype | None:
        """What a `ScalarType`, a `Type` or `TensorOptions` ask for."""
        span = without_parentheses(unit, span)
        if constant := dtypes.of_constant(unit.spelling(span)):
            return constant
        if self._types.of(unit, span) in _DEVICES:
            return Dtype.UNSET
        if unit.code[span.start] == "{" and (listed := Arguments.at(unit.code, span.start)):
            return agreed([self.named(unit, item) for item in listed.items] or [Dtype.UNSET])
        name = as_name(unit, span)
        if name is None:
            return None
        if name.word == "dtype" and name.template_spans:
            return dtypes.of_number(self._types.spelled(unit, name.template_spans[0]))
        if name.arguments is None:
            found = definitions.reaching(self._project, name)
            return agreed(d.value and self.named(d.name.unit, d.value) for d in found)
        given, receiver = name.argument_spans, name.receiver
        if name.word in _NAME_A_DTYPE and given:
            return self.named(unit, given[0])
        if receiver is None:
            is_options = name.word == "TensorOptions" or name.word in _OTHER_OPTIONS
            return Dtype.UNSET if is_options and self._types.is_in_torch_namespace(name) else None
        if name.word in ("options", "type", "scalar_type", "dtype", "scalarType"):
            return self.named(unit, receiver) or self.of(unit, receiver)
        if name.word == "device" and not given:
            return Dtype.UNSET
        return self.named(unit, receiver) if name.word in _OTHER_OPTIONS else None

    def _since(self, release: Release, before: Dtype | None, after: Dtype) -> Dtype | None:
        is_before = self._written.is_before(release) if self._written else None
        return None if is_before is None else before if is_before else after

    def _variable(self, name: Name) -> Dtype | None:
        found = agreed(map(self._defined, definitions.reaching(self._project, name)))
        if found or not self.is_tensor(name.unit, name.whole):
            return found
        return demanded_of_variable(self._project, name)

    def _defined(self, definition: Definition) -> Dtype | None:
        name, value, element = definition
        if value is not None:
            return (
                self.of(name.unit, value)
                if element is None
                else self._part(name.unit, value, element)
            )
        is_parameter = declaration_at(name) is not None
        passed = definitions.arguments_for(self._project, name) if is_parameter else []
        return agreed(self.of(unit, span) for unit, span in passed)

    @remembered_in_cycles(None)
    def _part(self, unit: Unit, pair: Span, element: int) -> Dtype | None:
        operation = operation_at(self._project, unit, pair)
        if operation and operation.word in _GIVE_PAIRS and operation.operands:
            return Dtype.INTEGRAL if element else self.of(unit, operation.operands[0])
        name = as_name(unit, pair)
        found = definitions.reaching(self._project, name) if name and not name.arguments else []
        return agreed(d.value and self._part(d.name.unit, d.value, element) for d in found)

    def _called(self, call: Name) -> Dtype | None:
        unit, given = call.unit, call.argument_spans
        if call.word == "get" and len(given) == len(call.template_spans) == 1:
            element = unit.spelling(call.template_spans[0])
            return self._part(unit, given[0], int(element)) if element.isdigit() else None
        if call.word in ("move", "register_buffer", "register_parameter") and given:
            return self.of(unit, given[call.word != "move" and len(given) > 1])
        if call.scopes == ("migrate_thc",):
            return None
        results = list(definitions.results_of(self._project, call))
        if not results and call.word.removesuffix("f") in _CMATH:
            return Dtype.FLOATING
        return agreed(self.of(other, span) for other, span in results)

    def _result(self, operation: Operation) -> Dtype | None:
        unit, word, operands = operation.unit, operation.word, operation.operands
        if operation.written:
            return self.of(unit, operation.written)
        if not operands:
            return None
        if word in aten.FACTORIES or word.startswith("new_"):
            return self._made(operation)
        if word in COMPARISONS | PREDICATES:
            return Dtype.BOOL if self.is_tensor(unit, operation.span) else Dtype.INTEGRAL
        if word in GIVE_INDICES or word in FLOATING_ONLY:
            return Dtype.INTEGRAL if word in GIVE_INDICES else Dtype.FLOATING
        if word.startswith("_cast_"):
            return dtypes.of_constant(f"k{word.removeprefix('_cast_')}")
        if word in ("to", "toType", "type_as"):
            return self._converted(unit, operands)
        if alike := _of_the_same_dtype(operation):
            return agreed(filter(None, (self.of(unit, span) for span in alike)))
        if word in ("cat", "stack") and unit.code[operands[0].start] == "{":
            listed = Arguments.at(unit.view(operands[0].start), operands[0].start)
            return agreed(self.of(unit, span) for span in (listed.items if listed else ()))
        if word in WIDEN:
            if self._types.of(unit, operands[-1]) == ctype.SCALAR_TYPE:
                return self.named(unit, operands[-1])
            found = self.of(unit, operands[0])
            return Dtype.INTEGRAL if found is Dtype.BOOL else found
        return self._promoted(operation) if word in _PROMOTE else None

    def _made(self, factory: Operation) -> Dtype | None:
        unit, word, options = factory.unit, factory.word, self.options_of(factory)
        told = self.named(unit, options) if options else Dtype.UNSET
        if told is not Dtype.UNSET:
            return told
        if word.endswith("_like") or word.startswith("new_"):
            return self.of(unit, factory.operands[0])
        if word == "tensor":
            first = factory.operands[0]
            listed = Arguments.at(unit.code, first.start) if unit.code[first.start] == "{" else None
            values = listed.items if listed else [first]
            return None if options else agreed(self.of(unit, span) for span in values)
        if word not in dtypes.INTEGRAL_SINCE or Dtype.FLOATING in (
            given := self.values_of(factory)
        ):
            return Dtype.FLOATING
        found = self._since(dtypes.INTEGRAL_SINCE[word], Dtype.FLOATING, Dtype.INTEGRAL)
        return None if None in given and found is Dtype.INTEGRAL else found

    def _converted(self, unit: Unit, operands: tuple[Span, ...]) -> Dtype | None:
        for span in operands[1:3]:
            if self.is_tensor(unit, span):
                return self.of(unit, span)
            if unit.spelling(span) not in ("true", "false"):
                if (told := self.named(unit, span)) is not Dtype.UNSET:
                    return told
        return self.of(unit, operands[0])

    def _promoted(self, operation: Operation) -> Dtype | None:
        unit, word = operation.unit, operation.word
        operands = operation.operands[: 3 if word == "clamp" else 2]
        found = [self.of(unit, span) for span in operands]
        if word in _GIVE_PAIRS and not all(self.is_tensor(unit, span) for span in operands):
            return None
        if self.casts_first(operation) and found[1]:
            return found[1]
        if Dtype.FLOATING in found:
            pairs = zip(operands, found, strict=True)
            tensors = [dtype for span, dtype in pairs if not self.is_number(unit, span)]
            if word in dtypes.PROMOTES_SINCE and tensors and set(tensors) <= set(WHOLE):
                return self._since(dtypes.PROMOTES_SINCE[word], Dtype.INTEGRAL, Dtype.FLOATING)
            return Dtype.FLOATING
        if None in found:
            return None
        is_true_division = word == "div" and len(operation.operands) == 2
        if is_true_division and self.is_tensor(unit, operation.span):
            return self._since(dtypes.TRUE_DIVISION, Dtype.INTEGRAL, Dtype.FLOATING)
        return agreed(found) or Dtype.INTEGRAL


def _of_the_same_dtype(operation: Operation) -> tuple[Span, ...]:
    """The operands whose dtype the result must have."""
    word, operands = operation.word, operation.operands
    if word == "where" and len(operands) == 3:
        is_method = operation.call is not None and operation.call.receiver is not None
        return operands[0 if is_method else 1], operands[2]
    return operands[:1] if word in KEEP_DTYPE else operands[:2] if word in NEED_ONE_DTYPE else ()
