"""What each table and each kind of figure shows. The same words go wherever it does."""

_SPREADS = {
    "interval": "Scores with 95% intervals.",
    "std": "Scores, and for a row of seeds their mean ± their standard deviation.",
    "none": "Scores.",
}
_BOLDS = {
    "tied": (
        " Bold marks the best in a column, and any that is not significantly worse (paired tests "
        "at the 5% level, with Holm's correction in each column)."
    ),
    "best": " Bold marks the best in a column, whether or not its lead is significant.",
    "none": "",
}

CAPTIONS = {
    "comparisons": (
        "Differences from the baseline on the same items, with 95% intervals. Bold ones are "
        "significant at the 5% level after Holm's correction. Detectable is the least true "
        "difference that one such test would find 4 times in 5, and n/a if the items are too few."
    ),
    "metrics": (
        "Every metric, with its 95% interval and its number of items. Truncated and unparsed "
        "count samples."
    ),
    "ablations": (
        "Each variant's score, and its difference from the reference on the same items, with a 95% "
        "interval. Bold differences are significant at the 5% level after Holm's correction."
    ),
    "sensitivity": (
        "How far each model's score moves over the variants of a task. SD is the standard "
        "deviation of the variants' scores, and Rank the model's best and worst place."
    ),
    "selection": (
        "The checkpoint chosen from each training run, and the score that it was chosen by. Being "
        "the best of several, that score is too high, and is not reported as a result."
    ),
    "protocol": "How each model was run on each task.",
    "variants": "Each model's score with each variant of the task. Lines are 95% intervals.",
    "differences": (
        "Each variant's difference from the reference, on the same items. Its 95% interval is not "
        "corrected for the number of variants."
    ),
    "scores": "Each model's score. Lines are 95% intervals.",
    "load": (
        "Valid load tests by MLPerf's LoadGen; these are not official MLPerf results. For latency, "
        "the dot is the median, the thick line reaches the 90th percentile and the thin the 99th."
    ),
    "steps": "Score against training step. Bands or bars are 95% intervals.",
    "pass_at_k": (
        "The chance that at least one of K samples is right, estimated without bias. Bands or "
        "bars are 95% intervals."
    ),
    "best_of_k": (
        "The score of the one of K samples that another scorer ranks first, averaged over every "
        "choice of K. Bands or bars are 95% intervals."
    ),
    "budgets": (
        "The score that each token limit would give, from the stored answers cut to that length. "
        "For a judge or a server, a longer answer counts as none. Bands or bars are 95% intervals."
    ),
    "lengths": (
        "The length of responses: the median, the middle half (thick), and the 5th to the 95th "
        "percentile (thin)."
    ),
}


def results_caption(spread: str, bold: str) -> str:
    """Return the main table's caption, for these values of `report.spread` and `report.bold`."""
    return _SPREADS[spread] + _BOLDS[bold]


def all_captions(spread: str, bold: str) -> dict[str, str]:
    return CAPTIONS | {"results": results_caption(spread, bold)}


def holm_words(size: int) -> str:
    """Return the words that say how many tests some p-values allow for."""
    return f"Holm's correction over {size:,} comparison{'' if size == 1 else 's'}"
