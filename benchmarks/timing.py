"""Time a job in equate and in each peer, after checking that they agree."""

import shutil
import statistics
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

R_SCRIPT = Path(__file__).with_name("peers.R")
SECONDS_A_SIDE = 0.5
# A fit that is this far below the maximum is a standard error away from it.
SAME_LIKELIHOOD = 0.5


def measure(job):
    """The job's answer, and its median wall time."""
    times = []
    while len(times) < (1 if sum(times) > 2 else 3) or sum(times) < SECONDS_A_SIDE:
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return answer, statistics.median(times)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@cache
def r_has(package):
    if not shutil.which("Rscript"):
        return False
    return not subprocess.run(
        ["Rscript", "-e", f"library({package})"], capture_output=True
    ).returncode


@dataclass
class InR:
    """A function of peers.R. R times it, so its start-up and file reading do not count."""

    package: str
    function: str
    arguments: tuple

    def measure(self):
        command = ["Rscript", R_SCRIPT, self.package, self.function, *map(str, self.arguments)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds, *answer = map(float, output.splitlines()[-1].replace("NA", "nan").split())
        return answer, seconds


def within(tolerance):
    def agreement(ours, theirs):
        gap = np.nanmax(np.abs(np.ravel(ours) - np.ravel(theirs)))
        return f"{'agrees' if gap <= tolerance else 'DIFFERS'} ({gap:.0e})"

    return agreement


def likelihood(ours, theirs):
    gain = ours - np.ravel(theirs)[0]
    verdict = "agrees" if gain <= SAME_LIKELIHOOD else "the peer stopped short"
    return f"{verdict if gain > -0.01 else 'DIFFERS'} (ours {gain:+,.2f})"


@dataclass
class Contest:
    name: str
    ours: Callable
    peers: dict = field(default_factory=dict)
    """A callable or an InR by the peer's name; None where the peer is not installed."""
    agreement: Callable = field(default=within(1e-4))

    def rows(self):
        answer, seconds = measure(self.ours)
        rivals = []
        for peer, job in self.peers.items():
            if isinstance(job, InR) and r_has(job.package):
                rivals.append((peer, *job.measure()))
            elif callable(job):
                rivals.append((peer, *measure(job)))
        if not rivals:
            yield self.name, duration(seconds), "none installed", "", "", ""
        for place, (peer, theirs, taken) in enumerate(sorted(rivals, key=lambda rival: rival[2])):
            ours = ("", "") if place else (self.name, duration(seconds))
            yield (
                *ours,
                peer,
                duration(taken),
                f"{taken / seconds:,.1f}x",
                self.agreement(answer, theirs),
            )


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
