# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Three ways to link
#
# So far each form was calibrated alone, and a line joined the two scales. With the responses at
# hand there are two other ways: calibrate both groups at once, or hold the anchors at their old
# values. You will do all three, see that they agree, and see what breaks them. All the data are
# **simulated**, so every table can be compared with the truth.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

true_new, true_old = eq.examples.simulated_pair("2pl", slope=1, intercept=0)
responses = {
    "2025": eq.simulate(true_old, n=3000, rng=1),
    "2026": eq.simulate(true_new, n=3000, mean=0.7, sd=1.15, rng=2),
}
truth = eq.link(true_new, to=true_old, constants=(1, 0)).true_score().equated

# %% [markdown]
# The true forms are on one scale, so their link is the identity, which `constants=(1, 0)` states.
# The group of 2026 is abler by 0.7 SD.
#
# ## Separate calibration
#
# Each calibration gives its own group a mean of 0 and an SD of 1. The form records that as its
# `population`, and the link carries it to the old scale.

# %%
old = eq.calibrate(responses["2025"], "2pl", name="2025").form
new = eq.calibrate(responses["2026"], "2pl", name="2026").form
separate = eq.link(new, to=old)
print("before:", new.population, "\nafter: ", separate.apply().population)

# %% [markdown]
# ## Concurrent calibration
#
# Give each anchor one set of parameters, and each group $g$ its own weights $w_{gq}$:
#
# $$\ell = \sum_g \sum_{i \in g} \log \sum_q w_{gq} \prod_j P_{j x_{ij}}(\theta_q). \tag{1}$$
#
# One group keeps mean 0 and SD 1, and the others' are estimated with the items. The forms come
# out on one scale. They also share one sample, which the standard errors allow for.

# %%
both = eq.calibrate(responses, "2pl", to="2025")
concurrent = eq.link(both.forms["2026"], to=both.forms["2025"], constants=(1, 0))
pd.DataFrame(both.groups).T.infer_objects().round(3)

# %% [markdown]
# ## Fixed anchors
#
# An item bank must not change whenever a form is added. So maximise Equation 1 for the new group
# alone, with the anchors held at the bank's values $\beta$. Those are estimates too. If $H$ is the
# Hessian in the new parameters $\gamma$, and $H_\beta$ the mixed one, the maximum moves with them:
#
# $$\frac{\partial\hat\gamma}{\partial\beta} = -H^{-1} H_\beta. \tag{2}$$
#
# Equation 2 carries the bank's error into the new form. It is the implicit function theorem of
# [lesson 22](22_standard_errors.ipynb).

# %%
on_the_bank = eq.calibrate(responses["2026"], "2pl", to=old).form
fixed = eq.link(on_the_bank, to=old, constants=(1, 0))
print(on_the_bank.population)


# %% [markdown]
# ## They agree
#
# Each line is a table's error, and the band is two standard errors of the separate link.


# %% alt="The errors of the three tables nearly coincide, and reach about 0.3 of a point."
def draw_errors(links):
    _, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    tables = {name: link.true_score() for name, link in links.items()}
    first = next(iter(tables.values()))
    ax.fill_between(first.score, -2 * first.se, 2 * first.se, color="0.9")
    for (name, table), dashes in zip(tables.items(), ("-", "--", ":"), strict=False):
        ax.plot(table.score, table.equated - truth, dashes, lw=2, label=name)
    ax.set(xlabel="Score on the new form", ylabel="Equated score minus the truth")
    ax.legend()


ways = {"separate": separate, "concurrent": concurrent, "fixed anchors": fixed}
for link in ways.values():
    table = link.true_score()
    assert (np.abs(table.equated - truth) <= 3 * table.se + 1e-9).all()
draw_errors(ways)

# %% [markdown]
# ## One table is not one population
#
# Stack the two years, with blanks for the items that a year did not take. If that is fitted as
# one population, the new form's own items look easier than they are, because the abler group took
# them. `calibrate` sees that the booklets' groups differ on the anchors, and asks what you mean.

# %% alt="Treating both groups as one population puts the table up to 0.6 of a point too low."
stacked = pd.concat(responses.values(), ignore_index=True)
message = ""
try:
    eq.calibrate(stacked, "2pl")
except eq.EquateError as refusal:
    message = str(refusal)
assert "their examinees differ" in message

pooled = eq.calibrate(stacked, "2pl", groups="one", shape="normal").form
as_one = eq.link(pooled.select(new.items), to=pooled.select(old.items), constants=(1, 0))
assert np.abs(as_one.true_score().equated - truth).max() > 0.3
draw_errors({"two populations": concurrent, "one population": as_one})

# %% [markdown]
# ## A group that is not normal
#
# Now the new group is skewed. A calibration that insists on a normal population bends the ability
# scale until the group looks normal, and no straight line can undo that. By default `calibrate`
# tests the shape, and where the responses clearly reject it adds a spline to $\log w_q$.

# %% alt="With a free shape the table is near the truth; assuming normality errs by half a point."
rng = np.random.default_rng(3)
abilities = 0.7 + (rng.gamma(2, size=6000) - 2) / np.sqrt(2)
skewed = eq.simulate(true_new, abilities=abilities, rng=rng)
free = eq.calibrate(skewed, "2pl", progress=False).form
normal = eq.calibrate(skewed, "2pl", shape="normal").form
assert free.population.shape is not None
draw_errors({"free shape": eq.link(free, to=old), "assumed normal": eq.link(normal, to=old)})

# %% [markdown]
# ## Which is best?
#
# One sample cannot say. This is the root mean square error of a middle score over the replications
# of `python studies/three_ways.py`.

# %%
study = pd.read_csv("results/three_ways.csv").query("quantity == 'middle score'")
rmse = study.pivot_table("rmse", ["model", "group"], "way", sort=False)[list(ways)]
assert (rmse["concurrent"] < rmse["separate"]).all()
rmse.round(2)

# %% [markdown]
# Concurrent calibration and fixed anchors are more precise, most of all for a skewed group.
# Separate calibration has another merit: it estimates each anchor twice, so it alone can show that
# an anchor has drifted. Run [the drift tests](15_defending_a_link.ipynb) on it first, whichever way
# you then report.
#
# ## Exercises
#
# **1.** Make 2026 the reference group of the concurrent calibration. What changes in the table?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Nothing: the largest change is 0.000. The reference group sets only the units."""
    turned = eq.calibrate(responses, "2pl", to="2026").forms
    table = eq.link(turned["2026"], to=turned["2025"], constants=(1, 0)).true_score()
    moved = np.abs(table.equated - concurrent.true_score().equated).max()
    assert moved < 0.002
    return moved


# %% [markdown]
# **2.** Some programs treat fixed anchors as exact. Do the same, with a bank that has no
# covariance. What happens to the standard error of the new group's mean?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """It falls from 0.033 to 0.023, so the mean looks much more precise than it is."""
    errors = [
        eq.calibrate(responses["2026"], "2pl", to=bank, name="2026").groups["2026"]["se_mean"]
        for bank in (old, old.with_parameters(old.parameters))
    ]
    assert errors[1] < 0.8 * errors[0]
    return errors


# %% [markdown]
# **3.** Restate the old form on a scale with mean 500 and SD 100, and link to that. What changes?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """The constants become S = 114 and I = 569, and the table stays as it was.

    That is because the grid follows the form's population.
    """
    reported = eq.link(new, to=old.rescaled(100, 500))
    assert np.isclose(reported.slope, 100 * separate.slope)
    assert np.allclose(reported.true_score().equated, separate.true_score().equated)
    return reported.slope, reported.intercept


# %% [markdown]
# Next: [What a link does to an examinee](20_examinees.ipynb).
