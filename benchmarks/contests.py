"""The jobs that a peer can do too. Links are one way on 40 equal weights, which all can match."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import equate as eq

from . import peers
from .inputs import bare, estimated, pair, saved
from .timing import Contest, InR, likelihood, within


def _files(forms, folder):
    return saved(forms, Path(tempfile.mkdtemp(dir=folder)))


def _constants(new, old, method):
    link = eq.link(new, to=old, method=method, preset=None if "mean" in method else "plink")
    return link.slope, link.intercept


def _link(name, forms, method, folder):
    files, model = _files(forms, folder), forms[0].blocks[0].model.name
    rivals = {"plink": InR("plink", "plink_link", (*files, method))}
    if model != "mcm":
        rivals["mirt (PyPI)"] = peers.mirt_link(*forms, method)
    if model == "3pl":
        if "mean" in method:  # EqUMP's curve methods take many seconds
            rivals["EqUMP"] = peers.eqump_link(*forms, method)
        rivals["equateIRT"] = InR("equateIRT", "equateirt_link", (*files, method))
    contest = Contest(f"{method}, {name}", partial(_constants, *forms, method), rivals)
    if model == "mcm":
        contest.agreement = lambda ours, theirs: (
            f"its criterion differs ({ours[0] - theirs[0]:+.2f})"
        )
    return contest


def _normal_weights(forms):
    def ours(method):
        link = eq.link(forms[0], to=forms[1], method=method, grid="normal:-4:4:61", symmetric=False)
        return link.slope, link.intercept

    weights = np.exp(-(np.linspace(-4, 4, 61) ** 2) / 2)
    for method in ("haebara", "stocking-lord"):
        rivals = {"mirt (PyPI)": peers.mirt_link(*forms, method, weights)}
        yield Contest(f"{method}, 17 3pl anchors, 61 normal weights", partial(ours, method), rivals)


def links(rng, folder):
    if eq.datasets.available("act"):
        yield _link("Forms X and Y", eq.datasets.kolen_brennan(), "haebara", folder)
        yield _link("ACT mcm", eq.datasets.act("mcm"), "haebara", folder)
    yield from _normal_weights(bare(pair("3pl", 47, 17, rng)))
    for size in (1, 10):
        forms = bare(pair("3pl", 40 * size, 15 * size, rng))
        for method in ("haebara", "stocking-lord", "mean-sigma"):
            yield _link(f"{15 * size} 3pl anchors", forms, method, folder)
        for model in ("grm", "nrm", "mcm"):
            forms = bare(pair(model, 20 * size, 15 * size, rng, categories=5))
            yield _link(f"{15 * size} {model} anchors", forms, "haebara", folder)
    new, old = bare(pair("3pl", 15, 15, rng))
    draws = [bare([estimated(new, rng)])[0] for _ in range(1000)]

    def batch():
        found = eq.link_batch(draws, to=old, preset="plink")
        return found.slope, found.intercept

    yield Contest(
        "1,000 links, 15 3pl anchors", batch, {"mirt (PyPI), loop": peers.mirt_loop(draws, old)}
    )


def _equated(link, kind, **options):
    return getattr(link, kind)(**options).equated


def _errors(link, kind):
    options = {"grid": "hermite:30"} if kind == "observed_score" else {}
    return getattr(link, kind)(**options).se[1:-1]


def tables(rng, folder):
    for size in (1, 10):
        new, old = bare(pair("3pl", 36 * size, 12 * size, rng))
        link, population = eq.link(new, to=old), {"weight": 1, "grid": "normal:-4:4:61"}
        for kind, options in (("true_score", {}), ("observed_score", population)):
            rivals = {"mirt (PyPI)": peers.mirt_table(link, kind)}
            yield Contest(
                f"{kind}, {len(new)} items", partial(_equated, link, kind, **options), rivals
            )
        items = min(20 * size, 100)  # equateIRT takes a minute on 200
        new, old = pair("2pl", items, items * 2 // 5, rng)
        link, files = eq.link(old, to=new, preset="equateirt").inverse(), _files((new, old), folder)
        for kind, code in (("true_score", "TSE"), ("observed_score", "OSE")):
            rivals = {"equateIRT": InR("equateIRT", "equateirt_errors", (*files, code))}
            name = f"{kind} with errors, {len(new)} items"
            yield Contest(name, partial(_errors, link, kind), rivals, within(1e-3))


def _calibration(name, responses, model, folder, in_r=True):
    path = Path(tempfile.mkdtemp(dir=folder)) / "responses.csv"
    responses.to_csv(path, index=False)

    def agreement(ours, theirs):
        if hasattr(theirs, "model"):
            theirs = peers.mirt_likelihood(theirs, responses, model)
        return likelihood(ours.log_likelihood, theirs)

    rivals = {"mirt (PyPI)": peers.mirt_calibration(responses, model)}
    if in_r:
        rivals["mirt (R)"] = InR("mirt", "mirt_calibration", (path, model))
    ours = partial(eq.calibrate, responses, model, prior=None, progress=False)
    return Contest(f"{model}, {name}", ours, rivals, agreement)


def _concurrent(name, tables, shape):
    ours = partial(eq.calibrate, tables, "2pl", prior=None, shape=shape, progress=False)
    return Contest(
        f"2pl, {name}, shape {shape}",
        ours,
        {"mirt (PyPI)": peers.mirt_concurrent(tables)},
        lambda ours, theirs: f"ours {ours.log_likelihood - theirs:+.2f}, each on its own grid",
    )


def calibrations(rng, folder):
    if eq.datasets.available("kb36"):
        yield _calibration("KB36 Form X", eq.datasets.kb36()[0], "3pl", folder)
        for shape in ("normal", "auto"):
            yield _concurrent(
                "KB36 X and Y", dict(zip("XY", eq.datasets.kb36(), strict=True)), shape
            )
    for model, items, n in (
        ("2pl", 40, 2000),
        ("2pl", 40, 20000),
        ("grm", 20, 2000),
        ("grm", 20, 20000),
        ("nrm", 20, 3000),
    ):
        responses = eq.simulate(
            eq.examples.simulated_form(model, items, categories=5, rng=rng), n, rng=rng
        )
        yield _calibration(f"{items} items by {n:,}", responses, model, folder, in_r=n < 10_000)


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def processes(rng, folder):
    numpy = {"import numpy": partial(_output, sys.executable, "-c", "import numpy")}
    for name, words in (
        ("import equate", ["-c", "import equate"]),
        ("equate --help", ["-m", "equate", "--help"]),
    ):
        yield Contest(name, partial(_output, sys.executable, *words), numpy, lambda *answers: "")
    for size in (1, 10):
        new, old = _files(bare(pair("3pl", 40 * size, 15 * size, rng)), folder)

        def ours(new=new, old=old):
            words = ["link", new, "--to", old, "--preset", "plink", "--json"]
            found = json.loads(_output(sys.executable, "-m", "equate", *words))
            return found["slope"], found["intercept"]

        def theirs(new=new, old=old):
            return [*map(float, _output(sys.executable, "-c", peers.MIRT_SCRIPT, new, old).split())]

        rivals = {"a mirt (PyPI) script": importlib.util.find_spec("mirt") and theirs}
        yield Contest(f"equate link, {40 * size} items", ours, rivals)
