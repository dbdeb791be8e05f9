"""Every public function and command on its own, at a size that can be multiplied."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import equate as eq

from .inputs import bare, pair, saved, saved_bank, series, total_scores

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def _run(*words):
    subprocess.run([sys.executable, "-m", *map(str, words)], capture_output=True, check=True)


def _printed(new, old):
    link = eq.link(new, to=old, preset="plink")
    return f"{link.slope:.4f}", f"{link.intercept:.4f}"


def _slope(rng, new, old):
    return {"slope": eq.link(new, to=old).slope * rng.normal()}


def functions(size, rng, folder):
    """Unless a name says otherwise, mixed forms of 40 items with 15 anchors, times ``size``."""
    new, old = pair("mixed", 40 * size, 15 * size, rng)
    link, middle = eq.link(new, to=old), 20 * size
    table = saved(bare((new, old)), folder)[0]
    short = pair("3pl", 40, 15, rng)
    groups = [eq.simulate(form, 2000 * size, rng=rng) for form in short]
    groups[0].to_csv(folder / "responses.csv", index=False)
    forms, covariance = series(15 * size, rng), new.covariance
    options = eq.examples.simulated_form("mcm", 60, categories=5, rng=rng)
    answers, key = eq.simulate(options, 3000 * size, rng=rng), options.to_frame().key.tolist()
    bank = saved_bank(200 * size, rng, folder)
    bank_options = {"D": 1.7, "columns": {"item": "Code", "a": "a_24"}, "steps": "minus"}
    X, Y = (
        eq.Frequencies(x.total, x.anchor, top=36 * size, anchor_top=12 * size, internal=True)
        for x in total_scores(36 * size, 2000, rng)
    )
    plain = bare(pair("3pl", 40 * size, 15 * size, rng))
    printed = _printed(*plain)
    on_old_scale, both = eq.link(short[0], to=short[1]), {"new": groups[0], "old": groups[1]}
    quiet = {"progress": False}
    return {
        "read_form": lambda: eq.read_form(table),
        "read_form, a bank of 200 items": lambda: eq.read_form(bank, **bank_options),
        "save as JSON": lambda: new.save(folder / "form.json"),
        "probabilities": lambda: new.probabilities(np.linspace(-4, 4, 41)),
        "with_sample": lambda: new.with_sample(n=2000),
        "with_covariance": lambda: new.with_covariance(covariance),
        "link, with errors": lambda: eq.link(new, to=old).se_slope,
        "link, robust loss": lambda: eq.link(new, to=old, loss="robust").se_slope,
        "replicate, 3pl": lambda: eq.replicate(plain[0], to=plain[1], constants=printed, **quiet),
        "compare_methods": lambda: eq.compare_methods(new, to=old).to_dict(),
        "apply": link.apply,
        "true_score": link.true_score,
        "observed_score": link.observed_score,
        "lord": lambda: eq.lord(new, to=old),
        "plan": lambda: eq.plan(new, to=old, score=middle),
        "drift": lambda: eq.drift(link),
        "influence": lambda: eq.influence(link),
        "sensitivity": lambda: eq.sensitivity(link),
        "error_budget": lambda: eq.error_budget(link),
        "write_report": lambda: eq.write_report(link, folder / "report.html"),
        "chain, 15 forms": lambda: eq.chain(forms, to=forms[0]).to_frame(),
        "link_forms, 15 forms": lambda: eq.link_forms(forms, to=forms[0]).to_frame(),
        "simulate, 2,000 examinees": lambda: eq.simulate(short[0], 2000 * size, rng=1),
        "read_responses, 2,000 examinees": lambda: eq.read_responses(folder / "responses.csv"),
        "tucker, 2,000 examinees": lambda: eq.tucker(groups[0], to=groups[1]),
        "frequency_estimation, smoothed, 36 scores": lambda: eq.frequency_estimation(
            X, to=Y, smooth=4
        ),
        "chained_equipercentile, with kernels, 36 scores": lambda: eq.chained_equipercentile(
            X, to=Y, bandwidth="penalty"
        ),
        "abilities, through a link, 2,000 examinees": lambda: eq.abilities(groups[0], on_old_scale),
        "abilities, ml, 2,000 examinees": lambda: eq.abilities(groups[0], short[0], method="ml"),
        "calibrate, 40 3pl items, 2,000 examinees": lambda: eq.calibrate(groups[0], "3pl", **quiet),
        "calibrate, 60 mcm items, 3,000 examinees": lambda: eq.calibrate(
            answers, "mcm", key=key, **quiet
        ),
        "calibrate, two groups of 2,000": lambda: eq.calibrate(both, "3pl", to="old", **quiet),
        "calibrate, fixed anchors, 2,000 examinees": lambda: eq.calibrate(
            groups[0], "3pl", to=short[1], **quiet
        ),
        "bootstrap, 100 draws": lambda: eq.bootstrap(
            short[0], to=short[1], replications=100 * size, rng=1, **quiet
        ),
        "run_study, 100 links": lambda: eq.run_study(
            partial(_slope, new=short[0], old=short[1]), replications=100 * size, rng=1, **quiet
        ),
    }


def commands(size, rng, folder):
    """Whole processes, on 3PL forms of 40 items and on 2,000 examinees, times ``size``."""
    forms = bare(pair("3pl", 40 * size, 15 * size, rng))
    new, old = saved(forms, folder)
    short, tables = pair("3pl", 40, 15, rng), [folder / "new-group.csv", folder / "old-group.csv"]
    for form, path in zip(short, tables, strict=True):
        eq.simulate(form, 2000 * size, rng=rng).to_csv(path, index=False)
        form.save(path.with_suffix(".json"))
    fitted = [path.with_suffix(".json") for path in tables]
    bank = [saved_bank(200 * size, rng, folder), "--D", 1.7, "--columns", "item=Code,a=a_24"]
    both, fit = [new, "--to", old, "--n", 2000], ["--model", "3pl", "-o", folder / "fit.json"]
    words = {
        "link --n": both,
        "link --n --loss robust": [*both, "--loss", "robust"],
        "scores --n": both,
        "scores --n --observed": [*both, "--observed"],
        "report": [*both, "-o", folder / "report.html"],
        "replicate": [new, "--to", old, "--constants", *_printed(*forms)],
        "convert, a bank of 200 items": [*bank, "--steps", "minus", "-o", folder / "bank.json"],
        "observed --method tucker": [tables[0], "--to", tables[1], "--method", "tucker"],
        "abilities --to": [tables[0], fitted[0], "--to", fitted[1], "-o", folder / "theta.csv"],
        "calibrate": [tables[0], *fit],
        "calibrate, two groups": [*tables, *fit],
        "calibrate --to-form": [tables[0], *fit, "--to-form", fitted[1]],
    }
    if size == 1:
        words |= {"audit": [], "reproduce": []}
    return {
        f"equate {name}": partial(_run, "equate", name.split()[0].rstrip(","), *rest)
        for name, rest in words.items()
    }


def notebooks():
    """Each from a cold kernel. Those on published data run only where the data are at hand."""
    at_hand = all(map(eq.datasets.available, ("act", "kb36", "sat12")))
    return {
        path.stem: partial(_run, "nbconvert", "--execute", "--to=notebook", "--stdout", path)
        for path in sorted(NOTEBOOKS.glob("*.ipynb"))
        if at_hand or "eq.datasets" not in path.read_text(encoding="utf-8")
    }
