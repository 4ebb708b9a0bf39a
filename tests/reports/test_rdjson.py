import json
import random
from dataclasses import replace
from io import BytesIO
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

from migrator import migrate
from migrator.reports import View, render
from tests.reports.consumers import AWKWARD, Page, everywhere, file_operations, verified
from tests.reports.results import change, finding, fixed, result


def diagnostics(outcome):
    report = json.loads(render("rdjson", outcome, View()))
    json.dumps(report, ensure_ascii=False).encode()  # no lone surrogates
    for entry in report["diagnostics"]:
        assert set(entry) <= {"message", "location", "severity", "code", "suggestions"}
        assert entry["severity"] in ("ERROR", "WARNING", "INFO")
    if not report["diagnostics"]:
        return []
    verdict, *others = report["diagnostics"]
    assert (verdict["code"], verdict["severity"]) == ({"value": "verdict"}, "INFO")
    Page(verdict["message"]).assert_inert()
    return others


def accepted(found, path, data):
    """The file once every suggestion is accepted, under reviewdog's conditions for posting one."""
    lines = BytesIO(data).readlines()
    starts = [0, *accumulate(map(len, lines))]
    edits = []
    for entry in found:
        if entry["location"]["path"] == path and "suggestions" in entry:
            [suggestion] = entry["suggestions"]
            assert suggestion["range"] == entry["location"]["range"]
            start, end = suggestion["range"]["start"], suggestion["range"]["end"]
            assert end["column"] - 1 <= len(lines[end["line"] - 1].rstrip(b"\r\n"))
            edits.append((start, end, suggestion["text"].encode()))
    assert all(first[1]["line"] < second[0]["line"] for first, second in pairwise(edits))
    for start, end, text in reversed(edits):
        left, right = (starts[place["line"] - 1] + place["column"] - 1 for place in (start, end))
        data = data[:left] + text + data[right:]
    return data


def test_a_clean_run_and_an_applied_one_suggest_nothing():
    assert diagnostics(result()) == []
    assert diagnostics(result(fixed(applied=True), changes=(change(),), applied=True)) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"old // caf\xe9\n", b"new // caf\xe9\n"),
        ("old\n".encode("utf-16-le"), "new\n".encode("utf-16-le")),
        (b"a\rold\r", b"a\rnew\r"),
        (b"old\n", b"new"),
    ],
)
def test_no_suggestion_where_it_would_change_other_bytes(before, after):
    changes = (change(before, after), change(path="b.cpp"))
    note, other, found = diagnostics(result(fixed(), changes=changes))
    assert "suggestions" not in note
    assert "could not keep its bytes" in note["message"]
    assert "cannot make all of this port" in other["message"]
    assert "`migrate-thc --apply` fixes this" in found["message"]


@pytest.mark.parametrize(("text", "seen"), AWKWARD.items(), ids=range(len(AWKWARD)))
def test_sources_and_names_stay_text(text, seen):
    pages = [Page(entry["message"]) for entry in diagnostics(everywhere(text))]
    for page in pages:
        page.assert_inert()
    if "`" not in text:
        assert pages[2].text.startswith(f"before {seen} after\nsrc/{seen}.cpp:3")


@pytest.mark.parametrize(("mark", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_the_suggestions_give_what_apply_writes(copy_sample, monkeypatch, mark, line_end):
    monkeypatch.chdir(copy_sample("box_ops"))
    originals = {}
    for path in Path("csrc").iterdir():
        data = path.read_bytes().replace(b";\n", "; // é𐐀\n".encode()).replace(b"\n", line_end)
        originals[path] = mark + data
        path.write_bytes(mark + data)
    found = diagnostics(migrate("csrc"))
    assert len(migrate("csrc", apply=True).changes) > 1
    for path, data in originals.items():
        assert accepted(found, path.as_posix(), data) == path.read_bytes()
    reasons = [entry["message"] for entry in found if "suggestions" in entry]
    assert any("`THCudaMalloc` was removed" in reason for reason in reasons)


def test_any_insertion_deletion_or_blank_line():
    chance = random.Random(0)
    for _ in range(1500):
        end = chance.choice([b"\n", b"\r\n"])
        last = chance.choice([end, end + b"z"])
        before, after = (
            end.join(chance.choices([b"", b"a", b"b", "é".encode()], k=chance.randint(1, 7))) + last
            for _ in range(2)
        )
        if before != after:
            found = diagnostics(result(changes=(change(before, after),)))
            assert accepted(found, "src/a.cpp", before) == after


def test_columns_count_bytes():
    [entry] = diagnostics(result(finding(source_line="é𐐀THGone(x);")))
    span = {"start": {"line": 12, "column": 7}, "end": {"line": 12, "column": 13}}
    assert entry["location"] == {"path": "src/a.cpp", "range": span}


def test_an_unsafe_suggestion_says_so():
    [entry] = diagnostics(result(fixed(fix="unsafe", line=1, end_line=1), changes=(change(),)))
    assert "changes behaviour" in entry["message"]


def test_new_renamed_and_deleted_files_make_the_suggestions_incomplete():
    outcome = file_operations()
    *found, edit = diagnostics(replace(outcome, changes=(*outcome.changes, change())))
    assert [(e["location"]["path"], e["message"].partition(" would ")[2]) for e in found] == [
        ("src/old.c", "rename src/old.c to src/old.cpp"),
        ("src/new.h", "create src/new.h"),
        ("make.sh", "delete make.sh"),
    ]
    assert "cannot make all of this port" in edit["message"]


@pytest.mark.parametrize(("imported", "level"), [(True, "INFO"), (False, "ERROR")])
def test_verification(imported, level):
    [entry] = diagnostics(verified(imported=imported))
    assert entry["severity"] == level
    assert "setup.py: ops._C: compiled" in Page(entry["message"]).text
