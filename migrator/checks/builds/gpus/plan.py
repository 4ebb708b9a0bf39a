"""What becomes of each architecture that a build names, whatever language names it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from migrator.checks.builds.gpus.targets import Architecture, oldest_gpu, serve_all_gpus
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.project import Project

NO_GPU_ADVICE = (
    "PyTorch builds for the GPU at hand. On a machine with no GPU, first set TORCH_CUDA_ARCH_LIST, "
    "such as to `7.5;8.0;9.0+PTX`."
)
_TURING = 75
_TURING_ADVICE = (
    "A removed architecture also ran on Turing GPUs, such as the T4. For those, add 7.5."
)
LACKS_NEWER = "missing-arch"
_NEEDS_AMPERE = re.compile(r"\b__reduce_(?:add|min|max|and|or|xor)_sync\b|\bcp\.async\b")

Branches = frozenset[tuple[Hashable, int]]
"""The conditional blocks around something, each with the number of its branch."""


@dataclass(eq=False)
class Entry:
    """One flag, or one item of a list of architectures."""

    span: Span
    targets: tuple[Architecture, ...] = ()
    """Empty if only running the build would tell."""
    raised: str = ""
    """If nvcc rejects the entry: its text for the oldest architecture that nvcc takes."""
    raised_targets: tuple[Architecture, ...] = ()
    option: str = ""
    """`gencode`, `arch` or `code` for a flag."""
    list_name: str = ""
    """The variable that gets an item, unless the build puts it into flags."""
    branches: Branches = frozenset()
    can_go: bool = True

    def excludes(self, other: "Entry") -> bool:
        taken = dict(self.branches)
        return any(taken.get(block, index) != index for block, index in other.branches)


@dataclass(eq=False)
class Group:
    """The entries that may reach one call of nvcc."""

    entries: list[Entry]
    torch_chooses: bool = False
    """Whether PyTorch names the architectures if none is left."""


@dataclass
class Revision:
    dropped: set[Entry] = field(default_factory=set)
    raised: set[Entry] = field(default_factory=set)
    gaining_ptx: set[Entry] = field(default_factory=set)
    advice: set[str] = field(default_factory=set)

    def targets(self, entry: Entry) -> list[Architecture]:
        kept = entry.raised_targets if entry in self.raised else entry.targets
        gained = [t._replace(is_ptx=True) for t in kept if entry in self.gaining_ptx]
        return [*kept, *gained]


def planned(project: Project, groups: Sequence[Group]) -> Revision:
    plan = Revision()
    broken = [group for group in groups if any(entry.raised for entry in group.entries)]
    holders: dict[Entry, list[Group]] = defaultdict(list)
    for group in broken:
        plan.raised.update(_cannot_go(group))
        for entry in group.entries:
            holders[entry].append(group)
    kept = {g: [e for e in g.entries if not e.raised or e in plan.raised] for g in broken}
    undecided = [entry for entry in holders if entry.raised and entry not in plan.raised]
    for entry in sorted(undecided, key=lambda e: (len(e.branches), not _has_ptx(e.targets))):
        _decide(project, plan, entry, {group: kept[group] for group in holders[entry]})
    for group, entries in kept.items():
        for entry in sorted(entries, key=lambda e: (len(e.branches), -_newest(plan.targets(e)))):
            is_plain = any(not target.suffix for target in plan.targets(entry))
            if is_plain and entry.option != "code" and not _has_ptx(_beside(plan, entry, entries)):
                plan.gaining_ptx.add(entry)
        had = any(t.runs_on(_TURING) for entry in group.entries for t in entry.targets)
        left = [target for entry in entries for target in plan.targets(entry)]
        if had and left and not any(target.runs_on(_TURING) for target in left):
            plan.advice.add(_TURING_ADVICE)
    return plan


def _decide(project: Project, plan: Revision, entry: Entry, kept: dict[Group, list[Entry]]) -> None:
    """A rejected entry goes, unless a build would lose GPUs or be left with no one to choose."""
    emptied = [group for group, others in kept.items() if all(map(entry.excludes, others))]
    filled = [others for group, others in kept.items() if group not in emptied]
    # Old PTX is what ran on every GPU that has no code of its own.
    loses_gpus = (
        _has_ptx(entry.targets)
        and not all(serve_all_gpus(_beside(plan, entry, others)) for others in filled)
        and not _needs_ampere(project)
    )
    items = (e for others in filled for e in others if e.list_name and e.branches <= entry.branches)
    oldest = next(
        (e for e in items if e.targets == (Architecture(oldest_gpu(), is_ptx=False),)), None
    )
    if loses_gpus and oldest:
        plan.gaining_ptx.add(oldest)
    elif loses_gpus or not all(group.torch_chooses for group in emptied):
        plan.raised.add(entry)
        for others in kept.values():
            others.append(entry)
        return
    plan.dropped.add(entry)
    if emptied:
        plan.advice.add(NO_GPU_ADVICE)


def without_newer_gpus(groups: Sequence[Group]) -> Iterator[tuple[Entry, str]]:
    """The newest entry of each group that builds and has no PTX, and what to say about it."""
    newest: dict[Entry, None] = {}
    for group in groups:
        has_code = any(entry.option == "code" for entry in group.entries)
        entries = [e for e in group.entries if not (has_code and e.option == "arch")]
        if entries and all(e.targets and not e.raised and not _has_ptx(e.targets) for e in entries):
            newest[max(entries, key=lambda entry: _newest(entry.targets))] = None
    for entry in newest:
        if not max(entry.targets).suffix:
            yield entry, f"The build has no PTX, and no code beyond sm_{_newest(entry.targets)}"


def _cannot_go(group: Group) -> Iterator[Entry]:
    rejected = [entry for entry in group.entries if entry.raised]
    all_go = group.torch_chooses and all(map(_is_free_to_go, group.entries))
    # `-arch` and `-code` need each other.
    is_paired = not all_go and any(entry.option == "code" for entry in group.entries)
    for entry in rejected:
        if not _is_free_to_go(entry) or (is_paired and entry.option in ("arch", "code")):
            yield entry


def _is_free_to_go(entry: Entry) -> bool:
    return bool(entry.raised) and entry.can_go and all(t.is_rejected for t in entry.targets)


def _beside(plan: Revision, entry: Entry, others: list[Entry]) -> list[Architecture]:
    """The targets that a build with this entry is sure to have."""
    return [t for other in others if other.branches <= entry.branches for t in plan.targets(other)]


def _has_ptx(targets: Sequence[Architecture]) -> bool:
    return any(target.serves_newer_gpus for target in targets)


def _newest(targets: Sequence[Architecture]) -> int:
    return max((target.number for target in targets), default=0)


@remembered
def _needs_ampere(project: Project) -> bool:
    """Such a kernel would not compile for the oldest architecture."""
    units = project.units.values()
    return any(_NEEDS_AMPERE.search(u.text) and "__CUDA_ARCH" not in u.text for u in units)
