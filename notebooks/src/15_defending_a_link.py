# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Defending a link
#
# A link gives two numbers, and a reviewer will ask four questions about them. Did an anchor change
# between the two administrations? Does the result depend on one anchor? Would another method have
# given other scores? How large is the error, all told? You will answer each one for a **simulated**
# pair of forms in which we know what went wrong, and then write the report.
#
# Each form has 30 3PL items, 12 of them in common, and 2,000 examinees. The true link is
# $S = 1.15$, $I = 0.3$. But the anchor W05 has leaked: for the new group it is easier by 0.5.

# %%
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import chi2

import equate as eq
from equate.teaching import checked_answer, with_drift

true_new, true_old = eq.examples.simulated_pair("3pl")


def calibrated(form, rng):
    fit = eq.calibrate(eq.simulate(form, n=2000, rng=rng), model="3pl", progress=False)
    return replace(fit.form, name=form.name)


new, old = calibrated(with_drift(true_new, "W05", -0.5), rng=1), calibrated(true_old, rng=2)
link = eq.link(new, to=old)
link

# %% [markdown]
# ## Has an anchor drifted?
#
# Every anchor misfits a little, because its parameters are estimates. We need to know how much
# misfit sampling explains.
#
# It is tempting to compare $a$, $b$ and $c$. But a 3PL item can offset a change in $b$ by a change
# in $c$ and hardly move its curve, so those estimates have wide, skewed distributions. The curve is
# determined far better. We reduce the gap between the two curves of anchor $j$ to two numbers, its
# mean and its trend in a normal population with standard scores $z_q$ and weights $w_q$:
#
# $$r_j = \sum_q w_q \begin{pmatrix} 1 \\ z_q \end{pmatrix}
#   \left[P_j^{\text{new}}\!\left(\frac{\theta_q - I}{S}\right)
#   - P_j^{\text{old}}(\theta_q)\right]. \tag{1}$$
#
# The population lies midway between the groups, where both calibrations have examinees:
# $\theta_q = I/2 + \sqrt{S}\, z_q$.

# %%
z = np.linspace(-4, 4, 41)
w = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
new_anchors, old_anchors = new.select(link.anchors), old.select(link.anchors)


def gap(new, old, id="W05"):
    """Link the forms, and then compute Equation 1."""
    found = eq.link(new, to=old)
    S, I = found.slope, found.intercept
    theta = I / 2 + np.sqrt(S) * z
    difference = new.probabilities((theta - I) / S)[id] - old.probabilities(theta)[id]
    return np.array([w, w * z]) @ difference[:, 1]


r = gap(new_anchors, old_anchors)
print(f"W05: mean {r[0]:.4f}, trend {r[1]:.4f}")

# %% [markdown]
# Now $r_j$ depends on the item estimates in two ways: through the anchor's own curves, and through
# $S$ and $I$, which this anchor helped to set. Let $J$ be the Jacobian of $r_j$ in one form's
# estimates, counting both ways, and $\Sigma$ the covariance of those estimates. The Wald statistic
# is
#
# $$W_j = r_j^\top \left(J_{\text{new}} \Sigma_{\text{new}} J_{\text{new}}^\top
#   + J_{\text{old}} \Sigma_{\text{old}} J_{\text{old}}^\top\right)^{-1} r_j. \tag{2}$$
#
# Without drift it follows $\chi^2_2$. The plainest way to get $J$ is to nudge each estimate in
# turn. Since `gap` links the forms anew, that counts both ways.


# %%
def variance_from(form, statistic, step=1e-4):
    """J Σ J' for one form, with J by central differences."""
    columns = []
    for nudge in step * np.eye(len(form.parameters)):
        up, down = (form.with_parameters(form.parameters + move) for move in (nudge, -nudge))
        columns.append((statistic(up) - statistic(down)) / (2 * step))
    J = np.column_stack(columns)
    return J @ form.covariance.to_numpy() @ J.T


from_new = variance_from(new_anchors, lambda nudged: gap(nudged, old_anchors))
from_old = variance_from(old_anchors, lambda nudged: gap(new_anchors, nudged))
W = r @ np.linalg.solve(from_new + from_old, r)
print(f"W = {W:.1f}, where 5% of sound anchors exceed {chi2.isf(0.05, df=2):.1f}")

# %% [markdown]
# `eq.drift` tests every anchor. It gets $J$ without linking again, by the implicit function theorem
# of [lesson 22](22_standard_errors.ipynb), and finds the same $W$. Twelve tests at 5% would raise
# a false alarm in almost half of all links with no drift, so the verdict uses Holm's corrected $p$.

# %%
drift = eq.drift(link)
row = drift.anchor.index("W05")
assert np.allclose([drift.shift[row], drift.statistic[row]], [r[0], W], rtol=1e-4)
assert drift.flagged[0] == "W05"
drift

# %% [markdown]
# `shift` is the first entry of Equation 1. It is positive for W05: at equal ability, more of the
# new group get it right. Most other shifts are negative, because W05 has pulled the link its way.

# %% alt="Each anchor's misfit: W05 is flagged, with nearly three times the misfit of the next."
assert (drift.shift < 0).sum() > 6
ax = drift.plot()

# %% [markdown]
# That can make a stable anchor seem to have drifted, so an anchor is flagged only if it still fails
# once the worse ones are set aside. `stepwise=True` removes them one at a time, and keeps the last
# link.

# %%
stepwise = eq.drift(link, stepwise=True)
purified = stepwise.link
assert stepwise.removed == ("W05",)
assert abs(purified.intercept - 0.3) < abs(link.intercept - 0.3)
print(f"removed {stepwise.removed}: I goes from {link.intercept:.3f} to {purified.intercept:.3f}")

# %% [markdown]
# A flag is a reason to read the item, and not yet a reason to drop it. The anchors must still
# represent the content of the test.
#
# ## Does it matter?
#
# Examinees get scores, not constants. Say that the pass mark on the old form is 20. `influence`
# drops each anchor in turn, and finds the score on the new form that equates to that cut.

# %%
influence = eq.influence(link, cut=20)
assert influence.labels[np.abs(influence.change).max(axis=1).argmax()] == "W05"
influence

# %% alt="The change in equated scores as each anchor is dropped: dropping W05 lowers them most."
ax = influence.plot()

# %% [markdown]
# Try it by hand. Click W05 to switch it off, and see whether the conversion table leaves the grey
# band of two standard errors. Then switch it on again, choose it as the drifting anchor, and undo
# the leak with a drift of 0.5.

# %% alt="An explorer: each anchor's misfit, beside the change in the table and its error band."
eq.explore_anchors(new, to=old)

# %% [markdown]
# ## Would another analyst agree?
#
# From here on we use the link without W05. `sensitivity` changes one setting at a time, and then
# tries the settings of other programs. The moment methods move the table most: they average the
# very parameters that the 3PL determines poorly.

# %% alt="The change in equated scores under other settings: mean/mean moves them most."
sensitivity = eq.sensitivity(purified, cut=20)
largest = sensitivity.to_frame().set_index("choice")["largest_change"].abs()
assert largest.idxmax() in ("mean-mean", "mean-sigma")
ax = sensitivity.plot()

# %% [markdown]
# ## How large is the error?
#
# The standard error of a link describes how it would vary with other examinees and the same
# anchors. Other anchors would give another link too. The jackknife measures that from the $n$
# estimates $\hat e_{(j)}$ that leave out one anchor each:
#
# $$V_{\text{jack}} = \frac{n - 1}{n} \sum_j \left(\hat e_{(j)} - \bar e\right)^2. \tag{3}$$
#
# But even perfect anchors disagree by their sampling error, so adding Equation 3 to the sampling
# variance would count that error twice. The delta method gives the value $V_0$ that Equation 3 has
# on average when nothing drifts, and `error_budget` subtracts it:
#
# $$V_{\text{total}} = V_{\text{sampling}} + \max(V_{\text{jack}} - V_0,\ 0). \tag{4}$$
#
# With W05 among the anchors, the choice of anchors is a large part of the error.

# %% alt="The standard error by score: at most scores the choice of anchors outweighs sampling."
before = eq.error_budget(link, cut=20)
cut_row = before.quantity.index("cut")
assert before.anchors[cut_row] > 0.7 * before.sampling[cut_row]
ax = before.plot()

# %% [markdown]
# Without it the anchors agree about as well as sampling allows. The jackknife is still well above
# zero, but for the intercept and the cut almost nothing is left once $V_0$ is subtracted: see the
# column `anchors`.

# %%
after = eq.error_budget(purified, cut=20)
assert after.anchors[cut_row] < 0.6 * after.sampling[cut_row]
after.to_frame().head(3).round(3)

# %% [markdown]
# ## The report
#
# One call writes all of this as a single page, with a methods paragraph and every setting. Give it
# a path of your own to keep the page, and open it in a browser.

# %%
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "report.html"
    eq.write_report(purified, path, title="A simulated link", cut=20)
    assert "Left out of the estimate: W05" in path.read_text(encoding="utf-8")

# %% [markdown]
# ## Exercises
#
# **1.** Compute Equation 3 for the intercept from `influence`, and check it against the budget.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Its square root is 0.058, as in the budget's column `jackknife`."""
    n = len(influence.intercept)
    variance = (n - 1) / n * np.sum((influence.intercept - influence.intercept.mean()) ** 2)
    assert np.isclose(np.sqrt(variance), before.jackknife[1])
    return np.sqrt(variance)


# %% [markdown]
# **2.** Suppose that *every* anchor leaked, and each became easier by 0.5. What do the tests find,
# and what happens to the intercept?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Nothing is flagged, and the intercept rises to 0.875.

    A shift that all anchors share looks exactly like an abler group, so it goes whole into the
    intercept. No statistic of the anchors can reveal it.
    """
    leaked = true_new.with_sample(n=2000)
    for id in link.anchors:
        leaked = with_drift(leaked, id, -0.5)
    biased = eq.link(leaked, to=true_old.with_sample(n=2000))
    assert not eq.drift(biased).flagged
    assert np.isclose(biased.intercept, 0.3 + 1.15 * 0.5)
    return biased.intercept


# %% [markdown]
# **3.** With enough examinees any drift is significant. Shift W05 by only 0.1 in the true form,
# give both forms a sample of 200,000, and test. Then use `max_misfit` to ignore differences in
# probability below 0.03.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """W05 is flagged, with a misfit of only 0.023. With `max_misfit`, nothing is."""
    slight = with_drift(true_new, "W05", 0.1).with_sample(n=200_000)
    precise = eq.link(slight, to=true_old.with_sample(n=200_000))
    assert "W05" in eq.drift(precise).flagged
    assert not eq.drift(precise, max_misfit=0.03).flagged
    return precise.misfit["W05"]


# %% [markdown]
# Next: [Several forms](16_several_forms.ipynb).
