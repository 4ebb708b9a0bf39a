"""A seeded sample of the index's Python names: each that went is found, and no other."""

import random
from functools import cache

import pytest

from migrator import migrate
from migrator.catalogue.index import Kind, Library, names, python, releases
from tests.support.migration import write_files

LIBRARIES = [Library.TORCH, Library.TORCHVISION, Library.NUMPY]
SIZE = 60
FORMS = [
    "import {top}\nprint({name})\n",
    "import {top} as lib\nprint(lib.{rest})\n",
    "import {top}\nlib = {top}\nprint(lib.{rest})\n",
    "from {top} import {second} as part\nprint(part{tail})\n",
]


@cache
def sample(library, is_gone):
    newest, found = releases(library)[-1], []
    for name in random.Random(14).sample(names(library, Kind.PYTHON), 3000):
        fits = python.went_in(name, newest) if is_gone else python.resolve(name, newest).exists
        if fits and "." in name and "__" not in name:
            found.append(name)
        if len(found) == SIZE:
            return found
    raise AssertionError("too few names")


def with_findings(folder, listed):
    files = {}
    for number, name in enumerate(listed):
        top, second, *tail = name.split(".")
        parts = {"rest": name.partition(".")[2], "tail": "".join(f".{word}" for word in tail)}
        form = FORMS[number % len(FORMS)]
        files[f"use_{number}.py"] = form.format(top=top, name=name, second=second, **parts)
    write_files(folder, files)
    result = migrate(folder, select=["blocker"])
    assert result.errors == ()
    paths = {finding.path.rpartition("/")[2] for finding in result.findings}
    return [name for name, path in zip(listed, files, strict=True) if path in paths]


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_name_that_went_is_found(library, tmp_path):
    assert with_findings(tmp_path, sample(library, True)) == sample(library, True)


@pytest.mark.parametrize("library", LIBRARIES)
def test_no_name_that_remains_is_found(library, tmp_path):
    assert with_findings(tmp_path, sample(library, False)) == []
