"""Keeps what was worked out about one file while other files of the repository are edited."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from types import GeneratorType
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from migrator.core.memo import Remembering
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script

P = ParamSpec("P")
T = TypeVar("T")
_Question = tuple[str, tuple[Hashable, ...]]
_NOTHING = (None, (), None)


class _Watched(Repository):
    """Notes each question that is put to a repository, with its answer.

    It has no files and no memo of the repository's, so there is no other way to another file.
    """

    def __init__(self, whole: Repository) -> None:
        Remembering.__init__(self)
        self._whole, self.kept = whole, whole.kept
        self.answers: dict[_Question, object] = {}

    def _ask(self, question: str, *given: Hashable) -> Any:
        answer = self.answers[question, given] = getattr(self._whole, question)(*given)
        return answer

    def modules(self, importer: Script, dotted: str) -> Any:
        return self._ask("modules", importer, dotted)

    def moved_module(self, dotted: str) -> Any:
        return self._ask("moved_module", dotted)

    def is_native(self, script: Script, dotted: str) -> Any:
        return self._ask("is_native", script, dotted)

    def with_word(self, word: str) -> Any:
        return self._ask("with_word", word)

    def with_match(self, pattern: str) -> Any:
        return self._ask("with_match", pattern)


@overload
def lasting(
    analysis: Callable[Concatenate[Repository, Tree, P], Iterator[T]],
) -> Callable[Concatenate[Repository, Tree, P], list[T]]: ...
@overload
def lasting(
    analysis: Callable[Concatenate[Repository, Tree, P], T],
) -> Callable[Concatenate[Repository, Tree, P], T]: ...
def lasting(analysis: Callable[..., Any]) -> Callable[..., Any]:
    """As `remembered`, for as long as the repository answers the analysis's questions alike.

    An edited file is a new `Script`, so an answer that holds it is no longer the same.
    """

    @wraps(analysis)
    def recall(repository: Repository, tree: Tree, *given: Hashable) -> Any:
        key = (analysis, tree, given)
        found, answers, confirmed_in = repository.kept.get(key, _NOTHING)
        if confirmed_in is not repository:
            if confirmed_in is None or not _agrees(repository, answers):
                watched = _Watched(repository)
                found = analysis(watched, tree, *given)
                found = list(found) if isinstance(found, GeneratorType) else found
                answers = tuple(watched.answers.items())
            repository.kept[key] = found, answers, repository
        return found

    return recall


def _agrees(repository: Repository, answers: Iterable[tuple[_Question, object]]) -> bool:
    return all(getattr(repository, name)(*given) == old for (name, given), old in answers)
