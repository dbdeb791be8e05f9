"""`make reproduce` and `make lab` try the download first, here from a server on 127.0.0.1."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from clones import script
from support import ROOT

from equate import datasets

CONTENT = b"made-up data"
try_download = script("try_download")["try_download"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(CONTENT)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    digest = hashlib.sha256(CONTENT).hexdigest()
    sources = {name: source._replace(sha256=digest) for name, source in datasets._SOURCES.items()}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.may_answer = [], 200, threading.Event()
        server.may_answer.set()
        monkeypatch.setattr(datasets, "_SOURCES", sources)
        monkeypatch.setattr(datasets, "_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EQUATE_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def test_the_data_are_downloaded_once(server, capsys):
    try_download(patience=60)
    assert datasets.available("act") and "The data are in" in capsys.readouterr().out
    server.asked.clear()
    try_download(patience=60)
    assert server.asked == []


def test_a_server_that_never_answers_is_left_behind(server, capsys):
    server.may_answer.clear()
    server.status = 404
    others, start = set(threading.enumerate()), time.monotonic()
    try_download(patience=0.3)
    waited, left_behind = time.monotonic() - start, set(threading.enumerate()) - others
    server.may_answer.set()
    for thread in left_behind:
        thread.join()  # while the address is still that of our server
    assert waited < 5 and "Going on without" in capsys.readouterr().out


@pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make and sh")
@pytest.mark.parametrize(
    ("words", "said", "then"),
    [
        (["reproduce"], "Going on without", "equate reproduce"),
        (["lab"], "Going on without", "jupyter lab notebooks/00_start.ipynb"),
        (["reproduce", "OFFLINE=1"], "nothing is downloaded", "equate reproduce"),
    ],
)
def test_make_goes_on_when_the_download_fails(server, tmp_path, words, said, then):
    server.status = 503
    # An environment whose Python downloads from our server, and whose other programs only report.
    code = (
        f"import runpy; from equate import datasets; datasets._HOST = {datasets._HOST!r}; "
        "runpy.run_path('scripts/try_download.py', run_name='__main__')"
    )
    download = shlex.join([sys.executable, "-c", code])
    programs = {name: f'echo ran {name} "$@"' for name in ("equate", "jupyter")}
    programs["python"] = f'[ "$1" != scripts/try_download.py ] || exec {download}'
    (tmp_path / "bin").mkdir()
    for name, line in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    make = ["make", "-s", "-o", f"{tmp_path}/.ready", f"VENV={tmp_path}", *words]
    settings = os.environ | {"MAKEFLAGS": ""}  # it would carry an outer make's OFFLINE=1
    output = subprocess.check_output(make, cwd=ROOT, env=settings, text=True)
    assert said in output and output.endswith(f"ran {then}\n")
    assert bool(server.asked) == ("OFFLINE=1" not in words)
