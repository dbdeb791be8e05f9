# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Two published tests
#
# **This lesson needs published data** (72 kB). If they are missing, download them once: run
# `import equate; equate.datasets.fetch()` in a new cell.
#
# Real responses have no known truth, but they can be compared with other analyses. You will take
# Kolen and Brennan's Forms X and Y from responses to a conversion table, and then read the options
# of a science test, one of whose keys is in doubt. The first data set is `KB36` from the R package
# SNSequate. The second is `SAT12` from the TESTFACT manual, by way of Chalmers's R package mirt.

# %%
import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

x_responses, y_responses = eq.datasets.kb36()
x_responses.shape, y_responses.shape

# %% [markdown]
# ## Forms X and Y
#
# Each form has 36 items scored right or wrong, and every third item is common. We fit the 3PL to
# each group alone, and put the new Form X on the scale of the old Form Y:
#
# $$\theta_Y = S\,\theta_X + I. \tag{1}$$

# %%
x_fit = eq.calibrate(x_responses, model="3pl", D=1.7, progress=False)
y_fit = eq.calibrate(y_responses, model="3pl", D=1.7, progress=False)
link = eq.link(x_fit.form, to=y_fit.form)
assert len(link.anchors) == 12 and link.intercept < -5 * link.se_intercept
print(f"S = {link.slope:.2f} (SE {link.se_slope:.3f})")
print(f"I = {link.intercept:.2f} (SE {link.se_intercept:.3f})")

# %% [markdown]
# The group that took Form X is clearly the weaker. Here is the item that the 3PL fits worst.

# %% alt="Item V21: a flat 3PL curve, with the observed shares a little to either side of it."
ax = x_fit.plot()

# %% [markdown]
# The conversion comes with its error. The band is two standard errors wide on each side.

# %% alt="The conversion adds about half a point from a score of 12 to 35, with a band as wide."
ax = link.true_score().plot()

# %% [markdown]
# Kolen and Brennan print 3PL estimates for these forms, made with another program. Linked in the
# same way, they give nearly the same conversion.

# %%
their_x, their_y = eq.datasets.kolen_brennan()
scores = [12, 16, 20, 24, 28, 32]
table = link.true_score(scores).to_frame()[["score", "equated", "se"]]
table["from their estimates"] = eq.link(their_x, to=their_y).true_score(scores).equated
assert ((table.equated - table["from their estimates"]).abs() < table.se).all()
table.round(2)

# %% [markdown]
# The standard errors rest on a linear approximation. The bootstrap does not: it resamples both
# groups and repeats everything. With 100 replications its own error is about 7%.


# %%
def conversion(new, to):
    return eq.link(new, to=to).true_score(scores)


boot = eq.bootstrap(x_fit, to=y_fit, statistic=conversion, replications=100, rng=1, progress=False)
assert not boot.failures and np.allclose(boot.se, table.se, rtol=0.2)
pd.DataFrame({"score": scores, "formula": table.se, "bootstrap": boot.se}).round(2)

# %% [markdown]
# ## A science test, option by option
#
# SAT12 holds the options that 600 examinees chose on 32 items. We fit the nominal and the
# multiple-choice model, both in a normal population so that their likelihoods compare.

# %%
responses, key = eq.datasets.sat12()
nominal = eq.calibrate(responses, model="nrm", key=key, shape="normal", progress=False)
multiple_choice = eq.calibrate(responses, model="mcm", key=key, shape="normal", progress=False)
assert nominal.suspect_keys == multiple_choice.suspect_keys == {"Item.32": 3}
print(*nominal.notes, sep="\n")

# %% [markdown]
# The plot shows the doubtful item. Option 3 is the most popular, and able examinees choose it
# more. The keyed option 5 rises only among the very ablest.

# %% alt="Item 32: option 3 is the most popular, and the keyed option 5 rises only at the top."
ax = multiple_choice.plot()

# %% [markdown]
# Statistics cannot say which option is right; only someone who reads the item can. So the key
# stays as it was given.
#
# The multiple-choice model spends six more parameters on each item. Akaike's criterion,
#
# $$\mathrm{AIC} = -2\,\ell + 2\,p, \tag{2}$$
#
# weighs the log-likelihood $\ell$ against the number of parameters $p$: each extra parameter must
# raise $\ell$ by more than 1. It is only a rough guide here, because a parameter with a prior is
# not wholly free and should count for less.

# %%
gain = multiple_choice.log_likelihood - nominal.log_likelihood
assert 0 < gain < 6 * 32
print(f"gain in log-likelihood: {gain:.0f}, for {6 * 32} more parameters")

# %% [markdown]
# With 600 examinees the gain is too small, and AIC prefers the nominal model.
#
# ## Exercises
#
# **1.** Change the key of item 32 to option 3. Is any key still in doubt, and does the nominal
# model's likelihood change?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """No key is in doubt. The log-likelihood changes by 0.00, because the key only scores."""
    rekeyed = eq.calibrate(responses, model="nrm", key=key | {"Item.32": 3}, shape="normal")
    assert not rekeyed.suspect_keys
    return abs(rekeyed.log_likelihood - nominal.log_likelihood)


# %% [markdown]
# **2.** Fit Forms X and Y with `prior=None`. The likelihood must rise. How far does the conversion
# move, in standard errors?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """By 0.1 of a standard error at most."""
    plain_x = eq.calibrate(x_responses, model="3pl", prior=None, progress=False)
    plain_y = eq.calibrate(y_responses, model="3pl", prior=None, progress=False)
    assert plain_x.log_likelihood > x_fit.log_likelihood
    moved = conversion(plain_x.form, to=plain_y.form).equated - table.equated
    return (moved.abs() / table.se).max()


# %% [markdown]
# Next: [Defending a link](15_defending_a_link.ipynb)
