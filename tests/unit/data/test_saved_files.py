"""Files as people save them give the same rows as clean ones."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tempfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalmake.data.files import read_rows
from evalmake.errors import EvalmakeError
from prepared import prepared

pytestmark = pytest.mark.usefixtures("here")
ROWS = [
    {"id": "007", "question": 'Say "hi", twice;\nthen stop', "answer": "NA"},
    {"id": "b", "question": "Größe in 東京?", "answer": "1.50"},
    {"id": "c", "question": "=1+1", "answer": "null"},
]
CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def delimited(cells=CELLS, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(cells)
    return text.getvalue()


def workbook(cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in cells:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.value):
        cell.data_type = "s"
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), file)
    return file.getvalue()


SAVED = {
    "clean.csv": delimited(),
    "bom.csv": delimited().encode("utf-8-sig"),
    "crlf.csv": delimited(end="\r\n"),
    "utf16.txt": delimited(delimiter="\t", end="\r\n").encode("utf-16"),
    "semicolons.csv": delimited(delimiter=";"),
    "hinted.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "blank rows.csv": delimited([CELLS[0], [], CELLS[1], ["", "", ""], *CELLS[2:], []]),
    "title.csv": delimited([["My questions"], [], *CELLS]),
    "padded title.csv": delimited([["My questions", "", ""], *CELLS]),
    "header.CSV": delimited([["ID", " Question", "ANSWER "], *CELLS[1:]]),
    "book.xlsx": workbook(CELLS),
    "titled.xlsx": workbook([["My questions"], [], *CELLS]),
    "lines.jsonl": LINES,
    "lines.json": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS).encode("utf-16"),
    "keyed.json": json.dumps({r["id"]: {k: r[k] for k in ("question", "answer")} for r in ROWS}),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "packed.csv.xz": lzma.compress(delimited().encode()),
    "packed.csv.bz2": bz2.compress(delimited().encode("utf-16")),
    "packed.jsonl.zst": pa.compress(LINES.encode(), "zstd", asbytes=True),
    "packed.parquet.gz": gzip.compress(parquet()),
    "packed.xlsx.gz": gzip.compress(workbook(CELLS)),
    "joined.jsonl.gz": b"".join(gzip.compress(x.encode("utf-8-sig")) for x in LINES.splitlines(1)),
    "packed in secret.jsonl": gzip.compress(LINES.encode()),
    "unpacked by a browser.jsonl.gz": LINES,
    "big-endian.csv": ("\ufeff" + delimited()).encode("utf-16-be"),
    "old mac.csv": delimited().replace("\n", "\r"),
    "table.parquet": parquet(),
}


def items(name, content, **reading):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    task = {"prompt": "{{ question }}", "target": "{{ answer }}", "scorer": "exact"}
    made = prepared("t", {"data": {"file": name} | reading} | task)
    return [{"id": i["id"], "question": i["prompt"], "answer": i["targets"][0]} for i in made]


@pytest.mark.parametrize("name", SAVED)
def test_the_same_items(name):
    assert items(name, SAVED[name]) == ROWS


def test_an_unknown_encoding_names_the_setting_that_settles_it():
    content = delimited([CELLS[0], ["a", "Größe", "x"]]).encode("cp1252")
    with pytest.raises(EvalmakeError, match=r"line 2.*encoding"):
        items("old.csv", content)
    assert items("old.csv", content, encoding="cp1252")[0]["question"] == "Größe"


@pytest.mark.parametrize(
    ("saved_as", "stated", "word"),
    [
        ("cp932", "cp932", "東京"),
        ("mac_roman", "mac_roman", "Größe"),
        ("latin-1", "latin-1", "a\x80"),
        ("utf-16-le", "utf-16-le", "東京"),
        ("utf-8-sig", "cp1252", "Größe"),
        ("utf-16", "utf-8", "Größe"),
    ],
)
def test_a_byte_order_mark_decides_and_else_the_stated_encoding(saved_as, stated, word):
    content = delimited([CELLS[0], ["a", word, "x"]]).encode(saved_as)
    assert items("rows.csv", content, encoding=stated)[0]["question"] == word


@pytest.mark.parametrize("stated", [None, "cp1252", "utf-16", "hex", "utf-7", "klingon"])
@pytest.mark.parametrize("saved_as", ["utf-16-le", "utf-32"])
def test_text_is_never_read_in_the_wrong_encoding(saved_as, stated):
    with pytest.raises(EvalmakeError, match="name its encoding"):
        items("rows.csv", "id,question,answer\na,b,c\n".encode(saved_as), encoding=stated)


@pytest.mark.parametrize("shift", range(4))
def test_characters_and_line_ends_may_straddle_the_blocks_of_a_large_file(shift):
    long = "x" * (2**20 - len("q\r\n") - 1 - shift)
    Path("rows.csv").write_bytes(f"q\r\n{long}東\r\ny\r\n".encode())
    rows = [(row.place, row.fields["q"]) for row in read_rows(Path("rows.csv"))]
    assert rows == [("line 2", f"{long}東"), ("line 3", "y")]
    with Path("rows.csv").open("ab") as file:
        file.write(b"z\r\n\xff")
    with pytest.raises(EvalmakeError, match="line 5: the byte 0xff"):
        list(read_rows(Path("rows.csv")))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("torn.jsonl", LINES + '{"id": "d", \n', r"torn.jsonl, line 4"),
        ("ragged.csv", delimited([*CELLS, ["d", "1", "2", "3"]]), r"ragged.csv, line 6"),
        ("twice.csv", delimited([*CELLS, CELLS[2]]), r"line 6.*id 'b'"),
        ("units.csv", delimited([*CELLS, ["d", "", "kg"]]), r"line 6.*no question"),
        ("empty.csv", "", "no rows|empty"),
        ("deep.jsonl", '{"question": ' + "[" * 5000 + "]" * 5000 + "}\n", "limit of 100"),
        ("cut.jsonl.gz", gzip.compress(LINES.encode())[:-12], "cut.jsonl.gz"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_refusal_names_its_cause(name, content, said):
    with pytest.raises(EvalmakeError, match=said):
        items(name, content)


cells = st.text(st.sampled_from('ab1 ,;\t"\n.é東'), min_size=1, max_size=8).filter(str.strip)
tables = st.lists(st.fixed_dictionaries({"first": cells, "second": cells}), min_size=1, max_size=5)


@SEEDED
@given(tables, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_table_comes_back_as_it_was_typed(rows, delimiter, encoding):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.csv")
        text = delimited(
            [["first", "second"], *([r["first"], r["second"]] for r in rows)], delimiter, "\r\n"
        )
        file.write_bytes(text.encode(encoding))
        assert [row.fields for row in read_rows(file)] == rows


@SEEDED
@given(st.sampled_from(list(SAVED)), st.data())
def test_damage_gives_rows_or_a_message_that_names_the_file(name, data):
    content = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    at = data.draw(st.integers(0, len(content)))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(
            content[:at] + data.draw(st.binary(max_size=3)) + content[at + 2 :]
        )
        try:
            assert all(isinstance(row.fields, dict) for row in read_rows(Path(folder, name)))
        except EvalmakeError as error:
            assert name in str(error)
