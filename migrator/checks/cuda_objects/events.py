"""Raw events and streams that get two owners, or that are used on the wrong device."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.program.cxx.linking import binaries
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.class_definitions import ClassDefinition, classes_in
from migrator.syntax.cxx.functions import Function, functions_in
from migrator.syntax.cxx.lexical import WORD, token_before

_DESTROYS = {"cudaEventDestroy": "event", "cudaStreamDestroy": "stream"}
_FORBIDS_COPIES = re.compile(
    r"\b(?:unique_ptr|\w*mutex|atomic\w*|j?thread|condition_variable\w*|once_flag|future|promise"
    r"|[io]?fstream|DataPtr|CUDAEvent|\w*CUDA\w*Guard)\b(?!\s*[*&])"
)
_COPY_MACRO = re.compile(r"\b[A-Z0-9_]*(?:COPY|MOVE)[A-Z0-9_]*\b")
_COUNTS_OWNERS = re.compile(r"\bif ?\([^;]*(?:--|use_count|unique\(|fetch_sub)")
_CURRENT_STREAM = re.compile(r"0|NULL|nullptr|(?:\w+::)*get(?:Current|Default)CUDAStream\(\)")
_SWITCHES = ("cudaSetDevice", "set_device", "set_index")
_GUARD = re.compile(r"\w*Guard")
_SAME_DEVICE = "Create the event while the stream's device is current: one event for each device."


def check(file: File) -> Iterator[Match]:
    unit = file.unit
    if unit.words.isdisjoint({*_DESTROYS, "cudaEventRecord"}) or not binaries(file.project, unit):
        return
    for function in functions_in(unit):
        if token_before(function.name.code, function.name.offset)[0] == "~":
            yield from _copyable_owner(file.project, function)
        yield from _wrong_device(function)


def _copyable_owner(project: Project, destructor: Function) -> Iterator[Match]:
    owners = _classes(project, destructor.name, destructor.name.word)
    owners = [c for c in owners if destructor in c.methods] or owners
    if len(owners) != 1 or not _is_copyable(project, owners[0]):
        return
    owner = owners[0]
    called = {call.word for call in destructor.calls if call.access is None}
    helpers = [
        function
        for function in (*owner.methods, *functions_in(destructor.unit))
        if function.name.word in called and function.scopes[-1:] == (owner.name.word,)
    ]
    for call in (call for function in (destructor, *helpers) for call in function.calls):
        if call.word in _DESTROYS and _holds_handle(owner, destructor, call):
            kind, word = _DESTROYS[call.word], owner.name.word
            message = f"`{word}` can be copied, and then each copy destroys the same {kind}"
            notes = (
                owner.name.note("no copy constructor is declared here"),
                call.note(f"the {kind} is destroyed here"),
            )
            yield Match(destructor.unit.path, destructor.name.span, message, notes=notes)
            return


def _classes(project: Project, near: Name, word: str) -> list[ClassDefinition]:
    files = (unit for unit in project.closure(near.unit) if word in unit.words)
    return [found for unit in files for found in classes_in(unit) if found.name.word == word]


def _holds_handle(owner: ClassDefinition, destructor: Function, destroy: Name) -> bool:
    """Whether it destroys a member, and does not first count the handle's owners."""
    if _COUNTS_OWNERS.search(destructor.unit.spelling(destructor.body)):
        return False
    passed = WORD.findall(destroy.unit.spelling(destroy.whole))[1:]
    handles = [field for field in owner.fields if re.search(r"\bcuda(Event|Stream)_t\b", field)]
    is_named = any(set(WORD.findall(field)).intersection(passed) for field in handles)
    return is_named or any(re.search(r"[<\[]", field) for field in handles)


def _is_copyable(project: Project, owner: ClassDefinition, depth: int = 0) -> bool:
    """By the compiler's own copy constructor. A base that cannot be seen may forbid that."""
    word, outline = owner.name.word, owner.outline
    itself = rf"(?:const )?{word}\b ?(?:<[^>]*> ?)?(?:const ?)?&"
    declared = rf"\b{word} ?\( ?{itself}(?:&|[^)]*\)(?![^;]*= ?default))|operator ?= ?\( ?{itself}&"
    if depth > 4 or re.search(declared, outline) or _COPY_MACRO.search(outline):
        return False
    if any(_FORBIDS_COPIES.search(field) for field in owner.fields):
        return False
    bases = re.findall(r"(\w+)\s*(?:,|\Z)", re.sub(r"<.*>", "", owner.bases))
    parts = [_classes(project, owner.name, base) for base in bases]
    if not all(parts):
        return False
    by_value = (field for field in owner.fields if not re.search(r"[*&]|_ptr\b", field))
    words = {found for field in by_value for found in WORD.findall(field)} - {word}
    parts += [_classes(project, owner.name, found) for found in words]
    return all(_is_copyable(project, part, depth + 1) for found in parts for part in found)


def _wrong_device(function: Function) -> Iterator[Match]:
    for record in (call for call in function.calls if call.word == "cudaEventRecord"):
        event, stream, *_ = (*_arguments(record), "0", "0")
        made = _creation(function, "cudaEventCreate", event, record)
        used = record
        if not _CURRENT_STREAM.fullmatch(stream):
            used = _creation(function, "cudaStreamCreate", stream, record) or record
            if used is record:
                continue
        if made is None:
            continue
        home, away = _switch_before(function, made), _switch_before(function, used)
        if away is not None and _is_elsewhere(made, home, away):
            device = _arguments(away)[0]
            message = f"`{event}` is recorded on device `{device}` but made on another, which fails"
            notes = (
                made.note("the event is made here"),
                away.note("the stream's device is chosen here"),
            )
            yield Match(record.unit.path, record.span, message, help=_SAME_DEVICE, notes=notes)


def _arguments(call: Name) -> list[str]:
    return [call.unit.spelling(item).replace(" ", "") for item in call.argument_spans]


def _creation(function: Function, prefix: str, handle: str, before: Name) -> Name | None:
    found = [
        call
        for call in function.calls
        if call.word.startswith(prefix) and _arguments(call)[:1] == [f"&{handle}"]
    ]
    return found[0] if len(found) == 1 and found[0].offset < before.offset else None


def _switch_before(function: Function, use: Name) -> Name | None:
    """The call or guard that makes a device current at `use`, if only one can."""
    for call in reversed([call for call in function.calls if call.offset < use.offset]):
        is_guard = bool(_GUARD.fullmatch(call.before))
        if call.word not in _SWITCHES and not is_guard:
            continue
        code = call.code
        start = lexical.statement_start(code, call.offset)
        is_open = use.offset < lexical.block_end(code, start)
        is_conditional = re.search(r"\b(?:if|else|for|while|case)\b", code[start : call.offset])
        if is_open and not is_conditional and len(_arguments(call)) == 1:
            return call
        if is_open or not is_guard:
            return None
    return None


def _is_elsewhere(made: Name, home: Name | None, away: Name) -> bool:
    device = _arguments(away)[0]
    if home is not None and device.isdigit():
        return _arguments(home)[0].isdigit() and _arguments(home)[0] != device
    # One event, made before a loop over the devices.
    loop = rf"\bfor\s*\([^;]*\b{re.escape(device)}\s*=[^{{}}]*\{{[^{{}}]*\Z"
    return bool(re.search(loop, away.code[made.offset : away.offset]))
