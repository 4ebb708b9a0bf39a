"""Which rules concern a script, by its language and its text."""

import re
from collections.abc import Iterable
from functools import cache

from migrator.catalogue.entries import Rule
from migrator.core.memo import Remembering, remembered
from migrator.core.regex import required_texts
from migrator.syntax.scripts import Language, Script

_compiled = cache(re.compile)


class ScriptRules(Remembering):
    def __init__(self, rules: Iterable[Rule]) -> None:
        super().__init__()
        self._rules = [rule for rule in rules if rule.languages]

    def concerning(self, script: Script) -> list[Rule]:
        """Many rules share a text or a pattern, and each is looked for once."""
        rules, in_words, in_text = self._for_language(script.language)
        held = {*filter(script.text.__contains__, in_text)}
        held.update(filter(_vocabulary(script).__contains__, in_words))

        def occurs(pattern: str) -> bool:
            return not held.isdisjoint(required_texts(pattern)) and _occurs(script, pattern)

        return [
            rule
            for rule, required in rules
            if not held.isdisjoint(required) and not held.isdisjoint(rule.only_if or ("",))
            if any(map(occurs, rule.names))
        ]

    @remembered
    def _for_language(
        self, language: Language | None
    ) -> tuple[list[tuple[Rule, set[str]]], set[str], set[str]]:
        """Each rule with the texts of which its patterns need one, and all texts to look for."""
        own = (rule for rule in self._rules if language in rule.languages)
        rules = [(r, {text for name in r.names for text in required_texts(name)}) for r in own]
        texts = {""}.union(*(required.union(rule.only_if) for rule, required in rules))
        in_words = set(filter(_compiled(r"\w+").fullmatch, texts))
        return rules, in_words, texts - in_words


@remembered
def _occurs(script: Script, pattern: str) -> bool:
    is_within_word = _compiled(r"[\w|?()\[\]]+").fullmatch(pattern)
    return bool(_compiled(pattern).search(_vocabulary(script) if is_within_word else script.text))


@remembered
def _vocabulary(script: Script) -> str:
    """It has all that lies within one word of the text, and is several times shorter."""
    return " ".join(script.words)
