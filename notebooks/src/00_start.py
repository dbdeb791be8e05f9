# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Start here
#
# Two forms of a test, two groups of examinees, and a few items in common: how do we say what a
# score on one form is worth on the other, and how sure can we be? This course answers with item
# response theory (IRT). It follows two papers:
#
# - Kim and Hanson (2000), *Test equating under the multiple-choice model*, which puts two
#   calibrations on one scale;
# - Lord (1982), *Standard error of an equating by item response theory*, which says how much an
#   equated score can be trusted.
#
# It is written for a graduate student who knows the two-parameter logistic model (2PL). This page
# teaches you how the course works, and shows where it is going.

# %% [markdown]
# ## The whole task in three steps
#
# Here are a new and an old form of 30 items, with 12 in common. They are **simulated**, and each
# was calibrated on its own 2,000 simulated examinees.

# %%
import equate as eq
from equate.teaching import checked_answer

new, old = eq.estimated_pair("2pl", items=30, anchors=12, n=2000)

# %% [markdown]
# **Link** the scales. The two calibrations measure ability from different origins and in different
# units, and the common items reveal the line from one to the other. The simulation's true line has
# a slope of 1.15 and an intercept of 0.3.

# %%
link = eq.link(new, to=old)

assert abs(link.slope - 1.15) < 2 * link.se_slope
assert abs(link.intercept - 0.3) < 2 * link.se_intercept
print(f"theta_old = {link.slope:.2f} * theta_new + {link.intercept:.2f}")

# %% [markdown]
# **Equate** the scores. With one scale, each score on the new form has an equivalent on the old
# form, and that equivalent has a standard error.

# %%
link.true_score([5, 10, 15, 20, 25])

# %% [markdown]
# **Explore.** Five live explorers turn up along the way. In this one, move the slope and the
# intercept until the curves meet. Without a running kernel you see a still picture: choose *Run
# All Cells* to bring it to life.

# %% alt="An explorer: the anchors' curve in each form, beside the loss over slope and intercept."
eq.explore_link(new, to=old)

# %% [markdown]
# ## The path
#
# | | Lesson | What it teaches |
# | --- | --- | --- |
# | | **Linking** | |
# | 1 | [Two scales](01_two_scales.ipynb) | Why two calibrations disagree |
# | 2 | [Item models](02_item_models.ipynb) | From the 2PL to the multiple-choice model |
# | 3 | [Linking](03_linking.ipynb) | Finding the line by matching curves |
# | 4 | [Gradients](04_gradients.ipynb) | From sympy to numpy |
# | 5 | [The ACT example](05_act_example.ipynb) † | Kim and Hanson's results, reproduced |
# | | **Auditing** | |
# | 6 | [The audit](06_audit.ipynb) | The printed formulas against the derived ones |
# | 7 | [Baker's gradients](07_baker.ipynb) | What Kim and Hanson corrected, and its effect |
# | 8 | [The ACT audit](08_act_audit.ipynb) † | The same questions on the published estimates |
# | | **Scores and their errors** | |
# | 9 | [Score equating](09_score_equating.ipynb) | True-score and observed-score tables |
# | 10 | [Lord's standard error](10_lord.ipynb) | Where the error of an equating comes from |
# | 11 | [Planning](11_planning.ipynb) | How long an anchor, and how many examinees |
# | | **Practice** | |
# | 12 | [From responses to scores](12_responses_to_scores.ipynb) | Calibrate, link and equate |
# | 13 | [Simulation](13_simulation.ipynb) | Whether estimates and their errors hold up |
# | 14 | [Published tests](14_published_tests.ipynb) † | Real responses |
# | 15 | [Defending a link](15_defending_a_link.ipynb) | Drifting anchors, and other checks |
# | 16 | [Several forms](16_several_forms.ipynb) † | Chains of links |
# | 17 | [A new model](17_new_model.ipynb) | Adding an item model of your own |
# | 18 | [Your own forms](18_your_own_forms.ipynb) | A template for your two files |
# | 19 | [Three ways to link](19_three_ways_to_link.ipynb) | Groups together, or on a bank |
# | 20 | [What a link does to an examinee](20_examinees.ipynb) | Abilities, scales and cuts |
# | 21 | [Lord's comparison today](21_lords_comparison.ipynb) † | IRT against observed scores |
# | | **Any time after lesson 3** | |
# | 22 | [Standard errors](22_standard_errors.ipynb) | The one idea behind all of them |
# | 23 | [A supplement](23_supplement.ipynb) | A folder that anyone can verify |
#
# † These use published data, which you download once by running `eq.datasets.fetch()` in a new
# cell. Everything else is simulated and needs no network.
#
# Every lesson runs on its own. For a short course take 1, 2, 3, 22, 9 and 10. To audit the papers,
# take 4 to 8. If you have two files and a deadline, go to 18. [The explorers](explorers.ipynb)
# also have a page to themselves.
#
# ## How a lesson works
#
# Each number that the text claims is checked by an `assert` beside it, so if a lesson runs, its
# numbers are right. Each lesson ends with exercises. The solution is folded away under its
# exercise: try first in a cell of your own, then click to open it. It is a function, so it
# changes none of your variables. Its docstring states the answer, and `checked_answer` compares the
# numbers there with those that the function returns.
#
# ## Exercises
#
# **1.** Take the equivalent of a score of 15, and equate it back to the new form with
# `link.inverse()`. Where do you land?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """At 15.00, by way of 17.08 on the old form.

    An equating works in both directions, unlike a regression.
    """
    (there,) = link.true_score(15).equated
    (back,) = link.inverse().true_score(there).equated
    assert abs(back - 15) < 1e-6
    return back, there


# %% [markdown]
# Next: [Why two calibrations disagree](01_two_scales.ipynb)
