"""Whatever else an earlier release accepted and the target does not."""

import re
from collections.abc import Iterator

from migrator.catalogue import index
from migrator.catalogue.index import Kind
from migrator.core.fixes import Match
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.cxx.losses.loss import Loss, exists, target_release
from migrator.program.cxx.losses.uses import lost_uses
from migrator.rule.site import File

_MOST_NAMESAKES = 2


def removed_uses(file: File) -> Iterator[Match]:
    for span, loss in lost_uses(file.project, file.unit):
        if _is_for_extension(file, loss):
            yield Match(file.unit.path, span, loss.message, help=_advice(file, loss))


def _is_for_extension(file: File, loss: Loss) -> bool:
    """A copy of a library has switches of its own, which keep it working with each toolkit."""
    from migrator.rule.toolkit import is_in_extension, vendored_library

    is_torchs = loss.kind is Kind.HEADER and TORCH_HEADER.fullmatch(loss.name)
    return bool(is_torchs) or (is_in_extension(file) and not vendored_library(file, file.unit))


def _advice(file: File, loss: Loss) -> str:
    if loss.arguments is not None:
        found = index.entry(loss.library, loss.kind, loss.name)
        counts = _listed(sorted(found.counts(target_release(loss.library)) if found else ()))
        return f"It takes {counts} now. Compare the call with the present declaration."
    if advice := _from_tables(file, loss):
        return advice
    moved = [f"`{name}`" for name in _namesakes(loss)]
    is_telling = 0 < len(moved) <= _MOST_NAMESAKES
    return f"See whether {' or '.join(moved)} does the same." if is_telling else ""


def _from_tables(file: File, loss: Loss) -> str:
    scope, _, word = loss.name.rpartition("::")
    # An operator is one thing as a function, as a method and as a string.
    scope = re.sub(r"^(aten|at::Tensor|torch|c10)\b", "at", scope)
    listed = (removed for rule in file.catalogue.rules for removed in rule.removed)
    return next((r.help for r in listed if r.scope == scope and re.fullmatch(r.pattern, word)), "")


def _namesakes(loss: Loss) -> list[str]:
    """Where it may have moved to: another folder or namespace, but not a class."""
    is_header = loss.kind is Kind.HEADER
    separator = "/" if is_header else "::"
    ending = separator + loss.name.rpartition(separator)[2]
    return [
        name
        for name in index.names(loss.library, loss.kind)
        if name.endswith(ending) and (is_header or name.removesuffix(ending).islower())
        if exists(loss.library, loss.kind, name)
    ]


def _listed(counts: list[int]) -> str:
    if len(counts) > 2 and counts[-1] - counts[0] == len(counts) - 1:
        return f"{counts[0]} to {counts[-1]}"
    return " or ".join(map(str, counts))
