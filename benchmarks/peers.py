"""The same jobs in the peers from PyPI. Each function gives None if its peer is absent."""

import functools
import importlib.util
import warnings

import numpy as np
import pandas as pd


def needs(module):
    def decorate(function):
        @functools.wraps(function)
        def build(*arguments):
            return function(*arguments) if importlib.util.find_spec(module) else None

        return build

    return decorate


def _mirt_model(form):
    import mirt

    (block,) = form.blocks
    p, D, count = block.layout.split(block.values), block.scaling, len(form)
    if block.model.name == "nrm":
        model = mirt.models.NominalResponseModel(count, block.categories)
        return model.set_parameters(
            slopes=(p["a"] - p["a"][0]).T, intercepts=(p["b"] - p["b"][0]).T
        )
    if block.model.name == "grm":
        model = mirt.models.GradedResponseModel(count, block.categories)
        return model.set_parameters(discrimination=D * p["a"][0], thresholds=p["b"].T)
    model = mirt.models.ThreeParameterLogistic(count)
    return model.set_parameters(
        discrimination=D * p["a"][0], difficulty=p["b"][0], guessing=p.get("c", 0 * p["b"])[0]
    )


def _mirt_linker(new, old, method, weights=None):
    from mirt import equating

    ids = [id for id in new.items if id in old.items]
    places = [[form.items.index(id) for id in ids] for form in (old, new)]
    link = getattr(equating, f"link_{new.blocks[0].model}", equating.link)
    models = _mirt_model(old), _mirt_model(new)
    weights = np.ones(40) if weights is None else weights
    options = {"method": method.replace("-", "_"), "n_theta": len(weights), "weights": weights}
    return lambda: link(*models, *places, **options)


def _constants(result):
    return result.constants.A, result.constants.B


@needs("mirt")
def mirt_link(new, old, method, weights=None):
    link = _mirt_linker(new, old, method, weights)
    return lambda: _constants(link())


@needs("mirt")
def mirt_loop(forms, old):
    links = [mirt_link(new, old, "haebara") for new in forms]
    return lambda: np.transpose([link() for link in links])


@needs("mirt")
def mirt_table(link, kind):
    """mirt equates its reference form to the other, so the forms change places."""
    from mirt import equating

    result = _mirt_linker(link.old, link.new, "haebara")()
    result.constants.A, result.constants.B = link.inverse().slope, link.inverse().intercept
    models, equate = (
        (_mirt_model(link.new), _mirt_model(link.old)),
        getattr(equating, f"{kind}_equating"),
    )
    return lambda: equate(*models, linking_result=result).new_scores


@needs("mirt")
def mirt_calibration(responses, model):
    import mirt

    data = responses.to_numpy(dtype=int) - (model == "nrm")
    options = {} if model.endswith("pl") else {"n_categories": int(data.max()) + 1}

    def fit():
        with warnings.catch_warnings(action="ignore"):
            return mirt.fit_mirt(data, model=model.upper(), **options)

    return fit


@needs("mirt")
def mirt_concurrent(tables):
    from mirt.multigroup import fit_multigroup

    stacked = pd.concat(tables)
    data, groups = stacked.fillna(-1).to_numpy(dtype=int), stacked.index.codes[0]

    def fit():
        with warnings.catch_warnings(action="ignore"):
            return fit_multigroup(data, groups, model="2PL", invariance="scalar").log_likelihood

    return fit


@needs("mirt")
def mirt_abilities(responses, form, method):
    import mirt

    model, matrix = _mirt_model(form), np.ascontiguousarray(responses)
    model._is_fitted = True
    return lambda: np.ravel(mirt.fscores(model, matrix, method=method.upper()).theta)


@needs("pyequate")
def pyequate_scores(method, new, old, top, anchor_top):
    import pyequate

    groups, scores = (new.total, old.total, new.anchor, old.anchor), np.arange(top + 1)
    job = {
        "linear": lambda: pyequate.linear(*groups[:2], 0, top),
        "equipercentile": lambda: pyequate.equipercen(*groups[:2], 0, top),
        "tucker": lambda: pyequate.Tucker(*groups, scores, 1),
        "chained_linear": lambda: pyequate.chained(*groups, 0, top, 0, anchor_top),
    }[method]
    return lambda: job().to_numpy()[:, -1]


def mirt_likelihood(fit, responses, model):
    """The likelihood of mirt's estimates on our grid, since its own 21 points give another."""
    data = responses.to_numpy(dtype=int) - (model == "nrm")
    theta = np.linspace(-6, 6, 61)
    weights = np.exp(-(theta**2) / 2)
    total = np.zeros((len(data), len(theta)))
    for j, answers in enumerate(data.T):
        P = fit.model.probability(theta[:, None], j)
        total += np.log((np.array([1 - P, P]) if P.ndim == 1 else P.T)[answers] + 1e-300)
    return np.log(np.exp(total) @ weights / weights.sum()).sum()


def _eqump_items(form):
    from EqUMP.base import IRF

    return {r["item"]: IRF({p: r[p] for p in "abc"}, "3PL", D=r["scaling"]) for r in form.rows()}


@needs("EqUMP")
def eqump_link(new, old, method):
    from EqUMP import linking

    ids, items = [id for id in new.items if id in old.items], [_eqump_items(f) for f in (new, old)]
    link = getattr(linking, method.replace("-", "_"))
    return lambda: link(*items, ids, ids)


MIRT_SCRIPT = """
import csv, sys
import numpy as np
from mirt.equating import link
from mirt.models import ThreeParameterLogistic

def read(path):
    rows = list(csv.DictReader(open(path)))
    D, a, b, c = (np.array([float(row[name]) for row in rows]) for name in ("scaling", *"abc"))
    model = ThreeParameterLogistic(len(rows))
    model.set_parameters(discrimination=D * a, difficulty=b, guessing=c)
    return model, [row["item"] for row in rows]

(new, new_ids), (old, old_ids) = map(read, sys.argv[1:])
common = [id for id in new_ids if id in old_ids]
places = ([ids.index(id) for id in common] for ids in (old_ids, new_ids))
found = link(old, new, *places, method="haebara", n_theta=40, weights=np.ones(40)).constants
print(found.A, found.B)
"""
