"""The GPU architectures that a CMake, make or shell file names."""

import re
from collections.abc import Iterator

from migrator.builds import flags
from migrator.builds.native_text import END, GAP, START, found, line_at
from migrator.builds.statements import Assignment, assignments, deletions
from migrator.fixes import Edit, Fix, Match, Span
from migrator.sources.scripts import Script

# Where it sees no GPU, nvcc warns and builds its default with PTX, which newer GPUs can run.
_NATIVE = "-arch=native"
_TOOLKIT = 13
_OLDEST = "75"
_DROPPED = r"(?:[1-6]\d|7[02])\b"
_ARCH = f"(?:{flags.PINS[flags.ARCHITECTURE]})"
_ARCH_RUN = re.compile(rf"{START}{_ARCH}(?:(?:{GAP}|;){_ARCH})*{END}")
_DROPPED_GPU = re.compile(rf"\b(?:sm|compute)_{_DROPPED}")
_TRACE = re.compile(r"gencode|(?:sm|compute)_(?![A-Za-z])")
_NOT_GENCODE = re.compile(r"(?<!\w)--?(?:arch|code|gpu-)")
_CMAKE_GPU = r"\d+[af]?(?:-real|-virtual)?\b"
_CMAKE_GPUS = re.compile(rf"""CUDA_ARCHITECTURES[ \t="']+({_CMAKE_GPU}(?:[; ]+{_CMAKE_GPU})*)""")
_TAKES_FROM_LIST = re.compile(r"(?i:list)\s*\(\s*(?:REMOVE_\w+|FIND)\s+\w*\Z")
_ARCH_LIST = re.compile(r"""TORCH_CUDA_ARCH_LIST[ \t:?=]+(?:"([^"$\n]*)"|'([^'\n]*)'|([\w.+]+))""")
_TOOLKIT_TEST = re.compile(
    r'(NOT\s+)?[${"]*\w*CUDA\w*_VERSION\w*[}"]*\s+(?:VERSION_)?(LESS|GREATER|EQUAL)(?:_EQUAL)?'
    r'\s+"?(\d\d?)(?:\.[\d.]+)?"?'
)
_HELP = (
    "CUDA 13 rejects everything below sm_75. Use `-arch=native` (in CMake, CUDA_ARCHITECTURES "
    "`native`), or list the GPUs that you need."
)


def architectures(script: Script, code: str) -> Iterator[Match]:
    yield from _nvcc_flags(script, code)
    for listed in _CMAKE_GPUS.finditer(code):
        if _TAKES_FROM_LIST.search(code, 0, listed.start()):
            continue
        gpus = re.split(r"[; ]+", listed[1])
        # A bare number brings PTX too, so the oldest one serves all that the dropped ones did.
        kept = dict.fromkeys(_OLDEST if re.match(_DROPPED, gpu) else gpu for gpu in gpus)
        if any(re.match(_DROPPED, gpu) for gpu in gpus):
            new = (";" if ";" in listed[1] else " ").join(kept)
            yield found(script, flags.ARCHITECTURE, Span(*listed.span(1)), new)


def arch_lists(script: Script, code: str) -> Iterator[Match]:
    for listed in _ARCH_LIST.finditer(code):
        group = listed.lastindex or 0
        trimmed = flags.without_dropped_gpus(listed[group])
        if trimmed != listed[group]:
            yield found(script, flags.ARCHITECTURE, Span(*listed.span(group)), trimmed)


def _nvcc_flags(script: Script, code: str) -> Iterator[Match]:
    if not _DROPPED_GPU.search(code):
        return
    statements = assignments(code, script.language)
    live = list(code)
    for span in (statement.span for statement in statements if _is_for_old_toolkit(statement)):
        live[span.start : span.end] = " " * (span.end - span.start)
    runs = list(_ARCH_RUN.finditer("".join(live)))
    first = _DROPPED_GPU.search("".join(live))
    if first is None:
        return
    dropped = [Span(*run.span()) for run in runs if _DROPPED_GPU.search(run[0])]
    if not _TRACE.search(_ARCH_RUN.sub("", "".join(live))):
        if len(runs) == 1 or all(_is_whole_command(code, run) for run in runs):
            yield from (found(script, flags.ARCHITECTURE, span, _NATIVE) for span in dropped)
            return
        # `-arch=native` adds to a `-gencode`, but not to `-arch` or `-code`.
        can_add = all(_DROPPED_GPU.search(r[0]) or not _NOT_GENCODE.search(r[0]) for r in runs)
        if can_add and (edits := _merged(script, code, statements, dropped)):
            message = flags.MESSAGES[flags.ARCHITECTURE]
            yield Match(script.path, dropped[0], message, Fix(edits), rule=flags.ARCHITECTURE)
            return
    if "nvidia-smi" not in code:
        yield found(script, flags.ARCHITECTURE, Span(*first.span()), None, _HELP)


def _is_whole_command(code: str, run: re.Match[str]) -> bool:
    line = line_at(code, run.start())
    is_nvcc = re.search(r"(?i)nvcc[)}\"]*\s+-", line.partition(run[0])[0] + "-")
    return bool(is_nvcc) and len(_ARCH_RUN.findall(line)) == 1


def _is_for_old_toolkit(statement: Assignment) -> bool:
    return any(
        _holds(block.tests[index]) is False or any(map(_holds, block.tests[:index]))
        for block, index in statement.branches
    )


def _holds(test: str) -> bool | None:
    """What a CMake test of the toolkit's version gives today, if that is evident."""
    compared = _TOOLKIT_TEST.fullmatch(test)
    if compared is None:
        return None
    version = int(compared[3])
    is_boundary = re.search(rf'(LESS|GREATER_EQUAL)\s+"?{_TOOLKIT}(\.0)*"?$', test)
    if version >= _TOOLKIT and not is_boundary:
        return None
    return (compared[2] == "GREATER") != bool(compared[1])


def _merged(
    script: Script, code: str, statements: list[Assignment], dropped: list[Span]
) -> tuple[Edit, ...]:
    """A group becomes `-arch=native`, or goes if its variable is sure to hold that already."""
    edits = []
    emptied = []
    holders: list[Assignment] = []
    placed = 0
    for statement in statements:
        if not statement.appends:
            holders = [other for other in holders if other.variable != statement.variable]
        value = statement.value
        spans = [span for span in dropped if value.start <= span.start < value.end]
        if not spans:
            continue
        placed += len(spans)
        same = (other for other in holders if other.variable == statement.variable)
        if not any(other.always_precedes(statement) for other in same):
            edits.append(Edit(script.path, spans[0].start, spans.pop(0).end, _NATIVE))
            holders.append(statement)
        elif not _rest(code, value, spans).strip(' \t\n";\\'):
            emptied.append(statement)
            continue
        for span in spans:
            start = len(script.text[: span.start].rstrip(" \t\n\\;"))
            # What follows the flags must not join a comment.
            is_after_comment = code[start - 1] != script.text[start - 1]
            edits.append(Edit(script.path, span.start if is_after_comment else start, span.end, ""))
    lines = deletions(code, script.text, emptied)
    edits += [Edit(script.path, span.start, span.end, "") for span in lines]
    return tuple(edits) if placed == len(dropped) else ()


def _rest(code: str, whole: Span, parts: list[Span]) -> str:
    starts = [whole.start, *(part.end for part in parts)]
    ends = [*(part.start for part in parts), whole.end]
    return "".join(code[start:end] for start, end in zip(starts, ends, strict=True))
