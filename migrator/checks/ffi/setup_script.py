"""Has a setup.py build the ported extensions that its `cffi_modules` named."""

import ast
import re

from migrator.core.fixes import Span
from migrator.program.ffi.python_text import PythonText

_REFERENCE = re.compile(r"\.py(:(\w+))['\"]\Z")
_CFFI = re.compile(r"cffi\b[^a-z]*")
_BY_HAND = (
    "Make it a plain list of `'build.py:ffi'` strings in a setup() of its own, and run again."
)


def port_setup(script: PythonText) -> None:
    for call in script.nodes:
        if isinstance(call, ast.Call) and any(k.arg == "cffi_modules" for k in call.keywords):
            _port_call(script, call)
    if not script.edits:
        return
    _drop_requirement(script)
    imports = [s for s in script.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    anchor = next((s for s in imports if "setup" in ast.unparse(s)), script.tree.body[0])
    start, end = script.span(anchor)
    for module in ("os", "runpy"):
        if not script.imports(module):
            script.insert(start, f"import {module}\n")
    line_end = script.text.index("\n", end)
    script.insert(line_end, "\nfrom torch.utils.cpp_extension import BuildExtension")


def _port_call(script: PythonText, call: ast.Call) -> None:
    given = {keyword.arg: keyword for keyword in call.keywords}
    modules = given["cffi_modules"]
    for rival in ("ext_modules", "cmdclass"):
        if rival in given:
            message = f"setup() has `{rival}` beside `cffi_modules`"
            raise script.obstacle(given[rival], message, _BY_HAND)
    listed = modules.value.elts if isinstance(modules.value, ast.List) else [modules.value]
    for entry in listed:
        literals = [script.span(node) for node in ast.walk(entry) if isinstance(node, ast.Constant)]
        found = next(filter(None, (_REFERENCE.search(script.text, *s) for s in literals)), None)
        if found is None:
            raise script.obstacle(entry, "this entry of `cffi_modules` is not evident", _BY_HAND)
        script.replace(Span(*found.span(1)), "")
        path = f"os.path.abspath({script.rendered(entry)})"
        script.replace(entry, f"runpy.run_path({path})[{script.quoted(found[2])}]")
    value = script.rendered(modules.value)
    value = value if isinstance(modules.value, ast.List) else f"[{value}]"
    cmdclass = f"cmdclass={{{script.quoted('build_ext')}: BuildExtension}}"
    script.replace(modules, f"ext_modules={value}{script.separator(modules)}{cmdclass}")
    # cffi's recipe passes "", which setuptools would put before the module's name, with a dot.
    package = given["ext_package"].value if "ext_package" in given else None
    if isinstance(package, ast.Constant) and package.value == "":
        script.replace(package, "None")


def _drop_requirement(script: PythonText) -> None:
    for node in script.nodes:
        if isinstance(node, ast.List):
            texts = [element for element in node.elts if isinstance(element, ast.Constant)]
            script.remove_items(node.elts, [t for t in texts if _CFFI.fullmatch(str(t.value))])
