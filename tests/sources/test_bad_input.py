import codecs
import os
import shutil
import stat
import subprocess

import pytest

from migrator import migrate
from migrator.reports.diff import patch
from migrator.sources.source import MAX_FILE_BYTES
from tests.support.migration import TORCH, migrated, write_files

BEFORE = """\
#include <THC/THC.h>
#include <torch/extension.h>

extern THCState* state;

// NOTE
float lowest(at::Tensor x) {
    AT_CHECK(x.type().is_cuda(), "NOTE");  // NOTE
    /* NOTE */ return x.numel() ? *x.data<float>() : -FLT_MAX;
}
"""
AFTER = """\
#include <cfloat>
#include <torch/extension.h>

// NOTE
float lowest(at::Tensor x) {
    TORCH_CHECK(x.is_cuda(), "NOTE");  // NOTE
    /* NOTE */ return x.numel() ? *x.data_ptr<float>() : -FLT_MAX;
}
"""


def encoded(codec, note="note", mark=b"", line_end="\n"):
    return lambda text: mark + text.replace("NOTE", note).replace("\n", line_end).encode(codec)


VARIANTS = {
    "clean": encoded("ascii"),
    "crlf": encoded("ascii", line_end="\r\n"),
    "cr": encoded("ascii", line_end="\r"),
    "utf-8": encoded("utf-8", "größe 张量 🙂"),
    "unicode line separators": encoded("utf-8", "a\u2028b\x85c\fd"),
    "bom": encoded("utf-8", "é", codecs.BOM_UTF8),
    "bom and a stray byte": encoded("latin-1", "é", codecs.BOM_UTF8),
    "gbk": encoded("gbk", "张量", line_end="\r\n"),
    "gbk ending in a backslash byte": encoded("gbk", "张量淺"),
    "shift-jis ending in a backslash byte": encoded("cp932", "テンソル表"),
    "big5 ending in a backslash byte": encoded("big5", "成功"),
    "latin-1": encoded("latin-1", "café"),
    "latin-1 with adjacent accents": encoded("latin-1", "Größe é"),
    "cp1252": encoded("cp1252", "“so”…"),
    "utf-16-le": encoded("utf-16-le", "张量 🙂", codecs.BOM_UTF16_LE, "\r\n"),
    "utf-16-be": encoded("utf-16-be", "张量", codecs.BOM_UTF16_BE),
    "utf-16 without a bom": encoded("utf-16-le"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "dos end of file": lambda text: text.encode() + b"\x1a",
    "mixed line ends": lambda text: text.replace("NOTE\n", "NOTE\r\n").encode(),
}
ODD_NAMES = [
    *("A.CPP", "K.CU", "A.Hpp", "with space/a b.cpp", "张量/é.cpp", "-rf.cpp", "[x]*?.cpp"),
    *('q"uote\\.cpp', "new\nline.cpp", "x" * 251 + ".cpp", os.fsdecode(b"caf\xe9.cpp")),
]


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_every_other_byte_is_kept(tmp_path, variant):
    outcome = migrated(tmp_path, {"a.cpp": variant(BEFORE)})
    assert (tmp_path / "a.cpp").read_bytes() == variant(AFTER)
    assert outcome.blockers == []


@pytest.mark.parametrize("name", ODD_NAMES, ids=lambda name: ascii(name[:20]))
def test_odd_names(tmp_path, name):
    assert migrated(tmp_path, {name: BEFORE}).text == AFTER


def test_the_patch_gives_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variants = {f"{label}/a.cpp": variant for label, variant in VARIANTS.items()}
    variants |= dict.fromkeys(ODD_NAMES, str.encode)
    write_files(tmp_path, {name: variant(BEFORE) for name, variant in variants.items()})
    subprocess.run(["git", "apply"], input=patch(migrate(".").changes), check=True)
    for name, variant in variants.items():
        assert (tmp_path / name).read_bytes() == variant(AFTER), name


def test_deleting_the_last_line_adds_no_newline(tmp_path):
    migrated(tmp_path, {"a.cpp": b"#include <vector>\r\n#include <TH/TH.h>"})
    assert (tmp_path / "a.cpp").read_bytes() == b"#include <vector>"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_the_mode_is_kept(tmp_path, mode):
    write_files(tmp_path, {"a.cpp": BEFORE})
    (tmp_path / "a.cpp").chmod(mode)
    assert migrate(tmp_path, apply=True).changes
    assert stat.S_IMODE((tmp_path / "a.cpp").stat().st_mode) == mode


def test_a_read_only_file_is_reported_and_the_rest_go_on(tmp_path):
    write_files(tmp_path, {"locked/a.cpp": BEFORE})
    (tmp_path / "locked/a.cpp").chmod(0o444)
    outcome = migrated(tmp_path, {"b.cpp": "#include <TH/TH.h>\nint x;\n"})
    assert outcome.text == "int x;\n"
    assert (tmp_path / "locked/a.cpp").read_text() == BEFORE
    assert any("read-only" in finding.help for finding in outcome.blockers)


UNREADABLE = {
    "binary": lambda path: path.write_bytes(b"\x7fELF\0\0\0\x01THCState"),
    "damaged encoding": lambda path: path.write_bytes(BEFORE.encode("utf-16")[:-1]),
    "never closed": lambda path: path.write_text(BEFORE + "/* and then"),
    "larger than": lambda path: path.write_bytes(b" " * (MAX_FILE_BYTES + 1)),
    "not a regular file": os.mkfifo,
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_is_named_and_the_rest_go_on(tmp_path, cause):
    UNREADABLE[cause](tmp_path / "bad.cpp")
    outcome = migrated(tmp_path, {"good.cpp": BEFORE})
    assert outcome.text == AFTER
    [blocker] = outcome.blockers
    assert blocker.path.endswith("bad.cpp")
    assert cause in blocker.message


@pytest.mark.parametrize(
    "text",
    [
        "#include <ATen/ATen.h>\nvoid f(at::Tensor x) { THCudaCheck(g(x.data<",
        "#endif\n#else\n#include <THC/THC.h\n#if\n}}} THCState ))) (((",
        "#include <ATen/ATen.h>\nint x = " + "(" * 3000 + "THCCeilDiv(1," + ")" * 10,
    ],
    ids=["cut short", "garbage", "deep"],
)
def test_legacy_code_that_does_not_parse_is_reported(tmp_path, text):
    outcome = migrated(tmp_path, {"good/a.cpp": BEFORE, "good/setup.py": "", "bad.cpp": text})
    assert outcome.text == AFTER
    assert any(finding.path.endswith("bad.cpp") for finding in outcome.result.findings)


def test_an_empty_file_is_no_finding(tmp_path):
    result = migrated(tmp_path, {"a.cpp": b"", "b.h": codecs.BOM_UTF8}).result
    assert (result.files_checked, result.findings) == (2, ())


FLOAT_MAX = "int main() { return FLT_MAX > 0 ? SCALE : 9; }\n"
UNLESS_SET = "#ifndef SCALE\n#define SCALE 0\n#endif\n"
SPLICED = {
    "a blank line": "#include <cstdio> // NOTE\n\n#include <TH/TH.h>\n",
    "the old include": "#include <cstdio>\n// NOTE\n#include <TH/TH.h>\n",
    "the old include, then another": "// NOTE\n#include <TH/TH.h>\n#include <cstdio>\n",
    "the include that is needed": "#include <TH/TH.h>\n// NOTE\n#include <cfloat>\n",
    "a definition": "#include <TH/TH.h>\n#include <cstdio> // NOTE\n#define SCALE 1\n",
    "what follows the old include": "#include <TH/TH.h> // NOTE\n\n#include <cstdio>\n",
}


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize("head", SPLICED.values(), ids=SPLICED)
@pytest.mark.parametrize("note", [("cp932", "表"), ("latin-1", "café\\"), ("utf-8", "é\\")])
def test_a_comment_that_ends_in_a_backslash_byte_swallows_nothing_new(tmp_path, head, note):
    if note[0] == "utf-8" and "NOTE\n#include <TH" in head:
        head = "#include <TH/TH.h>\n" + head
    migrated(tmp_path, {"a.cpp": encoded(*note)(head + UNLESS_SET + FLOAT_MAX)})
    subprocess.run(["g++", "a.cpp"], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out", check=False).returncode == 0


@pytest.mark.parametrize(
    ("codec", "message"),
    [("cp932", '"表", "能"'), ("latin-1", '"\\"café\\", or so"'), ("cp932", '"表\\"')],
)
def test_a_string_ends_where_its_compiler_took_it_to(tmp_path, codec, message):
    def file(check):
        return f"{TORCH}void f() {{ {check}(0, {message}); {check}(1); }}\n".encode(codec)

    migrated(tmp_path, {"a.cpp": file("AT_CHECK")})
    assert (tmp_path / "a.cpp").read_bytes() == file("TORCH_CHECK")


@pytest.mark.parametrize(
    ("coding", "word"),
    [
        ("shift_jis", "表".encode("shift_jis")),
        ("cp932", b"\xfb\xfc\xfa\x5c"),  # Python would encode these two as other bytes
        ("latin-1", b"\xe9\xe8\\\\"),
        ("euc-kr", "텐서".encode("euc-kr")),
    ],
)
def test_python_is_read_by_its_coding_line(tmp_path, coding, word):
    script = (
        f"# coding: {coding}\nfrom torch.utils.cpp_extension import load\n"
        "load('m', ['a.cpp'], verbose='WORD', extra_cflags=['-O2', '-std=c++11'])  # WORD\n"
    )
    before = script.encode().replace(b"WORD", word)
    assert migrated(tmp_path, {"jit.py": before, "a.cpp": TORCH}).blockers == []
    assert (tmp_path / "jit.py").read_bytes() == before.replace(b", '-std=c++11'", b"")


@pytest.mark.parametrize("coding", ["klingon", "hex"])
def test_a_coding_line_that_python_rejects_is_named(tmp_path, coding):
    [blocker] = migrated(tmp_path, {"setup.py": f"# coding: {coding}\n"}).blockers
    assert blocker.message == "not examined: Python rejects its coding line"
