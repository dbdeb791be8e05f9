"""The static pages, built in a clone where a student has worked, and read offline in Chromium."""

import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from clones import (
    MARK,
    NOTEBOOKS,
    clone,
    commit,
    contents,
    run_without_data,
    script,
    study,
    the_course,
)

pytest.importorskip("myst_nb", reason="the site extra is not installed")
from bs4 import BeautifulSoup

build_site = script("build_site")["build_site"]
# MyST-Parser uses a name that Sphinx is retiring, once for each link.
pytestmark = pytest.mark.filterwarnings("ignore:'myst_parser.* is deprecated")

ALT = 'Two curves, "new" & <old>'
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
TYPESET = """async () => {
    await new Promise(done => MathJax.Hub.Register.StartupHook("End", () => done()));
    document.querySelectorAll("details").forEach(details => { details.open = true; });
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
}"""
CUT_OFF_WITH_NO_SIGN = """() => [...document.querySelectorAll("article *:not(.MathJax *)")]
    .filter(box => getComputedStyle(box).overflowX !== "visible")
    .filter(box => box.scrollWidth > box.clientWidth + 2)
    .filter(box => !getComputedStyle(box, "::before").content.includes("Scroll"))
    .map(box => box.innerText.slice(0, 80))"""
PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("pre, code, script, .MathJax").forEach(part => part.remove());
    return article.textContent;
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = clone(tmp_path_factory.mktemp("clone"))
    study(folder)
    before = contents(folder)
    pages = build_site(folder, tmp_path_factory.mktemp("site"))
    assert contents(folder) == before
    return pages


@pytest.fixture(scope="module")
def phone():
    """A narrow window with no network, which fails if a page asks for anything but our files."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        page.set_default_timeout(240_000)
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert asked and [url for url in asked if not url.startswith(("file:", "about:"))] == []
    assert errors == []


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def test_each_page_shows_its_lesson(pages):
    assert pages[0].name == "index.html"
    for notebook, page in zip(NOTEBOOKS, pages, strict=True):
        html, code = BeautifulSoup(page.read_bytes(), "html.parser"), code_cells(notebook)
        for tag in html.select("[href], [src]"):
            target = re.split("[#?]", tag.get("href") or tag["src"])[0]
            if target and not (tag.name == "a" and target.startswith("https:")):
                assert (page.parent / target).is_file(), (page.name, target)
        assert len(html.select(".sidebar-tree a")) == len(pages)
        solutions = [cell for cell in code if "solution" in cell.metadata.get("tags", ())]
        assert len(html.select("details:not([open]) .cell_input")) == len(solutions)
        assert len(html.select(".cell_output")) == sum(bool(cell.outputs) for cell in code)
        figures = [cell for cell in code for o in cell.outputs if "image/png" in o.get("data", ())]
        for cell, image in zip(figures, html.select("article img"), strict=True):
            assert image["alt"] == cell.metadata.get("alt", image["alt"])
    assert "still picture" in pages[0].with_name("explorers.html").read_text("utf-8")


def test_a_students_work_is_nowhere_in_the_site(pages):
    for name, content in contents(pages[0].parent).items():
        assert not re.search(f"{MARK}|Untitled".encode(), name.encode() + content), name


def test_the_download_holds_the_course_and_runs(pages, tmp_path):
    page = pages[0].with_name("13_simulation.html")
    link = BeautifulSoup(page.read_bytes(), "html.parser").select_one("a[download]")
    with zipfile.ZipFile(page.parent / link["href"]) as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "equate-course"
    assert contents(folder) == the_course()
    cells = [cell.source for cell in code_cells(folder / "13_simulation.ipynb")]
    last = next(at for at, code in enumerate(cells) if "read_csv" in code)
    code = "\n".join([*cells[: last + 1], "assert len(stored('standard_errors'))"])
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


def test_a_figure_is_described_by_its_cell(tmp_path):
    start = nbformat.read(NOTEBOOKS[0], as_version=4)
    (cell, *_) = [c for c in start.cells if "image/png" in str(c.get("outputs"))]
    cell.metadata.alt = ALT
    start.cells = [nbformat.v4.new_markdown_cell("# Start"), cell]
    nbformat.write(start, tmp_path / NOTEBOOKS[0].name)
    (page,) = build_site(tmp_path, tmp_path / "site")
    assert BeautifulSoup(page.read_bytes(), "html.parser").select_one("article img")["alt"] == ALT


def test_a_failed_run_that_was_committed_is_refused(tmp_path):
    folder = clone(tmp_path)
    run_without_data(folder / "05_act_example.ipynb")
    commit(tmp_path)
    with pytest.raises(ValueError, match=r"05_act_example\.ipynb holds an error"):
        build_site(folder, tmp_path / "site")


def test_every_formula_is_typeset_and_nothing_is_cut_off_with_no_sign(pages, phone):
    formulas = scrolling = 0
    for page in pages:
        phone.goto(page.as_uri())
        phone.evaluate(TYPESET)
        assert phone.locator(".noError, .merror, .MathJax_Error").all_inner_texts() == [], page.name
        assert re.findall(r"(?:\$|\\[a-z(\[]).{0,40}", phone.evaluate(PROSE)) == [], page.name
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390, page.name
        assert phone.evaluate(CUT_OFF_WITH_NO_SIGN) == [], page.name
        formulas += phone.locator(".MathJax_Display").count()
        scrolling += phone.locator("div.math.scrolls").count()
    assert formulas > 50 and scrolling > 10


def test_the_menu_and_the_search_are_at_the_top(pages, phone):
    phone.goto(pages[0].as_uri())
    menu = phone.locator("header .nav-overlay-icon")
    assert menu.bounding_box()["y"] < 60
    menu.click()
    phone.locator(".sidebar-tree a", has_text="18. ").click()
    phone.wait_for_url("**/18_your_own_forms.html")
    menu.click()
    phone.get_by_placeholder("Search").fill("Baker")
    phone.keyboard.press("Enter")
    phone.locator("#search-results a[href^='07_baker.html']").first.click()
    phone.wait_for_url("**/07_baker.html*")
