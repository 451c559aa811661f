"""A target that is a number in the data has one reading. Text is read as its language says."""

import pyarrow.parquet as pq
import pytest

from scored_cells import scored_cell


@pytest.mark.parametrize("scorer", ["number", "math"])
def test_a_number_is_not_read_in_the_task_s_language(tmp_path, scorer):
    said = ["Die Antwort ist 3,125.", "Die Antwort ist 3125."]
    rows = [{"question": "x", "answer": answer, "responses": said} for answer in (3.125, "3.125")]
    scored_cell(tmp_path, rows, scorer, {"language": "de"})
    samples = pq.read_table(tmp_path / "samples.parquet").to_pydict()
    assert samples["score"] == [1, 0, 0, 1]
    assert set(samples["target"]) == {"3.125"}
