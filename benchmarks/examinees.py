"""Contests on examinees' responses and scores: abilities, and the observed-score methods."""

from functools import partial
from pathlib import Path

import numpy as np

import equate as eq

from . import peers
from .inputs import total_scores
from .timing import Contest, InR

# Each method's type and method in R's equate.
IN_R = {
    "linear": ("linear", "none"),
    "equipercentile": ("equipercentile", "none"),
    "tucker": ("linear", "tucker"),
    "chained_linear": ("linear", "chained"),
    "frequency_estimation": ("equipercentile", "frequency"),
    "chained_equipercentile": ("equipercentile", "chained"),
}
IN_PYEQUATE = ("linear", "equipercentile", "tucker", "chained_linear")


def _typical_gap(ours, theirs):
    """Programs have their own rules for extreme abilities, and for scores that nobody has."""
    gap = np.nanmedian(np.abs(np.ravel(ours) - np.ravel(theirs)))
    return f"{'agrees' if gap <= 1e-3 else 'DIFFERS'} (median {gap:.0e})"


def _theta(responses, form, method):
    return eq.abilities(responses, form, method=method).theta


def abilities(rng, folder):
    # With guessing, mirt's weighted likelihood is not Warm's.
    for method, model in (("eap", "3pl"), ("wle", "2pl")):
        form = eq.examples.simulated_form(model, 36, rng=rng)
        for n in (2000, 20_000):
            responses = eq.simulate(form, n, rng=rng)
            rivals = {"mirt (PyPI)": peers.mirt_abilities(responses, form, method)}
            ours = partial(_theta, responses, form, method)
            yield Contest(f"{method}, {model}, {n:,} examinees", ours, rivals, _typical_gap)


def _frequencies(method, groups, top):
    if IN_R[method][1] == "none":
        return [eq.Frequencies(x.total, top=top) for x in groups]
    anchor = {"anchor_top": top // 3, "internal": True}
    return [eq.Frequencies(x.total, x.anchor, top=top, **anchor) for x in groups]


def _equated(method, new, old):
    weight = {"weight": 1} if method in ("tucker", "frequency_estimation") else {}
    return getattr(eq, method)(new, to=old, **weight).equated


def _from_scores(method, groups, top):
    return _equated(method, *_frequencies(method, groups, top))


def observed(rng, folder):
    for size in (1, 10):
        groups, top = total_scores(36 * size, 2000 * size, rng), 36 * size
        files = [Path(folder) / f"{side}-{top}.csv" for side in ("new", "old")]
        for group, path in zip(groups, files, strict=True):
            group.to_csv(path, index=False)
        for method, words in IN_R.items():
            rivals = {"equate (R)": InR("equate", "equate_scores", (*files, *words, top, top // 3))}
            ours = partial(_equated, method, *_frequencies(method, groups, top))
            yield Contest(
                f"{method}, {top} items by {2000 * size:,}, as tables", ours, rivals, _typical_gap
            )
    for n in (2000, 20_000):
        groups = total_scores(36, n, rng)
        for method in IN_PYEQUATE:
            rivals = {"pyequate": peers.pyequate_scores(method, *groups, 36, 12)}
            ours = partial(_from_scores, method, groups, 36)
            yield Contest(f"{method}, 36 items by {n:,}", ours, rivals, _typical_gap)
