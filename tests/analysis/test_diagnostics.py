"""Drift, influence, sensitivity and the error budget, on simulated forms."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import finite_differences

import equate as eq
from equate.analysis.diagnostics.conversion import Conversion
from equate.analysis.diagnostics.wald import holm
from equate.core.covariance import Covariance
from equate.examples import simulated_pair
from equate.teaching import estimated_pair, with_drift

DIAGNOSTICS = [eq.drift, eq.influence, eq.sensitivity, eq.error_budget]


@pytest.fixture(scope="module")
def pair():
    return estimated_pair("3pl", 20, 12, rng=5)


@pytest.fixture(scope="module")
def link(pair):
    return eq.link(pair[0], to=pair[1])


def bare(form):
    return replace(form, samples=())


def keyless(form):
    return eq.Form.from_items([form.item(id)._replace(key=0) for id in form.items], form.name)


def drawn(form, rng):
    """Estimates that scatter about the form exactly as its covariance says."""
    values = rng.multivariate_normal(form.parameters, form.covariance_matrix(), method="eigh")
    return replace(form.with_parameters(values), samples=form.samples)


@pytest.mark.parametrize("options", [{}, {"method": "stocking-lord", "preset": "plink"}])
def test_wald_statistics_match_finite_differences_through_the_link(options):
    new, old = estimated_pair("3pl", 8, 5, rng=2)
    link, split = eq.link(new, to=old, **options), len(new.parameters)
    z = np.linspace(-4, 4, 41)
    weights = stats.norm.pdf(z) * np.array([z**0, z])

    def gaps(values):
        ours, theirs = new.with_parameters(values[:split]), old.with_parameters(values[split:])
        again = eq.link(ours, to=theirs, **options)
        theta = again.intercept / 2 + np.sqrt(again.slope) * z
        P, Q = again.apply().probabilities(theta), theirs.probabilities(theta)
        return np.array([weights @ (P[id] - Q[id])[:, 1] for id in link.anchors])

    values = np.concatenate([new.parameters, old.parameters])
    J = finite_differences(gaps, values)
    V = sum(
        part @ form.covariance_matrix() @ part.mT
        for part, form in ((J[..., :split], new), (J[..., split:], old))
    )
    expected = [r @ np.linalg.solve(v, r) for r, v in zip(gaps(values), V, strict=True)]
    found = eq.drift(link)
    assert found.statistic == pytest.approx(expected, rel=1e-4)
    assert found.p == pytest.approx(stats.chi2.sf(expected, 2), rel=1e-3)


@pytest.mark.parametrize(
    ("model", "df"),
    [("rasch", 1), ("1pl", 1), ("2pl", 2), ("gpcm", 4), ("grm", 4), ("pcm", 3), ("nrm", 6)],
)
def test_statistics_follow_chi_square_without_drift(model, df):
    """With four anchors, ignoring the constants would shrink the statistics by a quarter."""
    rng = np.random.default_rng(1)
    new, old = (form.with_sample(n=20_000) for form in simulated_pair(model, 4, 4))
    found = [eq.drift(eq.link(drawn(new, rng), to=drawn(old, rng))) for _ in range(200)]
    assert {d for one in found for d in one.df} == {df}
    assert np.mean([one.statistic for one in found]) == pytest.approx(df, abs=0.17 * np.sqrt(df))
    assert np.mean([bool(one.flagged) for one in found]) < 0.09


@pytest.mark.parametrize("model", ["3pl", "mcm"])
def test_real_calibrations_keep_the_rate_and_show_a_shift(model):
    p, found = [], 0
    for seed in range(8):
        new, old = estimated_pair(model, 16, 12, rng=seed)
        p += eq.drift(eq.link(new, to=old)).p.tolist()
        found += "W04" in eq.drift(eq.link(with_drift(new, "W04", 0.5), to=old)).flagged
    assert stats.kstest(p, "uniform").pvalue > 0.001
    assert np.mean(np.array(p) < 0.05) < 0.12
    assert found >= 7


def test_tests_ignore_how_nominal_constraints_are_written():
    new, old = estimated_pair("nrm", 6, 5, rng=1)
    first_is_zero = np.kron(np.eye(2 * len(new)), np.eye(4) - np.eye(4)[[0]])
    covariance = Covariance.full(first_is_zero @ new.covariance_matrix() @ first_is_zero.T)
    rewritten = new.with_parameters(first_is_zero @ new.parameters).with_errors(covariance)
    before, after = (eq.drift(eq.link(form, to=old)) for form in (new, rewritten))
    assert after.statistic == pytest.approx(before.statistic, rel=1e-6)


def test_tests_ignore_direction_and_moment_methods(pair, link):
    new, old = pair
    expected = eq.drift(link)
    for other in (link.inverse(), eq.link(old, to=new), eq.link(new, to=old, method="mean-sigma")):
        assert eq.drift(other).statistic == pytest.approx(expected.statistic, rel=1e-6)
    assert eq.drift(link.inverse()).shift == pytest.approx(-expected.shift)
    assert expected.misfit.tolist() == list(link.misfit.values())


def test_holm():
    assert holm(np.array([0.04, 0.01, np.nan, 0.03, 0.6])) == pytest.approx(
        [0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True
    )


def test_stepwise_removal_recovers_the_line():
    new, old = (form.with_sample(n=20_000) for form in simulated_pair("2pl"))
    link = eq.link(with_drift(with_drift(new, "W03", 0.9), "W08", 0.4), to=old, exclude="W01")
    at_once, stepwise = eq.drift(link), eq.drift(link, stepwise=True)
    assert (at_once.p_holm < 0.05).sum() > 2 and at_once.flagged == ("W03", "W08")
    assert at_once.link is link and not at_once.removed and "Not flagged" in repr(at_once)
    assert stepwise.removed == stepwise.flagged == ("W03", "W08")
    assert stepwise.link.excluded == ("W01", "W03", "W08")
    assert (stepwise.link.slope, stepwise.link.intercept) == pytest.approx((1.15, 0.3))
    assert stepwise.to_frame().set_index("anchor").loc["W03", "shift"] < -0.1
    assert eq.drift(link, max_misfit=0.12).flagged == ("W03",)


def test_stepwise_removal_keeps_most_anchors(link):
    # Stated for a vast sample, the errors make every anchor's small misfit significant.
    new, old = (bare(form).with_sample(n=1e10) for form in (link.new, link.old))
    found = eq.drift(eq.link(new, to=old), stepwise=True)
    untested = eq.drift(eq.link(bare(link.new), to=link.old), max_misfit=1e-9, stepwise=True)
    assert len(found.link.anchors) == len(untested.link.anchors) == 7
    assert "stopped at 7 anchors" in repr(untested)


@pytest.mark.parametrize("anchors", [3, 4])
@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_among_few_anchors_no_sound_one_is_flagged(model, anchors):
    new, old = (form.with_sample(n=2000) for form in simulated_pair(model, 8, anchors))
    for id in eq.link(new, to=old).anchors:
        found = eq.drift(eq.link(with_drift(new, id, 0.8), to=old, check_anchors=False))
        assert (found.flagged, found.undecided) == ((id,), ())


def test_it_says_where_it_cannot_tell_which_anchor_drifted():
    new, old = (form.with_sample(n=20_000) for form in simulated_pair("rasch", 8, 4))
    two_against_two = with_drift(with_drift(new, "W01", 0.3), "W02", 0.3)
    for stepwise in (False, True):
        found = eq.drift(eq.link(two_against_two, to=old), stepwise=stepwise)
        assert not found.flagged and not found.removed and "cannot be told" in repr(found)
        assert set(found.to_frame().verdict) == {"undecided"} and found.plot().has_data()
    # The middle one agrees with either of the others, though they disagree with each other.
    spread = with_drift(with_drift(new, "W01", 0.05), "W03", -0.05)
    found = eq.drift(eq.link(spread, to=old, exclude="W04"))
    assert not found.flagged and set(found.undecided) == {"W01", "W03"}


def test_excluded_anchors_have_their_misfit(pair):
    new, old = pair
    link = eq.link(with_drift(new, "W02", 1.0), to=old, exclude="W02")
    same_line = eq.link(link.new, to=old, constants=(link.slope, link.intercept))
    assert eq.drift(link).excluded == pytest.approx({"W02": same_line.misfit["W02"]})
    ours, theirs = simulated_pair("nrm", 6, 4)
    items = [ours.item(id) for id in ours.items]
    rekeyed = [x._replace(key=x.key % 4 + 1) if x.id == "W01" else x for x in items]
    found = eq.drift(eq.link(eq.Form.from_items(rekeyed), to=theirs, exclude="W01"))
    assert np.isnan(found.excluded["W01"]) and "one key in" in repr(found)


def test_two_links_compared(pair, link):
    other = eq.link(pair[0], to=pair[1], exclude=["W01", "W02", "W03"], method="mean-mean")
    row = eq.compare_links(link, other, cut=12).to_frame().iloc[0]
    table, cuts = link.true_score(), [eq.cut_scores(x, cut=12) for x in (link, other)]
    change = (other.true_score().equated - table.equated)[~table.extrapolated]
    assert row.largest_change == pytest.approx(max(change, key=abs))
    marks = [np.argmax(x.true_score().equated >= 12) for x in (link, other)]
    assert [row.pass_mark, row.other_mark] == marks == [x.pass_mark[0] for x in cuts]
    assert row.change_in_passing == pytest.approx(cuts[1].share_passing - cuts[0].share_passing)
    assert cuts[0].plot().has_data()
    with pytest.raises(eq.EquateError, match="same forms"):
        eq.compare_links(link, link.inverse())


@pytest.mark.parametrize("covariance", ["none", "zero"])
def test_without_tests_a_misfit_limit_is_the_rule(covariance):
    forms = simulated_pair("2pl")
    if covariance == "zero":
        forms = [f.with_errors(Covariance.full(np.zeros((60, 60)))) for f in forms]
    link = eq.link(with_drift(forms[0], "W05", 0.9), to=forms[1])
    assert np.isnan(eq.drift(link).p).all() and not eq.drift(link).flagged
    assert "no test" in repr(eq.drift(link)).replace("Wald ", "")
    assert eq.drift(link, max_misfit=0.01, stepwise=True).removed == ("W05",)


@pytest.mark.parametrize("equating", ["true-score", "observed-score"])
def test_influence_is_linking_without_each_anchor(pair, equating):
    new, old = pair
    options = {"method": "stocking-lord", "grid": "uniform:-3:3:13"}
    link = eq.link(new, to=old, exclude=["W02"], **options)
    found = eq.influence(link, cut=5, equating=equating, anchor="external")
    assert found.labels == link.anchors

    def table(link):
        return getattr(link, equating.replace("-", "_"))(anchor="external")

    for k, id in enumerate(link.anchors):
        other = eq.link(new, to=old, exclude=["W02", id], **options)
        equated = table(other).equated
        assert (found.slope[k], found.intercept[k]) == (other.slope, other.intercept)
        assert found.change[k] == pytest.approx(equated - table(link).equated, abs=1e-9)
        assert np.interp(found.cut[k], range(9), equated) == pytest.approx(5)
        assert found.pass_mark[k] == np.ceil(found.cut[k])


def test_an_inverse_with_other_ids_is_relinked_the_way_it_was_made(pair):
    new, old = pair
    old = eq.Form.from_items([old.item(id)._replace(id=id.lower()) for id in old.items])
    options = {"anchors": {f"W0{k}": f"w0{k}" for k in range(1, 7)}, "symmetric": False}
    found = eq.influence(eq.link(new, to=old, **options).inverse())
    assert found.labels[2] == "w03"
    assert found.slope[2] == eq.link(new, to=old, exclude="W03", **options).inverse().slope


def test_sensitivity_rows_are_the_links_that_they_name(pair, link):
    new, old = pair
    rows = eq.sensitivity(link).to_frame().set_index("choice")
    assert len(rows) == 11
    for label, options in {
        "robust loss": {"loss": "robust"},
        "mean-sigma": {"method": "mean-sigma"},
        "stocking-lord": {"method": "stocking-lord"},
        "one way": {"symmetric": False},
        "grid uniform:-4:4:41": {"grid": "uniform:-4:4:41"},
        **{f"preset {p}": {"preset": p} for p in ("kim-hanson", "plink", "equateirt")},
    }.items():
        other, table = eq.link(new, to=old, **options), link.true_score()
        change = (other.true_score().equated - table.equated)[~table.extrapolated]
        assert rows.loc[label, "slope"] == other.slope
        assert rows.loc[label, "largest_change"] == pytest.approx(max(change, key=abs))


@pytest.mark.parametrize("equating", ["true-score", "observed-score"])
@pytest.mark.parametrize("formula", [None, 0.25])
def test_how_a_table_moves_with_the_constants(link, equating, formula):
    conversion = Conversion(link, None, {"equating": equating, "formula": formula})
    point, inside = np.array([link.slope, link.intercept]), ~conversion.table.extrapolated
    numeric = finite_differences(lambda constants: conversion.at(*constants), point, 1e-6)
    assert conversion.in_constants().T[inside] == pytest.approx(numeric[inside], abs=1e-5)


def test_the_jackknife_is_that_of_the_influence_table(link):
    dropped, budget = eq.influence(link, cut=12), eq.error_budget(link, cut=12)
    table = link.true_score()
    rows = np.column_stack([dropped.slope, dropped.intercept, dropped.cut, dropped.change])
    expected, solid = np.sqrt(11 * rows.var(axis=0)), np.r_[[True] * 3, ~table.extrapolated]
    assert budget.jackknife[:2] == pytest.approx(expected[:2])
    assert budget.jackknife[solid] == pytest.approx(expected[solid], rel=0.03, abs=1e-9)
    assert budget.sampling[:2].tolist() == [link.se_slope, link.se_intercept]
    assert budget.sampling[3:] == pytest.approx(table.se, nan_ok=True)
    assert np.isfinite(budget.sampling[solid]).all() and solid.sum() > 15
    assert budget.sampling[2] == pytest.approx(link.inverse().true_score([12]).se[0], rel=0.03)


@pytest.mark.parametrize("scatter", [0, 0.2])
def test_the_budget_counts_each_source_once(scatter):
    rng = np.random.default_rng(3)
    new, old = (
        form.with_sample(n=1000, known_abilities=True) for form in simulated_pair("rasch", 10, 10)
    )
    rows = []
    for _ in range(150):
        ours = drawn(new, rng)
        moved = ours.with_parameters(ours.parameters + rng.normal(0, scatter, 10))
        budget = eq.error_budget(eq.link(replace(moved, samples=new.samples), to=drawn(old, rng)))
        rows.append(budget.to_frame().iloc[1, 1:].to_numpy(float))
    estimate, sampling, anchors, total, jackknife = np.array(rows).T
    assert np.sqrt(np.mean(total**2)) == pytest.approx(estimate.std(), rel=0.17)
    assert np.mean(anchors**2) == pytest.approx(
        scatter**2 / 10, abs=0.3 * np.mean(sampling**2), rel=0.2
    )
    assert np.mean(jackknife**2) > 0.8 * np.mean(sampling**2)


@pytest.mark.parametrize("diagnostic", DIAGNOSTICS)
@pytest.mark.parametrize("kind", ["full", "no covariance", "no key", "rasch", "moments"])
def test_every_diagnostic_prints_exports_and_draws(pair, diagnostic, kind):
    new, old = {
        "no covariance": map(bare, pair),
        "no key": (keyless(f).with_sample(n=900) for f in simulated_pair("mcm", 6, 4)),
        "rasch": simulated_pair("rasch", 6, 2),
    }.get(kind, pair)
    found = diagnostic(eq.link(new, to=old, method="mean-mean" if kind == "moments" else "haebara"))
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["settings"] == found.settings
    assert len(found.to_frame()) >= 2 and "<table" in found._repr_html_()
    assert found.plot().has_data()
    if kind == "no key" and diagnostic is not eq.drift:
        assert "scores need the key" in repr(found)


def test_refusals(pair, link):
    new, old = pair
    single, untested = eq.link(new, to=old, anchors=["W01"]), eq.link(bare(new), to=old)
    no_key = keyless(simulated_pair("nrm", 4, 4)[0])
    two = eq.link(new, to=old, anchors=["W01", "W02"], method="mean-sigma")
    for call, message in [
        (lambda: eq.drift(new), "link of two forms"),
        (lambda: eq.drift(link, alpha=5), "between 0 and 1"),
        (lambda: eq.drift(link, max_misfit=-1), "positive"),
        (lambda: eq.drift(untested, stepwise=True), "max_misfit"),
        (lambda: eq.influence(single), "one anchor"),
        (lambda: eq.error_budget(single), "one anchor"),
        (lambda: eq.influence(two), "thresholds that differ"),
        (lambda: eq.error_budget(two), "without W01"),
        (lambda: eq.influence(link, cut=21), "at most 20"),
        (lambda: eq.influence(link, cut="high"), "cut must be"),
        (lambda: eq.influence(link, weight=1), "observed-score"),
        (lambda: eq.influence(link, anchor="inside"), "anchor must be"),
        (lambda: eq.influence(link, scores=[1]), "option of the table"),
        (lambda: eq.sensitivity(eq.link(no_key, to=no_key), cut=2), "need the key"),
    ]:
        with pytest.raises(eq.EquateError, match=message):
            call()


def test_long_forms_need_little_memory():
    new, old = (form.with_sample(n=2000) for form in simulated_pair("3pl", 360, 120))
    link = eq.link(with_drift(new, "W60", 0.8), to=old)
    tracemalloc.start()
    results = [diagnostic(link) for diagnostic in DIAGNOSTICS]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results[0].flagged == ("W60",) and "(dropping item W60)" in repr(results[1])
    assert peak < 60e6
