"""Writing and verifying supplements, on simulated forms."""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import nbformat
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from report_pages import code_of, words
from support import ROOT, assert_allclose

import equate as eq
from equate.cli import main
from equate.core.models import MODELS
from equate.examples import simulated_form, simulated_pair
from equate.report import provenance, sections
from equate.symbolic.criterion import u

SCALE = eq.Scale(table={-1: 10, 4: 20, 13: 40}, step=1, limits=(10, 38))


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch, request):
    """Figures take most of the time, so only the test of figures draws them."""
    if "figure" not in request.node.name:
        monkeypatch.setattr(sections, "svg", lambda result: "")


def pair(model="2pl", **sample):
    new, old = simulated_pair(model, 9, 6)
    new = eq.with_drift(eq.with_drift(new, "W02", 0.9), "W05", 0.05)
    return tuple(form.with_sample(n=3000, **sample) for form in (new, old))


def series():
    pool = simulated_form("2pl", 20)
    forms = [pool.select(pool.items[5 * k : 5 * k + 10]).rescaled(1, k / 4) for k in range(3)]
    forms[2] = eq.with_drift(forms[2], "Q13", 0.9)
    return [form.with_population(k / 3, 1.1).with_sample(n=3000) for k, form in enumerate(forms)]


def responses(model="2pl"):
    new, old = simulated_pair(model, 6, 4)
    return {"$old$": eq.simulate(old, 400, rng=1), "<new>": eq.simulate(new, 400, rng=2)}


def linked(**options):
    new, old = pair()
    return eq.link(new, to=old, **options)


def renamed_anchors():
    new, old = pair()
    old = replace(old, items=tuple(id.lower() for id in old.items))
    anchors = {f"W0{k}": f"w0{k}" for k in range(6, 0, -1)}
    return eq.link(new, to=old, anchors=anchors, exclude="w05", preset="plink").inverse()


def twins():
    form = simulated_form("rasch", 5)
    return eq.link(form.with_sample(n=500), to=form.with_sample(n=500))


def links_either_way():
    first, middle, last = series()
    links = [eq.link(middle, to=last).inverse(), eq.link(first, to=middle, method="mean-mean")]
    return eq.chain_links(links, to=first)


def fixed_anchors():
    bank = replace(simulated_pair("2pl", 6, 4)[1], name="/home/private/bank.csv")
    return eq.calibrate(responses(), "2pl", to=bank)


def of_options():
    form = simulated_form("nrm", 5)
    return eq.calibrate(eq.simulate(form, 500, rng=1), "nrm", key=form.to_frame().key.tolist())


CASES = {
    "robust": (lambda: linked(loss="robust", exclude="W05"), {"cut": 5, "alpha": 0.01}),
    "sympy": (lambda: linked(loss=sp.log(1 + u / 0.03**2), grid=([-1, 0, 2], [1, 2, 1])), {}),
    "given": (lambda: linked(constants=(1.1, 0.2)), {"cut": np.array([3, 6]), "formula": 0.25}),
    "inverse": (renamed_anchors, {"scale": SCALE, "cut": 25, "cut_on": "reported"}),
    "observed": (linked, {"equating": "observed-score", "population": "hermite:9", "weight": 1}),
    "theta": (linked, {"scale": eq.Scale(slope=9, limits=(-40, 40), of="theta"), "title": "É\r\n"}),
    "applied": (lambda: eq.link(linked().apply(), to=pair()[1], method="mean-sigma"), {}),
    "twins": (twins, {}),
    "chain": (lambda: eq.chain(series(), to=series()[1], preset="equateirt"), {"cut": 5}),
    "joint": (lambda: eq.link_forms(series(), to=series()[0], loss="robust", exclude="Q07"), {}),
    "links": (links_either_way, {"anchor": "internal"}),
    "groups": (lambda: eq.calibrate(responses(), "2pl", to="<new>"), {"cut": 3, "responses": True}),
    "free": (lambda: eq.calibrate(responses("gpcm"), "gpcm", shape="free"), {"responses": True}),
    "bank": (fixed_anchors, {"responses": True}),
    "options": (of_options, {"responses": True}),
}


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv")


@pytest.mark.parametrize("case", CASES)
def test_a_moved_supplement_verifies_and_its_code_prints_its_outputs(
    case, tmp_path, monkeypatch, capsys
):
    make, options = CASES[case]
    eq.write_supplement(result := make(), tmp_path / "here", **options)
    folder = (tmp_path / "here").rename(tmp_path / "there")
    found = eq.verify(folder)
    assert found.differences == () and found.compared["report.html"] > 20
    if isinstance(result, eq.Calibration):
        expected, stored = pd.DataFrame(result.groups.values()), table(folder, "groups")
        numbers = ["mean", "se_mean", "sd", "se_sd"]
    else:
        expected = result.to_frame()
        stored = table(folder, "constants" if isinstance(result, eq.Link) else "placements")
        numbers = ["slope", "intercept", "se_slope", "se_intercept"]
    assert_allclose(stored[numbers], expected[numbers], atol=1e-9)
    for path in filter(Path.is_file, folder.rglob("*")):
        assert not re.search(f"private|{tmp_path.name}", path.read_text("utf-8")), path.name

    monkeypatch.chdir(folder)
    notebook, namespace = nbformat.read("notebook.ipynb", as_version=4), {}
    nbformat.validate(notebook)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        exec(cell.source, namespace)
        assert capsys.readouterr().out == "".join(output.text for output in cell.outputs)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with mock.patch.object(sections, "svg", lambda result: ""):
        eq.write_supplement(linked(exclude="W05"), folder, cut=5)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def edit(folder, name, old, new, forge=True):
    """With ``forge`` the checksum is renewed, so that only computing again can tell."""
    before = (folder / name).read_bytes()
    assert old.encode() in before
    (folder / name).write_bytes(after := before.replace(old.encode(), new.encode(), 1))
    if forge:
        edit(folder, "SHA256SUMS", *(hashlib.sha256(x).hexdigest() for x in (before, after)), False)


def test_the_tables_are_the_librarys(original):
    link = linked(exclude="W05")
    for name, result in {
        "conversion-table": link.true_score(),
        "influence": eq.influence(link, cut=5),
        "error-budget": eq.error_budget(link, cut=5),
        "cut-scores": eq.cut_scores(link, cut=5),
        "without-the-flagged-anchors": eq.compare_links(
            link, linked(exclude=["W05", "W02"]), cut=5
        ),
    }.items():
        pd.testing.assert_frame_equal(table(original, name), result.to_frame(), atol=1e-7)
    assert_allclose(table(original, "excluded-anchors").misfit, eq.drift(link).excluded["W05"])
    assert eq.read_form(original / "forms" / "new.json").samples[0].sample.examinees == 3000
    assert f"numpy={np.__version__}" in (original / "environment.yml").read_text()
    assert "forms/new.json" in code_of((original / "report.html").read_text("utf-8"))


def test_the_notebook_passes_strict_nbval(folder):
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebook.ipynb"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "9 passed" in done.stdout, done.stdout
    assert eq.verify(folder).agrees


def test_other_line_endings_and_other_files_are_named_and_no_difference(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "paper.pdf").touch()
    (folder / ".gitattributes").unlink()
    found = eq.verify(folder)
    assert found and "line endings" in repr(found) and "paper.pdf" in repr(found)


def test_it_names_what_differs(original, tmp_path):
    link = linked(exclude="W05")
    equated, a = float(link.true_score().equated[4]), float(link.new.parameters[0])
    slope, other = f"{link.slope:.4f}", f"{link.slope + 1e-4:.4f}"
    for number, (name, old, new, said) in enumerate([
        ("tables/conversion-table.csv", repr(equated), repr(equated + 1e-4), "score 4, equated"),
        ("tables/drift.csv", "flagged", "", "anchor W02, verdict: stored nothing"),
        ("tables/anchors.csv", "W01", "W01,1\nW00", "the number of rows"),
        ("report.html", f"<dd>{slope}", f"<dd>{other}", f"Constants: stored “slope {other}"),
        ("report.html", "1 anchor was flagged", "No anchor was flagged", "No anchor was"),
        ("report.html", "<main>", "<main><script></script>", "<script>"),
        ("notebook.ipynb", slope, other, "notebook.ipynb, Constants"),
        ("notebook.ipynb", "import equate", "import os, equate", "import os"),
        ("forms/new.json", repr(a), repr(a + 0.01), "conversion-table.csv, score 1, equated"),
        ("forms/old.json", '"items"', '"item"', "forms/old.json: a saved form has no part"),
        ("supplement.json", '"cut": 5.0', '"cut": 6.0', "cut-scores.csv, cut 6, cut"),
        ("supplement.json", '"to": 1', '"to": 7', "damaged"),
        ("supplement.json", "{", "[", "damaged"),
    ]):  # fmt: skip
        edit(folder := shutil.copytree(original, tmp_path / str(number)), name, old, new)
        found = eq.verify(folder)
        assert not found and said in repr(found) and "its checksum differs" not in repr(found)


def test_changed_missing_and_foreign_files(folder):
    edit(folder, "README.md", "Start here.", "Start  here.", forge=False)
    (folder / "tables" / "drift.csv").unlink()
    (folder / "tables" / "better.csv").touch()
    (folder / "report.html").rename(folder.parent / "report.html")
    (folder / "report.html").symlink_to(folder.parent / "report.html")
    found = eq.verify(folder)
    assert {x.file: x.what.split(",")[0] for x in found.differences} == {
        "README.md": "its checksum differs",
        "tables/drift.csv": "it is missing.",
        "tables/better.csv": "it is not part of the supplement.",
        "report.html": "it is a link to a file outside the folder.",
    }
    assert found.plot().has_data() and found.to_dict()["agrees"] is False
    edit(folder, "SHA256SUMS", "  README.md", "  ../report.html", forge=False)
    assert "SHA256SUMS: line 1" in repr(eq.verify(folder))


def test_a_changed_figure_or_download_is_found(tmp_path):
    new, old = simulated_pair("2pl", 4, 2)
    eq.write_supplement(eq.link(new, to=old, constants=(1.1, 0.2)), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    for kind, old, new in (("xml", b"S = 1.100", b"S = 1.101"), ("csv", b"\n2.0,", b"\n2.5,")):
        data = re.search(rf'{kind};base64,([^"]*)"', page)[1]
        changed = base64.b64encode(base64.b64decode(data).replace(old, new)).decode()
        edit(tmp_path, "report.html", data, changed)
    places = [x.where for x in eq.verify(tmp_path).differences]
    assert places == ["Constants, its figure", "Conversion table, its CSV"]


@pytest.mark.parametrize(
    "loss", ["u + open('ran', 'w').write('1')", "u + Abs(\"open('ran', 'w')\")", "u.func('u')"]
)
def test_no_code_from_the_folder_is_run(loss, folder, monkeypatch):
    monkeypatch.chdir(folder)
    edit(folder, "supplement.json", '"symmetric": true', f'"loss": {json.dumps(loss)}')
    assert "loss must be" in repr(eq.verify(folder)) and not (folder / "ran").exists()


def test_the_first_format_verifies_in_a_later_release(tmp_path, monkeypatch):
    """The fixture is this file's simulated link, with a sympy loss, a scale and an exclusion."""
    shutil.unpack_archive(ROOT / "tests" / "files" / "supplement-1.zip", tmp_path)
    monkeypatch.setattr(provenance, "__version__", "99.0")
    monkeypatch.setitem(sections.GUIDES, "Drift", "Other words, with 1 more number.")
    found = eq.verify(tmp_path)
    assert found.differences == () and found.compared["report.html"] > 400
    assert "(here 99.0)" in repr(found) and "lines of text differently" in repr(found)
    edit(tmp_path, "report.html", "<dt>pass mark</dt><dd>", "<dt>pass mark</dt><dd>1")
    assert [x.where for x in eq.verify(tmp_path).differences] == ["Cut scores"]
    edit(tmp_path, "supplement.json", '"version": 1', '"version": 2')
    with pytest.raises(eq.EquateError, match="needs a newer release"):
        eq.verify(tmp_path)


def test_responses_go_in_on_request_and_without_other_columns(tmp_path):
    tables = {name: x.assign(id="Z" + x.index.astype(str)) for name, x in responses().items()}
    fit = eq.calibrate(tables, "2pl")
    link = eq.link(fit.forms["<new>"], to=fit.forms["$old$"], constants=(1, 0))
    eq.write_supplement(fit, tmp_path / "without")
    assert not (tmp_path / "without" / "responses").exists()
    assert "was not repeated" in repr(eq.verify(tmp_path / "without"))
    eq.write_supplement(link, tmp_path / "link", responses=[tables["<new>"], tables["$old$"]])
    stored = pd.read_csv(tmp_path / "link" / "responses" / "new.csv")
    assert stored.to_dict() == tables["<new>"][list(link.new.items)].to_dict()
    assert eq.verify(tmp_path / "link")

    eq.write_supplement(fit, folder := tmp_path / "with", responses=True)
    rows = (folder / "responses" / "responses.csv").read_text().splitlines()
    assert rows[0].split(",") == ["group", *fit.form.items]
    edit(folder, "responses/responses.csv", "\n".join(rows[1:30]), "\n".join(rows[31:60]))
    assert "the log-likelihood: stored" in repr(eq.verify(folder))


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    link, mine = linked(), tmp_path / "mine"
    mine.mkdir()
    (mine / "README.md").write_text("mine")
    for arguments, options, message in [
        ((link, mine), {}, "not an empty folder"),
        ((link, mine / "README.md"), {}, "not an empty folder"),
        ((link, tmp_path / "no" / "parent"), {}, "there is no folder"),
        ((link, ""), {}, "path of a new folder"),
        ((link.new, tmp_path / "x"), {}, "not a Form"),
        ((link, tmp_path / "x"), {"cut": 99}, "cut is a raw score"),
        ((link, tmp_path / "x"), {"formula": np.nan}, "formula must be"),
        ((link, tmp_path / "x"), {"responses": True}, "does not hold its responses"),
        ((replace(link, slope=2.0), tmp_path / "x"), {}, "do not follow from the forms"),
    ]:
        with pytest.raises(eq.EquateError, match=message):
            eq.write_supplement(*arguments, **options)

    def full_disk(path, *mode, opened=Path.open, **options):
        if path.name == "notebook.ipynb":
            raise OSError(28, "No space left on device")
        return opened(path, *mode, **options)

    with mock.patch.object(Path, "open", full_disk), pytest.raises(eq.EquateError, match="space"):
        eq.write_supplement(link, tmp_path / "x")
    assert sorted(tmp_path.rglob("*")) == [mine, mine / "README.md"]
    assert (mine / "README.md").read_text() == "mine"
    with pytest.raises(eq.EquateError, match="not a supplement"):
        eq.verify(mine)


@mock.patch.dict(MODELS)
def test_a_model_that_is_code_is_refused(tmp_path):
    page = (ROOT / "docs" / "new-model.md").read_text("utf-8")
    before = set(MODELS)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    (name,) = set(MODELS) - before
    rows = [{"item": j, "a": 1, "b": j / 3, "c": 0.1, "d": 0.9} for j in range(4)]
    form = eq.Form.from_rows(rows, D=1, model=name)
    with pytest.raises(eq.EquateError, match="your own code"):
        eq.write_supplement(eq.link(form, to=form), tmp_path)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, form in zip("abc", series(), strict=True):
        form.save(f"{name}.json")
    for name, frame in zip(("old", "new"), responses().values(), strict=True):
        frame.to_csv(f"{name}.csv", index=False)
    for folder, command in {
        "link": "supplement b.json --to a.json --cut 5 --scale 10 100 -o",
        "chain": "supplement a.json b.json c.json --to b.json --chain -o",
        "joint": "supplement b.json c.json --to a.json --exclude Q13 --loss robust -o",
        "groups": "calibrate old.csv new.csv --model 2pl --cut 3 --with-responses --supplement",
    }.items():
        assert main([*command.split(), folder]) == 0
        assert "holds the item parameters" in capsys.readouterr().err
        assert main(["verify", folder]) == 0
        assert main([*command.split(), folder]) == 2
    assert table(tmp_path / "chain", "placements").form.tolist() == ["a.json", "b.json", "c.json"]
    methods = words((tmp_path / "joint" / "report.html").read_text("utf-8"), "methods")
    assert "estimate: Q13" in methods and "robust loss" in methods
    edit(tmp_path / "link", "tables/constants.csv", "haebara", "\x1b[2J")
    capsys.readouterr()
    assert main(["verify", "link"]) == 1 and "stored \\x1b[2J" in capsys.readouterr().out
    assert main(["verify", "link", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["file"] == ["tables/constants.csv"]
    assert main(["calibrate", "old.csv", "--model", "2pl", "--cut", "3"]) == 2
