# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Several forms
#
# **This lesson needs published data** (72 kB). If they are missing, download them once: run
# `import equate; equate.datasets.fetch()` in a new cell.
#
# A testing programme has many forms, and most share no item with the first. You will put six
# forms on one scale by chaining links, see why the errors of neighbouring links do not simply add,
# and then link all the forms at once.
#
# The data are Briggs and Weeks's six reading forms, from Weeks's R package plink. "Reading 4.1" is
# grade 4 in year 1. The estimates come with no covariance, so we **assume** 2,000 examinees per
# form and use Lord's covariance. The standard errors below illustrate the method, and are not those
# of the real programme.

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

forms = [form.with_sample(n=2000, known_abilities=True) for form in eq.datasets.reading()]
base, last = forms[0], forms[-1]

names = [form.name.removeprefix("Reading ") for form in forms]
common = [[len(set(one.items) & set(other.items)) for other in forms] for one in forms]
pd.DataFrame(common, index=names, columns=names)

# %% [markdown]
# ## A chain
#
# The table counts common items, and only neighbours have any. If $(S_2, I_2)$ takes form 2 to form
# 1, and $(S_1, I_1)$ takes form 1 to the base, then substituting one line into the other gives
#
# $$S = S_1 S_2, \qquad I = S_1 I_2 + I_1. \tag{1}$$

# %%
first, second = eq.link(forms[1], to=base), eq.link(forms[2], to=forms[1])
S, I = first.slope * second.slope, first.slope * second.intercept + first.intercept
print(f"S = {S:.4f}, I = {I:.4f}")

# %% [markdown]
# `chain` does this for every form.

# %%
chained = eq.chain(forms, to=base)
assert np.allclose([chained[2].slope, chained[2].intercept], [S, I])
chained

# %% [markdown]
# Each form was calibrated with its own group at mean 0 and standard deviation 1. So the intercept
# is that group's mean on the grade 3 scale, and the slope is its standard deviation. Ability grows
# from one grade to the next, and moves little between two years of the same grade. The error grows
# with every link.

# %% alt="The six groups' mean abilities on the base scale, rising by grade from 0 to about 1."
growth = np.diff(chained.intercept)
assert growth[::2].min() > 0.2 and np.abs(growth[1::2]).max() < 0.1
assert (np.diff(chained.se_intercept) > 0).all()
ax = chained.plot()

# %% [markdown]
# ## Links that share a form
#
# Form 1 is the new form of one link and the old form of the next, so its estimation error enters
# both. The links are therefore not independent, although the calibrations are. With $\gamma_f$ for
# the parameters of form $f$ and $\Sigma_f$ for their covariance,
#
# $$\operatorname{Cov}(S, I) = \sum_f J_f\, \Sigma_f\, J_f^\top, \qquad
#   J_f = \sum_{\text{links } k} \frac{\partial (S, I)}{\partial (S_k, I_k)}
#   \frac{\partial (S_k, I_k)}{\partial \gamma_f}. \tag{2}$$
#
# [Lesson 22](22_standard_errors.ipynb) derives the last factor, the Jacobian of one link.
#
# A form in two links has two terms in $J_f$, and they are added *before* they are squared. We can
# check the result without any derivative: draw each form's parameters from its covariance, and
# chain again. Some $c$ are so uncertain that a full-size draw would be negative, so we divide each
# random deviation by 100,000 and multiply the resulting spread by the same factor. That checks
# Equation 2. The study `studies/reading_forms.py` checks it with real calibrations.

# %%
rng = np.random.default_rng(16)
cholesky_factors = [np.linalg.cholesky(form.covariance.to_numpy()) for form in forms]


def drawn_intercept():
    drawn = [
        form.with_parameters(form.parameters + L @ rng.normal(size=len(L)) / 1e5)
        for form, L in zip(forms, cholesky_factors, strict=True)
    ]
    return eq.chain(drawn, to=drawn[0])[-1].intercept


spread = 1e5 * np.std([drawn_intercept() for _ in range(200)])
assert abs(spread / chained[last].se_intercept - 1) < 0.15
print(f"stated {chained[last].se_intercept:.3f}, spread of 200 draws {spread:.3f}")

# %% [markdown]
# When does the sharing matter? Not here: under Lord's covariance the items' errors are independent,
# and no item is an anchor in two links. But a marginal calibration fixes its sample's mean ability
# at 0, so the sampling error of that mean shifts all the form's items together. That shift enters
# one link with a plus sign and the next with a minus sign, and cancels.
#
# To see it we need real calibrations, so here are four **simulated** 2PL forms. They form a ring:
# the last one shares items with the first as well.

# %%
pool = eq.examples.simulated_form("2pl", 64, rng=3)
ring = []
for k, mean in enumerate([0.0, 0.3, 0.5, 0.4]):
    true = pool.select(np.roll(pool.items, -16 * k)[:24])
    responses = eq.simulate(true, n=2000, mean=mean, rng=k)
    fit = eq.calibrate(responses, model="2pl", progress=False)
    ring.append(replace(fit.form, name=f"simulated {k}"))

ring_chain = eq.chain(ring, to=ring[0])
added = np.sqrt(sum(link.se_intercept**2 for link in ring_chain.links))
assert added > 1.15 * ring_chain[3].se_intercept
print(f"Equation 2: {ring_chain[3].se_intercept:.3f}; adding the links' variances: {added:.3f}")

# %% [markdown]
# ## All the forms at once
#
# A ring offers two paths from the last form to the base, and they give two answers. `link_forms`
# gives every form $f$ its own $(S_f, I_f)$, with the base at $(1, 0)$, and minimises one sum over
# all the pairs that share items:
#
# $$Q = \sum_{(f, g)} M_{fg}\; Q_{fg}\!\left(\frac{S_f}{S_g},\ \frac{I_f - I_g}{S_g}\right).
#   \tag{3}$$
#
# $Q_{fg}$ is the criterion that `link` uses for that pair, a mean over $M_{fg}$ category curves.
# The true intercept is 0.4. Using both paths gives the smallest error.

# %%
routes = {
    "three links": ring_chain[3],
    "one link": eq.link(ring[3], to=ring[0]),
    "all at once": eq.link_forms(ring, to=ring[0])[3],
}
shown = ["slope", "intercept", "se_slope", "se_intercept"]
rows = [[getattr(route, column) for column in shown] for route in routes.values()]
table = pd.DataFrame(rows, index=list(routes), columns=shown)
assert table["se_intercept"].idxmin() == "all at once"
table.round(3)

# %% [markdown]
# The reading forms each have only one path to the base. Every term of Equation 3 can then reach its
# own minimum, so the joint link *is* the chain, errors included.

# %%
joint = eq.link_forms(forms, to=base)
assert np.allclose(joint.intercept, chained.intercept)
assert np.allclose(joint.se_intercept, chained.se_intercept)
joint

# %% [markdown]
# ## Scores across the chain
#
# Each entry of the result works like a link. Here are scores on the last form as true scores on the
# first, with errors from all six calibrations. Forms three grades apart are not interchangeable, so
# read this as a vertical scale and not as an equating.

# %%
joint[last].true_score([30, 45, 60, 75]).to_frame()[["score", "equated", "se"]].round(2)

# %% [markdown]
# ## Exercises
#
# **1.** Which base gives the smallest worst-case standard error of an intercept?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """One in the middle, with 0.042. The first form has 0.058.

    From the middle, no form is more than three links away.
    """
    worst = [eq.chain(forms, to=form).se_intercept.max() for form in forms]
    assert np.argmin(worst) in (2, 3)
    return min(worst), worst[0]


# %% [markdown]
# **2.** The default criterion is symmetric. Show that chaining the other way, onto the last form,
# gives exactly the inverse line.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Upwards S = 0.987 and I = 0.991, and downwards S = 1.013 and I = -1.004."""
    up, down = chained[last], eq.chain(forms, to=last)[base]
    assert np.allclose([down.slope, down.intercept], [1 / up.slope, -up.intercept / up.slope])
    return up.slope, up.intercept, down.slope, down.intercept


# %% [markdown]
# **3.** In each link of the chain, drop the anchor with the largest misfit. Chain the new links
# with `chain_links`. Does the growth from first to last move by more than its standard error?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """Yes, a little more: by 0.066, where the standard error is 0.058.

    The standard error counts examinees only, and these anchors disagree by more than sampling
    explains, as `eq.error_budget` shows for each link.
    """
    links = [
        eq.link(link.new, to=link.old, exclude=max(link.misfit, key=link.misfit.get))
        for link in chained.links
    ]
    moved = eq.chain_links(links, to=base)[last].intercept - chained[last].intercept
    assert 1 < moved / chained[last].se_intercept < 1.5
    assert all(eq.error_budget(link).anchors[1] > 0.01 for link in chained.links)
    return moved, chained[last].se_intercept


# %% [markdown]
# Next: [A new model](17_new_model.ipynb).
