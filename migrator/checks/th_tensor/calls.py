"""Calls of the API, rewritten by the table in the catalogue. Its header explains the notation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from migrator.checks.th_tensor import numbers
from migrator.checks.th_tensor.advice import modern_way
from migrator.checks.th_tensor.dimensions import dimension_form
from migrator.checks.th_tensor.names import Family, THCall, call_around
from migrator.checks.th_tensor.port import TensorPort, receiver
from migrator.checks.th_tensor.values import Other, THValues, as_call
from migrator.core.fixes import Span, Unfixable
from migrator.program.cxx.scopes import variable_named
from migrator.program.cxx.statements import semicolon_after, starts_statement
from migrator.rule.editing import Part, has_side_effects
from migrator.syntax.cxx.calls import Name, as_name, is_null_pointer, names
from migrator.syntax.cxx.declarations import Declaration, Kind
from migrator.syntax.cxx.lexical import word_set
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_KEY = re.compile(r"((?:(?:floating|half|cuda|storage|early) )*)(\S+)\(([^()]*)\)")
_VARIABLE = re.compile(r"\$(\w+)")
_STORED = re.compile(r"\$r <([-:]) (\$a\.(\w+)(\(.*\))|.*)")
_SHAPE = re.compile(r"shape\[(.*)\]")
_TENSORS = ("t", "r", "a", "b", "c", "src", "s")
_COPIES_VARIABLES = re.compile(r"#\s*pragma\s+omp|\[\s*=")
_KEEPS_NO_HANDLE = word_set("select narrow transpose data size stride free zero fill")
_SCALARS = ("v", "w", "alpha", "beta")


@dataclass(frozen=True)
class Form:
    conditions: tuple[str, ...]
    function: re.Pattern[str]
    parameters: tuple[str, ...]
    new: str

    def is_for(self, family: Family) -> bool:
        holds = {"floating": family.is_floating, "cuda": family.is_cuda}
        holds["half"] = family.dtype == "Half"
        is_of_kind = family.is_storage == ("storage" in self.conditions)
        return is_of_kind and all(holds.get(condition, True) for condition in self.conditions)

    def fits(self, call: THCall, *, is_early: bool) -> bool:
        operands = call.operands
        if not self.is_for(call.family) or not self.function.fullmatch(call.function):
            return False
        if "early" in self.conditions and not is_early:
            return False
        if self.parameters and self.parameters[-1].endswith("..."):
            return len(operands) >= len(self.parameters)
        return len(operands) == len(self.parameters) and all(
            is_null_pointer(call.name.unit, operand)
            for parameter, operand in zip(self.parameters, operands, strict=True)
            if parameter == "NULL"
        )


def read_forms(table: Mapping[str, str]) -> list[Form]:
    keys = ((_KEY.fullmatch(key), new) for key, new in table.items())
    return [
        Form(tuple(key[1].split()), re.compile(key[2]), tuple(re.findall(r"[\w.]+", key[3])), new)
        for key, new in keys
        if key
    ]


class Calls:
    def __init__(
        self,
        port: TensorPort,
        values: THValues,
        forms: list[Form],
        punned: set[str],
        *,
        is_early: bool,
        is_late: bool,
    ) -> None:
        self._port = port
        self._values = values
        self._forms = forms
        self._punned = punned
        """The element types whose pointers are also given tensors of another type."""
        self._is_early = is_early
        self._is_late = is_late

    def rewrite(self, call: THCall) -> None:
        unit = call.name.unit
        if call.arguments is None or call.name.is_pasted:
            raise Unfixable("The function is not called here. Call it directly, and run again.")
        if call.function == "checkGPU" and len(call.arguments.items) == 1:
            self._check_in_variadic_macro(call, call.arguments.items[0])
            return
        form = next((f for f in self._forms if f.fits(call, is_early=self._is_early)), None)
        if form is None:
            raise Unfixable(
                f"No faithful rewrite of this call of `{call.function}` is known. "
                f"{modern_way(call.family, call.function)} Write it as if its tensors were "
                "ported, and run again."
            )
        bound = self._bind(call, form)
        new = self._choose(call, form, bound)
        used = _VARIABLE.findall(new)
        counted = [(span, used.count(key)) for key, spans in bound.items() for span in spans]
        counted += [(state, 0) for state in call.arguments.items[: call.takes_state]]
        for span, count in counted:
            if count != 1 and not self._is_pure(unit, span):
                raise Unfixable(f"Put `{unit.spelling(span)}` into a variable, and run again.")
        if new:
            self._port.replace(unit, call.span, *self._parts(call, new, bound))
        else:
            self._delete(call)

    def _bind(self, call: THCall, form: Form) -> dict[str, list[Span]]:
        unit, operands, bound = call.name.unit, call.operands, {}
        for index, parameter in enumerate(form.parameters):
            is_rest = parameter.endswith("...")
            bound[parameter.rstrip(".")] = operands[index : None if is_rest else index + 1]
        for key in filter(bound.__contains__, _TENSORS):
            (span,) = bound[key]
            if is_null_pointer(unit, span) or self._values.of(unit, span) is Other.NO_TENSOR:
                raise Unfixable(f"`{unit.spelling(span)}` is no TH tensor. Pass an at::Tensor.")
        for key in filter(bound.__contains__, _SCALARS):
            if isinstance(self._values.of(unit, bound[key][0]), Family):
                raise Unfixable("The arguments are not in the order of 1.0. Port this by hand.")
        if "tensors" in bound:
            bound["tensors"] = self._counted(unit, bound["count"][0], bound["tensors"])
        if "s" in bound:
            bound["s"] = [_tensor_of_storage(unit, bound["s"][0])]
        return bound

    def _choose(self, call: THCall, form: Form, bound: dict[str, list[Span]]) -> str:
        unit, named = call.name.unit, form.function.fullmatch(call.function)
        new = form.new.replace(
            "FUNCTION", (named and named.lastindex and named[1]) or call.function
        )
        new = _SHAPE.sub(lambda found: self._shape(unit, found[1], bound), new)
        if stored := _STORED.fullmatch(new):
            (out,), (first,) = bound["r"], bound["a"]
            is_same = unit.spelling(out) == unit.spelling(first) and self._is_pure(unit, out)
            is_in_place = stored[3] and is_same
            value = f"$a.{stored[3]}_{stored[4]}" if is_in_place else stored[2]
            if stored[1] == ":":
                return _pointwise(unit, value, bound)
            return value if is_in_place else f"$r.resize_as_($a).copy_({value})"
        if new.startswith("$r = ") and not self._is_only_handle(call, bound["r"][0]):
            return f"$r.set_({new.removeprefix('$r = ')})"
        if new == "$t.dim()":
            may_be_exact = call.function == "nDimension" and not self._is_early
            if may_be_exact and self._is_late:
                return "static_cast<int>($t.dim())"
            return dimension_form(unit, call.span, may_be_exact=may_be_exact)
        if new.endswith(".data_ptr<$T>()"):
            given = self._values.of(unit, call.operands[0])
            dtypes = {call.family.dtype, given.dtype if isinstance(given, Family) else ""} - {""}
            if len(dtypes) > 1 or call.family.dtype in self._punned:
                new = f"static_cast<$T*>({new.replace('<$T>', '')})"
            if target := numbers.other_pointee(self._values, call):
                return f"reinterpret_cast<{target}*>({new})"
        return new

    def _shape(self, unit: Unit, sizes: str, bound: dict[str, list[Span]]) -> str:
        if "sizes" in bound:
            bound["sizes"] = numbers.without_absent(unit, bound["sizes"], is_early=self._is_early)
        given = (unit.spelling(span) for key in _VARIABLE.findall(sizes) for span in bound[key])
        is_settled = sizes.startswith("{") and all(re.fullmatch(r"[1-9]\d*", n) for n in given)
        return f"migrate_thc::legacy_sizes({sizes})" if self._is_early and not is_settled else sizes

    def _parts(self, call: THCall, new: str, bound: dict[str, list[Span]]) -> list[Part]:
        unit, values = call.name.unit, self._values
        spellings = numbers.spellings(unit, call.family)
        pieces = _VARIABLE.split(new)
        parts: list[Part] = [pieces[0]]
        for key, text in zip(pieces[1::2], pieces[2::2], strict=True):
            spans = bound.get(key, [])
            if key in spellings:
                parts.append(spellings[key])
            elif key in _SCALARS:
                parts += numbers.scalar(values, unit, spans[0], call.family)
            elif key == "elements":
                parts += numbers.elements(values, unit, spans, call.family)
            elif key in ("sizes", "indices") or key[-1].isdigit():
                parts += numbers.integers(values, unit, spans)
            elif text.startswith("."):
                parts += receiver(unit, spans[0])
            else:
                parts.append(Span(spans[0].start, spans[-1].end))
            parts.append(text)
        return parts

    def _is_pure(self, unit: Unit, span: Span) -> bool:
        call = as_call(unit, span)
        if call is not None and call.function in ("size", "stride", "nElement", "storage"):
            return all(self._is_pure(unit, operand) for operand in call.operands)
        return not has_side_effects(unit, span)

    def _is_only_handle(self, call: THCall, target: Span) -> bool:
        """Whether assigning to the variable re-points all that can see its tensor."""
        unit = call.name.unit
        declaration = variable_named(self._values.project, unit, target)
        if declaration is None or declaration.unit is not unit or declaration.scope is None:
            return False
        is_local = declaration.kind is Kind.VARIABLE and declaration.is_automatic
        if not is_local or declaration.decorations != "*":
            return False
        if not starts_statement(unit, call.span.start) or not _starts_fresh(declaration):
            return False
        scope = span_of(declaration.scope)
        if _COPIES_VARIABLES.search(unit.code, *scope):
            return False
        return all(
            use == declaration.name or use.after == "->" or _is_api_argument(use)
            for use in names(unit, declaration.name.word)
            if scope.contains(use.offset) or unit.macro_at(use.offset)
        )

    def _delete(self, call: THCall) -> None:
        unit = call.name.unit
        semicolon = semicolon_after(unit, call.span)
        if semicolon is None or not starts_statement(unit, call.span.start):
            self._port.replace(unit, call.span, "(void)0")
            return
        self._port.delete_statement(unit, Span(call.span.start, semicolon.end))

    def _check_in_variadic_macro(self, call: THCall, argument: Span) -> None:
        """The state and the count are arguments of the project's macro, and go from its uses."""
        unit, project = call.name.unit, self._values.project
        macro = unit.macro_at(argument.start)
        if (
            macro is None
            or unit.spelling(argument) != "__VA_ARGS__"
            or len(macro.parameters or ()) != 1
            or unit.spelling(macro.body).count("__VA_ARGS__") != 1
        ):
            raise Unfixable("Give checkGPU its state, its count and its tensors directly.")
        self._port.replace(unit, call.span, "migrate_thc::on_current_device(", argument, ")")
        for use in project.uses(project.neighbours(unit), macro.name):
            items = use.argument_spans
            with self._port.guarded(use.unit, use.span):
                if len(items) < 3:
                    raise Unfixable("Give this macro the state, a count and the tensors directly.")
                last = self._counted(use.unit, items[1], items[2:])[-1]
                self._port.replace(use.unit, Span(items[0].start, items[2].start), "")
                if last != items[-1]:
                    self._port.replace(use.unit, Span(last.end, items[-1].end), "")

    def _counted(self, unit: Unit, count: Span, tensors: list[Span]) -> list[Span]:
        """checkGPU looked at no more tensors than it was told to, and passed over null ones."""
        written = unit.spelling(count)
        is_listed = "__VA_ARGS__" not in map(unit.spelling, tensors)
        end = int(written) if is_listed and re.fullmatch(r"[1-9]\d*", written) else len(tensors)
        for span in tensors[end:]:
            if not self._is_pure(unit, span):
                raise Unfixable(f"Put `{unit.spelling(span)}` into a variable, and run again.")
        for span in tensors[:end]:
            if is_null_pointer(unit, span):
                self._port.replace(unit, span, "at::Tensor()")
        return tensors[:end]


def _pointwise(unit: Unit, value: str, bound: dict[str, list[Span]]) -> str:
    """A lambda that captures nothing, so that each operand is evaluated once, and first."""
    macro = unit.macro_at(bound["r"][0].start)
    taken = (macro.parameters or ()) if macro else ()
    free = (name for name in "xyzwvutsrqponmlkjihgfedcba" if name not in taken)
    operands = {
        key: next(free)
        for key in sorted(set(_VARIABLE.findall(value)))
        if not numbers.is_literal(unit, bound[key][0])
    }
    body = _VARIABLE.sub(lambda found: operands.get(found[1], found[0]), value)
    parameters = ", ".join(f"auto {name}" for name in operands.values())
    arguments = ", ".join(f"${key}" for key in operands)
    return f"migrate_thc::pointwise($r, []({parameters}) {{ return {body}; }}, {arguments})"


def _tensor_of_storage(unit: Unit, span: Span) -> Span:
    call, name = as_call(unit, span), as_name(unit, span)
    if call is not None and call.function == "storage" and call.operands:
        return call.operands[0]
    is_field = name is not None and name.word == "storage" and name.through_pointer
    return (name.receiver if name and is_field else None) or span


def _starts_fresh(declaration: Declaration) -> bool:
    value = declaration.value and as_call(declaration.unit, span_of(declaration.value))
    return bool(value and value.function.startswith("new") and value.function != "newContiguous")


def _is_api_argument(use: Name) -> bool:
    call = call_around(use.unit, use.span)
    return call is not None and use.span in call.operands and call.function in _KEEPS_NO_HANDLE
