"""The delta method: J Σ J', with a result's derivatives added up for each sample first."""

from collections.abc import Iterable, Sequence

import numpy as np

from .arrays import Array
from .covariance import Sample
from .errors import listing
from .forms import Form
from .results import NO_COVARIANCE

_DERIVATIVES_AT_ONCE = 1_000_000
_ITEM_BY_ITEM = (
    "An item-by-item covariance, such as Lord's, leaves out the error of fixing each scale.\n"
    "That makes the constants' errors too small, but it cancels in equated scores."
)


def have_covariances(forms: Iterable[Form]) -> bool:
    return all(form.samples for form in forms)


def are_item_by_item(forms: Iterable[Form]) -> bool:
    return any(part.sample.covariance.is_item_by_item for form in forms for part in form.samples)


def missing_covariances(forms: Iterable[Form]) -> list[str]:
    """The note that says what to supply, if anything."""
    lacking = dict.fromkeys(form.name for form in forms if not form.samples)
    return [NO_COVARIANCE.format(listing(lacking))] if lacking else []


def notes_on_constants(forms: Sequence[Form]) -> list[str]:
    return missing_covariances(forms) or ([_ITEM_BY_ITEM] if are_item_by_item(forms) else [])


def by_sample(forms: Sequence[Form], jacobians: Sequence[Array]) -> dict[Sample, Array]:
    """From derivatives in each form's inputs to derivatives in each sample's estimates."""
    sums: dict[Sample, Array] = {}
    for form, jacobian in zip(forms, jacobians, strict=True):
        for sample, J in form.in_samples(jacobian):
            sums[sample] = sums[sample] + J if sample in sums else J
    return sums


def covariance_of(forms: Sequence[Form], jacobians: Sequence[Array]) -> Array:
    """J Σ J', summed over the samples. It is NaN if a form has no covariance."""
    if not have_covariances(forms):
        return np.full((len(jacobians[0]),) * 2, np.nan)
    sums = by_sample(forms, jacobians).items()
    return np.sum([sample.covariance.times(J) @ J.T for sample, J in sums], axis=0)


def standard_errors(forms: Sequence[Form], jacobians: Sequence[Array]) -> Array:
    """The square roots of the diagonal of :func:`covariance_of`."""
    sums = by_sample(forms, jacobians).items()
    variances = np.sum([np.vecdot(sample.covariance.times(J), J) for sample, J in sums], axis=0)
    return np.sqrt(np.maximum(variances, 0))  # Σ is positive semi-definite only to rounding


def in_runs(rows: int, forms: Sequence[Form]) -> list[slice]:
    """Cut the rows of a long table into runs whose derivatives take little memory."""
    size = 1 + _DERIVATIVES_AT_ONCE // sum(len(form.parameters) for form in forms)
    return [slice(start, start + size) for start in range(0, rows, size)]
