# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The explorers
#
# Live views of IRT linking and equating, each on simulated forms. **Reset** takes one back to how
# it opened. For forms of your own, choose **Link your own forms** in the app (`equate app`), or
# give them to the same calls in a notebook, as in `eq.explore_link(new, to=old)`.

# %%
import equate as eq

# %% [markdown]
# ## An item
#
# Choose a model and move its parameters. The guessing shares `d` always sum to one.

# %%
eq.explore_item()

# %% [markdown]
# ## A link
#
# Move the slope and the intercept until the two curves meet, then press **Solve**.

# %%
eq.explore_link()

# %% [markdown]
# ## Baker's gradient
#
# Two searches minimise the same loss. One uses the right gradient, and the other Baker's (1993), as
# Kim and Hanson give it. Move their starting point. Then change the constraint, which changes no
# curve, and watch Baker's arrows.

# %%
eq.explore_baker()

# %% [markdown]
# ## The anchors
#
# Make one anchor drift, and then click its button to switch it off. It still counts in the score
# until you make the anchor external.

# %%
eq.explore_anchors()

# %% [markdown]
# ## The standard error
#
# Halve the anchor, or one of the groups. The group difference is the new group's mean ability on
# the old scale.

# %%
eq.explore_error()
