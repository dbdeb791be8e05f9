# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Lord's comparison today
#
# **This lesson needs published data** (72 kB). If they are missing, download them once: run
# `import equate; equate.datasets.fetch()` in a new cell.
#
# Lord compared IRT equating with a linear and an equipercentile method. You will run their
# descendants on one data set, ask whether they differ by more than chance, and then judge them
# in a simulation, where the truth is known.
#
# The data are Kolen and Brennan's responses to Forms X and Y, by way of the R package SNSequate.
# Each form has 36 items, and the 12 common ones count in the score.

# %%
import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

X, Y = eq.datasets.kb36()


def observed_methods(new, old, **options):
    options |= {"to": old, "anchor": "internal"}
    return {
        "Tucker": eq.tucker(new, weight=1, **options),
        "Levine": eq.levine(new, weight=1, **options),
        "chained linear": eq.chained_linear(new, **options),
        "frequency estimation": eq.frequency_estimation(new, weight=1, smooth=4, **options),
        "chained equipercentile": eq.chained_equipercentile(new, smooth=4, **options),
    }


tables = observed_methods(X, Y)

# %% [markdown]
# ## Three lines
#
# The groups differ by $\mu_1(V) - \mu_2(V)$ on the anchor $V$. A linear method turns that into a
# difference on the whole test with a factor $\gamma$, and so finds how the new group would have
# scored on the old form:
#
# $$\mu_1(Y) = \mu_2(Y) + \gamma\,[\mu_1(V) - \mu_2(V)]. \tag{1}$$
#
# Tucker's $\gamma$ is the regression of the total on the anchor. The chained method takes the
# ratio of their SDs. Levine's is the ratio of their true scores' SDs, and is the largest.

# %%
lines = {name: [t.gamma[1], t.slope, t.intercept] for name, t in tables.items() if t.gamma}
pd.DataFrame(lines, index=["gamma", "slope", "intercept"]).T.round(4)

# %% [markdown]
# ## Curves
#
# Equipercentile methods match whole distributions, which log-linear smoothing steadies.

# %% alt="Observed, smoothed and synthetic score distributions: the new group's lies lower."
ax = tables["frequency estimation"].plot(show="distributions")

# %% [markdown]
# IRT gives two more tables. Here they rest on a 3PL calibration of the same responses.

# %% alt="Seven conversions: Tucker and frequency estimation add most, IRT and Levine least."
link = eq.link(eq.calibrate(X, model="3pl").form, to=eq.calibrate(Y, model="3pl").form)
tables |= {"IRT true score": link.true_score(), "IRT observed score": link.observed_score(weight=1)}
ax = eq.plot_tables(tables)

# %%
errors = pd.DataFrame({name: table.se for name, table in tables.items()})
errors.loc[[10, 15, 20, 25, 30]].T.round(2)

# %% [markdown]
# ## Do they differ by more than chance?
#
# Two methods on the same examinees err together, so their difference is known far better than
# either of them.

# %% alt="The gap between two equipercentile methods is outside its error band from score 10 to 26."
ax = tables["frequency estimation"].difference(tables["chained equipercentile"]).plot()

# %% [markdown]
# They do differ. No standard error can say which is right, because each assumes something about a
# group on the form that it never took.
#
# ## Where the truth is known
#
# The rest is **simulated**. Two 2PL forms have 30 items, 10 of them common. The new group is half
# an SD abler, and each group has 1,500 examinees. The truth is the equipercentile function in the
# new group, from the true parameters. We repeat the whole study 20 times.

# %%
true_new, true_old = eq.examples.simulated_pair("2pl", 30, 10, slope=1, intercept=0.5)
scores = [10, 15, 20, 25]
truth = eq.link(true_new, to=true_old).observed_score(scores, weight=1).equated


def replicate(rng):
    new, old = (eq.simulate(form, n=1500, rng=rng) for form in (true_new, true_old))
    link = eq.link(eq.calibrate(new, model="2pl").form, to=eq.calibrate(old, model="2pl").form)
    found = observed_methods(new, old, scores=scores)
    found["IRT true score"] = link.true_score(scores)
    found["IRT observed score"] = link.observed_score(scores, weight=1)
    return [[table.equated - truth, table.se] for table in found.values()]


rng = np.random.default_rng(0)
misses, stated = np.moveaxis([replicate(rng) for _ in range(20)], 2, 0)
results = {
    "bias": misses.mean(axis=(0, 2)),
    "SD": misses.std(axis=0, ddof=1).mean(axis=1),
    "stated error": stated.mean(axis=(0, 2)),
    "root mean square error": np.sqrt((misses**2).mean(axis=(0, 2))),
}
results = pd.DataFrame(results, index=list(tables))
results.round(2)

# %% [markdown]
# Tucker's method and frequency estimation take two people with one anchor score to be alike. But
# a short anchor is unreliable, and the one from the abler group is the abler. So they correct for
# too little of the difference between the groups, and that bias is larger than their standard
# error. Levine's line is right on average, but the truth is a curve. IRT does best here, with the
# advantage that the data follow its model.
#
# ## Exercises
#
# **1.** Show that kernel equating with a very wide kernel is linear equating. Use the random
# groups of `eq.datasets.act_math()`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """With a bandwidth of 1,000, the largest gap between the two tables is 0.0001."""
    x, y = eq.datasets.act_math()
    bandwidth = 1000
    wide = eq.equipercentile(x, to=y, bandwidth=bandwidth)
    gap = np.abs(wide.equated - eq.linear(x, to=y).equated).max()
    assert gap < 0.01
    return bandwidth, gap


# %% [markdown]
# **2.** Does Tucker's bias remain when the groups are equally able?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """No. Its bias was -0.56, and now it stays within 0.02 of Levine's line.

    With no difference on the anchor, Equation 1 does not depend on gamma.
    """
    assert results.bias["Tucker"] < -results["stated error"]["Tucker"]
    alike = eq.examples.simulated_pair("2pl", 30, 10, slope=1, intercept=0)
    rng = np.random.default_rng(21)
    new, old = (eq.simulate(form, n=50_000, rng=rng) for form in alike)
    tucker, levine = (method(new, to=old, anchor="internal") for method in (eq.tucker, eq.levine))
    gap = np.abs(tucker.difference(levine).difference).max()
    assert gap < 0.05
    return results.bias["Tucker"], gap


# %% [markdown]
# Next: [Where a standard error comes from](22_standard_errors.ipynb).
