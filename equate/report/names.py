"""What a page calls forms and files. Folders may be private, so none appears."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..core.covariance import Sample
from ..core.forms import Form


def without_folder(name: str) -> str:
    """A form that was read from a file is named by its path. A name such as 2025/26 is no path."""
    path = PurePath(name)
    is_path = path.is_absolute() or path.suffix[1:].isalpha()
    return path.name if is_path or os.path.isfile(os.path.expanduser(name)) else name


def for_publication(forms: Sequence[Form], roles: Sequence[str]) -> tuple[Form, ...]:
    """The forms with names that differ and hold no folder, and samples that files keep apart."""
    names = [without_folder(form.name) for form in forms]
    counts, copies = Counter(names), Counter[str]()
    samples: dict[Sample, Sample] = {}
    for sample in dict.fromkeys(part.sample for form in forms for part in form.samples):
        # Two supposed samples for equal estimates have one key, and would be read as one.
        copy = copies[sample.key]
        samples[sample] = replace(sample, key=f"{sample.key}-{copy}") if copy else sample
        copies[sample.key] += 1
    return tuple(
        replace(
            form,
            name=name if counts[name] == 1 else f"{name} ({role})",
            samples=tuple(part._replace(sample=samples[part.sample]) for part in form.samples),
        )
        for form, name, role in zip(forms, names, roles, strict=True)
    )


def file_names(paths: Iterable[str]) -> dict[str, str]:
    """For absolute paths. If two files share a name, the folders are called 1, 2 and so on."""
    files = {path: PurePath(path) for path in paths}
    if len({file.name for file in files.values()}) == len(files):
        return {path: file.name for path, file in files.items()}
    folders = list(dict.fromkeys(file.parent for file in files.values()))
    return {path: f"{folders.index(file.parent) + 1}/{file.name}" for path, file in files.items()}
