"""A file that may predate a change in meaning, and the two things that can be said of it."""

import re
from collections.abc import Iterable, Iterator

from migrator.core.fixes import Change, Fix, Match, Span
from migrator.core.target import Release, dotted
from migrator.program.age.verdict import WrittenFor
from migrator.program.cxx.dtypes.demands import demanded
from migrator.program.cxx.dtypes.model import Dtypes
from migrator.program.cxx.dtypes.operations import Operation, operations_in
from migrator.program.dtypes import Dtype
from migrator.rule.site import File


class OldCode:
    def __init__(self, file: File, written: WrittenFor) -> None:
        self.file, self.unit, self.written = file, file.unit, written
        self.dtypes = Dtypes.of_project(file.project, written)

    def operations(self, words: Iterable[str]) -> Iterator[Operation]:
        """Not those that this run wrote in place of TH's, which have their meaning already."""
        original = self.file.project.original(self.unit.path)
        text = original.text if original else ""
        for operation in operations_in(self.file.project, self.unit, frozenset(words)):
            call = operation.call
            if text and (call is None or re.search(rf"\b{call.word}\b", text)):
                yield operation

    def dtype(self, span: Span) -> Dtype | None:
        return self.dtypes.of(self.unit, span)

    def is_tensor(self, span: Span) -> bool:
        return self.dtypes.is_tensor(self.unit, span)

    def demanded(self, operation: Operation) -> Dtype | None:
        """What the uses of its result need."""
        return demanded(self.file.project, self.unit, operation.span)

    def restored(
        self, operation: Operation, rule: str, message: str, changes: Iterable[Change]
    ) -> Match:
        return Match(self.unit.path, operation.span, message, Fix(tuple(changes)), rule=rule)

    def doubted(self, operation: Operation, message: str, release: Release, cure: str) -> Match:
        advice = f"To keep the old result, {cure}."
        if self.written.is_before(release) is None:
            advice = (
                f"The code may be older or newer than {dotted(release)} ({self.written.evidence}); "
                f"`--from-torch` settles that. {advice}"
            )
        return Match(self.unit.path, operation.span, message, None, advice, rule="changed-meaning")
