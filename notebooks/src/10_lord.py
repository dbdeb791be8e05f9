# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Lord's standard error
#
# An equating is computed from estimated item parameters, so another sample of examinees would
# give another conversion table. Lord (1982) derived how large that sampling error is. You will
# follow his derivation, repeat his study (Tables 1 to 3, Figures 1 and 2) and test his findings.
#
# **Which numbers are whose.** Lord used two SAT Verbal forms, whose parameters were never
# published. Everything computed here comes from a **simulated** test with his design: 85 and 90
# items, a 40-item external anchor, 2,686 and 2,665 examinees, formula scores, and a scale with a
# standard deviation of 106. It was not fitted to his tables. Columns marked *Lord* are his, as
# printed, and columns marked *sim.* are ours. Only their pattern can be expected to agree. Near the
# end, a second simulated test is **fitted** to his Table 1, and its columns are marked *fitted*.

# %%
import numpy as np
import pandas as pd
from scipy.optimize import brentq

import equate as eq
from equate.papers import lord_fit
from equate.teaching import checked_answer

study = eq.lord_study(rng=1982)
[(form.name, len(form)) for form in (study.new, study.old)]

# %% [markdown]
# ## Equating without a link
#
# Group 1 takes test X and the anchor W. Group 2 takes test Y and W. Each group is calibrated on a
# scale of its own. Write $T$ for a test characteristic curve. Lord converts a true score $\xi$ on X
# to a true score $\omega$ on the anchor, and that to a true score $\eta$ on Y. He uses four curves,
# and never rescales an item:
#
# $$\xi = T_X(\theta_1), \qquad \omega = T_{W1}(\theta_1) = T_{W2}(\theta_2), \qquad
#   \eta = T_Y(\theta_2). \tag{1}$$
#
# Here are these steps for a number-right score of 50.

# %%
X, W1 = study.new.select(study.new.items[:85]), study.new.select(study.new.items[85:])
Y, W2 = study.old.select(study.old.items[:90]), study.old.select(study.old.items[90:])


def ability(form, score):
    return brentq(lambda theta: form.expected_score(theta)[0] - score, -6, 6)


theta_1 = ability(X, 50)
(omega,) = W1.expected_score(theta_1)
theta_2 = ability(W2, omega)
(eta,) = Y.expected_score(theta_2)
print(f"xi = 50, omega = {omega:.3f}, eta = {eta:.3f}")

# %% [markdown]
# ## The error
#
# Let $t$ be any item parameter, and let a prime be a derivative in $\theta$. Differentiating
# Equation 1 gives four cases, for a parameter of Y, of W in group 2, of W in group 1, and of X
# (Lord's Equations 11 and 19 to 21):
#
# $$\frac{\partial\eta}{\partial t} =
#   \frac{\partial T_Y}{\partial t}, \qquad
#   -\frac{T_Y'}{T_{W2}'}\frac{\partial T_{W2}}{\partial t}, \qquad
#   \frac{T_Y'}{T_{W2}'}\frac{\partial T_{W1}}{\partial t}, \qquad
#   -\frac{T_Y'}{T_{W2}'}\frac{T_{W1}'}{T_X'}\frac{\partial T_X}{\partial t}. \tag{2}$$
#
# The abilities are known only as the solutions of equations, so this is implicit differentiation,
# which [lesson 22](22_standard_errors.ipynb) teaches. For a 3PL item, let
# $s = (P - c)/(1 - c)$ be its logistic part, and $u = D(1 - c)\,s\,(1 - s)$. Then $P' = au$, and
# its derivatives in $a$, $b$ and $c$ are $(\theta - b)\,u$, $-au$ and $1 - s$.


# %%
def derivatives(form, theta):
    """T', and the derivatives of T in a, b and c, with one row an item."""
    D, a, b, c = form.to_frame()[["scaling", "a", "b", "c"]].to_numpy().T
    s = 1 / (1 + np.exp(-D * a * (theta - b)))
    u = D * (1 - c) * s * (1 - s)
    return np.sum(a * u), np.column_stack([(theta - b) * u, -a * u, 1 - s])


slope_X, in_X = derivatives(X, theta_1)
slope_W1, in_W1 = derivatives(W1, theta_1)
slope_W2, in_W2 = derivatives(W2, theta_2)
slope_Y, in_Y = derivatives(Y, theta_2)

eta_in_Y = in_Y
eta_in_W2 = -slope_Y / slope_W2 * in_W2
eta_in_W1 = slope_Y / slope_W2 * in_W1
eta_in_X = -slope_Y / slope_W2 * slope_W1 / slope_X * in_X

# %% [markdown]
# If the abilities are treated as known, estimates for different items are independent, and an
# item's covariance matrix $\Sigma_g$ is the inverse of its information matrix. `with_sample`
# supplies it under `known_abilities=True`, and our forms already carry it.
#
# With $\nabla_g$ for the derivatives in item $g$'s parameters, Lord's Equation 25 is
#
# $$\operatorname{Var}\hat\eta \approx \sum_g (\nabla_g\eta)^\top\,\Sigma_g\,(\nabla_g\eta).
#   \tag{3}$$
#
# We add it up separately for X, for W in each group, and for Y.


# %%
def equation_25(form, gradients):
    covariance, variance = form.covariance, 0
    for id, gradient in zip(form.items, gradients, strict=True):
        own = [f"{id}:a", f"{id}:b", f"{id}:c"]
        variance += gradient @ covariance.loc[own, own].to_numpy() @ gradient
    return variance


by_hand = {
    "x": equation_25(X, eta_in_X),
    "w_new": equation_25(W1, eta_in_W1),
    "w_old": equation_25(W2, eta_in_W2),
    "y": equation_25(Y, eta_in_Y),
}
se = np.sqrt(sum(by_hand.values()))
print(*(f"{source}: {variance:.4f}" for source, variance in by_hand.items()), sep=", ")
print(f"standard error: {se:.4f}")

# %% [markdown]
# `eq.lord` computes Equations 1 to 3 for any scores and any item model. It agrees in each part.

# %%
at_50 = eq.lord(study.new, to=study.old, scores=50)
assert np.isclose(at_50.equated[0], eta) and np.isclose(at_50.se[0], se)
assert all(np.isclose(at_50.sources[source][0], by_hand[source]) for source in by_hand)
at_50

# %% alt="Variance by score, stacked by source: least in the middle, and mostly from the anchor."
anchor_share = (at_50.sources["w_new"] + at_50.sources["w_old"])[0] / at_50.se[0] ** 2
assert anchor_share > 0.6
ax = eq.lord(study.new, to=study.old, scores=np.arange(18, 86)).plot(show="sources")

# %% [markdown]
# The anchor is the shortest test and is estimated twice, so most of the variance comes from it.
#
# ## Table 1: IRT and linear equating
#
# From here on, scores on X are formula scores (right minus a quarter of wrong) and equated scores
# are on the reported scale. Both are linear in the number right, so they only multiply the standard
# error by a constant. The linear method is Tucker's, on the simulated responses. Our scale's mean
# of 450 is arbitrary, and our two forms do not differ in the same way as his, so compare the
# standard errors and not the scale scores.

# %%
study.table(1)

# %% alt="Errors of IRT and linear equating, Lord's and simulated: all are least in the middle."
ax = study.table(1).plot()

# %% [markdown]
# Lord reports three things about this curve. The error is least in the middle, and rises sharply
# towards the chance score. It rises towards the top too, and then falls to zero at a perfect
# score, which always equates to a perfect score. And except at the very top it is larger than the
# error of linear equating.

# %%
irt, linear = study.equating("IRT"), study.equating("linear")
error = pd.Series(irt.scaled_se, index=irt.score).dropna()
middle = error.loc[10:70]

assert 30 < error.iloc[:-1].idxmin() < 55
assert error.iloc[0] > 3 * middle.min()
assert error.loc[70:].max() > 1.5 * middle.min()
assert error.loc[85] == 0
assert (middle > pd.Series(linear.scaled_se, index=linear.score).loc[10:70]).mean() > 0.95
print(f"least: {middle.min():.1f} scale points, at a formula score of {middle.idxmin():g}")

# %% [markdown]
# All three hold on the simulated test. One detail differs: his curve has already turned down at a
# score of 84, and ours falls only over the last point. Either way the error is small beside the
# standard error of measurement, which he gives as 31 scale points.
#
# ## Figures 1 and 2
#
# These are the two conversions, each with a band of two standard errors. On a scale of 600 points
# the bands are thin. Below the lowest true score the IRT conversion continues as a straight line,
# which has no standard error.

# %% alt="The linear conversion from formula score to scale score: a line with a very thin band."
ax = linear.plot(show="conversion")
title = ax.set_title("Figure 1 (simulated): linear equating", loc="left")

# %% alt="The IRT conversion: a curve that flattens at low scores, where its thin band widens."
ax = irt.plot(show="conversion")
title = ax.set_title("Figure 2 (simulated): IRT equating", loc="left")

# %% [markdown]
# ## Table 2: IRT and equipercentile equating
#
# The equipercentile method is chained through the anchor, without smoothing, so its error is
# jagged.

# %%
study.table(2)

# %% alt="Equipercentile errors are jagged and mostly above the IRT errors; Lord's soar at the top."
table = study.table(2).to_frame().set_index("score")
ratio = table["equipercentile SE: sim."] / table["IRT SE: sim."]
assert (ratio[ratio.index > 0] > 1).all()
assert ratio.loc[-3.75] < 1
ax = study.table(2).plot()

# %% [markdown]
# As in his table, IRT has the smaller error at every listed score but the negative one. His
# equipercentile errors of 10 to 16 points at the top do not reappear. We return to them below.
#
# ## Table 3: half the anchor
#
# Lord dropped every other anchor item. Our item parameters are the true ones, so the equating
# itself stays exactly the same and only its error changes.

# %%
study.table(3)

# %% [markdown]
# He concludes that halving the anchor multiplies the least error by about $\sqrt 2$. If a share
# $w$ of the variance comes from the anchor and that part doubles, the factor is
#
# $$\sqrt{1 + w} \le \sqrt 2. \tag{4}$$
#
# So the factor is $\sqrt 2$ on average only if X and Y add no error. In any one test it also
# depends on which items are dropped. Here are twenty simulated tests.


# %%
def halving_factor(seed):
    test = eq.lord_study(rng=seed)
    short, long = (test.equating(length, 40).se[0] for length in ("20 items", "40 items"))
    return short / long


factors = pd.Series([halving_factor(seed) for seed in range(20)])
assert abs(factors.mean() - np.sqrt(1 + anchor_share)) < 0.08
assert 1.25 < factors.mean() < np.sqrt(2)
factors.agg(["min", "mean", "max"]).round(2)

# %% [markdown]
# His own Table 3 gives $2.7 / 2.0 = 1.35$.
#
# ## A test fitted to Table 1
#
# Our guess at a verbal test gives 3.7 where he prints 7.0. Is the method at fault, or the guess?
# To find out, describe a test by ten numbers: one slope and one guessing value for all items, the
# mean and standard deviation of the difficulties in X, Y and W, and the scale's slope and
# intercept. His lowest true score fixes the guessing value. The other nine are fitted, by least
# squares, to the IRT columns of Table 1 alone. `lord_fit.fit()` repeats the fit.

# %%
fit = lord_fit.FITTED
print(f"every item: a = {fit.a:.2f}, c = {lord_fit.GUESSING:.2f}")
print(f"the scale: slope {fit.scale_slope:.2f}, intercept {fit.scale_intercept:.2f}")
difficulties = [(fit.x_mean, fit.x_sd), (fit.y_mean, fit.y_sd), (fit.w_mean, fit.w_sd)]
pd.DataFrame(difficulties, index=["X", "Y", "W"], columns=["mean of b", "SD of b"]).round(2)

# %% alt="The fitted test's IRT errors follow Lord's; the first test's are too small at low scores."
fitted = eq.lord_study(fitted=True)
ax = fitted.table(1, beside=study).plot()

# %% [markdown]
# The fitted items are flatter than we guessed, with a slope of 0.61 against about 0.85. The IRT
# errors now follow his, but we fitted them, so that proves little. The IRT column of Table 2 and
# the 40-item column of Table 3 are the same curve at other scores. The real test is the 20-item
# anchor, which the fit never saw.

# %%
fitted.table(3, beside=study)


# %%
def ratios(number, method):
    """The fitted test's standard errors over Lord's."""
    table = fitted.table(number).to_frame().set_index("score")
    return table[f"{method} SE: fitted"] / table[f"{method} SE: Lord"]


columns = [(1, "IRT"), (2, "IRT"), (3, "40 items"), (3, "20 items")]
found = pd.DataFrame({f"Table {n}, {method}": ratios(n, method) for n, method in columns})
assert (abs(found - 1) > 0.15).sum().tolist() == [0, 0, 0, 1]
found.agg(["min", "max"]).T.round(2)

# %% [markdown]
# Every error is within 15% of his but one: with 20 anchors, at a score of 0, ours is 28% too
# large. So his formula and a plausible test do give his figures. That does not make this test the
# SAT. Other numbers fit about as well, and its lowest scale score in Table 1 is 28 points too high.
#
# ## His equipercentile errors
#
# Do his errors of 10 to 16 points at the top appear now? An unsmoothed equipercentile error divides
# by the frequency of a single score, so one sample says little. Draw 40 from the fitted groups.
#
# Then draw 40 from weaker and more alike groups. He gives two reasons to: his scale's standard
# deviation is 106 where the fitted test's is about 120, and his linear error is least near a score
# of 35, where the fitted test's mean is near 40.

# %%
as_fitted = fitted.equipercentile_errors(40)
thinner = fitted.equipercentile_errors(40, mean=-0.25, sd=0.85)
errors = pd.DataFrame(
    {
        "Lord": fitted.table(2).to_frame().set_index("score")["equipercentile SE: Lord"],
        "as fitted: median": as_fitted.median(),
        "as fitted: largest": as_fitted.max(),
        "weaker: median": thinner.median(),
        "weaker: largest": thinner.max(),
    }
)
assert errors.loc[70.6, "as fitted: median"] < errors.loc[70.6, "Lord"] / 2
assert errors.loc[70.6, "weaker: median"] < errors.loc[70.6, "Lord"]
assert errors.loc[70.6, "weaker: largest"] > errors.loc[70.6, "Lord"]
errors.head(7).round(1)

# %% [markdown]
# As fitted, the test predicts his errors in the middle of the scale, and less than half of his at
# 64.75 and 70.6. With fewer examinees at the top the typical error grows, and some samples reach
# his. A thin upper tail and the luck of one sample could therefore produce them. We chose those
# groups after seeing Table 2, so this is an explanation and not a prediction.
#
# ## Explore
#
# Change the anchor's length, the sample sizes and the difference between the groups.
# [Simulation](13_simulation.ipynb) asks how much error is missed by treating the abilities as
# known.

# %% alt="An explorer: Lord's standard error by score, its four sources, and the conversion's band."
eq.explore_error()

# %% [markdown]
# ## Exercises
#
# **1.** How many examinees per group would halve the standard error at a score of 50, compared with
# 2,000?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Four times as many, 8,000. The standard error falls from 0.362 to 0.181."""

    def error(n):
        new, old = (form.with_sample(n=n, known_abilities=True) for form in (study.new, study.old))
        return eq.lord(new, to=old, scores=50).se[0]

    n = 4 * 2000
    assert np.isclose(error(n), error(2000) / 2)
    return n, error(2000), error(n)


# %% [markdown]
# **2.** The old form was calibrated years ago, and only the new sample can grow. With an
# unlimited new sample, roughly what share of the variance at a score of 50 remains?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """About half, 48%: the part that comes from the old group's anchor and from Y."""
    exact = study.new.with_sample(n=1e12, known_abilities=True)
    unlimited = eq.lord(exact, to=study.old, scores=50).se[0] ** 2
    assert np.isclose(unlimited, at_50.sources["w_old"][0] + at_50.sources["y"][0])
    return 100 * unlimited / at_50.se[0] ** 2


# %% [markdown]
# **3.** Equate through a Haebara link, with the anchor still external. Is the standard error at
# a score of 50 within a fifth of Lord's?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """Yes. It is 0.27, and Lord's is 0.31."""
    linked = eq.link(study.new, to=study.old).true_score(50, anchor="external")
    assert np.isclose(linked.equated[0], eta)
    assert abs(linked.se[0] / at_50.se[0] - 1) < 0.2
    return linked.se[0], at_50.se[0]


# %% [markdown]
# Next: [Planning an anchor](11_planning.ipynb)
