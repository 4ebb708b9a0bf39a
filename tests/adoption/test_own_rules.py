import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import MigrateError, cli, migrate
from migrator.reports import FORMATS
from tests.support.migration import migrated, write_files

PAGE = Path(__file__).resolve().parents[2] / "docs/own-rules.md"
HEAD = '[[rule]]\nname = "retired"\nseverity = "blocker"\nsummary = "Our old API"\nwhy = "Old."\n'
CALL = ("acme::old($x)", "acme::fresh($x)")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rule(old, new, more=""):
    return f"{HEAD}rewrites = [{{ old = '{old}', new = '{new}' }}]\n{more}"


def retire(files, text):
    write_files("rules", {"team.toml": text})
    return migrated("src", files, rules="rules")


def invoke(*arguments):
    return CliRunner().invoke(cli.main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("form", "code"),
    [
        (CALL, "int a = old(1), b = other::old(1), c = x.old(1);  // acme::old(1)"),
        (CALL, "int a = at::old(1);"),
        (CALL, "namespace acme { int old(int); int old(int n) { return n ? old(n - 1) : 0; } }"),
        (CALL, "namespace acme { int old(int); }\nint acme::old(int n) { return n; }"),
        (CALL, "namespace acme { int f(int (*old)(int)) { return old(1); } }"),
        (CALL, "namespace acme { struct S { int old(int); int f() { return old(1); } }; }"),
        (CALL, "namespace acme { namespace v2 { int old(int); int a = old(1); } }"),
        (("old($x)", "fresh($x)"), "namespace lib { int old(int); int a = old(1); }"),
        (("OLD($x)", "NEW($x)"), "#define OLD(x) x\n#define CALL(OLD) OLD(1)\n"),
        (("Old", "New"), "struct Old { Old(const Old&); void f(); };\nvoid Old::f() { Old o; }"),
        (("$Box.size()", "$Box.bytes()"), "struct Bag {}; int f(Bag b) { return b.size(); }"),
    ],
)
def test_definitions_and_namesakes_stay(form, code):
    outcome = retire(code, rule(*form))
    assert (outcome.text, outcome.result.findings) == (code, ())


@pytest.mark.parametrize(
    ("form", "code", "reason"),
    [
        (CALL, "namespace acme { int fresh(int n) { return old(n); } }", "by itself"),
        (("Old", "New"), "using New = Old;", "by itself"),
        (("OLD($x)", "NEW($x)"), "#define NEW(x) OLD(x)\n", "by itself"),
        (CALL, "int a = acme::old(1, 2);", "No form"),
        (("sq($x)", "$x * $x"), "int f(int i) { return sq(i++); }", "repeats `i++`"),
        (("log($a, $b)", "say($b)"), "void f() { log(next(), 1); }", "drops `next()`"),
        (("old($x)", "fresh($x)"), "int f(int fresh) { return old(1); }", "hides"),
        (
            ("$Box.size()", "bytes($Box)"),
            "struct Box {}; int f(Box* b) { return b->size(); }",
            "pointer",
        ),
        (
            ("old($x)", "fresh($x)"),
            "namespace b { int old(int); }\nusing namespace b;\nint a = old(1);",
            "b::old",
        ),
    ],
)
def test_a_doubtful_use_is_only_reported(form, code, reason):
    outcome = retire(code, rule(*form))
    [finding] = outcome.result.remaining
    assert outcome.text == code
    assert reason in finding.help


@pytest.mark.parametrize(
    ("form", "before", "after"),
    [
        (CALL, "int a = acme::old(acme::old(1));", "int a = acme::fresh(acme::fresh(1));"),
        (
            CALL,
            "namespace n = acme;\nint a = n::old(1);",
            "namespace n = acme;\nint a = n::fresh(1);",
        ),
        (
            CALL,
            "using namespace acme;\nint a = old(1);",
            "using namespace acme;\nint a = acme::fresh(1);",
        ),
        (CALL, "#define F(x) acme::old(x)\n", "#define F(x) acme::fresh(x)\n"),
        (
            ("add($a, $b)", "$a + $b"),
            "int a = 2 * add(x ? 1 : 2, y);",
            "int a = 2 * ((x ? 1 : 2) + y);",
        ),
        (("len($v)", "$v.size()"), "int a = len(*v);", "int a = (*v).size();"),
        (("PAGE", "1 << 12"), "int a = PAGE + 1;", "int a = (1 << 12) + 1;"),
        (("Count", "unsigned int"), "Count a;", "unsigned int a;"),
        (("f($x)", "f($x, 0)"), "int a = f(1), b = f(1, 2);", "int a = f(1, 0), b = f(1, 2);"),
        (
            ("get<$T>($r...)", "read<$T>($r...)"),
            "int a = get<int*>(1, 2);",
            "int a = read<int*>(1, 2);",
        ),
        (
            ("$Box.size()", "$Box.bytes()"),
            "struct Box {}; int f(Box* b) { return b->size(); }",
            "struct Box {}; int f(Box* b) { return b->bytes(); }",
        ),
    ],
)
def test_rewrites(form, before, after):
    outcome = retire(before, rule(*form))
    assert (outcome.text, outcome.result.remaining) == (after, ())


def test_plain_c_and_a_rule_that_only_reports():
    files = {"a.c": "int a = old(1);"}
    assert retire(files, rule("old($x)", "fresh($x)")).text == "int a = fresh(1);"
    outcome = retire(files, rule("old($x)", "fresh($x)", "fixes = false"))
    assert (outcome.text, len(outcome.blockers)) == (files["a.c"], 1)


@pytest.mark.parametrize("stuck", [False, True])
def test_the_teams_header_goes_only_with_its_last_use(stuck):
    call = "acme::old(1, 2)" if stuck else "acme::old(1)"
    files = {
        "use.cpp": f'#include "old.h"\nint a = {call};\n',
        "old.h": "namespace acme { int old(int); }\n",
        "old.cpp": '#include "old.h"\nint acme::old(int n) { return n; }\n',
        "fresh.h": '#include "old.h"\nnamespace acme { int fresh(int); }\n',
    }
    outcome = retire(files, rule(*CALL, 'headers = [{ old = ["old.h"], new = ["fresh.h"] }]'))
    ported = {} if stuck else {"use.cpp": '#include "fresh.h"\nint a = acme::fresh(1);\n'}
    assert outcome.files == files | ported
    assert len(outcome.blockers) == 2 * stuck


def test_the_documented_example():
    rules, before, command, after = re.findall(r"```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL)
    files = {"team-rules/acme.toml": rules, "src/clear.cpp": before}
    write_files(".", files | {"src/pool.cpp": "void f() { acme_pool_free(); }"})
    done = invoke(*shlex.split(command)[1:])
    assert (done.exit_code, Path("src/clear.cpp").read_text()) == (0, after)
    assert "Pools are gone" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [["--list-rules"], ["--explain", "retired"], *(["--output-format", name] for name in FORMATS)],
    ids=" ".join,
)
def test_they_appear_everywhere(arguments):
    code = "int a = acme::old(1), b = acme::old();\n"
    write_files(".", {"rules/team.toml": rule(*CALL, "common = true"), "a.cpp": code})
    done = invoke("--rules", "rules", "--select", "team", *arguments)
    assert (done.stderr, "retired" in done.stdout) == ("", True)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (rule(*CALL, 'function = "os:system"'), "'function' is not allowed"),
        (rule(*CALL).replace(" }", ", helper = 'format' }"), "'helper' is not allowed"),
        (rule(*CALL, "is_own = false"), "unknown key 'is_own'"),
        (rule(*CALL, 'hlep = ""'), "unknown key 'hlep'. Did you mean 'help'?"),
        (rule(*CALL).replace("[[rule]]", "[[rules]]"), "Did you mean 'rule'?"),
        (rule(*CALL).replace("blocker", "bloker"), "Did you mean 'blocker'?"),
        (rule(*CALL).replace("retired", "thc-check"), "the name of a built-in rule"),
        (rule(*CALL).replace("retired", "hazard"), "the name of a selector"),
        (rule(*CALL).replace('why = "Old."', ""), "'why' is missing"),
        (rule(*CALL) * 2, "the name of a rule in"),
        (rule(*CALL, "common = 1"), "'common' must be true or false"),
        (HEAD, "it needs 'rewrites'"),
        ("[[rule", "not valid TOML"),
        (rule("a + b", "c"), "neither a name nor a call"),
        (rule("f(0, $x)", "g($x)"), "must be a variable"),
        (rule("f($size)", "g($sise)"), "Did you mean '$size'?"),
        (rule("f($x)", "g($x"), "brackets"),
        (rule("f($x)", "g($x); h()"), "one name or expression"),
        (rule("f($x)", "f(g($x))"), "never end"),
        (rule("A", "B") + rule("B", "A").replace("retired", "back"), "never end"),
        (HEAD + "removed = [{ pattern = '(', help = 'x' }]", "not a regular expression"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_broken_file_is_named_with_the_cause(text, error):
    write_files("rules", {"team.toml": text})
    with pytest.raises(MigrateError, match=rf"^rules/team\.toml: .*{re.escape(error)}"):
        migrate(rules="rules")


def test_a_missing_or_empty_folder():
    with pytest.raises(MigrateError, match=r"^rules: .*no such"):
        migrate(rules="rules")
    Path("rules").mkdir()
    with pytest.raises(MigrateError, match=r"no \.toml file"):
        migrate(rules="rules")
