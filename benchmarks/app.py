"""The app in Chromium, on simulated 3PL forms: ``python -m benchmarks.app``.

Times are by the clock, from the user's last action until the page shows its result.
"""

import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import expect, sync_playwright

import equate as eq

SIZES, RELOADS, PATIENCE = (50, 500), 5, 300_000
SIDES = ("new", "old")


def write_forms(folder, items):
    rng, forms = np.random.default_rng(0), eq.examples.simulated_pair("3pl", items, items * 2 // 5)
    for side, true in zip(SIDES, forms, strict=True):
        form = true.with_parameters(true.parameters * rng.normal(1, 0.02, len(true.parameters)))
        form.save(folder / f"{side}{items}.csv")
        form.with_sample(n=2000).covariance.to_csv(folder / f"{side}{items}-cov.csv")


@contextmanager
def running():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [sys.executable, "-m", "equate", "app", "--no-browser", "--port", str(port)]
    with psutil.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if "/forms" in line)
            yield server, re.search(r"http\S+", line)[0]
        finally:
            server.terminate()


def choose(page, side, button, path):
    with page.expect_file_chooser() as chooser:
        page.locator(f".equate-{side}").get_by_role("button", name=button).click()
    chooser.value.set_files(path)


def steps(page, folder, items):
    """Each step's name, as it ends. None marks the end of work that is not timed."""
    fields = [page.locator(f".equate-{side}").get_by_label("Sample size") for side in SIDES]
    errors = page.get_by_role("columnheader", name="equating se")
    pictures = page.locator(".equate-results img")
    choose(page, "new", "form's file", folder / f"new{items}.csv")
    fields[0].fill("2000")
    page.wait_for_timeout(2000)
    yield None
    choose(page, "old", "form's file", folder / f"old{items}.csv")
    page.get_by_role("link", name="Download the table").wait_for()
    yield "From the second file to the table"
    expect(pictures).to_have_count(3)
    yield "From there to the three pictures"
    fields[1].fill("2000")
    errors.wait_for()
    yield "From the second sample size to the errors and flags"
    expect(pictures).to_have_count(3)
    yield None
    with page.expect_download() as report:
        page.get_by_role("button", name="Download the report").click()
    report.value.path()
    yield "The report"
    fields[1].fill("")
    errors.wait_for(state="detached")
    expect(pictures).to_have_count(3)
    yield None
    choose(page, "old", "covariance", folder / f"old{items}-cov.csv")
    errors.wait_for()
    yield "From a full covariance file to the errors and flags"


def memory(server):
    processes = [server, *server.children()]
    megabytes = sum(process.memory_info().rss for process in processes) / 1e6
    return f"{megabytes:.0f} MB in the server and {len(processes) - 1} kernels"


def main():
    times = {}
    with tempfile.TemporaryDirectory() as folder, running() as app, sync_playwright() as driver:
        server, address = app
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        for items in SIZES:
            write_forms(Path(folder), items)
            start = time.perf_counter()
            page.goto(address)
            page.locator(".equate-page").wait_for()
            times.setdefault("Opening the page", []).append(time.perf_counter() - start)
            for name in steps(page, Path(folder), items):
                if name:
                    times.setdefault(name, []).append(time.perf_counter() - start)
                start = time.perf_counter()
        print("| Step |", " | ".join(f"{items} items" for items in SIZES), "|\n| --- | --- | --- |")
        for name, seconds in times.items():
            print(f"| {name} |", " | ".join(f"{one:.1f} s" for one in seconds), "|")

        for load in range(RELOADS + 1):
            page.goto(address.replace("/forms", "/"))
            page.locator(".equate-explorer").first.wait_for()
            if load in (0, RELOADS):
                print(f"The explorers after {load} reloads: {memory(server)}")
        page.close()
        time.sleep(10)
        print(f"After the tab is closed: {memory(server)}")


if __name__ == "__main__":
    main()
