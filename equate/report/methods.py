"""The Methods paragraph, which a paper can use as it stands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..analysis.diagnostics.anchor_drift import Drift
from ..analysis.diagnostics.conversion import Conversion
from ..analysis.diagnostics.several_drifts import Drifts
from ..analysis.groups import Groups
from ..analysis.several_forms.network import LinkedForms
from ..analysis.two_forms import with_loss
from ..core.covariance import Sample
from ..core.forms import Form
from ..core.grids import as_grid
from ..core.link import Link
from ..core.linking.methods import DEFAULT_GRID, GivenConstants, Method, choose_method
from ..core.population import STANDARD
from ..core.uncertainty import are_item_by_item, have_covariances

_MODELS = {
    "rasch": "Rasch",
    "1pl": "one-parameter logistic",
    "2pl": "two-parameter logistic",
    "3pl": "three-parameter logistic",
    "grm": "graded response",
    "pcm": "partial credit",
    "gpcm": "generalized partial credit",
    "nrm": "nominal response",
    "mcm": "multiple-choice",
}
_SOURCES = {
    "calibration": "estimated in a calibration on {} examinees",
    "sample size": "that expected of a marginal calibration on {} examinees",
    "known abilities": "that expected from {} examinees of known ability",
}


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(words: Iterable[str], most: int = 50) -> str:
    """As in "a, b and c"."""
    words = list(words)
    *first, last = words if len(words) <= most else [*words[:most], f"{len(words) - most} more"]
    return f"{', '.join(first)} and {last}" if first else last


def items(ids: Sequence[str], most: int = 50) -> str:
    return f"{'item' if len(ids) == 1 else 'items'} {joined(ids, most)}"


def models(*forms: Form) -> str:
    kinds: Counter[str] = Counter()
    for item in {id: form.item(id) for form in forms for id in form.items}.values():
        model = item.layout.model
        scaling = f" with D = {item.scaling:g}" if model.scaled else ""
        kinds[f"{_MODELS.get(model.name, model.name)} model{scaling}"] += 1
    return joined(f"{counted(count, 'item')} under the {name}" for name, count in kinds.items())


def _source(sample: Sample) -> str:
    if sample.examinees is None or sample.source not in _SOURCES:
        return "supplied with the estimates"
    return _SOURCES[sample.source].format(f"{sample.examinees:,.0f}")


def covariance(form: Form) -> str:
    """Where it came from."""
    if not form.samples:
        return "unknown"
    more = ", with the error of an earlier link" if any(x.links for x in form.samples) else ""
    return _source(form.samples[0].sample) + more


def _grid(grid: Any) -> str:
    kind, points = str(grid).partition(":")[0], as_grid(grid).points
    if kind == "hermite":
        return f"{len(points)} Gauss–Hermite quadrature points"
    span = f"from {points.min():.4g} to {points.max():.4g}".replace(" -", " −")
    if kind in ("normal", "uniform"):
        weights = "normal" if kind == "normal" else "equal"
        return f"{len(points)} equally spaced abilities {span}, with {weights} weights"
    return f"{len(points)} abilities {span}, with given weights"


def _criterion(method: Method, forms: Sequence[Form]) -> list[str]:
    if not method.uses_curves:
        return []
    way = "summed over both directions" if method.symmetric else "taken in one direction"
    groups = [form.assumed_population() for form in forms]
    if method.grid or all(group == STANDARD for group in groups):
        where = f"at {_grid(method.grid or DEFAULT_GRID)}"
    elif any(group.shape for group in groups):
        where = "over each group's distribution of ability"
    else:
        where = (
            "at 41 equally spaced abilities within four standard deviations of each group's "
            "mean, with normal weights"
        )
    return [f"The criterion was {way}, {where}."]


def _left_out(ids: Sequence[str]) -> list[str]:
    count = counted(len(ids), "further common item")
    return [f"Left out of the estimate: {joined(ids)} ({count})."] if ids else []


def _equating(conversions: Sequence[Conversion], forms: Sequence[Form]) -> list[str]:
    if not conversions:
        return []
    keyless = [
        form.name for form in forms if any(b.model.keyed and not b.key.all() for b in form.blocks)
    ]
    missing = f"the answer key of {joined(keyless)} was not available" if keyless else ""
    conversion = next((each for each in conversions if each.table), None)
    if conversion is None or conversion.table is None:
        return [f"No scores were equated{missing and ', as '}{missing}."]
    settings, scores = conversion.table.settings, "Scores"
    if "formula" in settings:
        scores = f"Formula scores (a penalty of {settings['formula']:g})"
    counts = "counted" if settings["anchor"] == "internal" else "not counted"
    text = f"{scores} were converted by IRT {conversion.options['equating']} equating"
    if "weight" in settings:
        text += (
            f" in a synthetic population with a weight of {settings['weight']:g} for the new group"
        )
    return [f"{text}, with the common items {counts} in the score{missing and '; '}{missing}."]


def _errors(forms: Sequence[Form]) -> list[str]:
    if lacking := [form.name for form in forms if not form.samples]:
        return [
            "Standard errors and tests of drift were not computed, as the covariance of the item "
            f"parameters was not available for {joined(lacking)}."
        ]
    by_source: dict[str, list[str]] = {}
    for form in forms:
        by_source.setdefault(covariance(form), []).append(form.name)
    (source, names), *others = by_source.items()
    origin = f"For {joined(names, 8) if others else 'each form'}, the covariance of the item "
    origin += f"parameters was {source}"
    origin += "".join(f"; for {joined(names, 8)}, it was {source}" for source, names in others)
    samples = [part.sample for form in forms for part in form.samples]
    if len(set(samples)) < len(samples):
        relation = "allow for the examinees that the forms share"
    else:
        relation = "treat the calibrations as independent"
    sentences = [
        f"Standard errors are by the delta method, and {relation}.",
        f"{origin}.",
    ]
    if are_item_by_item(forms):
        sentences.append("Covariances between items were taken to be zero.")
    return sentences


def _drift(found: Drift | Drifts | None, is_estimated: bool = True) -> list[str]:
    each = found.each if isinstance(found, Drifts) else [found] if found else []
    if found is None or not any(pair.tested for pair in each):
        return []
    shared = ", divided equally among the pairs of forms" if len(each) > 1 else ""
    sentences = [
        "Each common item was tested for drift by a Wald test on its response curves, with Holm's "
        f"correction at a level of {found.settings['alpha']:g}{shared}."
    ]
    if found.flagged:
        kept = ", which the link still includes" if is_estimated else ""
        sentences.append(f"This flagged {items(found.flagged)}{kept}.")
    if found.undecided:
        sentences.append(
            f"The tests showed drift, but could not tell which of {items(found.undecided)} had "
            "drifted."
        )
    return sentences if len(sentences) > 1 else [*sentences, "None was flagged."]


def of_link(link: Link, conversion: Conversion, found: Drift | None) -> str:
    new, old, is_given = link.new, link.old, isinstance(link.estimator, GivenConstants)
    through = "" if is_given else f" through {counted(len(link.anchors), 'common item')},"
    ours, theirs = models(new), models(old)
    each = f"Each form had {ours}."
    if ours != theirs:
        each = f"The new form had {ours}, and the old form {theirs}."
    sentences = [
        f"The item parameters of {new.name} were placed on the scale of {old.name}{through} by "
        f"{link.estimator.description}.",
        each,
        *_criterion(link.estimator, link.forms),
    ]
    if link.inverse_of is not None:
        sentences.append("The link was made the other way round, and then inverted.")
    slope, intercept = f"{link.slope:.3f}", f"{link.intercept:z.3f}".replace("-", "−")
    if have_covariances(link.forms) and not is_given:
        slope += f" (SE {link.se_slope:.3f})"
        intercept += f" (SE {link.se_intercept:.3f})"
    if link.matched.fixes_slope and not is_given:
        slope = "fixed at 1 by the Rasch model"
    sentences += [
        *_left_out(link.excluded),
        f"The slope was {slope} and the intercept was {intercept}.",
        *_equating([conversion], link.forms),
        *_errors(link.forms),
        *_drift(found, not is_given),
    ]
    return " ".join(sentences)


def of_several(linked: LinkedForms, conversions: Sequence[Conversion], found: Drifts | None) -> str:
    links, forms, settings = linked.links, linked.forms, linked.settings
    how = f"by a chain of {counted(len(links), 'link')} through common items"
    used = [link.estimator for link in links]
    excluded = [*settings.get("exclude", ()), *(id for link in links for id in link.excluded)]
    if not links:
        how = "all at once, by minimising the sum of the criteria of all pairs with common items"
        method = choose_method(*(settings[name] for name in ("method", "grid", "symmetric")))
        used = [with_loss(method, settings.get("loss"))]
    ways = "; and ".join(dict.fromkeys(method.description for method in used))
    sentences = [
        f"The item parameters of {len(forms)} forms were placed on the scale of "
        f"{linked.base.name} {how}, using {ways}.",
        f"There were {models(*forms)}.",
        *dict.fromkeys(sentence for method in used for sentence in _criterion(method, forms)),
        *_left_out(list(dict.fromkeys(excluded))),
        *_equating(conversions, forms),
        *_errors(forms),
        *_drift(found),
    ]
    return " ".join(sentences)


def of_groups(recipe: dict[str, Any], groups: Groups, conversions: Sequence[Conversion]) -> str:
    forms, stated = groups.forms, recipe["stated"]
    sizes = (f"{form.name} (n = {n:,})" for form, n in zip(forms, stated["sizes"], strict=True))
    who, together = ("the groups", " together") if len(forms) > 1 else ("the group", "")
    sentences = [
        f"The responses of {who} {joined(sizes)} were calibrated{together} by marginal maximum "
        f"likelihood, on {len(as_grid(stated['grid']).points)} quadrature points.",
        f"There were {models(*forms)}.",
    ]
    if stated["priors_on"]:
        named = (" ".join(_MODELS.get(w, w) for w in x.split()) for x in stated["priors_on"])
        sentences.append(f"Weak priors were placed on the {joined(named)}.")
    if bank := stated["bank"]:
        anchors = counted(bank["items"], "common item")
        sentences.append(f"The scale was set by {anchors}, fixed at the values of {bank['name']}.")
    else:
        sd = round(groups.sd[recipe["to"]], 9)
        unit = " and its standard deviation at 1" if sd == 1 else ""
        name = forms[recipe["to"]].name
        sentences.append(f"The scale was set by fixing the mean of group {name} at 0{unit}.")
    free = [form.name for form in forms if form.assumed_population().shape]
    if free:
        rest = ", and was normal for the others" if len(free) < len(forms) else ""
        sentences.append(f"The distribution of ability was estimated for {joined(free)}{rest}.")
    else:
        sentences.append("Abilities were taken to be normally distributed in each group.")
    sentences += _equating(conversions, forms)
    sentences.append(
        "Standard errors are by the delta method, from the estimates' full covariance."
    )
    return " ".join(sentences)
