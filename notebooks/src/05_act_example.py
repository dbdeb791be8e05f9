# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The ACT example
#
# **This lesson needs published data** (72 kB). If they are missing, download them once: run
# `import equate; equate.datasets.fetch()` in a new cell.
#
# Kim and Hanson (2000) linked two administrations of one 60-item ACT Mathematics form, October
# 1998 to October 1997, under the multiple-choice model and under the nominal model. You will
# reproduce their four constants and their four figures, and see why the moment methods cannot
# work for these models.
#
# The estimates are Kim and Hanson's, from ACT's data, as the R package plink (Weeks) distributes
# them: rounded to two decimals, and without the answer key.

# %%
import numpy as np
import pandas as pd

import equate as eq
from equate.papers.printed import ACT_CONSTANTS
from equate.plots.papers import parameter_figure, threshold_figure
from equate.teaching import checked_answer

forms = {model: eq.datasets.act(model) for model in ("mcm", "nrm")}
[(form.name, len(form)) for form in forms["mcm"]]

# %% [markdown]
# ## The constants
#
# The 1998 scale is taken to the 1997 scale by $\theta = S\theta' + I$, with $S$ and $I$ chosen to
# minimise the mean squared difference between the two years' option curves:
#
# $$F(S, I) = \frac{1}{NM}\sum_{i=1}^{N}\sum_{j=1}^{n}\sum_{k=1}^{m_j}
#   \left[P_{jk}(\theta_i) - P'_{jk}\!\left(\frac{\theta_i - I}{S}\right)\right]^2. \tag{1}$$
#
# This is their Equation 11. The paper does not say which $N$ abilities it used. They turn out to
# be 25 equally weighted points on $[-3, 3]$ ([The ACT data, audited](08_act_audit.ipynb) shows
# how one can tell), and `preset="kim-hanson"` sets them.

# %%
links = {model: eq.link(new, to=old, preset="kim-hanson") for model, (new, old) in forms.items()}

constants = pd.DataFrame(
    {
        "printed": np.ravel([ACT_CONSTANTS[model] for model in links]),
        "computed": np.ravel([(link.slope, link.intercept) for link in links.values()]),
    },
    index=[f"{model} {name}" for model in links for name in ("slope", "intercept")],
)
assert (constants.printed - constants.computed).abs().max() < 5e-5
constants.round(6)

# %% [markdown]
# All four agree to within 0.00005, although our copy of the estimates has only two decimals.
#
# ## Figure 1: the multiple-choice estimates
#
# Rescaling divides every slope by $S$, so the slopes should follow a line through the origin. The
# intercepts need not follow a line, because $b^* = b' - a'I/S$ depends on the slope too. The
# guessing shares $d$ do not depend on the scale at all.

# %% alt="Multiple-choice slopes, intercepts and guessing shares, 1997 against 1998: wide clouds."
figure = parameter_figure(links["mcm"])

# %% [markdown]
# The scatter is wide. Very different parameters can give nearly the same curves where there are
# examinees, which is the reason to compare curves and not parameters. Here is the anchor with the
# median misfit. Its two calibrations differ mostly at low abilities.

# %% alt="One anchor's five option curves in both years, which differ mostly at low abilities."
misfit = pd.Series(links["mcm"].misfit).sort_values()
ax = links["mcm"].plot(item=misfit.index[30])

# %% [markdown]
# ## Figure 2: the thresholds
#
# The moment methods rest on the thresholds
#
# $$t_{jk} = -b_{jk}/a_{jk}, \qquad t^*_{jk} = S\,t'_{jk} + I, \tag{2}$$
#
# which explode when a slope is near zero. The paper plots all 360. One of ours is missing,
# because rounding has made its slope exactly zero.

# %% alt="Multiple-choice thresholds, 1997 against 1998: a loose cloud with huge outliers."
figure = threshold_figure(links["mcm"])

# %% [markdown]
# ## Figures 3 and 4: the nominal model
#
# With fewer parameters, the two years agree far more closely.

# %% alt="Nominal slopes and intercepts, 1997 against 1998: both lie close to a line."
figure = parameter_figure(links["nrm"])

# %% alt="Nominal thresholds, 1997 against 1998: most follow the link, but some are far out."
figure = threshold_figure(links["nrm"])

# %% [markdown]
# ## What the moment methods would give
#
# `link` refuses both on these data, and says why.

# %%
new, old = forms["mcm"]
for method in ("mean-mean", "mean-sigma"):
    try:
        eq.link(new, to=old, method=method)
    except eq.EquateError as refusal:
        print(refusal, end="\n\n")

# %% [markdown]
# We can still do the arithmetic by hand. With a prime for 1998, the mean/mean and mean/sigma
# estimates of $S$ are
#
# $$S^{mm} = \frac{\operatorname{mean}(a')}{\operatorname{mean}(a)}, \qquad
#   S^{ms} = \frac{\operatorname{sd}(t)}{\operatorname{sd}(t')}. \tag{3}$$
#
# Each item's slopes are constrained to sum to zero, so both means in $S^{mm}$ are zero apart from
# rounding. For $S^{ms}$ we leave out the categories whose threshold is undefined in either year.


# %%
def all_values(form, name):
    return form.to_frame().filter(regex=f"^{name}").to_numpy().ravel()


def moment_slopes(new, old):
    a_new, b_new = all_values(new, "a"), all_values(new, "b")
    a_old, b_old = all_values(old, "a"), all_values(old, "b")
    defined = (a_new != 0) & (a_old != 0)
    t_new = -b_new[defined] / a_new[defined]
    t_old = -b_old[defined] / a_old[defined]
    return {
        "mean slope, 1998": a_new.mean(),
        "mean slope, 1997": a_old.mean(),
        "mean/mean S": a_new.mean() / a_old.mean(),
        "zero slopes": (a_new == 0).sum() + (a_old == 0).sum(),
        "mean/sigma S": t_old.std() / t_new.std(),
    }


moments = pd.DataFrame({model: moment_slopes(*pair) for model, pair in forms.items()})
assert (moments.iloc[:2].abs() < 0.001).all(axis=None)
assert abs(moments.loc["mean/mean S", "mcm"]) < 1e-6
assert np.isclose(moments.loc["mean/mean S", "nrm"], 2)
moments.round(5) + 0  # adding 0 turns -0.0 into 0.0

# %% [markdown]
# Mean/mean gives 0 for one model and 2 for the other, and both are ratios of rounding errors.
# Mean/sigma is decided by a handful of huge thresholds.
#
# ## The same examinees, two slopes
#
# Both models describe the same two groups, so they should agree about how the groups' spreads
# compare. With the paper's settings they give 1.18 and 1.05. Equal weights out to $\pm 3$ give much
# of the influence to abilities at which hardly anyone was tested. The default weights the grid by a
# normal density and treats the two years alike.

# %%
slopes = pd.DataFrame(
    {
        "the paper's settings": {model: link.slope for model, link in links.items()},
        "default": {model: eq.link(new, to=old).slope for model, (new, old) in forms.items()},
    }
)
gap = (slopes.loc["mcm"] - slopes.loc["nrm"]).abs()
assert gap["default"] < 0.02 < 0.12 < gap["the paper's settings"]
slopes.round(3)

# %% [markdown]
# ## Exercises
#
# **1.** Link the multiple-choice estimates one way, with 25 equal weights out to $\pm 2$, $\pm 3$
# and $\pm 4$. Which way does the slope move?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """It rises as the grid widens: 1.05, 1.18 and 1.40."""
    new, old = forms["mcm"]
    grids = [f"uniform:-{limit}:{limit}:25" for limit in (2, 3, 4)]
    by_limit = [eq.link(new, to=old, grid=grid, symmetric=False).slope for grid in grids]
    assert by_limit == sorted(by_limit)
    return by_limit


# %% [markdown]
# **2.** With the paper's settings, link 1997 to 1998 and invert the result. Do you get the same
# slope as before? Do you with the default settings?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """No: 0.87 against 1.18. With the default settings, both ways give 1.02."""
    new, old = forms["mcm"]
    turned = eq.link(old, to=new, preset="kim-hanson").inverse().slope
    default = eq.link(new, to=old).slope
    assert np.isclose(eq.link(old, to=new).inverse().slope, default)
    return turned, links["mcm"].slope, default


# %% [markdown]
# **3.** The odd and the even items were calibrated in separate runs. Link each half under the
# nominal model. Do the two runs agree about the slope to within 0.05?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """Yes. The odd items give 1.034, and the even ones 1.031."""
    new, old = forms["nrm"]
    odd, even = (eq.link(new, to=old, anchors=new.items[start::2]).slope for start in (0, 1))
    assert abs(odd - even) < 0.05
    return odd, even


# %% [markdown]
# Next: [The audit](06_audit.ipynb)
