"""The explorers in real Chromium, under JupyterLab and under Voilà."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest

import equate as eq

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")

PATIENCE = 240  # seconds; a busy machine is slow to start a server and a kernel
# JupyterLab renders only the cells in view.
TALL = {"width": 1400, "height": 5000}
EXPLORERS = [name for name in dir(eq) if name.startswith("explore_")]
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport=TALL)
    page.set_default_timeout(PATIENCE * 1000)
    yield page
    page.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(arguments, folder):
    """Run a Jupyter server with settings of its own, and yield its token."""
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    settings = os.environ | {name: str(folder / name) for name in homes}
    log = folder / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=settings, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + PATIENCE
        address = rb"127\.0\.0\.1:(\d+)\S*token=(\w+)\s"  # printed just before it listens
        while not ((found := re.search(address, log.read_bytes())) and listens(int(found[1]))):
            assert server.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        yield found[2].decode()
    finally:
        server.terminate()
        server.wait(PATIENCE)


def wait_for_the_kernel(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => 0)", name)


@contextmanager
def jupyterlab(page, folder, notebook):
    port = free_port()
    arguments = [
        *("-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
        *("--ServerApp.port_retries=0", "--expose-app-in-browser", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with serving(arguments, folder) as token:
        page.goto(f"http://127.0.0.1:{port}/lab/tree/{notebook}?token={token}")
        wait_for_the_kernel(page)
        yield


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    cells = ["import equate as eq", *(f"eq.{name}()" for name in EXPLORERS)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    path = tmp_path_factory.mktemp("lab") / "lesson.ipynb"
    nbformat.write(notebook, path)
    return path


@pytest.fixture(scope="module")
def running(browser, lesson):
    page = browser.new_page(viewport=TALL)
    page.set_default_timeout(PATIENCE * 1000)
    with jupyterlab(page, lesson.parent, lesson.name):
        yield page
        page.close()


@pytest.fixture
def lab(running):
    """JupyterLab, with every explorer live."""
    running.set_viewport_size(TALL)
    if not running.locator(".equate-explorer").count():
        command(running, "notebook:run-all-cells")
    playwright.expect(running.locator(".equate-explorer")).to_have_count(len(EXPLORERS))
    return running


def explorer_in(page, name):
    return page.locator(".jp-Cell", has_text=f"eq.{name}()").locator(".equate-explorer")


def press(explorer, name):
    explorer.get_by_role("button", name=name).click()


def type_into(box, text):
    box.fill(text)
    box.press("Enter")


@contextmanager
def voila(page, folder):
    port = free_port()
    code = f"from equate.course import serve_explorers; serve_explorers({port}, browser=False)"
    with serving(["-c", code], folder) as token:
        page.goto(f"http://127.0.0.1:{port}/?token={token}")
        yield port


def move_a_slider_in_each(page):
    explorers = page.locator(".equate-explorer")
    playwright.expect(explorers).to_have_count(len(EXPLORERS))
    for explorer in explorers.all():
        picture = explorer.locator(".widget-image")
        before = pixels(page, picture)
        explorer.locator(".noUi-handle").first.press("PageUp")
        deadline = time.monotonic() + PATIENCE
        while pixels(page, picture) == before:
            assert time.monotonic() < deadline, f"no redraw of: {explorer.inner_text()}"
            page.wait_for_timeout(100)


def pixels(page, picture):
    page.wait_for_function("image => image.naturalWidth > 0", arg=picture.element_handle())
    return picture.evaluate(
        """image => {
            const canvas = new OffscreenCanvas(image.naturalWidth || 1, image.naturalHeight || 1);
            canvas.getContext("2d").drawImage(image, 0, 0);
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return data.reduce((hash, byte) => (hash * 31 + byte) | 0, 0);
        }"""
    )


def test_every_explorer_is_live_in_jupyterlab_and_resets(lab):
    pictures = lab.locator(".equate-explorer .widget-image").all()
    first = [pixels(lab, picture) for picture in pictures]
    assert lab.locator(".jp-RenderedImage img:visible").count() == 0  # no still beside the live one
    move_a_slider_in_each(lab)
    for explorer, picture, opening in zip(
        lab.locator(".equate-explorer").all(), pictures, first, strict=True
    ):
        press(explorer, "Reset")
        deadline = time.monotonic() + PATIENCE
        while pixels(lab, picture) != opening:
            assert time.monotonic() < deadline, f"no reset of: {explorer.inner_text()}"
            lab.wait_for_timeout(100)


def test_the_solution_waits_for_solve(lab):
    explorer, solved = explorer_in(lab, "explore_link"), eq.explore_link().result
    answer = f"S = {solved.slope:.3f} and I = {solved.intercept:.3f}"
    playwright.expect(explorer).not_to_contain_text(answer)
    press(explorer, "Solve")
    playwright.expect(explorer).to_contain_text(f"The solution is {answer}")
    playwright.expect(explorer).to_contain_text("You had S = 1.000 and I = 0.000")
    press(explorer, "Reset")
    playwright.expect(explorer).not_to_contain_text(answer)


def test_a_box_shows_the_value_in_use(lab):
    errors, expected = explorer_in(lab, "explore_error"), eq.explore_error()
    box = errors.get_by_role("spinbutton", name="New sample")
    for typed, used in (("4000", 4000), ("4321", 4321), ("3", 10)):
        type_into(box, typed)
        expected.controls["n_new"].value = used
        playwright.expect(errors).to_contain_text(expected.message)
        playwright.expect(box).to_have_value(str(used))
    press(errors, "Reset")
    playwright.expect(box).to_have_value("2000")

    link = explorer_in(lab, "explore_link")
    box = link.get_by_role("textbox", name="Slope S")
    type_into(box, "1.23456")
    playwright.expect(link).to_contain_text("At S = 1.230")
    playwright.expect(box).to_have_text("1.23")
    press(link, "Reset")
    playwright.expect(box).to_have_text("1.00")


def test_every_slider_has_a_name_of_its_own(lab):
    def names(explorer):
        return explorer.get_by_role("slider").evaluate_all("all => all.map(one => one.ariaLabel)")

    for explorer in lab.locator(".equate-explorer").all():
        found = names(explorer)
        assert found and len(set(found) - {None, "", "null"}) == len(found), found
    item = explorer_in(lab, "explore_item")
    item.get_by_role("combobox").select_option(index=2)
    playwright.expect(item.get_by_role("slider")).to_have_count(3)
    assert names(item) == ["slope a", "difficulty b", "lower asymptote c"]
    press(item, "Reset")
    playwright.expect(item.get_by_role("slider")).to_have_count(14)


def test_controls_and_picture_are_in_view_together_at_800_by_600(lab):
    lab.set_viewport_size({"width": 800, "height": 600})
    for cell, name in enumerate(EXPLORERS, 1):
        lab.evaluate("at => jupyterapp.shell.currentWidget.content.scrollToItem(at, 'start')", cell)
        explorer = explorer_in(lab, name)
        explorer.evaluate("explorer => explorer.scrollIntoView()")
        for part in explorer.locator(".noUi-target, select, .widget-image").all():
            playwright.expect(part).to_be_in_viewport(ratio=0.99)


def test_a_saved_lesson_reopens_with_its_still_pictures(lab, lesson):
    command(lab, "docmanager:save")
    lab.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    lab.reload()
    # JupyterLab does fail to find each widget, and nobody sees that.
    failures = lab.get_by_text("Error displaying widget")
    playwright.expect(failures).to_have_count(len(EXPLORERS))
    playwright.expect(lab.locator(".jp-RenderedImage img:visible")).to_have_count(len(EXPLORERS))
    assert not any(failure.is_visible() for failure in failures.all())

    strict = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", lesson.name]
    done = subprocess.run(strict, cwd=lesson.parent, capture_output=True, text=True)
    assert f"{len(EXPLORERS) + 1} passed" in done.stdout, done.stdout


def test_the_app_is_live_and_needs_its_token(page, browser, tmp_path):
    with voila(page, tmp_path) as port:
        move_a_slider_in_each(page)
        stranger = browser.new_context().request
        assert stranger.post(f"http://127.0.0.1:{port}/api/kernels").status in (403, 404)
        answer = stranger.get(f"http://127.0.0.1:{port}/", max_redirects=0)
        assert answer.status in (302, 403)
