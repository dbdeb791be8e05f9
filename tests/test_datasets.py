"""The cache and its downloads, against a loopback server; and the published data themselves."""

import hashlib
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import equate as eq
from equate import datasets

CONTENT = b"made-up data" * 1000


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            status, length, body = self.server.reply
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    digest = hashlib.sha256(CONTENT).hexdigest()
    sources = {name: source._replace(sha256=digest) for name, source in datasets._SOURCES.items()}
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply = [], (200, len(CONTENT), CONTENT)
        monkeypatch.setattr(datasets, "_SOURCES", sources)
        monkeypatch.setattr(datasets, "_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EQUATE_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_fetch_downloads_each_file_once(server, capsys):
    paths = datasets.fetch()
    assert [path.name for path in paths] == [
        "plink.RData",
        "KB36.rda",
        "SAT12.RData",
        "ACTmath.rda",
    ]
    assert {path.read_bytes() for path in paths} == {CONTENT}
    assert server.asked[0] == "/plink/d4ce5351b4dafbb5391a672d8ad27117bec16cfb/data/plink.RData"
    assert datasets.fetch() == paths
    assert len(server.asked) == 4
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", ["act", "kolen_brennan", "reading", "kb36", "sat12", "act_math"])
def test_nothing_connects_unless_asked(server, name):
    assert not datasets.available(name)
    with pytest.raises(eq.EquateError, match="To download the published data"):
        getattr(datasets, name)()
    assert not server.asked
    assert not datasets.cache_folder().exists()
    server.reply = (404, 0, b"")
    with pytest.raises(eq.EquateError, match="Cannot download"):
        getattr(datasets, name)(download=True)
    assert len(server.asked) == 1


def advised_commands():
    with pytest.raises(eq.EquateError) as refusal:
        datasets.act()
    return re.findall("`(.*?)`", str(refusal.value))


def test_the_advice_for_python_works_as_typed(server):
    exec(advised_commands()[0], {})
    assert datasets.available("act")


def test_the_advice_for_a_terminal_needs_nothing_on_the_path(server, monkeypatch):
    # Another process would ask the real host, so it is asked only for help.
    command = f"{advised_commands()[1]} --help"
    monkeypatch.setenv("PATH", "")
    assert "usage: equate fetch" in subprocess.check_output(command, shell=True, text=True)
    monkeypatch.setattr(sys, "executable", "/my programs/python")
    assert advised_commands()[1] == '"/my programs/python" -m equate fetch'


@pytest.mark.parametrize("stated", [len(CONTENT), 100], ids=["cut-off", "short"])
def test_a_truncated_download_is_never_kept(server, stated):
    server.reply = (200, stated, CONTENT[:100])
    with pytest.raises(eq.EquateError, match="Cannot download"):
        datasets.fetch()
    assert not list(datasets.cache_folder().iterdir())


def test_a_damaged_file_is_not_used_and_fetch_mends_it(server):
    path = datasets.fetch()[0]
    path.write_bytes(CONTENT[:100])
    with pytest.raises(eq.EquateError, match=r"plink\.RData is damaged"):
        datasets.act()
    datasets.fetch()
    assert path.read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written(server):
    datasets.cache_folder().write_text("a file, and not a folder")
    with pytest.raises(eq.EquateError, match="EQUATE_DATA names that folder"):
        datasets.fetch()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("load", "names", "files"),
    [
        (lambda: datasets.act("mcm"), ["ACT 1998", "ACT 1997"], ["act-mcm-1998", "act-mcm-1997"]),
        (lambda: datasets.act("nrm"), ["ACT 1998", "ACT 1997"], ["act-nrm-1998", "act-nrm-1997"]),
        (datasets.kolen_brennan, ["Form X", "Form Y"], ["kolen-brennan-x", "kolen-brennan-y"]),
    ],
)
def test_estimates_equal_the_item_tables(data_dir, load, names, files):
    forms, paths = load(), [data_dir / f"{file}.csv" for file in files]
    assert [form.name for form in forms] == names
    if not paths[0].exists():
        pytest.skip("EQUATE_DATA holds no item tables to compare with")
    assert [form.rows() for form in forms] == [eq.read_form(path).rows() for path in paths]


def test_the_reading_forms_are_a_chain(data_dir):
    forms = datasets.reading()
    assert [len(form) for form in forms] == [41, 70, 70, 70, 72, 71]
    for one, other, count in zip(forms, forms[1:], [16, 18, 12, 22, 15], strict=False):
        common = set(one.items) & set(other.items)
        assert len(common) == count
        assert all(one.item(id).layout is other.item(id).layout for id in common)


def test_responses(data_dir):
    for responses, form, n in zip(
        datasets.kb36(), datasets.kolen_brennan(), (1655, 1638), strict=True
    ):
        assert (len(responses), tuple(responses)) == (n, form.items)
    responses, key = datasets.sat12()
    assert responses.shape == (600, 32)
    assert (responses.min().min(), responses.max().max()) == (1, 5)
    # The first examinee has every item right.
    assert responses.iloc[0].to_dict() == key
