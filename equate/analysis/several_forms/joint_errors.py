"""The errors of all the forms' constants together.

A form's constants depend on every form along its paths, so J Σ J' form by form grows with the
square of their number. But the items act only through a few *sources*, such as each link's own
constants, and each source depends on only a few forms. So the sources' covariance is found once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.covariance import Sample
from ...core.forms import Form


class JointErrors:
    """``response`` holds the derivatives in the sources of S and I, one form after another."""

    def __init__(self, forms: Sequence[Form], response: Array) -> None:
        self.forms, self.response = forms, response
        self._changes: list[dict[int, Array]] = [{} for _ in forms]

    def add(self, place: int, sources: Sequence[int], changes: Array) -> None:
        """Record the derivatives of some sources in the parameters of one form."""
        known = self._changes[place]
        for source, change in zip(sources, changes, strict=True):
            known[source] = known.get(source, 0) + change

    def jacobian(self, of: int, in_form: int) -> Array:
        """``(2, parameters)``: how one form's constants move with the parameters of another."""
        return self.response[2 * of : 2 * of + 2, [*self._changes[in_form]]] @ self._rows(in_form)

    def _rows(self, place: int) -> Array:
        return np.reshape([*self._changes[place].values()], (-1, len(self.forms[place].parameters)))

    @cached_property
    def covariance(self) -> Array:
        """``(forms, 4, forms, 4)``: of S, I, and the mean and the SD of the form's population.

        A form without a covariance adds nothing.
        """
        count, sources = len(self.forms), self.response.shape[1]
        in_samples: dict[Sample, dict[int, Any]] = defaultdict(dict)
        for place, form in enumerate(self.forms):
            # The population's mean and SD are two more sources.
            own = [*self._changes[place], sources + 2 * place, sources + 2 * place + 1]
            changes = np.zeros((len(own), len(form.parameters) + 2))
            changes[:-2, :-2], changes[-2:, -2:] = self._rows(place), np.eye(2)
            for sample, rows in form.in_samples(changes):
                for source, row in zip(own, rows, strict=True):
                    in_samples[sample][source] = in_samples[sample].get(source, 0) + row
        total = np.zeros((sources + 2 * count,) * 2)
        for sample, by_source in in_samples.items():
            J = np.array([*by_source.values()])
            total[np.ix_([*by_source], [*by_source])] += sample.covariance.times(J) @ J.T

        def carried(rows: Array) -> Array:
            constants, groups = self.response @ rows[:sources], rows[sources:]
            return np.hstack([x.reshape(count, 2, -1) for x in (constants, groups)])

        return carried(carried(total).reshape(4 * count, -1).T).reshape(count, 4, count, 4)
