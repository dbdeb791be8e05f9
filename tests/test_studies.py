"""The stored results of the long studies belong to the present code."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from support import ROOT

import equate as eq

RESULTS = ROOT / "notebooks" / "results"
NEEDS_DATA = dict.fromkeys(["criteria", "wide_priors", "lucky_guessing"], "act")
NEEDS_DATA["reading_forms"] = "reading"


@pytest.mark.parametrize("name", sorted(path.stem for path in RESULTS.glob("*.csv")))
def test_a_study_repeats_its_first_replication(name, tmp_path):
    if name in NEEDS_DATA and not eq.datasets.available(NEEDS_DATA[name]):
        pytest.skip("needs the published data: equate fetch")
    options = ["--replications", "1", "--jobs", "1", "--folder", tmp_path]
    subprocess.run([sys.executable, ROOT / "studies" / f"{name}.py", *options], check=True)

    stored, again = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for folder in (RESULTS, tmp_path / "results")
    )
    assert not again["failures"]
    for setting in ("design", "seed", "conditions"):
        assert again[setting] == stored[setting]
    stored, again = (
        pd.read_csv(folder / "first_rows" / f"{name}.csv")
        for folder in (ROOT / "studies", tmp_path)
    )
    # A fit stops within about a hundredth of a standard error of its maximum.
    pd.testing.assert_frame_equal(again, stored, rtol=0, atol=2e-3)
