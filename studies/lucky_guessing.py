"""The test of the shape where it is most easily misled: groups of 3,000, whose guessing is not what
the priors expect. "3pl" draws 30 simulated items, and raises each c by 0.15, to about 0.33. "low"
halves each c instead, to about 0.09. "act" takes the first 30 multiple-choice estimates of the old
ACT form as the truth, and "act, 60" all of them. The steepest option is the key. The groups are
normal, except that "skewed" gives the new one a gamma distribution of shape 2. Both take all the
items, so a score equates to itself. Scores lie at 45%, 60% and 75% of the highest. The shares of
groups have a truth of 0, so their bias is the share."""

import numpy as np
from common import default_and_normal, main

import equate as eq

EXAMINEES = 3000


def true_form(rng, items):
    if "3pl" in items:
        rows = eq.examples.simulated_form("3pl", 30, rng=rng).rows()
        guessing = (row["c"] / 2 if "low" in items else row["c"] + 0.15 for row in rows)
        return eq.Form.from_rows([row | {"c": c} for row, c in zip(rows, guessing, strict=True)])
    rows = eq.datasets.act("mcm")[1].rows()[: 30 if items == "act" else 60]
    keys = (max(range(1, 6), key=lambda k, row=row: row[f"a{k}"]) for row in rows)
    return eq.Form.from_rows([row | {"key": key} for row, key in zip(rows, keys, strict=True)])


def replicate(rng, items):
    true = true_form(rng, items)
    if "skewed" in items:
        abilities = (rng.gamma(2, size=EXAMINEES) - 2) / np.sqrt(2)
        responses = eq.simulate(true, abilities=abilities, rng=rng)
    else:
        responses = eq.simulate(true, EXAMINEES, rng=rng)
    new = default_and_normal(responses, true)
    old = default_and_normal(eq.simulate(true, EXAMINEES, rng=rng), true)
    freed = np.mean([form.population.shape is not None for form, _ in (new, old)])
    rows = [{"way": "default", "quantity": "groups freed", "estimate": freed, "truth": 0}]
    shares = {"low score": 0.45, "middle score": 0.6, "high score": 0.75}
    scores = np.round(len(true) * np.array(list(shares.values())))
    for way, ours, theirs in zip(("default", "assumed normal"), new, old, strict=True):
        table = eq.link(ours, to=theirs).true_score(scores)
        rows += [
            {"way": way, "quantity": name, "estimate": equated, "se": se, "truth": score}
            for name, equated, se, score in zip(
                shares, table.equated, table.se, scores, strict=True
            )
        ]
    return rows


if __name__ == "__main__":
    conditions = {"items": ["3pl", "act", "act, 60", "3pl, low", "3pl, skewed", "3pl, low, skewed"]}
    main(__file__, replicate, conditions, seed=21, replications=200, design=__doc__)
