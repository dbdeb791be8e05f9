import json
import os
import shutil
import subprocess
import sys
import threading
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import stored_samples
from pandas.testing import assert_frame_equal
from support import ROOT

import equate as eq
from equate.analysis.simulation import identity as identities
from equate.analysis.simulation.checkpoint import Checkpoint
from equate.analysis.simulation.identity import identity

RELEASED = ROOT / "tests" / "files" / "study-1.jsonl"


def sample_mean(rng, n):
    return {"estimate": rng.normal(size=n).mean(), "missing": np.nan}


class Calls:
    """Counts in a file, since a count in memory would be a change in the function's data."""

    def __init__(self, folder):
        self.path = folder / "calls"
        self.path.write_text("")

    def add(self):
        self.path.write_text(self.path.read_text() + ".")
        return len(self.path.read_text())

    def taken(self):
        count = len(self.path.read_text())
        self.path.write_text("")
        return count


def defined(source, **names):
    exec(source, names)
    return names["replicate"]


def test_an_interrupted_study_resumes(tmp_path):
    path, calls = tmp_path / "study.jsonl", Calls(tmp_path)

    def interrupted(rng, n):
        if calls.add() == 7:
            raise KeyboardInterrupt
        return sample_mean(rng, n)

    options = {"conditions": {"n": [2, 3]}, "replications": 5}
    with pytest.raises(KeyboardInterrupt):
        eq.run_study(interrupted, checkpoint=path, **options)
    path.write_bytes(path.read_bytes()[:-9])  # cut short in the middle of the sixth
    resumed = eq.run_study(interrupted, checkpoint=path, **options)
    assert calls.taken() == 7 + 2 + 5  # one of each condition is repeated, as a check
    whole = eq.run_study(sample_mean, rng=resumed.seed, **options)
    assert_frame_equal(resumed.to_frame(), whole.to_frame(), check_exact=True)
    again = eq.run_study(interrupted, checkpoint=path, **options)
    assert calls.taken() == 2
    assert_frame_equal(again.to_frame(), whole.to_frame(), check_exact=True)


SOURCE = """
LIMIT = 0.9
def helper(x):
    return x > LIMIT
def replicate(rng, n):
    x = rng.random()
    return {"high": helper(x), "twice": 2 * x if n == 2 and x > 0.95 else 0.0}
"""


@pytest.mark.parametrize(
    "change", [("0.9\n", "0.8\n"), ("x > LIMIT", "x > LIMIT - 0.1"), ("2 * x", "3 * x")]
)
def test_a_change_that_few_replications_show_is_refused(tmp_path, change):
    options = {"conditions": {"n": [1, 2]}, "replications": 60, "rng": 3}
    before, after = defined(SOURCE), defined(SOURCE.replace(*change))
    first = eq.run_study(before, checkpoint=tmp_path / "study", **options)
    changed = eq.run_study(after, **options)
    assert first.rows != changed.rows
    assert all(first.rows[at] == changed.rows[at] for at in (0, 60))
    for _ in range(2):
        with pytest.raises(eq.EquateError, match=r"another result.*What has changed: function"):
            eq.run_study(after, checkpoint=tmp_path / "study", **options)
    assert eq.run_study(before, checkpoint=tmp_path / "study", **options).rows == first.rows


def test_other_versions_run_every_replication_again_and_only_once(tmp_path, monkeypatch):
    calls = Calls(tmp_path)

    def counted(rng):
        return {"x": rng.random() + 0 * calls.add()}

    study = partial(eq.run_study, counted, rng=1, checkpoint=tmp_path / "study")
    rows = study(replications=6).rows
    assert calls.taken() == 6
    monkeypatch.setattr(identities, "_source_digest", lambda: "another")
    assert study(replications=4).rows == rows[:4]
    assert calls.taken() == 4
    assert study(replications=6).rows == rows
    assert calls.taken() == 1 + 2


def test_a_changed_file_of_any_condition_is_refused(tmp_path):
    def reading(rng, name):
        return {"x": float((tmp_path / name).read_text())}

    study = partial(eq.run_study, reading, {"name": ["a", "b"]}, checkpoint=tmp_path / "study")
    for name in "ab":
        (tmp_path / name).write_text("1")
    study(replications=2)
    (tmp_path / "b").write_text("2")
    with pytest.raises(eq.EquateError, match="another result"):
        study(replications=3)


def test_saved_failures_are_tried_again(tmp_path):
    def fragile(rng):
        if (x := rng.random()) > 0.5 and not (tmp_path / "mended").exists():
            raise MemoryError
        return {"x": x}

    study = partial(eq.run_study, fragile, replications=10, rng=1)
    assert study(checkpoint=tmp_path / "study").failures
    (tmp_path / "mended").touch()
    resumed = study(checkpoint=tmp_path / "study")
    assert not resumed.failures
    assert resumed.rows == study().rows


def test_identity_follows_all_that_a_function_uses(tmp_path, monkeypatch):
    form = eq.examples.simulated_form("2pl", 4)
    uses = partial(defined, "def replicate(rng): return [thing for _ in range(2)]")
    method = "class A:\n    {} f(self): return {}\nreplicate = A()"
    makers = [
        lambda k: uses(thing=np.arange(5000) == 2500 + k),
        lambda k: uses(thing=pd.DataFrame({"id": ["a", "b" * k], "x": 1.0})),
        lambda k: uses(thing=form.rescaled(k, 0)),
        lambda k: uses(thing=form.with_sample(n=1000 * k)),
        lambda k: uses(thing={"a", "b" * k}),
        lambda k: uses(thing=[threading.Lock(), k]),
        lambda k: uses(thing=cache(lambda: k)),
        lambda k: uses(thing=np.vectorize(lambda x: x + k)),
        lambda k: uses(thing=np.errstate(all="ignore")(lambda x: x + k)),
        lambda k: uses(thing=[np.sin, np.cos][k - 1]),
        lambda k: partial(sample_mean, n=k),
        lambda k: defined(f"def replicate(rng, n={k}): return replicate(rng, n)"),
        lambda k: defined(method.format("def", k)).f,
        lambda k: defined(method.format("@property\n    def", k)),
        lambda k: defined(method.format("@classmethod\n    def", k)),
        lambda k: defined(method.format("@staticmethod\n    def", k)),
    ]
    for number, make in enumerate(makers):
        assert identity(make(1)) == identity(make(1)) != identity(make(2)), number

    (tmp_path / "own_helpers.py").write_text("LIMIT = 1")
    monkeypatch.syspath_prepend(tmp_path)
    importing = defined("def replicate(rng):\n    from own_helpers import LIMIT")
    before = identity(importing)
    sys.modules["own_helpers"].LIMIT = 2
    assert identity(importing) != before
    del sys.modules["own_helpers"]


SCRIPT = """
import pandas as pd
import equate as eq
from equate.analysis.simulation.identity import identity
new, old = eq.examples.simulated_pair("2pl", 6, 4)
fit = eq.calibrate(eq.simulate(old, 300, rng=1), "2pl")
table = pd.DataFrame({"id": list("abc"), "x": 1.5})
def replicate(rng, name):
    return {"x": eq.link(new, to=fit.form).se_slope + table.x.sum(), "y": name in {"a", "b", "c"}}
print(identity(replicate))
replicate(None, "a")
print(identity(replicate))
"""


def test_identity_is_the_same_after_use_and_in_another_process():
    lines = []
    for seed, heading in (("1", ""), ("2", "# A comment moves every line.\n")):
        command, names = [sys.executable, "-c", heading + SCRIPT], {"PYTHONHASHSEED": seed}
        lines += subprocess.check_output(command, env=os.environ | names).splitlines()
    assert len(lines) == 4
    assert len(set(lines)) == 1


def test_a_bootstrap_resumes_and_refuses_other_forms(tmp_path):
    new, old = (form.with_sample(n=1000) for form in eq.examples.simulated_pair("2pl"))
    bootstrap = partial(eq.bootstrap, new, replications=5, rng=1, checkpoint=tmp_path / "draws")
    first, saved = bootstrap(to=old), (tmp_path / "draws").read_bytes()
    assert (bootstrap(to=old).draws == first.draws).all()
    assert (tmp_path / "draws").read_bytes() == saved
    with pytest.raises(eq.EquateError, match="not of this study"):
        bootstrap(to=old.with_sample(n=2000))


@pytest.mark.parametrize("replications", [4, 6])
def test_a_version_1_checkpoint_resumes_whole(tmp_path, replications):
    """Release 40bed8d wrote it: four replications of two conditions, with the seed 2026."""
    options = {"conditions": stored_samples.CONDITIONS, "replications": replications}
    lines = [json.loads(line) for line in RELEASED.read_text().splitlines()[1:]]
    opened = [[*task, saved.outcome] for task, saved in Checkpoint(RELEASED).replications.items()]
    # As text, which tells NaN from None and True from 1.
    assert json.dumps(opened) == json.dumps(lines)

    calls, path = Calls(tmp_path), shutil.copy(RELEASED, tmp_path)

    def counted(rng, **condition):
        calls.add()
        return stored_samples.replicate(rng, **condition)

    study = eq.run_study(counted, checkpoint=path, **options)
    assert study.seed == 2026
    assert calls.taken() == 2 * replications  # the file does not say what code made it
    expected = []
    for condition, replication, outcome in sorted(lines, key=lambda line: line[:2]):
        label = {"model": ["2pl", "grm"][condition], "limit": 0.7, "replication": replication}
        error = {"error": outcome.get("error", "")}
        expected += [label | row | error for row in outcome.get("rows", [{}])]
    kept = [row for row in study.rows if row["replication"] < 4]
    assert len(kept) == 6 * 2 + 2
    assert_frame_equal(pd.DataFrame(kept), pd.DataFrame(expected), rtol=1e-12)

    fresh = eq.run_study(stored_samples.replicate, rng=2026, **options)
    assert_frame_equal(study.to_frame(), fresh.to_frame(), check_exact=True)
    assert study.failures == fresh.failures
    eq.run_study(counted, checkpoint=path, **options)
    assert calls.taken() == 2 + len(study.failures)


def test_a_version_1_checkpoint_of_other_code_is_refused_and_kept(tmp_path):
    def changed(rng, model, limit):
        return stored_samples.replicate(rng, model, limit if model == "2pl" else 0.5)

    path = tmp_path / "study.jsonl"
    shutil.copy(RELEASED, path)
    with pytest.raises(eq.EquateError, match="not of this study"):
        eq.run_study(changed, stored_samples.CONDITIONS, replications=4, checkpoint=path)
    assert path.read_text().splitlines()[1:9] == RELEASED.read_text().splitlines()[1:]


def test_a_checkpoint_of_anything_else_is_refused_and_kept(tmp_path):
    path = tmp_path / "study.jsonl"
    eq.run_study(sample_mean, {"n": 2}, replications=3, rng=1, checkpoint=path)
    before = path.read_bytes()
    others = [(sample_mean, 2, 2), (sample_mean, 3, 1), (lambda rng, n: sample_mean(rng, 5), 2, 1)]
    for replicate, n, seed in others:
        with pytest.raises(eq.EquateError, match="not of this study"):
            eq.run_study(replicate, {"n": n}, replications=3, rng=seed, checkpoint=path)
    assert path.read_bytes() == before
    for text in ("item,a,b\n", "no line end", "[1]\n"):
        path.write_text(text)
        with pytest.raises(eq.EquateError, match="not a study's checkpoint"):
            eq.run_study(sample_mean, {"n": 2}, replications=3, checkpoint=path)
        assert path.read_text() == text
