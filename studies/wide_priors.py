"""The ACT condition of criteria.py, with the multiple-choice priors' SDs multiplied by "width".
Weaker priors leave the tails of the curves less steady, which tests the grids harder."""

from unittest import mock

from common import SLOPE, calibrated_pair, main
from criteria import truth

import equate as eq
from equate.core.models import MultipleChoice


def replicate(rng, width):
    priors = {name: (mean, width * sd) for name, (mean, sd) in MultipleChoice.priors.items()}
    with mock.patch.object(MultipleChoice, "priors", priors):
        new, old, _ = calibrated_pair(rng, *truth("act"), shape="normal")
    links = {name: eq.link(new, to=old, preset=name) for name in (None, "kim-hanson", "plink")}
    return [
        {"method": name or "default", "estimate": link.slope, "truth": SLOPE, "se": link.se_slope}
        for name, link in links.items()
    ]


if __name__ == "__main__":
    main(__file__, replicate, {"width": [2, 4]}, seed=7, replications=200, design=__doc__)
