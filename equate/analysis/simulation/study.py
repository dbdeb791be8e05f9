"""What a simulation study returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError, listing
from ...core.results import Columns, Result, Summary

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Row = Mapping[str, Any]

NORMAL_95 = 1.959963984540054


def failure_notes(failures: Sequence[Row]) -> list[str]:
    reasons = Counter(failure["error"] for failure in failures).most_common()
    notes = [f"{count} failed with {reason}" for reason, count in reasons[:3]]
    if others := sum(count for _, count in reasons[3:]):
        notes.append(f"{others} failed for other reasons: see failures.")
    return notes


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The result of :func:`run_study`.

    ``to_frame()`` is a tidy table: the conditions, ``replication``, what the function returned,
    and ``error``. A failed replication keeps one row, with its reason in ``error``.
    """

    rows: tuple[Row, ...]
    failures: tuple[Row, ...]
    conditions: tuple[Row, ...]
    replications: int
    seed: int

    exported: ClassVar = ("seed", "replications", "conditions", "failures")

    def columns(self) -> Columns:
        names = dict.fromkeys(name for row in self.rows for name in row if name != "error")
        return {name: [row.get(name) for row in self.rows] for name in (*names, "error")}

    def groups(self, *also: str) -> list[tuple[dict[str, Any], dict[str, Array]]]:
        """The numbers of the sound rows, split by condition and by any text that the rows hold.

        ``also`` may name ``"replication"``, which is otherwise left out.
        """
        columns = {n: c for n, c in self.columns().items() if n not in ("replication", "error")}
        labels = [
            name
            for name, column in columns.items()
            if any(name in c for c in self.conditions) or any(isinstance(v, str) for v in column)
        ]
        members: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.rows:
            if not row["error"]:
                members.setdefault(tuple(map(row.get, labels)), []).append(row)
        measures = [name for name in columns if name not in labels] + list(also)
        return [
            (
                dict(zip(labels, key, strict=True)),
                {name: np.array([row.get(name) for row in rows], float) for name in measures},
            )
            for key, rows in members.items()
        ]

    def _failed(self, label: Row) -> int:
        return sum(
            all(label[name] == row[name] for name in row.keys() - {"replication", "error"})
            for row in self.failures
        )

    def accuracy(self) -> pd.DataFrame:
        """Bias, spread and coverage, for rows that hold ``estimate``, ``truth`` and maybe ``se``.

        ``ratio`` is the root mean square of the stated standard errors over the observed spread,
        and ``coverage`` is the share of the 95% normal intervals that hold the truth. The columns
        that end in ``_mcse`` are their Monte Carlo standard errors.
        """
        import pandas as pd

        table = []
        for label, values in self.groups("replication"):
            if lacking := [name for name in ("estimate", "truth") if name not in values]:
                raise EquateError(f"accuracy needs the numbers {listing(lacking)} in each row.")
            measures = _measures(values["estimate"] - values["truth"], values.get("se"))
            row: dict[str, Any] = {"used": len(values["truth"]), "failed": self._failed(label)}
            row |= {name: measure.value for name, measure in measures.items()}
            for name, measure in measures.items():
                row[f"{name}_mcse"] = _monte_carlo_error(measure, values["replication"])
            table.append(label | row)
        return pd.DataFrame(table)

    def summary(self) -> Summary:
        runs = self.replications * len(self.conditions)
        facts = {
            "replications": f"{self.replications:,} for each of {len(self.conditions)} conditions",
            "failed": f"{len(self.failures):,} of {runs:,}",
            "seed": str(self.seed),
        }
        rows = [
            {name: str(level) for name, level in label.items()}
            | {"of": name, "mean": float(column.mean()), "SD": _spread(column)}
            for label, values in self.groups()
            for name, column in values.items()
        ]
        table = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
        return Summary("Simulation study", facts, table, failure_notes(self.failures))

    def plot(self, ax: Axes | None = None, *, value: str | None = None) -> Axes:
        """Draw the spread of one number, by default the first, in each group of rows."""
        from ...plots.simulation import plot_study

        groups = self.groups()
        names = list(groups[0][1])
        if (value := value or next(iter(names), None)) not in names:
            raise EquateError(f"The study has no number {value}. It has: {listing(names)}.")
        return plot_study([(label, values[value]) for label, values in groups], value, ax)


def _spread(values: Array) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 and np.isfinite(values).all() else np.nan


class _Measure(NamedTuple):
    value: float
    influence: Array
    """To first order, the value moves as the mean of these, which are one a row."""


@np.errstate(all="ignore")  # what has no value is NaN
def _measures(error: Array, se: Array | None) -> dict[str, _Measure]:
    def root(value: float, squares: Array) -> _Measure:
        return _Measure(value, squares / (2 * value) if value else squares)

    spread = root(_spread(error), (error - error.mean()) ** 2)
    found = {"bias": _Measure(error.mean(), error), "spread": spread}
    found["rmse"] = root(np.sqrt(np.mean(error**2)), error**2)
    if se is not None:
        found["se"] = stated = root(np.sqrt(np.mean(se**2)), se**2)
        ratio = stated.value / spread.value if spread.value else np.nan
        found["ratio"] = _Measure(
            ratio, (stated.influence - ratio * spread.influence) / spread.value
        )
        covered = np.where(np.isnan(se), np.nan, np.abs(error) <= NORMAL_95 * se)
        found["coverage"] = _Measure(covered.mean(), covered)
    return found


def _monte_carlo_error(measure: _Measure, replication: Array) -> float:
    """By the delta method. Replications are independent, but the rows of one need not be."""
    if not np.isfinite(measure.influence).all():
        return np.nan
    which = np.unique(replication, return_inverse=True)[1]
    sums = np.bincount(which, measure.influence - measure.influence.mean())
    return _spread(sums) * np.sqrt(len(sums)) / len(replication)
