"""Which versions a run ported from and to."""

from collections.abc import Iterator

from migrator.core.findings import Provenance
from migrator.engine.result import Result
from migrator.reports.style import Style


def target_sentence(result: Result) -> str:
    return f"The target is PyTorch {result.target_torch} with CUDA {result.target_cuda}."


def written_for_words(age: Provenance) -> str:
    source = "; --from-torch overrides that" if age.evidence else ", by --from-torch"
    verb = "was" if age.certain else "may have been"
    return f"{verb} written for PyTorch {age.releases}{source}."


def lines(result: Result, style: Style) -> Iterator[str]:
    if not result.target_torch:
        return
    yield style("Versions", "bold")
    yield f"  {target_sentence(result)}"
    for age in result.written_for:
        yield f"  {style(age.folder)} {written_for_words(age)}"
        for clue in age.evidence:
            yield f"    {style(f'{clue.path}:{clue.line}: {clue.message}', 'dim')}"
