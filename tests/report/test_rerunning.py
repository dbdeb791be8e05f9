"""A page's own code, in a folder that holds only the files that it names, gives the page again."""

import hashlib
import shlex
from dataclasses import replace

import matplotlib
import pytest
from report_pages import code_of, files_of, words, written

import equate as eq
from equate.analysis.simulation.identity import identity
from equate.cli import main
from equate.examples import simulated_form, simulated_pair
from equate.report import sections
from equate.report.names import without_folder


@pytest.fixture(autouse=True)
def private(tmp_path, monkeypatch, request):
    """Files lie in folders whose names must stay out of the page. Only one test draws."""
    for folder in ("private-a", "private-b", "elsewhere"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)
    if "style" not in request.node.name:
        monkeypatch.setattr(sections, "svg", lambda result: "")


def again(page, folder, monkeypatch, run=lambda code: exec(code, {})):
    assert "private" not in page and folder.name not in page
    files = folder.glob("private-*/*")
    by_checksum = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in files}
    monkeypatch.chdir(empty := folder / "elsewhere")
    for name, checksum in files_of(page).items():
        (empty / name).parent.mkdir(exist_ok=True)
        (empty / name).write_bytes(by_checksum[checksum].read_bytes())
    run(code_of(page))
    return (empty / "report.html").read_text(encoding="utf-8")


def tables(model="nrm"):
    """Two files of one name, which state neither a key nor D."""
    paths = ["private-a/form.csv", "private-b/form.csv"]
    for form, path in zip(simulated_pair(model, 6, 4), paths, strict=True):
        form.to_frame().drop(columns=["key", "scaling"], errors="ignore").to_csv(path, index=False)
    return paths


def test_forms_from_files_in_any_matplotlib_style(tmp_path, monkeypatch):
    keys = [form.to_frame().key.tolist() for form in simulated_pair("nrm", 6, 4)]
    new, old = (eq.read_form(path, key=key) for path, key in zip(tables(), keys, strict=True))
    new, old = new.with_sample(n=400), old.with_population(0.1, 1.1).with_sample(n=1655)
    link = eq.link(old, to=new, grid=([-1, 0, 1], [1, 2, 1]), exclude="W04").inverse()
    scale = eq.Scale(table={-1: 10, 13: 40}, limits=(10, 38))
    options = {"equating": "observed-score", "weight": 1, "scale": scale, "cut": 3}
    page = written(link, tmp_path, **options)
    assert "<h1>Linking form.csv (new) to form.csv (old)</h1>" in page
    assert list(files_of(page)) == ["1/form.csv", "2/form.csv"]
    assert "on 400 examinees" in words(page, "methods")
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        assert again(page, tmp_path, monkeypatch) == page
        assert matplotlib.rcParams["axes.facecolor"] == "black"


def calibrations(together):
    paths = {"new": "private-a/new.csv", "old": "private-b/old.csv"}
    for form, path in zip(simulated_pair("2pl", 6, 4), paths.values(), strict=True):
        eq.simulate(form, 400, rng=1).to_csv(path, index=False)
    if together:
        forms = eq.calibrate(paths, "2pl", to="old").forms
        return eq.link(forms["new"], to=forms["old"], constants=(1, 0))
    old = eq.calibrate(paths["old"], "2pl").form
    return eq.link(eq.calibrate(paths["new"], "2pl", to=old).form, to=old, constants=(1, 0))


def one_bank():
    simulated_form("2pl", 10).with_population(0, 1.2).save("private-a/bank.csv")
    bank = eq.read_form("private-a/bank.csv").with_sample(n=800)
    return eq.link(bank.select(bank.items[:7]), to=bank.select(bank.items[3:]))


def changed_in_memory():
    new, old = (eq.read_form(path, D=1.7).with_sample(n=500) for path in tables("2pl"))
    new = replace(eq.with_drift(new, "W01", 0.3), name="2025/26")
    new.save("private-a/saved.json")
    old.save("private-b/saved.json")
    return eq.link(new, to=old, loss="log(1 + u / 0.03**2)")


def a_chain():
    forms = [eq.read_form(path, D=1.7) for path in tables("2pl")]
    return eq.chain(forms, to=forms[1], preset="plink")


@pytest.mark.parametrize(
    "make",
    [lambda: calibrations(True), lambda: calibrations(False), one_bank, changed_in_memory, a_chain],
    ids=["concurrent", "fixed anchors", "one bank", "changed in memory", "a chain"],
)
def test_other_ways_to_a_form(make, tmp_path, monkeypatch):
    page = written(make(), tmp_path, title="It's")
    # A saved covariance is made exactly symmetric, which moves the last digits of the downloads.
    assert words(again(page, tmp_path, monkeypatch), "conversion-table.*?") == words(
        page, "conversion-table.*?"
    )
    assert files_of((tmp_path / "elsewhere" / "report.html").read_text("utf-8")) == files_of(page)


def test_the_command(tmp_path, monkeypatch):
    new, old = tables("2pl")
    options = ["--D", "1.7", "--n", "400", "--cut", "3"]
    assert main(["report", new, f"--to={tmp_path / old}", *options, "-oprivate-a/report.html"]) == 0
    page = (tmp_path / "private-a" / "report.html").read_text("utf-8")
    assert again(page, tmp_path, monkeypatch, lambda code: main(shlex.split(code)[1:])) == page


def test_the_sample_size_and_the_covariance_are_in_the_provenance(tmp_path):
    new, old = simulated_pair("2pl", 6, 4)
    found = set()
    for sample in ({"n": 400}, {"n": 1655}, {"n": 1655, "known_abilities": True}):
        link = eq.link(new.with_sample(**sample), to=old)
        text = words(written(link, tmp_path, command="by hand"), "provenance")
        assert f"{sample['n']:,} examinees" in text
        found.add(text.split("SHA-256 of the covariance ")[1][:64])
    assert len(found) == 3


def test_examinees_data_never_reach_the_code(tmp_path):
    new, old = (eq.read_form(path, D=1.7) for path in tables("2pl"))
    page = written(eq.link(new.with_sample(abilities=[-1.2345, 0, 1] * 9), to=old), tmp_path)
    assert "1.2345" not in code_of(page) and list(files_of(page)) == ["new.json", "old.json"]


def test_a_forms_origin_does_not_tie_a_checkpoint_to_a_folder(tmp_path, monkeypatch):
    found = []
    for folder in ("private-a", "private-b"):
        monkeypatch.chdir(tmp_path / folder)
        simulated_form("2pl", 4).save("form.json")
        found.append(identity(eq.read_form("form.json").expected_score))
    assert found[0] == found[1]


def test_what_counts_as_a_folder(tmp_path):
    (tmp_path / "private-a" / "FORM").touch()
    names = ["private-a/FORM", "../x/new.csv", "~/new.PAR", str(tmp_path / "gone"), "2025/26"]
    assert list(map(without_folder, names)) == ["FORM", "new.csv", "new.PAR", "gone", "2025/26"]
