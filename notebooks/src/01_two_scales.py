# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why two calibrations disagree
#
# Calibrate the same items on two groups and you get two different sets of parameters, however
# large the groups are. This lesson teaches why, shows that the disagreement is a straight line,
# and estimates that line by hand. All the data are simulated.

# %%
import numpy as np

import equate as eq
from equate.plots.teaching import plot_difficulties
from equate.teaching import checked_answer

# %% [markdown]
# ## One test, two groups
#
# Under the 2PL, an examinee of ability $\theta$ answers item $j$ correctly with the probability
#
# $$P_j(\theta) = \frac{1}{1 + \exp[-D a_j (\theta - b_j)]}, \tag{1}$$
#
# where $a_j$ is the item's slope, $b_j$ its difficulty, and $D = 1.7$ a conventional scaling
# constant.
#
# We give the same 20 items to last year's group, the *old* one, with abilities of mean 0 and
# standard deviation 1. This year's *new* group is abler and more varied, with mean 0.5 and
# standard deviation 1.3. Then we calibrate each group on its own.

# %%
test = eq.examples.simulated_form("2pl", items=20, rng=1)

old_responses = eq.simulate(test, n=4000, mean=0.0, sd=1.0, rng=1)
new_responses = eq.simulate(test, n=4000, mean=0.5, sd=1.3, rng=2)

old = eq.calibrate(old_responses, model="2pl", D=1.7).form
new = eq.calibrate(new_responses, model="2pl", D=1.7).form

# %%
both = old.to_frame().merge(new.to_frame(), on="item", suffixes=("_old", "_new"))
both[["item", "a_old", "a_new", "b_old", "b_new"]].head(5).round(2)

# %% [markdown]
# The items have not changed, and yet in the new calibration every one of the 20 is steeper, and on
# average they are easier. Sampling error alone would make some items steeper and others flatter.

# %%
assert (both.a_new > both.a_old).all()
assert both.b_new.mean() < both.b_old.mean() - 0.3

# %% [markdown]
# ## The data cannot fix the scale
#
# Equation 1 depends on ability only through $a_j(\theta - b_j)$. Pick any slope $S > 0$ and
# intercept $I$, and let
#
# $$\theta^* = S\,\theta + I, \tag{2}$$
#
# $$a_j^* = \frac{a_j}{S}, \qquad b_j^* = S\,b_j + I. \tag{3}$$
#
# Then $a_j^*(\theta^* - b_j^*) = a_j(\theta - b_j)$, so no probability changes. We could as well
# report ability with a mean of 500 and a standard deviation of 100:

# %%
theta = np.linspace(-3, 3, 7)
reported = test.rescaled(slope=100, intercept=500)

assert np.allclose(reported.expected_score(100 * theta + 500), test.expected_score(theta))

# %% [markdown]
# No responses can tell these scales apart, so a calibration has to choose. The usual choice gives
# *the group at hand* a mean of 0 and a standard deviation of 1. Each of our calibrations did that,
# for a different group. An examinee at 0 on the new scale is at 0.5 on the old one, and one new
# unit is 1.3 old units:
#
# $$\theta_\text{old} = S\,\theta_\text{new} + I, \qquad S = 1.3,\ I = 0.5. \tag{4}$$
#
# So $I$ is the new group's mean on the old scale, and $S$ is its standard deviation there.
#
# ## Estimating the line
#
# In real life nobody tells us $S$ and $I$. But Equation 3 says that the two difficulties of each
# item lie on the same line as the abilities. Matching their means and standard deviations is the
# **mean/sigma** method:
#
# $$
# \hat S = \frac{\operatorname{sd}(b_\text{old})}{\operatorname{sd}(b_\text{new})}, \qquad \hat I
# = \bar b_\text{old} - \hat S\,\bar b_\text{new}. \tag{5}
# $$

# %%
S = both.b_old.std() / both.b_new.std()
I = both.b_old.mean() - S * both.b_new.mean()

assert abs(S - 1.3) < 0.05 and abs(I - 0.5) < 0.05
print(f"S = {S:.2f}, I = {I:.2f}")

# %% alt="Old against new difficulties: the items follow a line above the identity, and steeper."
ax = plot_difficulties(both.b_new, both.b_old, S, I)

# %% [markdown]
# Finding this line is called **linking**, and the items that both groups took are the **anchors**.
# The library does the same calculation. The direction is always the keyword `to=`.

# %%
link = eq.link(new, to=old, method="mean-sigma")

assert np.allclose([link.slope, link.intercept], [S, I])

# %% [markdown]
# ## After linking
#
# `link.apply` puts the new estimates on the old scale with Equation 3. The gap between the two
# sets of difficulties shrinks more than fivefold. What is left is sampling error, which no line
# can remove.


# %%
def typical_gap(b):
    return np.sqrt(np.mean((b - both.b_old) ** 2))


before, after = typical_gap(both.b_new), typical_gap(link.apply(new).to_frame().b)

assert after < before / 5
print(f"root mean square gap in b: {before:.2f} before linking, {after:.2f} after")

# %% [markdown]
# ## Exercises
#
# **1.** Equation 3 also says what happens to the slopes. Estimate $S$ from the two mean slopes,
# which is the **mean/mean** method, and compare with `method="mean-mean"`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """S = 1.30, as the library finds."""
    from_slopes = both.a_new.mean() / both.a_old.mean()
    assert np.isclose(from_slopes, eq.link(new, to=old, method="mean-mean").slope)
    return from_slopes


# %% [markdown]
# **2.** Solve Equation 4 for $\theta_\text{new}$. What are the old group's mean and standard
# deviation on the new scale? Check with `link.inverse()`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """The mean is -I / S, estimated as -0.37. The SD is the reciprocal of S, 0.76."""
    back = link.inverse()
    assert np.allclose([back.intercept, back.slope], [-I / S, 1 / S])
    return back.intercept, back.slope


# %% [markdown]
# **3.** Draw a second group from the *old* population, calibrate it and link it to `old`. What
# should $S$ and $I$ be? Are they, to within two standard errors?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """They should be one and zero, and they are: S = 1.02 (SE 0.02), I = 0.02 (SE 0.03)."""
    again = eq.calibrate(eq.simulate(test, n=4000, rng=3), model="2pl", D=1.7).form
    same = eq.link(again, to=old, method="mean-sigma")
    assert abs(same.slope - 1) < 2 * same.se_slope
    assert abs(same.intercept) < 2 * same.se_intercept
    return same.slope, same.se_slope, same.intercept, same.se_intercept


# %% [markdown]
# Next: [Item models](02_item_models.ipynb)
