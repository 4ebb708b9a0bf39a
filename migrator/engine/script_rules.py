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
        rules, texts = self._for_language(script.language)
        held = set(filter(script.text.__contains__, texts))
        found: dict[str, bool] = {}

        def occurs(pattern: str) -> bool:
            if pattern not in found:
                is_possible = not held.isdisjoint(required_texts(pattern))
                found[pattern] = is_possible and bool(_compiled(pattern).search(script.text))
            return found[pattern]

        return [
            rule
            for rule, required in rules
            if not held.isdisjoint(required) and not held.isdisjoint(rule.only_if or ("",))
            if any(map(occurs, rule.names))
        ]

    @remembered
    def _for_language(
        self, language: Language | None
    ) -> tuple[list[tuple[Rule, set[str]]], set[str]]:
        """Each rule with the texts of which its patterns need one, and all texts to look for."""
        own = (rule for rule in self._rules if language in rule.languages)
        rules = [(r, {text for name in r.names for text in required_texts(name)}) for r in own]
        return rules, {""}.union(*(required.union(rule.only_if) for rule, required in rules))
