"""What the port has to see to in code that is compiled once for each element type."""

import re

from migrator.checks.th_tensor.pointers import Pointers, agreed_parameters, tensor_parameters
from migrator.checks.th_tensor.port import TensorPort
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.ffi.generated import is_bindings
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.unit import Unit

_TYPE_MACRO = re.compile(r"<(real|scalar_t|accreal)\b")
_TH_GENERATOR = re.compile(r"THC?Generate\w+\.h\Z")
_NO_DTYPE = re.compile(r"char|(unsigned )?long long|unsigned( int| long| short)?|(__)?half")


def port_pasted_functions(
    port: TensorPort, pointers: Pointers, project: Project, types: list[Name]
) -> None:
    """The calls of `nn_(add)(THTensor *t)`, under either spelling of its name."""
    if not types:
        return
    pasted = PastedNames.around(project, types[0].unit)
    declared = filter(None, (pasted.with_parameter(name.unit, name.offset) for name in types))
    for first in dict.fromkeys(pasted.namesakes(mention)[0] for mention in declared):
        mentions = [mention for mention in pasted.namesakes(first) if mention.arguments]
        listed = [tensor_parameters(m.name.unit, m.items) for m in mentions if m.declares]
        for call in (m for m in mentions if not m.declares and not is_bindings(m.name.unit)):
            with port.guarded(call.name.unit, call.name.span):
                pointers.call(call.name.unit, call.items, agreed_parameters(listed, call.items))


def check_type_macros(port: TensorPort, project: Project) -> None:
    """The new code names the element type, which a project's own generator may not give it."""
    for unit, span, text in port.new_texts():
        for word in _TYPE_MACRO.findall(text):
            if advice := _objection(project, unit, word):
                port.obstacles[unit].setdefault(span, advice)


def _objection(project: Project, unit: Unit, word: str) -> str:
    macros = project.macros(unit, word)
    for other, macro in macros:
        if _NO_DTYPE.fullmatch(value := other.spelling(macro.body)):
            return (
                f"{other.path.name} defines `{word}` as `{value}`, which is no dtype of ATen's. "
                "Make it one, such as int8_t, int64_t or at::Half, and run again."
            )
    if macros or project.declarations(unit, word):
        return ""
    if any(map(_TH_GENERATOR.search, project.external_headers(unit))):
        return ""
    return f"The new code needs `{word}`. Define it for each element type, and run again."
