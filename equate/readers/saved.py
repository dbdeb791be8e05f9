"""The JSON that ``Form.save`` writes. docs/files.md describes versions 1 and 2."""

import json
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import Array, frozen
from ..core.covariance import Covariance, Dependence, Sample
from ..core.errors import EquateError, number
from ..core.forms import Form
from ..core.grids import as_grid
from ..core.population import Population
from ..core.results import plain
from .contents import Contents, Matrix
from .covariance_checks import checked_matrix
from .rows import tidy

FORMAT, VERSION = "equate-form", 2
_PARTS = {1: {"covariance"}, 2: {"population", "linked_to", "samples"}}

AnyForm = TypeVar("AnyForm", bound=Form)


def _json(part: Any) -> str:
    return json.dumps(part, allow_nan=False, default=lambda array: array.tolist())


def write(form: Form, texts: dict[Covariance, str] | None = None) -> str:
    """One line for each item, and for each sample. Forms of one sample may share ``texts``."""

    def listed(lines: list[str]) -> str:
        return "[\n    " + ",\n    ".join(lines) + "\n  ]" if lines else "[]"

    texts = {} if texts is None else texts
    population: dict[str, Any] | None = None
    if group := form.population:
        population = {"mean": group.mean, "sd": group.sd}
        if group.shape:
            population |= {"points": group.shape.points, "weights": group.shape.weights}
    keys = [part.sample.key for part in form.samples]
    # Two supposed samples for equal estimates have one digest, and must stay two.
    keys = [f"{key}-{n}" if key in keys[:n] else key for n, key in enumerate(keys)]
    parts = {
        "format": json.dumps(FORMAT),
        "version": VERSION,
        "items": listed(list(map(_json, form.rows()))),
        "population": json.dumps(plain(population)),
        "linked_to": json.dumps(form.linked_to or None),
        "samples": listed(list(map(partial(_described, texts), keys, form.samples))),
    }
    return "{\n" + ",\n".join(f'  "{name}": {part}' for name, part in parts.items()) + "\n}\n"


def _described(texts: dict[Covariance, str], key: str, part: Dependence) -> str:
    sample, covariance = part.sample, part.sample.covariance
    if covariance not in texts:
        blocks = [{"slots": slots, "matrix": matrix} for slots, matrix in covariance.groups()]
        texts[covariance] = f'"blocks": {_json(blocks)}, "update": {_json(covariance.update)}'
    own: dict[str, Any] = {"id": key}
    if sample.examinees:
        own |= {"source": sample.source, "examinees": sample.examinees}
    own |= {"slots": part.slots, "rescaled": [part.slope, part.intercept], "links": part.links}
    return f"{_json(own).removesuffix('}')}, {texts[covariance]}}}"


def read(text: str) -> Contents:
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise EquateError(f"it is not valid JSON: {error}.") from None
    if saved.get("format") != FORMAT:
        raise EquateError(f'it is not a saved form, which has "format": "{FORMAT}".')
    if (version := saved.get("version")) not in tuple(_PARTS):
        raise EquateError(
            f"it has format version {version!r}, and this release of equate reads versions up to "
            f"{VERSION}. A newer version needs a newer release."
        )
    if unknown := set(saved) - {"format", "version", "items", *_PARTS[version]}:
        raise EquateError(f"a saved form has no part called {min(unknown)!r}.")
    items = saved.get("items")
    if not isinstance(items, list) or not all(map(_is_row, items)):
        raise EquateError('its "items" must be a list of objects that hold numbers and text.')
    rows = [{name.lower(): cell for name, cell in item.items()} for item in items]
    return Contents(rows, covariance=_version_1_covariance(saved), finish=partial(_restored, saved))


def _is_row(item: Any) -> bool:
    return isinstance(item, dict) and not any(
        isinstance(c, bool | list | dict) for c in item.values()
    )


def _version_1_covariance(saved: dict[str, Any]) -> list[Matrix]:
    try:
        return [
            Matrix([tidy(str(x)) for x in block["labels"]], np.array(block["matrix"], float))
            for block in saved.get("covariance") or []
        ]
    except (KeyError, TypeError, ValueError, OverflowError):
        raise EquateError(
            'its "covariance" must be a list of objects with "labels" and a "matrix" of numbers.'
        ) from None


def _restored(saved: dict[str, Any], form: AnyForm) -> AnyForm:
    try:
        population = _population(saved.get("population"))
        sizes = {
            len(form.parameters),
            len(form.parameters) + (population.inputs if population else 0),
        }
        samples = tuple(_dependence(part, sizes) for part in saved.get("samples") or [])
    except EquateError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError, IndexError):
        raise EquateError(
            'its "population" or its "samples" are damaged, or belong to other items.'
        ) from None
    return replace(
        form, population=population, samples=samples, linked_to=str(saved.get("linked_to") or "")
    )


def _population(saved: dict[str, Any] | None) -> Population | None:
    if saved is None:
        return None
    mean = number("the population's mean", saved["mean"])
    sd, shape = number("the population's sd", saved["sd"], positive=True), None
    if saved.keys() != {"mean", "sd"}:
        shape = as_grid((saved["points"], saved["weights"]))
        if np.allclose(shape.weights, saved["weights"], rtol=1e-12, atol=0):
            shape = replace(shape, weights=frozen(np.array(saved["weights"])))  # to the last bit
    return Population(mean, sd, shape)


def _finite(values: Any, *shape: int) -> Array:
    array = np.array(values, dtype=float).reshape(shape)
    if not (np.abs(array) < 1e150).all():
        raise ValueError
    return array


def _slots(values: Any) -> Array:
    slots = np.array(values)
    if slots.ndim != 1 or slots.dtype.kind != "i":
        raise ValueError
    return slots


def _dependence(saved: dict[str, Any], sizes: set[int]) -> Dependence:
    groups = [(_slots(b["slots"]), np.array(b["matrix"], float)) for b in saved["blocks"]]
    covered, slots = np.concatenate([group for group, _ in groups]), _slots(saved["slots"])
    size, used = len(covered), slots[slots != -1].tolist()
    in_range = set(used) <= set(range(size)) == set(covered.tolist())
    if not in_range or len(slots) not in sizes or len(set(used)) < len(used):
        raise ValueError
    for group, matrix in groups:
        checked_matrix([f"estimate {slot}" for slot in group], matrix)
    covariance = Covariance.of_groups(size, groups)
    if saved["update"] is not None:
        U, V = _finite(saved["update"], 2, len(saved["update"][0]), size)
        covariance = replace(covariance, update=(U, V))
    slope, intercept = _finite(saved["rescaled"], 2).tolist()
    links = tuple(
        (_finite(J, len(J), len(slots)), _finite(K, len(J), size)) for J, K in saved["links"]
    )
    sample = Sample(covariance, str(saved["id"]))
    if "examinees" in saved:
        examinees = number("a sample's examinees", saved["examinees"], positive=True)
        sample = replace(sample, source=str(saved["source"]), examinees=examinees)
    return Dependence(
        sample, slots, number("a sample's slope", slope, positive=True), intercept, links
    )
