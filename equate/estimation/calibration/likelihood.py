"""One group's responses: their likelihood, the expected counts, and the moments of the score."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.blocks import Block
from .populations import Density

# Examinees are taken a few at a time, so memory stays flat and the work stays in the cache.
_EXAMINEES_AT_ONCE = 512
_SMALLEST_LOG_WEIGHT = -60.0
_NEGLIGIBLE_WEIGHT = 1e-8
# So many indicators are kept as floats, which saves converting them in every E step.
_MOST_STORED_AS_FLOATS = 1_000_000
# Bounds on the work array for the second moments.
_ABILITIES_AT_ONCE, _MOST_VALUES_AT_ONCE = 16, 20_000_000

Report = Callable[[float], object]


class Expectation(NamedTuple):
    log_likelihood: float
    counts: list[Array]
    """For each block, (categories, items taken, abilities): the expected numbers of examinees."""
    everyone: Array
    """The expected number at each ability."""


class ScoreMoments(NamedTuple):
    """Sums over the examinees. An examinee's score is the gradient of the log-likelihood."""

    total: Array
    products: Array
    """Of the posterior mean score with itself."""
    second_moments: Array
    """The posterior mean of the score at a known ability, times itself."""


class GroupLikelihood:
    """``taken`` holds, for each block, the places of the items that anyone in the group took.

    An examinee's sum over the items is a base plus a term for each category chosen. Where everyone
    answered a block, its first category goes into the base, which halves the work for right/wrong
    items.
    """

    def __init__(self, blocks: Sequence[Block], codes: Array) -> None:
        answers = (codes >= 0).sum(axis=1)
        self.examinees = codes.shape[1]
        self.taken = [np.flatnonzero(answers[block.positions]) for block in blocks]
        self._complete, self._shapes, rows = [], [], []
        for block, some in zip(blocks, self.taken, strict=True):
            at = block.positions[some]
            self._complete.append(complete := bool((answers[at] == self.examinees).all()))
            with_terms = range(1 if complete else 0, block.categories)
            self._shapes.append((len(with_terms), len(at)))
            rows += [codes[at] == k for k in with_terms]
        self._ends = np.cumsum([categories * items for categories, items in self._shapes])
        # Who chose what: a row for each term, and a last row of ones for the base.
        self._chosen = np.vstack([*rows, np.ones(self.examinees, dtype=bool)])
        stored = float if self._chosen.size <= _MOST_STORED_AS_FLOATS else bool
        self._batches = [
            self._chosen[:, start : start + _EXAMINEES_AT_ONCE].astype(stored)
            for start in range(0, self.examinees, _EXAMINEES_AT_ONCE)
        ]

    def own(self, arrays: Sequence[Array]) -> list[Array]:
        """The group's items of one array (..., items, abilities) for each block."""
        return [
            array if array.shape[-2] == len(some) else array[..., some, :]
            for array, some in zip(arrays, self.taken, strict=True)
        ]

    def _split(self, arrays: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """The bases and the terms of one array (..., categories, items, abilities) a block."""
        bases, terms = [], []
        for array, complete in zip(self.own(arrays), self._complete, strict=True):
            bases.append(array[..., 0, :, :] * complete)
            terms.append(array[..., 1:, :, :] - array[..., :1, :, :] if complete else array)
        return bases, terms

    def _by_block(self, rows: Array) -> list[Array]:
        """(categories, items, ...) for each block, from one row for each term."""
        parts = zip(self._shapes, self._ends, strict=True)
        return [
            rows[end - categories * items : end].reshape(categories, items, *rows.shape[1:])
            for (categories, items), end in parts
        ]

    def _posteriors(
        self, logs: list[Array], log_weights: Array
    ) -> Iterator[tuple[Array, Array, float]]:
        """For each batch: its indicators, its posteriors (abilities, examinees), its likelihood."""
        bases, terms = self._split(logs)
        base = log_weights + sum(part.sum(axis=0) for part in bases)
        log_P = np.vstack([*(part.reshape(-1, len(base)) for part in terms), base])
        for batch in self._batches:
            chosen = batch.astype(float, copy=False)
            joint = log_P.T @ chosen
            peak = joint.max(axis=0)
            joint -= peak
            np.exp(np.maximum(joint, _SMALLEST_LOG_WEIGHT, out=joint), out=joint)
            total = joint.sum(axis=0)
            joint *= 1 / total
            yield chosen, joint, float((peak + np.log(total)).sum())

    def expectation(self, logs: list[Array], log_weights: Array) -> Expectation:
        """The E step, from each block's log probabilities and the population's log weights."""
        log_likelihood, rows = 0.0, np.zeros((len(self._chosen), len(log_weights)))
        for chosen, posterior, part in self._posteriors(logs, log_weights):
            log_likelihood += part
            rows += chosen @ posterior.T
        counts = [
            np.concatenate([np.maximum(rows[-1] - n.sum(axis=0), 0)[None], n]) if complete else n
            for n, complete in zip(self._by_block(rows), self._complete, strict=True)
        ]
        return Expectation(log_likelihood, counts, rows[-1])

    def score_moments(
        self, logs: list[Array], density: Density, scores: list[Array], report: Report
    ) -> ScoreMoments:
        """``scores`` holds (parameters, categories, items, abilities) for each block.

        The results run over the blocks, their parameters and their items taken, and then over the
        population's parameters.
        """
        bases, terms = self._split(scores)
        abilities = len(density.weights)
        base = np.vstack([*(part.reshape(-1, abilities) for part in bases), density.scores])
        of_items = slice(len(base) - len(density.scores))
        total, products = np.zeros(len(base)), np.zeros((len(base), len(base)))
        counts = np.zeros((len(self._chosen), abilities))
        posteriors, done = np.empty((abilities, self.examinees), dtype=np.float32), 0
        for chosen, posterior, _ in self._posteriors(logs, density.log_weights):
            parts = zip(terms, self._by_block(chosen), strict=True)
            means = base @ posterior
            means[of_items] += np.vstack([_posterior_means(t, posterior, x) for t, x in parts])
            products += means @ means.T
            total += means.sum(axis=1)
            counts += chosen @ posterior.T
            posteriors[:, done : done + chosen.shape[1]] = posterior
            done += chosen.shape[1]

        # The square of base + terms, multiplied out.
        summed = base * counts[-1] / 2
        for_items = zip(terms, self._by_block(counts), strict=True)
        summed[of_items] += np.vstack(
            [(term * n).sum(axis=1).reshape(-1, abilities) for term, n in for_items]
        )
        second_moments = summed @ base.T
        second_moments += second_moments.T
        self._add_term_products(second_moments, terms, posteriors, report)
        return ScoreMoments(total, products, second_moments)

    def _add_term_products(
        self, moments: Array, terms: list[Array], posteriors: Array, report: Report
    ) -> None:
        """Add the sum over the abilities of T C Tᵀ to ``moments``.

        At one ability, T holds the terms (parameters, categories), and C how often each pair of
        categories was chosen together. T is zero between items, so it is applied item by item.
        """
        chosen = self._chosen[:-1].T.copy()
        ends = np.cumsum([len(term) * term.shape[2] for term in terms])
        places = [slice(start, end) for start, end in pairwise([0, *ends])]
        affordable = _MOST_VALUES_AT_ONCE // (chosen.shape[1] * ends[-1])
        step = int(np.clip(affordable, 1, _ABILITIES_AT_ONCE))
        for start in range(0, len(posteriors), step):
            report(start / len(posteriors))
            weights = posteriors[start : start + step]
            here = [term[..., start : start + step] for term in terms]
            pairs = np.stack([_pair_counts(chosen, row) for row in weights], axis=1)
            # C Tᵀ, as (categories, abilities, parameters).
            half = np.empty((len(pairs), len(weights), ends[-1]))
            for term, place, part in zip(here, places, self._by_block(pairs.T), strict=True):
                into = half[..., place].reshape(*half.shape[:2], len(term), term.shape[2])
                by_ability = np.moveaxis(term, -1, 0).copy()
                np.einsum("qpkj,kjqr->rqpj", by_ability, part, out=into)
            # T times that, summed over these abilities in the same product.
            for term, place, part in zip(here, places, self._by_block(half), strict=True):
                parameters, categories, items, _ = term.shape
                inner = categories * len(weights)
                left = term.transpose(2, 0, 1, 3).reshape(items, parameters, inner)
                whole = left @ part.swapaxes(0, 1).reshape(items, inner, ends[-1])
                moments[place, : ends[-1]] += whole.swapaxes(0, 1).reshape(-1, ends[-1])


def _pair_counts(chosen: Array, weights: Array) -> Array:
    """The weighted number of examinees with each pair of ``chosen``'s columns."""
    near, counts = np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT), np.zeros((chosen.shape[1],) * 2)
    for start in range(0, len(near), 4 * _EXAMINEES_AT_ONCE):
        run = near[start : start + 4 * _EXAMINEES_AT_ONCE]
        root = chosen[run] * np.sqrt(weights[run, None], dtype=float)
        counts += root.T @ root
    return counts


def _posterior_means(terms: Array, posterior: Array, chosen: Array) -> Array:
    """(parameters * items, examinees): the chosen category's term, averaged over the posterior."""
    means = np.empty((len(terms), *chosen.shape[1:]))
    for term, mean in zip(terms, means, strict=True):
        every = (term.reshape(-1, len(posterior)) @ posterior).reshape(chosen.shape)
        np.einsum("kji,kji->ji", every, chosen, out=mean)
    return means.reshape(-1, chosen.shape[2])
