# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own forms
#
# This is a template. It teaches the routine for two files of your own: read, link, check, equate
# and save. Copy the notebook, edit the one cell under *Your settings*, and run it all. As it
# stands, it runs on two simulated files in a temporary folder.

# %%
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import equate as eq
from equate.teaching import checked_answer

example = tempfile.TemporaryDirectory()
folder = Path(example.name)
for name, form in zip(("new.json", "old.json"), eq.estimated_pair("3pl"), strict=True):
    form.save(folder / name)

# %% [markdown]
# ## Your settings
#
# A file is an item table (CSV or Excel) with one row for each item, a form that equate saved as
# JSON, or the parameter file of flexMIRT, mirt, BILOG-MG, PARSCALE or Winsteps. A table looks like
# this, and items with the same id in both files are the anchors:
#
# ```text
# item,model,scaling,a,b,c
# W01,3pl,1.7,1.12,-0.35,0.18
# ```
#
# If you have responses and no parameters yet, start with [lesson
# 12](12_responses_to_scores.ipynb).

# %%
NEW_FILE = folder / "new.json"  # the form to convert, such as "2026.csv"
OLD_FILE = folder / "old.json"  # the form whose scale you keep
RESULTS = Path(NEW_FILE).parent / "equate-results"  # the folder for what is saved

NEW_OPTIONS = {}  # what a file does not state, such as {"D": 1.7} or {"covariance": "cov.csv"}
OLD_OPTIONS = {}
NEW_N = None  # the sample size, for standard errors where there is no covariance
OLD_N = None
NEW_POPULATION = None  # the group's abilities, if not standard: {"mean": 500, "sd": 100}
OLD_POPULATION = None

ANCHORS = None  # if the ids differ: {"id in new": "id in old", ...}
EXCLUDE = []  # anchors to leave out of the link
ANCHOR = "internal"  # "external" if the anchors do not count in the score
METHOD = "haebara"
CHECK_ANCHORS = True  # False links even anchors that do not look like the same items

# %% [markdown]
# ## Read
#
# A form that comes with a covariance keeps it. Otherwise, if you gave a sample size, it gets the
# covariance that a calibration on so many examinees would have. With neither, you get the link and
# the table without standard errors.
#
# equate's messages name its keywords, and here each has a setting:
#
# | A message asks for | Set |
# | --- | --- |
# | `D=`, `model=`, `key=`, `columns=` and others for reading | `NEW_OPTIONS`, `OLD_OPTIONS` |
# | `with_covariance` | `"covariance"` in those options |
# | `with_sample` | `NEW_N`, `OLD_N` |
# | `with_population` | `NEW_POPULATION`, `OLD_POPULATION` |
# | `anchors=`, `exclude=`, `check_anchors=` | The same name in capitals |


# %% alt="The expected score of each item of the new form, against ability."
def read(path, options, n, population):
    form = replace(eq.read_form(path, **options), name=Path(path).name)
    if population:
        form = form.with_population(**population)
    return form.with_sample(n=n) if n and form.covariance is None else form


new = read(NEW_FILE, NEW_OPTIONS, NEW_N, NEW_POPULATION)
old = read(OLD_FILE, OLD_OPTIONS, OLD_N, OLD_POPULATION)
for side, form in (("NEW", new), ("OLD", old)):
    if form.covariance is None:
        print(f"{form.name} has no covariance. For standard errors, set {side}_N above.")
ax = new.plot()

# %% [markdown]
# Do the curves look like your test? If they are too steep or too flat, check $D$.
#
# ## Link
#
# We estimate the line from the new scale to the old one:
#
# $$\theta_\text{old} = S\,\theta_\text{new} + I. \tag{1}$$
#
# If each calibration standardised its own group, $I$ is the new group's mean on the old scale and
# $S$ its standard deviation. Are they plausible? Is the number of anchors what you expected?

# %%
pairing = {"anchors": ANCHORS, "exclude": EXCLUDE, "check_anchors": CHECK_ANCHORS}
link = eq.link(new, to=old, method=METHOD, **pairing)
link

# %% [markdown]
# ## Check
#
# The methods should roughly agree. If they do not, suspect an anchor.

# %%
eq.compare_methods(new, to=old, **pairing)

# %% [markdown]
# Look at the anchor that fits worst. One anchor is always the worst, so that alone is no reason to
# exclude it: see [Defending a link](15_defending_a_link.ipynb).

# %% alt="The curves of the worst-fitting anchor in the old form and in the linked new form."
worst = max(link.misfit, key=link.misfit.get)
ax = link.plot(item=worst)

# %% [markdown]
# Switch anchors off here to see whether any of them matters. To keep a choice, put it in
# `EXCLUDE`.

# %% alt="An explorer: each anchor's misfit, beside the change in the table and its error band."
eq.explore_anchors(new, to=old, method=METHOD, anchor=ANCHOR, **pairing)

# %% [markdown]
# ## Equate
#
# Nominal and multiple-choice items need their `key` from here on. `link.observed_score` takes the
# same options.

# %%
table = link.true_score(anchor=ANCHOR)

assert (np.diff(table.equated) >= 0).all()
table

# %% alt="The equated score minus the score, at each score on the new form, with its error band."
ax = table.plot()

# %% [markdown]
# ## Save
#
# We save the conversion table, and the new form on the old scale. Running this again replaces both
# files.

# %%
results = Path(RESULTS)
results.mkdir(parents=True, exist_ok=True)

table.to_frame().to_csv(results / "conversion.csv", index=False)
link.apply(new).save(results / "new-on-old-scale.json")

where = results.resolve()
if results.is_relative_to(folder):
    where = "the example's temporary folder. To keep them, set RESULTS above."
print(f"Saved conversion.csv and new-on-old-scale.json in {where}")

# %% [markdown]
# ## Exercises
#
# **1.** Read the saved form back and link it to the old form. Which $S$ and $I$ do you expect?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """S = 1.0000 and I = 0.0000 for any files, since the saved form is on the old scale already."""
    saved = eq.read_form(results / "new-on-old-scale.json")
    again = eq.link(saved, to=old, method=METHOD, **pairing)
    assert np.allclose([again.slope, again.intercept], [1, 0], atol=1e-6)
    return again.slope, again.intercept


# %% [markdown]
# **2.** Make the table for the other direction, from the old form to the new. Does a score survive
# the round trip?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """Yes. For any files, it comes back changed by 0.0000."""
    middle = len(table.score) * 2 // 3
    back = link.inverse().true_score(table.equated[middle], anchor=ANCHOR)
    assert np.isclose(back.equated[0], table.score[middle])
    return back.equated[0] - table.score[middle]


# %% [markdown]
# Next: [Three ways to link](19_three_ways_to_link.ipynb).
