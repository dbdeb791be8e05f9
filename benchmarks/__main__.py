"""Print the timings as Markdown, or write them into docs/performance.md."""

import argparse
import os
import platform
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import equate as eq

from . import contests, examinees, features, limits
from .redraw import redraw_times
from .timing import duration, measure, peak_bytes

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def contest_rows(section, rng, folder):
    yield "Job", "equate", "Peer", "Its time", "Ratio", "Answer (largest gap)"
    for contest in section(rng, folder):
        yield from contest.rows()


def scaling_rows(section, rng, folder, with_memory=False):
    yield "Job", "Usual size", "Ten times that", *(["Peak memory there"] if with_memory else [])
    usual, large = (section(size, rng, Path(tempfile.mkdtemp(dir=folder))) for size in (1, 10))
    for name, job in usual.items():
        times = [duration(measure(j)[1]) if j else "" for j in (job, large.get(name))]
        yield name, *times, *([f"{peak_bytes(large[name]) / 1e6:,.0f} MB"] if with_memory else [])


def explorer_rows(rng, folder):
    yield "Explorer", "A redraw", "With interact and pyplot", "Ratio"
    for name, ours, plain in redraw_times():
        yield name, duration(ours), duration(plain), f"{plain / ours:.1f}x"


def notebook_rows(rng, folder):
    yield "Notebook", "Time"
    for name, job in features.notebooks().items():
        start = time.perf_counter()
        job()
        yield name, duration(time.perf_counter() - start)


# Each takes a generator and a folder, and gives a heading and rows.
SECTIONS = {
    "links": partial(contest_rows, contests.links),
    "tables": partial(contest_rows, contests.tables),
    "calibrations": partial(contest_rows, contests.calibrations),
    "abilities": partial(contest_rows, examinees.abilities),
    "observed": partial(contest_rows, examinees.observed),
    "processes": partial(contest_rows, contests.processes),
    "functions": partial(scaling_rows, features.functions, with_memory=True),
    "commands": partial(scaling_rows, features.commands),
    "explorers": explorer_rows,
    "limits": limits.rows,
    "notebooks": notebook_rows,
}
ON_REQUEST = ("limits", "notebooks")


def table_lines(section, seed):
    with tempfile.TemporaryDirectory() as folder:
        for place, row in enumerate(SECTIONS[section](np.random.default_rng(seed), folder)):
            yield f"| {' | '.join(row)} |"
            if not place:
                yield "| --- " * len(row) + "|"


def fill(page, name, lines):
    """Replace what follows the line ``<!-- name -->``, up to the next blank line."""
    marker = f"<!-- {name} -->\n"
    filled = marker + "".join(f"{line}\n" for line in lines)
    text = re.sub(rf"{marker}(.+\n)*", lambda _: filled, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    names, left_out = ", ".join(SECTIONS), " and ".join(ON_REQUEST)
    parser.add_argument("sections", nargs="*", help=f"of {names}; by default all but {left_out}")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other inputs")
    parser.add_argument("--write", action="store_true", help="also fill in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile the package
    setting = (
        f"Version {eq.__version__}, seed {options.seed}, on {os.cpu_count()} {platform.machine()} "
        f"cores with Python {platform.python_version()} and numpy {np.__version__}."
    )
    print(setting)
    sections = options.sections or [name for name in SECTIONS if name not in ON_REQUEST]
    # The limits go first, because a new process inherits the peak memory of this one.
    for section in sorted(sections, key=lambda name: name != "limits"):
        print(f"\n## {section.capitalize()}\n")
        lines, start = [], time.perf_counter()
        for line in table_lines(section, options.seed):
            print(line, flush=True)
            lines.append(line)
        print(f"\nThat took {time.perf_counter() - start:.0f} s.")
        if options.write:
            fill(PAGE, "setting", [setting])
            fill(PAGE, section, lines)


if __name__ == "__main__":
    main()
