import io
from itertools import count

import pytest

from migrator import migrate
from migrator.reports.progress import ProgressBar
from tests.support.migration import write_files


class Terminal(io.StringIO):
    def isatty(self):
        return True


def drawn(stream, seconds_a_file, folder):
    write_files(folder, {"a.cpp": "", "b.cpp": ""})
    bar = ProgressBar(stream, count(0, seconds_a_file).__next__)
    migrate(folder, on_file=bar.update)
    bar.clear()
    return stream.getvalue()


@pytest.mark.parametrize(
    ("stream", "term", "seconds"),
    [(io.StringIO, "xterm", 5), (Terminal, "dumb", 5), (Terminal, "xterm", 0.01)],
    ids=["pipe", "dumb terminal", "short run"],
)
def test_nothing_is_drawn(stream, term, seconds, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", term)
    assert drawn(stream(), seconds, tmp_path) == ""


def test_a_long_run_draws_a_bar_and_wipes_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    *_, last, wipe, rest = drawn(Terminal(), 5, tmp_path).split("\r")
    assert last == "Hazards [############------------] 1/2 files"
    assert (wipe, rest) == (" " * len(last), "")
