import re

from migrator.catalogue.entries import load_catalogue
from migrator.engine.script_rules import ScriptRules
from migrator.sources.source import Source
from migrator.syntax.scripts import Script, language_of
from tests.conftest import SAMPLES


def test_the_rules_of_a_script_are_those_that_a_plain_search_finds():
    rules = load_catalogue().rules
    chooser = ScriptRules(rules)
    paths = [path for path in SAMPLES.rglob("*") if language_of(path)]
    assert paths
    for script in (Script(Source.read(path)) for path in paths):
        assert chooser.concerning(script) == [
            rule
            for rule in rules
            if script.language in rule.languages
            if any(text in script.text for text in rule.only_if or ("",))
            if any(re.search(pattern, script.text) for pattern in rule.names)
        ]
