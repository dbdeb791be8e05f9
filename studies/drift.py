"""Do the drift tests keep their false-alarm rate, and find a real shift? Each replication draws
simulated forms of 20 items with 12 anchors (equate.examples.simulated_pair, four options) and
calibrates 2,000 examinees a group, with S = 1.15 (1 for Rasch) and I = 0.3. The new form is then
taken again with one anchor harder by 0.5. The rates have a truth of 0, so their bias is the rate.
The intercept's rows test the error budget, after shifting each anchor at random with SD 0.15."""

from dataclasses import replace

import numpy as np
from common import INTERCEPT, fitted, main

import equate as eq

EXAMINEES, SHIFT, SCATTER = 2000, 0.5, 0.15


def calibrated(rng, form):
    return fitted(eq.simulate(form, EXAMINEES, rng=rng), form).form


def harder(form, shifts):
    items = [form.select(id).rescaled(1, shifts.get(id, 0)).item(id) for id in form.items]
    return replace(form, blocks=eq.Form.from_items(items).blocks)


def replicate(rng, model):
    true_new, true_old = eq.examples.simulated_pair(model, 20, intercept=INTERCEPT, rng=rng)
    truth = eq.link(true_new, to=true_old)
    culprit = str(rng.choice(truth.anchors))
    new, old = calibrated(rng, true_new), calibrated(rng, true_old)
    drifted = eq.link(calibrated(rng, harder(true_new, {culprit: SHIFT / truth.slope})), to=old)

    def alarm(new, old, **options):
        return bool(eq.drift(eq.link(new, to=old, **options)).flagged)

    at_once, stepwise = eq.drift(drifted).flagged, eq.drift(drifted, stepwise=True).removed
    rates = {
        "no drift: one test below 0.05": np.mean(eq.drift(eq.link(new, to=old)).p < 0.05),
        "no drift: any flag": alarm(new, old),
        "no drift: any flag, stocking-lord": alarm(new, old, method="stocking-lord"),
        "no drift: any flag, with_sample": alarm(*(f.with_sample(EXAMINEES) for f in (new, old))),
        "drift: found": culprit in at_once,
        "drift: another flagged": bool(set(at_once) - {culprit}),
        "drift: removed": culprit in stepwise,
        "drift: another removed": bool(set(stepwise) - {culprit}),
    }
    rows = [{"quantity": name, "estimate": float(x), "truth": 0} for name, x in rates.items()]

    shifts = dict(zip(truth.anchors, rng.normal(0, SCATTER, len(truth.anchors)), strict=True))
    for case, form in (("no drift", new), ("scatter", harder(new, shifts))):
        link = eq.link(form, to=old, check_anchors=False)  # the scatter can be gross
        budget = eq.error_budget(link).to_frame().set_index("quantity")
        row = budget.loc["intercept"]
        rows += [
            {"quantity": f"{case}: intercept, {part}", "truth": INTERCEPT}
            | {"estimate": row["estimate"], "se": row[part]}
            for part in ("sampling", "total")
        ]
    return rows


if __name__ == "__main__":
    conditions = {"model": ["rasch", "2pl", "3pl", "mixed", "nrm", "mcm"]}
    main(__file__, replicate, conditions, seed=7, replications=1000, design=__doc__)
