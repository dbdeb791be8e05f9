"""Each size of docs/limits.md, with the others as usual, in a process of its own.

``python -m benchmarks.limits NUMBER FOLDER`` runs one, and prints its seconds and its peak bytes.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openpyxl

import equate as eq
from equate.analysis.diagnostics.relinking import MAX_DROPPED_IN_TURN
from equate.analysis.several_forms.joint import MAX_PAIRS
from equate.analysis.several_forms.network import MAX_FORMS
from equate.analysis.simulation.responses import MAX_RESPONSES
from equate.analysis.simulation.runner import MAX_REPLICATIONS
from equate.core import errors
from equate.core.linking.criterion import MAX_VALUES
from equate.estimation.calibration.calibrate import MAX_COUNTED_RESPONSES, MAX_GROUPS
from equate.estimation.calibration.search import MAX_PARAMETERS
from equate.readers.tables import MAX_FILE_BYTES, MAX_WORKBOOK_BYTES

from .inputs import series
from .timing import duration


def _link(model="3pl", items=40, anchors=15, n=2000, grid=None, **options):
    forms = eq.examples.simulated_pair(model, items, anchors, **options)
    new, old = (form.with_sample(n=n) if n else form for form in forms)
    return eq.link(new, to=old, grid=grid)


def _longest(n=2000):
    return _link(items=errors.MAX_ITEMS, anchors=MAX_DROPPED_IN_TURN, n=n)


def _form():
    return eq.examples.simulated_form("3pl", 40)


def _lord(folder):
    link = _longest()
    eq.lord(link.new, to=link.old)


def _fine_grid(folder):
    grid = f"normal:-4:4:{errors.MAX_GRID_POINTS}"
    _link(grid=grid).observed_score(grid=grid)


def _categories(folder):
    _link("gpcm", categories=errors.MAX_CATEGORIES).true_score()


def _curve_values(folder):
    _form().probabilities(np.linspace(-4, 4, errors.MAX_CURVE_VALUES // (2 * 40)))


def _link_values(folder):
    items = MAX_VALUES // (2 * 10_000)
    repr(_link(items=items, anchors=items, grid="normal:-4:4:10000"))


def _equipercentile(folder):
    top = int(errors.MAX_CURVE_VALUES**0.5) - 1
    counts = np.random.default_rng(0).integers(1, 9, (2, top + 1))
    eq.equipercentile(eq.Frequencies(counts=counts[0]), to=eq.Frequencies(counts=counts[1]))


def _full_covariance(folder):
    form = eq.examples.simulated_form("3pl", errors.MAX_FULL_MATRIX // 3).with_sample(n=2000)
    form.with_covariance(form.covariance)


def _covariance_file(folder):
    eq.examples.simulated_form("2pl", 1000).with_sample(n=2000).save(folder / "form.csv")
    eq.read_form(folder / "form.csv")


def _chain(folder):
    forms = series(MAX_FORMS, np.random.default_rng(0))
    eq.link_forms(forms, to=forms[0]).to_frame()


def _pairs(folder):
    rng, form = np.random.default_rng(0), eq.examples.simulated_form("3pl", 15)
    values = rng.normal(1, 0.02, (int((2 * MAX_PAIRS) ** 0.5), len(form.parameters)))
    forms = [form.with_parameters(form.parameters * x).with_sample(n=2000) for x in values]
    eq.link_forms(forms, to=forms[0]).to_frame()


def _file(folder):
    text = eq.simulate(_form(), 10_000, rng=0).to_csv(index=False)
    header, rows = text.split("\n", 1)
    with (folder / "responses.csv").open("w") as file:
        file.writelines([header, "\n", *[rows] * (MAX_FILE_BYTES // len(text))])
    eq.read_responses(folder / "responses.csv")


def _workbook(folder):
    book = openpyxl.Workbook(write_only=True)
    sheet, rng = book.create_sheet(), np.random.default_rng(0)
    sheet.append([f"Q{j}" for j in range(40)])
    for row in rng.integers(2, size=(MAX_WORKBOOK_BYTES // 105, 40)):
        sheet.append(row.tolist())
    book.save(folder / "responses.xlsx")
    start = time.process_time()
    eq.read_responses(folder / "responses.xlsx")
    return time.process_time() - start


def _calibration(items, examinees, groups=1):
    form = eq.examples.simulated_form("2pl", items)
    tables = {str(g): eq.simulate(form, examinees, rng=g) for g in range(groups)}
    eq.calibrate(tables if groups > 1 else tables["0"], "2pl")


def _study(folder):
    options = {"replications": MAX_REPLICATIONS, "checkpoint": folder / "study.jsonl"}
    eq.run_study(lambda rng: {"estimate": rng.random(), "truth": 0.5}, **options).accuracy()


JOBS = {
    "Items: `with_sample`, `link` and `true_score`": lambda _: _longest().true_score(),
    "Items: `lord`": _lord,
    "Highest score: `observed_score` without errors": lambda _: _longest(None).observed_score(),
    "Parameters × scores: `observed_score`": lambda _: _link(items=2580).observed_score(),
    "Anchors dropped in turn: `error_budget`": lambda _: eq.error_budget(_longest()),
    "Categories: `with_sample`, `link` and `true_score`": _categories,
    "Points in a grid: `link` and `observed_score`": _fine_grid,
    "Curves × abilities: `link`": _link_values,
    "Curves × abilities: `probabilities`": _curve_values,
    "Pairs of scores × scores: `equipercentile`": _equipercentile,
    "Scores asked for: `true_score`": lambda _: _link().true_score(np.linspace(0, 40, 20_000)),
    "A full covariance: `covariance` and `with_covariance`": _full_covariance,
    "A covariance beside a table: `save` and `read_form`": _covariance_file,
    "Parameters: `calibrate`": lambda _: _calibration(MAX_PARAMETERS // 2, 2000),
    "Groups: `calibrate`": lambda _: _calibration(40, 2000, MAX_GROUPS),
    "Responses: `calibrate`": lambda _: _calibration(40, MAX_COUNTED_RESPONSES // 40),
    "Forms: `link_forms`": _chain,
    "Pairs of forms: `link_forms`": _pairs,
    "A text file: `read_responses`": _file,
    "A workbook: `read_responses`": _workbook,
    "Simulated responses: `simulate`": lambda _: eq.simulate(_form(), MAX_RESPONSES // 40),
    "Replications: `run_study` with a checkpoint": _study,
}


def rows(rng, folder):
    yield "At the limit of", "Processor time", "Peak memory"
    for number, name in enumerate(JOBS):
        command = [sys.executable, "-m", __name__, str(number), folder]
        seconds, peak = map(float, subprocess.check_output(command).split())
        yield name, duration(seconds), f"{peak / 1e6:,.0f} MB"


if __name__ == "__main__":
    found = list(JOBS.values())[int(sys.argv[1])](Path(sys.argv[2]))
    seconds = found if isinstance(found, float) else time.process_time()  # a job may time itself
    unit = 1 if sys.platform == "darwin" else 1024
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
