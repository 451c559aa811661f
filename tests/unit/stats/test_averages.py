"""Sums of tasks' scores, against cases whose answer is known, and by simulation."""

import numpy as np
import pytest

from evalmake.stats import measures
from evalmake.stats.averages import Average, compare_averages, estimate_average
from evalmake.stats.intervals import estimate
from evalmake.stats.sharing import find_sharing
from interval_coverage import AVERAGES, average_coverage

VALUES, OTHERS = np.random.RandomState(0).uniform(1, 9, (2, 60))
CLUSTERS = np.repeat(np.arange(6), [30, 10, 5, 5, 5, 5])
KINDS = {
    "mean": lambda values: measures.mean(values),
    "clustered": lambda values: measures.mean(values, CLUSTERS),
    "ratio": lambda values: measures.ratio(values, OTHERS),
    "corpus": lambda values: measures.corpus(
        lambda s: s[0] / s[1], [values, OTHERS], np.arange(60)
    ),
}


def width(found):
    return found.high - found.low


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_twice_is_as_uncertain_as_once_and_an_unrelated_copy_halves_the_variance(kind):
    part, units = KINDS[kind](VALUES), CLUSTERS if kind == "clustered" else range(60)
    same = find_sharing([[[unit] for unit in units]] * 2)
    apart = find_sharing([[[(task, unit)] for unit in units] for task in range(2)])
    assert width(estimate_average(Average([part] * 2, same))) == pytest.approx(
        2 * part.spread.margin
    )
    error = part.spread.error / 2**0.5
    both = type(part.spread)(error, 2 * part.spread.freedom)
    assert width(estimate_average(Average([part] * 2, apart))) == pytest.approx(2 * both.margin)


def test_perplexities_are_averaged_on_their_own_scale():
    parts = [measures.exp_ratio(values, OTHERS) for values in (VALUES, 2 * VALUES)]
    sharing = find_sharing([[[(task, n)] for n in range(60)] for task in range(2)])
    found = estimate_average(Average(parts, sharing))
    assert found.value == pytest.approx(
        np.exp(VALUES.sum() / OTHERS.sum() * np.array([1, 2])).mean()
    )
    apart = np.hypot(*(width(estimate(part)) for part in parts)) / 2
    assert width(found) == pytest.approx(apart, rel=0.05)


def test_tasks_that_nobody_solves_are_not_taken_as_certain():
    sharing = find_sharing([[[(task, n)] for n in range(30)] for task in range(2)])
    nothing = Average([measures.rate(np.zeros(30))] * 2, sharing)
    found, gap = estimate_average(nothing), compare_averages(nothing, nothing)
    assert found.low == 0 and found.high > 1 - 0.05 ** (1 / 60)  # the exact one-sided bound
    assert gap.p == 1 and gap.low < 0 < gap.high


@pytest.mark.slow
@pytest.mark.parametrize("case", AVERAGES)
def test_intervals_of_averages_cover_at_least_92_percent(case):
    assert min(average_coverage(case, 30, 500)) >= 0.92


@pytest.mark.parametrize("kind", ["mean", "clustered", "corpus"])
def test_items_that_all_score_alike_give_no_interval_rather_than_a_certain_one(kind):
    part, units = KINDS[kind](np.zeros(60)), CLUSTERS if kind == "clustered" else range(60)
    assert (estimate(part).value, estimate(part).low) == (0, None)
    apart = find_sharing([[[(task, unit)] for unit in units] for task in range(2)])
    assert estimate_average(Average([part] * 2, apart)).low is None
