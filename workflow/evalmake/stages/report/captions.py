"""What each table and each kind of figure shows. The same words go wherever it does."""

CAPTIONS = {
    "results": (
        "Scores with 95% intervals. Bold marks the best in a column, and any that is not "
        "significantly worse (paired tests at the 5% level, with Holm's correction in each column)."
    ),
    "comparisons": (
        "Differences from the baseline on the same items, with 95% intervals. Bold ones are "
        "significant at the 5% level after Holm's correction. Detectable is the least true "
        "difference that one such test would find 4 times in 5, and n/a if the items are too few."
    ),
    "metrics": (
        "Every metric, with its 95% interval and its number of items. Truncated and unparsed "
        "count samples."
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
    "lengths": (
        "The length of responses: the median, the middle half (thick), and the 5th to the 95th "
        "percentile (thin)."
    ),
}
