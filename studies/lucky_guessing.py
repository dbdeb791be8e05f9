"""What the test of the shape costs where it is most easily misled: normal groups of 3,000, whose
guessing is luckier than the priors expect. "3pl" draws 30 simulated items, and raises each c by
0.15, to about 0.33. "act" takes the first 30 multiple-choice estimates of the old ACT form as the
truth, and "act, 60" all of them. The steepest option is the key. Both groups take all the items,
so a score equates to itself. Scores lie at 45%, 60% and 75% of the highest. The shares of groups
have a truth of 0, so their bias is the share."""

import numpy as np
from common import default_and_normal, main

import equate as eq

EXAMINEES = 3000


def true_form(rng, items):
    if items == "3pl":
        rows = eq.examples.simulated_form("3pl", 30, rng=rng).rows()
        return eq.Form.from_rows([row | {"c": row["c"] + 0.15} for row in rows])
    rows = eq.datasets.act("mcm")[1].rows()[: 30 if items == "act" else 60]
    keys = (max(range(1, 6), key=lambda k, row=row: row[f"a{k}"]) for row in rows)
    return eq.Form.from_rows([row | {"key": key} for row, key in zip(rows, keys, strict=True)])


def replicate(rng, items):
    true = true_form(rng, items)
    new, old = (default_and_normal(eq.simulate(true, EXAMINEES, rng=rng), true) for _ in range(2))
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
    conditions = {"items": ["3pl", "act", "act, 60"]}
    main(__file__, replicate, conditions, seed=21, replications=200, design=__doc__)
