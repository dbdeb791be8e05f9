"""What the responses say about the key and the items, before any model is fitted."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError, listing
from ...readers.coding import BLANK, Coded

# A correlation with the other items must lie this many standard errors above 0, or another.
_CLEAR = 2.0
_ENOUGH_TO_JUDGE = 100


def screen(coded: Coded) -> tuple[dict[str, int], list[str]]:
    """The best option, from 1, of each item where it clearly beats the key, and notes.

    The best option is the one whose choice correlates most with the score on the other items.
    """
    form = coded.outline
    weights = _weights(coded)
    total = sum(centred_score(coded, j) for j in range(len(form)))
    suspects, beaten, weak, unchosen = {}, [], [], []
    for j, id in enumerate(form.items):
        own, item, seen = centred_score(coded, j), form.item(id), coded.codes[j] != BLANK
        if not seen.any() or not np.ptp(coded.codes[j, seen]):
            continue  # the fit refuses it by name
        rest, counts = (total - own)[seen], weights[seen]
        rest -= counts @ rest / counts.sum()
        rest /= np.sqrt(counts @ rest**2 / counts.sum()) or 1.0
        tallies = np.bincount(coded.codes[j, seen], minlength=item.layout.categories)
        for k in np.flatnonzero(tallies == 0).tolist():
            name = f"option {coded.option_name(id, k)}" if item.layout.model.keyed else f"score {k}"
            unchosen.append(f"{name} of item {id}")
        if id in coded.choices:
            chosen, key = coded.choices[id]
            correlations = _correlations(chosen[seen], rest, counts, key + 1)
            correlation = correlations[key]
            if correlations.max() > correlation and counts.sum() >= _ENOUGH_TO_JUDGE:
                beaten.append(id)
            if correlations.max() > correlation + _CLEAR or not own.any():
                correlations[key] = -np.inf
                suspects[id] = int(correlations.argmax()) + 1
                continue
        elif item.layout.model.keyed:
            correlation = _correlations(coded.codes[j, seen], rest, counts, 1).max()
        else:
            correlation = (counts * own[seen]) @ rest / np.sqrt(weights @ own**2)
        if correlation < _CLEAR:
            weak.append(id)
    if len(beaten) > max(3, len(coded.choices) / 2):
        raise EquateError(
            f"the key is not the best option of {len(beaten)} of the {len(coded.choices)} items "
            f"({listing(beaten)}). Check that it belongs to this form and is in its order."
        )
    notes = [
        f"Check the key of item {id}: it is {coded.option_name(id, coded.choices[id][1])}, but "
        f"option {coded.option_name(id, best - 1)} goes best with the score on the other items."
        for id, best in suspects.items()
    ]
    if weak:
        notes.append(
            f"These do not clearly rise with the score on the other items: {listing(weak, 20)}. "
            "Check that they are items, and scored the right way round."
        )
    if unchosen:
        notes.append(f"Nobody has {listing(unchosen)}. Each keeps its place, with P near 0.")
    if all(block.model.keyed and not block.key.any() for block in form.blocks):
        notes.append("With no key, ability is taken to rise with the most popular options.")
    sizes = {id: form.item(id).layout.categories for id in form.items}
    options = {id: size for id, size in sizes.items() if form.item(id).layout.model.keyed}
    if short := [id for id, size in options.items() if size < max(options.values())]:
        notes.append(
            f"Fewer than {max(options.values())} options were seen for {listing(short)}. "
            "If there are more, give categories=."
        )
    return suspects, notes


def _weights(coded: Coded) -> Array:
    return np.ones(coded.codes.shape[1]) if coded.weights is None else coded.weights


def centred_score(coded: Coded, j: int) -> Array:
    """An item's score less its mean, and 0 where it was not given."""
    item, codes = coded.outline.item(coded.outline.items[j]), coded.codes[j]
    # Bin 0 holds the blanks.
    counts = np.bincount(bins := codes - BLANK, coded.weights, item.layout.categories + 1)[1:]
    scores = np.arange(len(counts))
    if item.layout.model.keyed:
        scores = scores == (item.key - 1 if item.key else counts.argmax())
    return np.append(0, scores - counts @ scores / (counts.sum() or 1))[bins]


def _correlations(chosen: Array, rest: Array, weights: Array, options: int) -> Array:
    """For each option, the correlation of its choice with ``rest``, in standard errors."""
    made = chosen >= 0
    counts = np.bincount(chosen[made], weights[made], minlength=options)
    spread = np.sqrt(np.maximum(counts * (1 - counts / weights.sum()), 1e-9))
    return np.bincount(chosen[made], (weights * rest)[made], minlength=options) / spread
