import pytest
from support import ROOT


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [(0.11, "agrees"), (57.8, "the peer stopped short"), (-0.2, "DIFFERS")],
)
def test_only_equal_likelihoods_agree(gain, verdict):
    from benchmarks.timing import likelihood

    assert likelihood(-1000 + gain, -1000) == f"{verdict} (ours {gain:+.2f})"


def test_a_section_replaces_its_own_table(tmp_path):
    pytest.importorskip("resource")
    from benchmarks.__main__ import PAGE, SECTIONS, fill

    assert all(
        f"<!-- {name} -->\n" in PAGE.read_text("utf-8") for name in {*SECTIONS} - {"notebooks"}
    )
    page = tmp_path / "page.md"
    page.write_text("<!-- a -->\n| old |\n| older |\n\nText\n\n<!-- b -->\n| other |\n")
    fill(page, "a", ["| new |"])
    assert page.read_text() == "<!-- a -->\n| new |\n\nText\n\n<!-- b -->\n| other |\n"
