"""The tensors that Python passes to an entry point, and what becomes of them."""

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.computations import computation_on
from migrator.checks.tensors.flow import ELSEWHERE, Flow, TensorUse, Via
from migrator.checks.tensors.orders import other_orders
from migrator.checks.tensors.pointers import Effect, access
from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.program.cxx.bindings import callees, python_names
from migrator.program.cxx.linking import definitions
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.lexical import token_after, token_before, trimmed
from migrator.syntax.cxx.unit import Unit

_ONLY_READS = vocabulary.METADATA | vocabulary.TYPE_QUERIES | vocabulary.COMPUTATIONS
_FOLLOWED_METHODS = (
    vocabulary.CONVERSIONS
    | vocabulary.RESHAPES
    | vocabulary.SLICES
    | vocabulary.SPLITS
    | vocabulary.UNWRAPS
    | (vocabulary.RESTRIDES - vocabulary.RESTRIDES_IN_PLACE)
    | {"contiguous"}
)
_ONE_OUTPUT = {f"{word}_out" for word in vocabulary.COMPUTATIONS - {"max", "min", "sort", "topk"}}
_BOUND_CLASS = lazy_regex(r"class_\s*<\s*(?:\w+::)*(\w+)")
_FIRST_STRIDE = lazy_regex(r"stride\(0\)(?!\s*[=!]=)")
_MOST_ALIASES = 4
_OPERATOR = lazy_regex(r"[-+*/<>]|[=!<>]=")


@lazy_dataclass(frozen=True)
class Argument:
    flow: Flow
    entry: Function
    name: Name
    index: int
    declared: str
    """The type's text, followed by what its aliases stand for."""
    type: CType
    uses: tuple[TensorUse, ...]

    @cached_property
    def raw_use(self) -> TensorUse | None:
        """The first use that takes the tensor for contiguous, with nothing to make sure."""
        return first_raw_use(self.flow, self.uses)

    @property
    def is_only_read(self) -> bool:
        """Whether a copy would serve as well: the caller sees no change, and nothing is kept."""
        uses = (use for use in self.uses if not use.via & Via.COPIED)
        return all(only_reads(self.flow, use, self.declared) for use in uses)


def only_reads(flow: Flow, use: TensorUse, declared: str = "") -> bool:
    """`declared`: the type of the parameter that holds the tensor."""
    if use.is_raw:
        return not access(flow, use.name) & (Effect.WRITES | Effect.KEEPS)
    if use.index == ELSEWHERE:
        return _is_operand(use, declared)
    if use.word in _FOLLOWED_METHODS or use.word == "data":
        return use.name.access is not None or use.name.scopes == ("std",)
    if use.word in _ONLY_READS:
        return vocabulary.is_torch_call(use.name)
    if use.word in _ONE_OUTPUT:
        return use.index > 0
    is_in_place = use.word.endswith("_") and use.name.access is not None
    return is_in_place and use.index >= 0 and use.word[:-1] in {*_ONLY_READS, "copy", "resize_as"}


def _is_operand(use: TensorUse, declared: str) -> bool:
    code = use.name.code
    before, after = token_before(code, use.span.start)[0], token_after(code, use.span.end)[0]
    if after == "=":
        # Assigning to a variable rebinds it, which only a reference lets the caller see.
        return use.span == use.name.span and "&" not in declared
    if after in ("+=", "-=", "*=", "/="):
        return False
    return before in ("+=", "-=", "*=", "/=") or any(map(_OPERATOR.fullmatch, (before, after)))


def first_raw_use(flow: Flow, uses: tuple[TensorUse, ...]) -> TensorUse | None:
    raw = (use for use in uses if use.is_raw and use.keeps_layout)
    first = next((use for use in raw if access(flow, use.name) & Effect.SPANS), None)
    return None if first and next(other_orders(uses), None) else first


def computed_raw(flow: Flow, uses: tuple[TensorUse, ...]) -> TensorUse | None:
    """A raw use of `x * 2` or `x.exp()`, which keep the strides of `x` as a copy does."""
    for use in (use for use in uses if use.keeps_layout):
        name, operation = use.name, computation_on(flow, use)
        if operation is None or operation.word not in vocabulary.ELEMENTWISE:
            continue
        results = flow.of_result(name, operation.span)
        if raw := first_raw_use(flow, results):
            return raw
        # Each step starts further on in the text, which ends the search.
        later = tuple(r for r in results if r.name.unit is name.unit and r.span.end > use.span.end)
        if raw := computed_raw(flow, tuple(r for r in later if not r.chain)):
            return raw
    return None


def reads_strides(uses: tuple[TensorUse, ...]) -> bool:
    """Code that reads only `stride(0)` takes the other dimensions for contiguous."""
    read = (use.name for use in uses if use.word in vocabulary.STRIDES and use.keeps_layout)
    return any(not _FIRST_STRIDE.match(name.code, name.offset) for name in read)


@remembered
def functions_given_tensors(flow: Flow) -> dict[Function, list[str]]:
    """Those that Python or autograd calls with tensors of any layout, and their names in Python."""

    found: dict[Function, list[str]] = {}
    for entry, names in python_names(flow.project, flow.binary).items():
        for function in _behind_ffi_binding(flow, entry, names[0]) or [entry]:
            found.setdefault(function, []).extend(names)
    for backward in definitions(flow.project, flow.binary, "backward"):
        if "AutogradContext" in backward.unit.spelling(backward.parameters.span):
            found.setdefault(backward, [])
    for unit in flow.binary.files:
        for bound in unit.findall(_BOUND_CLASS, "class_"):
            found |= {f: [] for f in definitions(flow.project, flow.binary, bound)}
    return found


def _behind_ffi_binding(flow: Flow, entry: Function, name: str) -> list[Function]:
    """A port binds `f` with a lambda that checks the arguments and passes them to `::f`."""
    calls = (c for c in entry.calls if c.word == name and c.code.endswith("::", 0, c.offset))
    call = next((call for call in calls if not call.scopes), None)
    is_lambda = entry.name.word == "def"
    return callees(flow.project, flow.binary, call) if call and is_lambda else []


def _holds_tensors(kind: CType) -> bool:
    is_list = kind.name.rpartition("::")[2] in vocabulary.LISTS
    return kind.name == TENSOR.name or is_list or any(map(_holds_tensors, kind.arguments))


def _spelled_out(project: Project, unit: Unit, span: Span, depth: int = 0) -> str:
    """A type's text, and that of its aliases and macros, which may hide a `const` or a `&`."""
    name = Name.ending_at(unit, span.start + len(unit.code[slice(*span)].rstrip("& ")), span.start)
    if name is None or depth > _MOST_ALIASES:
        return unit.spelling(span)
    meanings = [(other, macro.body) for other, macro in project.macros(unit, name.word)]
    for alias in lookup(project, name, (Kind.ALIAS,)):
        end = alias.name.offset if alias.has_specifier("typedef") else alias.span.end - 1
        meanings.append((alias.unit, Span(alias.span.start, end)))
    hidden = (_spelled_out(project, *meaning, depth + 1) for meaning in meanings)
    return " ".join((unit.spelling(span), *hidden))


@remembered
def arguments_of(flow: Flow, entry: Function) -> list[Argument]:
    found = []
    for index, name in enumerate(entry.parameter_names):
        variable = variables.parameter(entry, index)
        if name is None or variable is None:
            continue
        written = trimmed(name.code, entry.parameters.items[index].start, name.offset)
        kind = Types.of_project(flow.project).spelled(entry.unit, written)
        if kind is not None and _holds_tensors(kind):
            uses = flow.of_variable(variable)
            declared = _spelled_out(flow.project, entry.unit, written)
            found.append(Argument(flow, entry, name, index, declared, kind, uses))
    return found
