"""The page for a user's own files, driven without a browser."""

import base64
import hashlib
import html
import re
import shlex
import tempfile

import file_samples as samples
import ipywidgets as w
import pandas as pd
import pytest
from support import REFERENCE, assert_allclose, disturbed, reference_pair

import equate as eq
from equate.app.page import FormsPage
from equate.cli import main
from equate.cli.app import opening_from
from equate.cli.parser import build_parser
from equate.readers.uploads import Upload
from equate.teaching import with_drift

NEW, OLD = reference_pair("lord")
PROGRAMMERS_ADVICE = re.compile(r"\b(give|with|as) [a-zD_]+=|--[a-z]|with_[a-z]")


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """They take most of the time, and the browser's tests look at them."""
    monkeypatch.setattr("equate.app.results.Results.draw", lambda self: None)


def table(form, *without):
    return form.to_frame().drop(columns=list(without)).to_csv(index=False)


def upload(text, name="file.csv"):
    return Upload(name, text.encode() if isinstance(text, str) else text)


def answer(page, part, **answers):
    for name, value in answers.items():
        field = getattr(page, part).questions[name]
        assert field.is_offered, name
        field.fill(value)
    page.update()


def opened(new=None, old=None):
    page = FormsPage()
    for side, content in {"new": new, "old": old}.items():
        if content is not None:
            answer(page, side, file=upload(content, f"{side}.csv"))
    return page


def from_command(*words):
    return FormsPage(opening_from(build_parser().parse_args(["app", *map(str, words)])))


def offered(part):
    return {name for name, field in part.questions.items() if field.is_offered} - {"file"}


def refusals(part):
    return {name: field.refusal for name, field in part.questions.items() if field.refusal}


def markup(widget):
    own = widget.value if isinstance(widget, w.HTML) else ""
    return own + "".join(map(markup, getattr(widget, "children", ())))


def downloaded(page, name):
    (address,) = re.findall(f'download="{name}" href="[^,]*,([^"]*)"', markup(page))
    return base64.b64decode(address).decode()


def test_files_that_state_everything_are_asked_nothing(tmp_path):
    forms = [form.with_sample(n=2000) for form in (with_drift(NEW, "W03", 0.7), OLD)]
    for side, form in zip("ab", forms, strict=True):
        form.save(tmp_path / f"{side}.json")
    page = opened(*((tmp_path / f"{side}.json").read_bytes() for side in "ab"))
    assert offered(page.new) == offered(page.old) == set()
    link = eq.link(forms[0], to=forms[1])
    assert f"{link.slope:.4f} (standard error {link.se_slope:.4f})" in markup(page)
    assert "Flagged: W03." in markup(page)
    (tmp_path / "t.csv").write_text(downloaded(page, "conversion-table.csv"))
    saved = pd.read_csv(tmp_path / "t.csv")
    assert_allclose(saved[["equated", "se"]], link.true_score().to_frame()[["equated", "se"]])

    page.results.leave_out.click()
    page.update()
    assert page.results.link.slope == pytest.approx(eq.link(NEW, to=OLD, exclude="W03").slope)
    assert "No anchor is flagged." in markup(page)


UNSTATED = {
    "D": (samples.BILOG, "1,7", {"D": 1.7}),
    "model": ("item,scaling,a,b1,b2\nE,1,1.1,-1,1\n", "gpcm", {"model": "gpcm"}),
    "steps": ("item,b,d1,d2\nP,1,-0.5,0.5\n", "minus", {"steps": "minus"}),
    "group": (samples.MIRT_GROUPS, "B", {"group": "B"}),
    "key": (samples.MIRT, "C", {"key": "C"}),
    "columns": (
        "Code,scaling,a,b\nQ1,1,1.2,0.5\n",
        {"item": ["Code"]},
        {"columns": {"item": "Code"}},
    ),
}


@pytest.mark.parametrize("name", UNSTATED)
def test_what_a_file_does_not_state_is_asked_beside_its_field(name, tmp_path):
    text, typed, keywords = UNSTATED[name]
    page = opened(text)
    assert offered(page.new) - {"n", "covariance"} == set(refusals(page.new)) == {name}
    assert not PROGRAMMERS_ADVICE.search(refusals(page.new)[name])
    answer(page, "new", **{name: typed})
    assert page.new.form.rows() == eq.read_form(samples.written(tmp_path, text), **keywords).rows()
    assert not refusals(page.new)


def test_the_choices_are_those_of_the_file(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet, form in {"2026": NEW, "2025": OLD}.items():
            form.to_frame().to_excel(book, sheet_name=sheet, index=False)
    page = opened((tmp_path / "book.xlsx").read_bytes())
    sheets = page.new.questions["sheet"]
    assert [value for _, value in sheets.control.options] == ["", "2026", "2025"]
    assert sheets.answer is None
    answer(page, "new", sheet="2025")
    assert page.new.form.items == OLD.items

    page = opened("item,scaling,a,b,year,maxscore\nQ1,1,1.2,0.5,2024,3\n")
    lists = page.new.questions["columns"].lists
    assert list(lists) == ["year"]
    for heading in ("year", "maxscore"):
        lists[heading].value = "ignore"
        page.update()
    assert page.new.form.left_out == ("year", "maxscore")


def test_companion_files(tmp_path):
    page = opened(samples.WINSTEPS_STEPS)
    assert set(refusals(page.new)) <= {"sfile", "model"} and "sfile" in offered(page.new)
    answer(page, "new", sfile=upload("1 0 .5\n", "wrong.txt"))
    assert list(refusals(page.new)) == ["sfile"] and "wrong.txt" in refusals(page.new)["sfile"]

    matrix = samples.matrix_text(samples.some_covariance(13), samples.MIRT_FREE.split())
    paths = [
        samples.written(tmp_path, x, name) for name, x in {"a": samples.MIRT, "v": matrix}.items()
    ]
    page = opened(samples.MIRT)
    answer(page, "new", covariance=upload(matrix))
    expected = eq.read_form(paths[0], covariance=paths[1]).covariance
    assert_allclose(page.new.form.covariance, expected)
    answer(page, "new", n="500")
    assert "has a covariance" in refusals(page.new)["n"]

    whole = NEW.with_population(0.3, 1.2).with_sample(n=900)
    whole.save(tmp_path / "new.csv")
    page = opened((tmp_path / "new.csv").read_bytes())
    answer(page, "new", covariance=Upload.of_path(tmp_path / "new.csv.equate.json"))
    assert page.new.form.population == whole.population
    assert_allclose(page.new.form.covariance, whole.covariance)


@pytest.mark.parametrize(
    ("part", "answers", "words"),
    [
        ("new", {"file": upload(b"\xff\xfe\x00")}, "neither UTF-8"),
        ("new", {"file": upload("")}, "empty"),
        ("new", {"file": upload("item,scaling,a,b\nQ1,1,x,0\n")}, "item Q1"),
        ("new", {"D": "one"}, "D must be a positive number"),
        ("new", {"D": "17000"}, "D is usually"),
        ("new", {"n": "many"}, "sample size must be"),
        ("new", {"n": "2.000"}, "two ways"),
        ("old", {"covariance": upload("1,2\n3\n", "cov.csv")}, "cov.csv"),
        ("settings", {"exclude": "X01"}, "not anchors: X01"),
    ],
)
def test_a_refusal_stands_beside_its_field_and_takes_the_results_away(part, answers, words):
    page = opened(table(NEW, "scaling"), table(OLD))
    answer(page, "new", D="1")
    assert page.results is not None
    answer(page, part, **answers)
    (name,) = answers
    everywhere = refusals(page.new) | refusals(page.old) | refusals(page.settings)
    assert list(everywhere) == [name] and words in refusals(getattr(page, part))[name]
    assert page.results is None and "download=" not in markup(page)


def test_a_change_withdraws_the_results_before_any_work():
    page = opened(table(NEW), table(OLD))
    for part, name, value in [(page.old, "n", "900"), (page.settings, "method", "mean-mean")]:
        part.questions[name].fill(value)
        assert "theta_old" not in markup(page) and "Working" in markup(page)
        page.update()
    assert page.results.link.method == "mean-mean"


def test_nothing_that_was_said_of_one_file_is_assumed_of_the_next():
    page = opened(table(NEW, "scaling"), table(OLD))
    answer(page, "new", D="1")
    answer(page, "new", n="900")
    answer(page, "settings", exclude="W01")
    answer(page, "new", file=upload(table(disturbed(NEW), "scaling")))
    assert list(refusals(page.new)) == ["D"] and list(page.new.questions.answers()) == ["file"]
    answer(page, "new", D="1")
    assert page.results.link.excluded == ()


def test_anchors_are_asked_for_where_no_id_is_shared():
    page = opened(table(NEW).replace("\nW", "\nV"), table(OLD))
    assert "no common items" in refusals(page.settings)["anchors"]
    answer(page, "settings", anchors="list")
    assert list(refusals(page.settings)) == ["listed"]
    answer(page, "settings", listed="V01=W01, V02 = W02\nV03=W03\n")
    expected = eq.link(NEW, to=OLD, anchors=["W01", "W02", "W03"])
    assert page.results.link.slope == pytest.approx(expected.slope)


def test_anchors_that_look_wrongly_paired_need_her_word():
    backwards = NEW.to_frame().assign(b=lambda rows: rows.b[::-1].to_numpy() * 2)
    page = opened(backwards.to_csv(index=False), table(NEW))
    assert page.results is None and not PROGRAMMERS_ADVICE.search(markup(page))
    assert list(refusals(page.settings)) == ["anchors"]
    answer(page, "settings", check_anchors=True)
    assert len(page.results.link.anchors) == len(NEW)


def test_without_a_key_there_is_a_link_and_no_table():
    new, old = reference_pair("nrm")
    page = opened(table(new, "key"), table(old))
    assert list(refusals(page.new)) == ["key"] and "conversion-table" not in markup(page)
    assert page.results.link.slope == pytest.approx(eq.link(new, to=old).slope)
    assert not PROGRAMMERS_ADVICE.search(markup(page)) and "NaN" not in markup(page)
    answer(page, "new", key="AB")
    assert "2 entries" in refusals(page.new)["key"]
    answer(page, "new", key=" ".join(str(row["key"]) for row in new.rows()))
    assert_allclose(page.results.table.equated, eq.link(new, to=old).true_score().equated)


def test_anchors_that_disagree_are_not_called_sound():
    new = with_drift(with_drift(NEW, "W01", 0.5), "W02", -0.5)
    page = opened(table(new), table(OLD))
    answer(page, "settings", anchors="list")
    answer(page, "settings", listed="W01,W02,W03,W04")
    for side in ("new", "old"):
        answer(page, side, n="5000")
    assert page.results.drift.undecided and "The anchors disagree" in markup(page)


def test_a_population_is_asked_for_where_the_standard_normal_does_not_suit():
    page = opened(table(NEW.rescaled(100, 500)), table(OLD))
    assert {"mean", "sd"} <= offered(page.new) - offered(page.old)
    answer(page, "settings", equating="observed-score")
    assert "fields for the mean" in page.results.table
    assert not PROGRAMMERS_ADVICE.search(markup(page))
    answer(page, "new", mean="480")
    assert list(refusals(page.new)) == ["sd"]
    answer(page, "new", sd="90")
    assert page.results.link.new.population == NEW.with_population(480, 90).population


def test_the_report_gives_a_command_that_makes_it_and_no_file_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    texts = {"new": table(NEW, "scaling"), "old": table(OLD)}
    page = opened(*texts.values())
    answer(page, "new", D="1")
    for side in texts:
        answer(page, side, n="1,500")
    answer(page, "settings", method="stocking-lord", anchor="external", exclude="W02")
    page.results.report.click()
    report = downloaded(page, "linking-report.html")
    assert list(scratch.iterdir()) == [] and "scratch" not in report

    for side, text in texts.items():
        (tmp_path / f"{side}.csv").write_bytes(text.encode())
        assert hashlib.sha256(text.encode()).hexdigest() in report
    (command,) = re.findall(r"equate report [^<]*", report)
    assert main(shlex.split(html.unescape(command))[1:]) == 0
    assert (tmp_path / "linking-report.html").read_text("utf-8") == report


def test_every_explorer_opens_on_her_forms():
    page = opened(table(NEW), table(OLD))
    answer(page, "settings", exclude="W02", method="stocking-lord")
    exploring = page.results.exploring
    for button in exploring.buttons.values():
        button.click()
    results = {name: explorer.result for name, explorer in exploring.opened.items()}
    for name in ("Anchors", "Link"):
        assert results[name].slope == pytest.approx(page.results.link.slope)
    assert len(results["Standard error"].score) == len(page.results.table.score)
    assert [results[f"{side} items"].items for side in ("New", "Old")] == [
        NEW.items[:1],
        OLD.items[:1],
    ]
    assert [x.layout.display for x in exploring.opened.values()].count("none") == len(results) - 1


def test_a_report_that_fails_says_so(tmp_path, monkeypatch):
    page = opened(table(NEW), table(OLD))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    page.results.report.click()
    assert "FileNotFoundError" in markup(page) and not page.results.report.disabled


def test_old_results_are_freed():
    page = opened(table(NEW), table(OLD))
    before = len(w.widget._instances)
    for method in ("mean-mean", "haebara"):
        answer(page, "settings", method=method)
    assert len(w.widget._instances) == before


def test_the_command_fills_in_the_page(tmp_path):
    path = samples.written(tmp_path, table(NEW, "scaling").replace("item,", "Code,"))
    page = from_command(
        *(path, "--to", REFERENCE / "lord/old.csv", "--new-D", 1, "--new-columns", "item=Code"),
        *("--n", 1200, "--known-abilities", "--old-mean", 0.2, "--old-sd", 1.1, "--observed"),
        *("--method", "stocking-lord", "--anchors", "W01,W02", "W03", "W04", "--exclude", "W02"),
    )
    new, old = (
        form.with_sample(n=1200, known_abilities=True)
        for form in (NEW, OLD.with_population(0.2, 1.1))
    )
    ids = ["W01", "W02", "W03", "W04"]
    link = eq.link(new, to=old, method="stocking-lord", anchors=ids, exclude="W02")
    assert_allclose(page.results.table.se, link.observed_score().se)
    assert page.new.questions["D"].answer == "1"


def test_the_command_finds_the_file_beside_a_table_and_misses_one_that_has_gone(tmp_path):
    NEW.with_sample(n=900).save(path := tmp_path / "new.csv")
    opening = opening_from(build_parser().parse_args(["app", str(path), "--to", str(path)]))
    assert FormsPage(opening).results.link.se_slope >= 0
    path.unlink()
    page = FormsPage(opening)
    assert page.results is None and "Cannot read" in refusals(page.new)["file"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new.csv", "Give both forms"),
        ("--D 1.7", "--D would be ignored"),
        ("--no-check-anchors", "would be ignored"),
        ("absent.csv --to old.csv", "absent.csv: cannot read"),
        ("new.csv --to old.csv --D 1.7", "contradicts"),
        ("new.csv --to old.csv --anchor outer", "internal, external"),
    ],
)
def test_the_command_refuses_before_it_serves(words, message, monkeypatch, capsys):
    monkeypatch.chdir(REFERENCE / "lord")
    assert main(["app", "--no-browser", "--port", "0", *words.split()]) == 2
    assert message in capsys.readouterr().err
