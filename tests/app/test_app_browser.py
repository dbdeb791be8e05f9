"""The app in real Chromium, started as a user starts it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
import pytest
from support import REFERENCE, assert_allclose, reference_pair

import equate as eq
from equate.teaching import with_drift

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
pytest.importorskip("voila")
expect = playwright.expect
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in browser is a shell script")

PATIENCE = 240  # seconds; a busy machine is slow to start a server and a kernel
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
NEW, OLD = reference_pair("lord")
ODD_ID = "<img src=x onerror=alert(1)>$a$"


class App(NamedTuple):
    process: psutil.Popen
    origin: str
    opened: str
    """What the command told the browser to open."""
    folder: Path

    def kernels(self):
        children = self.process.children()
        return {child.pid for child in children if child.status() != psutil.STATUS_ZOMBIE}


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def running(folder, *words):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "tmp").mkdir()
    (opened := folder / "opened").touch()
    (script := folder / "browser").write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    script.chmod(0o755)
    (folder / "voila.json").write_text('{"Voila": {"token": ""}}')  # which must have no effect
    homes = {"BROWSER": script, "TMPDIR": folder / "tmp", "IPYTHONDIR": folder / "ipython"}
    with (folder / "log").open("wb") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "equate", "app", "--port", str(port), *words],
            cwd=folder,
            env=os.environ | {name: str(path) for name, path in homes.items()},
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_until(lambda: process.poll() is not None or opened.read_text().endswith("\n"))
        assert process.poll() is None, (folder / "log").read_text()
        yield App(process, f"http://127.0.0.1:{port}", opened.read_text().strip(), folder)
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(PATIENCE)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def app(browser, tmp_path_factory):
    with running(tmp_path_factory.mktemp("app")) as started:
        yield started


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


def choose(page, side, name, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=f"Choose the {side} form's file").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path()


def test_nothing_is_served_without_the_token(app, page):
    listening = [x.laddr.ip for x in app.process.net_connections() if x.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    for path in ("/", "/forms", "/forms?token=wrong"):
        answer = page.request.get(app.origin + path)
        assert answer.status == 403 and "equate app" in answer.text()
    assert page.request.get(f"{app.origin}/voila/files/results/drift.csv").status == 403
    assert page.request.post(f"{app.origin}/api/kernels").status in (403, 404)
    assert not app.kernels() and "token" not in app.opened


def test_from_two_files_to_the_downloads(app, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(app.opened)
    expect(page.locator(".equate-explorer").first).to_be_visible()
    page.get_by_role("link", name="Link your own forms").click()

    new, old = (
        form.to_frame().replace("W03", ODD_ID) for form in (with_drift(NEW, "W03", 0.7), OLD)
    )
    unstated = new.drop(columns="scaling").rename(columns={"item": "$id$ <i>"})
    choose(page, "new", "<b>new.csv", unstated.to_csv(index=False))
    choose(page, "old", "old.csv", old.to_csv(index=False))
    page.get_by_label("The column $id$ <i> holds").first.select_option(label="the item's id")
    field = page.locator(".equate-new .equate-field", has_text="Scaling constant D")
    expect(field.get_by_role("alert")).to_contain_text("<b>new.csv, item X01: the scaling constant")
    field.get_by_label("Scaling constant D").fill("1")
    for side in ("new", "old"):
        page.locator(f".equate-{side}").get_by_label("Sample size").fill("2,000")
    expect(page.get_by_text(f"Flagged: {ODD_ID}.")).to_be_visible()
    pictures = page.locator(".equate-results img")
    expect(pictures).to_have_count(3)
    assert pictures.evaluate_all("all => Promise.all(all.map(x => x.decode())).then(() => true)")

    forms = [eq.read_form(frame).with_sample(n=2000) for frame in (new, old)]
    link = eq.link(forms[0], to=forms[1])
    table = pd.read_csv(download(page, page.get_by_role("link", name="Download the table")))
    assert_allclose(table[["equated", "se"]], link.true_score().to_frame()[["equated", "se"]])
    report = download(page, page.get_by_role("button", name="Download the report"))
    assert f"{link.slope:.4f}" in report.read_text("utf-8")
    stored = [path.read_bytes() for path in (app.folder / "tmp").rglob("*") if path.is_file()]
    assert stored and not any(b"X01" in content for content in stored)

    page.get_by_role("button", name="Anchors", exact=True).click()
    expect(page.locator(".equate-explorer")).to_contain_text(f"{link.slope:.3f}")
    page.set_viewport_size({"width": 390, "height": 800})
    parts = page.locator(".equate-field:visible, .equate-table, .equate-results img")
    assert max(parts.evaluate_all("all => all.map(x => x.getBoundingClientRect().right)")) <= 390
    assert [x for x in requests if x.startswith("http") and not x.startswith(app.origin)] == []

    # The results go even while the kernel is too busy to hear of the change.
    wait_until(lambda: len(app.kernels()) == 1)
    kernel = psutil.Process(*app.kernels())
    kernel.suspend()
    try:
        page.get_by_label("Method").first.select_option(label="Mean-Mean")
        expect(page.get_by_text("theta_old")).to_be_hidden()
    finally:
        kernel.resume()
    moments = eq.link(forms[0], to=forms[1], method="mean-mean")
    expect(page.get_by_text(f"{moments.slope:.4f} *")).to_be_visible()

    kernel.kill()
    expect(page.get_by_text("The connection to the app is lost")).to_be_visible()


def test_the_commands_forms_in_tabs_that_share_nothing_and_leave_nothing(page, tmp_path):
    shutil.copy(REFERENCE / "lord" / "old.csv", tmp_path)
    NEW.to_frame().drop(columns="scaling").to_csv(tmp_path / "new.csv", index=False)
    whole, without = (f"{eq.link(NEW, to=OLD, exclude=x).slope:.4f} *" for x in (None, "W01"))
    with running(tmp_path, "new.csv", "--to", "old.csv", "--new-D", "1") as app:
        page.goto(app.opened)
        page.get_by_label("Anchors to leave out").fill("W01")
        expect(page.get_by_text(without)).to_be_visible()
        (first,) = app.kernels()

        other = page.context.new_page()
        other.goto(f"{app.origin}/forms")
        expect(other.get_by_text(whole)).to_be_visible()
        expect(page.get_by_text(without)).to_be_visible()
        other.close()  # with no word to the server, as when a browser quits
        page.reload()  # with a word, which the log would show being refused
        expect(page.get_by_text(whole)).to_be_visible()
        # Long before the minute after which an unused kernel is culled.
        wait_until(lambda: len(app.kernels()) == 1, 30)
        (last,) = app.kernels()
        assert last != first

        notice = page.get_by_text("The connection to the app is lost")
        expect(notice).to_be_hidden()
        app.process.terminate()
        expect(notice).to_be_visible()
        assert page.get_by_label("Method").evaluate("x => Boolean(x.closest('[inert]'))")
        assert app.process.wait(PATIENCE) == 0
    assert not psutil.pid_exists(last) and list((tmp_path / "tmp").iterdir()) == []
    assert len((tmp_path / "log").read_text().splitlines()) == 2  # the address, and how to stop
