"""Reads reports as GitHub does, and holds the awkward results that every format must carry."""

import re
from dataclasses import dataclass, replace
from html.parser import HTMLParser

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options

from migrator import Build, Related, Verification
from tests.reports.results import change, finding, fixed, result

# Each with the form in which a reader should see it.
AWKWARD = {
    text: text
    for text in (
        "</script></details></code><img src=x>",
        "``` `` ~~~ ```` x",
        "a|b *c* _d_ ~e~ $f$ &amp; \\",
        "@octocat #12 GH-3 :smile: a@example.com www.example.com",
        "[x](y) ![z](w) {0} <!-- c",
        "::error::a,b=c ##[error]d %0A 100%",
        "naïve 𐐀",
    )
} | {
    "a\n::error::b\r# c": "a\\n::error::b\\r# c",
    "\x1b[31mred\u202e": "\\x1b[31mred\\u202e",
    "caf\udce9": "caf\\xe9",
}


def everywhere(text):
    """A result with `text` in each place that the user's files can reach."""
    path, message = f"src/{text}.cpp", f"before {text} after"
    fields = {"path": path, "message": message, "source_line": text, "help": message}
    data = f"{text}\n".encode(errors="surrogateescape")
    return result(
        finding(**fields, related=(Related(path, 3, message),)),
        fixed(**fields, line=1, end_line=1),
        changes=(change(data, b"new\n" + data, path), change(None, data, f"new/{text}.h")),
        errors=(message,),
        verification=Verification("python", "2.14.1", None, (), failed_scripts=(path,)),
    )


def file_operations(**fields):
    old = change(b"int a;\n", None, "src/old.c")
    renamed = replace(change(None, b"long a;\n", "src/old.cpp"), moved_from=old)
    others = change(None, b"int b;\n", "src/new.h"), change(b"make\n", None, "make.sh")
    return result(changes=(renamed, *others, old), **fields)


def verified(*, imported):
    build = Build("ops._C", "setup.py", True, ("a.cu",), (), imported)
    return result(verification=Verification("python", "2.14.1", "13.0", (build,)))


class Page(HTMLParser):
    """Markdown, as GitHub's own parser renders it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self.text, self._open = [], [], "", "", []
        self.feed(github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))
        self.close()
        assert self._open == []

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "br":
            self.handle_data("\n")
        else:
            self._open.append(tag)
        if tag == "code":
            self.code.append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "code" in self._open:
            self.code[-1] += data
        else:
            self.prose += data

    def assert_inert(self):
        ours = "h2 h3 p br strong code pre ol ul li blockquote details summary"
        assert set(self.tags) <= set(ours.split())
        # GitHub looks for these in the rendered text, outside code.
        assert not re.search(r"[@#$]|GH-\d|:\w+:", self.prose)
        assert re.sub("[\n\t]", "", self.text).isprintable()


@dataclass
class Command:
    level: str
    properties: dict[str, str]
    message: str


def commands(log):
    """Fails on a line that is not an annotation."""

    def unescaped(text, codes):
        return re.sub(f"%({codes})", lambda match: chr(int(match[1], 16)), text)

    found = []
    for line in log.splitlines():
        assert line.replace("\t", "").isprintable()
        level, given, message = re.fullmatch(r"::(error|warning|notice) (.*?)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in given.split(","))
        properties = {key: unescaped(value, "0D|0A|3A|2C|25") for key, value in pairs}
        found.append(Command(level, properties, unescaped(message, "0D|0A|25")))
    return found
