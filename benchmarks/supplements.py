"""Time the report, the supplement and verify: ``python -m benchmarks.supplements [SIZE ...]``.

The times are CPU seconds, which a busy machine changes least. All the data are simulated.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import equate as eq


def seconds(job, *arguments, **options):
    before = sum(os.times()[:4])
    job(*arguments, **options)
    return sum(os.times()[:4]) - before


def command(*words):
    subprocess.run([sys.executable, "-m", "equate", *words], capture_output=True, check=True)


def a_link(size):
    """3PL forms of 50 items. Of their 15 anchors, 2 have drifted."""
    new, old = eq.examples.simulated_pair("3pl", 50 * size, 15 * size)
    for id in [id for id in new.items if id in old.places][: 2 * size]:
        new = eq.with_drift(new, id, 0.5)
    for form, path in ((new, "new.json"), (old, "old.json")):
        form.with_sample(n=3000).save(path)
    link = eq.link(eq.read_form("new.json"), to=eq.read_form("old.json"), check_anchors=False)
    return link, ["new.json", "--to", "old.json", "--no-check-anchors"]


def several_forms(size):
    """5 forms of 40 items, each with 10 in common with the next."""
    pool = eq.examples.simulated_form("3pl", 150 * size + 10)
    paths = [f"{k}.json" for k in range(5 * size)]
    for k, path in enumerate(paths):
        pool.select(pool.items[30 * k : 30 * k + 40]).with_sample(n=3000).save(path)
    forms = list(map(eq.read_form, paths))
    return eq.link_forms(forms, to=forms[0]), [*paths, "--to", paths[0]]


def a_calibration(size):
    """Two groups of 2,000, on 2PL forms of 50 items with 15 in common."""
    forms = eq.examples.simulated_pair("2pl", 50 * size, 15 * size)
    tables = {form.name: eq.simulate(form, 2000, rng=k) for k, form in enumerate(forms)}
    return eq.calibrate(tables, "2pl", shape="normal", progress=False), None


def timings(make, size):
    result, words = make(size)
    cut, found = 25 * (1 if make is several_forms else size), {}
    if words:
        found["write_report"] = seconds(eq.write_report, result, "a.html", cut=cut)
    found["write_supplement"] = seconds(eq.write_supplement, result, "a", cut=cut)
    found["verify"] = seconds(eq.verify, "a")
    if make is a_link:
        found["equate report"] = seconds(command, "report", *words, f"--cut={cut}", "-ob.html")
    if words:
        found["equate supplement"] = seconds(command, "supplement", *words, f"--cut={cut}", "-ob")
    found["equate verify"] = seconds(command, "verify", "a")
    return found | {"MB": sum(path.stat().st_size for path in Path("a").rglob("*")) / 1e6}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        eq.write_report(a_link(1)[0], "imports.html")
    for make in (a_link, several_forms, a_calibration):
        for size in map(int, sys.argv[1:] or (1, 10)):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                found = ", ".join(f"{name} {x:.2f}" for name, x in timings(make, size).items())
            print(f"{make.__name__}, size {size}: {found}", flush=True)
