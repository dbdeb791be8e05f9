"""Inputs that several test modules share."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import equate as eq

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
EXPECTED = json.loads((REFERENCE / "expected.json").read_text())

_VARIABLES = {"data": "EQUATE_DATA", "files": "EQUATE_FILES"}


def assert_allclose(actual, desired, *tolerances, **options):
    """numpy's, except that it fails where there is no number to compare: none, or only NaN."""
    __tracebackhide__ = True
    np.testing.assert_allclose(actual, desired, *tolerances, **options)
    assert np.isfinite(np.asarray(actual, dtype=float)).any(), "no finite number was compared"


def outside_folder(kind):
    folder = os.environ.get(_VARIABLES[kind])
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{_VARIABLES[kind]} does not name a folder of third-party {kind}")
    return Path(folder).resolve()


def cases(*kinds):
    """The reference cases of these kinds, as pytest parameters."""
    assert set(kinds) <= {case["what"] for case in EXPECTED}, "pytest would skip an empty list"
    return [
        pytest.param(case, id=f"{number}-{case['what']}")
        for number, case in enumerate(EXPECTED)
        if case["what"] in kinds
    ]


def case_path(name):
    kind, _, rest = name.partition("/")
    path = (REFERENCE if kind == "reference" else outside_folder(kind)) / rest
    if kind != "reference" and not path.exists():
        pytest.skip(f"{_VARIABLES[kind]} holds no {rest}")
    return path


def assert_reference_table(table, case):
    assert_allclose(table.equated[case["score"]], case["equated"], atol=2e-5, rtol=0)
    if "se" in case:
        assert_allclose(table.se[case["score"]], case["se"], rtol=1e-3)


def reference_pair(name):
    """The simulated new and old forms of tests/reference/NAME."""
    return tuple(eq.read_form(REFERENCE / name / f"{side}.csv") for side in ("new", "old"))


def finite_differences(function, values, step=1e-5):
    """The Jacobian of `function`, with one column for each of `values`."""
    moves = step * np.eye(len(values))
    columns = [np.subtract(function(values + m), function(values - m)) / (2 * step) for m in moves]
    return np.stack(columns, axis=-1)


def disturbed(form, size=0.08, rng=0):
    """The form as another sample might have estimated it."""
    rng = np.random.default_rng(rng)
    names = np.array([label.rpartition(":")[2][0] for label in form.labels])
    noise = size * rng.uniform(-1, 1, len(names))
    moved = np.where(names == "b", form.parameters + noise, form.parameters * np.exp(noise))
    return form.with_parameters(np.where(names == "d", form.parameters, moved))


def noisy_pair(model, items=8, anchors=4, rng=0, **options):
    new, old = eq.examples.simulated_pair(model, items, anchors, rng=rng, **options)
    return disturbed(new, rng=rng + 1), disturbed(old, rng=rng + 2)


def edited(form, item, /, **cells):
    """The form with other cells in one row of its item table."""
    return eq.Form.from_rows([row | cells if row["item"] == item else row for row in form.rows()])
