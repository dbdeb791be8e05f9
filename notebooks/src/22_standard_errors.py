# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where a standard error comes from
#
# A link has no formula: it is wherever a loss is least. So how can we know how much it would vary
# from sample to sample? This lesson teaches the one idea behind equate's standard errors, the
# **implicit function theorem**. You will derive the link's Jacobian in sympy, compile it, and match
# the library and a simulation. You need only [lesson 3](03_linking.ipynb).
#
# The data are **simulated**. Two groups of 1,000 take the same eight 2PL items, and the true link
# is $S = 1.15$, $I = 0.3$.

# %%
import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import brentq
from scipy.special import expit

import equate as eq
from equate.plots.teaching import plot_replications, plot_tangent
from equate.symbolic.operators import Logistic
from equate.teaching import checked_answer

true_forms = eq.examples.simulated_pair("2pl", items=8, anchors=8)


def estimates(rng):
    """The new and the old form, each calibrated on a fresh sample."""
    samples = [eq.simulate(form, n=1000, rng=rng) for form in true_forms]
    return [eq.calibrate(sample, "2pl", D=1.7, shape="normal").form for sample in samples]


new, old = estimates(np.random.default_rng(22))

# %% [markdown]
# ## The delta method
#
# Collect the item estimates in a vector $\gamma$, and the two constants in $x = (S, I)$. The
# calibration tells us the covariance $\Sigma$ of $\gamma$. Its errors are small, and over a small
# range $x$ is nearly linear in $\gamma$, so
#
# $$\operatorname{Cov}(x) \approx J\,\Sigma\,J^\top, \qquad J = \frac{\partial x}{\partial\gamma}.
#   \tag{1}$$
#
# All that we lack is the **Jacobian** $J$: how far each constant moves with each estimate.
#
# ## Differentiate the equation, not its solution
#
# We have no formula for $x(\gamma)$, but we do have an equation that it solves. At the minimum of
# the loss $F$, the gradient $g = \partial F/\partial x$ is zero:
#
# $$g\big(x(\gamma), \gamma\big) = 0. \tag{2}$$
#
# That holds for *every* $\gamma$, so the derivative of the left side in $\gamma$ is zero too. Take
# one constant and one estimate first, and let sympy solve for the derivative that we want.

# %%
gamma = sp.Symbol("gamma")
x, g = sp.Function("x")(gamma), sp.Function("g")

(rate,) = sp.solve(g(x, gamma).diff(gamma), x.diff(gamma))
sp.Eq(x.diff(gamma), rate.subs(x, sp.Symbol("x")).doit())

# %% [markdown]
# The numerator is how far the estimate pushes the gradient from zero. The denominator is the
# curvature of the loss: the flatter the bowl, the further its minimum moves. With vectors, the
# division becomes an inverse:
#
# $$J = -H^{-1} C, \qquad H = \frac{\partial g}{\partial x}, \qquad
#   C = \frac{\partial g}{\partial\gamma}. \tag{3}$$
#
# This is the implicit function theorem. It needs a smooth $g$ and an invertible Hessian $H$. Both
# $H$ and $C$ are derivatives of the loss, for which we *do* have a formula.
#
# ## Derive
#
# We take Haebara's loss in one direction, with normal weights $w_i$. It is a weighted sum, over
# abilities and anchors, of the term below. A constant factor would cancel in Equation 3, so we
# leave out the division by the number of curves, and the wrong answers, whose gap is the same.

# %%
S, I, theta, D = sp.symbols("S I theta D")
parameters = a_new, b_new, a_old, b_old = sp.symbols("a_new b_new a_old b_old")

P_new = Logistic(D * a_new * ((theta - I) / S - b_new))
P_old = Logistic(D * a_old * (theta - b_old))
term = (P_old - P_new) ** 2
term

# %% [markdown]
# `Logistic` is $1/(1 + e^{-z})$. Three lines give this term's share of $g$, $H$ and $C$. As an
# example, here is the entry of $C$ for the intercept and the old difficulty, with $Q = 1 - P$.

# %%
gradient = sp.Matrix([term.diff(S), term.diff(I)])
hessian = gradient.jacobian([S, I])
cross = gradient.jacobian(parameters)

assert (hessian.shape, cross.shape) == ((2, 2), (2, 4))

short = {}
for side, P in (("new", P_new), ("old", P_old)):
    short[P], short[Logistic(-P.args[0])] = sp.symbols(f"P_{side} Q_{side}")
cross[1, 3].subs(short)

# %% [markdown]
# ## Compile
#
# `lambdify` turns each matrix into numpy. We evaluate it for every anchor at every ability, and add
# up over the abilities.

# %%
grid = np.linspace(-4, 4, 41)
weights = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
values = np.hstack([form.to_frame()[["a", "b"]] for form in (new, old)])  # one row an anchor


def compiled(matrix):
    """A function of (S, I) that gives an array (rows, columns, anchors)."""
    arguments, modules = [S, I, *parameters, theta, D], [{"Logistic": expit}, "numpy"]
    entries = sp.lambdify(arguments, matrix.tolist(), modules, cse=True)
    return lambda constants: (
        np.array(entries(*constants, *values.T[..., None], grid, 1.7)) @ weights
    )


g_at, H_at, C_at = compiled(gradient), compiled(hessian), compiled(cross)

# %% [markdown]
# First find the link. Newton's method solves Equation 2 with the very same $H$.

# %%
constants = np.array([1.0, 0.0])
for _ in range(8):
    constants -= np.linalg.solve(H_at(constants).sum(axis=-1), g_at(constants).sum(axis=-1)[:, 0])

link = eq.link(new, to=old, symmetric=False)

assert np.allclose(constants, [link.slope, link.intercept])
print(f"S = {constants[0]:.3f}, I = {constants[1]:.3f}")

# %% [markdown]
# Now Equation 3. Every anchor adds to $H$. But a parameter appears only in its own anchor's terms,
# so it gets its own column of $C$. We order the columns as a form does: $a$ and $b$, item by item.

# %%
H = H_at(constants).sum(axis=-1)
C = C_at(constants).transpose(0, 2, 1)  # (constants, anchors, parameters)
C_new, C_old = C[..., :2].reshape(2, -1), C[..., 2:].reshape(2, -1)

J_new, J_old = -np.linalg.solve(H, C_new), -np.linalg.solve(H, C_old)

assert np.allclose([J_new, J_old], link.jacobians)
pd.DataFrame(J_old.T, index=old.labels, columns=["S", "I"]).head(6).round(3)

# %% [markdown]
# The library has the same Jacobians. To see what an entry means, move one difficulty of the old
# form and link again. The entry is the slope of the tangent. The estimate seldom errs by more than
# two standard errors, and within that range the tangent is as good as the curve.

# %% alt="The intercept against one difficulty: a curve, and a tangent that is close to it nearby."
at = old.labels.index("W01:b")
se_b = np.sqrt(old.covariance.iloc[at, at])


def intercept_after(move):
    moved = old.with_parameters(old.parameters + move * (np.arange(len(old.labels)) == at))
    return eq.link(new, to=moved, symmetric=False).intercept


for move in (-2 * se_b, 2 * se_b):
    assert abs(intercept_after(move) - (link.intercept + J_old[1, at] * move)) < 0.002

moves = np.linspace(-1, 1, 21)
relinked = [intercept_after(move) for move in moves]
ax = plot_tangent(moves, relinked, link.intercept + J_old[1, at] * moves, se_b)

# %% [markdown]
# ## The standard errors
#
# The two forms come from different examinees, so their errors are independent, and Equation 1
# becomes a sum:
#
# $$\operatorname{Cov}(S, I) \approx J_\text{new} \Sigma_\text{new} J_\text{new}^\top
#   + J_\text{old} \Sigma_\text{old} J_\text{old}^\top. \tag{4}$$

# %%
Sigma_new, Sigma_old = new.covariance.to_numpy(), old.covariance.to_numpy()
covariance = J_new @ Sigma_new @ J_new.T + J_old @ Sigma_old @ J_old.T
errors = np.sqrt(np.diag(covariance))

assert np.allclose(covariance, link.covariance, rtol=1e-6, atol=0)
print(f"standard errors: {errors[0]:.3f} for S, {errors[1]:.3f} for I")

# %% [markdown]
# ## Repeat the study
#
# That was a prediction, made from one pair of samples. To test it, draw 200 more pairs, and
# calibrate and link each. A standard deviation from 200 values is itself uncertain by about 5%.

# %%
rng = np.random.default_rng(0)
pairs = [estimates(rng) for _ in range(200)]
links = [eq.link(first, to=second, symmetric=False) for first, second in pairs]
replications = np.array([(each.slope, each.intercept) for each in links])

comparison = {
    "Equation 4": errors,
    "the library": [link.se_slope, link.se_intercept],
    "200 studies": replications.std(axis=0, ddof=1),
}
assert np.allclose(comparison["200 studies"], errors, rtol=0.15)
pd.DataFrame(comparison, index=["S", "I"]).round(3)

# %% [markdown]
# Equation 4 also predicts an ellipse around the truth that holds 95% of the links.

# %% alt="200 simulated links scatter around the truth, nearly all inside the predicted ellipse."
misses = replications - (1.15, 0.3)
distances = np.sum(misses @ np.linalg.inv(covariance) * misses, axis=1)
inside = np.mean(distances < 5.99)  # the 95% point of chi-squared with 2 degrees of freedom

assert 0.9 < inside < 0.99
print(f"inside the ellipse: {inside:.1%}")
ax = plot_replications(replications, (1.15, 0.3), covariance)

# %% [markdown]
# ## The same step everywhere
#
# Nothing here was special to a link. Whenever an estimate solves an equation in its inputs,
# Equation 3 gives its Jacobian and Equation 1 its covariance.
#
# | The estimate | The equation that it solves | Lesson |
# | --- | --- | --- |
# | The ability behind a true score $\xi$ | $T(\theta) - \xi = 0$ | [9](09_score_equating.ipynb) |
# | Lord's equated score | Two of those, one after the other | [10](10_lord.ipynb) |
# | Item parameters | The likelihood's gradient is zero | [12](12_responses_to_scores.ipynb) |
# | Items on a bank's scale | The same, with the anchors fixed | [19](19_three_ways_to_link.ipynb) |
#
# Whatever is computed from such estimates needs only the chain rule, as do
# [an anchor's drift](15_defending_a_link.ipynb) and [a chain of links](16_several_forms.ipynb).
#
# ## Exercises
#
# **1.** Suppose that every difficulty of the new form rises by 0.1. Predict the change in $S$ and
# $I$ from `J_new`, and explain it.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """S changes by 0.000, and I by -0.120.

    The new scale's origin has moved by 0.1 of a new unit, which is 0.1 S old units.
    """
    change = J_new @ [0.1 * label.endswith(":b") for label in new.labels]
    assert np.allclose(change, [0, -0.1 * link.slope])
    return change


# %% [markdown]
# **2.** Many programs print only each parameter's standard error. Keep just the diagonals of
# $\Sigma_\text{new}$ and $\Sigma_\text{old}$ in Equation 4. What happens to the intercept's error?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """It falls from 0.060 to 0.050, so it is understated by about a sixth.

    A sample that happens to be able makes every item look easy, so the difficulties err together.
    """
    variance = J_new[1] ** 2 @ np.diag(Sigma_new) + J_old[1] ** 2 @ np.diag(Sigma_old)
    assert np.sqrt(variance) < errors[1]
    return errors[1], np.sqrt(variance)


# %% [markdown]
# **3.** A score of 4 on the new form equates to $T_\text{old}(S\theta + I)$, where $\theta$ solves
# $T_\text{new}(\theta) - 4 = 0$. Use Equation 3 once more to find its standard error, and compare
# with `link.true_score(4)`. Remember that $S$ and $I$ move with the items too.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """It is 0.049, as the library finds."""

    def derivatives(form, ability):
        """Those of the test characteristic curve: in ability, and in the parameters."""
        a, b = form.parameters.reshape(-1, 2).T
        P = expit(1.7 * a * (ability - b))
        u = 1.7 * P * (1 - P)
        return a @ u, np.column_stack([(ability - b) * u, -a * u]).ravel()

    table = link.true_score(4)
    ability = brentq(lambda theta: new.expected_score(theta)[0] - 4, -6, 6)
    slope_new, T_in_new = derivatives(new, ability)
    slope_old, T_in_old = derivatives(old, link.slope * ability + link.intercept)

    ability_in_new = -T_in_new / slope_new  # Equation 3
    in_new = slope_old * (link.slope * ability_in_new + ability * J_new[0] + J_new[1])
    in_old = slope_old * (ability * J_old[0] + J_old[1]) + T_in_old
    se = np.sqrt(in_new @ Sigma_new @ in_new + in_old @ Sigma_old @ in_old)
    assert np.isclose(se, table.se[0])
    return se


# %% [markdown]
# If you came from lesson 3, go on to [the gradients](04_gradients.ipynb) or to
# [score equating](09_score_equating.ipynb). Otherwise, next:
# [A supplement](23_supplement.ipynb).
