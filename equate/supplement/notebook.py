"""A notebook with its outputs, as the JSON of nbformat 4."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple


class Cell(NamedTuple):
    """Text if ``output`` is None. Otherwise code, and what it prints."""

    source: str
    output: str | None = None


def escaped(text: str) -> str:
    """Users' text, such that Markdown and MathJax show it as it is."""
    # MathJax reads the page after Markdown has, so a dollar sign needs an element of its own.
    plain = re.sub(
        r"[\\`*_{}\[\]<>&#|~!]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split())
    )
    return plain.replace("$", "<span>&#36;</span>")


def notebook(cells: Sequence[Cell]) -> str:
    written: list[dict[str, Any]] = []
    count = 0
    for number, (source, output) in enumerate(cells):
        cell: dict[str, Any] = {"cell_type": "markdown", "id": f"cell-{number}", "metadata": {}}
        if output is not None:
            count += 1
            stream = {"name": "stdout", "output_type": "stream", "text": output.splitlines(True)}
            cell |= {"cell_type": "code", "execution_count": count}
            cell["outputs"] = [stream] if output else []
        written.append(cell | {"source": source.splitlines(True)})
    kernel = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
    whole = {"cells": written, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    return json.dumps(whole | {"nbformat_minor": 5}, indent=1, ensure_ascii=False) + "\n"
