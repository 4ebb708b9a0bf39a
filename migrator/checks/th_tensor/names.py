"""What a TH name says: the element type, the device, and the function that is called."""

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.calls import Arguments, Name, names
from migrator.syntax.cxx.lexical import enclosing_bracket, token_before
from migrator.syntax.cxx.unit import Unit

ELEMENTS = {
    "Float": "float",
    "Double": "double",
    "Half": "at::Half",
    "Byte": "uint8_t",
    "Char": "int8_t",
    "Short": "int16_t",
    "Int": "int",
    "Long": "int64_t",
    "Bool": "bool",
}
TH_NAME = lazy_regex(rf"TH(C|Cuda)?({'|'.join(ELEMENTS)})?(Tensor|Storage)(?:_(\w*))?")
CHECKS = lazy_regex(r"assert|TH(Assert(Msg)?|ArgCheck)|AT_(CHECK|ASSERTM?)|TORCH_(CHECK|\w*ASSERT)")


@lazy_dataclass(frozen=True)
class Family:
    dtype: str
    """As in `at::kFloat`; empty in generic code."""
    is_cuda: bool = False
    is_storage: bool = False
    varies: bool = False
    """A macro is given tensors of several element types."""

    @property
    def is_floating(self) -> bool:
        return self.dtype in ("Float", "Double", "Half")


@lazy_dataclass(frozen=True)
class THCall:
    """`THFloatTensor_size(t, 0)` or `THTensor_(size)(t, 0)`."""

    name: Name
    family: Family
    function: str
    arguments: Arguments | None

    @property
    def span(self) -> Span:
        end = self.arguments.closing + 1 if self.arguments else self.name.whole.end
        return Span(self.name.qualified_span.start, end)

    @property
    def takes_state(self) -> bool:
        return self.family.is_cuda or self.function.startswith(("copyCuda", "copyAsyncCuda"))

    @property
    def operands(self) -> list[Span]:
        return self.arguments.items[self.takes_state :] if self.arguments else []


def family_of(word: str) -> Family | None:
    match = TH_NAME.fullmatch(word)
    if match is None:
        return None
    dtype = match[2] or ("Float" if match[1] == "Cuda" else "")
    return Family(dtype, match[1] is not None, match[3] == "Storage")


def is_type(word: str) -> bool:
    return "_" not in word and TH_NAME.fullmatch(word) is not None


def call_at(name: Name) -> THCall | None:
    family = family_of(name.word)
    if family is None or is_type(name.word):
        return None
    function, arguments = name.word.partition("_")[2], name.arguments
    if not function and arguments is not None and len(arguments.items) == 1:
        function = name.unit.spelling(arguments.items[0])
        arguments = Arguments.after(name.code, arguments.closing + 1, "(")
    return THCall(name, family, function, arguments)


def call_around(unit: Unit, span: Span) -> THCall | None:
    """The call whose argument list is the innermost bracket around `span`."""
    code = unit.view(span.start)
    opening = enclosing_bracket(code, span.start)
    if opening and (last := token_before(code, opening))[0] == ")":
        opening = enclosing_bracket(code, last[1].start)
    name = Name.ending_at(unit, opening, span.start) if opening else None
    return call_at(name) if name else None


@remembered
def th_names(unit: Unit) -> list[Name]:
    if "TH" not in unit.text:
        return []
    words = (w for w in unit.words if w.startswith("TH") and TH_NAME.fullmatch(w))
    return sorted(
        (n for n in names(unit, *words) if n.access is None), key=lambda name: name.offset
    )
