# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The gradients, from sympy to numpy
#
# A link minimises a loss in $S$ and $I$, and a good minimiser needs the loss's gradient. Here you
# derive it on screen, prove that it is the one that Kim and Hanson (2000) print, compile it, and
# link two simulated forms with it. Every kernel inside `equate` is made in the same way.

# %%
import numpy as np
import sympy as sp
from scipy.optimize import minimize

import equate as eq
from equate.symbolic import criterion, kim_hanson
from equate.symbolic.checking import notation, prove_link_gradients
from equate.symbolic.definitions import MULTIPLE_CHOICE, NEW_ABILITY
from equate.symbolic.generate import compile_kernels, kernel_source
from equate.symbolic.operators import Logistic, z
from equate.teaching import checked_answer

# %% [markdown]
# ## The model
#
# Start with the nominal model, in which option $k$ of $m$ has a slope $a_k$ and an intercept
# $b_k$. The number of options is a symbol too, so whatever we derive is true of every item.

# %%
nominal = notation("nrm")
P, a, k, h, m, theta, S, I = nominal.symbols("P a k h m theta S I")
nominal.written_out(P[k])

# %% [markdown]
# The old scale is $\theta = S\theta' + I$. An examinee at $\theta$ on the old scale is at
# $(\theta - I)/S$ on the new one, so a new item's curve on the old scale is
#
# $$P^*_k(\theta) = P_k\!\left(\frac{\theta - I}{S}\right). \tag{1}$$

# %%
linked = nominal.written_out(P[k]).subs(theta, (theta - I) / S)
linked

# %% [markdown]
# ## Differentiate
#
# The intercept $I$ is in the numerator and in every term of the denominator.

# %%
in_intercept = linked.diff(I)
in_intercept

# %% [markdown]
# ## Compare with the paper
#
# With $a^*_k = a_k/S$, Kim and Hanson's Equations 13 and 14 are
#
# $$\frac{\partial P^*_k}{\partial I} = P^*_k\Big(-a^*_k + \sum_h a^*_h P^*_h\Big), \qquad
#   \frac{\partial P^*_k}{\partial S} = \frac{\theta - I}{S}\,\frac{\partial P^*_k}{\partial I}.
#   \tag{2}$$
#
# They look unlike sympy's result, and the eye is a poor judge. `check_derivative` looks for a
# proof. Give it the two as they are printed.

# %%
P_star, a_star = nominal.symbols("P* a*")
mean_slope = sp.Sum(a_star[h] * P_star[h], (h, 1, m))
equation_13 = P_star[k] * (-a_star[k] + mean_slope)
equation_14 = P_star[k] * (I - theta) / S * (a_star[k] - mean_slope)

verdicts = [
    eq.check_derivative(in_intercept, "nrm", wrt=I),
    eq.check_derivative(equation_13, "nrm", wrt=I),
    eq.check_derivative(equation_14, "nrm", wrt=S),
]
assert all(verdict.verdict == "holds" for verdict in verdicts)
verdicts

# %% [markdown]
# ## One derivative is enough
#
# The two gradients in (2) differ only by a factor, and that is true of any model. Write
# $x = (\theta - I)/S$. By (1) and the chain rule,
#
# $$\frac{\partial P^*_k}{\partial S} = P'_k(x)\,\frac{\partial x}{\partial S}, \qquad
#   \frac{\partial P^*_k}{\partial I} = P'_k(x)\,\frac{\partial x}{\partial I}. \tag{3}$$
#
# A link needs nothing from a model but its curves and their slopes $P'_k$ in ability.

# %%
chain = sp.Matrix([NEW_ABILITY.diff(S), NEW_ABILITY.diff(I)])
chain

# %% [markdown]
# ## A form that compiles well
#
# Sympy's derivative of a plain logistic is right, but a computer cannot evaluate it far out: it
# divides one overflow by another.

# %%
plain_slope = sp.lambdify(z, (1 / (1 + sp.exp(-z))).diff(z))
with np.errstate(all="ignore"):
    far_out = float(plain_slope(-800.0))
assert np.isnan(far_out)
far_out

# %% [markdown]
# So the package treats the logistic and the softmax as functions with derivative rules of their
# own, whose factors all lie between 0 and 1.

# %%
Logistic(z).diff(z)

# %% [markdown]
# It also writes a model over whole vectors of categories, as numpy will compute it. This is the
# multiple-choice model: a softmax whose first, latent category is shared out by $d$.

# %%
MULTIPLE_CHOICE.probability

# %% [markdown]
# And this is its slope in ability.

# %%
MULTIPLE_CHOICE.probability.diff(theta)

# %% [markdown]
# Kim and Hanson print the gradient in $S$ for this model as follows, where
# $\lambda_k = \exp(a^*_k\theta + b^*_k)$.

# %%
kim_hanson.MCM_IN_S.sides[-1]

# %% [markdown]
# A rule of our own could be wrong. So before it compiles anything, the generator proves each
# operator's rule against the plain form, and then proves that (3) gives the printed gradients,
# in $S$ and in $I$, for both models.

# %%
proofs = prove_link_gradients()
len(proofs), {str(proof) for proof in proofs}

# %% [markdown]
# ## Compile
#
# The generator names the common subexpressions and prints them as numpy.

# %%
source = kernel_source(MULTIPLE_CHOICE)
print("    " + source[source.index("def slopes") :].split("\n\n")[0])

# %% [markdown]
# ## Link
#
# With $P_{jk}$ for the old form's curves, the loss and its gradient are
#
# $$F = \operatorname{mean}\,(P^*_{jk} - P_{jk})^2, \qquad
#   \nabla F = 2\operatorname{mean}\,(P^*_{jk} - P_{jk})\,\nabla P^*_{jk}, \tag{4}$$
#
# where the mean is over abilities, items and options. Take eight simulated multiple-choice items
# with the true link $S = 1.15$, $I = 0.3$, and blur the new form's slopes and intercepts so that
# no link fits exactly. A kernel wants arrays with the axes (categories, items, abilities).

# %%
new, old = eq.examples.simulated_pair("mcm", items=8, anchors=8)
blurred = np.array([":d" not in label for label in new.labels])
noise = np.random.default_rng(4).normal(0, 0.1, len(blurred))
new = new.with_parameters(new.parameters + blurred * noise)

kernels = compile_kernels(MULTIPLE_CHOICE)
chain_rule = sp.lambdify([theta, S, I], list(chain))
grid = np.linspace(-3, 3, 25)


def parameters(form):
    table = form.to_frame()
    return {name: table.filter(regex=rf"^{name}\d").to_numpy().T[..., None] for name in "abd"}


(target,) = kernels.curves(grid, m=4, D=1, **parameters(old))
moving = parameters(new)


def loss_and_gradient(constants):
    slope, intercept = constants
    curves, slopes = kernels.slopes((grid - intercept) / slope, m=4, D=1, **moving)
    misfit = curves - target
    gradient = [2 * np.mean(misfit * slopes * dx) for dx in chain_rule(grid, slope, intercept)]
    return np.mean(misfit**2), np.array(gradient)


# %% [markdown]
# We typed (4) in, but the package derives it too. It writes one term as $r^2$, where the residual
# $r$ is an unknown function of the ability $x = (\theta - I)/S$. This is the term's derivative in
# $S$, with $r_x$ for the curve's slope. Before it is compiled, the sum of such terms is proved to
# be the gradient that Kim and Hanson print.

# %%
term = criterion.squared_residual(NEW_ABILITY)["u_S"]
assert sp.simplify(term - 2 * criterion.r * criterion.r_x * chain[0]) == 0
term

# %% [markdown]
# Hand the loss and its gradient to a quasi-Newton method, as the paper did.

# %%
found = minimize(loss_and_gradient, [1, 0], jac=True, method="BFGS", options={"gtol": 1e-8})
assert found.success
found.x.round(4)

# %% [markdown]
# `eq.link` uses the same kernels, with their second derivatives too, and agrees.

# %%
link = eq.link(new, to=old, preset="kim-hanson")
assert np.allclose(found.x, [link.slope, link.intercept], atol=1e-5)
round(link.slope, 4), round(link.intercept, 4)

# %% [markdown]
# ## Exercises
#
# **1.** Check the compiled gradient at $(1, 0)$ against central differences of the loss.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Both give -0.0032 in S and -0.0101 in I."""
    start, steps = np.array([1.0, 0.0]), 1e-6 * np.eye(2)
    numeric = [
        (loss_and_gradient(start + d)[0] - loss_and_gradient(start - d)[0]) / 2e-6 for d in steps
    ]
    assert np.allclose(numeric, loss_and_gradient(start)[1])
    return numeric


# %% [markdown]
# **2.** Work out $\partial P^*/\partial I$ for a right answer under the 2PL on paper, and have it
# checked.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """It is `by_hand` below. It is steepest at P* = 0.5, where it is -0.25 D a / S."""
    right, D, slope = notation("2pl").symbols("P* D a")
    by_hand = -D * slope / S * right[1] * (1 - right[1])
    assert eq.check_derivative(by_hand, "2pl", wrt=I).verdict == "holds"
    (steepest,) = sp.solve(by_hand.diff(right[1]), right[1])
    return steepest, by_hand.subs(right[1], steepest) / (D * slope / S)


# %% [markdown]
# **3.** Find the second derivative of the nominal $P_k$ in $\theta$. Use the mean and the variance
# of the slopes under the probabilities $P_h$.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """It is `second` below. Over the options it adds up to 0, as it must."""
    mean = sp.Sum(a[h] * P[h], (h, 1, m))
    variance = sp.Sum(a[h] ** 2 * P[h], (h, 1, m)) - mean**2
    second = P[k] * ((a[k] - mean) ** 2 - variance)
    assert eq.check_derivative(second, "nrm", wrt=(theta, theta)).verdict == "holds"
    total = sum(second.subs({k: option, m: 3}).doit() for option in (1, 2, 3))
    return total.subs(P[3], 1 - P[1] - P[2]).expand()


# %% [markdown]
# Next: [The ACT example](05_act_example.ipynb)
