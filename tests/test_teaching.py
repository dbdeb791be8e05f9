"""The helpers that the lessons and the explorers share."""

import numpy as np
import pytest
from scipy.stats import chi2

import equate as eq
from equate.examples import simulated_form
from equate.plots.teaching import plot_replications
from equate.teaching import checked_answer


def test_guessing_curve_is_equation_6():
    form, theta = simulated_form("mcm", items=1), np.linspace(-4, 4, 9)
    a, b = form.parameters[:10].reshape(2, 5, 1)
    weights = np.exp(a * theta + b)
    assert eq.guessing_curve(form, "Q01", theta) == pytest.approx(weights[0] / weights.sum(axis=0))
    assert eq.guessing_curve(simulated_form("nrm", items=1), "Q01", theta) is None


@pytest.mark.parametrize("model", ["3pl", "pcm", "mcm"])
def test_drift_moves_one_item(model):
    form = simulated_form(model, items=2).with_sample(n=500)
    drifted, before = eq.with_drift(form, "Q02", 0.5), form.probabilities([0.1, 0.6])
    assert drifted.probabilities([0.6])["Q02"][0] == pytest.approx(before["Q02"][0])
    assert drifted.probabilities([0.6])["Q01"][0] == pytest.approx(before["Q01"][1])
    assert drifted.covariance.equals(form.covariance)


def solution(answer, numbers):
    def worked_solution_1():
        return numbers

    worked_solution_1.__doc__ = answer
    return worked_solution_1


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [
        ("It rises: 1.05, 1.18 and 1.40.", np.array([1.054, 1.176, 1.399])),
        ("W05, a 3PL item, moves to (-0.25, 0.00).", [(-0.25, -1e-9)]),
        ("8,000 examinees leave 48%.", (8000, 48.2)),
        ("It is 19.\n\nSee Equation 3.", 19),
    ],
)
def test_a_rightly_rounded_answer_passes(answer, numbers):
    assert checked_answer(solution(answer, numbers))() is numbers


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [
        ("It is 1.05.", 1.056),
        ("It is 0.25.", -0.25),
        ("It is 0.25.", np.nan),
        ("It is 0.25.", None),
        ("They are 1 and 2.", (2, 1)),
        ("They are 1 and 2.", 1),
        ("It is 1.", (1, 2)),
        ("It rises.", 1),
        (None, 1),
    ],
)
def test_a_wrong_or_missing_number_is_refused(answer, numbers):
    with pytest.raises(eq.EquateError, match=r"worked_solution_1 states .* but computes"):
        checked_answer(solution(answer, numbers))


def test_the_ellipse_is_the_one_that_holds_95_per_cent():
    covariance, truth = np.array([[4, 1.5], [1.5, 1]]), (1.15, 0.3)
    _, ellipse, _ = plot_replications(np.zeros((3, 2)), truth, covariance).lines
    misses = ellipse.get_xydata() - truth
    distances = np.sum(misses @ np.linalg.inv(covariance) * misses, axis=1)
    assert distances == pytest.approx(chi2.ppf(0.95, df=2))
