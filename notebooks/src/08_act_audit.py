# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The ACT data, audited
#
# **This lesson needs published data** (72 kB). If they are missing, download them once: run
# `import equate; equate.datasets.fetch()` in a new cell.
#
# [The audit](06_audit.ipynb) checked Kim and Hanson's (2000) algebra. This lesson checks what they
# say about their data: the experiment with Baker's gradient, the moment methods, and guessing. It
# then recovers the ability grid that the paper does not state, and shows how much depends on it.
# It ends on simulated forms, with a vendor's link and a criterion of your own.
#
# The estimates are Kim and Hanson's, from ACT's data, as the R package plink (Weeks) distributes
# them: rounded to two decimals, and without the answer key.

# %%
import numpy as np
import pandas as pd
import sympy as sp
from scipy.special import softmax
from scipy.stats import norm

import equate as eq
from equate import baker
from equate.papers.printed import ACT_CONSTANTS
from equate.plots.audit import plot_grid_search, plot_lines
from equate.teaching import checked_answer

pairs = {model: eq.datasets.act(model) for model in ("mcm", "nrm")}


def values(forms, name):
    """One kind of parameter, as an array (years, items, categories). 1998 comes first."""
    return np.array([form.to_frame().filter(regex=rf"^{name}\d") for form in forms])


# %% [markdown]
# ## Baker's experiment
#
# The paper ran a quasi-Newton method on the nominal estimates twice, with the right gradient and
# with Baker's. We do the same with scipy's BFGS, from $S = 1$, $I = 0$.

# %% alt="Two searches on the ACT loss, which take nearly the same path and end close together."
new, old = pairs["nrm"]
trial = baker.experiment(new, to=old)
assert trial.right_run.converged
ax = trial.plot()

# %% [markdown]
# The paths part only near the end. There the paper's run stopped with a warning, at
# $(1.055032, 0.019187)$.

# %% alt="A close-up: the paper's run ends near the minimum, and ours at Baker's zero, further off."
stalled = (1.055032, 0.019187)
ax = trial.plot(zoom=True)
label = ax.annotate(
    "the paper's run",
    stalled,
    (-30, 45),
    textcoords="offset points",
    arrowprops={"arrowstyle": "->"},
)

# %%
points = {"minimum": trial.minimum, "the paper's run": stalled, "zero of Baker's": trial.zero}
table = pd.DataFrame(points, index=["slope", "intercept"]).T
table["loss above the minimum, %"] = 100 * (
    trial.link.loss_at(*table.T.values) / trial.link.loss - 1
)

assert np.allclose(trial.minimum, (1.054778, 0.018269), atol=1e-6, rtol=0)
assert np.allclose(trial.zero, (1.058216, 0.020315), atol=1e-6, rtol=0)
assert trial.link.loss < trial.link.loss_at(*stalled) < trial.link.loss_at(*trial.zero)
table.round({"slope": 6, "intercept": 6, "loss above the minimum, %": 3}).abs()

# %% [markdown]
# The paper's point is neither the minimum nor the zero of Baker's gradient. It is where one line
# search gave up, and another optimiser gives up elsewhere. The paper is right that the harm is
# small here: using the zero of Baker's gradient in place of the minimum moves no ability within
# $\pm 3$ by more than 0.013.

# %%
slope_gap, intercept_gap = np.abs(np.subtract(trial.zero, trial.minimum))
assert 3 * slope_gap + intercept_gap < 0.013

# %% [markdown]
# ## Mean/mean
#
# The paper blames outliers for the failure of both moment methods. But the mean/mean slope,
#
# $$S^{mm} = \frac{\sum_{jk} a'_{jk}}{\sum_{jk} a_{jk}}, \tag{1}$$
#
# has no threshold in it. It fails because each item's slopes are constrained to sum to zero. The
# estimates have two decimals, so we can add them exactly in units of 0.01.

# %%
sums = {model: np.rint(100 * values(pairs[model], "a")).sum(axis=(1, 2)) for model in pairs}
assert sums["mcm"].tolist() == [0, 6] and sums["nrm"].tolist() == [4, 2]
pd.DataFrame(sums, index=[1998, 1997]).astype(int)

# %% [markdown]
# These are the rounding errors of some 300 two-decimal numbers. So Equation 1 gives $4/2 = 2$ for
# the nominal model and $0/6$ for the multiple-choice model, which floating point turns into
# something like $5 \times 10^{-13}$.
#
# ## Mean/sigma
#
# $$S^{ms} = \frac{\operatorname{sd}(t)}{\operatorname{sd}(t')}, \qquad t_{jk} = -b_{jk}/a_{jk}.
#   \tag{2}$$
#
# Here outliers are a real problem, and five slopes of 0.00 have no threshold at all.

# %%
zeros = {model: (values(pairs[model], "a") == 0).sum(axis=(1, 2)) for model in pairs}
assert np.sum(list(zeros.values())) == 5
pd.DataFrame(zeros, index=[1998, 1997])

# %% [markdown]
# There is also a deeper problem. A threshold is the ability at which one logit crosses zero, but
# only differences between logits affect the curves. If we identify the model by fixing the first
# option's parameters at zero, the curves stay the same and Equation 2 changes. We leave out the
# undefined thresholds.


# %%
def mean_sigma(forms):
    a, b = values(forms, "a"), values(forms, "b")
    defined = (np.abs(a) > 1e-9).all(axis=0)
    new_spread, old_spread = (b[:, defined] / a[:, defined]).std(axis=1)
    return old_spread / new_spread


def both_slopes(forms):
    return {"mean/sigma": mean_sigma(forms), "haebara": eq.link(forms[0], to=forms[1]).slope}


by_constraint = {}
for model, pair in pairs.items():
    by_constraint[model, "as published"] = both_slopes(pair)
    by_constraint[model, "first is 0"] = both_slopes([baker.constrained(f, "first") for f in pair])
by_constraint = pd.DataFrame(by_constraint).T

for model in pairs:
    assert np.ptp(by_constraint.loc[model, "mean/sigma"]) > 0.3
    assert np.ptp(by_constraint.loc[model, "haebara"]) < 1e-8
by_constraint.round(3)

# %% [markdown]
# ## Does guessing fall with ability?
#
# The abstract says so. Write $\pi_h$ for the softmax probability of category $h$. The chance of
# guessing is that of the latent category, $C_0 = \pi_0$, and
#
# $$\frac{dC_0}{d\theta} = C_0 \sum_h \pi_h\,(a_0 - a_h). \tag{3}$$
#
# If $a_0$ is the lowest slope, every term is negative. If some option's slope is lower, that option
# takes over at the bottom of the scale, and there $C_0$ rises. Count such items.

# %%
a, b = values(pairs["mcm"], "a"), values(pairs["mcm"], "b")
rises = a[..., 0] > a[..., 1:].min(axis=-1)
assert rises.sum(axis=1).tolist() == [17, 12]
pd.DataFrame({"items of 60": rises.sum(axis=1)}, index=[1998, 1997])

# %% [markdown]
# These are the four items of 1997 in which the chance of guessing rises most between $-3$ and $3$.

# %% alt="The chance of guessing in four items: it first rises with ability, and then falls."
theta = np.linspace(-3, 3, 121)
guessing = softmax(a[1, ..., None] * theta + b[1, ..., None], axis=1)[:, 0]
rise = np.maximum(np.diff(guessing), 0).sum(axis=1)
lines = {f"item {pairs['mcm'][1].items[j]}": guessing[j] for j in np.argsort(-rise)[:4]}
ax = plot_lines(theta, lines, ("Ability θ", "Chance of guessing", "Guessing that rises, 1997"))

# %% [markdown]
# ## Recovering the grid
#
# The loss is taken at "$N$ arbitrary points", and the paper does not say which. It does print four
# constants to six decimals. Try equally spaced grids, and measure each by the largest of its four
# differences from the printed values.

# %% alt="A map of each grid's distance from the printed constants: 25 points out to 3 stands out."
printed = np.array([ACT_CONSTANTS[model] for model in pairs])


def constants(grid):
    links = [eq.link(new, to=old, grid=grid, symmetric=False) for new, old in pairs.values()]
    return np.array([(link.slope, link.intercept) for link in links])


def distance(limit, count):
    return np.abs(constants(f"uniform:-{limit}:{limit}:{count}") - printed).max()


limits, counts = np.arange(2, 4.1, 0.25), np.arange(11, 42)
distances = np.array([[distance(limit, count) for count in counts] for limit in limits])
ax = plot_grid_search(limits, counts, distances)

# %% [markdown]
# One grid stands out: 25 points from $-3$ to $3$, a step of 0.25. With only two things to choose,
# the range and the number of points, it matches all four constants more than ten times as closely
# as any other grid does.

# %%
ranked = pd.DataFrame(distances, index=limits, columns=counts).stack().sort_values()
assert ranked.index[0] == (3, 25) and ranked.iloc[0] < 5e-5 and ranked.iloc[1] > 10 * ranked.iloc[0]
ranked.rename_axis(["out to", "points"]).head(4).round(5).rename("distance").reset_index()

# %% [markdown]
# `replicate` makes that search for any published constants, and a wider one: it also varies the
# method, the weights, the direction and the anchors. Two constants are enough for it.

# %% alt="The ten closest settings: only 25 equal weights from -3 to 3 are within rounding error."
new, old = pairs["mcm"]
found = eq.replicate(new, to=old, constants=ACT_CONSTANTS["mcm"], progress=False)
assert found.verdict == "unique" and found.best.grid == "uniform:-3:3:25"
ax = found.plot()

# %% [markdown]
# ## Where the loss comes from
#
# The paper reports the slopes 1.18 and 1.05 for the same examinees. To see why, split each
# model's loss by ability.

# %% alt="The loss by ability: it piles up below -2, while the examinees are centred on 0."
grid = np.linspace(-3, 3, 25)
shares = {}
for model, (new, old) in pairs.items():
    link = eq.link(new, to=old, preset="kim-hanson")
    linked, target = link.apply(new).probabilities(grid), old.probabilities(grid)
    squares = sum(((linked[item] - target[item]) ** 2).sum(axis=1) for item in link.anchors)
    shares[f"loss, {model}"] = squares / squares.sum()
shares["examinees, if normal"] = norm.pdf(grid) / norm.pdf(grid).sum()
ax = plot_lines(grid, shares, ("Ability θ, 1997", "Share at each point", "The loss, by ability"))

# %% [markdown]
# About two thirds of the loss comes from below $-2$, where there are about 2 examinees in 100 and
# the curves are mostly extrapolation.

# %%
below = pd.Series({name: share[grid < -2].sum() for name, share in shares.items()})
assert below.iloc[:2].between(0.65, 0.71).all() and below.iloc[2] < 0.02
below.to_frame("share below -2").round(2)

# %% [markdown]
# So the slope depends on where the grid ends. That is most true of the multiple-choice model, whose
# latent category matters mainly at low abilities. With the grid where the examinees are, the two
# models agree.

# %%
slopes = {
    f"equal weights to ±{r}": constants(f"uniform:-{r}:{r}:{8 * r + 1}")[:, 0] for r in (2, 3, 4, 6)
}
slopes["the default"] = [eq.link(new, to=old).slope for new, old in pairs.values()]
slopes = pd.DataFrame(slopes, index=list(pairs)).T

assert slopes.mcm.round(2).tolist() == [1.06, 1.18, 1.39, 1.78, 1.02]
assert (slopes.mcm - slopes.nrm).abs().iloc[[0, -1]].max() < 0.02
slopes.round(3)

# %% [markdown]
# ## Someone else's link
#
# The forms from here on are simulated, with one anchor that has become harder. Play the vendor:
# leave that anchor out, use plink's settings, and report only the constants.

# %%
new, old = eq.estimated_pair("2pl", items=20, anchors=12, n=2000)
new = eq.with_drift(new, "W05", 0.6)
vendor = eq.link(new, to=old, preset="plink", exclude="W05")
reported = f"{vendor.slope:.5f}", f"{vendor.intercept:.5f}"

# %% [markdown]
# As the auditor, you have the two forms and those two numbers.

# %%
found = eq.replicate(new, to=old, constants=reported, progress=False)
assert found.departures == ("without W05",)
print(found.verdict, "|", found.ranking[0].label)
print(f"Against the default link: up to {found.cost_against_default:.2f} score points")

# %% [markdown]
# ## A criterion of your own
#
# Haebara's criterion is the mean of the anchors' squared misfits $u_j$, so one bad anchor can
# dominate it. Replace each by a loss that grows more slowly:
#
# $$Q = \frac{1}{n} \sum_j \rho(u_j), \qquad \rho(u) = \log\left(1 + \frac{u}{0.03^2}\right).
#   \tag{4}$$
#
# Write $\rho$ in sympy. Its derivatives are generated, and they give the standard errors too.

# %%
u = sp.Symbol("u")
links = {
    "plain": eq.link(new, to=old),
    "Equation 4": eq.link(new, to=old, loss=sp.log(1 + u / 0.03**2)),
    "robust": eq.link(new, to=old, loss="robust"),
    "without W05": eq.link(new, to=old, exclude="W05"),
}
table = pd.concat(link.to_frame() for link in links.values()).set_axis(list(links))

gaps = (table.intercept - table.intercept["without W05"]).abs()
assert gaps["Equation 4"] < gaps["plain"] / 2
table[["slope", "intercept", "se_slope", "se_intercept"]].round(3)

# %% [markdown]
# Nobody told the criterion which anchor had drifted. An anchor's weight is $\rho'(u_j)$, here as a
# share of the largest.

# %%
weights = pd.Series(links["Equation 4"].weights).sort_values()
assert weights.index[0] == "W05" and weights.iloc[0] < 0.1
weights.head(4).round(2).to_frame("weight")

# %% [markdown]
# ## Exercises
#
# **1.** Keep the paper's grid but drop its points below $-2$. How far apart are the two models'
# slopes now?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Only 0.03 apart, where the paper's grid puts them 0.13 apart."""
    now, before = (np.ptp(constants(grid)[:, 0]) for grid in ("uniform:-2:3:21", "uniform:-3:3:25"))
    assert now < before / 2
    return now, before


# %% [markdown]
# **2.** Could the paper have used its 25 points with normal weights?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """No. That misses a printed constant by 0.12."""
    miss = np.abs(constants("normal:-3:3:25") - printed).max()
    assert miss > 0.1
    return miss


# %% [markdown]
# **3.** Least absolute deviations would be $\rho = \sqrt{u}$, which has a corner at zero. Round the
# corner off. Does the drifted anchor count for more or less than under Equation 4?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """More. Its weight is 0.07, against 0.03."""
    weight = eq.link(new, to=old, loss=sp.sqrt(u + 1e-4)).weights["W05"]
    assert weight > weights["W05"]
    return weight, weights["W05"]


# %% [markdown]
# Next: [Score equating](09_score_equating.ipynb)
