import json

from migrator import LeftAlone, Related
from migrator.reports import View, render
from migrator.reports.style import Style
from tests.reports.results import change, finding, fixed, result


def test_schema_1():
    outcome = result(
        fixed(related=(Related("b.h", 7, "here"),)),
        changes=(change(),),
        left_alone=(LeftAlone("build", 0, "build output"),),
    )
    assert json.loads(render("json", outcome, View(Style(colour=True)))) == {
        "schema": 1,
        "verdict": {
            "summary": "Dry run: would make 1 fix in 1 file, leaving no known blockers.",
            "extent": "The code was only read: it was not built, imported, run or compared.",
            "next": None,
            "reach": "read",
            "installed": False,
            "fixes": 1,
            "blockers": 0,
            "hazards": 0,
            "others": 0,
        },
        "findings": [
            {
                "rule": "some-rule",
                "severity": "blocker",
                "path": "src/a.cpp",
                "line": 12,
                "column": 3,
                "end_line": 12,
                "end_column": 9,
                "message": "`THGone` was removed",
                "help": "Call something else.",
                "fix": "safe",
                "applied": False,
                "in_extension": True,
                "related": [{"path": "b.h", "line": 7, "message": "here"}],
            }
        ],
        "left_alone": [{"path": "build", "line": 0, "reason": "build output"}],
        "changed_files": ["src/a.cpp"],
    }


def test_any_file_name_survives():
    text = render("json", result(finding(path="核\udce9\x1b.cu")), View())
    assert json.loads(text.encode("ascii"))["findings"][0]["path"] == "核\udce9\x1b.cu"
