# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A model of your own
#
# Calibration, linking, score tables and standard errors never ask which model they have. So a new
# model needs one symbolic definition and one small class. You will add the four-parameter logistic
# model, check a derivative of it, link two simulated forms, and estimate it from responses.

# %%
from typing import ClassVar

import numpy as np
import pandas as pd
import sympy as sp

import equate as eq
from equate.symbolic.checking import notation
from equate.symbolic.definitions import Definition
from equate.symbolic.generate import compile_kernels
from equate.symbolic.operators import D, I, Join, Logistic, S, a, b, c, d, theta, z
from equate.teaching import checked_answer

# %% [markdown]
# ## The definition
#
# The 3PL lets the weakest examinees guess. The 4PL also lets the strongest slip, by an upper
# asymptote $d$:
#
# $$P(\theta) = c + \frac{d - c}{1 + e^{-z}}, \qquad z = Da(\theta - b). \tag{1}$$
#
# A definition has a *logit* that is linear in $\theta$, and a *response* that turns the logit $z$
# into the probabilities of all the categories. `Join` lists them: wrong, then right.

# %%
right = c + (d - c) * Logistic(z)
wrong = 1 - d + (d - c) * Logistic(-z)
four = Definition("FourParameter", (a, b, c, d), D * a * (theta - b), Join(wrong, right))
four.probability

# %% [markdown]
# Sympy works out the rest, including what a change of scale does to the parameters.

# %%
assert four.rescaled == (a / S, S * b + I, c, d)
sp.Tuple(*four.rescaled)

# %% [markdown]
# ## The class
#
# `compile_kernels` differentiates the definition and compiles the results to numpy. The class
# gives the model a name for item tables, says that each parameter is a single number, and says
# which values are impossible.


# %%
class FourPL(eq.Model):
    name = "4pl"
    kernels = compile_kernels(four)
    parameters: ClassVar = dict.fromkeys("abcd", eq.Span.ONE)

    def problem(self, **values):
        if not 0 <= values["c"][0] < values["d"][0] <= 1:
            return "its asymptotes must satisfy 0 <= c < d <= 1"
        return super().problem(**values)


# %% [markdown]
# That is all. Item tables may now say `4pl`. Here are twenty simulated items.

# %% alt="A 4PL item: the chance of a right answer rises from about 0.2 to about 0.85."
rng = np.random.default_rng(17)
table = pd.DataFrame(
    {
        "item": [f"Q{number}" for number in range(1, 21)],
        "model": "4pl",
        "a": rng.uniform(1, 1.8, 20),
        "b": rng.uniform(-1, 1, 20),
        "c": rng.uniform(0.1, 0.25, 20),
        "d": rng.uniform(0.85, 0.97, 20),
    }
)
truth = eq.read_form(table, D=1.7)
ax = truth.plot(item="Q1")

# %% [markdown]
# ## Check a derivative
#
# If you write about your model, you will want its gradient in print. By analogy with the 3PL it
# should be
#
# $$\frac{\partial P^*}{\partial I} = -\frac{Da}{S}\,\frac{(P^* - c)(d - P^*)}{d - c}. \tag{2}$$

# %%
(P,) = notation("4pl", four).symbols("P*")
gradient = -D * a / S * (P[1] - c) * (d - P[1]) / (d - c)
verdict = eq.check_derivative(gradient, "4pl", wrt=I, definition=four)
assert verdict.verdict == "holds"
verdict

# %% [markdown]
# ## Link
#
# Let the new group be abler and more spread out, with $S = 1.15$ and $I = 0.3$. `with_sample` gives
# each form the covariance of estimates from 5,000 examinees of known ability, using the compiled
# derivatives in the parameters. The parameters themselves have no error, so the link is exact.

# %%
old = truth.with_sample(n=5000, known_abilities=True)
new = truth.rescaled(1 / 1.15, -0.3 / 1.15).with_sample(n=5000, known_abilities=True)

link = eq.link(new, to=old)
assert np.allclose([link.slope, link.intercept], [1.15, 0.3])
link.to_frame().loc[:, "slope":"se_intercept"].round(4)

# %% [markdown]
# ## Are those standard errors right?
#
# Draw estimates from those covariances, link each pair, and compare the spread of the constants.


# %%
def estimates(form):
    root = np.linalg.cholesky(form.covariance)
    drawn = form.parameters + root @ rng.normal(size=len(root))
    is_asymptote = [label[-1] in "cd" for label in form.labels]
    return form.with_parameters(np.where(is_asymptote, drawn.clip(0, 1), drawn))


draws = [eq.link(estimates(new), to=estimates(old)) for _ in range(400)]
errors = pd.DataFrame(
    {
        "delta method": [link.se_slope, link.se_intercept],
        "400 draws": np.std([(draw.slope, draw.intercept) for draw in draws], axis=0),
    },
    index=["slope", "intercept"],
)
assert np.allclose(errors["400 draws"], errors["delta method"], rtol=0.1)
errors.round(4)

# %% [markdown]
# ## From responses
#
# The same two pieces calibrate the model. Responses say little about an asymptote, so each gets a
# weak prior, as the 3PL's $c$ does. Simulate both groups, estimate their items, and link again.

# %%
new_fit, old_fit = (
    eq.calibrate(eq.simulate(form, n=5000, rng=rng), "4pl", D=1.7) for form in (new, old)
)
found = eq.link(new_fit.form, to=old_fit.form)
assert abs(found.slope - 1.15) < 3 * found.se_slope
found.to_frame().loc[:, "slope":"se_intercept"].round(3)

# %% [markdown]
# ## Exercises
#
# **1.** The 3PL's gradient has $1$ where (2) has $d$. Show that it fails for the 4PL, and that the
# difference vanishes at $d = 1$.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """The verdict is "fails". If nobody slips, the difference is 0."""
    verdict = eq.check_derivative(gradient.subs(d, 1), "4pl", wrt=I, definition=four)
    assert verdict.verdict == "fails"
    return verdict.difference.subs(d, 1)


# %% [markdown]
# **2.** The two forms have the same items. What true score on the old form should a score of 12 on
# the new one equate to? Check it.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """To 12.00. The link undoes the change of scale, and the forms differ in nothing else."""
    (equated,) = link.true_score(scores=[12]).equated
    assert np.isclose(equated, 12)
    return equated


# %% [markdown]
# Next: [Your own forms](18_your_own_forms.ipynb)
