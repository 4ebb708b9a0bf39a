"""What the report says of the PyTorch that each extension was written for."""

from collections.abc import Iterator

from migrator.core.findings import Provenance, Related
from migrator.core.paths import shown
from migrator.core.target import dotted
from migrator.engine.records import Plan


def provenances(plan: Plan) -> Iterator[Provenance]:
    of = plan.workspace.extensions
    concerned = {of[r.match.path] for r in plan.records if not r.match.kept and r.match.path in of}
    if not concerned or plan.errors or plan.as_read is None:
        return
    from migrator.program.age.verdict import FIRST
    from migrator.program.written_for import extension_written_for

    for root, extension in sorted({e.root: e for e in concerned}.items()):
        try:
            oldest, newest, is_certain, clues = extension_written_for(plan.as_read, extension)
        except RecursionError:
            continue  # the file that causes it is reported as not examined
        if newest:
            evidence = tuple(Related(shown(clue.path), clue.line, clue.text) for clue in clues)
            since = dotted(oldest) if oldest > FIRST or oldest == newest else None
            yield Provenance(shown(root), since, dotted(newest), evidence, is_certain)
