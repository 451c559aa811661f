"""Against published values and scipy's own tests, and by simulation."""

import numpy as np
import pytest
from scipy import stats

from evalmake.scorers.samples_metrics import majority, pass_at
from evalmake.stats import measures
from evalmake.stats.intervals import estimate
from evalmake.stats.paired import compare, holm, tango
from interval_coverage import SIZES, SPARSE, coverage, sparse_coverage

FIRST, SECOND = np.random.RandomState(0).uniform(0.2, 0.8, (2, 40))


def bounds(found):
    return [found.low, found.high]


def paired(both, wins, losses, neither):
    first = [1.0] * (both + wins) + [0.0] * (losses + neither)
    second = [1.0] * both + [0.0] * wins + [1.0] * losses + [0.0] * neither
    return compare(measures.rate(np.array(first)), measures.rate(np.array(second)))


@pytest.mark.parametrize(
    ("right", "n", "interval"),
    [(81, 263, [0.2553, 0.3662]), (15, 148, [0.0624, 0.1605]), (0, 20, [0, 0.1611])],
)
def test_wilson_as_in_newcombe_1998(right, n, interval):
    scores = (np.arange(n) < right) * 1.0
    assert bounds(estimate(measures.rate(scores))) == pytest.approx(interval, abs=5e-5)


def test_t_intervals_and_the_paired_t_test():
    alone, together = stats.ttest_1samp(FIRST, 0), stats.ttest_rel(FIRST, SECOND)
    assert bounds(estimate(measures.mean(FIRST))) == pytest.approx(
        list(alone.confidence_interval())
    )
    found = compare(measures.mean(FIRST), measures.mean(SECOND))
    assert bounds(found) == pytest.approx(list(together.confidence_interval()))
    assert found.p == pytest.approx(together.pvalue)


def test_even_clusters_give_the_t_interval_of_their_means():
    expected = stats.ttest_1samp(FIRST.reshape(10, 4).mean(axis=1), 0).confidence_interval()
    found = estimate(measures.mean(FIRST, np.repeat(np.arange(10), 4)))
    assert bounds(found) == pytest.approx(list(expected))


def test_exact_mcnemar_and_tangos_interval_as_in_fagerland_2014():
    found = paired(both=1, wins=1, losses=7, neither=12)
    assert found.p == pytest.approx(stats.binomtest(1, 8).pvalue) == pytest.approx(0.070, abs=5e-4)
    assert tango(1, 7, 21) == pytest.approx((-0.517, -0.026), abs=5e-4)
    assert bounds(found) == pytest.approx([-0.517, 0], abs=5e-4)  # since p is above 0.05


def test_holm():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])


def test_the_detectable_difference_is_found_four_times_in_five():
    gap = paired(both=400, wins=100, losses=100, neither=400).detectable
    draws = np.random.RandomState(0).multinomial(1000, [0.1 + gap / 2, 0.1 - gap / 2, 0.8], 1000)
    power = np.mean([stats.binomtest(wins, wins + lost).pvalue < 0.05 for wins, lost, _ in draws])
    assert power == pytest.approx(0.8, abs=0.05)


def test_pass_at_k_and_majority():
    assert pass_at(2, 2, 5) == pytest.approx(1 - 3 / 10)
    assert majority(["a", "a", "b", "b", None, None], [1, 1, 0, 0, 0, 0]) == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("case", ["binary", "8 samples an item"])
def test_intervals_cover_about_95_percent(case, n, clustered):
    assert coverage(case, n, clustered, 1000) == pytest.approx([0.955, 0.955], abs=0.03)


@pytest.mark.parametrize("case", SPARSE)
def test_intervals_cover_93_percent_when_few_items_are_ever_solved(case):
    assert min(sparse_coverage(case, 30, 600)) >= 0.93


@pytest.mark.parametrize("n", [20, 30, 200])
@pytest.mark.parametrize(("a", "b", "samples"), [(2, 2, 8), (0.5, 0.5, 64), (15, 35, 200)])
def test_ordinary_intervals_are_at_most_a_tenth_wider_than_t_intervals(a, b, samples, n):
    random = np.random.RandomState(0)
    firsts, seconds = random.binomial(samples, random.beta(a, b, (100, n)), (2, 100, n)) / samples
    scores = [estimate(measures.rate(first)) for first in firsts]
    gaps = [compare(*map(measures.rate, pair)) for pair in zip(firsts, seconds, strict=True)]
    for found, values in ((scores, firsts), (gaps, firsts - seconds)):
        plain = 2 * stats.t.ppf(0.975, n - 1) * stats.sem(values, axis=1).mean()
        assert np.mean([each.high - each.low for each in found]) <= 1.1 * plain


@pytest.mark.parametrize("on_one_item", [True, False])
def test_more_right_samples_never_lower_the_top_of_the_interval(on_one_item):
    right, highs = np.zeros(30), []
    for count in range(65):
        found, mirrored = (estimate(measures.rate(x)) for x in (right / 64, 1 - right / 64))
        assert bounds(mirrored) == pytest.approx([1 - found.high, 1 - found.low])
        highs.append(found.high)
        right[0 if on_one_item else count % 29] += 1
    assert highs[:2] == pytest.approx([0.114, 0.114], abs=0.01) and min(np.diff(highs)) > -1e-9


@pytest.mark.parametrize("kind", ["binary", "sparse", "graded", "clustered", "perplexity"])
def test_an_interval_leaves_out_zero_just_when_p_is_below_5_percent(kind):
    random, verdicts = np.random.RandomState(0), set()
    make = {
        "binary": lambda chance: measures.rate(random.binomial(1, chance) * 1.0),
        "sparse": lambda chance: measures.rate(random.binomial(8, chance**6) / 8),
        "graded": lambda chance: measures.rate(random.binomial(8, chance) / 8),
        "clustered": lambda p: measures.rate(random.binomial(1, p) * 1.0, np.arange(20) // 2),
        "perplexity": lambda chance: measures.exp_ratio(random.poisson(9 * chance), np.ones(20)),
    }[kind]
    for chance in random.uniform(size=(300, 20)):
        first, second = random.permutation([chance, chance * random.uniform(0.4, 1)])
        found = compare(make(first), make(second))
        assert found.low <= found.diff <= found.high
        assert (found.p < 0.05) == (not found.low <= 0 <= found.high)
        verdicts.add(found.p < 0.05)
    assert verdicts == {True, False}


@pytest.mark.parametrize("scores", [[1.0], [1.0, 0.0, 1.0], [0.9, 0.1]])
def test_no_difference_is_detectable_with_too_few_items(scores):
    first, second = measures.rate(np.array(scores)), measures.rate(np.zeros(len(scores)))
    assert compare(first, second).detectable is None
