"""Advice names Python's methods in Python, and options on the command line."""

import re

import pytest
from support import REFERENCE, ROOT

import equate as eq
from equate.cli import advice, main
from equate.cli.parser import build_parser

NEW, OLD = (str(REFERENCE / "lord" / f"{side}.csv") for side in ("new", "old"))


def test_python_is_advised_no_options():
    summary = repr(eq.link(eq.read_form(NEW), to=eq.read_form(OLD)))
    assert "with_sample" in summary and "--" not in summary


@pytest.mark.parametrize("words", ["link", "scores", "scores --csv", "report -o report.html"])
def test_a_command_advises_an_option_that_works(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, *options = words.split()
    assert main([command, NEW, "--to", OLD, *options]) == 0
    shown = "".join(capsys.readouterr())
    assert "(--n)" in shown and "with_" not in shown
    if command != "report":
        assert main([command, NEW, "--to", OLD, *options, "--n", "900"]) == 0
        assert "need a covariance" not in "".join(capsys.readouterr())


@pytest.mark.parametrize(("phrase", "translation"), advice._OPTIONS.items())
def test_each_phrase_is_still_said_and_its_options_exist(phrase, translation):
    library = (path for path in (ROOT / "equate").rglob("*.py") if path.parent.name != "cli")
    assert any(phrase in path.read_text(encoding="utf-8") for path in library)
    commands = [
        ["report", NEW, "--to", OLD, "-o", "report.html"],
        ["calibrate", NEW, "--model", "2pl"],
        ["observed", NEW, "--to", OLD, "--method", "tucker"],
    ]
    for option in re.findall(r"--[a-z-]+", translation):
        parsed = (build_parser().parse_known_args([*words, option, "1"]) for words in commands)
        assert any(not unknown for _, unknown in parsed), option
