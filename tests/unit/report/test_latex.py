"""The LaTeX tables compile and fit the page, with `booktabs` alone."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import paper_examples
from evalmake.stages.report.latex.floats import as_latex
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.table import Footnote, Table
from in_process import Answered
from needs import need

pytestmark = pytest.mark.slow
# The last is as narrow as ACL's style.
DOCUMENTS = {
    "one column": r"\documentclass{article}",
    "two columns": r"\documentclass[twocolumn]{article}",
    "12 points": r"\documentclass[12pt,twocolumn]{article}",
    "narrow": r"\documentclass[11pt,twocolumn]{article}\textwidth=16cm\columnsep=6mm",
}
LONG = [f"Meta-Llama-3.1-8B-Instruct-lr{n:02}e-5-warmup_ratio" for n in range(20)]


def awkward_tables():
    entry = Entry("-100.0", ("-100.0", "+100.0"), bold=True)
    names = ["W" * 100, "M_" * 50, "$x^2$ #~{ \\input{x} R&D 100% <a|b> --", "[a]*", "é ß"]
    notes = [Footnote(f"Rows differ for {', '.join(names)}.", "a", [1, 2])]
    settings = ['["\\n\\n", "質問："]', "x" * 200, "temperature=0.7, top_p=0.95, " * 4]
    return [
        Table(
            ["Model", *names], [[name, *[entry] * 5] for name in names], 1, names[0], notes=notes
        ),
        Table(["A", "B", "C", "D"], [[a, b, a, entry] for a in names for b in names], 3),
        Table(["Task", "Models", *names[:3]], [[n, n, *settings] for n in names], 2),
        Table(["Model", "Score"], [[f"step-{n}", entry] for n in range(600)]),
        Table(["Task", "Model", "Difference"], [], 2),
    ]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The tables of the two examples, of 20 long names on 12 tasks, and of awkward text."""
    runs = {
        make.__name__: make(tmp_path_factory.mktemp("run"))[0]
        for make in (paper_examples.grid, paper_examples.ablation)
    }
    large, random = Answered(tmp_path_factory.mktemp("large")), np.random.RandomState(0)
    for number in range(12):
        task = f"mmlu_high_school_european_history_{number}" if number % 3 else f"t{number}"
        large.add_task(task, range(10))
        for model in LONG:
            large.answer(model, task, random.rand(10) < 0.5)
    texts = {}
    for name, run in (runs | {"large": large}).items():
        run.report(max_samples=0)
        texts |= {f"{name}/{p.stem}": p.read_text() for p in run.folder.rglob("*.tex")}
    return texts | {n: as_latex(t, f"tab:{n}", 345) for n, t in enumerate(awkward_tables())}


@pytest.mark.parametrize("document", DOCUMENTS)
def test_every_table_fits(tables, tmp_path, document):
    need(shutil.which("pdflatex") and shutil.which("pdftotext"), "pdflatex and pdftotext")
    body = "\\clearpage\n".join(tables.values())
    source = (
        f"{DOCUMENTS[document]}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    compiled = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert not compiled.returncode, compiled.stdout[-2000:]
    assert re.findall(r"Overfull.*|.*Float too large.*", compiled.stdout) == []
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert all(f"lr{n:02}e" in text for n in range(20)) and "step-599" in text
    assert '["' in text and "[”" not in text  # Stop strings keep their straight quotes.


def test_labels_differ_between_experiments_and_no_score_is_lost(tables):
    labels = re.findall(r"\\label\{(.*?)\}", "".join(tables.values()))
    assert len(set(labels)) == len(labels) and {"tab:results-grid", "tab:results-ablation"} < {
        *labels
    }
    compared = tables["grid/comparisons"]
    assert compared.count("accuracy") == 1 and r"Task & Model & Difference" in compared
    assert len(re.findall(r"\{\\sub \[", tables["large/results"])) == 20 * 12


def test_a_small_table_takes_one_column_and_a_wider_page_is_used():
    entry = Entry("45.1", ("42.4", "47.8"))
    small = Table(["Model", "a", "b", "c"], [["base", *[entry] * 3]])
    assert r"\begin{table}" in as_latex(small, "tab:x", 345)
    wide = replace(small, header=["Model", *"abcdefgh"], rows=[["base", *[entry] * 8]])
    assert [as_latex(wide, "tab:x", pt).count(r"\toprule") for pt in (345, 469)] == [2, 1]


def test_a_default_label_survives_a_new_checkpoint_but_not_another_experiment(tmp_path):
    run = Answered(tmp_path)
    run.add_task("t", range(3))

    def name():
        return run.load().step("report").spec.outline.name

    run.answer("s@step-1", "t", [1] * 3)
    first = name()
    run.answer("s@step-2", "t", [1] * 3)
    assert name() == first
    run.config["tasks"]["t"]["fewshot"] = 1
    assert name() != first
