import shutil
import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from tests.support import toolchain
from tests.support.migration import migrated

SAMPLE = Path(__file__).resolve().parents[3] / "sample_repos" / "clip_log"
HOOK = "std::function<int(long)> hook;\n"
MAIN = '#include "events.h"\nint main() { report_clipped(3); return clipped_so_far(); }\n'


def fixed(folder, code):
    return migrated(folder, HOOK + code, select=["loading"], unsafe_fixes=True).text


@pytest.mark.parametrize("code", ["decltype(hook) other;", "namespace other { int hook; }"])
def test_no_fix_where_the_name_means_more(code, tmp_path):
    assert fixed(tmp_path, code) == HOOK + code


@pytest.mark.parametrize("value", ["[n](long) { return n; }", "[](int x) { return x; }", "narrow"])
def test_accessor_for_what_no_pointer_holds(value, tmp_path):
    text = fixed(tmp_path, f"int narrow(int);\nvoid set(int n) {{ hook = {value}; }}")
    assert text.startswith("std::function<int(long)>& hook() {")
    assert f"hook() = {value};" in text


def test_accessor_where_the_call_of_an_empty_hook_is_caught(tmp_path):
    text = fixed(tmp_path, "void run() { try { hook(1); } catch (std::bad_function_call&) {} }")
    assert "hook()(1);" in text


def test_a_lambda_is_given_the_result_type_of_the_pointer(tmp_path):
    assert fixed(tmp_path, "void set() { hook = [](long x) { return x; }; }") == (
        "int (*hook)(long) = nullptr;\nvoid set() { hook = [](long x) -> int { return x; }; }"
    )


def count_in_the_bad_order(sources):
    main = sources.parents[1] / "main.cpp"
    main.write_text(MAIN)
    command = ["g++", "-I.", main, "counter.cpp", "events.cpp", "-o", main.with_suffix("")]
    subprocess.run(command, cwd=sources, check=True)
    return subprocess.run([main.with_suffix("")]).returncode


@pytest.mark.build
@pytest.mark.parametrize(
    ("capture", "cure"), [("[]", "(*on_clip)(long)"), ("[this]", "& on_clip()")]
)
def test_the_sample_loses_its_hook_until_it_is_fixed(capture, cure, tmp_path):
    toolchain.require_compiler()
    sources = shutil.copytree(SAMPLE, tmp_path / "clip_log") / "csrc"
    counter = sources / "counter.cpp"
    counter.write_text(counter.read_text().replace("[]", capture))
    assert count_in_the_bad_order(sources) == 0
    assert migrate(sources.parent, select=["loading"]).changes == ()

    result = migrate(sources.parent, select=["loading"], apply=True, unsafe_fixes=True)
    assert [finding.rule for finding in result.findings] == ["init-order"]
    assert cure in (sources / "events.h").read_text()
    assert count_in_the_bad_order(sources) == 3
