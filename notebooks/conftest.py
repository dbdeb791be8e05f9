"""Let nbval run the lessons with or without the published data."""

import os
import re
from pathlib import Path

import pytest

import equate as eq
from equate.readers.lessons import START, listed

# A kernel starts in the notebook's folder, where a relative path would name another place.
if os.environ.get("EQUATE_DATA"):
    os.environ["EQUATE_DATA"] = os.path.abspath(os.path.expanduser(os.environ["EQUATE_DATA"]))

_DATA_SET = re.compile(r"datasets\.(?!available|fetch|cache_folder)(\w+)\(")


def pytest_ignore_collect(collection_path):
    """A student's own notebook is neither run nor judged."""
    lessons = listed((Path(__file__).parent / START).read_bytes())
    if collection_path.suffix == ".ipynb" and collection_path.name not in lessons:
        return True
    return None


def pytest_collection_modifyitems(items):
    for path in {item.path for item in items if item.path.parent == Path(__file__).parent}:
        needed = set(_DATA_SET.findall(path.read_text(encoding="utf-8")))
        if missing := sorted(name for name in needed if not eq.datasets.available(name)):
            reason = f"{path.name} needs published data ({', '.join(missing)}): run `equate fetch`"
            for item in items:
                if item.path == path:
                    item.add_marker(pytest.mark.skip(reason=reason))
