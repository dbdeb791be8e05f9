# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Are the standard errors right?
#
# A standard error is a prediction: repeat the whole study, and the estimates will spread by this
# much. With **simulated** examinees we can repeat it. You will test the prediction, test Lord's
# shortcut of treating abilities as known, and see why the default grid is not the paper's. The runs
# here are small enough to watch. Each is followed by the stored result of a long run, which one
# command repeats.

# %%
import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

true_new, true_old = eq.examples.simulated_pair("3pl", items=24, anchors=10)


def stored(study):
    return pd.read_csv(f"results/{study}.csv")


# %% [markdown]
# ## One replication
#
# A replication draws two groups, calibrates each, and links. It takes its random numbers from the
# `rng` that it is handed, and returns rows of a table.


# %%
def calibrated(form, n, rng):
    return eq.calibrate(eq.simulate(form, n, rng=rng), "3pl", progress=False)


def replicate(rng, n):
    link = eq.link(calibrated(true_new, n, rng).form, to=calibrated(true_old, n, rng).form)
    return [
        {"quantity": "slope", "estimate": link.slope, "se": link.se_slope, "truth": 1.15},
        {
            "quantity": "intercept",
            "estimate": link.intercept,
            "se": link.se_intercept,
            "truth": 0.3,
        },
    ]


# %% [markdown]
# `run_study` repeats it for each condition. Every replication has a random stream of its own, so
# `n_jobs=8` or a cluster would give the same table. A replication that fails is counted, and still
# gets a row.

# %% alt="Replicated slopes and intercepts centre on the truth, and spread less at 2,000 than 500."
study = eq.run_study(replicate, {"n": [500, 2000]}, replications=60, rng=1, progress=False)
assert not study.failures
ax = study.plot()

# %% [markdown]
# ## Two tests of a standard error
#
# Over $R$ replications with estimates $\hat\tau_r$ of a true $\tau$, and stated errors $s_r$,
#
# $$\text{ratio} = \frac{\sqrt{\operatorname{mean} s_r^2}}{\operatorname{SD} \hat\tau_r}, \qquad
#   \text{coverage} = \text{the share with } |\hat\tau_r - \tau| \le 1.96\, s_r. \tag{1}$$
#
# They should be 1 and 0.95. Coverage is the harder test, because bias fails it too. With a finite
# $R$, both have a Monte Carlo error,
#
# $$\operatorname{SE}(\text{ratio}) \approx \frac{1}{\sqrt{2R}}, \qquad
#   \operatorname{SE}(\text{coverage}) \approx \sqrt{\frac{0.95 \cdot 0.05}{R}}, \tag{2}$$
#
# which for $R = 60$ is 0.09 and 0.03.

# %%
accuracy = study.accuracy()
assert accuracy.ratio.between(0.75, 1.25).all() and (accuracy.coverage > 0.87).all()
accuracy[["n", "quantity", "bias", "spread", "se", "ratio", "coverage"]].round(2)

# %% [markdown]
# A sharper test needs more replications. `python studies/standard_errors.py` runs them for four
# kinds of form, and checks both constants and three true and three observed scores of each.

# %%
long_run = stored("standard_errors")
assert long_run.ratio.between(0.9, 1.1).all() and long_run.coverage.between(0.93, 0.97).all()
long_run.groupby(["model", "used", "failed"])[["ratio", "coverage"]].agg(["min", "max"]).round(3)

# %% [markdown]
# ## The bootstrap
#
# For real responses, the bootstrap lets the sample stand in for the population. It can resample
# the examinees and calibrate again or, much faster, draw parameters from their covariance.

# %%
new_fit, old_fit = calibrated(true_new, 1000, rng=1), calibrated(true_old, 1000, rng=2)
errors = {"formula": eq.link(new_fit.form, to=old_fit.form).se_slope}
for draw in ("examinees", "parameters"):
    boot = eq.bootstrap(new_fit, to=old_fit, draw=draw, replications=80, rng=1, progress=False)
    errors[draw] = boot.se[0]
assert np.allclose(list(errors.values()), errors["formula"], rtol=0.2)
print(*(f"{name}: {se:.3f}" for name, se in errors.items()), sep="\n")

# %% [markdown]
# ## Lord's shortcut
#
# Lord treated the abilities as known, and so expected his formula to underestimate the standard
# error. We compute the ratio of Equation 1 for his formula, and for the calibration's full
# covariance.

# %%
scores = [7, 10, 12]
true_scores = eq.lord(true_new, to=true_old, scores=scores).equated


def lord_replicate(rng):
    new, old = calibrated(true_new, 2000, rng).form, calibrated(true_old, 2000, rng).form
    lords = [form.with_sample(n=2000, known_abilities=True) for form in (new, old)]
    tables = {
        "lord": eq.lord(lords[0], to=lords[1], scores=scores),
        "full": eq.lord(new, to=old, scores=scores),
    }
    return [
        {"covariance": name, "score": str(score), "estimate": equated, "se": se, "truth": truth}
        for name, table in tables.items()
        for score, equated, se, truth in zip(
            scores, table.equated, table.se, true_scores, strict=True
        )
    ]


small = eq.run_study(lord_replicate, replications=60, rng=2, progress=False).accuracy()
small.pivot_table("ratio", "covariance", "score", sort=False).round(2)

# %% [markdown]
# Sixty replications only hint at an answer, and `python studies/lord.py` gives one. For plain
# maximum likelihood Lord was right: his formula is low by up to 4% under the 2PL, and by 7% to 16%
# under the 3PL. A prior on guessing reduces the true error at low scores, and his formula does not
# allow for that. So with priors it happens to be about right at those scores. The full covariance
# is within 4% throughout.

# %%
lord_run = stored("lord").pivot_table("ratio", ["model", "prior", "covariance"], "score")
assert lord_run.loc["2pl", "none", "lord"].between(0.955, 1).all()
assert lord_run.loc["3pl", "none", "lord"].between(0.835, 0.935).all()
assert (lord_run.xs("full", level="covariance") - 1).abs().max(axis=None) < 0.04
lord_run.round(2)

# %% [markdown]
# ## Where to compare the curves
#
# Under the multiple-choice model the curves are poorly known far from the examinees. Kim and
# Hanson weigh all abilities from −3 to 3 equally, and the default weighs them by a normal density.
#
# Part of the error is the same for every linking method. Each calibration takes its unit from its
# own sample, whose SD is off by about $1/\sqrt{2n}$. So even with known abilities the slope would
# have an error of
#
# $$\operatorname{SE}(S) \approx S \sqrt{\frac{1}{2n} + \frac{1}{2n}}, \tag{3}$$
#
# which is 0.021 for 3,000 examinees per group. It does no harm to scores, in which the units
# cancel. To see the rest of the error, we give both groups the very same abilities.

# %%
mcm_new, mcm_old = eq.examples.simulated_pair("mcm", items=16, anchors=16)


def grids_replicate(rng):
    theta = rng.standard_normal(2000)
    new, old = (
        eq.calibrate(eq.simulate(form, abilities=theta, rng=rng), "mcm", progress=False).form
        for form in (mcm_new, mcm_old)
    )
    return [
        {
            "grid": preset or "default",
            "estimate": eq.link(new, to=old, preset=preset).slope,
            "truth": 1.15,
        }
        for preset in (None, "kim-hanson", "plink")
    ]


grids = eq.run_study(grids_replicate, replications=20, rng=3, progress=False).accuracy()
assert grids.rmse.is_monotonic_increasing
grids[["grid", "bias", "rmse"]].round(3)

# %% [markdown]
# `python studies/criteria.py` measures this remaining error in a long run. One of its conditions
# takes the ACT estimates as the true parameters. Under the multiple-choice model the default has a
# half to two thirds of the error of the paper's grid. The study also weights the differences
# between curves by their inverse variance, or their inverse covariance. Neither reduces the slope's
# error by as much as 5%, and both increase it on the ACT.

# %%
criteria = stored("criteria").query("quantity == 'slope in sample'")
criteria = criteria.pivot_table("rmse", "method", "forms", sort=False)
relative = criteria / criteria.loc["default"]
assert relative.loc["kim-hanson", ["act", "mcm"]].between(1.5, 2).all()
weighted = relative.loc[["inverse variance", "inverse covariance"]]
assert weighted.min(axis=None) > 0.95 and (weighted.act > 1.1).all()
criteria.round(3)

# %% [markdown]
# The calibration's priors stabilise the tails of the curves, and that helps the paper's grid. With
# priors two or four times as wide (`python studies/wide_priors.py`), the default's slope error is
# less than half that of the paper's grid, even with the unavoidable part included.

# %%
wide = stored("wide_priors").pivot_table("rmse", "method", "width", sort=False)
assert (wide.loc["default"] < wide.loc["kim-hanson"] / 2).all()
wide.round(3)

# %% [markdown]
# ## Exercises
#
# **1.** Check Equation 3 with `run_study`, with no items at all.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """The simulation gives 0.0207, and the equation 0.0210."""

    def known_abilities(rng):
        new, old = rng.standard_normal((2, 3000)).std(axis=1)
        return {"estimate": 1.15 * new / old, "truth": 1.15}

    floor = eq.run_study(known_abilities, replications=1000, rng=1, progress=False).accuracy()
    assert abs(floor.rmse[0] - 1.15 / np.sqrt(3000)) < 0.0015
    return floor.rmse[0], 1.15 / np.sqrt(3000)


# %% [markdown]
# **2.** Run the first study with 25 examinees per group. Do any replications fail, and where in the
# table do you find out why?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Yes. In 8 of 30, an item's responses do not vary. The column `error` says so."""
    tiny = eq.run_study(replicate, {"n": 25}, replications=30, rng=1, progress=False)
    assert tiny.failures
    table = tiny.to_frame()
    return table.error.str.contains("do not vary").sum(), table.replication.nunique()


# %% [markdown]
# Next: [Two published tests](14_published_tests.ipynb)
