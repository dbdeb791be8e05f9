"""Run a simulation study on joblib."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from itertools import product
from pickle import PicklingError
from typing import Any

import numpy as np

from ...core.errors import EquateError, listing
from ...core.results import plain
from ...estimation.progress import progress_bar
from ...estimation.threads import one_thread
from .checkpoint import Checkpoint, Outcome, Task
from .identity import identity
from .responses import count, generator
from .study import Study

MAX_REPLICATIONS = 500_000


def run_study(
    replicate: Callable[..., Any],
    conditions: Any = None,
    *,
    replications: int,
    rng: Any = None,
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Study:
    """Call ``replicate(rng, **condition)`` many times for each condition, and tabulate it.

    Each replication has its own random stream, so a seed gives one table on any back end and
    for any number of workers.

    Parameters
    ----------
    replicate
        Returns a dictionary of numbers and text, or a list of them for several rows. If it
        raises an exception, the replication is counted as failed.
    conditions
        A mapping from keyword to values, which are crossed, or a list of dictionaries.
    rng
        A seed or a numpy Generator. The result records the seed that was used.
    n_jobs
        The number of joblib workers. ``joblib.parallel_config`` sets the back end.
    checkpoint
        A file that keeps each replication as it ends. The same call then resumes, and one with
        more replications extends the study. Failures are tried again. So is every replication
        that other code made, and the file is refused if a result has changed.
    progress
        Whether to show a bar on standard error. By default it appears after two seconds, in a
        terminal or a notebook.

    Examples
    --------
    >>> def sample_mean(rng, n):
    ...     return {"mean": rng.normal(size=n).mean()}
    >>> run_study(sample_mean, {"n": [10, 100]}, replications=50, rng=1).to_frame().shape
    (100, 4)
    """
    from joblib import Parallel, delayed

    if not callable(replicate):
        raise EquateError("replicate must be a function of rng and the conditions' keywords.")
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise EquateError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    cells = _cells(conditions)
    replications = count("replications", replications, MAX_REPLICATIONS // len(cells))
    saved = None if checkpoint is None else Checkpoint(checkpoint)
    drawn = int(generator(rng).integers(2**53))
    if rng is None and saved and saved.settings:
        drawn = saved.settings["seed"]
    seed = int(rng) if isinstance(rng, int | np.integer) else drawn

    def run(todo: list[Task], keep: Callable[[Task, Outcome], None], bar: Any) -> None:
        with bar, one_thread(), _explaining_lost_workers():
            jobs = (delayed(_run)(replicate, cells[task[0]], seed, task) for task in todo)
            for task, outcome in Parallel(n_jobs, return_as="generator_unordered")(jobs):
                keep(task, outcome)
                bar.update()

    # Conditions take turns, so that an unfinished study holds some of each.
    tasks = [(c, r) for r in range(replications) for c in range(len(cells))]
    done: dict[Task, Outcome] = {}
    if saved:
        saved.begin({"seed": seed, "conditions": plain(cells)}, identity(replicate))
        if doubtful := saved.doubtful(tasks):
            bar = progress_bar("Checking saved replications", progress, total=len(doubtful))
            run(doubtful, saved.confirm, bar)
        done = saved.sound(tasks)

    def keep(task: Task, outcome: Outcome) -> None:
        done[task] = outcome
        if saved:
            saved.add(task, outcome)

    bar = progress_bar("Replications", progress, total=len(tasks), initial=len(done))
    run([task for task in tasks if task not in done], keep, bar)

    rows, failures = [], []
    for c, r in sorted(tasks):
        label, error = cells[c] | {"replication": r}, done[c, r].get("error")
        rows += [label | row | {"error": error or ""} for row in done[c, r].get("rows", [{}])]
        if error:
            failures.append(label | {"error": error})
    if len(failures) == len(tasks):
        raise EquateError(f"All {len(tasks):,} replications failed. The first: {rows[0]['error']}")
    return Study(tuple(rows), tuple(failures), tuple(cells), replications, seed)


@contextmanager
def _explaining_lost_workers() -> Iterator[None]:
    try:
        yield
    except (BrokenExecutor, PicklingError) as error:
        raise EquateError(
            f"The workers could not run the study ({error}) What replicate uses must be plain "
            "functions and data, or importable. n_jobs=1 needs no workers."
        ) from None


def _cells(conditions: Any) -> list[dict[str, Any]]:
    if conditions is None or isinstance(conditions, Mapping):
        levels = {
            name: list(values) if np.iterable(values) and not isinstance(values, str) else [values]
            for name, values in (conditions or {}).items()
        }
        conditions = [dict(zip(levels, cell, strict=True)) for cell in product(*levels.values())]
    if not isinstance(conditions, list | tuple) or not conditions:
        raise EquateError("conditions must map keywords to values, or be a list of dictionaries.")
    return [_row(cell, "A condition", {}) for cell in conditions]


def _row(row: Any, what: str, taken: Mapping[str, Any]) -> dict[str, Any]:
    """A dictionary of Python's own scalars, which a checkpoint gives back unchanged."""
    if not isinstance(row, Mapping):
        raise EquateError(f"{what} must be a dictionary, not {type(row).__name__}.")
    cells = {
        str(k): v.tolist() if isinstance(v, np.generic | np.ndarray) else v for k, v in row.items()
    }
    if odd := [k for k, v in cells.items() if not isinstance(v, str | int | float | None)]:
        raise EquateError(f"{what} must hold single numbers or text, unlike {listing(odd)}.")
    if clash := cells.keys() & {"replication", "error", *taken}:
        raise EquateError(f"{what} uses names that the table already has: {listing(clash)}.")
    return cells


def _run(
    replicate: Callable[..., Any], condition: dict[str, Any], seed: int, task: Task
) -> tuple[Task, Outcome]:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))
    try:
        # The last bits of a matrix product depend on how many threads share it.
        with one_thread():
            found = replicate(rng, **condition)
        rows = found if isinstance(found, list) and found else [found]
        return task, {"rows": [_row(row, "The result", condition) for row in rows]}
    except Exception as error:
        return task, {"error": f"{type(error).__name__}: {error}"}
