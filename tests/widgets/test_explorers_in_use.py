"""What a student reads in the explorers, and what they do with a user's own link."""

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from support import assert_allclose

import equate as eq
from equate import baker
from equate.examples import simulated_form, simulated_pair
from equate.widgets import browser
from equate.widgets.canvas import Canvas
from equate.widgets.controls import Slider

EXPLORERS = [name for name in dir(eq) if name.startswith("explore_")]


def on_500_100(forms):
    return [form.with_population(mean=0, sd=1).rescaled(100, 500) for form in forms]


def with_long_ids(form):
    items = [form.item(id)._replace(id=f"Grade 8 $ <maths> item {id}") for id in form.items]
    return form.from_items(items, form.name)


def choose(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value


def on_screen(explorer):
    values = {name: control.value for name, control in explorer.controls.items()}
    return values, explorer.message, explorer.footnotes.value, bytes(explorer.picture.value)


def marks(ax):
    return [line for line in ax.lines if line.get_marker() in tuple("<v>^")]


@pytest.mark.parametrize("name", EXPLORERS)
def test_reset_undoes_every_control(name):
    explorer = getattr(eq, name)()
    opening = on_screen(explorer)
    with explorer.holding():
        for control in reversed(list(explorer.controls.values())):
            if hasattr(control, "options"):
                control.index = (control.index + 1) % len(control.options)
            else:
                control.value = control.max if hasattr(control, "max") else not control.value
    explorer.refresh()
    assert on_screen(explorer) != opening
    explorer.reset()
    assert on_screen(explorer) == opening


@pytest.mark.parametrize("forms", [list, on_500_100])
@pytest.mark.parametrize("name", EXPLORERS)
def test_a_slider_uses_no_digit_that_its_box_hides(name, forms):
    new, old = forms(simulated_pair("nrm", 6, 4, categories=3, intercept=0.283))
    explorer = eq.explore_item(new) if name == "explore_item" else getattr(eq, name)(new, to=old)
    sliders = [control for control in explorer.controls.values() if isinstance(control, Slider)]
    assert sliders
    with explorer.holding():
        for slider in sliders:
            assert f"{slider.exact:z{slider.readout_format}}" == (
                f"{slider.value:z{slider.readout_format}}"
            )
            slider.value = slider.min + 1.3456 * slider.step
            for value in (slider.exact, *slider.ends):
                assert float(format(value, slider.readout_format)) == pytest.approx(value)


def test_any_sample_size_is_used():
    explorer = eq.explore_error()
    before, new = explorer.result.se, explorer.controls["n_new"]
    assert 4000 in new.slider.options
    new.slider.value = 4000
    choose(explorer, n_old=4000)
    assert_allclose(explorer.result.se, before / np.sqrt(2))
    choose(explorer, n_new=4321)
    assert (new.value, new.slider.value) == (4321, 4000)


def test_a_curve_that_leaves_its_panel_is_marked():
    canvas = Canvas(1)
    for heights, expected in [
        ([0.5, 3, 2, 0.5, -1], {("^", 1, 1), ("v", 4, 0)}),
        ([0, 1, np.nan, 0.5, 1], set()),
    ]:
        canvas.render(
            tuple(heights),
            lambda axes, y=heights: axes[0].set(xlim=(0, 4), ylim=(0, 1)) and axes[0].plot(y),
            lambda axes: None,
        )
        found = {(m.get_marker(), *m.get_xydata()[0]) for m in marks(canvas.axes[0])}
        assert found == expected and canvas.has_marks == bool(expected)

    explorer = eq.explore_error()
    assert np.nanmax(explorer.result.se) > explorer._canvas.axes[0].get_ylim()[1]
    assert "triangle" in explorer.footnotes.value
    assert f"{np.nanmax(explorer.result.se):.3f}" in explorer.footnotes.value


def test_the_solution_is_neither_printed_nor_starred_before_solve():
    explorer = eq.explore_link()

    def revealed():
        starred = any(line.get_marker() == "*" for line in explorer._canvas.axes[1].lines)
        return starred, f"{explorer.result.slope:.3f}" in repr(explorer)

    assert revealed() == (False, False)
    explorer.solve.click()
    assert revealed() == (True, True)
    choose(explorer, weights="uniform")
    assert revealed() == (True, True)
    explorer.reset()
    assert revealed() == (False, False)


def test_an_anchor_that_is_off_still_counts_until_it_is_external():
    new, old = simulated_pair()
    explorer = eq.explore_anchors(new, to=old)
    choose(explorer, drift=2)
    assert "still counts" not in explorer.message
    explorer.switches["W01"].value = False
    assert np.abs(explorer.table.equated - explorer.start_table.equated).max() > 0.3
    assert "W01 is out of the link but still counts in the score" in explorer.message
    choose(explorer, anchor="external")
    assert_allclose(explorer.table.equated, explorer.start_table.equated, atol=1e-5)
    assert len(explorer.table.score) == 19 and "still counts" not in explorer.message


@pytest.mark.parametrize("forms", [list, on_500_100])
def test_bakers_end_is_in_view_and_told_from_the_right_one(forms):
    new, old = forms(baker.simulated_estimates(error=0.2, rng=1))
    explorer = eq.explore_baker(new, to=old)
    choose(explorer, constraint="key")
    for S in np.linspace(*explorer.slope.ends, 3):
        for I in np.linspace(*explorer.intercept.ends, 3):
            with explorer.holding():
                choose(explorer, slope=S, intercept=I)
            explorer.refresh()
            ax, end = explorer._canvas.axes[0], explorer.result.baker_run.end
            assert ax.viewLim.contains(*end), end
            right, bakers = (
                part.partition("S = ")[2].strip(". ") for part in explorer.message.split("With B")
            )
            assert right != bakers
    assert "is zero at" in explorer.footnotes.value and "stalls when" in explorer.footnotes.value


def test_baker_prints_the_digits_that_differ():
    new, old = baker.simulated_estimates(error=0.001, rng=1)
    explorer = eq.explore_baker(new, to=old)
    assert explorer.result.baker_run.end == pytest.approx(explorer.result.minimum, abs=5e-4)
    right, bakers = (part.partition("S = ")[2].strip() for part in explorer.message.split("With B"))
    assert right != bakers and bakers


@pytest.mark.parametrize("given", baker.CONSTRAINTS)
def test_no_two_constraints_are_the_same(given):
    new, old = baker.simulated_estimates(anchors=3, constraint=given)
    options = eq.explore_baker(new, to=old).controls["constraint"].options
    assert len(options) == 3 and options[0][1] == given and "as given" in options[0][0]


def test_the_model_is_spelled_out():
    assert "multiple-choice model" in eq.explore_item().message
    explorer = eq.explore_item(simulated_form("gpcm", 2))
    assert "generalized partial credit model" in explorer.message
    assert "generalized partial credit model" in explorer.controls["item"].label


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "robust", "grid": "uniform:200:800:21", "symmetric": False},
        {"method": "stocking-lord", "grid": ([400, 500, 650], [1, 2, 1])},
        {"method": "mean-sigma"},
    ],
    ids=str,
)
def test_explorers_open_on_the_users_link(settings):
    new, old = on_500_100(map(with_long_ids, simulated_pair("mixed", 14, 7)))
    new = eq.with_drift(new, new.items[-1], 40)
    link = eq.link(new, to=old, exclude=new.items[-2], **settings)
    for explore in (eq.explore_link, eq.explore_anchors):
        explorer = explore(new, to=old, **link.settings)
        assert explorer.result.settings == link.settings
        assert explorer.result.intercept == pytest.approx(link.intercept)
        for method in ("mean-mean", "haebara", "stocking-lord"):  # each drops what it cannot use
            with explorer.holding():
                choose(explorer, method=method)
            assert explorer.compute().method == method
    for anchor in ("internal", "external"):
        table = eq.explore_error(new, to=old, anchor=anchor, **link.settings).result
        expected = eq.lord(new, to=old, anchor=anchor, exclude=link.excluded)
        assert_allclose(table.equated, expected.equated, atol=1e-6)


@pytest.mark.parametrize("name", ["explore_link", "explore_anchors", "explore_error"])
def test_three_items_are_enough_and_given_constants_are_refused(name):
    new, old = simulated_pair("2pl", items=3, anchors=2)
    assert getattr(eq, name)(new, to=old).result is not None
    with pytest.raises(eq.EquateError, match="Leave out constants"):
        getattr(eq, name)(new, to=old, constants=(1, 0))


def test_outside_jupyterlab_the_picture_stays_in_the_widgets_output(monkeypatch):
    shown = []
    monkeypatch.setattr(browser, "display", lambda output, raw: shown.append(output))
    DisplayFormatter().format(eq.explore_item())
    widget, style = shown
    assert set(widget) == {"application/vnd.jupyter.widget-view+json", "image/png", "text/plain"}
    assert style["text/html"].startswith("<style") and style["text/html"].endswith("</style>")
