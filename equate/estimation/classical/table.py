"""An observed-score table, what lies behind it, and its difference from another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError
from ...core.results import Columns, Result, Summary
from ...core.scoring.table import ScoreTable
from .designs import Design
from .frequencies import Cells

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STATISTICS = ("slope", "intercept", "gamma", "mean", "sd", "degrees", "bandwidths")
Pair = tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class ObservedTable(ScoreTable):
    """A :class:`ScoreTable` from observed scores. What a method does not have is None.

    Attributes
    ----------
    slope, intercept
        A linear method's line, in raw scores.
    gamma, mean, sd
        For the new form and the old one. The moments are those of any synthetic population.
    degrees, bandwidths
        As used: a degree for each group, and a bandwidth for each distribution in turn.
    textbook_se
        For plain equipercentile equating of random groups, Kolen and Brennan's formula. It takes a
        percentile rank as binomial, which overstates its variance, so it is a little above ``se``.
    distributions
        The share at each whole score, by names such as ``"new observed"`` and ``"old fitted"``.
    """

    slope: float | None = None
    intercept: float | None = None
    gamma: Pair | None = None
    mean: Pair | None = None
    sd: Pair | None = None
    degrees: tuple[int, ...] | None = None
    bandwidths: tuple[float, ...] | None = None
    textbook_se: Array | None = None
    distributions: Mapping[str, Array] = field(default_factory=dict)
    samples: Sequence[Cells] = ()
    jacobians: Sequence[Array] = ()
    """For each sample, the derivatives of ``equated`` in its shares."""

    exported = (*ScoreTable.exported, *_STATISTICS, "textbook_se", "distributions")

    @classmethod
    def of(
        cls,
        title: str,
        design: Design,
        equated: Array,
        jacobians: Sequence[Array],
        beyond: Array,
        **found: Any,
    ) -> Self:
        """The table takes over ``jacobians``, which are too large to copy."""
        samples, notes = [group.cells for group in design.groups], list(design.notes)
        if beyond.any():
            notes.append(
                "Extrapolated scores lie beyond every examinee, and have no standard error."
            )
        for J in jacobians:
            J[beyond] = 0
        se = _errors(samples, jacobians)
        table = design.metric.table(title, equated, se, beyond, design.settings, notes)
        jacobians = [frozen(np.multiply(J, 1 + design.metric.penalty, out=J)) for J in jacobians]
        found |= {"facts": design.facts, "samples": samples, "jacobians": jacobians}
        return cls(**vars(table) | found)

    def summary(self) -> Summary:
        summary, facts = super().summary(), {}
        for name in _STATISTICS:
            if (value := getattr(self, name)) is not None:
                is_synthetic = name in ("mean", "sd") and "weight" in self.settings
                parts = (f"{x:z.{0 if name == 'degrees' else 4}f}" for x in np.atleast_1d(value))
                facts[f"synthetic {name}" if is_synthetic else name] = ", ".join(parts)
        return replace(summary, facts={**summary.facts, **facts})

    def plot(self, ax: Axes | None = None, *, show: str = "difference") -> Axes:
        """As for a :class:`ScoreTable`, or ``show="distributions"``."""
        from ...plots.scores import plot_distributions

        if show == "distributions":
            return plot_distributions(self.distributions, ax)
        return super().plot(ax, show=show)

    def difference(self, other: ObservedTable) -> Difference:
        """This table less another from the same data, with the error of that difference."""
        same_data = isinstance(other, ObservedTable) and len(self.samples) == len(other.samples)
        if not same_data or not all(
            np.array_equal(np.asarray(x), np.asarray(y))
            for ours, theirs in zip(self.samples, other.samples, strict=True)
            for x, y in zip(ours, theirs, strict=True)
        ):
            raise EquateError("A difference needs two observed-score tables from the same data.")
        same_formula = self.settings.get("formula") == other.settings.get("formula")
        if not same_formula or not np.array_equal(self.score, other.score):
            raise EquateError("A difference needs two tables of the same scores.")
        jacobians = [J - K for J, K in zip(self.jacobians, other.jacobians, strict=True)]
        se = np.where(np.isnan(self.se + other.se), np.nan, _errors(self.samples, jacobians))
        title, settings = f"{self.title} minus {other.title}", (self.settings, other.settings)
        return Difference(
            title, self.score, frozen(self.equated - other.equated), frozen(se), settings
        )


def _errors(samples: Sequence[Cells], jacobians: Sequence[Array]) -> Array:
    return np.sqrt(sum(cells.variance(J) for cells, J in zip(samples, jacobians, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Difference(Result):
    """One method's equated scores less another's. ``se`` allows for their sharing the examinees."""

    title: str
    score: Array
    difference: Array
    se: Array
    settings: tuple[Mapping[str, Any], Mapping[str, Any]]

    exported = ("settings",)

    def columns(self) -> Columns:
        return {"score": self.score, "difference": self.difference, "se": self.se}

    def summary(self) -> Summary:
        return Summary(self.title, table=self.columns(), digits=3)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the difference, and two standard errors on either side of zero."""
        from ...plots.scores import plot_difference

        return plot_difference(self, ax)
