# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Item models
#
# The 2PL knows only right and wrong. This lesson teaches the models that know more: about
# guessing, about partial credit, and about *which* wrong option was chosen. It builds up to the
# multiple-choice model, and reads it as a mixture of two response strategies. The items are made
# up.

# %%
import numpy as np

import equate as eq
from equate.plots.teaching import plot_strategies
from equate.teaching import checked_answer

theta = np.linspace(-4, 4, 161)


def item(model, **parameters):
    return eq.Form.from_rows([{"item": "Q", "model": model, **parameters}])


def curves(form):
    """One row an ability, and one column a category."""
    return form.probabilities(theta)["Q"]


def logistic(z):
    return 1 / (1 + np.exp(-z))


# %% [markdown]
# ## Guessing: the 3PL
#
# On a multiple-choice item even the weakest examinee is sometimes right. The three-parameter model
# puts a floor $c$ under the 2PL. With $s(z) = 1/(1 + e^{-z})$,
#
# $$P(\text{right} \mid \theta) = c + (1 - c)\, s\big(Da(\theta - b)\big). \tag{1}$$

# %% alt="A 3PL item: the chance of a right answer rises from a floor of 0.2 to 1."
three = item("3pl", scaling=1.7, a=1.2, b=0.3, c=0.2)

assert np.allclose(curves(three)[:, 1], 0.2 + 0.8 * logistic(1.7 * 1.2 * (theta - 0.3)))
ax = three.plot()

# %% [markdown]
# ## Ordered scores
#
# An essay marked 0 to 3 has three thresholds. The **graded response model** (`grm`) is a 2PL for
# reaching each of them,
#
# $$P(\text{score} \ge k \mid \theta) = s\big(Da(\theta - b_k)\big), \tag{2}$$
#
# and a score's own probability is the gap between two such curves. The **generalized partial
# credit model** (`gpcm`) is instead a 2PL for each step between neighbours:
#
# $$
# \frac{P(k \mid \theta)}{P(k - 1 \mid \theta) + P(k \mid \theta)} = s\big(Da(\theta - b_k)\big).
# \tag{3}
# $$

# %% alt="A graded item: the scores 0 to 3 are each the most likely in turn as ability rises."
graded = item("grm", scaling=1.7, a=1.2, b1=-1.5, b2=0.0, b3=1.2)

assert np.allclose(curves(graded)[:, 2:].sum(axis=1), logistic(1.7 * 1.2 * theta))
ax = graded.plot()

# %% [markdown]
# ## Unordered options: the nominal model
#
# The wrong options of an item have no order, but they are not alike: some tempt the middling
# examinee, and others only the weak. Bock's **nominal response model** (`nrm`) gives each of the
# $m$ options a line in $\theta$, and lets the lines compete:
#
# $$N_k(\theta) = \frac{\exp(a_k \theta + b_k)}{\sum_{h=1}^m \exp(a_h \theta + b_h)}. \tag{4}$$
#
# Take care: $b_k$ is now an *intercept*, and no longer a difficulty. Adding one constant to every
# $a_k$, or to every $b_k$, changes nothing, so by convention each set sums to zero.

# %% alt="A nominal item: option 4 leads at low abilities, option 2 in the middle, then the key."
a, b = np.array([1.7, 0.1, -0.6, -1.2]), np.array([0.3, 1.0, -0.1, -1.2])
lines = {f"a{k + 1}": a[k] for k in range(4)} | {f"b{k + 1}": b[k] for k in range(4)}
nominal = item("nrm", key=1, **lines)

weights = np.exp(a * theta[:, None] + b)
N = weights / weights.sum(axis=1, keepdims=True)

assert np.allclose(curves(nominal), N)
ax = nominal.plot()

# %% [markdown]
# Look at the left of the picture. The line with the lowest slope always wins there, so the model
# says that the weakest examinees all agree on option 4. Real ones guess.

# %%
assert nominal.probabilities([-10])["Q"][0, 3] > 0.99

# %% [markdown]
# ## The multiple-choice model
#
# Thissen and Steinberg's **multiple-choice model** (`mcm`) adds a category 0, "don't know", with a
# line of its own. This category is latent, that is, never observed: an examinee in it picks option
# $k$ with the probability $d_k$, and the $d_k$ sum to one. This is Kim and Hanson's Equation 1:
#
# $$
# P_k(\theta) = \frac{\exp(a_k \theta + b_k) + d_k \exp(a_0 \theta + b_0)}{\sum_{h=0}^m \exp(a_h
# \theta + b_h)}. \tag{5}
# $$
#
# We keep the four lines, and add a fifth that falls more steeply than any of them.

# %% alt="A multiple-choice item: the curves level off on the left; the key dips, then rises."
a0, b0, d = -3.0, -1.8, np.array([0.25, 0.3, 0.25, 0.2])
shares = {f"d{k + 1}": d[k] for k in range(4)}
choice = item("mcm", key=1, a0=a0, b0=b0, **lines, **shares)

assert np.allclose(choice.probabilities([-10])["Q"], d, atol=1e-4)
ax = choice.plot()

# %% [markdown]
# Now the weakest examinees spread over all four options, in the shares $d$.
#
# ## Two response strategies
#
# Equation 5 is easier to understand as a mixture. An examinee either **guesses**, with the
# probability
#
# $$C(\theta) = \frac{\exp(a_0 \theta + b_0)}{\sum_{h=0}^m \exp(a_h \theta + b_h)}, \tag{6}$$
#
# or **chooses** by the nominal model. Adding up the two ways to reach option $k$ gives Kim and
# Hanson's Equation 5:
#
# $$P_k(\theta) = C(\theta)\, d_k + \big[1 - C(\theta)\big]\, N_k(\theta). \tag{7}$$

# %% alt="The key's curve, split by strategy: guessing fades out before choosing takes over."
unsure = np.exp(a0 * theta + b0)
C = unsure / (unsure + weights.sum(axis=1))
guessed, chosen = C[:, None] * d, (1 - C[:, None]) * N

assert np.allclose(C, eq.guessing_curve(choice, "Q", theta))
assert np.allclose(guessed + chosen, curves(choice))
ax = plot_strategies(theta, guessed[:, 0], chosen[:, 0])

# %% [markdown]
# The picture splits the key's curve by strategy, and explains its dip. An examinee who knows a
# little stops guessing and is drawn to a plausible wrong option, and so does *worse* than one who
# knows nothing. The 3PL cannot show that.

# %%
key = curves(choice)[:, 0]

assert key.min() < 0.6 * d[0]
print(f"The key falls from {key[0]:.2f} to {key.min():.2f} at θ = {theta[key.argmin()]:.1f}.")

# %% [markdown]
# ## Explore
#
# Raise `b0` to make guessing more common. Raise `a0` above the other slopes to see a model that
# makes no sense. Then choose another model: the list holds a simulated item of each.

# %% alt="An explorer: one item's category curves, beside its chance of a guess, against ability."
eq.explore_item()

# %% [markdown]
# ## One rule for every model
#
# In every model here, ability enters only through straight lines. So the last lesson's change of
# scale, $\theta^* = S\theta + I$, works for all of them. For the nominal and the multiple-choice
# model it is
#
# $$a_k^* = \frac{a_k}{S}, \qquad b_k^* = b_k - \frac{a_k}{S}\, I, \qquad d_k^* = d_k. \tag{8}$$
#
# Better still, we can forget the formulas: the rescaled item at $\theta$ is the original item at
# $(\theta - I)/S$.

# %%
S, I = 1.3, 0.5
for form in (three, graded, nominal, choice):
    assert np.allclose(curves(form.rescaled(S, I)), form.probabilities((theta - I) / S)["Q"])

# %% [markdown]
# ## Exercises
#
# **1.** Which nominal item with two options is the 2PL with $D = 1.7$, $a = 1.2$ and $b = 0.3$?
# Make its slopes and its intercepts each sum to zero.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """The slopes are -1.02 and 1.02, and the intercepts 0.306 and -0.306."""
    half = 1.7 * 1.2 / 2  # only the difference between the two lines matters
    two_options = item("nrm", a1=-half, a2=half, b1=half * 0.3, b2=-half * 0.3)
    assert np.allclose(curves(two_options), curves(item("2pl", scaling=1.7, a=1.2, b=0.3)))
    return two_options.parameters


# %% [markdown]
# **2.** Turn the multiple-choice item into the nominal one by changing a single parameter.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Lower b0 until nobody guesses. At -50, the largest gap between curves is 0.000000."""
    low = -50
    never_guesses = item("mcm", key=1, a0=a0, b0=low, **lines, **shares)
    assert np.allclose(curves(never_guesses), curves(nominal))
    return low, np.abs(curves(never_guesses) - curves(nominal)).max()


# %% [markdown]
# **3.** An examinee at $\theta = -2$ got the multiple-choice item right. What is the probability
# that it was a guess?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """It is 0.997: almost surely a guess."""
    at = np.argmin(abs(theta + 2))
    lucky = guessed[at, 0] / (guessed[at, 0] + chosen[at, 0])  # Bayes' rule on Equation 7
    assert 0.95 < lucky < 1
    return lucky


# %% [markdown]
# Next: [Linking](03_linking.ipynb)
