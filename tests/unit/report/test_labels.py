"""Names in charts: each fits, and no two are alike."""

from itertools import product
from xml.etree import ElementTree

import pytest

from evalmake.stages.report.chart import Chart, Point, Series
from evalmake.stages.report.drawing.labels import MOST_LINES, fitted_names, text_width
from evalmake.stages.report.svg import svg_document

LONG = "an-organisation/a-family-of-models-with-a-long-name-"
NAMES = {
    "45 characters": [f"Llama-3.1-8B-tulu3-lr{n:02}e-6-mix-dpo-ep2-merged" for n in range(20)],
    "a word in the middle": [f"{LONG * 2}lr{n}-{LONG * 2}" for n in range(20)],
    "no joints": [f"{'W' * 200}{n:02}{'W' * 200}" for n in range(20)],
    "the same words": [LONG * 2 + "-".join(own) + LONG * 2 for own in product("ab", repeat=4)],
    "wide letters": [f"{'東京' * 30}{n}{'東京' * 30}" for n in range(9)],
}


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_names_fit_and_stay_different(names):
    fitted = fitted_names(names, 190)
    assert len({"".join(lines) for lines in fitted}) == len(names)
    assert max(map(len, fitted)) <= MOST_LINES
    assert all(text_width(line.rstrip()) <= 190 for lines in fitted for line in lines)


def test_a_shortened_name_keeps_what_sets_it_apart():
    assert fitted_names(NAMES["a word in the middle"], 190)[7] == ["an-…lr7-…"]


@pytest.mark.parametrize(("x_label", "count"), [("", 20), ("K", 7), ("K", 20)])
def test_every_form_of_chart_has_whole_names_of_45_characters(x_label, count):
    names = NAMES["45 characters"][:count]
    series = [Series(name, [Point(1, 0, 2, 1), Point(2, 1, 3, 2)]) for name in names]
    svg = ElementTree.fromstring(svg_document(Chart("steps", "t", "t", "%", series, x_label)))
    lines = [each.text for each in svg.iter() if "name" in each.get("class", "")]
    assert "".join(lines) == "".join(names)
