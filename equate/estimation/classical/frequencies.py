"""One group's scores, and the covariance of their shares."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import MAX_TOP_SCORE, EquateError, number
from ...core.results import Columns, Result, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOTAL, ANCHOR = 0, 1
_MOST_COUNTED = 10**12


class Cells(NamedTuple):
    """A table of ``n`` examinees' scores, one entry a cell."""

    scores: Array
    """(2, cells): the total, and the anchor or 0."""
    shares: Array
    tops: tuple[int, int]
    n: float

    def margin(self, axis: int) -> Array:
        return np.bincount(self.scores[axis], self.shares, self.tops[axis] + 1)

    def variance(self, jacobian: Array) -> Array:
        """The diagonal of J Σ J', where Σ is the multinomial (diag(p) - p p') / n."""
        centred = jacobian - (jacobian @ self.shares)[:, None]
        return np.square(centred, out=centred) @ self.shares / self.n


@dataclass(frozen=True, eq=False, repr=False)
class Frequencies(Result):
    """A group's whole scores on a form and, if it has one, on its anchor.

    Parameters
    ----------
    total, anchor
        One entry an examinee or, with ``counts``, a row of a frequency table.
    counts
        How many examinees each entry stands for. Given alone, it is the count of each total from
        0 up, or a matrix of totals by anchor scores.
    top, anchor_top
        The highest possible scores. By default, the highest that are listed.
    internal
        Whether the anchor counts in the total. It must be stated with an anchor.

    Examples
    --------
    >>> Frequencies([0, 1, 1, 3], top=4).cells.margin(0)
    array([0.25, 0.5 , 0.  , 0.25, 0.  ])
    """

    total: Any = None
    anchor: Any = None
    counts: Any = None
    top: Any = None
    anchor_top: Any = None
    internal: bool | None = None
    has_top: bool = field(init=False)
    """Whether ``top`` was stated."""

    exported = ("top", "anchor_top", "internal")

    def __post_init__(self) -> None:
        total, anchor, counts = self.total, self.anchor, self.counts
        if total is None and anchor is None and counts is not None:
            counts = _whole("counts", counts, _MOST_COUNTED, axes=(1, 2))
            total, *second = np.indices(counts.shape).reshape(counts.ndim, -1)
            anchor, counts = second[0] if second else None, counts.ravel()
        total, top = _scores("total", total, self.top)
        if counts is None:
            counts = frozen(np.ones(len(total), dtype=np.int64))
        else:
            counts = _whole("counts", counts, _MOST_COUNTED)
        found = {"total": total, "top": top, "counts": counts}
        found["has_top"] = self.top is not None
        if anchor is not None:
            found["anchor"], found["anchor_top"] = _scores("anchor", anchor, self.anchor_top)
        elif self.anchor_top is not None or self.internal is not None:
            raise EquateError("anchor_top and internal would be ignored without anchor scores.")
        for name, value in found.items():
            object.__setattr__(self, name, value)
        if len({len(column) for column in self.columns().values()}) > 1:
            raise EquateError("total, anchor and counts must be equally long.")
        if self.counts.sum() < 2:
            raise EquateError("Frequencies need two or more examinees.")
        if anchor is not None and self.internal not in (True, False):
            raise EquateError(
                "State whether the anchor counts in the total: internal=True or False."
            )
        if self.internal and not (fits := self.possible(*self.cells.scores)).all():
            x, v = self.cells.scores[:, fits.argmin()]
            raise EquateError(
                f"A total of {x} out of {top} cannot include an anchor score of {v} out of "
                f"{self.anchor_top}. Check internal, top and anchor_top."
            )

    def possible(self, total: Array, anchor: Array) -> Array:
        """An internal anchor's score is part of the total, and so are the points lost on it."""
        if not self.internal:
            return np.ones(len(total), dtype=bool)
        return (anchor <= total) & (self.anchor_top - anchor <= self.top - total)

    @cached_property
    def cells(self) -> Cells:
        """The cells that hold anyone, in order."""
        tops = self.top, self.anchor_top or 0
        places = self.total
        if self.anchor is not None:
            places = self.total * (tops[ANCHOR] + 1) + self.anchor
        counts = np.bincount(places, self.counts)
        used, n = np.flatnonzero(counts), float(counts.sum())
        return Cells(np.array(np.divmod(used, tops[ANCHOR] + 1)), counts[used] / n, tops, n)

    def columns(self) -> Columns:
        columns = {"total": self.total, "anchor": self.anchor, "count": self.counts}
        return {name: column for name, column in columns.items() if column is not None}

    def summary(self) -> Summary:
        cells = self.cells
        facts = {"examinees": f"{cells.n:,.0f}"}
        for axis, name in enumerate(["total"] if self.anchor is None else ["total", "anchor"]):
            mean = cells.scores[axis] @ cells.shares
            variance = (cells.scores[axis] - mean) ** 2 @ cells.shares * cells.n / (cells.n - 1)
            facts[name] = f"0 to {cells.tops[axis]}, mean {mean:.4f}, SD {np.sqrt(variance):.4f}"
        if self.anchor is not None:
            facts["anchor"] += ", internal" if self.internal else ", external"
        return Summary("Score frequencies", facts)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the distribution of the total."""
        from ...plots.scores import plot_distributions

        return plot_distributions({"new observed": self.cells.margin(TOTAL)}, ax, labelled=False)


def _whole(name: str, values: Any, most: int, axes: tuple[int, ...] = (1,)) -> Array:
    try:
        given = np.asarray(values)
        given = given if given.dtype.kind in "iu" else np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        given = np.empty(0)
    in_range = given.ndim in axes and given.size and 0 <= given.min() <= given.max() <= most
    if not in_range or (given.dtype.kind == "f" and (given != np.floor(given)).any()):
        raise EquateError(f"{name} must list whole numbers from 0 to {most:,}, with none missing.")
    return frozen(given.astype(np.int64))


def _scores(name: str, values: Any, top: Any) -> tuple[Array, int]:
    if top is not None and number(f"The {name}'s top", top) not in range(1, MAX_TOP_SCORE + 1):
        raise EquateError(f"The {name}'s top must be a whole number from 1 to {MAX_TOP_SCORE:,}.")
    scores = _whole(name, values, MAX_TOP_SCORE if top is None else int(float(top)))
    return scores, int(scores.max() if top is None else float(top))
