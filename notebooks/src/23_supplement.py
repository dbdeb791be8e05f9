# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A supplement that anyone can verify
#
# A paper prints two constants and a table. Its reader cannot tell whether they follow from the item
# parameters. A **supplement** is a folder that lets them find out. You will write one as the
# author, check it as a reviewer, and then try to cheat.
#
# The forms are simulated 2PL tests of 20 items, with 8 anchors. We have made W03 harder by 0.6.

# %%
import hashlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import equate as eq
from equate.teaching import checked_answer

new, old = eq.estimated_pair("2pl", items=20, anchors=8, n=2000)
new = eq.with_drift(new, "W03", 0.6)
link = eq.link(new, to=old, exclude="W03")

# %% [markdown]
# ## The author
#
# Every result is a function of two things: the forms $F$, with their covariances and populations,
# and the settings $s$, such as the method, the exclusions and the cut score.
#
# $$\text{results} = f(F, s). \tag{1}$$
#
# A supplement stores all three. We write it into a temporary folder; give a path of your own to
# keep it.

# %%
desk = tempfile.TemporaryDirectory()
folder = Path(desk.name) / "supplement"
eq.write_supplement(link, folder, title="A simulated link", cut=12)

print(*sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")), sep="\n")

# %% [markdown]
# $F$ is in `forms`, and $s$ in `supplement.json`. The tables, the report and the notebook are the
# results. Mind that `forms` holds the item parameters, which a secure test may not publish. The
# report alone holds none, and responses go in only if you ask.
#
# Leaving W03 out was our choice, so the folder shows the reader why. It misfits several times as
# much as any anchor that stayed.

# %% alt="The excluded anchor W03 misfits far more than the seven anchors that were kept."
drift = eq.drift(link)
stored = pd.read_csv(folder / "tables" / "excluded-anchors.csv")

assert np.isclose(stored.misfit[0], drift.excluded["W03"])
assert stored.misfit[0] > 3 * drift.misfit.max()
ax = drift.plot()

# %% [markdown]
# ## The reviewer
#
# The reviewer gets a copy. `verify` works out Equation 1 again with the reviewer's own equate, and
# compares. It reads the folder as data and runs none of its code, so the author need not be
# trusted. In a terminal this is `equate verify FOLDER`.

# %%
copy = shutil.copytree(folder, Path(desk.name) / "copy")

assert eq.verify(copy).agrees

# %% [markdown]
# ## A cheat
#
# The new form's pass mark is not to our liking, so we lower it by one in the table. A **checksum**
# is a fingerprint of a file's bytes, and `SHA256SUMS` has one for each file. That would give us
# away, so we renew it too.


# %%
def forge(folder, name, before, after):
    path, sums = folder / name, folder / "SHA256SUMS"
    honest = path.read_bytes()
    forged = honest.replace(before.encode(), after.encode(), 1)
    path.write_bytes(forged)
    was, now = (hashlib.sha256(content).hexdigest().encode() for content in (honest, forged))
    sums.write_bytes(sums.read_bytes().replace(was, now))


(mark,) = eq.cut_scores(link, cut=12).pass_mark
forge(copy, "tables/cut-scores.csv", f",{mark},", f",{mark - 1},")
found = eq.verify(copy)

assert not found.agrees
print(*found.differences[0], sep="\n")

# %% [markdown]
# Checksums catch accidents. Only computing again catches this. And even that has a limit: it shows
# that the results follow from $F$ and $s$, and not that $F$ came from real examinees, or that $s$
# was chosen before the results were seen.
#
# ## Exercises
#
# **1.** Do the reviewer's work by hand. Read the two stored forms, link them, and compare the slope
# and its standard error with `tables/constants.csv`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """The slope is 1.070 with a standard error of 0.039, as stored."""
    ours, theirs = (eq.read_form(folder / "forms" / f"{side}.json") for side in ("new", "old"))
    again = eq.link(ours, to=theirs, exclude="W03")
    row = pd.read_csv(folder / "tables" / "constants.csv").iloc[0]
    assert np.allclose([row.slope, row.se_slope], [again.slope, again.se_slope])
    return again.slope, again.se_slope


# %% [markdown]
# **2.** A reviewer doubts the exclusion. How far would keeping W03 move the equated scores? Use
# `eq.compare_links`.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """By up to 0.54 of a point."""
    (change,) = eq.compare_links(link, eq.link(new, to=old)).to_frame().largest_change
    assert abs(change) > np.nanmax(link.true_score().se)
    return abs(change)


# %% [markdown]
# That ends the course: back to [the start](00_start.ipynb).
