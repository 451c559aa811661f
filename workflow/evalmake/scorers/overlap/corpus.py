"""Metrics of a whole corpus, as functions of statistics that add up over its items.

They repeat sacrebleu's last step, with its defaults, so that a report can resample a thousand
times without importing it. Both are on its scale of 0 to 100.
"""

import math
from collections.abc import Callable, Sequence

_BETA_SQUARED = 4  # chrF weighs recall twice as much as precision


def bleu(sums: Sequence[float]) -> float:
    """BLEU (Papineni et al., 2002), with the exponential smoothing of mteval.

    `sums` holds the lengths of the responses and of the references, then the matched n-grams of
    each order, then all the responses' n-grams of each order.
    """
    length, reference_length, *counts = sums
    orders = len(counts) // 2
    matched, totals = counts[:orders], counts[orders:]
    if not any(matched) or not all(totals):
        return 0.0
    logs, smoothing = [], 1.0
    for hits, total in zip(matched, totals, strict=True):
        if not hits:
            smoothing /= 2
        logs.append(math.log(100 * (hits or smoothing) / total))
    return math.exp(min(0.0, 1 - reference_length / length)) * math.exp(sum(logs) / orders)


def chrf(sums: Sequence[float]) -> float:
    """chrF (Popović, 2015), over the orders that both sides are long enough to have.

    `sums` holds, for each order, the n-grams of the responses, of the references and of both.
    """
    orders = zip(sums[0::3], sums[1::3], sums[2::3], strict=True)
    rates = [(both / said, both / wanted) for said, wanted, both in orders if said and wanted]
    if not any(precision for precision, _ in rates):
        return 0.0
    precision, recall = (sum(column) / len(rates) for column in zip(*rates, strict=True))
    return 100 * (1 + _BETA_SQUARED) * precision * recall / (_BETA_SQUARED * precision + recall)


FORMULAS: dict[str, Callable[[Sequence[float]], float]] = {"bleu": bleu, "chrf": chrf}
