"""Simulated inputs, drawn afresh from the benchmark's seed."""

import numpy as np
import pandas as pd

import equate as eq


def estimated(form, rng, n=2000):
    """The form with a sample's error in its parameters, and a covariance."""
    for _ in range(100):
        values = form.parameters.copy()
        (lords,) = form.with_sample(n=n, known_abilities=True).samples
        for slots, matrix in lords.sample.covariance.groups():
            drawn = rng.multivariate_normal(values[slots], matrix, method="eigh")
            # Near a bound the normal approximation leaves the possible values.
            share = min(
                1, 0.5 / np.abs(drawn / values[slots] - 1)[_bounded(form, slots)].max(initial=0.5)
            )
            values[slots] += share * (drawn - values[slots])
        try:
            return form.with_parameters(values).with_sample(n=n)
        except eq.EquateError:
            continue
    raise RuntimeError(f"No valid draw of {form.name}.")


def _bounded(form, slots):
    return [form.labels[slot].rpartition(":")[2][0] in "cd" for slot in slots]


def pair(model, items, anchors, rng, **options):
    truth = {"slope": rng.uniform(0.8, 1.25), "intercept": rng.uniform(-0.5, 0.5)}
    forms = eq.examples.simulated_pair(model, items, anchors, rng=rng, **truth, **options)
    return tuple(estimated(form, rng) for form in forms)


def bare(forms):
    """Without their covariances, so that no standard error is computed."""
    return tuple(form.with_parameters(form.parameters) for form in forms)


def saved(forms, folder):
    """Write item tables, with the covariance beside each where there is one."""
    paths = folder / "new.csv", folder / "old.csv"
    for form, path in zip(forms, paths, strict=True):
        form.to_frame().to_csv(path, index=False)
        if form.samples:
            form.covariance.to_csv(path.with_suffix(".covariance.csv"))
    return paths


def series(count, rng):
    """3PL forms of 20 items, each of which shares ten with the next."""
    a, b, c = rng.uniform([0.6, -2, 0.1], [1.6, 2, 0.25], (10 * count + 10, 3)).T
    forms = []
    for first in range(0, 10 * count, 10):
        rows = [
            {"item": f"Q{j}", "a": a[j] * rng.normal(1, 0.05), "b": b[j], "c": c[j]}
            for j in range(first, first + 20)
        ]
        form = eq.Form.from_rows(rows, D=1.7).rescaled(rng.uniform(0.9, 1.1), 0.1)
        forms.append(form.with_sample(n=2000))
    return forms


def total_scores(items, examinees, rng):
    """Two groups' totals on 3PL forms, and their scores on an internal anchor of a third of it."""
    forms = eq.examples.simulated_pair("3pl", items, items // 3, rng=rng)
    anchors = [id for id in forms[0].items if id in forms[1].items]
    groups = (eq.simulate(form, examinees, rng=rng) for form in forms)
    new, old = (
        pd.DataFrame({"total": x.sum(axis=1), "anchor": x[anchors].sum(axis=1)}) for x in groups
    )
    # Programs have their own rules for an anchor score that only one group has.
    return new[new.anchor.isin(old.anchor)], old[old.anchor.isin(new.anchor)]


def saved_bank(items, rng, folder):
    """Partial-credit items as a location and steps, under headings of their own."""
    bank = pd.DataFrame(
        {"Code": [f"M{j}" for j in range(items)], "a_24": rng.uniform(0.5, 2, items)}
    )
    bank["location"], step = rng.normal(size=items), rng.uniform(0.2, 1, items)
    bank.assign(d1=step, d2=-step).round(5).to_csv(folder / "bank.csv", index=False)
    return folder / "bank.csv"
