# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From responses to scores
#
# So far the item parameters were given. This lesson starts one step earlier, from the options that
# examinees chose. You will fit the multiple-choice model, check the fit and the key, and carry the
# error of the estimates into a conversion table. All the data are **simulated**, so every estimate
# can be compared with the truth.

# %%
import numpy as np
from scipy.special import logsumexp

import equate as eq
from equate.teaching import checked_answer

true_new, true_old = eq.examples.simulated_pair("mcm", items=24, anchors=12)

# %% [markdown]
# ## Responses as they arrive
#
# Two groups of 3,000 each take one form. The new group is the abler and the more varied: the true
# link is $S = 1.15$, $I = 0.3$. We format the responses as a scanner would deliver them, with
# letters and an id column, and write each key as a string.


# %%
def answer_sheets(form, seed):
    letters = dict(enumerate("ABCD", start=1))
    sheets = eq.simulate(form, n=3000, rng=seed).map(letters.get)
    sheets.insert(0, "student", range(1001, 4001))
    return sheets, "".join(letters[form.item(id).key] for id in form.items)


new_sheets, new_key = answer_sheets(true_new, seed=1)
old_sheets, old_key = answer_sheets(true_old, seed=2)
print(new_sheets.iloc[:4, :10].to_string(index=False))

# %% [markdown]
# ## The marginal likelihood
#
# Abilities are unknown, so we average over them. If examinee $i$ chose option $x_{ij}$ of item $j$,
#
# $$\ell = \sum_i \log \sum_q w_q \prod_j P_{j x_{ij}}(\theta_q), \tag{1}$$
#
# where the points $\theta_q$ and weights $w_q$ stand for a standard normal population. That choice
# of population is what gives each calibration a scale of its own. `calibrate` maximises Equation 1,
# and tells you which columns it left out.

# %%
new_fit = eq.calibrate(new_sheets, model="mcm", key=new_key, progress=False)
old_fit = eq.calibrate(old_sheets, model="mcm", key=old_key, progress=False)
print(*new_fit.notes)

# %% [markdown]
# Equation 1 is short enough to check.


# %%
def log_likelihood(form, sheets):
    theta = np.linspace(-6, 6, 61)
    joint = -(theta**2) / 2 - logsumexp(-(theta**2) / 2)
    for id, P in form.probabilities(theta).items():
        joint = joint + np.log(P.T[sheets[id].map("ABCD".index).to_numpy(int)])
    return logsumexp(joint, axis=1).sum()


assert abs(log_likelihood(new_fit.form, new_sheets) - new_fit.log_likelihood) < 1e-6
print(f"log-likelihood {new_fit.log_likelihood:.0f}")

# %% [markdown]
# ## Does it fit?
#
# The dots are the shares of examinees who chose each option, in bands of ability. The curves level
# off on the left, where examinees guess. The nominal model cannot do that.

# %% alt="Item W03: the observed shares of its four options lie close to the fitted curves."
ax = new_fit.plot(item="W03")

# %% [markdown]
# ## Why there are priors
#
# An item with four options has 11 free parameters here, and several describe examinees so weak that
# the sample holds few of them. The plain likelihood often has no maximum: some slope can grow
# without bound, each time fitting a handful of examinees a little better. `calibrate` refuses such
# a fit.

# %%
message = ""
try:
    eq.calibrate(new_sheets, model="mcm", key=new_key, prior=None, progress=False)
except eq.EquateError as refusal:
    message = str(refusal)
assert "did not converge at item" in message

# %% [markdown]
# So by default it maximises $\ell$ plus the log of a weak prior. The prior also holds the latent
# "don't know" category's slope $a_0$ below every option's, so that the two cannot trade places.

# %%
slopes = new_fit.form.to_frame()[["a0", "a1", "a2", "a3", "a4"]]
assert (slopes.idxmin(axis=1) == "a0").all()

# %% [markdown]
# Single parameters stay uncertain, yet the curves are well known where the examinees are. A link
# needs only the curves.

# %%
theta = np.linspace(-1.5, 1.5, 13)
fitted, true = new_fit.form.probabilities(theta), true_new.probabilities(theta)
in_curves = np.mean([np.abs(fitted[id] - true[id]) for id in true])
in_parameters = np.mean(np.abs(new_fit.form.parameters - true_new.parameters))
assert in_curves < 0.015 < 0.1 < in_parameters
print(f"mean error: {in_parameters:.2f} in a parameter, {in_curves:.2f} in a probability")

# %% [markdown]
# ## The error of the estimates
#
# Let $H$ be minus the Hessian of what was maximised, and $s_i$ the gradient of examinee $i$'s term
# in Equation 1. In another sample the $s_i$ would change and the prior would not. So the sampling
# covariance of the estimates is the sandwich estimator
#
# $$\Sigma = H^{-1} \Big( \sum_i (s_i - \bar s)(s_i - \bar s)^\top \Big) H^{-1}. \tag{2}$$
#
# Without a prior this estimates the same thing as $H^{-1}$. With one, $H^{-1}$ would be the
# posterior covariance, which also includes the prior's uncertainty. An equating error is a sampling
# error, so it needs Equation 2. The form carries $\Sigma$ into the link, as
# [lesson 22](22_standard_errors.ipynb) shows.

# %%
link = eq.link(new_fit.form, to=old_fit.form)
assert abs(link.slope - 1.15) < 2 * link.se_slope
assert abs(link.intercept - 0.3) < 2 * link.se_intercept
print(f"S = {link.slope:.2f} (SE {link.se_slope:.2f})")
print(f"I = {link.intercept:.2f} (SE {link.se_intercept:.2f})")

# %% [markdown]
# And from the link it goes into the conversion table, here beside the true conversion.

# %%
scores = [9, 12, 15, 18, 21]
table = link.true_score(scores).to_frame()[["score", "equated", "se"]]
table["truth"] = eq.link(true_new, to=true_old).true_score(scores).equated
assert ((table.equated - table.truth).abs() < 3 * table.se).all()
table.round(2)

# %% [markdown]
# ## A wrong key
#
# A mistake in the key leaves the fitted curves much as they were, but it changes the scores.
# `calibrate` reports an item if some other option correlates clearly better than the key with the
# score on the other items.

# %%
wrong_key = {id: "ABCD"[true_new.item(id).key - 1] for id in true_new.items}
wrong_key["X05"] = "A" if wrong_key["X05"] != "A" else "B"
checked = eq.calibrate(new_sheets, model="nrm", key=wrong_key, shape="normal", progress=False)
assert checked.suspect_keys == {"X05": true_new.item("X05").key}
print(checked.notes[-1])

# %% [markdown]
# ## Exercises
#
# **1.** Give the same sheets and keys to `model="3pl"`, which first scores them right or wrong.
# Does the link agree with the one above, to within two standard errors?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Yes. It has S = 1.14 (SE 0.06) and I = 0.27 (SE 0.04)."""
    new_3pl = eq.calibrate(new_sheets, model="3pl", key=new_key, progress=False).form
    old_3pl = eq.calibrate(old_sheets, model="3pl", key=old_key, progress=False).form
    scored = eq.link(new_3pl, to=old_3pl)
    assert abs(scored.slope - link.slope) < 2 * scored.se_slope
    assert abs(scored.intercept - link.intercept) < 2 * scored.se_intercept
    return scored.slope, scored.se_slope, scored.intercept, scored.se_intercept


# %% [markdown]
# **2.** Write `"*"` for an omission into a few cells. What does `calibrate` say, and which keyword
# makes it go on?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """It refuses the unknown code. With `omitted="*"` it goes on, with all 3,000 examinees."""
    starred, message = new_sheets.copy(), ""
    starred.loc[:20, "X01"] = "*"
    try:
        eq.calibrate(starred, model="nrm", key=new_key)
    except eq.EquateError as refusal:
        message = str(refusal)
    assert "item X01: unknown code *" in message
    return eq.calibrate(starred, "nrm", key=new_key, omitted="*", progress=False).examinees


# %% [markdown]
# **3.** Calibrate the first 750 examinees of each group. By what factor do you expect the slope's
# standard error to grow?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """A quarter of the examinees should double it. Here the factor is 1.8."""
    few_new = eq.calibrate(new_sheets[:750], model="mcm", key=new_key, progress=False).form
    few_old = eq.calibrate(old_sheets[:750], model="mcm", key=old_key, progress=False).form
    factor = eq.link(few_new, to=few_old).se_slope / link.se_slope
    assert 1.5 < factor < 2.5
    return factor


# %% [markdown]
# Next: [Are the standard errors right?](13_simulation.ipynb)
