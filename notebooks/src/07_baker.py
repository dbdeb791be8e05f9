# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Baker's gradient
#
# Baker (1993) gave gradients for linking under the nominal model, and Kim and Hanson (2000) found
# them wrong. On their data the link hardly changed, and they left open whether it ever would.
# You will see exactly what is missing, why it often does no harm, and when it costs whole score
# points. All the forms in this lesson are simulated.

# %%
import numpy as np
import sympy as sp

import equate as eq
from equate import baker
from equate.papers.printed import APPENDIX_ITEM
from equate.plots.audit import plot_lines
from equate.symbolic.checking import notation
from equate.teaching import checked_answer

# %% [markdown]
# ## The missing term
#
# For a right/wrong item the derivative of $P$ is a slope times $P(1 - P)$. Baker's formula carries
# that over to option $k$ of a nominal item:
#
# $$\frac{\partial P^*_k}{\partial I} \overset{?}{=} -a^*_k P^*_k (1 - P^*_k). \tag{1}$$
#
# That is what you get if only option $k$'s own logit moves. But $I$ moves every option's logit, and
# the others are in the denominator. They add a second term, which is $P^*_k$ times the sum in Kim
# and Hanson's Equation 17:
#
# $$\frac{\partial P^*_k}{\partial I} = -a^*_k P^*_k (1 - P^*_k)
#   + P^*_k \sum_{h \ne k} a^*_h P^*_h. \tag{2}$$
#
# The gradient in $S$ is $(\theta - I)/S$ times this, in Baker's version and in the right one.

# %%
P, a, k, h, m, theta, S, I = notation("nrm").symbols("P* a* k h m theta S I")
baker_term = -a[k] * P[k] * (1 - P[k])
missing = P[k] * (sp.Sum(a[h] * P[h], (h, 1, m)) - a[k] * P[k])

verdicts = [
    eq.check_derivative(baker_term + missing, "nrm", wrt=I),
    eq.check_derivative((theta - I) / S * (baker_term + missing), "nrm", wrt=S),
]
assert all(verdict.verdict == "holds" for verdict in verdicts)
verdicts

# %% [markdown]
# ## Two options: exactly half
#
# With two options whose slopes sum to zero, the other option has the slope $-a^*_k$ and the
# probability $1 - P^*_k$. The missing term then equals Baker's own, so he has half the gradient.

# %%
halves = eq.audit().select("Kim", "17, two categories", "17, two categories, in S")
assert [row["verdict"] for row in halves.rows()] == ["holds", "holds"]
halves

# %% [markdown]
# ## The appendix's item
#
# The paper's appendix takes the slopes $(0.5, -0.25, -0.25)$ and the intercepts $(-0.1, 0, 1)$.
# (Those intercepts do not sum to zero, but centring them changes no probability.) For $k = 1$ the
# sum in Equation 2 is $-0.25\,(P_2 + P_3)$, which is negative at every ability.

# %% alt="The right derivative and Baker's, against ability: his is two thirds as large."
item = eq.Form.from_rows([{"item": "appendix", "model": "nrm", **APPENDIX_ITEM}])
abilities, slopes = np.linspace(-6, 6, 121), item.parameters[:3]
curves = item.probabilities(abilities)["appendix"]

bakers = -slopes * curves * (1 - curves)
right = curves * (curves @ slopes)[:, None] - curves * slopes
lines = {"right": right[:, 0], "Baker's": bakers[:, 0]}
ax = plot_lines(abilities, lines, ("Ability θ", "dP₁/dI", "The appendix's item, option 1"))

# %% [markdown]
# Baker's value is two thirds of the right one throughout. There is a quicker way to see that
# something is wrong. Probabilities sum to 1, so their derivatives must sum to 0, and his do not.

# %%
assert np.allclose(bakers[:, 0] / right[:, 0], 2 / 3)
assert np.allclose(right.sum(axis=1), 0)
round(float(np.abs(bakers.sum(axis=1)).max()), 4)

# %% [markdown]
# ## Why it often does no harm
#
# The gradient of the loss is a weighted sum of the residuals $P^*_{jk} - P_{jk}$,
#
# $$\frac{\partial F}{\partial I} = 2\operatorname{mean}\,(P^*_{jk} - P_{jk})\,
#   \frac{\partial P^*_{jk}}{\partial I}, \tag{3}$$
#
# where the weights are the derivatives. Baker's error affects only the weights. If the two forms
# agree exactly, every residual is zero at the true link, and so is any weighted sum of them. Here
# the true link is $S = 1.15$, $I = 0.3$.

# %%
new, old = baker.simulated_estimates(error=0)
exact = baker.experiment(new, to=old)
assert np.allclose(exact.zero, (1.15, 0.3))
np.round(exact.zero, 6)

# %% [markdown]
# Real estimates have error. Then the residuals do not vanish, the weights matter, and his gradient
# is zero at a point that is not the minimum. The loss and the gradient then disagree about which
# way is downhill, so a quasi-Newton method stalls.

# %% alt="Two searches on the loss: the right gradient reaches the minimum, and Baker's stalls."
new, old = baker.simulated_estimates(anchors=5, categories=5, error=0.3, rng=2)
noisy = baker.experiment(new, to=old)
assert noisy.right_run.converged and not noisy.baker_run.converged
ax = noisy.plot(fields=True)

# %% [markdown]
# ## When it matters
#
# Measure a wrong link by what it does to scores: the largest change in an equated true score, on a
# 40-item test, for abilities within $\pm 2$. We count a change of more than half a point as
# material.
#
# The simulation below varies the number of anchors, the number of options, and the standard
# deviation of the error in each parameter. It also varies something that should not matter at all.
# Adding a constant to all of an item's slopes changes no curve, so programs fix it by convention:
# the slopes *sum* to zero, or the slope of the *first* option or of the *key* is zero. The right
# gradient is the same under all three. Baker's is not, because it depends on $a^*_k$ itself and not
# on the differences between slopes.

# %% alt="Score errors from Baker's gradient: none with two options, up to ten points with five."
found = baker.search(replications=20)
ax = found.plot()

# %% [markdown]
# Where a stalled search ends depends on the optimiser. The point at which Baker's gradient is zero
# does not. So here is the median error at that point, in score points, for five options.

# %%
table = found.to_frame()
medians = table[table.categories == 5].pivot(
    index=["error", "anchors"], columns="constraint", values="zero_median"
)[list(baker.CONSTRAINTS)]

assert table.right_worst.max() < 0.001
assert table[table.categories == 2].bfgs_worst.max() < 0.001
assert medians.loc[0.1, "sum"].max() < 0.2
assert medians.loc[0.3, "sum"].between(0.4, 0.6).all()
assert medians.loc[0.3, "key"].min() > 2
medians.round(2)

# %% [markdown]
# So the answer to the open question is yes.
#
# - With two options his gradient never moves the link, under any constraint.
# - With five options, precise estimates and slopes that sum to zero, it typically costs a tenth or
#   two of a point.
# - With poor estimates it costs about half a point, and four times as many anchors do not help.
#   Estimation error biases the solution of his equation, and a bias does not average out.
# - If the key is the reference option, poor estimates cost more than two points.
#
# For comparison, estimates this poor leave even the right link some way from the true one. The next
# table gives its median errors. That error is unavoidable, and Baker's is not.

# %%
table[table.categories == 5].groupby(["error", "anchors"])[["truth_median"]].median().round(2)

# %% [markdown]
# ## Explore
#
# Move the start and change the constraint, and compare the two paths.

# %% alt="An explorer: the searches by the right gradient and by Baker's, on contours of the loss."
eq.explore_baker(new, to=old)

# %% [markdown]
# ## Exercises
#
# **1.** With two options and the first slope fixed at zero, Baker's $\partial P^*_1/\partial I$ is
# zero, which is not half of anything. Show that his gradient of the *loss* is still exactly half.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """His gradient is 0.5000 times the right one in S, and 0.5000 times in I.

    The two residuals are r and -r, so Equation 3 has only the difference between the two slopes.
    """
    new, old = baker.simulated_estimates(categories=2, constraint="first")
    two = baker.experiment(new, to=old)
    ratios = np.divide(two.baker_gradient(0.9, 0.1), two.gradient(0.9, 0.1))
    assert np.allclose(ratios, 0.5)
    return ratios


# %% [markdown]
# **2.** Put the noisy forms under the constraint `"key"` with `baker.constrained`. Does the minimum
# move? Does the zero of Baker's gradient?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """The minimum stays at (1.45, 0.22). The zero moves to (1.29, 0.22)."""
    new, old = (baker.constrained(form, "key") for form in noisy.link.forms)
    moved = baker.experiment(new, to=old)
    assert np.allclose(moved.minimum, noisy.minimum)
    assert not np.allclose(moved.zero, noisy.zero, atol=0.01)
    return moved.minimum, moved.zero


# %% [markdown]
# Next: [The ACT data, audited](08_act_audit.ipynb)
