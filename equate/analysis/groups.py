"""The groups of one calibration, from their forms alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array, frozen
from ..core.errors import EquateError
from ..core.forms import Form, require_forms
from ..core.results import Columns, Result, Summary
from ..core.uncertainty import covariance_of, missing_covariances

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Result):
    """The result of :func:`compare_groups`. Each array has one entry a form."""

    forms: tuple[Form, ...]
    mean: Array
    se_mean: Array
    sd: Array
    se_sd: Array

    def columns(self) -> Columns:
        numbers = {name: getattr(self, name) for name in ("mean", "se_mean", "sd", "se_sd")}
        shapes = ["free" if form.assumed_population().shape else "normal" for form in self.forms]
        about = {"items": [len(form) for form in self.forms], "shape": shapes}
        return {"group": [form.name for form in self.forms]} | numbers | about

    def summary(self) -> Summary:
        notes = missing_covariances(self.forms)
        return Summary("The groups' abilities", {}, self.columns(), notes, digits=3)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each group's mean and spread."""
        from ..plots.diagnostics import plot_groups

        return plot_groups(self, ax)


def compare_groups(forms: Sequence[Form]) -> Groups:
    """The mean and the SD of each form's population, with their standard errors.

    It is for forms on one scale, such as those of a calibration after they were saved and read.

    Examples
    --------
    >>> import equate as eq
    >>> form = eq.examples.simulated_form()
    >>> eq.compare_groups([form.with_population(0, 1), form.with_population(0.5, 1.2)]).mean
    array([0. , 0.5])
    """
    if not np.iterable(forms) or not (forms := tuple(forms)):
        raise EquateError("forms must be a list of forms.")
    rows = []
    for form in forms:
        require_forms(**{"Each of the forms": form})
        if (group := form.population) is None:
            raise EquateError(f"{form.name} states no population: see with_population.")
        count = len(form.parameters)
        variances = covariance_of([form], [np.eye(2, count + 2, count)]).diagonal()
        se_mean, se_sd = np.sqrt(np.maximum(variances, 0))
        rows.append((group.mean, se_mean, group.sd, se_sd))
    return Groups(forms, *frozen(np.array(rows)).T)
