"""What could mislead a reader of a score is counted beside it, and said in words."""

import pytest

from project import sums, sums_task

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


def test_a_row_of_totals_and_points_that_may_group_thousands_are_warned_of(project):
    project.config["tasks"]["sums"] = task = sums_task(data="sums.csv", id="{{ question }}")
    project.add_answers("m", "sums", {"Grams in a kilo?": "1000", "Total": ""})
    (project / "sums.csv").write_text("question;answer\nGrams in a kilo?;1.000\nTotal;1.000\n")
    said = project.run().stdout
    assert "line 3, is scored as an item" in said and "`limit: 1`" in said
    assert "such as 1.000" in said and "decimal_comma: true" in said
    task |= {"limit": 1, "scorer": {"name": "number", "decimal_comma": True}}
    assert "Note:" not in project.run().stdout and project.value("m", "sums") == 1


def test_tasks_on_the_command_line_keep_their_settings_and_take_numbers(project):
    project.write_rows("sums.jsonl", sums(6))
    project.config["tasks"] = {"sums": sums_task(limit=4), "other": sums_task()}
    for task in project.config["tasks"]:
        project.add_answers("m", task, {f"q{n}": "0" for n in range(6)})
    project.run("--config", "tasks=[sums]")
    assert [(row["task"], row["n"]) for row in project.table()] == [("sums", "4")]
    project.run("--config", "tasks={sums: {limit: 3}}")
    assert [(row["task"], row["n"]) for row in project.table()] == [("sums", "3"), ("other", "6")]


def test_a_baseline_that_is_no_checkpoint_of_its_model_is_refused(project):
    project.write_rows("sums.jsonl", sums(1))
    project.config |= {"tasks": {"sums": sums_task()}, "baseline": "c@checkpoint-500"}
    for name in "bc":
        project.add_answers(name, "sums", {"q0": "0"})
    assert "baseline" in project.run(fails=True).stderr
    assert not (project / "results/comparisons.csv").exists()
