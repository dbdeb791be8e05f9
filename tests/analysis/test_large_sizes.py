"""The shortcuts that long tests and many forms take give what the plain computation does."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import equate as eq
from equate.analysis.diagnostics.conversion import Conversion
from equate.core import uncertainty
from equate.core.scoring.distribution import ScoreDistribution
from equate.examples import simulated_form, simulated_pair


def noisy(form, seed):
    slopes = np.array([label.endswith(":a") for label in form.labels])
    factors = np.random.default_rng(seed).normal(1, 0.08, len(slopes))
    return form.with_parameters(form.parameters * np.where(slopes, factors, 1)).with_sample(n=1000)


@pytest.mark.parametrize(
    ("model", "items"),
    [("mixed", 131), ("3pl", 301), ("mcm", 3), *(("grm", n) for n in range(1, 20))],
)
def test_a_distributions_derivatives_hold_in_the_far_tails(model, items):
    form, theta = simulated_form(model, items), np.linspace(-5, 5, 201)
    weights, rng = np.exp(-(theta**2) / 2), np.random.default_rng(0)
    move, shift = rng.normal(0, 1e-6, len(form.parameters)), 1e-6 * np.cos(theta)

    def frequencies(values, abilities):
        blocks = [block.with_values(values[block.slots]) for block in form.blocks]
        return ScoreDistribution(form, blocks, abilities, weights).frequencies

    found = ScoreDistribution(form, form.blocks, theta, weights)
    in_items, (in_theta,), _ = found.derivatives(shift[None])
    for stated, step in ((move @ in_items, (move, 0)), (in_theta, (0, shift))):
        ends = [frequencies(form.parameters + s * step[0], theta + s * step[1]) for s in (1, -1)]
        assert_allclose(stated / found.frequencies, np.log(ends[0] / ends[1]) / 2, 1e-5, 1e-11)


def test_errors_in_runs_are_those_of_one_run(monkeypatch):
    new, old = map(noisy, simulated_pair("mixed", 20, 8), (0, 1))
    link, scale = (
        eq.link(new, to=old),
        eq.Scale(slope=10, intercept=50, of="theta", limits=(0, 100)),
    )

    def errors():
        tables = link.true_score(), link.observed_score(), eq.lord(new, to=old)
        return np.hstack([*(t.se for t in tables), link.true_score(scale=scale).scaled_se])

    whole = errors()
    monkeypatch.setattr(uncertainty, "_DERIVATIVES_AT_ONCE", 600)
    assert_allclose(errors(), whole, rtol=1e-10)


def test_a_long_true_score_table_never_holds_all_its_derivatives():
    new, old = (form.with_sample(n=2000) for form in simulated_pair("3pl", 1200, 50))
    link = eq.link(new, to=old)
    tracemalloc.start()
    table = link.true_score()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(table.score) * len(new.parameters)


@pytest.mark.parametrize(
    ("model", "options"),
    [("mixed", {}), ("3pl", {"formula": 0.25, "anchor": "external"}), ("mcm", {}), ("nrm", {})],
)
def test_influence_gives_the_exact_tables(model, options):
    forms = simulated_pair(model, 24, 8, slope=1.1)
    rng = np.random.default_rng(0)
    drift = [label.rpartition(":")[2] in ("b", "a", "a1") for label in forms[0].labels]
    new = forms[0].with_parameters(forms[0].parameters + drift * rng.normal(0, 0.1, len(drift)))
    link = eq.link(new, to=forms[1].rescaled(100, 500).with_population(500, 100))
    found, exact = eq.influence(link, **options), Conversion(link, None, options)
    tables = list(map(exact.at, found.slope, found.intercept))
    assert np.abs(found.change).max() > 0.01
    assert_allclose(found.change, tables - exact.table.equated, rtol=0, atol=1e-9)


@pytest.mark.parametrize("linker", [eq.chain, eq.link_forms])
def test_joint_errors_are_those_of_each_forms_own_jacobians(linker):
    bank = simulated_form("2pl", 30)
    forms = [noisy(bank.select(bank.items[k : k + 12]), k) for k in (0, 5, 10, 15)]
    forms.append(forms[3].select(forms[3].items[:8]).rescaled(1.2, 0.3))  # it shares a sample
    for placed in linker(forms, to=forms[1]):
        own = uncertainty.covariance_of(placed.forms, placed.jacobians)
        assert_allclose(placed.covariance, own, rtol=1e-9, atol=1e-15)


def test_sizes_beyond_the_limits_are_refused():
    new, old = simulated_pair("2pl", 1001, 1001)
    with pytest.raises(eq.EquateError, match="limited to 4,000,000"):
        eq.link(new, to=old, grid="normal:-4:4:2001")
    with pytest.raises(eq.EquateError, match="1,001 anchors in turn is above the limit"):
        eq.influence(eq.link(new, to=old))
    forms = [simulated_form("2pl", 3).rescaled(1, k / 1000) for k in range(142)]
    with pytest.raises(eq.EquateError, match="10,011 pairs of forms"):
        eq.link_forms(forms, to=forms[0])
    new, old = (form.with_sample(n=1000, known_abilities=True) for form in (new, old))
    with pytest.raises(eq.EquateError, match="20,000,000 parameters times scores"):
        eq.link(new, to=old).observed_score(np.linspace(0, 1001, 10_000), grid="hermite:5")
