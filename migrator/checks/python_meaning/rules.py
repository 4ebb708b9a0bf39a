"""Runs the family's checks over a Python file. The model of values is loaded only for a suspect."""

import re
from collections.abc import Iterator

from migrator.catalogue.target import target
from migrator.core.fixes import Match
from migrator.core.regex import lazy_regex
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import python_code

# What throws today is looked for in code of any age, but only where the text hints at it.
_COMPLEMENT = lazy_regex(r"1(?<![\w.]1)(?:\.0*)? *- *(\w*)(.*)")
_COMPARES = r"[^\n#]*([<>]|[=!]=|\.(eq|ne|[lg][te]|isnan|isfinite|bool)\()"
_BYTES = lazy_regex(r"\.byte\(|ByteTensor|torch\.uint8")
_ON_CPU = lazy_regex(
    r"(?:\.cpu\(\)|torch\.(?:arange|rand\w*|zeros|ones|empty|full|eye|linspace|from_numpy|\w*[tT]ensor)\()"
    r"(?![^\[\n]*(?:device|cuda))(.*)"
)
_CHANGED = lazy_regex(
    r"grid_sample|affine_grid|[Uu]psample|torch\.(full|load)\(|masked_(fill|select|scatter)|~"
)
_COPIED = lazy_regex(r"\b(\w+)\.cuda\(\)")
_INTEGERS = lazy_regex(r"\.(long|int)\(\)|arange|topk|arg(max|min|sort)|nonzero|LongTensor|int64")
_TRANSPOSES = lazy_regex(r"\.(t|transpose|permute)\(")
_INDEX = r"\[[^\]\n]*[A-Za-z]"


def changed_meaning(file: ScriptFile) -> Iterator[Match]:
    text = file.script.text
    if not (file.project.is_thorough or target().from_torch or _is_worth_dating(text)):
        return
    from migrator.program.written_for import written_for

    written = written_for(file.project, file.script)
    is_old = written.newest is not None
    has_masks, is_on_cpu = is_old or _may_misuse_mask(text), is_old or _may_index_cpu(text)
    is_suspect = has_masks or is_on_cpu or "torch.load(" in text
    tree = Tree.of(file.script) if is_suspect else None
    if tree is None:
        return
    from migrator.checks.python_meaning import (
        checkpoints,
        defaults,
        devices,
        division,
        gradients,
        masks,
        promotion,
        views,
    )
    from migrator.checks.python_meaning.module import Module

    module = Module(file.project, tree, written)
    checks = [checkpoints.loads]
    checks += [devices.indices] if is_on_cpu else []
    checks += [masks.comparisons, masks.bytes_as_masks] if has_masks else []
    if is_old:
        checks += [division.divisions, division.floor_divisions, promotion.promotions]
        checks += [defaults.factories, defaults.corners, views.views]
        checks += [gradients.integer_gradients]
    for check in checks:
        yield from filter(None, check(module))


def _is_worth_dating(text: str) -> bool:
    """Dating one file reads its whole repository."""
    code = python_code(text)
    return bool(
        _CHANGED.search(code)
        or (_INTEGERS.search(code) and re.search(r"/|div|\d\.", code))
        or (_TRANSPOSES.search(code) and ".view" in code)
        or _may_misuse_mask(code)
        or _may_index_cpu(code)
    )


def _may_misuse_mask(text: str) -> bool:
    if _BYTES.search(text) and re.search(r"masked_|~|\] *[-+*]?= |[&|^]= ", text):
        return True
    return any(
        re.match(_COMPARES, rest) or (name and re.search(rf"{name} *={_COMPARES}", text))
        for name, rest in set(_COMPLEMENT.findall(text))
    )


def _may_index_cpu(text: str) -> bool:
    for name in set(_COPIED.findall(text)) if ".cuda()" in text else ():
        if re.search(rf"\b{name}{_INDEX}", text):
            return True
    for found in _ON_CPU.finditer(text):
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        name = re.match(r"\s*([\w.]+) *=", line)
        if re.search(rf"(^|\)){_INDEX}", found[1]) or (name and re.search(name[1] + _INDEX, text)):
            return True
    return False
