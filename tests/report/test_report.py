"""The report, as text and in a real browser."""

import base64
import hashlib
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from report_pages import words, written
from support import REFERENCE

import equate as eq
from equate.examples import simulated_pair
from equate.teaching import estimated_pair, with_drift

AWKWARD = ["<b>x</b>", "$a$", "=1+1", "{{7*7}}", "数学 \\$_{", "bell\x07"]
LONG = [f"mathematics_2026_spring_grade_8_item_{k}_revised_after_review" for k in (7, 8)]
TITLE = "</title><b>x</b> $a$ =1+1 & co"
DECIDING = {
    "conversion-table": {"equated", "equating se"},
    "drift": {"verdict", "Holm's p"},
    "without-the-flagged-anchors": {"largest change", "pass mark", "other mark"},
    "influence": {"largest change", "pass mark"},
    "sensitivity": {"largest change", "pass mark"},
    "error-budget": {"total"},
}
TABLES = """Object.fromEntries([...document.querySelectorAll('.scroll')].map(box => [
  box.closest('section').id,
  {
    overflows: box.scrollWidth > box.clientWidth,
    cue: !!box.parentElement.querySelector('.cue')?.offsetHeight,
    shown: [...box.querySelectorAll('th')]
      .filter(cell => cell.getBoundingClientRect().right <= box.getBoundingClientRect().right + 1)
      .map(cell => cell.textContent),
  },
]))"""


@pytest.fixture(scope="module")
def pair():
    return estimated_pair("2pl", 12, 8, rng=1)


def embedded(page, kind):
    found = re.findall(rf'"data:{re.escape(kind)};base64,([^"]*)"', page)
    return [base64.b64decode(data).decode("utf-8-sig") for data in found]


@pytest.fixture(scope="module")
def awkward(pair, tmp_path_factory):
    ids = {f"W0{k}": id for k, id in enumerate([*AWKWARD, *LONG], start=1)}
    new, old = (
        replace(form, items=tuple(ids.get(id, id) for id in form.items), name="<i>$f$</i>")
        for form in pair
    )
    folder = tmp_path_factory.mktemp("awkward")
    link = eq.link(with_drift(new, "$a$", 0.8), to=old)
    written(link, folder, title=TITLE, cut=7, command="equate report '<u>.csv'")
    return folder / "report.html"


def test_the_page_holds_the_results_and_their_provenance(pair, tmp_path):
    link = eq.link(pair[0], to=pair[1], method="stocking-lord", exclude="W02")
    inputs = [REFERENCE / "2pl" / "new.csv", REFERENCE / "2pl" / "old.csv"]
    scale = eq.Scale(slope=5, intercept=100)
    page = written(link, tmp_path, inputs=inputs, command="equate report a b", cut=7, scale=scale)
    table = link.true_score(scale=scale)
    assert f"{link.slope:.3f} (SE {link.se_slope:.3f})" in words(page, "methods")
    assert "Left out of the estimate: W02" in words(page, "methods")
    row = f"6 {table.equated[6]:.3f} {table.reported[6]:.3f} {table.se[6]:.3f}"
    assert link.se_slope > 0 and table.se[6] > 0
    assert row in words(page, "conversion-table")
    assert repr(float(table.equated[6])) in embedded(page, "text/csv")[0]
    assert "7 on the old form" in words(page, "cut-scores")
    provenance = words(page, "provenance")
    for path in inputs:
        assert f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}" in provenance
    for fact in ("stocking-lord", "normal:-4:4:41", "exclude W02", eq.__version__, "report a b"):
        assert fact in provenance
    assert len(embedded(page, "image/svg+xml")) == 6
    assert not re.search(r'(src|href)="(?!data:|#)|<script|<link', page)
    assert str(REFERENCE) not in page and "Left out." not in page


def without_keys(form):
    return eq.Form.from_items([form.item(id)._replace(key=0) for id in form.items])


@pytest.mark.parametrize(
    ("forms", "options", "said"),
    [
        (simulated_pair("mixed", 10, 5), {}, {"drift": "no Wald tests", "methods": "not computed"}),
        (
            [without_keys(form) for form in simulated_pair("mcm", 6, 4)],
            {},
            {"conversion-table": "Left out.", "sensitivity": "No row for stocking-lord"},
        ),
        (
            [form.with_sample(n=500) for form in simulated_pair("rasch", 6, 1)],
            {},
            {"influence": "one anchor", "error-budget": "one anchor", "methods": "fixed at 1"},
        ),
        (
            [form.with_sample(n=500) for form in simulated_pair("3pl", 6, 2)],
            {"method": "mean-sigma"},
            {"influence": "Left out.", "drift": "3 or more anchors"},
        ),
    ],
)
def test_what_a_link_does_not_allow_is_explained(forms, options, said, tmp_path):
    page = written(eq.link(forms[0], to=forms[1], **options), tmp_path)
    for section, reason in said.items():
        assert reason in words(page, section)
    assert not re.search(r"\b(nan|NaN|None)\b", re.sub('"data:[^"]*"', "", page))


def test_a_link_with_given_constants_needs_no_anchors(tmp_path):
    pool = eq.examples.simulated_form("2pl", 12).with_sample(n=900)
    link = eq.link(pool.select(pool.items[:6]), to=pool.select(pool.items[6:]), constants=(1, 0))
    page = written(link, tmp_path, cut=3)
    assert "no common items" in words(page, "drift") and "given" in words(page, "influence")
    assert "examinees that the forms share" in words(page, "methods")
    assert f"pass mark {eq.cut_scores(link, cut=3).pass_mark[0]:g}" in words(page, "cut-scores")


def test_it_leads_with_the_effect_of_dropping_all_the_flagged_anchors(tmp_path):
    new, old = (form.with_sample(n=20_000) for form in simulated_pair("2pl"))
    link = eq.link(with_drift(with_drift(new, "W03", 0.6), "W08", 0.6), to=old)
    without = eq.link(link.new, to=old, exclude=["W03", "W08"])
    before, after = link.true_score().equated, without.true_score().equated
    # A cut between the two tables, where neither anchor alone moves the pass mark.
    cut = float(0.9 * after[15] + 0.1 * before[15])
    page = written(link, tmp_path, cut=cut)
    assert "changed by no single anchor" in words(page, "influence")
    lead = re.search('id="lead">(.*)</p>', page)[1]
    assert f"Dropping both moves equated scores by up to {abs(after - before).max():.2f}" in lead
    assert "moves the pass mark from 16 to 15" in lead
    assert page.index(lead) < page.index('id="methods"')


def test_every_note_and_each_excluded_anchor_reaches_the_page(tmp_path):
    new, old = simulated_pair("3pl", 8, 4)
    new = replace(new, items=tuple({"X01": "y01"}.get(id, id) for id in new.items))
    new = with_drift(with_drift(new, "W01", 1.0), "W02", 0.8)
    new, old = (form.with_sample(n=5000, known_abilities=True) for form in (new, old))
    link = eq.link(new, to=old, exclude="W01")
    page = written(link, tmp_path, cut=1)
    results = [link, link.true_score(), eq.drift(link), eq.drift(link, stepwise=True)]
    results += [f(link, cut=1) for f in (eq.influence, eq.sensitivity, eq.error_budget)]
    notes = {" ".join(note.split()) for result in results for note in result.summary().notes}
    assert [note for note in notes if words(page).count(note) != 1] == []
    for start in ("These ids differ", "An item-by-item", "Removal stopped", "The cut at 1"):
        assert any(note.startswith(start) for note in notes)
    assert f"W01 excluded – {eq.drift(link).excluded['W01']:.4f}" in words(page, "drift")


def test_the_methods_are_in_words_and_name_each_missing_input_once(tmp_path):
    new, old = simulated_pair("mcm", 6, 4)
    new = replace(without_keys(new), name="spring")
    page = written(eq.link(new, to=old.with_sample(n=1655), preset="equateirt"), tmp_path)
    methods = words(page, "methods")
    assert "multiple-choice model" in methods and "30 Gauss–Hermite" in methods
    assert not re.search(r"mcm|:\S|_", methods)
    assert methods.count("answer key of spring") == methods.count("not available for spring.") == 1
    assert words(page).count("Standard errors need a covariance") == 1
    assert "1,655 examinees" in words(page, "provenance")


def test_users_text_stays_text(awkward):
    page = awkward.read_text(encoding="utf-8")
    assert not re.search("<[biu]>", page)
    drawn = list(ElementTree.fromstring(embedded(page, "image/svg+xml")[2]).itertext())
    assert all(id in words(page, "drift") for id in AWKWARD)
    assert all(id in drawn for id in AWKWARD[:5])
    assert len({text for text in drawn if text.startswith("mathem…")}) == len(LONG)
    assert "\n'=1+1," in embedded(page, "text/csv")[1]
    assert "stepwise removal would drop $a$ and give" in words(page, "drift")


def test_a_browser_shows_it_with_no_other_file(awkward):
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path)
        page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(awkward.as_uri())
        assert page.title() == page.inner_text("h1") == TITLE
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 7
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        tables = page.evaluate(TABLES)
        assert any(table["overflows"] for table in tables.values())
        assert all(table["cue"] for table in tables.values() if table["overflows"])
        for section, deciding in DECIDING.items():
            assert deciding <= set(tables[section]["shown"]), section
        with page.expect_download() as download:
            page.click("#drift a[download]")
        assert "<b>x</b>," in download.value.path().read_text(encoding="utf-8")
        assert [url for url in requests if not url.startswith("data:")] == [awkward.as_uri()]


def test_refusals_write_nothing(pair, tmp_path):
    link, page = eq.link(pair[0], to=pair[1]), tmp_path / "report.html"
    for arguments, options, message in [
        ((link, tmp_path / "new.csv"), {}, "ends in .html"),
        ((link, None), {}, "ends in .html"),
        ((link, page), {"inputs": tmp_path / "gone.csv"}, "Cannot read .*gone.csv"),
        ((link, page), {"cut": 99}, "cut is a raw score"),
        ((link, page), {"anchor": "both"}, "anchor must be"),
        ((pair[0], page), {}, "link of two forms"),
    ]:
        with pytest.raises(eq.EquateError, match=message):
            eq.write_report(*arguments, **options)
    assert not list(tmp_path.iterdir())
