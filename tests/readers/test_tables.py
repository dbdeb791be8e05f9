"""Item tables, covariances and responses, as people really save them."""

import io
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from file_samples import FLEXMIRT, TABLE, matrix_text, some_covariance, written
from support import REFERENCE

import equate as eq
from equate.core.errors import MAX_ITEMS

RESPONSES = "id,007,NA,Größe\n001,1,A,2\nNA,0,,NA\n003,1,B,0\n"


def european(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


def each_line(pattern):
    return lambda text: "".join(pattern.format(line) for line in text.splitlines())


SAVINGS = {
    "semicolons": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "bom": lambda text: "\ufeff" + text,
    "crlf": each_line("{}\r\n"),
    "cr": each_line("{}\r"),
    "spaces": lambda text: text.replace(",", " , "),
    "unseen": lambda text: text.replace(",", "\u200b,\u00a0").replace("ö", "o\u0308"),
    "empty-rows": each_line("{}\n\n,,,\n"),
    "margins": each_line(",{},,\n"),
    "title": lambda text: "Form B, spring\n\n" + text,
    "title-and-semicolons": lambda text: "sep=;\nForm B, spring, 2020, final\n" + european(text),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "no-last-newline": str.rstrip,
}


@pytest.fixture
def clean(tmp_path):
    return eq.read_form(written(tmp_path, TABLE, "clean.csv"))


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            sheet.append([float(c) if "." in c else c or None for c in line.split(",")])
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_the_clean_table(clean):
    assert clean.items == ("007", "NA", "Q 3", "Größe", "Q5")
    assert clean.parameters[:8].tolist() == [1.2, -0.5, 0.2, 0.8, 1.25, 1.1, -1.5, 0.25]
    assert clean.item("Q5").key == 2


@pytest.mark.parametrize(
    "change",
    [
        *SAVINGS.values(),
        lambda text: text.replace("item,model", "Item ID,MODEL").replace("pl,", "PL,"),
        lambda text: text.replace("a,b,c,a1", "A,b,Guessing,A_1"),
        lambda text: text.replace(",,", ",NA,").replace(",,", ",.,"),
        lambda text: text.replace("-", "−"),
        lambda text: re.sub(r",+\n", "\n", text),
        lambda text: re.sub(r"(\d)\.(\d+)", r"\1.\2E+00", text),
        each_line("{},remark\n"),
    ],
    ids=[*SAVINGS, "case", "synonyms", "missing", "minus", "ragged", "exponents", "extra"],
)
def test_a_saved_table_reads_like_the_clean_one(tmp_path, clean, change):
    assert eq.read_form(written(tmp_path, change(TABLE))).rows() == clean.rows()


def test_columns_in_words(tmp_path):
    form = eq.read_form(written(tmp_path, "Name,Slope,Difficulty,Guessing\nQ,1.2,0.5,0.2"), D=1)
    assert form.rows() == [
        {"item": "Q", "model": "3pl", "scaling": 1, "a": 1.2, "b": 0.5, "c": 0.2}
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.set_index("item"),
        lambda frame: frame.set_index("item").rename_axis(None),
        lambda frame: frame.rename(columns=lambda name: f" {name.upper()} "),
    ],
)
def test_frames(clean, change):
    assert eq.read_form(change(clean.to_frame())).rows() == clean.rows()


def test_whole_number_ids_in_a_frame():
    frame = pd.DataFrame({"item": [7.0, 12.0], "b": [0.1, 0.2]})
    assert eq.read_form(frame, model="rasch").items == ("7", "12")
    with pytest.raises(eq.EquateError, match="no column of item ids"):
        eq.read_form(frame[["b"]], model="rasch")


def test_workbooks(tmp_path, clean):
    path = workbook(tmp_path, Notes="About\nthis book", Items="A title\n\n" + TABLE)
    assert eq.read_form(path).rows() == clean.rows()
    path = workbook(tmp_path, Old="item,b\nQ,1", New=TABLE)
    assert eq.read_form(path, sheet="New").rows() == clean.rows()
    for sheet in (None, "Other"):
        with pytest.raises(eq.EquateError, match="sheets are Sheet, Old, New"):
            eq.read_form(path, sheet=sheet)


def test_an_id_that_a_workbook_shows_with_zeros_keeps_them(tmp_path):
    book = openpyxl.Workbook()
    for row in (["item", "b"], [7, 1]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "book.xlsx")
    assert eq.read_form(tmp_path / "book.xlsx", model="rasch").items == ("007",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("some words\n", "not an item table"),
        (TABLE.encode("cp1252"), "Save it as .xlsx or as 'CSV UTF-8'"),
        (TABLE.encode("utf-16"), "CSV UTF-8"),
        (b"PK\x03\x04broken", "not a readable .xlsx"),
        ("item,a,b\nQ,1,2,0,5\n", "line 2 has 5 cells, but the header on line 1 has 3"),
        ("item,a,b,\nQ,1,0,5\n", "line 2 has 5 in a column with no heading"),
        ('item,a,b,note\nQ,1,0,"open\nR,1,0,\n', "line 2: check its quotation marks"),
        ("item,a,b,B\nQ,1,0,0\n", "repeats b"),
        ("item,a,b\n,1,0\n", "line 2 has no item id"),
        (",a,b\n1,1,0\n2,1,0\n", "row numbers do not count"),
        ("item,a,b\nQ,1,0\nQ ,1,0\n", "duplicate item ids: Q"),
        ("item,a,b,D\nQ,1,0,1.7\n", "column d may be the scaling constant"),
        ("item,a,b,c,upper\nQ,1,0,0.2,0.9\n", "upper asymptote"),
        ("item,a,b\nQ,1,1.234.567\n", "item Q: b must be a finite number"),
        ("item,model,a,b1,b2,b3\nQ,grm,1,-1,,1\n", "item Q: a grm item needs a value for b2"),
        ("item,model,a,b100\nQ,grm,1,0\n", "101 categories, and the limit is 100"),
        ("item,a,b\n" + "Q,1,0\n" * (MAX_ITEMS + 1), "more than 5,000 items"),
        ("item,a,b\n" + "Q,1,0\n" * 10**6, "up to 5,000 items"),
    ],
    ids=range(19),
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(eq.EquateError, match=rf"file\.txt.*{re.escape(message)}"):
        eq.read_form(written(tmp_path, content), D=1)


@pytest.mark.parametrize("reader", [eq.read_form, eq.read_responses])
def test_what_is_not_a_file(tmp_path, reader):
    for source in (tmp_path / "absent.csv", tmp_path, "a\0b"):
        with pytest.raises(eq.EquateError, match="cannot read it"):
            reader(source)
    for source in (3, None, io.StringIO()):
        with pytest.raises(eq.EquateError, match="give a path"):
            reader(source)


def test_options_are_never_ignored(tmp_path):
    path = written(tmp_path, TABLE)
    for options, message in [
        ({"model": "rasch"}, "contradicts what it states"),
        ({"model": {"Q9": "grm"}}, "does not have: Q9"),
        ({"sheet": "Items"}, "not a workbook"),
        ({"key": "A"}, "its key is 2, which contradicts key=A"),
        ({"key": [1, 2]}, "2 entries for the 1 items"),
    ]:
        with pytest.raises(eq.EquateError, match=message):
            eq.read_form(path, **options)
    with pytest.raises(eq.EquateError, match="key= would be ignored"):
        eq.read_form(written(tmp_path, FLEXMIRT), key="ABC")


@pytest.mark.parametrize(
    "key", ["BAC", "213", "2, 1, 3", np.array([2, 1, 3]), {"Q03": "c", "Q01": 2, "Q02": 1}]
)
def test_keys(key):
    frame = eq.examples.simulated_form("nrm", 3).to_frame().drop(columns="key")
    keyless = eq.read_form(frame).with_sample(500)
    for source in (frame, keyless):
        form = eq.read_form(source, key=key)
        assert [row["key"] for row in form.rows()] == [2, 1, 3]
    assert form.covariance.equals(keyless.covariance)


@pytest.mark.parametrize("change", SAVINGS.values(), ids=SAVINGS)
def test_a_labelled_covariance_in_any_order(tmp_path, clean, change):
    matrix = some_covariance(len(clean.labels))
    frame = pd.DataFrame(matrix, clean.labels, clean.labels).iloc[::-1]
    frame = frame.rename(columns={"NA:a": "NA:A"})
    for covariance in (frame, written(tmp_path, change(frame.to_csv(lineterminator="\n")))):
        form = eq.read_form(clean, covariance=covariance)
        np.testing.assert_array_equal(form.covariance, matrix)


def test_an_unlabelled_frame_is_flexmirts_covariance(tmp_path):
    path, matrix = written(tmp_path, FLEXMIRT), some_covariance(9)
    expected = eq.read_form(path, covariance=written(tmp_path, matrix_text(matrix), "cov.txt"))
    assert eq.read_form(path, covariance=pd.DataFrame(matrix)).covariance.equals(
        expected.covariance
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",Q:a,Q:b\nQ:a,1,0\n", "must be square"),
        (",Q:a,Q:c\nQ:a,1,0\nQ:b,0,1\n", "labels differ: Q:b, Q:c"),
        (",Q:a,Q:b\nQ:a,1,NA\nQ:b,NA,1\n", "line 2 must be a finite number, not 'NA'"),
        (",Q:a,Q:b\nQ:a,1,2\nQ:b,2,1\n", "not positive semi-definite"),
        (",Q:a\nQ:a,1\n", "lacks the labels Q:b"),
    ],
)
def test_bad_covariances(tmp_path, text, message):
    path = written(tmp_path, "item,a,b\nQ,1,0")
    with pytest.raises(eq.EquateError, match=rf"cov\.csv: .*{message}"):
        eq.read_form(path, D=1, covariance=written(tmp_path, text, "cov.csv"))


def test_text_files_need_only_numpy(tmp_path):
    script = (
        "import sys, equate as eq\n"
        "eq.read_form(sys.argv[1], covariance=sys.argv[2]).save('form.json')\n"
        "eq.read_form('form.json').save('form.csv')\n"
        "print(*{'pandas', 'scipy', 'openpyxl', 'sympy'} & set(sys.modules))"
    )
    files = [REFERENCE / "2pl" / name for name in ("new.csv", "new-cov.csv")]
    assert not subprocess.check_output([sys.executable, "-c", script, *files], cwd=tmp_path).strip()


def cells(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


CELLS = [
    ["id", "007", "NA", "Größe"],
    ["001", "1", "A", "2"],
    ["NA", "0", None, "NA"],
    ["003", "1", "B", "0"],
]


@pytest.mark.parametrize("change", [str, *SAVINGS.values()], ids=["clean", *SAVINGS])
def test_saved_responses(tmp_path, change):
    assert cells(eq.read_responses(written(tmp_path, change(RESPONSES)))) == CELLS


def test_responses_in_a_workbook_and_with_row_names(tmp_path):
    assert cells(eq.read_responses(workbook(tmp_path, Data="Title\n" + RESPONSES))) == CELLS
    assert cells(eq.read_responses(written(tmp_path, RESPONSES.removeprefix("id")))) == CELLS


def test_responses_in_a_frame():
    frame = pd.DataFrame({" Q1": [1.0, np.nan], 2: [" A", ""], "Q3": pd.array([None, 0])}, [5, 9])
    found = eq.read_responses(frame)
    assert cells(found) == [["Q1", "2", "Q3"], ["1", "A", None], [None, None, "0"]]
    assert found.index.tolist() == [5, 9]
    assert eq.read_responses(found).equals(found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Q1,Q2\n", "a row for each examinee"),
        ("1,0,1\n0,1,1\n", "line 1 must be a header that names each column once"),
        ("Q1,Q2,Q3\n1,0,1\n1,0\n", "line 3 has 2 cells"),
        ("Q1,Q2,Q3\n1,0,1,1\n", "line 2 has 4 cells"),
        ("Q1,,Q3\n1,0,1\n", "column 2 holds values, but has no heading"),
        (",".join(map(str, range(6000))), "limit is 5,000 items"),
    ],
    ids=range(6),
)
def test_refused_responses(tmp_path, text, message):
    with pytest.raises(eq.EquateError, match=rf"file\.txt: .*{message}"):
        eq.read_responses(written(tmp_path, text))


def test_a_workbook_has_a_lower_limit_than_text(tmp_path, monkeypatch):
    monkeypatch.setattr("equate.readers.tables.MAX_WORKBOOK_BYTES", 100)
    form = eq.examples.simulated_form("2pl", 20)
    for suffix in ("csv", "xlsx"):
        form.save(tmp_path / f"form.{suffix}")
    assert len(eq.read_form(tmp_path / "form.csv")) == 20
    with pytest.raises(eq.EquateError, match="Save it as CSV"):
        eq.read_form(tmp_path / "form.xlsx")
