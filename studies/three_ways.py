"""Separate, concurrent and fixed-anchor calibration, with every default. Each replication draws
new simulated forms of 24 items with 12 anchors (equate.examples.simulated_pair, four options),
and stretches each item by 0.7 to 1.4 and shifts it by up to 0.5, so that the priors do not suit
them. There are 2,000 examinees a group, with S = 1.15 and I = 0.3. The old group is normal, and the
new one normal or skewed (gamma, shape 2). Scores lie at 40%, 55% and 70% of the highest score.
The bank for the fixed anchors is the old group's own calibration. "sample size" is the separate
link with the errors of with_sample, and "assumed normal" is that link under shape="normal"."""

import numpy as np
from common import INTERCEPT, SLOPE, default_and_normal, fitted, main

import equate as eq

EXAMINEES = 2000


def true_forms(rng, model):
    new, old = eq.examples.simulated_pair(model, 24, slope=1, intercept=0, rng=rng)
    moves = {id: (rng.uniform(0.7, 1.4), rng.uniform(-0.5, 0.5)) for id in new.items + old.items}
    return (
        eq.Form.from_items([form.select(id).rescaled(*moves[id]).item(id) for id in form.items])
        for form in (new, old)
    )


def replicate(rng, model, group):
    true_new, true_old = true_forms(rng, model)
    z = rng.standard_normal(EXAMINEES)
    if group == "skewed":
        z = (rng.gamma(2, size=EXAMINEES) - 2) / np.sqrt(2)
    responses = {
        "old": eq.simulate(true_old, EXAMINEES, rng=rng),
        "new": eq.simulate(true_new, abilities=SLOPE * z + INTERCEPT, rng=rng),
    }
    old, normal_old = default_and_normal(responses["old"], true_old)
    new, normal_new = default_and_normal(responses["new"], true_new)
    both = fitted(responses, true_new, true_old).forms
    fixed = fitted(responses["new"], true_new, to=old).form
    links = {
        "separate": eq.link(new, to=old),
        "concurrent": eq.link(both["new"], to=both["old"], constants=(1, 0)),
        "fixed anchors": eq.link(fixed, to=old, constants=(1, 0)),
    }
    if group == "normal":
        links["sample size"] = eq.link(new.with_sample(EXAMINEES), to=old.with_sample(EXAMINEES))
    links["assumed normal"] = eq.link(normal_new, to=normal_old)

    top = sum(block.top_score * len(block) for block in new.blocks)
    shares = {"low score": 0.4, "middle score": 0.55, "high score": 0.7}
    scores = np.round(top * np.array(list(shares.values())))
    truth = eq.link(true_new, to=true_old, constants=(1, 0)).true_score(scores).equated
    rows = []
    for way, link in links.items():
        table = link.true_score(scores)
        found = list(zip(shares, table.equated, table.se, truth, strict=True))
        if link.method == "haebara":
            found += [("slope", link.slope, link.se_slope, SLOPE)]
            found += [("intercept", link.intercept, link.se_intercept, INTERCEPT)]
        names = ("quantity", "estimate", "se", "truth")
        rows += [{"way": way} | dict(zip(names, values, strict=True)) for values in found]
    return rows


if __name__ == "__main__":
    conditions = {"model": ["3pl", "mixed", "mcm"], "group": ["normal", "skewed"]}
    main(__file__, replicate, conditions, seed=12, replications=300, design=__doc__)
