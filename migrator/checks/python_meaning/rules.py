"""Runs the family's checks over a Python file. The model of values is loaded only for a suspect."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.program.written_for import written_for
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree

# What throws today, or is nonsense, is looked for in code of any age.
_MISUSES_MASK = re.compile(r"1(?<![\w.]1)(\.0*)? *- *[(a-zA-Z_]|\.byte\(|ByteTensor|torch\.uint8")
_MAKES_ON_CPU = re.compile(
    r"\.cpu\(\)|torch\.(arange|rand\w*|zeros|ones|empty|full|eye|linspace|from_numpy|\w*[tT]ensor)\("
)


def changed_meaning(file: ScriptFile) -> Iterator[Match]:
    text, written = file.script.text, written_for(file.project, file.script)
    is_old = written.newest is not None
    has_masks, is_on_cpu = _MISUSES_MASK.search(text), _MAKES_ON_CPU.search(text)
    is_suspect = is_old or has_masks or is_on_cpu or "torch.load(" in text
    tree = Tree.of(file.script) if is_suspect else None
    if tree is None:
        return
    from migrator.checks.python_meaning import (
        checkpoints,
        defaults,
        devices,
        division,
        masks,
        promotion,
        views,
    )
    from migrator.checks.python_meaning.module import Module

    module = Module(file.project, tree, written)
    checks = [checkpoints.loads]
    checks += [devices.indices] if is_on_cpu else []
    checks += [masks.comparisons, masks.bytes_as_masks] if is_old or has_masks else []
    if is_old:
        checks += [division.divisions, division.floor_divisions, promotion.promotions]
        checks += [defaults.factories, defaults.corners, views.views]
    for check in checks:
        yield from filter(None, check(module))
