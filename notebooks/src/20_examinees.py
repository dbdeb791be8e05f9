# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What a link does to an examinee
#
# A link is two numbers, but it ends in somebody's score report. You will carry one examinee's
# ability to the old scale, tell the error of measurement from the error of linking, and see what
# a small change in the link does to a pass rate.
#
# The data are **simulated**: two 2PL forms of 30 items, 12 of them common, each calibrated on
# 1,000 examinees. The true link has a slope of 1.15 and an intercept of 0.3.

# %%
import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

true_new, true_old = eq.examples.simulated_pair("2pl")
responses = eq.simulate(true_new, n=1000, rng=1)
new = eq.calibrate(responses, model="2pl").form
old = eq.calibrate(eq.simulate(true_old, n=1000, rng=2), model="2pl").form
link = eq.link(new, to=old)
round(link.slope, 2), round(link.intercept, 2)

# %% [markdown]
# ## One examinee
#
# The responses give an estimate $\hat\theta$ on the new form's scale, and the link reports it as
# $S\hat\theta + I$. Two errors come with that. Other responses would give another $\hat\theta$:
# that is the **measurement error**. Other calibration samples would give other constants: that is
# the **linking error**,
#
# $$\sqrt{\hat\theta^2 \sigma_S^2 + 2\hat\theta\, \sigma_{SI} + \sigma_I^2}. \tag{1}$$

# %%
found = eq.abilities(responses, link)
found.to_frame().head().round(2)

# %% alt="Errors against ability: the measurement error is several times the linking error."
ax = found.plot()

# %% [markdown]
# For one person the measurement error is several times the linking error. It is smallest where
# the items give the most information.

# %% alt="The new form's information against ability, with its peak a little below an ability of 1."
ax = new.plot(show="information")

# %% [markdown]
# ## A group
#
# Measurement errors are independent from one examinee to the next, so they average away. The
# linking error is the same for everybody, and stays.

# %%
groups = [eq.abilities(eq.simulate(true_new, n=n, rng=3), link).group for n in (30, 1000, 30_000)]
pd.DataFrame(groups)[["n", "mean", "se_mean", "linking_se_mean"]].round(3)

# %% [markdown]
# For a class, the link hardly matters. For a country, it is nearly the whole error.
#
# ## A score report
#
# Many programmes report a line in θ, rounded and limited. A score of zero and a perfect score
# have no θ, and get the limits. In the table, `se` is the error of the conversion, and `csem` is
# how much one examinee's raw score varies.

# %%
scale = eq.Scale(slope=50, intercept=500, step=10, limits=(300, 700), of="theta")
table = link.true_score([0, 5, 10, 15, 20, 25, 30], scale=scale)
table.to_frame()[["score", "equated", "se", "theta", "csem", "reported"]].round(2)

# %% [markdown]
# ## A pass rate
#
# Suppose that 480 passes and 560 earns a distinction. Each cut becomes a lowest raw score on the
# new form, and so divides the new group. Now drop each anchor in turn.

# %%
levels = eq.influence(link, cut=[480, 560], cut_on="reported", scale=scale)
levels.to_frame().set_index("dropped").filter(regex="cut|share_under|share_from").round(2)

# %% [markdown]
# The exact cuts move by fractions of a point. Raw scores are whole, so a share moves by nothing,
# or else by everybody at one score. The cut for a distinction lies close to 21, and one anchor,
# W02, decides what about 4% of the group are awarded.

# %% [markdown]
# ## Exercises
#
# **1.** Which examinees have no maximum likelihood estimate? Does Warm's estimate have that gap?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """The 10 with every answer right or every answer wrong. Warm's estimate has no such gap."""
    extreme = responses.sum(axis=1).isin([0, 30]).to_numpy()
    assert (eq.abilities(responses, link, method="ml").finite == ~extreme).all()
    assert eq.abilities(responses, link, method="wle").finite.all()
    return extreme.sum()


# %% [markdown]
# **2.** The new group's SD on the old scale is the link's slope. Why is the SD of its EAP
# estimates smaller, and what restores it?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Their SD is 1.03. Adding the posterior variances gives 1.08, and the slope is 1.08.

    A posterior mean is drawn towards the prior's, and the posterior variances hold the rest.
    """
    restored = np.sqrt(found.group.sd**2 + np.mean(found.se**2))
    assert np.isclose(restored, link.slope, rtol=0.01)
    return found.group.sd, restored, link.slope


# %% [markdown]
# Next: [Lord's comparison today](21_lords_comparison.ipynb).
