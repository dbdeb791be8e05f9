import json
import pickle
import tracemalloc
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from support import REFERENCE, case_path, cases, finite_differences

import equate as eq
from equate.core.grids import as_grid
from equate.core.models import MODELS
from equate.estimation import progress
from equate.estimation.calibration import search
from equate.estimation.calibration.design import design_of
from equate.estimation.calibration.estimates import Scale, item_values
from equate.estimation.calibration.objective import Objective
from equate.estimation.calibration.start import set_up
from equate.examples import simulated_form, simulated_pair

BUILT_IN = ["1pl", "2pl", "3pl", "rasch", "grm", "gpcm", "pcm", "nrm", "mcm", "mixed"]


def refit(form, responses, **options):
    items = [form.item(id) for id in form.items]
    models, keys = [i.layout.model.name for i in items], [i.key or None for i in items]
    return eq.calibrate(responses, model=models, key=keys, **options)


def log_likelihood(form, responses, points=61, sd=1.0):
    """Written out from the form's probabilities, apart from the calibration's own code."""
    z = np.linspace(-6, 6, points)
    joint = np.tile(-(z**2) / 2 - logsumexp(-(z**2) / 2), (len(responses), 1))
    for id, P in form.probabilities(sd * z).items():
        seen = responses[id].notna().to_numpy()
        chosen = responses[id][seen].to_numpy(int) - form.item(id).layout.model.keyed
        joint[seen] += np.log(np.maximum(P.T[chosen], 1e-300))
    return logsumexp(joint, axis=1).sum()


@pytest.mark.parametrize("case", cases("calibrate"))
def test_reference_likelihoods_are_reached(case):
    path = case_path(case["responses"])
    fit = eq.calibrate(path, model=case["model"], prior=None)
    assert fit.log_likelihood > case["log_likelihood"] - 0.01
    assert fit.log_likelihood == pytest.approx(
        log_likelihood(fit.form, pd.read_csv(path)), abs=1e-6
    )


def test_estimates_and_covariance_agree_with_the_reference():
    form = eq.calibrate(REFERENCE / "2pl/new-responses.csv", model="2pl", prior=None).form
    assert_allclose(form.parameters, eq.read_form(REFERENCE / "2pl/new.csv").parameters, atol=1e-4)
    theirs = pd.read_csv(REFERENCE / "2pl/new-cov.csv", index_col=0)
    assert_allclose(
        form.covariance.loc[theirs.index, theirs.columns], theirs, 2e-3, 5e-6
    )  # 0.1% in SEs


@pytest.mark.parametrize("model", BUILT_IN)
def test_every_model_is_recovered_with_blanks(model):
    truth = simulated_form(model, 14)
    responses = eq.simulate(truth, 3000, rng=1)
    responses = responses.mask(np.random.default_rng(2).random(responses.shape) < 0.1)
    fit = refit(truth, responses, categories=[truth.item(i).layout.categories for i in truth.items])
    sd = fit.population_sd
    assert fit.log_likelihood == pytest.approx(log_likelihood(fit.form, responses, sd=sd), abs=1e-6)
    assert fit.log_likelihood > log_likelihood(truth, responses)
    theta = np.linspace(-1, 1, 5)
    for id, P in truth.probabilities(theta).items():
        assert_allclose(fit.form.probabilities(theta)[id], P, atol=0.08)
    assert not fit.notes
    fit.form.with_covariance(fit.form.covariance)  # refuses one that is not semi-definite


@pytest.mark.parametrize("model", BUILT_IN)
def test_derivatives_match_finite_differences(model):
    form = simulated_form(model, 5, categories=3)
    codes = eq.simulate(form, 40, rng=1).to_numpy().T - form.blocks[0].model.keyed
    codes[0, :5] = -1
    groups = {"first": np.arange(25), "second": np.arange(25, 40)}
    problem, vector, _ = set_up(design_of(form, codes, groups, None))
    objective = Objective(replace(problem, shifts_level=True), as_grid("normal:-5:5:21"), True)
    vector += np.random.default_rng(1).normal(0, 0.05, len(vector))
    point = objective(vector)
    slopes = finite_differences(
        lambda v: np.append(objective(v).gradient, objective(v).value), vector
    )
    assert_allclose(point.gradient, slopes[-1], atol=1e-6)
    assert_allclose(objective.information(point, lambda _: None)[0], -slopes[:-1], atol=1e-4)
    scale = Scale(1.0, 0.0, np.zeros((2, len(vector))))
    numeric = finite_differences(lambda v: item_values(form, problem, v, scale)[0], vector)
    assert_allclose(item_values(form, problem, vector, scale)[1], numeric, atol=1e-7)


def test_covariance_under_priors_is_the_sampling_error():
    """The posterior variance of a weakly known c is far above the spread of its estimate."""
    truth = simulated_form("3pl", 10)
    forms = [refit(truth, eq.simulate(truth, 600, rng=seed)).form for seed in range(120)]
    stated = np.sqrt(np.mean([np.diag(form.covariance) for form in forms], axis=0))
    observed = np.std([form.parameters for form in forms], axis=0, ddof=1)
    assert np.median((stated / observed)[2::3]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("model", ["3pl", "mixed", "nrm", "mcm"])
def test_from_responses_to_linked_scores(model):
    truth = simulated_pair(model, 20, 10)
    new, old = (refit(f, eq.simulate(f, 2000, rng=seed)).form for seed, f in enumerate(truth))
    link = eq.link(new, to=old)
    assert abs(link.slope - 1.15) < 3 * link.se_slope < 0.2
    assert abs(link.intercept - 0.3) < 3 * link.se_intercept < 0.2
    assert 0 < link.true_score([12]).se[0] < 0.4


def test_D_restates_the_slopes_and_leaves_the_curves():
    responses = eq.simulate(simulated_form("2pl", 8), 500, rng=1)
    plain, scaled = (eq.calibrate(responses, "2pl", D=D).form for D in (1, 1.7))
    assert_allclose(plain.to_frame().a, 1.7 * scaled.to_frame().a)
    assert set(scaled.to_frame().scaling) == {1.7}
    with pytest.raises(eq.EquateError, match="would be ignored"):
        eq.calibrate(responses, "rasch", D=1.7)


def test_1pl_items_share_one_slope():
    form = eq.calibrate(eq.simulate(simulated_form("1pl", 8), 500, rng=1), "1pl").form
    assert np.ptp(form.to_frame().a) == 0
    assert form.covariance.loc["Q01:a", "Q08:a"] == pytest.approx(form.covariance.iloc[0, 0])


def test_rasch_items_set_the_unit_for_the_whole_form():
    parts = [simulated_form(m, 6, prefix=m) for m in ("rasch", "pcm", "2pl")]
    truth = eq.Form.from_items([part.item(id) for part in parts for id in part.items])
    fit = refit(truth, eq.simulate(truth, 4000, sd=1.8, rng=1), D=1.7)
    assert fit.population_sd == pytest.approx(1.8, abs=0.08)
    errors = (fit.form.parameters - truth.parameters) / np.sqrt(np.diag(fit.form.covariance))
    assert np.abs(errors).max() < 4


def test_a_long_sharp_test_gets_a_finer_grid():
    truth = simulated_form("2pl", 120).rescaled(0.5, 0)
    responses = eq.simulate(truth, 1000, rng=1)
    fit = eq.calibrate(responses, "2pl")
    assert abs(log_likelihood(fit.form, responses) - fit.log_likelihood) > 0.1
    assert fit.log_likelihood == pytest.approx(log_likelihood(fit.form, responses, 601), abs=0.01)


@pytest.mark.parametrize("keyed", [True, False])
def test_the_latent_category_stays_lowest_and_the_scale_upright(keyed):
    truth = simulated_form("mcm", 12, rng=3)
    keys = truth.to_frame().key.tolist()
    for seed in range(3):
        fit = eq.calibrate(eq.simulate(truth, 500, rng=seed), "mcm", key=keys if keyed else None)
        slopes = fit.form.to_frame()[["a0", "a1", "a2", "a3", "a4"]].to_numpy()
        assert (slopes.argmin(axis=1) == 0).all()
        assert (slopes.argmax(axis=1) == keys).all()
        assert ("key" in fit.form.to_frame()) == keyed


def test_a_reflected_start_is_turned_round(monkeypatch):
    responses = eq.simulate(simulated_form("2pl", 8), 500, rng=1)
    upright = eq.calibrate(responses, "2pl").form
    monkeypatch.setattr("equate.estimation.calibration.parameters._FIRST_SLOPE", -1.3)
    assert_allclose(eq.calibrate(responses, "2pl").form.parameters, upright.parameters, atol=1e-4)


def test_a_reversed_item_keeps_its_negative_slope_and_is_reported():
    responses = eq.simulate(simulated_form("2pl", 8), 800, rng=1)
    fit = eq.calibrate(responses.assign(Q03=1 - responses.Q03), "2pl")
    assert np.sign(fit.form.to_frame().a).tolist() == [1, 1, -1, 1, 1, 1, 1, 1]
    assert "Q03" in fit.notes[0]


@pytest.mark.parametrize("model", ["nrm", "mcm", "3pl"])
def test_a_wrong_key_is_reported_and_kept(model):
    truth = simulated_form("mcm", 12)
    key = {id: truth.item(id).key for id in truth.items}
    right, key["Q05"] = key["Q05"], key["Q05"] % 4 + 1
    fit = eq.calibrate(eq.simulate(truth, 1500, rng=1), model, key=key)
    assert fit.suspect_keys == {"Q05": right}
    assert "Check the key of item Q05" in repr(fit)
    assert fit.form.item("Q05").key == (0 if model == "3pl" else key["Q05"])
    assert "Q05" in fit.plot().get_title(loc="left")


def test_another_forms_key_is_refused():
    truth = simulated_form("nrm", 12)
    with pytest.raises(eq.EquateError, match="key is not the best option"):
        eq.calibrate(eq.simulate(truth, 800, rng=1), "nrm", key=truth.to_frame().key % 4 + 1)


@pytest.mark.parametrize("seed", range(6))
def test_one_class_of_examinees_gets_finite_slopes(seed):
    responses = eq.simulate(simulated_form("2pl", 15, rng=seed), 30, rng=seed)
    fit = eq.calibrate(responses.loc[:, responses.nunique() > 1], "2pl")
    assert fit.form.to_frame().a.abs().max() < 5


def test_a_fit_that_diverges_names_the_item():
    responses = eq.simulate(simulated_form("2pl", 8), 800, rng=1)
    with pytest.raises(eq.EquateError, match="did not converge at item Q02, copy: its slope"):
        eq.calibrate(responses.assign(copy=responses.Q02), "2pl")


def test_a_fit_that_runs_out_of_iterations_names_an_item(monkeypatch):
    monkeypatch.setattr(search, "MAX_ITERATIONS", 2)
    with pytest.raises(eq.EquateError, match=r"did not converge at item Q\d"):
        eq.calibrate(eq.simulate(simulated_form("3pl", 8), 800, rng=1), "3pl")


@pytest.mark.parametrize(("model", "items"), [("2pl", 2), ("3pl", 3), ("rasch", 1)])
def test_too_few_items_are_refused(model, items):
    with pytest.raises(eq.EquateError, match="too few"):
        eq.calibrate(eq.simulate(simulated_form(model, items), 500, rng=1), model)


def test_items_that_nobody_took_together_are_refused():
    responses = eq.simulate(simulated_form("2pl", 6), 1200, rng=1)
    alone = responses.where(np.arange(1200)[:, None] % 6 == np.arange(6))
    with pytest.raises(eq.EquateError, match=r"Q01.*nobody took it together"):
        eq.calibrate(alone, "3pl")
    pairs = responses.where(np.arange(1200)[:, None] % 3 == np.arange(6) // 2)
    with pytest.raises(eq.EquateError, match=r"item Q0.*do not determine"):
        eq.calibrate(pairs, "2pl", groups="one")


def test_progress_shows_only_for_long_fits(capsys, monkeypatch):
    responses = eq.simulate(simulated_form("2pl", 8), 300, rng=1)
    monkeypatch.setattr(progress, "_is_watched", lambda: True)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600)
    eq.calibrate(responses, "2pl")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    eq.calibrate(responses, "2pl")
    out, err = capsys.readouterr()
    assert not out and "Calibrating" in err and "%" in err


def test_memory_is_a_small_multiple_of_the_responses():
    responses = eq.simulate(simulated_form("nrm", 20), 20_000, rng=1)
    tracemalloc.start()
    eq.calibrate(responses, "nrm", progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000 * len(responses)


def test_the_result_prints_exports_and_draws():
    truth = simulated_form("mixed", 10)
    fit = pickle.loads(pickle.dumps(refit(truth, eq.simulate(truth, 2000, rng=1))))
    assert fit.to_frame().se_a[0] == pytest.approx(np.sqrt(fit.form.covariance.iloc[0, 0]))
    assert json.loads(json.dumps(fit.to_dict()))["log_likelihood"] == fit.log_likelihood
    assert "weak, on 3pl items" in fit._repr_html_()
    abilities, proportions = fit.observed("Q04")
    middle = np.abs(abilities) < 1.2
    assert_allclose(
        proportions[middle], fit.form.probabilities(abilities[middle])["Q04"], atol=0.05
    )
    assert len(fit.plot(item="Q04").lines) == 2 * 4
    with pytest.raises(eq.EquateError, match="no item Q99"):
        fit.plot(item="Q99")


def test_a_new_model_needs_only_its_definition_and_a_class():
    from equate.symbolic.definitions import Definition
    from equate.symbolic.generate import compile_kernels
    from equate.symbolic.operators import D, Join, Logistic, a, b, d, theta, z

    right = d * Logistic(z)
    definition = Definition("Slip", (a, b, d), D * a * (theta - b), Join(1 - right, right))

    class Slipping(eq.Model):
        name = "slipping"
        kernels = compile_kernels(definition)
        parameters: ClassVar = dict.fromkeys("abd", eq.Span.ONE)

    try:
        rows = [{"item": j, "a": 2, "b": j / 8 - 1.5, "d": 0.85} for j in range(12)]
        truth = eq.Form.from_rows(rows, D=1, model="slipping")
        found = eq.calibrate(eq.simulate(truth, 5000, rng=1), "slipping").form
        se = np.sqrt(np.diag(found.covariance))
        assert (np.abs(found.parameters - truth.parameters) < 4 * se).all()
        assert found.to_frame().d.mean() == pytest.approx(0.85, abs=0.02)
    finally:
        del MODELS["slipping"]


def test_kb36_runs_to_a_conversion_table(data_dir):
    new, old = (eq.calibrate(responses, "3pl").form for responses in eq.datasets.kb36())
    table = eq.link(new, to=old).true_score(range(12, 33))
    their_new, their_old = eq.datasets.kolen_brennan()
    published = eq.link(their_new, to=their_old).true_score(range(12, 33))
    assert ((table.se > 0.05) & (table.se < 0.4)).all()
    assert (np.abs(table.equated - published.equated) < 2 * table.se).all()


@pytest.mark.parametrize("model", ["nrm", "mcm"])
def test_sat12_shows_the_key_of_item_32(data_dir, model):
    responses, key = eq.datasets.sat12()
    fit = eq.calibrate(responses.fillna(8), model, key=key, omitted=8)
    assert fit.suspect_keys == {responses.columns[31]: 3}
    with pytest.raises(eq.EquateError, match="unknown code 8"):
        eq.calibrate(responses.fillna(8), model, key=key)
