"""What must hold for any input, tried on seeded variations of the examples and the samples."""

import ast
import random
import re
from pathlib import Path

import pytest

from migrator import migrate
from migrator.sources.source import Source
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, language_of
from tests.conftest import SAMPLES
from tests.support.examples import CASES
from tests.support.migration import migrated, write_files

SEED = 1
CXX = (".c", ".cpp", ".cu", ".cuh", ".h")
# A remark is full of bait: legacy names, brackets, quotes and a format.
BAIT = "THCState* AT_CHECK(x.type(), %d \"it's } é"
REMARK = re.compile(rf"/\* \d+ {re.escape(BAIT)} \*/|(?://|#) \d+ {re.escape(BAIT)}")
TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|\w+|\S')


def sample_files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text()
        for path in sorted(folder.rglob("*"))
        if path.suffix in (*CXX, ".py", ".sh") and "build" not in path.relative_to(folder).parts
    }


INPUTS = {case.id: (case.files, case.options) for case in CASES if case.example.after} | {
    folder.name: (sample_files(folder), {"ignore": ["hazard"]})
    for folder in sorted(SAMPLES.iterdir())
    if folder.is_dir()
}


def unit_of(text):
    return Unit(Source(Path("a.cu"), text))


def insertions(name, text, chance):
    """Offsets, each with something that can go there and means nothing."""
    if language_of(Path(name)) is Language.PYTHON:
        for line in re.finditer(r"(?m)^[^#\n]*[,(:]$", text):
            if text.count('"""', 0, line.end()) % 2 == 0:
                yield line.end(), f"  # {line.end()} {BAIT}"
    elif name.endswith(CXX):
        unit = unit_of(text)
        for mark in re.finditer(r"[(,;{]|(?=\))", unit.code):
            at = mark.end()
            if not unit.is_code(at):
                continue
            is_in_macro = unit.macro_at(at) or unit.macro_at(at - 1)
            choices = [" ", "\t ", " \\\n  " if is_in_macro else "\n    "]
            # To keep a comment among its values, a format goes to the helper and is not split.
            if not re.search('"[^"]*%', text[unit.code.rfind(";", 0, at) + 1 : at]):
                choices += [f"/* {at} {BAIT} */", *[f" // {at} {BAIT}\n"] * (not is_in_macro)]
            yield at, chance.choice(choices)


def disturbed(name, text, chance):
    for offset, noise in reversed(list(insertions(name, text, chance))):
        if chance.random() < 0.3:
            text = text[:offset] + noise + text[offset:]
    return re.sub("\n", lambda _: chance.choice(["\n", "\r\n"]), text)


def meaning(name, text):
    text = text.replace("\r\n", "\n")
    if name.endswith(".py"):
        return ast.dump(ast.parse(text))
    return TOKEN.findall(REMARK.sub(" ", text).replace("\\\n", " "))


def contents(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_bytes().decode() for name, path in files.items()}


def has_syntax_error(text):
    return unit_of(text).main_tree.root_node.has_error


def assert_other_lines_are_kept(change):
    """Byte for byte and in order, but for the includes and blank lines that have no reason."""
    edited = {n for reason in change.reasons for n in (reason.before.start, *reason.before)}
    after = iter(change.after.splitlines(keepends=True))
    for number, line in enumerate(change.before.splitlines(keepends=True), 1):
        if number not in edited and line.strip() and line.endswith(b"\n"):
            assert line in after, (change.path, number)


@pytest.mark.parametrize("name", INPUTS)
def test_comments_spacing_and_line_ends_do_not_alter_the_result(name, tmp_path):
    files, options = INPUTS[name]
    chance = random.Random(f"{SEED} {name}")
    noisy = {path: disturbed(path, text, chance).encode() for path, text in files.items()}
    plain_folder, noisy_folder = tmp_path / "plain/project", tmp_path / "noisy/project"
    write_files(plain_folder, {path: text.encode() for path, text in files.items()})
    plain = migrate(plain_folder, apply=True, **options)
    # `migrated` also checks that a second run changes nothing.
    result = migrated(noisy_folder, noisy, **options).result

    assert sorted(f.rule for f in result.remaining) == sorted(f.rule for f in plain.remaining)
    expected, found = contents(plain_folder), contents(noisy_folder)
    assert found.keys() == expected.keys()
    for path, text in found.items():
        if text.encode() != noisy.get(path) or expected[path] != files[path]:
            assert meaning(path, text) == meaning(path, expected[path]), text
    for change in result.changes:
        if change.before and change.after:
            assert_other_lines_are_kept(change)
            if change.path.endswith(CXX) and not has_syntax_error(change.before.decode()):
                assert not has_syntax_error(change.after.decode())
