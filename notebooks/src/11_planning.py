# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Planning an anchor
#
# Lord's standard error needs item parameters and sample sizes, but no responses. So we can have it
# *before* anyone is tested. This lesson teaches how to choose the anchor's length and the number
# of examinees for a given precision, and why neither can wholly replace the other.
#
# We plan a simulated 3PL test. Each form has 40 scored items and an external anchor of 20. In
# practice the parameters would come from pretesting or from an item bank.

# %%
import numpy as np

import equate as eq
from equate.teaching import checked_answer

new, old = eq.examples.simulated_pair("3pl", items=60, anchors=20)

# %% [markdown]
# ## Precision where it matters
#
# The error differs from score to score, so plan for the score at which decisions are made. Ours is
# a pass mark of 24. `with_sample` gives a form the covariance that its estimates would have with
# so many examinees. We take Lord's, in which their abilities count as known.


# %%
def at_the_pass_mark(new, old, n):
    new, old = (form.with_sample(n=n, known_abilities=True) for form in (new, old))
    return eq.lord(new, to=old, scores=[24])


present = at_the_pass_mark(new, old, n=2000)

assert round(present.se[0], 2) == 0.25
present

# %% [markdown]
# With 2,000 examinees per group, the standard error is a quarter of a point. The last four columns
# are the variance from the four sets of estimates: test X, the anchor W in each group, and test Y.
#
# $$\operatorname{SE}^2 = V_X + V_{W,\text{new}} + V_{W,\text{old}} + V_Y. \tag{1}$$
#
# The anchor is a third of each booklet, and causes 70% of the variance.

# %%
from_anchor = (present.sources["w_new"] + present.sources["w_old"])[0]
from_tests = (present.sources["x"] + present.sources["y"])[0]

assert round(from_anchor / (from_anchor + from_tests), 1) == 0.7

# %% [markdown]
# ## More examinees
#
# Information adds up over examinees, so every term of Equation 1 falls as $1/n$. To halve the
# error takes four times the sample:
#
# $$\operatorname{SE}(n) = \operatorname{SE}(n_0)\, \sqrt{n_0 / n}. \tag{2}$$

# %%
assert np.isclose(at_the_pass_mark(new, old, n=8000).se[0], present.se[0] / 2)

# %% [markdown]
# ## More anchor items
#
# The errors of the anchor items average out, so an anchor $r$ times as long, made of parallel
# items, divides the two anchor terms by $r$. It leaves the other two alone:
#
# $$\operatorname{SE}^2(r) = V_X + V_Y + \frac{V_{W,\text{new}} + V_{W,\text{old}}}{r}. \tag{3}$$
#
# `eq.resize_anchor` lengthens an anchor by repeating its items, or shortens it to items that cover
# the range of difficulty.

# %%
doubled = at_the_pass_mark(*eq.resize_anchor(new, to=old, length=40), n=2000)

assert np.isclose(doubled.se[0] ** 2, from_tests + from_anchor / 2)
print(f"20 anchors {present.se[0]:.3f}, 40 anchors {doubled.se[0]:.3f}")
print(f"an endless anchor {np.sqrt(from_tests):.3f}")

# %% [markdown]
# So a longer anchor has diminishing returns. The error approaches $\sqrt{V_X + V_Y}$, and only more
# examinees can lower that.
#
# ## Both at once
#
# `eq.plan` tabulates the error against both.

# %%
plan = eq.plan(new, to=old, score=24)
plan

# %% alt="The error against anchor length for four sample sizes: each curve falls, then levels off."
ax = plan.plot()

# %% [markdown]
# Say that we want a standard error of 0.2. We can keep the anchor and test more people, or keep
# the sample and lengthen the anchor.

# %%
examinees, items = plan.smallest_sample(0.2), plan.smallest_anchor(0.2, n=2000)

assert at_the_pass_mark(new, old, examinees).se[0] <= 0.2
assert at_the_pass_mark(new, old, examinees - 1).se[0] > 0.2
assert items <= 40
print(f"20 anchors and {examinees:,} a group, or {items} anchors and 2,000 a group")

# %% [markdown]
# ## What the plan leaves out
#
# - Lord's covariance treats the examinees' abilities as known. A real calibration does not know
#   them, so treat the plan as a guide, and check the design that you choose with
#   `with_sample(n=...)`, which allows for that.
# - It covers sampling error alone. An anchor that drifts, or that does not represent the test,
#   causes a bias which no sample size removes.
# - A short anchor's error depends on *which* items it holds, so the curves above are not smooth.
#
# ## Explore
#
# Find the pass mark in the pictures. Shrink one sample, and watch that group's two sources of
# variance take over. Then move the new group far below the old one: which end of the score range
# suffers?

# %% alt="An explorer: Lord's standard error by score, its four sources, and the conversion's band."
eq.explore_error(new, to=old)

# %% [markdown]
# ## Exercises
#
# **1.** Can any anchor give a standard error of 0.2 with 500 examinees per group? Answer with
# Equations 2 and 3, then ask `plan.smallest_anchor`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """No. Even an endless anchor leaves 0.27, so `smallest_anchor` refuses."""
    message = ""
    try:
        plan.smallest_anchor(0.2, n=500)
    except eq.EquateError as refusal:
        message = str(refusal)
    assert "The sample must be larger" in message
    return np.sqrt(from_tests * 2000 / 500)


# %% [markdown]
# **2.** You can afford 40,000 answers to anchor items in each group: 10 items for 4,000 examinees,
# 20 for 2,000, or 40 for 1,000. Which is best, and why?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """The first. The standard errors are 0.21, 0.25 and 0.28.

    More examinees also improve the estimates of X and Y, and more anchors do not.
    """
    options = eq.plan(new, to=old, score=24, anchor_length=[10, 20, 40], n=[4000, 2000, 1000])
    assert np.argmin(np.diag(options.se)) == 0
    return np.diag(options.se)


# %% [markdown]
# **3.** Lord's method uses only the anchor's total score curve. Plan for a Haebara link instead
# (`method="haebara"`). How many examinees does the target of 0.2 take now?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """2,143 a group, where Lord's method takes 3,030."""
    fewer = eq.plan(new, to=old, score=24, method="haebara").smallest_sample(0.2)
    assert fewer < examinees
    return fewer, examinees


# %% [markdown]
# Next: [From responses to scores](12_responses_to_scores.ipynb)
