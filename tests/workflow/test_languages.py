"""A task's `language`, from the config to the report."""

import pytest

from project import sums_task

pytestmark = pytest.mark.slow


def test_numbers_with_two_readings_are_counted_until_the_language_is_set(project):
    said = {70000: "Antwort: 70.000 €", 2125: "Es sind 2.125.", 12: "Das macht 12,00 €."}
    project.write_rows("sums.jsonl", [{"question": f"q{n}", "answer": n} for n in said])
    project.config["tasks"] = {
        "unset": sums_task(id="{{ question }}"),
        "german": sums_task(id="{{ question }}", language="de-DE"),
    }
    for task in project.config["tasks"]:
        project.add_answers("m", task, {f"q{n}": text for n, text in said.items()})
    project.run()
    report = (project / "results" / "report.txt").read_text()
    report = " ".join(report.split())
    assert report.count("two readings") == 1
    assert "2 of the answers had a number with two readings" in report and "`language`" in report
    assert project.value("m", "unset") == pytest.approx(1 / 3, abs=1e-4)
    assert project.value("m", "german") == 1
