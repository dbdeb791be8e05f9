import json
import os
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import ROOT, assert_allclose

import equate as eq
from equate.examples import simulated_form, simulated_pair


def sample_mean(rng, n):
    x = rng.normal(size=n)
    return {"estimate": x.mean(), "se": 1 / np.sqrt(n), "truth": 0}


def calibrating():
    """A closure, so that workers need not import this module."""
    truth = simulated_form("3pl", 8)

    def replicate(rng, n):
        fit = eq.calibrate(eq.simulate(truth, n, rng=rng), "3pl", progress=False)
        return {"a": fit.form.parameters[0], "variance": fit.form.covariance.iloc[0, 0]}

    return replicate


@pytest.mark.parametrize("model", ["rasch", "mixed", "nrm", "mcm"])
def test_responses_follow_the_curves(model):
    form = simulated_form(model, 10)
    responses = eq.simulate(form, abilities=np.full(40_000, 0.4), rng=1)
    assert tuple(responses) == form.items
    for id, (P,) in form.probabilities([0.4]).items():
        chosen = responses[id] - (model in ("nrm", "mcm"))
        assert_allclose(np.bincount(chosen, minlength=len(P)) / 40_000, P, atol=0.01)


def test_the_population_has_its_mean_and_sd():
    form = simulated_form("2pl", 10)
    moved = eq.simulate(form.rescaled(2, -1), 500, mean=-1, sd=2, rng=1)
    assert_frame_equal(moved, eq.simulate(form, 500, rng=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "^n must be .* not None"),
        ({"n": 0}, "^n must be a whole number from 1"),
        ({"n": 2.5}, "^n must be a whole number from 1"),
        ({"n": 1e12}, "^n must be a whole number from 1 to"),
        ({"n": 5, "sd": 0}, "^sd must be a positive"),
        ({"n": 5, "rng": -1}, "^rng must be"),
        ({"n": 5, "abilities": [0]}, "ignored beside abilities"),
    ],
)
def test_simulate_refuses(options, message):
    with pytest.raises(eq.EquateError, match=message):
        eq.simulate(simulated_form(), **options)


def test_a_study_is_a_tidy_table_with_its_accuracy():
    study = eq.run_study(sample_mean, {"n": [4, 100]}, replications=1000, rng=1)
    assert list(study.to_frame()) == ["n", "replication", "estimate", "se", "truth", "error"]
    accuracy = study.accuracy()
    assert_allclose(accuracy.spread, [0.5, 0.1], rtol=0.07)
    assert_allclose(accuracy.ratio, 1, atol=0.07)
    assert_allclose(accuracy.coverage, 0.95, atol=0.02)
    assert [label.get_text() for label in study.plot().get_yticklabels()] == ["n = 4", "n = 100"]
    assert json.loads(json.dumps(study.to_dict()))["seed"] == 1


def test_an_unseeded_study_records_its_seed():
    study = eq.run_study(sample_mean, {"n": 3}, replications=3)
    assert eq.run_study(sample_mean, {"n": 3}, replications=3, rng=study.seed).rows == study.rows


def test_any_number_of_workers_gives_one_table():
    one, two = (
        eq.run_study(calibrating(), {"n": [300, 600]}, replications=3, rng=1, n_jobs=workers)
        for workers in (1, 2)
    )
    assert one.rows == two.rows
    assert one.to_frame().a.nunique() == 6


def test_a_function_that_cannot_reach_the_workers_is_refused():
    lock = threading.Lock()
    with pytest.raises(eq.EquateError, match="n_jobs=1 needs no workers"):
        eq.run_study(lambda rng: {"held": lock.locked()}, replications=2, n_jobs=2)


def test_a_dask_cluster_gives_the_same_table():
    distributed = pytest.importorskip("distributed")
    here = eq.run_study(calibrating(), {"n": [300]}, replications=4, rng=1)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        there = eq.run_study(calibrating(), {"n": [300]}, replications=4, rng=1)
        where = eq.run_study(lambda rng: {"process": os.getpid()}, replications=4)
    assert there.rows == here.rows
    assert os.getpid() not in set(where.to_frame().process)


def test_failures_are_counted_shown_and_kept_in_the_table():
    def fragile(rng, limit):
        if (x := rng.random()) > limit:
            raise eq.EquateError("too high.")
        return {"estimate": x, "truth": 0}

    study = eq.run_study(fragile, {"limit": [0.5, 1]}, replications=40, rng=1)
    table, failed = study.to_frame(), len(study.failures)
    assert len(table) == 80
    assert 10 < failed == table.estimate.isna().sum() == (table.error != "").sum()
    assert f"{failed} failed with EquateError: too high." in repr(study)
    assert study.accuracy().failed.tolist() == [failed, 0]
    with pytest.raises(eq.EquateError, match=r"All 3 replications failed.*too high"):
        eq.run_study(fragile, {"limit": 0}, replications=3)


def test_monte_carlo_errors_are_the_spread_over_studies():
    """The errors are skewed, and each replication gives two rows that are nearly the same."""

    def skewed(rng, study):
        x = rng.gamma(4, size=8)
        row = {"estimate": x.mean(), "se": x.std(ddof=1) / np.sqrt(8), "truth": 4}
        return [row, row | {"estimate": x[1:].mean()}]

    table = eq.run_study(skewed, {"study": range(100)}, replications=80, rng=1).accuracy()
    for name in ("bias", "spread", "rmse", "se", "ratio", "coverage"):
        stated = np.sqrt(np.mean(table[f"{name}_mcse"] ** 2))
        assert_allclose(stated, table[name].std(), rtol=0.2)


def test_monte_carlo_errors_follow_the_textbook_where_it_applies():
    row = eq.run_study(sample_mean, {"n": 4}, replications=2000, rng=1).accuracy().iloc[0]
    assert_allclose(row.bias_mcse, row.spread / np.sqrt(2000))
    assert_allclose(row.coverage_mcse, np.sqrt(row.coverage * (1 - row.coverage) / 1999))
    assert_allclose(row.spread_mcse, row.spread / np.sqrt(2 * 1999), rtol=0.1)
    single = eq.run_study(sample_mean, {"n": 4}, replications=1, rng=1).accuracy()
    assert single.filter(like="_mcse").isna().all(axis=None)


@pytest.mark.parametrize(
    ("replicate", "options", "message"),
    [
        (lambda rng: 1.0, {}, "must be a dictionary"),
        (lambda rng: {"x": np.zeros(2)}, {}, "single numbers"),
        (lambda rng, n: {"n": 1}, {"conditions": {"n": 1}}, "already has"),
        (sample_mean, {"conditions": {"n": []}}, "conditions must"),
        (sample_mean, {"replications": 0}, "replications must"),
        (sample_mean, {"n_jobs": 0}, "n_jobs must"),
        (None, {}, "must be a function"),
    ],
)
def test_run_study_refuses(replicate, options, message):
    with pytest.raises(eq.EquateError, match=message):
        eq.run_study(replicate, **{"replications": 2} | options)


@pytest.fixture(scope="module")
def fits():
    forms = simulated_pair("3pl", 16, 8)
    return [eq.calibrate(eq.simulate(f, 1000, rng=seed), "3pl") for seed, f in enumerate(forms)]


@pytest.mark.parametrize("draw", ["examinees", "parameters"])
def test_the_bootstrap_agrees_with_the_delta_method(fits, draw):
    link = eq.link(fits[0].form, to=fits[1].form)
    result = eq.bootstrap(fits[0], to=fits[1], draw=draw, replications=120, rng=1)
    assert_allclose(result.estimate, [link.slope, link.intercept])
    assert_allclose(result.se, [link.se_slope, link.se_intercept], rtol=0.2)
    assert not result.failures
    assert f"Bootstrap of the {draw}" in repr(result)
    assert result.plot(quantity="intercept").get_xlabel() == "intercept"


def test_the_bootstrap_of_a_conversion_table():
    new, old = (form.with_sample(n=3000) for form in simulated_pair("gpcm", 10, 5))

    def table(new, to):
        return eq.link(new, to=to).true_score([10, 20])

    result = eq.bootstrap(new, to=old, statistic=table, replications=200, rng=1)
    assert result.to_frame().quantity.tolist() == ["score 10", "score 20"]
    assert_allclose(result.se, table(new, old).se, rtol=0.15)


def test_drawn_parameters_follow_the_multiple_choice_ridges():
    """Straight normal draws give about twice the error of these scores."""
    new, old = (
        eq.calibrate(eq.simulate(form, 1000, rng=seed), "mcm", key=form.to_frame().key).form
        for seed, form in enumerate(simulated_pair("mcm"))
    )

    def table(new, to):
        return eq.link(new, to=to).true_score([12, 16])

    result = eq.bootstrap(new, to=old, statistic=table, replications=150, rng=1)
    assert_allclose(result.se, table(new, old).se, rtol=0.2)


def test_the_bootstrap_counts_failures_and_refuses(fits):
    new, old = (fit.form for fit in fits)

    def fragile(form, to):
        return [form.parameters[0] if form.parameters[0] >= new.parameters[0] else np.nan]

    result = eq.bootstrap(new, to=old, statistic=fragile, replications=30, rng=1)
    assert 5 < len(result.failures) == 30 - len(result.draws)
    with pytest.raises(eq.EquateError, match="needs both results of calibrate"):
        eq.bootstrap(new, to=old, draw="examinees")
    with pytest.raises(eq.EquateError, match="need a covariance"):
        eq.bootstrap(simulated_pair()[0], to=old)


def test_the_stored_study_shows_honest_standard_errors():
    table = pd.read_csv(ROOT / "notebooks" / "results" / "standard_errors.csv")
    assert set(table.model) == {"3pl", "mixed", "nrm", "mcm"}
    assert (table.used >= 500).all()
    assert table.ratio.between(0.9, 1.1).all()
    assert table.coverage.between(0.93, 0.97).all()
