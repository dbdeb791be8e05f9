"""The covariance of what was estimated from one sample, and how a form depends on that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Covariance:
    """A block-diagonal matrix, plus any term of low rank. A full matrix is one block.

    Each part of the diagonal is ``(slots, matrices)``, shaped ``(n, p)`` and ``(n, p, p)``: n
    independent groups of p estimates. Storing no zeros between items keeps long forms small.
    """

    size: int
    diagonal: tuple[tuple[Array, Array], ...]
    update: tuple[Array, Array] | None = None
    """``(U, V)``, each ``(rank, size)``, adds U'V + V'U."""

    @classmethod
    def full(cls, matrix: Array) -> Self:
        return cls.of_groups(len(matrix), [(np.arange(len(matrix)), matrix)])

    @classmethod
    def of_groups(cls, size: int, groups: Iterable[tuple[Array, Array]]) -> Self:
        """From ``(slots, matrix)`` for each independent group, made exactly symmetric."""
        by_width: dict[int, list[tuple[Array, Array]]] = {}
        for slots, matrix in groups:
            by_width.setdefault(len(slots), []).append((slots, (matrix + matrix.T) / 2))
        parts = (
            (np.array([slots for slots, _ in same]), np.array([matrix for _, matrix in same]))
            for width, same in by_width.items()
            if width
        )
        return cls(size, tuple(parts))

    def groups(self) -> list[tuple[Array, Array]]:
        return [group for part in self.diagonal for group in zip(*part, strict=True)]

    @property
    def is_item_by_item(self) -> bool:
        """Whether it leaves out the covariance between items, as Lord's does."""
        return self.update is None and sum(len(slots) for slots, _ in self.diagonal) > 1

    def times(self, jacobian: Array) -> Array:
        """J Σ, for J of shape ``(rows, size)``."""
        product = np.zeros(jacobian.shape)
        for slots, matrices in self.diagonal:
            product[:, slots] = (jacobian[:, slots].swapaxes(0, 1) @ matrices).swapaxes(0, 1)
        if self.update is not None:
            U, V = self.update
            product += jacobian @ U.T @ V + jacobian @ V.T @ U
        return product


@dataclass(frozen=True, eq=False)
class Sample:
    """The examinees of one calibration. Forms that rest on equal samples share their errors."""

    covariance: Covariance
    key: str
    """A digest of the estimates, by which a sample is known again after saving and reading."""
    is_supposed: bool = False
    """Each call of ``with_sample`` supposes other examinees, even for the same estimates."""
    source: str = "given"
    """Or ``"calibration"``, ``"sample size"`` or ``"known abilities"``."""
    examinees: float | None = None

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sample) or (self.is_supposed and other.is_supposed):
            return self is other
        return self.key == other.key


class Dependence(NamedTuple):
    """How a form's inputs, its item parameters and then its population's, follow from a sample."""

    sample: Sample
    slots: Array
    """Each input's place among the sample's estimates, or -1."""
    slope: float = 1.0
    intercept: float = 0.0
    """The change of scale since then."""
    links: tuple[tuple[Array, Array], ...] = ()
    """For each applied link, the inputs' derivatives in its constants, ``(2, inputs)``, and the
    constants' derivatives in the sample's estimates, ``(2, size)``."""

    def select(self, kept: Array) -> Self:
        links = tuple((in_constants[:, kept], in_sample) for in_constants, in_sample in self.links)
        return self._replace(slots=self.slots[kept], links=links)

    def padded(self, inputs: int) -> Self:
        """With places for a population that had no error of its own."""
        more = inputs - len(self.slots)
        links = tuple((np.pad(J, ((0, 0), (0, more))), K) for J, K in self.links)
        return self._replace(slots=np.pad(self.slots, (0, more), constant_values=-1), links=links)
