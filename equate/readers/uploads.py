"""A file that is held in memory, which the readers take in place of a path."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from .companions import companion_file


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    companion: Upload | None = None
    """The file that was saved beside a table, and would be found beside its path."""

    @classmethod
    def of_path(cls, path: str | os.PathLike[str]) -> Upload:
        path, beside = Path(path).expanduser(), companion_file(path)
        companion = cls.of_path(beside) if os.path.isfile(beside) else None
        return cls(path.name, path.read_bytes(), companion)
