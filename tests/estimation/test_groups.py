"""Several groups, fixed anchors, booklets and the shape of a population."""

import shlex

import numpy as np
import pandas as pd
import pytest
from support import REFERENCE, assert_allclose

import equate as eq
from equate.cli import main
from equate.estimation.calibration import fitting, guessing, normality
from equate.examples import simulated_form, simulated_pair

PATHS = {side: REFERENCE / f"2pl/{side}-responses.csv" for side in ("old", "new")}


def two_years(model="2pl", n=1500, mean=0.7, rng=1, items=16):
    new, old = simulated_pair(model, items, 8, slope=1, intercept=0)
    rng = np.random.default_rng(rng)
    tables = {"2025": eq.simulate(old, n, rng=rng), "2026": eq.simulate(new, n, mean=mean, rng=rng)}
    return tables, new, old


def stacked(tables):
    return pd.concat([t.assign(year=year) for year, t in tables.items()], ignore_index=True)


def skewed(rng, n):
    return (rng.gamma(2, size=n) - 2) / np.sqrt(2)


def test_two_groups_agree_with_the_reference():
    fit = eq.calibrate(PATHS, "2pl", prior=None)
    new = fit.groups["new"]
    assert fit.log_likelihood == pytest.approx(-22003.407, abs=0.005)
    assert_allclose(
        [new["mean"], new["se_mean"], new["sd"] ** 2], [0.3021, 0.0486, 1.4192], atol=3e-4
    )


def test_kb36_agrees_with_the_reference(data_dir):
    x, y = eq.datasets.kb36()
    fit = eq.calibrate({"x": x, "y": y}, "2pl", to="y", prior=None, shape="normal")
    group = fit.forms["x"].population
    assert fit.log_likelihood == pytest.approx(-67258.17, abs=0.01)
    assert_allclose([group.mean, group.sd**2], [-0.37, 0.8715], atol=3e-4)


@pytest.mark.parametrize("model", ["rasch", "1pl", "3pl", "grm", "gpcm", "pcm", "nrm", "mcm"])
def test_every_model_finds_the_second_group(model):
    tables, new, old = two_years(model)
    key = {id: form.item(id).key for form in (new, old) for id in form.items if form.item(id).key}
    both = eq.calibrate(tables, model, key=key or None)
    own_key = {id: key[id] for id in new.items if key}
    fixed = eq.calibrate(tables["2026"], model, key=own_key or None, to=old)
    for group in (both.groups["2026"], *fixed.groups.values()):
        assert abs(group["mean"] - 0.7) < 3.5 * group["se_mean"] < 0.3
        assert abs(group["sd"] - 1) < 3.5 * group["se_sd"] < 0.3
    anchors = [id for id in new.items if id in old.items]
    assert_allclose(fixed.form.select(anchors).parameters, old.select(anchors).parameters)


def test_one_table_is_the_same_as_several():
    tables, new, _ = two_years()
    one = eq.calibrate(stacked(tables), "2pl", groups="year", to=2025)
    several = eq.calibrate(tables, "2pl")
    assert_allclose(one.form.parameters, several.form.parameters)
    assert set(one.forms["2026"].items) == set(new.items)


def test_the_reference_group_changes_no_table_and_no_error():
    tables = two_years()[0]
    fits = (eq.calibrate(tables, "2pl", to=year).forms for year in tables)
    first, second = (eq.link(f["2026"], to=f["2025"], constants=(1, 0)) for f in fits)
    for kind in ("true_score", "observed_score"):
        one, other = getattr(first, kind)(), getattr(second, kind)()
        assert_allclose(one.equated, other.equated, atol=1e-3)
        assert_allclose(one.se, other.se, atol=1e-3)


def test_fixed_anchors_bring_the_banks_error(tmp_path):
    """The stated error against the spread over new samples for the bank alone."""
    tables, _, true_old = two_years(items=12)
    banks = [eq.calibrate(eq.simulate(true_old, 500, rng=seed), "2pl").form for seed in range(100)]
    fits = [eq.calibrate(tables["2026"], "2pl", to=bank) for bank in banks]
    exact = eq.calibrate(tables["2026"], "2pl", to=true_old)
    groups = pd.DataFrame([next(iter(fit.groups.values())) for fit in (exact, *fits)])
    from_bank = np.sqrt((groups["se_mean"][1:] ** 2).mean() - groups["se_mean"][0] ** 2)
    assert from_bank == pytest.approx(groups["mean"][1:].std(), rel=0.15)
    assert "as exact" in str(exact)

    fits[0].form.save(tmp_path / "new.json")
    banks[0].save(tmp_path / "bank.json")
    saved = eq.read_form(tmp_path / "new.json"), eq.read_form(tmp_path / "bank.json")
    links = (eq.link(a, to=b, constants=(1, 0)) for a, b in (saved, (fits[0].form, banks[0])))
    assert_allclose(*(link.observed_score().se for link in links))


def test_a_bank_on_another_scale_gives_the_same_table():
    tables = two_years()[0]
    bank, found = eq.calibrate(tables["2025"], "2pl").form, []
    for old in (bank, bank.rescaled(100, 500)):
        new = eq.calibrate(tables["2026"], "2pl", to=old).form
        table = eq.link(new, to=old, constants=(1, 0)).true_score()
        found.append(np.r_[table.equated, table.se])
    assert_allclose(*found, atol=1e-5)


def test_forms_from_one_calibration_share_its_sample(tmp_path):
    truth = simulated_form("2pl", 16)

    def table(form, through_files=False):
        halves = [form.select(form.items[:10]), form.select(form.items[6:])]
        for number, half in enumerate(halves if through_files else ()):
            half.save(tmp_path / f"{number}.json")
            halves[number] = eq.read_form(tmp_path / f"{number}.json")
        return eq.link(halves[0], to=halves[1], constants=(1, 0)).true_score([5])

    forms = [eq.calibrate(eq.simulate(truth, 800, rng=seed), "2pl").form for seed in range(150)]
    tables = [table(form) for form in forms]
    spread = np.std([t.equated for t in tables], ddof=1)
    assert np.mean([t.se for t in tables]) == pytest.approx(spread, rel=0.15)
    assert_allclose(table(forms[0], through_files=True).se, tables[0].se)


def test_unlike_groups_in_one_table_are_refused():
    table = stacked(two_years()[0]).drop(columns="year")
    with pytest.raises(eq.EquateError, match=r"2 booklets.*SD apart.*groups="):
        eq.calibrate(table, "2pl")
    group = eq.calibrate(table, "2pl", groups="booklets").groups["booklet 2"]
    assert group["mean"] == pytest.approx(0.7, abs=0.15)
    assert len(eq.calibrate(table, "2pl", groups="one").groups) == 1


def test_groups_that_nothing_connects_are_refused():
    tables = two_years()[0]
    tables["2026"] = tables["2026"].add_prefix("new ")
    with pytest.raises(eq.EquateError, match="no common items connect the group 2026"):
        eq.calibrate(tables, "2pl")
    with pytest.raises(eq.EquateError, match="no examinee connects"):
        eq.calibrate(stacked(tables).drop(columns="year"), "2pl")


@pytest.mark.parametrize("design", ["spiralled", "two stages", "adaptive"])
def test_designs_for_one_population_still_fit(design):
    rows = [{"item": j, "a": 1.3, "b": b} for j, b in enumerate(np.linspace(-2, 2, 24))]
    truth, rng = eq.Form.from_rows(rows, D=1), np.random.default_rng(1)
    responses = eq.simulate(truth, 4000, rng=rng)
    right, items, given = responses.to_numpy(), np.arange(24), np.zeros((4000, 24), dtype=bool)
    if design == "spiralled":
        given = items % 3 != rng.integers(3, size=(4000, 1))
    elif design == "two stages":
        is_able = right[:, 8:16].sum(axis=1, keepdims=True) > 4
        given = np.where(is_able, items >= 8, items < 16)
    else:
        aim, everyone = rng.normal(12, 3, 4000), np.arange(4000)
        for _ in range(12):
            item = (np.abs(items - aim[:, None]) + 99 * given).argmin(axis=1)
            given[everyone, item] = True
            aim += np.where(right[everyone, item], 2.5, -2.5)
    form = eq.calibrate(responses.where(given), "2pl").form
    assert (np.abs(form.parameters - truth.parameters) < 4 * np.diag(form.covariance) ** 0.5).all()


def test_counts_of_patterns_stand_for_examinees():
    responses = eq.simulate(simulated_form("rasch", 4), 900, rng=1)
    patterns = responses.value_counts().rename("Freq").reset_index()
    fit, each = eq.calibrate(patterns, "rasch", weights="Freq"), eq.calibrate(responses, "rasch")
    assert fit.examinees == 900
    assert_allclose(fit.form.parameters, each.form.parameters, atol=1e-6)
    assert_allclose(fit.form.covariance, each.form.covariance, atol=1e-7)


def test_a_skewed_group_gets_a_free_shape():
    new, old = simulated_pair("2pl")
    rng = np.random.default_rng(1)
    responses = eq.simulate(new, abilities=skewed(rng, 20_000), rng=rng)
    fit, normal = (eq.calibrate(responses, "2pl", shape=shape) for shape in ("auto", "normal"))
    truth, free, bent = (
        eq.link(form, to=old).true_score().equated for form in (new, fit.form, normal.form)
    )
    assert np.abs(free - truth).max() < np.abs(bent - truth).max() / 3
    assert "normal population is rejected" in str(fit)
    assert (fit.form.population.mean, fit.form.population.sd) == pytest.approx((0, 1))


@pytest.mark.parametrize("side", [1, -1])
def test_a_long_tail_counts_in_the_unit_of_the_scale(side):
    new, old = simulated_pair("2pl")
    rng = np.random.default_rng(3)
    abilities = side * skewed(rng, 20_000)
    form = eq.calibrate(eq.simulate(new, abilities=abilities, rng=rng), "2pl").form
    link = eq.link(form, to=old.with_sample(10**8))
    assert link.slope == pytest.approx(1.15, abs=2 * link.se_slope)
    assert link.se_slope < 0.02


def with_guessing(level, items=24):
    """3PL items whose values of c average about ``level``."""
    rows = simulated_form("3pl", items).rows()
    return eq.Form.from_rows([row | {"c": row["c"] * level / 0.18} for row in rows])


def misses(form, truth, scores=(11, 14, 18)):
    """How many standard errors these scores lie from themselves on the true form."""
    table = eq.link(form, to=truth.with_sample(10**9)).true_score(scores)
    return np.abs(table.equated - scores) / table.se


def test_errors_allow_for_a_shape_that_is_in_doubt():
    truth, rng = with_guessing(0.18), np.random.default_rng(2)
    samples = [eq.simulate(truth, abilities=skewed(rng, 700), rng=rng) for _ in range(12)]
    fits = [(eq.calibrate(sample, "3pl"), sample) for sample in samples]
    in_doubt = [(fit, sample) for fit, sample in fits if "cannot tell a skewed" in str(fit)]
    assert len(in_doubt) >= 3
    ours = [misses(fit.form, truth) for fit, _ in in_doubt]
    normal = [misses(eq.calibrate(s, "3pl", shape="normal").form, truth) for _, s in in_doubt]
    assert np.mean(np.less(ours, 1.96)) > 0.8
    assert np.mean(np.less(normal, 1.96)) < 0.5


def test_estimating_the_level_removes_most_of_the_bias_where_nobody_guesses(monkeypatch):
    """Some is left, since the priors pull so small a c upward in any group."""
    truth, rng = with_guessing(0.05), np.random.default_rng(1)
    samples = [eq.simulate(truth, abilities=skewed(rng, 4000), rng=rng) for _ in range(6)]
    ours = [misses(eq.calibrate(s, "3pl").form, truth) for s in samples]
    monkeypatch.setattr(guessing, "_SD_DOWN", 1e-3)
    held = [misses(eq.calibrate(s, "3pl", shape="free").form, truth) for s in samples]
    assert np.mean(ours) < np.mean(held) / 3


@pytest.mark.parametrize("level", [0.1, 0.33])
def test_a_free_shape_does_not_lean_on_the_priors_level_of_guessing(level):
    truth, rng = with_guessing(level), np.random.default_rng(1)
    samples = (eq.simulate(truth, abilities=skewed(rng, 4000), rng=rng) for _ in range(6))
    forms = [eq.calibrate(sample, "3pl").form for sample in samples]
    assert all(form.population.shape is not None for form in forms)
    assert np.mean([misses(form, truth) for form in forms]) < 1.3


def test_a_large_skewed_group_is_not_biased_by_a_stiff_spline():
    truth, rng = with_guessing(0.18), np.random.default_rng(1)
    samples = (eq.simulate(truth, abilities=skewed(rng, 30_000), rng=rng) for _ in range(4))
    assert np.mean([misses(eq.calibrate(s, "3pl").form, truth) for s in samples]) < 1.3


@pytest.mark.parametrize("seed", [9, 18, 55])
def test_the_upper_tail_of_a_free_shape_stays_finite(seed):
    rng = np.random.default_rng([79, seed])
    rows = simulated_form("3pl", 24, rng=rng).rows()
    truth = eq.Form.from_rows([row | {"c": row["c"] * 0.33 / 0.18} for row in rows])
    responses = eq.simulate(truth, abilities=0.3 + 1.15 * skewed(rng, 2000), rng=rng)
    form = eq.calibrate(responses, "3pl", shape="free").form
    link = eq.link(form, to=truth.with_sample(10**9))
    assert link.slope == pytest.approx(1.15, abs=2.5 * link.se_slope)


@pytest.mark.parametrize("level", [0.03, 0.33])
def test_no_level_of_guessing_gives_a_large_normal_group_a_free_shape(level):
    truth = with_guessing(level, items=60)
    fits = (eq.calibrate(eq.simulate(truth, 10_000, rng=seed), "3pl") for seed in range(3))
    assert all(fit.form.population.shape is None for fit in fits)


@pytest.mark.parametrize(("model", "n"), [("rasch", 25), ("2pl", 30), ("grm", 50)])
def test_a_class_of_normal_examinees_stays_normal(model, n):
    for seed in range(60):
        responses = eq.simulate(simulated_form(model, 15, rng=seed), n, rng=seed)
        fit = eq.calibrate(responses.loc[:, responses.nunique() > 1], model)
        assert fit.form.population.shape is None


def test_multiple_choice_errors_allow_for_the_tail_that_is_assumed(monkeypatch):
    truth, rng = simulated_form("mcm", 24), np.random.default_rng(1)
    responses = eq.simulate(truth, abilities=skewed(rng, 10_000), rng=rng)

    def link():
        form = eq.calibrate(responses, "mcm", key=[row["key"] for row in truth.rows()]).form
        return eq.link(form, to=truth.with_sample(10**9))

    ours = link()
    assert ours.slope == pytest.approx(1, abs=2 * ours.se_slope)
    monkeypatch.setattr(fitting, "_with_longer_tails", lambda *_: [])
    assert link().se_slope < 0.95 * ours.se_slope


def test_steep_multiple_choice_items_are_not_taken_for_skew(data_dir):
    """The ACT's items suit the priors badly. In this sample a free shape gains about 30."""
    rows = eq.datasets.act("mcm")[1].rows()[:30]
    key = [max(range(1, 6), key=lambda k, row=row: row[f"a{k}"]) for row in rows]
    truth = eq.Form.from_rows([row | {"key": k} for row, k in zip(rows, key, strict=True)])
    responses = eq.simulate(truth, 3000, rng=np.random.default_rng([77, 402]))
    fit = eq.calibrate(responses, "mcm", key=key)
    assert fit.normality["responses"] < 1e-6
    assert fit.form.population.shape is None


def test_the_command_names_its_own_option_for_the_shape(tmp_path, capsys):
    rng = np.random.default_rng(1)
    responses = eq.simulate(simulated_form("2pl", 20), abilities=skewed(rng, 3000), rng=rng)
    responses.to_csv(tmp_path / "skewed.csv", index=False)
    assert main(["calibrate", str(tmp_path / "skewed.csv"), "--model", "2pl"]) == 0
    assert "--shape normal gives" in "".join(capsys.readouterr())


def test_guesses_that_favour_the_key_are_not_taken_for_skew():
    form = simulated_form("mcm", 24)
    shares = {
        item.id: np.where(np.arange(1, 5) == item.key, 0.37, 0.21)
        for item in map(form.item, form.items)
    }
    rows = [row | {f"d{k}": d for k, d in enumerate(shares[row["item"]], 1)} for row in form.rows()]
    truth, key = eq.Form.from_rows(rows), [row["key"] for row in rows]
    fits = (eq.calibrate(eq.simulate(truth, 2000, rng=seed), "mcm", key=key) for seed in range(3))
    assert all(fit.form.population.shape is None for fit in fits)


def test_only_the_skewed_group_gets_a_free_shape():
    tables, new, _ = two_years("3pl", n=3000, items=24)
    rng = np.random.default_rng(2)
    tables["2026"] = eq.simulate(new, abilities=skewed(rng, 3000), rng=rng)
    assert [g["shape"] for g in eq.calibrate(tables, "3pl").groups.values()] == ["normal", "free"]


def test_priors_that_do_not_suit_the_items_are_not_taken_for_a_shape():
    rows = [{"item": j, "a": 2, "b": j / 8, "c": 0.38} for j in range(12)]
    truth = eq.Form.from_rows(rows, D=1)
    fits = (eq.calibrate(eq.simulate(truth, 5000, rng=seed), "3pl") for seed in range(5))
    assert all(fit.form.population.shape is None for fit in fits)


def test_a_misfitting_model_does_not_grow_a_tail_of_guessers():
    """Right/wrong scores of multiple-choice items are not quite 3PL, and reject a normal shape."""
    forms = []
    for seed, true in enumerate(simulated_pair("mcm", 24, 12), start=1):
        right = eq.simulate(true, 3000, rng=seed) == [true.item(id).key for id in true.items]
        forms.append(eq.calibrate(right.astype(int), "3pl").form)
    assert all(form.population.shape is not None for form in forms)
    assert eq.link(forms[0], to=forms[1]).slope == pytest.approx(1.15, abs=0.08)


def test_resampling_keeps_each_kind_of_shape(monkeypatch):
    fit = eq.calibrate(eq.simulate(simulated_form("2pl", 10), 500, rng=1), "2pl")
    monkeypatch.setattr(normality, "SIGNIFICANT_GAIN", 0.0)
    assert fit.resampled(1).population.shape is None
    free = eq.calibrate(eq.simulate(fit.form, 500, rng=1), "2pl", shape="free")
    assert free.resampled(1).population.shape is not None


def test_abilities_have_a_linking_error_in_every_way_to_link():
    tables = two_years()[0]
    old, new = (eq.calibrate(table, "2pl").form for table in tables.values())
    both, separate = eq.calibrate(tables, "2pl").forms, eq.link(new, to=old)
    pairs = (separate.apply(), old), (both["2026"], both["2025"])
    links = separate, *(eq.link(one, to=other, constants=(1, 0)) for one, other in pairs)
    expected, applied, concurrent = (eq.abilities(tables["2026"], x).linking_se for x in links)
    assert_allclose(applied, expected, rtol=1e-3)
    assert_allclose(concurrent, expected, rtol=0.1)


def test_commands_for_groups_and_a_bank(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tables = two_years()[0]
    for year, table in tables.items():
        table.to_csv(f"{year}.csv", index=False)
    assert main(shlex.split("calibrate 2025.csv 2026.csv --model 2pl --forms .")) == 0
    assert main(shlex.split("scores 2026.json --to 2025.json --constants 1 0 -o table.csv")) == 0
    forms = eq.calibrate(tables, "2pl").forms
    expected = eq.link(forms["2026"], to=forms["2025"], constants=(1, 0)).true_score()
    assert_allclose(pd.read_csv("table.csv")["se"], expected.se)
    assert (
        main(shlex.split("calibrate 2026.csv --model 2pl --to-form 2025.json -o fixed.json")) == 0
    )
    assert eq.read_form("fixed.json").population.mean == pytest.approx(0.7, abs=0.15)
    assert main(shlex.split("report 2026.json --to 2025.json --constants 1 0 -o page.html")) == 0
    assert "given constants" in (tmp_path / "page.html").read_text()
