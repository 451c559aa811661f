"""Trackers in a run."""

import pytest
import yaml

from doc_examples import blocks
from project import sums, sums_task
from tracked import in_tensorboard

pytestmark = pytest.mark.slow


def test_scores_arrive_once_through_a_failed_cell_and_a_tracker_that_is_down(project):
    rows = sums(4)
    project.write_rows("sums.jsonl", rows)
    project.config["tasks"]["sums"] = sums_task()
    for step, right in ((10, 1), (20, 3)):
        said = {r["id"]: str(r["answer"] + (n >= right)) for n, r in enumerate(rows)}
        project.add_answers(f"sft@checkpoint-{step}", "sums", said)
    project.config["trackers"] = yaml.safe_load(blocks("docs/trackers.md", "yaml")[0])["trackers"]
    project.config["trackers"].append({"name": "tensorboard", "folder": "disk/logs"})
    (project / "disk").touch()  # so that no folder can be made in it
    first = project / "answers/sft@checkpoint-10/sums.jsonl"
    answers = first.read_text()
    first.write_text(answers.splitlines()[0])

    project.run(fails=True)
    assert in_tensorboard(project / "results/tensorboard/sft")["sums/accuracy"] == [(20, 0.75)]
    first.write_text(answers)
    assert "tensorboard did not get the scores: NotADirectoryError" in project.run().output
    (project / "disk").unlink()
    assert project.run().redone == {"track": 1}

    for folder in ("results/tensorboard", "disk/logs"):
        assert in_tensorboard(project / folder / "sft") == {
            f"sums/accuracy{suffix}": [
                (step, pytest.approx(float(row[column]), abs=1e-6))
                for step, row in zip((10, 20), project.table(), strict=True)
            ]
            for column, suffix in (("value", ""), ("ci_low", ".ci_low"), ("ci_high", ".ci_high"))
        }
    assert "trackers" not in (project / "results/lock.yaml").read_text()
