"""The level of guessing: a shift in the centre of the priors on all the lower asymptotes.

Lucky guessing looks like right skew. Many independent priors would hold the level almost exactly,
and so decide the shape. A fit with a free shape therefore estimates the level too.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from .parameters import WorkingBlock
from .priors import asymptotes

# The SDs of the shift's prior, in logits. Items often allow no guessing, but seldom much more.
_SD_DOWN, _SD_UP = 0.5, 0.2


class Shift(NamedTuple):
    """The best shift for some asymptotes, and what it changes in their log prior."""

    gain: float
    gradient: Array
    precision: float
    """Of the shift, given the asymptotes."""
    prior_sd: float


class GuessingLevel(NamedTuple):
    precisions: Array
    """Of the prior on each entry of the vector that is a lower asymptote, and 0 for the others."""
    centres: Array

    def shift(self, vector: Array) -> Shift:
        pull = float(self.precisions @ (vector - self.centres))
        sd = _SD_UP if pull > 0 else _SD_DOWN
        precision = float(self.precisions.sum()) + sd**-2
        return Shift(pull**2 / precision / 2, self.precisions * pull / precision, precision, sd)

    def error(self, vector: Array, is_shifted: bool) -> Array:
        """What the level adds to the covariance of the priors' gradient.

        Once it is estimated this is negative, and also what it adds to their negative Hessian.
        """
        shift = self.shift(vector)
        variance = -1 / shift.precision if is_shifted else shift.prior_sd**2
        return np.outer(self.precisions, variance * self.precisions)


def guessing_level(blocks: list[WorkingBlock], size: int) -> GuessingLevel:
    precisions, centres = np.zeros((2, size))
    for block in blocks:
        for name, end in asymptotes(block.table.model).items():
            if end == "lower":
                places = block.index[:, block.coordinates((name,))]
                centres[places], sd = block.layout.model.priors[name]
                np.add.at(precisions, places, sd**-2)
    return GuessingLevel(precisions, centres)
