# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Linking by matching curves
#
# The moment methods of lesson 1 compare parameters. This lesson teaches the methods that compare
# *curves*: Haebara's, as Kim and Hanson use it, and Stocking and Lord's. We write the loss in
# three lines, minimise it, and see which choices matter.
#
# Our two forms are simulated multiple-choice tests of 30 items, with 12 anchors. Each was
# calibrated on its own 2,000 examinees. The true line is
# $\theta_\text{old} = 1.15\,\theta_\text{new} + 0.3$.

# %%
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import equate as eq
from equate.plots.linking import plot_surface
from equate.teaching import checked_answer

new, old = eq.estimated_pair("mcm", items=30, anchors=12, n=2000)
anchors = [id for id in new.items if id in old.items]

# %% [markdown]
# ## Why curves
#
# Quite different parameters can draw almost the same curves, so a curve is estimated far better
# than any one parameter of it. And for this model the moment methods break down. An item's slopes
# sum to zero, so the mean slope is 0 in both forms. The thresholds $-b_k/a_k$ explode wherever a
# slope is near zero.
#
# ## The loss
#
# Take $N$ abilities $\theta_i$ on the old scale. If $S$ and $I$ are right, an examinee at
# $\theta_i$ is at $(\theta_i - I)/S$ on the new scale, and both calibrations should give that
# examinee the same probability for option $k$ of anchor $j$. Haebara's loss is the mean squared
# difference, over the abilities and all $M$ option curves. This is Kim and Hanson's Equation 11:
#
# $$
# F(S, I) = \frac{1}{NM} \sum_{i, j, k} \left[ P_{jk}^\text{old}(\theta_i) -
# P_{jk}^\text{new}\!\left(\frac{\theta_i - I}{S}\right) \right]^2. \tag{1}
# $$

# %%
theta = np.linspace(-3, 3, 25)


def loss(S, I):
    target, moved = old.probabilities(theta), new.probabilities((theta - I) / S)
    return np.mean([(target[id] - moved[id]) ** 2 for id in anchors])


assert loss(1.15, 0.3) < loss(1, 0)
print(f"with no link {loss(1, 0):.4f}, with the true line {loss(1.15, 0.3):.4f}")

# %% [markdown]
# Even the true line leaves some loss, because the item parameters are estimates. The link is the
# line that leaves least. Any optimiser will find it:

# %%
best = minimize(lambda x: loss(*x), x0=[1, 0], method="Nelder-Mead", tol=1e-9).x
print(f"S = {best[0]:.3f}, I = {best[1]:.3f}")

# %% [markdown]
# `eq.link` finds the same point by Newton's method, with the derivatives of the next lesson. The
# preset `"kim-hanson"` is Equation 1 on these 25 abilities.

# %% alt="Contours of the loss: one bowl, with its minimum near slope 1.2 and intercept 0.25."
paper = eq.link(new, to=old, preset="kim-hanson")

assert np.allclose([paper.slope, paper.intercept], best, atol=1e-6)
assert np.isclose(paper.loss, loss(*best))
ax = plot_surface(paper)

# %% [markdown]
# Here is what the minimum means for one anchor. The curves agree where the examinees are, and part
# in the lower tail, where each calibration had little to go on.

# %% alt="Anchor W01's option curves in both forms: they agree above an ability of -1, not below."
ax = paper.plot(item="W01")

# %% [markdown]
# ## First choice: the weights
#
# Equation 1 gives an ability of $-3$ as much say as an ability of 0, although there are 90 times
# as many examinees near 0. With weights $w_i$ that sum to one,
#
# $$
# F(S, I) = \frac{1}{M} \sum_{i, j, k} w_i \left[ P_{jk}^\text{old}(\theta_i) -
# P_{jk}^\text{new}\!\left(\frac{\theta_i - I}{S}\right) \right]^2. \tag{2}
# $$
#
# Equal weights lean on the tails, where the curves are least known. The wider the grid, the larger
# the slope's standard error. Under normal weights it is smaller, and the ends of the grid do not
# matter.


# %%
def errors(weights):
    grids = [f"{weights}:-{end}:{end}:41" for end in (3, 4, 6)]
    return np.array([eq.link(new, to=old, grid=grid, symmetric=False).se_slope for grid in grids])


equal, normal = errors("uniform"), errors("normal")

assert (np.diff(equal) > 0).all() and (normal < equal).all() and np.ptp(normal) < 0.001
pd.DataFrame({"equal weights": equal, "normal weights": normal}, ["±3", "±4", "±6"]).round(3)

# %% [markdown]
# ## Second choice: the direction
#
# Equation 2 holds the old curves still and moves the new ones. Swap the forms, and the answer is
# not quite the inverse line: there and back, the two slopes do not multiply to 1. The
# **symmetric** loss adds both directions, and then they do:
#
# $$
# F_\text{sym}(S, I) = F_{\text{new} \to \text{old}}(S, I) + F_{\text{old} \to
# \text{new}}\!\left(\frac{1}{S}, -\frac{I}{S}\right). \tag{3}
# $$


# %%
def there_and_back(symmetric):
    there = eq.link(new, to=old, symmetric=symmetric)
    return there.slope * eq.link(old, to=new, symmetric=symmetric).slope


assert abs(there_and_back(False) - 1) > 1e-3 and np.isclose(there_and_back(True), 1)
print(f"one way {there_and_back(False):.3f}, symmetric {there_and_back(True):.3f}")

# %% [markdown]
# For these two reasons equate departs from the paper: its default is the symmetric loss with
# normal weights. The summary gives the line, its standard errors, and each anchor's misfit, the
# root mean square gap between its curves. [Lesson 22](22_standard_errors.ipynb) derives those
# standard errors, and you know enough to read it now.

# %%
link = eq.link(new, to=old)

assert abs(link.slope - 1.15) < 2 * link.se_slope
assert abs(link.intercept - 0.3) < 2 * link.se_intercept
link

# %% [markdown]
# ## Third choice: which curves
#
# Stocking and Lord add up before they square. With $T(\theta)$ the expected score on the anchors,
#
# $$
# F_\text{SL}(S, I) = \sum_i w_i \left[ T^\text{old}(\theta_i) -
# T^\text{new}\!\left(\frac{\theta_i - I}{S}\right) \right]^2. \tag{4}
# $$
#
# Here one item's error can cancel another's, and the wrong options play no part. The two curve
# methods agree to within a standard error. The moment methods fail, as foretold: mean/mean is
# refused, so it has no numbers, and mean/sigma's standard error is over ten times as large.

# %%
methods = eq.compare_methods(new, to=old)

assert abs(methods.links["stocking-lord"].slope - link.slope) < link.se_slope
assert "mean-mean" not in methods.links
assert methods.links["mean-sigma"].se_slope > 10 * link.se_slope
methods.to_frame().set_index("method").loc[:, "slope":"se_intercept"].round(3)

# %% [markdown]
# ## Explore
#
# Move $S$ and $I$ until the curves meet, and press **Solve** to see how close you came. Then
# choose equal weights, widen the grid, and watch the solution move.

# %% alt="An explorer: the anchors' curve in each form, beside the loss over slope and intercept."
eq.explore_link(new, to=old)

# %% [markdown]
# ## Exercises
#
# **1.** Write Equation 4 with equal weights on `theta`, minimise it, and compare with the library.
# `form.select(anchors).expected_score` gives $T$.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """S = 1.15 and I = 0.27, as the library finds."""

    def stocking_lord(constants):
        S, I = constants
        target = old.select(anchors).expected_score(theta)
        return np.mean((target - new.select(anchors).expected_score((theta - I) / S)) ** 2)

    by_hand = minimize(stocking_lord, x0=[1, 0], method="Nelder-Mead", tol=1e-9).x
    library = eq.link(new, to=old, method="stocking-lord", preset="kim-hanson")
    assert np.allclose(by_hand, [library.slope, library.intercept], atol=1e-6)
    return by_hand


# %% [markdown]
# **2.** `eq.examples.simulated_pair("mcm")` gives the *true* parameters of these forms. Do the
# grid, the weights or the direction still matter?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """No. Each choice gives S = 1.1500 and I = 0.3000, since the choices only weigh errors."""
    true_new, true_old = eq.examples.simulated_pair("mcm")
    for grid in ("uniform:-6:6:41", "hermite:10"):
        for symmetric in (False, True):
            exact = eq.link(true_new, to=true_old, grid=grid, symmetric=symmetric)
            assert np.allclose([exact.slope, exact.intercept], [1.15, 0.3])
    return exact.slope, exact.intercept


# %% [markdown]
# **3.** Leave out the anchor that fits worst, with `exclude=`. Does the slope move by more than
# its standard error?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """No. It moves by 0.002, and its standard error is 0.041."""
    worst = max(link.misfit, key=link.misfit.get)
    moved = abs(eq.link(new, to=old, exclude=[worst]).slope - link.slope)
    assert moved < link.se_slope
    return moved, link.se_slope


# %% [markdown]
# Next: [The gradients, from sympy to numpy](04_gradients.ipynb)
