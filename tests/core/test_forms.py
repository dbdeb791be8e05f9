import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import assert_allclose, edited

import equate as eq
from equate.examples import simulated_form


@pytest.mark.parametrize(
    ("model", "cells", "message"),
    [
        ("3pl", {"b": None}, "needs a value for b"),
        ("3pl", {"a": np.inf}, "a must be a finite number"),
        ("3pl", {"a": "high"}, "a must be a finite number"),
        ("3pl", {"a": 0}, "slope a is 0"),
        ("3pl", {"c": 1}, "guessing value"),
        ("3pl", {"c": -0.01}, "guessing value"),
        ("3pl", {"scaling": None}, "D is not stated"),
        ("3pl", {"scaling": -1}, "positive"),
        ("3pl", {"model": "4pl"}, "unknown model"),
        ("2pl", {"c": 0.2}, "must be empty or 0"),
        ("rasch", {"a": 1.3}, "must be empty or 1"),
        ("grm", {"b2": 9}, "out of order"),
        ("grm", {"b2": None}, "needs a value for b2"),
        ("nrm", {"key": 5}, "options are 1 to 4"),
        ("nrm", {"b4": None}, "needs a value for b4"),
        ("mcm", {"d1": 0.99}, "sum to"),
        ("mcm", {"d1": -0.1}, "between 0 and 1"),
    ],
)
def test_an_impossible_item_is_named(model, cells, message):
    with pytest.raises(eq.EquateError, match=f"form, item Q02: .*{message}"):
        edited(simulated_form(model, 3), "Q02", **cells)


def test_a_count_of_categories_is_a_plain_integer():
    simulated_form("gpcm", 2, categories=np.int64(37))
    assert type(simulated_form("gpcm", 2, categories=37).item("Q01").layout.categories) is int


def test_duplicate_ids_are_refused():
    with pytest.raises(eq.EquateError, match="duplicate item ids: Q01"):
        edited(simulated_form("2pl", 3), "Q02", item="Q01")


@pytest.mark.parametrize("model", ["mixed", "mcm", "pcm"])
def test_the_item_table_round_trips(model):
    form = simulated_form(model, 10)
    assert eq.read_form(form.to_frame()).digest == form.digest


def test_a_covariance_is_matched_by_label():
    form = simulated_form("mixed", 5).with_sample(n=500)
    shuffled = form.covariance.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    assert_allclose(form.with_covariance(shuffled).covariance, form.covariance, rtol=1e-12)
    part = form.select(["Q04", "Q01"]).covariance
    assert set(part.index) == {label for label in form.labels if label[:3] in ("Q04", "Q01")}
    assert_allclose(part, form.covariance.loc[part.index, part.columns], rtol=1e-12)


def test_a_singular_covariance_survives_rounding():
    form = simulated_form("mcm", 4).with_sample(n=3000)
    printed = form.covariance.map(lambda value: float(f"{value:.4g}"))
    assert_allclose(form.with_covariance(printed).covariance, form.covariance, rtol=1e-3)


def with_entry(frame, row, column, value, both=False):
    frame = frame.copy()
    frame.iloc[row, column] = value
    if both:
        frame.iloc[column, row] = value
    return frame


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.iloc[1:, 1:], "lacks the labels Q01:a"),
        (lambda f: f.iloc[:, 1:], "labels differ"),
        (lambda f: f.rename(index=str.lower, columns=str.lower), "that the form does not"),
        (lambda f: f.iloc[[0, 0, 1, 2, 3], [0, 0, 1, 2, 3]], "repeats the labels Q01:a"),
        (lambda f: f.to_numpy(), "must be a DataFrame"),
        (lambda f: with_entry(f, 0, 1, np.nan), "not finite"),
        (lambda f: with_entry(f, 0, 2, 0.001), "not symmetric at Q01:a, Q02:a"),
        (lambda f: with_entry(f, 1, 1, -0.01), "variance of Q01:b is negative"),
        (lambda f: with_entry(f, 0, 2, 0.5, both=True), "not positive semi-definite"),
    ],
)
def test_a_bad_covariance_is_refused(spoil, message):
    form = simulated_form("2pl", 2).with_sample(n=500)
    with pytest.raises(eq.EquateError, match=message):
        form.with_covariance(spoil(form.covariance))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"n": 100, "abilities": [0, 1, 2]}, "either"),
        ({"n": 0}, "sample size"),
        ({"n": 100, "sd": 0}, "positive"),
        ({"abilities": [0, 1, 2], "mean": 1}, "ignored"),
        ({"abilities": [0, np.nan, 1]}, "finite"),
        ({"abilities": [0, 0, 1]}, "too few"),
    ],
)
def test_a_bad_sample_is_refused(options, message):
    with pytest.raises(eq.EquateError, match=message):
        simulated_form("3pl", 2).with_sample(**options)


@pytest.mark.parametrize("model", ["mixed", "nrm", "1pl"])
def test_rescaling_moves_the_covariance_with_the_population(model):
    form = simulated_form(model, 5)
    expected = form.rescaled(1.3, -0.4).with_sample(n=700, mean=-0.4, sd=1.3).covariance
    assert_allclose(form.with_sample(n=700).rescaled(1.3, -0.4).covariance, expected, atol=1e-10)


@pytest.mark.parametrize("model", ["nrm", "mcm"])
def test_a_singular_covariance_survives_fixed_decimals(model):
    new, old = (form.with_sample(n=2000) for form in eq.examples.simulated_pair(model, 8, 8))
    printed = new.with_covariance(new.covariance.round(4))
    assert_allclose(eq.link(printed, to=old).se_slope, eq.link(new, to=old).se_slope, rtol=0.02)


def test_rounding_that_would_swamp_the_errors_is_refused():
    form = simulated_form("mcm", 4)
    twin = {"a0": form.item("Q02").values[1] - 0.002}  # the latent category mimics option 1
    form = edited(form, "Q02", **twin).with_sample(n=3000, known_abilities=True)
    with pytest.raises(eq.EquateError, match="4 significant digits, too few for the items Q02,"):
        form.with_covariance(form.covariance.map(lambda value: float(f"{value:.4g}")))


def test_round_variances_that_someone_typed_are_exact():
    form = simulated_form("3pl", 3)
    typed = pd.DataFrame(0.01 * np.eye(9), index=form.labels, columns=form.labels)
    assert_array_equal(form.with_covariance(typed).covariance, typed)
