# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Score equating
#
# A link puts abilities on one scale, but examinees are given scores. This lesson teaches the two
# ways from a link to a **conversion table**, true-score and observed-score equating, and then how
# to report the result.
#
# The forms are simulated 3PL tests of 30 items. Their 12 anchors count in the score.

# %%
import numpy as np
from scipy.optimize import brentq

import equate as eq
from equate.plots.teaching import plot_true_score_path
from equate.teaching import checked_answer

new, old = eq.estimated_pair("3pl", items=30, anchors=12, n=2000)
link = eq.link(new, to=old)

# %% [markdown]
# ## True scores
#
# An examinee's **true score** is the score that we expect of them. As a function of ability it is
# the test characteristic curve. Call the new form X and the old one Y:
#
# $$
# T_X(\theta) = \sum_{j \in X} P_j(\theta), \qquad T_Y(\theta) = \sum_{j \in Y} P_j(\theta).
# \tag{1}
# $$
#
# Two true scores are equivalent if they belong to the same examinee. So go from a score $x$ back
# to its ability, across the link, and forward to Y:
#
# $$e(x) = T_Y\big(S\, T_X^{-1}(x) + I\big). \tag{2}$$

# %% alt="Both test curves: the ability that scores 15 on the new form scores 16.5 on the old."
theta_new = brentq(lambda theta: new.expected_score(theta)[0] - 15, -6, 6)
theta_old = link.slope * theta_new + link.intercept
(equivalent,) = old.expected_score(theta_old)

assert equivalent > 16
ax = plot_true_score_path(link, theta_old)

# %% [markdown]
# The new form is the harder one: 15 on it is worth more than 16 on the old form.
# `link.true_score()` does this for every score.

# %% alt="True-score equating adds up to 1.7 points; below a score of 6 it is extrapolated."
true = link.true_score()

assert np.isclose(true.equated[15], equivalent)
ax = true.plot()

# %% [markdown]
# The picture shows the equated score *minus* the score, since the conversion itself would look
# like the diagonal. The band is two standard errors either side, and
# [lesson 22](22_standard_errors.ipynb) derives it. The next lesson gives Lord's version.
#
# ## Below chance
#
# The dotted part is a weakness of the method. Under the 3PL no true score lies below $\sum_j c_j$,
# so $T_X^{-1}$ does not exist there, though unlucky examinees do score there. Those rows follow a
# straight line to zero. They are marked, and have no standard error.

# %%
chance = new.to_frame().c.sum()

assert (true.extrapolated == (true.score < chance)).all()
link.true_score([0, 2, 4, 6, 8])

# %% [markdown]
# ## Observed scores
#
# We have also been treating a real score as if it were a true one. **Observed-score equating**
# does not. It asks the model for the distribution of real scores on each form, and matches their
# percentile ranks.
#
# Lord and Wingersky build the distribution one item at a time. After $j$ items, an examinee has a
# score of $x$ either by having had $x$ and failing, or by having had $x - 1$ and succeeding:
#
# $$
# f_j(x \mid \theta) = f_{j-1}(x \mid \theta)\,\big[1 - P_j(\theta)\big] + f_{j-1}(x - 1 \mid
# \theta)\, P_j(\theta). \tag{3}
# $$
#
# That is a convolution. Its mean must be the true score.


# %%
def given_ability(form, theta):
    f = [1.0]
    for wrong_and_right in form.probabilities([theta]).values():
        f = np.convolve(f, wrong_and_right[0])
    return f


scores = np.arange(31)
assert np.isclose(given_ability(new, theta_new) @ scores, 15)

# %% [markdown]
# Now average over a population. Both forms must face the *same* one, so we make a **synthetic
# population**: a share $w$ from the new group and the rest from the old. On the old scale,
#
# $$
# f(x) = w\, \mathrm{E}\big[f(x \mid S z + I)\big] + (1 - w)\, \mathrm{E}\big[f(x \mid z)\big],
# \qquad z \sim N(0, 1). \tag{4}
# $$

# %%
z, mass = np.polynomial.hermite_e.hermegauss(30)


def distribution(form, w=0.5):
    abilities = np.concatenate([link.slope * z + link.intercept, z])
    weights = np.concatenate([w * mass, (1 - w) * mass]) / mass.sum()
    return weights @ np.array([given_ability(form, theta) for theta in abilities])


f_X, f_Y = distribution(link.apply(new)), distribution(old)

assert f_X @ scores < f_Y @ scores
print(f"mean score: {f_X @ scores:.1f} on the new form, {f_Y @ scores:.1f} on the old")

# %% [markdown]
# Finally, spread each whole score evenly from half a point below to half a point above. That makes
# the cumulative distributions $F_X$ and $F_Y$ continuous, and we can match them:
#
# $$e(x) = F_Y^{-1}\big(F_X(x)\big). \tag{5}$$

# %% alt="Observed-score equating adds up to 1.6 points, with an error band that reaches score 0."
ranks = np.cumsum(f_X) - f_X / 2
by_hand = np.interp(ranks, np.append(0, np.cumsum(f_Y)), np.arange(32) - 0.5)

observed = link.observed_score()

assert np.allclose(observed.equated, by_hand, atol=1e-4)
ax = observed.plot()

# %% [markdown]
# This table needs no rule for low scores, but it depends on a population. From 6 to 29 the two
# tables differ by less than a third of a point.

# %%
gap = abs(observed.equated - true.equated)[6:30]

assert gap.max() < 1 / 3
print(f"largest difference: {gap.max():.2f}")

# %% [markdown]
# ## Reported scores
#
# Most programmes report on a scale of their own, fixed on the old form. Say that it is
# $200 + 20y$, in steps of 10. Equate first and round last, or the rounding errors pile up.

# %%
scale = eq.Scale(slope=20, intercept=200, step=10, limits=(200, 800))
reported = link.true_score([10, 15, 20, 25, 30], scale=scale)

assert np.allclose(reported.scaled, 200 + 20 * reported.equated)
reported

# %% [markdown]
# ## Exercises
#
# **1.** The pass mark on the old form is 20. What is the lowest whole score on the new form that
# is worth at least as much? Do both methods agree?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """It is 19 by both methods."""
    by_true, by_observed = (table.score[table.equated >= 20].min() for table in (true, observed))
    assert by_true == by_observed
    return by_true


# %% [markdown]
# **2.** An equating should not depend on who was tested. How far does the observed-score table
# move between `weight=0` and `weight=1`?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Hardly at all: by 0.06 of a point at most."""
    moved = link.observed_score(weight=1).equated - link.observed_score(weight=0).equated
    assert abs(moved).max() < 0.1
    return abs(moved).max()


# %% [markdown]
# **3.** Suppose that the anchors do not count in the score (`anchor="external"`). What is the
# highest score now? Equate a score of 9 by hand.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """The highest score is 18, and the equivalent is 10.49."""
    own_new, own_old = (
        form.select([id for id in form.items if id not in link.anchors]) for form in (new, old)
    )
    ability = brentq(lambda theta: own_new.expected_score(theta)[0] - 9, -6, 6)
    (by_hand,) = own_old.expected_score(link.slope * ability + link.intercept)
    external = link.true_score(anchor="external")
    assert np.isclose(external.equated[9], by_hand)
    return external.score.max(), by_hand


# %% [markdown]
# Next: [Lord's standard error](10_lord.ipynb)
