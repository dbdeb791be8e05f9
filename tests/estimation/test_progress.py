import io
import sys
import time

import pytest
from ipykernel.iostream import OutStream

import equate as eq
from equate.estimation import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = OutStream.__module__


def slow(rng):
    time.sleep(0.06)
    return {"x": 1}


@pytest.mark.parametrize(
    ("stream", "asked", "shown"),
    [
        (Terminal, None, True),
        (Notebook, None, True),
        (io.StringIO, None, False),
        (Terminal, False, False),
        (io.StringIO, True, True),
    ],
)
def test_a_bar_shows_where_someone_watches_or_asks(monkeypatch, stream, asked, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", stream())
    eq.run_study(slow, replications=4, progress=asked)
    updates = sys.stderr.getvalue().count("Replications")
    assert bool(updates) == shown
    if stream is io.StringIO:
        assert updates <= 1
