"""A scorer and a source of tasks from another package, found through its entry points."""

import os

import pytest
import yaml

pytestmark = pytest.mark.slow

DECLARATIONS = """
from evalmake.scorers.registry import COUNT, ScorerInfo
from evalmake.tasks.registry import SourceInfo

SCORER = ScorerInfo(grader="quiz.grading:Length", options={"slack": COUNT})
SOURCE = SourceInfo(items="quiz.items:write", options=("words",), needs_data=False)
"""
GRADING = """
from dataclasses import dataclass

from evalmake.scorers.answers import Graded, Grader
from quiz_rules import BONUS


@dataclass
class Length(Grader):
    slack: int = 0

    def grade(self, text, targets, choices, truncated=False):
        right = len(text) <= len(targets[0]) + self.slack + BONUS
        return Graded(text, "length", "correct" if right else "wrong", float(right))
"""
ITEMS = """
import json

from evalmake.system.tables import write_rows
from evalmake.tasks.items import ITEMS, ItemSummary


def write(task, files, seed, choices_as_text, output, where):
    rows = [
        {
            "id": word,
            "fields": "{}",
            "messages": json.dumps([{"role": "user", "content": f"Say {word}"}]),
            "shots": [],
            "choices": [],
            "targets": [word],
        }
        for word in task.source.options["words"]
    ]
    write_rows(output, ITEMS, rows)
    return ItemSummary(shots=[], types={})
"""
ENTRY_POINTS = """
[evalmake.scorers]
brief = quiz:SCORER
broken = missing_module:SCORER
[evalmake.tasks]
words = quiz:SOURCE
broken = missing_module:SOURCE
"""


def test_plugins_run_and_are_never_stale(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    files = {
        "quiz/__init__.py": DECLARATIONS,
        "quiz/grading.py": GRADING,
        "quiz/items.py": ITEMS,
        "quiz_rules.py": "BONUS = 0\n",
        "quiz-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: quiz\nVersion: 1.0\n",
        "quiz-1.0.dist-info/entry_points.txt": ENTRY_POINTS,
    }
    for name, text in files.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text)
    project.env["PYTHONPATH"] += os.pathsep + str(site)
    project.add_answers("a", "say", {"cat": "cats", "dog": "doggies"})
    project.config["tasks"]["say"] = {
        "source": {"name": "words", "words": ["cat", "dog"]},
        "scorer": {"name": "brief", "slack": 1},
    }

    project.run()
    assert project.value("a", "say") == 0.5
    lock = yaml.safe_load((project / "results/lock.yaml").read_text())
    assert lock["lock"]["libraries"]["quiz"] == "1.0"
    assert not project.run().redone["score"]

    (site / "quiz_rules.py").write_text("BONUS = 10\n")  # outside the package, but imported by it
    project.run()
    assert project.value("a", "say") == 1
