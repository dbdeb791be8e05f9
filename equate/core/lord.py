"""Lord's (1982) equating through the anchor's own curve, and its standard error."""

from dataclasses import replace
from typing import Any

import numpy as np

from ._kernels import curve_step
from .arrays import Array
from .linking.anchors import Anchors
from .scoring.curve import TestCurve
from .scoring.table import Metric, ScoreTable, items_in_words, scored_blocks
from .scoring.true_score import TrueScoreEquating, equate_curves, with_abilities
from .uncertainty import by_sample, have_covariances, in_runs, missing_covariances


def lord_table(matched: Anchors, scores: Any, anchor: str, **options: Any) -> ScoreTable:
    """From a score on X to an ability, to the anchor W, to an old-scale ability, and to Y."""
    new, old = matched.new, matched.old
    x_items, y_items = scored_blocks(new, old, matched.common_ids, anchor)
    metric = Metric.of_items(x_items, y_items, scores, **options)
    X, W1 = TestCurve(new, x_items), TestCurve(new, matched.new_blocks)
    W2, Y = TestCurve(old, matched.old_blocks), TestCurve(old, y_items)

    def to_old(theta: Array) -> Array:
        return W2.ability(W1(theta))  # Equations 8 and 9

    reach = W1.ability(W2(np.clip(Y.ends, *W2.ends)))
    equated, extrapolated, solved, theta_1 = equate_curves(X, Y, to_old, reach, metric)

    theta_2, variances = to_old(theta_1), np.full((4, len(equated)), np.nan)
    if have_covariances((new, old)):
        variances[:], places = 0, np.flatnonzero(solved)
        for run in in_runs(len(places), (new, old)):
            variances[:, places[run]] = _variances(X, W1, W2, Y, theta_1[run], theta_2[run])
    sources = dict(zip(("x", "w_new", "w_old", "y"), variances, strict=True))
    se = np.sqrt(np.maximum(variances.sum(axis=0), 0))  # Equation 25
    title = f"Lord's equating of {new.name} to {old.name}"
    settings = {"anchor": anchor, "anchors": matched.common, "exclude": list(matched.excluded)}
    notes = [TrueScoreEquating.extrapolation_note] if extrapolated.any() else []
    notes += missing_covariances((new, old))
    table = metric.table(title, equated, se, extrapolated, settings, notes, sources)
    facts = items_in_words(anchor, len(matched.common), *(sum(map(len, T.blocks)) for T in (X, Y)))
    return with_abilities(replace(table, facts=facts), X, solved, theta_1, theta_2)


def _variances(
    X: TestCurve, W1: TestCurve, W2: TestCurve, Y: TestCurve, theta_1: Array, theta_2: Array
) -> list[Any]:
    """Each curve's share is its covariance with the whole error, so the shares add up."""
    x_to_w = curve_step(0, 1, X.slope(theta_1), W1.slope(theta_1))
    w_to_y = curve_step(0, 1, W2.slope(theta_2), Y.slope(theta_2))
    w_in_new = x_to_w.in_X * X.gradient(theta_1) + x_to_w.in_Y * W1.gradient(theta_1)
    in_new = w_to_y.in_score * w_in_new  # Equations 20 and 21
    in_old = w_to_y.in_X * W2.gradient(theta_2) + w_to_y.in_Y * Y.gradient(theta_2)  # 19, 11
    (x, w_new), (y, w_old) = _own_and_anchor(W1, in_new), _own_and_anchor(W2, in_old)
    sums = by_sample((X.form, Y.form), (in_new, in_old)).items()
    weighted = {sample: sample.covariance.times(J) for sample, J in sums}
    return [
        sum(np.vecdot(weighted[sample], J) for sample, J in curve.form.in_samples(part))
        for curve, part in ((X, x), (W1, w_new), (W2, w_old), (Y, y))
    ]


def _own_and_anchor(W: TestCurve, jacobian: Array) -> tuple[Array, Array]:
    in_anchor = np.zeros(jacobian.shape[1], dtype=bool)
    for block in W.blocks:
        in_anchor[block.slots] = True
    return jacobian * ~in_anchor, jacobian * in_anchor
