"""How often each 95% interval holds the truth, in a seeded simulation.

    python benchmarks/interval_coverage.py [TRIALS]

Items differ in difficulty, and two models see the same items. Clusters hold five items on average,
are uneven, and differ both in difficulty and in which model they favour.

In the sparse cases most items are never solved, as on AIME. An item's chance follows a Beta
distribution, and the second model has half the first one's chance on each item.

An average has three tasks, of which the first has the stated number of items and the others two
and four times as many. Tasks that share their items all have the stated number.
"""

import sys

import numpy as np
from scipy import stats
from scipy.special import comb, ndtr

from evalmake.stats import measures
from evalmake.stats.averages import Average, compare_averages, estimate_average
from evalmake.stats.intervals import estimate
from evalmake.stats.paired import compare
from evalmake.stats.sharing import find_sharing

SIZES = (30, 200, 1000)
SKILLS = (0.6, 0.3)
# A chance is ndtr(skill + e) with e normal, so its mean is ndtr(skill / sqrt(1 + var(e))).
TRUTHS = [float(ndtr(skill / np.sqrt(2))) for skill in SKILLS]


def chances(random, n, clustered, seeds=1):
    """For each model, each seed's chance on each item; and the clusters."""
    count = n // 5 if clustered else n
    codes = np.r_[
        np.arange(count), random.choice(count, n - count, p=random.dirichlet([2] * count))
    ]
    shared = random.normal(0, np.sqrt(0.5), count)[codes] + random.normal(0, np.sqrt(0.3), n)
    by_seed = 0.02 * (seeds > 1)
    return [
        ndtr(
            skill
            + shared
            + random.normal(0, np.sqrt(0.2 - by_seed), count)[codes]
            + random.normal(0, np.sqrt(by_seed), (seeds, 1))
        )
        for skill in SKILLS
    ], codes if clustered else None


def binary(random, chance, clusters):
    runs = [measures.rate(random.binomial(1, own) * 1.0, clusters) for own in chance]
    return measures.over_seeds(runs)


def samples(random, chance, clusters):
    return measures.rate(random.binomial(8, chance[0]) / 8, clusters)


def macro(random, chance, clusters):
    subjects = random.permutation(np.digitize(np.linspace(0, 1, chance.size), [0.15, 0.4]))
    return measures.macro_rate(random.binomial(1, chance[0]) * 1.0, subjects, clusters)


def ratio(random, chance, clusters):
    lengths = random.randint(5, 40, chance.size)
    return measures.ratio(random.binomial(lengths, chance[0]) * 1.0, lengths * 1.0, clusters)


def corpus(random, chance, clusters):
    lengths = random.randint(5, 40, chance.size)
    statistics = [random.binomial(lengths, chance[0]) * 1.0, lengths * 1.0]
    units = np.arange(chance.size) if clusters is None else clusters
    return measures.corpus(lambda sums: sums[0] / sums[1], statistics, units)


CASES = {
    "binary": (binary, 1),
    "8 samples an item": (samples, 1),
    "macro average": (macro, 1),
    "ratio of sums": (ratio, 1),
    "3 seeds": (binary, 3),
    "corpus": (corpus, 1),
}


def coverage(case, n, clustered, trials):
    """The share of intervals that hold the true score, and the true difference."""
    random, (measure, seeds), hits = np.random.RandomState(n), CASES[case], np.zeros(2)
    for _ in range(trials):
        both, clusters = chances(random, n, clustered, seeds)
        first, second = (measure(random, chance, clusters) for chance in both)
        score, gap = estimate(first), compare(first, second)
        hits += score.low <= TRUTHS[0] <= score.high, gap.low <= TRUTHS[0] - TRUTHS[1] <= gap.high
    return hits / trials


# The parameters of the Beta distribution, the samples of each item, and the K of pass@K.
SPARSE = {
    "Beta(0.05, 0.95), 64 samples": (0.05, 0.95, 64, 1),
    "Beta(0.05, 0.95), 64 samples, pass@8": (0.05, 0.95, 64, 8),
    "Beta(0.1, 1.9), 8 samples": (0.1, 1.9, 8, 1),
    "Beta(0.1, 1.9), 8 samples, pass@4": (0.1, 1.9, 8, 4),
}


def sparse_coverage(case, n, trials):
    """The share of intervals that hold the true score, and the true difference."""
    random, (a, b, drawn, k), hits = np.random.RandomState(n), SPARSE[case], np.zeros(2)
    grid = stats.beta.ppf((np.arange(20_000) + 0.5) / 20_000, a, b)
    truths = [(1 - (1 - skill * grid) ** k).mean() for skill in (1, 0.5)]
    pass_at_k = 1 - comb(drawn - np.arange(drawn + 1), k) / comb(drawn, k)
    for chance in random.beta(a, b, (trials, n)):
        first, second = (
            measures.rate(pass_at_k[random.binomial(drawn, skill * chance)]) for skill in (1, 0.5)
        )
        score, gap = estimate(first), compare(first, second)
        hits += score.low <= truths[0] <= score.high, gap.low <= truths[0] - truths[1] <= gap.high
    return hits / trials


# Each task's skill, whether the tasks share their items, and the number of seeds.
AVERAGES = {
    "average": ((0.6, 0.0, -0.5), False, 1),
    "average, shared items": ((0.6, 0.0, -0.5), True, 1),
    "average, 3 seeds": ((0.6, 0.0, -0.5), False, 3),
    "average, its smallest task rarely solved": ((-2.6, 0.6, 0.0), False, 1),
    "average, all tasks rarely solved": ((-2.6, -2.6, -2.6), False, 1),
}


def average_coverage(case, n, trials):
    """The share of intervals that hold the true average, and the true difference."""
    random, (skills, shared, seeds), hits = np.random.RandomState(n), AVERAGES[case], np.zeros(2)
    sizes = [n, n, n] if shared else [n, 2 * n, 4 * n]
    sharing = find_sharing(
        [[[item if shared else (task, item)] for item in range(sizes[task])] for task in range(3)]
    )
    handicaps, by_seed = (0, 0.3), 0.02 * (seeds > 1)
    truths = [ndtr((np.array(skills) - handicap) / np.sqrt(2)).mean() for handicap in handicaps]

    def drawn(variance):  # for each task's items
        each = [random.normal(0, np.sqrt(variance), size) for size in sizes]
        return [each[0]] * 3 if shared else each

    def average(ease, handicap):
        luck = random.normal(-handicap, np.sqrt(by_seed), (seeds, 1))  # the same on every task
        tasks = zip(skills, ease, drawn(0.2 - by_seed), strict=True)
        return Average([binary(random, ndtr(sum(task) + luck), None) for task in tasks], sharing)

    for _ in range(trials):
        ease = drawn(0.8)
        first, second = (average(ease, handicap) for handicap in handicaps)
        score, gap = estimate_average(first), compare_averages(first, second)
        hits += score.low <= truths[0] <= score.high, gap.low <= truths[0] - truths[1] <= gap.high
    return hits / trials


def print_row(name, found):
    shares = " | ".join(f"{100 * score:.1f} / {100 * gap:.1f}" for score, gap in found)
    print(f"| {name} | {shares} |", flush=True)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 4000
    print("| score / difference |", " | ".join(f"{n:,} items" for n in SIZES), "|")
    for case in CASES:
        for clustered in (False, True):
            # A bootstrap takes a thousand times the work.
            found = (coverage(case, n, clustered, trials // 8 ** (case == "corpus")) for n in SIZES)
            print_row(case + ", clustered" * clustered, found)
    for case in SPARSE:
        print_row(f"sparse: {case}", (sparse_coverage(case, n, trials) for n in SIZES))
    for case in AVERAGES:
        print_row(case, (average_coverage(case, n, trials) for n in SIZES))
