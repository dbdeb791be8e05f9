"""The library's advice is for Python. The command line has options in its place."""

_POPULATION = "--mean and --sd (for one of two forms, --new-mean and so on)."
# Whole phrases, so that an item or a file of such a name stays as it is.
_OPTIONS = {
    "Supply one (with_covariance)": "Supply one (--new-covariance, --old-covariance)",
    "the sample size (with_sample)": "the sample size (--n)",
    "with with_population.": f"with {_POPULATION}",
    "see with_population.": f"give {_POPULATION}",
    'give cut_on="reported".': "give --cut-on reported.",
    "with model='rasch'.": "with --model rasch.",
    "treat them with groups=:": "treat them with --groups:",
    'with groups="one".': "with --groups one.",
    'shape="normal" gives': "--shape normal gives",
    'shape="free" gives': "--shape free gives",
    "with anchor_top=.": "with --anchor-top.",
}


def with_option_names(text: str) -> str:
    for in_python, as_options in _OPTIONS.items():
        text = text.replace(in_python, as_options)
    return text
