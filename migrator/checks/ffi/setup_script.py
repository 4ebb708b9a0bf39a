"""Has a setup.py build the ported extensions that its `cffi_modules` named."""

import ast
import re

from migrator.checks.ffi.draft import Draft
from migrator.core.fixes import Span
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import find

_REFERENCE = re.compile(r"\.py(:(\w+))['\"]\Z")
_CFFI = re.compile(r"cffi\b[^a-z]*")
_BY_HAND = (
    "Make it a plain list of `'build.py:ffi'` strings in a setup() of its own, and run again."
)


def port_setup(script: Draft, *, needs_cffi: bool) -> None:
    tree = script.tree
    calls = [c for c in find(ast.Call, tree.root) for k in c.keywords if k.arg == "cffi_modules"]
    for entry in tree.mentions("cffi_modules"):
        if isinstance(entry, ast.Constant):
            raise script.obstacle(entry, "`cffi_modules` is not given as a keyword", _BY_HAND)
    if not calls:
        return
    for node in [] if needs_cffi else find(ast.List, tree.root):
        texts = [element for element in node.elts if isinstance(element, ast.Constant)]
        script.remove_items(node, [t for t in texts if _CFFI.fullmatch(str(t.value))])
    for call in calls:
        _port_call(script, call)
    imports = [s for s in tree.root.body if isinstance(s, ast.Import | ast.ImportFrom)]
    anchor = next((s for s in imports if "setup" in ast.unparse(s)), tree.root.body[0])
    for module in ("os", "runpy"):
        script.add(*editing.import_module(tree, module, calls[0], above=anchor))
    line = "\nfrom torch.utils.cpp_extension import BuildExtension"
    script.add(tree.insert(tree.lines(anchor).end - 1, line))


def _port_call(script: Draft, call: ast.Call) -> None:
    tree, given = script.tree, {keyword.arg: keyword for keyword in call.keywords}
    modules = given["cffi_modules"]
    for other in ("ext_modules", "cmdclass"):
        if other in given:
            message = f"setup() has `{other}` beside `cffi_modules`"
            raise script.obstacle(given[other], message, _BY_HAND)
    listed = modules.value.elts if isinstance(modules.value, ast.List) else [modules.value]
    for entry in listed:
        literals = map(tree.span, find(ast.Constant, entry))
        found = next(
            filter(None, (_REFERENCE.search(tree.script.text, *s) for s in literals)), None
        )
        if found is None:
            raise script.obstacle(entry, "this entry of `cffi_modules` is not evident", _BY_HAND)
        script.replace(Span(*found.span(1)), "")
        path = f"os.path.abspath({script.text(entry)})"
        script.replace(entry, f"runpy.run_path({path})[{script.quoted(found[2])}]")
    value = script.text(modules.value)
    value = value if isinstance(modules.value, ast.List) else f"[{value}]"
    cmdclass = f"cmdclass={{{script.quoted('build_ext')}: BuildExtension}}"
    script.replace(modules, f"ext_modules={value}{editing.separator(tree, modules)}{cmdclass}")
    # cffi's recipe passes "", which setuptools would put before the module's name, with a dot.
    package = given["ext_package"].value if "ext_package" in given else None
    if isinstance(package, ast.Constant) and package.value == "":
        script.replace(package, "None")
