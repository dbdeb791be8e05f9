"""An estimated change of scale and its errors, however it was estimated."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, frozen
from ..covariance import Dependence
from ..forms import Form
from ..population import STANDARD
from ..results import Result, rounded
from ..uncertainty import by_sample, covariance_of, have_covariances


@dataclass(frozen=True, eq=False, repr=False)
class Transformation(Result):
    """``theta_old = slope * theta_new + intercept``, with its errors."""

    forms: tuple[Form, ...]
    """Every form that the constants depend on: the new one first and the old one last."""
    slope: float
    intercept: float

    @property
    @abstractmethod
    def jacobians(self) -> list[Array]:
        """For each form, ``(2, parameters)``: the derivatives of the slope and the intercept."""

    @property
    @abstractmethod
    def common_ids(self) -> tuple[Iterable[str], Iterable[str]]:
        """The items of the new form, and of the old one, that an external anchor consists of."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """How the constants were estimated, as keywords."""

    @property
    def new(self) -> Form:
        return self.forms[0]

    @property
    def old(self) -> Form:
        return self.forms[-1]

    @cached_property
    def covariance(self) -> Array:
        """The 2 by 2 covariance of the slope and the intercept; NaN if a form has none."""
        if not have_covariances(self.forms):
            return frozen(np.full((2, 2), np.nan))
        return frozen(covariance_of(self.forms, self.jacobians))

    @property
    def se_slope(self) -> float:
        return float(np.sqrt(np.maximum(self.covariance[0, 0], 0)))

    @property
    def se_intercept(self) -> float:
        return float(np.sqrt(np.maximum(self.covariance[1, 1], 0)))

    @property
    def direction(self) -> str:
        return f"from the scale of {self.new.name} to the scale of {self.old.name}"

    def population_notes(self) -> list[str]:
        """For each form that states no population and that the standard normal does not suit."""
        return [
            f"The standard normal does not suit the items of {form.name}, so its population is "
            f"{group.source}: {group}. State the real one with with_population."
            for form, other in ((self.new, self.old), (self.old, self.new))
            if (group := form.assumed_population(other)).source
        ]

    @property
    def notes(self) -> list[str]:
        return self.population_notes()

    def constants_in_words(self) -> dict[str, str]:
        """The facts with which a summary starts."""
        sign = "-" if round(self.intercept, 4) < 0 else "+"
        line = f"{self.slope:.4f} * theta_new {sign} {abs(self.intercept):.4f}"
        return {
            "equation": f"theta_old = {line}",
            "slope": f"{rounded(self.slope)} (standard error {rounded(self.se_slope)})",
            "intercept": f"{rounded(self.intercept)} (standard error {rounded(self.se_intercept)})",
        }

    def apply(self, form: Form | None = None) -> Form:
        """Put a form on the old scale, with its population, covariance and the constants' error."""
        form = self.new if form is None else form
        if form.population is None and not form.assumed_population().source:
            form = replace(form, population=STANDARD)
        moved = replace(form.rescaled(self.slope, self.intercept), linked_to=self.old.digest)
        if not any(jacobian.any() for jacobian in self.jacobians if form.samples):
            return moved
        if not have_covariances(self.forms):
            return replace(moved, samples=())
        group, count = form.population, len(form.parameters)
        in_constants = np.zeros((2, count + (group.inputs if group else 0)))
        for block in form.blocks:
            in_constants[:, block.slots] = block.rescaled(self.slope, self.intercept).in_constants
        if group:
            in_constants[:, count : count + 2] = (group.mean, group.sd), (1, 0)
        parts = {part.sample: part for part in moved.samples}
        for sample, in_sample in by_sample(self.forms, self.jacobians).items():
            part = parts.get(sample, Dependence(sample, np.full(0, -1))).padded(len(in_constants.T))
            parts[sample] = part._replace(links=(*part.links, (in_constants, in_sample)))
        return replace(moved, samples=tuple(parts.values()))
