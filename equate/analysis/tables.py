"""The public link: the core's, with its conversion tables and a check of what it is applied to."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..core import link as core
from ..core.arrays import frozen
from ..core.errors import EquateError
from ..core.forms import Form, require_forms
from ..core.linking.transformation import Transformation
from ..core.scoring.observed_score import ObservedScoreEquating
from ..core.scoring.table import ScoreTable
from ..core.scoring.true_score import TrueScoreEquating
from ..core.uncertainty import have_covariances, in_runs, standard_errors
from ..readers import form as public


def true_score(
    link: Transformation,
    scores: Any = None,
    *,
    anchor: str = "internal",
    formula: float | None = None,
    scale: Any = None,
) -> ScoreTable:
    """Equate the new form's scores to the old form's through the test characteristic curves.

    Parameters
    ----------
    scores
        Whole or fractional scores on the new form. By default, every whole score.
    anchor
        ``"internal"`` if the common items count in the score, and ``"external"`` if not.
    formula
        The penalty for a wrong answer, such as 0.25. Scores in and out are then formula scores.
    scale
        The old form's reported :class:`Scale`, of its scores or of θ.
    """
    if getattr(scale, "of", None) != "theta":
        return TrueScoreEquating(link, scores, anchor, formula=formula, scale=scale).table()
    equating = TrueScoreEquating(link, scores, anchor, formula=formula, scale=None)
    table, X, theta = equating.table(), equating.X, equating.theta
    assert table.theta is not None
    se = np.full(len(table.score), np.nan)
    if have_covariances(link.forms):
        in_constants = np.column_stack([theta, np.ones(len(theta))])
        solved, forms = np.flatnonzero(equating.solved), [link.new, *link.forms]
        for rows in in_runs(len(theta), forms):
            in_new = -link.slope * X.gradient(theta[rows]) / X.slope(theta[rows])
            jacobians = [in_new, *(in_constants[rows] @ jacobian for jacobian in link.jacobians)]
            se[solved[rows]] = standard_errors(forms, jacobians)
    middle = X(np.clip(equating.reach, *X.ends)).mean()
    beyond = np.where(equating.metric.raw < middle, -np.inf, np.inf)
    exact, reported = scale.report_abilities(np.where(equating.solved, table.theta, beyond))
    return replace(
        table,
        settings={**table.settings, "scale": scale.keywords()},
        scaled=frozen(np.where(equating.solved, exact, np.nan)),
        scaled_se=frozen((scale.slope or 1.0) * se),
        reported=frozen(reported),
    )


def observed_score(
    link: Transformation,
    scores: Any = None,
    *,
    anchor: str = "internal",
    formula: float | None = None,
    scale: Any = None,
    weight: float = 0.5,
    grid: Any = None,
    bandwidth: float | str | None = None,
) -> ScoreTable:
    """Equate by percentile ranks in the score distributions that the model implies.

    Parameters
    ----------
    scores, anchor, formula, scale
        As in :meth:`true_score`.
    weight
        The new group's share of the synthetic population.
    grid
        Each group's abilities on its own scale. By default they follow each form's population.
    bandwidth
        That of a Gaussian kernel, or ``"penalty"``, as in :func:`equipercentile`.
    """
    found = ObservedScoreEquating(link, scores, anchor, weight, grid, formula=formula, scale=scale)
    if bandwidth is not None:
        from ..estimation.classical.kernel import Kernel  # other tables need not load it

        kernel = Kernel(found.X.frequencies, found.Y.frequencies, found.metric.raw, bandwidth)
        found.match, found.equated, found.extrapolated = kernel, kernel.equated, kernel.beyond_data
        found.settings["bandwidth"] = bandwidth
        found.facts["bandwidths"] = ", ".join(f"{h:.4f}" for h in kernel.bandwidths)
    return found.table()


def apply(link: Transformation, form: Form | None = None) -> public.Form:
    """Put the new form, or another on its scale, on the old scale.

    Its population and its covariance follow it, and it gains the error of the constants.
    """
    form = link.new if form is None else form
    require_forms(form=form)
    _require_new_scale(link, form)
    return cast("public.Form", Transformation.apply(link, form))


def _require_new_scale(link: Transformation, form: Form) -> None:
    """An item that the form shares with the new one must have the same estimates."""

    def agrees_with(other: Form) -> list[bool]:
        pairs = [(form.item(id), other.item(id)) for id in form.items if id in other.places]
        return [x.layout is y.layout and np.allclose(x.values, y.values, 0, 0.01) for x, y in pairs]

    if form.digest == link.new.digest:
        return
    with_new = agrees_with(link.new)
    is_other = not all(with_new) if with_new else any(agrees_with(link.old))
    if is_other or form.linked_to == link.old.digest != link.new.linked_to:
        raise EquateError(
            f"{form.name} is not on the scale of {link.new.name}: it is already linked, or "
            "comes from another calibration. To move it anyway, use its rescaled()."
        )


class Link(core.Link):
    """The result of :func:`link`: ``theta_old = slope * theta_new + intercept``."""

    apply = apply
    true_score = true_score
    observed_score = observed_score
