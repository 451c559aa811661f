"""What could mislead a reader of a score is counted beside it, and said in words."""

import pytest

from project import sums

pytestmark = pytest.mark.slow


def test_cut_off_and_unparsed_samples_are_counted_and_warned_of(finished):
    samples, (row,) = finished.samples("a", "sums"), finished.table()
    cut = sum(sample["finish_reason"] == "length" for sample in samples)
    unparsed = sum(sample["extracted"] is None for sample in samples)
    assert cut and (int(row["truncated"]), int(row["unparsed"])) == (cut, unparsed)
    for name in ("report.txt", "report.html"):
        said = (finished / "results" / name).read_text()
        assert f"{cut} of 12 samples hit the token limit" in said and "made alike" not in said


def test_a_cell_that_mixes_tensor_parallel_sizes_is_flagged(done):
    done.write_rows("sums.jsonl", sums(13))
    done.config["models"]["a"]["gpus"] = 2
    run = done.run()
    assert run.generated == 1 and "not all made alike (gpus: 1, 2)" in run.stdout
