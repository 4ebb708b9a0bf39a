"""The cache of the parsed rules never gives anything but what the file says."""

import sys
import tomllib

import pytest

from migrator.catalogue.toml_cache import parsed


@pytest.fixture
def rules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    path = tmp_path / "family.toml"
    path.write_text("a = 1")
    return path


def test_nothing_is_written_where_bytecode_is_not(rules, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert parsed(rules) == {"a": 1}
    assert list(rules.parent.iterdir()) == [rules]


def test_an_edit_is_seen(rules):
    parsed(rules)
    rules.write_text("a = 2")
    assert parsed(rules) == {"a": 2}


def test_a_broken_or_unwritable_cache_is_passed_over(rules):
    parsed(rules)
    [cache] = rules.with_name("__pycache__").iterdir()
    cache.write_bytes(cache.read_bytes()[:9])
    assert parsed(rules) == {"a": 1}
    cache.unlink()
    cache.mkdir()
    assert parsed(rules) == {"a": 1}


def test_the_second_time_nothing_is_parsed(rules, monkeypatch):
    parsed(rules)
    monkeypatch.delattr(tomllib, "loads")
    assert parsed(rules) == {"a": 1}
