"""The files of `results/figures/`."""

import re
import shutil
import struct
from xml.etree import ElementTree

from evalmake.stages.report.figures import write_figures
from evalmake.stages.report.findings import analyse
from reported_run import scored_run

AWKWARD = "R&D <b> $x^2$ \x1b 東京"


def test_figures_are_a_column_wide_keep_names_as_text_and_are_drawn_once(tmp_path, capfd):
    scores = {(model, "t"): [[1, 0], [0, 0], [1, 1]] for model in ("base", "m@step-1", "m@step-2")}
    layout, outline, found = scored_run(tmp_path, scores, labels={"base": AWKWARD})
    made = {p.name: p.read_bytes() for p in write_figures(analyse(layout, outline, found))}
    for name in ("scores-t-accuracy", "steps-t-accuracy", "pass_at_k-t", "lengths-t"):
        svg = ElementTree.fromstring(made[f"{name}.svg"])
        assert svg.get("width") == "234pt" and "R&D <b> $x^2$ \\x1b 東京" in svg.itertext()
        assert re.search(rb"/MediaBox \[0 0 234 ", made[f"{name}.pdf"])
        assert b"/FontFile2" in made[f"{name}.pdf"] and b"/Type3" not in made[f"{name}.pdf"]
        assert struct.unpack(">I", made[f"{name}.png"][16:20])[0] in (974, 975)  # 300 dots an inch
    assert capfd.readouterr() == ("", "")

    drawn = layout.results / "work" / "drawn"
    before = {path: path.stat().st_ino for path in drawn.iterdir()}
    write_figures(analyse(layout, outline, found))
    assert {path: path.stat().st_ino for path in drawn.iterdir()} == before
    shutil.rmtree(drawn)
    again = write_figures(analyse(layout, outline, found))
    assert {path.name: path.read_bytes() for path in again} == made
