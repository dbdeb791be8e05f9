import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import minimize_scalar
from support import assert_allclose, edited, noisy_pair, reference_pair

import equate as eq
from equate.core.grids import Grid, as_grid
from equate.core.scoring.observed_score import Grids
from equate.examples import simulated_pair

MODELS = ["2pl", "3pl", "grm", "gpcm", "pcm", "nrm", "mcm", "mixed"]


@pytest.fixture(scope="module")
def link():
    new, old = (form.with_sample(n=2000) for form in reference_pair("lord"))
    return eq.link(new, to=old)


@pytest.mark.parametrize("model", MODELS)
def test_a_form_equates_to_itself(model):
    new, old = simulated_pair(model, 9, 9)
    link = eq.link(new, to=old)
    for table in (
        link.true_score(),
        link.observed_score(),
        eq.lord(new, to=old, anchor="internal"),
    ):
        assert_allclose(table.equated, table.score, atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(4))
def test_every_score_gets_a_row_and_the_table_rises(model, seed):
    new, old = noisy_pair(model, 16, 6, rng=seed)
    link = eq.link(new, to=old)
    top = {
        id: 1 if model in ("nrm", "mcm") else curves.shape[1] - 1
        for id, curves in new.probabilities([0]).items()
    }
    own = [id for id in new.items if id not in old.items]
    for table, scored in (
        (link.true_score(), new.items),
        (link.observed_score(), new.items),
        (eq.lord(new, to=old), own),
    ):
        assert_array_equal(table.score, np.arange(sum(top[id] for id in scored) + 1))
        assert (np.diff(table.equated) > 0).all()
    there = link.true_score()
    assert_allclose(link.inverse().true_score(there.equated).equated, there.score, atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_lord_agrees_with_a_link_when_items_are_exact(model):
    new, old = simulated_pair(model, 20, 10)
    ours, linked = eq.lord(new, to=old), eq.link(new, to=old).true_score(anchor="external")
    both = ~ours.extrapolated & ~linked.extrapolated
    assert both.sum() > 5
    assert_allclose(ours.equated[both], linked.equated[both], atol=1e-7)


def test_true_scores_at_any_ability(link):
    theta = np.array([-7, -2.5, 0.3, 6])
    table = link.true_score(link.new.expected_score(theta))
    assert_allclose(table.equated, link.old.expected_score(link.slope * theta + link.intercept))


def test_below_chance_is_a_marked_line_without_error(link):
    table = link.true_score()
    floors = [form.to_frame().c.sum() for form in (link.new, link.old)]
    below = table.score < floors[0]
    assert_array_equal(table.extrapolated, below)
    assert_array_equal(np.isnan(table.se), below)
    assert_allclose(table.equated[below], table.score[below] * floors[1] / floors[0])
    assert (table.equated[-1], table.se[-1]) == (30, 0)


def test_a_table_of_the_limits_alone(link):
    assert link.true_score([0, 30]).equated.tolist() == [0, 30]


def test_the_mcm_is_inverted_on_its_final_rising_branch():
    new, old = reference_pair("mcm")
    dip = minimize_scalar(lambda t: new.expected_score(t)[0], bounds=(-3, 0), method="bounded")
    assert new.expected_score(-6)[0] > dip.fun + 0.05
    link = eq.link(new, to=old)
    theta = np.array([dip.x + 0.3, 0, 1])
    table = link.true_score([dip.fun - 1e-3, *new.expected_score(theta)])
    assert table.extrapolated.tolist() == [True, False, False, False]
    assert_allclose(table.equated[1:], old.expected_score(link.slope * theta + link.intercept))


def test_scores_that_a_curve_never_reaches_are_marked():
    new, old = simulated_pair("nrm", 12, 4)
    slopes = new.item("X01").values[:4]
    new = edited(new, "X01", key=int(np.argsort(slopes)[-2]) + 1).with_sample(n=1000)
    table = eq.link(new, to=old.with_sample(n=1000)).true_score()
    assert table.extrapolated[-1]
    assert not table.extrapolated[3:-2].any()
    assert table.equated[-1] == 12
    assert (np.diff(table.equated) >= 0).all()


def test_observed_scores_against_every_response_pattern():
    new, old = noisy_pair("mixed", 5, 5)
    link = eq.link(new, to=old)
    theta, weights = np.array([-1, 0.2, 1.5]), np.array([0.2, 0.5, 0.3])

    def cumulative(form, abilities):
        curves = list(form.probabilities(np.concatenate(abilities)).values())
        shares = np.zeros(9)
        for pattern in itertools.product(*(range(P.shape[1]) for P in curves)):
            likelihood = np.prod([P[:, k] for P, k in zip(curves, pattern, strict=True)], axis=0)
            shares[sum(pattern)] += likelihood @ np.concatenate([0.8 * weights, 0.2 * weights])
        return np.concatenate([[0], np.cumsum(shares)])

    F = cumulative(new, [theta, (theta - link.intercept) / link.slope])
    G = cumulative(old, [link.slope * theta + link.intercept, theta])
    scores, edges = [0, 1, 2.25, 5.5, 8], np.arange(10) - 0.5
    table = link.observed_score(scores, weight=0.8, grid=(theta, weights))
    assert_allclose(table.equated, np.interp(np.interp(scores, edges, F), G, edges))


def test_the_default_population_is_fine_enough_for_a_long_test():
    new, old = simulated_pair("3pl", 200, 20)
    link = eq.link(new, to=old)
    fine = link.observed_score(grid="normal:-6:6:801").equated
    assert_allclose(link.observed_score().equated, fine, atol=1e-3)


@pytest.mark.parametrize("sd", [0.1, 1, 1.5])
def test_a_long_tests_errors_are_those_of_a_fine_grid_on_every_scale(sd):
    new, old = simulated_pair("2pl", 150, 30)
    new = new.with_population(0.1, sd).with_sample(2000, known_abilities=True)
    old = old.with_population(0, 1).with_sample(2000, known_abilities=True)
    link, scores = eq.link(new, to=old), [40, 75, 110]
    table = link.observed_score(scores)
    z = np.linspace(-6, 6, 801)
    grids = (
        Grid(p.abilities(z), as_grid("normal:-6:6:801").weights) for p in link.matched.populations
    )
    fine = link.observed_score(scores, grid=Grids(*grids))
    assert_allclose(table.equated, fine.equated, atol=2e-4)
    assert_allclose(table.se, fine.se, rtol=2e-4)
    moved = eq.link(new.rescaled(100, 500), to=old.rescaled(10, 50)).observed_score(scores)
    assert_allclose([moved.equated, moved.se], [table.equated, table.se], atol=1e-6)


def test_excluded_items_stay_in_the_external_anchor(link):
    table = eq.lord(link.new, to=link.old, exclude=["W01", "W02"])
    assert table.score[-1] == table.equated[-1] == 20


def test_lords_four_sources(link):
    table = eq.lord(link.new, to=link.old)
    assert_allclose(sum(table.sources.values()), table.se**2)
    new, old = (form.with_sample(n=2000, known_abilities=True) for form in link.forms)
    table, exact_x = eq.lord(new, to=old), new.covariance
    in_x = exact_x.index.str.startswith("X")
    exact_x.loc[in_x, in_x] = 0
    without = eq.lord(new.with_covariance(exact_x), to=old)
    assert_allclose(without.se**2, table.se**2 - table.sources["x"])
    doubled = eq.lord(new, to=old.with_sample(n=4000, known_abilities=True)).sources
    for name, factor in {"x": 1, "w_new": 1, "w_old": 0.5, "y": 0.5}.items():
        assert_allclose(doubled[name], factor * table.sources[name])


def test_formula_scores(link):
    right, formula = link.true_score(), link.true_score(formula=0.25)
    assert_allclose(formula.score, 1.25 * right.score - 7.5)
    assert_allclose(formula.equated, 1.25 * right.equated - 7.5)
    assert_allclose(formula.se, 1.25 * right.se)
    assert_allclose(link.true_score(formula.score, formula=0.25).equated, formula.equated)


def test_reported_scales(link):
    raw = link.true_score()
    linear = link.true_score(scale=eq.Scale(25, 100, step=10, limits=(200, 800)))
    assert_allclose(linear.scaled, 25 * raw.equated + 100)
    assert_allclose(linear.scaled_se, 25 * raw.se)
    assert_allclose(linear.reported, np.clip(np.round(linear.scaled, -1), 200, 800))
    rows = {0: 0, 15: 30, 30: 45}
    for table in (rows, pd.Series(rows), pd.DataFrame(rows.items())):
        bent = link.true_score(scale=eq.Scale(table=table))
        assert_allclose(bent.scaled, np.minimum(2 * raw.equated, 15 + raw.equated))
        assert_allclose(bent.scaled_se, np.where(raw.equated < 15, 2, 1) * raw.se)
    assert eq.Scale(step=1).report([0.5, 1.5, 2.5])[2].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda link: link.true_score([31]), "from 0 to 30"),
        (lambda link: link.true_score([np.nan]), "finite"),
        (lambda link: link.true_score(anchor="both"), "internal, external"),
        (lambda link: link.true_score(formula=True), "penalty"),
        (lambda link: link.true_score(scale=(7, 200)), "must be a Scale"),
        (lambda link: link.true_score(scale=eq.Scale(table={0: 1, 20: 36})), "covers the scores"),
        (lambda link: link.observed_score(weight=1.5), "from 0 to 1"),
        (lambda link: eq.Scale(table={0: 5, 1: 4}), "never fall"),
        (lambda link: eq.Scale(slope=2, table={0: 1, 1: 2}), "not both"),
        (lambda link: eq.Scale(limits=(800, 200)), "lowest score, then"),
        (lambda link: eq.lord(link.new, to=link.new), "no items outside the anchor"),
    ],
)
def test_refusals(link, call, message):
    with pytest.raises(eq.EquateError, match=message):
        call(link)


def test_scores_need_keys_and_formula_scores_need_right_or_wrong_items():
    new, old = simulated_pair("mcm", 6, 3)
    with pytest.raises(eq.EquateError, match=r"need the key.* X02"):
        eq.link(edited(new, "X02", key=None), to=old).true_score()
    new, old = simulated_pair("grm", 6, 3)
    with pytest.raises(eq.EquateError, match="right or wrong"):
        eq.lord(new, to=old, formula=0.25)


@pytest.mark.parametrize("show", ["difference", "conversion", "se", "sources"])
def test_plots(link, show):
    ax = eq.lord(link.new, to=link.old, scale=eq.Scale(7, 200)).plot(show=show)
    assert ax.get_xlabel() == "Score on the new form"
    assert ax.has_data()


def test_a_narrow_dip_starts_the_final_branch():
    steep = {"model": "nrm", "key": 1, "a1": -6, "a2": 6, "b1": -15, "b2": 15}
    rows = [
        {"item": f"Q{j}", "model": "rasch", "b": b} for j, b in enumerate(np.linspace(-2, 2, 19))
    ]
    form = eq.Form.from_rows([*rows, {"item": "dip", **steep}])
    theta = np.linspace(-4, 0, 4001)
    curve = form.expected_score(theta)
    bottom = curve[np.flatnonzero(np.diff(curve) < 0)[-1] + 1]
    table = eq.link(form, to=form).true_score([bottom - 1e-3, bottom + 1e-3])
    assert table.extrapolated.tolist() == [True, False]


def test_act_tables_are_never_refused_and_use_the_final_branch(data_dir):
    key = eq.datasets.act("nrm")[1].blocks[0].values[:5].argmax(axis=0) + 1
    new, old = (eq.read_form(form, key=key) for form in eq.datasets.act("mcm"))
    anchors = [1, 5, 11, 15, 16, 17, 19, 23, 27, 29, 35, 48, 49, 53, 58]
    table = eq.link(old, to=new, anchors=anchors).true_score([13], anchor="external")
    assert table.equated[0] == pytest.approx(12.193, abs=1e-3)
    rng = np.random.default_rng(0)
    for _ in range(100):
        anchors = rng.choice(new.items, 15, replace=False)
        linked = eq.link(new, to=old, anchors=anchors).true_score(anchor="external")
        for table in (linked, eq.lord(new, to=old, anchors=anchors)):
            assert (np.diff(table.equated) >= 0).all()


def test_a_form_of_mostly_flat_items_equates_to_itself():
    rows = [{"item": j, "a": a, "b": 0} for j, a in enumerate([1e-5, 1e-5, 1])]
    form = eq.Form.from_rows(rows, D=1.7)
    assert eq.link(form, to=form).true_score([1.25]).equated == pytest.approx([1.25], abs=1e-8)
