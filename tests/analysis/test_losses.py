"""``loss=``: the robust loss, and a user's own."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from support import REFERENCE, assert_allclose, finite_differences, noisy_pair

import equate as eq
from equate.cli import main

u = sp.Symbol("u")
HUBER = sp.Piecewise((u, u < 0.0004), (0.04 * sp.sqrt(u) - 0.0004, True))
SOUND, OLD = noisy_pair("mixed", items=9, anchors=8)
NEW = eq.with_drift(SOUND, "W04", 0.8)


def constants(link):
    return np.array([link.slope, link.intercept])


def test_the_robust_loss_sets_a_drifted_anchor_aside():
    robust, known = eq.link(NEW, to=OLD, loss="robust"), eq.link(NEW, to=OLD, exclude="W04")
    plain_error = abs(eq.link(NEW, to=OLD).intercept - known.intercept)
    assert abs(robust.intercept - known.intercept) < plain_error / 10
    assert [id for id, weight in robust.weights.items() if weight < 0.5] == ["W04"]
    assert robust.inverse().weights == robust.weights == robust.to_dict()["weights"]
    assert "weight" in repr(robust) and set(known.weights.values()) == {1}


def test_the_weights_are_the_derivative_of_the_loss():
    link = eq.link(NEW, to=OLD, loss="robust", symmetric=False)
    weights = 1 / (1 + (np.array(list(link.misfit.values())) / 0.04) ** 4)
    assert_allclose(list(link.weights.values()), weights / weights.max())


@pytest.mark.parametrize("seed", range(6))
def test_the_lowest_of_several_minima_is_found(seed):
    new, old = noisy_pair("2pl", items=9, anchors=9, rng=seed)
    for id in new.items[:4]:
        new = eq.with_drift(new, id, 1.0)
    link = eq.link(new, to=old, loss="robust", check_anchors=False)
    lattice = np.linspace(0.6, 2, 36)[:, None], np.linspace(-1.5, 1, 63)
    assert link.loss <= link.loss_at(*lattice).min()


@pytest.mark.parametrize(
    "loss", ["robust", sp.log(u + 0.001), HUBER], ids=["robust", "log", "huber"]
)
def test_the_errors_are_those_of_finite_differences(loss):
    new, old = (form.select(form.items[1:6]) for form in (NEW, OLD))

    def moved(parameters):
        return constants(eq.link(new.with_parameters(parameters), to=old, loss=loss))

    link = eq.link(new.with_sample(n=2000), to=old.with_sample(n=2000), loss=loss)
    assert_allclose(link.jacobians[0], finite_differences(moved, new.parameters, 1e-4), atol=1e-4)
    assert link.se_slope > 0


@pytest.mark.parametrize(
    "loss", ["robust", sp.sqrt(u + 1e-4), "log(1 + u / 0.03^2)", HUBER], ids=str
)
def test_a_link_keeps_its_loss(loss):
    link = eq.link(NEW, to=OLD, loss=loss)
    assert pickle.loads(pickle.dumps(link)).weights == link.weights
    again = eq.link(NEW, to=OLD, **json.loads(json.dumps(link.to_dict()))["settings"])
    batch = eq.link_batch([NEW, SOUND], to=OLD, loss=loss)
    compared = eq.compare_methods(NEW, to=OLD, loss=loss).links["haebara"]
    slopes = [again.slope, batch.slope[0], compared.slope]
    assert_allclose(slopes, link.slope, rtol=1e-8)
    assert abs(link.slope - eq.link(NEW, to=OLD).slope) > 1e-4


def test_a_linear_loss_is_the_plain_link():
    assert_allclose(
        constants(eq.link(NEW, to=OLD, loss=3 * u + 1)), constants(eq.link(NEW, to=OLD))
    )


def test_a_loss_of_straight_pieces_is_not_linear():
    trimmed = eq.link(NEW, to=OLD, loss=sp.Piecewise((u, u < 0.003), (0.003, True)))
    assert trimmed.weights["W04"] == 0
    assert_allclose(constants(trimmed), constants(eq.link(NEW, to=OLD, exclude="W04")))


def test_the_other_calls_take_it(capsys):
    robust = eq.link(NEW, to=OLD, loss="robust")
    rows = eq.sensitivity(eq.link(NEW, to=OLD)).to_frame().set_index("choice")
    several = [call([NEW, OLD], to=OLD, loss="robust") for call in (eq.chain, eq.link_forms)]
    assert_allclose([rows.slope["robust loss"], *(x.slope[0] for x in several)], robust.slope)
    assert [x.pairwise_links()[0].settings["loss"] for x in several] == ["robust", "robust"]
    labels = eq.sensitivity(robust).labels
    assert "haebara" in labels and "robust loss" not in labels
    new, old = (str(REFERENCE / "lord" / f"{side}.csv") for side in ("new", "old"))
    assert main(["link", new, "--to", old, "--loss", "robust", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["settings"]["loss"] == "robust"


def test_the_robust_loss_does_not_load_sympy():
    program = """
import sys, equate as eq
form = eq.Form.from_rows([{"item": j, "a": 1, "b": j / 3} for j in range(6)], D=1)
repr(eq.link(form.rescaled(1.2, 0.3), to=form, loss="robust"))
print("sympy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "robsut"}, "must be 'robust' or an expression"),
        ({"loss": sp.Symbol("x") ** 2}, "expression in u"),
        ({"loss": "u.func"}, "expression in u"),
        ({"loss": "log(u"}, "expression in u"),
        ({"loss": np.sqrt}, "expression in u"),
        ({"loss": sp.sqrt(u)}, "must be finite"),
        ({"loss": sp.log(u)}, "must be finite"),
        ({"loss": -u}, "never fall"),
        ({"loss": "robust", "method": "stocking-lord"}, "would ignore loss"),
        ({"loss": "robust", "constants": (1, 0)}, "ignored beside constants"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(eq.EquateError, match=message):
        eq.link(NEW, to=OLD, **options)
