"""A project's own numeric TORCH_VERSION, which PyTorch's headers now redefine as a string."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match
from migrator.program.builds.native_text import code_of
from migrator.program.cxx.headers import brings_version
from migrator.rule.editing import insert
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script

_OLD, _PREFIX = "TORCH_VERSION", "PY"
_MENTION = re.compile(rf"(?:\b|(?<=-D)){_OLD}\b")
_TESTED = re.compile(r"\s*#\s*(?:el)?if\b(?!.*\bdefined[\s(]*\Z)", re.DOTALL)
_NAMED = re.compile(r"\s*#\s*(?:(?:el)?if|(?:define|undef)\s+\Z)")
_IN_OTHER_FILE = re.compile(rf"-D{_OLD}\b|#\s*(?:(?:el)?if|(?:cmake)?define).*\b{_OLD}\b")
_UNDEFINED = re.compile(rf"#\s*undef\s+{_OLD}\b")
_AS_STRING = re.compile(rf'#\s*define\s+{_OLD}[\s\\]+"')


def version_macro(file: File) -> Iterator[Match]:
    unit = file.unit
    tests = [
        name
        for name in _uses(unit)
        if _TESTED.match(_line_before(name)) and unit.is_live(name.offset)
    ]
    if not tests or _is_taken_back(unit, tests[0]):
        return
    if brings_version(file.project.external_headers(unit)):
        yield Match(unit.path, tests[0].span, file.rule.message, _renaming(file))


def _is_taken_back(unit: Unit, test: Name) -> bool:
    """By an `#undef` between the last include and the test."""
    ends = (i.span.end for i in unit.directives.includes if i.span.end <= test.offset)
    found = _UNDEFINED.finditer(unit.code, max(ends, default=test.offset), test.offset)
    return any(not unit.conditions_at(undef.start()) for undef in found)


def _renaming(file: File) -> Fix | None:
    """None unless each mention is plainly the project's macro, and one of them defines it."""
    project = file.project
    root = project.extension(file.unit).root
    units = [unit for path, unit in project.units.items() if path.is_relative_to(root)]
    scripts = [script for path, script in project.scripts.items() if path.is_relative_to(root)]
    new = _PREFIX + _OLD
    if any(new in unit.code for unit in units) or any(f"-D{new}" in s.text for s in scripts):
        return None
    if any(_AS_STRING.search(unit.code) for unit in units) or _is_used_out_of_reach(file):
        return None
    uses = [name for unit in units for name in _uses(unit)]
    mentions = [(s, found) for s in scripts if _OLD in s.text for found in _mentions(s)]
    if not mentions or not all(_NAMED.match(_line_before(use)) for use in uses):
        return None
    if not all(_is_definition(script, found) for script, found in mentions):
        return None
    edits = [insert(use.unit, use.offset, _PREFIX) for use in uses]
    edits += [Edit(script.path, m.start(), m.start(), _PREFIX) for script, m in mentions]
    return Fix(tuple(edits))


def _is_used_out_of_reach(file: File) -> bool:
    """In a template or another tool's build file, which no fix edits."""
    from migrator.program.builds.built import texts_around

    project = file.project
    root = project.extension(file.unit).root
    return any(
        _OLD in text and _IN_OTHER_FILE.search(text)
        for path, text in texts_around(project, file.unit).items()
        if path not in project.units and path not in project.scripts
        if path.is_relative_to(root) and path.suffix not in (".md", ".rst")
    )


def _uses(unit: Unit) -> list[Name]:
    """Those in directives too."""
    found = _MENTION.finditer(unit.code) if _OLD in unit.text else ()
    return [Name(unit, _OLD, use.start()) for use in found]


def _mentions(script: Script) -> Iterator[re.Match[str]]:
    """Python that builds nothing may well have a variable of that name."""
    if script.language is not Language.PYTHON or re.search("Extension|cpp_ext|-D", script.text):
        yield from _MENTION.finditer(code_of(script))


def _is_definition(script: Script, found: re.Match[str]) -> bool:
    before, after = found.string[: found.start()], found.string[found.end() :]
    line = before.rpartition("\n")[2]
    if after.startswith("="):
        is_cmake = script.language is Language.CMAKE
        return before.endswith("-D") or (is_cmake and "compile_definitions" in line.lower())
    return "macros" in line.lower() and before[-1] in "'\"" and after[1:].startswith(",")


def _line_before(name: Name) -> str:
    code = name.unit.code
    return code[code.rfind("\n", 0, name.offset) + 1 : name.offset]
