"""The architectures of nvcc commands, for a PyTorch build that takes their place."""

import re
from collections.abc import Sequence

from migrator.checks.builds.gpus.plan import Group, planned
from migrator.checks.builds.gpus.spelling import flag_entries
from migrator.checks.builds.gpus.targets import Architecture
from migrator.core.fixes import Span
from migrator.program.builds.native.evaluation import UNKNOWN
from migrator.program.project import Project

_COMPUTED = re.compile(rf"(?:sm_|compute_|(?:arch|code)[= ]){UNKNOWN.pattern}")


def working_targets(project: Project, words: Sequence[str]) -> tuple[Architecture, ...]:
    """None if some are computed, since those may be the ones for the GPU at hand."""
    command = " ".join(words)
    entries = list(flag_entries(command, Span(0, len(command))))
    if _COMPUTED.search(command) or not all(entry.targets for entry in entries):
        return ()
    plan = planned(project, [Group(entries, torch_chooses=True)])
    kept = (entry for entry in entries if entry not in plan.dropped)
    return tuple(dict.fromkeys(target for entry in kept for target in plan.targets(entry)))


def flags_for(commands: Sequence[tuple[Architecture, ...]]) -> list[str]:
    """One build has one list, and a kernel may not compile for less than it was compiled for."""
    oldest = max((min(targets).number for targets in commands if targets), default=0)
    merged = {target for targets in commands for target in targets if target.number >= oldest}
    if any(t.serves_newer_gpus and t.number < oldest for targets in commands for t in targets):
        merged.add(Architecture(oldest, is_ptx=True))
    names = ((f"{t.number}{t.suffix}", "compute" if t.is_ptx else "sm") for t in sorted(merged))
    return [f"-gencode=arch=compute_{name},code={kind}_{name}" for name, kind in names]
