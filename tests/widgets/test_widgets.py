"""Every control of every explorer, to its extremes, against the library's own numbers."""

import base64
import io

import ipywidgets as w
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.image import imread
from support import assert_allclose

import equate as eq
from equate import baker
from equate.examples import simulated_form, simulated_pair
from equate.widgets.canvas import Canvas

EXPLORERS = [name for name in dir(eq) if name.startswith("explore_")]
OF_PAIRS = [name for name in EXPLORERS if name != "explore_item"]
MODELS = ["1pl", "2pl", "3pl", "rasch", "grm", "gpcm", "pcm", "nrm", "mcm"]


def settings(control):
    if hasattr(control, "options"):
        values = [o[1] if isinstance(o, tuple) else o for o in control.options]
        return values if len(values) <= 4 else [values[0], values[-1]]
    return [control.min, control.max] if hasattr(control, "min") else [False, True]


def extremes(explorer):
    """Take each control to its ends and back, and yield at every setting."""
    moved = set()
    for name in list(explorer.controls):
        control = explorer.controls.get(name)
        if control is not None and not control.disabled:
            start = control.value
            for value in settings(control):
                if value != start:
                    control.value = value
                    moved.add(name)
                    yield name
            control.value = start
    assert len(moved) >= 2, "the caller's loop checked next to nothing"


def choose(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value


def assert_refused(explorer, words):
    assert words in explorer.message and explorer.picture.layout.display == "none"
    assert "image/png" not in explorer._repr_mimebundle_()
    with pytest.raises(eq.EquateError, match=words):
        _ = explorer.result


def assert_drawn(explorer):
    assert explorer.picture.layout.display != "none", explorer.message
    assert explorer.picture.value[:4] == b"\x89PNG"


def assert_same_link(ours, theirs):
    for name in ("slope", "intercept", "se_slope"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-8)


def edited(form, **changes):
    return eq.Form.from_rows(
        [row | {name: change(row) for name, change in changes.items()} for row in form.rows()]
    )


@pytest.fixture(scope="module")
def estimates():
    return eq.estimated_pair("3pl", items=16, anchors=6)


def test_every_explorer_is_tested():
    names = {name.removeprefix("explore_") for name in EXPLORERS}
    assert names >= {"anchors", "baker", "error", "item", "link"}


@pytest.mark.parametrize("model", MODELS)
def test_item_sliders_are_the_parameters(model):
    form = simulated_form(model, items=2, categories=3)
    explorer = eq.explore_item(form, "Q02")
    assert explorer.result.digest == form.select("Q02").digest
    for _ in extremes(explorer):
        id = explorer.controls["item"].value
        row = form.item(id).to_row() | {c: s.exact for c, s in explorer.sliders.items()}
        try:
            expected = eq.Form.from_rows([row])
        except eq.EquateError as refusal:
            assert_refused(explorer, str(refusal).split(": ")[-1][:20])
        else:
            assert explorer.result.digest == expected.digest


def test_item_example_holds_every_model():
    explorer = eq.explore_item()
    for model in MODELS:
        choose(explorer, item=model)
        assert explorer.result.rows()[0]["model"] == model
        assert list(explorer.controls) == ["item", *explorer.result.blocks[0].layout.columns]


def test_guessing_shares_give_way():
    explorer = eq.explore_item()
    before = explorer.result.rows()[0]
    choose(explorer, d1=0.7)
    after = explorer.result.rows()[0]
    assert after["d2"] / after["d3"] == pytest.approx(before["d2"] / before["d3"])
    choose(explorer, d1=1)
    choose(explorer, d1=0.4)
    assert explorer.result.parameters[-4:] == pytest.approx([0.4, 0.2, 0.2, 0.2])


def test_a_parameter_beyond_the_sliders_is_kept():
    form = eq.Form.from_rows([{"item": "Q", "a": -0.01234, "b": 512.345}], D=1)
    form = form.with_population(mean=0, sd=1)
    explorer = eq.explore_item(form)
    assert explorer.controls["a"].value == -0.01 and explorer.result.digest == form.digest
    choose(explorer, a=1)
    assert explorer.result.parameters.tolist() == [1, 512.345]


def test_an_impossible_item_is_a_sentence_and_recovers():
    explorer = eq.explore_item(item="grm")
    choose(explorer, b1=4)
    assert_refused(explorer, "out of order")
    choose(explorer, b1=-4)
    assert explorer.result.rows()[0]["b1"] == -4 and explorer.picture.layout.display is None


def test_link_controls(estimates):
    new, old = estimates
    explorer = eq.explore_link(new, to=old)
    assert_same_link(explorer.result, eq.link(new, to=old))
    for _ in extremes(explorer):
        at = {name: control.value for name, control in explorer.controls.items()}
        ends = "" if at["weights"] == "hermite" else f"-{at['reach']}:{at['reach']}:"
        curves = {"grid": f"{at['weights']}:{ends}{at['points']}", "symmetric": at["symmetric"]}
        expected = eq.link(
            new, to=old, method=at["method"], **({} if "mean" in at["method"] else curves)
        )
        assert_same_link(explorer.result, expected)
        assert f"is {expected.loss_at(at['slope'], at['intercept']):.5f}." in explorer.message


def test_solve_lands_on_the_solution(estimates):
    explorer = eq.explore_link(estimates[0], to=estimates[1], exclude="W01")
    before, solved = explorer.picture.value, explorer.result
    explorer.solve.click()
    assert (explorer.slope.exact, explorer.intercept.exact) == (solved.slope, solved.intercept)
    assert explorer.picture.value != before and solved.excluded == ("W01",)


def test_a_rasch_link_has_no_slope_to_move():
    new, old = simulated_pair("rasch")
    assert eq.explore_link(new, to=old).slope.disabled


def test_anchor_controls(estimates):
    new, old = estimates
    explorer = eq.explore_anchors(new, to=old)
    choose(explorer, drift=0.5)
    for _ in extremes(explorer):
        method, id, drift = (explorer.controls[n].value for n in ("method", "item", "drift"))
        off = [anchor for anchor, switch in explorer.switches.items() if not switch.value]
        drifted = eq.with_drift(new, id, drift)
        expected = eq.link(drifted, to=old, method=method, exclude=off, check_anchors=False)
        assert_same_link(explorer.result, expected)
        table = expected.true_score(anchor=explorer.controls["anchor"].value)
        assert explorer.table.equated == pytest.approx(table.equated)
        assert f">{table.equated[8]:.2f}<" in explorer.footnotes.value


def test_switching_the_drifting_anchor_off_undoes_its_harm(estimates):
    new, old = estimates
    explorer = eq.explore_anchors(new, to=old, exclude=["W01"])
    assert not explorer.switches["W01"].value
    choose(explorer, drift=2)
    assert_same_link(explorer.result, eq.link(new, to=old, exclude=["W01"]))
    for switch in explorer.switches.values():
        switch.value = False
    assert_refused(explorer, "at least one anchor")


def test_the_anchor_explorer_opens_on_the_users_choices(estimates):
    new, old = estimates
    explorer = eq.explore_anchors(new, to=old, method="mean-mean", anchor="external")
    expected = eq.link(new, to=old, method="mean-mean").true_score(anchor="external")
    assert explorer.table.equated == pytest.approx(expected.equated)


def test_baker_controls():
    forms = baker.simulated_estimates(anchors=4, error=0.2, rng=2)
    explorer = eq.explore_baker(forms[0], to=forms[1])
    choose(explorer, constraint="first")
    for _ in extremes(explorer):
        S, I, constraint = (control.value for control in explorer.controls.values())
        new, old = (baker.constrained(form, constraint) for form in forms)
        expected = baker.experiment(new, to=old, start=(S, I))
        assert explorer.result.right_run.end == pytest.approx(expected.minimum, abs=1e-4)
        assert explorer.result.baker_run.end == pytest.approx(expected.baker_run.end, abs=1e-4)
        assert f"S = {expected.baker_run.end[0]:.3f}" in explorer.message.partition("Baker")[2]


def test_baker_needs_nominal_anchors(estimates):
    assert_refused(eq.explore_baker(estimates[0], to=estimates[1]), "for nominal items")


def test_error_controls():
    new, old = simulated_pair(slope=1.25, intercept=0.5)
    explorer = eq.explore_error(new, to=old, formula=0.25)
    assert explorer.controls["difference"].value == pytest.approx(0.5)
    for _ in extremes(explorer):
        at = {name: control.value for name, control in explorer.controls.items()}
        X, Y = eq.resize_anchor(new, to=old, length=at["anchor_length"])
        X = X.with_sample(n=at["n_new"], mean=(at["difference"] - 0.5) / 1.25, known_abilities=True)
        Y = Y.with_sample(n=at["n_old"], known_abilities=True)
        expected = eq.lord(X, to=Y, anchor=at["anchor"], formula=0.25)
        assert_allclose(explorer.result.se, expected.se, rtol=1e-6)
        assert_allclose(explorer.result.equated, expected.equated, atol=1e-8)


def test_forms_that_are_all_anchor_open_with_it_internal():
    new, old = simulated_pair(items=10, anchors=10)
    assert_refused(eq.explore_error(new, to=old), "the same items")
    longer, old = simulated_pair(items=14, anchors=10)
    explorer = eq.explore_error(longer, to=old.select(old.items[-10:]))
    assert explorer.result.settings["anchor"] == "internal"


@pytest.mark.parametrize("model", ["rasch", "mixed", "mcm"])
@pytest.mark.parametrize("name", OF_PAIRS)
def test_any_setting_gives_a_picture_or_a_sentence(name, model):
    new, old = simulated_pair(model, items=9, anchors=5, categories=3)
    explorer = getattr(eq, name)(new, to=old)
    for _ in extremes(explorer):
        assert explorer.message.endswith(".") and "nan" not in explorer.message.split()
        method = explorer.controls.get("method")
        if name == "explore_baker":
            assert_refused(explorer, "for nominal items")
        elif model == "mcm" and method is not None and method.value == "mean-mean":
            assert_refused(explorer, "mean-mean is undefined")
        else:
            assert_drawn(explorer)


def test_long_forms_without_keys():
    new, old = (edited(f, key=lambda row: None) for f in simulated_pair("nrm", 64, 64))
    link = eq.explore_link(new, to=old)
    assert link.result.slope == pytest.approx(1.15)
    choose(link, method="stocking-lord")
    assert_refused(link, "scores need the key")
    anchors = eq.explore_anchors(new, to=old)
    choose(anchors, drift=1)
    assert anchors.result.intercept < 0.3 and "scores need the key" in anchors.message
    assert_refused(eq.explore_error(new, to=old), "scores need the key")
    searches = eq.explore_baker(new, to=old)
    assert searches.result.minimum == pytest.approx((1.15, 0.3))
    assert "key" not in dict(searches.controls["constraint"].options).values()
    assert len(eq.explore_item(new, "W64").result) == 1


@pytest.mark.parametrize("name", EXPLORERS)
def test_ids_stay_text(name):
    odd = {"W01": "<b>", "W02": r"$\nonsense$", "W03": "_hidden", "W04": r"$\frac$" * 12}
    pair = simulated_pair("nrm", 6, 4)
    new, old = (edited(form, item=lambda row: odd.get(row["item"], row["item"])) for form in pair)
    explorer = eq.explore_item(new) if name == "explore_item" else getattr(eq, name)(new, to=old)
    shown = ""
    for control in list(explorer.controls.values()):
        if isinstance(control, w.Dropdown):
            start = control.index
            for index in range(len(control.options)):
                control.index = index
                shown += explorer.readout.value + explorer.footnotes.value
                if control.value != "mean-mean":  # undefined for these items
                    assert_drawn(explorer)
            control.index = start
    assert shown and "<b>" not in shown
    if name not in ("explore_baker", "explore_error"):  # which name no item
        assert "&lt;b&gt;" in shown


@pytest.mark.parametrize("name", [name for name in OF_PAIRS if name != "explore_baker"])
def test_pairing_and_bad_arguments(name):
    explore, (new, old) = getattr(eq, name), simulated_pair("nrm", items=8, anchors=4)
    renamed = edited(old, item=lambda row: row["item"].lower())
    anchors = {f"W0{k}": f"w0{k}" for k in (1, 2, 3)}
    result = explore(new, to=renamed, anchors=anchors).result
    if name == "explore_error":  # which draws an anchor of its own from the three
        assert len(result.settings["anchors"]) == 3
    else:
        assert result.common == anchors
    with pytest.raises(eq.EquateError, match="no common items"):
        explore(new, to=renamed)
    with pytest.raises(eq.EquateError, match="both forms"):
        explore(new)
    with pytest.raises(eq.EquateError, match="must be a Form"):
        explore("new.csv", to="old.csv")


@pytest.mark.parametrize("name", EXPLORERS)
def test_the_still_picture_is_the_whole_figure_drawn_afresh(name):
    rc = dict(matplotlib.rcParams)
    explorer = getattr(eq, name)()
    slider = next(c for c in explorer.controls.values() if hasattr(c, "min"))
    first = explorer.picture.value
    for value in (slider.max, slider.min, slider.min + slider.step):
        slider.value = value
        assert explorer.picture.value != first
    bundle = explorer._repr_mimebundle_()
    fresh = Canvas(explorer.panels).render(0, explorer.draw_stage, explorer.draw_moving)
    still, fresh = (imread(io.BytesIO(p)) for p in (base64.b64decode(bundle["image/png"]), fresh))
    assert np.array_equal(still, fresh)
    assert explorer.message in bundle["text/plain"]
    assert dict(matplotlib.rcParams) == rc and not plt.get_fignums()
