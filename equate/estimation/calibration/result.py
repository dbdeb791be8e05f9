"""What a calibration returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.forms import Form
from ...core.results import Columns, Result, Summary
from ...core.uncertainty import standard_errors
from ...readers.coding import Coded
from .design import Design
from .fitting import Fit, estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAND = 0.5
_FEWEST_IN_BAND = 10


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """Item parameters estimated from responses. Get one from :func:`calibrate`.

    Attributes
    ----------
    form
        All the items with their full covariance, and the reference group's population.
    forms
        For each group, the items that it took and its population. They share one sample.
    log_likelihood
        The marginal log-likelihood at the estimates, without the priors.
    population_sd
        The SD of ``form.population``. It is 1 unless Rasch items or a bank set the unit.
    prior, priors_on
        The setting, and the parts of this form that it gave priors to.
    grid
        The quadrature, in SDs of the reference group.
    shape, normality
        The setting, and the p-value of each group's test of a normal shape.
    suspect_keys
        For each item whose key is not its best option, that option, counted from 1.
    notes
        What to check: suspect keys, weak items, unchosen options, columns left out.
    """

    fit: Fit
    design: Design
    responses: Coded
    prior: str | None
    shape: str
    suspect_keys: Mapping[str, int]
    coding_notes: tuple[str, ...]

    form = property(lambda self: self.fit.estimates.form)
    forms = property(lambda self: self.fit.estimates.forms)
    log_likelihood = property(lambda self: self.fit.log_likelihood)
    examinees = property(lambda self: self.design.codes.shape[1])
    population_sd = property(lambda self: self.form.population.sd)
    priors_on = property(lambda self: self.fit.with_priors)
    grid = property(lambda self: str(self.fit.grid))
    iterations = property(lambda self: self.fit.iterations)
    normality = property(lambda self: self.fit.normality)

    exported: ClassVar = (
        "log_likelihood",
        "examinees",
        "population_sd",
        "prior",
        "priors_on",
        "grid",
        "iterations",
        "suspect_keys",
        "notes",
        "shape",
        "to",
        "groups",
    )

    @property
    def to(self) -> str:
        """The name of the group, or of the form, that sets the scale."""
        return to.name if isinstance(to := self.design.to, Form) else to

    @cached_property
    def groups(self) -> dict[str, dict[str, Any]]:
        """For each group: its size, its shape, and its mean and SD with their standard errors."""
        groups = {}
        for name, form in self.forms.items():
            group, count = form.population, len(form.parameters)
            se_mean, se_sd = standard_errors([form], [np.eye(2, count + 2, count)]).tolist()
            groups[name] = {
                "examinees": len(self.design.groups[name]),
                "shape": "normal" if group.shape is None else "free",
                **{"mean": group.mean, "se_mean": se_mean, "sd": group.sd, "se_sd": se_sd},
            }
        return groups

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [
            f"A normal population is rejected{f' for {name}' * (len(self.forms) > 1)} "
            f"(p = {p:.0e}), so it has a free shape. A poor item model can cause that too. "
            'shape="normal" gives the model of other programs.'
            for name, p in self.normality.items()
            if self.forms[name].population.shape is not None
        ]
        notes += [
            f"The responses{f' of {name}' * (len(self.forms) > 1)} cannot tell a skewed population "
            "from lucky guessing. It is taken as normal, and the errors allow for the other case. "
            'shape="free" gives that fit.'
            for name in self.fit.undecided
        ]
        if (bank := self.design.bank) and not bank.samples:
            notes.append(f"{bank.name} has no covariance, so the errors treat its items as exact.")
        return (*self.coding_notes, *notes)

    def columns(self) -> Columns:
        """The item table, then a standard error for each parameter."""
        covariance = self.form.covariance_matrix()
        spread = np.sqrt(np.maximum(np.diag(covariance), 0)).tolist()
        errors = dict(zip(self.form.labels, spread, strict=True))
        table = dict(self.form.columns())
        for name in list(table):
            if any(f"{id}:{name}" in errors for id in self.form.items):
                table[f"se_{name}"] = [errors.get(f"{id}:{name}") for id in self.form.items]
        return table

    def summary(self) -> Summary:
        items = [self.form.item(id) for id in self.form.items]
        models = Counter(item.layout.model.name for item in items)
        scalings = [item.scaling for item in items if item.layout.model.scaled]
        facts = {
            "items": ", ".join(f"{count} {model}" for model, count in models.items()),
            "examinees": f"{self.examinees:,}",
            **({"D": f"{scalings[0]:g}"} if scalings else {}),
            "priors": f"weak, on {' and '.join(self.priors_on)}" if self.priors_on else "none",
            "log-likelihood": f"{self.log_likelihood:.2f} on {self.grid}",
        }
        if bank := self.design.bank:
            facts["anchors"] = f"{len(bank)}, fixed at the values of {bank.name}"
        for name, group in self.groups.items():
            mean, sd = (_with_error(group[x], group[f"se_{x}"]) for x in ("mean", "sd"))
            shape = "normal" if group["shape"] == "normal" else "free shape"
            heading = "population" if len(self.groups) == 1 else f"group {name}"
            facts[heading] = f"{shape}, mean {mean}, SD {sd}"
        table = {name: c for name, c in self.columns().items() if name != "scaling"}
        if len(table) > 12:
            table = {name: c for name, c in table.items() if not name.startswith("se_")}
        return Summary(f"Calibration of {self.form.name}", facts, table, self.notes, digits=2)

    def observed(self, item: str) -> tuple[Array, Array]:
        """Mean abilities of bands of examinees, and each band's share in each category.

        Each examinee is spread over the bands by the posterior of their ability.
        """
        points, counts = self.fit.grid.points, self._counts(str(item))
        bands = np.round(points / _BAND + 1e-9)
        member = bands[:, None] == np.unique(bands)
        sizes = counts.sum(axis=0) @ member
        member, sizes = member[:, sizes >= _FEWEST_IN_BAND], sizes[sizes >= _FEWEST_IN_BAND]
        abilities = (counts.sum(axis=0) * self._abilities) @ member / sizes
        return abilities, (counts @ member / sizes).T

    @property
    def _abilities(self) -> Array:
        scale = self.fit.estimates.scale
        return scale.slope * self.fit.grid.points + scale.intercept

    def _counts(self, item: str) -> Array:
        """(categories, abilities): the expected numbers of examinees."""
        block, at = self.form.place(item)
        position = self.form.blocks[block].positions[at]
        found = (counts[:, places == position] for places, counts in self.fit.counts)
        return np.concatenate([part for part in found if part.size], axis=1)[:, 0]

    def resampled(self, rng: Any = None) -> Form:
        """The form fitted again, in the same way, to examinees drawn with replacement."""
        design = self.design.resampled(np.random.default_rng(rng))
        # A test on resampled examinees would reject too often, so a normal group stays normal.
        shaped = [name for name, form in self.forms.items() if form.population.shape is not None]
        return estimate(design, self.prior is not None, shaped).estimates.form

    def plot(self, ax: Axes | None = None, *, item: str | None = None) -> Axes:
        """Draw an item's fitted curves over the observed proportions.

        By default the item is the first with a suspect key, or else the one that fits worst.
        """
        from ...plots.calibration import plot_fit

        if item is None:
            item = next(iter(self.suspect_keys), None) or max(self.form.items, key=self._misfit)
        return plot_fit(self, ax, str(item))

    def _misfit(self, item: str) -> float:
        counts, curves = self._counts(item), self.form.select([item]).probabilities(self._abilities)
        return float(np.abs(counts - curves[item].T * counts.sum(axis=0)).sum() / counts.sum())


def _with_error(value: float, se: float) -> str:
    return f"{value:z.3f} (standard error {se:.3f})" if se > 1e-9 else f"{round(value, 3):zg}"
